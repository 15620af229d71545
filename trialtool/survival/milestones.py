"""The median and the rates at chosen times of a Kaplan-Meier curve, with log-log limits as in R's survival."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trialtool.support.arrays import Floats
from trialtool.survival.estimates import SurvivalCurve

USUAL_MILESTONES = 0.5, 1.0, 2.0, 3.0, 5.0, 10.0  # years
_TOLERANCE = 1.5e-8


@dataclass(frozen=True)
class Bounded:
    """An estimate with its 95% limits. None is a time that is not reached, or a rate that is not known."""

    estimate: float | None
    lower: float | None = None
    upper: float | None = None


def median(curve: SurvivalCurve) -> Bounded:
    """The limits are where the curve's band reaches a half (Brookmeyer and Crowley 1982)."""
    banded = curve.survival > 0
    lower, upper = (_time_of_half(curve.time[banded], limit[banded]) for limit in curve.band)
    return Bounded(_time_of_half(curve.time, curve.survival), lower, upper)


def _time_of_half(time: Floats, survival: Floats) -> float | None:
    """Where the curve rests at exactly a half, the middle of that step."""
    reached = np.flatnonzero(survival < 0.5 + _TOLERANCE)
    passed = np.flatnonzero(survival < 0.5 - _TOLERANCE)
    if not len(reached):
        return None
    return float((time[reached[0]] + time[passed[0]]) / 2 if len(passed) else time[reached[0]])


def rate_at(curve: SurvivalCurve, time: float, longest_follow_up: float) -> Bounded:
    """Unknown past the end of follow-up. A rate of 0 or 1 has no limits on this scale."""
    point = curve.at(np.array([time + _TOLERANCE]))
    rate = float(point.survival[0])
    if rate > 0 and time > longest_follow_up + _TOLERANCE:
        return Bounded(None)
    if rate in (0, 1):
        return Bounded(rate)
    lower, upper = point.band
    return Bounded(rate, float(lower[0]), float(upper[0]))


def milestone_times(planned: Sequence[float] | None, followed_to: float) -> tuple[float, ...]:
    if planned is not None:
        return tuple(sorted(set(planned)))
    return tuple(time for time in USUAL_MILESTONES if time <= followed_to)
