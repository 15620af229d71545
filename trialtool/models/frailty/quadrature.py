"""The frailty integral: over v = log u, of exp(a v - b u - c u^alpha - precision v^2 / 2).

The integrand is log-concave. Each patient gets a trapezoid rule placed at their own mode, with a step set
by its curvature and stretched along the long left tail, and as many nodes as that takes (about 24).
Patients go a block at a time through one flat scratch array: constant offsets let LLVM vectorise across them.
"""

import math
from functools import cache

import numpy as np

from trialtool.models.frailty.elementary import exp, log
from trialtool.support.arrays import Floats
from trialtool.support.errors import ModelError
from trialtool.support.kernels import helper, inlined, kernel

BLOCK = 128
_SLOTS = 29
SCRATCH = _SLOTS * BLOCK
# Inputs, the rule, then sums over the nodes. With w = u^alpha, S and T are the scores of alpha and log theta.
(
    A, B, C, DIED,
    _MODE, _PEAK, _RIGHT, _STEP, _STRETCH, _NEED, LOG_INTEGRAL,
    MASS, U, W, S, T, UU, UW, US, UT, WW, WS, WT, SS, ST, TT, VW, VVW, _SPARE,
) = range(0, SCRATCH, BLOCK)  # fmt: skip

_DROP = 21.0  # the rule ends where the log integrand has fallen this far
_GROWTH = 0.36  # of the stretch, for each node
_PLAIN_STEPS = 6.0  # left of the mode, before the stretch doubles the step
_MOST_NODES = 2000


@cache
def unit_rule(nodes: int, power: int = 1) -> tuple[Floats, Floats]:
    """Gauss-Legendre points and weights on (0, 1), for integrals over time. A `power` crowds them toward 0."""
    points, weights = np.polynomial.legendre.leggauss(nodes)
    points = (points + 1) / 2
    return points**power, weights / 2 * power * points ** (power - 1)


@inlined
def _log_integrand(s: Floats, i: int, v: float, u: float, w: float, precision: float) -> float:
    value: float = (s[A + i] - 0.5 * precision * v) * v - s[B + i] * u - s[C + i] * w
    return value


@inlined
def _reach(weight: float, rate: float) -> float:
    """An x beyond which weight * (exp(rate x) - 1 - rate x) exceeds the drop."""
    y = _DROP / max(weight, 1e-30)
    root = math.sqrt(2 * y)
    return (log(1 + y + root) if rate > 0 else y + min(root, 1.0)) / max(abs(rate), 1e-30)


@helper
def _find_modes(s: Floats, alpha: float, precision: float) -> None:
    rising, longest = max(alpha, 0.0), 1 / max(1.0, abs(alpha))
    for i in range(BLOCK):
        s[_MODE + i] = longest * log(
            (max(s[A + i], 0.01) + precision) / (s[B + i] + rising * s[C + i] + precision)
        )
    for _ in range(200):
        unsettled = 0
        for i in range(BLOCK):
            v = s[_MODE + i]
            first, second = s[B + i] * exp(v), alpha * s[C + i] * exp(alpha * v)
            slope = s[A + i] - first - second - precision * v
            step = slope / (first + alpha * second + precision)
            s[_MODE + i] = v + min(max(step, -longest), longest)
            unsettled += (abs(step) > 0.1 * longest) | (step * slope > 0.01)
        if not unsettled:
            break


@helper
def _place_nodes(s: Floats, alpha: float, precision: float) -> int:
    """Set each patient's rule, and return the number of nodes that serves the whole block."""
    _find_modes(s, alpha, precision)
    sharpest = max(1.0, abs(alpha))
    normal_reach = math.sqrt(2 * _DROP / max(precision, 1e-30))
    # A left tail that ends in a cliff, or is normal, must not be stretched.
    plain_steps = _PLAIN_STEPS if alpha >= 0 and precision == 0 else 1e4
    for i in range(BLOCK):
        v = s[_MODE + i]
        u, w = exp(v), exp(alpha * v)
        first, second = s[B + i] * u, s[C + i] * w
        curvature = first + alpha * alpha * second
        right = min(min(_reach(first, 1.0), _reach(second, alpha)), normal_reach)
        left = min(min(_reach(first, -1.0), _reach(second, -alpha)), normal_reach)
        left = min(left, _reach(curvature / sharpest**2, -sharpest))
        step = 1 / math.sqrt(1.1 * (curvature + precision) + 4.4 * sharpest**2)
        plain = right / step + plain_steps
        beyond = max(left / step - plain_steps, 0.0)
        s[_PEAK + i] = _log_integrand(s, i, v, u, w, precision)
        s[_RIGHT + i] = v + right
        s[_STEP + i] = step
        s[_STRETCH + i] = step / _GROWTH * exp(-_GROWTH * plain)
        s[_NEED + i] = min((right + left) / step, plain + log(1 + _GROWTH * beyond) / _GROWTH)
    need = 0.0
    for i in range(BLOCK):
        need = max(need, s[_NEED + i])
    return int(need) + 1 if need < _MOST_NODES else 0  # no nodes: a log-likelihood of minus infinity


@inlined
def _node(
    s: Floats, i: int, j: int, growth: float, alpha: float, precision: float
) -> tuple[float, float, float, float]:
    """v, u, u^alpha and the weighted integrand at patient i's node j."""
    stretch = min(s[_STRETCH + i] * growth, 1e6)
    v = s[_RIGHT + i] - s[_STEP + i] * j - stretch
    u, w = exp(v), exp(alpha * v)
    mass = exp(_log_integrand(s, i, v, u, w, precision) - s[_PEAK + i]) * (s[_STEP + i] + _GROWTH * stretch)
    return v, u, w, mass


@helper
def posterior_moments(s: Floats, alpha: float, shape: float, precision: float) -> None:
    """From A, B, C and DIED, fill LOG_INTEGRAL and the posterior means U to VVW.

    `shape` is 1 / theta for gamma frailty, and `precision` is 1 / theta for log-normal; the other is zero.
    """
    nodes = _place_nodes(s, alpha, precision)
    for i in range(MASS, _SPARE):
        s[i] = 0.0
    for j in range(nodes):
        growth = exp(_GROWTH * j)
        for i in range(BLOCK):
            v, u, w, mass = _node(s, i, j, growth, alpha, precision)
            for_alpha = v * (s[DIED + i] - s[C + i] * w)
            for_theta = shape * (u - 1 - v) + 0.5 * precision * v * v
            mass_u, mass_w, mass_s, mass_t = mass * u, mass * w, mass * for_alpha, mass * for_theta
            s[MASS + i] += mass
            s[U + i] += mass_u
            s[W + i] += mass_w
            s[S + i] += mass_s
            s[T + i] += mass_t
            s[UU + i] += mass_u * u
            s[UW + i] += mass_u * w
            s[US + i] += mass_u * for_alpha
            s[UT + i] += mass_u * for_theta
            s[WW + i] += mass_w * w
            s[WS + i] += mass_w * for_alpha
            s[WT + i] += mass_w * for_theta
            s[SS + i] += mass_s * for_alpha
            s[ST + i] += mass_s * for_theta
            s[TT + i] += mass_t * for_theta
            s[VW + i] += mass_w * v
            s[VVW + i] += mass_w * v * v
    for i in range(BLOCK):
        s[LOG_INTEGRAL + i] = s[_PEAK + i] + log(s[MASS + i])
        s[MASS + i] = 1 / s[MASS + i]
    for moment in range((_SPARE - U) // BLOCK):
        for i in range(BLOCK):
            s[U + moment * BLOCK + i] *= s[MASS + i]


@helper
def _load(s: Floats, a: Floats, b: Floats, c: Floats, start: int) -> int:
    """Copy a block in, padded with its last patient, and return its length."""
    for i in range(BLOCK):
        row = min(start + i, len(a) - 1)
        s[A + i], s[B + i], s[C + i] = a[row], b[row], c[row]
    return min(BLOCK, len(a) - start)


@kernel
def _integrate(
    s: Floats, a: Floats, b: Floats, c: Floats, alpha: float, precision: float, out: Floats
) -> None:
    for start in range(0, len(a), BLOCK):
        count = _load(s, a, b, c, start)
        for i in range(BLOCK):
            s[MASS + i] = 0.0
        for j in range(_place_nodes(s, alpha, precision)):
            growth = exp(_GROWTH * j)
            for i in range(BLOCK):
                s[MASS + i] += _node(s, i, j, growth, alpha, precision)[3]
        for i in range(count):
            out[start + i] = s[_PEAK + i] + log(s[MASS + i])


def log_integral(a: Floats, b: Floats, c: Floats, alpha: float, precision: float = 0.0) -> Floats:
    """The integral's logarithm, for arrays that broadcast together."""
    inputs = np.empty((3, *np.broadcast_shapes(a.shape, b.shape, c.shape)))
    inputs[0], inputs[1], inputs[2] = a, b, c
    out = np.empty(inputs.shape[1:])
    a, b, c = inputs.reshape(3, -1)
    _integrate(np.empty(SCRATCH), a, b, c, alpha, precision, out.reshape(-1))
    return out


@helper
def _height_and_slope(s: Floats, i: int, v: float, alpha: float, precision: float) -> tuple[float, float]:
    u, w = exp(v), exp(alpha * v)
    slope = s[A + i] - s[B + i] * u - alpha * s[C + i] * w - precision * v
    return _log_integrand(s, i, v, u, w, precision), slope


@kernel
def _propose(
    s: Floats, a: Floats, b: Floats, c: Floats, alpha: float, precision: float, uniforms: Floats, out: Floats
) -> None:
    """One round of rejection sampling under a flat top and two tangents. A rejection gives NaN."""
    for start in range(0, len(a), BLOCK):
        count = _load(s, a, b, c, start)
        _place_nodes(s, alpha, precision)
        for i in range(count):
            mode, top = s[_MODE + i], s[_PEAK + i] + 0.01  # the margin covers the error in the mode
            offset = 1.5 * s[_STEP + i]
            left_height, rise = _height_and_slope(s, i, mode - offset, alpha, precision)
            right_height, fall = _height_and_slope(s, i, mode + offset, alpha, precision)
            left = mode - offset + (top - left_height) / rise
            right = mode + offset + (top - right_height) / fall
            out[start + i] = math.nan
            for attempt in range(0, uniforms.shape[1], 2):
                area = uniforms[start + i, attempt] * (1 / rise + right - left - 1 / fall) - 1 / rise
                if area < 0:
                    below_top = log(1 + area * rise)
                    v = left + below_top / rise
                elif area > right - left:
                    below_top = log(1 + (area - right + left) * fall)
                    v = right + below_top / fall
                else:
                    below_top, v = 0.0, left + area
                height = _height_and_slope(s, i, v, alpha, precision)[0]
                if uniforms[start + i, attempt + 1] < exp(height - top - below_top):
                    out[start + i] = v
                    break


def draw_log_frailty(
    a: Floats, b: Floats, c: Floats, alpha: float, precision: float, random: np.random.Generator
) -> Floats:
    """An exact draw of v from each normalised integrand."""
    draws, waiting = np.empty(len(a)), np.arange(len(a))
    for attempts in (4, *[16] * 50):
        out = np.empty(len(waiting))
        uniforms = random.random((len(waiting), 2 * attempts))
        _propose(np.empty(SCRATCH), a[waiting], b[waiting], c[waiting], alpha, precision, uniforms, out)
        draws[waiting] = out
        waiting = waiting[np.isnan(out)]
        if not len(waiting):
            return draws
    raise ModelError("The model gives some patient an impossible risk. Check the covariates for outliers.")
