"""The Monitoring page: boundaries, recorded looks, conditional power and forecasts."""

from dataclasses import replace

from trialtool.project.looks import record_look
from trialtool.support.errors import InputError
from trialtool_ui.options import Choices
from trialtool_ui.pages.base import AnalysisPage
from trialtool_ui.state import State
from trialtool_ui.widgets import button, confirm
from trialtool_ui.workspace import Workspace

_SPENDING = {
    "obrien-fleming": "O'Brien-Fleming",
    "pocock": "Pocock",
    "power": "Power family",
    "hwang-shih-decani": "Hwang-Shih-DeCani",
}


def _is_monitored(state: State) -> bool:
    return state.plan.monitoring is not None


def _unblinded(state: State) -> bool:
    return _is_monitored(state) and not state.blinded


class MonitoringPage(AnalysisPage):
    section_key = "monitoring"
    invitation = (
        "Run works out the boundaries and conditional power, and forecasts when the target is reached."
    )

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._add_design()
        self._add_looks()
        self._add_other_boundaries()
        self._add_forecast()
        self.options.group(
            "", when=lambda state: _is_monitored(state) or "monitoring.target_deaths" in state.mistakes
        )
        self.options.add(button("Turn monitoring off", self._turn_off, "quiet"))

    def refresh(self, state: State) -> None:
        self.record.setEnabled(state.result is not None and not self.workspace.worker.busy)
        if not _is_monitored(state):
            self.say(
                "Enter the target number of deaths",
                "With the deaths planned for the final analysis, this page shows whether a boundary is "
                "crossed, whether it is worth going on, and when the trial will end.",
            )
        elif state.run and state.run.plan.monitoring:
            super().refresh(state)
        else:
            self.invite(self.invitation)

    def _add_design(self) -> None:
        options = self.options
        options.group("Design")
        options.entry(
            "monitoring.target_deaths",
            "Deaths at the final analysis",
            tip="In the two arms of each comparison.",
        )
        options.choice("monitoring.sides", "Test", {1: "One-sided", 2: "Two-sided"}, when=_unblinded)
        options.entry("monitoring.alpha", "Alpha, over all sides", "0.025 a side", when=_unblinded)
        self._add_spending("Alpha spending", "spending", "spending_parameter", _SPENDING)
        options.entry(
            "monitoring.design_hazard_ratio",
            "Design hazard ratio",
            "Not given",
            "The effect that the trial was designed to find, for conditional power and futility.",
            when=_unblinded,
        )
        options.entry(
            "monitoring.target_patients",
            "Patients planned, in all arms",
            "Accrual is over",
            "The forecast adds the patients still to come.",
            when=_is_monitored,
        )

    def _add_looks(self) -> None:
        options = self.options
        options.group("Looks", when=_unblinded)
        options.entry(
            "monitoring.earlier_looks",
            "Deaths at earlier looks",
            "None",
            "Looks that were not recorded here, such as 90, 150.",
            several=True,
        )
        options.tick("monitoring.final", "This is the final look", "It spends all the alpha that is left.")
        self.record = options.add(button("Record this look…", self._record))
        options.add(
            button("Withdraw the last look…", self._withdraw, "quiet"), when=lambda state: bool(state.looks)
        )

    def _add_other_boundaries(self) -> None:
        options = self.options
        options.group("More boundaries", folded=True, when=_unblinded)
        self._add_spending(
            "Futility (non-binding)",
            "futility_spending",
            "futility_parameter",
            {None: "No boundary", **_SPENDING},
        )
        options.entry(
            "monitoring.beta",
            "Beta",
            "From the design",
            when=lambda state: bool(options.binding.value("monitoring.futility_spending")),
        )
        options.entry("monitoring.harm_alpha", "Alpha for harm", "No boundary")
        self._add_spending("Harm spending", "harm_spending", "harm_parameter", _SPENDING)
        options.entry("monitoring.later_looks", "Deaths at looks to come", "None", several=True)
        options.choice(
            "monitoring.multiplicity",
            "Alpha between comparisons",
            {"bonferroni": "Shared equally", "none": "In full to each"},
        )
        options.entry("monitoring.comparisons", "Comparisons that share it", "All so far")

    def _add_forecast(self) -> None:
        options = self.options
        options.group("Forecast", folded=True, when=_is_monitored)
        options.entry("monitoring.accrual_rate", "Accrual (patients a year)", "As in the last year")
        options.entry("monitoring.dropout_rate", "Dropout (per patient-year)", "From the data")
        options.entry("monitoring.lost_after", "Lost after (years unseen)")
        options.entry("monitoring.open_target_deaths", "Target in all arms together", "From the design")
        options.entry("monitoring.forecast_draws", "Simulated futures")

    def _add_spending(self, title: str, family: str, parameter: str, choices: Choices) -> None:
        family, parameter = f"monitoring.{family}", f"monitoring.{parameter}"
        self.options.choice(family, title, choices, when=_unblinded, also={parameter: None})
        self.options.entry(
            parameter,
            "Its parameter",
            "Default",
            when=lambda state: (
                _unblinded(state) and self.options.binding.value(family) in ("power", "hwang-shih-decani")
            ),
        )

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
            "Its deaths, statistic and boundaries are frozen, and later looks spend what alpha it leaves. "
            "Save the project to keep the record."
        )
        if confirm(self, "Record this look?", detail, "Record"):
            self.workspace.set_state(replace(self.workspace.state, looks=looks))
            self.run()

    def _withdraw(self) -> None:
        looks = self.workspace.state.looks
        detail = (
            "Do this only if it was recorded by mistake. A look that the board has seen has spent its alpha."
        )
        if confirm(
            self, f"Withdraw the look at {looks[-1].cutoff or 'the last cut-off'}?", detail, "Withdraw"
        ):
            self.workspace.set_state(replace(self.workspace.state, looks=looks[:-1]))

    def _turn_off(self) -> None:
        detail = "The design is removed from the plan. Recorded looks are kept."
        if not _is_monitored(self.workspace.state) or confirm(
            self, "Turn monitoring off?", detail, "Turn off"
        ):
            self.workspace.change({"monitoring": None})
