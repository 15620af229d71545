import csv
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.special import ndtr, ndtri

from trialtool.monitoring.boundaries import (
    UNREACHABLE,
    Spending,
    efficacy_boundaries,
    futility_boundaries,
)
from trialtool.monitoring.power import LooksAhead, conditional_power

DESIGNS = list(csv.DictReader(Path(__file__).with_name("rpact_reference.csv").read_text().splitlines()))
OBRIEN_FLEMING = Spending("obrien-fleming", 0.025)


def numbers(text):
    return [float(word) for word in text.split()]


@pytest.mark.parametrize("design", DESIGNS, ids=lambda row: f"{row['spending']} {row['deaths']}")
def test_boundaries_agree_with_rpact(design):
    deaths, sides = numbers(design["deaths"]), int(design["sides"])
    fractions = [count / 400 for count in deaths[:-1]] + [1]
    parameter = None if design["parameter"] == "NA" else float(design["parameter"])
    spending = Spending(design["spending"], float(design["alpha"]) / sides, parameter)
    bounds, spent = efficacy_boundaries(deaths, fractions, spending, sides == 2)
    assert bounds == pytest.approx(numbers(design["efficacy"]), abs=1e-4)
    assert spent[-1] == pytest.approx(spending.level)
    if design["futility"]:
        beta = Spending(design["spending"], float(design["beta"]), parameter)
        lower = futility_boundaries(deaths, fractions, beta, float(design["drift"]), bounds)
        assert lower == pytest.approx([*numbers(design["futility"]), bounds[-1]], abs=1e-4)


@pytest.mark.parametrize("deaths", [(299, 300), (1999, 2000), (30, 300)])
def test_two_looks_spend_alpha_by_quadrature_however_close(deaths):
    fraction = deaths[0] / deaths[1]
    (first, last), _ = efficacy_boundaries(deaths, [fraction, 1], OBRIEN_FLEMING)

    def crossing_later(z):
        density = math.exp(-z * z / 2) / math.sqrt(2 * math.pi)
        return density * ndtr((z * math.sqrt(fraction) - last) / math.sqrt(1 - fraction))

    later = quad(crossing_later, -8, first, points=[first - 0.3], epsabs=1e-12)[0]
    assert ndtr(-first) + later == pytest.approx(0.025, abs=1e-7)


def test_a_very_early_look_has_the_closed_form_boundary():
    bounds, _ = efficacy_boundaries([3, 300], [0.01, 1], OBRIEN_FLEMING)
    assert bounds == pytest.approx([-ndtri(2 * ndtr(ndtri(0.0125) / 0.1)), 1.959964], abs=1e-5)


def test_what_a_frozen_boundary_spent_is_not_spent_again():
    bounds, spent = efficacy_boundaries(
        [150, 160, 300], [0.5, 0.53, 1], OBRIEN_FLEMING, frozen=[2.2, None, None]
    )
    assert bounds[:2] == [2.2, UNREACHABLE]
    z = np.random.default_rng(1).normal(size=(400_000, 2)).cumsum(axis=1) / np.sqrt([1, 2])
    assert np.mean((z[:, 0] > 2.2) | (z[:, 1] > bounds[2])) == pytest.approx(0.025, abs=0.001)
    assert spent[-1] == pytest.approx(0.025)


@given(
    st.lists(st.integers(1, 499), min_size=1, max_size=5, unique=True),
    st.sampled_from(["obrien-fleming", "pocock", "power", "hwang-shih-decani"]),
)
def test_a_boundary_lies_between_its_bonferroni_limits_and_ignores_later_looks(interims, name):
    deaths, spending = [*sorted(interims), 500], Spending(name, 0.025)
    fractions = [count / 500 for count in deaths]
    bounds, _ = efficacy_boundaries(deaths, fractions, spending)
    totals = np.array([spending.by(fraction) for fraction in fractions])
    assert np.all(ndtr(-np.array(bounds)) <= totals * 1.001)
    assert np.all(ndtr(-np.array(bounds)) >= np.diff(totals, prepend=0) * 0.999)
    assert efficacy_boundaries(deaths[:-1], fractions[:-1], spending)[0] == pytest.approx(
        bounds[:-1], abs=1e-3
    )


@given(st.floats(-3, 3), st.floats(0.05, 0.95), st.floats(-4, 4))
def test_conditional_power_equals_the_b_value_formula(z, t, final_mean):
    """Proschan, Lan and Wittes (2006), with B = z sqrt(t)."""
    expected = 1 - ndtr((2.0 - z * math.sqrt(t) - final_mean * (1 - t)) / math.sqrt(1 - t))
    assert conditional_power(z, 400 * t, LooksAhead((400,), (2.0,)), final_mean / 20) == pytest.approx(
        expected, abs=1e-12
    )


def test_a_futility_boundary_does_not_depend_on_the_looks_after_it():
    information, spending, efficacy = [50, 100, 150, 200], Spending("pocock", 0.2), [4.3, 3.0, 2.4, 2.0]
    fractions = [each / 200 for each in information]
    whole = futility_boundaries(information, fractions, spending, 0.2, efficacy)
    for looks in (1, 2, 3):
        so_far = futility_boundaries(information[:looks], fractions[:looks], spending, 0.2, efficacy[:looks])
        assert so_far == pytest.approx(whole[:looks], abs=1e-5)
