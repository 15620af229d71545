"""The one-sided error of the log-rank and augmented tests over three looks, in trials resampled from real patients.

    python benchmarks/augmented_errors.py COHORT.csv [--trials N] [--seed N]

The file has a row for each patient: `time` and `died`, `relapse_1`, and covariates; times are in years. Each trial
draws 800 of them and randomises them afresh, so survival is the same in both arms. Alpha is spent by deaths, after
O'Brien and Fleming, and the looks' correlation comes from the information estimated within that trial.
"""

import argparse
from dataclasses import dataclass

import numpy as np
import pandas as pd

from trialtool.monitoring.boundaries import Spending, efficacy_boundaries
from trialtool.survival.augmented import AugmentedTest
from trialtool.survival.logrank import logrank

PATIENTS = 800
SPENDING = Spending("obrien-fleming", 0.025)


@dataclass(frozen=True)
class Condition:
    deaths: tuple = (80, 160, 240)
    useless: int = 0  # covariates of noise, in place of the real ones
    relapses: bool = True
    stratified: bool = False
    sicker_later: float = 0.0  # the correlation of entry with a short life
    treated_dropout: float = 0.0  # a year
    dropout_after_relapse: float = 0.0  # a year, in both arms
    allocation: int = 1


CONDITIONS = {
    "As drawn": Condition(),
    "40 deaths at the first look": Condition(deaths=(40, 160, 240)),
    "15 useless covariates": Condition(useless=15),
    "Stratified randomisation": Condition(stratified=True),
    "Sicker patients enter later": Condition(sicker_later=0.3),
    "Dropout of 0.15 a year in one arm": Condition(treated_dropout=0.15),
    "Dropout of 0.3 a year after relapse": Condition(dropout_after_relapse=0.3),
    "Allocation 2:1": Condition(allocation=2),
    "Covariates alone": Condition(relapses=False),
    "15 useless covariates alone": Condition(useless=15, relapses=False),
}


class Cohort:
    def __init__(self, path):
        table = pd.read_csv(path)
        covariates = table.drop(columns=["arm", "time", "died", *table.filter(like="relapse_")])
        self.time, self.died = table.time.to_numpy(), table.died.to_numpy() == 1
        self.relapse = table.relapse_1.fillna(np.inf).to_numpy()
        self.covariates = ((covariates - covariates.mean()) / covariates.std()).fillna(0).to_numpy().T
        self.accrual = 2 * np.median(self.time[self.died])


def looks(cohort, condition, later_relapse, random):
    """At each look: the log-rank test, and the augmented one."""
    rows = random.integers(len(cohort.time), size=PATIENTS)
    jitter = random.lognormal(0, 0.02, PATIENTS)
    time, died, relapse = cohort.time[rows] * jitter, cohort.died[rows], cohort.relapse[rows] * jitter
    covariates = cohort.covariates[:, rows]
    shortness = -(time.argsort().argsort() / PATIENTS - 0.5) * 12**0.5
    lateness = condition.sicker_later * shortness + random.normal(
        0, (1 - condition.sicker_later**2) ** 0.5, PATIENTS
    )
    entry = np.sort(random.uniform(0, cohort.accrual, PATIENTS))[lateness.argsort().argsort()]
    arm, strata = random.random(PATIENTS) < condition.allocation / (1 + condition.allocation), None
    if condition.stratified:  # in blocks of four, within the levels of the last two covariates
        strata = 2 * (covariates[-1] > 0) + (covariates[-2] > 0)
        arm[np.lexsort((entry, strata))] = random.permuted(
            np.tile([0, 0, 1, 1], (PATIENTS // 4, 1)), axis=1
        ).ravel()
    if condition.useless:
        covariates = random.normal(size=(condition.useless, PATIENTS))
    if later_relapse:  # toward the death, which does not move
        relapse = np.where(arm, np.minimum(1.6 * relapse, (relapse + time) / 2), relapse)
    leaves = np.full(PATIENTS, np.inf)
    if condition.treated_dropout:
        leaves[arm] = random.exponential(1 / condition.treated_dropout, arm.sum())
    if condition.dropout_after_relapse:
        leaves = relapse + random.exponential(1 / condition.dropout_after_relapse, PATIENTS)
    time, died = np.minimum(time, leaves), died & (time <= leaves)
    dates = np.sort((entry + time)[died])
    for deaths in condition.deaths:
        room = dates[min(deaths, len(dates)) - 1] + 1e-9 - entry
        kept = np.flatnonzero(room > 0)
        data = np.minimum(time, room)[kept], (died & (time <= room))[kept], arm[kept]
        data += (None if strata is None else strata[kept],)
        yield (
            logrank(*data),
            AugmentedTest(*data, covariates[:, kept], relapse[kept] if condition.relapses else None).test(),
        )


def crosses(z, information, condition):
    if max(z) < 1.95:  # below any boundary, which saves working them out
        return False
    fractions = np.array(condition.deaths) / condition.deaths[-1]
    rising = np.maximum.accumulate(information) + np.arange(len(z))
    return bool((np.array(z) >= efficacy_boundaries(rising, fractions, SPENDING)[0]).any())


def errors(cohort, condition, later_relapse, trials, seed):
    random, crossed = np.random.default_rng(seed), np.zeros(2)
    for _ in range(trials):
        plain, augmented = zip(*looks(cohort, condition, later_relapse, random), strict=True)
        crossed[0] += crosses([each.z for each in plain], [each.events for each in plain], condition)
        crossed[1] += crosses(
            [each.z for each in augmented], [each.effective_events for each in augmented], condition
        )
    return crossed / trials


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cohort")
    parser.add_argument("--trials", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    cohort = Cohort(options.cohort)
    print(
        "| Condition | No effect: log-rank | augmented | Later relapses: log-rank | augmented |\n"
        + "| --- " * 5
        + "|"
    )
    for number, (name, condition) in enumerate(CONDITIONS.items()):
        rates = [
            errors(cohort, condition, later, options.trials, (options.seed, number, later))
            for later in (0, 1)
        ]
        print(f"| {name} | " + " | ".join(f"{rate:.4f}" for rate in np.ravel(rates)) + " |", flush=True)
    print(f"\nThe Monte Carlo error of a rate of 0.025 is {(0.025 * 0.975 / options.trials) ** 0.5:.4f}.")
