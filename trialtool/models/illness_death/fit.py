"""The posterior's mode, by Newton's method, and its mean."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from trialtool.jobs import Job
from trialtool.models.histories import Histories
from trialtool.models.illness_death import prior
from trialtool.models.illness_death.likelihood import PathLikelihood
from trialtool.models.illness_death.structure import TRANSITIONS, Transitions
from trialtool.support.arrays import Floats
from trialtool.support.optimiser import Optimum, maximise

_TOLERANCE = 1e-8


@dataclass(frozen=True, eq=False)
class Posterior:
    likelihood: PathLikelihood
    prior_mean: Floats
    prior_precision: Floats

    @staticmethod
    def of(transitions: Transitions, histories: Histories) -> "Posterior":
        likelihood, recorded = PathLikelihood.of(transitions, histories), np.s_[:, : len(histories)]
        events, years = likelihood.event[recorded].sum(axis=1), likelihood.years[recorded].sum(axis=1)
        each = prior.precision(transitions, transitions.covariates_of(histories))
        return Posterior(
            likelihood, prior.mean(transitions, events, years), block_diag(*(each for _ in TRANSITIONS))
        )

    def mode(self, start: Floats, weights: Floats, job: Job) -> Optimum:
        """With each patient counted `weights` times. The parameters are flattened."""

        def objective(point: Floats) -> tuple[float, Floats, Floats]:
            job.check()
            value, gradient, hessian = self.likelihood(point.reshape(start.shape), weights)
            offset = point - self.prior_mean.ravel()
            pull = self.prior_precision @ offset
            return value - float(offset @ pull) / 2, gradient - pull, hessian - self.prior_precision

        return maximise(objective, start.ravel(), _TOLERANCE)

    def mean(self, mode: Floats, root: Floats) -> Floats:
        """To second order, with covariance V = root root': mode - V (e * diag V) / 2, for the expected events e.

        A log hazard's posterior is skewed to the left, so draws about its mode would give too many events.
        """
        variances = (root**2).sum(axis=1)
        mean: Floats = (
            mode.ravel() - root @ (root.T @ (self.likelihood.expected_events(mode) * variances)) / 2
        )
        return mean
