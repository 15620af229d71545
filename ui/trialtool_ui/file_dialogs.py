"""Asking which file to open, and where to save without replacing what must be kept."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, runtime_checkable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QFileDialog,
    QMessageBox,
    QWidget,
)

from trialtool.support.errors import InputError
from trialtool.support.files import cannot_write
from trialtool.support.output_kinds import OutputKind
from trialtool.support.outputs import NeedsForce, check_replaceable
from trialtool_ui.widgets import confirm, preferences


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
