"""The Report page: the files that leave the app, above a preview of their sheets."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHBoxLayout, QPushButton

from trialtool.blinding.advice import coding_advice, column_advice
from trialtool.blinding.codes import ArmCodes
from trialtool.blinding.safety import safety_advice
from trialtool.jobs import Job
from trialtool.project.looks import with_looks
from trialtool.report.catalogue import SECTIONS
from trialtool.report.content import Section
from trialtool.summaries.baseline import default_columns
from trialtool.support.output_kinds import OutputKind
from trialtool_ui.options import Choice, covariates
from trialtool_ui.pages.base import Page
from trialtool_ui.state import State
from trialtool_ui.widgets import Destination, Notice, button, choose, frame, label
from trialtool_ui.workspace import Workspace

# Sections that are not previewed here.
_OWN_PAGES = ("data", "effect", "pfs", "monitoring", "model", "audit", "safety", "listings", "conduct")
_NAMES_OR_LETTERS = (
    "Most guidance prefers names: a board weighs benefit against harm, and cannot do that well without knowing "
    "which arm is which. Follow the board's charter. You can change this under Arms in the closed report."
)


def _report_codes(state: State) -> ArmCodes | None:
    return state.codes if state.plan.report.arms == "coded" else None


def _advice(state: State) -> str:
    if state.result is None:
        return ""
    advice = (
        coding_advice(state.result.cohort) + safety_advice(state.result.safety)
        if _report_codes(state)
        else ()
    )
    return " ".join(advice + column_advice(state.result.cohort, state.plan))


def _unblinded(state: State) -> bool:
    return not state.blinded


def _usual_baseline(state: State) -> list[str]:
    if state.trial is None:
        return []
    return default_columns(state.trial.covariates, state.plan.analysed_columns, state.plan.categorical)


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
            usual=lambda state: state.plan.analysed_columns,
        )
        options.group("Baseline table", folded=True)
        options.ticks("report.baseline", "Covariates", covariates, usual=_usual_baseline)
        options.group("Preview")
        self.sheet = options.add(Choice(), "Sheet")
        self.sheet.currentIndexChanged.connect(lambda: self.update_page())
        self._files = QHBoxLayout()
        self._files.setContentsMargins(20, 16, 20, 4)
        self._files.setSpacing(10)
        self.results.insertLayout(1, self._files)
        self.advice = Notice("warning", strip=True)
        self.results.insertWidget(1, self.advice)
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
        # Coded arms are for a shared screen, and this advice is not for the report's readers.
        self.advice.say(_advice(state) if state.named else "")
        sheets = {
            key: entry.title
            for key, entry in SECTIONS.items()
            if key not in _OWN_PAGES
            and (entry.is_open or not state.blinded)
            and (state.run is None or entry.applies(state.run.result))
        }
        sheet = self.sheet.value if self.sheet.value in sheets else next(iter(sheets))
        self.sheet.offer(sheets, sheet)
        if run := state.run:

            def preview() -> Section:
                from trialtool.blinding.presentation import present

                return SECTIONS[sheet].build(
                    present(result or run.result, state.shown_codes or _report_codes(state))
                )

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

    def _arms_are_chosen(self) -> bool:
        """Asks once: the answer is kept in the plan."""
        if "arms" not in self.workspace.state.plan.report.model_fields_set:
            choices = {"named": "Name the arms", "coded": "Code them by letter"}
            arms = choose(self, "Does the board see the arms' names?", _NAMES_OR_LETTERS, choices)
            if arms is None:
                return False
            self.workspace.change({"report.arms": arms})
        return True

    def _save_closed(self) -> None:
        if not self._arms_are_chosen():
            return
        state = self.workspace.state
        self.advice.say(
            _advice(state)
        )  # whoever saves the report is the statistician, whatever the screen shows

        def write(to: Destination, job: Job) -> None:
            from trialtool.report.books import write_closed

            assert state.trial and state.result
            write_closed(to.path, state.trial, state.result, _report_codes(state), job, force=to.force)

        self.export("closed report", ".xlsx", OutputKind.CLOSED_REPORT, write)

    def _save_open(self) -> None:
        state = self.workspace.state

        def write(to: Destination, job: Job) -> None:
            from trialtool.report.books import write_open

            assert state.trial
            write_open(to.path, state.trial, with_looks(state.plan, state.looks), job, force=to.force)

        self.export("open report", ".xlsx", OutputKind.OPEN_REPORT, write)

    def _save_key(self) -> None:
        state = self.workspace.state

        def write(to: Destination, job: Job) -> None:
            from trialtool.report.books import write_key

            assert state.trial
            write_key(to.path, state.trial, state.codes, force=to.force)

        self.export("key", ".toml", OutputKind.KEY, write)

    def _save_completed(self) -> None:
        state = self.workspace.state

        def write(to: Destination, job: Job) -> None:
            from trialtool.report.completed import write_completed

            assert state.result
            write_completed(state.result, to.path, job, to.force)

        self.export("completed data", ".csv", OutputKind.COMPLETED, write)
