"""A `Table` that sorts and copies into Excel. Only the rows in sight are ever formatted."""

import csv
import io
import math
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

from PySide6.QtCore import (
    QAbstractTableModel,
    QModelIndex,
    QPersistentModelIndex,
    QRect,
    QSignalBlocker,
    QSize,
    Qt,
    QTimer,
    Signal,
)
from PySide6.QtGui import QAction, QColor, QKeySequence, QPainter, QResizeEvent
from PySide6.QtWidgets import (
    QApplication,
    QHeaderView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
)

from trialtool.report.content import Cell, Format, Table, as_text
from trialtool.support.words import not_a_formula, reading_order
from trialtool_ui.theme import current
from trialtool_ui.widgets import plain_tip

Index = QModelIndex | QPersistentModelIndex
_ALL_ROWS_SHOWN = 40  # a longer table scrolls
_SCROLLING_ROWS = 14
_PADDING = 16
_INDENT = 18  # pixels before a text column that follows numbers
_SHORT_TEXT = 80  # pixels, within which a cell never wraps
_LONG_TEXT = 170  # pixels, beyond which a cell may wrap
_MOST_LINES = 3  # about, to which a cell wraps so that its table need not scroll sideways
_DISPLAY, _ALIGNMENT, _TIP = (
    Qt.ItemDataRole.DisplayRole,
    Qt.ItemDataRole.TextAlignmentRole,
    Qt.ItemDataRole.ToolTipRole,
)


class TableModel(QAbstractTableModel):
    def __init__(self, table: Table, parent: QTableView) -> None:
        super().__init__(parent)
        self.table = table
        self.rows: Sequence[tuple[Cell, ...]] = table.rows
        self.sorted_by: tuple[int, bool] = (-1, False)
        self._alignments = [
            Qt.AlignmentFlag.AlignLeft if column.format == "text" else Qt.AlignmentFlag.AlignRight
            for column in table.columns
        ]

    def indent(self, column: int) -> int:
        columns = self.table.columns
        return _INDENT if column and columns[column].format == "text" != columns[column - 1].format else 0

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.rows)

    def columnCount(self, parent: Index | None = None) -> int:
        return len(self.table.columns)

    def text(self, row: int, column: int) -> str:
        return as_text(self.rows[row][column], self.table.columns[column].format)

    def data(self, index: Index, role: int = _DISPLAY) -> Any:
        if role == _DISPLAY:
            return self.text(index.row(), index.column())
        if role == _ALIGNMENT:
            return self._alignments[index.column()] | Qt.AlignmentFlag.AlignVCenter
        if role == _TIP and len(text := self.text(index.row(), index.column())) > 24:
            return plain_tip(text)
        return None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _DISPLAY) -> Any:
        if role not in (_DISPLAY, _ALIGNMENT) or orientation != Qt.Orientation.Horizontal:
            return None
        if role == _ALIGNMENT:
            return self._alignments[section] | Qt.AlignmentFlag.AlignBottom | Qt.TextFlag.TextWordWrap
        title = self.table.columns[section].title
        column, descending = self.sorted_by
        if section != column:
            return title
        return f"{title} ↓" if descending else f"{title} ↑"

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        """By value. Text follows the numbers in a column, and blanks come last either way."""
        self.beginResetModel()
        self.rows, descending = self.table.rows, order == Qt.SortOrder.DescendingOrder
        self.sorted_by = (column, descending)
        if column >= 0:
            numbers: list[Any] = []
            texts: list[Any] = []
            blanks = []
            for row in self.rows:
                cell = row[column]
                if isinstance(cell, str):
                    texts.append(row)
                elif cell is None or (isinstance(cell, float) and math.isnan(cell)):
                    blanks.append(row)
                else:
                    numbers.append(row)
            numbers.sort(key=lambda row: row[column], reverse=descending)
            texts.sort(key=lambda row: reading_order(row[column]), reverse=descending)
            self.rows = [*numbers, *texts, *blanks]
        self.endResetModel()


class _IndentedCells(QStyledItemDelegate):
    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        inner = QStyleOptionViewItem(option)
        inner.rect = option.rect.adjusted(cast(TableModel, index.model()).indent(index.column()), 0, 0, 0)
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(option.rect, option.palette.highlight())
        super().paint(painter, inner, index)


class _IndentedTitles(QHeaderView):
    def paintSection(self, painter: QPainter, rect: QRect, column: int) -> None:
        indent = cast(TableModel, self.model()).indent(column)
        if indent:  # the rule runs on under the indent
            painter.setPen(QColor(current().field_border))
            painter.drawLine(rect.bottomLeft(), rect.bottomRight())
        super().paintSection(painter, rect.adjusted(indent, 0, 0, 0), column)


class _ColumnWidths(NamedTuple):
    """In pixels, from the least that will do to the most that is of use."""

    narrowest: int
    wrapped: int
    cells_unwrapped: int
    title_unwrapped: int
    roomy: int


class TableView(QTableView):
    row_chosen = Signal(object, object)  # the table, and a row of it

    def __init__(self, table: Table) -> None:
        super().__init__()
        self.setAlternatingRowColors(True)
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 10)
        self.setItemDelegate(_IndentedCells(self))
        header = _IndentedTitles(Qt.Orientation.Horizontal, self)
        self.setHorizontalHeader(header)
        header.setSectionsClickable(True)
        header.setHighlightSections(False)
        header.setSortIndicatorClearable(True)
        header.sortIndicatorChanged.connect(self._sort)
        copy = QAction("Copy", self, shortcut=QKeySequence(QKeySequence.StandardKey.Copy))
        copy.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        copy.triggered.connect(self.copy_selection)
        self.addAction(copy)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.cells = TableModel(table, self)
        self.verticalScrollBar().valueChanged.connect(self._fit_rows)
        self.clicked.connect(self._choose)
        self.activated.connect(self._choose)
        self.show_block(table)

    def show_block(self, table: Table) -> None:
        """With the same columns as before, it stays sorted and scrolled as it was."""
        old, selection, top = self.cells, self.selectionModel(), self.verticalScrollBar().value()
        self.cells = TableModel(table, self)
        header = self.horizontalHeader()
        column, order = header.sortIndicatorSection(), header.sortIndicatorOrder()
        if old.sorted_by[0] < 0 or old.table.columns != table.columns:
            column = -1
        self.cells.sort(column, order)
        self._widths = [self._measure(column) for column in range(len(table.columns))]
        self.setModel(self.cells)
        old.deleteLater()
        if selection is not None:
            selection.deleteLater()
        with QSignalBlocker(header):
            header.setSortIndicator(column, order)
        self.setAccessibleName(table.title)
        self._short = len(table.rows) <= _ALL_ROWS_SHOWN
        policy = Qt.ScrollBarPolicy
        self.setVerticalScrollBarPolicy(
            policy.ScrollBarAlwaysOff if self._short else policy.ScrollBarAlwaysOn
        )
        self._fit()
        self.updateGeometries()
        self.verticalScrollBar().setValue(top)

    def copy_all(self) -> None:
        self._copy(range(len(self.cells.rows)), range(len(self.cells.table.columns)), titles=True)

    def copy_selection(self) -> None:
        selection = self.selectionModel().selection()
        parts = [selection.at(part) for part in range(selection.count())]
        rows = sorted({row for part in parts for row in range(part.top(), part.bottom() + 1)})
        columns = sorted({column for part in parts for column in range(part.left(), part.right() + 1)})
        if rows:
            self._copy(rows, columns, titles=len(rows) == len(self.cells.rows) > 1)
        else:
            self.copy_all()

    def _copy(self, rows: Sequence[int], columns: Sequence[int], titles: bool) -> None:
        headings, cells = self.cells.table.columns, self.cells.rows
        text = io.StringIO()
        writer = csv.writer(text, "excel-tab", lineterminator="\n")
        if titles:
            writer.writerow(_for_excel(headings[column].title, "text") for column in columns)
        for row in rows:
            writer.writerow(_for_excel(cells[row][column], headings[column].format) for column in columns)
        QApplication.clipboard().setText(text.getvalue())

    def minimumSizeHint(self) -> QSize:
        return QSize(100, 20)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if event.size().width() != event.oldSize().width():
            QTimer.singleShot(0, self, self._fit)  # not while being resized: the viewport would not follow

    def _choose(self, index: QModelIndex) -> None:
        self.row_chosen.emit(self.cells.table, self.cells.rows[index.row()])

    def _sort(self, column: int, order: Qt.SortOrder) -> None:
        if column >= 0 or self.cells.sorted_by[0] >= 0:
            self.cells.sort(column, order)
            self._fit()

    def _measure(self, column: int) -> _ColumnWidths:
        width, count = self.fontMetrics().horizontalAdvance, len(self.cells.rows)
        sample = range(0, count, 1 + count // 60)
        texts = [self.cells.text(row, column) for row in sample]
        widest_cell = max(map(width, texts), default=0)
        title = self.cells.table.columns[column].title
        widest_word = max(map(width, title.split()), default=0)
        wrapped = max(min(widest_cell, _LONG_TEXT), widest_word) + _PADDING
        widest_in_cells = max((width(word) for text in texts for word in text.split()), default=0)
        least = max(widest_in_cells, widest_word, widest_cell // _MOST_LINES, _SHORT_TEXT)
        narrowest = min(least + _PADDING, wrapped)
        cells_unwrapped = max(widest_cell, widest_word) + _PADDING
        title_unwrapped = max(cells_unwrapped, width(title) + _PADDING)
        widths = narrowest, wrapped, cells_unwrapped, title_unwrapped, title_unwrapped + 90
        return _ColumnWidths(*(each + self.cells.indent(column) for each in widths))

    def _fit(self) -> None:
        """Spare room goes to each of the columns' wider widths in turn, in proportion to what each lacks."""
        room = self.viewport().width()
        widths = [float(each.narrowest) for each in self._widths]
        for wanted in zip(*self._widths, strict=True):
            share = min(max(room - sum(widths), 0) / max(sum(wanted) - sum(widths), 1), 1)
            widths = [width + share * (want - width) for width, want in zip(widths, wanted, strict=True)]
        for column, width in enumerate(widths):
            self.setColumnWidth(column, int(width))
        header = self._header_height(widths)
        self.horizontalHeader().setFixedHeight(header)
        self._fit_rows()
        vertical = self.verticalHeader()
        rows = vertical.length() if self._short else _SCROLLING_ROWS * vertical.defaultSectionSize()
        scroll_bar = 14 if sum(map(int, widths)) > room else 2
        self.setFixedHeight(header + rows + scroll_bar)

    def _header_height(self, widths: Sequence[float]) -> int:
        titles = [self.cells.headerData(column, Qt.Orientation.Horizontal) for column in range(len(widths))]
        if not any(titles):
            return 0
        rooms = (width - 12 - self.cells.indent(column) for column, width in enumerate(widths))
        return 12 + max(map(self._wrapped_height, titles, rooms))

    def _fit_rows(self) -> None:
        """In a long table, only those in sight or nearly."""
        widths = {
            column: width
            for column, each in enumerate(self._widths)
            if (width := self.columnWidth(column)) < each.cells_unwrapped - 1
        }
        top = self.verticalScrollBar().value()
        for row in range(top, min(top + _ALL_ROWS_SHOWN, len(self.cells.rows))):
            heights = [
                self._wrapped_height(self.cells.text(row, column), width - 14 - self.cells.indent(column))
                for column, width in widths.items()
            ]
            self.setRowHeight(row, max([self.fontMetrics().height(), *heights]) + 10)

    def _wrapped_height(self, text: str, width: float) -> int:
        return self.fontMetrics().boundingRect(0, 0, int(width), 0, Qt.TextFlag.TextWordWrap, text).height()


def _for_excel(cell: Cell, format: Format) -> str:
    """As shown, without thousands separators. Text that Excel would run as a formula is marked as text."""
    if isinstance(cell, str):
        return not_a_formula(cell)
    return as_text(cell, format).replace(",", "")
