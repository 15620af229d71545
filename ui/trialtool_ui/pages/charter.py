"""The Simulation page's charter tab: where the plan's rules would stop simulated trials, under both tests."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from trialtool.job_inputs import CHARTER_SIMULATION, JobInputs
from trialtool.jobs import Job
from trialtool.plan import Plan
from trialtool.project.forms import FITTED, RESAMPLED, CharterForm
from trialtool.report.content import Section
from trialtool.settings.base import Settings
from trialtool.simulation.charter.design import CONDUCT_KEYS, RESAMPLED_KEYS, TYPED_KEYS, typed_design
from trialtool.simulation.scenarios import scenario
from trialtool.support.errors import InputError
from trialtool.trial.trial import Trial
from trialtool_ui.options import Condition
from trialtool_ui.pages.base import Command
from trialtool_ui.pages.simulating import DESIGN_TITLES, FRAILTIES, TRUTH_TITLES, SimulatingPage
from trialtool_ui.state import State
from trialtool_ui.workspace import Workspace

if TYPE_CHECKING:
    from trialtool.project.kept import KeptCharter
    from trialtool.simulation.charter.result import CharterResult

_REAL_SOURCES = {FITTED: "This trial's fitted model", RESAMPLED: "This trial's controls, resampled"}
_TITLES = {
    **DESIGN_TITLES,
    **TRUTH_TITLES,
    "longest": "Closes at the latest (year)",
    "delay": "Delay before any effect (years)",
    "cured": "Share cured on control",
    "cured_treated": "Share cured on treatment",
}
_EFFECT_KEYS = "death_hr", "relapse_hr", "delay", "cured", "cured_treated"
# What an empty box means.
_BLANKS = {
    **dict.fromkeys(("patients", "allocation", "accrual"), "From the plan or this trial"),
    "dropout": "From the plan, or none",
    "death_hr": "The plan's design effect",
    "relapse_hr": "Relapses move with deaths",
    "cured_treated": "As on control",
}


class CharterPage(SimulatingPage[CharterForm]):
    part = "charter"
    export_name = "simulation of the charter"
    invitation = (
        "Simulate gives the chance of stopping at each look and why, the power, and the expected deaths and "
        "duration, for the log-rank and augmented tests side by side."
    )

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, CharterForm.from_dict({}))
        options = self.options
        options.binding = own = replace(self.form_binding, settings=self._shown_form)
        self.add_source(_REAL_SOURCES)
        options.binding = self.variant.binding
        options.entry("seed", "Random seed")
        options.group("Charter")
        options.entry(
            "monitoring.target_deaths", "Deaths at the final analysis", tip="In the two arms of a comparison."
        )
        options.entry(
            "monitoring.later_looks",
            "Deaths at the interim looks",
            "None",
            when=self._has_charter,
            several=True,
        )
        options.note("The rest is as on the Monitoring page.")
        self.variant.add_reset(options)
        options.binding = own
        self._add_group("Design", CONDUCT_KEYS)
        self._add_group("Treatment effect", _EFFECT_KEYS)
        options.note(
            "These ratios are given frailty and relapse. The results show the ratio that a trial would see.",
            when=lambda _: not self.form.draws_on_trial,
        )
        self._add_group(
            "Course of the disease", tuple(key for key in TRUTH_TITLES if key not in _EFFECT_KEYS)
        )
        options.choice("design.frailty", "Frailty", FRAILTIES)
        options.group("")
        options.add(self.export_button)

    @property
    def plan(self) -> Plan:
        return self.variant.plan.changed(self._shared_alpha)

    @property
    def _shared_alpha(self) -> dict[str, int]:
        return self.workspace.state.shared_alpha if self.variant.plan.monitoring else {}

    def job_inputs(self, form: CharterForm) -> JobInputs:
        return CHARTER_SIMULATION

    def refresh(self, state: State) -> None:
        super().refresh(state)
        if not self._has_charter(state):
            self.say(
                "Enter the target number of deaths",
                "Set out the charter on the Monitoring page, or start with its looks here.",
            )

    def study(
        self, form: CharterForm, trial: Trial | None, plan: Plan, varied: tuple[str, ...], job: Job
    ) -> "KeptCharter":
        from trialtool.project.kept import KeptCharter
        from trialtool.simulation.charter.real import fitted_source, resampled_source
        from trialtool.simulation.charter.result import simulate_charter
        from trialtool.simulation.charter.study import CharterStudy
        from trialtool.simulation.charter.typed import typed_source

        choices = form.design.to_dict()
        if trial is None:
            source = typed_source(plan, form.source, choices, form.null)
        elif form.source == RESAMPLED:
            source = resampled_source(trial, plan, choices, form.null)
        else:
            source = fitted_source(trial, plan, choices, form.null, job)
        return KeptCharter(
            plan, varied, form, simulate_charter(CharterStudy.of(source, plan, form.trials), job)
        )

    def section(self, result: "CharterResult", plan: Plan) -> Section:
        from trialtool.report.sections.charter import charter_section

        return charter_section(replace(result, plan=result.plan.worded_as(plan)))

    def command(self) -> Command:
        form = self.form
        words = ["--charter", "--trials", str(form.trials)]
        if form.source == RESAMPLED:
            words.append("--resample")
        elif form.source != FITTED:
            words += ["--scenario", form.source]
        if form.null:
            words.append("--null")
        changes = self.variant.changes | self._shared_alpha
        return Command("simulate", tuple(words), form.draws_on_trial, form.design.to_toml(), changes)

    def _has_charter(self, state: State) -> bool:
        return self.variant.plan.monitoring is not None

    def _add_group(self, title: str, keys: tuple[str, ...]) -> None:
        def any_applies(*some: str) -> Condition:
            return lambda _: any(key in self._keys() for key in some)

        self.options.group(title, folded=True, when=any_applies(*keys))
        for key in keys:
            self.options.entry(f"design.{key}", _TITLES[key], _BLANKS.get(key, ""), when=any_applies(key))

    def _keys(self) -> tuple[str, ...]:
        return {FITTED: CONDUCT_KEYS, RESAMPLED: RESAMPLED_KEYS}.get(self.form.source, TYPED_KEYS)

    def _shown_form(self) -> Settings:
        """With a scenario's values filled in, and blanks for those that a real trial will give."""
        design, chosen = self.form.design, self.form.design.to_dict()
        if self.form.draws_on_trial:
            design = design.model_copy(update=dict.fromkeys(_BLANKS.keys() - chosen.keys()))
        else:
            with suppress(InputError):  # a run says what is wrong with the plan's figures
                design = typed_design(self.plan, scenario(self.form.source)).changed(chosen)
        return self.form.model_copy(update={"design": design})

    def change(self, changes: Mapping[str, Any]) -> None:
        super().change({**changes, "design": None} if "source" in changes else changes)
