"""The treatment comparison that every data set gets, observed or completed: each arm against the first."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from trialtool.support.arrays import Bools, Floats, Ints
from trialtool.support.errors import InputError, ModelError
from trialtool.survival.cox import cox
from trialtool.survival.estimates import Estimate
from trialtool.survival.kaplan_meier import KaplanMeier, kaplan_meier
from trialtool.survival.logrank import LogRank, hazard_ratio_trend, logrank
from trialtool.trial.cut import Cohort
from trialtool.trial.terms import (
    arm_terms,
    blank_notes,
    covariate_terms,
    refuse_collinear,
    strata_codes,
    term_matrix,
)

_DEATHS_A_TERM = 5


@dataclass(frozen=True, eq=False)
class Comparer:
    """What the comparison needs of each patient, apart from their survival."""

    arms: int
    arm: Ints
    strata: Ints | None = None
    adjustment: Floats | None = None  # (terms, patients)
    notes: tuple[str, ...] = ()

    @staticmethod
    def of(
        cohort: Cohort,
        strata: Sequence[str] = (),
        adjust: Sequence[str] = (),
        categorical: Sequence[str] = (),
    ) -> "Comparer":
        comparer = Comparer(len(cohort.arms), cohort.arm, strata_codes(cohort, strata) if strata else None)
        if not adjust:
            return comparer
        try:
            terms = arm_terms(cohort) + covariate_terms(cohort, adjust, categorical)
            matrix = term_matrix(cohort, terms)
            refuse_collinear(terms, matrix)
        except ModelError as error:
            raise InputError(f"The Cox model cannot be adjusted as asked. {error}") from None
        notes = blank_notes(terms)
        if cohort.died.sum() < _DEATHS_A_TERM * len(terms):
            notes += (
                f"The adjusted Cox model has {len(terms)} terms, with under {_DEATHS_A_TERM} deaths for each, so its "
                "hazard ratio is unreliable. Adjust for less, or stratify instead.",
            )
        return replace(comparer, adjustment=matrix[len(cohort.arms) - 1 :], notes=notes)

    def take(self, rows: Ints) -> "Comparer":
        return Comparer(
            self.arms,
            self.arm[rows],
            None if self.strata is None else self.strata[rows],
            None if self.adjustment is None else self.adjustment[:, rows],
        )

    def log_hr(self, arm: int, time: Floats, died: Bools) -> Estimate | None:
        rows = self._pair(arm)
        terms = (self.arm[rows] == arm)[None] - 0.5
        if self.adjustment is not None:
            terms = np.concatenate([terms, self.adjustment[:, rows]])
        return cox(time[rows], died[rows], terms, self._strata(rows)).estimate()

    def logrank(self, arm: int, time: Floats, died: Bools) -> LogRank:
        rows = self._pair(arm)
        return logrank(time[rows], died[rows], self.arm[rows] == arm, self._strata(rows))

    def trend(self, arm: int, time: Floats, died: Bools, log_hr: float) -> Estimate | None:
        rows = self._pair(arm)
        return hazard_ratio_trend(time[rows], died[rows], self.arm[rows] == arm, self._strata(rows), log_hr)

    def curves(self, time: Floats, died: Bools) -> tuple[KaplanMeier, ...]:
        return tuple(kaplan_meier(time[self.arm == arm], died[self.arm == arm]) for arm in range(self.arms))

    def _pair(self, arm: int) -> Bools | slice:
        return slice(None) if self.arms == 2 else (self.arm == 0) | (self.arm == arm)

    def _strata(self, rows: Bools | slice) -> Ints | None:
        return None if self.strata is None else self.strata[rows]


def difference(first: Estimate, second: Estimate) -> Estimate:
    """Of two independent estimates."""
    return Estimate(first.value - second.value, float(np.hypot(first.se, second.se)))
