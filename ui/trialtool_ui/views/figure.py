"""What every plot shares: themed axes, a legend, hover values and export."""

import html
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pyqtgraph as pg
from PySide6.QtCore import QBuffer, QEvent, QPointF, QRect, QRectF, QSize, Qt, QTimer
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPen, QResizeEvent, QTransform, QWheelEvent
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QGraphicsPathItem, QGraphicsView, QToolTip

from trialtool.report.axes import Tick
from trialtool.support.arrays import Floats
from trialtool.support.output_kinds import PLOT_STAMP, OutputKind
from trialtool.support.outputs import writing
from trialtool_ui.theme import Theme
from trialtool_ui.widgets import plain_tip

LEFT = Qt.AlignmentFlag.AlignLeft
RIGHT = Qt.AlignmentFlag.AlignRight
CENTRE = Qt.AlignmentFlag.AlignHCenter
_EXPORT_WIDTH = 900
_PNG_SCALE = 3
_SWATCH = 26
_LEFT_AXIS_WIDTH = 70  # about


@dataclass(frozen=True)
class Key:
    """A legend entry. `mark` is "line", "dashed", "bar", "ring" or one of pyqtgraph's symbols."""

    label: str
    colour: QColor
    mark: str


class Stroke(QGraphicsPathItem):
    """A line through data, stroked in pixels. pyqtgraph's own turn into blots in many SVG readers."""

    def __init__(self, x: Floats, y: Floats, pen: QPen, connect: str = "all") -> None:
        super().__init__(pg.arrayToQPath(x, y, connect))
        self.setPen(QPen(Qt.PenStyle.NoPen))
        self._pen = pen

    def paint(self, painter: QPainter, option: object, widget: object = None) -> None:
        path = painter.transform().map(self.path())
        painter.save()
        painter.setTransform(QTransform())
        painter.strokePath(path, self._pen)
        painter.restore()


class Figure(pg.PlotWidget):  # type: ignore[misc]
    """Anything outside the axes is painted as plain text by `annotate`, in the margins kept by `margins`."""

    def __init__(self, theme: Theme, title: str, plot_height: int) -> None:
        super().__init__(background=theme.card, enableMenu=False)
        self.theme, self.plot_height = theme, plot_height
        self.keys: list[Key] = []
        self.gridlines: list[float] = []  # their heights
        self.line = self.fontMetrics().height() + 4
        self.setAccessibleName(title)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setViewportUpdateMode(QGraphicsView.ViewportUpdateMode.FullViewportUpdate)
        self.setCacheMode(QGraphicsView.CacheModeFlag.CacheNone)  # the grid lines are in the background
        self.setAntialiasing(True)
        self.box = self.plotItem.getViewBox()
        self.box.setMouseEnabled(False, False)
        self.box.disableAutoRange()
        self.plotItem.hideButtons()
        for side in ("left", "bottom"):
            axis = self.plotItem.getAxis(side)
            axis.enableAutoSIPrefix(False)
            axis.setPen(line_pen(theme.field_border, width=1))
            axis.setTextPen(theme.muted)
            axis.setStyle(maxTickLevel=0, tickLength=4, tickAlpha=255, tickTextOffset=5)
            axis.setStyle(hideOverlappingLabels=40)  # the pixels by which a label may overhang the axis

    def margins(self) -> tuple[int, int, int]:
        """Room to keep on the left, on the right and below."""
        return 0, 16, 0

    def headroom(self) -> int:
        """Room to keep between the legend and the axes."""
        return 0

    def annotate(self, painter: QPainter, area: QRectF) -> None:
        """Paint around and over the axes' `area`."""

    def values_at(self, point: QPointF) -> str:
        """The hover text for a point in data coordinates."""
        return ""

    def name_axis(self, side: str, text: str) -> None:
        axis = self.plotItem.getAxis(side)
        if side == "left":
            axis.label.setTextWidth(self.plot_height - 40)
        axis.setLabel(f"<center>{html.escape(text)}</center>", color=self.theme.muted)

    def tick_bottom(self, ticks: Sequence[Tick]) -> None:
        """Where the figure is too narrow for every label, only every second or third is written."""
        left, right, _ = self.margins()
        room = max(self.width() - left - right - _LEFT_AXIS_WIDTH, 1)
        wanted = sum(self.text_width(tick.label) + 10 for tick in ticks)
        stride = max(math.ceil(wanted / room), 1)
        labelled = [(tick.value, "" if number % stride else tick.label) for number, tick in enumerate(ticks)]
        self.plotItem.getAxis("bottom").setTicks([labelled])

    def fit(self) -> None:
        """Take the height that the legend and the margins need at this width, and draw again."""
        left, right, below = self.margins()
        places = self._key_places()
        above = self.headroom() + (int(places[-1].y()) + self.line + 8 if places else 8)
        self.plotItem.layout.setContentsMargins(left, above, right, below + 3)
        self.setFixedHeight(above + self.plot_height + below)
        self.viewport().update()

    def text_width(self, text: str) -> int:
        return int(self.fontMetrics().horizontalAdvance(text))

    def shortened(self, text: str, width: float) -> str:
        """From the middle, since labels that begin alike differ at the end."""
        return str(self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, int(width)))

    def write(
        self, painter: QPainter, box: QRectF, text: str, align: Qt.AlignmentFlag, colour: QColor | str = ""
    ) -> None:
        painter.setPen(QColor(colour or self.theme.text))
        text = self.shortened(text, box.width() + 2)
        painter.drawText(box, align | Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextDontClip, text)

    def place(self, x: float, y: float) -> QPointF:
        point: QPointF = self.box.mapViewToScene(QPointF(x, y))
        return point

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        if event and event.size().width() != event.oldSize().width():
            # Later, since a view that is resized while being resized leaves its viewport behind.
            QTimer.singleShot(0, self, self._refit)

    def _refit(self) -> None:
        if not self.closed:
            self.fit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # the page scrolls

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point = self.mapToScene(event.position().toPoint())
        inside = self.box.sceneBoundingRect().contains(point)
        text = self.values_at(self.box.mapSceneToView(point)) if inside else ""
        tip = plain_tip(text).replace("pre-wrap", "pre", 1)
        QToolTip.showText(event.globalPosition().toPoint(), tip, self)

    def leaveEvent(self, event: QEvent) -> None:
        QToolTip.hideText()

    def drawBackground(self, painter: QPainter, exposed: QRectF) -> None:
        super().drawBackground(painter, exposed)
        area = self.box.sceneBoundingRect()
        painter.setPen(line_pen(self.theme.border, width=0.6))
        for height in self.gridlines:
            y = self.place(0, height).y()
            painter.drawLine(QPointF(area.left(), y), QPointF(area.right(), y))

    def drawForeground(self, painter: QPainter, exposed: QRectF) -> None:
        painter.setFont(self.font())
        for key, place in zip(self.keys, self._key_places(), strict=True):
            self.draw_mark(painter, key, place + QPointF(10, self.line / 2))
            room = self.width() - place.x() - _SWATCH
            self.write(painter, QRectF(place.x() + _SWATCH, place.y(), room, self.line), key.label, LEFT)
        self.annotate(painter, self.box.sceneBoundingRect())

    def draw_mark(self, painter: QPainter, key: Key, centre: QPointF, size: int = 9) -> None:
        painter.save()
        painter.translate(centre)
        if key.mark in ("line", "dashed"):
            painter.setPen(line_pen(key.colour, key.mark == "dashed"))
            painter.drawLine(-10, 0, 10, 0)
        elif key.mark == "bar":
            painter.fillRect(QRectF(-6, -6, 12, 12), key.colour)
        else:
            symbol = pg.graphicsItems.ScatterPlotItem.Symbols[key.mark.replace("ring", "o")]
            shape = QTransform.fromScale(size, size).map(symbol)
            painter.fillPath(shape, QColor(self.theme.card) if key.mark == "ring" else key.colour)
            if key.mark == "ring":
                painter.strokePath(shape, line_pen(key.colour, width=1.3))
        painter.restore()

    def _key_places(self) -> list[QPointF]:
        places, x, y = [], 0, 0
        for key in self.keys:
            width = _SWATCH + self.text_width(key.label)
            if x and x + width > self.width():
                x, y = 0, y + self.line
            places.append(QPointF(x, y))
            x += width + 18
        return places

    def save(self, path: Path, force: bool = False) -> None:
        """Write this figure, which must not be on screen, as PNG or SVG under its title."""
        self.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
        self.setFixedWidth(_EXPORT_WIDTH)
        self.fit()
        self.show()
        self.grab()  # the axes learn the size of their text by being painted
        self.plotItem.layout.activate()
        size = QSize(self.width() + 32, self.height() + self.line + 36)
        buffer = QBuffer()
        if path.suffix.casefold() == ".svg":
            drawing = QSvgGenerator()
            drawing.setOutputDevice(buffer)
            drawing.setResolution(self.logicalDpiX())
            drawing.setViewBox(QRect(0, 0, size.width(), size.height()))
            drawing.setDescription(PLOT_STAMP)
            drawing.setTitle(self.accessibleName())
            self._print(QPainter(drawing), size)
        else:
            image = QImage(size * _PNG_SCALE, QImage.Format.Format_RGB32)
            image.setDevicePixelRatio(_PNG_SCALE)
            self._print(QPainter(image), size)
            image.setText("Comment", PLOT_STAMP)
            image.save(buffer, "PNG")  # type: ignore[call-overload]
        with writing(path, OutputKind.PLOT, force=force) as stream:
            stream.write(buffer.data().data())

    def _print(self, painter: QPainter, size: QSize) -> None:
        with painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.fillRect(0, 0, size.width(), size.height(), QColor(self.theme.card))
            self.render(painter, QRectF(16, self.line + 20, self.width(), self.height()), self.rect())
            font = self.font()
            font.setBold(True)
            painter.setFont(font)
            self.write(painter, QRectF(16, 12, self.width(), self.line), self.accessibleName(), LEFT)


def line_pen(colour: QColor | str, dashed: bool = False, width: float = 2) -> QPen:
    pen = QPen(QColor(colour), width)
    pen.setCapStyle(Qt.PenCapStyle.FlatCap)
    if dashed:
        pen.setDashPattern([3, 2])
    return pen


def faded(colour: QColor, opacity: float) -> QColor:
    result = QColor(colour)
    result.setAlphaF(opacity)
    return result
