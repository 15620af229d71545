"""Fitting the joint frailty model."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from trialtool.jobs import Job
from trialtool.models.frailty.baselines import Baseline
from trialtool.models.frailty.design import Design
from trialtool.models.frailty.likelihood import Likelihood
from trialtool.models.frailty.model import JointModel
from trialtool.models.frailty.penalty import Penalty
from trialtool.models.frailty.smoothing import StrengthSearch
from trialtool.models.frailty.structure import ALPHA, LOG_THETA, Structure, uses_first_relapses_only
from trialtool.models.histories import Histories
from trialtool.settings.model import ModelSettings
from trialtool.support.arrays import Bools, Floats, Ints
from trialtool.support.errors import ModelError
from trialtool.support.optimiser import Optimum, maximise
from trialtool.trial.terms import (
    Term,
    refuse_collinear,
    refuse_eventless_level,
)

# Squared length of the last step, in standard errors. That step is still taken, so the error left is far less.
_FINAL_TOLERANCE, _ROUGH_TOLERANCE = 1e-7, 0.03
_MOST_SMOOTHING_ROUNDS = 12
_SMALLEST_THETA, _LARGEST_ALPHA = 1e-4, 30


@dataclass(frozen=True, eq=False)
class JointFit:
    """A converged model with the data that it was fitted to."""

    model: JointModel
    histories: Histories
    design: Design

    def refit(self, weights: Floats, job: Job | None = None) -> Floats | None:
        """The parameters with each patient counted `weights` times, at the same knots and smoothing.

        None if the fit fails.
        """
        model = self.model
        likelihood = Likelihood(self.design, weights)
        optimum = _maximise_penalised(
            model.structure, likelihood, model.penalty, model.parameters, model.free, _ROUGH_TOLERANCE, job
        )
        return optimum.point if optimum.converged and abs(optimum.point[ALPHA]) < _LARGEST_ALPHA else None

    def influence(self) -> Floats:
        """The derivative of `refit` in each patient's weight, of shape (parameters, patients)."""
        model, likelihood = self.model, Likelihood(self.design)
        optimum = _maximise_penalised(
            model.structure, likelihood, model.penalty, model.parameters, model.free, _FINAL_TOLERANCE, None
        )
        covariance = optimum.covariance()  # the model's own may be the sandwich
        assert covariance is not None  # or the fit would have failed
        return covariance @ likelihood.scores(model.parameters)


def fit_histories(
    histories: Histories,
    terms: tuple[Term, ...],
    settings: ModelSettings,
    cluster: Ints | None = None,
    job: Job | None = None,
) -> JointFit:
    """A part with no events is left out: with no relapses this is a model of death alone, without frailty,
    and with no deaths it is the shared frailty model, of patients or of the groups that `cluster` numbers.

    With V the inverse of the penalised information, the sandwich is V (sum of s s') V over the units' penalised
    scores s. With P the penalty's Hessian, the degrees of freedom are the diagonal of I - V P.
    """
    refuse_collinear(terms, histories.terms)
    had_event = {"relapses": np.isfinite(histories.first_relapse), "deaths": histories.died}
    has_relapses, has_deaths = (bool(events.any()) for events in had_event.values())
    for kind, events in had_event.items():
        if events.any():
            refuse_eventless_level(terms, histories.terms, events, kind)

    structure = _structure(histories, terms, settings, has_relapses and has_deaths)
    design = structure.design(histories, cluster)
    start, free = _starting_values(structure, histories, design)
    penalty, job = Penalty.of(structure, design, settings), job or Job()
    with ThreadPoolExecutor(max(job.threads - 1, 1)) as workers:
        likelihood = Likelihood(design, workers=workers if job.threads > 1 else None)
        if penalty.automatic and structure.baseline.knots:
            penalty, start = _choose_smoothing(structure, likelihood, penalty, start, free, job)
        optimum = _maximise_penalised(structure, likelihood, penalty, start, free, _FINAL_TOLERANCE, job)
    covariance = optimum.covariance() if optimum.converged else None
    alpha, theta = optimum.point[ALPHA], math.exp(optimum.point[LOG_THETA])
    if covariance is None or (free[ALPHA] and (theta < _SMALLEST_THETA or abs(alpha) > _LARGEST_ALPHA)):
        raise ModelError(_failure_message(settings, theta, alpha))

    penalty_gradient, penalty_hessian = np.zeros(structure.size), np.zeros_like(covariance)
    penalty_value = penalty.subtract(structure, optimum.point, penalty_gradient, penalty_hessian)
    # Each event's hazard was for time as a fraction of the span.
    to_years = sum(design.events) * math.log(structure.baseline.span)
    reported = covariance
    if settings.standard_errors == "sandwich":
        scores = Likelihood(design).scores(optimum.point)
        influence = covariance @ (scores + penalty_gradient[:, None] / design.units)
        reported = influence @ influence.T
    model = JointModel(
        structure=structure,
        parameters=optimum.point,
        covariance=reported,
        free=free,
        penalty=penalty,
        loglik=float(optimum.value + penalty_value - to_years),
        penalised_loglik=float(optimum.value + penalty.prior_at(optimum.point) - to_years),
        degrees_of_freedom=optimum.moving + (covariance * penalty_hessian).sum(axis=1),
    )
    return JointFit(model, histories, design)


def _structure(
    histories: Histories, terms: tuple[Term, ...], settings: ModelSettings, joint: bool
) -> Structure:
    relapse_effects, relapsed_share = 0, 0.0
    if joint:
        relapsed_share = float((histories.first_relapse < histories.time)[histories.died].mean())
        if settings.relapse_effect:
            arms = 1 + sum(term.is_arm for term in terms)
            relapse_effects = arms if settings.relapse_effect_by_arm else 1
    knots = settings.knots if settings.baseline == "splines" else 0
    return Structure(
        terms=terms,
        baseline=Baseline(float(histories.time.max()), knots),
        first_only=uses_first_relapses_only(settings, histories),
        lognormal=settings.frailty == "lognormal",
        gap_time=settings.time_scale == "gap",
        relapse_effects=relapse_effects,
        relapsed_share=relapsed_share,
    )


def _starting_values(structure: Structure, histories: Histories, design: Design) -> tuple[Floats, Bools]:
    """Constant hazards to start from, and the parameters to estimate."""
    start, free = np.zeros(structure.size), np.zeros(structure.size, bool)
    years_unrelapsed = np.minimum(histories.first_relapse, histories.time).sum()
    years = histories.time.sum()
    relapses, deaths = design.events
    exposures = [years_unrelapsed if structure.first_only else years, years]
    if structure.relapse_effects:
        share = structure.relapsed_share
        years_a_death = years / deaths  # one death is added to either side, at the overall rate
        rate_after = (deaths * share + 1) / (years - years_unrelapsed + years_a_death)
        rate_before = (deaths * (1 - share) + 1) / (years_unrelapsed + years_a_death)
        effect = math.log(rate_after / rate_before) - 0.4  # frailty explains some of the crude ratio
        start[structure.death_part.stop - structure.relapse_effects] = effect
        exposures[1] = (years_unrelapsed + (years - years_unrelapsed) * math.exp(effect)) * math.exp(
            -effect * share
        )
    for part, events, exposure in zip(structure.parts, (relapses, deaths), exposures, strict=True):
        rate = 1.15 * events / exposure  # the frailest leave first, so crude rates run low
        start[structure.coefficients(part)] = structure.baseline.constant(max(rate, 1e-30))
        free[part] = events > 0
    free[LOG_THETA], free[ALPHA] = relapses > 0, relapses > 0 and deaths > 0
    start[LOG_THETA] = -0.5
    start[ALPHA] = 1.0 if free[ALPHA] else 0.0
    return start, free


def _maximise_penalised(
    structure: Structure,
    likelihood: Likelihood,
    penalty: Penalty,
    start: Floats,
    free: Bools,
    tolerance: float,
    job: Job | None,
) -> Optimum:
    def objective(parameters: Floats) -> tuple[float, Floats, Floats]:
        if job:
            job.check()
        value, gradient, hessian = likelihood(parameters)
        return value - penalty.subtract(structure, parameters, gradient, hessian), gradient, hessian

    return maximise(objective, start, tolerance, structure.floor, free)


def _choose_smoothing(
    structure: Structure,
    likelihood: Likelihood,
    penalty: Penalty,
    point: Floats,
    free: Bools,
    job: Job | None,
) -> tuple[Penalty, Floats]:
    """Fit and update the strengths in turn, until they settle. Also gives a point to start the final fit from."""
    searches = {}
    for index, (part, events) in enumerate(zip(structure.parts, likelihood.design.events, strict=True)):
        if events:
            rows = structure.coefficients(part)
            searches[index] = StrengthSearch(structure.baseline.roughness, rows, penalty.level[rows], events)
    for _ in range(_MOST_SMOOTHING_ROUNDS):
        optimum = _maximise_penalised(structure, likelihood, penalty, point, free, _ROUGH_TOLERANCE, job)
        point, covariance = optimum.point, optimum.covariance()
        if covariance is None or not optimum.converged:
            break
        strengths = penalty.strengths.copy()
        for index, search in searches.items():
            strengths[index], change = search.propose(optimum.point, covariance, strengths[index])
            # A spline's coefficient may fall to a tenth, but not to its floor.
            lowest = np.where(np.isinf(structure.floor), -np.inf, point / 10)
            point = np.maximum(point + change, lowest)
        if (strengths == penalty.strengths).all():
            break
        penalty = replace(penalty, strengths=strengths)
    return penalty, point


def _failure_message(settings: ModelSettings, theta: float, alpha: float) -> str:
    cause = ""
    if theta < _SMALLEST_THETA:
        cause = ": the frailty variance went to zero"
    elif abs(alpha) > 8:
        cause = f": alpha ran to {alpha:.0f}"
    remedies = []
    if not settings.relapse_effect:
        remedies.append("turn on the relapse effect")
    if not settings.prior:
        remedies.append("turn on the weak priors")
    if settings.baseline == "splines":
        remedies.append("use fewer knots or the Weibull baseline")
    if settings.covariates:
        remedies.append("use fewer covariates")
    remedies.append("try a later cut-off")
    return f"The joint model did not converge{cause}. To mend this, {', or '.join(remedies)}."
