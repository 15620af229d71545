import zipfile
from datetime import date, datetime
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import load_workbook
from openpyxl.utils.cell import range_to_tuple

from trialtool.jobs import Job
from trialtool.report.content import Chart, Column, Forest, ForestRow, Section, Series, Table
from trialtool.report.document import Heading
from trialtool.report.render.workbook import write_workbook
from trialtool.support.errors import Cancelled, InputError

HEADING = Heading("Trial", date(2020, 3, 1))


def section(*blocks):
    return [Section("Results", "A sentence.", blocks)]


def cells(sheet):
    return [cell for row in sheet.iter_rows() for cell in row if cell.value is not None]


def test_numbers_and_dates_are_typed_cells_with_formats(tmp_path):
    columns = (
        Column("a", "count"),
        Column("b", "p"),
        Column("c", "percent"),
        Column("d", "date"),
        Column("e", "0.00"),
    )
    table = Table("T", columns, ((1234, 1e-9, 0.25, date(2021, 5, 6), float("nan")),))
    write_workbook(tmp_path / "a.xlsx", section(table), HEADING)
    found = {
        c.value: c.number_format
        for c in cells(load_workbook(tmp_path / "a.xlsx").active)
        if c.data_type != "s"
    }
    assert found == {
        1234: "#,##0",
        1e-9: '[<0.0001]"<0.0001";0.0000',
        0.25: "0.0%",
        datetime(2021, 5, 6): "yyyy-mm-dd",
    }


@settings(max_examples=12)
@given(st.sampled_from(["=1+1", "#N/A", "@x", "<b>x</b>", "&P", "a/b[c]'"]), st.text(max_size=300))
def test_any_text_stays_text(tmp_path_factory, start, rest):
    path, text = tmp_path_factory.mktemp("text") / "a.xlsx", start + rest
    chart = Chart(text, text, text, (Series(text, np.zeros(1), np.ones(1), "bars"),), x_names=(text,))
    blocks = (
        Table(text, (Column(text),), ((text,),)),
        chart,
        Forest(text, text, (ForestRow(text, 1.0, 0.5, 2),)),
    )
    write_workbook(path, [Section(text, text, blocks)], Heading(text))
    book = load_workbook(path)
    assert {cell.data_type for sheet in book for cell in cells(sheet)} == {"s", "n"}
    assert sum(str(cell.value).startswith(start) for cell in cells(book.active)) == 9


def test_an_ampersand_in_the_header_is_not_a_code(tmp_path):
    write_workbook(tmp_path / "a.xlsx", section(), Heading("R&D &F"))
    assert b"R&amp;&amp;D &amp;&amp;F" in zipfile.ZipFile(tmp_path / "a.xlsx").read(
        "xl/worksheets/sheet1.xml"
    )


def test_a_step_curve_is_a_native_chart_of_its_corners(tmp_path):
    curve = Series("A", np.array([0.0, 1, 3]), np.array([1, 0.5, 0.25]), "step")
    write_workbook(tmp_path / "a.xlsx", section(Chart("C", "x", "y", (curve,))), HEADING)
    assert "xl/charts/chart1.xml" in zipfile.ZipFile(tmp_path / "a.xlsx").namelist()
    corners = load_workbook(tmp_path / "a.xlsx")["Chart data"].iter_rows(min_row=3, values_only=True)
    assert list(corners) == [(0, 1), (1, 1), (1, 0.5), (3, 0.5), (3, 0.25)]


def test_a_chart_carries_its_values_and_gets_no_automatic_title(tmp_path):
    x, y = np.arange(3.0), np.array([1 / 3, np.nan, 2e-7])
    blocks = (
        Chart(
            "Bars", "x", "y", (Series("A", x, y, "bars", low=y / 2, high=2 * y),), x_names=("a", "<b>", "é")
        ),
        Chart("Dates", "x", "y", (Series("A", 18_000 + 400 * x, x, "step"),), x_dates=True),
        Forest("Forest", "x", (ForestRow("a", 1.0, 0.5, 2),)),
    )
    write_workbook(tmp_path / "a.xlsx", section(*blocks), HEADING)
    data = load_workbook(tmp_path / "a.xlsx")["Chart data"]
    for number in (1, 2, 3):
        chart = ElementTree.fromstring(
            zipfile.ZipFile(tmp_path / "a.xlsx").read(f"xl/charts/chart{number}.xml")
        )
        assert chart.find("{*}chart/{*}autoTitleDeleted").get("val") == "1"
        references = chart.findall(".//{*}f/..")
        assert len(references) >= 4
        for reference in references:
            column, first, _, last = range_to_tuple(reference.findtext("{*}f"))[1]
            held = {row - first: data.cell(row, column).value for row in range(first, last + 1)}
            kind = str if reference.tag.endswith("strRef") else float
            cached = {int(point.get("idx")): kind(point[0].text) for point in reference.findall(".//{*}pt")}
            assert cached == {index: value for index, value in held.items() if value is not None}
            assert reference.find(".//{*}ptCount").get("val") == str(len(held))


def test_pages_break_between_tables_and_a_long_one_repeats_its_header(tmp_path):
    tables = [Table(f"T{rows}", (Column("head", "count"),), ((1,),) * rows) for rows in (30, 31, 70)]
    write_workbook(tmp_path / "a.xlsx", section(*tables), HEADING)
    sheet = load_workbook(tmp_path / "a.xlsx").active
    tops = [[sheet.cell(brk.id + row, 1).value for row in (1, 2)] for brk in sheet.row_breaks.brk]
    assert tops == [["T31", "head"], ["T70", "head"], ["T70 (continued)", "head"]]


def test_neither_an_input_nor_the_last_report_is_lost(tmp_path):
    path, cancelled = tmp_path / "a.xlsx", Job()
    path.write_text("before")
    cancelled.cancel()
    with pytest.raises(InputError, match="input"):
        write_workbook(path, section(), HEADING, inputs=[path])
    with pytest.raises(Cancelled):
        write_workbook(path, section(), HEADING, job=cancelled)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["before"]


def test_no_series_asks_for_a_smoothed_line(tmp_path):
    """LibreOffice smooths every line of a chart if one series does, even one of points."""
    x = np.arange(3.0)
    series = Series("A", x, x**2), Series("B", x, x, "points")
    write_workbook(
        tmp_path / "a.xlsx", section(Chart("T", "x", "y", series, x_names=("a", "b", "c"))), HEADING
    )
    chart = ElementTree.fromstring(zipfile.ZipFile(tmp_path / "a.xlsx").read("xl/charts/chart1.xml"))
    assert [each.get("val") for each in chart.findall(".//{*}ser/{*}smooth")] == ["0", "0"]
