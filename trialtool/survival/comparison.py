"""The treatment comparison that every data set gets, whether observed, completed or forecast."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from trialtool.support.arrays import Bools, Floats, Ints
from trialtool.support.errors import InputError, ModelError
from trialtool.survival.cox import CoxFit, cox
from trialtool.survival.estimates import Estimate
from trialtool.survival.kaplan_meier import KaplanMeier, kaplan_meier
from trialtool.survival.logrank import LogRank, logrank
from trialtool.survival.proportional import hazard_ratio_trend
from trialtool.trial.arms import ByArm, ByContrast, Contrast
from trialtool.trial.cut import Cohort
from trialtool.trial.endpoints import Endpoint
from trialtool.trial.factors import Factors, refuse_measured_strata, strata_codes
from trialtool.trial.terms import arm_terms, blank_notes, covariate_terms, refuse_collinear, term_matrix

_DEATHS_A_TERM = 5


@dataclass(frozen=True, eq=False)
class Pair:
    """The patients of one contrast. Its methods take an endpoint of all the comparer's patients."""

    rows: Ints | slice
    in_arm: Bools
    strata: Ints | None
    adjustment: Floats | None  # (terms, patients)

    def formal_test(self, endpoint: Endpoint) -> LogRank:
        """The one source of z and information: for the report, the boundaries and the forecast."""
        return logrank(endpoint.time[self.rows], endpoint.event[self.rows], self.in_arm, self.strata)

    def cox_fit(self, endpoint: Endpoint) -> CoxFit:
        return cox(endpoint.time[self.rows], endpoint.event[self.rows], self._terms, self.strata)

    def log_hr(self, endpoint: Endpoint) -> Estimate | None:
        return self.cox_fit(endpoint).estimate()

    @cached_property
    def _terms(self) -> Floats:
        arm = np.where(self.in_arm, 0.5, -0.5)[None]
        return arm if self.adjustment is None else np.concatenate([arm, self.adjustment])

    def trend(self, endpoint: Endpoint, fit: CoxFit) -> Estimate | None:
        own = endpoint.take(self.rows)
        return hazard_ratio_trend(own.time, own.event, self._terms, self.strata, fit)


@dataclass(frozen=True, eq=False)
class Comparer:
    """What the comparison needs of each patient, apart from the endpoint."""

    arms: tuple[str, ...]
    arm: Ints
    strata: Ints | None = None
    adjustment: Floats | None = None  # (terms, patients)
    notes: tuple[str, ...] = ()

    @staticmethod
    def of(cohort: Cohort, factors: Factors) -> "Comparer":
        refuse_measured_strata(cohort, factors)
        strata = strata_codes(cohort, factors.strata) if factors.strata else None
        comparer = Comparer(cohort.arms, cohort.arm, strata)
        if not factors.adjust:
            return comparer
        try:
            terms = arm_terms(cohort) + covariate_terms(cohort, factors.adjust, factors.categorical)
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

    def take(self, rows: Ints | Bools | slice) -> "Comparer":
        return Comparer(
            self.arms,
            self.arm[rows],
            None if self.strata is None else self.strata[rows],
            None if self.adjustment is None else self.adjustment[:, rows],
        )

    def members(self, *arms: str) -> Bools:
        member: Bools = self.arm == self.arms.index(arms[0])
        for arm in arms[1:]:
            member |= self.arm == self.arms.index(arm)
        return member

    def pair(self, contrast: Contrast) -> Pair:
        if contrast not in self._pairs:
            rows = (
                slice(None)
                if len(self.arms) == 2
                else np.flatnonzero(self.members(contrast.arm, contrast.reference))
            )
            both = self.take(rows)
            self._pairs[contrast] = Pair(rows, both.members(contrast.arm), both.strata, both.adjustment)
        return self._pairs[contrast]

    def log_hrs(self, endpoint: Endpoint) -> ByContrast[Estimate | None]:
        return ByContrast.each(self.arms, lambda contrast: self.pair(contrast).log_hr(endpoint))

    def curves(self, endpoint: Endpoint) -> ByArm[KaplanMeier]:
        return ByArm(
            {arm: kaplan_meier(endpoint.time[rows], endpoint.event[rows]) for arm, rows in self._rows.items()}
        )

    # Kept, since every completed data set has the same patients.
    @cached_property
    def _rows(self) -> dict[str, Ints]:
        return {arm: np.flatnonzero(self.members(arm)) for arm in self.arms}

    @cached_property
    def _pairs(self) -> dict[Contrast, Pair]:
        return {}


def differences(by_arm: ByArm[Estimate]) -> ByContrast[Estimate]:
    """Each arm's estimate less the first's. The arms are independent, so their variances add."""

    def difference(contrast: Contrast) -> Estimate:
        own, reference = by_arm[contrast.arm], by_arm[contrast.reference]
        return Estimate(own.value - reference.value, float(np.hypot(own.se, reference.se)))

    return ByContrast.each(tuple(by_arm), difference)
