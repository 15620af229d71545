"""Codes that may stand for a blank, and numbers that are no measurements."""

import numpy as np
import pandas as pd
import pytest

import trialtool
from trialtool.support.errors import InputError
from trialtool.survival.comparison import Comparer
from trialtool.trial.cut import cut
from trialtool.trial.factors import Factors

from .conftest import answered, died, refused


@pytest.mark.parametrize("code", [-99, 999, -1])
def test_a_number_that_looks_like_a_missing_code(truth, code):
    (table,) = truth.wide()
    table.loc[:4, "weight"] = code
    weights = answered([table], {"missing": [f"weight={code}"]}).covariates["weight"].values
    np.testing.assert_array_equal(weights, table["weight"].where(table.index > 4))
    assert answered([table], {"not_missing": [f"weight={code}"]}).covariates["weight"].values[0] == code


def test_a_plan_names_its_missing_codes(truth):
    (table,) = truth.wide()
    table["weight"] = ["NK", "nk", *table["weight"][2:]]
    weight = trialtool.load(table, mapping={"missing": ["NK"]}).covariates["weight"]
    assert weight.levels is None and np.isnan(weight.values).sum() == 2


@pytest.mark.parametrize("name", ["region", "zq"])
def test_a_region_called_na(truth, name):
    table = truth.wide()[0].assign(**{name: np.resize(["NA", "EU", "AS"], 80)})
    assert answered([table], {"not_missing": [f"{name}=NA"]}).covariates[name].levels == ("AS", "EU", "NA")
    assert answered([table], {"missing": [f"{name}=NA"]}).covariates[name].levels == ("AS", "EU")


@pytest.mark.parametrize(
    ("factors", "asked"),
    [({"strata": ("weight",)}, "a measurement"), ({"adjust": ("unit",)}, "codes for the centres")],
)
def test_numbers_that_would_be_misused_are_asked_about(truth, factors, asked):
    table = truth.wide()[0].assign(unit=101 + np.arange(80) // 20)
    cohort = cut(trialtool.load(table, mapping={"centre": "unit"}), control="Placebo")
    with pytest.raises(InputError, match=asked):
        Comparer.of(cohort, Factors(**factors))
    Comparer.of(cohort, Factors(**factors, categorical=("weight", "unit")))


@pytest.mark.parametrize("code", ["NA", "-", "."])
@pytest.mark.parametrize("name", ["death_date", "Relapse1_Date"])
def test_a_few_codes_among_empty_cells_may_be_events(truth, name, code):
    (table,) = truth.wide()
    rows = table.index[table[name].notna()][:3]
    table.loc[rows, name] = code
    assert {error.patient for error in refused(table).errors} == set(table["id"][rows])
    assert len(trialtool.load(table, mapping={"missing": [f"{name}={code}"]}).ids) == 80


@pytest.mark.parametrize("code", ["NA", "-", "."])
@pytest.mark.parametrize("rows", [80, 60, 20])
def test_a_code_that_is_the_habit_of_a_file_or_of_one_centre_is_a_blank(truth, code, rows):
    (table,) = truth.wide()
    truth.check(trialtool.load(pd.concat([table[:rows].fillna(code), table[rows:]])))


def test_a_status_settles_a_stray_code(truth):
    (table,) = truth.wide()
    table.loc[table.index[~died(truth)][:3], "death_date"] = "NA"
    truth.check(trialtool.load(table.assign(died=died(truth))))


def test_a_special_code_among_dashes(truth):
    table = truth.wide()[0].fillna("-")
    row = table.index[died(truth)][0]
    table.loc[row, "death_date"] = ".U"
    assert [error.patient for error in refused(table).errors] == [table["id"][row]]


def test_a_code_in_the_length_of_follow_up(truth):
    (table,) = truth.durations()
    table.loc[:1, "os_months"] = 999
    assert "does 999 mean missing" in str(refused(table))
    assert [error.patient for error in refused(table, missing=["os_months=999"]).errors] == ["P000", "P001"]
