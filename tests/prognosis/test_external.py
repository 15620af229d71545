"""Saving a model, and applying it to another cohort."""

import hashlib
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import trialtool
from trialtool.prognosis.patient import Patient
from trialtool.prognosis.prediction import predict
from trialtool.prognosis.validation import validate
from trialtool.project.saved_model import load_model, save_model
from trialtool.report.sections.prognosis_accuracy import accuracy_section
from trialtool.support.errors import InputError
from trialtool.trial.trial import Covariate

NO_PLAN = trialtool.Plan.from_dict({"prognosis": {"bootstraps": 50}})


@pytest.fixture
def path(validation, tmp_path):
    save_model(validation.model, tmp_path / "model.json")
    return tmp_path / "model.json"


def with_covariate(trial, name, **changes):
    return replace(trial, covariates={**trial.covariates, name: replace(trial.covariates[name], **changes)})


def test_on_its_own_trial_it_gives_the_apparent_error(validation, cancer_trial, path):
    again = validate(cancer_trial(), NO_PLAN, model=load_model(path)).to_dict()["prediction_error"]
    apparent = validation.to_dict()["prediction_error"]["apparent"]
    del apparent["illness_death"]  # which is not saved
    assert again == {"external": apparent}


def test_the_file_holds_no_patient(validation, cancer_trial, plan, path, tmp_path):
    def sizes(path):
        return [np.size(array["values"]) for array in json.loads(path.read_text())["content"]["arrays"]]

    save_model(validate(cancer_trial(1500), plan).model, tmp_path / "larger.json")
    assert sizes(tmp_path / "larger.json") == sizes(path)
    assert (
        sum(str(time) in path.read_text() for time in set(validation.study.cohort.time) if len(str(time)) > 9)
        <= 1
    )


def test_a_file_of_format_1_still_predicts_the_same(cancer_trial):
    """The values are those that the model gave before it was saved. A new format gets a file of its own."""
    model = load_model(Path(__file__).parents[1] / "stored" / "format-1" / "model-format-1.json")
    patient = Patient({"arm": "Treated", "x": 0.5, "stage": "II"}, (0.7,))
    [row] = predict(cancer_trial(50), NO_PLAN, patient=patient, model=model).to_list(landmark=True)
    assert list(row.values())[1:] == pytest.approx([0.56479, 0.5771429, 0.2522308, 0.4292972], abs=1e-6)


def test_it_is_calibrated_on_a_like_cohort_and_not_on_a_sicker_one(validation, cancer_trial):
    def excess(**changes):
        found = validate(cancer_trial(3000, seed=9, **changes), NO_PLAN, model=validation.model)
        assert "on external validation" in accuracy_section(found).lead
        groups = found.errors[0].calibration[1]
        return np.average(groups.observed - groups.predicted, weights=groups.patients)

    assert abs(excess()) < 0.04 and excess(death_scale=12) > 0.12


def test_another_window_is_judged_without_the_comparators(validation, cancer_trial):
    found = validate(cancer_trial(seed=2), NO_PLAN, 1, 2, model=validation.model)
    assert found.errors[0].models == ("kaplan_meier", "joint")
    assert "nothing to compare" in accuracy_section(found).lead


def test_levels_are_matched_by_name_and_one_arm_is_enough(validation, cancer_trial):
    trial = cancer_trial(seed=2)
    trial = replace(trial, arm=Covariate(np.ones(600), trial.arm.levels))
    other = with_covariate(
        trial, "stage", values=2 - trial.covariates["stage"].values, levels=("iii", "ii", "i")
    )
    other = replace(other, arm=Covariate(np.zeros(600), ("TREATED",)))
    first, second = (predict(each, NO_PLAN, model=validation.model) for each in (trial, other))
    assert first.to_list() == second.to_list()
    one = predict(other, NO_PLAN, patient=first.ids[0], model=validation.model)
    assert one.patient.values["arm"].casefold() == "treated"
    assert one.risks[:, 0, -1] == pytest.approx(first.risks[:, 0, -1])


def test_a_cohort_that_records_first_relapses_only(validation, cancer_trial):
    """Nothing is known after the first, so P1 is P2."""
    found = predict(cancer_trial(seed=2, relapses="first"), NO_PLAN, model=validation.model)
    assert found.risks[0, found.relapses > 0] == pytest.approx(found.risks[1, found.relapses > 0])
    assert "first relapse only" in found.study.notes[0]


def test_a_change_of_unit_is_warned_of(validation, cancer_trial):
    trial = with_covariate(cancer_trial(), "x", values=cancer_trial().covariates["x"].values + 5)
    assert "Check that the units" in predict(trial, NO_PLAN, model=validation.model).study.warnings[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda t: with_covariate(t, "stage", levels=("I", "II", "IV")),
            "never saw the level 'IV' of 'stage'",
        ),
        (
            lambda t: replace(t, arm=replace(t.arm, levels=("Control", "High dose"))),
            "never saw the arm 'High dose'",
        ),
        (lambda t: replace(t, arm=None), "needs each patient's arm"),
        (lambda t: replace(t, covariates={"x": t.covariates["x"]}), "needs the covariate 'stage'"),
        (lambda t: with_covariate(t, "x", values=np.full(600, np.nan)), "blank for every patient"),
    ],
)
def test_a_cohort_that_does_not_fit_is_refused_by_name(validation, cancer_trial, change, message):
    with pytest.raises(InputError, match=message):
        validate(change(cancer_trial()), NO_PLAN, model=validation.model)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:500], "not a saved trialtool model"),
        (lambda text: "[1, 2]", "not a saved trialtool model"),
        (lambda text: text.replace('"patients": 600', '"patients": 900'), "has been changed"),
        (lambda text: text.replace('"format": 2', '"format": 3'), "newer format"),
    ],
)
def test_a_bad_file_is_refused(path, change, message):
    path.write_text(change(path.read_text()))
    with pytest.raises(InputError, match=message):
        load_model(path)


def test_a_model_with_a_field_from_a_later_version_is_refused(path):
    stored = json.loads(path.read_text())
    stored["content"]["model"]["later"] = 1
    digest = hashlib.sha256(json.dumps(stored["content"], sort_keys=True).encode()).hexdigest()
    path.write_text(json.dumps(stored | {"sha256": digest, "written_by": "9.0"}))
    with pytest.raises(InputError, match=r"saved by trialtool 9\.0.*Install that version"):
        load_model(path)


def test_the_file_names_no_class(path):
    assert not any(word in path.read_text() for word in ("trialtool.", "JointModel", "PrognosticModel"))


def test_numbers_that_json_lacks_survive(validation, path):
    covariance = np.array([[np.inf, -np.inf, 0.1 + 0.2], [np.nan, -0.0, 5e-324]])
    joint = replace(validation.model.joint, covariance=covariance, loglik=-np.inf)
    save_model(replace(validation.model, joint=joint), path)
    json.loads(path.read_text(), parse_constant=pytest.fail)
    opened = load_model(path).joint
    np.testing.assert_array_equal(opened.covariance, covariance, strict=True)
    assert (opened.loglik, opened.free.dtype) == (-np.inf, bool)
