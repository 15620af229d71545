"""Log-normal frailty and gap time: in the fit, in the comparison of models, and through imputation."""

from dataclasses import replace

import numpy as np
import pytest

import trialtool
from trialtool.analysis import cut_for
from trialtool.jobs import Job
from trialtool.models.frailty.likelihood import Likelihood
from trialtool.prognosis.alternatives import fit_alternatives
from trialtool.prognosis.study import frailty_fit, prepare
from trialtool.simulation.generator import CONTROL, Population, date_after
from trialtool.simulation.scenarios import scenario

# SurPyval 0.32, Weibull baselines and log-normal frailty: theta, alpha, the relapse terms, the death terms.
SURPYVAL = {
    "calendar": [1.3121, 0.9988, -0.1009, -0.5324, 0.5245, 2.1282, 1.0579, -0.2968, 1.6455, 4.3481],
    "gap": [0.7109, 1.4887, -0.1303, -0.4579, 0.4485, 1.6668, 1.1127, -0.3098, 1.7287, 4.5998],
}


@pytest.mark.parametrize("time_scale", SURPYVAL)
def test_readmission_agrees_with_surpyval(readmission, time_scale):
    trial, plan = readmission
    changes = {"model.baseline": "weibull", "model.frailty": "lognormal", "model.time_scale": time_scale}
    model = prepare(trial, plan.changed(changes)).model
    terms = [each.value for each in (*model.relapse_terms.values(), *model.death_terms.values())]
    assert [model.theta, model.alpha.value, *terms] == pytest.approx(SURPYVAL[time_scale], abs=0.01)


def simulated(frailty, time_scale, patients):
    design = scenario(
        "thesis 2", patients=patients, frailty=frailty, relapse_rate=0.6, relapse_shape=0.6, relapse_effect=2
    )
    population = Population.of(design)
    disease = replace(population.disease, gap_time=time_scale == "gap")
    trial = replace(population, disease=disease).trial(np.random.default_rng(2))
    model = {"baseline": "weibull", "frailty": frailty, "time_scale": time_scale}
    return trial, trialtool.Plan.from_dict({"control": CONTROL, "model": model})


@pytest.mark.parametrize(
    ("frailty", "time_scale"), [("lognormal", "calendar"), ("gamma", "gap"), ("lognormal", "gap")]
)
def test_imputation_foresees_the_deaths_that_came_later(frailty, time_scale):
    trial, plan = simulated(frailty, time_scale, 6000)
    plan = plan.changed({"cutoff": date_after(5.5), "imputation": {"m": 20, "horizon": 4.5}})
    result = trialtool.analyse(trial, plan).to_dict()
    later = (trial.died & (trial.follow_up <= 4.5 * 365.25)).sum()
    assert result["deaths"] < 0.8 * later
    assert result["comparisons"][0]["imputed"]["parametric"]["deaths"] == pytest.approx(later, rel=0.025)


@pytest.mark.parametrize(("frailty", "time_scale"), [("lognormal", "gap"), ("gamma", "calendar")])
def test_likelihood_cross_validation_prefers_the_true_model(frailty, time_scale):
    true, *others = fit_alternatives(prepare(*simulated(frailty, time_scale, 6000)), Job())
    wrong = [each.model.likelihood_cross_validation for each in others if "baselines" not in each.name]
    assert len(wrong) == 3 and true.model.likelihood_cross_validation > max(wrong) + 2


def test_likelihood_cross_validation_is_near_leaving_each_patient_out():
    trial, plan = simulated("gamma", "calendar", 300)
    fit = frailty_fit(cut_for(trial, plan), plan)
    lost = 0
    for alone in np.eye(300):
        patient = Likelihood(fit.design, alone)
        lost += patient(fit.model.parameters)[0] - patient(fit.refit(1 - alone))[0]
    assert fit.model.loglik - fit.model.likelihood_cross_validation == pytest.approx(lost, rel=0.2)
