"""Imputation by each patient's restricted mean survival time. It suits the RMST at the horizon, and nothing else."""

from trialtool.imputation.method import DeathImputer, Method, ParameterSource
from trialtool.models.protocol import OutcomeModel
from trialtool.settings.imputation import ImputationSettings, Variance
from trialtool.support.arrays import Ints


class Mean(Method):
    estimands = ("rmst",)
    is_random = False
    caution = (
        "The mean method turns every living patient into a death, which would pull a hazard ratio toward 1. "
        "It is for the RMST difference only."
    )

    def choose_horizon(self) -> float:
        return self.request.horizon if self.request.published else self.request.rmst_time

    @property
    def variance(self) -> Variance:
        """Rubin's rules would take the means for observed times."""
        return super().variance if self.request.published else "bootstrap"

    @property
    def parameters(self) -> ParameterSource:
        return "normal" if self.request.published else "refit"

    @classmethod
    def describe(cls, settings: ImputationSettings, published: bool) -> str:
        return (
            "their expected time of death under the model, which suits the restricted mean but biases the hazard "
            "ratio toward 1"
        )

    def prepare(self, draw: OutcomeModel, sample: Ints) -> DeathImputer:
        means = self.predictor(draw).restricted_mean(self.horizon)
        return lambda who, _: (means[who], means[who] < self.horizon - 1e-9)
