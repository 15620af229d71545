"""Any number of files, each recognised by its content."""

from itertools import permutations

import pandas as pd
import pytest

import trialtool
from trialtool.importing.problems import DataError


def adverse_events(truth):
    adsl = truth.adam()[0][:30]
    return adsl.assign(AEDECOD="Nausea", ASTDT=adsl["RANDDT"])


def test_the_relapses_may_come_before_the_patients(truth):
    truth.check(trialtool.load(*truth.two_tables()[::-1]))


def test_adam_tables_in_any_order(truth):
    adsl, adtte = truth.adam()
    laboratory = adsl.assign(PARAMCD="ALT", AVAL=31, ADT=adsl["RANDDT"])
    for tables in permutations([adsl, adtte, adverse_events(truth), laboratory]):
        truth.check(trialtool.load(tables))


def test_adverse_events_are_never_relapses(truth):
    adsl, events = truth.adam()[0], adverse_events(truth)
    assert trialtool.load(adsl, events).relapse_day.size == 0
    with pytest.raises(DataError, match="adverse events, not relapses"):
        trialtool.load(adsl, events, {"relapse_sheet": "second table"})


@pytest.mark.parametrize("columns", [("visit_date", "weight"), ("date", "dose"), ("seen", "x")])
def test_a_second_file_of_something_else_is_asked_about(truth, columns):
    patients = truth.patients()
    other = pd.DataFrame({"id": patients["id"], columns[0]: patients["entry_date"], columns[1]: 5})
    with pytest.raises(DataError, match="Are the relapses in"):
        trialtool.load(patients, other)
