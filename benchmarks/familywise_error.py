"""The family-wise error of a charter that shares alpha between PFS and survival over three looks.

python benchmarks/familywise_error.py [--trials 20000] [--seed 1]
"""

import argparse
import itertools
import math

import numpy as np
from scipy.special import ndtri

from trialtool.monitoring.design import design_of, monitored_endpoints
from trialtool.monitoring.interim import progress_of
from trialtool.monitoring.looks import Look
from trialtool.monitoring.passing import crossings
from trialtool.monitoring.planned import PLANNED, planned_monitoring
from trialtool.settings.monitoring import MonitoringSettings
from trialtool.simulation.generator import Population
from trialtool.simulation.scenarios import scenario
from trialtool.survival.logrank import logrank

ALPHA, DEATHS, SHARES = 0.025, (100, 200, 300), (1, 0.8, 0.5)
ENDPOINTS = ("pfs", "os")
# Each scenario's endpoints with no effect. In "relapse only" treatment halves relapses, which do not cause deaths.
NULLS = {"cancer null": ("pfs", "os"), "relapse only": ("os",)}
NORMAL_TRIALS = 2_000_000


def charter(share, pfs_looks):
    pfs = {"target_events": pfs_looks[-1], "later_looks": pfs_looks[:-1], "share": share}
    return MonitoringSettings.from_dict({"target_deaths": DEATHS[-1], "later_looks": DEATHS[:-1], "pfs": pfs})


def simulated_tests(population, random):
    """Each endpoint's log-rank test, on the dates at which the deaths reach each look."""
    trial = population.trial(random)
    entry, in_arm = trial.entry.astype(float), trial.arm.values == 1
    relapse = np.full(len(entry), np.inf)
    relapse[trial.relapse_patient] = trial.relapse_day
    endpoints = {
        "pfs": (np.minimum(relapse, trial.follow_up), trial.died | np.isfinite(relapse)),
        "os": (trial.follow_up, trial.died),
    }
    cutoffs = np.sort((entry + trial.follow_up)[trial.died])[np.array(DEATHS) - 1]
    return {
        key: [
            logrank(np.minimum(day, cutoff - entry), event & (entry + day <= cutoff), in_arm)
            for cutoff in cutoffs
        ]
        for key, (day, event) in endpoints.items()
    }


def rejected(tests, settings):
    """By the code that an analysis runs, with boundaries at the events really seen."""
    progress = {}
    for key, rules in monitored_endpoints(settings).items():
        *past, today = (
            Look(
                "current" if occasion == 2 else "recorded",
                test.events,
                final=occasion == 2 or test.events >= rules.target,
                z=test.z,
                occasion=occasion,
            )
            for occasion, test in enumerate(tests[key])
        )
        progress[key] = progress_of(rules, design_of(settings, key, 1, 0.5), past, today)
    pairs = itertools.permutations(ENDPOINTS)
    return {
        key for key, other in pairs if progress[key].sharing_alpha_with(progress[other].looks).has_succeeded
    }


def patient_study(name, trials, random):
    population = Population.of(scenario(name, patients=700, accrual=3, final=60, relapses="first"))
    pilot = [[test.events for test in simulated_tests(population, random)["pfs"]] for _ in range(50)]
    pfs_looks = np.mean(pilot, axis=0).round().astype(int).tolist()
    errors = dict.fromkeys(SHARES, 0)
    for _ in range(trials):
        tests = simulated_tests(population, random)
        if max(test.z for key in NULLS[name] for test in tests[key]) < -ndtri(ALPHA):
            continue  # no boundary is lower
        for share in SHARES:
            errors[share] += bool(rejected(tests, charter(share, pfs_looks)) & set(NULLS[name]))
    return [errors[share] / trials for share in SHARES]


def normal_study(pfs_mean, correlation, random):
    """With z exactly normal and looks at thirds, one set of boundaries serves every trial."""
    steps = random.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], (NORMAL_TRIALS, 3))
    z = steps.transpose(0, 2, 1).cumsum(axis=-1) / np.sqrt([1, 2, 3])
    z[:, 0] += pfs_mean * np.sqrt([1 / 3, 2 / 3, 1])
    nulls = slice(1, None) if pfs_mean else slice(None)
    rates = []
    for share in SHARES:
        planned = planned_monitoring(charter(share, DEATHS)).endpoints
        looks = [planned[key][PLANNED].looks for key in ENDPOINTS]
        own = np.array([[look.own_boundary for look in each] for each in looks])
        whole = np.array([[look.whole_boundary for look in each] for each in looks])
        rates.append(crossings(z, own, whole)[:, nulls].any(axis=(1, 2)).mean())
    return rates


def report(name, rates, trials):
    error = math.sqrt(ALPHA * (1 - ALPHA) / trials)
    print(f"| {name} | {' | '.join(f'{rate:.4f}' for rate in rates)} | {error:.4f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    random = np.random.default_rng(arguments.seed)
    print(f"| Trials | {' | '.join(f'PFS share {share:g}' for share in SHARES)} | Standard error |")
    for truth, mean in (("both null", 0), ("PFS effective", 3.24)):
        report(f"Normal z, {truth}", normal_study(mean, 0.6, random), NORMAL_TRIALS)
    for name in NULLS:
        report(f"Patients, {name}", patient_study(name, arguments.trials, random), arguments.trials)
