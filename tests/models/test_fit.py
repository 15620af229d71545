import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.integrate import quad

import trialtool
from trialtool.analysis import cut_for, fit_for
from trialtool.models.checks import check_model
from trialtool.models.frailty.likelihood import Likelihood
from trialtool.prognosis.study import frailty_fit
from trialtool.simulation.generator import simulate_trial
from trialtool.simulation.scenarios import scenario
from trialtool.trial.trial import Covariate

FORMS = [
    {},
    {"kappa": [0.5, 2], "relapse_effect_by_arm": True},
    {"baseline": "weibull", "relapses": "first"},
    {"baseline": "weibull", "frailty": "lognormal", "time_scale": "gap"},
]


def fitted(trial, plan, **model):
    plan = plan.changed({f"model.{key}": value for key, value in model.items()})
    return frailty_fit(cut_for(trial, plan), plan)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("unseen", [False, True])
def test_derivatives_equal_finite_differences(trial, plan, form, unseen, stop_recording):
    trial = stop_recording(trial) if unseen else trial
    fit, random = fitted(trial, plan, **form), np.random.default_rng(1)
    likelihood = Likelihood(fit.design, random.integers(0, 3, len(fit.histories)).astype(float))

    def objective(x):
        value, gradient, hessian = likelihood(x)
        return (
            value - fit.model.penalty.subtract(fit.model.structure, x, gradient, hessian),
            gradient,
            hessian,
        )

    point = fit.model.parameters * random.uniform(0.97, 1.03, fit.model.structure.size) + 0.01
    _, gradient, hessian = objective(point)
    for index, step in enumerate(1e-6 * np.eye(len(point))):
        up, down = objective(point + step), objective(point - step)
        assert (up[0] - down[0]) / 2e-6 == pytest.approx(gradient[index], rel=1e-5, abs=2e-3)
        assert (up[1] - down[1]) / 2e-6 == pytest.approx(hessian[index], rel=1e-4, abs=2e-2)


def test_loglik_with_the_relapse_effect_equals_brute_force(plan):
    trial = simulate_trial(scenario("cancer benefit", patients=120, relapse_rate=0.4), 2)
    cohort, model = cut_for(trial, plan), fitted(trial, plan, baseline="weibull").model
    r_scale, r_shape, *r_terms, d_scale, d_shape, d_arm, d_x, gamma, alpha, log_theta = model.parameters
    k, span, x, total = math.exp(-log_theta), cohort.time.max(), cohort.covariates["x"].values, 0
    for i, end in enumerate(cohort.time):
        z = np.array([cohort.arm[i] - cohort.arm.mean(), (x[i] - x.mean()) / x.std()])
        relapses = cohort.relapse_time[cohort.relapse_patient == i]
        first = min([*relapses, end])
        relapse_risk = math.exp(r_scale + z @ r_terms)
        death_risk = math.exp(d_scale + z @ [d_arm, d_x] - gamma * model.structure.relapsed_share)
        r_power, d_power = math.exp(r_shape), math.exp(d_shape)
        a = relapse_risk * (end / span) ** r_power
        before, whole = (first / span) ** d_power, (end / span) ** d_power
        b = death_risk * (before + math.exp(gamma) * (whole - before))
        total += np.log(relapse_risk * r_power * (relapses / span) ** r_power / relapses).sum()
        total += cohort.died[i] * (math.log(death_risk * d_power * whole / end) + gamma * (first < end))
        power = len(relapses) + alpha * cohort.died[i] + k - 1
        integral = quad(
            lambda u, p, a, b: u**p * math.exp(-(a + k) * u - b * u**alpha), 0, 60, (power, a, b), epsabs=0
        )[0]
        total += math.log(integral) + k * math.log(k) - math.lgamma(k)
    assert model.loglik == pytest.approx(total, abs=1e-5)


def test_sandwich_equals_the_infinitesimal_jackknife(plan):
    trial = simulate_trial(scenario("thesis 2", patients=150, relapse_rate=0.8), 3)
    fit = fitted(trial, plan, baseline="weibull", prior=False, standard_errors="sandwich")
    shifts = np.array(
        [(fit.refit(1 + step) - fit.refit(1 - step)) / 2e-3 for step in 1e-3 * np.eye(len(fit.histories))]
    )
    assert np.sqrt(fit.model.covariance.diagonal()) == pytest.approx(
        np.sqrt((shifts**2).sum(axis=0)), rel=2e-3
    )


@pytest.mark.parametrize("unseen", [False, True])
def test_a_large_trial_gives_back_the_truth(plan, unseen, stop_recording):
    trial = simulate_trial(scenario("cancer benefit", patients=30_000, theta=0.7, alpha=1.4), 4)
    model = fitted(stop_recording(trial) if unseen else trial, plan).model
    estimates = model.log_theta, model.alpha, *model.relapse_terms.values(), *model.death_terms.values()
    truth = math.log(0.7), 1.4, math.log(0.7), math.log(1.1), 0, 0, math.log(10)
    assert max(abs(each.value - value) / each.se for each, value in zip(estimates, truth, strict=True)) < 3


def test_automatic_smoothing_ignores_units_and_reference_levels(trial, plan):
    plan = plan.changed({"cutoff": None})
    trial = replace(trial, entry=None)
    other = replace(
        trial,
        follow_up=12 * trial.follow_up,
        relapse_day=12 * trial.relapse_day,
        covariates={"x": Covariate(50 + 1000 * trial.covariates["x"].values)},
    )
    first, second = fitted(trial, plan).model, fitted(other, plan.changed({"control": "Treated"})).model
    assert (second.theta, second.alpha.value) == pytest.approx((first.theta, first.alpha.value), rel=1e-6)
    assert 1000 * second.death_terms["x"].value == pytest.approx(first.death_terms["x"].value, rel=1e-5)
    assert -second.death_terms["arm=Control"].value == pytest.approx(
        first.death_terms["arm=Treated"].value, rel=1e-5
    )


def test_automatic_smoothing_follows_a_curved_hazard(plan):
    trial = simulate_trial(scenario("thesis 1", patients=8000, death_shape=3.5, death_scale=4), 6)
    model, times = fitted(trial, plan, relapse_effect=False).model, np.array([1.0, 2, 3])
    assert model.baseline_band(model.structure.death_part, times)[0] == pytest.approx(
        3.5 / 4 * (times / 4) ** 2.5, rel=0.15
    )


def test_the_check_of_fit_finds_a_hazard_ratio_that_reverses(plan):
    first, second = (
        simulate_trial(scenario("thesis 1", patients=2000, death_shape=shape), 7) for shape in (0.6, 2.5)
    )
    treated = first.arm.values == 1
    mixed = replace(
        first,
        follow_up=np.where(treated, first.follow_up, second.follow_up),
        died=np.where(treated, first.died, second.died),
    )
    cohorts = [cut_for(each, plan) for each in (second, mixed)]
    assert [check_model(fit_for(cohort, plan), cohort.arms).passed for cohort in cohorts] == [True, False]


def test_readmission_equals_the_exact_reference(shared_data):
    """The reference is an independent prototype that reproduces frailtypack once given its quadrature."""
    trial = trialtool.load(shared_data / "readmission_patients.csv", shared_data / "readmission_relapses.csv")
    settings = {"covariates": ["female", "dukes_c", "dukes_d"], "kappa": [3.24587e-5, 0.146603]}
    model = fitted(
        trial, trialtool.Plan(control="NonTreated"), **settings, relapse_effect=False, prior=False
    ).model
    terms = [*model.relapse_terms.values(), *model.death_terms.values()]
    assert [model.penalised_loglik, model.theta, model.alpha.value] == pytest.approx(
        [-860.157, 1.2655, 0.9034], abs=2e-3
    )
    assert [each.value for each in terms] == pytest.approx(
        [-0.1467, -0.6334, 0.4820, 1.8938, 1.0371, -0.3314, 1.6058, 4.0614], abs=2e-3
    )
    assert [each.se for each in (model.log_theta, model.alpha, *terms)] == pytest.approx(
        [0.1392, 0.1822, 0.1692, 0.1625, 0.1877, 0.2294, 0.2625, 0.2429, 0.3523, 0.4116], abs=2e-3
    )
