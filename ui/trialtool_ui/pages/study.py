"""What the replay and the simulations share: a form of their own, a result that the project keeps, and its export."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from trialtool.job_inputs import JobInputs
from trialtool.jobs import Job
from trialtool.plan import Plan
from trialtool.project.forms import StudyForm
from trialtool.report.content import Section
from trialtool.trial.trial import Trial
from trialtool_ui.file_dialogs import Destination
from trialtool_ui.options import Binding
from trialtool_ui.pages.base import Page
from trialtool_ui.pages.plan_variant import PlanVariant
from trialtool_ui.state import Mistake, State, amended, explained
from trialtool_ui.widgets import button
from trialtool_ui.workspace import Workspace

if TYPE_CHECKING:
    from trialtool.project.kept import KeptStudy
    from trialtool.report.document import Heading

Form = TypeVar("Form", bound=StudyForm)


def can_draw_on_trial(state: State) -> bool:
    return state.trial is not None and state.named


class StudyPage(Page, Generic[Form]):
    part = ""  # the field of the state that keeps the result
    activity = ""  # as in "Simulating"
    export_name = ""
    invitation = ""

    def __init__(self, workspace: Workspace, form: Form) -> None:
        super().__init__(workspace)
        self.form = form
        self.mistakes: Mapping[str, Mistake] = {}  # in the form
        self.form_binding = Binding(lambda: self.form, lambda: self.mistakes, self.change)
        self.variant = PlanVariant(workspace, self.update_page)
        self.export_button = button("Export to Excel…", self._export)
        self.interrupted: object = None  # the inputs of a run that was cancelled
        self._restore()
        workspace.opened.connect(self._restore)

    def job_inputs(self, form: Form) -> JobInputs:
        raise NotImplementedError

    def study(
        self, form: Form, trial: Trial | None, plan: Plan, varied: tuple[str, ...], job: Job
    ) -> "KeptStudy":
        """Runs off the window's thread."""
        raise NotImplementedError

    def section(self, result: Any, plan: Plan) -> Section:
        """Runs off the window's thread. `plan` says how to word it."""
        raise NotImplementedError

    def heading(self, kept: Any) -> "Heading":
        raise NotImplementedError

    def say_arms_are_needed(self, state: State) -> None:
        raise NotImplementedError

    @property
    def plan(self) -> Plan:
        return self.variant.plan

    @property
    def inputs(self) -> object:
        return self._inputs(self.form, self.plan)

    def change(self, changes: Mapping[str, Any]) -> None:
        self.form, self.mistakes = amended(self.form, self.mistakes, changes)
        self.workspace.problem.emit("")
        self.update_page()

    def refresh(self, state: State) -> None:
        kept = getattr(state, self.part)
        if kept and kept.form.draws_on_trial and not can_draw_on_trial(state):
            kept = None
        stale = (
            kept is None or self._inputs(kept.form, kept.plan) != self.inputs or bool(self._all_mistakes())
        )
        self.export_button.setEnabled(not stale)
        if self.form.draws_on_trial and not can_draw_on_trial(state):
            self.say_arms_are_needed(state)
        elif stale and self.interrupted == self.inputs and not self.workspace.worker.busy:
            self.say(
                "The study was stopped", "The trials done so far are kept, even if you quit.", offer_run=True
            )
            self.action.setText("Resume")
        elif kept:
            self.present((kept, state.plan.report), lambda: self.section(kept.result, state.plan), stale)
        else:
            self.invite(self.invitation)

    def run(self) -> None:
        state, form, plan = self.workspace.state, self.form, self.plan
        varied = tuple(self.variant.changes)
        trial, inputs = state.trial if form.draws_on_trial else None, self.inputs
        if mistakes := self._all_mistakes():
            self.workspace.problem.emit(explained(mistakes))
        elif not form.draws_on_trial or (can_draw_on_trial(state) and self.workspace.ready()):
            self.workspace.start(
                self.activity,
                lambda job: self.study(form, trial, plan, varied, job),
                self._keep,
                cancelled=lambda: self.cancelled(inputs),
            )

    def cancelled(self, inputs: object) -> None:
        self.interrupted = inputs
        self.update_page()

    def _inputs(self, form: Form, plan: Plan) -> object:
        """On one trial, equal ones give equal results."""
        return form.to_dict(), self.job_inputs(form).of(plan)

    def _all_mistakes(self) -> list[Mistake]:
        return [
            *self.workspace.state.mistakes.values(),
            *self.variant.mistakes.values(),
            *self.mistakes.values(),
        ]

    def _keep(self, kept: "KeptStudy") -> None:
        self.interrupted = None
        self.workspace.keep(self.part, kept)

    def _restore(self) -> None:
        """The options of the result that a project brings. Without one, the variant starts afresh."""
        self.interrupted = None
        if kept := getattr(self.workspace.state, self.part):
            self.form, self.mistakes = kept.form, {}
            self.variant.restore(kept.plan, kept.varied)
        else:
            self.variant.reset()

    def _export(self) -> None:
        state = self.workspace.state
        kept = getattr(state, self.part)
        heading = self.heading(kept)

        def write(to: Destination, job: Job) -> None:
            from trialtool.report.render.workbook import write_workbook

            write_workbook(
                to.path, [self.section(kept.result, state.plan)], heading, state.inputs, job, to.force
            )

        self.export(self.export_name, ".xlsx", heading.kind, write)
