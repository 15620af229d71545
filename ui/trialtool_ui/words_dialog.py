"""Where the statistician types their own words for a report, and the columns' labels."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QSignalBlocker
from PySide6.QtGui import QFont
from PySide6.QtWidgets import QDialog, QHBoxLayout, QListWidget, QPlainTextEdit, QVBoxLayout, QWidget

from trialtool.report.catalogue import SECTIONS
from trialtool.settings.report import OwnWords, look_order
from trialtool_ui.options import covariates
from trialtool_ui.state import State
from trialtool_ui.widgets import button, confirm, label
from trialtool_ui.workspace import Workspace

_ABOUT = {
    "closed": "For the closed report alone. If it is coded, write “Arm A”: an arm's name is printed as [arm].",
    "open": "For the open report alone, which blinded people read. An arm's name is printed as [arm].",
}


@dataclass(frozen=True)
class Place:
    title: str
    setting: str
    entry: str | None = None  # where the setting is a table


class WordsDialog(QDialog):
    def __init__(
        self, parent: QWidget, workspace: Workspace, title: str, about: str, texts: Mapping[Place, str]
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.resize(780, 480)
        self._workspace, self._before, self._texts = workspace, dict(texts), dict(texts)
        self.places, self.editor = QListWidget(), QPlainTextEdit(tabChangesFocus=True)
        self.places.setAccessibleName("Where the words go")
        self.places.addItems([place.title for place in texts])
        self.places.currentRowChanged.connect(self._show_place)
        self.editor.textChanged.connect(self._keep_text)
        self.keep = button("Keep", self.accept, "primary")
        middle, foot, column = QHBoxLayout(), QHBoxLayout(), QVBoxLayout(self)
        middle.addWidget(self.places, 2)
        middle.addWidget(self.editor, 3)
        foot.addWidget(label("Plain text, kept in the project and the plan.", "muted"), 1)
        foot.addWidget(button("Cancel", self.reject))
        foot.addWidget(self.keep)
        column.setContentsMargins(18, 16, 18, 16)
        column.setSpacing(10)
        column.addWidget(label(about))
        column.addLayout(middle, 1)
        column.addLayout(foot)
        self._mark_written()
        self.places.setCurrentRow(0)
        self.editor.setFocus()
        self.finished.connect(self.deleteLater)

    def accept(self) -> None:
        changes: dict[str, Any] = dict.fromkeys(place.setting for place in self._texts)
        for place, text in self._texts.items():
            if text.strip() and place.entry is None:
                changes[place.setting] = text.strip()
            elif text.strip():
                changes[place.setting] = (changes[place.setting] or {}) | {place.entry: text.strip()}
        if self._texts != self._before:
            self._workspace.change(changes)
        super().accept()

    def reject(self) -> None:
        if self._texts == self._before or confirm(
            self, "Discard what you typed?", "It is not kept.", "Discard"
        ):
            super().reject()

    @property
    def _place(self) -> Place:
        return list(self._texts)[self.places.currentRow()]

    def _show_place(self) -> None:
        with QSignalBlocker(self.editor):
            self.editor.setPlainText(self._texts[self._place])
        self.editor.setAccessibleName(self._place.title)

    def _keep_text(self) -> None:
        self._texts[self._place] = self.editor.toPlainText()
        self._mark_written()

    def _mark_written(self) -> None:
        for row, text in enumerate(self._texts.values()):
            font = QFont(self.places.font())
            font.setBold(bool(text.strip()))
            self.places.item(row).setFont(font)


def words_dialog(parent: QWidget, workspace: Workspace, report: str) -> WordsDialog:
    """`report` is "open" or "closed"."""
    state, table = workspace.state, f"report.{report}"
    words: OwnWords = getattr(state.plan.report, report)
    texts = {Place("Synopsis", f"{table}.synopsis"): words.synopsis or ""}
    for look in sorted({*_past_looks(state), *words.recommendations}, key=look_order):
        name = f"look {look}" if look.isdecimal() else f"the look of {look}"
        place = Place(f"Recommendation at {name}", f"{table}.recommendations", look)
        texts[place] = words.recommendations.get(look, "")
    keys = [key for key, entry in SECTIONS.items() if entry.is_open or report == "closed"]
    for key in dict.fromkeys([*keys, *words.comments]):
        title = SECTIONS[key].title if key in SECTIONS else key
        texts[Place(f"Comment on {title}", f"{table}.comments", key)] = words.comments.get(key, "")
    return WordsDialog(parent, workspace, f"Your words in the {report} report", _ABOUT[report], texts)


def labels_dialog(parent: QWidget, workspace: Workspace) -> WordsDialog:
    labels = workspace.state.plan.report.labels
    names = dict.fromkeys([*covariates(workspace.state), *labels])
    texts = {Place(name, "report.labels", name): labels.get(name, "") for name in names}
    about = "What the reports call each column. With none, they use the data's own label, or else its name."
    return WordsDialog(parent, workspace, "Labels of the columns", about, texts)


def _past_looks(state: State) -> list[str]:
    """Each by its cut-off or, if that is not known, by its number."""
    monitoring = state.plan.monitoring
    if monitoring is None:
        return []
    recorded = dict.fromkeys(look.cutoff for look in (*monitoring.looks, *state.looks))
    cutoffs = [*(None for _ in monitoring.earlier_looks), *recorded]
    return [str(cutoff or number) for number, cutoff in enumerate(cutoffs, 1)]
