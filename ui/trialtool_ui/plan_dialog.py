"""The plan as TOML, with the command that reproduces the screen."""

import shlex
import subprocess
import sys
from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QApplication, QDialog, QHBoxLayout, QPlainTextEdit, QVBoxLayout, QWidget

from trialtool.blinding.pooled import blinded
from trialtool.support.errors import InputError
from trialtool.support.output_kinds import OutputKind
from trialtool.support.outputs import writing
from trialtool_ui.file_dialogs import ask_destination
from trialtool_ui.pages.base import Command
from trialtool_ui.state import State
from trialtool_ui.widgets import Notice, button, fixed_text, label

_CONCEALED = "Settings that name an arm are left out. Name the arms to see or save the whole plan."


class PlanDialog(QDialog):
    def __init__(self, parent: QWidget, state: State, command: Command) -> None:
        super().__init__(parent)
        self.setWindowTitle("Plan")
        self.resize(680, 540)
        self._state, self._command = state, command
        self._names = {"plan": "plan.toml"}  # to offer when saving
        if command.plan_changes:  # so that it is not saved over the trial's own
            state = replace(state, plan=state.plan.changed(command.plan_changes))
            self._names["plan"] = f"{command.name}-plan.toml"
        if command.design:
            self._names["design"] = "design.toml"
        self._paths = dict(self._names)
        plan, self._concealed = state.plan_with_looks, False
        if state.trial and state.trial.arm and not state.named:
            plan, self._concealed = blinded(state.trial, state.plan)[1], True
        self._texts = {"plan": plan.to_toml(), "design": command.design}
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(18, 12, 18, 16)
        self._column.setSpacing(6)
        for kind in self._paths:
            box = self._add_box(kind.capitalize(), kind)
            box.setPlainText(self._texts[kind])
            box.setPlaceholderText("Every setting has its default.")
        self.command = self._add_box("Command that gives the same numbers")
        self.command.setFixedHeight(self.fontMetrics().height() * 5)
        self._write_command()
        self.notice = Notice("warning", _CONCEALED if self._concealed else "")
        self._column.addWidget(self.notice)
        foot = QHBoxLayout()
        foot.addWidget(label("A setting that is not listed has its default.", "muted"), 1)
        foot.addWidget(button("Close", self.accept, "primary"))
        self._column.addLayout(foot)
        self.finished.connect(self.deleteLater)

    def save(self, kind: str) -> None:
        output = OutputKind.PLAN if kind == "plan" else OutputKind.DESIGN
        if to := ask_destination(self, f"Save the {kind}", self._names[kind], "TOML file", output):
            try:
                with writing(to.path, output, self._state.inputs, to.force) as stream:
                    stream.write(self._texts[kind].encode())
            except InputError as error:
                self.notice.say(str(error))
            else:
                self.notice.say("")
                self._paths[kind] = str(to.path)
                self._write_command()

    def _write_command(self) -> None:
        command = self._command
        words = ["trialtool", command.name, *(self._state.inputs if command.reads_data else ())]
        for kind, path in self._paths.items():
            words += [f"--{kind}", path]
        join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
        self.command.setPlainText(join([*words, *command.words]))

    def _add_box(self, title: str, kind: str = "") -> QPlainTextEdit:
        box = fixed_text("")
        box.setAccessibleName(title)
        top = QHBoxLayout()
        top.addWidget(label(title, "heading"), 1)
        top.addWidget(button("Copy", lambda: QApplication.clipboard().setText(box.toPlainText()), "quiet"))
        if kind and not self._concealed:
            top.addWidget(button("Save…", partial(self.save, kind), "quiet"))
        self._column.addLayout(top)
        self._column.addWidget(box)
        return box
