"""All the text that a widget holds, for the tests of what must not be on screen."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QComboBox,
    QLabel,
    QLineEdit,
    QPlainTextEdit,
    QTableView,
    QTextEdit,
    QWidget,
)


def widget_text(root, hidden_too=False):
    """With every choice of a box, and every cell and its tip. Tables and text boxes count even on another tab."""
    texts = []
    for widget in root.findChildren(QWidget):
        if isinstance(widget, QTextEdit | QPlainTextEdit):
            texts.append(widget.toPlainText())
        elif isinstance(widget, QAbstractItemView) and widget.window() is root.window():
            texts += _cells(widget)
        elif not (hidden_too or widget.isVisible()):
            continue
        elif isinstance(widget, QLabel | QLineEdit | QAbstractButton):
            texts.append(widget.text())
        elif isinstance(widget, QComboBox):
            texts += [widget.currentText(), *map(widget.itemText, range(widget.count()))]
    return " ".join(texts)


def _cells(view):
    if (model := view.model()) is None:
        return []
    columns = range(model.columnCount() if isinstance(view, QTableView) else 1)
    cells = (model.index(row, column) for row in range(model.rowCount()) for column in columns)
    texts = [model.headerData(column, Qt.Horizontal) for column in columns]
    texts += [cell.data(role) for cell in cells for role in (Qt.DisplayRole, Qt.ToolTipRole)]
    return [str(text) for text in texts if text is not None]
