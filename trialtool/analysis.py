"""The interim analysis: cut, compare the observed data, fit, impute, pool and monitor.

The plan stops here: each stage below is handed its own settings.
"""

from dataclasses import replace
from datetime import date
from functools import partial
from time import perf_counter

import numpy as np

from trialtool.imputation.impute import data_sets, impute
from trialtool.imputation.method import ImputationRequest
from trialtool.imputation.tipping import tipping_points
from trialtool.jobs import Job
from trialtool.models.checks import check_model
from trialtool.models.choice import model_kind, unused_relapse_notes
from trialtool.models.draws import Draws
from trialtool.models.effect_check import check_effect
from trialtool.models.fitting import Fit, fit_model
from trialtool.monitoring.contact_lag import ContactLag, lagging_silence
from trialtool.monitoring.design import monitored_endpoints
from trialtool.monitoring.interim import Monitoring, monitor
from trialtool.monitoring.outlook import with_forecasts
from trialtool.monitoring.previous import beside_previous_look
from trialtool.plan import Plan
from trialtool.registry import ENDPOINTS, ILLNESS_DEATH, METHODS, MODELS
from trialtool.results import Analysis
from trialtool.settings.data_choices import DataChoices
from trialtool.support.blas import one_blas_thread
from trialtool.support.errors import InputError, ModelError
from trialtool.support.words import counted
from trialtool.survival.augmentation import Augmenter, augment
from trialtool.survival.comparison import Comparer
from trialtool.survival.observed import Observed, longest_follow_up, observe
from trialtool.trial.cautions import cohort_notes
from trialtool.trial.columns import with_confirmed
from trialtool.trial.cut import Cohort, cut
from trialtool.trial.endpoints import SURVIVAL, overall_survival
from trialtool.trial.safety_cut import SafetyCohort, cut_safety
from trialtool.trial.terms import blank_notes, merging_notes
from trialtool.trial.trial import DAYS_A_YEAR, Trial

FEWEST_DEATHS, FEWEST_DEATHS_IN_AN_ARM = 30, 5
_FORECAST_WITHHELD = (
    "The forecast's chance of success and final hazard ratio are withheld, because its model does not reproduce the "
    "treatment effect that the observed deaths show. The date depends little on that effect, and is given."
)


def analyse(trial: Trial, plan: Plan, job: Job | None = None) -> Analysis:
    """Raises `InputError` for a plan that does not fit the data. A model's failure is the result's `problem`."""
    job, started = job or Job(), perf_counter()
    with one_blas_thread():
        job.report("Cutting the data")
        result = _with_contact_lag(with_augmentation(analyse_observed(trial, plan)), trial)
        monitoring = _monitored(result, trial)  # before the slow work: the recorded looks may refuse the plan
        result = replace(result, safety=safety_for(trial, result.cohort, plan))
        try:
            job.report("Fitting the model")
            fit_started = perf_counter()
            fit = fit_for(result.cohort, plan, job)
            result = _with_model(result, fit, perf_counter() - fit_started)
            result = with_imputations(result, fit, job)
        except ModelError as error:
            result = replace(result, problem=str(error))
        if monitoring:
            result = _with_forecasts(result, monitoring, trial.entered_by(plan.cutoff), job)
    return replace(result, total_seconds=perf_counter() - started)


def cut_for(trial: Trial, plan: Plan) -> Cohort:
    if plan.control is None and len(trial.arms) > 1:
        raise InputError(
            f'Name the control arm in the plan, as control = "...". The arms are: {", ".join(trial.arms)}.'
        )
    return cut(with_confirmed(trial, plan.data), plan.cutoff, plan.control, plan.arms, plan.sweep_date)


def safety_for(trial: Trial, cohort: Cohort, plan: Plan) -> SafetyCohort:
    earlier_data = trial.already_reported.cutoff if trial.already_reported else None
    since = plan.last_look_before(cohort.cutoff, earlier_data)
    return cut_safety(trial, cohort, plan.safety.window_days, since)


def comparer_for(cohort: Cohort, plan: Plan) -> Comparer:
    return Comparer.of(cohort, plan.factors)


def fit_for(cohort: Cohort, plan: Plan, job: Job | None = None) -> Fit:
    return fit_model(cohort, plan.with_preset().model, plan.factors, job or Job())


def request_for(result: Analysis) -> ImputationRequest:
    plan = result.plan.with_preset()
    return ImputationRequest(
        plan.imputation, result.horizon, result.observed.rmst_time, plan.preset == "published"
    )


def analyse_observed(trial: Trial, plan: Plan) -> Analysis:
    """The analysis without the model. It uses all follow-up, whatever the horizon."""
    cohort = cut_for(trial, plan)
    comparer = comparer_for(cohort, plan)
    horizon = _within(
        plan.imputation.horizon, cohort.time.max(), "imputation.horizon", "the longest follow-up"
    )
    reached = min(horizon, *longest_follow_up(comparer, overall_survival(cohort)).values())
    rmst_time = _within(plan.rmst_time, reached, "rmst_time", "the horizon or an arm's longest follow-up")
    endpoints = {key: entry.load()(cohort) for key, entry in ENDPOINTS.items()}
    return Analysis(
        trial_name=trial.name,
        sources=trial.sources,
        file_notes=trial.notes,
        notes=_left_out(cohort) + _swept(cohort, plan) + cohort_notes(cohort) + comparer.notes,
        roles=trial.roles,
        plan=plan,
        cohort=cohort,
        horizon=horizon,
        model_kind=model_kind(plan.with_preset().model, cohort),
        endpoints={key: observe(comparer, each, rmst_time) for key, each in endpoints.items() if each},
    )


def with_augmentation(result: Analysis) -> Analysis:
    if not result.contrasts:
        return result
    plan = result.plan
    tested = monitored_endpoints(plan.monitoring) if plan.monitoring else (SURVIVAL,)
    endpoints = {
        key: _augmented(each, result.cohort, plan, plan.test.formal == "augmented" and key in tested)
        for key, each in result.endpoints.items()
    }
    return replace(result, endpoints=endpoints)


def _augmented(observed: Observed, cohort: Cohort, plan: Plan, is_formal: bool) -> Observed:
    comparer, settings = comparer_for(cohort, plan), plan.test
    tests = augment(
        cohort, comparer, observed.endpoint, plan.test_covariates, plan.categorical, settings.relapses
    )
    return replace(observed, augmentation=replace(tests, is_formal=is_formal))


def _formal_augmenters(result: Analysis) -> dict[str, Augmenter]:
    """For each endpoint whose formal test is the augmented one."""
    return {
        key: Augmenter.of(result.cohort, tests.covariates, result.plan.categorical, tests.uses_relapses)
        for key, observed in result.endpoints.items()
        if (tests := observed.augmentation) and tests.is_formal and any(tests.tests.values())
    }


def _with_contact_lag(result: Analysis, trial: Trial) -> Analysis:
    """The second reading is what a survival sweep at the cut-off would give."""
    silence = lagging_silence(result.cohort)
    if silence is None:
        return result
    swept = analyse_observed(trial, result.plan.changed({"survival_sweep": result.cohort.cutoff}))
    return replace(result, contact_lag=ContactLag(silence, with_augmentation(swept).observed))


def _monitored(result: Analysis, trial: Trial) -> Monitoring | None:
    """The boundaries and verdicts, with no forecast yet."""
    plan, cohort = result.plan, result.cohort
    if plan.monitoring is None:
        return None

    def observed_at(cutoff: date, sweep: date | None) -> Observed:
        then = {"cutoff": cutoff, "survival_sweep": sweep, "rmst_time": None, "imputation.horizon": None}
        return analyse_observed(trial, plan.changed(then)).observed

    lag = None if plan.survival_sweep == "none" else result.contact_lag
    # A trial that release 0.1.0 stored has its choices only in its plan.
    data = trial.choices or (DataChoices.of(plan.data.to_dict()) if plan.data else None)
    randomised = trial.entered_by(plan.cutoff)
    monitoring = monitor(
        cohort, result.endpoints, plan.monitoring, plan.design, data, trial.arms, randomised, lag
    )
    is_swept = plan.sweep_date is not None
    return beside_previous_look(monitoring, plan.monitoring.looks, cohort, is_swept, observed_at)


def with_effect_check(result: Analysis, fit: Fit) -> Analysis:
    return replace(result, effect_check=check_effect(fit, result.cohort.arms) if result.contrasts else None)


def with_imputations(result: Analysis, fit: Fit, job: Job) -> Analysis:
    """Raises `ModelError` where there is too little to impute from. What a failed check withholds is left out."""
    cohort, request = result.cohort, request_for(result)
    methods, tipping_side = request.settings.methods, request.settings.tipping_point
    if tipping_side:
        methods += ("parametric",)
    if not result.contrasts or not methods:
        return result
    if (~cohort.died & (cohort.time < result.horizon)).any():
        _refuse_few_deaths(cohort)
    if not result.keeps_effect and not request.published:
        sound = tuple(method for method in methods if not METHODS[method].load().rests_on_model)
        if sound != methods:
            result = replace(result, problem=_effect_lost(result.model_kind))
        methods, tipping_side = sound, None
    draws, comparer = Draws(fit, result.plan.seed), comparer_for(cohort, result.plan)
    imputations = {method: impute(method, draws, comparer, request, job) for method in dict.fromkeys(methods)}
    tipping = None
    if tipping_side:
        sets = data_sets("parametric", draws, request)
        tipping = tipping_points(sets, comparer, imputations["parametric"].m, tipping_side, job)
    return replace(
        result,
        imputations=tuple(imputations.values()),
        tipping=tipping,
        refits=len(draws.models),
        failed_refits=draws.failed,
    )


def _with_model(result: Analysis, fit: Fit, seconds: float) -> Analysis:
    cohort, plan = result.cohort, result.plan
    notes = (
        result.notes + blank_notes(fit.terms) + merging_notes(cohort, fit.terms, plan.strata + plan.adjust)
    )
    if not fit.model.counts_later_relapses:
        notes += unused_relapse_notes(cohort)
    return replace(
        with_effect_check(result, fit),
        fit_seconds=seconds,
        model=fit.model,
        checks=check_model(fit, cohort.arms),
        notes=tuple(dict.fromkeys(notes)),
    )


def _with_forecasts(result: Analysis, monitoring: Monitoring, randomised: int, job: Job) -> Analysis:
    """From the analysis's own kind of model or, where that gives none, from the illness-death model."""
    plan, comparer = result.plan.with_preset(), comparer_for(result.cohort, result.plan)

    def draws_for(kind: str, cohort: Cohort) -> Draws:
        settings = MODELS[kind].load().for_forecast(plan.model).changed({"kind": kind})
        fit = fit_model(cohort, settings, plan.factors, job)
        failed_already = kind == result.model_kind and not result.keeps_effect
        keeps_effect = not failed_already and check_effect(fit, cohort.arms).passed
        return Draws(replace(fit, keeps_effect=keeps_effect), plan.seed)

    augmenters = _formal_augmenters(result)
    for kind in dict.fromkeys([result.model_kind, ILLNESS_DEATH]):
        found = with_forecasts(
            monitoring, result.cohort, comparer, augmenters, randomised, partial(draws_for, kind), job
        )
        if not found.forecast_problem:
            break
    forecasts = [each.forecast for endpoint in found.endpoints.values() for each in endpoint.values()]
    if any(each and each.withheld for each in forecasts):
        found = replace(found, forecast_problem=_FORECAST_WITHHELD)
    return replace(result, monitoring=found, forecast_kind=kind)


def _effect_lost(kind: str) -> str:
    remedy = "the nearest-neighbour method"
    if kind != ILLNESS_DEATH:
        remedy = f"the illness-death model ('model.kind'), or {remedy}"
    return (
        "The model does not reproduce the treatment effect that the observed deaths show, so the results that rest "
        f"on it are withheld. Use the observed analysis, or try {remedy}."
    )


def _left_out(cohort: Cohort) -> tuple[str, ...]:
    note = f"The plan's choice of arms leaves out {counted(cohort.left_out, 'patient')} in other arms."
    return (note,) if cohort.left_out else ()


def _swept(cohort: Cohort, plan: Plan) -> tuple[str, ...]:
    if plan.sweep_date is None:
        return ()
    return (
        f"Every death up to the survival sweep of {plan.sweep_date} is taken to be known. That lengthens the "
        f"follow-up of {counted(cohort.swept, 'living patient')}, for survival alone and not past the cut-off.",
    )


def _within(wanted: float | None, limit: float, key: str, what: str) -> float:
    """A limit typed as it is shown, rounded, is the limit."""
    if wanted is not None and wanted > limit + 2 / DAYS_A_YEAR:
        raise InputError(
            f"{key} = {wanted:g} is past {what}, at {limit:.2f} years. Shorten it, or leave it out."
        )
    return float(min(wanted or limit, limit))


def _refuse_few_deaths(cohort: Cohort) -> None:
    deaths = np.bincount(cohort.arm[cohort.died], minlength=len(cohort.arms))
    if deaths.sum() < FEWEST_DEATHS:
        shortfall = f"{deaths.sum()} deaths, where at least {FEWEST_DEATHS} are needed"
    elif deaths.min() < FEWEST_DEATHS_IN_AN_ARM:
        shortfall = f"an arm has fewer than {FEWEST_DEATHS_IN_AN_ARM} deaths"
    else:
        return
    raise ModelError(
        f"There is too little to impute from: {shortfall}. Use the observed analysis, or a later cut-off."
    )
