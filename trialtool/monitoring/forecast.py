"""The rest of the trial, simulated from the joint model: when the target is reached, and with what result."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Final

import numpy as np

from trialtool.jobs import Job
from trialtool.models.frailty.fit import JointFit
from trialtool.models.frailty.prediction import Predictor
from trialtool.monitoring.assumptions import Outlook
from trialtool.support.arrays import Bools, Floats, Ints
from trialtool.support.streams import Stream, generator
from trialtool.survival.logrank import logrank
from trialtool.trial.cut import Cohort
from trialtool.trial.trial import DAYS_A_YEAR

QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
FURTHEST_YEARS = 50
_YEARS = FURTHEST_YEARS * np.linspace(0, 1, 301) ** 2.5  # at which deaths are counted
_UNBIASED: Final = "weibull"  # a new draw falls below this quantile with the stated chance


@dataclass(frozen=True, eq=False)
class Goal:
    """A number of deaths among some arms. With a boundary, the second arm is tested against the first."""

    arms: tuple[int, ...]
    deaths: int
    boundary: float | None = None


@dataclass(frozen=True, eq=False)
class Forecast:
    target: int
    dates: tuple[date | None, ...]  # of reaching it, at each of QUANTILES; None: not in FURTHEST_YEARS
    chance_reached: float
    days: Floats  # from 1970-01-01
    deaths: Floats  # (QUANTILES, days)
    success: float | None  # the predictive probability
    final_z: tuple[float, ...]  # at each of QUANTILES; empty with no test
    draws: int


class _Futures:
    """Everyone in the trial, then those still to enter. Calendar time is in years after the cut-off."""

    def __init__(self, cohort: Cohort, fit: JointFit, outlook: Outlook, strata: Ints, repeats: int) -> None:
        self.outlook, self.repeats, self.entered = outlook, repeats, len(cohort)
        # Those to come mirror those who came, in arm and covariates.
        by_kind = np.lexsort((*fit.histories.terms, strata, cohort.arm))
        steps = (np.arange(outlook.to_enrol) + 0.5) * len(cohort) / max(outlook.to_enrol, 1)
        rows = np.concatenate([np.arange(len(cohort)), by_kind[steps.astype(np.int64)]])
        self.arm, self.strata = cohort.arm[rows], strata[rows]
        new = np.arange(len(rows)) >= len(cohort)
        self.time, self.died = np.where(new, 0.0, cohort.time[rows]), cohort.died[rows] & ~new
        self.entry = -years_to_cutoff(cohort)[rows]
        self.followed = np.flatnonzero(new | outlook.still_followed(-self.entry - self.time, self.died))
        repeated = np.tile(self.followed, repeats)
        self.predictor = Predictor(
            fit.model.structure, fit.histories.alive_at(rows[repeated], self.time[repeated])
        )

    def draw(self, parameters: Floats, random: np.random.Generator) -> tuple[Floats, Floats, Bools]:
        """Each patient's entry, follow-up and whether it ends in death, all of shape (repeats, patients)."""
        entry, time, died = (
            np.tile(values, (self.repeats, 1)) for values in (self.entry, self.time, self.died)
        )
        entry[:, self.entered :] = self.outlook.draw_entries(random, self.repeats)
        death = self.predictor(parameters).draw_deaths(random).reshape(self.repeats, -1)
        leaves = self.time[self.followed] + self.outlook.draw_stays(random, death.shape)
        time[:, self.followed], died[:, self.followed] = np.minimum(death, leaves), death < leaves
        return entry, time, died


def years_to_cutoff(cohort: Cohort) -> Floats:
    """The follow-up that each patient would have if seen on the day of the cut-off."""
    assert cohort.entry is not None and cohort.cutoff is not None
    years: Floats = ((np.datetime64(cohort.cutoff) - cohort.entry).astype(float) + 1) / DAYS_A_YEAR
    return years


def forecast(
    cohort: Cohort,
    fit: JointFit,
    parameters: Sequence[Floats],
    outlook: Outlook,
    goals: Sequence[Goal],
    strata: Ints,
    draws: int,
    seed: int,
    job: Job,
) -> list[Forecast]:
    """At least `draws` futures, shared evenly among the draws of the `parameters`."""
    assert cohort.cutoff is not None
    parameters = parameters[:draws]
    # Large trials take their repeats one at a time, which bounds the memory and the wait for Cancel.
    wanted = math.ceil(draws / len(parameters))
    repeats = wanted if wanted * (len(cohort) + outlook.to_enrol) <= 50_000 else 1
    futures = _Futures(cohort, fit, outlook, strata, repeats)
    members = [np.flatnonzero(np.isin(futures.arm, goal.arms)) for goal in goals]

    def simulate(index: int) -> list[Floats]:
        random = generator(seed, Stream.FORECAST, index)
        entry, time, died = futures.draw(parameters[index % len(parameters)], random)
        return [
            _outcomes(
                goal, entry[:, rows], time[:, rows], died[:, rows], futures.arm[rows], futures.strata[rows]
            )
            for goal, rows in zip(goals, members, strict=True)
        ]

    batches = job.map("Forecasting", simulate, range(len(parameters) * wanted // repeats))
    return [
        _summarise(goal, np.concatenate([batch[index] for batch in batches]), cohort.cutoff)
        for index, goal in enumerate(goals)
    ]


def _outcomes(goal: Goal, entry: Floats, time: Floats, died: Bools, arm: Ints, strata: Ints) -> Floats:
    """A row for each future: when the target is reached, the log-rank z then, and the deaths by `_YEARS`."""
    ends = entry + time
    deaths = np.sort(np.where(died, ends, np.inf), axis=1)
    outcomes = np.zeros((len(entry), 2 + len(_YEARS)))
    outcomes[:, 0] = np.maximum(deaths[:, goal.deaths - 1], 0) if goal.deaths <= len(arm) else np.inf
    in_arm = arm == goal.arms[-1]
    for index, outcome in enumerate(outcomes):
        outcome[2:] = deaths[index].searchsorted(_YEARS + 1e-9, side="right")
        if goal.boundary is not None:
            final = min(outcome[0], FURTHEST_YEARS)
            seen = ends[index] <= final + 1e-9
            # A patient yet to enter has a negative time, and so is in no risk set.
            followed = np.where(seen, time[index], final - entry[index])
            outcome[1] = logrank(followed, died[index] & seen, in_arm, strata if strata.any() else None).z
    return outcomes


def _summarise(goal: Goal, outcomes: Floats, cutoff: date) -> Forecast:
    years, z, deaths = outcomes[:, 0], outcomes[:, 1], outcomes[:, 2:]
    quantiles = np.quantile(np.minimum(years, 2 * FURTHEST_YEARS), QUANTILES, method=_UNBIASED)
    within = quantiles[quantiles <= FURTHEST_YEARS]
    shown = slice(_YEARS.searchsorted(max(1.05 * within[-1], 0.25) if len(within) else 10) + 1)
    return Forecast(
        target=goal.deaths,
        dates=tuple(
            cutoff + timedelta(math.ceil(wait * DAYS_A_YEAR)) if wait <= FURTHEST_YEARS else None
            for wait in quantiles
        ),
        chance_reached=float(np.mean(years <= FURTHEST_YEARS)),
        days=(cutoff - date(1970, 1, 1)).days + _YEARS[shown] * DAYS_A_YEAR,
        deaths=np.quantile(deaths[:, shown], QUANTILES, axis=0),
        success=None if goal.boundary is None else float(np.mean(z >= goal.boundary)),
        final_z=() if goal.boundary is None else tuple(np.quantile(z, QUANTILES, method=_UNBIASED).tolist()),
        draws=len(years),
    )
