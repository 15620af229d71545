import math
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.interpolate import BSpline
from scipy.optimize import minimize_scalar
from scipy.special import gammainc, gammaln

from trialtool.models.frailty.baselines import Baseline
from trialtool.models.frailty.quadrature import draw_log_frailty, log_integral


def spread(low, high):
    return st.floats(math.log(low), math.log(high)).map(math.exp)


def adaptive(a, b, c, alpha, precision, upper=math.inf):
    def height(v):
        return a * v - b * math.exp(min(v, 300)) - c * math.exp(min(alpha * v, 300)) - precision * v * v / 2

    mode = minimize_scalar(lambda v: -height(v), bounds=(-25, 12), options={"xatol": 1e-9}).x
    edges = np.minimum(mode + np.array([-3000, -300, -30, -8, -2, -0.5, 0, 0.5, 2, 8, 40]), upper)
    pieces = pairwise(edges)
    total = sum(
        quad(lambda v: math.exp(height(v) - height(mode)), *piece, epsabs=1e-12)[0] for piece in pieces
    )
    return height(mode) + math.log(total)


@settings(max_examples=300)
@given(
    spread(0.01, 10),
    st.floats(-3, 10),
    st.integers(0, 50),
    st.booleans(),
    spread(1e-3, 30),
    spread(1e-4, 10),
    st.booleans(),
)
@example(10, 10, 0, False, 9, 0.005, False)
@example(10, -3, 0, True, 0.01, 1e-4, False)
@example(10, -0.01, 0, False, 0.01, 1e-4, False)
def test_integral_equals_adaptive_quadrature(
    theta, alpha, relapses, died, relapse_hazard, death_hazard, lognormal
):
    shape, precision = (0.0, 1 / theta) if lognormal else (1 / theta, 0.0)
    inputs = relapses + alpha * died + shape, relapse_hazard + shape, death_hazard
    found = log_integral(*np.array(inputs)[:, None], float(alpha), precision)[0]
    assert found == pytest.approx(adaptive(*inputs, alpha, precision), abs=2e-7)


def test_integral_equals_the_closed_form_at_alpha_one():
    a, b, c = np.exp(np.random.default_rng(1).uniform(-2.3, 4.6, (3, 1000)))
    assert log_integral(a, b, c, 1.0) == pytest.approx(gammaln(a) - a * np.log(b + c), abs=5e-8)


@pytest.mark.parametrize("shape", [0.1, 1.3, 60])
def test_draws_are_gamma_at_alpha_one(shape):
    count = 40_000
    draws = draw_log_frailty(*np.tile([[shape], [1.5], [0.5]], count), 1.0, 0.0, np.random.default_rng(2))
    distance = np.abs(gammainc(shape, 2 * np.exp(np.sort(draws))) - np.arange(count) / count).max()
    assert distance < 1.95 / math.sqrt(count)  # Kolmogorov's 0.1% point


@pytest.mark.parametrize("inputs", [(2, 1.5, 3, 5.0, 0.0), (0.5, 1, 0.2, -2.0, 0.0), (1, 0.4, 0.3, 1.5, 0.7)])
def test_draws_follow_the_integrand(inputs):
    draws = draw_log_frailty(
        *np.tile(np.array(inputs[:3], float)[:, None], 40_000), *inputs[3:], np.random.default_rng(3)
    )
    for share in (0.05, 0.5, 0.95):
        below = math.exp(adaptive(*inputs, upper=np.quantile(draws, share)) - adaptive(*inputs))
        assert below == pytest.approx(share, abs=4 * math.sqrt(share * (1 - share) / len(draws)))


@pytest.mark.parametrize("knots", [2, 5, 8])
def test_splines_equal_scipys(knots):
    baseline, times = Baseline(3.0, knots), np.linspace(0, 3, 37)
    edges = np.r_[0, 0, 0, np.linspace(0, 3, knots), 3, 3, 3]
    coefficients = np.random.default_rng(4).random(knots + 2)
    spline, hazard = (
        BSpline(edges, coefficients * 4 / (edges[4:] - edges[:-4]), 3),
        baseline.hazard(coefficients),
    )
    assert hazard.rate(times) == pytest.approx(spline(times))
    assert hazard.cumulative(times) == pytest.approx(spline.antiderivative()(times))
    roughness = quad(lambda t: spline(t, 2) ** 2, 0, 3, points=edges)[0]
    assert coefficients @ baseline.roughness @ coefficients / 3**5 == pytest.approx(roughness)
    assert hazard.inverse(hazard.cumulative(2 * times)) == pytest.approx(2 * times, abs=1e-5)
