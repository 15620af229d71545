"""The Simulation page: how the methods behave on simulated trials."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import tomli_w
from pydantic import Field, PositiveFloat, PositiveInt

from trialtool.job_inputs import FITTED_SIMULATION, SCENARIO_SIMULATION
from trialtool.jobs import Job
from trialtool.report.content import Section
from trialtool.settings.base import Settings
from trialtool.simulation.scenarios import SCENARIOS, Scenario, scenario
from trialtool.support.output_kinds import OutputKind
from trialtool.trial.trial import Trial
from trialtool_ui.options import Binding
from trialtool_ui.pages.base import Command, Page
from trialtool_ui.pages.effect import add_methods
from trialtool_ui.pages.plan_variant import PlanVariant
from trialtool_ui.state import Mistake, State, amended
from trialtool_ui.widgets import Destination, button
from trialtool_ui.workspace import Workspace

FITTED = "fitted"
_FIRST_SCENARIO = "cancer benefit"
_DESIGN = {
    "patients": "Patients",
    "allocation": "Treated for each control",
    "accrual": "Accrual (years)",
    "interim": "Interim analysis (year)",
    "final": "Final analysis (year)",
    "dropout": "Dropout hazard a year",
    "unrecorded": "Share of treated relapses unrecorded",
}
_TRUTH = {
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


class _FittedDesign(Settings):
    """What is left out comes from the trial."""

    patients: PositiveInt | None = None
    allocation: PositiveFloat | None = None
    interim: PositiveFloat | None = None
    final: PositiveFloat | None = None
    dropout: float | None = None
    unrecorded: float | None = None


class _StudyForm(Settings):
    source: str = _FIRST_SCENARIO
    null: bool = False
    trials: int = 500
    design: Scenario = Field(default_factory=lambda: scenario(_FIRST_SCENARIO))
    fitted: _FittedDesign = Field(default_factory=_FittedDesign)


@dataclass(frozen=True, eq=False)
class _FinishedStudy:
    inputs: object
    fitted_to: Trial | None
    section: Section


def _can_fit(state: State) -> bool:
    return state.trial is not None and state.named


class SimulationPage(Page):
    run_title = "Simulate"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.form = _StudyForm.from_dict({"design": SCENARIOS[_FIRST_SCENARIO]})
        self._mistakes: Mapping[str, Mistake] = {}
        self._finished: _FinishedStudy | None = None
        self._interrupted: object = None  # the inputs of a study that was cancelled
        self.variant = PlanVariant(workspace, self.update_page)
        options = self.options
        options.binding = own = Binding(lambda: self.form, lambda: self._mistakes, self._change)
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
        self.export_button = options.add(button("Export to Excel…", self._export))

    def refresh(self, state: State) -> None:
        if self.form.source == FITTED and not _can_fit(state):
            self._change({"source": _FIRST_SCENARIO})
            return
        finished = self._finished
        if finished and finished.fitted_to and not (_can_fit(state) and finished.fitted_to is state.trial):
            finished = None
        inputs = self._inputs(state)
        stale = finished is None or finished.inputs != inputs or bool(self._all_mistakes(state))
        self.export_button.setEnabled(not stale)
        if stale and self._interrupted == inputs and not self.workspace.worker.busy:
            self.say("The study was stopped", "The trials done so far are kept, even if you quit.", True)
            self.action.setText("Resume")
        elif finished:
            self.present(finished, lambda: finished.section, stale)
        else:
            self.invite(
                "Simulate measures each method's bias, coverage, type I error and power, beside the early and "
                "late analyses of observed deaths. It uses every core."
            )

    def run(self) -> None:
        state, form = self.workspace.state, self.form
        trial = state.trial if form.source == FITTED else None
        plan, inputs = self.variant.plan, self._inputs(state)
        if mistakes := self._all_mistakes(state):
            self.workspace.problem.emit("\n".join(mistake.why for mistake in mistakes))
            return
        if trial and not self.workspace.ready():
            return

        def work(job: Job) -> _FinishedStudy:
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
            result = simulate(Study.of(population, plan, form.trials), job)
            return _FinishedStudy(inputs, trial, simulation_section(result))

        self.workspace.start(
            "Simulating", work, self._keep, cancelled=lambda: self._keep(self._finished, inputs)
        )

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
                _DESIGN[key],
                "None" if key in ("dropout", "unrecorded") else "From this trial",
            )
        options.group("Design", folded=True, when=lambda _: self.form.source != FITTED)
        for key, title in _DESIGN.items():
            options.entry(f"design.{key}", title)
        options.choice(
            "design.relapses", "Relapses recorded", {"all": "All of them", "first": "The first only"}
        )
        options.group("True model", folded=True, when=lambda _: self.form.source != FITTED)
        for key, title in _TRUTH.items():
            options.entry(f"design.{key}", title)
        options.choice("design.frailty", "Frailty", {"gamma": "Gamma", "lognormal": "Log-normal"})

    def _sources(self, state: State) -> dict[str, str]:
        scenarios = {name: f"Scenario: {name}" for name in SCENARIOS}
        return ({FITTED: "This trial's fitted model"} if _can_fit(state) else {}) | scenarios

    def _change(self, changes: Mapping[str, Any]) -> None:
        [(key, value)] = changes.items()
        if key == "source":
            changes = {key: value, "design": SCENARIOS.get(value), "fitted": None}
        elif key.startswith("design.") and value is None:
            changes = {key: SCENARIOS[self.form.source].get(key.removeprefix("design."))}
        self.form, self._mistakes = amended(self.form, self._mistakes, changes)
        self.workspace.problem.emit("")
        self.update_page()

    def _inputs(self, state: State) -> object:
        if self.form.source == FITTED:
            return self.form.model_dump(), FITTED_SIMULATION.of(self.variant.plan), state.trial
        return self.form.model_dump(), SCENARIO_SIMULATION.of(self.variant.plan)

    def _all_mistakes(self, state: State) -> list[Mistake]:
        return [*state.mistakes.values(), *self.variant.mistakes.values(), *self._mistakes.values()]

    def _keep(self, finished: _FinishedStudy | None, interrupted: object = None) -> None:
        self._finished, self._interrupted = finished, interrupted
        self.update_page()

    def _export(self) -> None:
        finished = self._finished
        assert finished
        kind = OutputKind.FITTED_SIMULATION_REPORT if finished.fitted_to else OutputKind.SIMULATION_REPORT

        def write(to: Destination, job: Job) -> None:
            from trialtool.report.render.workbook import Heading, write_workbook

            heading = Heading("Simulation study", None, kind)
            write_workbook(to.path, [finished.section], heading, self.workspace.state.inputs, job, to.force)

        self.export("simulation study", ".xlsx", kind, write)
