"""The joint model's log-likelihood.

A unit with n relapses, d deaths, and cumulative hazards R of relapse and D of death at a frailty of one, gives

    the sum of the log hazards at its events + log of the integral of u^(n + alpha d) exp(-u R - u^alpha D) f(u) du,

where f is the frailty's density. A unit with alternative histories gives the log of their weighted sum.
"""

import math
from collections.abc import Callable
from concurrent.futures import Executor

import numpy as np
from scipy.special import digamma, zeta

from trialtool.models.frailty.design import Design, Rows
from trialtool.models.frailty.kernels import JACOBIAN, accumulate, sum_exposure
from trialtool.models.frailty.quadrature import BLOCK, SCRATCH
from trialtool.support.arrays import Floats

Sums = tuple[float, Floats, Floats]  # value, gradient and Hessian

_NO_ROWS = np.empty((0, 0))
_FEWEST_BLOCKS_IN_A_SHARE, _MOST_SHARES = 32, 8


def frailty_form(log_theta: float, lognormal: bool) -> tuple[float, float]:
    """The gamma shape and the normal precision of the frailty's density, one of which is zero."""
    inverse = math.exp(-log_theta)
    return (0.0, inverse) if lognormal else (inverse, 0.0)


class Likelihood:
    """Each unit counts `weights` times. It owns its workspace, so each caller's thread needs its own.

    A large design is summed in shares, in which any `workers` join. The shares, and so the result to its last digit,
    do not depend on the workers.
    """

    def __init__(
        self, design: Design, weights: Floats | None = None, workers: Executor | None = None
    ) -> None:
        self.design = design
        self._death_start = _part_size(design.relapse_exposure)  # among the parameters
        self._size = self._death_start + _part_size(design.death_exposure) + 2
        self._weights = np.ones(design.units) if weights is None else weights
        self._total_weight = float(self._weights.sum())
        all_rows = design.relapse_exposure, design.relapses, design.death_exposure, design.deaths
        most_rows = max(BLOCK, *(int(np.diff(rows.blocks).max()) for rows in all_rows))
        blocks, shares = len(design.deaths.blocks) - 1, 1
        while shares < _MOST_SHARES and blocks >= 2 * shares * _FEWEST_BLOCKS_IN_A_SHARE:
            shares *= 2
        self._first_blocks = [share * blocks // shares for share in range(shares + 1)]
        self._workers = workers
        self._row_work = np.empty((shares, 3, JACOBIAN + self._size - self._death_start, most_rows))
        self._unit_work = np.empty((shares, 3, self._size + 4, BLOCK))
        self._scratch = np.empty((shares, SCRATCH))

    def __call__(self, parameters: Floats) -> Sums:
        if not len(self.design.alternative_of):
            return self._sum(parameters, self._weights)
        with np.errstate(all="ignore"):  # a step too far gives NaN, and the optimiser steps back
            return self._sum_over_alternatives(parameters)

    def _sum_over_alternatives(self, parameters: Floats) -> Sums:
        """With posterior probabilities p over a unit's histories, its log-likelihood is sum p (l + log w - log p).

        Here l and w are each history's log-likelihood and weight. The gradient is the posterior mean score. The
        Hessian is the posterior mean Hessian plus the covariance of the scores, which is Louis's formula.
        """
        scores, posterior, mean_scores = self._mixture(parameters)
        weights = np.append(self._weights, self._weights[self.design.alternative_of]) * posterior
        value, gradient, hessian = self._sum(parameters, weights)
        hessian += (scores * weights) @ scores.T - (mean_scores * self._weights) @ mean_scores.T
        log_weight = np.append(np.zeros(self.design.units), self.design.log_weight)
        log_posterior = np.log(np.maximum(posterior, 1e-300))
        return value + float(weights @ (log_weight - log_posterior)), gradient, hessian

    def scores(self, parameters: Floats) -> Floats:
        """Shape (parameters, units)."""
        _, _, mean_scores = self._mixture(parameters)
        return mean_scores

    def _mixture(self, parameters: Floats) -> tuple[Floats, Floats, Floats]:
        """The scores and posterior probability of every history, then each unit's posterior mean score."""
        units, alternative_of = self.design.units, self.design.alternative_of
        unit = np.append(np.arange(units), alternative_of)  # of each history
        by_history = np.empty((self._size + 1, len(unit)))
        self._sum(parameters, self._weights[unit], by_history)
        scores, log_likelihood = by_history[:-1], by_history[-1]
        if not len(alternative_of):
            return scores, np.ones(units), scores
        log_likelihood[units:] += self.design.log_weight
        highest = log_likelihood[:units].copy()
        np.maximum.at(highest, alternative_of, log_likelihood[units:])
        posterior = np.exp(log_likelihood - highest[unit])
        posterior /= np.bincount(unit, posterior)[unit]
        return scores, posterior, np.array([np.bincount(unit, row) for row in scores * posterior])

    def _sum(self, parameters: Floats, weights: Floats, by_unit: Floats | None = None) -> Sums:
        shape, precision = frailty_form(parameters[-1], self.design.lognormal)
        constant, constant_score, constant_hessian = _log_normalising_constant(shape, precision)

        def summed(share: int) -> Sums:
            gradient, hessian = np.zeros(self._size), np.zeros((self._size, self._size))
            value = accumulate(
                self.design, self._first_blocks[share], self._first_blocks[share + 1] - 1,
                weights, parameters, self._death_start, shape, precision, constant_score,
                self._scratch[share], self._row_work[share], self._unit_work[share],
                gradient, hessian, _NO_ROWS if by_unit is None else by_unit,
            )  # fmt: skip
            return value, gradient, hessian

        (value, gradient, hessian), *others = _shared_out(summed, len(self._scratch), self._workers)
        for other in others:
            value, gradient, hessian = value + other[0], gradient + other[1], hessian + other[2]
        hessian[-1, -1] += constant_hessian * self._total_weight
        return value + constant * self._total_weight, gradient, hessian


def _shared_out(summed: Callable[[int], Sums], shares: int, workers: Executor | None) -> list[Sums]:
    """The workers start from the last share and the caller from the first, so a slow worker holds nobody up."""
    if workers is None:
        return [summed(share) for share in range(shares)]
    offered = {share: workers.submit(summed, share) for share in range(shares - 1, 0, -1)}
    return [summed(0)] + [
        summed(share) if offered[share].cancel() else offered[share].result() for share in range(1, shares)
    ]


def _log_normalising_constant(shape: float, precision: float) -> tuple[float, float, float]:
    """Of the density of log frailty, with its first and second derivatives in log theta.

    Normal: log(precision / 2 pi) / 2. Gamma, with k = 1 / theta: k log k - log Gamma(k). The gamma's first
    derivative here has k added, which the quadrature's score for theta takes away again.
    """
    if precision:
        return 0.5 * math.log(precision / (2 * math.pi)), -0.5, 0.0
    trigamma = zeta(2.0, shape)
    first = -shape * (math.log(shape) - digamma(shape))
    return shape * math.log(shape) - math.lgamma(shape), first, shape - first - shape**2 * trigamma


def _part_size(exposure: Rows) -> int:
    return len(exposure.basis) + len(exposure.terms)


def cumulative_hazards(exposure: Rows, part: Floats, weibull: bool, units: int) -> Floats:
    """Each unit's cumulative hazard at a frailty of one."""
    totals = np.zeros(units)
    work = np.empty((JACOBIAN + len(part), int(np.diff(exposure.blocks).max(initial=0))))
    sum_exposure(exposure, part, weibull, work, totals)
    return totals
