"""Differences between two proportions, with the score intervals of Miettinen and Nurminen (1985)."""

from dataclasses import dataclass

import numpy as np

from trialtool.support.arrays import Floats, Ints
from trialtool.survival.estimates import NORMAL_975

_HALVINGS = 42  # of an interval at most 2 wide


@dataclass(frozen=True, eq=False)
class RiskDifferences:
    """NaN where an arm has no patients."""

    estimate: Floats
    lower: Floats
    upper: Floats


def miettinen_nurminen(cases: Ints, size: int, reference_cases: Ints, reference_size: int) -> RiskDifferences:
    """The 95% interval holds each d with |p1 - p0 - d| <= z sqrt(V(d)). All are solved at once, by bisection."""
    if not size or not reference_size:
        return RiskDifferences(*np.full((3, len(cases)), np.nan))
    risk, reference_risk = cases / size, reference_cases / reference_size
    estimate = risk - reference_risk
    inside = np.array([estimate, estimate])
    outside = np.ones_like(inside) * [[-1.0], [1.0]]
    for _ in range(_HALVINGS):
        middle = (inside + outside) / 2
        variance = _restricted_variance(risk, size, reference_risk, reference_size, middle)
        accepted = (estimate - middle) ** 2 <= NORMAL_975**2 * variance
        inside, outside = np.where(accepted, middle, inside), np.where(accepted, outside, middle)
    return RiskDifferences(estimate, inside[0], inside[1])


def _restricted_variance(p1: Floats, n1: int, p0: Floats, n0: int, difference: Floats) -> Floats:
    """V(d) = (q1 (1 - q1) / n1 + q0 (1 - q0) / n0) N / (N - 1), at the likeliest q1 and q0 = q1 - d.

    q1 is the root of a cubic a q^3 + b q^2 + c q + d, as Farrington and Manning (1990) write it.
    """
    ratio = n0 / n1
    a = 1 + ratio
    b = -(1 + ratio + p1 + ratio * p0 + difference * (ratio + 2))
    c = difference**2 + difference * (2 * p1 + ratio + 1) + p1 + ratio * p0
    d = -p1 * difference * (1 + difference)
    v = (b / (3 * a)) ** 3 - b * c / (6 * a**2) + d / (2 * a)
    u = np.copysign(np.sqrt(np.maximum((b / (3 * a)) ** 2 - c / (3 * a), 1e-30)), v)
    q1 = 2 * u * np.cos((np.pi + np.arccos(np.clip(v / u**3, -1, 1))) / 3) - b / (3 * a)
    q1 = np.clip(q1, np.maximum(difference, 0), np.minimum(1 + difference, 1))
    q0 = q1 - difference
    return np.asarray((q1 * (1 - q1) / n1 + q0 * (1 - q0) / n0) * (n1 + n0) / (n1 + n0 - 1))
