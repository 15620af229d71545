"""The illness-death model in plain words and labelled estimates."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from trialtool.models.illness_death.structure import (
    DEATH_AFTER,
    DEATH_BEFORE,
    MEDIAN_PIECE,
    PIECES,
    RELAPSE,
    TRANSITIONS,
    Transitions,
)
from trialtool.models.summary import BaselineHazard, Coefficient, ModelSummary
from trialtool.support.arrays import Floats
from trialtool.survival.estimates import NORMAL_975, Estimate, estimate_dict, ratio_phrase
from trialtool.trial.arms import ByContrast
from trialtool.trial.cut import Cohort

_NAMES = "First relapse", "Death before relapse", "Death after relapse"
_KEYS = "relapse", "death", "death_after_relapse"
_TIMING = "Time to relapse, for each doubling"


def description(cohort: Cohort) -> str:
    form = (
        "The illness-death model has three hazards: of a first relapse, of death before it, and of death after it, "
        "which runs from the relapse and depends on how soon that came. Each is"
    )
    if not len(cohort.relapse_time):
        form = "Nobody has relapsed, so the illness-death model is of death alone. Its hazard is"
    form += " constant within pieces of time, and smoothed by a prior that lets a trend persist."
    if len(cohort.arms) > 1:
        form += " The arm's effect may drift from piece to piece."
    return form


@dataclass(frozen=True, eq=False)
class TransitionEstimates:
    """The fields are those of the fitted model."""

    transitions: Transitions
    parameters: Floats
    root: Floats
    events: Floats
    reach: Floats
    penalised_loglik: float

    def summary(self) -> ModelSummary:
        note = (
            "Each ratio is for one transition, so an arm's is not its overall effect on survival. An arm's ratio may "
            "drift with time, and is given at the median time of the transition's events."
        )
        return ModelSummary(
            finding=self._finding(),
            form=(
                "Illness-death model with piecewise-constant hazards and first relapses only. Estimates are "
                "posterior modes, with intervals from the normal approximation."
            ),
            hazards=tuple(map(self._hazard, self._modelled)),
            coefficients=tuple(row for each in self._modelled for row in self._coefficients(each)),
            coefficients_note=note if self.transitions.arms > 1 else "",
        )

    def to_dict(self) -> dict[str, Any]:
        """It has the frailty model's main keys too, so that a program finds them under either model."""
        values: dict[str, Any] = dict.fromkeys(["theta", "log_theta_se", "alpha", "alpha_se"])
        values |= {"penalised_loglik": self.penalised_loglik, "relapses": "first"}
        for transition, key in zip(TRANSITIONS, _KEYS, strict=True):
            terms = {}
            if transition in self._modelled:
                names = (term.name for term in self.transitions.terms)
                terms = dict(
                    zip(names, self._of_arms(transition) + self._of_covariates(transition), strict=True)
                )
                if transition == DEATH_AFTER:
                    terms["log time to relapse"] = self._timing(1.0)
            values[key] = {name: estimate_dict(each, "estimate") for name, each in terms.items()}
        return values

    @property
    def _modelled(self) -> tuple[int, ...]:
        return TRANSITIONS if self.transitions.has_relapses else (DEATH_BEFORE,)

    def _name(self, transition: int) -> str:
        return _NAMES[transition] if self.transitions.has_relapses else "Death"

    def _combination(self, transition: int, positions: list[int], weights: list[float]) -> Estimate:
        rows = self.root.reshape(*self.parameters.shape, -1)[transition, positions]
        value = self.parameters[transition, positions] @ weights
        return Estimate(float(value), float(np.linalg.norm(np.array(weights) @ rows)))

    def _of_arms(self, transition: int) -> list[Estimate]:
        return [
            self._combination(transition, [arm * PIECES + MEDIAN_PIECE, MEDIAN_PIECE], [1.0, -1.0])
            for arm in range(1, self.transitions.arms)
        ]

    def _of_covariates(self, transition: int) -> list[Estimate]:
        return [
            self._combination(transition, [position], [1 / term.scale])
            for position, term in enumerate(self.transitions.covariates, self.transitions.cells)
        ]

    def _timing(self, change_in_log: float) -> Estimate:
        return self._combination(DEATH_AFTER, [self.transitions.size - 1], [change_in_log])

    def _coefficients(self, transition: int) -> list[Coefficient]:
        form, part, rows = self.transitions, self._name(transition), []
        if arms := form.terms[: form.arms - 1]:
            names = [str(arms[0].reference), *(str(term.level) for term in arms)]
            rows.append(Coefficient(part, "", ByContrast.of(names, self._of_arms(transition))))
        for term, estimate in zip(form.covariates, self._of_covariates(transition), strict=True):
            rows.append(Coefficient(part, term.label, estimate, term.column))
        if transition == DEATH_AFTER:
            rows.append(Coefficient(part, _TIMING, self._timing(np.log(2))))
        return rows

    def _hazard(self, transition: int) -> BaselineHazard:
        form = self.transitions
        starts = form.starts[transition]
        starts = starts[: max(starts.searchsorted(self.reach[transition]), 1)]
        ends = np.append(starts[1:], self.reach[transition])
        pieces = [
            self._combination(transition, list(range(piece, form.cells, PIECES)), form.shares.tolist())
            for piece in range(len(starts))
        ]
        log_rate, se = np.repeat([(each.value, each.se) for each in pieces], 2, axis=0).T
        whose = "For an average patient"
        if transition == DEATH_AFTER:
            whose += " whose relapse came at the typical time"
        return BaselineHazard(
            title=f"Baseline hazard of {self._name(transition).lower()}",
            unit="Relapses a year" if transition == RELAPSE else "Deaths a year",
            clock="the relapse" if transition == DEATH_AFTER else "entry",
            note=f"{whose}; pointwise 95% band.",
            time=np.column_stack([starts, ends]).ravel(),
            rate=np.exp(log_rate),
            low=np.exp(log_rate - NORMAL_975 * se),
            high=np.exp(log_rate + NORMAL_975 * se),
        )

    def _finding(self) -> str:
        if not self.transitions.has_relapses:
            return "Nobody has relapsed, so the model is reduced to death alone."
        relapses, before, after = self.events
        return (
            f"Illness-death model: of {before + after:,.0f} deaths, {after:,.0f} came among the {relapses:,.0f} "
            "patients known to have relapsed. Twice as long a time to relapse multiplies the death hazard after it "
            f"by about {ratio_phrase(self._timing(np.log(2)))}."
        )
