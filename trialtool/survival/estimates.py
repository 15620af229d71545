"""An estimate with its standard error, and the interval and test that follow."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from trialtool.support.arrays import Floats

NORMAL_975 = 1.959963984540054


@dataclass(frozen=True)
class Estimate:
    value: float
    se: float
    df: float = math.inf
    missing_information: float | None = None  # the fraction, for a pooled estimate
    monte_carlo_error: float | None = None

    @property
    def p(self) -> float:
        """Two-sided, against zero."""
        if self.se == 0:
            return float(self.value == 0)
        return float(2 * stdtr(self.df, -abs(self.value) / self.se))

    @property
    def interval(self) -> tuple[float, float]:
        """95% confidence limits."""
        margin = float(stdtrit(self.df, 0.975)) * self.se
        return self.value - margin, self.value + margin


@dataclass(frozen=True, eq=False)
class SurvivalCurve:
    """Survival from each time to the next, starting at time 0."""

    time: Floats
    survival: Floats
    variance: Floats

    @property
    def band(self) -> tuple[Floats, Floats]:
        """Pointwise 95% limits, on the log-log scale."""
        inside = (self.survival > 0) & (self.survival < 1)
        safe = np.where(inside, self.survival, 0.5)
        spread = NORMAL_975 * np.sqrt(self.variance) / (-safe * np.log(safe))
        power = np.exp(np.where(inside, np.minimum(spread, 50), 0))
        return self.survival**power, self.survival ** (1 / power)

    def at(self, times: Floats) -> "SurvivalCurve":
        step = np.searchsorted(self.time, times, side="right") - 1
        return SurvivalCurve(times, self.survival[step], self.variance[step])
