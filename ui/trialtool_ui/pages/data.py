"""The Data page: the cut-off, the arms, and who is in the trial."""

from dataclasses import replace
from datetime import date
from typing import Any, cast

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QSlider

from trialtool.blinding.codes import redacted
from trialtool.report.content import Section
from trialtool.trial.cut import cut
from trialtool_ui.options import covariates, spelt
from trialtool_ui.pages.base import Page
from trialtool_ui.state import State
from trialtool_ui.swimmer import swimmer
from trialtool_ui.widgets import Notice
from trialtool_ui.workspace import CHOOSE_CONTROL, Workspace


def _arms(state: State) -> dict[str, str]:
    return {name: name for name in state.trial.arms} if state.trial and state.named else {}


def _other_arms(state: State) -> dict[str, str]:
    control = spelt(state.plan.control, _arms(state))
    return {name: name for name in _arms(state) if name != control}


def _has_arms(state: State) -> bool:
    return state.trial is not None and state.trial.arm is not None


def _dated(state: State) -> bool:
    return state.trial is not None and state.trial.entry is not None


class DataPage(Page):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        options = self.options
        options.group("Arms")
        options.choice("control", "Control arm", _arms, when=lambda state: state.named, also={"arms": None})
        options.add(Notice("warning", CHOOSE_CONTROL), when=lambda state: state.needs_control)
        options.ticks(
            "arms",
            "Compare with it",
            _other_arms,
            "To drop an arm, untick it. Its patients are left out of the analysis.",
            when=lambda state: not state.needs_control and len(_other_arms(state)) > 1,
            usual=_other_arms,
        )
        options.note(
            "Name the arms, at the top right, to choose the control.",
            when=lambda state: _has_arms(state) and not state.named,
        )
        options.note(
            "These data have no arm column, so all patients are analysed as one group.",
            when=lambda state: state.trial is not None and not _has_arms(state),
        )

        options.group("Cut-off", when=_dated)
        options.entry("cutoff", "Date (year-month-day)", "The latest in the data")
        self.slider = options.add(QSlider(Qt.Orientation.Horizontal))
        self.slider.setPageStep(91)
        self.slider.setAccessibleName("Cut-off date")
        self.slider.valueChanged.connect(lambda day: workspace.change({"cutoff": date.fromordinal(day)}))
        options.note("Nothing dated after the cut-off reaches any result.")
        options.entry(
            "survival_sweep",
            "Survival sweep (date, or none)",
            "Not stated",
            "Every death up to this date is known, so the living count as alive until then.",
        )

        options.group("Covariates", folded=True)
        options.ticks(
            "categorical",
            "Numbers that are codes",
            lambda state: {
                name: name
                for name in covariates(state)
                if state.trial and not state.trial.covariates[name].levels
            },
            "A ticked column is modelled as a factor, with a term for each value.",
        )

    def refresh(self, state: State) -> None:
        trial, plan = state.shown_trial, state.shown_plan
        if trial is None:
            return
        if (first := trial.first_date) and (last := trial.last_date):
            with QSignalBlocker(self.slider):
                self.slider.setRange(first.toordinal(), last.toordinal())
                self.slider.setValue((plan.cutoff or last).toordinal())

        def build() -> Section:
            from trialtool.blinding.presentation import with_letters
            from trialtool.report.sections.arm_colours import arm_colours
            from trialtool.report.sections.data import cohort_section
            from trialtool.report.wording import worded

            cohort, notes = cut(trial, plan.cutoff, plan.control, plan.arms, plan.sweep_date), trial.notes
            arms = cohort.arms
            if plan.control and (codes := state.shown_codes):
                cohort = with_letters(cohort, cohort.arms, codes)
                notes = tuple(redacted(note, codes) for note in notes)
            colours = arm_colours(cohort.arms, plan, coded=not state.named)
            section = worded(lambda: cohort_section(cohort, colours, notes), plan.report, cohort)
            return replace(
                section, blocks=(cast(Any, swimmer(trial, cohort, arms, colours)), *section.blocks)
            )

        key = plan.cutoff, plan.control, plan.arms, plan.sweep_date, plan.report
        self.present(key, build, stale=not state.mistakes.keys().isdisjoint(self.options.fields))
