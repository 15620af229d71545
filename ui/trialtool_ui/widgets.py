"""Small widgets. Text is always plain: a patient's id or an arm's name is never read as markup."""

import html
from collections.abc import Callable, Mapping

from PySide6.QtCore import QSettings, QSize, Qt
from PySide6.QtGui import QFontDatabase, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QFrame,
    QHBoxLayout,
    QLabel,
    QMessageBox,
    QPlainTextEdit,
    QPushButton,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)


def preferences() -> QSettings:
    return QSettings(QSettings.Format.IniFormat, QSettings.Scope.UserScope, "trialtool", "trialtool")


def set_role(widget: QWidget, role: str) -> None:
    """Choose one of the looks in theme.qss."""
    if widget.property("role") != role:
        widget.setProperty("role", role)
        if widget.testAttribute(Qt.WidgetAttribute.WA_WState_Polished):
            widget.style().polish(widget)


def label(text: str = "", role: str = "", wrap: bool = True) -> QLabel:
    widget = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    widget.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    if wrap:
        widget.setMinimumWidth(1)  # one long word must not widen the page
    set_role(widget, role)
    return widget


def button(text: str, pressed: Callable[[], object], role: str = "") -> QPushButton:
    widget = QPushButton(text.replace("&", "&&"))
    widget.setAutoDefault(False)
    widget.clicked.connect(lambda: pressed())
    set_role(widget, role)
    return widget


def plain_tip(text: str) -> str:
    """Qt guesses whether a tooltip is markup, so it is given markup that shows the text as it is."""
    return f"<p style='white-space:pre-wrap'>{html.escape(text)}</p>" if text else ""


def frame(role: str, margin: int = 14, spacing: int = 8) -> tuple[QFrame, QVBoxLayout]:
    widget = QFrame()
    set_role(widget, role)
    layout = QVBoxLayout(widget)
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(spacing)
    return widget, layout


def fit_to_screen(window: QWidget, width: int, height: int) -> None:
    """With room for the title bar and frame, whose size is not known until the window is shown."""
    window.resize(QSize(width, height).boundedTo(window.screen().availableSize() - QSize(30, 50)))


def choose(
    parent: QWidget, question: str, detail: str, choices: Mapping[str, str], decline: str = "Cancel"
) -> str | None:
    """The key of the button pressed, or None for `decline`, which is the default."""
    box = QMessageBox(
        QMessageBox.Icon.Question, "trialtool", question, QMessageBox.StandardButton.Cancel, parent
    )
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(f"{question}\n\n{detail}")
    keys = {box.addButton(title, QMessageBox.ButtonRole.AcceptRole): key for key, title in choices.items()}
    box.button(QMessageBox.StandardButton.Cancel).setText(decline)
    box.setDefaultButton(QMessageBox.StandardButton.Cancel)
    box.exec()
    box.deleteLater()
    return next((key for pressed, key in keys.items() if pressed is box.clickedButton()), None)


def confirm(parent: QWidget, question: str, detail: str, action: str) -> bool:
    return choose(parent, question, detail, {action: action}) is not None


def fixed_text(text: str) -> QPlainTextEdit:
    box = QPlainTextEdit(text, readOnly=True, tabChangesFocus=True)
    box.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
    return box


class Notice(QFrame):
    """A coloured box ("info", "warning", "error" or "alert") with an optional button, hidden while it is empty."""

    def __init__(
        self, role: str, text: str = "", action: QPushButton | None = None, strip: bool = False
    ) -> None:
        super().__init__()
        self.setProperty("strip", strip)  # square, and as wide as the page
        set_role(self, role)
        self.message = label(text)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(12, 8, 10, 8)
        layout.addWidget(self.message, 1)
        if action:
            layout.addWidget(action, 0, Qt.AlignmentFlag.AlignVCenter)
        if not text:
            self.hide()

    def say(self, text: str) -> None:
        self.message.setText(text)
        self.setVisible(bool(text))


class ElidedLabel(QLabel):
    """One line that gives way, with an ellipsis, when there is no room."""

    def __init__(self, role: str = "") -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        set_role(self, role)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, self.width())
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self.alignment(), text)
