"""Tables and scenes as the plain values that the templates in typst/ draw. Positions are fractions of a plot."""

import heapq
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any, assert_never

import numpy as np

from trialtool.report.axes import Axis
from trialtool.report.content import PALETTE, Block, Chart, DotPlot, FlowDiagram, Forest, Table, as_text
from trialtool.report.scene import (
    Bars,
    ChartScene,
    ForestLine,
    Mark,
    Markers,
    Polyline,
    chart_scene,
    dot_scene,
    forest_scene,
)
from trialtool.support.arrays import Floats

Drawn = dict[str, Any]
_MEASURED = 6  # of a column's longest texts, the widest of which sets its width
_LONGEST_WORD = 24  # characters that a column must make room for, where a word is long enough to be broken
_BROKEN_FROM = 32  # as in style.typ
_PARAGRAPH = 1500  # a cell of more characters may run on to the next page
_SHAPES = 5  # along a curve
_FAR = 100.0  # plots away: a point beyond it is clipped all the same


def drawn(block: Block) -> Drawn:
    """Raises AssertionError for a kind of block that has no drawing."""
    if isinstance(block, Table):
        values = _table(block)
    elif isinstance(block, Chart):
        values = _chart(block)
    elif isinstance(block, Forest):
        values = _forest(block)
    elif isinstance(block, DotPlot):
        values = _dots(block)
    elif isinstance(block, FlowDiagram):
        levels = [[asdict(box) for box in level] for level in zip(*block.branches, strict=True)]
        values = {"kind": "flow", "first": asdict(block.first), "levels": levels}
    else:
        assert_never(block)
    return values | {"note": block.note}


def _table(table: Table) -> Drawn:
    rows = [
        [as_text(cell, column.format) for cell, column in zip(row, table.columns, strict=True)]
        for row in table.rows
    ]
    is_headed = any(column.title for column in table.columns)
    columns = []
    for index, column in enumerate(table.columns):
        cells = {row[index] for row in rows}
        columns.append(
            {
                "title": column.title,
                "numeric": index > 0 and column.format != "text",
                "is_limit": column.title.startswith(("Lower", "Upper")),
                "bold": index == 0 and not is_headed,
                "longest": _longest(cells),
                "words": _longest(_words(cells)),
                "title_words": _words([column.title.replace("-", "- ")]),
            }
        )
    has_paragraphs = any(len(cell) > _PARAGRAPH for row in rows for cell in row)
    return {
        "kind": "table",
        "columns": columns,
        "rows": rows,
        "bold_rows": table.bold_rows,
        "has_paragraphs": has_paragraphs,
    }


def _words(texts: Iterable[str]) -> list[str]:
    words = {word for text in texts for word in text.split()}
    return sorted(word[:_LONGEST_WORD] if len(word) >= _BROKEN_FROM else word for word in words)


def _longest(texts: Iterable[str]) -> list[str]:
    return heapq.nlargest(_MEASURED, sorted(texts), key=len)


def _colour(position: int) -> str:
    return PALETTE[position % len(PALETTE)]


def _axis(axis: Axis, wraps: bool = False) -> Drawn:
    ticks = [{"at": axis.fraction(tick.value), "label": tick.label} for tick in axis.ticks]
    return {"label": axis.label, "ticks": ticks, "wraps": wraps}


def _along(axis: Axis, values: Floats) -> Floats:
    """For a chart's axes, which are linear."""
    fractions: Floats = (values - axis.low) / (axis.high - axis.low)
    return fractions.clip(-_FAR, _FAR).round(4)


def _points(scene: ChartScene, x: Floats, *heights: Floats) -> Any:
    columns = _along(scene.x_axis, x), *(_along(scene.y_axis, y) for y in heights)
    return np.column_stack(columns).tolist()


def _chart(chart: Chart) -> Drawn:
    scene = chart_scene(chart)
    guides = []
    for guide in scene.guides:
        if guide.axis == "x":
            ends = [(scene.x_axis.fraction(guide.value), end) for end in (0.0, 1.0)]
        else:
            ends = [(end, scene.y_axis.fraction(guide.value)) for end in (0.0, 1.0)]
        guides.append({"label": guide.label, "points": ends})
    at_risk = [
        {
            "label": row.label,
            "counts": [
                (scene.x_axis.fraction(time), as_text(count, "count"))
                for time, count in zip(row.x.tolist(), row.y.tolist(), strict=True)
            ],
        }
        for row in scene.at_risk
    ]
    return {
        "kind": "chart",
        "x": _axis(scene.x_axis, wraps=bool(chart.x_names)),
        "y": _axis(scene.y_axis),
        "marks": [_mark(mark, scene) for mark in scene.marks],
        "tall": bool(scene.at_risk) or _has_twins(scene),
        "guides": guides,
        "at_risk": at_risk,
        "censored": [
            {"colour": _colour(each.colour), "points": _points(scene, each.x, each.y)}
            for each in scene.censored
        ],
    }


def _mark(mark: Mark, scene: ChartScene) -> Drawn:
    """Its `rank` among the colours of its kind chooses a shape or a fill."""
    colours = list(dict.fromkeys(each.colour for each in scene.marks if type(each) is type(mark)))
    values: Drawn = {"label": mark.label, "colour": _colour(mark.colour), "rank": colours.index(mark.colour)}
    if isinstance(mark, Polyline):
        if band := mark.band:
            values["band"] = _points(scene, np.r_[band.x, band.x[::-1]], np.r_[band.low, band.high[::-1]])
        # Ticks hide dashes, and twins need them to differ from each other, so there shapes alone tell the arms.
        by_shape_alone = bool(scene.censored) or _has_twins(scene)
        if by_shape_alone or _is_one_of_several(mark, scene):
            values["shapes"] = _shapes(mark, scene)
        alike = [each.colour for each in _lines(scene) if each.dashed == mark.dashed]
        dash = 0 if by_shape_alone else list(dict.fromkeys(alike)).index(mark.colour)
        points = _points(scene, mark.x, mark.y)
        return values | {"kind": "line", "points": points, "dashed": mark.dashed, "dash": dash}
    if errors := mark.error_bars:
        values["errors"] = _points(scene, errors.x, errors.low, errors.high)
    if isinstance(mark, Markers):
        return values | {"kind": "markers", "points": _points(scene, mark.x, mark.y), "small": mark.small}
    if isinstance(mark, Bars):
        width = mark.width / (scene.x_axis.high - scene.x_axis.low)
        bars = _points(scene, mark.x, np.zeros(len(mark.x)), mark.y)
        return values | {"kind": "bars", "bars": bars, "width": width, "pale": mark.pale}
    assert_never(mark)


def _lines(scene: ChartScene) -> list[Polyline]:
    return [mark for mark in scene.marks if isinstance(mark, Polyline)]


def _has_twins(scene: ChartScene) -> bool:
    """Whether several colours each have a solid line and a dashed one, as imputed and observed curves do."""
    solid = {line.colour for line in _lines(scene) if not line.dashed}
    return len(solid & {line.colour for line in _lines(scene) if line.dashed}) > 1


def _is_one_of_several(line: Polyline, scene: ChartScene) -> bool:
    """Of three or more named lines with no points of their own, which dashes alone would not keep apart."""
    named = [each for each in _lines(scene) if each.label]
    return line in named and len(named) > 2 and len(_lines(scene)) == len(scene.marks)


def _shapes(line: Polyline, scene: ChartScene) -> Any:
    """Staggered, so that those of lines which run together do not hide each other."""
    lines = _lines(scene)
    shares = (np.arange(1, _SHAPES + 1) - (lines.index(line) + 0.5) / len(lines) * 0.8) / _SHAPES
    x: Floats = line.x[0] + shares * (line.x[-1] - line.x[0])
    return _points(scene, x, np.interp(x, line.x, line.y))


def _forest(forest: Forest) -> Drawn:
    scene = forest_scene(forest)
    return {
        "kind": "forest",
        "heading": "Estimate (95% CI)",
        "axis": _axis(scene.axis),
        "no_effect": scene.axis.fraction(scene.no_effect),
        "rows": [_interval(line, scene.axis) for line in scene.lines],
    }


def _dots(plot: DotPlot) -> Drawn:
    scene = dot_scene(plot)
    rows: list[Drawn] = [
        {
            "label": line.label,
            "text": line.text,
            "risks": [None if risk is None else scene.axis.fraction(risk) for risk in line.risks],
        }
        for line in scene.lines
    ]
    differences = None
    if forest := scene.differences:
        differences = {"axis": _axis(forest.axis), "no_effect": forest.axis.fraction(forest.no_effect)}
        for row, line in zip(rows, forest.lines, strict=True):
            row["difference"] = _interval(line, forest.axis)
    return {
        "kind": "dots",
        "heading": "Difference (95% CI)" if differences else "Patients",
        "axis": _axis(scene.axis),
        "keys": [
            {"label": key.label, "colour": _colour(key.colour), "rank": key.colour} for key in scene.keys
        ],
        "differences": differences,
        "rows": rows,
    }


def _interval(line: ForestLine, axis: Axis) -> Drawn:
    return {
        "label": line.label,
        "text": line.text,
        "colour": _colour(line.colour),
        "estimate": None if line.estimate is None else axis.fraction(line.estimate),
        "interval": [axis.fraction(end) for end in line.interval] if line.interval else None,
        "cut_off": line.cut_off,
    }
