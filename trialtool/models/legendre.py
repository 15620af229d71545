"""Gauss-Legendre quadrature, for integrals over time."""

from functools import cache

import numpy as np

from trialtool.support.arrays import Floats


@cache
def unit_rule(nodes: int, power: int = 1) -> tuple[Floats, Floats]:
    """Points and weights on (0, 1). A `power` crowds them toward 0."""
    points, weights = np.polynomial.legendre.leggauss(nodes)
    points = (points + 1) / 2
    return points**power, weights / 2 * power * points ** (power - 1)
