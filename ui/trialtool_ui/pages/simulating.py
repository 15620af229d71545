"""What the pages that simulate trials share: a form of their own, a run that can be resumed, and its export."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from trialtool.jobs import Job
from trialtool.report.content import Section
from trialtool.simulation.scenarios import SCENARIOS
from trialtool.support.output_kinds import OutputKind
from trialtool.trial.trial import Trial
from trialtool_ui.pages.base import Page
from trialtool_ui.pages.plan_variant import PlanVariant
from trialtool_ui.state import Mistake, State
from trialtool_ui.widgets import Destination, button
from trialtool_ui.workspace import Workspace

FITTED, FIRST_SCENARIO = "fitted", "cancer benefit"
SCENARIO_CHOICES = {name: f"Scenario: {name}" for name in SCENARIOS}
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


@dataclass(frozen=True, eq=False)
class _FinishedStudy:
    inputs: object
    drawn_from: Trial | None
    section: Section


def can_draw_on_trial(state: State) -> bool:
    """Trials that are drawn from a real one show its treatment effect."""
    return state.trial is not None and state.named


class SimulatingPage(Page):
    run_title = "Simulate"
    study_title = ""  # of the workbook
    invitation = ""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.mistakes: Mapping[str, Mistake] = {}  # in the page's own form
        self.variant = PlanVariant(workspace, self.update_page)
        self.export_button = button("Export to Excel…", self._export)
        self._finished: _FinishedStudy | None = None
        self._interrupted: object = None  # the inputs of a study that was cancelled

    @property
    def draws_on_trial(self) -> bool:
        raise NotImplementedError

    def use_first_scenario(self) -> None:
        raise NotImplementedError

    def inputs(self, state: State) -> object:
        """Equal ones give equal results."""
        raise NotImplementedError

    def study(self, trial: Trial | None) -> Callable[[Job], Section]:
        """The work for the options as they stand now. It runs off the window's thread."""
        raise NotImplementedError

    def refresh(self, state: State) -> None:
        if self.draws_on_trial and not can_draw_on_trial(state):
            self.use_first_scenario()
            return
        finished = self._finished
        if (
            finished
            and finished.drawn_from
            and not (can_draw_on_trial(state) and finished.drawn_from is state.trial)
        ):
            finished = None
        inputs = self.inputs(state)
        stale = finished is None or finished.inputs != inputs or bool(self._all_mistakes(state))
        self.export_button.setEnabled(not stale)
        if stale and self._interrupted == inputs and not self.workspace.worker.busy:
            self.say("The study was stopped", "The trials done so far are kept, even if you quit.", True)
            self.action.setText("Resume")
        elif finished:
            self.present(finished, lambda: finished.section, stale)
        else:
            self.invite(self.invitation)

    def run(self) -> None:
        state = self.workspace.state
        trial, inputs = state.trial if self.draws_on_trial else None, self.inputs(state)
        if mistakes := self._all_mistakes(state):
            self.workspace.problem.emit("\n".join(mistake.why for mistake in mistakes))
            return
        if trial and not self.workspace.ready():
            return
        work = self.study(trial)
        self.workspace.start(
            "Simulating",
            lambda job: _FinishedStudy(inputs, trial, work(job)),
            self._keep,
            cancelled=lambda: self._keep(self._finished, inputs),
        )

    def _all_mistakes(self, state: State) -> list[Mistake]:
        return [*state.mistakes.values(), *self.variant.mistakes.values(), *self.mistakes.values()]

    def _keep(self, finished: _FinishedStudy | None, interrupted: object = None) -> None:
        self._finished, self._interrupted = finished, interrupted
        self.update_page()

    def _export(self) -> None:
        finished = self._finished
        assert finished
        kind = OutputKind.FITTED_SIMULATION_REPORT if finished.drawn_from else OutputKind.SIMULATION_REPORT

        def write(to: Destination, job: Job) -> None:
            from trialtool.report.document import Heading
            from trialtool.report.render.workbook import write_workbook

            heading = Heading(self.study_title, None, kind)
            write_workbook(to.path, [finished.section], heading, self.workspace.state.inputs, job, to.force)

        self.export(self.study_title.lower(), ".xlsx", kind, write)
