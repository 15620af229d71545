"""The choice of smoothing by Laplace's approximation to the marginal likelihood (Wood 2011).

With the log-likelihood taken as quadratic around the current fit, the criterion has a closed form. That form
knows nothing of the coefficients' floor, so it is trusted only nearby: the caller refits and asks again.
"""

from dataclasses import dataclass

import numpy as np

from trialtool.support.arrays import Floats

# Strengths are for each event, from no visible smoothing to a straight line.
_WEAKEST, FIRST_STRENGTH, _STRONGEST = 1e-8, 1e-3, 0.16
_FACTORS = 10.0 ** np.arange(0, 2.01, 0.125)
_SETTLED = 1.5  # a smaller change is not worth a refit


@dataclass
class StrengthSearch:
    """For one baseline. The slope at each fit narrows the bracket, so the search cannot cycle."""

    roughness: Floats
    rows: slice  # the baseline's coefficients among the parameters
    level: Floats  # weighs those coefficients into the baseline's average
    events: int
    low: float = _WEAKEST
    high: float = _STRONGEST

    def propose(self, parameters: Floats, covariance: Floats, current: float) -> tuple[float, Floats]:
        """The next strength, and the change in the parameters that it should bring."""
        coefficients = parameters[self.rows]
        average = self.level @ coefficients
        values, vectors = np.linalg.eigh(2 * self.roughness)
        root = vectors[:, 2:] * np.sqrt(values[2:]) / average  # straight lines are not penalised
        slopes = root - np.outer(self.level / average, coefficients @ root)
        variances, directions = np.linalg.eigh(slopes.T @ covariance[self.rows, self.rows] @ slopes)
        variances, bends = np.clip(variances, 0, 1 / current), coefficients @ root @ directions

        if (1 - current * (variances + bends**2)).sum() > 0:
            self.low = current / self.events
            strengths = current * _FACTORS[: _FACTORS.searchsorted(self.high / self.low / _SETTLED)]
        else:
            self.high = current / self.events
            strengths = current / _FACTORS[: _FACTORS.searchsorted(min(self.high / self.low / _SETTLED, 11))]
        change = strengths[:, None] - current
        shrinkage = 1 + change * variances
        criterion = (np.log(strengths[:, None] / shrinkage) - change * bends**2 / shrinkage).sum(axis=1)
        best = int(np.argmax(np.append(np.diff(criterion) < 0, True)))  # the nearest peak
        if _FACTORS[best] < _SETTLED:
            return current, np.zeros(len(parameters))
        pull = slopes @ directions @ (change[best] * bends / shrinkage[best])
        return float(strengths[best]), -covariance[:, self.rows] @ pull
