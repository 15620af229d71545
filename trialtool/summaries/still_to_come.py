"""Why later follow-up may differ from the observed: the relapsed who are alive, and a changing effect."""

from dataclasses import dataclass, replace

import numpy as np

from trialtool.survival.comparison import Comparer
from trialtool.survival.estimates import Estimate
from trialtool.trial.arms import ByArm, Contrast
from trialtool.trial.cut import Cohort
from trialtool.trial.endpoints import overall_survival


@dataclass(frozen=True)
class Living:
    """Patients last seen alive before the horizon: those whose deaths are imputed."""

    patients: int
    relapsed: int

    @property
    def share_relapsed(self) -> float:
        return self.relapsed / self.patients if self.patients else 0.0


@dataclass(frozen=True)
class EarlyAndLate:
    """The observed log hazard ratio up to the median time of the deaths, and after it."""

    split: float
    early: Estimate | None
    late: Estimate | None


def living_by_arm(cohort: Cohort, horizon: float) -> ByArm[Living]:
    living = ~cohort.died & (cohort.time < horizon)
    patients, relapsed = (
        np.bincount(cohort.arm[rows], minlength=len(cohort.arms)).tolist()
        for rows in (living, living & (cohort.relapse_counts > 0))
    )
    return ByArm.of(cohort.arms, map(Living, patients, relapsed))


def early_and_late(cohort: Cohort, comparer: Comparer, contrast: Contrast) -> EarlyAndLate:
    """Each period's Cox model counts that period's deaths alone, against everyone then at risk."""
    survival, pair = overall_survival(cohort), comparer.pair(contrast)
    own = survival.take(pair.rows)
    split = float(np.median(own.time[own.event]))
    early, late = (
        pair.log_hr(replace(survival, event=survival.event & period))
        for period in (survival.time <= split, survival.time > split)
    )
    return EarlyAndLate(split, early, late)
