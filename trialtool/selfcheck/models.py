"""The checks of the models, and of imputation from them."""

from dataclasses import replace

import numpy as np

from trialtool.analysis import analyse
from trialtool.imputation.pooling import rubin
from trialtool.models.frailty.model import RELAPSE_EFFECT, JointModel
from trialtool.models.frailty.outcome import FrailtyModel
from trialtool.models.frailty.prediction import Predictor
from trialtool.models.histories import Histories
from trialtool.plan import Plan
from trialtool.prognosis.living import predict_from_today
from trialtool.results import Analysis
from trialtool.selfcheck.trial import (
    CONTRAST,
    HORIZON,
    ILLNESS_DEATH,
    PLAN,
    ReferenceTrial,
    Values,
    with_limits,
    with_se,
)
from trialtool.support.errors import ModelError
from trialtool.survival.estimates import Estimate

_SPLINES: dict[str, object] = {
    "model": {"covariates": ["age"], "knots": 4, "kappa": [50, 1e6]},
    "imputation": {"methods": []},
    "monitoring": None,
}
_REFITS: dict[str, object] = {"imputation": {"horizon": HORIZON}, "monitoring": None}


def weibull_frailty(reference: ReferenceTrial) -> Values:
    return _estimates(_model(reference.result))


def spline_frailty(reference: ReferenceTrial) -> Values:
    return _estimates(_model(reference.run(_SPLINES)))


def imputation(reference: ReferenceTrial) -> Values:
    return _imputed(reference.result)


def imputation_with_refits(reference: ReferenceTrial) -> Values:
    return _imputed(reference.run(_REFITS))


def imputation_with_normal_draws(reference: ReferenceTrial) -> Values:
    """The default where relapses recur, but for its baselines: R's data sets are from Weibull's."""
    imputed = _imputed(reference.run(_REFITS | {"model": {"covariates": ["age"], "baseline": "weibull"}}))
    model, random = _model(reference.run(_SPLINES)), np.random.default_rng(1)
    draws = (replace(model, parameters=model.normal_draw(random)) for _ in range(2000))
    spread = np.std([each.death_terms["arm=Treated"].value for each in draws])
    return imputed | {"Treatment on death, SD of its draws": float(spread)}


def predictions(reference: ReferenceTrial) -> Values:
    cohort, model = reference.result.cohort, _model(reference.result)
    rows = np.flatnonzero(~cohort.died)
    alive = Histories.of(cohort, model.structure.terms).alive_at(rows, cohort.time[rows])
    survival = Predictor(model.structure, alive)(model.parameters).survival(np.array([HORIZON]))
    names = (f"{patient} alive at {HORIZON} years" for patient in cohort.ids[rows])
    return dict(zip(names, survival[:, 0], strict=True))


def risks_from_today(reference: ReferenceTrial) -> Values:
    found = predict_from_today(reference.trial, Plan.from_dict(PLAN), 1, bands=True, job=reference.job)
    values: Values = {}
    for patient in found.to_list():
        values |= with_limits(patient["id"], patient["risk"], *patient["risk_interval"])
    return values


def illness_death(reference: ReferenceTrial) -> Values:
    model = reference.run(ILLNESS_DEATH).to_dict()["model"]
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
        values |= with_se(name, Estimate(each["estimate"], each["se"]))
    return values


def default_on_first_relapses(reference: ReferenceTrial) -> Values:
    trial = reference.trial
    by_day = np.argsort(trial.relapse_day, kind="stable")
    first = by_day[np.unique(trial.relapse_patient[by_day], return_index=True)[1]]
    trial = replace(trial, relapse_patient=trial.relapse_patient[first], relapse_day=trial.relapse_day[first])
    plan = Plan.from_dict({key: PLAN[key] for key in ("control", "cutoff")})
    return _imputed(analyse(trial, plan, reference.job))


def _model(result: Analysis) -> JointModel:
    if not isinstance(result.model, FrailtyModel):
        raise ModelError(result.problem)
    return result.model.joint


def _imputed(result: Analysis) -> Values:
    [imputed] = result.imputations
    deaths = {"Deaths, observed and imputed": imputed.deaths_in(CONTRAST)}
    return with_se("Log hazard ratio", imputed.log_hr[CONTRAST]) | deaths


def _estimates(model: JointModel) -> Values:
    return {
        **with_se("Treatment on relapse", model.relapse_terms["arm=Treated"]),
        **with_se("Treatment on death", model.death_terms["arm=Treated"]),
        "Ten years of age on death": 10 * model.death_terms["age"].value,
        "Relapse on death": model.death_terms[RELAPSE_EFFECT].value,
        **with_se("Alpha", model.alpha),
        "Theta": model.theta or np.nan,
    }


def pooling(reference: ReferenceTrial) -> Values:
    values, variances = np.array([[-0.31, -0.22, -0.40, -0.28, -0.35], [0.020, 0.022, 0.019, 0.021, 0.020]])
    pooled = rubin(values[:, None], variances[:, None])
    return {
        "Estimate": pooled.value[0],
        "SE": pooled.variance[0] ** 0.5,
        "Degrees of freedom": pooled.df[0],
        "Missing information": pooled.missing_information[0],
    }
