"""The plan as TOML, with the command that reproduces the screen."""

import shlex
import subprocess
import sys

from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QApplication, QDialog, QHBoxLayout, QPlainTextEdit, QVBoxLayout, QWidget

from trialtool.errors import InputError
from trialtool.files import replacing
from trialtool.monitoring.blinding import blinded
from trialtool.monitoring.record import with_looks
from trialtool.plan import Plan
from trialtool_ui.widgets import Notice, ask_open_path, ask_save_path, button, label
from trialtool_ui.workspace import Workspace


class PlanDialog(QDialog):
    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        super().__init__(parent)
        self.setWindowTitle("Plan")
        self.resize(680, 520)
        state = workspace.state
        assert state.trial is not None
        self._files = [source.path for source in state.trial.sources]
        self.toml, self.command = self._box("Plan in TOML"), self._box("Command")
        self.command.setFixedHeight(self.fontMetrics().height() * 4)
        concealed = state.arms != "named" and state.trial.arm is not None
        plan = blinded(state.trial, state.plan)[1] if concealed else with_looks(state.plan, state.looks)
        self.toml.setPlainText(plan.to_toml())
        self._name_plan("plan.toml")
        self.notice = Notice("warning")
        if concealed:
            self.notice.say(
                "Settings that name an arm are left out. Name the arms to see or save the whole plan."
            )
        save = button("Save plan…", self.save)
        save.setEnabled(not concealed)

        buttons = QHBoxLayout()
        buttons.addWidget(save)
        copy = QApplication.clipboard().setText
        buttons.addWidget(button("Copy plan", lambda: copy(self.toml.toPlainText())))
        buttons.addWidget(button("Copy command", lambda: copy(self.command.toPlainText())))
        buttons.addStretch(1)
        buttons.addWidget(button("Close", self.accept, "primary"))
        layout = QVBoxLayout(self)
        layout.setContentsMargins(18, 16, 18, 16)
        layout.setSpacing(8)
        layout.addWidget(label("Plan", "heading"))
        layout.addWidget(label("A setting that is not listed has its default.", "muted"))
        layout.addWidget(self.toml, 1)
        layout.addWidget(label("Command that gives the same numbers", "heading"))
        layout.addWidget(self.command)
        layout.addWidget(self.notice)
        layout.addLayout(buttons)

    def save(self) -> None:
        if path := ask_save_path(self, "Save the plan", "plan.toml", "Plan"):
            try:
                with replacing(path, self._files) as stream:
                    stream.write(self.toml.toPlainText().encode())
            except InputError as error:
                self.notice.say(str(error))
            else:
                self.notice.say("")
                self._name_plan(str(path))

    def _name_plan(self, path: str) -> None:
        join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
        self.command.setPlainText(join(["trialtool", "analyse", *self._files, "--plan", path]))

    def _box(self, name: str) -> QPlainTextEdit:
        box = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        box.setAccessibleName(name)
        box.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        return box


def show_plan(parent: QWidget, workspace: Workspace) -> None:
    dialog = PlanDialog(parent, workspace)
    dialog.finished.connect(dialog.deleteLater)
    dialog.open()


def load_plan(parent: QWidget, workspace: Workspace) -> None:
    if path := ask_open_path(parent, "Load a plan", "Plans (*.toml)"):
        try:
            workspace.adopt(Plan.read(path))
        except InputError as error:
            workspace.complain(error)
