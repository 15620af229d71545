"""Small cases, worked by hand."""

import json
from datetime import date
from io import StringIO

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook

from trialtool import InputError, Plan, analyse, load
from trialtool.analysis import cut_for, safety_for
from trialtool.blinding.codes import ArmCodes
from trialtool.blinding.pooled import blinded
from trialtool.blinding.presentation import present, present_safety
from trialtool.cli import main
from trialtool.importing.files import formats, reading
from trialtool.importing.files.sheets import build_sheet
from trialtool.importing.loading import inspect
from trialtool.importing.template import write_template
from trialtool.importing.values.cells import Cells
from trialtool.project import Project, open_project, save_project
from trialtool.report.books import write_closed, write_open
from trialtool.report.catalogue import SECTIONS
from trialtool.report.content import DotPlot, FlowDiagram
from trialtool.report.flow_scene import flow_scene
from trialtool.report.scene import dot_scene
from trialtool.report.sections.changes import changes_section
from trialtool.report.sections.conduct import trial_conduct
from trialtool.report.sections.listings import patient_listings, term_patients
from trialtool.report.sections.safety import events_section
from trialtool.settings.data import DataMapping
from trialtool.summaries.adverse_events import EventFilter, safety_dict
from trialtool.summaries.conduct import conduct_dict

PATIENTS = pd.read_csv(
    StringIO(
        "id,arm,entry_date,last_contact_date,death_date,treatment_received,first_dose_date,last_dose_date,"
        "treatment_stop_reason,study_exit_reason,cause_of_death\n"
        "a,Drug,2020-01-01,2020-12-01,2020-12-01,Drug,2020-01-10,2020-03-01,Death,,Stroke\n"
        "b,Drug,2020-01-01,2020-06-01,,Control,2020-01-10,2020-02-01,Toxicity,Withdrew,\n"
        "c,Drug,2020-02-01,2020-12-31,,,,,,,\n"
        "d,Control,2020-01-01,2020-12-31,,Control,2020-01-01,,,,\n"
        "e,Control,2020-08-01,2020-10-01,,Control,2020-08-01,2020-09-01,Completed,Lost to follow-up,\n"
    ),
    na_filter=False,
)
EVENTS = pd.DataFrame(
    [
        ("a", "Stroke", "2020-03-05", 5, "yes"),
        ("a", "Rash", "2020-01", 1, "no"),
        ("b", "RASH", "2019", 2, "no"),
        ("d", "", "2020-09-09", 3, "yes"),
    ],
    columns=["id", "preferred_term", "onset_date", "grade", "serious"],
)


def shown(trial, **plan):
    plan = Plan.from_dict({"control": "Control", **plan})
    cohort = cut_for(trial, plan)
    return present_safety(cohort, safety_for(trial, cohort, plan), plan, None)


def counts(trial, **plan):
    data = shown(trial, **plan)
    return safety_dict(data.cohort, data.safety)


def block(section, title):
    [found] = [each for each in section.blocks if each.title.startswith(title)]
    return found


@pytest.fixture(scope="module")
def small():
    return load(PATIENTS, adverse_events=EVENTS)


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


def test_spellings_are_one_term_and_its_rate_counts_the_repeats():
    """Drug was given to a alone, for the 52 days from 10 January to 1 March 2020."""
    events = EVENTS.iloc[[1, 1, 1]].assign(preferred_term=["Back pain", "backpain", " BACK  PAIN"])
    rates = block(events_section(shown(load(PATIENTS, adverse_events=events))), "Rates")
    [row] = [row for row in rates.rows if "pain" in row[0].lower()]
    assert row[3:] == (3, pytest.approx(300 * 365.25 / 52))


def test_a_click_on_a_term_lists_no_patient_in_a_blinded_run(small):
    assert len(term_patients(shown(small), "Stroke", "", EventFilter()).rows) == 1
    assert term_patients(shown(blinded(small, Plan())[0], control=None), "Stroke", "", EventFilter()) is None


def test_a_death_after_the_cut_off_shows_in_no_grade_reason_or_cause(small):
    assert counts(small)["overview"]["Drug"]["fatal"] == 1
    early = shown(small, cutoff="2020-11-01")
    text = repr([build(early) for build in (events_section, patient_listings, trial_conduct)])
    assert counts(small, cutoff="2020-11-01")["overview"]["Drug"]["fatal"] == 0
    assert block(patient_listings(early), "Serious").rows[0][4:] == ("Grade 4", "")
    assert "Death: " not in text and "'Death'" not in text and "Deaths" not in text


def test_the_consort_diagram(small):
    diagram = block(trial_conduct(shown(small)), "CONSORT")
    assert isinstance(diagram, FlowDiagram) and diagram.first.heading == "Randomised: 5"
    control, drug = ([[line.strip() for line in box.lines] for box in branch] for branch in diagram.branches)
    assert control == [
        ["Treated: 2", "Not treated: 0"],
        ["On treatment: 1", "Off treatment: 1", "Completed: 1"],
        ["In follow-up: 1", "Withdrawn: 0", "Lost to follow-up: 1", "Dead: 0"],
    ]
    assert drug == [
        ["Treated: 2", "Given another arm's treatment: 1", "Not treated: 1"],
        ["On treatment: 0", "Off treatment: 2", "Death: 1", "Toxicity: 1"],
        ["In follow-up: 1", "Withdrawn: 1", "Withdrew: 1", "Lost to follow-up: 0", "Dead: 1"],
    ]
    scene = flow_scene(diagram)
    assert [arrow[-1] for arrow in scene.arrows] == [
        ((box.left + box.right) / 2, box.top) for box in scene.boxes[1:]
    ]
    assert all(box.text_top + 1 + len(box.box.lines) < box.bottom for box in scene.boxes)


def test_accrual_rates_and_currency(small):
    """366 days of 732 are gone. Control was given for 23, 366 and 32 days, with one event."""
    data = shown(small, cutoff="2021-01-01", conduct={"planned_patients": 40, "planned_end": "2022-01-02"})
    conduct = trial_conduct(data)
    assert conduct.lead.startswith("5 patients randomised, of 40 planned and 20 due by now.")
    assert block(conduct, "How current").rows[-1] == ("All patients", 2, 1, 1, 1)
    assert block(events_section(data), "Rates").rows[1][:3] == (
        "Any event",
        1,
        pytest.approx(100 * 365.25 / 421),
    )


def test_benefit_and_harm_share_one_scale():
    """Of Drug's three patients, one is censored at 5 months, and one of the two left dies at 11."""
    later = PATIENTS.replace("2020-12-31", "2021-03-01")
    plot = block(events_section(shown(load(later, adverse_events=EVENTS))), "Benefit and harm")
    assert isinstance(plot, DotPlot) and plot.arms == ("Drug", "Control")
    death, serious = plot.rows[:2]
    assert (death.label, death.risks, death.difference) == ("Death by 12 months", (0.5, 0), 0.5)
    assert death.high - death.difference == pytest.approx(1.959964 * 0.5 * np.sqrt(1 / 2))
    assert serious.risks == (1, 1 / 3)
    scene = dot_scene(plot)
    assert scene.lines[0].risks == (50, 0) and scene.lines[0].text == "50.0 (-19.3 to 119.3)"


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


def test_a_trial_without_adverse_events_has_no_new_section():
    result = analyse(load(PATIENTS.iloc[:, :5]), Plan.from_dict({"control": "Control"}))
    assert not any(SECTIONS[key].applies(result) for key in ("safety", "listings", "all_events", "conduct"))
    assert "safety" not in result.to_dict() and "harms" not in repr(
        SECTIONS["summary"].build(present(result))
    )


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


def test_the_reader_is_told_of_events_that_no_cut_off_can_leave_out(small):
    undated = load(PATIENTS, adverse_events=EVENTS.assign(onset_date=["2020-03-05", "", "2019", ""]))
    [warning] = events_section(shown(undated, cutoff="2020-06-01")).warnings
    assert "2 events with no onset date" in warning
    assert not events_section(shown(small, cutoff="2020-06-01")).warnings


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


def test_a_board_sees_twelve_liver_failures_under_one_letter_and_a_blinded_reader_does_not():
    patients = pd.DataFrame({"id": range(40), "arm": ["Liver resection", "Control"] * 20, "died": 0})
    terms = ["Liver failure"] * 12 + ["Pain at the resection"]
    events = pd.DataFrame({"id": range(0, 26, 2), "preferred_term": terms, "onset_date": "2020-02-01"})
    trial = load(patients.assign(os_days=400), adverse_events=events)
    named = shown(trial)
    coded = present_safety(named.cohort, named.safety, named.plan, ArmCodes().covering(trial.arms))
    rows = safety_dict(coded.cohort, coded.safety)["terms"]
    assert {row["term"]: sorted(row["patients"].values()) for row in rows} == {
        "Liver failure": [0, 12],
        "Withheld term 1": [0, 1],
    }
    assert blinded(trial, Plan())[0].adverse_events.term.names == ()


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


def test_a_long_tables_ids_are_not_recounted_after_every_chunk(monkeypatch):
    """That takes quadratic time."""
    counted = []
    monkeypatch.setattr(formats, "MAX_PATIENTS", 1)
    monkeypatch.setattr(formats, "check_patients", lambda name, count: counted.append(count))
    build_sheet("events", ["id"], 1, [[Cells.of(np.array(["a"], object))]] * 64)
    assert 0 < len(counted) <= 6


@pytest.fixture(scope="module")
def earlier():
    """At 2020-12-15, a's death and d's event were not yet known, and the stroke was not yet coded."""
    patients = PATIENTS.replace({"2020-12-31": "2020-12-15", "Death": "Other", "Stroke": ""}).assign(
        death_date=""
    )
    events = EVENTS[:3].assign(preferred_term=["", "rash", "Itch"], grade=[4, 1, 2])
    return patients, events


def test_late_reports_are_marked_and_kept_in_the_project(small, earlier, tmp_path):
    old = Project(load(earlier[0], adverse_events=earlier[1]), Plan.from_dict({"control": "Control"}))
    project = old.with_transfer(small, DataMapping())
    result = analyse(project.trial, project.plan)
    save_project(Project(project.trial, project.plan, result), tmp_path / "trial.trialtool")
    opened = open_project(tmp_path / "trial.trialtool")
    for data in (shown(opened.trial), present(opened.result).safety):
        deaths, serious = patient_listings(data).blocks
        assert deaths.rows == (("a", "Drug", date(2020, 12, 1), 336, "Stroke", "Stroke", "Late"),)
        assert [(row[0], row[-1]) for row in serious.rows] == [("d", "Late"), ("a", "")]
        assert [row[-1] for row in block(trial_conduct(data), "New since").rows] == [0, 1, 1, 1, 1]
    by_date = patient_listings(shown(small, conduct={"since": "2020-09-01"}))
    assert [row[-1] for table in by_date.blocks for row in table.rows] == ["New", "New", ""]


def test_the_command_line_takes_the_last_looks_files(earlier, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, table in {"p0": earlier[0], "e0": earlier[1], "p": PATIENTS, "e": EVENTS}.items():
        table.to_csv(f"{name}.csv", index=False)
    (tmp_path / "plan.toml").write_text('control = "Control"')
    line = (
        "analyse p.csv --adverse-events e.csv --plan plan.toml --named --report r.xlsx --since p0.csv e0.csv"
    )
    assert main(line.split()) == 0
    book = load_workbook("r.xlsx")
    assert [cell for row in book["Listings"].values for cell in row].count("Late") == 2
    harms = [
        row
        for row in book["Summary"].values
        if any(" on Drug" in str(cell) or "differs most" in str(cell) for cell in row)
    ]
    assert len(harms) == 3


def test_transfers_are_compared_by_counts_alone(small, earlier):
    section = changes_section(load(earlier[0], adverse_events=earlier[1]), small, date(2020, 12, 15))
    assert section.blocks[0].rows[-2:] == (
        ("Adverse events", 3, 4, 2, 2),
        ("Serious adverse events", 1, 2, 1, 1),
    )
    assert all(
        words in section.warnings[-1] for words in ("or onset: 1.", "seriousness: 1.", "for stopping: 1.")
    )
    assert "Stroke" not in repr(section)


def test_an_emergent_event_in_an_untreated_patient_is_queried():
    events = EVENTS.assign(id=["a", "a", "c", "d"], TRTEMFL="Y")
    found = inspect(reading.read([PATIENTS, events]))
    assert [each.patient for each in found.problems if "no table counts it" in each.message] == ["c"]
    assert sum(each["events"] for each in counts(found.trial())["overview"].values()) == 3


@pytest.mark.parametrize("case", ["no event yet", "an arm not yet treated", "no dates", "terms alone"])
def test_both_reports_are_written_from_little(case, tmp_path):
    patients, events, plan = PATIENTS, EVENTS, {"control": "Control"}
    if case == "no event yet":
        events, plan["cutoff"] = EVENTS[3:], "2020-02-15"
    elif case == "an arm not yet treated":
        plan["cutoff"] = "2020-01-05"
    elif case == "no dates":
        patients = PATIENTS[["id", "arm", "first_dose_date"]].assign(os_days=400, died=[1, 0, 0, 0, 0])
    else:
        patients, events = PATIENTS.iloc[:, :5], EVENTS.iloc[:, :2]
    trial = load(patients, adverse_events=events, mapping={"ae_onset": ""} if case == "terms alone" else None)
    result = analyse(trial, Plan.from_dict(plan))
    write_closed(tmp_path / "closed.xlsx", trial, result, ArmCodes().covering(trial.arms))
    write_open(tmp_path / "open.xlsx", trial, result.plan)
    overview = json.loads(json.dumps(result.to_dict(), allow_nan=False))["safety"]["overview"]
    assert sum(each["events"] for each in overview.values()) == {"no dates": 3, "terms alone": 4}.get(case, 0)
    closed, opened = (set(load_workbook(tmp_path / f"{name}.xlsx").sheetnames) for name in ("closed", "open"))
    assert {"Safety", "Conduct"} <= closed & opened and "Listings" in closed - opened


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
