"""Whether a fitted model keeps the treatment effect that the observed deaths show.

The model gives each patient a cumulative hazard of death from entry, by their arm and covariates alone, with their
relapses averaged out. Summed over an arm's follow-up, that is its expected deaths. If the model loses part of the
effect, one arm has more deaths than expected and the other fewer.
"""

import math
from dataclasses import dataclass

import numpy as np

from trialtool.models.fitting import Fit
from trialtool.support.arrays import Floats
from trialtool.trial.arms import ByArm, ByContrast, Contrast

_NODES = 8
_MOST_Z = 2.0


@dataclass(frozen=True)
class ArmDeaths:
    observed: int
    expected: float
    variance: float  # of their difference, given that the model was fitted to these deaths


@dataclass(frozen=True)
class EffectGap:
    """The observed log hazard ratio less the model's."""

    value: float
    limit: float  # past it, the gap is both beyond chance and beyond the model's `effect_tolerance`

    def reversed(self) -> "EffectGap":
        return EffectGap(-self.value, self.limit)

    @property
    def passed(self) -> bool:
        return abs(self.value) <= self.limit


@dataclass(frozen=True, eq=False)
class EffectCheck:
    deaths: ByArm[ArmDeaths]
    gaps: ByContrast[EffectGap | None]  # None: an arm has no deaths

    @property
    def passed(self) -> bool:
        return all(gap is None or gap.passed for gap in self.gaps.values())


def check_effect(fit: Fit, arms: tuple[str, ...]) -> EffectCheck:
    histories, model = fit.histories, fit.model
    at_entry = histories.alive_at(np.arange(len(histories)), np.zeros(len(histories)))
    survival = model.predictor(at_entry)(model).survival(histories.time[:, None], _NODES)[:, 0]
    expected = -np.log(np.maximum(survival, 1e-300))
    counts, due = model.event_counts(histories)

    def deaths_in(code: int) -> ArmDeaths:
        member = fit.arm == code
        died = histories.died[member]
        variance = _unexplained(died - expected[member], (counts - due)[:, member])
        return ArmDeaths(int(died.sum()), float(expected[member].sum()), variance)

    deaths = ByArm.of(arms, map(deaths_in, range(len(arms))))

    def gap(contrast: Contrast) -> EffectGap | None:
        own, reference = deaths[contrast.arm], deaths[contrast.reference]
        if not own.observed or not reference.observed:
            return None
        se = math.sqrt(own.variance / own.observed**2 + reference.variance / reference.observed**2)
        observed_se = math.sqrt(1 / own.observed + 1 / reference.observed)
        return EffectGap(
            value=math.log(own.observed / own.expected) - math.log(reference.observed / reference.expected),
            limit=max(_MOST_Z * se, model.effect_tolerance * observed_se),
        )

    return EffectCheck(deaths, ByContrast.each(arms, gap))


def _unexplained(residuals: Floats, fitted_away: Floats) -> float:
    """The fit sets an arm's sums of `fitted_away` to about zero, so only what they leave of `residuals` can vary."""
    slopes = np.linalg.lstsq(fitted_away.T, residuals)[0]
    return float(((residuals - slopes @ fitted_away) ** 2).sum())
