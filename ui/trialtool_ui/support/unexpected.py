"""After an unexpected error: log it, say so, and offer to save the open work."""

import sys
import threading
import traceback
from collections.abc import Callable

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QApplication, QDialog, QHBoxLayout, QVBoxLayout, QWidget

from trialtool_ui.projects.projects import Projects
from trialtool_ui.support.error_log import append_to_log, describe
from trialtool_ui.widgets import Notice, button, fixed_text, label


class UnexpectedErrors(QObject):
    """Takes over Python's handling of uncaught exceptions, on every thread."""

    _raised = Signal(str)

    def __init__(self, window: QWidget, projects: Projects) -> None:
        super().__init__(window)
        self._window, self._projects = window, projects
        self._logged: dict[str, str] = {}  # an error in painting comes again with every frame
        self.dialog: ErrorDialog | None = None
        self._raised.connect(self._show, Qt.ConnectionType.QueuedConnection)
        sys.excepthook = lambda _kind, error, _traceback: self._catch(error)
        threading.excepthook = lambda caught: self._catch(caught.exc_value or caught.exc_type())

    def _catch(self, error: BaseException) -> None:
        # Anything but a terminal may be a log, such as the desktop's journal.
        if sys.stderr and sys.stderr.isatty():
            traceback.print_exception(error)
        description = describe(error)
        if description not in self._logged:
            try:
                self._logged[description] = f"The details are in {append_to_log(description)}."
            except OSError as failure:
                self._logged[description] = f"The details could not be logged: {failure.strerror}."
        self._raised.emit(description)

    def _show(self, description: str) -> None:
        if self.dialog is None or not self.dialog.isVisible():
            save = self._projects.save_as if self._projects.project else None
            self.dialog = ErrorDialog(self._window, description, self._logged[description], save)
            self.dialog.show()


class ErrorDialog(QDialog):
    """Not modal, so that an error which keeps coming back cannot lock the user out of the window."""

    def __init__(
        self, parent: QWidget, description: str, logged: str, save: Callable[[], bool] | None
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Unexpected error")
        self.resize(640, 400)
        column = QVBoxLayout(self)
        column.setContentsMargins(18, 16, 18, 16)
        column.setSpacing(10)
        column.addWidget(label("trialtool met an unexpected error", "heading"))
        advice = "Save your work as a project, then restart trialtool." if save else "Restart trialtool."
        column.addWidget(label(f"The last action may not have finished. {advice}"))
        column.addWidget(fixed_text(description), 1)
        column.addWidget(
            label(f"{logged} They hold no patient data, so you can send them with a report.", "muted")
        )
        self.notice = Notice("warning")
        column.addWidget(self.notice)
        foot = QHBoxLayout()
        foot.addWidget(button("Copy the details", lambda: QApplication.clipboard().setText(description)))
        foot.addStretch()
        foot.addWidget(button("Close", self.reject))
        if save:
            foot.addWidget(button("Save project as…", lambda: self._save(save), "primary"))
        column.addLayout(foot)

    def _save(self, save: Callable[[], bool]) -> None:
        self.notice.say("The project has not been saved.")
        if save():
            self.accept()
