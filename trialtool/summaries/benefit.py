"""Efficacy as an absolute risk, to be set beside the risks of harm."""

import math
from dataclasses import dataclass

import numpy as np

from trialtool.survival.estimates import NORMAL_975
from trialtool.survival.kaplan_meier import kaplan_meier
from trialtool.trial.arms import Contrast
from trialtool.trial.cut import Cohort
from trialtool.trial.endpoints import Endpoint

_LANDMARK_MONTHS = (1, 2, 3, 6, 9, 12, 18, 24, 36, 48, 60, 120)
_STILL_AT_RISK = 0.2  # of each arm, so that the tail of a curve does not decide


@dataclass(frozen=True)
class RiskAtLandmark:
    months: int
    risk: float
    reference_risk: float
    interval: tuple[float, float] | None  # of the difference; None where there is no event

    @property
    def difference(self) -> float:
        return self.risk - self.reference_risk


def risk_at_landmark(cohort: Cohort, endpoint: Endpoint, contrast: Contrast) -> RiskAtLandmark | None:
    """One minus Kaplan-Meier, as randomised, with Greenwood's variance. None where follow-up is too short."""
    arms = [endpoint.take(cohort.arm == cohort.arms.index(arm)) for arm in (contrast.arm, contrast.reference)]
    reached = [
        months
        for months in _LANDMARK_MONTHS
        if all(np.mean(arm.time >= months / 12) >= _STILL_AT_RISK for arm in arms)
    ]
    if not reached:
        return None
    risks, variance = [], 0.0
    for arm in arms:
        curve = kaplan_meier(arm.time, arm.event)
        step = curve.time.searchsorted(reached[-1] / 12, side="right") - 1
        risks.append(float(1 - curve.survival[step]))
        variance += float(curve.variance[step])
    difference, margin = risks[0] - risks[1], NORMAL_975 * math.sqrt(variance)
    interval = (difference - margin, difference + margin) if margin > 0 else None
    return RiskAtLandmark(reached[-1], risks[0], risks[1], interval)
