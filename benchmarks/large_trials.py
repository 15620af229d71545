"""The shortcuts that the mean and nearest-neighbour methods take in a large trial, beside full refits.

    python benchmarks/large_trials.py [--trials 10] [--folder ../shared/trials]

Each trial is just large enough for the shortcuts, where they are least exact. Both analyses of it get the same
bootstrap samples. A real trial is enlarged by drawing its patients with replacement, and cut at 60% of the deaths.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from real_trials import date_of_death, read, table

from trialtool import Plan, analyse
from trialtool.simulation.generator import CONTRAST, CONTROL, date_after, simulate_trial
from trialtool.simulation.scenarios import scenario

PLAN = Plan.from_dict({"control": CONTROL, "imputation": {"methods": ["mean", "neighbours"], "m": 200}})


def simulated(name, patients, relapses, seed):
    trial = simulate_trial(scenario(name, patients=patients, relapses=relapses), seed)
    return trial, PLAN.changed({"cutoff": date_after(6), "model.covariates": ["x"]})


def enlarged(name, patients, seed):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"{name}.csv"
        pd.read_csv(options.folder / path.name).sample(patients, replace=True, random_state=seed).to_csv(path)
        trial = read(path, np.random.default_rng(seed))
    return trial, PLAN.changed({"cutoff": date_of_death(trial, int(0.6 * trial.died.sum()))})


TRIALS = {
    "Simulated: cancer benefit": partial(simulated, "cancer benefit", 6500, "all"),
    "Simulated: the same, first relapses": partial(simulated, "cancer benefit", 6500, "first"),
    "Real patients: colon-lev5fu": partial(enlarged, "colon-lev5fu", 5000),
    "Real patients: cirrhosis": partial(enlarged, "cirrhosis", 3500),
}


def effects(trial, plan, refits):
    """The mean method's RMST difference, and the neighbours' log hazard ratio."""
    mean, neighbours = analyse(trial, plan.changed({"imputation.refits": refits})).imputations
    if (neighbours.parameters == "refit") != refits:
        raise SystemExit("The trial has too few deaths for the shortcuts.")
    return mean.rmst_difference[CONTRAST], neighbours.log_hr[CONTRAST]


def compared(make):
    """Of the trials whose model passes its check: for the others the mean method is withheld."""
    trials = [make(seed) for seed in range(options.trials)]
    trials = [
        each for each in trials if analyse(each[0], each[1].changed({"imputation.methods": []})).keeps_effect
    ]
    quick, full = (
        np.array([[(each.value, each.se) for each in effects(*trial, refits)] for trial in trials])
        for refits in (False, True)
    )
    ratios = quick[..., 1] / full[..., 1]
    moves = (quick[:, 1, 0] - full[:, 1, 0]) / full[:, 1, 1]
    spreads = (f"{each.mean():.3f} ({each.min():.3f} to {each.max():.3f})" for each in ratios.T)
    return len(trials), *spreads, f"{moves.mean():z.2f} ({moves.min():z.2f} to {moves.max():z.2f})"


parser = argparse.ArgumentParser()
parser.add_argument("--trials", type=int, default=10)
parser.add_argument("--folder", type=Path, default=Path(__file__).resolve().parents[2] / "shared" / "trials")
options = parser.parse_args()
table(
    ("Patients", "Trials", "Mean: ratio of SEs", "Neighbours: ratio of SEs", "Neighbours: move, in SEs"),
    [(name, *compared(make)) for name, make in TRIALS.items()],
)
