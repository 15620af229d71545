"""The log-rank test and its hazard ratio, less the noise that randomisation and censoring add.

It tests the same hypothesis as the log-rank test, and no model need be right. Chance imbalance in the covariates is
taken out after Ye, Shao and Yi (2024), and chance imbalance in who was censored after Lu and Tsiatis (2008).
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from trialtool.support.arrays import Bools, Floats, Ints
from trialtool.survival.augmented_kernels import HISTORY_TERMS, pooled_adjustment, score
from trialtool.survival.cox import by_stratum_and_time, cox
from trialtool.survival.estimates import Estimate
from trialtool.survival.logrank import LogRank

EVENTS_A_TERM = 4  # with fewer, the test is not made
_PATIENTS_A_SLOPE = 100  # with fewer for each covariate, slopes by arm understate the variance by over 2%
_LEAST_SHARE_UNTIED = 0.98  # of the variance; with less, Breslow's ties draw an estimate toward 1 by over 1%
_MOST_STEPS, _WIDEST_LOG_HR = 50, 10


@dataclass(frozen=True)
class Augmented:
    z: float  # positive where the arm does better than its reference
    log_hr: Estimate | None  # None: not estimable
    variance_ratio: float  # its variance over the log-rank test's
    events: int

    def reversed(self) -> "Augmented":
        return Augmented(
            -self.z, self.log_hr.reversed() if self.log_hr else None, self.variance_ratio, self.events
        )

    @property
    def p(self) -> float:
        return Estimate(self.z, 1.0).p

    @property
    def effective_events(self) -> float:
        """With so many, the log-rank test would be as precise."""
        return self.events / self.variance_ratio


class _Adjustment(NamedTuple):
    chance: float  # the part of the score that the imbalances account for
    test_variance: float
    score_variance: float  # for the estimate, and for what the test is worth


def count_terms(covariates: int, uses_relapses: bool) -> int:
    if not uses_relapses:
        return covariates
    return covariates + HISTORY_TERMS if covariates else 1


class AugmentedTest:
    """`covariates` is (terms, patients) with no blanks. `first_relapse` is infinite for none, or None to use none."""

    def __init__(
        self,
        time: Floats,
        event: Bools,
        in_arm: Bools,
        strata: Ints | None,
        covariates: Floats,
        first_relapse: Floats | None,
        in_order: bool = False,  # of stratum and then time, already
    ) -> None:
        if not in_order:
            order, strata = by_stratum_and_time(time, strata)
            time, event, in_arm = time[order], event[order], in_arm[order]
            covariates = covariates.take(order, axis=1)  # indexing would scatter each term in memory
            first_relapse = None if first_relapse is None else first_relapse[order]
        self._time, self._event, self._arm = time, event, in_arm.astype(np.int64)
        self._covariates, self._relapse = covariates, first_relapse
        changes = () if strata is None else np.flatnonzero(np.diff(strata)) + 1
        self._edges = np.array([0, *changes, len(time)])
        self._events, self._residual = int(np.count_nonzero(event)), np.empty(len(time))
        self._scored_at, self._last_score = math.nan, (0.0, 0.0, 0.0)

    def unadjusted(self) -> LogRank:
        u, _, v_tied = self._score(0.0)
        return LogRank(u, v_tied, self._events)

    def test(self) -> Augmented:
        """With no estimate, which costs several times as much."""
        u, v, v_tied = self._score(0.0)
        if v_tied <= 0:
            return Augmented(0.0, None, 1.0, self._events)
        adjustment = self._adjustment(v, v_tied)
        z = -(u - adjustment.chance) / math.sqrt(adjustment.test_variance)
        return Augmented(z, None, adjustment.score_variance / v, self._events)

    def with_estimate(self) -> Augmented:
        test = self.test()
        return Augmented(test.z, self._estimate(), test.variance_ratio, test.events)

    def _estimate(self) -> Estimate | None:
        """The root of U = chance, with the residuals taken at the root of U."""
        _, v, v_tied = self._score(0.0)
        unadjusted = self._root(0.0, 0.0)
        if unadjusted is None:
            return None
        information = self._score(unadjusted)[1]
        if v_tied < _LEAST_SHARE_UNTIED * v:
            return self._estimate_with_many_ties(information * v_tied / v)
        adjustment = self._adjustment(information, information)
        log_hr = self._root(adjustment.chance, unadjusted)
        if log_hr is None:
            return None
        removed, information = information - adjustment.score_variance, self._score(log_hr)[1]
        return (
            Estimate(log_hr, math.sqrt(information - removed) / information)
            if information > removed
            else None
        )

    def _estimate_with_many_ties(self, variance: float) -> Estimate | None:
        """Efron's estimate, moved by as many standard errors as chance moves the score, whose variance is given."""
        stratum = np.repeat(np.arange(len(self._edges) - 1), np.diff(self._edges))
        plain = cox(self._time, self._event, self._arm[None].astype(float) - 0.5, stratum).estimate()
        if plain is None or variance <= 0:
            return None
        adjustment = self._adjustment(variance, variance)
        return Estimate(
            plain.value - plain.se * adjustment.chance / math.sqrt(variance),
            plain.se * math.sqrt(adjustment.score_variance / variance),
        )

    def _score(self, log_hr: float) -> tuple[float, float, float]:
        if log_hr != self._scored_at:
            self._last_score = score(self._time, self._event, self._arm, self._edges, log_hr, self._residual)
            self._scored_at = log_hr
        return self._last_score

    def _root(self, value: float, log_hr: float) -> float | None:
        for _ in range(_MOST_STEPS):
            u, v, _ = self._score(log_hr)
            if v <= 0 or abs(log_hr) > _WIDEST_LOG_HR:
                return None
            step = (u - value) / v
            log_hr += min(max(step, -1.0), 1.0)
            if abs(step) < 1e-8:
                return log_hr
        return None

    def _adjustment(self, v: float, v_tied: float) -> _Adjustment:
        """From the residuals that `_score` last left."""
        covariates, patients = self._covariates.shape
        if self._relapse is None and 0 < covariates <= patients / _PATIENTS_A_SLOPE:
            chance, removed = self._by_arm()
            if removed < 0.9 * v_tied:  # with very few events the difference can pass zero
                return _Adjustment(chance, v_tied - removed, v - removed)
        # Common slopes are fitted blind to the arm, so the test's plain residuals hold however many terms there are.
        # The estimate's are fitted given the effect, and so must be left out in turn.
        columns = np.empty((covariates if self._relapse is None else covariates + 3, patients))
        columns[:covariates] = self._covariates
        chance, plain, left_out = pooled_adjustment(
            self._time, self._event, self._arm, self._edges, self._time if self._relapse is None else self._relapse,
            self._residual, columns, covariates,
        )  # fmt: skip
        return _Adjustment(chance, v_tied * plain, v * left_out)

    def _by_arm(self) -> tuple[float, float]:
        """Ye, Shao and Yi's a = sum over arms of +-(X - Xbar)' b, and c = n p (1 - p) (b0 + b1)' Sigma (b0 + b1)."""
        about_own_mean, products, imbalance, covariance = self._layout_by_arm
        control, treated = (
            np.linalg.lstsq(products[arm], about_own_mean[arm] @ self._residual, rcond=1e-10)[0]
            for arm in (0, 1)
        )
        share, slopes = self._arm.mean(), control + treated
        return float(slopes @ imbalance), float(share * (1 - share) * slopes @ covariance @ slopes)

    @cached_property
    def _layout_by_arm(self) -> tuple[Floats, Floats, Floats, Floats]:
        """For each arm, the covariates about their mean in the arm and stratum (zero outside the arm), and their
        products. Then the treated's sum of X - Xbar, which is minus the controls', and n Sigma.
        """
        covariates, starts, sizes = self._covariates, self._edges[:-1], np.diff(self._edges)
        in_arm = np.array([1.0 - self._arm, self._arm])
        own = covariates * in_arm[:, None]
        sums, counts = np.add.reduceat(own, starts, axis=2), np.add.reduceat(in_arm, starts, axis=1)
        for arm in (0, 1):
            own[arm] -= (sums[arm] / np.maximum(counts[arm], 1)).repeat(sizes, axis=1) * in_arm[arm]
        centred = covariates - (sums.sum(axis=0) / sizes).repeat(sizes, axis=1)
        imbalance = centred @ in_arm[1]
        centred *= np.sqrt(sizes / np.maximum(sizes - 1, 1)).repeat(sizes)
        return own, own @ own.transpose(0, 2, 1), imbalance, centred @ centred.T
