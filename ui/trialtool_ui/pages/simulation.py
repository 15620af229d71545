"""The Simulation page: how the methods behave on simulated trials."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import tomli_w

from trialtool.job_inputs import FITTED_SIMULATION, SCENARIO_SIMULATION, JobInputs
from trialtool.jobs import Job
from trialtool.plan import Plan
from trialtool.project.forms import FIRST_SCENARIO, FITTED, FittedDesign, SimulationForm
from trialtool.report.content import Section
from trialtool.simulation.scenarios import SCENARIOS, scenario
from trialtool.trial.trial import Trial
from trialtool_ui.pages.base import Command
from trialtool_ui.pages.effect import add_methods
from trialtool_ui.pages.simulating import DESIGN_TITLES, FRAILTIES, TRUTH_TITLES, SimulatingPage
from trialtool_ui.workspace import Workspace

if TYPE_CHECKING:
    from trialtool.project.kept import KeptSimulation
    from trialtool.simulation.performance import StudyResult


class SimulationPage(SimulatingPage[SimulationForm]):
    part = "simulation"
    export_name = "simulation study"
    invitation = (
        "Simulate measures each method's bias, coverage, type I error and power, beside those of the observed "
        "deaths at the interim and final analyses. It uses every core."
    )

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, SimulationForm.from_dict({"design": SCENARIOS[FIRST_SCENARIO]}))
        options = self.options
        options.binding = self.form_binding
        self.add_source({FITTED: "This trial's fitted model"})
        options.binding = self.variant.binding
        options.group("Analysis of each trial")
        add_methods(options)
        options.entry("seed", "Random seed")
        self.variant.add_reset(options)
        options.note(
            "The rest is as on the Model and Treatment effect pages.", when=lambda state: bool(state.trial)
        )
        options.binding = self.form_binding
        self._add_design()
        options.group("")
        options.add(self.export_button)

    def job_inputs(self, form: SimulationForm) -> JobInputs:
        return FITTED_SIMULATION if form.draws_on_trial else SCENARIO_SIMULATION

    def study(
        self, form: SimulationForm, trial: Trial | None, plan: Plan, varied: tuple[str, ...], job: Job
    ) -> "KeptSimulation":
        from trialtool.project.kept import KeptSimulation
        from trialtool.simulation.fitted import fitted_population
        from trialtool.simulation.generator import Population
        from trialtool.simulation.run import simulate
        from trialtool.simulation.study import Study

        if trial:
            population = fitted_population(trial, plan, form.fitted.to_dict(), form.null, job)
        else:
            population = Population.of(form.design.without_effect() if form.null else form.design)
        return KeptSimulation(plan, varied, form, simulate(Study.of(population, plan, form.trials), job))

    def section(self, result: "StudyResult", plan: Plan) -> Section:
        from trialtool.report.sections.simulation import simulation_section

        return simulation_section(result)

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
        for key in FittedDesign.model_fields:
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

    def change(self, changes: Mapping[str, Any]) -> None:
        [(key, value)] = changes.items()
        if key == "source":
            changes = {key: value, "design": SCENARIOS.get(value), "fitted": None}
        elif key.startswith("design.") and value is None:
            changes = {key: SCENARIOS[self.form.source].get(key.removeprefix("design."))}
        super().change(changes)
