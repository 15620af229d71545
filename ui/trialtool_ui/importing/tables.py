"""The preview of a sheet and the list of problems. Only the rows in sight are ever formatted."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QTableView

from trialtool.importing.problems import Problem
from trialtool_ui import theme
from trialtool_ui.importing.review import ShownSheet
from trialtool_ui.views.table import Index
from trialtool_ui.widgets import plain_tip

HIDDEN = "(hidden)"
_ROLE = Qt.ItemDataRole


class Grid(QAbstractTableModel):
    """Text under `titles`."""

    def __init__(self, titles: Sequence[str], rows: int) -> None:
        super().__init__()
        self._titles, self._rows = titles, rows

    def rowCount(self, parent: Index | None = None) -> int:
        return self._rows

    def columnCount(self, parent: Index | None = None) -> int:
        return len(self._titles)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _ROLE.DisplayRole) -> Any:
        if role == _ROLE.TextAlignmentRole:
            return Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
        across = orientation == Qt.Orientation.Horizontal
        return self._titles[section] if role == _ROLE.DisplayRole and across else None


class Preview(Grid):
    def __init__(self, shown: ShownSheet, roles: Mapping[str, str], problems: Sequence[Problem]) -> None:
        self._shown, self.sheet, self.names = shown, shown.sheet, list(shown.sheet.columns)
        self._labels = [shown.column_labels[name] for name in self.names]
        titles = [f"{shown.column_labels[name]}\n{roles.get(name, '')}" for name in self.names]
        super().__init__(titles, len(self.sheet))
        self._problems = {
            (each.row, each.column): each for each in reversed(problems) if each.sheet == shown.label
        }

    def data(self, index: Index, role: int = _ROLE.DisplayRole) -> Any:
        name, row = self.names[index.column()], int(self.sheet.rows[index.row()])
        if role == _ROLE.DisplayRole:
            if name not in self._shown.visible_columns or row in self._shown.hidden_rows:
                return HIDDEN
            return self.sheet.columns[name][index.row()][:200]
        if role not in (_ROLE.BackgroundRole, _ROLE.ToolTipRole):
            return None
        problem = self._problems.get((row, self._labels[index.column()]))
        if problem is None:
            return None
        if role == _ROLE.ToolTipRole:
            return plain_tip(problem.message)
        return QColor(theme.current().error if problem.blocks else theme.current().warning)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _ROLE.DisplayRole) -> Any:
        if role == _ROLE.DisplayRole and orientation == Qt.Orientation.Vertical:
            return str(self.sheet.rows[section])
        return super().headerData(section, orientation, role)

    def place(self, problem: Problem) -> Index:
        row = min(int(np.searchsorted(self.sheet.rows, problem.row or 0)), len(self.sheet) - 1)
        return self.index(row, self._labels.index(problem.column) if problem.column in self._labels else 0)


class Problems(Grid):
    def __init__(self, problems: Sequence[Problem]) -> None:
        super().__init__(("Kind", "Sheet", "Row", "Column", "Patient", "Problem"), len(problems))
        self.problems = problems

    def data(self, index: Index, role: int = _ROLE.DisplayRole) -> Any:
        each = self.problems[index.row()]
        if role == _ROLE.DisplayRole:
            return (each.kind, each.sheet, str(each.row or ""), each.column, each.patient, each.message)[
                index.column()
            ]
        if role == _ROLE.ForegroundRole and each.blocks and index.column() == 0:
            return QColor(theme.current().error_text)
        return plain_tip(str(each)) if role == _ROLE.ToolTipRole else None


class GridView(QTableView):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setAlternatingRowColors(True)
        self.setTabKeyNavigation(False)
        self.setWordWrap(False)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setStretchLastSection(True)
        self._grid: Grid | None = None

    def show_grid(self, grid: Grid) -> None:
        place = self.horizontalScrollBar().value(), self.verticalScrollBar().value()
        self.setModel(grid)
        self._grid = grid  # the view does not own its model
        width = self.fontMetrics().horizontalAdvance
        for column in range(min(grid.columnCount(), 200)):
            texts = [grid.data(grid.index(row, column)) for row in range(min(grid.rowCount(), 12))]
            titles = grid.headerData(column, Qt.Orientation.Horizontal).splitlines()
            self.setColumnWidth(column, min(max(map(width, [*texts, *titles, "0000"])), 190) + 24)
        self.horizontalScrollBar().setValue(place[0])
        self.verticalScrollBar().setValue(place[1])
