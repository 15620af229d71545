"""The scene of a `Chart`, drawn: lines, markers and bars, with bands, guides and numbers at risk."""

import math
from collections.abc import Iterator

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QGraphicsPathItem

from trialtool.report.axes import Tick, as_date
from trialtool.report.content import Chart, Guide
from trialtool.report.scene import SCREEN_VERTICES, Bars, Mark, Markers, Polyline, Spread, chart_scene
from trialtool_ui.theme import Theme
from trialtool_ui.views.figure import CENTRE, LEFT, Figure, Key, Stroke, faded, line_pen


class ChartFigure(Figure):
    def __init__(self, chart: Chart, theme: Theme) -> None:
        super().__init__(theme, chart.title, 280)
        self.show_block(chart)

    def show_block(self, chart: Chart) -> None:
        self.chart, self.drawn = chart, chart_scene(chart, SCREEN_VERTICES)
        self.plotItem.clear()
        self._set_axes()
        for mark in self.drawn.marks:
            if isinstance(mark, Bars):
                self._add_bars(mark)
            elif isinstance(mark, Markers):
                self._add_markers(mark)
            else:
                self._add_line(mark)
        self.keys = [self._key(mark) for mark in self.drawn.marks if mark.label]
        self.fit()

    def _set_axes(self) -> None:
        x_axis, y_axis = self.drawn.x_axis, self.drawn.y_axis
        self.name_axis("bottom", x_axis.label)
        self.name_axis("left", y_axis.label)
        top = y_axis.high + 0.01 * (y_axis.high - y_axis.low)  # so that a line along it keeps its width
        self.box.setRange(xRange=(x_axis.low, x_axis.high), yRange=(y_axis.low, top), padding=0)
        self.gridlines = [tick.value for tick in y_axis.ticks]
        left = self.plotItem.getAxis("left")
        left.setTicks([[(tick.value, tick.label) for tick in y_axis.ticks]])
        # Left to itself, it changes width after it is first painted.
        widest = max(self.text_width(tick.label) for tick in y_axis.ticks)
        left.setWidth(max(widest, 28) + 10 + left.label.boundingRect().height())

    def _key(self, mark: Mark) -> Key:
        colour = self.theme.series(mark.colour)
        if isinstance(mark, Bars):
            return Key(mark.label, faded(colour, 0.45) if mark.pale else colour, "bar")
        if isinstance(mark, Markers):
            return Key(mark.label, colour, "o")
        return Key(mark.label, colour, "dashed" if mark.dashed else "line")

    def _add_line(self, line: Polyline) -> None:
        colour = self.theme.series(line.colour)
        if band := line.band:
            outline = np.r_[band.x, band.x[::-1]], np.r_[band.low, band.high[::-1]]
            area = QGraphicsPathItem(pg.arrayToQPath(*outline))
            area.setPen(pg.mkPen(None))
            area.setBrush(faded(colour, 0.16))
            area.setZValue(-1)
            self.plotItem.addItem(area)
        self.plotItem.addItem(Stroke(line.x, line.y, line_pen(colour, line.dashed)))

    def _add_markers(self, markers: Markers) -> None:
        colour, size = self.theme.series(markers.colour), 5 if markers.small else 9
        self._add_error_bars(markers.error_bars, colour)
        self.plotItem.addItem(
            pg.ScatterPlotItem(
                markers.x, markers.y, size=size, brush=colour, pen=None, useCache=False, antialias=True
            )
        )

    def _add_bars(self, bars: Bars) -> None:
        brush = self._key(bars).colour
        self.plotItem.addItem(
            pg.BarGraphItem(x=bars.x, height=bars.y, width=bars.width, brush=brush, pen=pg.mkPen(None))
        )
        self._add_error_bars(bars.error_bars, self.theme.text)

    def _add_error_bars(self, spread: Spread | None, colour: QColor | str) -> None:
        if spread:
            ends = np.column_stack([spread.low, spread.high]).ravel()
            self.plotItem.addItem(Stroke(np.repeat(spread.x, 2), ends, line_pen(colour, width=1.5), "pairs"))

    def fit(self) -> None:
        ticks = self.drawn.x_axis.ticks
        if self.chart.x_names:  # every name must show, if only in part
            room = (self.width() - 90) / len(ticks) - 12
            ticks = tuple(Tick(tick.value, self.shortened(tick.label, room)) for tick in ticks)
        self.tick_bottom(ticks)
        super().fit()

    def margins(self) -> tuple[int, int, int]:
        rows, ticks = self.drawn.at_risk, self.drawn.x_axis.ticks
        right = max([20, *(self.text_width(guide.label) + 8 for guide in self._labelled_guides("y"))])
        if self.chart.x_dates and ticks:  # the last label may stand at the very end
            right = max(right, self.text_width(ticks[-1].label) // 2)
        if not rows:
            return 0, right, 0
        widest_name = min(max(self.text_width(row.label) for row in rows), 190)
        widest_count = max(self.text_width(f"{row.y.max(initial=0):,.0f}") for row in rows)
        left = widest_name + widest_count / 2 + 10 - self.plotItem.getAxis("left").fixedWidth
        return max(int(left), 0), right, self.line * (len(rows) + 1)

    def headroom(self) -> int:
        return self.line if self._labelled_guides("x") else 0

    def _labelled_guides(self, axis: str) -> list[Guide]:
        """The highest value first."""
        guides = (guide for guide in self.drawn.guides if guide.axis == axis and guide.label)
        return sorted(guides, key=lambda guide: -guide.value)

    def guide_labels(self, area: QRectF) -> Iterator[tuple[str, QRectF]]:
        """Above the axes and to their right, where they cover no data. One that would touch another gives way."""
        left, top = float(self.width()), -math.inf
        for guide in self._labelled_guides("x"):
            width = self.text_width(guide.label)
            left = min(self.place(guide.value, 0).x() - width / 2, left - width - 8)
            yield guide.label, QRectF(left, area.top() - self.line, width, self.line)
        for guide in self._labelled_guides("y"):
            top = max(self.place(0, guide.value).y() - self.line / 2, top + self.line)
            yield guide.label, QRectF(area.right() + 5, top, self.text_width(guide.label), self.line)

    def annotate(self, painter: QPainter, area: QRectF) -> None:
        painter.setPen(line_pen(self.theme.muted, dashed=True, width=1))
        for guide in self.drawn.guides:
            place = self.place(guide.value, guide.value)
            if guide.axis == "y":
                painter.drawLine(QPointF(area.left(), place.y()), QPointF(area.right(), place.y()))
            else:
                painter.drawLine(QPointF(place.x(), area.top()), QPointF(place.x(), area.bottom()))
        for text, box in self.guide_labels(area):
            self.write(painter, box, text, LEFT, self.theme.muted)
        if self.drawn.at_risk:
            self._write_at_risk(painter, area)

    def _write_at_risk(self, painter: QPainter, area: QRectF) -> None:
        top = self.height() - self.line * (len(self.drawn.at_risk) + 1)
        self.write(painter, QRectF(0, top, 200, self.line), "Number at risk", LEFT, self.theme.muted)
        for row in self.drawn.at_risk:
            top += self.line
            colour = self.theme.series(row.colour)
            room = area.left() - self.text_width(f"{row.y.max(initial=0):,.0f}") / 2 - 6
            self.write(painter, QRectF(0, top, room, self.line), row.label, LEFT, colour)
            for x, count in zip(row.x, row.y, strict=True):
                box = QRectF(self.place(x, 0).x() - 50, top, 100, self.line)
                self.write(painter, box, f"{count:,.0f}", CENTRE)

    def values_at(self, point: QPointF) -> str:
        x = point.x()
        lines: dict[str, list[str]] = {}  # under the text of their x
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
            place = self._x_text(x if series.kind == "step" else series.x[nearest])
            lines.setdefault(place, []).append(text)
        return "\n".join("\n".join([place, *texts]) for place, texts in lines.items())

    def _x_text(self, x: float) -> str:
        chart = self.chart
        if chart.x_names:
            return chart.x_names[min(max(round(x), 0), len(chart.x_names) - 1)]
        return str(as_date(x)) if chart.x_dates else f"{chart.x_label}: {_number(x)}"


def _number(value: float) -> str:
    if not math.isfinite(value):
        return "none"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:z.3g}"
