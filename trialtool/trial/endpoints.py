"""An endpoint: each patient's time, and whether it ends in the event."""

from dataclasses import dataclass

from trialtool.support.arrays import Bools, Floats, Ints
from trialtool.trial.cut import Cohort

SURVIVAL = "os"  # its key among the endpoints
DEATH = "death"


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
