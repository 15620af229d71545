"""Which events are relapses."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

import trialtool
from trialtool.importing.files.reading import read
from trialtool.importing.loading import inspect

from .conftest import answered, asked, died, refused


@pytest.mark.parametrize("name", ["event_type", "zq"])
def test_coded_kinds_of_event(truth, name):
    patients, relapses = truth.two_tables()
    toxicity = patients[["id", "entry_date"]].rename(columns={"entry_date": "date"})
    events = pd.concat([relapses.assign(**{name: 1}), toxicity.assign(**{name: 2})])
    assert not refused(patients, events).questions[0].suggestion
    answer = {"relapsed": ["1"], "not_relapsed": ["2"]}
    truth.check(answered([patients, events], answer, relapse_status=[name]))


def test_a_column_that_numbers_or_describes_relapses_is_no_kind(truth):
    patients, relapses = truth.two_tables()
    relapses["event"] = relapses.groupby("id").cumcount() + 1
    relapses["where"] = np.resize(["Liver", "Lung"], len(relapses))
    truth.check(trialtool.load(patients, relapses))


def test_a_count_of_relapses_finds_one_with_no_date(truth):
    (table,) = truth.wide()
    table["n_relapses"] = [len(row["relapses"]) for row in truth.rows]
    row = table.index[table["n_relapses"] == 1][0]
    table.loc[row, "Relapse1_Date"] = None
    assert [error.patient for error in refused(table).errors] == [table["id"][row]]


def test_a_row_for_each_patient_and_endpoint(truth):
    rows = [
        {"id": row["id"], "rx": row["arm"], "kind": kind, "days": day, "event": int(event)}
        for row in truth.rows
        for kind, day, event in [
            (1, min([*row["relapses"], row["days"]]), bool(row["relapses"])),
            (2, row["days"], row["died"]),
        ]
    ]
    trial = answered([pd.DataFrame(rows)], {"relapse_parameters": ["1"]}, dead="1", death_parameter="2")
    assert trial.follow_up.tolist() == [row["days"] for row in truth.rows]
    assert trial.died.tolist() == died(truth).tolist()
    assert trial.relapse_day.tolist() == [row["relapses"][0] for row in truth.rows if row["relapses"]]
    assert not trial.covariates


@pytest.mark.parametrize(
    ("name", "relapse", "other"),
    [
        ("site", "1", "2"),
        ("seq", "2", "1"),
        ("method", "R", "T"),
        ("relapse_type", "1", "2"),
        ("site", "Liver", "Second primary (breast)"),
    ],
)
def test_no_name_vouches_for_codes_among_relapses(truth, name, relapse, other):
    patients, relapses = truth.two_tables()
    others = pd.DataFrame({"id": patients["id"], "date": patients["entry_date"] + timedelta(3), name: other})
    events = pd.concat([relapses.assign(**{name: relapse}), others[::3]], ignore_index=True)
    assert f"'{name}'" in asked(patients, events)
    answer = {"relapse_status": [name], "relapsed": [relapse], "not_relapsed": [other]}
    truth.check(trialtool.load([patients, events], mapping=answer))


def test_sites_sizes_and_copies_among_relapses_need_no_question(truth):
    patients, relapses = truth.two_tables()
    patients["centre"] = patients.index % 4
    relapses["centre"] = relapses["id"].map(patients.set_index("id")["centre"])
    relapses["site"] = np.resize(["Liver", "Pleura", "LUNG"], len(relapses))
    relapses["size_mm"] = 5 + relapses.index % 20
    truth.check(trialtool.load([patients, relapses]), extra=["centre"])


def test_a_type_of_event_on_a_repeating_form(truth):
    (table,) = truth.redcap()
    on_form = table["redcap_repeat_instrument"].notna()
    table["event_type"] = np.where(on_form, "1", "")
    table = pd.concat([table, table[on_form][::4].assign(event_type="2")], ignore_index=True)
    truth.check(answered([table], {"relapsed": ["1"], "not_relapsed": ["2"]}))


@pytest.mark.parametrize(
    ("name", "usual", "other"),
    [("Relapse1_Type", "Local", "Second primary cancer"), ("Relapse1_Confirmed", "Yes", "No")],
)
def test_a_column_that_calls_a_relapse_something_else(truth, name, usual, other):
    (table,) = truth.wide()
    relapsed = table.index[table["Relapse1_Date"].notna()]
    table.loc[relapsed, name] = usual
    truth.check(trialtool.load(table), extra=[name])
    table.loc[relapsed[:3], name] = other
    assert {problem.patient for problem in refused(table).errors} == set(table["id"][relapsed[:3]])


def test_an_event_column_that_marks_the_deaths_too(truth):
    (table,) = truth.start_stop()
    trial = trialtool.load(table.assign(event=table["event"] | table["death"]), mapping={"unit": "days"})
    truth.check(trial)
    assert any("counts as the death alone" in note for note in trial.notes)


@pytest.mark.parametrize("name", ["type", "zq"])
@pytest.mark.parametrize("none", ["", "0"])
def test_a_type_of_event_in_start_stop_rows(truth, name, none):
    (table,) = truth.start_stop()
    table[name] = np.where(table["event"] == 1, "1", none)
    first = (table["start"] == 0) & (table["id"] < "P020")
    toxicity = table[first].assign(stop=1, event=1, death=0, **{name: "2"})
    table.loc[first, "start"] = 1
    table = pd.concat([table, toxicity])
    assert {"relapse_status": [name]} in refused(table, unit="days").questions[0].choices
    answer = {"relapse_status": [name], "relapsed": ["1"], "not_relapsed": ["0", "2"]}
    truth.check(trialtool.load(table, mapping={"unit": "days"} | answer), extra=["event"])


def test_codes_beside_a_column_that_is_named_for_relapses_describe_them(truth):
    def with_sites(table, rows):
        return table.assign(site=np.where(rows, np.resize(["1", "2", "3"], len(table)), ""))

    patients, relapses = truth.two_tables()
    truth.check(trialtool.load(patients, with_sites(relapses, True).rename(columns={"date": "relapse_date"})))
    (form,) = truth.redcap()
    truth.check(trialtool.load(with_sites(form, form["relapse_date"].notna())), extra=["site"])
    intervals = truth.start_stop()[0].rename(columns={"event": "relapse"})
    intervals = with_sites(intervals, intervals["relapse"] == 1)
    truth.check(trialtool.load(intervals, mapping={"unit": "days"}), extra=["site"])


def relapsed(truth):
    return np.array([bool(row["relapses"]) for row in truth.rows])


@pytest.mark.parametrize("values", [["Y"], ["Liver", "Lung", "Bone"], range(100, 200)])
def test_a_column_of_any_name_that_marks_one_more_relapse(truth, values):
    (table,) = truth.wide()
    table["zq"] = pd.Series(np.resize(values, len(table))).where(relapsed(truth))
    truth.check(trialtool.load(table), ["zq"])
    row = next(at for at, each in enumerate(truth.rows) if len(each["relapses"]) == 1)
    table.loc[row, "Relapse1_Date"] = None
    assert [error.patient for error in refused(table).errors] == [table["id"][row]]


def test_other_columns_that_mark_all_who_relapsed(truth):
    (table,) = truth.wide()
    one_more = relapsed(truth).copy()
    one_more[np.argmin(one_more | died(truth))] = True
    columns = {"off_treatment": one_more * 1, "zq": (one_more | died(truth)) * 1}
    truth.check(trialtool.load(table.assign(**columns)), columns)


def test_a_flag_that_denies_a_relapse(truth):
    (table,) = truth.wide()
    table["progressed"], row = relapsed(truth) * 1, relapsed(truth).argmax()
    table.loc[row, "progressed"] = 0
    assert [error.patient for error in refused(table).errors] == [table["id"][row]]


def test_a_date_of_relapse_filled_in_for_nearly_everyone(truth):
    (table,) = truth.wide()
    first = table["Relapse1_Date"].fillna(table["last_contact_date"])
    table = truth.patients().assign(relapse_date=first, zq=relapsed(truth) * 1)
    table.loc[relapsed(truth).argmin(), "relapse_date"] = None
    assert "Nearly every patient has a value in 'relapse_date'" in asked(table)
    trial = trialtool.load(table, mapping={"relapse_status": ["zq"], "relapsed": ["1"]})
    assert len(trial.relapse_day) == relapsed(truth).sum()


def with_pfs(truth):
    return pd.DataFrame(
        {"id": row["id"], "os_days": row["days"], "os_status": int(row["died"])}
        | {
            "pfs_time": min([row["days"], *row["relapses"]]),
            "pfs_status": int(row["died"] or any(row["relapses"])),
        }
        for row in truth.rows
    )


@pytest.mark.parametrize(("name", "choice"), [("pfs_status", 0), ("os_status", 1)])
def test_an_indicator_that_is_coded_the_other_way_round(truth, name, choice):
    table = with_pfs(truth)
    assert len(trialtool.load(table).relapse_day) == relapsed(truth).sum()
    table[name] = 1 - table[name]
    (question,) = refused(table).questions
    trial = trialtool.load(table, mapping=question.choices[choice])
    assert (trial.died.sum(), len(trial.relapse_day)) == (died(truth).sum(), relapsed(truth).sum())
    trialtool.load(table, mapping=question.choices[-1])  # the user's word stands


def test_a_time_of_relapse_in_another_unit_than_survival(truth):
    table = with_pfs(truth)
    table["pfs_time"] /= 365.25
    assert "seem to be in years" in str(refused(table))
    trial = trialtool.load(table.rename(columns={"pfs_time": "pfs_time_years"}))
    assert trial.relapse_day.tolist() == [row["relapses"][0] for row in truth.rows if row["relapses"]]


def test_the_counts_set_apart_a_relapse_on_the_day_of_death(truth):
    (table,) = truth.wide()
    row = (died(truth) & ~relapsed(truth)).argmax()
    table.loc[row, "Relapse1_Date"] = table["death_date"][row]
    count = sum(len(row["relapses"]) for row in truth.rows)
    assert inspect(read([table])).counts.endswith(f" {count} relapses (and 1 on the day of death)")


def test_a_column_may_know_of_progression_after_censoring(truth):
    table, row = with_pfs(truth), (relapsed(truth) & ~died(truth)).argmax()
    table["zq"], table.loc[row, "pfs_status"] = relapsed(truth) * 1, 0
    assert len(trialtool.load(table).relapse_day) == relapsed(truth).sum() - 1


def test_a_flag_of_a_later_relapse_denies_no_earlier_one(truth):
    (table,) = truth.wide()
    table["progression_2"] = [int(len(row["relapses"]) > 1) for row in truth.rows]
    truth.check(trialtool.load(table), ["progression_2"])


def test_pfs_cannot_show_a_progression_on_the_day_of_death(truth):
    table = with_pfs(truth).assign(zq=relapsed(truth) * 1)
    table.loc[(died(truth) & ~relapsed(truth)).argmax(), "zq"] = 1
    assert len(trialtool.load(table).relapse_day) == relapsed(truth).sum()


def test_a_relapse_that_was_not_adjudicated_as_one(truth):
    (table,) = truth.wide()
    table["adjudicated"], row = np.where(relapsed(truth), "Yes", ""), relapsed(truth).argmax()
    table.loc[row, "adjudicated"] = "No"
    assert [error.patient for error in refused(table).errors] == [table["id"][row]]
