"""Help > Self-check: run it, show its report, and save that."""

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QDialog, QHBoxLayout, QVBoxLayout, QWidget

from trialtool.jobs import Job
from trialtool.support.errors import InputError
from trialtool.support.output_kinds import OutputKind
from trialtool_ui.file_dialogs import ask_destination
from trialtool_ui.views.section import SectionView
from trialtool_ui.widgets import Notice, button, set_role
from trialtool_ui.workspace import Workspace

if TYPE_CHECKING:
    from trialtool.selfcheck.qualification import Qualification


def run_self_check(parent: QWidget, workspace: Workspace) -> None:
    def work(job: Job) -> "Qualification":
        from trialtool.selfcheck.qualification import self_check

        return self_check(job)

    workspace.start("Running the self-check", work, lambda outcome: SelfCheckDialog(parent, outcome).open())


class SelfCheckDialog(QDialog):
    def __init__(self, parent: QWidget, qualification: "Qualification") -> None:
        super().__init__(parent)
        self.setWindowTitle(f"Self-check {'passed' if qualification.passed else 'FAILED'}")
        self.resize(860, 640)
        self._qualification, self.notice = qualification, Notice("info")
        view = SectionView()
        view.show_section(qualification.section())
        foot = QHBoxLayout()
        foot.addStretch()
        foot.addWidget(button("Close", self.accept))
        foot.addWidget(button("Save the report…", self.save, "primary"))
        column = QVBoxLayout(self)
        column.addWidget(view, 1)
        column.addWidget(self.notice)
        column.addLayout(foot)
        self.finished.connect(self.deleteLater)

    def save(self) -> None:
        name = self._qualification.file_name
        if to := ask_destination(self, "Save the report", name, "Text file", OutputKind.SELFCHECK_REPORT):
            role, message = "info", f"Saved {to.path}"
            try:
                self._qualification.write(to.path, to.force)
            except InputError as error:
                role, message = "error", str(error)
            set_role(self.notice, role)
            self.notice.say(message)
