"""The scene of a `Forest`, drawn: a row for each estimate, with its interval also written out."""

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter

from trialtool.report.axes import Tick
from trialtool.report.content import Forest
from trialtool.report.scene import forest_scene
from trialtool_ui.theme import Theme
from trialtool_ui.views.figure import LEFT, RIGHT, Figure, Key, line_pen

_ARROWS = "t3", "t2"  # pyqtgraph's triangles that point left and right


class ForestFigure(Figure):
    """x runs from 0 to 1 along the axis, and y counts the rows down from 0."""

    def __init__(self, forest: Forest, theme: Theme) -> None:
        super().__init__(theme, forest.title, 0)
        self.plotItem.hideAxis("left")
        self.show_block(forest)

    def show_block(self, forest: Forest) -> None:
        self.drawn = forest_scene(forest)
        rows = len(self.drawn.lines)
        self.plot_height = (self.line + 10) * rows + 48
        self.name_axis("bottom", self.drawn.axis.label)
        self.box.setRange(xRange=(0, 1), yRange=(0.5 - rows, 0.5), padding=0)
        self.fit()

    def fit(self) -> None:
        axis = self.drawn.axis
        self.tick_bottom([Tick(axis.fraction(tick.value), tick.label) for tick in axis.ticks])
        super().fit()

    def margins(self) -> tuple[int, int, int]:
        left = max((self.text_width(line.label) for line in self.drawn.lines), default=0)
        right = max((self.text_width(line.text) for line in self.drawn.lines), default=0)
        return min(left, int(self.width() * 0.42)) + 16, min(right, int(self.width() * 0.3)) + 16, 0

    def annotate(self, painter: QPainter, area: QRectF) -> None:
        x = self._point(self.drawn.no_effect, 0).x()
        painter.setPen(line_pen(self.theme.muted, dashed=True, width=1))
        painter.drawLine(QPointF(x, area.top()), QPointF(x, area.bottom()))
        for row, line in enumerate(self.drawn.lines):
            top = self.place(0, -row).y() - self.line / 2
            self.write(painter, QRectF(0, top, area.left() - 12, self.line), line.label, LEFT)
            box = QRectF(area.right() + 8, top, self.width() - area.right() - 10, self.line)
            self.write(painter, box, line.text, RIGHT)
            colour = self.theme.series(line.colour)
            if line.interval:
                ends = [self._point(value, row) for value in line.interval]
                painter.setPen(line_pen(colour))
                painter.drawLine(*ends)
                for end, cut_off, arrow in zip(ends, line.cut_off, _ARROWS, strict=True):
                    if cut_off:
                        self.draw_mark(painter, Key("", colour, arrow), end)
            if line.estimate is not None:
                self.draw_mark(painter, Key("", colour, "s"), self._point(line.estimate, row))

    def values_at(self, point: QPointF) -> str:
        row = round(-point.y())
        if not 0 <= row < len(self.drawn.lines):
            return ""
        line = self.drawn.lines[row]
        return f"{line.label}\n{self.drawn.axis.label}: {line.text}"

    def _point(self, value: float, row: int) -> QPointF:
        return self.place(self.drawn.axis.fraction(value), -row)
