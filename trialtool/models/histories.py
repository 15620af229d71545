"""What the model knows of each patient: covariates, relapses, and survival so far."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trialtool.support.arrays import Bools, Floats, Ints
from trialtool.trial.cut import Cohort
from trialtool.trial.terms import Term, term_matrix


@dataclass(frozen=True, eq=False)
class Histories:
    terms: Floats  # (terms, patients), standardised
    time: Floats
    died: Bools
    relapse_end: Floats
    relapse_patient: Ints  # sorted by patient, then time
    relapse_time: Floats

    @staticmethod
    def of(cohort: Cohort, terms: Sequence[Term]) -> "Histories":
        matrix = term_matrix(cohort, terms)
        return Histories(
            matrix, cohort.time, cohort.died, cohort.relapse_end, cohort.relapse_patient, cohort.relapse_time
        )

    def __len__(self) -> int:
        return len(self.time)

    @cached_property
    def relapse_counts(self) -> Ints:
        return np.bincount(self.relapse_patient, minlength=len(self))

    @cached_property
    def is_first(self) -> Bools:
        """For each relapse."""
        first = np.ones(len(self.relapse_patient), bool)
        first[1:] = self.relapse_patient[1:] != self.relapse_patient[:-1]
        return first

    @cached_property
    def first_relapse(self) -> Floats:
        """Infinite for a patient with none."""
        first = np.full(len(self), np.inf)
        first[self.relapse_patient[self.is_first]] = self.relapse_time[self.is_first]
        return first

    @cached_property
    def may_have_relapsed(self) -> Bools:
        """No relapse is recorded, but relapse follow-up stopped early."""
        return np.isinf(self.first_relapse) & (self.relapse_end < self.time)

    def alive_at(self, rows: Ints, times: Floats, relapses_to: Floats | None = None) -> "Histories":
        """These patients (repeats allowed) as they were when alive at `times`.

        With `relapses_to`, their relapses up to then are the ones that count, as if none came after `times`.
        """
        counts = self.relapse_counts
        firsts, counts = (counts.cumsum() - counts)[rows], counts[rows]
        patient = np.repeat(np.arange(len(rows)), counts)
        relapse_time = self.relapse_time[
            np.arange(len(patient)) + (firsts - counts.cumsum() + counts)[patient]
        ]
        seen = relapse_time <= (times if relapses_to is None else relapses_to)[patient]
        patient = patient[seen]
        ends_early = (self.relapse_end < self.time)[rows]
        return Histories(
            terms=self.terms.take(rows, axis=1),
            time=times,
            died=np.zeros(len(rows), bool),
            relapse_end=np.where(ends_early, np.minimum(self.relapse_end[rows], times), times),
            relapse_patient=patient,
            relapse_time=np.minimum(relapse_time[seen], times[patient]),
        )
