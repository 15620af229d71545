"""One endpoint, analysed as it was observed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trialtool.survival.augmentation import Augmentation
from trialtool.survival.comparison import Comparer, differences
from trialtool.survival.estimates import Estimate, SurvivalCurve
from trialtool.survival.kaplan_meier import KaplanMeier
from trialtool.survival.logrank import LogRank
from trialtool.survival.milestones import Bounded, median, milestone_times, rate_at
from trialtool.trial.arms import ByArm, ByContrast, Contrast, contrasts_of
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
    augmentation: Augmentation | None = None

    def followed_curve(self, arm: str) -> SurvivalCurve:
        """An arm's Kaplan-Meier curve, carried to the end of its follow-up."""
        curve = self.curves[arm]
        return curve.at(np.append(curve.time, self.longest_follow_up[arm]))

    def median(self, arm: str) -> Bounded:
        return median(self.curves[arm])

    def rate_at(self, arm: str, time: float) -> Bounded:
        return rate_at(self.curves[arm], time, self.longest_follow_up[arm])

    def milestone_times(self, planned: Sequence[float] | None) -> tuple[float, ...]:
        """The plan's, or else the usual ones that every arm's follow-up reaches."""
        return milestone_times(planned, min(self.longest_follow_up.values()))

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
    curves = comparer.curves(endpoint)
    fits = {contrast: comparer.pair(contrast).cox_fit(endpoint) for contrast in contrasts_of(arms)}
    rmst = ByArm({arm: curve.restricted_mean(rmst_time) for arm, curve in curves.items()})
    return Observed(
        endpoint=endpoint,
        curves=curves,
        longest_follow_up=longest,
        rmst_time=rmst_time,
        rmst=rmst,
        rmst_difference=differences(rmst),
        log_hr=ByContrast.each(arms, lambda contrast: fits[contrast].estimate()),
        test=ByContrast.each(arms, lambda contrast: comparer.pair(contrast).formal_test(endpoint)),
        trend=ByContrast.each(arms, lambda contrast: comparer.pair(contrast).trend(endpoint, fits[contrast])),
    )
