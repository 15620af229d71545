"""The result of an interim analysis: plain values and arrays, with no reference to the file."""

from dataclasses import asdict, dataclass
from typing import Annotated, Any

import numpy as np

from trialtool.descriptions import (
    baseline_dict,
    group_dicts,
    landmark_dict,
    pfs_outcomes_dict,
    still_to_come_dict,
    subgroups_dict,
)
from trialtool.imputation.result import BIASED, Imputation
from trialtool.imputation.tipping import Tipping
from trialtool.models.checks import ModelChecks
from trialtool.models.effect_check import EffectCheck
from trialtool.models.protocol import OutcomeModel
from trialtool.monitoring.contact_lag import ContactLag
from trialtool.monitoring.harm_margin import harm_margin
from trialtool.monitoring.interim import Monitoring
from trialtool.plan import Plan
from trialtool.registry import FRAILTY, MODELS
from trialtool.summaries.adverse_events import safety_dict
from trialtool.summaries.conduct import conduct_dict
from trialtool.summaries.worth import worth
from trialtool.support.stored import AsKind
from trialtool.survival.estimates import estimate_dict
from trialtool.survival.kaplan_meier import numbers_at_risk
from trialtool.survival.observed import Observed
from trialtool.trial.arms import ByContrast, Contrast, contrasts_of
from trialtool.trial.cut import POOLED_ARM, Cohort
from trialtool.trial.endpoints import PFS, SURVIVAL
from trialtool.trial.safety_cut import SafetyCohort
from trialtool.trial.trial import Source


@dataclass(frozen=True, eq=False)
class Analysis:
    """Whatever differs by arm is in a `ByArm` or a `ByContrast`, and no text names an arm."""

    trial_name: str
    sources: tuple[Source, ...]
    file_notes: tuple[str, ...]  # how the file was read. Not in `to_dict`, which no file's form may change
    notes: tuple[str, ...]  # on the patients and the model
    plan: Plan
    cohort: Cohort
    horizon: float
    endpoints: dict[str, Observed]
    model: Annotated[OutcomeModel, AsKind(MODELS)] | None = None
    checks: ModelChecks | None = None
    problem: str | None = None  # why there is no model, or no imputation
    imputations: tuple[Imputation, ...] = ()
    refits: int = 0
    failed_refits: int = 0
    tipping: ByContrast[Tipping] | None = None
    monitoring: Monitoring | None = None
    safety: SafetyCohort | None = None
    contact_lag: ContactLag | None = None
    fit_seconds: float = 0.0
    total_seconds: float = 0.0
    roles: tuple[tuple[str, str], ...] = ()  # the trial's. Like `file_notes`, not in `to_dict`
    model_kind: str = FRAILTY  # fitted or tried. Results stored without it are all of the frailty model
    forecast_kind: str = FRAILTY  # differs where that model could give no forecast
    effect_check: EffectCheck | None = None

    @property
    def contrasts(self) -> tuple[Contrast, ...]:
        """Empty in a blinded run."""
        return contrasts_of(self.cohort.arms)

    @property
    def observed(self) -> Observed:
        """Overall survival."""
        return self.endpoints[SURVIVAL]

    @property
    def main_imputation(self) -> Imputation | None:
        """The first that gives a hazard ratio."""
        return next((each for each in self.imputations if each.gives_hazard_ratio), None)

    @property
    def keeps_effect(self) -> bool:
        """False where the model failed the check of its treatment effect."""
        return self.effect_check is None or self.effect_check.passed

    @property
    def has_conduct(self) -> bool:
        """Whether the data or the plan say anything of how the trial is run."""
        if self.safety is None:
            return False
        has_late_reports = self.safety.news is not None and self.safety.news.late_deaths is not None
        planned = self.plan.conduct.planned_patients or self.plan.conduct.planned_end
        return self.safety.has_records or has_late_reports or bool(planned)

    @property
    def other_endpoints(self) -> dict[str, Observed]:
        return {key: each for key, each in self.endpoints.items() if key != SURVIVAL}

    def to_dict(self) -> dict[str, Any]:
        """What `trialtool analyse --json` prints. A value that cannot be estimated is None."""
        cohort, groups = self.cohort, group_dicts(self.cohort)
        values = {
            "cutoff": cohort.cutoff.isoformat() if cohort.cutoff else None,
            "seed": self.plan.seed,
            "preset": self.plan.preset,
            **groups[POOLED_ARM],
            "patients_left_out": cohort.left_out,
            "horizon": self.horizon,
            "arms": [{"name": arm} | groups[arm] | self._curves(arm) for arm in cohort.arms],
            "baseline": baseline_dict(cohort, self.plan),
            "model": {"kind": self.model_kind} | self._model(),
            "comparisons": [self._comparison(contrast) for contrast in self.contrasts],
        }
        if not self.contrasts:
            values["monitoring"] = self._monitoring(None)
            values[PFS] = {"monitoring": self._monitoring(None, PFS)}
        elif self.monitoring:
            values["amendments"] = [each.to_dict() for each in self.monitoring.amendments]
            values["dropped_arms"] = [each.to_dict() for each in self.monitoring.dropped]
        if self.safety and self.safety.events is not None:
            values["safety"] = safety_dict(cohort, self.safety)
        if self.safety and self.has_conduct:
            values["conduct"] = conduct_dict(cohort, self.safety)
        return values | {
            "problem": self.problem,
            "notes": list(self.notes),
            "seconds": {"fit": self.fit_seconds, "total": self.total_seconds},
        }

    def _monitoring(self, contrast: Contrast | None, endpoint: str = SURVIVAL) -> dict[str, Any] | None:
        if self.monitoring is None or endpoint not in self.monitoring.endpoints:
            return None
        progress, margin = self.monitoring.endpoints[endpoint][contrast], self.monitoring.settings.harm_margin
        if margin and contrast and endpoint == SURVIVAL:
            return progress.to_dict() | {"harm_margin": harm_margin(progress, margin).to_dict()}
        return progress.to_dict()

    def _curves(self, arm: str) -> dict[str, Any]:
        values, member = self._curve(self.observed, arm), self.cohort.arm == self.cohort.arms.index(arm)
        for key, each in self.other_endpoints.items():
            values[key] = {"events": int(each.endpoint.event[member].sum()), **self._curve(each, arm)}
        if pfs := self.endpoints.get(PFS):
            values[PFS]["outcomes"] = pfs_outcomes_dict(self.cohort, pfs.endpoint, arm)
        if self.checks:
            values["model_fit"] = self.checks.arm_dict(arm)
        if self.effect_check:
            values["implied_deaths"] = self.effect_check.deaths[arm].expected
        return values

    def _curve(self, observed: Observed, arm: str) -> dict[str, Any]:
        times = observed.milestone_times(self.plan.milestones)
        followed = observed.endpoint.time[self.cohort.arm == self.cohort.arms.index(arm)]
        return {
            "rmst": {"time": observed.rmst_time} | estimate_dict(observed.rmst[arm], "estimate"),
            "median": asdict(observed.median(arm)),
            "milestones": [
                {"time": time, "at_risk": int(count)} | asdict(observed.rate_at(arm, time))
                for time, count in zip(times, numbers_at_risk(followed, np.array(times)), strict=True)
            ],
        }

    def _model(self) -> dict[str, Any]:
        if self.model is None:
            empty = dict.fromkeys(["theta", "alpha", "penalised_loglik"])
            return {"converged": False, "message": self.problem, **empty, "relapse": {}, "death": {}}
        return {
            "converged": True,
            **self.model.to_dict(),
            "refits": self.refits,
            "failed_refits": self.failed_refits,
        }

    def _comparison(self, contrast: Contrast) -> dict[str, Any]:
        comparison = {
            "arm": contrast.arm,
            "control": contrast.reference,
            **self._compared(self.observed, contrast),
            "imputed": {each.method: _imputed(each, contrast) for each in self.imputations},
            "monitoring": self._monitoring(contrast),
            "contact_lag": self.contact_lag.to_dict(contrast) if self.contact_lag else None,
        }
        for key, each in self.other_endpoints.items():
            comparison[key] = {
                "events": each.test[contrast].events,
                **self._compared(each, contrast),
                "monitoring": self._monitoring(contrast, key),
            }
        if (main := self.main_imputation) and self.observed.log_hr[contrast]:
            comparison["still_to_come"] = still_to_come_dict(self.cohort, self.plan, contrast, main.horizon)
        if self.effect_check and (gap := self.effect_check.gaps[contrast]):
            comparison["effect_check"] = {"gap": gap.value, "limit": gap.limit, "passed": gap.passed}
        if self.tipping and (side := self.plan.imputation.tipping_point):
            arm, curve = self.tipping[contrast].varying(side, contrast)
            comparison["tipping_point"] = {
                "arm": arm if curve else None,
                "factor": curve.factor if curve else None,
            }
        return comparison

    def _compared(self, observed: Observed, contrast: Contrast) -> dict[str, Any]:
        return {
            "observed": _observed(observed, contrast),
            **_augmented(self.cohort, observed, contrast),
            "subgroups": subgroups_dict(self.cohort, self.plan, observed.endpoint, contrast),
            "landmark": landmark_dict(self.cohort, observed.endpoint, contrast),
        }


def _observed(observed: Observed, contrast: Contrast) -> dict[str, Any]:
    test, trend = observed.test[contrast], observed.trend[contrast]
    return estimate_dict(observed.log_hr[contrast], "log_hr") | {
        "logrank_z": test.z,
        "logrank_chi2": test.chi2,
        "logrank_p": test.p,
        "proportional_hazards_p": trend.p if trend else None,
        "rmst": {"time": observed.rmst_time}
        | estimate_dict(observed.rmst_difference[contrast], "difference"),
    }


def _augmented(cohort: Cohort, observed: Observed, contrast: Contrast) -> dict[str, Any]:
    """Nothing for a result that was stored before there was such a test."""
    if observed.augmentation is None:
        return {}
    test = observed.augmentation.tests[contrast]
    if test is None:
        return {"augmented": None}
    numbers = {"z": test.z, "p": test.p, "variance_ratio": test.variance_ratio}
    gain = {"worth": asdict(worth(test, cohort, observed.endpoint, contrast))}
    return {"augmented": estimate_dict(test.log_hr, "log_hr") | numbers | gain}


def _imputed(imputation: Imputation, contrast: Contrast) -> dict[str, Any]:
    values = estimate_dict(imputation.log_hr[contrast], "log_hr")
    if not imputation.gives_hazard_ratio:
        values["log_hr_label"] = BIASED
    return values | {
        "rmst": {"time": imputation.rmst_time}
        | estimate_dict(imputation.rmst_difference[contrast], "difference"),
        "horizon": imputation.horizon,
        "deaths": imputation.deaths_in(contrast),
        "arms": {
            arm: {
                "observed_deaths": imputation.observed_deaths[arm],
                "imputed_deaths": imputation.imputed_deaths[arm],
                "rmst": estimate_dict(imputation.rmst[arm], "estimate"),
            }
            for arm in (contrast.reference, contrast.arm)
        },
        "m": imputation.m,
        "bootstraps": imputation.bootstraps,
    }
