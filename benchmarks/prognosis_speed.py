"""Timings of validation on simulated trials, beside one fit by SurPyval. Needs the `benchmark` extra.

python benchmarks/prognosis_speed.py
"""

import math
import timeit
from dataclasses import replace
from functools import partial

import numpy as np
from surpyval.recurrent import JointFrailty

import trialtool
from trialtool.jobs import Job
from trialtool.prognosis.concordance import ClusteredPairs
from trialtool.prognosis.patient import Patient
from trialtool.prognosis.prediction import predict_patient
from trialtool.prognosis.prediction_error import cross_validated_error
from trialtool.prognosis.study import prepare
from trialtool.prognosis.validation import validate
from trialtool.simulation.generator import CONTROL, simulate_trial
from trialtool.simulation.scenarios import scenario
from trialtool.trial.trial import Covariate

PLAN = trialtool.Plan.from_dict({"control": CONTROL, "model": {"covariates": ["x"]}})


def seconds(work, repeats=3):
    """The best of several runs, so that compiling is left out."""
    return min(timeit.repeat(work, number=1, repeat=repeats))


def trial_of(patients):
    trial = simulate_trial(scenario("thesis 2", patients=patients))
    centre = Covariate(np.random.default_rng(1).integers(40, size=patients).astype(float))
    return replace(trial, centre="centre", covariates={**trial.covariates, "centre": centre})


def surpyval_fit(histories):
    patient = np.r_[histories.relapse_patient, np.arange(len(histories))]
    closes = np.arange(len(patient)) >= len(histories.relapse_patient)
    time = np.r_[histories.relapse_time, histories.time]
    return JointFrailty.fit(
        time, histories.terms.T[patient], patient, closes * 1, (closes & histories.died[patient]) * 1
    )


def concordance(time, died, score, cluster):
    return ClusteredPairs(time, died, score, cluster, 1.0).concordance()


def main():
    study = prepare(trial_of(1000), PLAN)
    print("1,000 patients")
    for name, work in {
        "SurPyval, one Weibull fit": partial(surpyval_fit, study.histories),
        "10-fold cross-validation": partial(cross_validated_error, study, [study.window], Job()),
        "one patient's curve": partial(predict_patient, study, Patient(), study.window),
        "the same with bands": partial(predict_patient, study, Patient(), study.window, True),
    }.items():
        print(f"  {name:<28}{seconds(work):7.3f} s")

    print("All of `validate`, with 40 centres")
    for patients in (1000, 31_000, 100_000):
        print(f"  {patients:>9,} patients{seconds(partial(validate, trial_of(patients), PLAN), 2):17.3f} s")

    print("The three concordances, with 40 centres")
    random = np.random.default_rng(1)
    for count in (10_000, 100_000, 1_000_000):
        score = random.normal(size=count)
        data = (
            random.exponential(np.exp(-score)),
            random.random(count) < 0.6,
            score,
            random.integers(40, size=count),
        )
        taken = seconds(partial(concordance, *data))
        print(
            f"  {count:>9,} patients{taken:17.3f} s = {1e9 * taken / (count * math.log2(count)):.0f} ns x n log2 n"
        )


if __name__ == "__main__":
    main()
