"""A chart or a forest plot worked out to its axes and vertices, so that a renderer has only to draw it.

Coordinates are in the data's units. A renderer chooses fonts, line widths and the look of each colour.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from trialtool.report.axes import (
    Axis,
    category_axis,
    date_axis,
    extent,
    number_axis,
    ratio_axis,
    roomy_axis,
    widened,
)
from trialtool.report.content import (
    NEUTRAL,
    Chart,
    DotPlot,
    Forest,
    ForestRow,
    Format,
    Guide,
    Series,
    as_text,
)
from trialtool.support.arrays import Floats, Ints

# Of a curve, enough for a screen and for paper.
SCREEN_VERTICES, PRINT_VERTICES = 500, 1500
_MOST_LARGE_MARKERS = 60
_ARROW_INSET = 0.02  # as a share of the axis


@dataclass(frozen=True, eq=False)
class Spread:
    """From `low` to `high` at each `x`, within the y axis: the edges of a band, or error bars."""

    x: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True, eq=False)
class Polyline:
    """Straight from vertex to vertex: a step curve has a vertex at each corner."""

    label: str  # empty: not in the legend
    colour: int
    x: Floats
    y: Floats
    dashed: bool
    band: Spread | None


@dataclass(frozen=True, eq=False)
class Markers:
    label: str
    colour: int
    x: Floats
    y: Floats
    small: bool
    error_bars: Spread | None


@dataclass(frozen=True, eq=False)
class Bars:
    """Each is centred on `x`, and rises from 0 to `y`."""

    label: str
    colour: int
    x: Floats
    y: Floats
    width: float
    pale: bool
    error_bars: Spread | None


Mark = Polyline | Markers | Bars


@dataclass(frozen=True, eq=False)
class ChartScene:
    x_axis: Axis
    y_axis: Axis
    marks: tuple[Mark, ...]  # in the order of drawing and of the legend; every vertex is finite
    guides: tuple[Guide, ...]  # those within the axes
    at_risk: tuple[Series, ...]  # their times are ticks of the x axis
    censored: tuple[Series, ...]


@dataclass(frozen=True)
class ForestLine:
    """A row, moved within the axis. An end of the interval that was cut off is drawn as an arrow."""

    label: str
    text: str  # the true numbers, written out
    colour: int
    estimate: float | None = None
    interval: tuple[float, float] | None = None
    cut_off: tuple[bool, bool] = (False, False)


@dataclass(frozen=True)
class ForestScene:
    axis: Axis
    no_effect: float
    format: Format
    lines: tuple[ForestLine, ...]


@dataclass(frozen=True)
class DotKey:
    label: str
    colour: int
    filled: bool  # so that the arms differ in greyscale too


@dataclass(frozen=True)
class DotLine:
    label: str
    risks: tuple[float | None, ...]  # for each key
    text: str  # the difference or, with one group, its risk


@dataclass(frozen=True)
class DotScene:
    """In percent. The differences are a forest plot with a line for each of `lines`, to the right of the dots."""

    axis: Axis
    keys: tuple[DotKey, ...]
    lines: tuple[DotLine, ...]
    differences: ForestScene | None


def chart_scene(chart: Chart, most_vertices: int = PRINT_VERTICES) -> ChartScene:
    """A longer curve is thinned to about `most_vertices`, before its steps are given their corners."""
    pieces = [piece for series in chart.series for piece in _finite_pieces(series, most_vertices)]
    bars = [piece for piece in pieces if piece.kind == "bars"]
    slot = 1.0 if chart.x_names else _closest_gap(bars)
    x_axis, y_axis = _x_axis(chart, pieces, slot), _y_axis(chart, pieces)
    marks: list[Mark] = []
    in_legend = set()
    for piece in pieces:
        mark: Mark
        if piece.kind == "bars":
            mark = _bars(piece, bars, slot * (0.7 if chart.x_names else 0.92), y_axis)
        elif piece.kind == "points" or len(piece.x) == 1:
            small = len(piece.x) >= _MOST_LARGE_MARKERS
            mark = Markers(piece.label, piece.colour, piece.x, piece.y, small, _spread(piece, y_axis))
        else:
            mark = _polyline(piece, y_axis)
        marks.append(replace(mark, label="") if mark.label in in_legend else mark)
        in_legend.add(mark.label)
    axes = {"x": x_axis, "y": y_axis}
    guides = (guide for guide in chart.guides if 0 <= axes[guide.axis].fraction(guide.value) <= 1)
    return ChartScene(x_axis, y_axis, tuple(marks), tuple(guides), chart.at_risk, chart.censored)


def _finite_pieces(series: Series, most_vertices: int) -> Iterator[Series]:
    """The series without its unknown points. A curve breaks at them, rather than bridge the gap."""
    rows = np.flatnonzero(np.isfinite(series.x) & np.isfinite(series.y))
    if not len(rows):
        return
    runs = [rows]
    if series.kind in ("line", "step"):
        unbroken = np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1)
        runs = [_thinned(series, run, most_vertices) for run in unbroken]
    for run in runs:
        yield replace(
            series,
            x=series.x[run].astype(np.float64),
            y=series.y[run].astype(np.float64),
            low=None if series.low is None else series.low[run],
            high=None if series.high is None else series.high[run],
        )


def _thinned(series: Series, rows: Ints, most_vertices: int) -> Ints:
    """The rows at which the curve has moved by 2 / `most_vertices` of its width or height since the last."""
    if len(rows) <= most_vertices:
        return rows
    moves = sum(
        np.abs(np.diff(values[rows])) / (np.ptp(values[rows]) or 1) for values in (series.x, series.y)
    )
    travelled = np.r_[0, np.cumsum(moves)]
    _, firsts = np.unique(np.floor(travelled * most_vertices / 2), return_index=True)
    return rows[np.union1d(firsts, [len(rows) - 1])]


def _closest_gap(bars: Sequence[Series]) -> float:
    centres = np.unique(np.concatenate([np.empty(0), *(series.x for series in bars)]))
    return float(min(np.diff(centres), default=1.0))


def _guide_values(chart: Chart, axis: str) -> Floats:
    return np.array([guide.value for guide in chart.guides if guide.axis == axis], np.float64)


def _x_axis(chart: Chart, pieces: Sequence[Series], slot: float) -> Axis:
    if chart.x_names:
        return category_axis(chart.x_label, chart.x_names)
    guides = _guide_values(chart, "x")
    values = [guides, *(series.x for series in (*pieces, *chart.at_risk))]
    values += [piece.x + side for piece in pieces if piece.kind == "bars" for side in (-slot / 2, slot / 2)]
    low, high = extent(np.round(each, 12) for each in values)
    if len(guides) or any(piece.kind == "points" for piece in pieces):
        low, high = widened(low, high)
    if chart.x_dates:
        return date_axis(chart.x_label, low, high)
    step = None
    if chart.at_risk and len(times := chart.at_risk[0].x) > 1:
        step = float(times[1] - times[0])
    return number_axis(chart.x_label, low, high, step)


def _y_axis(chart: Chart, pieces: Sequence[Series]) -> Axis:
    if chart.y_range:
        return number_axis(chart.y_label, *extent([np.array(chart.y_range, np.float64)]))
    values = [_guide_values(chart, "y")]
    values += [y for piece in pieces for y in (piece.y, piece.low, piece.high) if y is not None]
    if any(piece.kind == "bars" for piece in pieces):
        values.append(np.zeros(1))
    return roomy_axis(chart.y_label, *extent(values))


def _spread(series: Series, y_axis: Axis) -> Spread | None:
    if series.low is None or series.high is None:
        return None
    known = ~(np.isnan(series.low) | np.isnan(series.high))
    if not known.any():
        return None
    low, high = (np.clip(limit[known], y_axis.low, y_axis.high) for limit in (series.low, series.high))
    return Spread(series.x[known], low, high)


def _polyline(series: Series, y_axis: Axis) -> Polyline:
    if series.kind == "step":
        series = _corners(series)
    return Polyline(series.label, series.colour, series.x, series.y, series.dashed, _spread(series, y_axis))


def _corners(steps: Series) -> Series:
    """Each height holds until the next x."""

    def held(heights: Floats) -> Floats:
        return np.repeat(heights, 2)[:-1]

    return replace(
        steps,
        kind="line",
        x=np.repeat(steps.x, 2)[1:],
        y=held(steps.y),
        low=None if steps.low is None else held(steps.low),
        high=None if steps.high is None else held(steps.high),
    )


def _bars(series: Series, all_bars: Sequence[Series], room: float, y_axis: Axis) -> Bars:
    """Series that share an x stand side by side, in `room` between them."""
    sharing = [other for other in all_bars if np.isin(other.x, series.x).any()]
    width = room / len(sharing)
    moved = replace(series, x=series.x + (sharing.index(series) - (len(sharing) - 1) / 2) * width)
    return Bars(series.label, series.colour, moved.x, moved.y, width, series.dashed, _spread(moved, y_axis))


def forest_scene(forest: Forest) -> ForestScene:
    values = np.array([(row.estimate, row.low, row.high) for row in forest.rows], np.float64).ravel()
    axis = ratio_axis(forest.x_label, values)
    return ForestScene(axis, 1.0, "0.00", tuple(_forest_line(row, axis, "0.00") for row in forest.rows))


def _forest_line(row: ForestRow, axis: Axis, format: Format) -> ForestLine:
    if row.estimate is None or math.isnan(row.estimate):
        return ForestLine(row.label, "not estimable", row.colour)
    text, estimate = as_text(row.estimate, format), _within(axis, row.estimate)
    if row.low is None or row.high is None or math.isnan(row.low) or math.isnan(row.high):
        return ForestLine(row.label, text, row.colour, estimate)
    text += f" ({as_text(row.low, format)} to {as_text(row.high, format)})"
    low, high = _within(axis, row.low), _within(axis, row.high)
    return ForestLine(row.label, text, row.colour, estimate, (low, high), (low > row.low, high < row.high))


def _within(axis: Axis, value: float) -> float:
    """A value beyond the axis stops just short of its end, where a mark can still be seen whole."""
    if value < axis.low:
        return axis.value_at(_ARROW_INSET)
    if value > axis.high:
        return axis.value_at(1 - _ARROW_INSET)
    return value


def dot_scene(plot: DotPlot) -> DotScene:
    risks = 100 * np.array([row.risks for row in plot.rows], np.float64)
    axis = roomy_axis("Patients, %", *extent([risks.ravel(), np.zeros(1)]))
    keys = tuple(DotKey(arm, plot.colours[place], place == 0) for place, arm in enumerate(plot.arms))
    differences = None
    if len(plot.arms) == 1 or not plot.with_differences:
        texts = [" / ".join(as_text(risk, "percent") for risk in row.risks) for row in plot.rows]
    else:
        points = 100 * np.array([(row.difference, row.low, row.high) for row in plot.rows], np.float64)
        across = roomy_axis("Difference, % points", *extent([points.ravel(), np.zeros(1)]))
        rows = (
            ForestRow(row.label, estimate, low, high, NEUTRAL)
            for row, (estimate, low, high) in zip(plot.rows, points.tolist(), strict=True)
        )
        differences = ForestScene(across, 0.0, "0.0", tuple(_forest_line(row, across, "0.0") for row in rows))
        texts = [line.text for line in differences.lines]
    lines = (
        DotLine(row.label, tuple(None if math.isnan(risk) else risk for risk in each), text)
        for row, each, text in zip(plot.rows, risks.tolist(), texts, strict=True)
    )
    return DotScene(axis, keys, tuple(lines), differences)
