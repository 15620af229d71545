"""What the augmented test's precision is worth, in events and in follow-up."""

from dataclasses import dataclass

import numpy as np

from trialtool.survival.augmented import Augmented
from trialtool.trial.arms import Contrast
from trialtool.trial.cut import Cohort
from trialtool.trial.durations import years_to_cutoff
from trialtool.trial.endpoints import Endpoint

RECENT_MONTHS = 6
_FEWEST_RECENT = 5  # events, to give a rate


@dataclass(frozen=True)
class Worth:
    events: float  # that the log-rank test would need besides; below zero where the terms cost more than they give
    months: float | None  # for those to come, at the recent rate; None where there is no rate


def worth(test: Augmented, cohort: Cohort, endpoint: Endpoint, contrast: Contrast) -> Worth:
    extra = test.effective_events - test.events
    if cohort.entry is None:
        return Worth(extra, None)
    members = np.isin(cohort.arm, [cohort.arms.index(contrast.arm), cohort.arms.index(contrast.reference)])
    months_ago = 12 * (years_to_cutoff(cohort) - endpoint.time)
    recent = int((members & endpoint.event & (months_ago < RECENT_MONTHS)).sum())
    return Worth(extra, extra * RECENT_MONTHS / recent if recent >= _FEWEST_RECENT else None)
