"""The renderer, on sections made by hand."""

import math
import re
import subprocess
import sys
from dataclasses import replace
from datetime import date
from typing import get_args

import numpy as np
import pytest
import typst
from hypothesis import given, settings
from hypothesis import strategies as st

from trialtool.report.content import (
    Block,
    Chart,
    Column,
    DotPlot,
    DotRow,
    FlowBox,
    FlowDiagram,
    Forest,
    ForestRow,
    Guide,
    Section,
    Series,
    Table,
)
from trialtool.report.document import Heading, Report
from trialtool.report.render.pdf import typescript
from trialtool.report.render.pdf_blocks import drawn

X = np.arange(3.0)


def every_kind(text):
    series = tuple(
        Series(text, X, X + 1, kind, place, low=X, high=X + 2)
        for place, kind in enumerate(("line", "step", "points", "bars"))
    )
    return (
        Table(text, (Column(text), Column("n", "count")), ((text, 1),), text),
        Chart(text, text, "y", series, guides=(Guide("y", 2, text),), at_risk=series[:1], note=text),
        Forest(text, text, (ForestRow(text, 1.0, 0.5, 900), ForestRow("b", None)), note=text),
        DotPlot(
            text, (text, "b"), (0, 1), (DotRow(text, (0.2, 0.1), 0.1, -0.1, 0.3), DotRow("b", (math.nan, 0)))
        ),
        FlowDiagram(text, FlowBox(text), ((FlowBox(text, (text,)),),) * 2),
    )


@pytest.fixture(scope="module")
def typeset(tmp_path_factory, read_pdf):
    def run(*blocks, text="Results", paper="A4"):
        section = Section(text, text, blocks, (text,), (text,), alerts=(text,), synopsis=text, comment=text)
        script = typescript(Report(Heading(text, date(2020, 3, 1)), (section,), paper=paper))
        path = tmp_path_factory.mktemp("pdf") / "a.pdf"
        path.write_bytes(script.pdf())
        return read_pdf(path), script.warnings

    return run


def test_every_kind_of_block_is_drawn(typeset):
    blocks = every_kind("Words")
    assert {type(block) for block in blocks} == set(get_args(Block))
    pdf, _ = typeset(*blocks)
    assert "Table 1. Words" in pdf.text and f"Figure {len(blocks) - 1}. Words" in pdf.text


def test_a_block_that_cannot_be_drawn_is_not_dropped(typeset):
    class New:
        title, note, is_detail = "New", "", False

    with pytest.raises(AssertionError):
        typeset(New())


@pytest.mark.parametrize(
    "text",
    [
        "#panic() *b* _i_ $x$ @r",
        '<b>&amp; "q" `c` \\ // [a]',
        "= 1. - -- ~ ... it's /* */",
        "Müller Ødegård Łódź é ñ",
        "TNF-\N{GREEK SMALL LETTER ALPHA} β μg ≥ 5 ± 2 Жук",
    ],
)
def test_text_stays_text(typeset, text):
    pdf, warnings = typeset(*every_kind(text), text=text)
    plain, _ = typeset(*every_kind("A plain phrase of some size"), text="A plain phrase of some size")
    assert warnings == () and pdf.pdf.metadata["Title"] == f"{text} (closed, confidential)"
    assert pdf.text.count(text) == plain.text.count("A plain phrase of some size") > 20


def test_what_the_fonts_lack_is_reported_and_printed_as_its_number(typeset):
    pdf, [warning] = typeset(*every_kind("é中🙂"), text="é中🙂")
    assert "2 characters: 中 [U+4E2D], 🙂 [U+1F642]" in warning
    assert "Table 1. é[U+4E2D][U+1F642]" in pdf.text and "Unicode number" in pdf.pages[0]


@settings(max_examples=15)
@given(st.text(max_size=200))
def test_any_text_can_be_set(text):
    """The PDF's standard makes a box, or a code that is no letter, an error."""
    section = Section(f"a{text}", text, every_kind(text), (text,), (text,), comment=text)
    assert typescript(Report(Heading(text), (section,))).pdf().startswith(b"%PDF")


@pytest.mark.parametrize(("paper", "size"), [("A4", (595, 842)), ("Letter", (612, 792))])
def test_a_long_wide_table_keeps_every_cell_and_repeats_its_header(typeset, paper, size):
    columns = (Column("Row"), *(Column(f"Head{index}", "count") for index in range(20)))
    rows = tuple((f"r{row}", *(100_000 + 100 * row + index for index in range(20))) for row in range(70))
    pdf, _ = typeset(
        Table("Wide", columns, rows), Table("Word", (Column("w"),), (("x" * 400,),)), paper=paper
    )
    assert all(f"{cell:,}" in pdf.text for row in rows for cell in row[1:])
    for page, text in zip(pdf.pdf.pages, pdf.pages, strict=True):
        assert (round(page.width), round(page.height)) == size
        assert all(50 < letter["x0"] < letter["x1"] < page.width - 50 for letter in page.chars)
        assert "Row Head" in text or "10" not in text


def test_a_table_that_runs_on_is_named_on_each_later_page(typeset):
    def listing(title, letter, count):
        return Table(title, (Column("Patient"),), tuple((f"{letter}{row}",) for row in range(count)))

    pdf, _ = typeset(listing("Deaths", "d", 120), listing("Long " * 40, "s", 60), listing("Last", "t", 2))
    expected = {"d": ["Table 1. Deaths (continued)"], "s": ["Table 2 (continued)"]}
    seen = set()
    for text in pdf.pages[1:]:
        letter, row = re.search(r"\b([dst])(\d+)\b", text).groups()
        named = re.findall(r"Table \d(?:\. Deaths)? \(continued\)", text)
        assert named == ([] if row == "0" else expected[letter])
        seen.update(named)
    assert len(seen) == 2


def test_only_a_preview_cuts_a_listing_short_and_it_says_so():
    rows = tuple((f"p{row}",) for row in range(1200))
    listings = Section("Listings", "", (Table("Deaths", (Column("Patient"),), rows),))
    report = Report(Heading("Trial", date(2020, 3, 1)), (Section("Summary", "Words."),), (listings,))
    whole, preview = typescript(report).content, typescript(report, preview=True).content
    assert '"p1199"' in whole and "preview" not in whole
    assert '"p499"' in preview and '"p500"' not in preview and "The saved report has 1,200." in preview


SET_FIVE = """
from trialtool.report.content import Column, Section, Table
from trialtool.report.document import Heading, Report
from trialtool.report.render.pdf import typescript
for number in range(5):
    table = Table("T", (Column("a"),) * 4, tuple((f"{number} {row}",) * 4 for row in range(600)))
    typescript(Report(Heading("Trial", None), (Section("S", "", (table,)),))).pdf()
    print(int(open("/proc/self/statm").read().split()[1]) * 4 // 1024)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_memory_does_not_grow_with_each_report():
    first, *_, last = map(int, subprocess.check_output([sys.executable, "-c", SET_FIVE]).split())
    assert last - first < 30  # megabytes


def test_a_curve_and_an_interval_stand_where_their_axes_say(typeset):
    curve = Series("", np.array([0.0, 1, 3]), np.array([1, 0.6, 0.2]), "step")
    pdf, _ = typeset(Chart("C", "x", "y", (curve,), y_range=(0, 1)))
    page = pdf.pdf.pages[1]
    words = page.extract_words()
    y = {word["text"]: (word["top"] + word["bottom"]) / 2 for word in reversed(words)}
    x = {word["text"]: (word["x0"] + word["x1"]) / 2 for word in words}
    [drawn] = [each["pts"] for each in page.curves if len(each["pts"]) == 5]
    corners = [("0.0", "1.0"), ("1.0", "1.0"), ("1.0", "0.6"), ("3.0", "0.6"), ("3.0", "0.2")]
    assert np.array(drawn) == pytest.approx(np.array([(x[a], y[b]) for a, b in corners]), abs=1.5)

    pdf, _ = typeset(Forest("F", "x", (ForestRow("a", 1.0, 0.5, 2.0),)))
    page = pdf.pdf.pages[1]
    x = {word["text"]: (word["x0"] + word["x1"]) / 2 for word in page.extract_words()}
    [line] = [each for each in page.lines if math.isclose(each["linewidth"], 1.1)]
    assert (line["x0"], line["x1"]) == pytest.approx((x["0.5"], x["2"]), abs=1)


def test_arms_differ_in_their_dashes_as_well_as_their_colours(typeset):
    pdf, _ = typeset(Chart("C", "x", "y", tuple(Series("", X, X**2 + arm, colour=arm) for arm in range(4))))
    assert len({str(curve["dash"]) for curve in pdf.pdf.pages[1].curves if len(curve["pts"]) == 3}) == 4


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_the_answers_shrink_to_keep_their_caution_on_page_1(tmp_path, read_pdf, paper):
    def first_page(rows):
        table = Table("In brief", (Column(""), Column("")), (("Why?", "Because. " * 22),) * rows)
        section = Section("Summary", "Lead.", (table,), ("Not a formal look.",), answers_first=True)
        path = tmp_path / f"{rows}.pdf"
        path.write_bytes(typescript(Report(Heading("Trial"), (section,), paper=paper)).pdf())
        pdf = read_pdf(path)
        return pdf.pages[1], {
            round(each["size"], 1) for each in pdf.pdf.pages[1].chars if each["text"] == "B"
        }

    pages = [first_page(rows) for rows in range(22, 32)]
    assert {size for _, sizes in pages for size in sizes} == {10, 9.5, 9}
    assert all("Not a formal look." in text for text, sizes in pages if sizes != {9})


def test_each_number_at_risk_stands_under_its_time(typeset):
    curve = Series("Arm", 10 * X, np.array([1, 0.6, 0.2]), "step")
    pdf, _ = typeset(
        Chart("C", "x", "y", (curve,), at_risk=(Series("Arm", 10 * X, np.array([90.0, 57, 13])),))
    )
    x = {word["text"]: (word["x0"] + word["x1"]) / 2 for word in pdf.pdf.pages[1].extract_words()}
    assert [x["90"], x["57"], x["13"]] == pytest.approx([x["0"], x["10"], x["20"]], abs=1)


def after_so_many_rows(rows, lead):
    curve = Series("Arm", X, 1 - X / 3, "step")
    filler = Section("Before", "Lead.", (Table("Rows", (Column("n"),), (("a",),) * rows),))
    section = Section("Curves", lead, (Chart("Survival", "x", "y", (curve,), at_risk=(curve,)),))
    return filler, section, replace(filler, title="After")


@pytest.mark.parametrize(
    "lead", ["A sentence.", "\n".join(["A long paragraph. " * 9] * 12)], ids=["short", "long"]
)
def test_a_heading_stays_with_its_figure_wherever_the_page_breaks(tmp_path, read_pdf, lead):
    for rows in range(20, 48, 3):
        *body, appendix = after_so_many_rows(rows, lead)
        path = tmp_path / f"{rows}.pdf"
        path.write_bytes(typescript(Report(Heading("Trial"), tuple(body), (appendix,))).pdf())
        pdf = read_pdf(path)
        assert pdf.page_of("2 Curves") == pdf.page_of("Figure 1")
        assert pdf.text.count("paragraph") == lead.count("paragraph")
        assert pdf.layout_faults(least_filled=0.5) == []


def test_the_check_of_the_layout_sees_a_stranded_heading_and_a_half_empty_page(tmp_path, read_pdf):
    source = b"""#set page(paper: "a4", margin: (top: 62pt))
    Cover #pagebreak() #text(15pt)[Curves] \\ A sentence. #pagebreak() Figure 1. Survival \\ Appendix A."""
    (tmp_path / "a.pdf").write_bytes(typst.compile(source))
    assert read_pdf(tmp_path / "a.pdf").layout_faults() == [
        "page 1 is half empty",
        "'Curves' is stranded on page 1",
    ]


def test_twin_curves_differ_in_grey_by_dash_and_shape():
    twins = (
        Series(f"{arm}{dashed}", X, X + arm, colour=arm, dashed=dashed)
        for arm in range(3)
        for dashed in (False, True)
    )
    marks = drawn(Chart("C", "x", "y", tuple(twins)))["marks"]
    assert len({(mark["dashed"], mark["rank"]) for mark in marks if mark["shapes"]}) == 6
