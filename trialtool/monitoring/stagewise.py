"""Inference after stopping, by the stage-wise ordering (Tsiatis, Rosner and Mehta 1984), from numbers alone."""

import math
from dataclasses import dataclass
from functools import lru_cache

from trialtool.monitoring.boundaries import bisect, crossing_chances


@dataclass(frozen=True)
class StagewiseDrift:
    p: float  # one-sided
    median: float  # the median-unbiased estimate
    lower: float
    upper: float


@lru_cache(64)
def stagewise(
    information: tuple[float, ...], upper: tuple[float, ...], lower: tuple[float, ...], z: float, level: float
) -> StagewiseDrift:
    """For a trial that stopped with `z` at the last of these looks, having stayed between the earlier boundaries.

    An outcome is more extreme if it crosses at an earlier look, or has a higher z at this one. Each limit has the
    one-sided error `level`.
    """

    def chance_more_extreme(drift: float) -> float:
        return sum(crossing_chances(information, (*upper, z), lower, drift))

    reach = (abs(z) + 10) / math.sqrt(information[0])

    def drift_at(chance: float) -> float:
        return bisect(lambda drift: chance_more_extreme(drift) < chance, -reach, reach, steps=30)

    return StagewiseDrift(
        min(chance_more_extreme(0.0), 1.0), drift_at(0.5), drift_at(level), drift_at(1 - level)
    )
