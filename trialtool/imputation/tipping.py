"""Sensitivity to the imputed deaths: how wrong would they have to be to change the conclusion?"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from trialtool.imputation.pooling import Statistics, pool
from trialtool.imputation.sets import DataSets
from trialtool.jobs import Job
from trialtool.models.protocol import OutcomeModel
from trialtool.support.arrays import Floats, Ints
from trialtool.survival.comparison import Comparer
from trialtool.survival.estimates import Estimate
from trialtool.survival.many_sets import ManySets
from trialtool.trial.arms import ByContrast, Contrast, contrasts_of

Side = Literal["arm", "control"]
_FACTORS = 2.0 ** (np.arange(-6, 7) / 3)
_DEATHS_AT_ONCE = 25_000
_STAGE = "Finding the tipping point"


@dataclass(frozen=True, eq=False)
class TippingCurve:
    """The log hazard ratio, with one arm's imputed death hazard multiplied by each factor."""

    factors: Floats
    log_hr: tuple[Estimate, ...]

    def reversed(self) -> "TippingCurve":
        return TippingCurve(self.factors, tuple(each.reversed() for each in self.log_hr))

    @property
    def factor(self) -> float | None:
        """The one nearest 1 at which a 95% limit of the hazard ratio reaches 1; None if there is none in range."""
        logs, crossings = np.log(self.factors), []
        for limits in np.array([estimate.interval for estimate in self.log_hr]).T:
            for i in np.flatnonzero((limits[:-1] < 0) != (limits[1:] < 0)):
                crossings.append(logs[i] + (logs[i + 1] - logs[i]) * limits[i] / (limits[i] - limits[i + 1]))
        return math.exp(min(crossings, key=abs)) if crossings else None


@dataclass(frozen=True, eq=False)
class Tipping:
    """A curve for each side of a contrast. None: not worked out, or some ratio could not be estimated."""

    varying_arm: TippingCurve | None
    varying_reference: TippingCurve | None

    def reversed(self) -> "Tipping":
        return Tipping(
            varying_arm=self.varying_reference.reversed() if self.varying_reference else None,
            varying_reference=self.varying_arm.reversed() if self.varying_arm else None,
        )

    def varying(self, side: Side, contrast: Contrast) -> tuple[str, TippingCurve | None]:
        """The arm on that side, and its curve."""
        return (
            (contrast.arm, self.varying_arm)
            if side == "arm"
            else (contrast.reference, self.varying_reference)
        )


def tipping_points(sets: DataSets, comparer: Comparer, m: int, wanted: Side, job: Job) -> ByContrast[Tipping]:
    """Every factor reuses the same random numbers, so a curve is smooth and passes through the main result.

    With two arms both sides are worked out, since a coded report with only one would show which arm is which.
    """
    method, contrasts = sets.method, contrasts_of(comparer.arms)
    sides: tuple[Side, ...] = ("arm", "control") if len(contrasts) == 1 else (wanted,)
    in_control = comparer.arm[method.censored] == 0

    def analysis(draw: OutcomeModel, sample: Ints) -> Callable[[Ints, np.random.Generator], Statistics]:
        prediction = method.predictor(draw)

        def analysed(rows: Ints, random: np.random.Generator) -> Statistics:
            who, own = method.censored_among(rows), comparer.take(rows)
            factors = [
                np.where(in_control[who] == (side == "control"), _FACTORS[:, None], 1.0) for side in sides
            ]
            deaths = prediction.take(who).draw_deaths(random, np.concatenate(factors))
            log_hrs = []
            for times in np.array_split(deaths, min(1 + deaths.size // _DEATHS_AT_ONCE, len(deaths))):
                job.check()
                completed = ManySets.of(own, [method.completed(rows, each, True) for each in times])
                log_hrs.append(np.stack([completed.log_hr(contrast) for contrast in contrasts], axis=1))
            return {"log_hr": np.concatenate(log_hrs).reshape(-1, 2).T}

        return analysed

    resampled = sets.resampled(analysis, _STAGE, job)
    pooled = pool(job.map(_STAGE, sets.numbered(analysis, m, job), range(m)), resampled)
    estimates = np.array(pooled["log_hr"].estimates(), object).reshape(
        len(sides), len(_FACTORS), len(contrasts)
    )

    def curve(side: Side, contrast: Contrast) -> TippingCurve | None:
        if side not in sides:
            return None
        log_hr = tuple(estimates[sides.index(side), :, contrasts.index(contrast)])
        return TippingCurve(_FACTORS, log_hr) if all(log_hr) else None

    return ByContrast.each(
        comparer.arms, lambda contrast: Tipping(curve("arm", contrast), curve("control", contrast))
    )
