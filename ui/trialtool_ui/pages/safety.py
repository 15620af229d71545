"""The Safety step: adverse events, terms to explore, listings, and the trial's conduct. None needs a run."""

from dataclasses import replace
from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QCheckBox, QLineEdit

from trialtool.report.content import Cell, Section, Table
from trialtool_ui.options import Choice
from trialtool_ui.pages.base import Page
from trialtool_ui.state import State
from trialtool_ui.workspace import CHOOSE_CONTROL, Workspace

if TYPE_CHECKING:
    from trialtool.blinding.presentation import ShownSafety
    from trialtool.summaries.adverse_events import EventFilter

_NO_EVENTS = (
    "Open them with the patients: as a sheet of the workbook, a second file such as ADAE, or a repeating form "
    "in REDCap. File > Save a blank template shows the columns."
)
_LEAST_GRADES = {
    0: "Any",
    2: "2 (moderate) or worse",
    3: "3 (severe) or worse",
    4: "4 or worse",
    5: "5 (fatal)",
}
_TYPING_PAUSE_MS = 150


def _shown(state: State) -> "ShownSafety":
    """Runs off the window's thread."""
    from trialtool.analysis import cut_for, safety_for
    from trialtool.blinding.presentation import present_safety

    trial, plan = state.shown_trial, state.shown_plan
    assert trial is not None
    cohort = cut_for(trial, plan)
    return present_safety(cohort, safety_for(trial, cohort, plan), plan, state.shown_codes)


def _counts_by_doses(state: State) -> bool:
    trial = state.shown_trial
    if trial is None or trial.adverse_events is None or trial.disposition is None:
        return False
    return trial.adverse_events.emergent is None and trial.disposition.last_dose is not None


class _CutPage(Page):
    """It shows the data at the cut-off."""

    needs_events = True

    def section(self, shown: "ShownSafety") -> Section:
        """Runs off the window's thread."""
        raise NotImplementedError

    def choices(self) -> object:
        """The page's own, which are not in the plan."""
        return None

    def refresh(self, state: State) -> None:
        if state.trial is None:
            return
        if self.needs_events and state.trial.adverse_events is None:
            self.say("These data have no adverse events", _NO_EVENTS)
        elif state.needs_control:
            self.say("No control arm yet", f"{CHOOSE_CONTROL} It is on the Data page.")
        else:
            key = state.shown_plan, self.choices()
            self.present(key, lambda: self._worded(state), stale=bool(state.mistakes))

    def _worded(self, state: State) -> Section:
        from trialtool.report.wording import worded

        shown = _shown(state)
        return worded(lambda: self.section(shown), shown.plan.report, shown)

    def offer_window(self) -> None:
        tip = "An event that starts later is not treatment-emergent."
        self.options.entry("safety.window_days", "Days after the last dose", "30", tip, _counts_by_doses)

    def offer_last_look(self) -> None:
        self.options.group("What is new")
        self.options.entry("conduct.since", "Since (year-month-day)", "The last recorded look")


class EventsPage(_CutPage):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.options.group("Adverse events")
        tip = "A term is in the main tables if at least this share of some arm had it. 0.05 is 5%."
        self.options.entry("safety.threshold", "Least share for a common term", "0.05", tip)
        self.offer_window()

    def section(self, shown: "ShownSafety") -> Section:
        from trialtool.report.sections.safety import events_section

        return events_section(shown)


class TermsPage(_CutPage):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.options.group("Filter")
        self.text = self.options.add(QLineEdit(clearButtonEnabled=True), "Term or organ class contains")
        self.grade = self.options.add(Choice(), "Grade", when=lambda state: self._has(state, "grade"))
        self.grade.offer(_LEAST_GRADES, 0)
        self.serious = self.options.add(
            QCheckBox("Serious only"), when=lambda state: self._has(state, "serious")
        )
        self.options.note("The filter is for this tab alone, and changes no report.")
        self._filter = ("", False, 0)
        self._pause = QTimer(self, interval=_TYPING_PAUSE_MS, singleShot=True)
        self._pause.timeout.connect(self._apply_filter)
        self.text.textChanged.connect(lambda: self._pause.start())
        self.grade.currentIndexChanged.connect(self._apply_filter)
        self.serious.toggled.connect(self._apply_filter)
        self.view.row_chosen.connect(self._list_patients)
        self.view.built.connect(self._scroll_to_patients)

    @staticmethod
    def _has(state: State, column: str) -> bool:
        return state.trial is not None and getattr(state.trial.adverse_events, column, None) is not None

    def choices(self) -> object:
        return self._filter

    def section(self, shown: "ShownSafety") -> Section:
        from trialtool.report.sections.safety import terms_section

        return terms_section(shown, self._only())

    def _only(self) -> "EventFilter":
        from trialtool.summaries.adverse_events import EventFilter

        return EventFilter(*self._filter)

    def _apply_filter(self) -> None:
        self._filter = (self.text.text().strip(), self.serious.isChecked(), self.grade.value)
        self.update_page()

    def _list_patients(self, table: Table, row: tuple[Cell, ...]) -> None:
        state, section = self.workspace.state, self.view.section
        if state.blinded or section is None or table is not section.blocks[0] or self.builder.busy:
            return

        def build() -> Section:
            from trialtool.report.sections.listings import term_patients

            patients = term_patients(_shown(state), str(row[0]), str(row[-1]), self._only())
            return replace(section, blocks=(table, patients)) if patients else section

        self.builder.start("", lambda job: build(), self._show, self._fail)

    def _scroll_to_patients(self) -> None:
        if len(self.view.cards) > 1:  # once the new card has been given its height
            QTimer.singleShot(30, self, self._show_last_card)

    def _show_last_card(self) -> None:
        if self.view.cards:
            self.view.ensureVisible(0, self.view.cards[-1].y() + 200, 0, 0)


class ListingsPage(_CutPage):
    needs_events = False

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.offer_last_look()

    def section(self, shown: "ShownSafety") -> Section:
        from trialtool.report.sections.listings import patient_listings

        return patient_listings(shown)


class ConductPage(_CutPage):
    needs_events = False

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.options.group("Planned accrual")
        self.options.entry("conduct.planned_patients", "Patients", "The monitoring plan's")
        self.options.entry("conduct.planned_end", "Reached by (year-month-day)")
        self.offer_last_look()

    def section(self, shown: "ShownSafety") -> Section:
        from trialtool.report.sections.conduct import trial_conduct

        return trial_conduct(shown)
