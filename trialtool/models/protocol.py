"""What imputation, forecasts and simulation may ask of a model: to draw, to predict and to summarise."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from trialtool.jobs import Job
from trialtool.models.histories import Histories
from trialtool.models.legendre import unit_rule
from trialtool.models.summary import ModelSummary
from trialtool.settings.model import ModelSettings
from trialtool.support.arrays import Floats, Ints
from trialtool.trial.cut import Cohort
from trialtool.trial.terms import Term

EXACT_NODES = 96  # over the time of the first relapse: good to 1e-4 or better
_MEAN_NODES = 7, 4  # over time, and within that over the first relapse: good to a day


@dataclass(frozen=True, eq=False)
class Prediction(ABC):
    """The predictive distribution of death, for patients who are each alive at `time`."""

    time: Floats

    @abstractmethod
    def take(self, rows: Ints) -> Self:
        """These patients, repeats allowed."""

    @abstractmethod
    def survival(self, times: Floats, nodes: int = EXACT_NODES) -> Floats:
        """The chance of being alive at `times`, of shape (patients, k) or (k,). Returns (patients, k).

        `nodes` are for any integral over the time of a relapse: few will do where speed matters more.
        """

    @abstractmethod
    def draw_deaths(self, random: np.random.Generator, hazard_factor: Floats | float = 1.0) -> Floats:
        """A time of death for each patient, with the death hazard from now on multiplied by `hazard_factor`.

        Factors of shape (k, patients) give times of that shape, every row from the same random numbers.
        """

    @abstractmethod
    def draw_lives(self, random: np.random.Generator) -> tuple[Floats, Floats]:
        """Each patient's first relapse and death. The deaths are those of `draw_deaths` with the same generator.

        A recorded relapse is kept, and one that death forestalls is infinite. Where relapse follow-up stopped
        early, it may fall before `time`.
        """

    def restricted_mean(self, horizon: float) -> Floats:
        """The expected time of death, counting any past the horizon as at it."""
        points, weights = unit_rule(_MEAN_NODES[0])
        width = np.maximum(horizon - self.time, 0)
        survival = self.survival(self.time[:, None] + width[:, None] * points, _MEAN_NODES[1])
        return self.time + width * (survival @ weights)

    def order_of_risk(self) -> Ints:
        return np.argsort(-self.survival(self.time[:, None] + 1, nodes=2)[:, 0])


@dataclass(frozen=True, eq=False)
class Lives:
    """Simulated patients, with no censoring."""

    death: Floats
    # Given each patient's end of follow-up: who relapses before it, and when.
    relapses: Callable[[Floats, np.random.Generator], tuple[Ints, Floats]]
    # Given where it is at hand, to save drawing the later ones. It may be after death.
    first_relapse: Floats | None = None


class Disease(ABC):
    """A course of disease in two arms, from entry, for each of a number of patients' profiles."""

    @property
    @abstractmethod
    def profiles(self) -> int: ...

    @abstractmethod
    def lives(self, arm: Ints, profile: Ints, random: np.random.Generator) -> Lives: ...

    def design_values(self) -> Mapping[str, object]:
        """Any of a simulation design's keys that describe it."""
        return {}


class OutcomeModel(ABC):
    """A fitted joint model of relapse and death: a frozen dataclass that holds no patient's data.

    A draw is the same model with other values of its parameters.
    """

    forecast_method: ClassVar[str]  # how it carries the hazards past the follow-up, for the report
    # How far its treatment effect may lie from the observed one, in standard errors of that. In a sound model the
    # gap is what the relapses add, and has a standard deviation of about 0.3 to 0.4 of them.
    effect_tolerance: ClassVar[float] = 1.25
    needs_refits: ClassVar[bool] = True  # False where `normal_draw` is good enough even to forecast from

    @classmethod
    @abstractmethod
    def fit(cls, histories: Histories, terms: tuple[Term, ...], settings: ModelSettings, job: Job) -> Self:
        """Raises `ModelError`, with the remedy, where it cannot be fitted."""

    @classmethod
    def for_forecast(cls, settings: ModelSettings) -> ModelSettings:
        """The settings of a model that can be carried past the follow-up."""
        return settings

    @classmethod
    @abstractmethod
    def describe(cls, settings: ModelSettings, cohort: Cohort) -> str:
        """Its form, for the Methods sheet."""

    @property
    def counts_later_relapses(self) -> bool:
        """Whether a second relapse changes a prediction."""
        return False

    @property
    def imputes_from_refits(self) -> bool:
        """False where `normal_draw` is good enough within the follow-up, which asks less of it than a forecast."""
        return self.needs_refits

    @abstractmethod
    def refitter(self, histories: Histories) -> Callable[[Floats, Job], "OutcomeModel | None"]:
        """Gives the draw with each patient counted so many times, or None if that fit fails. Safe in threads."""

    @abstractmethod
    def linear_refitter(self, histories: Histories) -> Callable[[Floats], "OutcomeModel"]:
        """The same to first order in the weights, which is quicker and cannot fail."""

    @abstractmethod
    def normal_draw(self, random: np.random.Generator) -> Self: ...

    @abstractmethod
    def predictor(self, alive: Histories) -> Callable[[Self], Prediction]:
        """Lays out living patients once, to be judged under any number of draws."""

    @abstractmethod
    def event_counts(self, histories: Histories) -> tuple[Floats, Floats]:
        """Each patient's relapses and death, of shape (2, patients): those modelled, then those expected."""

    @abstractmethod
    def disease(self, at_entry: Sequence[Histories]) -> Disease:
        """To simulate from. `at_entry` holds the same patients' profiles in either arm."""

    @abstractmethod
    def summarise(self, settings: ModelSettings) -> ModelSummary: ...

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """Its part of the JSON."""
