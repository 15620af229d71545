"""One endpoint, analysed as it was observed."""

from dataclasses import dataclass

import numpy as np

from trialtool.survival.comparison import Comparer, differences
from trialtool.survival.estimates import Estimate, SurvivalCurve
from trialtool.survival.kaplan_meier import KaplanMeier
from trialtool.survival.logrank import LogRank
from trialtool.trial.arms import ByArm, ByContrast, Contrast
from trialtool.trial.endpoints import Endpoint


@dataclass(frozen=True, eq=False)
class Observed:
    endpoint: Endpoint
    curves: ByArm[KaplanMeier]
    longest_follow_up: ByArm[float]
    rmst_time: float
    rmst: ByArm[Estimate]
    rmst_difference: ByContrast[Estimate]
    log_hr: ByContrast[Estimate | None]  # None: not estimable
    test: ByContrast[LogRank]
    trend: ByContrast[Estimate | None]  # the log hazard ratio's change for each year

    def followed_curve(self, arm: str) -> SurvivalCurve:
        """An arm's Kaplan-Meier curve, carried to the end of its follow-up."""
        curve = self.curves[arm]
        return curve.at(np.append(curve.time, self.longest_follow_up[arm]))

    def changes_with_time(self, contrast: Contrast) -> bool:
        """Whether proportional hazards are rejected at the 5% level."""
        trend = self.trend[contrast]
        return trend is not None and trend.p < 0.05


def longest_follow_up(comparer: Comparer, endpoint: Endpoint) -> ByArm[float]:
    return ByArm({arm: float(endpoint.time[comparer.members(arm)].max()) for arm in comparer.arms})


def observe(comparer: Comparer, endpoint: Endpoint, rmst_time: float) -> Observed:
    """The restricted mean stops short of `rmst_time` if an arm's follow-up does."""
    arms, longest = comparer.arms, longest_follow_up(comparer, endpoint)
    rmst_time = min(rmst_time, *longest.values())
    curves, log_hr = comparer.curves(endpoint), comparer.log_hrs(endpoint)
    rmst = ByArm({arm: curve.restricted_mean(rmst_time) for arm, curve in curves.items()})

    def trend(contrast: Contrast) -> Estimate | None:
        estimate = log_hr[contrast]
        return None if estimate is None else comparer.pair(contrast).trend(endpoint, estimate.value)

    return Observed(
        endpoint=endpoint,
        curves=curves,
        longest_follow_up=longest,
        rmst_time=rmst_time,
        rmst=rmst,
        rmst_difference=differences(rmst),
        log_hr=log_hr,
        test=ByContrast.each(arms, lambda contrast: comparer.pair(contrast).formal_test(endpoint)),
        trend=ByContrast.each(arms, trend),
    )
