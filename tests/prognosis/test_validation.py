"""Predictions and their validation from end to end, on simulated trials."""

from dataclasses import replace

import numpy as np
import pytest

import trialtool
from trialtool.jobs import Job
from trialtool.prognosis.patient import Patient, trial_patient, typed_times
from trialtool.prognosis.prediction import predict, predict_cohort, predict_patient
from trialtool.prognosis.prediction_error import assign_folds, held_out_risks
from trialtool.prognosis.study import prepare
from trialtool.prognosis.validation import validate
from trialtool.report.prognosis_workbook import validation_sections
from trialtool.report.sections.prognosis_accuracy import accuracy_section
from trialtool.simulation.generator import date_after
from trialtool.support.errors import InputError, ModelError
from trialtool.trial.trial import Covariate


def test_the_lead_says_whether_relapses_help(validation, cancer_trial, plan):
    assert accuracy_section(validation).lead.startswith(
        "Relapses improve prediction in this trial: cross-validated"
    )
    unrelated = validate(cancer_trial(relapse_effect=1, alpha=0, death_scale=6), plan)
    assert accuracy_section(unrelated).lead.startswith("Relapses do not")
    assert "cannot improve" in accuracy_section(validate(cancer_trial(), plan, at=0)).lead


def test_the_brier_score_is_that_of_the_predictions_given_out(cancer_trial, plan):
    """Nobody is censored before year 5, so it is a plain mean square."""
    trial = cancer_trial()
    dead = dict(zip(trial.ids, trial.died & (trial.follow_up <= 4.5 * 365.25), strict=True))
    rows = predict(trial, plan, 2, 2.5).to_list(landmark=True)
    apparent = validate(trial, plan, 2, 2.5).to_dict()["prediction_error"]["apparent"]
    for model, key in (("joint", "exact"), ("landmark", "landmark")):
        assert apparent[model]["brier"] == pytest.approx(
            np.mean([(dead[row["id"]] - row[key]) ** 2 for row in rows])
        )


def test_nothing_of_a_held_out_patients_future_reaches_their_prediction(cancer_trial, plan):
    def first_fold(trial):
        study = prepare(trial, plan)
        fold, at_risk = assign_folds(study), study.cohort.time > 2
        [risks] = held_out_risks(study, [study.window], fold, Job())
        return {
            id: risks[:, row] for row, id in enumerate(study.cohort.ids[at_risk]) if fold[at_risk][row] == 0
        }

    trial = cancer_trial()
    before = first_fold(trial)
    changed = np.isin(trial.ids, list(before))
    longer = replace(trial, follow_up=trial.follow_up + 900 * changed, died=trial.died ^ changed)
    after = first_fold(longer)
    assert after.keys() == before.keys()
    np.testing.assert_allclose([after[id] for id in before], list(before.values()), atol=1e-9)


def test_noise_looks_good_only_without_cross_validation(cancer_trial, plan):
    trial, random = cancer_trial(300), np.random.default_rng(0)
    noise = {f"noise {number}": Covariate(random.normal(size=300)) for number in range(20)}
    found = validate(replace(trial, covariates=noise), plan.changed({"model.covariates": list(noise)}))
    apparent, held_out = (error.r_squared[error.models.index("cox")] for error in found.errors)
    assert apparent > 0.02 and held_out < 0


def test_threads_change_nothing(validation, cancer_trial, plan):
    assert validate(cancer_trial(), plan, job=Job(threads=3)).to_dict() == validation.to_dict()


def test_nothing_after_the_cut_off_matters(cancer_trial, plan):
    trial, plan = cancer_trial(), plan.changed({"cutoff": date_after(8)})
    later = trial.entry + (trial.follow_up.astype(int) - 1) > np.datetime64(plan.cutoff)
    other = replace(trial, died=trial.died ^ later, follow_up=trial.follow_up + 100 * later)
    assert validate(other, plan).to_dict() == validate(trial, plan).to_dict()


def test_a_failed_fold_is_reported_and_the_rest_stands(cancer_trial, plan):
    trial = cancer_trial()
    rare = np.zeros(600)
    rare[[np.flatnonzero(trial.died)[0], *np.flatnonzero(~trial.died)[:30]]] = 1  # with one death
    found = validate(
        replace(trial, covariates={"rare": Covariate(rare)}), plan.changed({"model.covariates": ["rare"]})
    )
    section = accuracy_section(found)
    assert [error.kind for error in found.errors] == ["apparent"]
    assert "cannot be told" in section.lead and "'rare'" in section.warnings[0]


@pytest.mark.parametrize("relapses", [True, False])
def test_with_no_arms_and_no_covariates(cancer_trial, relapses):
    trial = replace(cancer_trial(), arm=None, centre="site")
    if not relapses:
        trial = replace(trial, relapse_patient=trial.relapse_patient[:0], relapse_day=trial.relapse_day[:0])
    found = validate(trial, trialtool.Plan())
    assert (found.errors[1].r_squared[1] > 0.05) == relapses
    assert found.discrimination.marginal.values == pytest.approx(0.5)
    assert len(validation_sections(found)) == 3
    predictions = predict(trial, trialtool.Plan())
    assert np.ptp(predictions.risks[2]) == 0 and (np.ptp(predictions.risks[0]) > 0.1) == relapses


def test_a_centre_in_the_model_is_not_also_a_term_of_the_frailty_model(cancer_trial, plan):
    found = validate(
        cancer_trial(), plan.changed({"strata": ["site"], "prognosis.centre": "Site"})
    ).discrimination
    assert list(found.shared.terms) == ["arm=Treated", "x", "stage=II", "stage=III"]
    assert len(found.centres.names) == 12
    assert found.conditional.values[0] == pytest.approx(found.marginal.values[0])


def test_a_typed_patient_is_predicted_as_the_trial_patient_they_copy(validation):
    study = validation.study
    rows = predict_cohort(study, study.window).to_list(landmark=True)
    for row in rows[:25]:
        patient = trial_patient(study, row["id"])
        typed = Patient(
            {name.upper(): f" {value} " for name, value in patient.values.items()}, patient.relapses[::-1]
        )
        assert predict_patient(study, typed, study.window).to_list(True) == [
            pytest.approx(row | {"id": None})
        ]


def test_bands_cover_the_truth(cancer_trial, plan):
    """The truth is the frequency among 200,000 simulated patients with no relapse by year 2."""
    big = cancer_trial(200_000, covariate_hr=1)
    chosen = (big.arm.values == 0) & (big.follow_up > 730.5)
    chosen[big.relapse_patient[big.relapse_day <= 730.5]] = False
    truth = np.mean((big.died & (big.follow_up <= 4.5 * 365.25))[chosen])
    plan, patient = (
        plan.changed({"model.covariates": []}),
        Patient({"arm": "Control"}),
    )
    limits = np.array([
        predict(cancer_trial(400, seed, covariate_hr=1), plan, 2, 2.5, patient=patient, bands=True).limits[:, 0, 0, -1]
        for seed in range(40)
    ])  # fmt: skip
    assert np.sum((limits[:, 0] < truth) & (truth < limits[:, 1])) >= 34
    assert np.diff(limits).mean() == pytest.approx(3.92 * limits.mean(axis=1).std(), rel=0.35)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"at": 8, "window": 3}, "past the model's longest follow-up"),
        ({"at": -1}, "prognosis.at"),
        ({"window": 0}, "prognosis.window"),
        ({"at": float("nan")}, "prognosis.at"),
        ({"patient": "nobody"}, "No patient .* 'nobody'"),
        ({"patient": Patient({"age": 60})}, "no factor in the model named 'age'"),
        ({"patient": Patient({"stage": "IV"})}, "named 'IV'. Choose from: I, II, III"),
        ({"patient": Patient({"x": "high"})}, "should be a number"),
        ({"patient": Patient({"x": 1e9})}, "far outside"),
        ({"patient": Patient(relapses=(-1,))}, "after entry"),
        ({"patient": Patient(id="7", followed_to=1.2)}, "Patient 7 is not at risk"),
    ],
)
def test_bad_predictions_are_refused(cancer_trial, plan, arguments, message):
    with pytest.raises(InputError, match=message):
        predict(cancer_trial(), plan, **arguments)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"window": 0.01}, "too few deaths"),
        ({"window": 7.9}, "Too few patients"),
        ({"centre": "x"}, "does not divide"),
        ({"centre": "hospital"}, "no covariate named 'hospital'. Choose from: x, stage, site"),
    ],
)
def test_bad_validations_are_refused(cancer_trial, plan, changes, message):
    with pytest.raises(InputError, match=message):
        validate(cancer_trial(), plan.changed({f"prognosis.{key}": value for key, value in changes.items()}))


def test_bands_are_refused_where_the_parameters_are_all_but_unknown(validation):
    model = validation.study.model
    study = replace(validation.study, model=replace(model, covariance=model.covariance * 1e8))
    with pytest.raises(ModelError, match="too uncertain"):
        predict_patient(study, Patient(), study.window, bands=True)


def test_typed_times():
    assert typed_times(" 0.5, 1 2;3, ") == (0.5, 1, 2, 3)
    with pytest.raises(InputError, match="'0,5' is not a time"):
        typed_times("0,5")
