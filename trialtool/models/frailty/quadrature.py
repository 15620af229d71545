"""The integral over a patient's frailty u. With v = log u and w = u^alpha, it is that over v of

    exp(exponent v - rate u - death_hazard w - precision v^2 / 2).

Here exponent = relapses + alpha deaths + shape, rate = the cumulative relapse hazard + shape, and death_hazard is
cumulative too. `shape` is 1 / theta for gamma frailty, and `precision` is 1 / theta for log-normal; the other is zero.

The integrand is log-concave. Each patient gets a trapezoid rule placed at their own mode, with a step set
by its curvature and stretched along the long left tail, and as many nodes as that takes (about 24).
Patients go a block at a time through one flat scratch array: constant offsets let LLVM vectorise across them.
"""

import math

import numpy as np

from trialtool.models.frailty.elementary import exp, log
from trialtool.support.arrays import Floats
from trialtool.support.errors import ModelError
from trialtool.support.kernels import helper, inlined, kernel

BLOCK = 128
_SLOTS = 34
SCRATCH = _SLOTS * BLOCK
# Where each quantity starts in the scratch array, with a place for each patient of the block.
(
    # Inputs.
    EXPONENT, RATE, DEATH_HAZARD, DIED,
    # The envelope from which a frailty is drawn.
    _TOP, _LEFT, _RIGHT, _LEFT_SLOPE, _RIGHT_SLOPE,
    # The trapezoid rule, and its result.
    _MODE, _PEAK, _RIGHT_END, _STEP, _STRETCH, _NODES_NEEDED, LOG_INTEGRAL, MASS,
    # Posterior means of u, w, and the scores of alpha and log theta.
    U, W, ALPHA_SCORE, THETA_SCORE,
    # Posterior means of their products, and of v w and v^2 w.
    U_U, U_W, U_ALPHA, U_THETA, W_W, W_ALPHA, W_THETA, ALPHA_ALPHA, ALPHA_THETA, THETA_THETA, V_W, V_V_W,
    _END,
) = range(0, SCRATCH, BLOCK)  # fmt: skip

_DROP = 21.0  # the rule ends where the log integrand has fallen this far
_GROWTH = 0.36  # of the stretch, for each node
_PLAIN_STEPS = 6.0  # left of the mode, before the stretch doubles the step
_MOST_NODES = 2000


@inlined
def _log_integrand(scratch: Floats, i: int, v: float, u: float, w: float, precision: float) -> float:
    value: float = (
        (scratch[EXPONENT + i] - 0.5 * precision * v) * v
        - scratch[RATE + i] * u
        - scratch[DEATH_HAZARD + i] * w
    )
    return value


@inlined
def _tail_length(weight: float, power: float) -> float:
    """A distance x from the mode beyond which weight (exp(power x) - 1 - power x) exceeds _DROP."""
    y = _DROP / max(weight, 1e-30)
    root = math.sqrt(2 * y)
    return (log(1 + y + root) if power > 0 else y + min(root, 1.0)) / max(abs(power), 1e-30)


@helper
def _find_modes(scratch: Floats, alpha: float, precision: float) -> None:
    """Solve exponent - rate u - alpha death_hazard w - precision v = 0 by Newton's method, in capped steps."""
    positive_alpha, longest_step = max(alpha, 0.0), 1 / max(1.0, abs(alpha))
    for i in range(BLOCK):
        scratch[_MODE + i] = longest_step * log(
            (max(scratch[EXPONENT + i], 0.01) + precision)
            / (scratch[RATE + i] + positive_alpha * scratch[DEATH_HAZARD + i] + precision)
        )
    for _ in range(200):
        unsettled = 0
        for i in range(BLOCK):
            v = scratch[_MODE + i]
            relapse_term = scratch[RATE + i] * exp(v)
            death_term = alpha * scratch[DEATH_HAZARD + i] * exp(alpha * v)
            slope = scratch[EXPONENT + i] - relapse_term - death_term - precision * v
            step = slope / (relapse_term + alpha * death_term + precision)
            scratch[_MODE + i] = v + min(max(step, -longest_step), longest_step)
            unsettled += (abs(step) > 0.1 * longest_step) | (step * slope > 0.01)
        if not unsettled:
            break


@helper
def _place_nodes(scratch: Floats, alpha: float, precision: float) -> int:
    """Set each patient's rule, and return the number of nodes that serves the whole block.

    Node j is at v = right end - step j - stretch exp(_GROWTH j), and weighs |dv / dj|.
    """
    _find_modes(scratch, alpha, precision)
    steepest_power = max(1.0, abs(alpha))
    normal_tail = math.sqrt(2 * _DROP / max(precision, 1e-30))
    # A left tail that ends in a cliff, or is normal, must not be stretched.
    plain_steps = _PLAIN_STEPS if alpha >= 0 and precision == 0 else 1e4
    for i in range(BLOCK):
        v = scratch[_MODE + i]
        u, w = exp(v), exp(alpha * v)
        relapse_term, death_term = scratch[RATE + i] * u, scratch[DEATH_HAZARD + i] * w
        curvature = relapse_term + alpha * alpha * death_term
        right = min(min(_tail_length(relapse_term, 1.0), _tail_length(death_term, alpha)), normal_tail)
        left = min(min(_tail_length(relapse_term, -1.0), _tail_length(death_term, -alpha)), normal_tail)
        left = min(left, _tail_length(curvature / steepest_power**2, -steepest_power))
        step = 1 / math.sqrt(1.1 * (curvature + precision) + 4.4 * steepest_power**2)
        plain = right / step + plain_steps
        beyond = max(left / step - plain_steps, 0.0)
        scratch[_PEAK + i] = _log_integrand(scratch, i, v, u, w, precision)
        scratch[_RIGHT_END + i] = v + right
        scratch[_STEP + i] = step
        scratch[_STRETCH + i] = step / _GROWTH * exp(-_GROWTH * plain)
        scratch[_NODES_NEEDED + i] = min((right + left) / step, plain + log(1 + _GROWTH * beyond) / _GROWTH)
    needed = 0.0
    for i in range(BLOCK):
        needed = max(needed, scratch[_NODES_NEEDED + i])
    return int(needed) + 1 if needed < _MOST_NODES else 0  # no nodes: a log-likelihood of minus infinity


@inlined
def _node(
    scratch: Floats, i: int, j: int, growth: float, alpha: float, precision: float
) -> tuple[float, float, float, float]:
    """v, u, u^alpha and the weighted integrand at patient i's node j."""
    stretch = min(scratch[_STRETCH + i] * growth, 1e6)
    v = scratch[_RIGHT_END + i] - scratch[_STEP + i] * j - stretch
    u, w = exp(v), exp(alpha * v)
    mass = exp(_log_integrand(scratch, i, v, u, w, precision) - scratch[_PEAK + i]) * (
        scratch[_STEP + i] + _GROWTH * stretch
    )
    return v, u, w, mass


@helper
def posterior_moments(scratch: Floats, alpha: float, shape: float, precision: float) -> None:
    """From the block's inputs, fill LOG_INTEGRAL and the posterior means.

    The score of alpha is v (deaths - death_hazard w). That of log theta, without its normalising constant, is
    shape (u - 1 - v) + precision v^2 / 2.
    """
    nodes = _place_nodes(scratch, alpha, precision)
    for i in range(MASS, _END):
        scratch[i] = 0.0
    for j in range(nodes):
        growth = exp(_GROWTH * j)
        for i in range(BLOCK):
            v, u, w, mass = _node(scratch, i, j, growth, alpha, precision)
            alpha_score = v * (scratch[DIED + i] - scratch[DEATH_HAZARD + i] * w)
            theta_score = shape * (u - 1 - v) + 0.5 * precision * v * v
            mass_u, mass_w, mass_alpha, mass_theta = (
                mass * u,
                mass * w,
                mass * alpha_score,
                mass * theta_score,
            )
            scratch[MASS + i] += mass
            scratch[U + i] += mass_u
            scratch[W + i] += mass_w
            scratch[ALPHA_SCORE + i] += mass_alpha
            scratch[THETA_SCORE + i] += mass_theta
            scratch[U_U + i] += mass_u * u
            scratch[U_W + i] += mass_u * w
            scratch[U_ALPHA + i] += mass_u * alpha_score
            scratch[U_THETA + i] += mass_u * theta_score
            scratch[W_W + i] += mass_w * w
            scratch[W_ALPHA + i] += mass_w * alpha_score
            scratch[W_THETA + i] += mass_w * theta_score
            scratch[ALPHA_ALPHA + i] += mass_alpha * alpha_score
            scratch[ALPHA_THETA + i] += mass_alpha * theta_score
            scratch[THETA_THETA + i] += mass_theta * theta_score
            scratch[V_W + i] += mass_w * v
            scratch[V_V_W + i] += mass_w * v * v
    for i in range(BLOCK):
        scratch[LOG_INTEGRAL + i] = scratch[_PEAK + i] + log(scratch[MASS + i])
        scratch[MASS + i] = 1 / scratch[MASS + i]
    for moment in range((_END - U) // BLOCK):
        for i in range(BLOCK):
            scratch[U + moment * BLOCK + i] *= scratch[MASS + i]


@helper
def _load(scratch: Floats, exponent: Floats, rate: Floats, death_hazard: Floats, start: int) -> int:
    """Copy a block in, padded with its last patient, and return its length."""
    for i in range(BLOCK):
        row = min(start + i, len(exponent) - 1)
        scratch[EXPONENT + i] = exponent[row]
        scratch[RATE + i] = rate[row]
        scratch[DEATH_HAZARD + i] = death_hazard[row]
    return min(BLOCK, len(exponent) - start)


@kernel
def _integrate(
    scratch: Floats,
    exponent: Floats,
    rate: Floats,
    death_hazard: Floats,
    alpha: float,
    precision: float,
    out: Floats,
) -> None:
    for start in range(0, len(exponent), BLOCK):
        count = _load(scratch, exponent, rate, death_hazard, start)
        for i in range(BLOCK):
            scratch[MASS + i] = 0.0
        for j in range(_place_nodes(scratch, alpha, precision)):
            growth = exp(_GROWTH * j)
            for i in range(BLOCK):
                scratch[MASS + i] += _node(scratch, i, j, growth, alpha, precision)[3]
        for i in range(count):
            out[start + i] = scratch[_PEAK + i] + log(scratch[MASS + i])


def log_integral(
    exponent: Floats, rate: Floats, death_hazard: Floats, alpha: float, precision: float = 0.0
) -> Floats:
    """The integral's logarithm, for arrays that broadcast together."""
    inputs = np.empty((3, *np.broadcast_shapes(exponent.shape, rate.shape, death_hazard.shape)))
    inputs[0], inputs[1], inputs[2] = exponent, rate, death_hazard
    out = np.empty(inputs.shape[1:])
    exponent, rate, death_hazard = inputs.reshape(3, -1)
    _integrate(np.empty(SCRATCH), exponent, rate, death_hazard, alpha, precision, out.reshape(-1))
    return out


@inlined
def _log_integrand_and_slope(
    scratch: Floats, i: int, v: float, alpha: float, precision: float
) -> tuple[float, float]:
    u, w = exp(v), exp(alpha * v)
    slope = (
        scratch[EXPONENT + i] - scratch[RATE + i] * u - alpha * scratch[DEATH_HAZARD + i] * w - precision * v
    )
    return _log_integrand(scratch, i, v, u, w, precision), slope


@helper
def _place_envelope(scratch: Floats, alpha: float, precision: float) -> None:
    """The log integrand is concave, so it lies under a level line through its peak and under a tangent on each side
    of the mode. The envelope is therefore flat from its left to its right, with exponential tails.
    """
    _place_nodes(scratch, alpha, precision)
    for i in range(BLOCK):
        mode, offset = scratch[_MODE + i], 1.5 * scratch[_STEP + i]
        top = scratch[_PEAK + i] + 0.01  # the margin covers the error in the mode
        left_height, left_slope = _log_integrand_and_slope(scratch, i, mode - offset, alpha, precision)
        right_height, right_slope = _log_integrand_and_slope(scratch, i, mode + offset, alpha, precision)
        scratch[_TOP + i], scratch[_LEFT_SLOPE + i], scratch[_RIGHT_SLOPE + i] = top, left_slope, right_slope
        scratch[_LEFT + i] = mode - offset + (top - left_height) / left_slope
        scratch[_RIGHT + i] = mode + offset + (top - right_height) / right_slope


@kernel
def _propose(
    scratch: Floats,
    exponent: Floats,
    rate: Floats,
    death_hazard: Floats,
    alpha: float,
    precision: float,
    uniforms: Floats,
    out: Floats,
) -> None:
    """One round of rejection sampling, with two uniforms an attempt. Where every attempt is rejected, NaN.

    The envelope's tails have the areas 1 / left_slope and -1 / right_slope. The first uniform picks a point by the
    area up to it, counted from `left`.
    """
    for start in range(0, len(exponent), BLOCK):
        count = _load(scratch, exponent, rate, death_hazard, start)
        _place_envelope(scratch, alpha, precision)
        for i in range(count):
            top, left, right = scratch[_TOP + i], scratch[_LEFT + i], scratch[_RIGHT + i]
            left_slope, right_slope = scratch[_LEFT_SLOPE + i], scratch[_RIGHT_SLOPE + i]
            out[start + i] = math.nan
            whole = 1 / left_slope + right - left - 1 / right_slope
            for attempt in range(0, uniforms.shape[1], 2):
                area = uniforms[start + i, attempt] * whole - 1 / left_slope
                if area < 0:
                    below_top = log(1 + area * left_slope)
                    v = left + below_top / left_slope
                elif area > right - left:
                    below_top = log(1 + (area - right + left) * right_slope)
                    v = right + below_top / right_slope
                else:
                    below_top, v = 0.0, left + area
                height = _log_integrand_and_slope(scratch, i, v, alpha, precision)[0]
                if uniforms[start + i, attempt + 1] < exp(height - top - below_top):
                    out[start + i] = v
                    break


def draw_log_frailty(
    exponent: Floats,
    rate: Floats,
    death_hazard: Floats,
    alpha: float,
    precision: float,
    random: np.random.Generator,
) -> Floats:
    """An exact draw of v from each normalised integrand."""
    draws, waiting = np.empty(len(exponent)), np.arange(len(exponent))
    for attempts in (4, *[16] * 50):
        out = np.empty(len(waiting))
        uniforms = random.random((len(waiting), 2 * attempts))
        _propose(
            np.empty(SCRATCH),
            exponent[waiting],
            rate[waiting],
            death_hazard[waiting],
            alpha,
            precision,
            uniforms,
            out,
        )
        draws[waiting] = out
        waiting = waiting[np.isnan(out)]
        if not len(waiting):
            return draws
    raise ModelError("The model gives some patient an impossible risk. Check the covariates for outliers.")
