"""Imputation and forecasts on real patients, printed as the first tables of docs/validation.md.

    python benchmarks/real_trials.py [replays] [forecasts] [rerandomised] [--folder ../shared/trials] [--seed 1]

The folder has a CSV file for each trial, with a row for each patient: `arm` (1 is treated), `time` in years, `died`,
and `relapse_1`, `relapse_2`, ... in years. The files have no entry dates, so those are drawn at random.
"""

import argparse
from dataclasses import replace
from datetime import date
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from trialtool import Plan, analyse
from trialtool.analysis import analyse_observed
from trialtool.jobs import Job
from trialtool.replay import replay
from trialtool.simulation.generator import CONTRAST, CONTROL, TREATED
from trialtool.trial.trial import DAYS_A_YEAR, Covariate, Trial

NOT_RANDOMISED = "breast"
COHORTS = "colon-lev", "ovarian", "breast", "melanoma-e1690"
STRETCHES = {"No effect": 1.0, "Every time 1.4 times as long": 1.4}
JOB = Job(threads=1)


def read(path, random):
    """Patients enter evenly over twice the median time of the deaths."""
    table = pd.read_csv(path)
    relapses = table.filter(regex=r"^relapse_\d+$").to_numpy()
    patient, number = np.nonzero(~np.isnan(relapses))
    follow_up, died = days(table.time.to_numpy()), table.died.to_numpy() == 1
    return Trial(
        name=path.stem,
        ids=table.index.astype(str).to_numpy(object),
        arm=Covariate(table.arm.to_numpy(float), (CONTROL, TREATED)),
        entry=np.datetime64(date(2000, 1, 1))
        + random.integers(2 * np.median(follow_up[died]), size=len(table)),
        follow_up=follow_up,
        died=died,
        relapse_patient=patient,
        relapse_day=days(relapses[patient, number]),
        covariates={},
    )


def days(years):
    return np.maximum(np.round(years * DAYS_A_YEAR), 1)


def last_days(trial):
    return trial.entry + (trial.follow_up.astype(int) - 1)


def date_of_death(trial, number):
    return np.sort(last_days(trial)[trial.died])[number - 1].item()


def plan_for(random, **more):
    return Plan.from_dict({"control": CONTROL, "seed": int(random.integers(2**31)), **more})


def halfway(trial, random):
    """At half the deaths: the observed and imputed estimates, the later one, and whether imputation was withheld."""
    cutoff = date_of_death(trial, trial.died.sum() // 2)
    replayed = replay(trial, plan_for(random, imputation={"m": 30}), [cutoff], JOB)
    [(observed, later)], [(imputed, _)] = (
        replayed.estimates(CONTRAST, each) for each in ("observed", "parametric")
    )
    return observed, imputed or observed, later, imputed is None, replayed.looks[0].result.model_kind


def trials():
    return [path for path in sorted(options.folder.glob("*.csv")) if path.stem != NOT_RANDOMISED]


def table(columns, rows):
    for cells in chain([columns, ["---"] * len(columns)], rows):
        print("|", " | ".join(map(str, cells)), "|", flush=True)


def replays(random):
    rows, errors = [], []
    for path in trials():
        observed, imputed, later, withheld, kinds = zip(
            *(halfway(read(path, random), random) for _ in range(options.repeats)), strict=True
        )
        values = np.array([[each.value for each in column] for column in (observed, imputed, later)])
        errors.append((((values[:2] - values[2]) / [each.se for each in observed]) ** 2).mean(axis=1))
        ratios = (f"{each:.2f}" for each in np.exp(values.mean(axis=1)))
        rows.append((path.stem, kinds[0], *ratios, f"{errors[-1][1] / errors[-1][0]:.2f}", sum(withheld)))
    observed_error, imputed_error = np.mean(errors, axis=0)
    rows.append(
        ("All", "", "", "", "", f"{imputed_error / observed_error:.2f}", sum(row[-1] for row in rows))
    )
    table(("Trial", "Model", "Observed", "Imputed", "Later", "Error, over observed", "Withheld"), rows)


def one_forecast(trial, random):
    target = int(0.8 * trial.died.sum())
    cutoff, end = date_of_death(trial, target // 2), date_of_death(trial, target)
    monitoring = {
        "target_deaths": target,
        "target_patients": len(trial.ids),
        "accrual_rate": len(trial.ids) / np.ptp(trial.entry).astype(float) * DAYS_A_YEAR,
        "forecast_draws": 200,
    }
    plan = plan_for(random, cutoff=cutoff, imputation={"methods": []}, monitoring=monitoring)
    result, final = analyse(trial, plan, JOB), analyse_observed(trial, plan.changed({"cutoff": end})).observed
    now = result.to_dict()["comparisons"][0]["monitoring"]
    if now["predictive_probability"] is None:
        return {"Forecasts missing": 1}
    succeeded = final.test[CONTRAST].z >= now["looks"][-1]["efficacy_boundary"]
    ratio = now["final_hazard_ratio"]
    found = {
        "Forecasts missing": 0,
        "Brier score of the chance of success": (now["predictive_probability"] - succeeded) ** 2,
        "The same, from deaths alone": (now["conditional_power"]["averaged"] - succeeded) ** 2,
        "90% interval holds the final hazard ratio": ratio["5%"]
        <= np.exp(final.log_hr[CONTRAST].value)
        <= ratio["95%"],
    }
    # Where many patients' records stop before the end, the real trial closed first, and its date is not known.
    last = last_days(trial)[~trial.died]
    if ((last > np.datetime64(cutoff)) & (last < np.datetime64(end))).sum() < target / 10:
        early, _, middle, _, late = (
            day or date.max for day in result.monitoring.progress[CONTRAST].forecast.dates
        )
        found["90% interval holds the date"] = early <= end <= late
        found["Date missed by under a fifth of the time still to run"] = (
            abs(middle - end) < (end - cutoff) / 5
        )
    return found


def forecasts(random):
    found = pd.DataFrame(
        [one_forecast(read(path, random), random) for path in trials() for _ in range(options.repeats)],
        dtype=float,
    )
    rows = [(name, each.count(), f"{each.mean():.3f} ({each.sem():.3f})") for name, each in found.items()]
    table(("Measure", "Forecasts", "Mean"), rows)


def rerandomised(random):
    rows = []
    for label, stretch in STRETCHES.items():
        looks = []
        for name in COHORTS:
            for _ in range(5 * options.repeats):
                trial = read(options.folder / f"{name}.csv", random)
                arm = random.integers(2, size=len(trial.ids))
                factor = stretch**arm
                trial = replace(
                    trial,
                    arm=Covariate(arm.astype(float), (CONTROL, TREATED)),
                    follow_up=np.ceil(trial.follow_up * factor),
                    relapse_day=np.ceil(trial.relapse_day * factor[trial.relapse_patient]),
                )
                looks.append(halfway(trial, random))
        observed, imputed, later, withheld, _ = zip(*looks, strict=True)
        later = np.array([each.value for each in later])
        truth = np.repeat(later.reshape(len(COHORTS), -1).mean(axis=1), len(later) // len(COHORTS))
        for name, estimates, missing in (("Observed", observed, ""), ("Imputed", imputed, sum(withheld))):
            miss = np.array([each.value for each in estimates]) - later
            low, high = np.array([each.interval for each in estimates]).T
            figures = miss, miss**2, (low < truth) & (truth < high), (low > 0) | (high < 0)
            cells = (f"{each.mean():z.3f} ({each.std() / len(each) ** 0.5:.3f})" for each in figures)
            rows.append((label, name, *cells, missing))
    table(("Effect", "Analysis", "Bias", "Squared error", "Coverage", "Excludes 1", "Withheld"), rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (replays, forecasts, rerandomised)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument(
        "--folder", type=Path, default=Path(__file__).resolve().parents[2] / "shared" / "trials"
    )
    parser.add_argument("--repeats", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if not trials():
        raise SystemExit(f"There are no trials in {options.folder}. Name their folder with --folder.")
    for name in options.parts or parts:
        print(f"\n{name}\n")
        parts[name](np.random.default_rng([options.seed, list(parts).index(name)]))
