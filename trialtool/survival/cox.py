"""Cox's proportional hazards model, with Efron's ties and strata."""

import math
from dataclasses import dataclass

import numpy as np

from trialtool.support.arrays import Bools, Floats, Ints
from trialtool.support.optimiser import maximise
from trialtool.survival.estimates import Estimate
from trialtool.survival.kernels import efron
from trialtool.trial.terms import independent

FLAT_VARIANCE = 1e6  # where the likelihood rises for ever, the variance passes this as the search ends


@dataclass(frozen=True, eq=False)
class CoxFit:
    coefficients: Floats
    covariance: Floats
    loglik: float

    def estimate(self, term: int = 0) -> Estimate | None:
        """None where the data give no finite estimate, as with no deaths in one arm."""
        variance = self.covariance[term, term]
        return (
            Estimate(float(self.coefficients[term]), math.sqrt(variance))
            if variance < FLAT_VARIANCE
            else None
        )


def by_stratum_and_time(time: Floats, strata: Ints | None) -> tuple[Ints, Ints]:
    """The order that sorts patients so, and their strata in that order."""
    order = np.argsort(time)
    if strata is None:
        return order, np.zeros(len(time), np.int64)
    order = order[np.argsort(strata[order], kind="stable")]
    return order, strata[order]


def cox(time: Floats, died: Bools, terms: Floats, strata: Ints | None = None) -> CoxFit:
    """`terms` is (terms, patients), centred and on a scale near one.

    A term that adds nothing within the risk sets, such as one that is constant in each stratum, has no estimate.
    """
    order, strata = by_stratum_and_time(time, strata)
    time, died, x = time[order], died[order], np.ascontiguousarray(terms.T[order], float)
    size = len(terms)
    sums = np.empty((3, size + 1, size + 1))

    def objective(beta: Floats) -> tuple[float, Floats, Floats]:
        gradient, hessian = np.zeros(size), np.zeros((size, size))
        return efron(time, died, strata, x, beta, sums, gradient, hessian), gradient, hessian

    start, free = np.zeros(size), np.ones(size, bool)
    if size > 1:
        free = independent(-objective(start)[2] / max(died.sum(), 1))
    optimum = maximise(objective, start, 1e-12, free=free)
    # The ridge gives a term with no information a huge variance, and leaves the others theirs.
    information = optimum.information * np.outer(free, free) + 1e-10 * np.eye(size)
    covariance = np.asarray(np.linalg.inv(information), np.float64)
    if not optimum.converged or (covariance.diagonal() <= 0).any():
        covariance = np.full((size, size), np.inf)
    return CoxFit(optimum.point, covariance, optimum.value)
