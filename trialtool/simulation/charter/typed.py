"""Trials from a typed-in design, which may have a delayed effect and a cured fraction."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from trialtool.models.frailty.baselines import WeibullHazard
from trialtool.plan import Plan
from trialtool.simulation.charter.design import (
    TYPED_KEYS,
    charter_of,
    check_keys,
    planned_comparisons,
    typed_design,
)
from trialtool.simulation.charter.patients import ModelledArm, Profiles, TrialSource
from trialtool.simulation.generator import COVARIATE, typed_disease
from trialtool.simulation.scenarios import scenario as named_scenario
from trialtool.support.arrays import Floats


@dataclass(frozen=True)
class _DelayedHazard(WeibullHazard):
    """Weibull's, multiplied by `ratio` from `delay` on."""

    ratio: float
    delay: float

    def rate(self, times: Floats) -> Floats:
        return super().rate(times) * np.where(times > self.delay, self.ratio, 1.0)

    def cumulative(self, times: Floats) -> Floats:
        return scaled_beyond(super().cumulative(times), self._at_delay, self.ratio)

    def inverse(self, cumulative: Floats) -> Floats:
        return super().inverse(scaled_beyond(cumulative, self._at_delay, 1 / self.ratio))

    @property
    def _at_delay(self) -> float:
        return float(super().cumulative(np.array(self.delay)))


def scaled_beyond(cumulative: Floats, start: float, ratio: float) -> Floats:
    """A cumulative hazard whose part beyond `start` is multiplied by `ratio`."""
    return np.minimum(cumulative, start) + ratio * np.maximum(cumulative - start, 0)


def typed_source(
    plan: Plan, scenario: str = "thesis 2", choices: Mapping[str, object] | None = None, null: bool = False
) -> TrialSource:
    """`choices` replace the values of the scenario and of the plan. `x` stands for any covariates of the test."""
    check_keys(choices or {}, TYPED_KEYS, "a typed design")
    design = typed_design(plan, named_scenario(scenario)).changed(choices or {})
    if null:
        design = design.changed({"relapse_hr": 1, "death_hr": 1, "cured_treated": None})
    cured_treated = design.cured if design.cured_treated is None else design.cured_treated

    disease = typed_disease(design)
    treated = ModelledArm(disease, 1, cured_treated)
    if design.delay:
        relapse, death = (
            _DelayedHazard(**vars(hazard), ratio=ratio, delay=design.delay)
            for hazard, ratio in ((disease.relapse, design.relapse_hr), (disease.death, design.death_hr))
        )
        # Control's risks, since the hazards now hold the effect.
        treated = ModelledArm(replace(disease, relapse=relapse, death=death), 0, cured_treated)
    covariates = COVARIATE[None] if plan.test_covariates else np.empty((0, len(COVARIATE)))
    relapses_tell = design.relapse_hr != 1 and (design.relapse_effect != 1 or bool(charter_of(plan).pfs))
    return TrialSource(
        design=design,
        keys=TYPED_KEYS,
        arms=(ModelledArm(disease, 0, design.cured), treated),
        profiles=Profiles(covariates, plan.test.relapses),
        is_null=design.death_hr == 1 and cured_treated == design.cured and not relapses_tell,
        comparisons=planned_comparisons(plan),
    )
