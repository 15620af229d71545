"""An estimate with its standard error, and the interval and test that follow."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import stdtr, stdtrit

from trialtool.support.arrays import Floats

NORMAL_975 = 1.959963984540054
NOT_ESTIMABLE = "not estimable"


@dataclass(frozen=True)
class Estimate:
    value: float
    se: float
    df: float = math.inf
    missing_information: float | None = None  # the fraction, for a pooled estimate
    monte_carlo_error: float | None = None

    def reversed(self) -> "Estimate":
        """Of a difference or a log ratio, taken the other way round."""
        return replace(self, value=-self.value)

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


def estimate_dict(estimate: Estimate | None, name: str) -> dict[str, Any]:
    if estimate is None:
        return dict.fromkeys([name, "se", "p", "interval"])
    numbers = {name: estimate.value, "se": estimate.se, "p": estimate.p, "interval": list(estimate.interval)}
    if estimate.monte_carlo_error is None:
        return numbers
    return numbers | {
        "df": estimate.df if math.isfinite(estimate.df) else None,
        "missing_information": estimate.missing_information,
        "monte_carlo_error": estimate.monte_carlo_error,
    }


def ratio(estimate: Estimate | None) -> tuple[float, float, float] | None:
    """A log ratio's exponential and 95% limits; None where the data set no bounds on it."""
    if estimate is None or max(map(abs, estimate.interval)) > 50:
        return None
    low, high = estimate.interval
    return math.exp(estimate.value), math.exp(low), math.exp(high)


def ratio_phrase(estimate: Estimate | None) -> str:
    return "{:.2f}, 95% CI {:.2f} to {:.2f}".format(*limits) if (limits := ratio(estimate)) else NOT_ESTIMABLE
