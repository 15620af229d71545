"""Reading adverse events, doses and disposition. The cases are worked by hand."""

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook

from trialtool import InputError, Plan, load
from trialtool.blinding.codes import ArmCodes
from trialtool.blinding.pooled import blinded
from trialtool.blinding.presentation import present_safety
from trialtool.importing.files import formats, reading
from trialtool.importing.loading import inspect
from trialtool.importing.template import write_template
from trialtool.report.sections.conduct import trial_conduct
from trialtool.summaries.conduct import conduct_dict

from .conftest import EVENTS, PATIENTS, block, counts, shown


def test_partial_onsets_and_uncoded_events(small):
    """January 2020 holds a's first dose, and all of 2019 is before b's."""
    assert [str(np.datetime64(int(day), "D")) for day in small.adverse_events.onset[1:3]] == [
        "2020-01-10",
        "2019-01-01",
    ]
    assert {row["term"]: list(row["patients"].values()) for row in counts(small)["terms"]} == {
        "RASH": [0, 1],
        "Stroke": [0, 1],
        "Uncoded": [1, 0],
    }


def test_a_partial_onset_stays_before_the_first_dose_if_the_event_had_ended():
    """a was first dosed on 10 January."""
    events = EVENTS.iloc[[1, 1]].assign(
        preferred_term=["Over", "Going"], end_date=["2020-01-09", "2020-01-10"]
    )
    assert [row["term"] for row in counts(load(PATIENTS, adverse_events=events))["terms"]] == ["Going"]


def test_the_template_and_a_redcap_form_give_what_two_tables_give(small, tmp_path):
    write_template(tmp_path / "trial.xlsx")
    book = load_workbook(tmp_path / "trial.xlsx")
    for name, table in (("Patients", PATIENTS), ("Adverse events", EVENTS)):
        header = [cell.value for cell in book[name][1]]
        assert set(table) <= set(header)
        for row in table.reindex(columns=header, fill_value="").values.tolist():
            book[name].append(row)
    book.save(tmp_path / "trial.xlsx")
    form = EVENTS.rename(columns=lambda name: name if name == "id" else f"ae_{name}")
    form = form.assign(redcap_repeat_instrument="adverse_events", redcap_repeat_instance=1)
    redcap = pd.concat([PATIENTS, form]).rename(columns={"id": "record_id"})
    for trial in (load(tmp_path / "trial.xlsx"), load(redcap)):
        assert counts(trial) == counts(small) and not len(trial.relapse_day) and not trial.usable_covariates


def test_an_arm_that_is_only_observed_counts_from_entry_and_a_blinded_run_gets_no_doses():
    patients = pd.DataFrame({"id": range(24), "arm": ["Drug", "Control"] * 12, "entry_date": "2020-01-01"})
    patients = patients.assign(
        last_contact_date="2021-01-01", death_date="", first_dose_date=["2020-01-02", ""] * 12
    )
    trial = load(patients, adverse_events=EVENTS.assign(id=[0, 1, 2, 3]))
    assert [(each["treated"], each["any"]) for each in counts(trial)["overview"].values()] == [
        (12, 2),
        (12, 1),
    ]
    assert blinded(trial, Plan())[0].disposition.first_dose is None

    # A query on one patient's dose would tell that patient's arm, and exposure by letter would tell the code.
    patients = patients.assign(last_dose_date=["2019-01-01", "", *["2020-03-01", ""] * 11])
    found = inspect(reading.read([patients, EVENTS.assign(id=[0, 1, 2, 3])]))
    assert [each.patient for each in found.unblinded_problems if each.blocks] == ["0"]
    assert [(each.patient, each.row) for each in found.errors] == [("", None)]
    named = shown(found.draft)
    coded = present_safety(named.cohort, named.safety, named.plan, ArmCodes().covering(named.cohort.arms))
    for words in ("Exposure", "Off treatment"):
        assert words in repr(trial_conduct(named)) and words not in repr(trial_conduct(coded))


@pytest.mark.parametrize(
    ("column", "value", "words"),
    [
        ("grade", "awful", "not a grade"),
        ("serious", "perhaps", "ae_serious_values"),
        ("onset_date", "Tuesday", "not a date"),
        ("id", "z", "no patient with this id"),
    ],
)
def test_a_bad_cell_is_an_error_that_gives_its_row(column, value, words):
    events = EVENTS.astype(object)
    events.loc[2, column] = value
    with pytest.raises(InputError, match=f"row 3, column '{column}'.*{words}"):
        load(PATIENTS, adverse_events=events)


def test_codes_need_the_users_word():
    events = EVENTS.assign(outcome=[1, 1, 0, 0], relationship=[1, 4, 2, 1])
    asked = [list(each.answers[0]) for each in inspect(reading.read([PATIENTS, events])).questions]
    assert asked == [["ae_related_values"], ["ae_fatal_values"]]
    found = load(
        [PATIENTS, events], mapping={"ae_related_values": [2, 4], "ae_fatal_values": []}
    ).adverse_events
    assert (found.related.tolist(), found.fatal.tolist()) == (
        [False, True, True, False],
        [True, False, False, False],
    )


@pytest.mark.parametrize(
    ("column", "mapping"),
    [("ASTDY", None), ("onset", None), ("onset_day", None), ("when", {"ae_onset": "when"})],
)
def test_onsets_in_study_days_are_refused_and_never_read_as_years(column, mapping):
    events = EVENTS.drop(columns="onset_date").assign(**{column: [1990, 2005, 2019, 2020]})
    with pytest.raises(InputError, match=f"'{column}'.*study days.*as a date"):
        load(PATIENTS, adverse_events=events, mapping=mapping)
    beside_dates = load(PATIENTS, adverse_events=EVENTS.assign(**{column: [65, 10, -3, 253]}))
    assert counts(beside_dates) == counts(load(PATIENTS, adverse_events=EVENTS))


def test_a_fatal_event_that_is_not_serious_is_queried():
    found = inspect(reading.read([PATIENTS, EVENTS.assign(serious="no")]))
    assert [each.patient for each in found.problems if "not marked serious" in each.message] == ["a"]


def test_reasons_for_leaving_are_read_without_adverse_events(small):
    alone = shown(load(PATIENTS))
    assert block(trial_conduct(alone), "CONSORT") == block(trial_conduct(shown(small)), "CONSORT")
    assert sorted(alone.cohort.ids[alone.cohort.lost]) == ["b", "e"]
    unread = {"treatment_reason": "", "study_reason": "", "relapses": []}
    assert load(PATIENTS, mapping=unread).disposition is None


def test_whoever_left_early_and_was_not_seen_again_is_no_longer_followed():
    """b and c leave for toxicity, and c is seen afterwards. e completes the study."""
    patients = PATIENTS.assign(
        study_exit_reason=["", "Toxicity", "Toxicity", "", "Completed"],
        study_exit_date=["", "2020-06-01", "2020-06-01", "", "2020-10-01"],
    )
    cohort = shown(load(patients)).cohort
    assert list(cohort.ids[cohort.lost]) == ["b"]
    assert shown(load(patients), cutoff="2020-05-31").cohort.lost is None


def test_a_treatment_that_is_no_arm_is_an_error():
    with pytest.raises(InputError, match="not one of the arms"):
        load(PATIENTS.assign(treatment_received="Durg"), adverse_events=EVENTS)


def test_the_limit_is_met_before_the_file_is_parsed(tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "MAX_EVENTS", 4)
    remarks = EVENTS.assign(remark="one line\nand another")
    remarks.to_csv(tmp_path / "four.csv", index=False)
    assert len(load(PATIENTS, adverse_events=tmp_path / "four.csv").adverse_events) == 4
    five = pd.concat([remarks, remarks[:1]])
    five.to_csv(tmp_path / "five.csv", index=False)
    monkeypatch.delattr(reading, "read_text")
    for events in (five, tmp_path / "five.csv"):
        with pytest.raises(InputError, match="more than 4 adverse events, which is the limit"):
            load([PATIENTS, events])


def test_an_emergent_event_in_an_untreated_patient_is_queried():
    events = EVENTS.assign(id=["a", "a", "c", "d"], TRTEMFL="Y")
    found = inspect(reading.read([PATIENTS, events]))
    assert [each.patient for each in found.problems if "no table counts it" in each.message] == ["c"]
    assert sum(each["events"] for each in counts(found.trial())["overview"].values()) == 3


@pytest.mark.parametrize(
    ("reason", "is_lost"),
    [("Loss of clinical benefit", False), ("Loss to follow-up", True), ("Subject lost to follow-up", True)],
)
def test_only_a_loss_of_contact_is_a_loss_to_follow_up(reason, is_lost):
    """c leaves the study in June, and is seen again in December."""
    patients = PATIENTS.assign(
        study_exit_reason=["", "", reason, "", ""], study_exit_date=["", "", "2020-06-01", "", ""]
    )
    data = shown(load(patients))
    flow = conduct_dict(data.cohort, data.safety)["Drug"]
    assert (flow["lost"], flow["withdrawal_reasons"]) == ((1, {}) if is_lost else (0, {reason: 1}))
    assert (data.cohort.lost is not None) == is_lost
