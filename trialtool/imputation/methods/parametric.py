"""Imputation by a draw from each patient's predictive distribution."""

import numpy as np

from trialtool.imputation.method import DeathImputer, Method, ParameterSource
from trialtool.models.protocol import OutcomeModel
from trialtool.settings.imputation import ImputationSettings
from trialtool.support.arrays import Ints


class Parametric(Method):
    patients_worth_threads = 3000

    @property
    def parameters(self) -> ParameterSource:
        source = super().parameters
        wants_refits = self.request.settings.refits or self.fit.model.imputes_from_refits
        return "normal" if source == "refit" and not wants_refits else source

    @classmethod
    def describe(cls, settings: ImputationSettings, published: bool) -> str:
        return "a time of death drawn from the model, given their covariates, relapses and survival so far"

    def prepare(self, draw: OutcomeModel, sample: Ints) -> DeathImputer:
        prediction = self.predictor(draw)
        return lambda who, random: (prediction.take(who).draw_deaths(random), np.ones(len(who), bool))
