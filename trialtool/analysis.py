"""The interim analysis: cut, compare the observed data, fit, impute and pool."""

from dataclasses import replace
from time import perf_counter

import numpy as np

from trialtool.imputation.draws import Draws
from trialtool.imputation.impute import Imputer
from trialtool.imputation.tipping import tipping_points
from trialtool.jobs import Job, one_blas_thread
from trialtool.models.frailty.checks import check_model
from trialtool.models.frailty.fit import fit_for
from trialtool.monitoring.interim import monitor
from trialtool.plan import Plan
from trialtool.results import Analysis, Observed
from trialtool.settings.imputation import MethodName
from trialtool.support.errors import InputError, ModelError
from trialtool.support.words import counted
from trialtool.survival.comparison import Comparer, difference
from trialtool.trial.cautions import cohort_notes
from trialtool.trial.cut import Cohort, cut
from trialtool.trial.terms import blank_notes, merging_notes
from trialtool.trial.trial import DAYS_A_YEAR, Trial

FEWEST_DEATHS, FEWEST_DEATHS_IN_AN_ARM = 30, 5


def analyse(trial: Trial, plan: Plan, job: Job | None = None) -> Analysis:
    """Raises `InputError` for a plan that does not fit the data. A model's failure is the result's `problem`."""
    job, started = job or Job(), perf_counter()
    with one_blas_thread():
        job.report("Cutting the data")
        result = analyse_observed(trial, plan)
        try:
            job.report("Fitting the model")
            fit_started = perf_counter()
            fit = fit_for(result.cohort, plan, job)
            fit_seconds, terms = perf_counter() - fit_started, fit.model.structure.terms
            notes = (
                result.notes
                + blank_notes(terms)
                + merging_notes(result.cohort, terms, plan.strata + plan.adjust)
            )
            result = replace(
                result,
                fit_seconds=fit_seconds,
                model=fit.model,
                checks=check_model(fit, result.cohort.arm),
                notes=tuple(dict.fromkeys(notes)),
            )
            result = add_imputations(result, Draws(fit, result.cohort.arm, plan.seed), job)
        except ModelError as error:
            result = replace(result, problem=str(error))
        if plan.monitoring:
            log_hrs, randomised = [each.log_hr for each in result.observed], trial.entered_by(plan.cutoff)
            result = replace(result, monitoring=monitor(result.cohort, plan, randomised, log_hrs, job))
    return replace(result, total_seconds=perf_counter() - started)


def cut_for(trial: Trial, plan: Plan) -> Cohort:
    if plan.control is None and len(trial.arms) > 1:
        raise InputError(
            f'Name the control arm in the plan, as control = "...". The arms are: {", ".join(trial.arms)}.'
        )
    return cut(trial, plan.cutoff, plan.control, plan.arms)


def comparer_for(cohort: Cohort, plan: Plan) -> Comparer:
    return Comparer.of(cohort, plan.strata, plan.adjust, plan.categorical)


def analyse_observed(trial: Trial, plan: Plan) -> Analysis:
    """The analysis without the model. It uses all follow-up, whatever the horizon."""
    cohort = cut_for(trial, plan)
    comparer, survival = comparer_for(cohort, plan), (cohort.time, cohort.died)
    horizon = _within(
        plan.imputation.horizon, cohort.time.max(), "imputation.horizon", "the longest follow-up"
    )
    reached = min(horizon, *(cohort.time[cohort.arm == arm].max() for arm in range(comparer.arms)))
    rmst_time = _within(plan.rmst_time, reached, "rmst_time", "the horizon or an arm's longest follow-up")
    curves = comparer.curves(*survival)
    rmst = tuple(curve.restricted_mean(rmst_time) for curve in curves)
    observed = []
    for arm in range(1, comparer.arms):
        log_hr = comparer.log_hr(arm, *survival)
        trend = comparer.trend(arm, *survival, log_hr.value) if log_hr else None
        observed.append(
            Observed(log_hr, comparer.logrank(arm, *survival), difference(rmst[arm], rmst[0]), trend)
        )
    return Analysis(
        trial_name=trial.name,
        sources=trial.sources,
        file_notes=trial.notes,
        notes=_left_out(trial, cohort) + cohort_notes(cohort) + comparer.notes,
        plan=plan,
        cohort=cohort,
        horizon=horizon,
        rmst_time=rmst_time,
        curves=curves,
        rmst=rmst,
        observed=tuple(observed),
    )


def _left_out(trial: Trial, cohort: Cohort) -> tuple[str, ...]:
    others = trial.entered_by(cohort.cutoff) - len(cohort)
    note = f"The plan's choice of arms leaves out {counted(others, 'patient')} in other arms."
    return (note,) if others else ()


def _within(wanted: float | None, limit: float, key: str, what: str) -> float:
    """A limit typed as it is shown, rounded, is the limit."""
    if wanted is not None and wanted > limit + 2 / DAYS_A_YEAR:
        raise InputError(
            f"{key} = {wanted:g} is past {what}, at {limit:.2f} years. Shorten it, or leave it out."
        )
    return float(min(wanted or limit, limit))


def imputer_for(result: Analysis, draws: Draws, method: MethodName) -> Imputer:
    plan = result.plan.with_preset()
    comparer, published = comparer_for(result.cohort, plan), plan.preset == "published"
    return Imputer.of(method, draws, comparer, plan.imputation, result.horizon, result.rmst_time, published)


def add_imputations(result: Analysis, draws: Draws, job: Job) -> Analysis:
    """Raises `ModelError` where there is too little to impute from."""
    settings, cohort = result.plan.imputation, result.cohort
    for_tipping: list[MethodName] = ["parametric"] if settings.tipping_point else []
    methods = dict.fromkeys([*settings.methods, *for_tipping])
    if not result.observed or not methods:
        return result
    if (~cohort.died & (cohort.time < result.horizon)).any():
        _refuse_few_deaths(cohort)
    imputers = {method: imputer_for(result, draws, method) for method in methods}
    imputations = {method: imputer.run(job) for method, imputer in imputers.items()}
    if settings.tipping_point:
        in_control = settings.tipping_point == "control"
        tipping = tipping_points(imputers["parametric"], imputations["parametric"].m, in_control, job)
        result = replace(result, tipping=tipping)
    return replace(
        result,
        imputations=tuple(imputations.values()),
        refits=len(draws.parameters),
        failed_refits=draws.failed,
    )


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
