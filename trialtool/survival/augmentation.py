"""The augmented test of a cohort: what it draws on, and whether the events can carry that."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trialtool.support.arrays import Floats, Ints
from trialtool.support.errors import ModelError
from trialtool.support.words import counted
from trialtool.survival.augmented import EVENTS_A_TERM, Augmented, AugmentedTest, count_terms
from trialtool.survival.comparison import Comparer, Pair
from trialtool.trial.arms import ByContrast, Contrast
from trialtool.trial.cut import Cohort
from trialtool.trial.endpoints import DEATH, Endpoint
from trialtool.trial.terms import covariate_terms, term_matrix


@dataclass(frozen=True, eq=False)
class Augmentation:
    """One endpoint's augmented tests."""

    covariates: tuple[str, ...]
    uses_relapses: bool
    tests: ByContrast[Augmented | None]
    problem: str | None = None  # why a test is missing
    is_formal: bool = False

    @property
    def adds_anything(self) -> bool:
        """With neither covariates nor relapses, it is the log-rank test."""
        return bool(self.covariates) or self.uses_relapses


@dataclass(frozen=True, eq=False)
class Augmenter:
    """What the test knows of each patient, besides the endpoint."""

    covariates: Floats  # (terms, patients)
    first_relapse: Floats | None

    @staticmethod
    def of(
        cohort: Cohort, columns: Sequence[str], categorical: Sequence[str], uses_relapses: bool
    ) -> "Augmenter":
        terms = covariate_terms(cohort, columns, categorical)
        return Augmenter(term_matrix(cohort, terms), cohort.first_relapse if uses_relapses else None)

    @property
    def terms(self) -> int:
        return count_terms(len(self.covariates), self.first_relapse is not None)

    def take(self, rows: Ints | slice) -> "Augmenter":
        covariates = (
            self.covariates[:, rows] if isinstance(rows, slice) else self.covariates.take(rows, axis=1)
        )
        return Augmenter(covariates, None if self.first_relapse is None else self.first_relapse[rows])

    def with_relapses(self, first_relapse: Floats) -> "Augmenter":
        """For a future of the same patients. One that uses no relapses stays as it is."""
        return self if self.first_relapse is None else Augmenter(self.covariates, first_relapse)

    def test(self, pair: Pair, endpoint: Endpoint) -> AugmentedTest:
        """A patient whose time is below zero has yet to enter, and is left out."""
        entered = np.flatnonzero(endpoint.time[pair.rows] >= 0)
        own, known = endpoint.take(pair.rows).take(entered), self.take(pair.rows).take(entered)
        strata = None if pair.strata is None else pair.strata[entered]
        return AugmentedTest(
            own.time, own.event, pair.in_arm[entered], strata, known.covariates, known.first_relapse
        )


def augment(
    cohort: Cohort,
    comparer: Comparer,
    endpoint: Endpoint,
    columns: Sequence[str],
    categorical: Sequence[str],
    relapses: bool,
) -> Augmentation:
    """Only survival can draw on relapses: for the other endpoints a relapse is the event."""
    columns = tuple(dict.fromkeys(map(cohort.column_name, columns)))
    uses_relapses = relapses and endpoint.name == DEATH and len(cohort.relapse_time) > 0
    try:
        augmenter = Augmenter.of(cohort, columns, categorical, uses_relapses)
    except ModelError as error:
        return Augmentation(columns, uses_relapses, ByContrast.each(cohort.arms, lambda _: None), str(error))
    needed = EVENTS_A_TERM * augmenter.terms

    def test(contrast: Contrast) -> Augmented | None:
        pair = comparer.pair(contrast)
        if np.count_nonzero(endpoint.event[pair.rows]) < needed:
            return None
        return augmenter.test(pair, endpoint).with_estimate()

    tests, problem = ByContrast.each(cohort.arms, test), None
    if not all(tests.values()):
        events = "deaths" if endpoint.name == DEATH else "events"
        problem = (
            f"With {counted(augmenter.terms, 'term')} it needs at least {needed} {events} in a comparison. "
            "Use fewer covariates, or a later cut-off."
        )
    return Augmentation(columns, uses_relapses, tests, problem)
