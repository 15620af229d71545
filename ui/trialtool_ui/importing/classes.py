"""The tab in which the user sees, and changes, each column's class."""

from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from trialtool.settings.data import DataMapping
from trialtool.trial.columns import CLASS_KEYS, CLASS_MEANINGS, listed_classes
from trialtool.trial.trial import ColumnClass
from trialtool_ui.importing.review import Review
from trialtool_ui.importing.tables import Grid, GridView
from trialtool_ui.options import Choice
from trialtool_ui.views.table import Index
from trialtool_ui.widgets import label


class _ClassGrid(Grid):
    def __init__(self, rows: list[tuple[str, ColumnClass]]) -> None:
        super().__init__(("Column", "Class", "Meaning"), len(rows))
        self._cells = [(name, each.capitalize(), CLASS_MEANINGS[each].capitalize()) for name, each in rows]

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        return self._cells[index.row()][index.column()] if role == Qt.ItemDataRole.DisplayRole else None


class ColumnClasses(QWidget):
    """Unless the arms are `named`, a column can be withheld but not released."""

    chosen = Signal(str, object)  # a column and its class; None has it decided again

    def __init__(self, named: bool) -> None:
        super().__init__()
        self._named = named
        self._classes: dict[str, ColumnClass] = {}
        self._given = DataMapping()
        self.grid, self.choice = GridView("Classes of the columns"), Choice()
        self.grid.verticalHeader().hide()
        self.choice.setAccessibleName("Class of the selected column")
        self.choice.setMinimumContentsLength(22)
        self.choice.currentIndexChanged.connect(self._choose)
        title = label("Class of the selected column", wrap=False)
        foot = QHBoxLayout()
        foot.addWidget(title)
        foot.addWidget(self.choice)
        foot.addWidget(label("" if named else "Name the arms to confirm a column as baseline.", "muted"), 1)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.grid, 1)
        layout.addLayout(foot)

    def show_review(self, review: Review, given: DataMapping) -> None:
        selected = max(self.grid.currentIndex().row(), 0)
        self._classes, self._given = dict(review.found.mask.classes), given
        labels = review.patients.column_labels
        self.grid.show_grid(_ClassGrid([(labels[name], each) for name, each in self._classes.items()]))
        self.grid.selectionModel().currentRowChanged.connect(self._offer)
        if self._classes:
            self.grid.selectRow(min(selected, len(self._classes) - 1))

    @property
    def _selected(self) -> str:
        return list(self._classes)[self.grid.currentIndex().row()]

    def _offer(self) -> None:
        name = self._selected
        current = self._classes[name]
        allowed = {current, *CLASS_KEYS} if self._named else {current, "treatment-revealing"}
        if current != "treatment-revealing":
            allowed.add("post-entry")
        choices: dict[str | None, str] = {
            each: each.capitalize() for each in CLASS_MEANINGS if each in allowed
        }
        if self._named and listed_classes([name], self._given):
            choices[None] = "Decide from the data"
        self.choice.offer(choices, current)

    def _choose(self) -> None:
        self.chosen.emit(self._selected, self.choice.value)
