"""The comparison of many data sets of the same patients at once: completed data sets, or a trial's futures.

The results are those of `cox` and `kaplan_meier`, without the cost of a Python call for each data set.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trialtool.support.arrays import Bools, Floats, Ints
from trialtool.support.kernels import kernel
from trialtool.survival.comparison import Comparer
from trialtool.survival.cox import FLAT_VARIANCE
from trialtool.trial.arms import Contrast
from trialtool.trial.endpoints import Endpoint

_LONGEST_STEP = 1.5  # under which Newton's method cannot overshoot a two-group partial likelihood's maximum
_MOST_STEPS, _TOLERANCE = 150, 1e-12


@dataclass(frozen=True, eq=False)
class ManySets:
    """Each result has the data sets on its first axis, and a value and its variance on its second."""

    comparer: Comparer
    time: Floats  # (data sets, patients)
    event: Bools

    @staticmethod
    def of(comparer: Comparer, endpoints: Sequence[Endpoint]) -> "ManySets":
        time, event = (
            np.array([each.time for each in endpoints]),
            np.array([each.event for each in endpoints]),
        )
        return ManySets(comparer, time, event)

    def log_hr(self, contrast: Contrast) -> Floats:
        """Of shape (data sets, 2). NaN where there is no finite estimate."""
        comparer, found = self.comparer, np.full((len(self.time), 2), np.nan)
        if comparer.adjustment is not None:
            for row, time, event in zip(found, self.time, self.event, strict=True):
                if estimate := comparer.pair(contrast).log_hr(Endpoint("event", time, event)):
                    row[:] = estimate.value, estimate.se**2
            return found
        strata = np.zeros_like(comparer.arm) if comparer.strata is None else comparer.strata
        arm, reference = comparer.arms.index(contrast.arm), comparer.arms.index(contrast.reference)
        _two_group_cox(
            self.time, self.event, self._order_in_strata, comparer.arm, strata, arm, reference, found
        )
        return found

    def curves(self, grid: Floats, rmst_time: float) -> tuple[Floats, Floats]:
        """Kaplan-Meier's on the grid, of shape (data sets, 2, arms, grid), and its RMST, of (data sets, 2, arms)."""
        shape = len(self.time), 2, len(self.comparer.arms)
        survival, rmst = np.empty((*shape, len(grid))), np.empty(shape)
        _curves(self.time, self.event, self._order, self.comparer.arm, grid, rmst_time, survival, rmst)
        return survival, rmst

    @cached_property
    def _order(self) -> Ints:
        return np.argsort(self.time, axis=1)

    @cached_property
    def _order_in_strata(self) -> Ints:
        if self.comparer.strata is None:
            return self._order
        by_stratum = np.argsort(self.comparer.strata[self._order], axis=1, kind="stable")
        return np.take_along_axis(self._order, by_stratum, axis=1)


@kernel
def _two_group_cox(
    time: Floats, event: Bools, order: Ints, group: Ints, stratum: Ints, arm: int, reference: int, found: Floats
) -> None:  # fmt: skip
    """With one indicator, each event's term needs only the two groups' numbers at risk, less Efron's share of ties."""
    patients = time.shape[1]
    own, other = np.empty(patients), np.empty(patients)
    for row in range(len(time)):
        terms, own_events, own_at_risk, other_at_risk, own_tied, other_tied = 0, 0, 0, 0, 0, 0
        for position in range(patients - 1, -1, -1):
            i, following = order[row, position], order[row, max(position - 1, 0)]
            own_at_risk += group[i] == arm
            other_at_risk += group[i] == reference
            own_tied += event[row, i] & (group[i] == arm)
            other_tied += event[row, i] & (group[i] == reference)
            stratum_ends = position == 0 or stratum[following] != stratum[i]
            if stratum_ends or time[row, following] != time[row, i]:
                for tie in range(own_tied + other_tied):
                    gone = tie / (own_tied + other_tied)
                    own[terms], other[terms] = (
                        own_at_risk - gone * own_tied,
                        other_at_risk - gone * other_tied,
                    )
                    terms += 1
                own_events += own_tied
                own_tied = other_tied = 0
            if stratum_ends:
                own_at_risk = other_at_risk = 0
        log_hr = 0.0
        for _ in range(_MOST_STEPS):
            ratio, score, information = math.exp(log_hr), float(own_events), 0.0
            for term in range(terms):
                share = ratio * own[term] / (ratio * own[term] + other[term])
                score -= share
                information += share * (1 - share)
            if information * FLAT_VARIANCE <= 1:
                break
            step = score / information
            log_hr += max(min(step, _LONGEST_STEP), -_LONGEST_STEP)
            if score * step < _TOLERANCE:
                found[row, 0], found[row, 1] = log_hr, 1 / information
                break


@kernel
def _curves(
    time: Floats, event: Bools, order: Ints, group: Ints, grid: Floats, until: float, curves: Floats, rmst: Floats
) -> None:  # fmt: skip
    patients = time.shape[1]
    times, events = np.empty(patients + 1), np.empty(patients + 1, np.int64)
    area_before, increments = np.empty(patients), np.empty(patients)
    for row in range(len(time)):
        for arm in range(rmst.shape[2]):
            members = 0
            for position in range(patients):
                i = order[row, position]
                times[members], events[members] = time[row, i], event[row, i]
                members += group[i] == arm
            times[members] = math.inf
            survival, greenwood, area, last = 1.0, 0.0, 0.0, 0.0
            point, steps, deaths, at_risk = 0, 0, 0, members
            for i in range(members + 1):
                while point < len(grid) and grid[point] < times[i]:
                    curves[row, 0, arm, point], curves[row, 1, arm, point] = survival, survival**2 * greenwood
                    point += 1
                area += survival * (min(times[i], until) - last)
                last = min(times[i], until)
                if i == members:
                    break
                deaths += events[i]
                if times[i + 1] != times[i]:
                    if deaths:
                        increment = deaths / (at_risk * (at_risk - deaths)) if at_risk > deaths else 0.0
                        survival *= 1 - deaths / at_risk
                        greenwood += increment
                        area_before[steps], increments[steps] = area, increment
                        steps += 1
                    deaths, at_risk = 0, members - i - 1
            variance = 0.0
            for step in range(steps):
                variance += (area - area_before[step]) ** 2 * increments[step]
            rmst[row, 0, arm], rmst[row, 1, arm] = area, variance
