"""The parameter draws that carry the model's uncertainty into every imputation method."""

import numpy as np

from trialtool.jobs import Job
from trialtool.models.frailty.fit import JointFit
from trialtool.support.arrays import Floats, Ints
from trialtool.support.errors import ModelError
from trialtool.support.streams import Stream, generator

_MOST_ATTEMPTS = 8  # for one draw
_MOST_FAILED = 0.2  # of all refits


class Draws:
    """Draw m is the model refitted to bootstrap sample m, taken within arms. A failed refit gets a new sample."""

    def __init__(self, fit: JointFit, arm: Ints, seed: int) -> None:
        self.fit, self.seed = fit, seed
        self.parameters: list[Floats] = []
        self._attempts: list[int] = []
        self._by_arm = [np.flatnonzero(arm == code) for code in range(arm.max() + 1)]

    @property
    def failed(self) -> int:
        return sum(self._attempts)

    def extend(self, count: int, job: Job) -> list[Floats]:
        """The first `count` draws, refitting those not yet made."""
        wanted = range(len(self.parameters), count)
        for parameters, attempt in job.map("Refitting the model", lambda m: self._refit(m, job), wanted):
            self.parameters.append(parameters)
            self._attempts.append(attempt)
        if self.failed > max(3, _MOST_FAILED * (self.failed + len(self.parameters))):
            raise _unstable()
        return self.parameters[:count]

    def sample(self, m: int) -> Ints:
        """The patients in draw m's bootstrap sample."""
        return self._sample(m, self._attempts[m])

    def _sample(self, m: int, attempt: int) -> Ints:
        random = generator(self.seed, Stream.SAMPLE, m, attempt)
        return np.concatenate([rows[random.integers(len(rows), size=len(rows))] for rows in self._by_arm])

    def _refit(self, m: int, job: Job) -> tuple[Floats, int]:
        for attempt in range(_MOST_ATTEMPTS):
            weights = np.bincount(self._sample(m, attempt), minlength=len(self.fit.histories)).astype(float)
            parameters = self.fit.refit(weights, job)
            if parameters is not None:
                return parameters, attempt
        raise _unstable()


def _unstable() -> ModelError:
    return ModelError(
        "The model is too unstable to impute from: it failed on too many bootstrap samples. Turn on the weak "
        "priors and the relapse effect, use fewer covariates or the Weibull baseline, or try a later cut-off."
    )
