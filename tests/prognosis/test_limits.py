"""The limits of predicted risks. benchmarks/prognosis_coverage.py measures their coverage."""

from dataclasses import replace

import numpy as np
import pytest

from trialtool.jobs import Job
from trialtool.prognosis.limits import risk_limits
from trialtool.prognosis.patient import Patient
from trialtool.prognosis.prediction import predict_patient
from trialtool.prognosis.study import frailty_fit, prepare
from trialtool.prognosis.windows import Window


@pytest.fixture(scope="module")
def study(cancer_trial, plan):
    trial = cancer_trial(600, 1, relapses="first", final=6)
    return prepare(trial, plan.changed({"model.covariates": ["x"]}))


def test_with_first_relapses_only_the_limits_are_those_of_a_bootstrap_of_patients(study):
    patient, window, count = Patient({"arm": "Control"}), Window(1, 2), len(study.cohort)
    fit, random = frailty_fit(study.cohort, study.plan), np.random.default_rng(1)
    refits = (fit.refit(1.0 * random.multinomial(count, np.full(count, 1 / count))) for _ in range(300))
    models = (replace(study.model, parameters=each) for each in refits if each is not None)
    risks = [predict_patient(replace(study, model=each), patient, window).risks for each in models]
    limits = predict_patient(study, patient, window, bands=True).limits
    assert limits == pytest.approx(np.quantile(risks, [0.025, 0.975], axis=0), abs=0.012)


def limits_of(study, hazard, se):
    """For a risk whose cumulative hazard is the first parameter."""
    model = replace(study.model, parameters=np.array([hazard, 0]), covariance=np.diag([se**2, 1.0]))

    def risk(parameters):
        return -np.expm1(-parameters[:1, None])

    return risk_limits(risk(model.parameters), lambda rows: risk, model, Job()).ravel()


def test_the_limits_are_the_closed_form_on_the_log_log_scale(study):
    expected = 1 - np.exp(-0.5) ** np.exp(np.array([-1.959964, 1.959964]) * 0.1 / 0.5)
    assert limits_of(study, 0.5, 0.1) == pytest.approx(expected)


def test_a_risk_near_zero_keeps_a_small_upper_limit(study):
    low, high = limits_of(study, 1e-4, 2e-3)
    assert low == pytest.approx(0) and 1.96 * 2e-3 < high < 0.02
    assert limits_of(study, 0.0, 0.0) == pytest.approx([0, 0], abs=1e-9)
