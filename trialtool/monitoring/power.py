"""The chance of success from here on, from numbers alone."""

import math
from dataclasses import dataclass

from scipy.special import ndtr

from trialtool.monitoring.boundaries import UNREACHABLE, bisect, crossing_chances


@dataclass(frozen=True)
class LooksAhead:
    """The information and efficacy boundary of each look still planned. Non-binding boundaries are ignored."""

    information: tuple[float, ...]
    boundaries: tuple[float, ...]
    two_sided: bool = False


def conditional_power(z: float, information: float, ahead: LooksAhead, drift: float) -> float:
    """The chance of crossing at any look ahead.

    The score's increments from now on are a trial of their own, whose boundary at a look with information I and
    boundary b is (b sqrt(I) - z sqrt(information)) / sqrt(I - information).
    """
    to_come = [amount - information for amount in ahead.information]

    def shifted(side: int) -> list[float]:
        return [
            (side * bound * math.sqrt(amount) - z * math.sqrt(information)) / math.sqrt(amount - information)
            for bound, amount in zip(ahead.boundaries, ahead.information, strict=True)
        ]

    lower = shifted(-1) if ahead.two_sided else [-math.inf] * len(to_come)
    return min(sum(crossing_chances(to_come, shifted(1), lower, drift)), 1.0)


def predictive_power(z: float, information: float, final_information: float, boundary: float) -> float:
    """Of crossing at the final look, averaged over the effect's flat-prior posterior (Spiegelhalter et al. 1986)."""
    fraction = information / final_information
    return float(ndtr((z - boundary * math.sqrt(fraction)) / math.sqrt(1 - fraction)))


def z_with_power(power: float, information: float, ahead: LooksAhead, drift: float | None) -> float:
    """The z at which conditional power is `power`. With no `drift`, the trend that this z shows carries on."""

    def falls_short(z: float) -> bool:
        effect = z / math.sqrt(information) if drift is None else drift
        return conditional_power(z, information, ahead, effect) < power

    return bisect(falls_short, -UNREACHABLE, UNREACHABLE, steps=30)
