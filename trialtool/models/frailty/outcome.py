"""The joint frailty model, behind the protocol."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from trialtool.jobs import Job
from trialtool.models.frailty.disease import FrailtyDisease
from trialtool.models.frailty.fit import JointFit, fit_histories
from trialtool.models.frailty.likelihood import Likelihood
from trialtool.models.frailty.model import JointModel
from trialtool.models.frailty.prediction import Predictor
from trialtool.models.frailty.summary import description, summary
from trialtool.models.histories import Histories
from trialtool.models.protocol import Disease, OutcomeModel, Prediction
from trialtool.models.summary import ModelSummary
from trialtool.settings.model import ModelSettings
from trialtool.support.arrays import Floats
from trialtool.support.errors import InputError
from trialtool.survival.estimates import estimate_dict
from trialtool.trial.cut import Cohort
from trialtool.trial.terms import Term


@dataclass(frozen=True, eq=False)
class FrailtyModel(OutcomeModel):
    joint: JointModel

    forecast_method = (
        "It uses the joint model with Weibull baselines, refitted on bootstrap samples, and those Weibull curves "
        "carry the hazards past the observed follow-up."
    )

    @classmethod
    def fit(cls, histories: Histories, terms: tuple[Term, ...], settings: ModelSettings, job: Job) -> Self:
        return cls(fit_histories(histories, terms, settings, job=job).model)

    @classmethod
    def for_forecast(cls, settings: ModelSettings) -> ModelSettings:
        """A spline says nothing of the years past the follow-up."""
        return settings.changed({"baseline": "weibull", "kappa": None})

    @classmethod
    def describe(cls, settings: ModelSettings, cohort: Cohort) -> str:
        return description(settings, cohort)

    @property
    def counts_later_relapses(self) -> bool:
        return not self.joint.structure.first_only

    @property
    def imputes_from_refits(self) -> bool:
        """The posterior is far from normal where neither recurrences nor priors hold theta and alpha in."""
        return self.joint.structure.first_only or not self.joint.penalty.prior_precision.any()

    def refitter(self, histories: Histories) -> Callable[[Floats, Job], "FrailtyModel | None"]:
        fit = JointFit(self.joint, histories, self.joint.structure.design(histories))

        def refit(weights: Floats, job: Job) -> FrailtyModel | None:
            parameters = fit.refit(weights, job)
            return None if parameters is None else self._with_parameters(parameters)

        return refit

    def linear_refitter(self, histories: Histories) -> Callable[[Floats], "FrailtyModel"]:
        joint = self.joint
        influence = JointFit(joint, histories, joint.structure.design(histories)).influence()
        return lambda weights: self._with_parameters(
            np.maximum(joint.parameters + influence @ (weights - 1), joint.structure.floor)
        )

    def normal_draw(self, random: np.random.Generator) -> Self:
        return self._with_parameters(self.joint.normal_draw(random))

    def predictor(self, alive: Histories) -> Callable[[Self], Prediction]:
        predictor = Predictor(self.joint.structure, alive)
        return lambda draw: predictor(draw.joint.parameters)

    def event_counts(self, histories: Histories) -> tuple[Floats, Floats]:
        """The score for a baseline's level is the events less the cumulative hazard at the posterior frailty."""
        structure, parameters = self.joint.structure, self.joint.parameters
        design = structure.design(histories)
        scores = Likelihood(design).scores(parameters)
        observed = np.array([design.relapse_counts[: design.units], design.death_counts[: design.units]])
        excess = [
            parameters[rows] @ scores[rows] if structure.baseline.knots else scores[rows.start]
            for rows in map(structure.coefficients, structure.parts)
        ]
        return observed, observed - excess

    def disease(self, at_entry: Sequence[Histories]) -> Disease:
        joint, structure = self.joint, self.joint.structure
        if joint.theta is None or joint.alpha is None:
            raise InputError(
                "Nobody has relapsed, so there is no joint model to simulate from. Type in a design."
            )
        by_arm = [Predictor(structure, each)(joint.parameters) for each in at_entry]
        return FrailtyDisease(
            relapse=by_arm[0].relapse,
            death=by_arm[0].death,
            relapse_risk=np.array([each.relapse_risk for each in by_arm]),
            death_risk=np.array([each.death_risk for each in by_arm]),
            relapse_effect=np.array([each.relapse_effect[0] for each in by_arm]),
            frailty="lognormal" if structure.lognormal else "gamma",
            theta=joint.theta,
            alpha=joint.alpha.value,
            gap_time=structure.gap_time,
        )

    def summarise(self, settings: ModelSettings) -> ModelSummary:
        return summary(self.joint, settings)

    def to_dict(self) -> dict[str, Any]:
        joint, log_theta, alpha = self.joint, self.joint.log_theta, self.joint.alpha
        return {
            "theta": joint.theta,
            "log_theta_se": log_theta.se if log_theta else None,
            "alpha": alpha.value if alpha else None,
            "alpha_se": alpha.se if alpha else None,
            "penalised_loglik": joint.penalised_loglik,
            "effective_parameters": float(joint.degrees_of_freedom.sum()),
            "relapses": "first" if joint.structure.first_only else "all",
            "relapse": {name: estimate_dict(each, "estimate") for name, each in joint.relapse_terms.items()},
            "death": {name: estimate_dict(each, "estimate") for name, each in joint.death_terms.items()},
        }

    def _with_parameters(self, parameters: Floats) -> Self:
        return type(self)(replace(self.joint, parameters=parameters))
