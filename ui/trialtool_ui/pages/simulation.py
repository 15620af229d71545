"""The Simulation page: how the methods behave on simulated trials."""

from collections.abc import Callable, Mapping
from typing import Any

import tomli_w
from pydantic import Field, PositiveFloat, PositiveInt

from trialtool.job_inputs import FITTED_SIMULATION, SCENARIO_SIMULATION
from trialtool.jobs import Job
from trialtool.report.content import Section
from trialtool.settings.base import Settings
from trialtool.simulation.scenarios import SCENARIOS, Scenario, scenario
from trialtool.trial.trial import Trial
from trialtool_ui.options import Binding
from trialtool_ui.pages.base import Command
from trialtool_ui.pages.effect import add_methods
from trialtool_ui.pages.simulating import (
    DESIGN_TITLES,
    FIRST_SCENARIO,
    FITTED,
    FRAILTIES,
    SCENARIO_CHOICES,
    TRUTH_TITLES,
    SimulatingPage,
    can_draw_on_trial,
)
from trialtool_ui.state import State, amended
from trialtool_ui.workspace import Workspace


class _FittedDesign(Settings):
    """What is left out comes from the trial."""

    patients: PositiveInt | None = None
    allocation: PositiveFloat | None = None
    interim: PositiveFloat | None = None
    final: PositiveFloat | None = None
    dropout: float | None = None
    unrecorded: float | None = None


class _StudyForm(Settings):
    source: str = FIRST_SCENARIO
    null: bool = False
    trials: int = 500
    design: Scenario = Field(default_factory=lambda: scenario(FIRST_SCENARIO))
    fitted: _FittedDesign = Field(default_factory=_FittedDesign)


class SimulationPage(SimulatingPage):
    study_title = "Simulation study"
    invitation = (
        "Simulate measures each method's bias, coverage, type I error and power, beside the early and "
        "late analyses of observed deaths. It uses every core."
    )

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.form = _StudyForm.from_dict({"design": SCENARIOS[FIRST_SCENARIO]})
        options = self.options
        options.binding = own = Binding(lambda: self.form, lambda: self.mistakes, self._change)
        options.group("Study")
        options.choice(
            "source", "Trials drawn from", self._sources, "A scenario's figures can be changed below."
        )
        options.tick("null", "No treatment effect", "To measure the type I error.")
        options.entry("trials", "Number of trials")
        options.binding = self.variant.binding
        options.group("Analysis of each trial")
        add_methods(options)
        options.entry("seed", "Random seed")
        self.variant.add_reset(options)
        options.note(
            "The rest is as on the Model and Treatment effect pages.", when=lambda state: bool(state.trial)
        )
        options.binding = own
        self._add_design()
        options.group("")
        options.add(self.export_button)

    @property
    def draws_on_trial(self) -> bool:
        return self.form.source == FITTED

    def use_first_scenario(self) -> None:
        self._change({"source": FIRST_SCENARIO})

    def study(self, trial: Trial | None) -> Callable[[Job], Section]:
        form, plan = self.form, self.variant.plan

        def work(job: Job) -> Section:
            from trialtool.report.sections.simulation import simulation_section
            from trialtool.simulation.fitted import fitted_population
            from trialtool.simulation.generator import Population
            from trialtool.simulation.run import simulate
            from trialtool.simulation.study import Study

            if trial:
                population = fitted_population(trial, plan, form.fitted.to_dict(), form.null, job)
            else:
                population = Population.of(
                    form.design.changed({"relapse_hr": 1, "death_hr": 1}) if form.null else form.design
                )
            return simulation_section(simulate(Study.of(population, plan, form.trials), job))

        return work

    def command(self) -> Command:
        form, changes = self.form, self.variant.changes
        words = ["--trials", str(form.trials)]
        if form.null:
            words.append("--null")
        if form.source == FITTED:
            return Command("simulate", tuple(words), design=form.fitted.to_toml(), plan_changes=changes)
        usual = scenario(form.source).model_dump()
        changed = {key: value for key, value in form.design.model_dump().items() if value != usual[key]}
        words = ["--scenario", form.source, *words]
        return Command(
            "simulate", tuple(words), reads_data=False, design=tomli_w.dumps(changed), plan_changes=changes
        )

    def _add_design(self) -> None:
        options = self.options
        options.group("Design", folded=True, when=lambda _: self.form.source == FITTED)
        for key in _FittedDesign.model_fields:
            options.entry(
                f"fitted.{key}",
                DESIGN_TITLES[key],
                "None" if key in ("dropout", "unrecorded") else "From this trial",
            )
        options.group("Design", folded=True, when=lambda _: self.form.source != FITTED)
        for key, title in DESIGN_TITLES.items():
            options.entry(f"design.{key}", title)
        options.choice(
            "design.relapses", "Relapses recorded", {"all": "All of them", "first": "The first only"}
        )
        options.group("True model", folded=True, when=lambda _: self.form.source != FITTED)
        for key, title in TRUTH_TITLES.items():
            options.entry(f"design.{key}", title)
        options.choice("design.frailty", "Frailty", FRAILTIES)

    def _sources(self, state: State) -> dict[str, str]:
        return ({FITTED: "This trial's fitted model"} if can_draw_on_trial(state) else {}) | SCENARIO_CHOICES

    def _change(self, changes: Mapping[str, Any]) -> None:
        [(key, value)] = changes.items()
        if key == "source":
            changes = {key: value, "design": SCENARIOS.get(value), "fitted": None}
        elif key.startswith("design.") and value is None:
            changes = {key: SCENARIOS[self.form.source].get(key.removeprefix("design."))}
        self.form, self.mistakes = amended(self.form, self.mistakes, changes)
        self.workspace.problem.emit("")
        self.update_page()

    def inputs(self, state: State) -> object:
        if self.form.source == FITTED:
            return self.form.model_dump(), FITTED_SIMULATION.of(self.variant.plan), state.trial
        return self.form.model_dump(), SCENARIO_SIMULATION.of(self.variant.plan)
