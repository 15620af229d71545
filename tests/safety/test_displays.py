"""The tables and figures of safety and conduct. The cases are worked by hand."""

import json

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook

from trialtool import Plan, analyse, load
from trialtool.blinding.codes import ArmCodes
from trialtool.blinding.pooled import blinded
from trialtool.blinding.presentation import present, present_safety
from trialtool.report.books import write_closed, write_open
from trialtool.report.catalogue import SECTIONS
from trialtool.report.content import DotPlot, FlowDiagram
from trialtool.report.flow_scene import flow_scene
from trialtool.report.scene import dot_scene
from trialtool.report.sections.conduct import trial_conduct
from trialtool.report.sections.listings import patient_listings, term_patients
from trialtool.report.sections.safety import events_section
from trialtool.summaries.adverse_events import EventFilter, safety_dict

from .conftest import EVENTS, PATIENTS, block, counts, shown


def test_spellings_are_one_term_and_its_rate_counts_the_repeats():
    """Drug was given to a alone, for the 52 days from 10 January to 1 March 2020."""
    events = EVENTS.iloc[[1, 1, 1]].assign(preferred_term=["Back pain", "backpain", " BACK  PAIN"])
    rates = block(events_section(shown(load(PATIENTS, adverse_events=events))), "Rates")
    [row] = [row for row in rates.rows if "pain" in row[0].lower()]
    assert row[3:] == (3, pytest.approx(300 * 365.25 / 52))


def test_a_click_on_a_term_lists_no_patient_in_a_blinded_run(small):
    assert len(term_patients(shown(small), "Stroke", "", EventFilter()).rows) == 1
    assert term_patients(shown(blinded(small, Plan())[0], control=None), "Stroke", "", EventFilter()) is None


def test_patients_are_listed_in_the_order_of_their_numbers():
    everyone_died = PATIENTS.assign(
        id=["S2-10", "S10-1", "s2-9", "S2-100", "S1-30"], death_date=PATIENTS.last_contact_date
    )
    deaths = block(patient_listings(shown(load(everyone_died))), "Deaths")
    assert [row[0] for row in deaths.rows] == ["S1-30", "s2-9", "S2-10", "S2-100", "S10-1"]


def test_a_death_part_way_through_a_day_is_dated_when_a_cut_first_counts_it():
    """Half a day is on the day of entry, and 10.2 days are on day 11."""
    days = {"id": list("abc"), "arm": ["Drug", "Control", "Control"], "entry_date": "2020-01-01"}
    trial = load(pd.DataFrame(days | {"os_days": [0.5, 10.2, 40], "died": [1, 1, 0]}))
    deaths = block(patient_listings(shown(trial)), "Deaths")
    assert [(str(row[2]), row[3]) for row in deaths.rows] == [("2020-01-01", 1), ("2020-01-11", 11)]
    assert [shown(trial, cutoff=f"2020-01-{day}").cohort.died.sum() for day in (10, 11)] == [1, 2]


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


def test_a_trial_without_adverse_events_has_no_new_section():
    result = analyse(load(PATIENTS.iloc[:, :5]), Plan.from_dict({"control": "Control"}))
    assert not any(SECTIONS[key].applies(result) for key in ("safety", "listings", "all_events", "conduct"))
    assert "safety" not in result.to_dict() and "harms" not in repr(
        SECTIONS["summary"].build(present(result))
    )


def test_the_reader_is_told_of_events_that_no_cut_off_can_leave_out(small):
    undated = load(PATIENTS, adverse_events=EVENTS.assign(onset_date=["2020-03-05", "", "2019", ""]))
    [warning] = events_section(shown(undated, cutoff="2020-06-01")).warnings
    assert "2 events with no onset date" in warning
    assert not events_section(shown(small, cutoff="2020-06-01")).warnings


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
