"""A `Forest`: a row for each estimate, with its interval drawn and written out."""

import math

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter

from trialtool.report.content import Forest, ForestRow, as_text
from trialtool_ui.theme import Theme
from trialtool_ui.views.chart import NumberAxis
from trialtool_ui.views.figure import LEFT, RIGHT, Figure, Key, line_pen

_WIDEST_RATIO = 50.0  # an interval past this ends in an arrow
_RATIO_TICKS = (
    (0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.2, 1.4, 1.7, 2, 2.5),
    (0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 5),
    (0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50),
)


class ForestFigure(Figure):
    def __init__(self, forest: Forest, theme: Theme) -> None:
        super().__init__(theme, forest.title, 0, {"bottom": NumberAxis("bottom")})
        self.plotItem.hideAxis("left")
        self.show_block(forest)

    def show_block(self, forest: Forest) -> None:
        self.forest = forest
        self.plot_height = (self.line + 10) * len(forest.rows) + 48
        self.name_axis("bottom", forest.x_label)
        values = [value for row in forest.rows for value in (row.estimate, row.low, row.high)]
        places = [0.0, *(self._x(value) for value in values if value is not None and math.isfinite(value))]
        pad = 0.08 * (max(places) - min(places)) or 0.5
        self.box.setRange(
            xRange=(min(places) - pad, max(places) + pad), yRange=(0.5 - len(forest.rows), 0.5), padding=0
        )
        ticks = _RATIO_TICKS[_tick_set(min(places), max(places))]
        named = [[(math.log(tick), f"{tick:g}") for tick in ticks]]
        self.plotItem.getAxis("bottom").setTicks(named if forest.ratio else None)
        self.fit()
        self.viewport().update()

    def margins(self) -> tuple[int, int, int]:
        rows = self.forest.rows
        left = max((self.text_width(row.label) for row in rows), default=0)
        right = max((self.text_width(_written(row)) for row in rows), default=0)
        return min(left, int(self.width() * 0.42)) + 16, min(right, int(self.width() * 0.3)) + 16, 0

    def annotate(self, painter: QPainter, area: QRectF) -> None:
        painter.setPen(line_pen(self.theme.muted, dashed=True, width=1))
        painter.drawLine(self.place(0, 0.5), self.place(0, 0.5 - len(self.forest.rows)))
        for number, row in enumerate(self.forest.rows):
            top = self.place(0, -number).y() - self.line / 2
            self.write(painter, QRectF(0, top, area.left() - 12, self.line), row.label, LEFT)
            box = QRectF(area.right() + 8, top, self.width() - area.right() - 10, self.line)
            self.write(painter, box, _written(row), RIGHT)
            if row.estimate is None or not math.isfinite(row.estimate):
                continue
            colour = self.theme.series(row.colour)
            if row.low is not None and row.high is not None and not math.isnan(row.low + row.high):
                ends = [self.place(self._x(value), -number) for value in (row.low, row.high)]
                painter.setPen(line_pen(colour))
                painter.drawLine(*ends)
                for end, value, arrow in zip(ends, (row.low, row.high), ("t3", "t2"), strict=True):
                    if self.forest.ratio and not 1 / _WIDEST_RATIO <= value <= _WIDEST_RATIO:
                        self.draw_mark(painter, Key("", colour, arrow), end)
            self.draw_mark(painter, Key("", colour, "s"), self.place(self._x(row.estimate), -number))

    def values_at(self, point: QPointF) -> str:
        number = round(-point.y())
        if not 0 <= number < len(self.forest.rows):
            return ""
        row = self.forest.rows[number]
        return f"{row.label}\n{self.forest.x_label}: {_written(row)}"

    def _x(self, value: float) -> float:
        if self.forest.ratio:
            return math.log(min(max(value, 1 / _WIDEST_RATIO), _WIDEST_RATIO))
        return min(max(value, -1e6), 1e6)


def _tick_set(low: float, high: float) -> int:
    """The finest set that spans these log ratios without crowding."""
    reach = max(-low, high)
    return 0 if reach < math.log(2.6) and high - low < 1.1 else 1 if reach < math.log(6) else 2


def _written(row: ForestRow) -> str:
    if row.estimate is None:
        return "not estimable"
    estimate, low, high = (as_text(value, "0.00") for value in (row.estimate, row.low, row.high))
    return f"{estimate} ({low} to {high})" if low and high else estimate
