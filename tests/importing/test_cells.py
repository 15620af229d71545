"""Single cells as they really arrive. Expected values are worked out by hand."""

import re
import zipfile
from datetime import date, datetime

import numpy as np
import openpyxl
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904

import trialtool
from trialtool.importing.problems import DataError
from trialtool.trial.cut import cut

HEAD = "id,arm,entry_date,last_contact_date,death_date"
ROW = "2020-01-01,2020-12-31,"


def workbook(path, rows, formats=(), **options):
    book = openpyxl.Workbook()
    vars(book).update(options)
    for row in [HEAD.split(","), *rows]:
        book.active.append(row)
    for cell, number_format in formats:
        book.active[cell].number_format = number_format
    book.save(path)
    return path


def test_one_date_order_for_the_whole_file(load):
    trial = load(f"{HEAD}\n1,A,03/09/2018,04/09/2018,\n2,B,01/02/2018,14/09/2018,")
    assert trial.entry.tolist() == [date(2018, 9, 3), date(2018, 2, 1)]
    trial = load(f"{HEAD}\n1,A,03/09/2018,04/09/2018,\n2,B,01/02/2018,09/14/2018,")
    assert trial.entry.tolist() == [date(2018, 3, 9), date(2018, 1, 2)]


def test_an_order_that_no_value_settles_is_asked(load, refusal):
    text = f"{HEAD}\n1,A,03/09/2018,04/10/2019,"
    assert "'03/09/2018' (patients.csv, row 2, column 'entry_date')" in str(refusal(text))
    assert 'date_order = "dmy"' in str(refusal(text))
    assert load(text, date_order="mdy").entry.tolist() == [date(2018, 3, 9)]


def test_mixed_orders_are_named_by_cell(refusal):
    (error,) = refusal(f"{HEAD}\n1,A,13/09/2018,14/09/2018,\n2,B,15/09/2018,09/16/2018,").errors
    assert (error.row, error.column, error.value) == (3, "last_contact_date", "09/16/2018")


def test_two_digit_years_that_may_come_first_are_asked(refusal):
    assert "year first" in str(refusal(f"{HEAD}\n1,A,18-03-14,19-05-28,\n2,B,18-04-02,19-06-30,"))


@pytest.mark.parametrize(
    "text",
    [
        *(
            "2016-03-11",
            "11/03/2016",
            "11MAR2016",
            "11-Mar-16",
            "42440",
            "42440.75",
            "2016-03-11T23:59:59+02:00",
        ),
        *("11/03/2016 11:30 PM", "11MAR2016:08:00:00", '"March 11, 2016"', "11th March 2016", "2016/3/11"),
    ],
)
def test_all_are_11_march(load, text):
    trial = load(f"{HEAD}\n1,A,{text},14/09/2018,\n2,B,01/02/2016,15/09/2018,")
    assert trial.entry[0].item() == date(2016, 3, 11)


@pytest.mark.parametrize(
    ("text", "days"),
    [
        ("2019-03", ("2019-03-01", "2019-03-15", "2019-03-31")),
        ("UNK-MAR-2019", ("2019-03-01", "2019-03-15", "2019-03-31")),
        ("03/2019", ("2019-03-01", "2019-03-15", "2019-03-31")),
        ("UN UNK 2019", ("2019-01-01", "2019-07-02", "2019-12-31")),
        ("2019", ("2019-01-01", "2019-07-02", "2019-12-31")),
    ],
)
def test_partial_dates_need_a_rule(load, refusal, text, days):
    file = f"{HEAD}\n1,A,2018-01-01,2018-06-01,{text}"
    (error,) = refusal(file).errors
    assert (error.row, error.column, error.value) == (2, "death_date", text)
    assert "partial_dates" in error.message
    for rule, day in zip(("first", "middle", "last"), days, strict=True):
        trial = load(file, partial_dates=rule)
        assert str(trial.last_date) == day
        assert any(f"the {rule} day" in note for note in trial.notes)


def test_a_partial_death_is_not_put_before_the_last_contact(load):
    assert load(f"{HEAD}\n1,A,2018-01-01,2019-03-20,2019-03", partial_dates="first").last_date == date(
        2019, 3, 20
    )


@pytest.mark.parametrize(
    "text", ["#REF!", "#N/A", "unknown", "yes", "0", "1", "9999-12-31", "2020-02-30", "21915"]
)
def test_a_death_date_that_is_no_date_is_never_alive(refusal, text):
    (error,) = refusal(f"{HEAD}\n1,A,{ROW}\n2,B,{ROW}{text}").errors
    assert (error.row, error.column, error.patient) == (3, "death_date", "2")


@pytest.mark.parametrize(("cell", "words"), [("#REF!", "spreadsheet error"), ("=D2", "no stored value")])
def test_excel_errors_and_bare_formulas(tmp_path, cell, words):
    path = workbook(tmp_path / "t.xlsx", [[1, "A", date(2020, 1, 1), date(2021, 1, 1), cell]])
    with pytest.raises(DataError, match=f"Sheet, row 2, column 'death_date', patient 1.*{words}"):
        trialtool.load(path)


def test_a_formula_with_a_stored_value_is_read(tmp_path):
    rows = [[1, "A", date(2020, 1, 1), date(2020, 1, 9), "=D2"], [2, "B", 43831, 43840, '=""']]
    path = workbook(tmp_path / "t.xlsx", rows)
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(tmp_path / "u.xlsx", "w") as new:
        for name in old.namelist():
            xml = re.sub(rb"D2</f><v ?(/>|></v>)", b"D2</f><v>43839</v>", old.read(name))
            new.writestr(name, xml.replace(b'<c r="E3"', b'<c r="E3" t="str"'))
    trial = trialtool.load(tmp_path / "u.xlsx")
    assert (trial.died.tolist(), trial.follow_up.tolist()) == ([True, False], [9, 10])


def test_excel_cells_are_read_as_shown(tmp_path):
    rows = [[1, "A", datetime(2016, 3, 11, 23, 30), date(2019, 3, 1)], [1, "B", 40978, date(2019, 3, 1)]]
    trial = trialtool.load(workbook(tmp_path / "t.xlsx", rows, [("A2", "000")], _epoch=CALENDAR_MAC_1904))
    assert trial.ids.tolist() == ["001", "1"]
    assert trial.entry.tolist() == [date(2016, 3, 11)] * 2
    with pytest.raises(DataError, match=r"'2019-03'.*incomplete"):
        trialtool.load(workbook(tmp_path / "t.xlsx", rows[:1], [("D2", "mmm-yy")]))


def test_dates_that_excel_half_converted(tmp_path):
    entries = [date(2018, day, 9) for day in range(1, 9)] + ["14/09/2018", "25/09/2018"]
    rows = [[n, "A", entry, date(2020, 1, 20)] for n, entry in enumerate(entries)]
    with pytest.raises(DataError, match="swapped"):
        trialtool.load(workbook(tmp_path / "t.xlsx", rows))


def test_ids_are_text(load):
    trial = load(f"{HEAD}\n001,A,{ROW}\n1,B,{ROW}\n1.10,A,{ROW}\n1.1,A,{ROW}", "id,date\n1,2020-02-01")
    assert trial.ids.tolist() == ["001", "1", "1.10", "1.1"]
    assert trial.relapse_patient.tolist() == [1]
    assert load(f"{HEAD}\n7,A,{ROW}", "id,date\n7.0,2020-02-01").relapse_day.tolist() == [32]


def test_markup_and_formulas_stay_text(load):
    trial = load(f"{HEAD}\n=1+1,<b>x</b>,{ROW}\n<b>x</b>,=1+1,{ROW}")
    assert trial.ids.tolist() == ["=1+1", "<b>x</b>"]
    assert trial.arms == ("<b>x</b>", "=1+1")


def test_spellings_of_one_arm(load):
    arms = ["PLACEBO", "Placebo", '"placebo "', "Placebo\u00a0", "None"]
    trial = load("\n".join([HEAD, *(f"{n},{arm},{ROW}" for n, arm in enumerate(arms))]))
    assert trial.arms == ("None", "Placebo")


@pytest.mark.parametrize("name", ["status", "died"])
def test_spellings_of_one_status(load, name):
    values = ["Yes", "Y", "1", "Dead", "1.0", "TRUE", "No", "n", "0", "alive"]
    rows = [f"{n},A,{ROW}{value}" for n, value in enumerate(values)]
    trial = load("\n".join([HEAD.replace("death_date", name), *rows]))
    assert trial.died.tolist() == [True] * 6 + [False] * 4


def test_covariate_types(load):
    trial = load(
        f"""{HEAD},age,stage,note
        1,A,{ROW},61,ii,3
        2,A,{ROW},,II ,#DIV/0!
        3,B,{ROW},4.5e1,NA,many"""
    )
    age, stage, note = trial.covariates.values()
    np.testing.assert_equal(age.values, [61, np.nan, 45])
    assert (age.levels, stage.levels, note.levels) == (None, ("ii",), ("3.0", "many"))
    np.testing.assert_equal(note.values, [0, np.nan, 1])


def test_a_later_patient_changes_nothing_about_an_earlier_one(load):
    early = "1,A,2020-01-01,2020-12-31,,5,male\n2,B,2020-01-02,2020-12-31,,7.5,female"
    late = "\n".join(f"{n},A,2020-06-01,2020-12-31,,unknown,MALE" for n in (3, 4))
    cohorts = [
        cut(load(f"{HEAD},size,sex\n{rows}"), date(2020, 3, 1)) for rows in (early, f"{late}\n{early}")
    ]
    for name in ("size", "sex"):
        assert cohorts[0].covariates[name].levels == cohorts[1].covariates[name].levels
        assert cohorts[0].covariates[name].values.tolist() == cohorts[1].covariates[name].values.tolist()


def test_thousands_or_decimals(load, refusal):
    text = 'id,arm,os_days,died\n1,A,"1,234",1\n2,B,850,0'
    assert "decimal" in str(refusal(text))
    assert load(text, decimal=".").follow_up.tolist() == [1234, 850]
    german = "id;arm;os_days;died;bmi\n1;A;1.234;1;22,5\n2;B;850;0;1,125"
    assert load(german).follow_up.tolist() == [1234, 850]
    assert load(german).covariates["bmi"].values.tolist() == [22.5, 1.125]


@pytest.mark.parametrize("row", ["2,B,2020-01-01,2020-12-31,2020-12-31,x,y", "2,B,2020-01-01,2020-1"])
@pytest.mark.parametrize("before", [1, 80])
def test_rows_that_slipped_or_were_cut_off(load, row, before):
    with pytest.raises(trialtool.InputError, match=f"(?i)row {before + 2}"):
        load("\n".join([HEAD, *(f"p{n},A,{ROW}" for n in range(before)), row]))


def test_an_unclosed_quote_swallows_nobody(load):
    with pytest.raises(trialtool.InputError, match="quotation mark"):
        load(f'{HEAD},note\n1,A,{ROW},"tall\n2,B,{ROW},short')
    with pytest.raises(trialtool.InputError, match="quotation mark"):
        load(f'{HEAD},note\n1,A,{ROW},"tall\n2,B,{ROW},short\n3,B,{ROW},"thin')


def test_last_blanks_may_be_left_out(load):
    assert load(f"{HEAD}\n1,A,{ROW[:-1]}\n2,B,{ROW[:-1]}\n3,B,{ROW}2020-12-31").died.tolist() == [0, 0, 1]
