"""The likelihood's sums over paths. The arguments are those of `PathLikelihood`; a cell is one arm in one piece."""

import math

import numpy as np

from trialtool.models.illness_death.structure import PIECES
from trialtool.support.arrays import Bools, Floats, Ints
from trialtool.support.kernels import helper, kernel


@helper
def _expected_by_piece(
    parameters: Floats, rates: Floats, starts: Floats, arm: Ints, columns: Floats, years: Floats,
    transition: int, path: int, expected: Floats,
) -> tuple[int, float]:  # fmt: skip
    """Fill in the path's cumulative hazard within each piece. Returns its last piece, and its log hazard there."""
    cells, first_cell = parameters.shape[1] - columns.shape[2], arm[path] * PIECES
    linear = 0.0
    for j in range(columns.shape[2]):
        linear += parameters[transition, cells + j] * columns[transition, path, j]
    risk, end, piece = math.exp(linear), years[transition, path], 0
    while piece + 1 < PIECES and starts[transition, piece + 1] < end:
        width = starts[transition, piece + 1] - starts[transition, piece]
        expected[piece] = risk * rates[transition, first_cell + piece] * width
        piece += 1
    expected[piece] = risk * rates[transition, first_cell + piece] * (end - starts[transition, piece])
    return piece, linear + parameters[transition, first_cell + piece]


@kernel
def add_loglik(
    parameters: Floats, starts: Floats, arm: Ints, columns: Floats, years: Floats, event: Bools,
    loglik: Floats, hazard: Floats,
) -> None:  # fmt: skip
    """For each path: its log-likelihood, and its cumulative hazard of each transition."""
    rates, expected = np.exp(parameters), np.empty(PIECES)
    for transition in range(len(parameters)):
        for path in range(len(arm)):
            last, log_hazard = _expected_by_piece(
                parameters, rates, starts, arm, columns, years, transition, path, expected
            )
            for piece in range(last + 1):
                hazard[transition, path] += expected[piece]
            loglik[path] -= hazard[transition, path]
            if event[transition, path]:
                loglik[path] += log_hazard


@kernel
def add_derivatives(
    parameters: Floats, starts: Floats, arm: Ints, columns: Floats, years: Floats, event: Bools,
    weight: Floats, gradient: Floats, hessian: Floats,
) -> None:  # fmt: skip
    """Of the weighted sum of the paths' log-likelihoods. `hessian` has the parameters' shape, twice."""
    rates, expected = np.exp(parameters), np.empty(PIECES)
    cells = parameters.shape[1] - columns.shape[2]
    for t in range(len(parameters)):
        for path in range(len(arm)):
            if weight[path] == 0:
                continue
            last, _ = _expected_by_piece(parameters, rates, starts, arm, columns, years, t, path, expected)
            total, seen = 0.0, weight[path] * event[t, path]
            for piece in range(last + 1):
                cell, due = arm[path] * PIECES + piece, weight[path] * expected[piece]
                total += due
                gradient[t, cell] -= due
                hessian[t, cell, t, cell] -= due
                for j in range(columns.shape[2]):
                    hessian[t, cell, t, cells + j] -= due * columns[t, path, j]
            gradient[t, arm[path] * PIECES + last] += seen
            for j in range(columns.shape[2]):
                gradient[t, cells + j] += (seen - total) * columns[t, path, j]
                for k in range(columns.shape[2]):
                    hessian[t, cells + j, t, cells + k] -= total * columns[t, path, j] * columns[t, path, k]
        for cell in range(cells):
            for j in range(cells, parameters.shape[1]):
                hessian[t, j, t, cell] = hessian[t, cell, t, j]


@kernel
def fill_scores(
    parameters: Floats, starts: Floats, arm: Ints, columns: Floats, years: Floats, event: Bools, scores: Floats
) -> None:  # fmt: skip
    """Each path's own gradient."""
    rates, expected = np.exp(parameters), np.empty(PIECES)
    cells = parameters.shape[1] - columns.shape[2]
    for t in range(len(parameters)):
        for path in range(len(arm)):
            last, _ = _expected_by_piece(parameters, rates, starts, arm, columns, years, t, path, expected)
            residual = 1.0 * event[t, path]
            scores[path, t, arm[path] * PIECES + last] = residual
            for piece in range(last + 1):
                scores[path, t, arm[path] * PIECES + piece] -= expected[piece]
                residual -= expected[piece]
            for j in range(columns.shape[2]):
                scores[path, t, cells + j] = residual * columns[t, path, j]
