"""From tables to the JSON, against a count made one patient and one event at a time."""

import random
from collections import Counter
from datetime import date, timedelta

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trialtool import Plan, load
from trialtool.analysis import cut_for, safety_for
from trialtool.blinding.pooled import blinded
from trialtool.blinding.presentation import present_safety
from trialtool.report.sections.conduct import trial_conduct
from trialtool.report.sections.listings import patient_listings
from trialtool.report.sections.safety import events_section
from trialtool.summaries.adverse_events import safety_dict

ARMS = ("Red", "Blue", "Green")
CLASSES = {"Nausea": "Gut", "Dry mouth": "Gut", "Rash": "Skin", "": ""}


def day(number):
    return date(2020, 1, 1) + timedelta(number)


def made_up(seed):
    draw, patients, events = random.Random(seed), [], []
    arms, flagged = ARMS[: draw.choice([2, 3])], draw.random() < 0.3
    for number in range(draw.randint(8, 24)):
        arm, entry = arms[number % len(arms)], draw.randrange(60 if number < 3 else 260)
        first, last_contact = entry + draw.randrange(15), entry + draw.randrange(100, 400)
        treated, died = number < 3 or draw.random() < 0.8, draw.random() < 0.3
        last = first + draw.randrange(80) if treated and (number == 0 or draw.random() < 0.6) else None
        patients.append({
            "id": f"P{number}", "arm": arm, "entry_date": day(entry), "last_contact_date": day(last_contact),
            "death_date": day(last_contact) if died else None,
            "treatment_received": (draw.choice(arms) if draw.random() < 0.3 else arm) if treated else None,
            "first_dose_date": day(first) if treated else None,
            "last_dose_date": None if last is None else day(last),
        })  # fmt: skip
        for _ in range(draw.randrange(number == 0, 8)):
            edges = [first - 1, first, *([] if last is None else [last + 10, last + 11])]
            onset = draw.choice([*edges, *(draw.randrange(entry - 20, last_contact) for _ in range(4))])
            term = draw.choice(list(CLASSES))
            events.append({
                "id": f"P{number}",
                "term": draw.choice([term, term.upper(), f" {term.lower().replace(' ', '  ')}"]),
                "organ_class": CLASSES[term],
                "onset_date": day(onset) if draw.random() < 0.85 else None,
                "end_date": day(onset + draw.randrange(20)) if draw.random() < 0.6 else None,
                "grade": draw.choice([None, 1, 2, 3, 4]),
                "serious": draw.choice(["Y", "N", "no", None]),
                **({"TRTEMFL": draw.choice(["Y", "Y", None])} if flagged else {}),
            })  # fmt: skip
    events[0] |= {"organ_class": "Skin", "term": "Rash", "grade": 1, "serious": "N"}
    if flagged:
        events[0]["TRTEMFL"] = "Y"
    draw.shuffle(events)
    return patients, events, day(draw.randrange(80, 420))


def counts_by_hand(patient, event, cutoff):
    if event["onset_date"] and event["onset_date"] > cutoff:
        return False
    if "TRTEMFL" in event:
        return event["TRTEMFL"] == "Y"
    if event["onset_date"] is None:
        return not (event["end_date"] and event["end_date"] < patient["first_dose_date"])
    if patient["last_dose_date"] and (event["onset_date"] - patient["last_dose_date"]).days > 10:
        return False
    return event["onset_date"] >= patient["first_dose_date"]


def cut_data(patients, events, cutoff, pooled=False):
    trial = load(pd.DataFrame(patients), adverse_events=pd.DataFrame(events))
    plan = Plan.from_dict({"control": "Red", "cutoff": cutoff, "safety": {"window_days": 10}})
    if pooled:
        trial, plan = blinded(trial, plan)
    cohort = cut_for(trial, plan)
    return present_safety(cohort, safety_for(trial, cohort, plan), plan, None)


@pytest.mark.parametrize("pooled", [False, True])
@given(st.integers(0, 10**6))
def test_counts_equal_a_brute_force_count(pooled, seed):
    patients, events, cutoff = made_up(seed)
    shown = cut_data(patients, events, cutoff, pooled)
    found = safety_dict(shown.cohort, shown.safety)
    for arm, overview in found["overview"].items():
        treated = {
            patient["id"]: patient
            for patient in patients
            if patient["first_dose_date"]
            and patient["first_dose_date"] <= cutoff
            and (pooled or patient["treatment_received"] == arm)
        }
        own = [
            each
            for each in events
            if each["id"] in treated and counts_by_hand(treated[each["id"]], each, cutoff)
        ]
        days = sum(
            (min(each["last_dose_date"] or each["last_contact_date"], cutoff) - each["first_dose_date"]).days
            + 1
            for each in treated.values()
        )
        assert overview["exposure_years"] == pytest.approx(days / 365.25)
        assert [overview[key] for key in ("treated", "any", "serious", "severe", "events")] == [
            len(treated),
            len({each["id"] for each in own}),
            len({each["id"] for each in own if each["serious"] == "Y"}),
            len({each["id"] for each in own if (each["grade"] or 0) >= 3}),
            len(own),
        ]
        for table, column, blank in (
            ("terms", "term", "uncoded"),
            ("organ_classes", "organ_class", "no organ class"),
        ):
            worst, repeats = {}, Counter()
            for each in own:
                name = " ".join(each[column].lower().split()) or blank
                worst[name, each["id"]] = max(worst.get((name, each["id"]), 0), each["grade"] or 0)
                repeats[name] += 1
            rows = {row[column].lower(): row for row in found[table]}
            assert len(rows) == len(found[table]) and repeats.keys() <= rows.keys()
            for name, row in rows.items():
                grades = [grade for (other, _), grade in worst.items() if other == name]
                assert (row["patients"][arm], row["events"][arm]) == (len(grades), repeats[name])
                assert list(row["worst_grade"][arm].values()) == [grades.count(grade) for grade in range(6)]
    totals = [sum(row["patients"].values()) for row in found["terms"]]
    assert totals == sorted(totals, reverse=True) and 0 not in totals


@given(st.integers(0, 10**6))
def test_a_report_is_the_same_once_all_that_came_after_its_cut_off_is_deleted(seed):
    patients, events, cutoff = made_up(seed)
    for patient in patients:
        left = patient["death_date"] is None and patient["id"].endswith(("1", "4"))
        patient |= {
            "treatment_stop_reason": patient["last_dose_date"]
            and f"Stopped in {patient['last_dose_date']:%B}",
            "study_exit_reason": f"Left in {patient['last_contact_date']:%B}" if left else None,
            "cause_of_death": patient["death_date"] and f"Died in {patient['death_date']:%B}",
        }
    # One patient keeps each column in use, since an empty one is not reported on.
    patients.append({
        "id": "First", "arm": "Red", "entry_date": day(0), "last_contact_date": day(9), "death_date": day(9),
        "treatment_received": "Red", "first_dose_date": day(0), "last_dose_date": day(1),
        "treatment_stop_reason": "Rash", "study_exit_reason": "Death", "cause_of_death": "Sepsis",
    })  # fmt: skip
    events.append(
        events[0]
        | {
            "id": "First",
            "term": "Itch",
            "organ_class": "Skin",
            "onset_date": day(1),
            "grade": 1,
            "serious": "Y",
        }
    )
    if "TRTEMFL" in events[0]:
        events[-1]["TRTEMFL"] = "Y"
    for event in events:  # an undated event's spelling is the last resort, and a later one's would beat it
        event["term"] = event["term"].title()

    def as_known(row):
        known = {
            key: None if isinstance(value, date) and value > cutoff else value for key, value in row.items()
        }
        if "arm" in row:
            for column, dated_by in (
                ("treatment_received", "first_dose_date"),
                ("treatment_stop_reason", "last_dose_date"),
                ("study_exit_reason", "last_contact_date"),
                ("cause_of_death", "death_date"),
            ):
                known[column] = row[column] if known[dated_by] else None
            known["last_contact_date"] = min(row["last_contact_date"], cutoff)
        return known

    entered = {patient["id"] for patient in patients if patient["entry_date"] <= cutoff}
    then = (
        [as_known(patient) for patient in patients if patient["id"] in entered],
        [
            as_known(each)
            for each in events
            if each["id"] in entered and (each["onset_date"] or cutoff) <= cutoff
        ],
    )
    whole, known = cut_data(patients, events, cutoff), cut_data(*then, cutoff)
    for build in (events_section, patient_listings, trial_conduct):
        assert repr(build(whole)) == repr(build(known))
