"""A section laid out on one worksheet, with page breaks that fall between its blocks."""

import textwrap
from collections.abc import Sequence
from itertools import groupby, pairwise, repeat

import numpy as np
from openpyxl.chart._chart import ChartBase
from openpyxl.drawing.spreadsheet_drawing import AnchorMarker, TwoCellAnchor
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.cell_range import CellRange
from openpyxl.worksheet.page import PageMargins
from openpyxl.worksheet.pagebreak import Break
from openpyxl.worksheet.properties import PageSetupProperties
from openpyxl.worksheet.worksheet import Worksheet

from trialtool.jobs import Job
from trialtool.report.content import (
    Block,
    Cell,
    Chart,
    Column,
    DotPlot,
    FlowDiagram,
    Forest,
    Format,
    Section,
    Table,
    as_text,
)
from trialtool.report.flow_scene import flow_scene
from trialtool.report.render.excel_cells import Align, CellStyle, put, text_height, text_width
from trialtool.report.render.excel_charts import ChartData, dot_shape, draw_chart, draw_dots, draw_forest
from trialtool.report.scene import chart_scene, dot_scene, forest_scene

_LABEL_WIDTH, _COLUMN_WIDTH, _FEWEST_COLUMNS = 24.0, 11.0, 9
_POINTS_A_UNIT, _INDENT = 5.25, 1.3
# Letter is the shorter paper in portrait and A4 in landscape; height over width, inside the margins.
_PORTRAIT, _LANDSCAPE = 684 / 540, 487 / 770
_MOST_PORTRAIT_COLUMNS = 12
# Heights, in points.
_CHART_HEIGHT, _FOREST_AXIS_HEIGHT, _HEADER_HEIGHT, _GAP, _TALLEST_ROW = 235.0, 42.0, 16.0, 10.0, 409.0
_LONGEST_PAGED_TABLE = 1000  # a longer one is a listing, left whole so that it can be sorted


class SheetLayout:
    """One wide column for labels and equal ones after it. Text may span several; a number takes one."""

    def __init__(self, sheet: Worksheet, section: Section, data: ChartData, job: Job) -> None:
        self.sheet, self.section, self.data, self.job = sheet, section, data, job
        tables = [block for block in section.blocks if isinstance(block, Table)]
        charts = [block for block in section.blocks if isinstance(block, Chart)]
        for_at_risk = [len(chart.at_risk[0].x) + 2 for chart in charts if chart.at_risk]
        count = max(
            [
                _FEWEST_COLUMNS,
                *map(_columns_for_picture, section.blocks),
                *for_at_risk,
                *(_columns_wanted(table) for table in tables),
            ]
        )
        width = max([_COLUMN_WIDTH, *(_unbreakable_width(table) for table in tables)])
        self.widths = [max(_LABEL_WIDTH, width), *[width] * (count - 1)]
        self.landscape = count > _MOST_PORTRAIT_COLUMNS
        self.page_height = (
            0.96 * sum(self.widths) * _POINTS_A_UNIT * (_LANDSCAPE if self.landscape else _PORTRAIT)
        )
        self.row = 0  # the last one written
        self.used = 0.0  # points of the current page

    def write(self, banner: str) -> None:
        self._paragraph(banner, "banner")
        self._paragraph(self.section.title, "title")
        for alert in self.section.alerts:
            self._paragraph(alert, "alert")
        for line in self.section.lead.split("\n"):
            self._paragraph(line, "lead")
        for warning in self.section.warnings:
            self._paragraph(warning, "warning")
        if not self.section.answers_first:
            self._own_words()
        for block in self.section.blocks:
            self._new_row(_GAP)
            if isinstance(block, Table):
                self._table(block)
            elif isinstance(block, Chart):
                self._chart(block)
            elif isinstance(block, DotPlot):
                self._dots(block)
            elif isinstance(block, FlowDiagram):
                self._flow(block)
            else:
                self._forest(block)
            self._paragraph(block.note, "note")
            if self.section.answers_first and block is self.section.blocks[0]:
                self._own_words()
        if self.section.notes:
            self._new_row(_GAP)
        for note in self.section.notes:
            self._paragraph(note, "note")
        self._set_up_page()

    def _own_words(self) -> None:
        for title, words in self.section.own_words:
            self._new_row(_GAP)
            self._paragraph(title, "caption")
            for paragraph in words.splitlines():
                self._paragraph(paragraph, "bare")

    def _set_up_page(self) -> None:
        sheet = self.sheet
        for column, width in enumerate(self.widths, 1):
            sheet.column_dimensions[get_column_letter(column)].width = width
        sheet.sheet_view.showGridLines = False
        sheet.sheet_properties.pageSetUpPr = PageSetupProperties(fitToPage=True)
        sheet.page_setup.fitToHeight = 0
        sheet.page_setup.orientation = "landscape" if self.landscape else "portrait"
        sheet.page_margins = PageMargins(0.5, 0.5, 0.75, 0.75, 0.4, 0.4)
        sheet.print_area = f"A1:{get_column_letter(len(self.widths))}{self.row}"

    def _new_row(self, height: float) -> None:
        self.row += 1
        self.used += height
        self.sheet.row_dimensions[self.row].height = min(height, _TALLEST_ROW)

    def _keep_together(self, height: float) -> None:
        if self.used + height > self.page_height and self.used:
            self.sheet.row_breaks.append(Break(self.row))
            self.used = 0.0

    def _height(self, text: str, style: CellStyle) -> float:
        return text_height(text, sum(self.widths), style) if text else 0.0

    def _cell(
        self, first: int, span: int, value: Cell, format: Format, style: CellStyle, align: Align
    ) -> None:
        for offset in range(span):
            put(self.sheet, self.row, first + offset, None if offset else value, format, style, align)
        if span > 1:  # merge_cells would compare the range with every earlier one
            self.sheet.merged_cells.ranges.add(CellRange(None, first, self.row, first + span - 1, self.row))

    def _paragraph(self, text: str, style: CellStyle) -> None:
        for part in textwrap.wrap(text, 1800, replace_whitespace=False):
            self._keep_together(self._height(part, style))
            self._new_row(self._height(part, style))
            self._cell(1, len(self.widths), part, "text", style, "left")

    def _row_height(
        self, table: Table, spans: Sequence[int], cells: Sequence[Cell], style: CellStyle
    ) -> float:
        heights, start = [], 0
        for cell, column, span in zip(cells, table.columns, spans, strict=True):
            width = sum(self.widths[start : start + span])
            if _alignment(column, is_first=start == 0) == "indented":
                width -= _INDENT
            heights.append(text_height(as_text(cell, column.format), width, style))
            start += span
        return max(heights)

    def _table_row(self, table: Table, spans: Sequence[int], cells: Sequence[Cell], style: CellStyle) -> None:
        self._new_row(self._row_height(table, spans, cells, style))
        first = 1
        for cell, column, span in zip(cells, table.columns, spans, strict=True):
            self._cell(first, span, cell, column.format, style, _alignment(column, is_first=first == 1))
            first += span

    def _spans(self, table: Table) -> list[int]:
        """Spare columns go, one at a time, to the text that is most cramped."""
        spans = [1] * len(table.columns)
        needs = _text_widths(table)
        for _ in range(len(self.widths) - len(spans)):
            rooms = [span * self.widths[1] for span in spans]
            rooms[0] += self.widths[0] - self.widths[1]
            crowding = [need / room for need, room in zip(needs, rooms, strict=True)]
            if max(crowding) <= 1:
                break
            spans[crowding.index(max(crowding))] += 1
        return spans

    def _table(self, table: Table) -> None:
        spans = self._spans(table)
        titles = [column.title for column in table.columns]
        head = self._height(table.title, "caption") + self._row_height(table, spans, titles, "header")
        paged = len(table.rows) <= _LONGEST_PAGED_TABLE
        heights = [self._row_height(table, spans, row, "body") for row in table.rows] if paged else []
        whole = head + sum(heights) + self._height(table.note, "note")
        if table is self.section.blocks[-1]:  # so that the notes do not stand on a page alone
            whole += _GAP + sum(self._height(note, "note") for note in self.section.notes)
        self._keep_together(whole if whole <= 0.75 * self.page_height else self.page_height / 3)
        self._paragraph(table.title, "caption")
        if any(titles):
            self._table_row(table, spans, titles, "header")
        for position, row in enumerate(table.rows):
            self.job.check()
            if paged and self.used + heights[position] > self.page_height:
                self._keep_together(heights[position])
                self._paragraph(f"{table.title} (continued)", "caption")
                self._table_row(table, spans, titles, "header")
            self._table_row(table, spans, row, "body bold" if position in table.bold_rows else "body")

    def _place(self, drawing: ChartBase, first_column: int, first_row: int, span: int = 0) -> None:
        """From a cell, across `span` columns or to the sheet's right edge, to the bottom of the current row."""
        corners = (
            AnchorMarker(first_column - 1, 0, first_row - 1),
            AnchorMarker(first_column - 1 + span if span else len(self.widths), 0, self.row),
        )
        drawing.anchor = TwoCellAnchor("twoCell", *corners)
        self.sheet.add_chart(drawing)

    def _chart(self, chart: Chart) -> None:
        scene = chart_scene(chart)
        if not scene.marks:
            self._paragraph(chart.title, "caption")
            self._paragraph("There is nothing to draw.", "note")
            return
        at_risk = [text_height(series.label, self.widths[0], "bare") for series in scene.at_risk]
        height = self._height(chart.title, "caption") + _CHART_HEIGHT + self._height(chart.note, "note")
        if at_risk:
            height += _HEADER_HEIGHT + sum(at_risk)
        self._keep_together(height)
        self._paragraph(chart.title, "caption")
        self._new_row(_CHART_HEIGHT)
        if not scene.at_risk:
            self._place(draw_chart(chart, scene, self.data), 1, self.row)
            return
        # The x axis is sized so that each tick stands over the middle of the cell with its numbers.
        x_axis, times = scene.x_axis, scene.at_risk[0].x
        steps = (x_axis.high - x_axis.low) / (times[1] - times[0]) if len(times) > 1 else 1.0
        stride = max(1, int((len(self.widths) - 1.6) / steps))
        total, column = sum(self.widths), self.widths[1]
        frame = (self.widths[0] + column / 2) / total, steps * stride * column / total
        self._place(draw_chart(chart, scene, self.data, frame), 1, self.row)
        self._new_row(_HEADER_HEIGHT)
        self._cell(1, 1, "Number at risk", "text", "note", "left")
        for series, height in zip(scene.at_risk, at_risk, strict=True):
            self._new_row(height)
            self._cell(1, 1, series.label, "text", "bare", "left")
            for position, count in enumerate(series.y.tolist()):
                self._cell(2 + position * stride, 1, count, "count", "bare", "center")

    def _forest(self, forest: Forest) -> None:
        """Labels and numbers in cells, and beside them a chart with one interval in each row."""
        scene = forest_scene(forest)
        columns = (Column(""), *(Column(title, scene.format) for title in ("Estimate", "Lower", "Upper")))
        rows = tuple(
            (row.label, "not estimable" if row.estimate is None else row.estimate, row.low, row.high)
            for row in forest.rows
        )
        table, spans = Table(forest.title, columns, rows), (2, 1, 1, 1)
        heights = [self._row_height(table, spans, row, "body") for row in rows]
        fixed = self._height(forest.title, "caption") + _HEADER_HEIGHT + _FOREST_AXIS_HEIGHT
        fixed += self._height(forest.note, "note")
        rows_a_page = max(1, int((self.page_height - fixed) // max(heights, default=1)))
        for start in range(0, len(rows), rows_a_page):
            part = slice(start, start + rows_a_page)
            self._keep_together(fixed + sum(heights[part]))
            self._paragraph(f"{forest.title} (continued)" if start else forest.title, "caption")
            self._table_row(table, spans, [column.title for column in columns], "header")
            first_row = self.row + 1
            for row in rows[part]:
                self._table_row(table, spans, row, "body")
            if any(row.estimate is not None for row in forest.rows[part]):
                self._new_row(_FOREST_AXIS_HEIGHT)
                drawing = draw_forest(scene, part, heights[part], _FOREST_AXIS_HEIGHT, self.data)
                self._place(drawing, sum(spans) + 1, first_row)

    def _dots(self, plot: DotPlot) -> None:
        """Labels and numbers in cells, and between them a chart of the risks and one of their differences."""
        scene = dot_scene(plot)
        room = len(self.widths) - 4
        panels = [room - room // 2, room // 2] if scene.differences else [room]
        legend = "   ".join(f"{dot_shape(place)[0]} {key.label}" for place, key in enumerate(scene.keys))
        titles = ["", legend, "Difference (95% CI)" if scene.differences else "Patients"]
        table = Table(plot.title, (Column(titles[0]), Column(titles[1]), Column(titles[2], "0.0")), ())
        spans, rows = (2, room, 2), [(line.label, None, line.text) for line in scene.lines]
        heights = [self._row_height(table, spans, row, "body") for row in rows]
        words = self._height(plot.title, "caption") + self._height(plot.note, "note")
        self._keep_together(words + _HEADER_HEIGHT + sum(heights) + _FOREST_AXIS_HEIGHT)
        self._paragraph(plot.title, "caption")
        self._table_row(table, spans, titles, "header")
        first_row = self.row + 1
        for row in rows:
            self._table_row(table, spans, row, "body")
        self._new_row(_FOREST_AXIS_HEIGHT)
        self._place(draw_dots(scene, heights, _FOREST_AXIS_HEIGHT, self.data), 3, first_row, panels[0])
        if scene.differences:
            drawing = draw_forest(scene.differences, slice(None), heights, _FOREST_AXIS_HEIGHT, self.data)
            self._place(drawing, 3 + panels[0], first_row, panels[1])

    def _flow(self, diagram: FlowDiagram) -> None:
        """Each box is a heading's cell over a cell of lines, under an arrow. A level fills the sheet's width."""
        scene = flow_scene(diagram)
        edges = np.r_[0, np.cumsum(self.widths)] / sum(self.widths)
        self._keep_together(self._height(diagram.title, "caption") + scene.height * _HEADER_HEIGHT)
        self._paragraph(diagram.title, "caption")
        for level, group in groupby(scene.boxes, lambda placed: placed.level):
            boxes = list(group)
            borders = [int(np.abs(edges - x).argmin()) for x in np.linspace(0, 1, len(boxes) + 1)]
            ends = list(pairwise(borders))
            parts: list[tuple[list[str], CellStyle, Align]] = [
                (["▼" if level else "" for _ in boxes], "note", "center"),
                ([placed.box.heading for placed in boxes], "box heading", "center"),
                (["\n".join(placed.box.lines) for placed in boxes], "box", "indented"),
            ]
            for texts, style, align in parts:
                if any(texts):
                    widths = [sum(self.widths[left:right]) - _INDENT for left, right in ends]
                    self._new_row(max(map(text_height, texts, widths, repeat(style))))
                    for text, (left, right) in zip(texts, ends, strict=True):
                        self._cell(left + 1, right - left, text, "text", style, align)


def _columns_for_picture(block: Block) -> int:
    if isinstance(block, FlowDiagram):  # the first column is about as wide as two others
        branches = len(block.branches)
        return 4 * branches - 1 if branches <= 3 else 3 * branches - 1
    return 10 if isinstance(block, DotPlot) else 0


def _alignment(column: Column, is_first: bool) -> Align:
    if is_first:
        return "left"
    return "indented" if column.format == "text" else "right"


def _text_widths(table: Table) -> list[float]:
    """The width at which each column's text would fit on one line; none for a column of numbers."""
    return [
        max((text_width(str(row[index] or "")) + 1.2 + _INDENT for row in table.rows), default=0.0)
        if column.format == "text"
        else 0.0
        for index, column in enumerate(table.columns)
    ]


def _columns_wanted(table: Table) -> int:
    """Long text in a crowded table gets a second column, while the sheet still fits a portrait page."""
    first, *others = _text_widths(table)
    count = len(table.columns)
    wanted = count + sum(width > 1.5 * _COLUMN_WIDTH for width in others)
    if first > 2 * _LABEL_WIDTH:
        wanted += 1
    return wanted if count > _MOST_PORTRAIT_COLUMNS else min(wanted, _MOST_PORTRAIT_COLUMNS)


def _unbreakable_width(table: Table) -> float:
    """Of the widest number, which Excel would otherwise show as ####, or word of a title."""
    words = [word for column in table.columns[1:] for word in column.title.replace("-", "- ").split()]
    widths = [min(text_width(word, "header"), 11) for word in words]
    widths += [
        text_width(as_text(cell, column.format)[:24])
        for row in table.rows
        for cell, column in zip(row, table.columns, strict=True)
        if column.format != "text" and not isinstance(cell, str)
    ]
    return max(widths, default=0.0) + 1.2
