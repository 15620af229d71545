"""Group-sequential boundaries, from numbers alone. Information is in units of events, and z > 0 is benefit."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from gsdesign import hupdate
from scipy.special import ndtr, ndtri

from trialtool.settings.monitoring import EfficacyName
from trialtool.support.arrays import Floats

UNREACHABLE = 40.0  # a boundary with nothing to spend; the normal tail beyond it is zero in floating point
_DEFAULT_PARAMETERS = {"power": 3.0, "hwang-shih-decani": -4.0, "haybittle-peto": 3.0}


@dataclass(frozen=True)
class Spending:
    name: EfficacyName
    level: float  # on one side
    given_parameter: float | None = None
    fixed: tuple[float, ...] = ()  # z at each look, with the final one last

    @property
    def parameter(self) -> float | None:
        return _DEFAULT_PARAMETERS.get(self.name) if self.given_parameter is None else self.given_parameter

    def stated_boundary(self, number: int, final: bool) -> float | None:
        """That of look `number`, where the rule gives it outright. None: it follows from what is spent."""
        if self.level == 0:
            return UNREACHABLE
        if self.name == "haybittle-peto" and not final:
            return self.parameter
        if self.name != "fixed":
            return None
        if final:
            return self.fixed[-1]
        return self.fixed[number - 1] if number < len(self.fixed) else UNREACHABLE

    def by(self, fraction: float) -> float:
        """The error spent by this fraction of the information."""
        fraction, parameter = min(fraction, 1.0), self.parameter
        if self.name in ("haybittle-peto", "fixed"):  # only the final look spends by rule
            return self.level
        if self.name == "obrien-fleming":
            return float(2 * ndtr(ndtri(self.level / 2) / math.sqrt(fraction)))
        if self.name == "pocock":
            return self.level * math.log1p((math.e - 1) * fraction)
        if not parameter:
            return self.level * fraction
        if self.name == "power":
            return self.level * math.pow(fraction, parameter)
        return self.level * math.expm1(-parameter * fraction) / math.expm1(-parameter)


def bisect(holds: Callable[[float], bool], inside: float, outside: float, steps: int = 44) -> float:
    """Where `holds` stops being true. Chances span 300 orders of magnitude, and scipy.optimize is slow to import."""
    for _ in range(steps):
        middle = (inside + outside) / 2
        if holds(middle):
            inside = middle
        else:
            outside = middle
    return outside


class Paths:
    """The density of z among trials that have not stopped (Armitage, McPherson and Rowe 1969)."""

    def __init__(self, information: Sequence[float], drift: float = 0.0) -> None:
        self.drift = drift  # the mean of z is drift * sqrt(information)
        self.information = 1e-12  # all paths start at zero
        self.z: Floats = np.zeros(1)
        self.mass: Floats = np.ones(1)
        # 18 gives boundaries to 1e-5. Looks close together need a grid finer than the step between them.
        closeness = np.max(np.asarray(information) / np.diff(information, prepend=0))
        self.fineness = int(np.clip(4 * math.sqrt(closeness), 18, 160))

    def beyond(self, bound: float, information: float, side: int) -> float:
        """The chance of reaching the next look and lying above (side 1) or below (side -1) the bound."""
        return self._beyond(information, side)(bound)

    def bound_for(self, chance: float, information: float, side: int) -> float:
        if chance <= 0:
            return side * UNREACHABLE
        inner, outer = -side * UNREACHABLE, side * UNREACHABLE
        beyond = self._beyond(information, side)
        return bisect(lambda bound: beyond(bound) > chance, inner, outer)

    def _beyond(self, information: float, side: int) -> Callable[[float], float]:
        step = information - self.information
        mean = side * (self.z * math.sqrt(self.information) + self.drift * step) / math.sqrt(step)
        scale = side * math.sqrt(information / step)
        return lambda bound: float(self.mass @ ndtr(mean - scale * bound))

    def continue_between(self, low: float, high: float, information: float) -> None:
        if low >= high:
            self.mass = np.zeros_like(self.mass)
        else:
            before = self.z, self.mass, self.mass
            self.z, _, self.mass = hupdate(
                self.fineness, self.drift, information, low, high, self.drift, self.information, before
            )
        self.information = information


def efficacy_boundaries(
    information: Sequence[float],
    fractions: Sequence[float],
    spending: Spending,
    two_sided: bool = False,
    frozen: Sequence[float | None] = (),
) -> tuple[list[float], list[float]]:
    """Each look's boundary, and the error spent on one side up to it.

    `fractions` drive the spending and `information` the correlation, so a final look has fraction 1 however far
    it over- or under-runs. A `frozen` boundary stands, and what it spent is taken from later looks.
    """
    paths, spent = Paths(information), 0.0
    bounds, totals = [], []
    for amount, fraction, bound in zip(
        information, fractions, frozen or [None] * len(information), strict=True
    ):
        if bound is None:
            allowed = spending.by(fraction)
            left = allowed - spent
            bound = paths.bound_for(left if left > 1e-9 * allowed else 0.0, amount, 1)
        spent += paths.beyond(bound, amount, 1)
        bounds.append(bound)
        totals.append(spent)
        if len(bounds) < len(information):
            paths.continue_between(-bound if two_sided else -math.inf, bound, amount)
    return bounds, totals


def futility_boundaries(
    information: Sequence[float],
    fractions: Sequence[float],
    spending: Spending,
    drift: float,
    efficacy: Sequence[float],
    frozen: Sequence[float | None] = (),
) -> list[float]:
    """Beta spent under the design effect. Non-binding: the efficacy boundaries take no credit for them."""
    paths, spent = Paths(information, drift), 0.0
    bounds = []
    for amount, fraction, upper, bound in zip(
        information, fractions, efficacy, frozen or [None] * len(information), strict=True
    ):
        if bound is None and fraction < 1:
            bound = paths.bound_for(spending.by(fraction) - spent, amount, -1)
        bound = upper if bound is None else min(bound, upper)
        spent += paths.beyond(bound, amount, -1)
        bounds.append(bound)
        if len(bounds) < len(information):
            paths.continue_between(bound, upper, amount)
    return bounds


def crossing_chances(
    information: Sequence[float], upper: Sequence[float], lower: Sequence[float], drift: float
) -> list[float]:
    """For each look, the chance of getting there between the boundaries and then passing the upper one."""
    paths, chances = Paths(information, drift), []
    for index, amount in enumerate(information):
        chances.append(paths.beyond(upper[index], amount, 1))
        if index < len(information) - 1:
            paths.continue_between(lower[index], upper[index], amount)
    return chances
