"""Each living patient's risk from today."""

import json
from dataclasses import replace
from datetime import date

import numpy as np
import pytest

import trialtool
from trialtool.cli import main
from trialtool.prognosis.living import living_risks
from trialtool.prognosis.patient import trial_patient
from trialtool.prognosis.prediction import predict_patient
from trialtool.prognosis.study import prepare
from trialtool.prognosis.windows import Window
from trialtool.report.sections.prognosis_living import living_section
from trialtool.trial.cut import cut
from trialtool.trial.durations import last_dates
from trialtool_resources import EXAMPLE_PLAN, EXAMPLE_TRIAL

EXAMPLE = ["predict", str(EXAMPLE_TRIAL), "--plan", str(EXAMPLE_PLAN), "--from-today"]


def test_the_risks_add_up_to_the_deaths_that_a_simulated_trial_goes_on_to_have(cancer_trial, plan):
    trial = cancer_trial(6000)
    today, later = (trial.first_date + np.timedelta64(days, "D").item() for days in (2000, 2365))
    living = trialtool.predict_from_today(trial, plan.changed({"cutoff": today}), window=1)
    then = cut(trial, later, plan.control, None)
    rows = living.to_list()
    died = np.isin([row["id"] for row in rows], then.ids[then.died])
    assert len(rows) == (~living.study.cohort.died).sum()
    relapsed = np.array([row["relapses"] > 0 for row in rows])
    for group in (relapsed, ~relapsed, living.extrapolated):
        risks = living.risks[group]
        assert abs(died[group].sum() - risks.sum()) < 3 * np.sqrt(risks @ (1 - risks))


def test_each_risk_is_that_of_one_patient_whose_relapses_are_unknown_since_the_last_contact(
    cancer_trial, plan
):
    """The one-patient prediction is itself held to adaptive quadrature."""
    trial = cancer_trial(dropout=0.1)
    study = prepare(trial, plan.changed({"cutoff": trial.first_date + np.timedelta64(2000, "D").item()}))
    living = living_risks(study)
    rows = [row for row in living.to_list() if not row["extrapolated"]]
    unseen = [row for row in rows if row["last_seen"] != study.cohort.cutoff.isoformat()]
    assert len(unseen) > 10
    days_to_cutoff = (np.datetime64(study.cohort.cutoff) - study.cohort.entry[living.rows]).astype(int) + 1
    assert living.today == pytest.approx(days_to_cutoff / 365.25)
    for row in rows[:10] + unseen[:10]:
        patient = trial_patient(study, row["id"])
        patient = replace(patient, followed_to=np.inf, relapses_known_to=patient.followed_to)
        one = predict_patient(study, patient, Window(row["from"], 3))
        assert row["risk"] == pytest.approx(one.risks[0, 0, -1], abs=1e-6)
    assert living.last_seen == last_dates(study.cohort)[living.rows].tolist()


def test_the_lost_are_left_out_and_data_without_dates_start_from_the_last_contact(cancer_trial, plan):
    study = prepare(replace(cancer_trial(), entry=None), plan)
    lost = np.isin(np.arange(len(study.cohort)), np.flatnonzero(~study.cohort.died)[:3])
    living = living_risks(replace(study, cohort=replace(study.cohort, lost=lost)))
    assert sorted(living.today) == sorted(study.cohort.time[~study.cohort.died & ~lost])
    section = living_section(living)
    assert "of the last contact" in section.lead and "leaves out 3 patients" in " ".join(section.notes)


def test_the_command_gives_limits_and_replaces_its_own_files(capsys, tmp_path):
    files = ["--json", str(tmp_path / "risks.json"), "--report", str(tmp_path / "risks.xlsx")]
    assert main([*EXAMPLE, "--cutoff", "2023-06-30", "--window", "1", *files]) == 0
    assert main([*EXAMPLE, "--cutoff", "2024-06-30", "--window", "1", "--bands", *files]) == 0
    assert "within 1 year of 2024-06-30" in capsys.readouterr().out
    for row in json.loads((tmp_path / "risks.json").read_text()):
        assert row["risk_interval"][0] < row["risk"] < row["risk_interval"][1]
        assert date.fromisoformat(row["last_seen"]) <= date(2024, 6, 30)


@pytest.mark.parametrize(
    ("words", "message"), [(["--at", "1"], "Leave out --at"), (["--window", "50"], "Shorten the window")]
)
def test_bad_input_exits_with_2(capsys, words, message):
    assert main([*EXAMPLE, *words]) == 2
    assert message in capsys.readouterr().err
