"""What the two pages that simulate trials share."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from trialtool.project.forms import TrialsForm
from trialtool.simulation.scenarios import SCENARIOS
from trialtool.support.output_kinds import OutputKind
from trialtool_ui.pages.study import StudyPage, can_draw_on_trial
from trialtool_ui.state import State

if TYPE_CHECKING:
    from trialtool.report.document import Heading

Form = TypeVar("Form", bound=TrialsForm)
_SCENARIO_CHOICES = {name: f"Scenario: {name}" for name in SCENARIOS}
# The titles of a design's keys.
DESIGN_TITLES = {
    "patients": "Patients",
    "allocation": "Treated for each control",
    "accrual": "Accrual (years)",
    "interim": "Interim analysis (year)",
    "final": "Final analysis (year)",
    "dropout": "Dropout hazard a year",
    "unrecorded": "Share of treated relapses unrecorded",
}
TRUTH_TITLES = {
    "death_hr": "Hazard ratio for death",
    "relapse_hr": "Hazard ratio for relapse",
    "relapse_effect": "Death hazard ratio after a relapse",
    "theta": "Frailty variance (theta)",
    "alpha": "Frailty power on death (alpha)",
    "relapse_rate": "Relapse rate a year",
    "relapse_shape": "Relapse Weibull shape",
    "death_scale": "Death Weibull scale (years)",
    "death_shape": "Death Weibull shape",
    "covariate_hr": "Covariate's ratio for relapse",
}
FRAILTIES = {"gamma": "Gamma", "lognormal": "Log-normal"}


class SimulatingPage(StudyPage[Form]):
    run_title = "Simulate"
    activity = "Simulating"

    def add_source(self, from_trial: Mapping[str, str]) -> None:
        """The first group of options. `from_trial` are the sources that need the arms named."""

        def sources(state: State) -> dict[str, str]:
            return {**from_trial, **_SCENARIO_CHOICES} if can_draw_on_trial(state) else _SCENARIO_CHOICES

        self.options.group("Study")
        self.options.choice(
            "source", "Trials drawn from", sources, "A scenario's figures can be changed below."
        )
        self.options.tick("null", "No treatment effect", "To measure the type I error.")
        self.options.entry("trials", "Number of trials")

    def heading(self, kept: Any) -> "Heading":
        from trialtool.report.document import Heading

        kind = (
            OutputKind.FITTED_SIMULATION_REPORT if kept.form.draws_on_trial else OutputKind.SIMULATION_REPORT
        )
        return Heading(self.export_name.capitalize(), None, kind)

    def say_arms_are_needed(self, state: State) -> None:
        self.say(
            "Trials drawn from this one would show its treatment effect",
            "Name the arms at the top right, or draw the trials from a scenario.",
        )
