"""The illness-death model, behind the protocol."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from trialtool.jobs import Job
from trialtool.models.histories import Histories
from trialtool.models.illness_death.fit import Posterior
from trialtool.models.illness_death.likelihood import PathLikelihood
from trialtool.models.illness_death.prediction import IllnessDeathPrediction, IllnessDeathPredictor
from trialtool.models.illness_death.structure import DEATH_AFTER, DEATH_BEFORE, RELAPSE, Transitions
from trialtool.models.illness_death.summary import TransitionEstimates, description
from trialtool.models.protocol import Disease, Lives, OutcomeModel, Prediction
from trialtool.models.summary import ModelSummary
from trialtool.settings.model import ModelSettings
from trialtool.support.arrays import Floats, Ints
from trialtool.support.errors import ModelError
from trialtool.trial.cut import Cohort
from trialtool.trial.terms import Term, refuse_collinear


@dataclass(frozen=True, eq=False)
class IllnessDeathModel(OutcomeModel):
    transitions: Transitions
    parameters: Floats  # (transitions, size): the posterior's mode
    mean: Floats  # of the posterior, flattened
    root: Floats  # R, where R R' is the posterior's covariance
    events: Floats  # recorded, of each transition
    reach: Floats  # the longest time at risk of each
    penalised_loglik: float

    # Each arm's hazards are free to follow its own events, so a smaller gap is chance rather than a faulty form.
    effect_tolerance = 2.0
    needs_refits = False
    forecast_method = (
        "It uses the illness-death model, with a draw from its posterior. Past the observed follow-up each hazard "
        "follows on from its recent trend, with a growing uncertainty; those of relapse and of death after it are "
        "expected to bend downward."
    )

    @classmethod
    def fit(cls, histories: Histories, terms: tuple[Term, ...], settings: ModelSettings, job: Job) -> Self:
        refuse_collinear(terms, histories.terms)
        transitions = Transitions.of(histories, terms)
        posterior = Posterior.of(transitions, histories)
        optimum = posterior.mode(posterior.prior_mean, np.ones(len(histories)), job)
        upper, failed = dpotrf(optimum.information)
        if failed or not optimum.converged:
            raise ModelError(
                "The illness-death model did not converge. Check the covariates for extreme values, or use fewer."
            )
        mode, root = optimum.point.reshape(posterior.prior_mean.shape), np.ascontiguousarray(dtrtri(upper)[0])
        recorded = np.s_[:, : len(histories)]
        return cls(
            transitions=transitions,
            parameters=mode,
            mean=posterior.mean(mode, root),
            root=root,
            events=posterior.likelihood.event[recorded].sum(axis=1, dtype=float),
            reach=posterior.likelihood.years[recorded].max(axis=1),
            penalised_loglik=optimum.value,
        )

    @classmethod
    def describe(cls, settings: ModelSettings, cohort: Cohort) -> str:
        return description(cohort)

    def refitter(self, histories: Histories) -> Callable[[Floats, Job], "IllnessDeathModel | None"]:
        posterior = Posterior.of(self.transitions, histories)

        def refit(weights: Floats, job: Job) -> IllnessDeathModel | None:
            optimum = posterior.mode(self.parameters, weights, job)
            return self._with_parameters(optimum.point) if optimum.converged else None

        return refit

    def linear_refitter(self, histories: Histories) -> Callable[[Floats], "IllnessDeathModel"]:
        scores = PathLikelihood.of(self.transitions, histories).scores(self.parameters)
        return lambda weights: self._with_parameters(
            self.parameters.ravel() + self.root @ (self.root.T @ ((weights - 1) @ scores))
        )

    def normal_draw(self, random: np.random.Generator) -> Self:
        return self._with_parameters(self.mean + self.root @ random.standard_normal(len(self.root)))

    def predictor(self, alive: Histories) -> Callable[[Self], Prediction]:
        predictor = IllnessDeathPredictor(self.transitions, alive)
        return lambda draw: predictor(draw.parameters)

    def event_counts(self, histories: Histories) -> tuple[Floats, Floats]:
        residuals = PathLikelihood.of(self.transitions, histories).residuals(self.parameters)
        observed = np.array([np.isfinite(histories.first_relapse), histories.died], float)
        return observed, observed - [residuals[RELAPSE], residuals[DEATH_BEFORE] + residuals[DEATH_AFTER]]

    def disease(self, at_entry: Sequence[Histories]) -> Disease:
        predictors = (IllnessDeathPredictor(self.transitions, each) for each in at_entry)
        return IllnessDeathDisease(tuple(predictor(self.parameters) for predictor in predictors))

    def summarise(self, settings: ModelSettings) -> ModelSummary:
        return self._estimates.summary()

    def to_dict(self) -> dict[str, Any]:
        return self._estimates.to_dict()

    @property
    def _estimates(self) -> TransitionEstimates:
        return TransitionEstimates(
            self.transitions, self.parameters, self.root, self.events, self.reach, self.penalised_loglik
        )

    def _with_parameters(self, flattened: Floats) -> Self:
        return replace(self, parameters=flattened.reshape(self.parameters.shape))


@dataclass(frozen=True, eq=False)
class IllnessDeathDisease(Disease):
    at_entry: tuple[IllnessDeathPrediction, ...]  # every profile, in each arm

    @property
    def profiles(self) -> int:
        return len(self.at_entry[0].time)

    def lives(self, arm: Ints, profile: Ints, random: np.random.Generator) -> Lives:
        relapse, death = np.empty((2, len(arm)))
        for code, prediction in enumerate(self.at_entry):
            relapse[arm == code], death[arm == code] = prediction.take(profile[arm == code]).draw_lives(
                random
            )
        return Lives(death, lambda end, _: (np.flatnonzero(relapse < end), relapse[relapse < end]))
