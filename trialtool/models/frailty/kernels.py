"""The joint log-likelihood with its gradient and Hessian, in one pass over blocks of patients.

The log of the frailty integral, L, depends on the parameters only through four arguments x: the cumulative hazards
of relapse and of death, alpha, and log theta. With l the log integrand, and moments taken over the posterior frailty,

    dL/dx = E[dl/dx]    and    d2L/dx dx' = Cov[dl/dx, dl/dx'] + E[d2l/dx dx'].

With J the Jacobian of x in the parameters, the chain rule gives the gradient J' dL/dx, and the Hessian
J' (d2L/dx dx') J plus each x's own Hessian times dL/dx. The log hazards at the events are added to these.
Only the Hessian's lower triangle is summed.
"""

import numpy as np

from trialtool.models.frailty import quadrature as slot
from trialtool.models.frailty.design import Design, Rows
from trialtool.models.frailty.elementary import exp, log
from trialtool.models.frailty.quadrature import BLOCK, posterior_moments
from trialtool.support.arrays import Floats, Ints
from trialtool.support.kernels import helper, kernel

# The arguments of L, in the order of the parameters.
_RELAPSE, _DEATH, _ALPHA, _LOG_THETA = range(4)
# Rows of a part's workspace. The first derivatives start at JACOBIAN, one row for each parameter.
_VALUE, _RISK, _SECOND_IN_SHAPE, _WEIGHT, _PRODUCT, JACOBIAN = range(6)


@kernel
def sum_exposure(exposure: Rows, part: Floats, weibull: bool, work: Floats, totals: Floats) -> None:
    for block in range(len(exposure.blocks) - 1):
        _exposure_rows(exposure, block, part, weibull, work)
        unit = exposure.unit[exposure.blocks[block] : exposure.blocks[block + 1]]
        _add_by_unit(totals, 0, unit, work[_VALUE])


@helper
def _dot(x: Floats, y: Floats, count: int) -> float:
    total = 0.0
    for i in range(count):
        total += x[i] * y[i]
    return total


@helper
def _multiply(out: Floats, x: Floats, y: Floats, count: int) -> None:
    for i in range(count):
        out[i] = x[i] * y[i]


@helper
def _linear_combination(out: Floats, coefficients: Floats, matrix: Floats, start: int, count: int) -> None:
    for i in range(count):
        out[i] = 0.0
    for j in range(len(matrix)):
        row, coefficient = matrix[j, start:], coefficients[j]
        for i in range(count):
            out[i] += coefficient * row[i]


@helper
def _add_by_unit(out: Floats, first_unit: int, unit: Ints, values: Floats) -> None:
    for i in range(len(unit)):
        out[np.uint64(unit[i] - first_unit)] += values[i]


@helper
def _spread_to_rows(out: Floats, first_unit: int, unit: Ints, values: Floats) -> None:
    for i in range(len(unit)):
        out[i] = values[np.uint64(unit[i] - first_unit)]


@helper
def _exposure_rows(rows: Rows, block: int, part: Floats, weibull: bool, work: Floats) -> None:
    """Each interval's cumulative hazard, risk (H0(stop) - H0(start)), and its derivatives in the part.

    The risk is exp(terms . effects). For Weibull, H0(t) = exp(log scale + shape log t), and the shape's parameter is
    its logarithm. For splines, H0 is linear in the coefficients.
    """
    start, size = rows.blocks[block], len(rows.basis)
    count = rows.blocks[block + 1] - start
    value, risk = work[_VALUE], work[_RISK]
    _linear_combination(risk, part[size:], rows.terms, start, count)
    for i in range(count):
        risk[i] = exp(risk[i])
    if weibull:
        log_scale, shape = part[0], exp(part[1])
        log_stop, log_start = rows.basis[0, start:], rows.basis[1, start:]
        first_in_scale, first_in_shape, second_in_shape = (
            work[JACOBIAN],
            work[JACOBIAN + 1],
            work[_SECOND_IN_SHAPE],
        )
        for i in range(count):
            power_stop, power_start = shape * log_stop[i], shape * log_start[i]
            at_stop, at_start = risk[i] * exp(log_scale + power_stop), risk[i] * exp(log_scale + power_start)
            value[i] = first_in_scale[i] = at_stop - at_start
            first_in_shape[i] = at_stop * power_stop - at_start * power_start
            second_in_shape[i] = at_stop * power_stop * (1 + power_stop) - at_start * power_start * (
                1 + power_start
            )
    else:
        for j in range(size):
            _multiply(work[JACOBIAN + j], risk, rows.basis[j, start:], count)
        _linear_combination(value, part, work[JACOBIAN : JACOBIAN + size], 0, count)
    for j in range(len(rows.terms)):
        _multiply(work[JACOBIAN + size + j], value, rows.terms[j, start:], count)


@helper
def _add_exposure_hessian(
    rows: Rows,
    block: int,
    weibull: bool,
    work: Floats,
    first_derivatives: Floats,
    hessian: Floats,
    offset: int,
) -> None:
    """Add the Hessian of each unit's cumulative hazard, times L's weighted first derivative in that hazard."""
    start, size = rows.blocks[block], len(rows.basis)
    count = rows.blocks[block + 1] - start
    weight, product = work[_WEIGHT], work[_PRODUCT]
    _spread_to_rows(weight, block * BLOCK, rows.unit[start : start + count], first_derivatives)
    if weibull:
        hessian[offset, offset] += _dot(weight, work[JACOBIAN], count)
        hessian[offset + 1, offset] += _dot(weight, work[JACOBIAN + 1], count)
        hessian[offset + 1, offset + 1] += _dot(weight, work[_SECOND_IN_SHAPE], count)
    for j in range(size, size + len(rows.terms)):
        _multiply(product, weight, rows.terms[j - size, start:], count)
        for k in range(j + 1):
            hessian[offset + j, offset + k] += _dot(product, work[JACOBIAN + k], count)


@helper
def _add_events(
    rows: Rows, block: int, part: Floats, weibull: bool, work: Floats, weights: Floats,
    scores: Floats, values: Floats, hessian: Floats, offset: int,
) -> None:  # fmt: skip
    """Add the log hazard at each event to its unit's value, with its derivatives in the part."""
    start, size = rows.blocks[block], len(part) - len(rows.terms)
    count = rows.blocks[block + 1] - start
    unit = rows.unit[start : start + count]
    value, weight, product = work[_VALUE], work[_WEIGHT], work[_PRODUCT]
    _spread_to_rows(weight, block * BLOCK, unit, weights)
    _linear_combination(value, part[size:], rows.terms, start, count)
    if weibull:
        shape, log_time = exp(part[1]), rows.basis[0, start:]
        for i in range(count):
            value[i] += part[0] + part[1] + (shape - 1) * log_time[i]
            work[JACOBIAN, i], work[JACOBIAN + 1, i] = 1.0, 1 + shape * log_time[i]
        hessian[offset + 1, offset + 1] += shape * _dot(weight, log_time, count)
    else:
        rates = reciprocals = work[_RISK]  # each reciprocal takes its rate's place
        _linear_combination(rates, part, rows.basis, start, count)
        for i in range(count):
            rate = rates[i] if weight[i] else 1.0  # an event outside the sample may have no hazard
            value[i] += log(rate)
            reciprocals[i] = 1 / rate
        for j in range(size):
            _multiply(work[JACOBIAN + j], reciprocals, rows.basis[j, start:], count)
            _multiply(product, weight, work[JACOBIAN + j], count)
            for k in range(max(0, j - 3), j + 1):  # splines further apart do not overlap
                hessian[offset + j, offset + k] -= _dot(product, work[JACOBIAN + k], count)
    for j in range(len(part)):
        derivative = work[JACOBIAN + j] if j < size else rows.terms[j - size, start:]
        _add_by_unit(scores[offset + j], block * BLOCK, unit, derivative)
    _add_by_unit(values, block * BLOCK, unit, value)


@helper
def _second_derivatives(scratch: Floats, weights: Floats, out: Floats, argument: int) -> None:
    """out[other] is the weighted second derivative of L in `argument` and `other`, for each other up to it.

    The log integrand's first derivatives are -u, -w and the two scores. Its second derivatives are -v w in the
    death hazard and alpha, -death_hazard v^2 w in alpha, minus theta's score in log theta, and otherwise zero.
    """
    products = (
        slot.U_U, slot.U_W, slot.U_ALPHA, slot.U_THETA,
        slot.U_W, slot.W_W, slot.W_ALPHA, slot.W_THETA,
        slot.U_ALPHA, slot.W_ALPHA, slot.ALPHA_ALPHA, slot.ALPHA_THETA,
        slot.U_THETA, slot.W_THETA, slot.ALPHA_THETA, slot.THETA_THETA,
    )  # fmt: skip
    mean = scratch[slot.U + argument * BLOCK :]
    for other in range(argument + 1):
        other_mean = scratch[slot.U + other * BLOCK :]
        mean_product, row = scratch[products[4 * argument + other] :], out[other]
        sign = -1.0 if other <= _DEATH < argument else 1.0  # where just one of the two is a hazard
        for i in range(BLOCK):
            row[i] = sign * weights[i] * (mean_product[i] - mean[i] * other_mean[i])
    for i in range(BLOCK):
        if argument == _ALPHA:
            out[_DEATH, i] -= weights[i] * scratch[slot.V_W + i]
            out[_ALPHA, i] -= weights[i] * scratch[slot.DEATH_HAZARD + i] * scratch[slot.V_V_W + i]
        if argument == _LOG_THETA:
            out[_LOG_THETA, i] -= weights[i] * scratch[slot.THETA_SCORE + i]


@kernel
def accumulate(
    design: Design, first_block: int, last_block: int, all_weights: Floats, parameters: Floats, death_start: int,
    shape: float, precision: float, constant_score: float,
    scratch: Floats, row_work: Floats, unit_work: Floats,
    gradient: Floats, hessian: Floats, by_unit: Floats,
) -> float:  # fmt: skip
    """Return those blocks' weighted log-likelihood, and add to its `gradient` and `hessian`.

    The frailty density's normalising constant is left to the caller, but for `constant_score`, its share of each
    unit's score in log theta. `by_unit`, unless it has no rows, receives each unit's scores and then its
    log-likelihood.
    """
    size, alpha, weibull = len(parameters), parameters[-2], design.weibull
    starts = (0, death_start, size - 2, size - 1, size)  # of each argument's parameters, and then their end
    exposures, events = (design.relapse_exposure, design.death_exposure), (design.relapses, design.deaths)
    # Each row of these has a place for each unit of the block.
    jacobian, scores, second_derivatives = unit_work[0], unit_work[1], unit_work[2]
    weights, first_derivatives, product = unit_work[2, 4], unit_work[2, 5], unit_work[2, 6]
    total, values = 0.0, scratch[slot.LOG_INTEGRAL :]
    for block in range(first_block, last_block + 1):
        first_unit = block * BLOCK
        count = min(BLOCK, len(all_weights) - first_unit)

        # The integral's inputs, and their Jacobian. The last block is padded with units of no weight.
        for i in range(BLOCK):
            row = first_unit + min(i, count - 1)
            weights[i] = all_weights[row] if i < count else 0.0
            scratch[slot.DIED + i] = design.death_counts[row] if i < count else 0.0
            scratch[slot.EXPONENT + i] = design.relapse_counts[row] + alpha * scratch[slot.DIED + i] + shape
            scratch[slot.RATE + i], scratch[slot.DEATH_HAZARD + i] = shape, 0.0
        for j in range(size):
            for i in range(BLOCK):
                jacobian[j, i] = 1.0 if j >= starts[_ALPHA] else 0.0
        for part in range(2):
            rows, start, stop = exposures[part], starts[part], starts[part + 1]
            unit = rows.unit[rows.blocks[block] : rows.blocks[block + 1]]
            _exposure_rows(rows, block, parameters[start:stop], weibull, row_work[part])
            hazards = scratch[slot.RATE if part == _RELAPSE else slot.DEATH_HAZARD :]
            _add_by_unit(hazards, first_unit, unit, row_work[part, _VALUE])
            for j in range(start, stop):
                _add_by_unit(jacobian[j], first_unit, unit, row_work[part, JACOBIAN + j - start])

        posterior_moments(scratch, alpha, shape, precision)

        # The chain rule, an argument at a time.
        for argument in range(4):
            start, stop, mean = starts[argument], starts[argument + 1], scratch[slot.U + argument * BLOCK :]
            is_hazard = argument <= _DEATH
            constant = constant_score if argument == _LOG_THETA else 0.0
            for i in range(BLOCK):
                first_derivatives[i] = -mean[i] if is_hazard else mean[i] + constant
            _second_derivatives(scratch, weights, second_derivatives, argument)
            for j in range(start, stop):
                _multiply(scores[j], first_derivatives, jacobian[j], count)
                for other in range(argument + 1):
                    _multiply(product, second_derivatives[other], jacobian[j], count)
                    for k in range(starts[other], min(starts[other + 1], j + 1)):
                        hessian[j, k] += _dot(product, jacobian[k], count)
            if is_hazard:
                _multiply(product, first_derivatives, weights, count)
                _add_exposure_hessian(
                    exposures[argument], block, weibull, row_work[argument], product, hessian, start
                )
                _add_events(
                    events[argument], block, parameters[start:stop], weibull, row_work[2],
                    weights, scores, values, hessian, start,
                )  # fmt: skip

        total += _dot(weights, values, count)
        for j in range(size):
            gradient[j] += _dot(weights, scores[j], count)
        for j in range(len(by_unit)):
            for i in range(count):
                by_unit[j, first_unit + i] = scores[j, i] if j < size else values[i]
    for j in range(size):
        for k in range(j):
            hessian[k, j] = hessian[j, k]
    return total
