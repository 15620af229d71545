"""Progression-free survival: which events count, and when a patient is censored."""

from dataclasses import replace
from datetime import date
from io import StringIO

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook

from trialtool import Plan, load
from trialtool.analysis import analyse_observed
from trialtool.report.books import write_open
from trialtool.summaries.follow_up import pfs_outcomes
from trialtool.trial.cut import cut
from trialtool.trial.endpoints import progression_free_survival

ADTTE = """USUBJID,TRTP,PARAMCD,STARTDT,ADT,CNSR
1,A,OS,2020-01-01,2020-01-30,0
2,B,OS,2020-01-01,2020-01-20,0
3,A,OS,2020-01-01,2020-01-25,0
4,B,OS,2020-01-01,2020-01-28,0
5,A,OS,2020-01-01,2020-01-31,1
6,B,OS,2020-01-01,2020-01-31,1
1,A,PFS,2020-01-01,2020-01-10,0
2,B,PFS,2020-01-01,2020-01-20,0
3,A,PFS,2020-01-01,2020-01-05,1
4,B,PFS,2020-01-01,2020-01-28,1
5,A,PFS,2020-01-01,2020-01-22,0"""


def by_patient(cohort):
    pfs, order = progression_free_survival(cohort), np.argsort(cohort.ids)
    return list(zip(np.round(pfs.time[order] * 365.25), pfs.event[order], strict=True))


def test_it_is_the_earlier_of_relapse_and_death_and_a_death_after_the_last_scan_counts(make_trial):
    trial = make_trial([30, 20, 25, 40, 50, 15], [1, 1, 1, 0, 0, 1], [0, 1] * 3, [(0, 12), (0, 10), (5, 15)])
    trial = replace(trial, relapse_follow_up=np.array([12, 20, 5, 35, 50, 15.0]))
    assert by_patient(cut(trial)) == [(10, 1), (20, 1), (25, 1), (35, 0), (50, 0), (15, 1)]


def test_deaths_long_after_the_last_scan_are_counted_apart(make_trial):
    trial = make_trial([300, 300, 300, 300], [1, 1, 0, 1], [0, 1, 0, 1], [(3, 20)])
    cohort = cut(replace(trial, relapse_follow_up=np.array([100, 250, 100, 20.0])))
    tally = pfs_outcomes(cohort, progression_free_survival(cohort))
    assert [each["All patients"] for each in tally.values()] == [1, 2, 1, 1]


def test_adtte_keeps_the_sponsors_events_and_censoring_up_to_the_cut_off():
    """Patient 4 is censored on the day of death, and patient 6 has no row."""
    trial = load(pd.read_csv(StringIO(ADTTE)))
    assert by_patient(cut(trial)) == [(10, 1), (20, 1), (5, 0), (28, 0), (22, 1), (1, 0)]
    assert by_patient(cut(trial, date(2020, 1, 20))) == [(10, 1), (20, 1), (5, 0), (20, 0), (20, 0), (1, 0)]


def test_a_trial_with_no_relapses_has_none(make_trial):
    result = analyse_observed(make_trial([3, 4, 5, 6], [1, 1, 0, 0], [0, 1, 0, 1]), Plan(control="A"))
    assert list(result.endpoints) == ["os"] and "pfs" not in result.to_dict()["comparisons"][0]


def assert_matches(values, events, log_hr, se, chi2):
    observed = values["observed"]
    assert values["events"] == events
    assert [observed["log_hr"], observed["se"], observed["logrank_chi2"]] == pytest.approx(
        [log_hr, se, chi2], abs=1e-6
    )


def test_the_oncology_trial_matches_r(shared_data):
    trial = load(shared_data / "oncology" / "adsl.xpt", shared_data / "oncology" / "adtte.xpt")
    [values] = analyse_observed(trial, Plan(control="Placebo + chemo")).to_dict()["comparisons"]
    assert_matches(values["pfs"], 358, -0.3915232, 0.1088749, 13.054789)
    assert_matches(values | {"events": trial.died.sum()}, 230, -0.3538338, 0.1350213, 6.937134)


def test_the_colon_trial_matches_r(shared_data):
    plan = Plan(control="Obs", arms=("Lev+5FU",), cutoff=date(1988, 10, 1))
    [values] = analyse_observed(load(shared_data / "colon.csv"), plan).to_dict()["comparisons"]
    assert_matches(values["pfs"], 255, -0.4214395, 0.1270347, 11.167648)


def test_it_reaches_the_closed_report_and_the_terminal_but_not_the_open_report(
    constant_hazards, closed_report, capsys, tmp_path
):
    table = constant_hazards({"Placebo": 0.5, "Drug": 0.3}, 300).assign(sex=["F", "F", "M"] * 100)
    plan = {"control": "Placebo", "imputation": {"methods": []}, "report": {"subgroups": ["sex"]}}
    report = closed_report(table, plan, {"Drug": "A", "Placebo": "B"})
    pfs, rows = report.json["comparisons"][0]["pfs"], report.rows("Progression-free survival")
    had_event = table.died | table.relapse_1_days.notna()
    ratio = np.exp(-pfs["observed"]["log_hr"])
    assert pfs["events"] == had_event.sum()
    assert rows[rows.index(["Hazard ratios for relapse or death"]) + 2][:2] == [
        "Arm B against Arm A",
        pytest.approx(ratio),
    ]
    men = had_event[(table.sex == "M") & (table.arm == "Placebo")]
    assert next(row for row in rows if row[:1] == ["sex: M"] and row[1] == len(men))[2] == men.sum()
    assert ["Event: relapse", table.relapse_1_days.notna().sum()] in [row[:1] + row[-1:] for row in rows]
    assert f"relapse or death is {ratio:.2f}" in str(report.rows("Summary"))
    assert f"relapse or death {ratio:.2f}" in capsys.readouterr().out

    write_open(tmp_path / "open.xlsx", load(table), Plan.from_dict(plan))
    cells = str([list(sheet.values) for sheet in load_workbook(tmp_path / "open.xlsx")])
    assert "free survival" not in cells and "Median survival" not in cells
