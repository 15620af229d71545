"""The choice of smoothing by Laplace's approximation to the marginal likelihood (Wood 2011).

The log-likelihood is taken as quadratic around the current fit, which gives the criterion in closed form for
every strength. The caller refits at the best one and asks again until it settles.
"""

import numpy as np

from trialtool.arrays import Floats

# In units of events / (cumulative hazard)^2: from no visible smoothing to a straight line.
_STRENGTHS = 10.0 ** np.arange(-9, 0.01, 0.125)
FIRST_STRENGTH = 1e-4


def best_strength(
    roughness: Floats, coefficients: Floats, covariance: Floats, current: float, unit: float
) -> float:
    """`coefficients` and `covariance` are one baseline's, fitted at the `current` strength."""
    values, vectors = np.linalg.eigh(2 * roughness)
    root = vectors[:, 2:] * np.sqrt(values[2:])  # straight lines are not penalised
    variances, directions = np.linalg.eigh(root.T @ covariance @ root)
    variances = np.clip(variances, 0, (1 - 1e-7) / current)
    bends = directions.T @ (root.T @ coefficients)

    strengths = unit * _STRENGTHS[:, None]
    shrinkage = 1 + (strengths - current) * variances
    criterion = np.log(strengths / shrinkage) - (strengths - current) * bends**2 / shrinkage
    return float(strengths[criterion.sum(axis=1).argmax(), 0])
