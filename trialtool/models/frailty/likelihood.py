"""The joint model's log-likelihood."""

import math

import numpy as np
from scipy.special import digamma, zeta

from trialtool.models.frailty.design import Design, Rows
from trialtool.models.frailty.kernels import JACOBIAN, accumulate, sum_exposure
from trialtool.models.frailty.quadrature import BLOCK, SCRATCH
from trialtool.support.arrays import Floats


def frailty_form(log_theta: float, lognormal: bool) -> tuple[float, float]:
    """The gamma shape and the normal precision of the frailty's density, one of which is zero."""
    inverse = math.exp(-log_theta)
    return (0.0, inverse) if lognormal else (inverse, 0.0)


class Likelihood:
    """Each unit counts `weights` times. It owns its workspace, so each thread needs its own."""

    def __init__(self, design: Design, weights: Floats | None = None) -> None:
        self.design = design
        self._split = _part_size(design.relapse_exposure)
        self._size = self._split + _part_size(design.death_exposure) + 2
        self._weights = np.ones(design.units) if weights is None else weights
        self._total_weight = float(self._weights.sum())
        widest = max(BLOCK, *(int((rows.blocks[1:] - rows.blocks[:-1]).max()) for rows in design[:4]))
        self._work = np.empty((3, JACOBIAN + self._size - self._split, widest))
        self._in_block = np.empty((3, self._size + 4, BLOCK))
        self._scratch = np.empty(SCRATCH)

    def __call__(self, parameters: Floats) -> tuple[float, Floats, Floats]:
        """Value, gradient and Hessian."""
        if not len(self.design.alternative_of):
            return self._sum(parameters, self._weights)
        with np.errstate(all="ignore"):  # a step too far gives NaN, and the optimiser steps back
            return self._sum_over_alternatives(parameters)

    def _sum_over_alternatives(self, parameters: Floats) -> tuple[float, Floats, Floats]:
        """The Hessian is the alternatives' posterior mean Hessian, plus the covariance of their scores."""
        each, chance, scores = self._mixture(parameters)
        weights = np.append(self._weights, self._weights[self.design.alternative_of]) * chance
        value, gradient, hessian = self._sum(parameters, weights)
        hessian += (each * weights) @ each.T - (scores * self._weights) @ scores.T
        log_prior = np.append(np.zeros(self.design.units), self.design.log_weight)
        return value + float(weights @ (log_prior - np.log(np.maximum(chance, 1e-300)))), gradient, hessian

    def scores(self, parameters: Floats) -> Floats:
        """Shape (parameters, units)."""
        return self._mixture(parameters)[2]

    def _mixture(self, parameters: Floats) -> tuple[Floats, Floats, Floats]:
        """The scores and posterior chance of every unit and alternative, then each unit's mean score."""
        units, others = self.design.units, self.design.alternative_of
        by_unit, owner = np.empty((self._size + 1, units + len(others))), np.append(np.arange(units), others)
        self._sum(parameters, self._weights[owner], by_unit)
        each, log_chance = by_unit[:-1], by_unit[-1]
        log_chance[units:] += self.design.log_weight
        highest = log_chance[:units].copy()
        np.maximum.at(highest, others, log_chance[units:])
        chance = np.exp(log_chance - highest[owner])
        chance /= np.bincount(owner, chance)[owner]
        return each, chance, np.array([np.bincount(owner, row) for row in each * chance])

    def _sum(
        self, parameters: Floats, weights: Floats, by_unit: Floats | None = None
    ) -> tuple[float, Floats, Floats]:
        shape, precision = frailty_form(parameters[-1], self.design.lognormal)
        if precision:
            constant, slope, bend = 0.5 * math.log(precision / (2 * math.pi)), -0.5, 0.0
        else:
            constant = shape * math.log(shape) - math.lgamma(shape)
            slope = -shape * (math.log(shape) - digamma(shape))
            bend = shape - slope - shape**2 * zeta(2.0, shape)
        gradient, hessian = np.zeros(self._size), np.zeros((self._size, self._size))
        value = accumulate(
            self.design, weights, parameters, self._split, shape, precision, slope,
            self._scratch, self._work, self._in_block, gradient, hessian, hessian[:0] if by_unit is None else by_unit,
        )  # fmt: skip
        hessian[-1, -1] += bend * self._total_weight
        return value + constant * self._total_weight, gradient, hessian


def _part_size(exposure: Rows) -> int:
    return len(exposure.basis) + len(exposure.terms)


def cumulative_hazards(exposure: Rows, part: Floats, weibull: bool, units: int) -> Floats:
    """Each unit's cumulative hazard at a frailty of one."""
    totals = np.zeros(units)
    work = np.empty((JACOBIAN + len(part), int(np.diff(exposure.blocks).max(initial=0))))
    sum_exposure(exposure, part, weibull, work, totals)
    return totals
