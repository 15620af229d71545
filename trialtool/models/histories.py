"""What the model knows of each patient: covariates, relapses, and survival so far."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trialtool.models.legendre import unit_rule
from trialtool.support.arrays import Bools, Floats, Ints
from trialtool.trial.cut import Cohort
from trialtool.trial.terms import Term, term_matrix

_NODES_OVER_THE_SPAN, _MOST_NODES = 6, 24
_FEWEST_RECURRING, _LEAST_SHARE_RECURRING = 2, 0.05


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
    def relapses_recur(self) -> bool:
        """Whether enough of those who relapsed did so again, on a later day, that it is no slip in the data."""
        later = self.relapse_time > self.first_relapse[self.relapse_patient]
        again = len(np.unique(self.relapse_patient[later]))
        return bool(again >= max(_FEWEST_RECURRING, _LEAST_SHARE_RECURRING * self.is_first.sum()))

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

    def with_unseen_relapses(self, span: float) -> tuple["Histories", Ints, Floats]:
        """Those who may have relapsed are taken not to have, and are each appended once for every time at
        which they might have: Gauss-Legendre nodes. Also returns each copy's patient, and its node's weight.

        `span` is the time within which the hazards may change much.
        """
        unseen = self.time - self.relapse_end
        counts = np.where(self.may_have_relapsed, np.ceil(1 + _NODES_OVER_THE_SPAN * unseen / span), 0)
        counts = np.minimum(counts, _MOST_NODES)
        owners, times, node_weights = [], [], []
        for count in np.unique(counts[counts > 0]):
            rows, (points, weights) = np.flatnonzero(counts == count), unit_rule(int(count))
            owners.append(np.repeat(rows, len(points)))
            times.append((self.relapse_end[rows, None] + unseen[rows, None] * points).ravel())
            node_weights.append((unseen[rows, None] * weights).ravel())
        owner, when = np.concatenate(owners), np.concatenate(times)
        rows = np.append(np.arange(len(self)), owner)
        histories = Histories(
            terms=self.terms.take(rows, axis=1),
            time=self.time[rows],
            died=self.died[rows],
            relapse_end=np.append(np.where(self.may_have_relapsed, self.time, self.relapse_end), when),
            relapse_patient=np.append(self.relapse_patient, np.arange(len(self), len(rows))),
            relapse_time=np.append(self.relapse_time, when),
        )
        return histories, owner, np.concatenate(node_weights)
