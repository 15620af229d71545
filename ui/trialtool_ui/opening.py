"""The ways in: files, the example and recent work."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

import trialtool
from trialtool.importing.files.formats import SUFFIXES
from trialtool.jobs import Job
from trialtool.plan import Plan
from trialtool.project import SUFFIX
from trialtool.support.errors import InputError
from trialtool.support.output_kinds import OutputKind
from trialtool_resources import EXAMPLE_PLAN, EXAMPLE_TRIAL
from trialtool_ui.file_dialogs import ask_destination, ask_open_path, ask_open_paths, remember_folder
from trialtool_ui.projects.projects import Projects
from trialtool_ui.state import State
from trialtool_ui.widgets import preferences
from trialtool_ui.workspace import Workspace

_MOST_RECENT = 6


def recent() -> list[Path]:
    return [Path(line) for line in str(preferences().value("recent", "")).splitlines()]


class Opening(QObject):
    recent_changed = Signal()

    def __init__(self, window: QWidget, workspace: Workspace, projects: Projects) -> None:
        super().__init__(window)
        self._window, self._workspace, self._projects = window, workspace, projects
        projects.used.connect(self._remember)

    def choose(self) -> None:
        kinds = " ".join(f"*{suffix}" for suffix in (SUFFIX, *SUFFIXES))
        if paths := ask_open_paths(
            self._window, "Open a trial", f"Trials and projects ({kinds});;All files (*)"
        ):
            self.files(paths)

    def files(self, paths: Sequence[Path], plan: Plan | None = None) -> None:
        remember_folder(paths[0])
        self._projects.open(paths, plan)

    def dropped(self, paths: Sequence[Path]) -> None:
        """Data or a project, a plan for the open trial, or both together."""
        plans = [path for path in paths if path.suffix.casefold() == ".toml"]
        data = [path for path in paths if path not in plans]
        try:
            if len(plans) > 1 or not (data or self._workspace.state.trial):
                raise InputError("Drop one plan, together with the trial's data or once they are open.")
            plan = Plan.read(plans[0]) if plans else None
        except InputError as error:
            self._workspace.complain(error)
            return
        if data:
            self.files(data, plan)
        elif plan:
            self._workspace.adopt(plan)

    def choose_plan(self) -> None:
        if path := ask_open_path(self._window, "Load a plan", "Plans (*.toml)"):
            self.dropped([path])

    def example(self, plan: Plan | None = None) -> None:
        def load(job: Job) -> State:
            return State(trialtool.load(EXAMPLE_TRIAL, job=job), plan or Plan.read(EXAMPLE_PLAN))

        if self._projects.may_discard():
            self._workspace.worker.cancel()
            self._workspace.start("Opening the example", load, self._workspace.open)

    def template(self) -> None:
        def write(job: Job) -> None:
            from trialtool.importing.template import write_template

            assert to
            write_template(to.path, to.force)

        title = "Save the blank template"
        if to := ask_destination(self._window, title, "trial.xlsx", "Excel workbook", OutputKind.TEMPLATE):
            self._workspace.start(
                "Writing the template", write, lambda _: self._workspace.announced.emit(f"Saved {to.path}")
            )

    def _remember(self, path: Path) -> None:
        self._set_recent(list(dict.fromkeys([path.absolute(), *recent()]))[:_MOST_RECENT])

    def forget_all(self) -> None:
        self._set_recent([])

    def _set_recent(self, paths: list[Path]) -> None:
        preferences().setValue("recent", "\n".join(map(str, paths)))
        self.recent_changed.emit()
