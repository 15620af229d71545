"""What is inferred, what is asked, and how a saved mapping meets the next transfer."""

import numpy as np
import pandas as pd
import pytest

import trialtool
from trialtool.importing.files.reading import read
from trialtool.importing.loading import inspect
from trialtool.importing.problems import DataError
from trialtool.report.sections.data import cohort_section
from trialtool.trial.cut import cut

HEAD = "id,arm,entry_date,last_contact_date,death_date"
ROW = "2020-01-01,2020-12-31,"


def asked(error):
    return {key: value for question in error.questions for key, value in question.answers[0].items()}


def saved(*tables):
    return inspect(read(tables)).mapping


def test_near_names_are_not_relapses(load):
    trial = load(f"{HEAD},relapse1_date,relapse1_date_surgery,relapses\n1,A,{ROW},2020-02-01,2020-03-01,2")
    assert trial.relapse_day.tolist() == [32]
    assert trial.notes == ("Columns that hold dates or have no name, and were not used: 1.",)


@pytest.mark.parametrize(
    "names", ["relapse_1_date,relaspe_2_date", "relapse_date,progression_date", "a_dt,b_dt"]
)
def test_doubtful_event_columns_are_asked(refusal, names):
    assert "relapses" in asked(refusal(f"{HEAD},{names}\n1,A,{ROW},2020-02-01,2020-03-01"))


def test_a_birth_date_is_no_event(load):
    assert load(f"{HEAD},date_of_birth\n1,A,{ROW},1950-02-01").relapse_day.size == 0


def test_no_arm_column_is_a_blinded_run(load):
    trial = load(f"id,entry_date,last_contact_date,death_date,sex,age_group\n1,{ROW},F,old\n2,{ROW},M,young")
    assert trial.arm is None
    assert list(trial.covariates) == ["sex", "age_group"]


@pytest.mark.parametrize("name", ["group", "Study drug", "TRT01A"])
def test_an_arm_under_another_name_is_asked(load, refusal, name):
    text = f"{HEAD.replace('arm', name)}\n1,X,{ROW}\n2,Y,{ROW}"
    assert asked(refusal(text)) == {"arm": name}
    assert load(text, arm=name).arms == ("X", "Y")


def test_an_arm_is_known_by_its_control(load):
    assert load(f"{HEAD.replace('arm', 'chemo')}\n1,Placebo,{ROW}\n2,Y,{ROW}").arms == ("Placebo", "Y")


def test_copies_of_the_arm_are_not_covariates(load):
    text = f"{HEAD},TRT01AN,arm_code\n1,X,{ROW},1,a\n2,Y,{ROW},2,b"
    blinded = load(text, arm="")
    assert load(text).usable_covariates == blinded.usable_covariates == {}
    assert all(
        column.levels is None and np.isnan(column.values).all() for column in blinded.covariates.values()
    )


def test_notes_do_not_depend_on_the_arms(load):
    notes = [
        load(f"{HEAD},dob\n1,{a},{ROW},1970-01-01\n2,{b},{ROW},").notes for a, b in (("A", "B"), ("b", "B "))
    ]
    assert notes[0] == notes[1] != ()


@pytest.mark.parametrize(
    ("name", "values"), [("status", "01"), ("status", "12"), ("death", "12"), ("censor", "01")]
)
def test_a_coding_that_could_go_either_way_is_asked(load, refusal, name, values):
    text = f"id,arm,os_days,{name}\n1,A,10,{values[0]}\n2,B,20,{values[1]}"
    assert "dead" in asked(refusal(text))
    assert load(text, dead=values[0]).died.tolist() == [True, False]
    assert load(text, dead=values[1]).died.tolist() == [False, True]


def test_a_column_named_alive_is_reversed(load):
    assert load("id,arm,os_days,alive\n1,A,10,1\n2,B,20,0").died.tolist() == [False, True]


def test_stray_and_blank_statuses_are_named(refusal):
    errors = refusal("id,arm,os_days,died\n1,A,10,1\n2,B,20,0\n3,B,5,9\n4,B,5,").errors
    assert [(error.patient, error.column) for error in errors] == [("3", "died"), ("4", "died")]


def test_no_death_column_is_never_no_deaths(refusal):
    assert "date of death" in str(refusal("id,arm,entry_date,last_contact_date\n1,A,2020-01-01,2020-02-02"))


def test_durations_alone_have_no_cut_off(load, refusal):
    text = "id,arm,time,death\n1,A,12,1\n2,B,0,1"
    assert "unit" in asked(refusal(text))
    trial = load(text, unit="months")
    assert (trial.entry, trial.follow_up.tolist()) == (None, [365.25, 0.5])
    assert "no calendar cut-off" in " ".join(trial.notes)


def test_times_with_indicators(load):
    trial = load(
        """id,arm,os_days,os_event,pfs_days,pfs_event
        1,A,100,1,100,1
        2,A,100,1,40,1
        3,B,100,0,70,0"""
    )
    assert (trial.relapse_patient.tolist(), trial.relapse_day.tolist()) == ([1], [40])
    assert trial.relapse_follow_up.tolist() == [100, 100, 70]


def test_a_time_for_everyone_needs_its_indicator(refusal):
    assert "relapse_status" in asked(refusal("id,arm,os_days,died,pfs_days,p\n1,A,9,1,5,1\n2,B,9,0,9,0"))


def test_optional_roles(load):
    trial = load(
        f"""{HEAD},site,ITTFL,relapse_end_date
        1,A,{ROW},Leeds,Y,2020-01-10
        2,B,{ROW},York,Y,
        3,,,,,York,N,""",
        "id,date\n3,2020-01-05",
    )
    assert (trial.ids.tolist(), trial.centre) == (["1", "2"], "site")
    assert trial.relapse_follow_up.tolist() == [10, 366]
    assert "('ITTFL') are left out" in " ".join(trial.notes)


ADSL = """USUBJID,TRT01P,RANDDT,DTHDT,LSTALVDT,ITTFL
    1,A,2020-01-01,2020-01-20,2020-01-20,Y
    2,B,2020-01-01,2020-01-30,2020-01-30,Y
    3,B,2020-01-01,,2020-01-31,Y"""
ADTTE = """USUBJID,PARAMCD,STARTDT,ADT,AVAL,CNSR
    1,PFS,2020-01-01,2020-01-20,20,0
    2,PFS,2020-01-01,2020-01-10,10,0
    3,PFS,2020-01-01,2020-01-31,31,3"""


def test_adam_pfs_on_the_day_of_death_is_the_death(load):
    trial = load(ADSL, ADTTE)
    assert trial.died.tolist() == [True, True, False]
    assert (trial.relapse_patient.tolist(), trial.relapse_day.tolist()) == ([1], [10])


def test_adsl_and_adtte_must_agree(refusal):
    (error,) = refusal(ADSL, f"{ADTTE}\n1,OS,2020-01-01,2020-01-20,20,1").errors
    assert (error.patient, error.row) == ("1", 5)


def test_redcap_before_anyone_has_relapsed(truth):
    (table,) = truth.redcap()
    early = table[table["redcap_repeat_instrument"].isna()].dropna(axis=1, how="all")
    assert trialtool.load(early, mapping=saved(table)).relapse_day.size == 0
    truth.check(trialtool.load(table, mapping=saved(early)))


def test_other_redcap_forms_are_not_relapses(truth):
    (table,) = truth.redcap()
    other = {
        "record_id": "P001",
        "redcap_repeat_instrument": "adverse_event",
        "ae_date": "2017-01-01",
        "grade": 3,
    }
    truth.check(trialtool.load(pd.concat([table, pd.DataFrame([other])])))


def test_the_next_transfer_may_have_more_relapse_columns(truth):
    (table,) = truth.wide()
    mapping = saved(table.drop(columns="Relapse3_Date"))
    truth.check(
        trialtool.load(
            table.rename(columns=str.upper).rename(columns={"SEX": "sex", "WEIGHT": "weight"}),
            mapping=mapping,
        )
    )
    fewer = trialtool.load(table, mapping=mapping.changed({"ignore": ["Relapse3_Date"]}))
    assert len(fewer.relapse_day) == table[["Relapse1_Date", "Relapse2_Date"]].count().sum()


def test_a_changed_column_is_named(truth):
    (table,) = truth.wide()
    with pytest.raises(DataError, match="date of death from 'death_date'") as caught:
        trialtool.load(table.rename(columns={"death_date": "DTHDT"}), mapping=saved(table))
    assert asked(caught.value) == {"death": "DTHDT"}


def test_a_forgotten_relapse_file_is_noticed(truth):
    patients, relapses = truth.two_tables()
    with pytest.raises(DataError, match="'date'"):
        trialtool.load(patients, mapping=saved(patients, relapses))


def sheets(path, **tables):
    with pd.ExcelWriter(path) as book:
        for name, table in tables.items():
            table.to_excel(book, sheet_name=name, index=False)
    return path


def test_doubtful_sheets_are_asked(truth, tmp_path):
    patients, relapses = truth.two_tables()
    for key, tables in {
        "relapse_sheet": {"Patients": patients, "Visits": relapses},
        "sheet": {"North": patients[:20], "South": patients[20:]},
        "ignore": {"Patients": truth.wide()[0], "Relapses": relapses},
    }.items():
        with pytest.raises(DataError) as caught:
            trialtool.load(sheets(tmp_path / "t.xlsx", **tables))
        assert key in asked(caught.value)


def test_a_table_of_several_kinds_of_event(load, refusal):
    patients = f"{HEAD}\n1,A,{ROW}"
    events = "id,date,type\n1,2020-01-05,Relapse\n1,2020-01-09,Visit"
    assert asked(refusal(patients, events)) == {"relapsed": ["Relapse"], "not_relapsed": ["Visit"]}
    assert load(patients, events, relapsed="relapse").relapse_day.tolist() == [5]


def test_a_relapse_table_with_no_rows_yet(truth):
    patients, relapses = truth.two_tables()
    for mapping in (None, saved(patients, relapses)):
        assert trialtool.load(patients, relapses[:0], mapping).relapse_day.size == 0
    truth.check(trialtool.load(patients, relapses, saved(patients, relapses[:0])))


def test_a_file_with_no_header_loses_no_patient(refusal):
    roles = {"id": "1", "entry": "2020-01-01", "last_contact": "2020-12-31", "death": "2021-01-01"}
    assert "first row holds data" in str(refusal(f"1,{ROW}2021-01-01\n2,{ROW}2021-02-02", **roles))


def test_a_coded_status_finds_a_missing_death_date(refusal):
    rows = [f"{n},A,{ROW}2020-12-31,2" for n in range(4)] + [f"5,A,{ROW},2", f"6,A,{ROW},1"]
    assert [error.patient for error in refusal("\n".join([f"{HEAD},status", *rows])).errors] == ["5"]


@pytest.mark.parametrize(
    ("name", "cell"), [("relapse_{}", "#REF!"), ("relapse_{}", "soon"), ("relapse_{}_days", "c. 9")]
)
def test_a_relapse_column_whose_only_value_is_bad_is_not_passed_over(refusal, name, cell):
    first = "5" if "days" in name else "2020-02-01"
    (error,) = refusal(f"{HEAD},{name.format(1)},{name.format(2)}\n1,A,{ROW},{first},{cell}").errors
    assert (error.column, error.value) == (name.format(2), cell)


def test_a_relapse_at_one_month_is_no_indicator(load):
    trial = load("id,arm,os_months,died,relapse_1_months\n1,A,9,1,1\n2,B,9,0,")
    assert trial.relapse_day.tolist() == [30.4375]


def test_a_mistyped_year_reaches_the_report(load):
    rows = [f"{n},A,{ROW}" for n in range(9)] + ["9,A,2020-01-01,2062-01-01,"]
    cohort = cut(load("\n".join([HEAD, *rows])))
    assert "mistyped year" in " ".join(cohort_section(cohort, {cohort.arms[0]: 0}).warnings)
