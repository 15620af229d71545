"""The draws that carry a model's uncertainty into imputations and forecasts."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from trialtool.jobs import Job
from trialtool.models.fitting import Fit
from trialtool.models.protocol import OutcomeModel
from trialtool.support.arrays import Floats, Ints
from trialtool.support.errors import ModelError
from trialtool.support.streams import Stream, generator

_MOST_ATTEMPTS = 8  # for one draw
_MOST_FAILED = 0.2  # of all refits
_REFITTING = "Refitting the model"

Refitter = Callable[[Floats, Job], OutcomeModel | None]


class Draws:
    """Draw m is the model refitted to bootstrap sample m, taken within arms. A failed refit gets a new sample."""

    def __init__(self, fit: Fit, seed: int) -> None:
        self.fit, self.seed = fit, seed
        self.models: list[OutcomeModel] = []
        self._attempts: list[int] = []
        self._linear: list[OutcomeModel] = []
        self._by_arm = [np.flatnonzero(fit.arm == code) for code in range(fit.arm.max() + 1)]

    @property
    def failed(self) -> int:
        return sum(self._attempts)

    def extend(self, count: int, job: Job) -> list[OutcomeModel]:
        """The first `count` draws, refitting those not yet made."""
        wanted, refitter = range(len(self.models), count), self._refitter
        for model, attempt in job.map(_REFITTING, lambda m: self._refit(refitter, m, job), wanted):
            self.models.append(model)
            self._attempts.append(attempt)
        if self.failed > max(3, _MOST_FAILED * (self.failed + len(self.models))):
            raise _unstable()
        return self.models[:count]

    def for_forecast(self, count: int, job: Job) -> list[OutcomeModel]:
        """The first `count` draws, with no refits where the model needs none."""
        if self.fit.model.needs_refits:
            return self.extend(count, job)
        return [self.normal(m) for m in range(count)]

    def sample(self, m: int) -> Ints:
        """The patients in draw m's bootstrap sample."""
        return self._sample(m, self._attempts[m])

    def first_sample(self, m: int) -> Ints:
        """The same, where no refit is made that could fail."""
        return self._sample(m, 0)

    def linear(self, count: int, job: Job) -> list[OutcomeModel]:
        """The refits to the first `count` of those samples, to first order."""
        wanted, refitter = range(len(self._linear), count), self._linear_refitter
        self._linear += job.map(_REFITTING, lambda m: refitter(self._weights(self.first_sample(m))), wanted)
        return self._linear[:count]

    def normal(self, m: int) -> OutcomeModel:
        """A draw from the parameters' normal approximation, with no refit."""
        return self.fit.model.normal_draw(generator(self.seed, Stream.NORMAL, m))

    @cached_property
    def _refitter(self) -> Refitter:
        return self.fit.model.refitter(self.fit.histories)

    @cached_property
    def _linear_refitter(self) -> Callable[[Floats], OutcomeModel]:
        return self.fit.model.linear_refitter(self.fit.histories)

    def _sample(self, m: int, attempt: int) -> Ints:
        random = generator(self.seed, Stream.SAMPLE, m, attempt)
        return np.concatenate([rows[random.integers(len(rows), size=len(rows))] for rows in self._by_arm])

    def _weights(self, sample: Ints) -> Floats:
        return np.bincount(sample, minlength=len(self.fit.histories)).astype(float)

    def _refit(self, refitter: Refitter, m: int, job: Job) -> tuple[OutcomeModel, int]:
        for attempt in range(_MOST_ATTEMPTS):
            model = refitter(self._weights(self._sample(m, attempt)), job)
            if model is not None:
                return model, attempt
        raise _unstable()


def _unstable() -> ModelError:
    return ModelError(
        "The model is too unstable to impute from: it failed on too many bootstrap samples. Use fewer covariates or "
        "a later cut-off. With the frailty model, keep the weak priors and the relapse effect on, or try the "
        "Weibull baseline."
    )
