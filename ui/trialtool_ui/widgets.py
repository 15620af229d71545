"""Small widgets. Text is always plain: a patient's id or an arm's name is never read as markup."""

import html
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, runtime_checkable

from PySide6.QtCore import QSettings, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QFileDialog,
    QFrame,
    QHBoxLayout,
    QLabel,
    QMessageBox,
    QPushButton,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from trialtool.support.errors import InputError
from trialtool.support.files import cannot_write
from trialtool.support.output_kinds import OutputKind
from trialtool.support.outputs import NeedsForce, check_replaceable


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


def ask_open_path(parent: QWidget, title: str, kinds: str) -> Path | None:
    name, _ = QFileDialog.getOpenFileName(parent, title, str(_last_folder()), kinds)
    return remember_folder(Path(name)) if name else None


def ask_open_paths(parent: QWidget, title: str, kinds: str) -> list[Path]:
    names, _ = QFileDialog.getOpenFileNames(parent, title, str(_last_folder()), kinds)
    return [remember_folder(Path(name)) for name in names]


@runtime_checkable
class HoldsInputs(Protocol):
    """A window or dialog that has files open. Nothing that is saved from inside it may replace them."""

    def input_files(self) -> Sequence[Path]: ...


@dataclass(frozen=True)
class Destination:
    path: Path
    force: bool  # the user has agreed to replace a file of another kind


def ask_destination(
    parent: QWidget, title: str, name: str, file_type: str, kind: OutputKind
) -> Destination | None:
    """`name` is the suggestion, whose suffix the answer will have."""
    name = "".join("-" if letter in '\\/:*?"<>|\n' else letter for letter in name)
    suffix = Path(name).suffix
    chosen, _ = QFileDialog.getSaveFileName(
        parent, title, str(_last_folder() / name), f"{file_type} (*{suffix})"
    )
    if not chosen:
        return None
    path = remember_folder(Path(chosen if Path(chosen).suffix.casefold() == suffix else chosen + suffix))
    to = _checked(parent, path, kind)
    if to is None or to.force:
        return to
    unasked = path != Path(chosen) and path.exists()  # the file dialog knew it without its suffix
    if unasked and not confirm(parent, f"Replace {path.name}?", "It already exists.", "Replace"):
        return None
    return to


def ask_folder(
    parent: QWidget, title: str, files: Callable[[Path], Mapping[Path, OutputKind]]
) -> Destination | None:
    """`files` gives what will be written in a folder."""
    chosen = QFileDialog.getExistingDirectory(parent, title, str(_last_folder()))
    if not chosen:
        return None
    force, earlier = False, []
    for path, kind in files(Path(chosen)).items():
        to = _checked(parent, remember_folder(path), kind)
        if to is None:
            return None
        if to.force:
            force = True
        elif path.exists():
            earlier.append(path.name)
    if earlier and not confirm(parent, "Replace these files?", "\n".join(earlier), "Replace"):
        return None
    return Destination(Path(chosen), force)


def _checked(parent: QWidget, path: Path, kind: OutputKind) -> Destination | None:
    """None if the file must not be replaced, or the user would rather keep it."""
    try:
        check_replaceable(path, kind, _input_files(parent))
    except NeedsForce as error:
        return Destination(path, True) if may_replace(parent, path, error) else None
    except (InputError, OSError) as error:
        _refuse(parent, str(cannot_write(path, error) if isinstance(error, OSError) else error))
        return None
    return Destination(path, False)


def may_replace(parent: QWidget, path: Path, error: NeedsForce) -> bool:
    reason = error.reason.replace(str(path), "It")
    return confirm(
        parent, f"Replace {path.name}?", f"{reason} What it holds will be lost for good.", "Replace"
    )


def _input_files(widget: QWidget | None) -> list[Path]:
    paths: list[Path] = []
    while widget is not None:
        if isinstance(widget, HoldsInputs):
            paths += widget.input_files()
        widget = widget.parentWidget()
    return paths


def _refuse(parent: QWidget, reason: str) -> None:
    text = f"Nothing was saved.\n\n{reason}"
    box = QMessageBox(QMessageBox.Icon.Warning, "trialtool", text, QMessageBox.StandardButton.Ok, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.exec()
    box.deleteLater()


def _last_folder() -> Path:
    return Path(str(preferences().value("folder", str(Path.home()))))


def remember_folder(path: Path) -> Path:
    """File dialogs start beside this file from now on."""
    preferences().setValue("folder", str(path.absolute().parent))
    return path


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
