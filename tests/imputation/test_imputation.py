import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad_vec, solve_ivp

from trialtool import analyse
from trialtool.analysis import cut_for, fit_for
from trialtool.imputation.method import ImputationRequest
from trialtool.imputation.methods.mean import Mean
from trialtool.imputation.methods.neighbours import Neighbours, neighbours_horizon
from trialtool.imputation.methods.parametric import Parametric
from trialtool.imputation.pooling import PooledCurve, bootstrap, rubin
from trialtool.imputation.sets import DataSets
from trialtool.jobs import Job
from trialtool.models.draws import Draws
from trialtool.models.frailty.outcome import FrailtyModel
from trialtool.report.completed import write_completed
from trialtool.settings.imputation import ImputationSettings
from trialtool.simulation.generator import CONTRAST, date_after, simulate_trial
from trialtool.simulation.scenarios import scenario
from trialtool.support.errors import ModelError
from trialtool.survival.cox import cox
from trialtool.survival.kaplan_meier import kaplan_meier


def up_to(horizon, **settings):
    return ImputationRequest(ImputationSettings(**settings), horizon, rmst_time=horizon)


@pytest.fixture(scope="module")
def cohort(trial, plan):
    return cut_for(trial, plan)


@pytest.fixture(scope="module")
def fit(cohort, plan):
    return fit_for(cohort, plan)


@pytest.fixture(scope="module")
def two_patients(fit):
    """One who has not relapsed and one who has."""
    prediction = Parametric(fit, up_to(4.0)).predictor(fit.model)
    early = prediction.time < 1.5
    return prediction.take(
        np.array(
            [
                np.flatnonzero(early & (prediction.relapse_effect > 1))[-1],
                np.flatnonzero(early & (prediction.relapse_effect == 1))[0],
            ]
        )
    )


def by_forward_equations(state, i, times):
    """Kolmogorov's equations for alive without and with a new relapse, on a fine grid of frailties."""
    v = np.linspace(-30, 5, 700)
    u, w = np.exp(v), np.exp(state.alpha * v)
    posterior = np.exp(state.exponent[i] * v - state.rate[i] * u - state.death_hazard[i] * w)

    def flow(t, alive):
        free, relapsed = alive.reshape(2, -1)
        relapse = u * state.relapse_risk[i] * state.relapse.rate(np.array([t]))
        death = w * state.death_risk[i] * state.death.rate(np.array([t]))
        return np.r_[-(relapse + death) * free, relapse * free - death * state.relapse_effect[i] * relapsed]

    start = np.r_[posterior / posterior.sum(), 0 * v]
    return solve_ivp(flow, (state.time[i], times[-1]), start, t_eval=times, rtol=1e-9, atol=1e-13).y.sum(
        axis=0
    )


def test_predictive_survival_solves_the_forward_equations(two_patients):
    times = np.array([2.0, 3, 4])
    expected = np.array([by_forward_equations(two_patients, i, times) for i in range(2)])
    assert two_patients.survival(times) == pytest.approx(expected, abs=1e-6)


def test_parametric_draws_follow_the_predictive_distribution(two_patients):
    times, count = np.array([1.7, 2.5, 4]), 100_000
    draws = (
        two_patients.take(np.repeat([0, 1], count)).draw_deaths(np.random.default_rng(1)).reshape(2, count)
    )
    expected = two_patients.survival(times)
    assert (
        np.abs((draws[:, :, None] > times).mean(axis=1) - expected)
        < 4 * np.sqrt(expected * (1 - expected) / count)
    ).all()


def test_a_relapse_may_have_come_unseen_before_the_last_contact(two_patients):
    later, times = replace(two_patients, time=np.full(2, 2.0)), np.array([2.0, 3, 4])
    from_start = by_forward_equations(two_patients, 0, times)
    assert later.survival(times)[0] == pytest.approx(from_start / from_start[0], abs=1e-6)
    draws = later.take(np.zeros(100_000, int)).draw_deaths(np.random.default_rng(1))
    assert (draws[:, None] > times).mean(axis=0) == pytest.approx(from_start / from_start[0], abs=0.006)


def test_restricted_mean_is_the_area_under_the_prediction(two_patients):
    area = quad_vec(
        lambda t: two_patients.survival(np.array([t]))[:, 0], 0, 4, points=two_patients.time, epsabs=1e-6
    )[0]
    assert two_patients.restricted_mean(4.0) == pytest.approx(area, abs=1 / 365)


@given(st.sampled_from(["parametric", "mean", "neighbours"]), st.floats(0.2, 4.4), st.integers(0, 99))
def test_completion_changes_nothing_observed_before_the_horizon(fit, cohort, name, horizon, seed):
    methods = {"parametric": Parametric, "mean": Mean, "neighbours": Neighbours}
    method, rows = methods[name](fit, up_to(horizon, neighbours=10)), np.arange(len(cohort))
    if name == "neighbours":
        horizon = min(horizon, neighbours_horizon(cohort.time))
    complete = DataSets(method, Draws(fit, seed)).completion(fit.model, rows)
    completed = complete(rows, np.random.default_rng(seed))
    time, died = completed.time, completed.event
    known = cohort.died | (cohort.time >= horizon)
    assert (time[known] == np.minimum(cohort.time, horizon)[known]).all()
    assert (died[known] == (cohort.died & (cohort.time <= horizon))[known]).all()
    assert (time[~known] >= cohort.time[~known]).all() and time.max() <= horizon
    assert (time > cohort.time)[died & ~known].all()
    if name == "parametric":
        assert (time[~died] == horizon).all()


def neighbour_draws(fit, cohort, patient, count, repeats):
    method = Neighbours(fit, up_to(4.0, neighbours=count))
    fill = method.prepare(fit.model, np.arange(len(cohort)))
    return fill(np.full(repeats, method.censored.searchsorted(patient)), np.random.default_rng(2))


def test_neighbours_draw_from_the_kaplan_meier_curve_of_the_arm_at_risk(fit, cohort):
    patient = np.flatnonzero(~cohort.died & (cohort.time > 1))[0]
    time, died = neighbour_draws(fit, cohort, patient, count=1000, repeats=20_000)
    donors, times = (
        (cohort.arm == cohort.arm[patient]) & (cohort.time > cohort.time[patient]),
        np.array([2.0, 3, 4]),
    )
    expected = kaplan_meier(cohort.time[donors], cohort.died[donors]).at(times).survival
    assert 1 - (died[:, None] & (time[:, None] <= times)).mean(axis=0) == pytest.approx(expected, abs=0.012)


def test_neighbours_are_matched_on_relapses_up_to_the_censoring_time_only(trial, plan, cohort):
    fit = fit_for(cohort, plan.changed({"model.covariates": [], "model.relapses": "first"}))
    first = cohort.first_relapse
    for patient in np.flatnonzero(~cohort.died & (cohort.time > 1) & (cohort.time < 1.6)):
        time, died = neighbour_draws(fit, cohort, patient, count=5, repeats=300)
        now = cohort.time[patient]
        alike = (
            (cohort.arm == cohort.arm[patient])
            & ((first <= now) == (first[patient] <= now))
            & (cohort.time > now)
        )
        assert np.isin(time, cohort.time[alike]).all()
        if first[patient] > now:  # donors who relapse later are not kept away
            assert np.isin(time[died], cohort.time[alike & np.isfinite(first)]).any()


def test_neighbours_stop_where_a_tenth_are_at_risk():
    assert neighbours_horizon(np.arange(1.0, 101)) == 91


def test_rubins_rules_equal_mice():
    """mice::pool.scalar(13:17, 3:7, n = Inf)"""
    (pooled,) = rubin(np.arange(13.0, 18)[:, None], np.arange(3.0, 8)[:, None]).estimates()
    assert (pooled.value, pooled.se**2, pooled.df) == pytest.approx((15, 8, 28.444444444))
    assert (pooled.missing_information, pooled.monte_carlo_error) == pytest.approx(
        (0.414752650177, math.sqrt(0.5))
    )


def test_pooled_bands_equal_wilsons_interval():
    """R: prop.test(81, 263, correct = FALSE). The second point has one death in one of many data sets."""
    survival = np.array([81 / 263, 1 - 1e-5, 1])
    low, high = PooledCurve(np.arange(3.0), survival, survival * (1 - survival) / 263).band
    assert (low[0], high[0]) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert low[1] > 0.98 and low[2] == high[2] == 1


def test_bootstrap_variance_on_paper():
    # Sample means 1, 4, 7 vary by 9, of which 2 / 2 is imputation noise; the estimate's own noise is 2 / 2.
    resampled = np.array([[0.0, 2], [3, 5], [6, 8]])[:, :, None]
    (pooled,) = bootstrap(np.array([[3.0], [5]]), np.full((2, 1), 4.5), resampled).estimates()
    assert (pooled.value, pooled.se**2, pooled.missing_information) == pytest.approx((4, 9, 0.5))
    assert pooled.df == pytest.approx(81 / (81 / 2 + 1 / 3))


def test_many_samples_with_no_estimate_cost_that_statistic_alone():
    resampled = np.random.default_rng(1).normal(size=(40, 2, 2))
    for failures, has_estimate in ((1, True), (9, False)):
        resampled[:failures, 0, 0] = np.nan
        first, second = bootstrap(np.ones((3, 2)), np.ones((3, 2)), resampled).estimates()
        assert (first is not None, second.value) == (has_estimate, 1)


def test_failed_refits_are_drawn_again_counted_and_capped(fit):
    class Failing(FrailtyModel):
        def refitter(self, histories):
            refit = super().refitter(histories)
            return lambda weights, job: None if weights[0] > self.most else refit(weights, job)

    Failing.most = 2
    draws = Draws(replace(fit, model=Failing(fit.model.joint)), 1)
    assert len(draws.extend(60, Job())) == 60 and draws.failed > 0
    assert all((draws.sample(m) == 0).sum() <= 2 for m in range(60))
    Failing.most = 0
    with pytest.raises(ModelError, match="too unstable"):
        Draws(draws.fit, 1).extend(60, Job())


def test_normal_draws_give_what_bootstrap_refits_do_where_relapses_recur(trial, plan):
    drawn, refitted = (
        analyse(trial, plan.changed({"imputation": {"m": 400, "refits": refits}})) for refits in (False, True)
    )
    assert (drawn.refits, refitted.refits) == (0, 400)
    ours, theirs = (each.imputations[0].log_hr[CONTRAST] for each in (drawn, refitted))
    assert ours.value == pytest.approx(theirs.value, abs=4 * theirs.monte_carlo_error)
    assert ours.se == pytest.approx(theirs.se, rel=0.06)
    assert ours.missing_information == pytest.approx(theirs.missing_information, abs=0.07)


@pytest.mark.parametrize("model", [{"prior": False}, {"kind": "frailty", "relapses": "first"}])
def test_a_frailty_that_nothing_holds_in_is_refitted(trial, plan, model):
    result = analyse(trial, plan.changed({"model": model | {"baseline": "weibull"}, "imputation": {"m": 5}}))
    assert (result.imputations[0].parameters, result.refits) == ("refit", 5)


def test_default_m_rises_until_the_monte_carlo_error_is_small(plan):
    trial = simulate_trial(scenario("thesis 2", death_shape=4, death_scale=4), 1)
    (imputation,) = analyse(trial, plan.changed({"cutoff": date_after(4), "imputation": None})).imputations
    assert imputation.m > 200
    assert imputation.log_hr[CONTRAST].monte_carlo_error < 0.05 * imputation.log_hr[CONTRAST].se


def test_exported_data_sets_are_the_ones_that_were_pooled(trial, plan, tmp_path):
    result = analyse(trial, plan)
    write_completed(result, tmp_path / "sets.csv")
    sets = pd.read_csv(tmp_path / "sets.csv")
    for each in result.imputations:
        estimates = [
            cox(
                rows.years.to_numpy(),
                rows.died.to_numpy() == 1,
                (rows.arm == "Treated").to_numpy()[None] - 0.5,
            )
            .estimate()
            .value
            for _, rows in sets[sets.method == each.method].groupby("imputation")
        ]
        assert np.mean(estimates) == pytest.approx(each.log_hr[CONTRAST].value)


def test_tipping_point_is_where_a_limit_reaches_no_effect(trial, plan):
    result = analyse(trial, plan.changed({"imputation": {"m": 30, "tipping_point": "arm"}}))
    tipping = result.tipping[CONTRAST].varying_arm
    main, unchanged = result.imputations[0].log_hr[CONTRAST], tipping.log_hr[6]
    assert tipping.factors[6] == 1
    assert (unchanged.value, unchanged.se) == pytest.approx((main.value, main.se), rel=1e-12)
    assert (np.diff([each.value for each in tipping.log_hr]) > 0).all()
    # On paper: with SE 0.1 and the estimate at log(factor) - 0.5, the upper limit is 0 at exp(0.304).
    straight = tuple(
        replace(tipping.log_hr[0], value=math.log(f) - 0.5, se=0.1, df=math.inf) for f in tipping.factors
    )
    assert replace(tipping, log_hr=straight).factor == pytest.approx(math.exp(0.5 - 0.1959964))
