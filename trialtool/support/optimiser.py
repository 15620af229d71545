"""Newton's method for the joint and Cox likelihoods, with parameters that may rest on zero."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dposv

from trialtool.support.arrays import Bools, Floats

Objective = Callable[[Floats], tuple[float, Floats, Floats]]  # value, gradient, Hessian

_MOST_EVALUATIONS = 150
_LONGEST_STEP = 1.5  # in any unbounded parameter; all are on log or standardised scales
_SUFFICIENT_INCREASE = 1e-4  # Armijo's constant
_BACKTRACKING_FACTOR = 0.4
_OBJECTIVE_ERROR = 1e-9  # relative: its own rounding and quadrature error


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
    """Newton-Raphson with a backtracking line search.

    With gradient g and information I, the step is I^-1 g. The search ends, after one last step, when Newton's
    decrement g' I^-1 g is under `tolerance`. That is the step's squared length in standard errors, and twice the
    increase to be expected from it.

    `floor` is each parameter's lower limit: zero, or minus infinity. Those not `free` stay at their `start`.
    """
    floor = np.full(len(start), -np.inf) if floor is None else floor
    free = np.ones(len(start), bool) if free is None else free
    inverse_step_limit = np.where(np.isinf(floor), 1 / _LONGEST_STEP, 0.0)
    point, moving = start, free
    value, gradient, hessian = objective(point)
    evaluations = 1
    while evaluations < _MOST_EVALUATIONS and np.isfinite(value + hessian.sum()):
        moving = free & ((point > floor) | (gradient > 0))
        step = _bounded_step(-hessian, gradient, floor - point, moving)
        decrement = float(gradient @ step)
        if decrement < tolerance:
            point, value = np.maximum(point + step, floor), value + decrement / 2
            return Optimum(point, value, -hessian, moving & (point > floor), True, evaluations)
        length = 1 / max(1.0, float(np.abs(step * inverse_step_limit).max()))
        while evaluations < _MOST_EVALUATIONS:
            candidate = np.maximum(point + length * step, floor)
            new_value, new_gradient, new_hessian = objective(candidate)
            evaluations += 1
            if new_value >= value + _SUFFICIENT_INCREASE * length * decrement - _OBJECTIVE_ERROR * abs(value):
                point, value, gradient, hessian = candidate, new_value, new_gradient, new_hessian
                break
            length *= _BACKTRACKING_FACTOR
    return Optimum(point, value, -hessian, moving, False, evaluations)


def _bounded_step(information: Floats, gradient: Floats, to_floor: Floats, moving: Bools) -> Floats:
    """Newton's step within the limits, by an active-set method. `to_floor` is the floor less the point.

    Go along Newton's direction until a parameter meets its floor, hold that one there, and solve again for the
    rest. Having gone a share s of the way, the quadratic's gradient is (1 - s) times what it was.
    """
    step = np.zeros(len(gradient))
    rows = np.flatnonzero(moving)
    information, gradient = information.take(rows, 0).take(rows, 1), gradient[rows]
    while len(rows):
        _, direction, failed = dposv(information, gradient)
        if failed:
            information = _positive_definite(information)
            direction = np.linalg.solve(information, gradient)
        still_to_floor = to_floor[rows] - step[rows]
        blocked = np.flatnonzero(direction < still_to_floor)
        if not len(blocked):
            step[rows] += direction
            break
        shares = still_to_floor[blocked] / direction[blocked]
        held, share = rows[blocked[shares.argmin()]], shares.min()
        step[rows] += share * direction
        step[held] = to_floor[held]
        rest = np.flatnonzero(rows != held)
        rows = rows[rest]
        information, gradient = information.take(rest, 0).take(rest, 1), (1 - share) * gradient[rest]
    return step


def _positive_definite(matrix: Floats) -> Floats:
    """Scale to a unit diagonal, replace each eigenvalue e by max(|e|, 1e-6), and scale back."""
    scale = np.sqrt(np.maximum(np.abs(matrix.diagonal()), 1e-8))
    scales = np.outer(scale, scale)
    eigenvalues, eigenvectors = np.linalg.eigh(matrix / scales)
    positive: Floats = (eigenvectors * np.maximum(np.abs(eigenvalues), 1e-6)) @ eigenvectors.T * scales
    return positive
