"""The reference analyses, as this installation computes them. The names are those of expected.csv."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from trialtool.analysis import analyse
from trialtool.importing.loading import load
from trialtool.imputation.pooling import rubin
from trialtool.jobs import Job
from trialtool.models.frailty.model import RELAPSE_EFFECT, JointModel
from trialtool.models.frailty.outcome import FrailtyModel
from trialtool.models.frailty.prediction import Predictor
from trialtool.models.histories import Histories
from trialtool.plan import Plan
from trialtool.results import Analysis
from trialtool.support.errors import ModelError
from trialtool.survival.estimates import Estimate
from trialtool.trial.arms import Contrast
from trialtool.trial.trial import Trial

Values = dict[str, float]
_FOLDER = Path(__file__).parent
_HORIZON = 4.5
_CONTRAST = Contrast("Treated", "Control")
_PLAN = {
    "control": "Control",
    "cutoff": "2022-12-31",
    "strata": ["stage"],
    "rmst_time": 3,
    "model": {"covariates": ["age"], "baseline": "weibull", "prior": False},
    "imputation": {"horizon": _HORIZON, "m": 1000, "variance": "bootstrap", "bootstraps": 20},
    "monitoring": {"target_deaths": 250, "earlier_looks": [60], "forecast_draws": 100},
}
_SPLINES = {
    "model": {"covariates": ["age"], "knots": 4, "kappa": [50, 1e6]},
    "imputation": {"methods": []},
    "monitoring": None,
}
_ILLNESS_DEATH: dict[str, object] = _SPLINES | {"model": {"kind": "illness-death", "covariates": ["age"]}}
_REFITS: dict[str, object] = {"imputation": {"horizon": _HORIZON}, "monitoring": None}


class Analyses:
    def __init__(self, job: Job) -> None:
        self._job = job
        self.by_name: dict[str, Callable[[], Values]] = {
            "Reading and cut-off": self._counts,
            "Observed survival": self._observed,
            "Joint model, Weibull": lambda: _estimates(_model(self._result)),
            "Joint model, penalised splines and priors": lambda: _estimates(_model(self._run(_SPLINES))),
            "Prediction": self._predictions,
            "Imputation": lambda: _imputed(self._result),
            "Illness-death model": self._illness_death,
            "Default analysis, first relapses": self._default_on_first_relapses,
            "Imputation with refits": lambda: _imputed(self._run(_REFITS)),
            "Rubin's rules": _pooling,
            "O'Brien-Fleming spending": self._boundaries,
        }

    def _run(self, changes: dict[str, object]) -> Analysis:
        return analyse(self._trial, Plan.from_dict(_PLAN | changes), self._job)

    @cached_property
    def _trial(self) -> Trial:
        return load(_FOLDER / "simulated-patients.csv", _FOLDER / "simulated-relapses.csv")

    @cached_property
    def _result(self) -> Analysis:
        return self._run({})

    def _counts(self) -> Values:
        cohort = self._result.cohort
        return {
            "Patients": len(cohort),
            "Deaths": cohort.died.sum(),
            "Relapses": len(cohort.relapse_time),
            "Years of follow-up": cohort.time.sum(),
        }

    def _observed(self) -> Values:
        observed = self._result.observed
        at_two = observed.curves["Control"].at(np.array([2.0]))
        return {
            **_with_se(
                "Control arm alive at 2 years", Estimate(at_two.survival[0], at_two.variance[0] ** 0.5)
            ),
            **_with_se("RMST difference to 3 years", observed.rmst_difference[_CONTRAST]),
            **_with_se("Stratified log hazard ratio", observed.log_hr[_CONTRAST]),
            "Stratified log-rank chi-squared": observed.test[_CONTRAST].chi2 or np.nan,
        }

    def _predictions(self) -> Values:
        cohort, model = self._result.cohort, _model(self._result)
        rows = np.flatnonzero(~cohort.died)
        alive = Histories.of(cohort, model.structure.terms).alive_at(rows, cohort.time[rows])
        survival = Predictor(model.structure, alive)(model.parameters).survival(np.array([_HORIZON]))
        names = (f"{patient} alive at {_HORIZON} years" for patient in cohort.ids[rows])
        return dict(zip(names, survival[:, 0], strict=True))

    def _illness_death(self) -> Values:
        model = self._run(_ILLNESS_DEATH).to_dict()["model"]
        after = model["death_after_relapse"]
        with_errors = {
            "Treatment on relapse": model["relapse"]["arm=Treated"],
            "Treatment on death before relapse": model["death"]["arm=Treated"],
            "Treatment on death after relapse": after["arm=Treated"],
            "Log time to relapse": after["log time to relapse"],
        }
        values = {
            "Ten years of age on death after relapse": 10 * after["age"]["estimate"],
            "Late stage on relapse": model["relapse"]["stage=late"]["estimate"],
        }
        for name, each in with_errors.items():
            values |= _with_se(name, Estimate(each["estimate"], each["se"]))
        return values

    def _default_on_first_relapses(self) -> Values:
        trial = self._trial
        by_day = np.argsort(trial.relapse_day, kind="stable")
        first = by_day[np.unique(trial.relapse_patient[by_day], return_index=True)[1]]
        trial = replace(
            trial, relapse_patient=trial.relapse_patient[first], relapse_day=trial.relapse_day[first]
        )
        plan = Plan.from_dict({key: _PLAN[key] for key in ("control", "cutoff")})
        return _imputed(analyse(trial, plan, self._job))

    def _boundaries(self) -> Values:
        looks = self._result.to_dict()["comparisons"][0]["monitoring"]["looks"]
        names = "Earlier boundary", "Present boundary", "Final boundary"
        return {name: look["efficacy_boundary"] for name, look in zip(names, looks, strict=True)}


def _model(result: Analysis) -> JointModel:
    if not isinstance(result.model, FrailtyModel):
        raise ModelError(result.problem)
    return result.model.joint


def _imputed(result: Analysis) -> Values:
    [imputed] = result.imputations
    deaths = {"Deaths, observed and imputed": imputed.deaths_in(_CONTRAST)}
    return _with_se("Log hazard ratio", imputed.log_hr[_CONTRAST]) | deaths


def _with_se(name: str, estimate: Estimate | None) -> Values:
    return {name: estimate.value, f"{name}, SE": estimate.se} if estimate else {}


def _estimates(model: JointModel) -> Values:
    return {
        **_with_se("Treatment on relapse", model.relapse_terms["arm=Treated"]),
        **_with_se("Treatment on death", model.death_terms["arm=Treated"]),
        "Ten years of age on death": 10 * model.death_terms["age"].value,
        "Relapse on death": model.death_terms[RELAPSE_EFFECT].value,
        **_with_se("Alpha", model.alpha),
        "Theta": model.theta or np.nan,
    }


def _pooling() -> Values:
    values, variances = np.array([[-0.31, -0.22, -0.40, -0.28, -0.35], [0.020, 0.022, 0.019, 0.021, 0.020]])
    pooled = rubin(values[:, None], variances[:, None])
    return {
        "Estimate": pooled.value[0],
        "SE": pooled.variance[0] ** 0.5,
        "Degrees of freedom": pooled.df[0],
        "Missing information": pooled.missing_information[0],
    }
