"""Imputation by each patient's restricted mean survival time. It suits the RMST at the horizon, and nothing else."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from trialtool.imputation.method import DeathImputer, Method, ParameterSource, SampleFit
from trialtool.models.protocol import OutcomeModel
from trialtool.settings.imputation import ImputationSettings, Variance
from trialtool.support.arrays import Floats, Ints, evenly_spaced

_SURVEYED_IN_AN_ARM = 1000
_MOST_MEANS_KEPT = 5_000_000


class Mean(Method):
    estimands = ("rmst",)
    is_random = False
    caution = (
        "The mean method turns every living patient into a death, which would pull a hazard ratio toward 1. "
        "It is for the RMST difference only."
    )
    shortcut = (
        f"each sample's effect on the expected times is measured on up to {_SURVEYED_IN_AN_ARM:,} living patients "
        "in each arm, and applied to all"
    )

    def choose_horizon(self) -> float:
        return self.request.horizon if self.request.published else self.request.rmst_time

    @property
    def variance(self) -> Variance:
        """Rubin's rules would take the means for observed times."""
        return super().variance if self.request.published else "bootstrap"

    @property
    def parameters(self) -> ParameterSource:
        return "normal" if self.request.published else self.sample_fit

    @property
    def sample_fit(self) -> SampleFit:
        return "linear" if self.takes_shortcuts and not self.fit.model.imputes_from_refits else "refit"

    @classmethod
    def describe(cls, settings: ImputationSettings, published: bool) -> str:
        return (
            "their expected time of death under the model, which suits the restricted mean but biases the hazard "
            "ratio toward 1"
        )

    def prepare(self, draw: OutcomeModel, sample: Ints) -> DeathImputer:
        means = self._surveyor(draw) if self.takes_shortcuts else self._means(draw)
        return lambda who, _: (means[who], means[who] < self.horizon - 1e-9)

    def _means(self, draw: OutcomeModel) -> Floats:
        """Kept while there is room, since a draw serves both a bootstrap sample and a completed data set."""
        if draw in self._kept:
            return self._kept[draw]
        means = self.predictor(draw).restricted_mean(self.horizon)
        if len(self._kept) * len(means) < _MOST_MEANS_KEPT:
            self._kept[draw] = means
        return means

    @cached_property
    def _kept(self) -> dict[OutcomeModel, Floats]:
        return {}

    @cached_property
    def _surveyor(self) -> Callable[[OutcomeModel], Floats]:
        """The RMST needs only each arm's total of the time that its living patients will lose before the horizon.

        A draw multiplies that by a ratio near 1, which is measured on patients evenly spaced in the time lost.
        """
        fit, horizon = self.fit, self.horizon
        lost, arm = horizon - self._means(fit.model), fit.arm[self.censored]
        chosen = []
        for code in np.unique(arm):
            members = np.flatnonzero(arm == code)
            places = evenly_spaced(min(len(members), _SURVEYED_IN_AN_ARM), len(members))
            chosen.append(members[np.argsort(lost[members], kind="stable")[places]])
        surveyed, time = np.concatenate(chosen), fit.histories.time[self.censored]
        predictor = fit.model.predictor(fit.histories.alive_at(self.censored[surveyed], time[surveyed]))
        at_estimate = np.maximum(np.bincount(arm[surveyed], lost[surveyed]), 1e-300)

        def means(draw: OutcomeModel) -> Floats:
            ratio = (
                np.bincount(arm[surveyed], horizon - predictor(draw).restricted_mean(horizon)) / at_estimate
            )
            return np.maximum(horizon - lost * ratio[arm], time)

        return means
