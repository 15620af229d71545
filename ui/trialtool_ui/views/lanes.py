"""The swimmer plot."""

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainter

from trialtool.report.axes import as_date, date_axis, number_axis, widened
from trialtool_ui.swimmer import Swimmer
from trialtool_ui.theme import Theme
from trialtool_ui.views.figure import LEFT, Figure, Key, faded, line_pen


class SwimmerFigure(Figure):
    def __init__(self, swimmer: Swimmer, theme: Theme) -> None:
        super().__init__(theme, swimmer.title, 360)
        self.name_axis("left", "Patients")
        self.plotItem.getAxis("left").setStyle(showValues=False, tickLength=0)
        self._relapse, self._death = (
            Key("Relapse", QColor(theme.text), "ring"),
            Key("Death", QColor(theme.text), "x"),
        )
        self.show_block(swimmer)

    def show_block(self, swimmer: Swimmer) -> None:
        self.swimmer = swimmer
        low, high = swimmer.x_range
        limits = widened(low, max(high, low + 1e-3), 0.015)
        if swimmer.cutoff is None:
            self.axis = number_axis("Years since entry", *limits)
        else:
            self.axis = date_axis("Date", *limits)
        self.name_axis("bottom", self.axis.label)
        self.box.setRange(
            xRange=(self.axis.low, self.axis.high), yRange=(-swimmer.positions - 0.5, 1.5), padding=0
        )
        self.keys = [Key(name, self.theme.series(each), "line") for name, each in swimmer.colours.items()]
        self.keys += [self._relapse, self._death]
        self.fit()

    def fit(self) -> None:
        self.tick_bottom(self.axis.ticks)
        super().fit()

    def annotate(self, painter: QPainter, area: QRectF) -> None:
        swimmer = self.swimmer
        if swimmer.cutoff is not None:
            x = self.place(swimmer.cutoff, 0).x()
            later = QRectF(x, area.top(), area.right() - x, area.height())
            painter.fillRect(later, faded(QColor(self.theme.muted), 0.09))
            painter.setPen(line_pen(self.theme.muted, dashed=True, width=1))
            painter.drawLine(later.topLeft(), later.bottomLeft())
            text = f"Cut-off {as_date(swimmer.cutoff)}"
            if later.width() > self.text_width(text) + 12:
                self.write(
                    painter,
                    QRectF(x + 6, area.top() + 2, later.width(), self.line),
                    text,
                    LEFT,
                    self.theme.muted,
                )
        for lane in swimmer.lanes:
            painter.setPen(line_pen(faded(self.keys[lane.arm].colour, 0.85), width=2.5))
            painter.drawLine(self.place(lane.start, -lane.position), self.place(lane.end, -lane.position))
        for lane in swimmer.lanes:
            for time in lane.relapses:
                self.draw_mark(painter, self._relapse, self.place(time, -lane.position), 6)
            if lane.died:
                self.draw_mark(painter, self._death, self.place(lane.end, -lane.position))

    def values_at(self, point: QPointF) -> str:
        def when(time: float) -> str:
            return f"{time:.2f} years" if self.swimmer.cutoff is None else str(as_date(time))

        for lane in self.swimmer.lanes:
            if lane.position == round(-point.y()):
                lines = [f"Patient {lane.id} ({self.keys[lane.arm].label})"]
                if self.swimmer.cutoff is not None:
                    lines.append(f"Entered: {when(lane.start)}")
                lines += [f"Relapsed: {when(time)}" for time in lane.relapses[:12]]
                return "\n".join([*lines, f"{'Died' if lane.died else 'Known alive'}: {when(lane.end)}"])
        return ""
