"""The joint frailty model in plain words and labelled estimates."""

import math
from collections.abc import Mapping

import numpy as np

from trialtool.models.frailty.model import JointModel
from trialtool.models.frailty.structure import uses_first_relapses_only
from trialtool.models.histories import Histories
from trialtool.models.summary import BaselineHazard, Coefficient, ModelSummary, Parameter
from trialtool.settings.model import ModelSettings
from trialtool.survival.estimates import Estimate, ratio, ratio_phrase
from trialtool.trial.arms import ByContrast
from trialtool.trial.cut import Cohort
from trialtool.trial.terms import Term


def summary(model: JointModel, settings: ModelSettings) -> ModelSummary:
    structure = model.structure
    alike = "frailty and relapse status" if structure.relapse_effects else "frailty"
    note = f"Ratios compare patients of the same {alike}, so an arm's is not its overall effect on survival."
    return ModelSummary(
        finding=_finding(model),
        form=_form(model, settings),
        hazards=_hazards(model),
        coefficients=_coefficients(model),
        coefficients_note=note,
        parameters_title="Frailty",
        parameters=_frailty(model),
    )


def description(settings: ModelSettings, cohort: Cohort) -> str:
    if settings.baseline == "weibull":
        baselines = "The baseline hazards are Weibull."
    else:
        smoothing = _kappa(settings) or "smoothing chosen from the data"
        baselines = (
            f"The baseline hazards are penalised cubic M-splines on {settings.knots} knots, with {smoothing}."
        )
    if not len(cohort.relapse_time):
        return f"Nobody has relapsed, so the model is of death alone. {baselines}"
    first_only = uses_first_relapses_only(settings, Histories.of(cohort, ()))
    relapses = "First relapses" if first_only else "All relapses"
    if settings.time_scale == "gap":
        relapses += " (in gap time)"
    effect = "does not itself change the death hazard"
    if settings.relapse_effect:
        effect = "may itself change the death hazard"
        if settings.relapse_effect_by_arm and len(cohort.arms) > 1:
            effect += ", differently in each arm"
    frailty = "log-normal" if settings.frailty == "lognormal" else "gamma"
    return (
        f"{relapses} and death are modelled together, linked by a {frailty} frailty, with "
        f"{'weak' if settings.prior else 'no'} priors. A first relapse {effect}. {baselines}"
    )


def _kappa(settings: ModelSettings) -> str:
    return "" if settings.kappa is None else "kappa {:g} and {:g}".format(*settings.kappa)


def _finding(model: JointModel) -> str:
    if model.theta is None or model.alpha is None:
        return "Nobody has relapsed, so the model is reduced to death alone, with no frailty."
    low, high = model.alpha.interval
    link = "is not clearly linked to their risk of death"
    if low > 0 or high < 0:
        link = f"goes with a {'higher' if low > 0 else 'lower'} risk of death"
    frailty = (
        f"patient's proneness to relapse {link} (theta {model.theta:.2f}, alpha {model.alpha.value:.2f})."
    )
    if effect := model.relapse_effect:
        return (
            f"A first relapse multiplies the death hazard by {ratio_phrase(effect)}. Beyond that, a {frailty}"
        )
    return f"A {frailty}"


def _form(model: JointModel, settings: ModelSettings) -> str:
    structure = model.structure
    form = "Weibull baselines"
    if structure.baseline.knots:
        smoothing = _kappa(settings) or "automatic smoothing"
        form = f"M-spline baselines on {structure.baseline.knots} knots, with {smoothing}"
    if model.has_relapses:
        relapses = "first relapses only" if structure.first_only else "all relapses"
        form += f"; {'log-normal' if structure.lognormal else 'gamma'} frailty; {relapses}"
    errors = "the sandwich estimator" if settings.standard_errors == "sandwich" else "the inverse Hessian"
    return (
        f"{form}. Standard errors are from {errors}. The penalised log-likelihood is "
        f"{model.penalised_loglik:.3f}, with {model.degrees_of_freedom.sum():.1f} effective parameters."
    )


def _hazards(model: JointModel) -> tuple[BaselineHazard, ...]:
    structure = model.structure
    times = np.linspace(0.01, 1, 100) * structure.baseline.span
    patient = "For an average patient with a frailty of 1" if model.has_relapses else "For an average patient"

    def hazard(title: str, unit: str, clock: str, whose: str, part: slice) -> BaselineHazard:
        note = f"{whose}; pointwise 95% band."
        return BaselineHazard(title, unit, clock, note, times, *model.baseline_band(part, times))

    unrelapsed = f"{patient}, before any relapse" if structure.relapse_effects else patient
    death = hazard("Baseline death hazard", "Deaths a year", "entry", unrelapsed, structure.death_part)
    if not model.has_relapses:
        return (death,)
    clock = "the last relapse" if structure.gap_time else "entry"
    return hazard("Baseline relapse rate", "Relapses a year", clock, patient, structure.relapse_part), death


def _coefficients(model: JointModel) -> tuple[Coefficient, ...]:
    rows = []
    for name, part in zip(("Relapse", "Death"), model.structure.parts, strict=True):
        estimates = model.estimates(part)
        if arms := _of_arms(estimates):
            rows.append(Coefficient(name, "", arms))
        rows += [
            Coefficient(name, term.label, each, term.column)
            for term, each in estimates.items()
            if not term.is_arm
        ]
    if model.relapse_effect:
        rows.append(Coefficient("Death", "After a first relapse", model.relapse_effect))
    if changes := _of_arms(model.relapse_effect_changes):
        rows.append(Coefficient("Death", "Change in that, ", changes))
    return tuple(rows)


def _of_arms(estimates: Mapping[Term, Estimate]) -> ByContrast[Estimate] | None:
    arms = [term for term in estimates if term.is_arm]
    if not arms:
        return None
    return ByContrast(str(arms[0].reference), {str(term.level): estimates[term] for term in arms})


def _frailty(model: JointModel) -> tuple[Parameter, ...]:
    rows = []
    if model.log_theta:
        meaning = "Variance of log frailty" if model.structure.lognormal else "Variance of frailty"
        rows.append(Parameter("theta", ratio(model.log_theta), f"{meaning}: 0 would make all patients alike"))
    if alpha := model.alpha:
        meaning = (
            f"Twice the proneness to relapse means {math.pow(2, alpha.value):.2f} times the death hazard"
        )
        rows.append(Parameter("alpha", (alpha.value, *alpha.interval), meaning))
    return tuple(rows)
