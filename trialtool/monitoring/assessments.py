"""What a forecast of PFS assumes about the assessments for relapse, such as scans.

A relapse counts on its recorded date, so that is the date which is modelled and forecast. Where it is the date of a
scan, a patient who is waiting for the next one is known to have no such date yet. That is how a death stands where
deaths are reported between visits, and the same reasoning finds it. So does that for dropout find the patients whose
assessments have stopped.
"""

from dataclasses import dataclass, replace

import numpy as np

from trialtool.monitoring.assumptions import Rate, assumptions_of
from trialtool.settings.monitoring import MonitoringSettings
from trialtool.support.arrays import Bools, Floats
from trialtool.trial.cut import Cohort
from trialtool.trial.endpoints import Endpoint, progression_free_survival

_LEAST_YEARS_OVERDUE = 0.5


@dataclass(frozen=True, eq=False)
class Assessments:
    pfs: Endpoint  # with those still assessed free of relapse for as long as one would have been recorded
    going_on: Bools  # who is still assessed
    stopping: Rate  # of assessments, in patients who stay in the trial
    until: Floats  # years from entry for which each patient's relapses are known

    @staticmethod
    def of(cohort: Cohort, since_entry: Floats, dropout: Rate, settings: MonitoringSettings) -> "Assessments":
        pfs = progression_free_survival(cohort)
        assert pfs is not None
        last = pfs.time if cohort.given_pfs else np.minimum(cohort.relapse_end, pfs.time)
        overdue = _overdue_after((since_entry - last)[~pfs.event & ~cohort.ended], since_entry - cohort.time)
        while_assessed = pfs.event & (pfs.time - last <= overdue)
        ended = cohort.ended | (cohort.first_relapse < np.inf)
        as_survival = replace(
            cohort, time=np.where(while_assessed, pfs.time, last), died=while_assessed, lost=ended
        )
        alike = {"lost_after": overdue, "dropout_rate": None, "target_patients": len(cohort)}
        found = assumptions_of(as_survival, since_entry, len(cohort), settings.changed(alike))
        until = found.presuming_alive(as_survival, since_entry).time
        return Assessments(
            replace(pfs, time=np.maximum(pfs.time, until)),
            found.still_followed(since_entry - last, as_survival.ended),
            replace(found.dropout, value=max(found.dropout.value - dropout.value, 0.0)),
            until,
        )

    def carried_on(self, cohort: Cohort) -> Cohort:
        """With follow-up for relapse, and so for survival, as far as it is known."""
        if (self.until <= cohort.relapse_end).all():
            return cohort
        return replace(
            cohort,
            time=np.maximum(cohort.time, self.until),
            relapse_end=np.maximum(cohort.relapse_end, self.until),
        )


def _overdue_after(unassessed: Floats, silence: Floats) -> float:
    """Twice the time between assessments. The most recent quarter give it, since the rest may have stopped."""
    if not len(unassessed):
        return _LEAST_YEARS_OVERDUE
    return max(8 * float(np.quantile(unassessed, 0.25) - silence.min()), _LEAST_YEARS_OVERDUE)
