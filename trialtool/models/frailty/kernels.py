"""The joint log-likelihood with its gradient and Hessian, in one pass over blocks of patients.

The frailty integral depends on the parameters through four channels: the two cumulative hazards, alpha and
log theta. Its derivatives in them are posterior means and covariances, and the chain rule does the rest.
"""

import numpy as np

from trialtool.models.frailty import quadrature as q
from trialtool.models.frailty.design import Design, Rows
from trialtool.models.frailty.elementary import exp, log
from trialtool.models.frailty.quadrature import BLOCK
from trialtool.support.arrays import Floats, Ints
from trialtool.support.kernels import helper, kernel

# Rows of a part's workspace. The derivatives start at JACOBIAN, one row for each parameter.
_VALUE, _RISK, _BEND, _WEIGHT, _PRODUCT, JACOBIAN = range(6)


@kernel
def sum_exposure(exposure: Rows, part: Floats, weibull: bool, work: Floats, totals: Floats) -> None:
    for block in range(len(exposure.blocks) - 1):
        _exposure_rows(exposure, block, part, weibull, work)
        unit = exposure.unit[exposure.blocks[block] : exposure.blocks[block + 1]]
        _scatter(totals, 0, unit, work[_VALUE])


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
def _combine(out: Floats, coefficients: Floats, matrix: Floats, start: int, count: int) -> None:
    for i in range(count):
        out[i] = 0.0
    for j in range(len(matrix)):
        row, coefficient = matrix[j, start:], coefficients[j]
        for i in range(count):
            out[i] += coefficient * row[i]


@helper
def _scatter(out: Floats, first_unit: int, unit: Ints, values: Floats) -> None:
    for i in range(len(unit)):
        out[np.uint64(unit[i] - first_unit)] += values[i]


@helper
def _gather(out: Floats, first_unit: int, unit: Ints, values: Floats) -> None:
    for i in range(len(unit)):
        out[i] = values[np.uint64(unit[i] - first_unit)]


@helper
def _exposure_rows(rows: Rows, block: int, part: Floats, weibull: bool, work: Floats) -> None:
    """Each interval's cumulative hazard and its derivatives."""
    start, size = rows.blocks[block], len(rows.basis)
    count = rows.blocks[block + 1] - start
    value, risk = work[_VALUE], work[_RISK]
    _combine(risk, part[size:], rows.terms, start, count)
    for i in range(count):
        risk[i] = exp(risk[i])
    if weibull:
        log_scale, shape = part[0], exp(part[1])
        log_stop, log_start = rows.basis[0, start:], rows.basis[1, start:]
        for_scale, for_shape, bend = work[JACOBIAN], work[JACOBIAN + 1], work[_BEND]
        for i in range(count):
            high, low = shape * log_stop[i], shape * log_start[i]
            upper, lower = risk[i] * exp(log_scale + high), risk[i] * exp(log_scale + low)
            value[i] = for_scale[i] = upper - lower
            for_shape[i] = upper * high - lower * low
            bend[i] = upper * high * (1 + high) - lower * low * (1 + low)
    else:
        for j in range(size):
            _multiply(work[JACOBIAN + j], risk, rows.basis[j, start:], count)
        _combine(value, part, work[JACOBIAN : JACOBIAN + size], 0, count)
    for j in range(len(rows.terms)):
        _multiply(work[JACOBIAN + size + j], value, rows.terms[j, start:], count)


@helper
def _add_exposure_bend(
    rows: Rows, block: int, weibull: bool, work: Floats, slopes: Floats, hessian: Floats, offset: int
) -> None:
    """The cumulative hazards' second derivatives, times the likelihood's slope in them."""
    start, size = rows.blocks[block], len(rows.basis)
    count = rows.blocks[block + 1] - start
    weight, product = work[_WEIGHT], work[_PRODUCT]
    _gather(weight, block * BLOCK, rows.unit[start : start + count], slopes)
    if weibull:
        hessian[offset, offset] += _dot(weight, work[JACOBIAN], count)
        hessian[offset + 1, offset] += _dot(weight, work[JACOBIAN + 1], count)
        hessian[offset + 1, offset + 1] += _dot(weight, work[_BEND], count)
    for j in range(size, size + len(rows.terms)):
        _multiply(product, weight, rows.terms[j - size, start:], count)
        for k in range(j + 1):
            hessian[offset + j, offset + k] += _dot(product, work[JACOBIAN + k], count)


@helper
def _add_events(
    rows: Rows, block: int, part: Floats, weibull: bool, work: Floats, weights: Floats,
    scores: Floats, values: Floats, hessian: Floats, offset: int,
) -> None:  # fmt: skip
    """The log hazards at the events."""
    start, size = rows.blocks[block], len(part) - len(rows.terms)
    count = rows.blocks[block + 1] - start
    unit = rows.unit[start : start + count]
    value, other, weight, product = work[_VALUE], work[_RISK], work[_WEIGHT], work[_PRODUCT]
    _gather(weight, block * BLOCK, unit, weights)
    _combine(value, part[size:], rows.terms, start, count)
    if weibull:
        shape, log_time = exp(part[1]), rows.basis[0, start:]
        for i in range(count):
            value[i] += part[0] + part[1] + (shape - 1) * log_time[i]
            work[JACOBIAN, i], work[JACOBIAN + 1, i] = 1.0, 1 + shape * log_time[i]
        hessian[offset + 1, offset + 1] += shape * _dot(weight, log_time, count)
    else:
        _combine(other, part, rows.basis, start, count)
        for i in range(count):
            rate = other[i] if weight[i] else 1.0  # an event outside the sample may have no hazard
            value[i] += log(rate)
            other[i] = 1 / rate
        for j in range(size):
            _multiply(work[JACOBIAN + j], other, rows.basis[j, start:], count)
            _multiply(product, weight, work[JACOBIAN + j], count)
            for k in range(max(0, j - 3), j + 1):  # splines further apart do not overlap
                hessian[offset + j, offset + k] -= _dot(product, work[JACOBIAN + k], count)
    for j in range(len(part)):
        derivative = work[JACOBIAN + j] if j < size else rows.terms[j - size, start:]
        _scatter(scores[offset + j], block * BLOCK, unit, derivative)
    _scatter(values, block * BLOCK, unit, value)


@helper
def _channel_curvature(s: Floats, weights: Floats, out: Floats, channel: int) -> None:
    """The weighted second derivatives in `channel` and each channel up to it."""
    products = (
        q.UU, q.UW, q.US, q.UT,
        q.UW, q.WW, q.WS, q.WT,
        q.US, q.WS, q.SS, q.ST,
        q.UT, q.WT, q.ST, q.TT,
    )  # fmt: skip
    first = s[q.U + channel * BLOCK :]
    for other in range(channel + 1):
        second, product, row = s[q.U + other * BLOCK :], s[products[4 * channel + other] :], out[other]
        sign = -1.0 if other < 2 <= channel else 1.0  # the cumulative hazards' scores are -u and -u^alpha
        for i in range(BLOCK):
            row[i] = sign * weights[i] * (product[i] - first[i] * second[i])
    for i in range(BLOCK):
        if channel == 2:
            out[1, i] -= weights[i] * s[q.VW + i]
            out[2, i] -= weights[i] * s[q.C + i] * s[q.VVW + i]
        if channel == 3:
            out[3, i] -= weights[i] * s[q.T + i]


@kernel
def accumulate(
    design: Design, all_weights: Floats, parameters: Floats, split: int,
    shape: float, precision: float, theta_slope: float,
    s: Floats, work: Floats, in_block: Floats,
    gradient: Floats, hessian: Floats, by_unit: Floats,
) -> float:  # fmt: skip
    """`by_unit`, unless it has no rows, receives each unit's scores and then its log-likelihood."""
    size, alpha, weibull = len(parameters), parameters[-2], design.weibull
    edges = (0, split, size - 2, size - 1, size)  # of the channels' parameters
    exposures, events = (design.relapse_exposure, design.death_exposure), (design.relapses, design.deaths)
    jacobian, scores, curvature = in_block[0], in_block[1], in_block[2]
    weights, slopes, product = curvature[4], curvature[5], curvature[6]
    value, values = 0.0, s[q.LOG_INTEGRAL :]
    for block in range(len(design.deaths.blocks) - 1):
        first = block * BLOCK
        count = min(BLOCK, len(all_weights) - first)
        for i in range(BLOCK):
            row = first + min(i, count - 1)
            weights[i] = all_weights[row] if i < count else 0.0
            s[q.DIED + i] = design.death_counts[row] if i < count else 0.0
            s[q.A + i] = design.relapse_counts[row] + alpha * s[q.DIED + i] + shape
            s[q.B + i], s[q.C + i] = shape, 0.0
        for j in range(size):
            for i in range(BLOCK):
                jacobian[j, i] = 1.0 if j >= size - 2 else 0.0
        for part in range(2):
            rows = exposures[part]
            unit = rows.unit[rows.blocks[block] : rows.blocks[block + 1]]
            _exposure_rows(rows, block, parameters[edges[part] : edges[part + 1]], weibull, work[part])
            _scatter(s[q.B + part * BLOCK :], first, unit, work[part, _VALUE])
            for j in range(edges[part], edges[part + 1]):
                _scatter(jacobian[j], first, unit, work[part, JACOBIAN + j - edges[part]])

        q.posterior_moments(s, alpha, shape, precision)

        for channel in range(4):
            low, high, mean = edges[channel], edges[channel + 1], s[q.U + channel * BLOCK :]
            for i in range(BLOCK):
                slopes[i] = -mean[i] if channel < 2 else mean[i] + theta_slope * (channel == 3)
            _channel_curvature(s, weights, curvature, channel)
            for j in range(low, high):
                _multiply(scores[j], slopes, jacobian[j], count)
                for other in range(channel + 1):
                    _multiply(product, curvature[other], jacobian[j], count)
                    for k in range(edges[other], min(edges[other + 1], j + 1)):
                        hessian[j, k] += _dot(product, jacobian[k], count)
            if channel < 2:
                _multiply(product, slopes, weights, count)
                _add_exposure_bend(exposures[channel], block, weibull, work[channel], product, hessian, low)
                own = parameters[low:high]
                _add_events(
                    events[channel], block, own, weibull, work[2], weights, scores, values, hessian, low
                )
        value += _dot(weights, values, count)
        for j in range(size):
            gradient[j] += _dot(weights, scores[j], count)
        for j in range(len(by_unit)):
            for i in range(count):
                by_unit[j, first + i] = scores[j, i] if j < size else values[i]
    for j in range(size):
        for k in range(j):
            hessian[k, j] = hessian[j, k]
    return value
