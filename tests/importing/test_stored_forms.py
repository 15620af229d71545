"""What the formats store that is not what it seems."""

import re
import zipfile
from datetime import date

import openpyxl
import pandas as pd
import pyreadstat
import pytest

import trialtool
from trialtool.importing.files.reading import read
from trialtool.importing.problems import DataError
from trialtool.importing.values.dates import EXCEL_EPOCH, parse_date
from trialtool.support.errors import InputError

SAS, SPSS = date(1960, 1, 1), date(1582, 10, 14)
WRITERS = {"xpt": pyreadstat.write_xport, "dta": pyreadstat.write_dta, "sav": pyreadstat.write_sav}


def rewritten(path, old, new):
    with zipfile.ZipFile(path) as book:
        members = {name: book.read(name) for name in book.namelist()}
    assert any(old in content for content in members.values())
    with zipfile.ZipFile(path, "w") as book:
        for name, content in members.items():
            book.writestr(name, content.replace(old, new))


@pytest.mark.parametrize(
    ("suffix", "style", "epoch", "steps"),
    [
        ("xpt", "E8601DN10.", SAS, 86_400),
        ("xpt", "DTDATE9.", SAS, 86_400),
        ("xpt", "DDMMYYS10.", SAS, 1),
        ("xpt", "WORDDATX18.", SAS, 1),
        ("dta", "%tdDD/NN/CCYY", SAS, 1),
        ("dta", "%tcCCYY-NN-DD", SAS, 86_400_000),
        ("sav", "SDATE10", SPSS, 86_400),
    ],
)
def test_a_date_is_known_by_its_format(tmp_path, suffix, style, epoch, steps):
    path, number = tmp_path / f"t.{suffix}", float((date(2021, 3, 11) - epoch).days * steps)
    WRITERS[suffix](pd.DataFrame({"zq": [number], "n": [number]}), str(path), variable_format={"zq": style})
    columns = read([path]).sheets[0].columns
    assert (columns["zq"][0], columns["n"][0]) == ("2021-03-11", str(int(number)))


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_special_missing_date_of_death_is_not_life(truth, tmp_path, suffix):
    path, table = tmp_path / f"t.{suffix}", truth.patients()
    table["death_date"] = [(day - SAS).days if day else None for day in table["death_date"]]
    table.loc[[3, 4], ["death_date", "weight"]] = 1.0
    if suffix == "xpt":
        pyreadstat.write_xport(table, str(path))
        one = bytes.fromhex("4110000000000000")  # in IBM floating point
        path.write_bytes(path.read_bytes().replace(one, b"U" + bytes(7)))
    elif suffix == "dta":
        table = table.astype({"death_date": object, "weight": object}).replace(1.0, "u")
        pyreadstat.write_dta(table, str(path), missing_user_values={"death_date": ["u"], "weight": ["u"]})
    else:
        table["death_date"] = table["death_date"].where(table["death_date"] == 1)
        pyreadstat.write_sav(table, str(path), missing_ranges={"death_date": [1.0], "weight": [1.0]})
    with pytest.raises(DataError) as caught:
        trialtool.load(path)
    assert [(each.patient, each.column) for each in caught.value.errors] == [
        ("P003", "death_date"),
        ("P004", "death_date"),
    ]


def test_an_xpt_file_in_windows_1252(truth, tmp_path):
    path = tmp_path / "t.xpt"
    pyreadstat.write_xport(truth.wide()[0], str(path))
    path.write_bytes(path.read_bytes().replace("Drug é".encode(), "Drug é ".encode("cp1252")))
    truth.check(trialtool.load(path))


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("2021---15", date(2021, 1, 1), date(2021, 12, 31)),
        ("2021-02--", date(2021, 2, 1), date(2021, 2, 28)),
        ("2021-02--T10:30", date(2021, 2, 1), date(2021, 2, 28)),
        ("2021-02-03T10", date(2021, 2, 3), date(2021, 2, 3)),
        ("2021-02-03T-:30", date(2021, 2, 3), date(2021, 2, 3)),
    ],
)
def test_iso_dates_with_unknown_parts(text, first, last):
    assert parse_date(text, "dmy", EXCEL_EPOCH) == (first, last)


@pytest.fixture
def book(truth, tmp_path):
    truth.wide()[0].to_excel(tmp_path / "t.xlsx", index=False, engine="openpyxl")
    return tmp_path / "t.xlsx"


@pytest.mark.parametrize("cell", ["XFD1", "XFD7", "XFD900"])
def test_a_stray_cell_in_the_last_column_adds_no_others(truth, book, cell):
    edited = openpyxl.load_workbook(book)
    edited.active[cell] = "x"
    edited.save(book)
    truth.check(trialtool.load(book), extra=["x"])


def test_an_escaped_line_break_is_no_third_arm(truth, book):
    edited = openpyxl.load_workbook(book)
    edited.active["B2"] = "Placebo~"
    edited.save(book)
    rewritten(book, b"Placebo~", b"Placebo_x000D_")
    truth.check(trialtool.load(book))


def test_a_strict_workbook_is_named(book):
    rewritten(book, b"schemas.openxmlformats.org/spreadsheetml/2006", b"purl.oclc.org/ooxml/spreadsheetml")
    with pytest.raises(InputError, match="Strict Open XML"):
        trialtool.load(book)


def test_formulas_that_a_library_stored_as_zero(tmp_path):
    def written(results):
        """As XlsxWriter does: with the results that it is given, or 0, and a request to calculate on loading."""
        book = openpyxl.Workbook()
        book.calculation.fullCalcOnLoad = True
        for row in (["id", "os_days", "died"], [1, 5, "=B2-5"], [2, 9, "=B3-8"]):
            book.active.append(row)
        book.save(tmp_path / "t.xlsx")
        for formula, result in zip((b"B2-5", b"B3-8"), results, strict=True):
            with zipfile.ZipFile(tmp_path / "t.xlsx") as saved:
                cell = re.search(formula + b"</f>.*?</c>", saved.read("xl/worksheets/sheet1.xml"))[0]
            rewritten(tmp_path / "t.xlsx", cell, b"%b</f><v>%d</v></c>" % (formula, result))
        return tmp_path / "t.xlsx"

    with pytest.raises(DataError, match="Open the workbook in Excel and save it"):
        trialtool.load(written([0, 0]))
    assert trialtool.load(written([0, 1])).died.tolist() == [False, True]
