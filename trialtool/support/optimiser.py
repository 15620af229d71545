"""Newton's method for the joint and Cox likelihoods, with parameters that may rest on zero."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dposv

from trialtool.support.arrays import Bools, Floats

Objective = Callable[[Floats], tuple[float, Floats, Floats]]  # value, gradient, Hessian

_MOST_EVALUATIONS = 150
_LONGEST_STEP = 1.5  # in any unbounded parameter; all are on log or standardised scales


@dataclass(frozen=True, eq=False)
class Optimum:
    point: Floats
    value: float
    information: Floats  # the negative Hessian
    moving: Bools  # neither fixed nor resting on zero
    converged: bool
    evaluations: int

    def covariance(self) -> Floats | None:
        """Zero for parameters that do not move; None if the maximum is flat in some direction."""
        block = np.ix_(self.moving, self.moving)
        _, inverse, failed = dposv(self.information[block], np.eye(int(self.moving.sum())))
        covariance = np.zeros_like(self.information)
        covariance[block] = inverse
        return None if failed else covariance


def maximise(
    objective: Objective,
    start: Floats,
    tolerance: float,
    floor: Floats | None = None,
    free: Bools | None = None,
) -> Optimum:
    """Climb until the next step's squared length, in standard errors, is under `tolerance`; then take it.

    `floor` is each parameter's lower limit: zero, or minus infinity.
    """
    floor = np.full(len(start), -np.inf) if floor is None else floor
    free = np.ones(len(start), bool) if free is None else free
    capped = np.isinf(floor) / _LONGEST_STEP
    point, moving = start, free
    value, gradient, hessian = objective(point)
    evaluations = 1
    while evaluations < _MOST_EVALUATIONS and np.isfinite(value + hessian.sum()):
        moving = free & ((point > floor) | (gradient > 0))
        step = _bounded_step(-hessian, gradient, floor - point, moving)
        gain = float(gradient @ step)
        if gain < tolerance:
            point = np.maximum(point + step, floor)
            return Optimum(point, value + gain / 2, -hessian, moving & (point > floor), True, evaluations)
        length = 1 / max(1.0, float(np.abs(step * capped).max()))
        while evaluations < _MOST_EVALUATIONS:
            trial = np.maximum(point + length * step, floor)
            outcome = objective(trial)
            evaluations += 1
            # The slack is the objective's own rounding and quadrature error.
            if outcome[0] >= value + 1e-4 * length * gain - 1e-9 * abs(value):
                point, (value, gradient, hessian) = trial, outcome
                break
            length *= 0.4
    return Optimum(point, value, -hessian, moving, False, evaluations)


def _bounded_step(information: Floats, gradient: Floats, room: Floats, moving: Bools) -> Floats:
    """Newton's step, bent along each limit that it meets. `room` (negative) is the way down to the limits."""
    step = np.zeros(len(gradient))
    rows = np.flatnonzero(moving)
    matrix, slope = information.take(rows, 0).take(rows, 1), gradient[rows]
    while len(rows):
        _, direction, failed = dposv(matrix, slope)
        if failed:
            matrix = _made_positive(matrix)
            direction = np.linalg.solve(matrix, slope)
        left = room[rows] - step[rows]
        blocked = np.flatnonzero(direction < left)
        if not len(blocked):
            step[rows] += direction
            break
        shares = left[blocked] / direction[blocked]
        first, share = blocked[shares.argmin()], shares.min()
        step[rows] += share * direction
        step[rows[first]] = room[rows[first]]
        rest = np.flatnonzero(rows != rows[first])
        rows, matrix, slope = rows[rest], matrix.take(rest, 0).take(rest, 1), (1 - share) * slope[rest]
    return step


def _made_positive(matrix: Floats) -> Floats:
    """The matrix with its eigenvalues, at unit diagonal, turned positive and kept off zero."""
    scale = np.sqrt(np.maximum(np.abs(matrix.diagonal()), 1e-8))
    scales = np.outer(scale, scale)
    values, vectors = np.linalg.eigh(matrix / scales)
    positive: Floats = (vectors * np.maximum(np.abs(values), 1e-6)) @ vectors.T * scales
    return positive
