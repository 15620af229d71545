"""The scene of a `FlowDiagram`, drawn."""

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainter

from trialtool.report.content import FlowDiagram
from trialtool.report.flow_scene import flow_scene
from trialtool_ui.theme import Theme
from trialtool_ui.views.figure import CENTRE, LEFT, Figure, Key, line_pen


class FlowFigure(Figure):
    def __init__(self, diagram: FlowDiagram, theme: Theme) -> None:
        super().__init__(theme, diagram.title, 0)
        for side in ("left", "bottom"):
            self.plotItem.hideAxis(side)
        self.show_block(diagram)

    def show_block(self, diagram: FlowDiagram) -> None:
        self.drawn = flow_scene(diagram)
        self.plot_height = int(self.line * self.drawn.height) + 4
        self.box.setRange(xRange=(0, 1), yRange=(-self.drawn.height, 0), padding=0)
        self.fit()

    def margins(self) -> tuple[int, int, int]:
        return 0, 0, 0

    def annotate(self, painter: QPainter, area: QRectF) -> None:
        pen = line_pen(self.theme.muted, width=1)
        for arrow in self.drawn.arrows:
            points = [self.place(x, -y) for x, y in arrow]
            painter.setPen(pen)
            painter.drawPolyline(points)
            self.draw_mark(painter, Key("", QColor(self.theme.muted), "t"), points[-1] - QPointF(0, 4), 8)
        plain, bold = self.font(), self.font()
        bold.setBold(True)
        for placed in self.drawn.boxes:
            frame = QRectF(self.place(placed.left, -placed.top), self.place(placed.right, -placed.bottom))
            painter.setPen(pen)
            painter.drawRoundedRect(frame, 4, 4)
            for number, text in enumerate((placed.box.heading, *placed.box.lines)):
                top = self.place(0, -placed.text_top - number).y()
                painter.setFont(plain if number else bold)
                box = QRectF(frame.left() + 10, top, frame.width() - 20, self.line)
                self.write(painter, box, text, LEFT if number else CENTRE)
        painter.setFont(plain)

    def values_at(self, point: QPointF) -> str:
        for placed in self.drawn.boxes:
            if placed.left <= point.x() <= placed.right and placed.top <= -point.y() <= placed.bottom:
                return "\n".join((placed.box.heading, *placed.box.lines))
        return ""
