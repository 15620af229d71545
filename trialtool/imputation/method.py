"""What an imputation method declares, and what all of them share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np

from trialtool.models.fitting import Fit
from trialtool.models.protocol import OutcomeModel, Prediction
from trialtool.settings.imputation import ImputationSettings, Variance
from trialtool.support.arrays import Bools, Floats, Ints
from trialtool.trial.endpoints import DEATH, Endpoint

Estimand = Literal["log_hr", "rmst", "survival"]
# A bootstrap sample has its own refit, that refit to first order, or the parameters of the full data.
SampleFit = Literal["refit", "linear", "unfitted"]
# Each completed data set has a bootstrap sample, a normal draw, or the estimate from the full data.
ParameterSource = Literal[SampleFit, "normal", "estimate"]
# Given positions in `Method.censored` (repeats allowed): each one's new time, and whether it is a death.
DeathImputer = Callable[[Ints, np.random.Generator], tuple[Floats, Bools]]

_DEATHS_AN_ARM_IN_A_LARGE_TRIAL = 500


@dataclass(frozen=True, eq=False)
class ImputationRequest:
    settings: ImputationSettings
    horizon: float
    rmst_time: float
    published: bool = False  # the thesis's choices


class Method(ABC):
    """Follows each censored patient to the horizon. Safe to share between threads."""

    estimands: ClassVar[tuple[Estimand, ...]] = ("log_hr", "rmst", "survival")  # those it is valid for
    is_random: ClassVar[bool] = True  # whether two data sets from one draw can differ
    rests_on_model: ClassVar[bool] = True  # whether the arms' deaths come from the model's treatment effect
    patients_worth_threads: ClassVar[int] = 0  # with fewer, threads spend longer waiting for each other
    caution: ClassVar[str] = ""  # for the reader of its results
    shortcut: ClassVar[str] = ""  # what it does differently in a large trial, for the Methods sheet

    def __init__(self, fit: Fit, request: ImputationRequest) -> None:
        self.fit, self.request = fit, request
        self.horizon = self.choose_horizon()
        self.censored = np.flatnonzero(~fit.histories.died & (fit.histories.time < self.horizon))
        self._position = np.full(len(fit.histories), -1)
        self._position[self.censored] = np.arange(len(self.censored))

    def choose_horizon(self) -> float:
        return self.request.horizon

    @property
    def variance(self) -> Variance:
        return self.request.settings.variance

    @property
    def parameters(self) -> ParameterSource:
        if self.variance == "bootstrap":
            return "estimate"
        return "normal" if self.request.published else self.sample_fit

    @property
    def sample_fit(self) -> SampleFit:
        return "refit"

    @cached_property
    def takes_shortcuts(self) -> bool:
        """In a trial so large that a bootstrap sample barely moves the parameters, unless refits are asked for."""
        fit, request = self.fit, self.request
        if request.settings.refits or request.published or not self.shortcut or not len(self.censored):
            return False
        return bool(np.bincount(fit.arm, fit.histories.died).min() >= _DEATHS_AN_ARM_IN_A_LARGE_TRIAL)

    @classmethod
    @abstractmethod
    def describe(cls, settings: ImputationSettings, published: bool) -> str:
        """What each living patient is given, for the Methods sheet."""

    @abstractmethod
    def prepare(self, draw: OutcomeModel, sample: Ints) -> DeathImputer:
        """For one draw of the model, which was fitted to the patients in `sample`."""

    @cached_property
    def predictor(self) -> Callable[[OutcomeModel], Prediction]:
        """For the censored patients, from their last contact."""
        histories = self.fit.histories
        return self.fit.model.predictor(histories.alive_at(self.censored, histories.time[self.censored]))

    def censored_among(self, rows: Ints) -> Ints:
        """The positions in `censored` of those of these patients who are censored."""
        position = self._position[rows]
        return position[position >= 0]

    def completed(self, rows: Ints, imputed_time: Floats, imputed_death: Bools | bool) -> Endpoint:
        """These patients, with the censored filled in, up to the horizon. Nothing observed before it changes."""
        time, died = self.fit.histories.time[rows], self.fit.histories.died[rows]
        missing = np.flatnonzero(self._position[rows] >= 0)
        time[missing], died[missing] = imputed_time, imputed_death
        return Endpoint(DEATH, time, died).censored_at(self.horizon)
