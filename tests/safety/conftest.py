"""Five patients and four events, small enough to work by hand."""

from io import StringIO

import pandas as pd
import pytest

from trialtool import Plan, load
from trialtool.analysis import cut_for, safety_for
from trialtool.blinding.presentation import present_safety
from trialtool.summaries.adverse_events import safety_dict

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
