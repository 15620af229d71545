"""Which function of the history serves the augmented test better: the two simple ones, or a joint model's prediction?

    python benchmarks/augmented_history.py COHORT.csv ... [--trials N]

The files are as for augmented_errors.py. Each trial draws 800 patients, randomises them afresh and is cut at 45% of its
deaths. A figure is the mean share of the log-rank variance that is left, by leave-one-out residuals. The model is the
illness-death model, fitted blind to the arm. Its g(u) is the chance of a death that the follow-up after u would show.
Fitted to the same trial it flatters itself, so it is also fitted to a second trial from the same cohort.
"""

import argparse
from itertools import pairwise
from pathlib import Path

import numpy as np
from augmented_errors import PATIENTS, Cohort

from trialtool.jobs import Job
from trialtool.models.histories import Histories
from trialtool.registry import MODELS
from trialtool.settings.model import ModelSettings
from trialtool.support.blas import one_blas_thread
from trialtool.survival.augmented import AugmentedTest
from trialtool.trial.terms import Term

PERIODS = 16  # the prediction is worked out at the middle of each


def look(cohort, random):
    rows, jitter = random.integers(len(cohort.time), size=PATIENTS), random.lognormal(0, 0.02, PATIENTS)
    time, died, relapse = cohort.time[rows] * jitter, cohort.died[rows], cohort.relapse[rows] * jitter
    entry = random.uniform(0, cohort.accrual, PATIENTS)
    room = np.quantile((entry + time)[died], 0.45) - entry
    kept = np.flatnonzero(room > 0)
    seen = np.minimum(time, room)[kept]
    relapse = np.where(relapse[kept] < seen, relapse[kept], np.inf)
    return seen, (died & (time <= room))[kept], relapse, cohort.covariates[:, rows[kept]], room[kept]


def histories_of(time, died, relapse, covariates):
    relapsed = np.flatnonzero(np.isfinite(relapse))
    return Histories(covariates, time, died, time, relapsed, relapse[relapsed])


def fitted(histories):
    terms = tuple(Term(f"x{index}", None, None, 0.0, 1.0) for index in range(len(histories.terms)))
    return MODELS["illness-death"].load().fit(histories, terms, ModelSettings(), Job(threads=1))


def predicted_risk(model, histories, room, at):
    """Shape (patients, times): at each time's period, for a patient who has relapsed by then or has not."""
    count = len(histories)
    everyone, risk = np.arange(count), np.zeros((count, len(at)))
    for start, end in pairwise(np.quantile(at, np.linspace(0, 1, PERIODS + 1))):
        middle, within = np.full(count, (start + end) / 2), (at >= start) & (at <= end)
        ends = np.quantile(room[room >= middle[0]], [1 / 6, 1 / 2, 5 / 6])
        before, after = (
            1
            - model.predictor(histories.alive_at(everyone, middle, known))(model)
            .survival(ends, 4)
            .mean(axis=1)
            for known in (np.zeros(count), np.full(count, end))
        )
        risk[:, within] = np.where(
            histories.first_relapse[:, None] < at[within], after[:, None], before[:, None]
        )
    return risk


def left_with_model(model, histories, arm, room):
    time, died, covariates = histories.time, histories.died, histories.terms
    at = time[~died]
    at_risk = (time[:, None] >= at) & (arm[:, None] == arm[~died])
    martingale = (np.arange(len(time))[:, None] == np.flatnonzero(~died)) - at_risk / at_risk.sum(axis=0)
    g = predicted_risk(model, histories, room, at)
    term = ((g - (g * at_risk).sum(axis=0) / at_risk.sum(axis=0)) * martingale).sum(axis=1)
    risk_sets = time[:, None] >= time[died]
    residual = died - (risk_sets / risk_sets.sum(axis=0)).sum(axis=1)
    columns = np.column_stack([term, *covariates])
    basis = np.linalg.qr(columns - columns.mean(axis=0))[0]
    left = (residual - basis @ (basis.T @ residual)) / (1 - (basis**2).sum(axis=1))
    return left @ left / (residual @ residual)


def shares_left(cohort, random):
    time, died, relapse, covariates, room = look(cohort, random)
    arm = random.random(len(time)) < 0.5
    simple = AugmentedTest(time, died, arm, None, covariates, relapse).test().variance_ratio
    own, other = histories_of(time, died, relapse, covariates), histories_of(*look(cohort, random)[:4])
    return simple, *(left_with_model(fitted(each), own, arm, room) for each in (own, other))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cohorts", nargs="+", type=Path)
    parser.add_argument("--trials", type=int, default=30)
    options = parser.parse_args()
    print("| Cohort | Simple functions | Model, fitted to the trial | Model, fitted to another |")
    print("| --- " * 4 + "|")
    with one_blas_thread():
        for path in options.cohorts:
            cohort, random = Cohort(path), np.random.default_rng(1)
            shares = np.mean([shares_left(cohort, random) for _ in range(options.trials)], axis=0)
            print(f"| {path.stem} | " + " | ".join(f"{share:.3f}" for share in shares) + " |", flush=True)
