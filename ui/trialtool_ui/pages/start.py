"""The start page: open a file, go back to recent work, or try the example."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QFrame, QHBoxLayout, QLabel, QScrollArea, QVBoxLayout, QWidget

from trialtool_ui.opening import Opening, recent
from trialtool_ui.theme import ICONS
from trialtool_ui.widgets import ElidedLabel, button, frame, label


class StartPage(QScrollArea):
    def __init__(self, opening: Opening) -> None:
        super().__init__(widgetResizable=True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._opening = opening
        self._recent = QWidget()
        cards = QHBoxLayout()
        cards.addWidget(
            _starting_card(
                "New here?",
                "See a whole interim analysis on a simulated cancer trial.",
                "Open the example",
                opening.example,
            )
        )
        cards.addWidget(
            _starting_card(
                "Preparing data?",
                "A workbook in this layout opens with no columns to match.",
                "Save a blank template…",
                opening.template,
            )
        )
        column = QWidget()
        column.setMaximumWidth(820)
        self._column = QVBoxLayout(column)
        self._column.setSpacing(14)
        self._column.addLayout(self._brand())
        self._column.addWidget(self._drop_zone())
        self._column.addLayout(cards)
        self._column.addWidget(self._recent)
        across = QHBoxLayout()
        across.addStretch(1)
        across.addWidget(column, 100)
        across.addStretch(1)
        content = QWidget()
        self.setWidget(content)
        down = QVBoxLayout(content)
        down.addStretch(1)
        down.addLayout(across)
        down.addStretch(2)
        opening.recent_changed.connect(self._list_recent)
        self._list_recent()

    def _brand(self) -> QHBoxLayout:
        logo = QLabel()
        logo.setPixmap(QIcon(str(ICONS / "trialtool.svg")).pixmap(56, 56))
        words = QVBoxLayout()
        words.setSpacing(0)
        words.addWidget(label("trialtool", "brand"))
        words.addWidget(label("Interim survival analysis for data and safety monitoring boards", "muted"))
        row = QHBoxLayout()
        row.addWidget(logo)
        row.addLayout(words, 1)
        return row

    def _drop_zone(self) -> QFrame:
        zone, layout = frame("drop", margin=26)
        for text, role in (
            ("Drop a trial's data or a project here", "title"),
            ("Excel, CSV, SAS, Stata or SPSS. Nothing leaves this computer.", "muted"),
        ):
            line = label(text, role)
            line.setAlignment(Qt.AlignmentFlag.AlignHCenter)
            layout.addWidget(line)
        layout.addSpacing(4)
        layout.addWidget(
            button("Open a file…", self._opening.choose, "primary"), 0, Qt.AlignmentFlag.AlignHCenter
        )
        return zone

    def _list_recent(self) -> None:
        card, layout = frame("card", spacing=2)
        layout.addWidget(label("Recent", "heading"))
        for path in recent():
            folder = ElidedLabel("muted")
            folder.setText(str(path.parent))
            row = QHBoxLayout()
            row.addWidget(button(path.name, partial(self._opening.files, [path]), "quiet"))
            row.addWidget(folder, 1)
            layout.addLayout(row)
        if not recent():
            layout.addWidget(label("The projects and files that you open will be listed here.", "muted"))
        self._column.replaceWidget(self._recent, card)
        self._recent.hide()
        self._recent.deleteLater()
        self._recent = card


def _starting_card(title: str, text: str, action: str, chosen: Callable[[], object]) -> QFrame:
    card, layout = frame("card")
    layout.addWidget(label(title, "heading"))
    layout.addWidget(label(text, "muted"), 1)
    layout.addWidget(button(action, chosen), 0, Qt.AlignmentFlag.AlignLeft)
    return card
