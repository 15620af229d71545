"""Charts and forest plots as native Excel charts."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from openpyxl.chart import BarChart, LineChart, Reference, ScatterChart
from openpyxl.chart.axis import ChartLines, NumericAxis, TextAxis
from openpyxl.chart.data_source import AxDataSource, NumDataSource, NumFmt, NumRef, StrRef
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

from trialtool.report.content import PALETTE, Chart, Forest, Series
from trialtool.report.render.excel_cells import printable, put
from trialtool.support.arrays import Floats

_EXCEL_DAY_OF_1970, _DAYS_A_MONTH = 25569, 365.25 / 12
_MOST_VERTICES = 1500  # finer than a printed chart can show
_EMU_A_POINT = 12700


class ChartData:
    """The sheet that the charts draw from, a column for each list of values."""

    def __init__(self, sheet: Worksheet) -> None:
        self.sheet, self.column = sheet, 0

    @property
    def is_empty(self) -> bool:
        return self.column == 0

    def add(self, title: str, values: Floats | Sequence[str]) -> str:
        self.column += 1
        put(self.sheet, 2, self.column, title)
        for row, value in enumerate(values, 3):
            if isinstance(value, str):
                put(self.sheet, row, self.column, value)
            elif math.isfinite(value):
                self.sheet.cell(row, self.column, float(value))
        return str(Reference(self.sheet, self.column, 3, self.column, 2 + max(len(values), 1)))

    def numbers(self, title: str, values: Floats) -> NumDataSource:
        return NumDataSource(NumRef(self.add(title, values)))


def x_extent(chart: Chart) -> tuple[float, float]:
    values = [_outline(series)[0] for series in (*chart.series, *chart.at_risk)]
    return _extent([*values, np.array([guide.value for guide in chart.guides if guide.axis == "x"])])


def draw_chart(chart: Chart, data: ChartData, frame: tuple[float, float] | None = None) -> Any:
    """`frame` is the left edge and width of the plot, as fractions of the chart's width."""
    drawing: Any = _category_chart(chart, data) if chart.x_names else _scatter_chart(chart, data)
    _style_axis(drawing.x_axis, chart.x_label, "b")
    _style_axis(drawing.y_axis, chart.y_label, "l")
    drawing.y_axis.majorGridlines = ChartLines(GraphicalProperties(ln=_line("E6E6E6", 0.5)))
    unnamed = [LegendEntry(index, True) for index, series in enumerate(drawing.series) if series.tx is None]
    drawing.legend = None
    if len(unnamed) < len(drawing.series):
        drawing.legend = Legend("t", unnamed, overlay=False, txPr=_rich_text())
    return _finish(drawing, frame and (frame[0], 0.14, frame[1], 0.69))


def _category_chart(chart: Chart, data: ChartData) -> Any:
    as_points = all(series.kind == "points" for series in chart.series)
    drawing: Any = LineChart() if as_points else BarChart(gapWidth=80)
    heights = [np.array([0.0] * (not as_points) + [guide.value for guide in chart.guides])]
    names = AxDataSource(strRef=StrRef(data.add(chart.title, chart.x_names)))
    for series in chart.series:
        category = np.rint(series.x).astype(np.int64)
        y, low, high = spread = np.full((3, len(chart.x_names)), np.nan)
        for row, values in zip(spread, (series.y, series.low, series.high), strict=True):
            row[category] = np.nan if values is None else values
        bars = ExcelSeries(cat=names, val=data.numbers(series.label, y), invertIfNegative=False)
        bars.spPr = GraphicalProperties(solidFill=_colour(series.colour, pale=series.dashed))
        heights.append(spread.ravel())
        if as_points:
            _mark_points(bars, _colour(series.colour), 7)
        if series.low is not None:
            bars.errBars = _error_bars(data, "y", y - low, high - y, "333333")
        _append(drawing, bars, series.label)
    for guide in chart.guides if as_points else ():
        level = ExcelSeries(
            cat=names, val=data.numbers(guide.label, np.full(len(chart.x_names), guide.value))
        )
        level.spPr, level.marker = GraphicalProperties(ln=_line("555555", 1.0, dashed=True)), Marker("none")
        _append(drawing, level, guide.label)
    drawing.y_axis.crossBetween = "between"
    _scale(drawing.y_axis, *(chart.y_range or _extent(heights)), rounded=not chart.y_range)
    return drawing


def _scatter_chart(chart: Chart, data: ChartData) -> Any:
    drawing: Any = ScatterChart(scatterStyle="lineMarker", varyColors=False)
    shift = _EXCEL_DAY_OF_1970 * chart.x_dates
    heights = [np.array([guide.value for guide in chart.guides if guide.axis == "y"])]
    for series in (series for series in chart.series if len(series.x)):
        x, y = _outline(series)
        heights += [y, *(limit for limit in (series.low, series.high) if limit is not None)]
        colour = _colour(series.colour)
        path = _path(data, series.label or chart.title, x + shift, y, _line(colour, 1.75, series.dashed))
        if series.kind == "points" or len(x) == 1:
            _mark_points(path, colour, 7 if len(x) < 100 else 3)
        _append(drawing, path, series.label)
        if series.low is None or series.high is None:
            continue
        if series.kind in ("line", "step"):
            for limit in (series.low, series.high):
                x, y = _outline(Series("", series.x, limit, series.kind))
                pale = _line(_colour(series.colour, pale=True), 0.75, series.dashed)
                _append(drawing, _path(data, f"{series.label} limit", x + shift, y, pale))
        else:
            tops = _path(data, series.label, series.x + shift, series.y, LineProperties(noFill=True))
            tops.errBars = _error_bars(data, "y", series.y - series.low, series.high - series.y, colour)
            _append(drawing, tops)

    low, high = x_extent(chart)
    x_limits = _scale(drawing.x_axis, low + shift, high + shift, rounded=not (chart.x_dates or chart.at_risk))
    y_limits = _scale(drawing.y_axis, *(chart.y_range or _extent(heights)), rounded=not chart.y_range)
    if chart.x_dates:
        _date_ticks(drawing.x_axis, low, high)
    if chart.at_risk and len(times := chart.at_risk[0].x) > 1:
        drawing.x_axis.majorUnit = float(times[1] - times[0])
    for position, guide in enumerate(chart.guides):
        ends = np.full(2, guide.value + shift * (guide.axis == "x"))
        x, y = (ends, y_limits) if guide.axis == "x" else (x_limits, ends)
        line = _line("555555", 1.0)
        line.prstDash = ("sysDot", "dashDot", "lgDash")[position % 3]
        _append(drawing, _path(data, guide.label, x, y, line), guide.label)
    return drawing


def _date_ticks(axis: NumericAxis, low: float, high: float) -> None:
    """Ticks are evenly spaced, so each stands a little inside the year or month that it names."""
    months = (high - low) / _DAYS_A_MONTH
    if months > 36:
        start, inset, step, pattern = (
            np.datetime64(int(low), "D").astype("M8[Y]"),
            0.8,
            12 * math.ceil(months / 120),
            "yyyy",
        )
    else:
        start, inset, step, pattern = (
            np.datetime64(int(low) - 4, "D").astype("M8[M]"),
            4,
            math.ceil(months / 8),
            "mmm yyyy",
        )
    axis.scaling.min = int(start.astype("M8[D]").astype(np.int64)) + inset + _EXCEL_DAY_OF_1970
    axis.majorUnit, axis.numFmt = step * _DAYS_A_MONTH, NumFmt(pattern, False)


def draw_forest(forest: Forest, part: slice, heights: Sequence[float], axis: float, data: ChartData) -> Any:
    """The rows in `part`, level with sheet rows of these heights, over an axis `axis` points high."""
    drawing: Any = ScatterChart(scatterStyle="lineMarker", varyColors=False)
    null, total = float(forest.ratio), sum(heights)
    values = np.array([(row.estimate, row.low, row.high) for row in forest.rows], dtype=float)
    low, high = _extent([values[values > 0] if forest.ratio else values.ravel(), np.array([null])])
    _style_axis(drawing.x_axis, forest.x_label, "b")
    if forest.ratio:
        low, high = _ratio_axis(drawing, low, high, data)
    else:
        low, high = _scale(drawing.x_axis, low, high, rounded=True, ticks=4)
    drawing.y_axis.scaling.min, drawing.y_axis.scaling.max = 0, total
    drawing.y_axis.delete, drawing.y_axis.majorGridlines, drawing.legend = True, None, None
    _append(drawing, _path(data, forest.title, np.full(2, null), np.array([0, total]), _line("555555", 0.75)))
    levels = total - np.cumsum(heights) + np.array(heights) / 2
    for row, numbers, level in zip(forest.rows[part], values[part], levels, strict=True):
        if row.estimate is not None:
            colour = _colour(row.colour)
            limits = np.clip(numbers[1:], low, high)
            _append(drawing, _path(data, row.label, limits, np.full(2, level), _line(colour, 1.5)))
            point = _path(data, row.label, numbers[:1], np.array([level]), _line(colour, 1.5))
            _mark_points(point, colour, 7)
            _append(drawing, point, row.label)
    return _finish(drawing, (0.05, 0.0, 0.92, total / (total + axis)))


def _ratio_axis(drawing: ScatterChart, low: float, high: float, data: ChartData) -> tuple[float, float]:
    """A log axis whose ticks are labelled points, since LibreOffice marks powers of ten alone."""
    first, last = np.clip([math.floor(math.log2(low)), math.ceil(math.log2(high))], [-4, 1], [-1, 4]).tolist()
    axis = drawing.x_axis
    low, high = 2 ** (first - 0.1), 2 ** (last + 0.1)
    axis.scaling.logBase, axis.scaling.min, axis.scaling.max = 2, low, high
    axis.majorTickMark, axis.numFmt = None, NumFmt('" "', False)
    for power in range(first, last + 1):
        if last - first < 6 or power % 2 == 0:
            name = f"{2.0**power:g}"
            tick = _path(data, name, np.array([2.0**power]), np.zeros(1), LineProperties(noFill=True))
            tick.marker = Marker("plus", 4, GraphicalProperties(ln=_line("808080", 0.75)))
            tick.dLbls = DataLabelList(dLblPos="b", showSerName=True, txPr=_rich_text())
            tick.dLbls.showVal = tick.dLbls.showCatName = tick.dLbls.showLegendKey = False
            tick.dLbls.showPercent = tick.dLbls.showBubbleSize = False
            _append(drawing, tick, name)
    return low, high


def _outline(series: Series) -> tuple[Floats, Floats]:
    """The vertices that draw a series: Excel's scatter charts have neither steps nor bars."""
    x, y = np.asarray(series.x, float), np.asarray(series.y, float)
    if len(x) > _MOST_VERTICES and np.all(np.diff(x) >= 0) and series.kind in ("line", "step"):
        kept = np.unique(np.searchsorted(x, np.linspace(x[0], x[-1], _MOST_VERTICES), side="right") - 1)
        x, y = x[np.union1d([0], kept)], y[np.union1d([0], kept)]
    if series.kind == "step":
        return np.repeat(x, 2)[1:], np.repeat(y, 2)[:-1]
    if series.kind == "bars":
        half = (np.diff(x).min() if len(x) > 1 else 1.0) / 2
        return (x[:, None] + half * np.array([-1, -1, 1, 1])).ravel(), np.outer(y, [0, 1, 1, 0]).ravel()
    return x, y


def _extent(arrays: Sequence[Floats]) -> tuple[float, float]:
    values = np.concatenate(arrays)
    values = values[np.isfinite(values)]
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 1.0)
    return (low, high) if high - low > 1e-9 * abs(high) else (low, low + 1)


def _scale(axis: NumericAxis, low: float, high: float, rounded: bool, ticks: int = 7) -> Floats:
    if rounded:
        power = 10.0 ** math.floor(math.log10((high - low) / ticks))
        step = next(size * power for size in (1, 2, 5, 10) if size * power * ticks >= (high - low) * 0.999)
        low, high = round(math.floor(low / step) * step, 12), round(math.ceil(high / step) * step, 12)
        axis.majorUnit = step
        if step < 1 and low < 0:  # or rounding shows the tick at 0 as 2.8E-17
            axis.numFmt = NumFmt("0." + "0" * -math.floor(math.log10(step) + 1e-9), False)
    axis.scaling.min, axis.scaling.max = low, high
    return np.array([low, high])


def _colour(position: int, pale: bool = False) -> str:
    colour = PALETTE[position % len(PALETTE)][1:]
    return bytes((part + 255) // 2 for part in bytes.fromhex(colour)).hex().upper() if pale else colour


def _line(colour: str, points: float, dashed: bool = False) -> LineProperties:
    return LineProperties(
        int(points * _EMU_A_POINT), solidFill=colour, prstDash="dash" if dashed else "solid"
    )


def _path(data: ChartData, title: str, x: Floats, y: Floats, line: LineProperties) -> XYSeries:
    # With a blank among the x values, Excel would plot against 1, 2, 3, ...
    known = np.isfinite(x)
    x, y = np.where(known, x, x[known][0] if known.any() else 1.0), np.where(known, y, np.nan)
    path = XYSeries(
        xVal=AxDataSource(NumRef(data.add(f"{title}: x", x))), yVal=data.numbers(f"{title}: y", y)
    )
    path.spPr, path.marker, path.smooth = GraphicalProperties(ln=line), Marker("none"), False
    return path


def _mark_points(path: ExcelSeries, colour: str, size: int) -> None:
    path.marker = Marker("circle", size, GraphicalProperties(solidFill=colour, ln=_line(colour, 0.5)))
    path.spPr = GraphicalProperties(solidFill=colour, ln=LineProperties(noFill=True))


def _error_bars(data: ChartData, direction: Any, below: Floats, above: Floats, colour: str) -> ErrorBars:
    minus, plus = data.numbers("Below", below), data.numbers("Above", above)
    look = GraphicalProperties(ln=_line(colour, 1.0))
    return ErrorBars(direction, "both", "cust", noEndCap=False, plus=plus, minus=minus, spPr=look)


def _append(drawing: Any, series: ExcelSeries, label: str = "") -> None:
    series.idx = series.order = len(drawing.series)
    series.tx = SeriesLabel(v=printable(label)[:250]) if label else None
    drawing.series.append(series)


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


def _finish(drawing: Any, plot: tuple[float, float, float, float] | None) -> Any:
    """`plot` fixes the left, top, width and height of the area inside the axes."""
    drawing.roundedCorners = False
    drawing.graphical_properties = GraphicalProperties(noFill=True, ln=LineProperties(noFill=True))
    drawing.plot_area.spPr = GraphicalProperties(noFill=True)
    if plot:
        left, top, width, height = plot
        drawing.layout = Layout(ManualLayout("inner", "edge", "edge", x=left, y=top, w=width, h=height))
    return drawing
