"""The open trial and everything that can be done to it. Pages read `state` and call these methods."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Signal

import trialtool
from trialtool.job_inputs import ANALYSIS
from trialtool.jobs import Job
from trialtool.plan import Plan
from trialtool.support.errors import TrialtoolError
from trialtool_ui.follower import Follower, analysis_is_quick
from trialtool_ui.state import ArmDisplay, Run, State, explained, with_data_table
from trialtool_ui.worker import Failed, Outcome, Worker

CHOOSE_CONTROL = "Choose the control arm first. Every result compares an arm with it."
_ANALYSING = "Analysing"


class Workspace(QObject):
    changed = Signal()
    opened = Signal()
    analysed = Signal()
    problem = Signal(str)  # shown above the page until dismissed; empty to clear it
    announced = Signal(str)  # shown for a while in the status bar; empty to clear it
    control_wanted = Signal()

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.state = self.as_opened = State()
        self.worker = Worker(self)
        self.follower = Follower(self)

    def set_state(self, state: State) -> None:
        self.state = state
        self._follow()
        self.changed.emit()

    def open(self, state: State) -> None:
        """Replace the trial, and cancel whatever was running on the last one. Hidden arms stay hidden."""
        self.worker.cancel()
        self.problem.emit("")
        if self.state.trial is None:
            state = _with_design(state, self.state)
        assert state.trial is not None
        self.state = self.as_opened = replace(
            state, arms=self.state.arms, codes=state.codes.covering(state.trial.arms)
        )
        self.follower.rest(_inputs(self.state))  # a project opens with the results that it was saved with
        self.changed.emit()
        self.opened.emit()

    def change(self, changes: Mapping[str, Any]) -> None:
        self.announced.emit("")
        self.problem.emit("")
        self.set_state(self.state.changed(changes))

    def keep(self, part: str, kept: object) -> None:
        """A result of prognosis, a replay or a simulation, under its field of the state."""
        changes: dict[str, Any] = {part: kept}
        self.set_state(replace(self.state, **changes))

    def adopt(self, plan: Plan) -> None:
        """Take a whole plan. The data stay as they were read, and so does the record of how."""
        self.problem.emit("")
        self.set_state(replace(self.state, plan=with_data_table(plan, self.state.plan), mistakes={}))
        self.announced.emit("Loaded the plan")

    def show_arms(self, arms: ArmDisplay) -> None:
        self.problem.emit("")
        self.set_state(replace(self.state, arms=arms))

    def start(
        self,
        title: str,
        work: Callable[[Job], Outcome],
        done: Callable[[Outcome], object],
        failed: Failed | None = None,
        cancelled: Callable[[], object] | None = None,
    ) -> None:
        """Queue a job, with the header's progress and Cancel. By default a failure shows above the page."""
        self.problem.emit("")
        began_hidden = self.state.blinded

        def complain(error: TrialtoolError) -> None:
            if self.state.blinded and not began_hidden:  # the message may name an arm
                self.problem.emit(f"{title} failed. Name the arms and try again to see why.")
            else:
                self.complain(error)

        self.worker.start(title, work, done, failed or complain, cancelled)

    def complain(self, error: Exception) -> None:
        self.problem.emit(self.state.shown_error(error))

    def ready(self) -> bool:
        """Whether the plan can be run. If not, the user is told what it lacks."""
        if self.state.mistakes:
            self.problem.emit(explained(self.state.mistakes.values()))
        elif self.state.needs_control:
            self.control_wanted.emit()
            self.problem.emit(CHOOSE_CONTROL)
        return not (self.state.mistakes or self.state.needs_control)

    def analyse(self) -> None:
        if self.state.trial is not None and self.ready():
            self.follower.rest(_inputs(self.state))
            self.start(_ANALYSING, partial(_run, self.state), self._announce)

    def _follow(self) -> None:
        """The arms are never compared unasked: on each transfer of data, the first time takes a Run."""
        state = self.state
        was_asked = state.run is not None or (state.blinded and state.by_arm is not None)
        can_run = not (state.mistakes or state.needs_control)
        is_wanted = was_asked and can_run and (state.run is None or state.stale)
        if not (is_wanted and state.trial and analysis_is_quick(state.trial, state.plan)):
            self.follower.rest()
            return
        self.follower.follow(_inputs(state), partial(_run, state), self._keep)
        if self.follower.busy and self.worker.title == _ANALYSING:  # of options that have changed since
            self.worker.skip()

    def _keep(self, run: Run) -> None:
        self.set_state(self.state.with_run(run))

    def _announce(self, run: Run) -> None:
        self.follower.rest()
        self._keep(run)
        self.announced.emit(f"Analysed in {run.result.total_seconds:.1f} s")
        self.analysed.emit()


def _with_design(state: State, before: State) -> State:
    """What was designed and simulated before the data were opened."""
    if before.plan.monitoring and state.plan.monitoring is None:
        state = state.changed({"monitoring": before.plan.monitoring.to_dict()})
    return state if state.project else replace(state, simulation=before.simulation, charter=before.charter)


def _inputs(state: State) -> object:
    return state.trial, ANALYSIS.of(state.wanted_plan)


def _run(state: State, job: Job) -> Run:
    assert state.shown_trial
    return Run(state.wanted_plan, trialtool.analyse(state.shown_trial, state.shown_plan, job))
