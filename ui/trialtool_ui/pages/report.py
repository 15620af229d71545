"""The Report page: the files that leave the app, above a preview of their sheets."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHBoxLayout, QPushButton

from trialtool.blinding.codes import ArmCodes
from trialtool.jobs import Job
from trialtool.report.content import Section
from trialtool_ui.options import Choice, covariates
from trialtool_ui.pages.base import Page
from trialtool_ui.state import State
from trialtool_ui.widgets import button, frame, label
from trialtool_ui.workspace import Workspace

_SHEETS = ("Summary", "Follow-up", "Baseline", "Subgroups", "Methods")  # the rest have pages of their own


def _report_codes(state: State) -> ArmCodes | None:
    return state.codes if state.plan.report.arms == "coded" else None


def _unblinded(state: State) -> bool:
    return not state.blinded


class ReportPage(Page):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        options = self.options
        options.group("Reports")
        options.entry("report.title", "Title", "The file's name")
        options.choice(
            "report.arms",
            "Arms in the closed report",
            {"coded": "Coded by letter", "named": "Named"},
            "Letters are drawn at random once and kept in the project, so save it between looks.",
            when=_unblinded,
        )
        options.ticks(
            "report.subgroups",
            "Subgroups",
            covariates,
            "The hazard ratio within each, on observed deaths only.",
            when=_unblinded,
            usual=lambda state: (*state.plan.strata, *state.plan.adjust, *state.plan.model.covariates),
        )
        options.group("Baseline table", folded=True)
        options.ticks("report.baseline", "Covariates", covariates, usual=covariates)
        options.group("Preview")
        self.sheet = options.add(Choice(), "Sheet")
        self.sheet.currentIndexChanged.connect(lambda: self.update_page())
        self._files = QHBoxLayout()
        self._files.setContentsMargins(20, 16, 20, 4)
        self._files.setSpacing(10)
        self.results.insertLayout(1, self._files)
        self.closed = self._offer(
            "Closed report", "By arm, for the board alone.", self._save_closed, "primary"
        )
        self.open = self._offer("Open report", "Pooled, for anyone on the trial.", self._save_open)
        self.key = self._offer("Key to the codes", "Keep it apart from the reports.", self._save_key)
        self.completed = self._offer(
            "Completed data", "Every imputed set, with arms named.", self._save_completed
        )

    def refresh(self, state: State) -> None:
        result = state.result
        unblinded = result is not None and not state.blinded
        self.closed.setEnabled(unblinded)
        self.open.setEnabled(not state.mistakes)
        self.key.setEnabled(not state.blinded and _report_codes(state) is not None)
        self.completed.setEnabled(unblinded and bool(result and result.imputations))
        sheets = [title for title in _SHEETS if title != "Subgroups" or not state.blinded]
        sheet = self.sheet.currentText() if self.sheet.currentText() in sheets else sheets[0]
        self.sheet.offer({title: title for title in sheets}, sheet)
        if run := state.run:

            def preview() -> Section:
                from trialtool.report.catalogue import View

                return View(result or run.result, state.shown_codes or _report_codes(state)).section(sheet)

            self.present((run, sheet, state.plan.report, state.stale), preview, state.stale)
        elif state.blinded:
            self.invite("Run previews the open report. The closed report needs the arms.")
        else:
            self.invite("The closed report needs a run. The open report can be saved now.")

    def _offer(self, title: str, text: str, save: Callable[[], None], role: str = "") -> QPushButton:
        card, layout = frame("card", margin=12, spacing=4)
        layout.addWidget(label(title, "heading"))
        layout.addWidget(label(text, "muted"), 1, Qt.AlignmentFlag.AlignTop)
        saver = button("Save…", save, role)
        saver.setAccessibleName(f"Save: {title}")
        layout.addWidget(saver)
        self._files.addWidget(card, 1)
        return saver

    def _save_closed(self) -> None:
        state = self.workspace.state

        def write(path: Path, job: Job) -> None:
            from trialtool.report.books import write_closed

            assert state.trial and state.result
            write_closed(path, state.trial, state.result, _report_codes(state), job)

        self.export("closed report", ".xlsx", write)

    def _save_open(self) -> None:
        state = self.workspace.state

        def write(path: Path, job: Job) -> None:
            from trialtool.report.books import write_open

            assert state.trial
            write_open(path, state.trial, state.plan, job)

        self.export("open report", ".xlsx", write)

    def _save_key(self) -> None:
        state = self.workspace.state

        def write(path: Path, job: Job) -> None:
            from trialtool.report.books import write_key

            assert state.trial
            write_key(path, state.trial, state.codes)

        self.export("key", ".toml", write)

    def _save_completed(self) -> None:
        state = self.workspace.state

        def write(path: Path, job: Job) -> None:
            from trialtool.report.completed import write_completed

            assert state.result
            write_completed(state.result, path, job)

        self.export("completed data", ".csv", write)
