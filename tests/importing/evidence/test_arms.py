"""The arm as randomised, the population, and the audit that names them."""

import numpy as np
import pandas as pd
import pytest

import trialtool
from trialtool.blinding.presentation import present
from trialtool.report.sections.audit import audit_section

from .conftest import OTHER, answered, died, refused


def switched(arms):
    return arms.where(np.arange(len(arms)) % 9 > 0, arms.map(OTHER))


def test_two_columns_that_could_be_the_arm(truth):
    (table,) = truth.wide()
    table = table.rename(columns={"arm": "zq"}).assign(treatment=switched(table["arm"]))
    truth.check(answered([table], {"arm": "zq"}), extra=["treatment"])


def test_the_planned_arm_is_taken_from_either_table(truth):
    adsl, adtte = truth.adam()
    adtte["TRTP"] = adtte["USUBJID"].map(adsl.set_index("USUBJID")["TRT01P"])
    adsl["TRT01A"] = switched(adsl.pop("TRT01P"))
    truth.check(trialtool.load(adsl, adtte), extra=["TRT01A"])
    assert {"arm": "TRT01A"} in refused(adsl, adtte.drop(columns="TRTP")).questions[0].choices


def test_a_population_flag_in_adtte(truth):
    adsl, adtte = truth.adam()
    adtte["ITTFL"] = np.where(adtte["USUBJID"] < "P008", "N", "Y")
    trial = trialtool.load(adsl[:80].drop(columns="ITTFL"), adtte)
    assert (trial.ids.tolist(), trial.died.sum()) == (list(adsl["USUBJID"][8:80]), died(truth)[8:].sum())
    assert "another value for 8 patients" in str(refused(adsl, adtte))


def test_screen_failures_are_offered_to_be_left_out(truth):
    adsl, adtte = truth.adam()
    tables = [adsl.drop(columns="ITTFL"), adtte]
    assert not refused(*tables).errors
    truth.check(answered(tables, {"screen_failures": "leave out"}))


def redcap_events(truth):
    (table,) = truth.wide()
    table = table.rename(columns={"id": "record_id"})
    arm = table.pop("arm").map({"Placebo": "_arm_1", "Drug é": "_arm_2"})
    first = ["record_id", "entry_date", "weight", "sex"]
    baseline = table[first].assign(redcap_event_name="baseline" + arm)
    later = table.drop(columns=first[1:]).assign(
        redcap_event_name="month_6" + arm, weight=99.5, albumin=range(80)
    )
    return pd.concat([baseline, later]).sort_values("record_id", kind="stable").reset_index(drop=True)


def test_redcap_arms_and_later_events(truth):
    table = redcap_events(truth)
    table.loc[0, "weight"] = None
    trial = answered([table], {"arm": "redcap_arm"})
    assert [trial.arm.levels[int(code)] for code in trial.arm.values] == ["Arm 1", "Arm 2"] * 40
    weights = [np.nan, *(row["weight"] for row in truth.rows[1:])]
    np.testing.assert_array_equal(trial.covariates["weight"].values, weights)
    assert trial.covariates["albumin"].column_class == "post-entry"


def test_the_title_and_the_audit(truth):
    adsl, adtte = truth.adam()
    trial = trialtool.load(adsl.assign(STUDYID="ONC-12"), adtte)
    assert trial.name == "ONC-12"
    assert trialtool.load(adsl.assign(STUDYID="PLACEBO-12"), adtte).name == "Trial"
    result = trialtool.analyse(
        trial, trialtool.Plan.from_dict({"control": "Placebo", "imputation": {"m": 2}})
    )
    rows = {row for table in audit_section(present(result)).blocks for row in table.rows}
    assert {("The randomised arm", "'TRT01P'"), ("The analysis population", "'ITTFL', when 'Y'")} <= rows


def test_the_audit_states_the_population_where_no_flag_does(truth):
    assert ("The analysis population", "Every patient in the data") in trialtool.load(truth.wide()).roles


def test_a_row_of_totals_is_no_screen_failure(truth):
    error = refused(pd.concat([truth.wide()[0], pd.DataFrame({"id": ["Total"], "weight": 5600})]))
    assert not error.questions and [(each.patient, each.message) for each in error.errors] == [
        ("Total", "This row is a total, not a patient. Delete it.")
    ]


def test_two_planned_arms_that_differ(truth):
    adsl, adtte = truth.adam()
    adsl["ARM"] = adsl["TRT01P"]
    adsl.loc[:3, "TRT01P"] = adsl["ARM"].map(OTHER)
    truth.check(answered([adsl, adtte], {"arm": "ARM"}), extra=["TRT01P"])


def test_a_population_flag_that_is_blank_for_those_left_out(truth):
    (table,) = truth.wide()
    truth.check(trialtool.load(table.assign(FASFL="Y")), ["FASFL"])
    table["FASFL"] = np.where(table.index < 3, "", "Y")
    assert len(answered([table], {"population": "FASFL"}).ids) == len(table) - 3


@pytest.mark.parametrize(
    "word", ["UNK", "Unknown", "not known", "??", "n.a.", "Not reported", "-", "Pending", "-99"]
)
def test_an_unknown_arm_is_missing_and_not_a_third_arm(truth, word):
    (table,) = truth.wide()
    table.loc[:2, "arm"] = word
    (error,) = refused(table).errors
    assert error.message.startswith("The arm is written as unknown.") and "for 3 rows" in error.message
    assert trialtool.load(table.assign(arm=word)).arms == (word,)


def test_arms_of_plus_and_minus_are_two_arms(truth):
    (table,) = truth.wide()
    signs = np.where(table["arm"] == table["arm"][0], "+", "-")
    assert set(trialtool.load(table.assign(arm=signs)).arms) == {"+", "-"}


def test_a_treatment_whose_initials_mean_unknown_is_told_its_remedy(truth):
    (table,) = truth.wide()
    is_treated = table["arm"] == table["arm"][0]
    (error,) = refused(table.assign(arm=np.where(is_treated, "NK", "Control"))).errors
    assert "spell that out" in error.message
    assert len(trialtool.load(table.assign(arm=np.where(is_treated, "NK cells", "Control"))).arms) == 2
