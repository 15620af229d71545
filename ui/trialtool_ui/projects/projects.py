"""Opens files and projects, saves, and asks before work is lost."""

from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QEventLoop, QObject, Signal
from PySide6.QtWidgets import QDialog, QMessageBox, QVBoxLayout, QWidget

from trialtool.jobs import Job
from trialtool.plan import Plan
from trialtool.project import SUFFIX, Project, is_project, open_project, save_project
from trialtool.project.combining import combined
from trialtool.project.contents import STUDIES, EarlierData
from trialtool.report.content import Section
from trialtool.support.errors import TrialtoolError
from trialtool.support.files import ChangedElsewhere, FileVersion
from trialtool.support.output_kinds import OutputKind
from trialtool.support.outputs import NeedsForce
from trialtool_ui.file_dialogs import ask_destination, ask_open_paths, may_replace
from trialtool_ui.importing.dialog import DATA_FILES, ImportDialog, Imported
from trialtool_ui.state import Run, State, with_data_table
from trialtool_ui.views.section import SectionView
from trialtool_ui.widgets import choose
from trialtool_ui.worker import Outcome, Worker
from trialtool_ui.workspace import Workspace

_BUTTON = QMessageBox.StandardButton
_COMBINABLE = (
    "Its changes and yours do not clash. Combining them keeps the recorded looks and options of both, and brings "
    "them into this window."
)
_CLASHING = (
    "Its changes and yours cannot be combined: the data differ, or both changed the recorded looks, the arm codes or "
    "the same option. Save yours under another name to keep both. Then carry on in one of the two, and record there "
    "any look that it lacks."
)
_OLD_WORDS = (
    "They were written for the earlier data. If you keep them, revise them under Your own words on the Report page. "
    "The board's recommendations stay either way."
)


def ask_to_save(parent: QWidget) -> QMessageBox.StandardButton:
    text = "Save this work as a project?\n\nThe options, results and recorded looks are lost if you do not."
    return QMessageBox.warning(
        parent, "trialtool", text, _BUTTON.Save | _BUTTON.Discard | _BUTTON.Cancel, _BUTTON.Save
    )


class Projects(QObject):
    used = Signal(object)  # the Path of a file that was opened or saved

    def __init__(self, window: QWidget, workspace: Workspace) -> None:
        super().__init__(window)
        self._window, self._workspace = window, workspace
        # Its own, so that a save neither waits for an analysis nor is cancelled with it.
        self._saver = Worker(self)
        self._reader = Worker(self)  # outlives each import page, so that closing one never waits
        self._saved: Project | None = None
        self._versions: dict[Path, FileVersion] = {}
        self._in_file: dict[Path, Project] = {}  # as last opened or saved, which is what both sides changed
        self.earlier: EarlierData | None = None
        self.importing: ImportDialog | None = None
        workspace.opened.connect(self._begin)

    @property
    def project(self) -> Project | None:
        state = self._workspace.state
        if state.trial is None:
            return None
        by_arm, pooled = (run.result if run else None for run in (state.by_arm, state.pooled))
        return Project(
            state.trial,
            state.plan,
            by_arm,
            pooled,
            state.looks,
            state.codes,
            state.arms,
            self.earlier,
            versions=self._versions,
            **_studies(state),
        )

    @property
    def unsaved(self) -> bool:
        now, saved = self.project, self._saved
        if now is None or saved is None:
            return now is not None
        return any(
            getattr(now, each.name) != getattr(saved, each.name)
            for each in fields(now)
            if each.compare and each.name != "arms"
        )

    def may_discard(self) -> bool:
        """Whether the open work may go: it is unchanged, saved, or given up."""
        if not self.unsaved:
            return True
        answer = ask_to_save(self._window)
        return answer == _BUTTON.Discard or (answer == _BUTTON.Save and self.save())

    def open(self, paths: Sequence[Path], plan: Plan | None = None) -> None:
        """A project, or any number of data files."""
        if len(paths) > 1 and any(map(is_project, paths)):
            self._workspace.problem.emit("Open one project, or the files of one transfer of data.")
        elif not self.may_discard():
            return
        elif is_project(paths[0]):
            self._workspace.worker.cancel()
            opened = partial(self._opened, paths[0], plan)
            self._workspace.start(f"Opening {paths[0].name}", lambda job: _read(paths[0]), opened)
        else:
            plan = plan or Plan.from_dict({})
            self._import(paths, plan, None, partial(self._imported, paths, plan))

    def new_transfer(self) -> None:
        """Newer data for the open trial, read with its mapping."""
        project = self.project
        if project and (paths := ask_open_paths(self._window, "Choose the new data", DATA_FILES)):
            self._import(paths, project.plan, project.baseline(), self._transferred)

    def show_changes(self) -> None:
        earlier, trial = self.earlier, self._workspace.state.trial
        if earlier is None or trial is None:
            return

        def compare(job: Job) -> Section:
            from trialtool.report.sections.changes import changes_section

            return changes_section(earlier.trial, trial, earlier.cutoff)

        self._workspace.start("Comparing", compare, self._show_section)

    def save(self) -> bool:
        path = self._workspace.state.project
        return self._write(path) if path else self.save_as()

    def save_as(self) -> bool:
        state = self._workspace.state
        if state.trial is None:
            return False
        name = state.project.name if state.project else state.trial.name + SUFFIX
        return self._save_under(name)

    def _save_under(self, name: str) -> bool:
        to = ask_destination(self._window, "Save the project", name, "trialtool project", OutputKind.PROJECT)
        return to is not None and self._write(to.path, to.force)

    def _write(self, path: Path, force: bool = False) -> bool:
        """Returns once the file is whole, or the user has given up."""
        project = self.project
        assert project
        self._workspace.announced.emit(f"Saving {path.name}…")
        error = self._wait_for(lambda job: save_project(project, path, force))
        if error is None:
            self._saved = self._in_file[path.resolve()] = project
            self._workspace.set_state(replace(self._workspace.state, project=path))
            self._workspace.problem.emit("")
            self._workspace.announced.emit(f"Saved {path}")
            self.used.emit(path)
            return True
        self._workspace.announced.emit("The project was not saved")
        if isinstance(error, ChangedElsewhere):
            return self._keep_both(path)
        if isinstance(error, NeedsForce):
            return may_replace(self._window, path, error) and self._write(path, force=True)
        self._workspace.complain(error)
        return False

    def _keep_both(self, path: Path) -> bool:
        """Another window has saved this project. No choice here writes over its work."""
        ours, base = self.project, self._in_file[path.resolve()]
        assert ours

        def read(job: Job) -> tuple[Project, Project | None]:
            theirs = _read(path)
            return theirs, combined(base, ours, theirs)

        outcome = self._wait_for(read)
        theirs, both = (None, None) if isinstance(outcome, TrialtoolError) else outcome
        question, choices = f"{path.name} has been changed by another window or program.", {}
        if both:
            choices["combine"] = "Combine and save"
        choices["copy"] = "Save under another name…"
        answer = choose(self._window, question, _COMBINABLE if "combine" in choices else _CLASHING, choices)
        if answer == "combine" and theirs and both:
            self._in_file[path.resolve()] = theirs
            self._adopt(both, path)
            self._mark_saved(None)
            return self._write(path)
        return answer == "copy" and self._save_under(f"{path.stem} (2){SUFFIX}")

    def _wait_for(self, work: Callable[[Job], Outcome]) -> Outcome | TrialtoolError:
        """The window is painted meanwhile, but takes no input."""
        waiting, outcomes = QEventLoop(), list[Outcome | TrialtoolError]()
        self._saver.start("Saving", work, outcomes.append, outcomes.append)
        self._saver.busy_changed.connect(waiting.quit)
        waiting.exec(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
        return outcomes[0] if outcomes else TrialtoolError("The project was not saved.")

    def _begin(self) -> None:
        self.earlier, self._versions = None, {}
        self._saved = self.project

    def _import(
        self, paths: Sequence[Path], plan: Plan, earlier: EarlierData | None, done: Callable[[Imported], None]
    ) -> None:
        def show(_: None) -> None:
            named = self._workspace.state.arms == "named"
            self.importing = ImportDialog(self._window, self._reader, paths, plan, named, earlier)
            self.importing.imported.connect(done)
            self.importing.finished.connect(lambda: setattr(self, "importing", None))
            self.importing.open()

        # The main worker's turn comes only once pandas is loaded, which two threads must not do at once.
        self._workspace.worker.cancel()
        self._workspace.start(f"Opening {paths[0].name}", lambda job: None, show)

    def _imported(self, paths: Sequence[Path], plan: Plan, data: Imported) -> None:
        plan = _with_control(plan, data).changed({"data": data.mapping.to_dict()})
        self._workspace.open(State(data.trial, plan))
        self._mark_saved(None)
        if len(paths) == 1:
            self.used.emit(paths[0])

    def _transferred(self, data: Imported) -> None:
        assert self.project
        project = self.project.with_transfer(data.trial, data.mapping)
        plan = self._without_old_words(_with_control(project.plan, data))
        self._adopt(replace(project, plan=plan), self._workspace.state.project)
        self._mark_saved(None)
        self._workspace.announced.emit("New data loaded. The cut-off is now their latest date.")

    def _without_old_words(self, plan: Plan) -> Plan:
        """What was written of the earlier data may not be true of the new."""
        if not any(words.synopsis or words.comments for words in (plan.report.open, plan.report.closed)):
            return plan
        question = "Remove your synopsis and comments from the reports?"
        if choose(self._window, question, _OLD_WORDS, {"remove": "Remove them"}, "Keep them") is None:
            return plan
        keys = [
            f"report.{report}.{part}" for report in ("open", "closed") for part in ("synopsis", "comments")
        ]
        return plan.changed(dict.fromkeys(keys))

    def _mark_saved(self, saved: Project | None) -> None:
        self._saved = saved
        self._workspace.changed.emit()

    def _opened(self, path: Path, plan: Plan | None, project: Project) -> None:
        order = ("named", "coded", "hidden")  # opening a project never shows more than the user has chosen to
        project = replace(project, arms=max(project.arms, self._workspace.state.arms, key=order.index))
        self._in_file = dict.fromkeys(project.versions, project)
        self._adopt(project, path)
        self._mark_saved(self.project)
        if plan:
            self._workspace.adopt(plan)
        if project.warnings:
            self._workspace.problem.emit("\n".join(project.warnings))
        self.used.emit(path)

    def _adopt(self, project: Project, path: Path | None) -> None:
        results = (project.result, project.blinded_result)
        by_arm, pooled = (
            Run(with_data_table(each.plan, project.plan), each) if each else None for each in results
        )
        self._workspace.show_arms(project.arms)
        self._workspace.open(
            State(
                project.trial,
                project.plan,
                project.arms,
                by_arm,
                pooled,
                codes=project.codes,
                looks=project.looks,
                project=path,
                **_studies(project),
            )
        )
        self.earlier, self._versions = project.earlier, project.versions

    def _show_section(self, section: Section) -> None:
        dialog, view = QDialog(self._window), SectionView()
        dialog.setWindowTitle(section.title)
        QVBoxLayout(dialog).addWidget(view)
        view.show_section(section)
        dialog.resize(820, 600)
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()


def _studies(holder: Project | State) -> dict[str, Any]:
    return {part: getattr(holder, part) for part in STUDIES}


def _read(path: Path) -> Project:
    from trialtool.report.rehearsal import rehearse  # which loads numba

    return open_project(path, rehearse=rehearse)


def _with_control(plan: Plan, data: Imported) -> Plan:
    return plan if data.control == plan.control else plan.changed({"control": data.control, "arms": None})
