"""How often the forecast's 90% interval holds the date of the target PFS events: docs/validation.md's tables.

    python benchmarks/pfs_forecast.py [simulated] [real] [--trials 200] [--repeats 20] [--shared ../shared] [--seed 1]

The real trials are read as real_trials.py reads them.
"""

import argparse
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import numpy as np
from real_trials import JOB, plan_for, read, table

from trialtool import analyse, load
from trialtool.simulation.generator import CONTROL, TREATED
from trialtool.trial.cut import cut
from trialtool.trial.endpoints import progression_free_survival
from trialtool.trial.trial import DAYS_A_YEAR, Covariate, GivenEndpoint, Trial

PATIENTS, ACCRUAL_DAYS, TARGET, HAZARD_RATIO = 600, 720, 380, 0.68
START = np.datetime64("2020-01-01")
COLUMNS = "Forecasts", "Holds the date", "Came sooner", "Came later", "Median error, days", "Width, days"


@dataclass(frozen=True)
class Design:
    scan_days: int = 56  # 1: relapses are dated exactly
    adtte: bool = True  # the sponsor censors a death that comes after the scans stop
    stopping: float = 0.15  # of scans, a year; survival is still followed
    contact_at_scans: bool = False  # otherwise survival is known up to the cut-off
    delayed: bool = False  # no effect for four months, and a hazard that rises and then falls
    events_at_look: int = 230


DESIGNS = {
    "Scans every 8 weeks, ADTTE": Design(),
    "The same, at 120 events": Design(events_at_look=120),
    "The same, delayed effect": Design(delayed=True),
    "Scans every 12 weeks, no contact between, derived": Design(84, adtte=False, contact_at_scans=True),
    "Exact dates, ADTTE": Design(1),
    "Exact dates, derived, delayed effect": Design(1, adtte=False, stopping=0, delayed=True),
}


class SimulatedTrial:
    """Two to one. Times are in days from entry, and 3% a year drop out."""

    def __init__(self, design, random):
        def waits(a_year):
            return np.ceil(random.exponential(DAYS_A_YEAR / a_year, PATIENTS))

        self.design, self.entry = design, START + random.integers(ACCRUAL_DAYS, size=PATIENTS)
        self.arm = (np.arange(PATIENTS) % 3 > 0).astype(float)
        if design.delayed:
            untreated = random.lognormal(np.log(230), 1, PATIENTS)
            relapse = np.ceil(untreated + 0.8 * self.arm * np.maximum(untreated - 120, 0))
        else:
            relapse = waits(1.1 * HAZARD_RATIO**self.arm)
        other_death = waits(0.12)
        self.death = np.where(other_death <= relapse, other_death, relapse + waits(0.9))
        self.leaves = waits(0.03)
        self.stops = np.minimum(self.leaves, waits(design.stopping) if design.stopping else np.inf)
        self.found = relapse
        if design.scan_days > 1:
            # Each scan is within five days of its schedule.
            self.scans = design.scan_days * np.arange(1, 100) + random.integers(-5, 6, (PATIENTS, 99))
            self.found = np.where(self.scans >= relapse[:, None], self.scans, np.inf).min(axis=1)

    def last_scan(self, by):
        if self.design.scan_days == 1:
            return by
        return np.where(self.scans <= by[:, None], self.scans, 1).max(axis=1).astype(float)

    def delivered(self, cutoff):
        """What the trial's database holds on that date."""
        limit = (np.datetime64(cutoff) - self.entry).astype(float) + 1
        known = np.minimum(limit, self.leaves)
        died, follow_up = self.death <= known, np.minimum(self.death, known)
        assessed = self.last_scan(np.minimum(follow_up, self.stops))
        relapsed = (self.found <= assessed) & (self.found < self.death)
        if self.design.contact_at_scans:
            follow_up = np.where(died, follow_up, self.last_scan(follow_up))
        event = relapsed | (died & (self.death <= self.stops))
        day = np.where(relapsed, self.found, np.where(event, self.death, assessed))
        rows = np.flatnonzero(limit >= 1)
        return Trial(
            name="Simulated",
            ids=rows.astype(str).astype(object),
            arm=Covariate(self.arm[rows], (CONTROL, TREATED)),
            entry=self.entry[rows],
            follow_up=follow_up[rows],
            died=died[rows],
            relapse_patient=np.flatnonzero(relapsed[rows]),
            relapse_day=self.found[rows][relapsed[rows]],
            relapse_follow_up=(np.where(event, follow_up, day) if self.design.adtte else assessed)[rows],
            given_pfs=GivenEndpoint(day[rows], event[rows]) if self.design.adtte else None,
        )


def last_dates(trial):
    """Of PFS: the events in order, then the censorings."""
    cohort = cut(trial)
    pfs = progression_free_survival(cohort)
    dates = cohort.entry + (np.round(pfs.time * DAYS_A_YEAR).astype(int) - 1)
    return np.sort(dates[pfs.event]), dates[~pfs.event]


def misses(trial, whole, at_look, target, random, control=CONTROL, **monitoring):
    """The forecast's 5%, 50% and 95% dates less the true one, in days. None with no forecast."""
    events, _ = last_dates(whole)
    monitoring |= {
        "target_deaths": 1,  # long past, so that survival needs no forecast
        "target_patients": len(whole.ids),
        "forecast_draws": 200,
        "pfs": {"target_events": target},
    }
    cutoff = events[at_look - 1].item()
    plan = plan_for(random, control=control, cutoff=cutoff, imputation={"methods": []}, monitoring=monitoring)
    [progress] = analyse(trial, plan, JOB).monitoring.pfs_by_contrast.values()
    if progress.forecast is None:
        return None
    return [((day or date.max) - events[target - 1].item()).days for day in progress.forecast.dates[::2]]


def summary(found):
    early, middle, late = np.array([each for each in found if each]).T
    shares = ((early <= 0) & (late >= 0), early > 0, late < 0)
    return (
        len(middle) if all(found) else f"{len(middle)} of {len(found)}",
        *(f"{each.mean():.1%}" for each in shares),
        f"{np.median(middle):+z.0f}",
        f"{np.median(late - early):.0f}",
    )


def simulated(random):
    def rows():
        for name, design in DESIGNS.items():
            found = {"at the cut-off": [], "cut back": []}
            for _ in range(options.trials):
                trial = SimulatedTrial(design, random)
                whole = trial.delivered(date(2035, 1, 1))
                then = trial.delivered(last_dates(whole)[0][design.events_at_look - 1])
                for each, data in zip(found.values(), (then, whole), strict=True):
                    each.append(misses(data, whole, design.events_at_look, TARGET, random))
            yield from ((name, data, *summary(each)) for data, each in found.items())

    table(("Design", "Data", *COLUMNS), rows())


def cut_back(trial, random, **more):
    """The target is 70% of the events that the trial went on to have, and the look is at half of those."""
    target = int(0.7 * len(last_dates(trial)[0]))
    return misses(trial, trial, target // 2, target, random, **more)


def resampled(trial, random):
    rows = random.integers(len(trial.ids), size=len(trial.ids))
    patient, relapse = np.nonzero(rows[:, None] == trial.relapse_patient)
    return Trial(
        name=trial.name,
        ids=trial.ids,
        arm=replace(trial.arm, values=trial.arm.values[rows]),
        entry=trial.entry[rows],
        follow_up=trial.follow_up[rows],
        died=trial.died[rows],
        relapse_patient=patient,
        relapse_day=trial.relapse_day[relapse],
        relapse_follow_up=trial.relapse_follow_up[rows],
        given_pfs=GivenEndpoint(trial.given_pfs.day[rows], trial.given_pfs.event[rows]),
    )


def real(random):
    def rows():
        together = []
        for path in sorted((options.shared / "trials").glob("*.csv")):
            found = [cut_back(read(path, random), random) for _ in range(options.repeats)]
            together += found
            yield path.stem, *summary(found)
        yield "All", *summary(together)
        trial = load(sorted((options.shared / "data" / "oncology").glob("*.xpt")))
        control = trial.arm.levels[np.bincount(trial.arm.values.astype(int)).argmin()]
        total = len(last_dates(trial)[0])
        found = [misses(trial, trial, at, total - 10, random, control) for at in range(100, total - 50, 25)]
        yield "oncology, at each 25 events", *summary(found)
        found = [cut_back(resampled(trial, random), random, control=control) for _ in range(options.trials)]
        yield "oncology, resampled", *summary(found)

    table(("Trial", *COLUMNS), rows())


if __name__ == "__main__":
    parts = {part.__name__: part for part in (simulated, real)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--shared", type=Path, default=Path(__file__).resolve().parents[2] / "shared")
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--repeats", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    for name in options.parts or parts:
        print(f"\n{name}\n")
        parts[name](np.random.default_rng([options.seed, list(parts).index(name)]))
