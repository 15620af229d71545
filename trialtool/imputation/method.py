"""What every imputation method shares."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property

import numpy as np

from trialtool.models.frailty.fit import JointFit
from trialtool.models.frailty.prediction import Predictor
from trialtool.support.arrays import Bools, Floats, Ints

# Given positions in `Method.censored` (repeats allowed): each one's new time, and whether it is a death.
Filler = Callable[[Ints, np.random.Generator], tuple[Floats, Bools]]


class Method(ABC):
    """Follows each censored patient to the horizon. Safe to share between threads."""

    def __init__(self, fit: JointFit, horizon: float) -> None:
        self.fit, self.horizon = fit, horizon
        self.censored = np.flatnonzero(~fit.histories.died & (fit.histories.time < horizon))
        self._position = np.full(len(fit.histories), -1)
        self._position[self.censored] = np.arange(len(self.censored))

    @abstractmethod
    def prepare(self, parameters: Floats, sample: Ints) -> Filler:
        """For one parameter draw, which was fitted to the patients in `sample`."""

    @cached_property
    def predictor(self) -> Predictor:
        histories = self.fit.histories
        return Predictor(
            self.fit.model.structure, histories.alive_at(self.censored, histories.time[self.censored])
        )

    def complete(self, fill: Filler, rows: Ints, random: np.random.Generator) -> tuple[Floats, Bools]:
        """These patients' times and deaths, censored at the horizon. Nothing observed before it changes."""
        time, died, position = (
            self.fit.histories.time[rows],
            self.fit.histories.died[rows],
            self._position[rows],
        )
        missing = np.flatnonzero(position >= 0)
        if len(missing):
            time[missing], died[missing] = fill(position[missing], random)
        return np.minimum(time, self.horizon), died & (time <= self.horizon)
