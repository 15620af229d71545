"""Warm timings beside SurPyval's JointFrailty, on the same simulated data in the same run.

    pip install ".[benchmark]" && python benchmarks/speed.py

Each figure is the median over trials of scenario "thesis 2". Our fit is timed from the cut data to the
estimates and their covariance. The default model depends on the data, so the default analysis is timed twice: with
every relapse recorded, and with the first only. The second is set against SurPyval's fit of those same data too.
"""

import statistics
import timeit
from functools import partial

import numpy as np
from surpyval.recurrent import JointFrailty

from trialtool import Plan, analyse, validate
from trialtool.analysis import cut_for, fit_for
from trialtool.models.frailty.likelihood import Likelihood
from trialtool.simulation.generator import CONTROL, date_after, simulate_trial
from trialtool.simulation.scenarios import scenario

PLAN = Plan.from_dict({"control": CONTROL, "cutoff": date_after(6), "model": {"covariates": ["x"]}})
PEERS_MODEL = PLAN.changed({"model.relapse_effect": False, "model.prior": False})
FITS = {
    "Weibull, the peer's model": PEERS_MODEL.changed({"model.baseline": "weibull"}),
    "Splines, kappa given": PEERS_MODEL.changed({"model.kappa": [100, 100]}),
    "Frailty defaults: automatic smoothing, relapse effect": PLAN,
}
ALL_METHODS = PLAN.changed({"imputation.methods": ["parametric", "mean", "neighbours"]})
NODES, SEEDS = 24, range(7301, 7308)
PEER_ON_FIRST, DEFAULT_ON_FIRST = (
    "SurPyval, first relapses",
    "Default analysis, first relapses (illness-death)",
)


def seconds(task, repeats):
    task()
    return statistics.median(timeit.repeat(task, number=1, repeat=repeats))


def peer_fit(cohort):
    patient = np.append(cohort.relapse_patient, np.arange(len(cohort)))
    closing = np.arange(len(patient)) >= len(cohort.relapse_patient)
    terms = np.column_stack([cohort.arm, cohort.covariates["x"].values])[patient]
    time = np.append(cohort.relapse_time, cohort.time)
    return partial(JointFrailty.fit, time, terms, patient, closing * 1, closing * cohort.died[patient] * 1)


def exponentials_alone(cohort, plan):
    """numpy's time for the three exponentials at each node, in each of the fit's evaluations."""
    calls, evaluate = [], Likelihood.__call__
    Likelihood.__call__ = lambda *given: calls.append(1) or evaluate(*given)
    fit_for(cohort, plan)
    Likelihood.__call__ = evaluate
    values, out = np.linspace(-9, 2, 3 * NODES * 128), np.empty(3 * NODES * 128)
    return seconds(lambda: np.exp(values, out=out), 200) * len(cohort) / 128 * len(calls)


def one_trial(patients, seed):
    trial = simulate_trial(scenario("thesis 2", patients=patients), seed)
    cohort, weibull = cut_for(trial, PLAN), FITS["Weibull, the peer's model"]
    started = timeit.default_timer()
    peer = peer_fit(cohort)()
    times = {"SurPyval": timeit.default_timer() - started}
    ours = fit_for(cohort, weibull).model.joint
    if not np.allclose([peer.theta, peer.alpha], [ours.theta, ours.alpha.value], atol=0.01):
        raise SystemExit(f"The fits differ: {peer.theta, peer.alpha} and {ours.theta, ours.alpha.value}.")
    times |= {name: seconds(partial(fit_for, cohort, plan), 15) for name, plan in FITS.items()}
    times["The Weibull fit's exponentials alone, in numpy"] = exponentials_alone(cohort, weibull)
    first_only = simulate_trial(scenario("thesis 2", patients=patients, relapses="first"), seed)
    first_cohort = cut_for(first_only, PLAN)
    times[PEER_ON_FIRST] = timeit.timeit(peer_fit(first_cohort), number=1)
    times["Illness-death fit"] = seconds(partial(fit_for, first_cohort, PLAN), 15)
    times[DEFAULT_ON_FIRST] = seconds(partial(analyse, first_only, PLAN), 5)
    times["Default analysis, recurrent relapses (frailty)"] = seconds(partial(analyse, trial, PLAN), 3)
    times["All three methods"] = seconds(partial(analyse, trial, ALL_METHODS), 1)
    times["Prognosis with 10-fold cross-validation"] = seconds(partial(validate, trial, PLAN), 1)
    return times


peer_fit(cut_for(simulate_trial(scenario("thesis 2", patients=200)), PLAN))()  # warm
for patients in (1000, 10_000):
    trials = [one_trial(patients, seed) for seed in SEEDS]
    print(
        f"\n| {patients:,} patients | Seconds | SurPyval's fit over this (least, most) |\n| --- | --- | --- |"
    )
    for name in trials[0]:
        ratios = [each["SurPyval"] / each[name] for each in trials]
        median = statistics.median(each[name] for each in trials)
        print(
            f"| {name} | {median:.3g} | {statistics.median(ratios):.1f} ({min(ratios):.1f}, {max(ratios):.1f}) |"
        )
    ratio = statistics.median(each[PEER_ON_FIRST] / each[DEFAULT_ON_FIRST] for each in trials)
    print(
        f"\nWith first relapses only, SurPyval's fit takes {ratio:.1f} times as long as the default analysis."
    )
