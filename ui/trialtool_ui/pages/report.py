"""The Report page: the files that leave the app, above a preview of the PDFs' pages."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHBoxLayout, QPushButton

from trialtool.blinding.advice import coding_advice, column_advice
from trialtool.blinding.codes import ArmCodes
from trialtool.blinding.safety import safety_advice
from trialtool.jobs import Job
from trialtool.project.looks import with_looks
from trialtool.report.catalogue import SECTIONS, SUMMARY
from trialtool.report.pack import pack_files
from trialtool.summaries.baseline import default_columns
from trialtool.support.output_kinds import OutputKind
from trialtool_ui.file_dialogs import Destination, ask_folder
from trialtool_ui.options import Choice, covariates
from trialtool_ui.pages.base import Page
from trialtool_ui.state import State
from trialtool_ui.views.pages import PagesView
from trialtool_ui.widgets import Notice, button, choose, frame, label
from trialtool_ui.words_dialog import labels_dialog, words_dialog
from trialtool_ui.workspace import Workspace

if TYPE_CHECKING:
    from trialtool.report.document import Report

_DOTS_AN_INCH = 120
_NAMES_OR_LETTERS = (
    "Most guidance prefers names: a board weighs benefit against harm, and cannot do that well without knowing "
    "which arm is which. Follow the board's charter. You can change this under Arms in the closed report."
)
_OPTIONAL_SECTIONS = {key: entry.title for key, entry in SECTIONS.items() if key != SUMMARY}


@dataclass(frozen=True, eq=False)
class Preview:
    report: "Report"
    pages: list[bytes]
    advice: tuple[str, ...]


def _report_codes(state: State) -> ArmCodes | None:
    return state.codes if state.plan.report.arms == "coded" else None


def _advice(state: State) -> tuple[str, ...]:
    if state.result is None:
        return ()
    advice = coding_advice(state.result) + safety_advice(state.result.safety) if _report_codes(state) else ()
    return advice + column_advice(state.result.cohort, state.plan)


def _unblinded(state: State) -> bool:
    return not state.blinded


def _may_show_names(state: State) -> bool:
    """The statistician's words are edited as they were typed, with any arm's name."""
    return state.named or state.trial is None or state.trial.arm is None


def _usual_baseline(state: State) -> list[str]:
    if state.trial is None:
        return []
    return default_columns(state.trial.covariates, state.plan.analysed_columns, state.plan.categorical)


def _preview(state: State, is_open: bool, dots_an_inch: float, job: Job) -> Preview:
    from trialtool.report.books import closed_report, open_report
    from trialtool.report.render.pdf import typescript
    from trialtool.report.runs import replay_to_report

    assert state.trial and state.run
    if is_open:
        plan = state.plan
        if state.stale:  # the pages are greyed, and stay those of the last run
            plan = state.run.plan.worded_as(state.plan)
        report = open_report(state.trial, with_looks(plan, state.looks), job)
    else:
        earlier = state.run.result
        result = state.result or replace(earlier, plan=earlier.plan.worded_as(state.plan))
        replay = replay_to_report(state.trial, result, job)
        report = closed_report(result, state.shown_codes or _report_codes(state), job, replay)
    script = typescript(report, preview=True)
    job.check()
    return Preview(report, script.page_images(dots_an_inch), report.advice + script.warnings)


class ReportPage(Page):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, workspace.follower)
        self.preview: Preview | None = None
        self.pages = PagesView()
        self._words_or_results.addWidget(self.pages)
        self._add_options()
        self._files = QHBoxLayout()
        self._files.setContentsMargins(16, 12, 16, 8)
        self._files.setSpacing(8)
        self.results.insertLayout(1, self._files)
        self.advice = Notice("warning", strip=True)
        self.results.insertWidget(1, self.advice)
        [self.pack] = self._offer(
            "Meeting pack", "Both reports, in both forms.", {"Save all…": self._save_pack}, "primary"
        )
        self.closed_pdf, self.closed = self._offer(
            "Closed report", "By arm, for the board alone.", _in_both_forms(self._save_closed)
        )
        self.open_pdf, self.open = self._offer(
            "Open report", "Pooled, for anyone on the trial.", _in_both_forms(self._save_open)
        )
        [self.key] = self._offer("Key to the codes", "Keep it apart.", {"Save…": self._save_key})
        [self.completed] = self._offer("Completed data", "With arms named.", {"Save…": self._save_completed})

    def _add_options(self) -> None:
        options = self.options
        options.group("")
        self.which = options.add(Choice(), "Preview")
        self.which.currentIndexChanged.connect(lambda: self.update_page())
        options.group("Reports")
        options.entry("report.title", "Title", "The file's name")
        options.choice(
            "report.arms",
            "Arms in the closed report",
            {"coded": "Coded by letter", "named": "Named"},
            "Letters are drawn at random once and kept in the project, so save it between looks.",
            when=_unblinded,
        )
        options.group("Your own words")
        self.closed_words = options.add(
            button("In the closed report…", lambda: words_dialog(self, self.workspace, "closed").open()),
            when=lambda state: state.named,
        )
        self.open_words = options.add(
            button("In the open report…", lambda: words_dialog(self, self.workspace, "open").open()),
            when=_may_show_names,
        )
        self.labels = options.add(
            button("Labels of the columns…", lambda: labels_dialog(self, self.workspace).open()),
            when=lambda state: _may_show_names(state) and bool(covariates(state)),
        )
        options.note(
            "They may name an arm. Name the arms to edit them.", lambda state: not _may_show_names(state)
        )
        options.group("Cover and paper", folded=True)
        options.entry("report.meeting", "Date of the meeting", "YYYY-MM-DD")
        options.entry("report.author", "Prepared by")
        options.entry(
            "report.look", "Number of this look", "Counted", "The open report shows it only if it is given."
        )
        options.choice("report.paper", "Paper", {"A4": "A4", "Letter": "Letter"})
        options.group("Sections", folded=True)
        options.ticks(
            "report.sections",
            "Besides the Summary",
            _OPTIONAL_SECTIONS,
            "A section is left out anyway where the data have nothing for it.",
            usual=lambda state: _OPTIONAL_SECTIONS,
        )
        options.group("Subgroups", folded=True, when=_unblinded)
        options.ticks(
            "report.subgroups",
            "Subgroups",
            covariates,
            "The hazard ratio within each, on observed deaths only.",
            usual=lambda state: state.plan.analysed_columns,
        )
        options.group("Baseline table", folded=True)
        options.ticks("report.baseline", "Covariates", covariates, usual=_usual_baseline)

    def refresh(self, state: State) -> None:
        result = state.result
        unblinded = result is not None and not state.blinded
        for saver in (self.pack, self.closed_pdf, self.closed):
            saver.setEnabled(unblinded)
        for saver in (self.open_pdf, self.open):
            saver.setEnabled(not state.mistakes)
        self.key.setEnabled(not state.blinded and _report_codes(state) is not None)
        self.completed.setEnabled(unblinded and bool(result and result.imputations))
        reports = {"closed": "Closed report", "open": "Open report"}
        if state.blinded:
            del reports["closed"]
        self.which.offer(reports, self.which.value if self.which.value in reports else next(iter(reports)))
        if state.run:
            self._present_pages(state)
        elif state.blinded:
            self.invite("Run previews the open report. The closed report needs the arms.")
        else:
            self.invite("The closed report needs a run. The open report can be saved now.")

    def _present_pages(self, state: State) -> None:
        self.explain_staleness(state.stale)
        if self.preview and self.workspace.follower.busy:  # its pages are about to be replaced
            self._key = None
            self.builder.cancel()
            self.pages.set_stale(True)
            return
        key = state.run, self.which.value, state.plan, state.looks, state.stale
        if key == self._key:
            return
        self._key = key
        self.pages.set_stale(True)
        self._advise()
        if self.preview is None:
            self._write("Setting the pages…", "", offer_run=False)
        dots_an_inch = _DOTS_AN_INCH * self.devicePixelRatioF()
        work = partial(_preview, state, self.which.value == "open", dots_an_inch)
        self.builder.cancel()
        self.builder.start("", work, self._show_pages, self._fail)

    def _show_pages(self, preview: Preview) -> None:
        self.preview = preview
        self.pages.show_pages(preview.pages)
        self.pages.set_stale(self.workspace.state.stale)
        self._words_or_results.setCurrentWidget(self.pages)
        self._advise(preview.advice)

    def _clear(self) -> None:
        super()._clear()
        self.preview = None
        self.pages.show_pages(())
        self.advice.say("")

    def _advise(self, more: Sequence[str] = ()) -> None:
        """Coded arms are for a shared screen, and this advice is not for the report's readers."""
        state = self.workspace.state
        self.advice.say(" ".join((*_advice(state), *more)) if _may_show_names(state) else "")

    def _advise_saver(self, advice: Sequence[str]) -> None:
        """Whoever saves a report is the statistician, whatever the screen shows."""
        self.advice.say(" ".join(advice))

    def _offer(
        self, title: str, text: str, actions: Mapping[str, Callable[[], None]], role: str = ""
    ) -> list[QPushButton]:
        card, layout = frame("card", margin=10, spacing=4)
        layout.addWidget(label(title, "heading"))
        layout.addWidget(label(text, "muted"), 1, Qt.AlignmentFlag.AlignTop)
        row, savers = QHBoxLayout(), []
        layout.addLayout(row)
        for words, save in actions.items():
            savers.append(button(words, save, role))
            savers[-1].setAccessibleName(f"{title}: {words}")
            row.addWidget(savers[-1])
        self._files.addWidget(card, 2 + len(actions))
        return savers

    def _arms_are_chosen(self) -> bool:
        """Asks once: the answer is kept in the plan."""
        if "arms" not in self.workspace.state.plan.report.model_fields_set:
            choices = {"named": "Name the arms", "coded": "Code them by letter"}
            arms = choose(self, "Does the board see the arms' names?", _NAMES_OR_LETTERS, choices)
            if arms is None:
                return False
            self.workspace.change({"report.arms": arms})
        return True

    def _save_pack(self) -> None:
        if not self._arms_are_chosen():
            return
        state = self.workspace.state
        trial, result = state.trial, state.result
        assert trial and result
        to = ask_folder(
            self, "Folder for the meeting's pack", lambda folder: pack_files(folder, trial, result.plan)
        )
        if to is None:
            return

        def write(job: Job) -> tuple[str, ...]:
            from trialtool.report.books import write_pack

            return _advice(state) + write_pack(
                to.path, trial, result, _report_codes(state), job, force=to.force
            )

        def done(advice: tuple[str, ...]) -> None:
            self.workspace.announced.emit(f"Saved both reports in {to.path}")
            self._advise_saver(advice)

        self.workspace.start("Writing the meeting's pack", write, done)

    def _save_closed(self, suffix: str) -> None:
        if not self._arms_are_chosen():
            return
        state = self.workspace.state

        def write(to: Destination, job: Job) -> tuple[str, ...]:
            from trialtool.report.books import write_closed

            assert state.trial and state.result
            codes = _report_codes(state)
            return _advice(state) + write_closed(
                to.path, state.trial, state.result, codes, job, force=to.force
            )

        self.export("closed report", suffix, OutputKind.CLOSED_REPORT, write, self._advise_saver)

    def _save_open(self, suffix: str) -> None:
        state = self.workspace.state

        def write(to: Destination, job: Job) -> tuple[str, ...]:
            from trialtool.report.books import write_open

            assert state.trial
            return write_open(to.path, state.trial, state.plan_with_looks, job, force=to.force)

        self.export("open report", suffix, OutputKind.OPEN_REPORT, write, self._advise_saver)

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


def _in_both_forms(save: Callable[[str], None]) -> dict[str, Callable[[], None]]:
    return {"PDF…": partial(save, ".pdf"), "Excel…": partial(save, ".xlsx")}
