import csv
import io
import time
from dataclasses import replace
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QImage, QTextDocumentFragment
from PySide6.QtWidgets import QApplication, QLabel

from trialtool.report.content import Chart, Column, Forest, ForestRow, Guide, Section, Series, Table
from trialtool_ui.app import prepare
from trialtool_ui.views.section import SectionView
from trialtool_ui.views.table import TableView
from trialtool_ui.widgets import plain_tip

MARKUP = "<b>A</b> & <i>B</i>"
YEARS = np.array([0.0, 1, 2])
SURVIVAL = np.array([1, 0.8, 0.5])
CHART = Chart(
    "Survival",
    MARKUP,
    "Alive",
    (Series(MARKUP, YEARS, SURVIVAL, "step", low=SURVIVAL - 0.1, high=SURVIVAL + 0.05),),
    guides=(Guide("x", 1.5, "Horizon"),),
    at_risk=(Series("Control", YEARS, np.array([4321.0, 77, 9])),),
)


@pytest.fixture
def draw(qtbot):
    prepare()
    view = SectionView()
    qtbot.addWidget(view, before_close_func=lambda view: view.show_section(None))
    view.resize(800, 600)
    view.show()

    def draw(*blocks, lead="Lead"):
        view.show_section(Section("Title", lead, blocks, warnings=(lead,)))
        qtbot.waitUntil(lambda: not view.building)
        view.widget().grab()
        return view

    return draw


def column_of(view, column):
    return [view.cells.text(row, column) for row in range(view.cells.rowCount())]


def click_title(qtbot, view):
    header = view.horizontalHeader()
    point = header.rect().center()
    point.setX(20)
    qtbot.mouseClick(header.viewport(), Qt.MouseButton.LeftButton, pos=point)


def test_a_table_sorts_by_value_with_blanks_last_and_then_returns_to_its_own_order(qtbot, draw):
    cells = (10.0, None, "not estimable", 9.0, float("nan"), 100.0)
    view = draw(Table("T", (Column("x", "0.0"),), tuple((cell,) for cell in cells))).cards[0].body
    orders = []
    for _ in range(3):
        click_title(qtbot, view)
        orders.append(column_of(view, 0))
    assert orders == [
        ["9.0", "10.0", "100.0", "not estimable", "", ""],
        ["100.0", "10.0", "9.0", "not estimable", "", ""],
        ["10.0", "", "not estimable", "9.0", "", "100.0"],
    ]


def test_a_copied_table_keeps_its_cells_apart_and_runs_no_formula(draw):
    columns = (Column("Arm"), Column("n", "count"), Column("b", "0.00"))
    card = draw(Table("T", columns, (("=1+1", 12345, -0.5), ('a\t"b"\nc', None, 2.0)))).cards[0]
    card.buttons[0].click()
    assert list(csv.reader(io.StringIO(QApplication.clipboard().text()), "excel-tab")) == [
        ["Arm", "n", "b"],
        ["'=1+1", "12345", "-0.50"],
        ['a\t"b"\nc', "", "2.00"],
    ]


def test_a_table_of_100000_rows_draws_and_sorts_quickly(draw):
    risks = np.random.default_rng(1).random(100_000).tolist()
    table = Table(
        "T",
        (Column("Patient"), Column("Risk", "0.0000")),
        tuple(zip(map(str, range(100_000)), risks, strict=True)),
    )
    draw(Table("Warm", table.columns, table.rows[:2]))
    start = time.thread_time()
    view = TableView(table)
    view.grab()
    drawn = time.thread_time()
    view.cells.sort(1, Qt.SortOrder.DescendingOrder)
    assert drawn - start < 0.1
    assert time.thread_time() - drawn < 0.5
    assert view.cells.text(0, 0) == str(np.argmax(risks))


def test_an_exported_svg_holds_the_legend_axis_and_numbers_at_risk_as_plain_text(draw, save_as, tmp_path):
    save_as(tmp_path / "plot")
    draw(CHART).cards[0].buttons[1].click()
    drawing = ElementTree.parse(tmp_path / "plot.svg")
    texts = [(element.text or "").strip() for element in drawing.findall(".//{*}text")]
    assert texts.count(MARKUP) == 2
    assert {"Survival", "Horizon", "Control", "4,321", "77"} <= set(texts)
    # Many readers ignore "non-scaling-stroke", so no line may be drawn in stretched coordinates.
    stroked = [
        group
        for group in drawing.findall(".//{*}g[@transform]")
        if len(group) and group.get("stroke") != "none"
    ]
    assert "#0072b2" in {group.get("stroke") for group in stroked}
    assert all(abs(float(n)) <= 1 for group in stroked for n in group.get("transform")[7:].split(",")[:4])


def test_an_exported_png_shows_the_curve_on_white(draw, save_as, tmp_path):
    save_as(tmp_path / "plot.png")
    draw(CHART).cards[0].buttons[0].click()
    image = QImage(str(tmp_path / "plot.png"))
    colours = {image.pixelColor(image.width() // 3, y).name() for y in range(image.height())}
    assert image.width() > 2000
    assert {"#ffffff", "#0072b2"} <= colours


def test_a_plot_that_cannot_be_saved_says_why(qtbot, draw, save_as, tmp_path):
    save_as(tmp_path / "absent" / "plot.png")
    view = draw(CHART)
    with qtbot.waitSignal(view.problem) as problem:
        view.cards[0].buttons[0].click()
    assert "Cannot write" in problem.args[0]


def test_hovering_gives_the_step_in_force_and_its_band(draw):
    figure = draw(CHART).cards[0].body
    assert figure.values_at(QPointF(1.9, 0.5)).splitlines()[1] == f"{MARKUP}: 0.8 (0.7 to 0.85)"


def test_labels_and_tooltips_never_read_markup(draw):
    view = draw(Table(MARKUP, (Column(MARKUP),), ((MARKUP,),), MARKUP), lead=MARKUP)
    assert {label.textFormat() for label in view.findChildren(QLabel)} == {Qt.TextFormat.PlainText}
    assert QTextDocumentFragment.fromHtml(plain_tip(MARKUP)).toPlainText() == MARKUP


def test_awkward_blocks_are_drawn(draw):
    nothing, gaps = np.empty(0), np.array([np.nan, 1, np.inf])
    kinds = ("line", "step", "points", "bars")
    rows = (ForestRow("Wide", 1e-9, 0.0, np.inf), ForestRow("None", None), ForestRow("Bare", 2.0))
    view = draw(
        Chart("Empty", "x", "y", tuple(Series("a", nothing, nothing, kind) for kind in kinds), x_dates=True),
        Chart("Gaps", "x", "y", tuple(Series("a", YEARS, gaps, kind, low=gaps, high=gaps) for kind in kinds)),
        Forest("Ratios", "x", rows),
        Forest("More ratios", "x", rows[1:]),
        Table("No rows", (Column("x"),), ()),
    )
    assert len(view.cards) == 5
    assert view.cards[2].body.values_at(QPointF(0, -1)) == "None\nx: not estimable"


def test_stale_results_cannot_be_saved_or_copied(draw):
    view = draw(CHART, Table("T", (Column("x"),), (("a",),)))
    view.set_stale(True)
    assert not any(button.isEnabled() for card in view.cards for button in card.buttons)
    assert not view.cards[1].body.isEnabled()


def test_the_axes_stay_in_sight_as_the_legend_wraps_and_unwraps(draw):
    series = tuple(Series(f"A fairly long name for arm {arm}", YEARS, SURVIVAL) for arm in range(4))
    view = draw(Chart("T", "x", "y", series))
    figure, heights = view.cards[0].body, set()
    for width in (1400, 400, 1400):
        view.resize(width, 600)
        for _ in range(5):  # the page, the card, the figure and its legend each take a turn
            QApplication.processEvents()
        heights.add(figure.height())
        assert figure.plotItem.geometry().height() == figure.viewport().height() == figure.height()
    assert len(heights) == 2


def test_every_row_of_a_short_table_stays_in_sight_as_its_text_wraps(draw):
    view = draw(Table("T", (Column("Question"), Column("Answer")), (("Why?", "A long answer. " * 30),) * 3))
    table = view.cards[0].body
    for width in (1400, 500, 1400):
        view.resize(width, 600)
        for _ in range(5):
            QApplication.processEvents()
        assert 0 <= table.viewport().height() - table.verticalHeader().length() <= 2


@pytest.mark.parametrize("rows", [3, 500])
def test_words_wrap_before_a_table_scrolls_sideways(qtbot, draw, rows):
    row = ("Blood and lymphatic system disorders",) * 4 + (12345.678,)
    columns = (*(Column(title) for title in "ABCD"), Column("E", "0.000"))
    table = draw(Table("T", columns, (row,) * rows)).cards[0].body
    qtbot.wait(100)
    table.scrollToBottom()
    assert table.horizontalScrollBar().maximum() == 0
    assert table.rowHeight(rows - 1) >= 2 * table.fontMetrics().height()


def test_the_grid_lines_follow_a_chart_that_is_replaced(draw):
    def chart(top):
        return Chart("T", "x", "y", (Series("a", YEARS, top * SURVIVAL),))

    def drawn(block):
        view = draw(block)
        for _ in range(5):
            QApplication.processEvents()
        return view.cards[0].body.grab().toImage()

    fresh = drawn(chart(0.7))
    draw()
    drawn(chart(1))
    assert drawn(chart(0.7)) == fresh


def test_a_lead_of_several_paragraphs_keeps_them_apart(draw):
    assert draw(lead="One.\nTwo.\nThree.").lead.text() == "One.\n\nTwo.\n\nThree."


def test_guides_are_named_outside_the_axes_and_clear_of_each_other(draw):
    guides = [
        Guide("x", 1.99, "Observed"),
        Guide("x", 2, "Now"),
        Guide("y", 0.9, "Target"),
        Guide("y", 0.91, "Next"),
    ]
    figure = draw(replace(CHART, guides=tuple(guides))).cards[0].body
    area = figure.box.sceneBoundingRect()
    boxes = [box for _, box in figure.guide_labels(area)]
    assert len(boxes) == 4 and all(figure.rect().contains(box.toRect()) for box in boxes)
    assert not any(one.intersects(other) for one, other in combinations([area, *boxes], 2))


def test_text_stands_clear_of_the_numbers_before_it(draw):
    columns = Column("Number", "count"), Column("Verdict")
    view = draw(Table("Looks", columns, ((888, "MMM"),))).findChild(TableView)
    image, cell = view.viewport().grab().toImage(), view.visualRect(view.cells.index(0, 1))
    gap = {image.pixel(cell.left() + x, y) for x in range(18) for y in range(cell.top(), cell.bottom())}
    assert len(gap) == 1
