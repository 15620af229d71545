"""No guess stands against evidence in the file. The right values are those that the trial was made from."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

import trialtool
from trialtool.blinding.presentation import present
from trialtool.importing.problems import DataError
from trialtool.report.sections.audit import audit_section
from trialtool.support.errors import InputError
from trialtool.survival.comparison import Comparer
from trialtool.trial.cut import cut
from trialtool.trial.terms import Factors

from .conftest import Truth

OTHER = {"Placebo": "Drug é", "Drug é": "Placebo"}


@pytest.fixture(scope="module")
def truth():
    return Truth(80, seed=5)


def refused(*tables, **mapping):
    with pytest.raises(DataError) as caught:
        trialtool.load(tables, mapping=mapping)
    return caught.value


def answered(tables, answer, **mapping):
    """The trial after `answer`, which must be offered, and be the only thing suggested."""
    question = refused(*tables, **mapping).questions[0]
    assert answer in question.answers
    assert question.suggestion in ({}, answer)
    return trialtool.load(tables, mapping=mapping | answer)


def died(truth):
    return np.array([row["died"] for row in truth.rows])


def without_six_dates(truth):
    (table,) = truth.wide()
    lost = table.index[died(truth)][:6]
    table.loc[lost, "death_date"] = None
    return table, set(table["id"][lost])


# Deaths


@pytest.mark.parametrize("name", ["vital_status", "zq"])
@pytest.mark.parametrize(("dead", "alive"), [("1", "0"), ("1", "2")])
def test_a_date_of_death_filled_in_for_everyone(truth, name, dead, alive):
    (table,) = truth.wide()
    table = table.assign(death_date=table["last_contact_date"], **{name: np.where(died(truth), dead, alive)})
    truth.check(answered([table], {"status": name, "dead": [dead], "alive": [alive]}))


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("status", ["Alive", "Died of disease", "Died of other causes"]),
        ("status", [0, 1, 2]),
        ("zq", ["Well", "Cancer death", "Other death"]),
        ("cause_of_death", ["", "Cancer", "Stroke"]),
    ],
)
def test_the_dead_without_a_date_are_named(truth, name, labels):
    table, lost = without_six_dates(truth)
    table[name] = np.array(labels)[died(truth) * (1 + np.arange(80) % 2)]
    assert {error.patient for error in refused(table).errors} == lost


def test_a_flag_of_any_name_that_marks_more_deaths_is_asked_about(truth):
    table, lost = without_six_dates(truth)
    table["zq"] = died(truth).astype(int)
    with pytest.raises(DataError) as caught:
        answered([table], {"status": "zq", "dead": ["1"], "alive": ["0"]})
    assert {error.patient for error in caught.value.errors} == lost


def test_a_named_missing_code_hides_no_death(truth):
    table, lost = without_six_dates(truth)
    table.loc[table["id"].isin(lost), "death_date"] = "NK"
    assert {error.patient for error in refused(table, missing=["NK"]).errors} == lost
    assert trialtool.load(table, mapping={"missing": ["death_date=NK"]}).died.sum() == died(truth).sum() - 6


def test_no_direction_is_suggested_for_a_code(truth):
    (table,) = truth.durations()
    table["os_cnsr"] = 1 - table.pop("os_event")
    truth.check(answered([table], {"dead": ["0"], "alive": ["1"]}))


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


# Relapses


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


# Arms and populations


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


# ADTTE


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


# Covariates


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


def test_the_values_alone_answer_for_a_date_filled_in_for_everyone(truth):
    (table,) = truth.wide()
    table = table.assign(death_date=table["last_contact_date"], vital_status=died(truth).astype(int))
    truth.check(trialtool.load(table, mapping={"dead": ["1"]}))


def test_a_code_that_no_date_explains(truth):
    table, lost = without_six_dates(truth)
    table["status"] = np.where(table["id"].isin(lost), 2, died(truth))
    with pytest.raises(DataError) as caught:
        answered([table], {"status": "status", "dead": ["1", "2"], "alive": ["0"]})
    assert {error.patient for error in caught.value.errors} == lost


def test_a_fuller_date_of_death_under_any_name(truth):
    table = without_six_dates(truth)[0].assign(zq=truth.wide()[0]["death_date"])
    truth.check(answered([table], {"death": "zq"}))


def test_a_patient_with_no_flagged_survival_is_not_half_analysed(truth):
    adsl, adtte = truth.adam()
    adtte["ANL01FL"] = np.where(adtte["USUBJID"] == "P002", "", "Y")
    assert [error.patient for error in refused(adsl, adtte).errors] == ["P002"]
    assert len(trialtool.load(adsl, adtte, {"population": "ANL01FL"}).ids) == 79


def test_a_row_of_totals_is_no_screen_failure(truth):
    error = refused(pd.concat([truth.wide()[0], pd.DataFrame({"id": ["Total"], "weight": 5600})]))
    assert not error.questions and {each.patient for each in error.errors} == {"Total"}


def asked(*tables, **mapping):
    return " ".join(question.text for question in refused(*tables, **mapping).questions)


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


@pytest.mark.parametrize(
    ("name", "dead", "alive"),
    [("site", ["1"], ["0"]), ("etat", ["mort"], ["vivant"]), ("outcome_now", ["DOC", "DOD"], ["AWD", "NED"])],
)
def test_a_status_is_known_by_whom_it_marks(truth, name, dead, alive):
    table, lost = without_six_dates(truth)
    rng = np.random.default_rng(2)
    table[name] = np.where(died(truth), rng.choice(dead, len(table)), rng.choice(alive, len(table)))
    answer = {"status": name, "dead": dead, "alive": alive}
    assert answer in refused(table).questions[0].answers
    assert {problem.patient for problem in refused(table, **answer).errors} == lost


def test_dates_for_all_beside_a_status_in_unknown_words(truth):
    (table,) = truth.wide()
    table["death_date"] = table["last_contact_date"]
    table["etat"] = np.where(died(truth), "mort", "vivant")
    assert "'sex'" not in asked(table)
    truth.check(answered([table], {"status": "etat", "dead": ["mort"], "alive": ["vivant"]}))


def test_a_status_shows_that_many_deaths_have_no_date(truth):
    (table,) = truth.wide()
    table.loc[table.index[died(truth)][:18], "death_date"] = None
    assert "all but 18 patients" in asked(table.assign(status=died(truth).astype(int)))


def test_a_few_of_the_living_have_a_date_of_death(truth):
    (table,) = truth.wide()
    wrong = table.index[~died(truth)][:4]
    table.loc[wrong, "death_date"] = table["last_contact_date"]
    table["vs"], answer = (
        np.where(died(truth), "Dead", "Alive"),
        {"status": "vs", "dead": ["Dead"], "alive": ["Alive"]},
    )
    assert answer in refused(table).questions[0].answers
    problems = refused(table, **answer).errors
    assert {problem.patient for problem in problems} == set(table["id"][wrong])


def test_an_earlier_status_contradicts_nothing(truth):
    (table,) = truth.wide()
    early = died(truth) & np.array([row["days"] < 1400 for row in truth.rows])
    assert 0 < (died(truth) & ~early).sum() < 10
    truth.check(trialtool.load(table.assign(at_4y=np.where(early, "Dead", "Alive"))), extra=["at_4y"])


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


def test_two_planned_arms_that_differ(truth):
    adsl, adtte = truth.adam()
    adsl["ARM"] = adsl["TRT01P"]
    adsl.loc[:3, "TRT01P"] = adsl["ARM"].map(OTHER)
    truth.check(answered([adsl, adtte], {"arm": "ARM"}), extra=["TRT01P"])


def test_entry_beside_the_day_of_allocation(truth):
    (table,) = truth.wide()
    table = table.assign(allocation_date=table["entry_date"], entry_date=table["entry_date"] - timedelta(9))
    truth.check(answered([table], {"entry": "allocation_date"}))


def test_the_one_answer_fit_for_blinded_staff_is_not_passed_off_as_the_only_one(truth):
    table, _ = without_six_dates(truth)
    (question,) = refused(table.assign(placebo_status=died(truth).astype(int))).questions
    assert len(question.answers) == 1
    assert "There are other answers" in question.text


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


def test_two_dates_of_death(truth):
    (table,) = truth.wide()
    table["registry_death_date"] = table["death_date"]
    truth.check(trialtool.load(table))
    row = table.index[died(truth)][0]
    table.loc[row, "registry_death_date"] += timedelta(40)
    assert [problem.patient for problem in refused(table).errors] == [table["id"][row]]


def test_an_event_column_that_marks_the_deaths_too(truth):
    (table,) = truth.start_stop()
    trial = trialtool.load(table.assign(event=table["event"] | table["death"]), mapping={"unit": "days"})
    truth.check(trial)
    assert any("counts as the death alone" in note for note in trial.notes)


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
