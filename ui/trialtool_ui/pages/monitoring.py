"""The Monitoring page: boundaries, recorded looks, conditional power and forecasts."""

from contextlib import suppress
from dataclasses import replace

from PySide6.QtWidgets import QCheckBox

from trialtool.plan import Plan
from trialtool.project.looks import Looks, all_looks, record_look
from trialtool.report.content import Section
from trialtool.support.errors import InputError
from trialtool_ui.amendment_dialog import AmendmentDialog
from trialtool_ui.pages.base import AnalysisPage, Command
from trialtool_ui.pages.harm_margin import add_harm_margin
from trialtool_ui.pages.monitoring_options import BoundaryOptions
from trialtool_ui.state import State
from trialtool_ui.widgets import button, confirm
from trialtool_ui.workspace import Workspace


def _is_monitored(state: State) -> bool:
    return state.plan.monitoring is not None


def _unblinded(state: State) -> bool:
    return _is_monitored(state) and not state.blinded


def _monitors_pfs(state: State) -> bool:
    return state.plan.monitoring is not None and state.plan.monitoring.pfs is not None


def _has_run(state: State) -> bool:
    return state.run is not None and state.run.plan.monitoring is not None


def _has_begun(state: State) -> bool:
    """Whether there is more to show than the design, whose table knows no recorded look."""
    return _has_run(state) or (state.trial is not None and bool(all_looks(state.plan, state.looks)))


def _is_recorded(state: State) -> bool:
    with suppress(InputError):  # the button then says why it cannot be
        return state.result is not None and record_look(state.looks, state.result) == state.looks
    return False


def _shares_among_arms(state: State) -> bool:
    return state.trial is not None and len(state.trial.arms) > 2


class MonitoringPage(AnalysisPage):
    section_key = "monitoring"
    invitation = (
        "Run shows whether a boundary is crossed, whether it is worth going on, and when the trial will end."
    )

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._survival = BoundaryOptions(self.options, "monitoring", "deaths", _unblinded)
        self._add_design()
        self._add_looks()
        self._survival.add_futility()
        self._survival.add_harm_and_margin()
        add_harm_margin(self.options, workspace)
        self._add_pfs()
        self._add_comparisons()
        self._add_forecast()
        self.options.group(
            "", when=lambda state: _is_monitored(state) or "monitoring.target_deaths" in state.mistakes
        )
        self.options.add(button("Turn monitoring off", self._turn_off, "quiet"))

    def refresh(self, state: State) -> None:
        is_recorded = _is_recorded(state)
        self.record.setText("This look is recorded" if is_recorded else "Record this look…")
        self.record.setEnabled(state.result is not None and not (is_recorded or self.workspace.worker.busy))
        if not _is_monitored(state):
            self.say(
                "Enter the target number of deaths",
                "With the deaths planned for the final analysis, this page shows whether a boundary is "
                "crossed, whether it is worth going on, and when the trial will end.",
            )
        elif self._shows_design(state):
            plan = state.plan.changed(state.shared_alpha)
            mistaken = any(key.startswith("monitoring") for key in state.mistakes)
            self.present((plan.monitoring, _has_run(state)), lambda: self._design(state, plan), mistaken)
        else:
            super().refresh(state)

    def command(self) -> Command:
        if _is_monitored(self.workspace.state) and self.workspace.state.trial is None:
            return Command("design", reads_data=False)
        return super().command()

    def _shows_design(self, state: State) -> bool:
        return self.design_only.isChecked() or not _has_begun(state)

    def _design(self, state: State, plan: Plan) -> Section:
        """Runs off the window's thread."""
        from trialtool.charter import planned_design
        from trialtool.report.sections.monitoring_design import design_section

        section = design_section(planned_design(plan))
        if state.trial is None or _has_run(state):
            return section
        return replace(section, lead=f"{section.lead}\n{self.invitation}")

    def _add_design(self) -> None:
        options = self.options
        options.group("Design")
        options.entry("monitoring.target_deaths", "Deaths at the final analysis")
        options.note(
            "Every count of events is for one comparison: the control and one other arm.", _shares_among_arms
        )
        options.choice("monitoring.sides", "Test", {1: "One-sided", 2: "Two-sided"}, when=_unblinded)
        options.entry("monitoring.alpha", "Alpha, over all sides", "0.025 a side", when=_unblinded)
        self._survival.add_efficacy()
        options.entry(
            "monitoring.target_patients",
            "Patients planned, in all arms",
            "Accrual is over",
            "The forecast adds the patients still to come.",
            when=_is_monitored,
        )
        self.design_only = options.add(
            QCheckBox("Show the design as planned"),
            when=lambda state: _is_monitored(state) and _has_begun(state),
        )
        self.design_only.clicked.connect(self.update_page)
        options.entry(
            "monitoring.allocation",
            "Patients in an arm for each control",
            when=lambda state: _is_monitored(state) and self._shows_design(state),
        )

    def _add_looks(self) -> None:
        options = self.options
        options.group("Looks", when=_unblinded)
        self._survival.add_looks()
        self.record = options.add(button("Record this look…", self._record))
        self.amend = options.add(
            button("Amend…", self._amend),
            tip="Change the design, withdraw the last look, correct its date, or rename an arm.",
            when=lambda state: bool(all_looks(state.plan, state.looks)),
        )

    def _add_pfs(self) -> None:
        options = self.options

        def shown(state: State) -> bool:
            return _monitors_pfs(state) and not state.blinded

        options.group("Progression-free survival", folded=True, when=_is_monitored, unfold=_monitors_pfs)
        options.entry("monitoring.pfs.target_events", "PFS events at its final analysis", "Not monitored")
        options.entry(
            "monitoring.pfs.share",
            "Its share of alpha, 0 to 1",
            tip="Survival has the rest. An endpoint that crosses passes its alpha to the other.",
            when=shown,
        )
        pfs = BoundaryOptions(options, "monitoring.pfs", "events", shown, prefix="PFS")
        pfs.add_efficacy()
        pfs.add_looks()
        options.add(
            button("Stop monitoring PFS", lambda: self.workspace.change({"monitoring.pfs": None}), "quiet"),
            when=_monitors_pfs,
        )
        pfs.add_futility()
        pfs.add_harm_and_margin()

    def _add_comparisons(self) -> None:
        options = self.options
        options.group("Several arms", folded=True, when=_unblinded, unfold=_shares_among_arms)
        options.choice(
            "monitoring.multiplicity",
            "Alpha between comparisons",
            {"bonferroni": "Shared equally", "none": "In full to each"},
        )
        options.entry("monitoring.comparisons", "Comparisons that share alpha", "All so far")

    def _add_forecast(self) -> None:
        options = self.options
        options.group("Forecast", folded=True, when=_is_monitored)
        options.entry("monitoring.accrual_rate", "Accrual (patients a year)", "As in the last year")
        options.entry("monitoring.dropout_rate", "Dropout (per patient-year)", "From the data")
        options.time_entry("monitoring.lost_after", "Lost after (years unseen)")
        options.entry("monitoring.open_target_deaths", "Target in all arms together", "From the design")
        options.entry("monitoring.forecast_draws", "Simulated futures")

    def _record(self) -> None:
        state = self.workspace.state
        if state.result is None:
            return
        try:
            looks = record_look(state.looks, state.result)
        except InputError as error:
            self.workspace.complain(error)
            return
        detail = (
            "Its events, statistics and boundaries are frozen, and later looks spend what alpha it leaves. From then "
            "on, a change to the design needs an amendment. Save the project to keep the record."
        )
        question = f"Record the look at {state.cutoff}?" if state.cutoff else "Record this look?"
        if confirm(self, question, detail, "Record"):
            self._keep(looks)

    def _amend(self) -> None:
        AmendmentDialog(self, self.workspace.state, self._keep).open()

    def _keep(self, looks: Looks) -> None:
        self.workspace.set_state(replace(self.workspace.state, looks=looks))
        self.run()

    def _turn_off(self) -> None:
        detail = "The design is removed from the plan. Recorded looks are kept."
        if not _is_monitored(self.workspace.state) or confirm(
            self, "Turn monitoring off?", detail, "Turn off"
        ):
            self.workspace.change({"monitoring": None})
