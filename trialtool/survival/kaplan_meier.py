"""Kaplan-Meier's estimate and the restricted mean survival time (RMST) under it."""

import math
from dataclasses import dataclass

import numpy as np

from trialtool.support.arrays import Bools, Floats
from trialtool.survival.estimates import Estimate, SurvivalCurve
from trialtool.survival.kernels import product_limit


@dataclass(frozen=True, eq=False)
class KaplanMeier(SurvivalCurve):
    greenwood: Floats  # deaths / (at risk * survivors), at each step

    def restricted_mean(self, until: float) -> Estimate:
        steps = int(self.time.searchsorted(until))
        areas = self.survival[:steps] * (np.append(self.time[1:steps], until) - self.time[:steps])
        remaining = areas[::-1].cumsum()[::-1]
        return Estimate(float(remaining[0]), math.sqrt(remaining**2 @ self.greenwood[:steps]))


def kaplan_meier(time: Floats, died: Bools) -> KaplanMeier:
    order = np.argsort(time)
    steps = np.empty((3, len(time) + 1))
    times, survival, greenwood = steps[:, : product_limit(time[order], died[order], steps)]
    return KaplanMeier(times, survival, survival**2 * greenwood.cumsum(), greenwood)


def numbers_at_risk(time: Floats, at: Floats) -> Floats:
    return (len(time) - np.sort(time).searchsorted(at)).astype(float)
