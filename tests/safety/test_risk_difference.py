import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar
from scipy.special import xlogy

from trialtool.summaries.risk_difference import miettinen_nurminen


def interval(cases, size, reference_cases, reference_size):
    found = miettinen_nurminen(np.array([cases]), size, np.array([reference_cases]), reference_size)
    return found.estimate[0], found.lower[0], found.upper[0]


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ((22, 84, 6, 86), (0.192137, 0.084215, 0.304823)),
        ((2, 84, 0, 86), (0.023810, -0.019714, 0.082972)),
        ((70, 116, 49, 119), (0.191684, 0.063821, 0.313343)),
    ],
)
def test_the_values_from_r_and_sas(counts, expected):
    assert interval(*counts) == pytest.approx(expected, abs=1e-6)


@given(st.integers(1, 300), st.integers(1, 300), st.floats(0, 1), st.floats(0, 1))
def test_the_score_is_196_at_each_limit_by_numerical_maximum_likelihood(n1, n0, share1, share0):
    x1, x0 = round(n1 * share1), round(n0 * share0)
    estimate, lower, upper = interval(x1, n1, x0, n0)
    assert -1 <= lower <= estimate <= upper <= 1
    assert interval(x0, n0, x1, n1) == pytest.approx((-estimate, -upper, -lower), abs=1e-7)
    for limit in (lower, upper):
        if abs(estimate) == 1 and limit == estimate:
            continue

        def deviance(q0, limit=limit):
            q1 = q0 + limit
            return -(xlogy(x1, q1) + xlogy(n1 - x1, 1 - q1) + xlogy(x0, q0) + xlogy(n0 - x0, 1 - q0))

        bounds = max(0, -limit), min(1, 1 - limit)
        q0 = minimize_scalar(deviance, bounds=bounds, options={"xatol": 1e-12}).x
        q1 = q0 + limit
        variance = (q1 * (1 - q1) / n1 + q0 * (1 - q0) / n0) * (n1 + n0) / (n1 + n0 - 1)
        assert abs(estimate - limit) / np.sqrt(variance) == pytest.approx(1.959964, abs=1e-4)


def test_an_empty_arm_has_no_difference():
    assert np.isnan(interval(0, 0, 3, 10)).all()
