"""Expected values are from the definitions, by numerical integration and differences. The self-check has R's fit."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import quad

from trialtool import Plan, analyse
from trialtool.analysis import cut_for, fit_for
from trialtool.jobs import Job
from trialtool.models.illness_death.likelihood import PathLikelihood
from trialtool.models.illness_death.structure import PIECES
from trialtool.results import Analysis
from trialtool.simulation.fitted import fitted_population
from trialtool.simulation.generator import CONTRAST, CONTROL, date_after, simulate_trial
from trialtool.simulation.scenarios import scenario
from trialtool.support.stored import from_document, to_document
from trialtool.trial.trial import Covariate

TRIAL = simulate_trial(scenario("cancer benefit", patients=500, relapses="first"), 3)
PLAN = Plan.from_dict({"control": CONTROL, "cutoff": date_after(6), "model": {"covariates": ["x"]}})


def scans_stop_early(trial):
    """For a third of the patients, at a time that has nothing to do with their course."""
    random = np.random.default_rng(1)
    stop = np.where(random.random(len(trial.ids)) < 1 / 3, random.integers(30, 700, len(trial.ids)), np.inf)
    seen = trial.relapse_day <= stop[trial.relapse_patient]
    return replace(
        trial,
        relapse_follow_up=np.minimum(stop, trial.follow_up),
        relapse_patient=trial.relapse_patient[seen],
        relapse_day=trial.relapse_day[seen],
    )


@pytest.fixture(scope="module")
def fit():
    trial = scans_stop_early(TRIAL)
    return fit_for(cut_for(trial, PLAN), PLAN)


class ByDefinition:
    """One patient's three hazards, and the integrals of them."""

    def __init__(self, fit, row, death_factor=1.0):
        self.form, self.parameters = fit.model.transitions, fit.model.parameters
        self.arm, self.x, self.factors = (
            fit.arm[row],
            fit.histories.terms[1, row],
            (1, death_factor, death_factor),
        )

    def rates(self, transition, relapse):
        values = self.parameters[transition]
        log_rates = values[self.arm * PIECES :][:PIECES] + values[-2] * self.x
        if transition == 2:
            log_rates = log_rates + values[-1] * (np.log(relapse + self.form.shift) - self.form.centre)
        return self.factors[transition] * np.exp(log_rates)

    def rate(self, transition, time, relapse=None):
        return self.rates(transition, relapse)[self.form.starts[transition].searchsorted(time) - 1]

    def staying(self, transition, start, stop, relapse=None):
        edges = np.append(self.form.starts[transition], np.inf)
        return np.exp(-self.rates(transition, relapse) @ np.diff(edges.clip(start, stop)))

    def free(self, start, stop):
        return self.staying(0, start, stop) * self.staying(1, start, stop)

    def relapsed(self, start, stop, dies=False):
        """The chance of a relapse and then life to `stop`, or the density of death then."""

        def density(u):
            ending = self.rate(2, stop - u, u) if dies else 1
            return self.free(start, u) * self.rate(0, u) * self.staying(2, 0, stop - u, u) * ending

        jumps = np.concatenate([*self.form.starts[:2], stop - self.form.starts[2]])
        return quad(density, start, stop, points=jumps[(jumps > start) & (jumps < stop)], limit=200)[0]

    def alive(self, start, stop):
        return self.free(start, stop) + self.relapsed(start, stop)


def living(fit, state):
    histories = fit.histories
    relapsed, unseen = np.isfinite(histories.first_relapse), histories.may_have_relapsed
    states = {"relapsed": relapsed, "unseen": unseen, "free": ~relapsed & ~unseen}
    return np.flatnonzero(states[state] & ~histories.died)[10]


def prediction_of(fit, row, copies=1):
    rows = np.full(copies, row)
    return fit.model.predictor(fit.histories.alive_at(rows, fit.histories.time[rows]))(fit.model)


def assert_share(happened, chance):
    assert happened.mean() == pytest.approx(
        chance, abs=4 * np.sqrt(chance * (1 - chance) / len(happened)) + 1e-9
    )


@pytest.mark.parametrize("state", ["free", "relapsed", "unseen"])
def test_predictions_and_draws_have_the_integrated_transition_probabilities(fit, state):
    row = living(fit, state)
    patient, histories = ByDefinition(fit, row), fit.histories
    time, start, relapse = histories.time[row], histories.relapse_end[row], histories.first_relapse[row]
    relapses, deaths = prediction_of(fit, row, 100_000).draw_lives(np.random.default_rng(2))
    for stop in (time + 0.5, time + 4):
        if state == "relapsed":
            alive, free = patient.staying(2, time - relapse, stop - relapse, relapse), 0.0
        else:
            alive, free = np.array([patient.alive(start, stop), patient.free(start, stop)]) / patient.alive(
                start, time
            )
        assert prediction_of(fit, row).survival(np.array([stop]))[0, 0] == pytest.approx(alive, abs=1e-4)
        assert_share(deaths > stop, alive)
        assert_share(np.minimum(relapses, deaths) > stop, free)


def test_a_factor_multiplies_both_hazards_of_death(fit):
    row = living(fit, "free")
    time, prediction = fit.histories.time[row], prediction_of(fit, row, 100_000)
    plain, tripled = prediction.draw_deaths(np.random.default_rng(2), np.array([[1.0], [3.0]]))
    assert_share(tripled > time + 2, ByDefinition(fit, row, 3.0).alive(time, time + 2))
    assert (tripled <= plain).all()
    assert (plain == prediction.draw_lives(np.random.default_rng(2))[1]).all()


def test_the_likelihood_sums_over_an_unseen_relapse(fit):
    histories, errors = fit.histories, []
    likelihood = PathLikelihood.of(fit.model.transitions, histories)
    for row in np.flatnonzero(histories.may_have_relapsed)[::4]:
        patient, start, stop = ByDefinition(fit, row), histories.relapse_end[row], histories.time[row]
        died = histories.died[row]
        unrelapsed = patient.free(start, stop) * (patient.rate(1, stop) if died else 1)
        exact = np.log(patient.free(0, start) * (unrelapsed + patient.relapsed(start, stop, died)))
        errors.append(likelihood(fit.model.parameters, np.eye(len(histories))[row])[0] - exact)
    assert len(errors) > 20 and np.abs(errors).max() < 0.02 and abs(np.mean(errors)) < 0.002


@settings(max_examples=5, deadline=None, derandomize=True)
@given(st.integers(0, 1000))
def test_the_derivatives_are_those_of_the_likelihood(fit, seed):
    random, likelihood = np.random.default_rng(seed), PathLikelihood.of(fit.model.transitions, fit.histories)
    point, weights = fit.model.normal_draw(random).parameters, random.poisson(1.0, len(fit.histories)) * 1.0
    step = 1e-5 * random.standard_normal(point.shape)
    (_, gradient, hessian), above, below = (likelihood(point + k * step, weights) for k in (0, 1, -1))
    assert (above[0] - below[0]) / 2 == pytest.approx(gradient @ step.ravel(), rel=1e-5)
    assert (above[1] - below[1]) / 2 == pytest.approx(hessian @ step.ravel(), abs=1e-9)


def test_relapses_that_go_unseen_are_not_taken_for_deaths_without_relapse():
    """The reference is the fit to the same patients with every relapse seen."""
    trial = simulate_trial(scenario("cancer benefit", patients=6000, relapses="first"), 4)
    hidden = scans_stop_early(trial)
    whole, allowed, ignored = (
        fit_for(cut_for(each, PLAN), PLAN)
        for each in (trial, hidden, replace(hidden, relapse_follow_up=None))
    )
    free = [ByDefinition(each, 0).staying(1, 0, 4) for each in (whole, allowed, ignored)]
    assert abs(free[1] - free[0]) < 0.01 < 0.03 < abs(free[2] - free[0])


def test_the_fit_of_three_arms_does_not_depend_on_which_is_the_control():
    arm = np.where(np.arange(500) % 3, TRIAL.arm.values, 2.0)
    trial, survival = replace(TRIAL, arm=Covariate(arm, (*TRIAL.arm.levels, "Third"))), []
    for control in (CONTROL, "Third"):
        plan = PLAN.changed({"control": control})
        fit = fit_for(cut_for(trial, plan), plan)
        at_entry = fit.histories.alive_at(np.arange(len(fit.arm)), np.zeros(len(fit.arm)))
        survival.append(fit.model.predictor(at_entry)(fit.model).survival(np.array([1.0, 9.0])))
    assert survival[0] == pytest.approx(survival[1], abs=1e-7)


def test_draws_expect_as_many_events_as_were_seen():
    """A score has mean zero under the posterior. Draws about the mode would expect several too many."""
    fit, random = fit_for(cut_for(TRIAL, PLAN), PLAN), np.random.default_rng(1)
    likelihood = PathLikelihood.of(fit.model.transitions, fit.histories)
    draws = np.array([fit.model.normal_draw(random).parameters for _ in range(500)])
    draws = np.concatenate([draws, 2 * fit.model.mean.reshape(3, -1) - draws])
    about_mode = draws - fit.model.mean.reshape(3, -1) + fit.model.parameters
    excess = [-np.mean([likelihood.residuals(draw).sum() for draw in each]) for each in (draws, about_mode)]
    assert abs(excess[0]) < 3 < 8 < excess[1]


def test_a_refit_counts_each_patient_as_often_as_asked(fit):
    refit, everyone = fit.model.refitter(fit.histories), np.ones(len(fit.histories))
    assert refit(everyone, Job()).parameters == pytest.approx(fit.model.parameters, abs=1e-6)
    rate = ByDefinition(fit, 0).rate(0, 0.5)
    more_relapses = refit(np.where(np.isfinite(fit.histories.first_relapse), 2.0, 1.0), Job())
    assert ByDefinition(replace(fit, model=more_relapses), 0).rate(0, 0.5) > 1.2 * rate


@pytest.mark.parametrize("variance", ["rubin", "bootstrap"])
def test_it_serves_every_method_and_the_tipping_point(variance):
    imputation = {
        "methods": ["parametric", "mean", "neighbours"],
        "m": 30,
        "bootstraps": 20,
        "variance": variance,
    }
    result = analyse(
        scans_stop_early(TRIAL), PLAN.changed({"imputation": imputation | {"tipping_point": "arm"}})
    )
    assert (result.model_kind, result.problem, result.failed_refits) == ("illness-death", None, 0)
    observed = result.observed.rmst_difference[CONTRAST]
    parametric, mean, _ = result.imputations
    assert mean.rmst_difference[CONTRAST].value == pytest.approx(
        parametric.rmst_difference[CONTRAST].value, abs=0.06
    )
    for each in result.imputations[:2]:
        assert each.rmst_difference[CONTRAST].value == pytest.approx(observed.value, abs=observed.se)
    ratios = [each.value for each in result.tipping[CONTRAST].varying_arm.log_hr]
    assert ratios == sorted(ratios) and ratios[6] == pytest.approx(parametric.log_hr[CONTRAST].value)


def test_with_no_relapses_it_is_a_model_of_death_alone():
    trial = replace(TRIAL, relapse_patient=TRIAL.relapse_patient[:0], relapse_day=TRIAL.relapse_day[:0])
    result = analyse(trial, PLAN)
    observed, [imputed] = result.observed.log_hr[CONTRAST], result.imputations
    assert imputed.log_hr[CONTRAST].value == pytest.approx(observed.value, abs=0.5 * observed.se)
    assert result.to_dict()["model"]["relapse"] == {}


def test_trials_simulated_from_the_fit_resemble_the_one_fitted():
    population, cohort = fitted_population(TRIAL, PLAN, {"patients": 20_000}), cut_for(TRIAL, PLAN)
    simulated = cut_for(population.trial(np.random.default_rng(1)), PLAN)
    assert simulated.died.mean() == pytest.approx(cohort.died.mean(), abs=0.02)
    assert simulated.relapse_counts.mean() == pytest.approx(cohort.relapse_counts.mean(), abs=0.02)


def test_a_stored_result_keeps_its_model_and_its_forecast():
    monitoring = {"target_deaths": 230, "target_patients": 500, "forecast_draws": 100}
    result = analyse(TRIAL, PLAN.changed({"imputation.m": 5, "monitoring": monitoring}))
    again = from_document(Analysis, to_document(result))
    assert again.to_dict() == result.to_dict()
    assert again.to_dict()["comparisons"][0]["monitoring"]["final_hazard_ratio"]["50%"] > 0
