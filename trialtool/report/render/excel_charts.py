"""The scenes of charts and forest plots, drawn as native Excel charts."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from openpyxl.chart import BarChart, LineChart, Reference, ScatterChart
from openpyxl.chart.axis import ChartLines, NumericAxis, TextAxis
from openpyxl.chart.data_source import (
    AxDataSource,
    NumData,
    NumDataSource,
    NumFmt,
    NumRef,
    StrData,
    StrRef,
    StrVal,
)
from openpyxl.chart.error_bar import ErrorBars
from openpyxl.chart.label import DataLabelList
from openpyxl.chart.layout import Layout, ManualLayout
from openpyxl.chart.legend import Legend, LegendEntry
from openpyxl.chart.marker import Marker
from openpyxl.chart.series import Series as ExcelSeries
from openpyxl.chart.series import SeriesLabel, XYSeries
from openpyxl.chart.shapes import GraphicalProperties
from openpyxl.chart.text import RichText, Text
from openpyxl.chart.title import Title
from openpyxl.drawing.line import LineProperties
from openpyxl.drawing.text import CharacterProperties, Paragraph, ParagraphProperties, RegularTextRun
from openpyxl.worksheet.worksheet import Worksheet
from openpyxl.xml.functions import Element, SubElement

from trialtool.report.axes import Axis, decimals
from trialtool.report.content import PALETTE, Chart
from trialtool.report.render.excel_cells import printable, put
from trialtool.report.scene import Bars, ChartScene, DotScene, ForestScene, Mark, Markers, Polyline
from trialtool.support.arrays import Floats

_EXCEL_DAY_OF_1970 = 25569
_EMU_A_POINT = 12700
_GUIDE_DASHES: tuple[Any, ...] = ("sysDot", "dashDot", "lgDash")


class ChartData:
    """The sheet that the charts draw from, a column for each list of values.

    A chart holds a copy of its values too, which is all that Protected View and previews draw from.
    """

    def __init__(self, sheet: Worksheet) -> None:
        self.sheet, self.column = sheet, 0

    @property
    def is_empty(self) -> bool:
        return self.column == 0

    def _add(self, title: str, values: Floats | Sequence[str]) -> str:
        self.column += 1
        put(self.sheet, 2, self.column, title)
        for row, value in enumerate(values, 3):
            if isinstance(value, str):
                put(self.sheet, row, self.column, value)
            elif math.isfinite(value):
                self.sheet.cell(row, self.column, float(value))
        return str(Reference(self.sheet, self.column, 3, self.column, 2 + max(len(values), 1)))

    def numbers(self, title: str, values: Floats) -> NumDataSource:
        return NumDataSource(self.reference(title, values))

    def reference(self, title: str, values: Floats) -> NumRef:
        return NumRef(self._add(title, values), numCache=_NumberCache(values))

    def names(self, title: str, names: Sequence[str]) -> StrRef:
        points = [StrVal(index, printable(name)) for index, name in enumerate(names)]
        return StrRef(self._add(title, names), StrData(len(names), points))


class _NumberCache(NumData):
    """Writes its own XML: an openpyxl object for each point would double a workbook's time."""

    def __init__(self, values: Floats) -> None:
        super().__init__()
        self._values = values

    def to_tree(self, tagname: Any = None, idx: Any = None, namespace: Any = None) -> Any:
        cache: Any = Element("numCache")
        SubElement(cache, "formatCode").text = "General"
        SubElement(cache, "ptCount", val=str(max(len(self._values), 1)))
        for index, value in enumerate(self._values.tolist()):
            if math.isfinite(value):
                SubElement(SubElement(cache, "pt", idx=str(index)), "v").text = f"{value:.16g}"
        return cache


def draw_chart(
    chart: Chart, scene: ChartScene, data: ChartData, frame: tuple[float, float] | None = None
) -> Any:
    """`frame` is the left edge and width of the plot, as fractions of the chart's width."""
    draw = _category_chart if chart.x_names else _scatter_chart
    drawing = draw(chart, scene, data)
    _style_axis(drawing.y_axis, scene.y_axis.label, "l")
    _scale(drawing.y_axis, scene.y_axis)
    drawing.y_axis.majorGridlines = ChartLines(GraphicalProperties(ln=_line("E6E6E6", 0.5)))
    # A series with data labels has a name only so that it can be written beside its point.
    hidden = [series.idx for series in _all_series(drawing) if series.tx is None or series.dLbls]
    drawing.legend = None
    if len(hidden) < len(_all_series(drawing)):
        entries = [LegendEntry(index, delete=True) for index in hidden]
        drawing.legend = Legend("t", entries, overlay=False, txPr=_rich_text())
    if frame:
        _fix_plot_area(drawing, left=frame[0], top=0.14, width=frame[1], height=0.69)
    return _without_frame(drawing)


def _category_chart(chart: Chart, scene: ChartScene, data: ChartData) -> Any:
    """Excel itself sets bars side by side here, so each value goes to the category that it is nearest."""
    names = AxDataSource(strRef=data.names(chart.title, chart.x_names))

    def by_category(x: Floats, values: Floats) -> Floats:
        placed = np.full(len(chart.x_names), np.nan)
        placed[np.rint(x).astype(np.int64)] = values
        return placed

    def series_of(mark: Mark) -> ExcelSeries:
        y, colour = by_category(mark.x, mark.y), _colour(mark.colour)
        series = ExcelSeries(cat=names, val=data.numbers(mark.label, y), invertIfNegative=False, smooth=False)
        if isinstance(mark, Polyline):
            _mark_line(series, _line(colour, 1.75, mark.dashed))
            return series
        if isinstance(mark, Bars):
            series.spPr = GraphicalProperties(solidFill=_colour(mark.colour, mark.pale))
        else:
            _mark_points(series, colour, 7)
        if spread := mark.error_bars:
            low, high = by_category(spread.x, spread.low), by_category(spread.x, spread.high)
            series.errBars = _error_bars(data, y - low, high - y, "333333")
        return series

    bars, lines = BarChart(gapWidth=80), LineChart()
    for mark in scene.marks:
        if isinstance(mark, Bars):
            _append(bars, series_of(mark), mark.label)
        else:
            _append(lines, series_of(mark), mark.label)
    for guide in scene.guides:
        if guide.axis == "y":
            heights = np.full(len(chart.x_names), guide.value)
            level = ExcelSeries(cat=names, val=data.numbers(guide.label, heights))
            _mark_line(level, _line("555555", 1.0, dashed=True))
            _append(lines, level, guide.label)
    drawing: Any = bars if bars.series else lines
    if bars.series and lines.series:
        drawing += lines
        for position, series in enumerate(_all_series(drawing)):
            series.idx = series.order = position
    _style_axis(drawing.x_axis, scene.x_axis.label, "b")
    drawing.y_axis.crossBetween = "between"
    return drawing


def _scatter_chart(chart: Chart, scene: ChartScene, data: ChartData) -> Any:
    drawing: Any = ScatterChart(scatterStyle="lineMarker", varyColors=False)
    origin = _EXCEL_DAY_OF_1970 if chart.x_dates else 0

    def add(title: str, x: Floats, y: Floats, line: LineProperties, label: str = "") -> XYSeries:
        path = _path(data, title or chart.title, x + origin, y, line)
        _append(drawing, path, label)
        return path

    for mark in scene.marks:
        colour = _colour(mark.colour)
        if isinstance(mark, Polyline):
            add(mark.label, mark.x, mark.y, _line(colour, 1.75, mark.dashed), mark.label)
            if mark.band:  # a scatter chart cannot fill an area, so a band is drawn as its edges
                edge = _line(_colour(mark.colour, pale=True), 0.75, mark.dashed)
                for limit in (mark.band.low, mark.band.high):
                    add(f"{mark.label} limit", mark.band.x, limit, edge)
            continue
        if isinstance(mark, Markers):
            points = add(mark.label, mark.x, mark.y, _no_line(), mark.label)
            _mark_points(points, colour, 3 if mark.small else 7)
        else:
            add(mark.label, *_outline(mark), _line(colour, 1.75, dashed=mark.pale), mark.label)
        if spread := mark.error_bars:
            feet = add(f"{mark.label} limit", spread.x, spread.low, _no_line())
            feet.errBars = _error_bars(data, np.zeros(len(spread.x)), spread.high - spread.low, colour)

    x_axis, y_axis = scene.x_axis, scene.y_axis
    for position, guide in enumerate(scene.guides):
        line, level = _line("555555", 1.0), np.full(2, guide.value)
        line.prstDash = _GUIDE_DASHES[position % len(_GUIDE_DASHES)]
        if guide.axis == "x":
            add(guide.label, level, np.array([y_axis.low, y_axis.high]), line, guide.label)
        else:
            add(guide.label, np.array([x_axis.low, x_axis.high]), level, line, guide.label)
    _draw_x_axis(drawing, x_axis, y_axis.low, data, origin)
    return drawing


def _outline(bars: Bars) -> tuple[Floats, Floats]:
    """Up, across and down each bar, since a scatter chart has none."""
    x = bars.x[:, None] + bars.width / 2 * np.array([-1, -1, 1, 1])
    return x.ravel(), np.outer(bars.y, [0, 1, 1, 0]).ravel()


def draw_forest(
    scene: ForestScene, part: slice, heights: Sequence[float], axis_height: float, data: ChartData
) -> Any:
    """The lines in `part`, level with sheet rows of these heights, over an axis. Heights are in points."""
    drawing, levels = _beside_rows(scene.axis, heights, axis_height, data)
    upright = np.full(2, scene.no_effect), np.array([0, sum(heights)])
    _append(drawing, _path(data, "No effect", *upright, _line("555555", 0.75)))
    for line, level in zip(scene.lines[part], levels, strict=True):
        if line.estimate is None:
            continue
        colour = _colour(line.colour)
        if line.interval:
            ends = np.array(line.interval)
            _append(drawing, _path(data, line.label, ends, np.full(2, level), _line(colour, 1.5)))
            for end, cut_off, arrow in zip(line.interval, line.cut_off, "<>", strict=True):
                if cut_off:
                    _write_at(drawing, data, end, level, arrow, "ctr")
        point = _path(data, line.label, np.array([line.estimate]), np.array([level]), _no_line())
        _mark_points(point, colour, 7)
        _append(drawing, point, line.label)
    return _without_frame(drawing)


def dot_shape(place: int) -> tuple[str, Any]:
    """An arm's character in the key, and Excel's name for its marker."""
    shapes = ("●", "circle"), ("◆", "diamond"), ("▲", "triangle"), ("■", "square")
    return shapes[place % len(shapes)]


def draw_dots(scene: DotScene, heights: Sequence[float], axis_height: float, data: ChartData) -> Any:
    """Each arm's risks, level with sheet rows of these heights."""
    drawing, levels = _beside_rows(scene.axis, heights, axis_height, data)
    for place, key in reversed(list(enumerate(scene.keys))):
        risks, colour = np.array([line.risks[place] for line in scene.lines], np.float64), _colour(key.colour)
        known = ~np.isnan(risks)
        points = _path(data, key.label, risks[known], levels[known], _no_line())
        _mark_points(points, colour, 7)
        if place:
            _, shape = dot_shape(place)
            points.marker = Marker(shape, 8, GraphicalProperties(solidFill=colour, ln=_line(colour, 0.5)))
        _append(drawing, points, key.label)
    return _without_frame(drawing)


def _beside_rows(
    axis: Axis, heights: Sequence[float], axis_height: float, data: ChartData
) -> tuple[Any, Floats]:
    """An empty chart over an axis, and the y of the middle of each row."""
    drawing: Any = ScatterChart(scatterStyle="lineMarker", varyColors=False)
    total = sum(heights)
    _draw_x_axis(drawing, axis, 0, data)
    drawing.y_axis.scaling.min, drawing.y_axis.scaling.max = 0, total
    drawing.y_axis.delete, drawing.y_axis.majorGridlines, drawing.legend = True, None, None
    _fix_plot_area(drawing, left=0.05, top=0.0, width=0.92, height=total / (total + axis_height))
    return drawing, total - np.cumsum(heights) + np.array(heights) / 2


def _scale(drawn: NumericAxis, axis: Axis, origin: float = 0) -> None:
    drawn.scaling.min, drawn.scaling.max = axis.low + origin, axis.high + origin
    if axis.logarithmic:
        drawn.scaling.logBase = 2
    if axis.step:
        places = decimals(axis.step)
        drawn.majorUnit, drawn.numFmt = axis.step, NumFmt(f"#,##0.{'0' * places}".rstrip("."), False)


def _draw_x_axis(drawing: Any, axis: Axis, bottom: float, data: ChartData, origin: float = 0) -> None:
    """Excel's own ticks are evenly spaced from the start. Any others, as of dates or ratios, are labelled points."""
    _style_axis(drawing.x_axis, axis.label, "b")
    _scale(drawing.x_axis, axis, origin)
    if axis.step:
        return
    drawing.x_axis.majorTickMark, drawing.x_axis.numFmt = None, NumFmt('" "', False)
    for tick in axis.ticks:
        point = _write_at(drawing, data, tick.value + origin, bottom, tick.label, "b")
        point.marker = Marker("plus", 4, GraphicalProperties(ln=_line("808080", 0.75)))


def _write_at(drawing: ScatterChart, data: ChartData, x: float, y: float, text: str, side: Any) -> XYSeries:
    point = _path(data, text, np.array([x]), np.array([y]), _no_line())
    point.dLbls = DataLabelList(dLblPos=side, showSerName=True, txPr=_rich_text())
    point.dLbls.showVal = point.dLbls.showCatName = point.dLbls.showLegendKey = False
    point.dLbls.showPercent = point.dLbls.showBubbleSize = False
    _append(drawing, point, text)
    return point


def _colour(position: int, pale: bool = False) -> str:
    colour = PALETTE[position % len(PALETTE)][1:]
    if not pale:
        return colour
    halfway_to_white = bytes((part + 255) // 2 for part in bytes.fromhex(colour))
    return halfway_to_white.hex().upper()


def _line(colour: str, points: float, dashed: bool = False) -> LineProperties:
    return LineProperties(
        int(points * _EMU_A_POINT), solidFill=colour, prstDash="dash" if dashed else "solid"
    )


def _no_line() -> LineProperties:
    return LineProperties(noFill=True)


def _path(data: ChartData, title: str, x: Floats, y: Floats, line: LineProperties) -> XYSeries:
    path = XYSeries(xVal=AxDataSource(data.reference(f"{title}: x", x)), yVal=data.numbers(f"{title}: y", y))
    _mark_line(path, line)
    return path


def _mark_line(path: ExcelSeries, line: LineProperties) -> None:
    path.spPr, path.marker, path.smooth = GraphicalProperties(ln=line), Marker("none"), False


def _mark_points(path: ExcelSeries, colour: str, size: int) -> None:
    path.marker = Marker("circle", size, GraphicalProperties(solidFill=colour, ln=_line(colour, 0.5)))
    path.spPr = GraphicalProperties(solidFill=colour, ln=_no_line())


def _error_bars(data: ChartData, below: Floats, above: Floats, colour: str) -> ErrorBars:
    minus, plus = data.numbers("Below", below), data.numbers("Above", above)
    style = GraphicalProperties(ln=_line(colour, 1.0))
    return ErrorBars("y", "both", "cust", noEndCap=False, plus=plus, minus=minus, spPr=style)


def _append(drawing: Any, series: ExcelSeries, label: str = "") -> None:
    series.idx = series.order = len(drawing.series)
    series.tx = SeriesLabel(v=printable(label)[:250]) if label else None
    drawing.series.append(series)


def _all_series(drawing: Any) -> list[Any]:
    """With those of any chart that is laid over it."""
    return [series for layer in drawing._charts for series in layer.series]


@lru_cache(maxsize=256)  # openpyxl is slow to build one, and only reads it
def _rich_text(text: str = "") -> RichText:
    font = CharacterProperties(sz=1000, b=False, solidFill="333333")
    paragraph = Paragraph(ParagraphProperties(defRPr=font), endParaRPr=font)
    paragraph.r = [RegularTextRun(font, printable(text))] if text else []
    return RichText(p=[paragraph])


def _style_axis(axis: NumericAxis | TextAxis, label: str, side: Any) -> None:
    axis.title = Title(Text(rich=_rich_text(label)), overlay=False) if label else None
    axis.delete, axis.axPos, axis.majorGridlines = False, side, None
    axis.majorTickMark, axis.tickLblPos = "out", "low"
    axis.crosses = "min" if isinstance(axis, NumericAxis) else "autoZero"
    axis.txPr, axis.spPr = _rich_text(), GraphicalProperties(ln=_line("808080", 0.75))


def _fix_plot_area(drawing: Any, left: float, top: float, width: float, height: float) -> None:
    """The area inside the axes, in fractions of the whole chart."""
    drawing.layout = Layout(ManualLayout("inner", "edge", "edge", x=left, y=top, w=width, h=height))


def _without_frame(drawing: Any) -> Any:
    drawing.roundedCorners = False
    drawing.graphical_properties = GraphicalProperties(noFill=True, ln=_no_line())
    drawing.plot_area.spPr = GraphicalProperties(noFill=True)
    return drawing
