"""The completed data sets of one method: which draw, patients and random numbers each one gets."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from trialtool.imputation.method import Method, ParameterSource
from trialtool.jobs import Job
from trialtool.models.draws import Draws
from trialtool.models.protocol import OutcomeModel
from trialtool.support.arrays import Ints
from trialtool.support.streams import Stream, generator
from trialtool.trial.endpoints import Endpoint

Outcome = TypeVar("Outcome")
# Given a draw and the sample that it was fitted to: what is made of some patients, with some random numbers.
Recipe = Callable[[OutcomeModel, Ints], Callable[[Ints, np.random.Generator], Outcome]]
_IMPUTATIONS_OF_A_SAMPLE = 2


@dataclass(frozen=True, eq=False)
class DataSets:
    method: Method
    draws: Draws

    @property
    def parameters(self) -> ParameterSource:
        return self.method.parameters if len(self.method.censored) else "estimate"

    @property
    def bootstraps(self) -> int:
        wanted = self.method.variance == "bootstrap" and len(self.method.censored)
        return self.method.request.settings.bootstraps if wanted else 0

    @cached_property
    def everyone(self) -> Ints:
        return np.arange(len(self.draws.fit.histories))

    def completion(self, draw: OutcomeModel, sample: Ints) -> Callable[[Ints, np.random.Generator], Endpoint]:
        """The recipe for the completed data themselves."""
        impute = self.method.prepare(draw, sample)

        def complete(rows: Ints, random: np.random.Generator) -> Endpoint:
            who = self.method.censored_among(rows)
            if not len(who):
                return self.method.completed(rows, np.zeros(0), False)
            return self.method.completed(rows, *impute(who, random))

        return complete

    def numbered(self, recipe: Recipe[Outcome], m: int, job: Job) -> Callable[[int], Outcome]:
        """Gives the outcome of any of the first `m` data sets, the same whenever and wherever it is asked for."""
        draws, everyone = self.draws, self.everyone
        at_estimate = recipe(draws.fit.model, everyone) if self.parameters == "estimate" else None
        fitted_sample = None if self.parameters in ("estimate", "normal") else self._fitted_samples(m, job)

        def outcome(number: int) -> Outcome:
            if at_estimate is not None:
                prepared = at_estimate
            elif fitted_sample is not None:
                prepared = recipe(*fitted_sample(number))
            else:
                prepared = recipe(draws.normal(number), everyone)
            return prepared(everyone, generator(draws.seed, Stream.IMPUTE, number))

        return outcome

    def resampled(self, recipe: Recipe[Outcome], stage: str, job: Job) -> list[list[Outcome]]:
        """For each bootstrap sample, the outcomes of its imputations. Empty under Rubin's variance."""
        if not self.bootstraps:
            return []
        fitted_sample = self._fitted_samples(self.bootstraps, job)
        repeats = _IMPUTATIONS_OF_A_SAMPLE if self.method.is_random else 1

        def outcomes(number: int) -> list[Outcome]:
            draw, rows = fitted_sample(number)
            prepared, random = recipe(draw, rows), generator(self.draws.seed, Stream.IMPUTE_SAMPLE, number)
            return [prepared(rows, random) for _ in range(repeats)]

        return job.map(stage, outcomes, range(self.bootstraps))

    def _fitted_samples(self, count: int, job: Job) -> Callable[[int], tuple[OutcomeModel, Ints]]:
        """Gives the draw and the patients of any of the first `count` bootstrap samples."""
        draws = self.draws
        if self.method.sample_fit == "refit":
            models = draws.extend(count, job)
            return lambda number: (models[number], draws.sample(number))
        models = draws.linear(count, job) if self.method.sample_fit == "linear" else [draws.fit.model] * count
        return lambda number: (models[number], draws.first_sample(number))
