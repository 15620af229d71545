"""Lan-DeMets boundaries and conditional power. Information is counted in deaths, and z > 0 is benefit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from gsdesign import hupdate
from scipy.special import ndtr, ndtri

from trialtool.settings.monitoring import SpendingName
from trialtool.support.arrays import Floats

UNREACHABLE = 40.0  # a boundary with nothing to spend; the normal tail beyond it is zero in floating point
_DEFAULT_PARAMETERS = {"power": 3.0, "hwang-shih-decani": -4.0}


@dataclass(frozen=True)
class Spending:
    name: SpendingName
    level: float  # on one side
    given_parameter: float | None = None

    @property
    def parameter(self) -> float | None:
        return _DEFAULT_PARAMETERS.get(self.name) if self.given_parameter is None else self.given_parameter

    def by(self, fraction: float) -> float:
        """The error spent by this fraction of the information."""
        fraction, parameter = min(fraction, 1.0), self.parameter
        if self.name == "obrien-fleming":
            return float(2 * ndtr(ndtri(self.level / 2) / math.sqrt(fraction)))
        if self.name == "pocock":
            return self.level * math.log1p((math.e - 1) * fraction)
        if not parameter:
            return self.level * fraction
        if self.name == "power":
            return self.level * math.pow(fraction, parameter)
        return self.level * math.expm1(-parameter * fraction) / math.expm1(-parameter)


class _Paths:
    """The density of z among trials that have not stopped (Armitage, McPherson and Rowe 1969)."""

    def __init__(self, deaths: Sequence[float], drift: float = 0.0) -> None:
        self.drift = drift  # the mean of z is drift * sqrt(deaths)
        self.deaths = 1e-12  # all paths start at zero
        self.z: Floats = np.zeros(1)
        self.mass: Floats = np.ones(1)
        # Looks close together need a grid finer than the step between them.
        closeness = np.max(np.asarray(deaths) / np.diff(deaths, prepend=0))
        self.fineness = int(np.clip(4 * math.sqrt(closeness), 32, 160))

    def beyond(self, bound: float, deaths: float, side: int) -> float:
        """The chance of reaching the next look and lying above (side 1) or below (side -1) the bound."""
        step = deaths - self.deaths
        mean = self.z * math.sqrt(self.deaths) + self.drift * step
        return float(self.mass @ ndtr(side * (mean - bound * math.sqrt(deaths)) / math.sqrt(step)))

    def bound_for(self, chance: float, deaths: float, side: int) -> float:
        if chance <= 0:
            return side * UNREACHABLE
        # Bisection: the chance spans 300 orders of magnitude, and scipy.optimize is slow to import.
        inner, outer = -side * UNREACHABLE, side * UNREACHABLE
        for _ in range(44):
            middle = (inner + outer) / 2
            inner, outer = (middle, outer) if self.beyond(middle, deaths, side) > chance else (inner, middle)
        return outer

    def continue_between(self, low: float, high: float, deaths: float) -> None:
        if low >= high:
            self.mass = np.zeros_like(self.mass)
        else:
            before = self.z, self.mass, self.mass
            self.z, _, self.mass = hupdate(
                self.fineness, self.drift, deaths, low, high, self.drift, self.deaths, before
            )
        self.deaths = deaths


def efficacy_boundaries(
    deaths: Sequence[float],
    fractions: Sequence[float],
    spending: Spending,
    two_sided: bool = False,
    frozen: Sequence[float | None] = (),
) -> tuple[list[float], list[float]]:
    """Each look's boundary, and the error spent on one side up to it.

    `fractions` drive the spending and `deaths` the correlation, so a final look has fraction 1 however far
    it over- or under-runs. A `frozen` boundary stands, and what it spent is taken from later looks.
    """
    paths, spent = _Paths(deaths), 0.0
    bounds, totals = [], []
    for count, fraction, bound in zip(deaths, fractions, frozen or [None] * len(deaths), strict=True):
        if bound is None:
            allowed = spending.by(fraction)
            left = allowed - spent
            bound = paths.bound_for(left if left > 1e-9 * allowed else 0.0, count, 1)
        spent += paths.beyond(bound, count, 1)
        paths.continue_between(-bound if two_sided else -math.inf, bound, count)
        bounds.append(bound)
        totals.append(spent)
    return bounds, totals


def futility_boundaries(
    deaths: Sequence[float],
    fractions: Sequence[float],
    spending: Spending,
    drift: float,
    efficacy: Sequence[float],
    frozen: Sequence[float | None] = (),
) -> list[float]:
    """Beta spent under the design effect. Non-binding: the efficacy boundaries take no credit for them."""
    paths, spent = _Paths(deaths, drift), 0.0
    bounds = []
    for count, fraction, upper, bound in zip(
        deaths, fractions, efficacy, frozen or [None] * len(deaths), strict=True
    ):
        if bound is None and fraction < 1:
            bound = paths.bound_for(spending.by(fraction) - spent, count, -1)
        bound = upper if bound is None else min(bound, upper)
        spent += paths.beyond(bound, count, -1)
        paths.continue_between(bound, upper, count)
        bounds.append(bound)
    return bounds


def drift_of(hazard_ratio: float, share: float) -> float:
    """Schoenfeld's (1981) approximation, with `share` of the two arms' patients in one of them."""
    return -math.log(hazard_ratio) * math.sqrt(share * (1 - share))


def conditional_power(z: float, deaths: float, target: float, boundary: float, drift: float) -> float:
    """The chance that z passes `boundary` at the target number of deaths (Lan and Wittes 1988)."""
    to_come = target - deaths
    expected = z * math.sqrt(deaths) + drift * to_come
    return float(ndtr((expected - boundary * math.sqrt(target)) / math.sqrt(to_come)))


def predictive_power(z: float, deaths: float, target: float, boundary: float) -> float:
    """Conditional power averaged over the effect's flat-prior posterior (Spiegelhalter et al. 1986)."""
    fraction = deaths / target
    return float(ndtr((z - boundary * math.sqrt(fraction)) / math.sqrt(1 - fraction)))
