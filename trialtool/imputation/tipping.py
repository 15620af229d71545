"""Sensitivity to the imputed deaths: how wrong would they have to be to change the conclusion?"""

import math
from dataclasses import dataclass, replace

import numpy as np

from trialtool.imputation.impute import Imputer
from trialtool.imputation.methods.parametric import Parametric
from trialtool.jobs import Job
from trialtool.support.arrays import Floats
from trialtool.survival.estimates import Estimate

_FACTORS = 2.0 ** (np.arange(-6, 7) / 3)


@dataclass(frozen=True, eq=False)
class TippingPoint:
    """One comparison, with the imputed death hazard of the arm at `varied` multiplied by each factor."""

    varied: int
    factors: Floats
    log_hr: tuple[Estimate, ...]

    @property
    def factor(self) -> float | None:
        """The one nearest 1 at which a 95% limit of the hazard ratio reaches 1; None if there is none in range."""
        logs, crossings = np.log(self.factors), []
        for limits in np.array([estimate.interval for estimate in self.log_hr]).T:
            for i in np.flatnonzero((limits[:-1] < 0) != (limits[1:] < 0)):
                crossings.append(logs[i] + (logs[i + 1] - logs[i]) * limits[i] / (limits[i] - limits[i + 1]))
        return math.exp(min(crossings, key=abs)) if crossings else None


def tipping_points(imputer: Imputer, m: int, in_control: bool, job: Job) -> tuple[TippingPoint | None, ...]:
    """Every factor reuses the same random numbers, so the curve is smooth and passes through the main result."""
    varied = (imputer.comparer.arm == 0) == in_control
    settings, quiet = imputer.settings.changed({"m": m}), replace(job, progress=None)
    runs: list[tuple[Estimate | None, ...]] = []
    for factor in _FACTORS:
        job.report("Finding the tipping point", len(runs) / len(_FACTORS))
        method = Parametric(imputer.draws.fit, imputer.method.horizon, np.where(varied, factor, 1.0))
        runs.append(replace(imputer, method=method, settings=settings).run(quiet).log_hr)
    return tuple(
        TippingPoint(0 if in_control else arm, _FACTORS, estimates) if all(estimates) else None
        for arm, estimates in enumerate(zip(*runs, strict=True), start=1)
    )
