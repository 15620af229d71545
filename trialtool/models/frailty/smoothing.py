"""The choice of smoothing by Laplace's approximation to the marginal likelihood (Wood 2011).

With the log-likelihood taken as quadratic around the current fit, the criterion has a closed form. That form
knows nothing of the coefficients' floor, so it is trusted only nearby: the caller refits and asks again.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trialtool.support.arrays import Floats

# Strengths are for each event, from no visible smoothing to a straight line.
_WEAKEST, FIRST_STRENGTH, _STRONGEST = 1e-8, 1e-3, 0.16
_FACTORS = 10.0 ** np.arange(0, 2.01, 0.125)  # by which the strength may change
_GREATEST_FALL = 11
_LEAST_CHANGE = 1.5  # a smaller factor is not worth a refit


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
        """The next strength, and the change in the parameters that it should bring.

        The penalty is s sum(z^2) / 2 for a strength s, where the z are contrasts of the coefficients, chosen to be
        uncorrelated. With v their variances at the current strength s0, twice the log marginal likelihood is, but
        for a constant,

            sum(log(s / shrinkage) - (s - s0) z^2 / shrinkage),  where shrinkage = 1 + (s - s0) v.

        At s0 its slope in log s is sum(1 - s0 (v + z^2)).
        """
        coefficients = parameters[self.rows]
        average = self.level @ coefficients
        root = self._root / average
        jacobian = root - np.outer(self.level / average, coefficients @ root)
        variances, rotation = np.linalg.eigh(jacobian.T @ covariance[self.rows, self.rows] @ jacobian)
        variances, contrasts = np.clip(variances, 0, 1 / current), coefficients @ root @ rotation

        slope = (1 - current * (variances + contrasts**2)).sum()
        strengths = self._candidates(current, rising=slope > 0)
        change = strengths[:, None] - current
        shrinkage = 1 + change * variances
        criterion = (np.log(strengths[:, None] / shrinkage) - change * contrasts**2 / shrinkage).sum(axis=1)
        falls = np.flatnonzero(np.diff(criterion) < 0)
        nearest_peak = int(falls[0]) if len(falls) else max(len(strengths) - 1, 0)
        if _FACTORS[nearest_peak] < _LEAST_CHANGE:
            return current, np.zeros(len(parameters))
        gradient_change = jacobian @ rotation @ (change[nearest_peak] * contrasts / shrinkage[nearest_peak])
        return float(strengths[nearest_peak]), -covariance[:, self.rows] @ gradient_change

    @cached_property
    def _root(self) -> Floats:
        """A square root of the penalty. The first two eigenvectors are straight lines, which are not penalised."""
        eigenvalues, eigenvectors = np.linalg.eigh(2 * self.roughness)
        root: Floats = eigenvectors[:, 2:] * np.sqrt(eigenvalues[2:])
        return root

    def _candidates(self, current: float, rising: bool) -> Floats:
        """Narrow the bracket to the uphill side of `current`, and give strengths from there towards its far end."""
        if rising:
            self.low = current / self.events
            return current * _FACTORS[: _FACTORS.searchsorted(self.high / self.low / _LEAST_CHANGE)]
        self.high = current / self.events
        return (
            current
            / _FACTORS[: _FACTORS.searchsorted(min(self.high / self.low / _LEAST_CHANGE, _GREATEST_FALL))]
        )
