"""The form of an illness-death model: its transitions, their pieces of time, and where each parameter stands."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trialtool.models.histories import Histories
from trialtool.support.arrays import Floats, Ints
from trialtool.trial.terms import Term

RELAPSE, DEATH_BEFORE, DEATH_AFTER = TRANSITIONS = 0, 1, 2
# Where each piece starts, over the transition's median event time: 0, then from 1/8 to 32 by factors of root 2.
_STARTS = np.concatenate([[0.0], 2.0 ** (np.arange(-6, 11) / 2)])
PIECES, MEDIAN_PIECE = len(_STARTS), 7
_FEWEST_EVENTS = 5  # for a median of the transition's own
# Keeps every edge off the whole days on which events are recorded, where rounding would decide an event's piece.
_OFF_THE_DAY = 1 - 1e-9


@dataclass(frozen=True, eq=False)
class Transitions:
    """Holds no patient's data.

    The parameters are of shape (transitions, `size`). A transition has a log hazard for each arm and piece, then a
    coefficient for each covariate, then one for the time to relapse, which acts only after a relapse.
    """

    terms: tuple[Term, ...]  # the arms first
    medians: Floats  # of each transition's event times
    has_relapses: bool
    shift: float  # the time to relapse enters as log(time + shift) - centre
    centre: float

    @staticmethod
    def of(histories: Histories, terms: tuple[Term, ...]) -> "Transitions":
        time, died, relapse = histories.time, histories.died, histories.first_relapse
        relapsed = np.isfinite(relapse)
        overall = float(np.median(time[died]))
        event_times = relapse[relapsed], time[died & ~relapsed], (time - relapse)[died & relapsed]
        medians = [np.median(each) if len(each) >= _FEWEST_EVENTS else overall for each in event_times]
        shift = overall / 10
        centre = float(np.log(relapse[relapsed] + shift).mean()) if relapsed.any() else 0.0
        return Transitions(terms, np.array(medians), bool(relapsed.any()), shift, centre)

    @cached_property
    def arms(self) -> int:
        return 1 + sum(term.is_arm for term in self.terms)

    @cached_property
    def shares(self) -> Floats:
        """Of the patients, in each arm."""
        others = [term.mean for term in self.terms[: self.arms - 1]]
        return np.array([1 - sum(others), *others])

    @property
    def covariates(self) -> tuple[Term, ...]:
        return self.terms[self.arms - 1 :]

    @cached_property
    def starts(self) -> Floats:
        """Of shape (transitions, pieces). The last piece has no end."""
        return np.outer(self.medians, _STARTS * _OFF_THE_DAY)

    @cached_property
    def cells(self) -> int:
        return self.arms * PIECES

    @property
    def size(self) -> int:
        return self.cells + len(self.covariates) + 1

    def arm_of(self, histories: Histories) -> Ints:
        arm: Ints = np.arange(1, self.arms) @ (histories.terms[: self.arms - 1] > 0)
        return arm

    def covariates_of(self, histories: Histories) -> Floats:
        return histories.terms[self.arms - 1 :]
