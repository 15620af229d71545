"""The file of completed data sets."""

import csv
from dataclasses import replace

import trialtool
from trialtool import Plan
from trialtool.report.completed import write_completed
from trialtool.trial.trial import Covariate
from trialtool_resources import EXAMPLE_TRIAL


def test_completed_data_hold_no_formula(tmp_path):
    trial = trialtool.load(EXAMPLE_TRIAL)
    ids = trial.ids.copy()
    ids[:6] = "=1+1", "+A1", "-2+3", "@SUM(1)", "-7", "a=b"
    trial = replace(trial, ids=ids, arm=Covariate(trial.arm.values, ("=2+2", "Drug")))
    write_completed(
        trialtool.analyse(trial, Plan(control="Drug", imputation={"m": 2})), tmp_path / "sets.csv"
    )
    rows = list(csv.DictReader((tmp_path / "sets.csv").read_text().splitlines()))
    assert {row["arm"] for row in rows} == {"'=2+2", "Drug"}
    assert {row["id"] for row in rows} - set(ids[6:]) == {"'=1+1", "'+A1", "'-2+3", "'@SUM(1)", "-7", "a=b"}
