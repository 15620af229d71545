"""An endpoint: each patient's time, and whether it ends in the event."""

from dataclasses import dataclass

import numpy as np

from trialtool.support.arrays import Bools, Floats, Ints
from trialtool.trial.cut import Cohort
from trialtool.trial.trial import DAYS_A_YEAR

SURVIVAL, PFS = "os", "pfs"  # their keys among the endpoints
DEATH, RELAPSE_OR_DEATH = "death", "relapse or death"


@dataclass(frozen=True, eq=False)
class Endpoint:
    name: str  # of the event, as in "the hazard ratio for death"
    time: Floats  # years from entry
    event: Bools

    def take(self, rows: Ints | Bools | slice) -> "Endpoint":
        return Endpoint(self.name, self.time[rows], self.event[rows])

    def censored_at(self, horizon: float) -> "Endpoint":
        return Endpoint(self.name, self.time.clip(max=horizon), self.event & (self.time <= horizon))


def overall_survival(cohort: Cohort) -> Endpoint:
    return Endpoint(DEATH, cohort.time, cohort.died)


def progression_free_survival(cohort: Cohort) -> Endpoint | None:
    """The sponsor's, or else the earlier of relapse and death, censored where relapse follow-up stops."""
    if not len(cohort.relapse_time):
        return None
    if given := cohort.given_pfs:
        return Endpoint(RELAPSE_OR_DEATH, given.day / DAYS_A_YEAR, given.event)
    first = cohort.first_relapse
    died_in_follow_up = cohort.died & (cohort.relapse_end >= cohort.time)
    event = np.isfinite(first) | died_in_follow_up
    return Endpoint(RELAPSE_OR_DEATH, np.minimum(first, cohort.relapse_end), event)
