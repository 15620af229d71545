"""The replay: the open trial at earlier cut-offs, beside what came later."""

from typing import TYPE_CHECKING

from trialtool.job_inputs import REPLAY, JobInputs
from trialtool.jobs import Job
from trialtool.plan import Plan
from trialtool.project.forms import ReplayForm
from trialtool.report.content import Section
from trialtool.support.output_kinds import OutputKind
from trialtool.trial.trial import Trial
from trialtool_ui.pages.base import Command
from trialtool_ui.pages.effect import add_methods
from trialtool_ui.pages.study import StudyPage
from trialtool_ui.state import State
from trialtool_ui.workspace import Workspace

if TYPE_CHECKING:
    from trialtool.project.kept import KeptReplay
    from trialtool.replay import Replay
    from trialtool.report.document import Heading


class ReplayPage(StudyPage[ReplayForm]):
    run_title = "Replay"
    part = export_name = "replay"
    activity = "Replaying"
    invitation = (
        "Replay analyses this trial as it stood at earlier dates, to show what imputation gained or lost."
    )

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, ReplayForm())
        options = self.options
        options.binding = self.form_binding
        options.group("Replay")
        tip = "Dates such as 2023-06-30, 2024-06-30."
        options.entry("cutoffs", "Earlier cut-offs", "At 20% to 80% of the deaths", tip, several=True)
        options.note("What came later stops at the cut-off on the Data page.")
        options.binding = self.variant.binding
        options.group("Analysis of each look")
        add_methods(options)
        self.variant.add_reset(options)
        options.group("")
        options.add(self.export_button)

    def job_inputs(self, form: ReplayForm) -> JobInputs:
        return REPLAY

    def study(
        self, form: ReplayForm, trial: Trial | None, plan: Plan, varied: tuple[str, ...], job: Job
    ) -> "KeptReplay":
        from trialtool.project.kept import KeptReplay
        from trialtool.replay import replay

        assert trial
        return KeptReplay(plan, varied, form, replay(trial, plan, form.cutoffs, job))

    def section(self, result: "Replay", plan: Plan) -> Section:
        from trialtool.report.sections.replay import replay_section

        return replay_section(result)

    def heading(self, kept: "KeptReplay") -> "Heading":
        from trialtool.report.document import Heading

        return Heading(kept.result.looks[0].result.trial_name, kept.result.until, OutputKind.REPLAY_REPORT)

    def say_arms_are_needed(self, state: State) -> None:
        if state.trial is None:
            self.say("No trial is open", "A replay analyses your own trial as it stood at earlier dates.")
        else:
            self.say(
                "A replay compares arms by name", "It needs data with arms, shown as named at the top right."
            )

    def cancelled(self, inputs: object) -> None:
        """There is nothing to resume."""

    def command(self) -> Command:
        words = ("--cutoffs", *map(str, self.form.cutoffs)) if self.form.cutoffs else ()
        return Command("replay", words, plan_changes=self.variant.changes)
