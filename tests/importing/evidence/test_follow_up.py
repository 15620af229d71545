"""When follow-up starts and ends."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

import trialtool
from trialtool.importing.files.reading import read
from trialtool.importing.loading import inspect
from trialtool.settings.data import DataMapping

from .conftest import answered, asked, died, refused


def test_days_to_death_beside_days_to_last_follow_up(truth):
    (table,) = truth.durations("days", 1)
    days, dead = table.pop("os_days"), table.pop("os_event") == 1
    table = table.assign(days_to_death=days.where(dead), days_to_last_followup=days.where(~dead))
    truth.check(trialtool.load(table.assign(vital_status=np.where(dead, "Dead", "Alive"))))


def test_a_survival_time_that_disagrees_with_the_dates(truth):
    (table,) = truth.wide()
    months = np.array([row["days"] for row in truth.rows]) / 30.4375
    assert len(trialtool.load(table.assign(os_months=months.round(1))).ids) == 80
    truth.check(answered([table.assign(os_months=months + 2)], {"ignore": ["os_months"]}))


def test_times_that_differ_by_rounding_are_tied():
    months = [5.0, 4.999999999999999, 0.1 + 0.2, 0.3]
    days = trialtool.load(pd.DataFrame({"id": range(4), "os_months": months, "died": 1})).follow_up
    assert days[0] == days[1] == 152.1875 and days[2] == days[3]


def test_entry_beside_the_day_of_allocation(truth):
    (table,) = truth.wide()
    table = table.assign(allocation_date=table["entry_date"], entry_date=table["entry_date"] - timedelta(9))
    truth.check(answered([table], {"entry": "allocation_date"}))


def with_stale_contacts(truth):
    """The last contact of five living patients who never relapsed is 20 days early, and `zq` has the true one."""
    (table,) = truth.wide()
    stale = table.index[~died(truth) & table["Relapse1_Date"].isna()][:5]
    table["zq"] = table["last_contact_date"]
    table.loc[stale, "last_contact_date"] -= timedelta(20)
    return table, stale


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%d%b%Y"])
def test_a_later_contact_under_any_name(truth, form):
    table, _ = with_stale_contacts(truth)
    table["zq"] = pd.to_datetime(table["zq"]).dt.strftime(form)
    assert "for 5 patients" in asked(table)
    truth.check(answered([table], {"last_contact": "zq"}))


def test_a_later_contact_that_cannot_stand_in_names_the_patients(truth):
    table, stale = with_stale_contacts(truth)
    table.loc[table.index[~died(truth)].difference(stale)[0], "zq"] = None
    assert {error.patient for error in refused(table).errors} == set(table["id"][stale])


def test_a_rare_event_after_the_last_contact_is_only_listed(truth):
    table, stale = with_stale_contacts(truth)
    found = inspect(read([table.assign(zq=table["zq"][stale])]))
    assert not found.questions and not found.errors
    assert {each.patient for each in found.problems if each.column == "zq"} == set(table["id"][stale])


def test_a_longer_follow_up_under_any_name(truth):
    table, _ = with_stale_contacts(truth)
    (question,) = refused(table.assign(zq=[row["days"] for row in truth.rows])).questions
    assert "for 5 patients" in question.text and question.answers[1]["time"] == "zq"


def test_a_date_of_death_under_any_name_beside_a_status(truth):
    (table,) = truth.status()
    table["zq"] = table["last_contact_date"].where(died(truth))
    table.loc[died(truth) & table["relapse 1 date"].isna(), "last_contact_date"] -= timedelta(20)
    truth.check(answered([table], {"death": "zq"}))


@pytest.mark.parametrize(("name", "count"), [("crossover_date", 3), ("zq", 36)])
def test_a_late_date_that_one_arm_alone_has_names_no_patient_to_blinded_staff(truth, name, count):
    (table,) = truth.wide()
    controls = table.index[table["arm"] == "Placebo"]
    row = table.index[~died(truth)].intersection(controls)[0]
    table[name] = table["entry_date"][controls[:count]]
    table[name] = (
        table[name].astype(object).mask(table.index == row, table["last_contact_date"] + timedelta(9))
    )
    found = inspect(read([table]))
    for problems, patient in ((found.unblinded_problems, table["id"][row]), (found.problems, "")):
        assert [each.patient for each in problems if "after the end" in each.message] == [patient]


def test_a_date_agrees_with_a_duration_that_was_rounded(truth):
    (table,) = truth.durations()
    table = table.filter(regex="^(?!relapse)").round({"os_months": 1})
    table["zq"] = truth.patients()["last_contact_date"].where(~died(truth))
    found = inspect(read([table]), DataMapping(relapses=()))
    assert not found.questions and "zq" not in {problem.column for problem in found.problems}


def test_an_unused_date_has_its_own_order_of_day_and_month(truth):
    (table,) = truth.wide()
    table["zq"] = [f"{day:%m/%d/%Y}" for day in table["last_contact_date"]]
    found = inspect(read([table.assign(zq=table["zq"].where(~died(truth)))]))
    assert not found.questions and "zq" not in {problem.column for problem in found.problems}
