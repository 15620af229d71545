"""A fitted joint frailty model and its estimates. It holds no patient's data."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trialtool.models.frailty.penalty import Penalty
from trialtool.models.frailty.structure import ALPHA, LOG_THETA, Structure
from trialtool.support.arrays import Bools, Floats
from trialtool.survival.estimates import NORMAL_975, Estimate
from trialtool.trial.terms import Term

RELAPSE_EFFECT = "after relapse"


@dataclass(frozen=True, eq=False)
class JointModel:
    structure: Structure
    parameters: Floats
    covariance: Floats  # inverse Hessian or sandwich, as the settings ask
    free: Bools
    penalty: Penalty
    loglik: float
    penalised_loglik: float  # less the roughness, with time in years
    degrees_of_freedom: Floats  # each parameter's share of the effective number

    @property
    def has_relapses(self) -> bool:
        return bool(self.free[LOG_THETA])

    @property
    def log_theta(self) -> Estimate | None:
        return self._estimate(LOG_THETA) if self.has_relapses else None

    @property
    def theta(self) -> float | None:
        return math.exp(self.parameters[LOG_THETA]) if self.has_relapses else None

    @property
    def alpha(self) -> Estimate | None:
        return self._estimate(ALPHA) if self.free[ALPHA] else None

    def estimates(self, part: slice) -> dict[Term, Estimate]:
        """A part's log ratios, for one unit of each covariate as recorded. None for a part with no events."""
        return self._of_terms(self.structure.terms, self.structure.effects(part).start)

    @property
    def relapse_effect(self) -> Estimate | None:
        """Of a first relapse on the log hazard of death."""
        if not self.structure.relapse_effects:
            return None
        return self._estimate(self.structure.death_part.stop - self.structure.relapse_effects)

    @property
    def relapse_effect_changes(self) -> dict[Term, Estimate]:
        """How that effect differs in each arm after the first, where the model lets it."""
        arms = self.structure.terms[: max(self.structure.relapse_effects - 1, 0)]
        return self._of_terms(arms, self.structure.death_part.stop - len(arms))

    @property
    def relapse_terms(self) -> dict[str, Estimate]:
        """By the names that the JSON uses."""
        return {term.name: each for term, each in self.estimates(self.structure.relapse_part).items()}

    @property
    def death_terms(self) -> dict[str, Estimate]:
        terms = {term.name: each for term, each in self.estimates(self.structure.death_part).items()}
        if self.relapse_effect:
            terms[RELAPSE_EFFECT] = self.relapse_effect
        return terms | {
            f"{RELAPSE_EFFECT}, {term.name}": each for term, each in self.relapse_effect_changes.items()
        }

    @property
    def likelihood_cross_validation(self) -> float:
        """The approximate leave-one-out log-likelihood: higher is better."""
        return self.loglik - float(self.degrees_of_freedom.sum())

    def baseline_band(self, part: slice, times: Floats) -> tuple[Floats, Floats, Floats]:
        """The hazard of an average patient with a frailty of one and no relapse, and its pointwise 95% limits.

        By the delta method: the log hazard has the variance g' V g, with g its gradient and V the covariance.
        """
        structure = self.structure
        baseline, rows = structure.baseline, structure.coefficients(part)
        columns = np.zeros(structure.size)
        if part == structure.death_part:
            columns[structure.effects(part)] = structure.before_relapse(np.zeros(len(structure.terms)))
        hazard = baseline.hazard(self.parameters[rows]).rate(times)
        basis = baseline.event_basis(times)
        gradient = np.tile(columns[:, None], len(times))
        if baseline.knots:
            gradient[rows] = basis / (baseline.span * np.maximum(hazard, 1e-12))
        else:
            shape, log_time = math.exp(self.parameters[rows][1]), basis[0]
            gradient[rows] = np.ones(len(times)), 1 + shape * log_time
        margin = NORMAL_975 * np.sqrt((gradient * (self.covariance @ gradient)).sum(axis=0).clip(0))
        hazard *= math.exp(columns @ self.parameters)
        # On the log scale, but for the upper limit where a spline nears zero and that scale breaks down.
        return hazard, hazard * np.exp(-margin), hazard * np.exp(margin.clip(max=1)) * margin.clip(min=1)

    def normal_draw(self, random: np.random.Generator) -> Floats:
        """Parameters from their normal approximation, with negative spline coefficients set to zero."""
        draw = self.parameters + self._root @ random.standard_normal(len(self.parameters))
        return np.where(self.free, np.maximum(draw, self.structure.floor), self.parameters)

    @cached_property
    def _root(self) -> Floats:
        """R, where R R' is the covariance, which is singular where a parameter is fixed."""
        eigenvalues, eigenvectors = np.linalg.eigh(self.covariance)
        root: Floats = eigenvectors * np.sqrt(np.abs(eigenvalues))
        return root

    def _estimate(self, index: int, scale: float = 1.0) -> Estimate:
        return Estimate(
            float(self.parameters[index]) / scale, math.sqrt(self.covariance[index, index]) / scale
        )

    def _of_terms(self, terms: tuple[Term, ...], first: int) -> dict[Term, Estimate]:
        return {
            term: self._estimate(index, term.scale)
            for index, term in enumerate(terms, first)
            if self.free[index]
        }
