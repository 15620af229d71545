"""What every page shares: options on the left, and a `Section` on the right that greys when stale."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QHBoxLayout, QStackedLayout, QVBoxLayout, QWidget

from trialtool.jobs import Job
from trialtool.report.catalogue import SECTIONS
from trialtool.report.content import Section
from trialtool.support.errors import TrialtoolError
from trialtool.support.output_kinds import OutputKind
from trialtool_ui.file_dialogs import Destination, ask_destination
from trialtool_ui.follower import Follower
from trialtool_ui.options import Options
from trialtool_ui.state import State
from trialtool_ui.views.section import SectionView
from trialtool_ui.widgets import Notice, button, label
from trialtool_ui.worker import Outcome, Worker
from trialtool_ui.workspace import Workspace

if TYPE_CHECKING:
    from trialtool.results import Analysis

_FILE_KINDS = {".pdf": "PDF document", ".xlsx": "Excel workbook", ".csv": "CSV file", ".toml": "TOML file"}
_STALE = "The options have changed since these results were computed."
_UNNOTICED_MS = 150  # a section that is replaced sooner is not greyed first, which would flicker


@dataclass(frozen=True)
class Command:
    """The command line that gives a page's numbers, less the data and the plan."""

    name: str
    words: tuple[str, ...] = ()
    reads_data: bool = True
    design: str = ""  # the TOML of a second file, for --design
    plan_changes: Mapping[str, Any] = field(default_factory=dict)  # the page's own


class Page(QWidget):
    """Add fields to `options` in `__init__`; in `refresh`, call `present` or `say`."""

    run_title = "Run"  # on the header's button while this page is in front

    def __init__(self, workspace: Workspace, follower: Follower | None = None) -> None:
        """`follower` is what keeps the page's results up to date, if anything does."""
        super().__init__()
        self.workspace, self.follower = workspace, follower
        self.options = Options(workspace)
        self.view = SectionView()
        self.view.announced.connect(workspace.announced)
        self.view.problem.connect(workspace.problem)
        self.builder = Worker(self)
        self._rerun = button("Run again", self.run)
        self.stale_notice = Notice("warning", action=self._rerun, strip=True)
        self.headline, self.detail = label(role="title"), label(role="muted")
        self.action = button("Run", self.run, "primary")
        self._key: object = None
        self._stale = False
        self._source: object = None
        self._lag = QTimer(self, interval=_UNNOTICED_MS, singleShot=True)
        self._lag.timeout.connect(self._grey_if_replacing)

        empty = QWidget(self)  # with no parent, the stack would flash it as a window
        words = QVBoxLayout(empty)
        words.setContentsMargins(70, 0, 70, 60)
        words.setSpacing(10)
        words.addStretch(1)
        for text in (self.headline, self.detail):
            text.setAlignment(Qt.AlignmentFlag.AlignHCenter)
            words.addWidget(text)
        words.addWidget(self.action, 0, Qt.AlignmentFlag.AlignHCenter)
        words.addStretch(1)
        self._words_or_results = QStackedLayout()
        self._words_or_results.addWidget(empty)
        self._words_or_results.addWidget(self.view)
        self.results = QVBoxLayout()  # a page may insert its own widgets above or below the section
        self.results.addWidget(self.stale_notice)
        self.results.addLayout(self._words_or_results, 1)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.options)
        layout.addLayout(self.results, 1)
        workspace.changed.connect(self.update_page)
        workspace.worker.busy_changed.connect(self.update_page)
        if follower:
            follower.busy_changed.connect(self.update_page)

    def refresh(self, state: State) -> None:
        """Called when the page comes to the front, and while there whenever the state changes."""
        raise NotImplementedError

    def run(self) -> None:
        self.workspace.analyse()

    def command(self) -> Command:
        return Command("analyse")

    def present(self, key: object, build: Callable[[], Section], stale: bool = False) -> None:
        """Show `build()`, which runs off the window's thread and only when `key` differs from the last."""
        self._stale = stale
        self.explain_staleness(stale)
        if self._key is None or key != self._key:
            self._key = key
            self.builder.drop_waiting()
            self.builder.start("", lambda job: build(), self._show, self._fail)
            if not self._lag.isActive():
                self._lag.start()
            if self.view.section is None:
                self._write("", "", offer_run=False)
        if stale or not self.builder.busy:  # what is on screen stays grey until it has been replaced
            self.view.set_stale(stale)

    def explain_staleness(self, stale: bool) -> None:
        """Nothing is said of results that are being updated, so that they stay where they are on the page."""
        state, follower = self.workspace.state, self.follower
        if not stale or (follower and follower.busy):
            why = ""
        elif state.mistakes:
            why = next(iter(state.mistakes.values())).why
        elif follower and follower.error:
            why = f"{_STALE} {state.shown_error(follower.error)}"
        else:
            why = _STALE
        self.stale_notice.say(self.options.in_words(why))
        self._rerun.setVisible(not state.mistakes)
        self._rerun.setEnabled(not self.workspace.worker.busy)

    def say(self, headline: str, detail: str = "", offer_run: bool = False) -> None:
        """Words in place of results."""
        self._clear()
        self._write(headline, detail, offer_run)

    def invite(self, what: str) -> None:
        """Say that there is nothing yet, and that running will give `what`."""
        if self.workspace.worker.busy:
            self.say(f"{self.workspace.worker.title}…", "You can keep working. Cancel is at the top right.")
        elif self.follower and self.follower.busy:
            self.say("Updating…")
        else:
            self.say("No results yet", what, offer_run=True)

    def export(
        self,
        what: str,
        suffix: str,
        kind: OutputKind,
        write: Callable[[Destination, Job], Outcome],
        then: Callable[[Outcome], object] = lambda outcome: None,
    ) -> None:
        """Ask where to save `what`, and write it there off the window's thread."""
        state = self.workspace.state
        # The file may go to a blinded reader, whatever the screen shows.
        title = state.blinded_title if state.trial else None
        words = (title, state.cutoff, what)
        name = " ".join(str(word) for word in words if word) + suffix
        if to := ask_destination(self, f"Save the {what}", name, _FILE_KINDS[suffix], kind):

            def done(outcome: Outcome) -> None:
                self.workspace.announced.emit(f"Saved {to.path}")
                then(outcome)

            self.workspace.start(f"Writing the {what}", partial(write, to), done)

    def update_page(self) -> None:
        state = self.workspace.state
        source = (state.trial, state.arms)
        if source != self._source:  # at once, in front or not: never a glimpse of another trial or its arms
            self._source = source
            self.say("")
        if self.isVisible():
            self.options.refresh(state)
            self.refresh(state)

    def showEvent(self, event: QShowEvent) -> None:
        self.setTabOrder(self.options.last, self.view)
        try:
            self.update_page()
        except Exception:  # raised through Qt's own call, it would crash the process and lose the work
            sys.excepthook(*sys.exc_info())
        self._grey_if_replacing()

    def _grey_if_replacing(self) -> None:
        if self.builder.busy:
            self.view.set_stale(True)

    def _clear(self) -> None:
        self._key = None
        self.builder.cancel()
        self.view.show_section(None)
        self.stale_notice.say("")

    def _write(self, headline: str, detail: str, offer_run: bool) -> None:
        self.headline.setText(headline)
        self.detail.setText(detail)
        self.action.setText(self.run_title)
        self.action.setVisible(offer_run)
        self._words_or_results.setCurrentIndex(0)

    def _show(self, section: Section) -> None:
        self.view.show_section(replace(section, warnings=tuple(map(self.options.in_words, section.warnings))))
        if not self.builder.busy:  # or a newer one is on its way
            self.view.set_stale(self._stale)
        self._words_or_results.setCurrentIndex(1)

    def _fail(self, error: TrialtoolError) -> None:
        self.view.show_section(None)
        self._write("Nothing to show", self.workspace.state.shown_error(error), offer_run=False)


class AnalysisPage(Page):
    """A page that shows one part of the main analysis."""

    section_key = ""  # in the catalogue
    invitation = ""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, workspace.follower)

    def section(self, result: "Analysis", state: State) -> Section:
        """Runs off the window's thread."""
        from trialtool.blinding.presentation import present

        return SECTIONS[self.section_key].build(present(result, state.shown_codes))

    def refresh(self, state: State) -> None:
        if run := state.run:
            result = replace(run.result, plan=run.result.plan.worded_as(state.shown_plan))
            self.present((run, state.plan.report), lambda: self.section(result, state), state.stale)
        else:
            self.invite(self.invitation)
