"""A report's real pages, one under another."""

from collections.abc import Sequence

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QImage, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QAbstractScrollArea, QFrame

_GAP, _WIDEST = 16, 900  # pixels
_MOST_DECODED = 6


class PagesView(QAbstractScrollArea):
    """Only the pages in sight are decoded, so a long listing costs the window nothing."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Preview of the report's pages")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.verticalScrollBar().setSingleStep(40)
        self.pages: Sequence[bytes] = ()
        self.stale = False
        self._decoded: dict[int, QImage] = {}
        self._shape = 1.0  # height over width

    def show_pages(self, pages: Sequence[bytes]) -> None:
        """Each is a PNG. The place in the document is kept."""
        self.pages, self._decoded = pages, {}
        if pages:
            first = QImage.fromData(pages[0])
            self._shape = first.height() / first.width()
        self._fit()

    def set_stale(self, stale: bool) -> None:
        self.stale = stale
        self.viewport().update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._decoded = {}
        self._fit()

    def paintEvent(self, event: QPaintEvent) -> None:
        size, top = self._page_size(), self.verticalScrollBar().value()
        step, left = size.height() + _GAP, (self.viewport().width() - size.width()) // 2
        last = min((top + self.viewport().height()) // step, len(self.pages) - 1)
        with QPainter(self.viewport()) as painter:
            painter.fillRect(self.viewport().rect(), self.palette().window())
            painter.setOpacity(0.4 if self.stale else 1.0)
            painter.setPen(self.palette().mid().color())
            for number in range(top // step, last + 1):
                place = QRect(left, _GAP + number * step - top, size.width(), size.height())
                painter.drawImage(place, self._image(number))
                painter.drawRect(place)

    def _image(self, number: int) -> QImage:
        if number not in self._decoded:
            if len(self._decoded) >= _MOST_DECODED:
                self._decoded = {}
            self._decoded[number] = QImage.fromData(self.pages[number]).scaled(
                self._page_size() * self.devicePixelRatioF(), mode=Qt.TransformationMode.SmoothTransformation
            )
        return self._decoded[number]

    def _page_size(self) -> QSize:
        width = max(min(self.viewport().width() - 2 * _GAP, _WIDEST), 1)
        return QSize(width, round(width * self._shape))

    def _fit(self) -> None:
        height = len(self.pages) * (self._page_size().height() + _GAP) + _GAP
        self.verticalScrollBar().setRange(0, max(height - self.viewport().height(), 0))
        self.verticalScrollBar().setPageStep(self.viewport().height())
        self.viewport().update()
