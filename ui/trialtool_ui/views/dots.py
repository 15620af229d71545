"""The scene of a `DotPlot`, drawn: each arm's risk on the left, and their difference on the right."""

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter

from trialtool.report.axes import Axis
from trialtool.report.content import DotPlot, as_text
from trialtool.report.scene import dot_scene
from trialtool_ui.theme import Theme
from trialtool_ui.views.figure import CENTRE, LEFT, RIGHT, Figure, Key, line_pen

_RISKS, _DIFFERENCES = (0.0, 0.45), (0.55, 1.0)  # where each panel lies along x


class DotFigure(Figure):
    """x runs from 0 to 1 across both panels, and y counts the rows down from 0."""

    def __init__(self, plot: DotPlot, theme: Theme) -> None:
        super().__init__(theme, plot.title, 0)
        for side in ("left", "bottom"):
            self.plotItem.hideAxis(side)
        self.show_block(plot)

    def show_block(self, plot: DotPlot) -> None:
        self.drawn = dot_scene(plot)
        self.keys = [
            Key(key.label, self.theme.series(key.colour), "o" if key.filled else "ring")
            for key in self.drawn.keys
        ]
        rows = len(self.drawn.lines)
        self.plot_height = (self.line + 4) * rows + 4
        self.box.setRange(xRange=(0, 1), yRange=(0.5 - rows, 0.5), padding=0)
        self.fit()

    def margins(self) -> tuple[int, int, int]:
        left = max((self.text_width(line.label) for line in self.drawn.lines), default=0)
        right = max((self.text_width(line.text) for line in self.drawn.lines), default=0)
        return min(left, int(self.width() * 0.32)) + 16, right + 22, 2 * self.line + 6

    def annotate(self, painter: QPainter, area: QRectF) -> None:
        scene, differences = self.drawn, self.drawn.differences
        risks = _RISKS if differences else (0.0, 1.0)
        for row, line in enumerate(scene.lines):
            y = self.place(0, -row).y()
            painter.setPen(line_pen(self.theme.border, width=0.6))
            painter.drawLine(QPointF(area.left(), y), QPointF(area.right(), y))
            self.write(painter, QRectF(0, y - self.line / 2, area.left() - 12, self.line), line.label, LEFT)
            box = QRectF(area.right() + 8, y - self.line / 2, self.width() - area.right() - 10, self.line)
            self.write(painter, box, line.text, RIGHT)
            for key, risk in reversed(list(zip(self.keys, line.risks, strict=True))):
                if risk is not None:
                    self.draw_mark(painter, key, self._point(scene.axis, risks, risk, row))
        self._draw_axis(painter, area, scene.axis, risks)
        if differences is None:
            return
        axis = differences.axis
        self._draw_axis(painter, area, axis, _DIFFERENCES)
        x = self._point(axis, _DIFFERENCES, differences.no_effect, 0).x()
        painter.setPen(line_pen(self.theme.muted, dashed=True, width=1))
        painter.drawLine(QPointF(x, area.top()), QPointF(x, area.bottom()))
        for row, difference in enumerate(differences.lines):
            colour = self.theme.series(difference.colour)
            if difference.interval:
                painter.setPen(line_pen(colour))
                painter.drawLine(*(self._point(axis, _DIFFERENCES, end, row) for end in difference.interval))
            if difference.estimate is not None:
                self.draw_mark(
                    painter,
                    Key("", colour, "s"),
                    self._point(axis, _DIFFERENCES, difference.estimate, row),
                    8,
                )

    def values_at(self, point: QPointF) -> str:
        row = round(-point.y())
        if not 0 <= row < len(self.drawn.lines):
            return ""
        line = self.drawn.lines[row]
        risks = zip(self.keys, line.risks, strict=True)
        texts = [
            line.label,
            *(f"{key.label}: {as_text(risk, '0.0')}%" for key, risk in risks if risk is not None),
        ]
        if differences := self.drawn.differences:
            texts.append(f"{differences.axis.label}: {line.text}")
        return "\n".join(texts)

    def _draw_axis(self, painter: QPainter, area: QRectF, axis: Axis, panel: tuple[float, float]) -> None:
        left, right = (self.place(end, 0).x() for end in panel)
        pen, bottom = line_pen(self.theme.field_border, width=1), area.bottom()
        crowded = sum(self.text_width(tick.label) + 8 for tick in axis.ticks) > right - left
        for tick in axis.ticks:
            x = self._point(axis, panel, tick.value, 0).x()
            painter.setPen(pen)
            painter.drawLine(QPointF(x, bottom), QPointF(x, bottom + 4))
            if not crowded or round(tick.value / (axis.step or 1)) % 2 == 0:
                self.write(
                    painter, QRectF(x - 30, bottom + 4, 60, self.line), tick.label, CENTRE, self.theme.muted
                )
        painter.setPen(pen)
        painter.drawLine(QPointF(left, bottom), QPointF(right, bottom))
        box = QRectF(left - 30, bottom + 4 + self.line, right - left + 60, self.line)
        self.write(painter, box, axis.label, CENTRE, self.theme.muted)

    def _point(self, axis: Axis, panel: tuple[float, float], value: float, row: int) -> QPointF:
        return self.place(panel[0] + axis.fraction(value) * (panel[1] - panel[0]), -row)
