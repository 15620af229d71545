"""Expected values are from R's survival 3.5-3, on

i <- 1:60
data.frame(months = 1 + (i * 7) %% 13 + (i %% 2) * (i %% 5), died = i %% 3 != 0 | i %% 7 == 0,
           arm = i %% 2, site = i %% 3 == 1, age = 40 + (i * 11) %% 37)
"""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trialtool.survival.cox import cox
from trialtool.survival.estimates import Estimate
from trialtool.survival.kaplan_meier import kaplan_meier, numbers_at_risk
from trialtool.survival.logrank import logrank
from trialtool.survival.proportional import hazard_ratio_trend

ROW = np.arange(1, 61)
MONTHS = (1 + ROW * 7 % 13 + ROW % 2 * (ROW % 5)).astype(float)
DIED, ARM, SITE, AGE = (ROW % 3 != 0) | (ROW % 7 == 0), ROW % 2 == 1, (ROW % 3 == 1) * 1, 40 + ROW * 11 % 37


def test_cox_with_ties_equals_coxph():
    fit = cox(MONTHS, DIED, ARM[None] - 0.5)
    assert (fit.estimate().value, fit.estimate().se, fit.loglik) == pytest.approx(
        (-0.683707586411, 0.325608702891, -132.551860507824), abs=1e-7
    )


def test_stratified_adjusted_cox_equals_coxph():
    fit = cox(MONTHS, DIED, np.array([ARM - 0.5, (AGE - 58) / 10]), SITE)
    assert fit.coefficients / [1, 10] == pytest.approx([-0.69065028117308, 0.00286244958773], abs=1e-7)
    assert np.sqrt(fit.covariance.diagonal()) / [1, 10] == pytest.approx(
        [0.33486766617, 0.01556844466], abs=1e-7
    )


@pytest.mark.parametrize("seed", range(4))
def test_a_term_that_is_constant_in_each_stratum_changes_nothing(seed):
    random = np.random.default_rng(seed)
    time, arm, site = (
        random.random(30_000),
        random.integers(2, size=30_000) - 0.5,
        random.integers(9, size=30_000),
    )
    plain, both = (cox(time, time < 0.7, np.array(terms), site) for terms in ([arm], [arm, np.sin(site)]))
    assert both.estimate(1) is None
    assert (both.estimate().value, both.estimate().se) == pytest.approx(
        (plain.estimate().value, plain.estimate().se)
    )


def test_cox_on_paper():
    # Deaths in the order x = 1, 0, 1: the likelihood is r / ((2r + 1)(r + 1)), greatest at r^2 = 1/2.
    fit = cox(np.array([1.0, 2, 3]), np.ones(3, bool), np.array([[1.0, 0, 1]]))
    assert fit.estimate().value == pytest.approx(-math.log(2) / 2)


def test_logrank_equals_survdiff():
    assert logrank(MONTHS, DIED, ARM).chi2 == pytest.approx(4.6291274238)
    assert logrank(MONTHS, DIED, ARM, SITE).chi2 == pytest.approx(4.84506163126)
    assert logrank(MONTHS, DIED, ARM).z > 0


def test_trend_equals_cox_zph():
    time = MONTHS + ROW / 1000
    terms = ARM[None] - 0.5
    assert hazard_ratio_trend(time, DIED, terms, None, cox(time, DIED, terms)).p == pytest.approx(
        0.390608055233
    )


def test_kaplan_meier_equals_survfit():
    curve, times = kaplan_meier(MONTHS, DIED), np.array([3.0, 9])
    assert curve.at(times).survival == pytest.approx([0.881481481481, 0.488144970743])
    assert np.ravel(curve.at(times).band) == pytest.approx(
        [0.76729074927, 0.34557655435, 0.94169066343, 0.61629929475]
    )
    assert numbers_at_risk(MONTHS, times).tolist() == [54, 28]
    mean = curve.restricted_mean(10)
    assert (mean.value, mean.se) == pytest.approx((7.836926150013, 0.370979808328))


def test_no_finite_estimate_is_none():
    assert cox(MONTHS, DIED & ARM, ARM[None] - 0.5).estimate() is None
    assert cox(MONTHS, DIED & False, ARM[None] - 0.5).estimate() is None


def test_interval_and_p_follow_the_degrees_of_freedom():
    assert Estimate(1.959963984540054, 1).p == pytest.approx(0.05)
    assert Estimate(0, 1, df=10).interval[1] == pytest.approx(2.228138852)  # tables of Student's t


@given(st.lists(st.integers(1, 20), min_size=1, max_size=30), st.floats(0.5, 25))
def test_rmst_without_censoring_is_a_plain_mean(times, until):
    times = np.array(times, float)
    mean = kaplan_meier(times, np.ones(len(times), bool)).restricted_mean(until)
    assert mean.value == pytest.approx(np.minimum(times, until).mean())
    assert mean.se == pytest.approx(np.minimum(times, until).std() / math.sqrt(len(times)), abs=1e-9)
