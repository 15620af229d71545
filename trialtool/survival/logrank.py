"""The log-rank test of two groups."""

import math
from dataclasses import dataclass

import numpy as np

from trialtool.support.arrays import Bools, Floats, Ints
from trialtool.survival.cox import by_stratum_and_time
from trialtool.survival.estimates import Estimate


@dataclass(frozen=True)
class LogRank:
    excess: float  # observed less expected deaths in the arm
    variance: float  # the test's information
    events: int

    def reversed(self) -> "LogRank":
        return LogRank(-self.excess, self.variance, self.events)

    @property
    def z(self) -> float:
        """Positive where the arm does better than its reference."""
        return -self.excess / math.sqrt(self.variance) if self.variance > 0 else 0.0

    @property
    def chi2(self) -> float:
        return self.z**2

    @property
    def p(self) -> float:
        return Estimate(self.z, 1.0).p


def _risk_sets(time: Floats, died: Bools, in_arm: Bools, strata: Ints | None) -> tuple[Floats, ...]:
    """At each time of death in each stratum: deaths, deaths in the arm, at risk, and at risk in the arm."""
    order, strata = by_stratum_and_time(time, strata)
    time, died, in_arm = time[order], died[order], in_arm[order]
    starts = np.flatnonzero(np.concatenate([[True], (time[1:] != time[:-1]) | (strata[1:] != strata[:-1])]))
    deaths, arm_deaths = (np.add.reduceat(flags.astype(float), starts) for flags in (died, died & in_arm))
    starts, kept = starts[deaths > 0], deaths > 0
    ends = strata.searchsorted(strata[starts], side="right")
    arm_before = np.concatenate([[0.0], in_arm.cumsum()])
    return (
        deaths[kept],
        arm_deaths[kept],
        (ends - starts).astype(float),
        arm_before[ends] - arm_before[starts],
    )


def logrank(time: Floats, died: Bools, in_arm: Bools, strata: Ints | None = None) -> LogRank:
    deaths, arm_deaths, at_risk, arm_at_risk = _risk_sets(time, died, in_arm, strata)
    share = arm_at_risk / at_risk
    variance = deaths * share * (1 - share) * (at_risk - deaths) / np.maximum(at_risk - 1, 1)
    return LogRank(float((arm_deaths - deaths * share).sum()), float(variance.sum()), int(deaths.sum()))
