"""A trial's adverse events, and what became of each patient. Dates are days from 1970, and NaN is a blank."""

from dataclasses import dataclass, fields, replace
from datetime import date
from typing import Any, Self

import numpy as np

from trialtool.support.arrays import Bools, Floats, Ints
from trialtool.support.names import matches
from trialtool.trial.labels import Labels

NO_GRADE, SEVERE, FATAL = 0, 3, 5
COMPLETED, LOST, NO_REASON = "Completed", "Lost to follow-up", "Reason not given"
# Not a loss of efficacy, or of benefit.
LOST_WORDS = "(patient|subject|participant)?(lost.*|loss((to|of)?(follow|fu|contact).*)?)|ltfu?"


@dataclass(frozen=True, eq=False)
class AdverseEvents:
    """One entry an event. None stands for a column that the data lack."""

    patient: Ints
    term: Labels  # blank where the event is not yet coded
    onset: Floats
    end: Floats
    organ_class: Labels | None = None
    grade: Ints | None = None  # 1 to 5, or NO_GRADE
    graded_in_words: bool = False  # mild, moderate and severe, as against CTCAE's numbers
    serious: Bools | None = None
    related: Bools | None = None
    fatal: Bools | None = None
    stopped_treatment: Bools | None = None
    emergent: Bools | None = None  # the data's own flag; after the cut, what the tables count

    def __len__(self) -> int:
        return len(self.patient)

    def take(self, rows: Ints | Bools) -> Self:
        columns = {each.name: getattr(self, each.name) for each in fields(self)}
        taken: dict[str, Any] = {
            name: value[rows] for name, value in columns.items() if isinstance(value, np.ndarray)
        }
        taken |= {name: value.take(rows) for name, value in columns.items() if isinstance(value, Labels)}
        return replace(self, **taken)


@dataclass(frozen=True, eq=False)
class Disposition:
    """One entry a patient. None stands for a column that the data lack."""

    treated: Bools | None = None
    received: Labels | None = None  # an arm's name; blank is as randomised
    first_dose: Floats | None = None
    last_dose: Floats | None = None
    stop_reason: Labels | None = None  # blank while on treatment
    leave_reason: Labels | None = None  # blank while in the study
    left: Floats | None = None  # the study
    death_cause: Labels | None = None
    dosing_tells_arm: bool = False  # as where one arm has no doses, or a fixed number

    def first_dose_or(self, entry: Floats) -> Floats:
        """A patient with no first dose counts from entry."""
        if self.first_dose is None:
            return entry
        return np.where(np.isnan(self.first_dose), entry, self.first_dose)


@dataclass(frozen=True, eq=False)
class AlreadyReported:
    """Which of this trial's records the previous transfer held by its cut-off."""

    cutoff: date
    patients: Bools
    deaths: Bools
    serious: Bools | None = None  # for each event; None if either transfer does not say


def means_death(reason: str) -> bool:
    return matches("(patient|subject|participant)?(death|died|dead|deceased).*", reason)


def means_completed(reason: str) -> bool:
    return matches(
        "(treatment|study|protocol)?(complete[ds]?|completion|finished).*", reason
    ) and not matches(".*(respon|remission|withdr).*", reason)


def means_lost(reason: str) -> bool:
    return matches(LOST_WORDS, reason)
