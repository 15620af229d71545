"""Covariates and arms as the centred, scaled columns of a model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from trialtool.support.arrays import Bools, Floats, Ints
from trialtool.support.errors import InputError, ModelError
from trialtool.support.names import is_number
from trialtool.support.words import counted
from trialtool.trial.cut import Cohort
from trialtool.trial.factors import as_factor, distinct_values, is_centre, usable_columns
from trialtool.trial.trial import Covariate

MOST_TERMS = 100
_FEWEST_EVENTS_IN_A_LEVEL = 5


@dataclass(frozen=True)
class Term:
    """A numeric covariate, or one level of a factor or of the arm. A blank counts as the mean."""

    column: str | None  # None for the arm
    level: str | None
    reference: str | None
    mean: float
    scale: float
    blanks: int = 0
    merged: tuple[str, ...] = ()  # small levels that form the reference together

    @property
    def name(self) -> str:
        column = self.column or "arm"
        return column if self.level is None else f"{column}={self.level}"

    @property
    def is_arm(self) -> bool:
        return self.column is None

    @property
    def label(self) -> str:
        if self.level is None:
            return f"{self.column}, for each unit"
        return f"{self.column}: {self.level} against {self.reference}"

    def standardise(self, values: Floats) -> Floats:
        centred = (values - self.mean) / self.scale
        centred[np.isnan(centred)] = 0.0
        return centred


def arm_terms(cohort: Cohort) -> tuple[Term, ...]:
    return _terms_of(None, _arm_factor(cohort))


def _arm_factor(cohort: Cohort) -> Covariate:
    return Covariate(cohort.arm.astype(float), cohort.arms)


def covariate_terms(cohort: Cohort, columns: Sequence[str], factors: Sequence[str] = ()) -> tuple[Term, ...]:
    """`factors` are the columns whose numbers are codes; one with two values is the same either way."""
    factors = usable_columns(cohort, factors)
    terms: list[Term] = []
    for column in dict.fromkeys(cohort.column_name(name) for name in columns):
        covariate = cohort.covariates[column]
        if column not in factors:
            _refuse_stray_text(column, covariate)
            if covariate.levels is None and is_centre(cohort, column) and distinct_values(covariate) > 2:
                raise InputError(
                    f"Are the numbers in '{column}' codes for the centres? As a covariate they would be fitted as a "
                    f'slope. Add categorical = ["{column}"] to the plan, or stratify by it.'
                )
        elif distinct_values(covariate) > 2:
            covariate = as_factor(covariate)
        added = len(covariate.levels) - 1 if covariate.levels else 1
        if len(terms) + added > MOST_TERMS:
            raise InputError(
                f"With '{column}' the model would pass the limit of {MOST_TERMS} terms. "
                "Leave it out, or merge its levels."
            )
        known = covariate.values[~np.isnan(covariate.values)]
        if not len(known) or known.min() == known.max():
            raise ModelError(
                f"The covariate '{column}' is constant or blank for these patients. Leave it out."
            )
        terms += _terms_of(column, covariate)
    return tuple(terms)


def with_test_columns(
    cohort: Cohort, terms: tuple[Term, ...], columns: Sequence[str], factors: Sequence[str]
) -> tuple[Term, ...]:
    """Add the columns that the test is stratified or adjusted by: deaths imputed without them would pull its
    hazard ratio toward 1. They are fixed in advance, so they must never stop the model: levels with few events,
    or past the limit of terms, are merged, and what adds nothing is left out.
    """
    given = len(terms)
    factors = usable_columns(cohort, factors)
    for name in columns:
        column = cohort.column_name(name)
        covariate = cohort.covariates[column]
        factor = as_factor(covariate)
        levels = factor.levels or ()
        if len(levels) < 2 or any(term.column == column for term in terms):
            continue
        if covariate.levels is None and len(levels) > 2 and column not in factors:
            terms += _terms_of(column, covariate)
            continue
        small = _small_levels(cohort, factor, room=MOST_TERMS - sum(not term.is_arm for term in terms))
        if len(small) == 1:
            terms += _terms_of(column, covariate if len(levels) == 2 else factor)
        else:
            merged, kept = tuple(levels[code] for code in small), np.setdiff1d(np.arange(len(levels)), small)
            each = _terms_of(column, factor, kept)
            terms += tuple(replace(term, reference="the smallest levels", merged=merged) for term in each)
    if len(terms) == given:
        return terms
    useful = independent(np.atleast_2d(np.corrcoef(term_matrix(cohort, terms))))
    return terms[:given] + tuple(term for term, use in zip(terms[given:], useful[given:], strict=True) if use)


def _small_levels(cohort: Cohort, factor: Covariate, room: int) -> Ints:
    """The levels with the fewest events, to be taken as one. At most `room` others are left.

    They are all those with too few deaths or too few relapses, and as many more as give them enough together.
    """
    levels, known, relapsed = len(factor.levels or ()), ~np.isnan(factor.values), cohort.relapse_counts > 0
    kinds = [cohort.died, relapsed] if relapsed.any() else [cohort.died]
    events = np.array(
        [np.bincount(factor.values[known].astype(np.int64), had[known], levels) for had in kinds]
    )
    by_size = np.argsort(events.min(axis=0), kind="stable")
    short_alone = (events.min(axis=0) < _FEWEST_EVENTS_IN_A_LEVEL).sum()
    short_together = (events[:, by_size].cumsum(axis=1).min(axis=0) < _FEWEST_EVENTS_IN_A_LEVEL).sum()
    return np.sort(by_size[: max(short_alone, short_together + 1, levels - room)])


def _terms_of(column: str | None, covariate: Covariate, codes: Ints | None = None) -> tuple[Term, ...]:
    known = covariate.values[~np.isnan(covariate.values)]
    blanks = len(covariate.values) - len(known)
    if covariate.levels is None:
        return (Term(column, None, None, float(known.mean()), float(known.std()), blanks),)
    shares = np.bincount(known.astype(np.int64), minlength=len(covariate.levels)) / len(known)
    return tuple(
        Term(column, covariate.levels[code], covariate.levels[0], float(shares[code]), 1.0, blanks)
        for code in (range(1, len(shares)) if codes is None else codes)
    )


def _refuse_stray_text(column: str, covariate: Covariate) -> None:
    texts = [level for level in covariate.levels or () if not is_number(level)]
    if texts and len(covariate.levels or ()) - len(texts) > max(5, len(texts)):
        raise InputError(
            f"The covariate '{column}' holds numbers, and also the text '{texts[0]}'. Correct or empty those "
            f'cells, or add categorical = ["{column}"] to the plan if its values are codes.'
        )


def term_matrix(cohort: Cohort, terms: Sequence[Term]) -> Floats:
    """Shape (terms, patients). The cohort need not be the one that the terms came from."""
    matrix = np.empty((len(terms), len(cohort)))
    for column, rows in groupby(zip(matrix, terms, strict=True), key=lambda pair: pair[1].column):
        covariate = _arm_factor(cohort) if column is None else cohort.covariate(column)
        for row, term in rows:
            if term.level is None:
                if covariate.levels is not None:
                    raise InputError(f"The covariate '{column}' should hold numbers only. Correct its text.")
                row[:] = term.standardise(covariate.values)
            else:
                covariate = as_factor(covariate)  # once, for all of the column's levels
                levels = [level.casefold() for level in covariate.levels or ()]
                code = levels.index(term.level.casefold()) if term.level.casefold() in levels else -1
                row[:] = term.standardise(
                    np.where(np.isnan(covariate.values), np.nan, covariate.values == code)
                )
    return matrix


def independent(products: Floats) -> Bools:
    """Which columns add something to those before them, from their products on a scale near one."""
    residual, adds = products.copy(), np.zeros(len(products), bool)
    for index, row in enumerate(residual):
        adds[index] = row[index] > 1e-9
        if adds[index]:
            residual -= np.outer(row, row / row[index])
    return adds


def refuse_collinear(terms: Sequence[Term], matrix: Floats) -> None:
    if len(terms) > 1 and not (adds := independent(np.asarray(np.corrcoef(matrix)))).all():
        raise ModelError(
            f"The covariate '{terms[int(adds.argmin())].column}' is collinear with the arm or the covariates before "
            "it: it adds nothing to them. Leave it out."
        )


def refuse_eventless_level(terms: Sequence[Term], matrix: Floats, events: Bools, kind: str) -> None:
    """A level, or one value of a two-valued covariate, without events has no finite coefficient."""
    among_events = matrix[:, events]
    for index, term in enumerate(terms):
        row, seen = matrix[index], among_events[index]
        label = None
        if term.level is None:
            if seen.min() == seen.max() and len(np.unique(row[row != 0])) == 2:
                other = row[(row != seen[0]) & (row != 0)][0]
                label = f"{round(other * term.scale + term.mean, 10):zg}"
        elif seen.max() <= 0:
            label = term.level
        elif (among_events[[other.column == term.column for other in terms]] >= 0).any(axis=0).all():
            label = term.reference
        if label is not None and term.column is None:
            raise ModelError(
                f"One arm has no {kind} yet, so the model cannot be fitted. Try a later cut-off."
            )
        if label is not None:
            raise ModelError(
                f"There are no {kind} among patients whose '{term.column}' is {label}. "
                "Merge that level with another, or leave the covariate out."
            )


def blank_notes(terms: Sequence[Term]) -> tuple[str, ...]:
    blanks = {term.column: term.blanks for term in terms if term.blanks}
    return tuple(
        f"'{column}' is blank for {counted(count, 'patient')}. They stay in the analysis, with the "
        "covariate at its average over all arms."
        for column, count in blanks.items()
    )


def merging_notes(cohort: Cohort, terms: Sequence[Term], columns: Sequence[str]) -> tuple[str, ...]:
    notes = []
    for column in (cohort.column_name(name) for name in columns):
        own = next((term for term in terms if term.column == column), None)
        if own is None:
            notes.append(f"The joint model leaves out '{column}', whose levels are too small or add nothing.")
        elif own.merged:
            notes.append(f"The joint model takes the {len(own.merged)} smallest levels of '{column}' as one.")
    return tuple(f"{note} The comparison of the arms keeps every level." for note in notes)
