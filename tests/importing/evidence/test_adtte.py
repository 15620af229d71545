"""ADTTE's rows, units, origins and descriptions."""

from datetime import timedelta

import numpy as np
import pandas as pd

import trialtool

from .conftest import answered, asked, died, refused


def test_each_row_has_its_own_unit_and_origin(truth):
    adsl, adtte = truth.adam()
    survival = adtte["PARAMCD"] == "OS"
    adtte["STARTDT"] = adtte["STARTDT"].where(survival, adtte["STARTDT"] + timedelta(1))
    adtte["AVAL"] = np.where(survival, (adtte["AVAL"] / 30.4375).round(2), adtte["AVAL"] - 1)
    adtte["AVALU"] = np.where(survival, "MONTHS", "DAYS")
    truth.check(trialtool.load(adsl, adtte))
    truth.check(trialtool.load(adsl, adtte.drop(columns="ADT")))


def test_aval_must_agree_with_its_dates(truth):
    adsl, adtte = truth.adam()
    adtte.loc[4, "AVAL"] += 30
    assert [(error.patient, error.column) for error in refused(adsl, adtte).errors] == [("P001", "AVAL")]
    truth.check(trialtool.load(adsl, adtte, {"ignore": ["AVAL"]}))


def test_an_origin_other_than_randomisation(truth):
    adsl, adtte = truth.adam()
    adsl.loc[:79, "RANDDT"] -= timedelta(9)
    truth.check(answered([adsl, adtte], {"entry": "STARTDT"}))
    from_randomisation = answered([adsl, adtte], {"entry": "RANDDT"})
    assert from_randomisation.follow_up.tolist() == [row["days"] + 9 for row in truth.rows]


def test_only_flagged_rows_are_analysed(truth):
    adsl, adtte = truth.adam()
    again = adtte[adtte["PARAMCD"] == "REL1"]
    flagged = adtte.assign(ANL01FL=np.where(adtte["PARAMCD"] == "OS", "", "Y"))
    truth.check(trialtool.load(adsl, pd.concat([flagged, again])))


def test_a_parameter_with_two_assessors(truth):
    adsl, adtte = truth.adam()
    central = adtte[adtte["PARAMCD"] == "REL1"].assign(PARQUAL="CENTRAL")
    both = pd.concat([adtte.assign(PARQUAL="INVESTIGATOR"), central])
    truth.check(answered([adsl, both], {"qualifier": "INVESTIGATOR"}))


def test_events_that_are_described_as_something_else(truth):
    adsl, adtte = truth.adam()
    adtte = adtte[adtte["PARAMCD"].isin(["OS", "REL1"])].replace("REL1", "DFS").reset_index(drop=True)
    events = adtte.index[(adtte["PARAMCD"] == "DFS") & (adtte["CNSR"] == 0)]
    adtte.loc[events, "EVNTDESC"] = "Local recurrence"
    adtte.loc[events[:4], "EVNTDESC"] = "Second primary cancer"
    assert "'Local recurrence', 'Second primary cancer'" in str(refused(adsl, adtte))
    trial = answered([adsl, adtte], {"relapsed": [], "not_relapsed": ["Second primary cancer"]})
    assert len(trial.relapse_day) == len(events) - 4


def test_a_patient_with_no_flagged_survival_is_not_half_analysed(truth):
    adsl, adtte = truth.adam()
    adtte["ANL01FL"] = np.where(adtte["USUBJID"] == "P002", "", "Y")
    assert [error.patient for error in refused(adsl, adtte).errors] == ["P002"]
    assert len(trialtool.load(adsl, adtte, {"population": "ANL01FL"}).ids) == 79


def test_cnsr_must_agree_with_its_description(truth):
    adsl, adtte = truth.adam()
    survival = adtte["PARAMCD"] == "OS"
    adtte.loc[survival, "EVNTDESC"] = np.where(died(truth), "Death", "Alive")
    truth.check(trialtool.load([adsl.drop(columns="DTHDT"), adtte]))
    adtte.loc[survival, "CNSR"] = died(truth).astype(int)
    problems = refused(adsl.drop(columns="DTHDT"), adtte).errors
    assert [problem.column for problem in problems] == ["EVNTDESC"] * len(truth.rows)


def test_two_readings_of_one_endpoint(truth):
    adsl, adtte = truth.adam()
    survival, first, second = (adtte[adtte["PARAMCD"] == code] for code in ("OS", "REL1", "REL2"))

    def beside_ttp(rows, code):
        return [adsl, pd.concat([survival, first.assign(PARAMCD="TTP"), rows.assign(PARAMCD=code)])]

    relapsed = sum(len(row["relapses"]) > 0 for row in truth.rows)
    assert (
        len(answered(beside_ttp(second, "TTPINV"), {"relapse_parameters": ["TTP"]}).relapse_day) == relapsed
    )
    assert len(trialtool.load(beside_ttp(first, "TTPINV")).relapse_day) == relapsed
    assert len(trialtool.load(beside_ttp(second, "DOR")).relapse_day) == relapsed


def test_time_to_response_is_no_relapse(truth):
    adsl, adtte = truth.adam()
    adtte = adtte[adtte["PARAMCD"].isin(["OS", "REL1"])].replace({"PARAMCD": {"REL1": "TTR"}})
    adtte["PARAM"] = adtte["PARAMCD"].map({"OS": "Overall survival", "TTR": "Time to response"})
    assert not len(answered([adsl, adtte], {"relapse_parameters": []}).relapse_day)
    assert len(trialtool.load([adsl, adtte.replace("Time to response", "Time to recurrence")]).relapse_day)


def test_a_parameter_that_is_listed_twice_with_no_flag(truth):
    adsl, adtte = truth.adam()
    twice = pd.concat([adtte, adtte[adtte["PARAMCD"] == "REL1"]])
    assert "second REL1 row" in str(refused(adsl, twice))


def test_no_guess_stands_against_a_stated_unit(truth):
    adsl, adtte = truth.adam()
    adsl, adtte = adsl.drop(columns=["DTHDT", "LSTALVDT"]), adtte.drop(columns="ADT")
    assert "'HOURS'" in asked(adsl, adtte.assign(AVAL=adtte["AVAL"] * 24, AVALU="HOURS"))
    weekly = adtte["PARAMCD"] != "OS"
    adtte = adtte.assign(AVAL=adtte["AVAL"] / np.where(weekly, 7, 1), AVALU=np.where(weekly, "wk", "d"))
    truth.check(trialtool.load([adsl, adtte]))


def test_only_the_events_have_a_description_of_censoring(truth):
    adtte = truth.adam()[1].query("PARAMCD == 'OS'")
    adtte = adtte.assign(CNSDTDSC=np.where(adtte["CNSR"] > 0, "Last known alive", ""))
    assert trialtool.load(adtte).died.sum() == sum(row["died"] for row in truth.rows)
    errors = refused(adtte.assign(CNSR=(adtte["CNSR"] == 0) * 1)).errors
    assert {error.patient for error in errors} == {row["id"] for row in truth.rows if not row["died"]}


def test_a_flag_that_would_leave_patients_with_no_pfs(truth):
    adsl, adtte = truth.adam()
    adtte = adtte[adtte["PARAMCD"].isin(["OS", "REL1"])].replace({"PARAMCD": {"REL1": "PFS"}})
    adtte["ANL02FL"] = np.where((adtte["PARAMCD"] == "PFS") & (adtte["USUBJID"] < "P010"), "", "Y")
    trial = answered([adsl, adtte], {"analysis_flag": ""})
    assert len(trial.relapse_day) == sum(bool(row["relapses"]) for row in truth.rows)


def test_the_second_progression_is_no_rival_reading(truth):
    adsl, adtte = truth.adam()
    adtte = adtte.query("PARAMCD != 'REL3'").replace({"PARAMCD": {"REL1": "PFS", "REL2": "PFS2"}})
    assert len(trialtool.load(adsl, adtte).relapse_day) == sum(bool(row["relapses"]) for row in truth.rows)


def test_the_remedy_for_a_status_that_disagrees_with_survival_works(truth):
    adsl, adtte = truth.adam()
    adsl = adsl[:80].drop(columns="DTHDT").assign(vital=np.where(died(truth), "Dead", "Alive"))
    adsl.loc[died(truth).argmax(), "vital"] = "Alive"
    (error,) = refused(adsl, adtte, status="vital").errors
    assert "and 'vital' disagree" in error.message and 'status = ""' in error.message
    truth.check(trialtool.load(adsl, adtte, {"status": ""}), extra=["vital"])
