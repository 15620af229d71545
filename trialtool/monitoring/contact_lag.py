"""Whether deaths are heard of sooner than survival is, in a trial whose arms are seen at different intervals.

The living are censored at their last contact, but a death counts at once. The arm that is seen less often then loses
more of its survivors' time, and looks worse. Neither the lag nor the unequal visits do this alone.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import ndtri

from trialtool.support.arrays import Floats
from trialtool.survival.estimates import estimate_dict
from trialtool.survival.logrank import logrank
from trialtool.survival.observed import Observed
from trialtool.trial.arms import ByArm, Contrast
from trialtool.trial.cut import Cohort
from trialtool.trial.durations import years_to_cutoff
from trialtool.trial.trial import DAYS_A_YEAR

_UNEQUAL_VISITS_Z = float(ndtri(1 - 0.001 / 2))
_EARLY_DEATHS_Z = float(ndtri(1 - 0.05))


@dataclass(frozen=True, eq=False)
class ContactLag:
    silence: ByArm[float]  # the median years from a living patient's last contact to the cut-off
    presumed: Observed  # survival, with those still followed taken to be alive at the cut-off

    def to_dict(self, contrast: Contrast) -> dict[str, Any]:
        return {
            "years_since_contact": {arm: self.silence[arm] for arm in (contrast.reference, contrast.arm)},
            "presumed_alive": estimate_dict(self.presumed.log_hr[contrast], "log_hr")
            | {"z": self.presumed.test[contrast].z},
        }


def lagging_silence(cohort: Cohort) -> ByArm[float] | None:
    """Each arm's median silence, where the data show both the unequal visits and the lag."""
    if cohort.entry is None or len(cohort.arms) < 2:
        return None
    since_entry, followed = years_to_cutoff(cohort), ~cohort.ended
    silence = np.round((since_entry - cohort.time) * DAYS_A_YEAR) / DAYS_A_YEAR
    by_arm = [silence[followed & (cohort.arm == code)] for code in range(len(cohort.arms))]
    medians = [float(np.median(each)) if len(each) else 0.0 for each in by_arm]
    # Visits come twice the median silence apart. A longer silence tells of dropout, not of the schedule.
    on_schedule = [each[each <= 2 * max(medians)] for each in by_arm]
    if not any(abs(_gap_z(*pair)) > _UNEQUAL_VISITS_Z for pair in combinations(on_schedule, 2)):
        return None
    if _recent_excess_z(cohort, since_entry - np.array(medians)[cohort.arm]) < _EARLY_DEATHS_Z:
        return None
    return ByArm.of(cohort.arms, medians)


def _gap_z(first: Floats, second: Floats) -> float:
    """The log-rank test that two arms' times since contact differ."""
    if not len(first) or not len(second):
        return 0.0
    both = np.concatenate([first, second])
    return logrank(both, np.ones(len(both), bool), np.arange(len(both)) < len(first)).z


def _recent_excess_z(cohort: Cohort, recent_from: Floats) -> float:
    """The log-rank test, within arms, that the hazard is higher in each patient's time after `recent_from`.

    That is the last stretch of the calendar, which most of the living are not followed through. If deaths were learnt
    of only at visits, they would thin out there as the follow-up does.
    """
    excess = variance = 0.0
    for code in range(len(cohort.arms)):
        time, died, start = (each[cohort.arm == code] for each in (cohort.time, cohort.died, recent_from))
        deaths, reaches = time[died], time > start
        at_risk = len(time) - np.sort(time).searchsorted(deaths)
        recent = np.sort(start[reaches]).searchsorted(deaths) - np.sort(time[reaches]).searchsorted(deaths)
        share = recent / at_risk
        excess += float((died & reaches).sum() - share.sum())
        variance += float(share @ (1 - share))
    return excess / variance**0.5 if variance > 0 else 0.0
