"""The replay: the open trial at earlier cut-offs, beside what came later."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

from trialtool.job_inputs import REPLAY
from trialtool.jobs import Job
from trialtool.report.content import Section
from trialtool.settings.base import Settings
from trialtool.support.output_kinds import OutputKind
from trialtool.trial.trial import Trial
from trialtool_ui.options import Binding
from trialtool_ui.pages.base import Command, Page
from trialtool_ui.pages.effect import add_methods
from trialtool_ui.pages.plan_variant import PlanVariant
from trialtool_ui.state import Mistake, State, amended
from trialtool_ui.widgets import Destination, button
from trialtool_ui.workspace import Workspace


class _ReplayForm(Settings):
    cutoffs: tuple[date, ...] = ()


@dataclass(frozen=True, eq=False)
class _FinishedReplay:
    inputs: object
    trial: Trial
    section: Section


class ReplayPage(Page):
    run_title = "Replay"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.form = _ReplayForm()
        self._mistakes: Mapping[str, Mistake] = {}
        self._finished: _FinishedReplay | None = None
        self.variant = PlanVariant(workspace, self.update_page)
        options = self.options
        options.binding = Binding(lambda: self.form, lambda: self._mistakes, self._change)
        options.group("Replay")
        tip = "Dates such as 2023-06-30, 2024-06-30."
        options.entry("cutoffs", "Earlier cut-offs", "At 20% to 80% of the deaths", tip, several=True)
        options.note("What came later stops at the cut-off on the Data page.")
        options.binding = self.variant.binding
        options.group("Analysis of each look")
        add_methods(options)
        self.variant.add_reset(options)
        options.group("")
        self.export_button = options.add(button("Export to Excel…", self._export))

    def refresh(self, state: State) -> None:
        finished = self._finished
        if finished and finished.trial is not state.trial:
            finished = None
        mistaken = bool(self._mistakes or self.variant.mistakes or state.mistakes)
        stale = finished is None or finished.inputs != self._inputs() or mistaken
        self.export_button.setEnabled(state.named and not stale)
        if state.trial is None:
            self.say("No trial is open", "A replay analyses your own trial as it stood at earlier dates.")
        elif not state.named:
            self.say(
                "A replay compares arms by name", "It needs data with arms, shown as named at the top right."
            )
        elif finished:
            self.present(finished, lambda: finished.section, stale)
        else:
            self.invite(
                "Replay analyses this trial as it stood at earlier dates, to show what imputation gained or lost."
            )

    def run(self) -> None:
        state, cutoffs = self.workspace.state, self.form.cutoffs
        trial, plan, inputs = state.trial, self.variant.plan, self._inputs()
        if trial is None or not state.named or self._mistakes or self.variant.mistakes:
            return
        if not self.workspace.ready():
            return

        def work(job: Job) -> _FinishedReplay:
            from trialtool.replay import replay
            from trialtool.report.sections.replay import replay_section

            return _FinishedReplay(inputs, trial, replay_section(replay(trial, plan, cutoffs, job)))

        self.workspace.start("Replaying", work, self._keep)

    def command(self) -> Command:
        words = ("--cutoffs", *map(str, self.form.cutoffs)) if self.form.cutoffs else ()
        return Command("replay", words, plan_changes=self.variant.changes)

    def _change(self, changes: Mapping[str, Any]) -> None:
        self.form, self._mistakes = amended(self.form, self._mistakes, changes)
        self.update_page()

    def _inputs(self) -> object:
        return self.form.cutoffs, REPLAY.of(self.variant.plan)

    def _keep(self, finished: _FinishedReplay) -> None:
        self._finished = finished
        self.update_page()

    def _export(self) -> None:
        state, finished = self.workspace.state, self._finished
        assert finished

        def write(to: Destination, job: Job) -> None:
            from trialtool.report.document import Heading
            from trialtool.report.render.workbook import write_workbook

            heading = Heading(finished.trial.name, state.cutoff, OutputKind.REPLAY_REPORT)
            write_workbook(to.path, [finished.section], heading, state.inputs, job, to.force)

        self.export("replay", ".xlsx", OutputKind.REPLAY_REPORT, write)
