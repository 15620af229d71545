"""A `Chart`: lines, steps, points and bars, with bands, guides and numbers at risk."""

import math
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QGraphicsPathItem

from trialtool.report.content import Chart, Series
from trialtool.support.arrays import Floats
from trialtool_ui.theme import Theme
from trialtool_ui.views.figure import CENTRE, LEFT, RIGHT, Figure, Key, Stroke, faded, line_pen

_MOST_POINTS = 500  # of a curve: about one for each pixel or two
_EPOCH = date(1970, 1, 1)


class DateAxis(pg.AxisItem):  # type: ignore[misc]
    """Days from 1970, ticked on the first of a month. Plain dates have no time zone, unlike pyqtgraph's."""

    def __init__(self) -> None:
        super().__init__("bottom")

    def tickValues(self, low: float, high: float, size: float) -> list[tuple[float, list[float]]]:
        wanted = (high - low) / 30.44 / max(size / 90, 1)
        if wanted < 0.3:
            step = math.ceil(wanted * 40) or 1
            return [(0, list(range(math.ceil(low), math.floor(high) + 1, step)))]
        step = next((n for n in (1, 2, 3, 6, 12, 24, 60, 120) if n >= wanted), 12 * math.ceil(wanted / 12))
        months = np.arange(int(low / 30.44) // step - 1, int(high / 30.44) // step + 2) * step
        days = months.astype("datetime64[M]").astype("datetime64[D]").astype(np.float64)
        return [(step, days[(days >= low) & (days <= high)].tolist())]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        pattern = "%Y" if spacing >= 12 else "%b %Y" if spacing else "%Y-%m-%d"
        return [as_date(value).strftime(pattern) for value in values]


class NumberAxis(pg.AxisItem):  # type: ignore[misc]
    def tickSpacing(self, low: float, high: float, size: float) -> list[tuple[float, float]]:
        if high <= low:
            return []
        wanted = (high - low) / max(size / (80 if self.orientation == "bottom" else 36), 2)
        power = 10 ** math.floor(math.log10(wanted))
        return [(next(step * power for step in (1, 2, 5, 10) if step * power >= wanted), 0)]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        return [f"{value:z,.{max(0, -math.floor(math.log10(spacing) + 1e-9))}f}" for value in values]


def as_date(days: float) -> date:
    return _EPOCH + timedelta(days=min(max(round(days), -700_000), 2_900_000))


class ChartFigure(Figure):
    def __init__(self, chart: Chart, theme: Theme) -> None:
        axes = {"bottom": DateAxis() if chart.x_dates else NumberAxis("bottom"), "left": NumberAxis("left")}
        super().__init__(theme, chart.title, 280, axes)
        self.show_block(chart)

    def show_block(self, chart: Chart) -> None:
        self.chart = chart
        self.plotItem.clear()
        self.name_axis("bottom", chart.x_label)
        self.name_axis("left", chart.y_label)
        drawn = [drawable(series) for series in chart.series]
        bars = [series for series in drawn if series.kind == "bars" and len(series.x)]
        gaps = np.diff(np.unique(np.concatenate([np.empty(0), *(series.x for series in bars)])))
        slot = float(min(gaps, default=1.0))
        self._set_ranges(drawn, slot / 2 if bars else 0.0)
        for series in drawn:
            if not len(series.x):
                continue
            if series.kind == "bars":
                self._add_bars(series, bars, slot)
            elif series.kind == "points":
                self._add_points(series)
            else:
                self._add_curve(series)
        keys = {series.label: self._key(series) for series in reversed(chart.series) if series.label}
        self.keys = [keys[name] for name in dict.fromkeys(series.label for series in chart.series) if name]
        self.fit()
        self.viewport().update()

    def _key(self, series: Series) -> Key:
        mark = {"points": "o", "bars": "bar"}.get(series.kind, "dashed" if series.dashed else "line")
        colour = self.theme.series(series.colour)
        return Key(series.label, faded(colour, 0.45) if mark == "bar" and series.dashed else colour, mark)

    def _add_curve(self, series: Series) -> None:
        colour = self.theme.series(series.colour)

        def corners(y: Floats) -> tuple[Floats, Floats]:
            if series.kind == "step":
                return np.repeat(series.x, 2)[1:], np.repeat(y, 2)[:-1]
            return series.x, y

        if series.low is not None and series.high is not None:
            (x, low), (_, high) = corners(self._inside(series.low)), corners(self._inside(series.high))
            known = np.isfinite(low) & np.isfinite(high)
            outline = np.r_[x[known], x[known][::-1]], np.r_[low[known], high[known][::-1]]
            band = QGraphicsPathItem(pg.arrayToQPath(*outline))
            band.setPen(pg.mkPen(None))
            band.setBrush(faded(colour, 0.16))
            band.setZValue(-1)
            self.plotItem.addItem(band)
        pen = line_pen(colour, series.dashed)
        self.plotItem.addItem(Stroke(*corners(series.y), pen))

    def _add_points(self, series: Series) -> None:
        colour = self.theme.series(series.colour)
        self._add_error_bars(series, series.x, colour)
        size = 9 if len(series.x) < 60 else 5
        self.plotItem.addItem(
            pg.ScatterPlotItem(
                series.x, series.y, size=size, brush=colour, pen=None, useCache=False, antialias=True
            )
        )

    def _add_bars(self, series: Series, bars: list[Series], slot: float) -> None:
        """Series that share an x stand side by side."""
        sharing = [other for other in bars if np.isin(other.x, series.x).any()]
        width = slot * (0.7 if self.chart.x_names else 0.92) / len(sharing)
        x = series.x + (sharing.index(series) - (len(sharing) - 1) / 2) * width
        brush = self._key(series).colour
        self.plotItem.addItem(
            pg.BarGraphItem(x=x, height=series.y, width=width, brush=brush, pen=pg.mkPen(None))
        )
        self._add_error_bars(series, x, self.theme.text)

    def _add_error_bars(self, series: Series, x: Floats, colour: QColor | str) -> None:
        if series.low is not None and series.high is not None:
            ends = self._inside(np.column_stack([series.low, series.high]).ravel())
            known = np.repeat(~np.isnan(series.low - series.high), 2)
            pen = line_pen(colour, width=1.5)
            self.plotItem.addItem(Stroke(np.repeat(x, 2)[known], ends[known], pen, "pairs"))

    def _inside(self, limits: Floats) -> Floats:
        """Qt's SVG has no clipping, so a limit stops at the axes' edge."""
        low, high = self.box.viewRange()[1]
        return np.clip(limits, float(low), float(high))

    def _set_ranges(self, drawn: list[Series], half_bar: float) -> None:
        chart = self.chart
        xs = [series.x for series in (*drawn, *chart.at_risk)]
        ys = [y for series in drawn for y in (series.y, series.low, series.high) if y is not None]
        for guide in chart.guides:
            (xs if guide.axis == "x" else ys).append(np.array([guide.value]))
        if half_bar:
            ys.append(np.zeros(1))
        low, high = (-0.5, len(chart.x_names) - 0.5) if chart.x_names else _extent(xs)
        loose = any(series.kind == "points" for series in drawn) or any(g.axis == "x" for g in chart.guides)
        pad = 0.0 if chart.x_names else half_bar + (high - low) * (0.04 if loose else 0.0)
        self.box.setXRange(low - (pad if low or half_bar else pad / 4), high + pad, padding=0)
        low, high = chart.y_range or _extent(ys)
        pad = (high - low) * (0.01 if chart.y_range else 0.06)
        self.box.setYRange(low - (pad if low else 0), high + pad, padding=0)
        axis = self.plotItem.getAxis("left")  # left to itself, it changes width after it is first painted
        [(step, _)] = axis.tickSpacing(low, high + pad, self.plot_height - 50)
        numbers = max(map(self.text_width, axis.tickStrings([low, high + pad], 1, step)))
        axis.setWidth(max(numbers, 28) + 10 + axis.label.boundingRect().height())

    def fit(self) -> None:
        names = self.chart.x_names  # pyqtgraph drops a name that has no room
        ticks = [
            (x, self.shortened(name, (self.width() - 90) * 0.85 / len(names))) for x, name in enumerate(names)
        ]
        self.plotItem.getAxis("bottom").setTicks([ticks] if names else None)
        super().fit()

    def margins(self) -> tuple[int, int, int]:
        rows = self.chart.at_risk
        if not rows:
            return 0, 20, 0
        widest = min(max(self.text_width(row.label) for row in rows), 150)
        first = max(self.text_width(f"{row.y.max(initial=0):,.0f}") for row in rows)
        return (
            max(int(widest + first / 2 + 10 - self.plotItem.getAxis("left").fixedWidth), 0),
            20,
            self.line * (len(rows) + 1),
        )

    def annotate(self, painter: QPainter, area: QRectF) -> None:
        for number, guide in enumerate(self.chart.guides):
            place, width = self.place(guide.value, guide.value), self.text_width(guide.label)
            painter.setPen(line_pen(self.theme.muted, dashed=True, width=1))
            if guide.axis == "y":
                if not area.top() <= place.y() <= area.bottom():
                    continue
                painter.drawLine(QPointF(area.left(), place.y()), QPointF(area.right(), place.y()))
                top = place.y() - self.line if place.y() - self.line > area.top() else place.y()
                box = QRectF(area.left() + 8, top, width, self.line)
            else:
                painter.drawLine(QPointF(place.x(), area.top()), QPointF(place.x(), area.bottom()))
                left = place.x() + 5 if place.x() + 5 + width < area.right() else place.x() - 5 - width
                above = sum(other.axis == "x" for other in self.chart.guides[:number])
                box = QRectF(left, area.top() + above * self.line, width, self.line)
            painter.fillRect(box.adjusted(-2, 2, 2, -2), faded(QColor(self.theme.card), 0.75 if width else 0))
            self.write(painter, box, guide.label, RIGHT, self.theme.muted)
        if self.chart.at_risk:
            self._write_at_risk(painter, area)

    def _write_at_risk(self, painter: QPainter, area: QRectF) -> None:
        top = self.height() - self.line * (len(self.chart.at_risk) + 1)
        self.write(painter, QRectF(0, top, 200, self.line), "Number at risk", LEFT, self.theme.muted)
        for row in self.chart.at_risk:
            top += self.line
            colour = self.theme.series(row.colour)
            room = area.left() - self.text_width(f"{row.y.max(initial=0):,.0f}") / 2 - 6
            self.write(painter, QRectF(0, top, room, self.line), row.label, LEFT, colour)
            for x, count in zip(row.x, row.y, strict=True):
                box = QRectF(self.place(x, 0).x() - 50, top, 100, self.line)
                self.write(painter, box, f"{count:,.0f}", CENTRE)

    def values_at(self, point: QPointF) -> str:
        x, lines = point.x(), []
        reach = 14 * self.box.viewPixelSize()[0]
        for series in self.chart.series:
            if not len(series.x):
                continue
            nearest = int(np.argmin(np.nan_to_num(np.abs(series.x - x), nan=np.inf)))
            if series.kind == "step":
                nearest = int(np.searchsorted(series.x, x, side="right")) - 1
            if series.kind == "points" and abs(series.x[nearest] - x) > reach:
                continue
            if series.kind in ("line", "step") and not series.x.min() <= x <= series.x.max():
                continue
            text = f"{series.label or self.chart.y_label}: {_number(series.y[nearest])}"
            if series.low is not None and series.high is not None:
                text += f" ({_number(series.low[nearest])} to {_number(series.high[nearest])})"
            lines.append((self._x_text(x if series.kind == "step" else series.x[nearest]), text))
        places = dict.fromkeys(place for place, _ in lines)
        return "\n".join(row for place in places for row in (place, *(t for p, t in lines if p == place)))

    def _x_text(self, x: float) -> str:
        chart = self.chart
        if chart.x_names:
            return chart.x_names[min(max(round(x), 0), len(chart.x_names) - 1)]
        return str(as_date(x)) if chart.x_dates else f"{chart.x_label}: {_number(x)}"


def _number(value: float) -> str:
    if not math.isfinite(value):
        return "none"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:z.3g}"


def _extent(arrays: list[Floats]) -> tuple[float, float]:
    values = np.concatenate([np.empty(0), *arrays])
    values = values[np.isfinite(values)]
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 1.0)
    return (low, high) if high > low else (low - 0.5, high + 0.5)


def drawable(series: Series) -> Series:
    """The finite points. Of a long curve, those where it has moved by a pixel or so since the last."""
    rows = np.flatnonzero(np.isfinite(series.x) & np.isfinite(series.y))
    if series.kind in ("line", "step") and len(rows) > _MOST_POINTS:
        moves = sum(np.abs(np.diff(v[rows])) / (np.ptp(v[rows]) or 1) for v in (series.x, series.y))
        travelled = np.r_[0, np.cumsum(moves)]
        _, firsts = np.unique(np.floor(travelled * _MOST_POINTS / 2), return_index=True)
        rows = rows[np.union1d(firsts, [len(rows) - 1])]
    return replace(
        series,
        x=series.x[rows].astype(np.float64),
        y=series.y[rows].astype(np.float64),
        low=None if series.low is None else series.low[rows],
        high=None if series.high is None else series.high[rows],
    )
