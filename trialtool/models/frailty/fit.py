"""Fitting the joint frailty model."""

import math
from dataclasses import dataclass, replace

import numpy as np

from trialtool.jobs import Job
from trialtool.models.frailty.baselines import Baseline
from trialtool.models.frailty.design import Design
from trialtool.models.frailty.likelihood import Likelihood
from trialtool.models.frailty.model import JointModel
from trialtool.models.frailty.penalty import Penalty
from trialtool.models.frailty.smoothing import StrengthSearch
from trialtool.models.frailty.structure import ALPHA, LOG_THETA, Structure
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
_TIGHT, _LOOSE = 1e-7, 0.03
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
        optimum = _climb(
            model.structure, likelihood, model.penalty, model.parameters, model.free, _LOOSE, job
        )
        return optimum.point if optimum.converged and abs(optimum.point[ALPHA]) < _LARGEST_ALPHA else None


def fit_histories(
    histories: Histories,
    terms: tuple[Term, ...],
    settings: ModelSettings,
    cluster: Ints | None = None,
    job: Job | None = None,
) -> JointFit:
    """A part with no events is left out: with no relapses this is a model of death alone, without frailty,
    and with no deaths it is the shared frailty model, of patients or of the groups that `cluster` numbers.
    """
    refuse_collinear(terms, histories.terms)
    had_event = {"relapses": np.isfinite(histories.first_relapse), "deaths": histories.died}
    has_relapses, has_deaths = (bool(events.any()) for events in had_event.values())
    for kind, events in had_event.items():
        if events.any():
            refuse_eventless_level(terms, histories.terms, events, kind)

    structure = _structure(histories, terms, settings, has_relapses and has_deaths)
    design = structure.design(histories, cluster)
    start, free = _start(structure, histories, design)
    likelihood, penalty = Likelihood(design), Penalty.of(structure, design, settings)
    if penalty.automatic and structure.baseline.knots:
        penalty, start = _smooth(structure, likelihood, penalty, start, free, job)
    optimum = _climb(structure, likelihood, penalty, start, free, _TIGHT, job)
    covariance = optimum.covariance() if optimum.converged else None
    alpha, theta = optimum.point[ALPHA], math.exp(optimum.point[LOG_THETA])
    if covariance is None or (free[ALPHA] and (theta < _SMALLEST_THETA or abs(alpha) > _LARGEST_ALPHA)):
        raise ModelError(_failure_message(settings, theta, alpha))

    penalty_gradient, penalty_hessian = np.zeros(structure.size), np.zeros_like(covariance)
    lost = penalty.subtract(structure, optimum.point, penalty_gradient, penalty_hessian)
    to_years = sum(design.events) * math.log(structure.baseline.span)
    reported = covariance
    if settings.standard_errors == "sandwich":
        influence = covariance @ (likelihood.scores(optimum.point) + penalty_gradient[:, None] / design.units)
        reported = influence @ influence.T
    model = JointModel(
        structure=structure,
        parameters=optimum.point,
        covariance=reported,
        free=free,
        penalty=penalty,
        loglik=float(optimum.value + lost - to_years),
        penalised_loglik=float(optimum.value + penalty.prior_at(optimum.point) - to_years),
        degrees_of_freedom=optimum.moving + (covariance * penalty_hessian).sum(axis=1),
    )
    return JointFit(model, histories, design)


def _structure(
    histories: Histories, terms: tuple[Term, ...], settings: ModelSettings, joint: bool
) -> Structure:
    arms = 1 + sum(term.is_arm for term in terms)
    effects = arms if settings.relapse_effect_by_arm else 1
    return Structure(
        terms=terms,
        baseline=Baseline(
            float(histories.time.max()), settings.knots if settings.baseline == "splines" else 0
        ),
        first_only=settings.relapses == "first" if settings.relapses else bool(histories.is_first.all()),
        lognormal=settings.frailty == "lognormal",
        gap_time=settings.time_scale == "gap",
        relapse_effects=effects if settings.relapse_effect and joint else 0,
        relapsed_share=float((histories.first_relapse < histories.time)[histories.died].mean())
        if joint
        else 0.0,
    )


def _start(structure: Structure, histories: Histories, design: Design) -> tuple[Floats, Bools]:
    """Constant hazards to start from, and the parameters to estimate."""
    start, free = np.zeros(structure.size), np.zeros(structure.size, bool)
    unrelapsed = np.minimum(histories.first_relapse, histories.time).sum()
    total = histories.time.sum()
    relapses, deaths = design.events
    exposures = [unrelapsed if structure.first_only else total, total]
    if structure.relapse_effects:
        share = structure.relapsed_share
        one_death = total / deaths  # added to either side, at the overall rate
        after = (deaths * share + 1) / (total - unrelapsed + one_death)
        before = (deaths * (1 - share) + 1) / (unrelapsed + one_death)
        effect = math.log(after / before) - 0.4  # frailty explains some of the crude ratio
        start[structure.death_part.stop - structure.relapse_effects] = effect
        exposures[1] = (unrelapsed + (total - unrelapsed) * math.exp(effect)) * math.exp(-effect * share)
    for part, events, exposure in zip(structure.parts, (relapses, deaths), exposures, strict=True):
        rate = 1.15 * events / exposure  # the frailest leave first, so crude rates run low
        start[structure.coefficients(part)] = structure.baseline.constant(max(rate, 1e-30))
        free[part] = events > 0
    free[LOG_THETA], free[ALPHA] = relapses > 0, relapses > 0 and deaths > 0
    start[LOG_THETA], start[ALPHA] = -0.5, free[ALPHA]
    return start, free


def _climb(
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


def _smooth(
    structure: Structure,
    likelihood: Likelihood,
    penalty: Penalty,
    point: Floats,
    free: Bools,
    job: Job | None,
) -> tuple[Penalty, Floats]:
    searches = {
        index: StrengthSearch(structure.baseline.roughness, rows, penalty.level[rows], events)
        for index, events in enumerate(likelihood.design.events)
        if events and (rows := structure.coefficients(structure.parts[index]))
    }
    for _ in range(_MOST_SMOOTHING_ROUNDS):
        optimum = _climb(structure, likelihood, penalty, point, free, _LOOSE, job)
        point, covariance = optimum.point, optimum.covariance()
        if covariance is None or not optimum.converged:
            break
        strengths = penalty.strengths.copy()
        for index, search in searches.items():
            strengths[index], change = search.propose(optimum.point, covariance, strengths[index])
            point = np.maximum(point + change, np.where(np.isinf(structure.floor), -np.inf, point / 10))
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
    remedies = [
        *["turn on the relapse effect"] * (not settings.relapse_effect),
        *["turn on the weak priors"] * (not settings.prior),
        *["use fewer knots or the Weibull baseline"] * (settings.baseline == "splines"),
        *["use fewer covariates"] * bool(settings.covariates),
        "try a later cut-off",
    ]
    return f"The joint model did not converge{cause}. To mend this, {', or '.join(remedies)}."
