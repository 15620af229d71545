"""The result of an interim analysis: plain values and arrays, with no reference to the file."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from trialtool.imputation.impute import Imputation
from trialtool.imputation.tipping import TippingPoint
from trialtool.models.frailty.checks import ModelChecks
from trialtool.models.frailty.model import JointModel
from trialtool.monitoring.interim import Monitoring
from trialtool.plan import Plan
from trialtool.survival.estimates import Estimate, SurvivalCurve
from trialtool.survival.kaplan_meier import KaplanMeier
from trialtool.survival.logrank import LogRank
from trialtool.trial.cut import Cohort
from trialtool.trial.trial import Source

BIASED = "as published, biased"


@dataclass(frozen=True)
class Observed:
    """One arm against control, on the observed data alone."""

    log_hr: Estimate | None  # None: not estimable
    logrank: LogRank
    rmst_difference: Estimate
    trend: Estimate | None  # the log hazard ratio's change for each year


@dataclass(frozen=True, eq=False)
class Analysis:
    """Arms are known by their position in `cohort.arms`; comparison i is of arm i + 1 against arm 0."""

    trial_name: str
    sources: tuple[Source, ...]
    file_notes: tuple[str, ...]  # how the file was read. Not in `to_dict`, which no file's form may change
    notes: tuple[str, ...]  # on the patients and the model; they name no arm
    plan: Plan
    cohort: Cohort
    horizon: float
    rmst_time: float
    curves: tuple[KaplanMeier, ...]
    rmst: tuple[Estimate, ...]
    observed: tuple[Observed, ...]
    model: JointModel | None = None
    checks: ModelChecks | None = None
    problem: str | None = None  # why there is no model, or no imputation
    imputations: tuple[Imputation, ...] = ()
    refits: int = 0
    failed_refits: int = 0
    tipping: tuple[TippingPoint | None, ...] = ()
    monitoring: Monitoring | None = None
    fit_seconds: float = 0.0
    total_seconds: float = 0.0

    def deaths_in(self, comparison: int) -> int:
        """Observed, in its two arms."""
        return int(self.cohort.died[np.isin(self.cohort.arm, (0, comparison + 1))].sum())

    def followed_curve(self, arm: int) -> SurvivalCurve:
        """An arm's Kaplan-Meier curve, carried to the end of its follow-up."""
        curve = self.curves[arm]
        return curve.at(np.append(curve.time, self.cohort.time[self.cohort.arm == arm].max()))

    def to_dict(self) -> dict[str, Any]:
        """What `trialtool analyse --json` prints. A value that cannot be estimated is None."""
        cohort = self.cohort
        return {
            "cutoff": cohort.cutoff and cohort.cutoff.isoformat(),
            "seed": self.plan.seed,
            "preset": self.plan.preset,
            "patients": len(cohort),
            "deaths": int(cohort.died.sum()),
            "relapses": len(cohort.relapse_time),
            "horizon": self.horizon,
            "arms": [self._arm(arm) for arm in range(len(cohort.arms))],
            "model": self._model(),
            "comparisons": [self._comparison(index) for index in range(len(self.observed))],
            **({} if self.observed else {"monitoring": self._monitoring(0)}),
            "problem": self.problem,
            "notes": list(self.notes),
            "seconds": {"fit": self.fit_seconds, "total": self.total_seconds},
        }

    def _monitoring(self, index: int) -> dict[str, Any] | None:
        return self.monitoring.progress[index].to_dict() if self.monitoring else None

    def _arm(self, arm: int) -> dict[str, Any]:
        cohort, member = self.cohort, self.cohort.arm == arm
        return {
            "name": cohort.arms[arm],
            "patients": int(member.sum()),
            "deaths": int(cohort.died[member].sum()),
            "relapses": int(member[cohort.relapse_patient].sum()),
            "rmst": {"time": self.rmst_time} | estimate_dict(self.rmst[arm], "estimate"),
        }

    def _model(self) -> dict[str, Any]:
        model = self.model
        if model is None:
            empty = dict.fromkeys(["theta", "alpha", "penalised_loglik"])
            return {"converged": False, "message": self.problem, **empty, "relapse": {}, "death": {}}
        return {
            "converged": True,
            "theta": model.theta,
            "log_theta_se": model.log_theta and model.log_theta.se,
            "alpha": model.alpha and model.alpha.value,
            "alpha_se": model.alpha and model.alpha.se,
            "penalised_loglik": model.penalised_loglik,
            "effective_parameters": float(model.degrees_of_freedom.sum()),
            "relapses": "first" if model.structure.first_only else "all",
            "relapse": {name: estimate_dict(each, "estimate") for name, each in model.relapse_terms.items()},
            "death": {name: estimate_dict(each, "estimate") for name, each in model.death_terms.items()},
            "refits": self.refits,
            "failed_refits": self.failed_refits,
        }

    def _comparison(self, index: int) -> dict[str, Any]:
        observed = self.observed[index]
        comparison = {
            "arm": self.cohort.arms[index + 1],
            "control": self.cohort.arms[0],
            "observed": estimate_dict(observed.log_hr, "log_hr")
            | {
                "logrank_chi2": observed.logrank.chi2,
                "logrank_p": observed.logrank.p,
                "proportional_hazards_p": observed.trend and observed.trend.p,
                "rmst": {"time": self.rmst_time} | estimate_dict(observed.rmst_difference, "difference"),
            },
            "imputed": {each.method: _imputed(each, index) for each in self.imputations},
            "monitoring": self._monitoring(index),
        }
        if self.tipping:
            tipping = self.tipping[index]
            comparison["tipping_point"] = {
                "arm": tipping and self.cohort.arms[tipping.varied],
                "factor": tipping and tipping.factor,
            }
        return comparison


def estimate_dict(estimate: Estimate | None, name: str) -> dict[str, Any]:
    if estimate is None:
        return dict.fromkeys([name, "se", "p", "interval"])
    numbers = {name: estimate.value, "se": estimate.se, "p": estimate.p, "interval": list(estimate.interval)}
    if estimate.monte_carlo_error is None:
        return numbers
    return numbers | {
        "df": estimate.df if math.isfinite(estimate.df) else None,
        "missing_information": estimate.missing_information,
        "monte_carlo_error": estimate.monte_carlo_error,
    }


def _imputed(imputation: Imputation, index: int) -> dict[str, Any]:
    label = {"log_hr_label": BIASED} if imputation.method == "mean" else {}
    return (
        estimate_dict(imputation.log_hr[index], "log_hr")
        | label
        | {
            "rmst": {"time": imputation.rmst_time}
            | estimate_dict(imputation.rmst_difference[index], "difference"),
            "horizon": imputation.horizon,
            "deaths": imputation.deaths_in(index),
            "m": imputation.m,
            "bootstraps": imputation.bootstraps,
        }
    )
