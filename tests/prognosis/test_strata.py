"""Strata that the joint model merges or leaves out."""

from dataclasses import replace

import numpy as np
import pytest

from trialtool.prognosis.patient import trial_patient
from trialtool.prognosis.prediction import predict_cohort, predict_patient
from trialtool.prognosis.study import prepare
from trialtool.prognosis.validation import validate
from trialtool.trial.trial import Covariate


@pytest.fixture(scope="module")
def trial(cancer_trial):
    """Four large sites and six of two patients, within two regions."""
    trial, site = cancer_trial(), np.r_[np.arange(588) % 4, 4 + np.arange(12) // 2].astype(float)
    return replace(
        trial, covariates={**trial.covariates, "site": Covariate(site), "region": Covariate(site % 2)}
    )


@pytest.mark.parametrize("strata", [["site"], ["region", "site"]])
def test_a_patient_of_any_stratum_has_the_same_risk_alone_as_in_the_cohort(trial, plan, strata):
    study = prepare(trial, plan.changed({"strata": strata}))
    assert any("smallest levels of 'site'" in note for note in study.notes)
    everyone = predict_cohort(study, study.window)
    for index in range(-40, 0):
        alone = predict_patient(study, trial_patient(study, everyone.ids[index]), study.window)
        assert alone.risks[:, 0, -1] == pytest.approx(everyone.risks[:, index, -1], abs=1e-6)


def test_a_saved_model_knows_its_merged_levels(trial, plan):
    plan = plan.changed({"strata": ["site"], "prognosis.folds": 2})
    own = validate(trial, plan)
    assert validate(trial, plan, model=own.model).errors[0].brier == own.errors[0].brier[:4]
