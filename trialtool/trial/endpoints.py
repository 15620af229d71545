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
    """The sponsor's, or else the earlier of relapse and death."""
    if not len(cohort.relapse_time):
        return None
    if given := cohort.given_pfs:
        return Endpoint(RELAPSE_OR_DEATH, given.day / DAYS_A_YEAR, given.event)
    time, event = relapse_or_death(cohort.first_relapse, cohort.relapse_end, cohort.time, cohort.died)
    return Endpoint(RELAPSE_OR_DEATH, time, event)


def relapse_or_death(relapse: Floats, relapse_end: Floats, time: Floats, died: Bools) -> tuple[Floats, Bools]:
    """The living are censored where relapse follow-up stops. A later death counts: few die on the day of a scan."""
    return np.minimum(relapse, np.where(died, time, relapse_end)), np.isfinite(relapse) | died
