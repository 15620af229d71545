"""Results that follow their options with no Run: which can, and the worker that keeps them up to date."""

from collections.abc import Callable

from PySide6.QtCore import QObject, QSignalBlocker

from trialtool.jobs import Job
from trialtool.plan import Plan
from trialtool.support.errors import TrialtoolError
from trialtool.trial.trial import Trial
from trialtool_ui.worker import Outcome, Worker

_MOST_PATIENTS = 2000
_MOST_DRAWS = 1000  # of imputations, simulated futures or bootstrap samples
_PAUSE = 0.35  # seconds


def analysis_is_quick(trial: Trial, plan: Plan) -> bool:
    futures = plan.monitoring.forecast_draws if plan.monitoring else 0
    return _is_quick(trial, plan.imputation.m or 0, plan.imputation.bootstraps, futures)


def prognosis_is_quick(trial: Trial, plan: Plan) -> bool:
    return _is_quick(trial, plan.prognosis.bootstraps)


def _is_quick(trial: Trial, *draws: int) -> bool:
    return len(trial.ids) <= _MOST_PATIENTS and max(draws) <= _MOST_DRAWS


class Follower(Worker):
    """Does one piece of work again, a moment after its inputs last changed. It never interrupts the user."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.error: TrialtoolError | None = None  # why the latest inputs gave no result
        self._inputs: object = None

    def follow(
        self, inputs: object, work: Callable[[Job], Outcome], done: Callable[[Outcome], object]
    ) -> None:
        def after_a_pause(job: Job) -> Outcome:
            job.stop.wait(_PAUSE)
            job.check()
            try:
                return work(job)
            except TrialtoolError:
                raise
            except Exception as fault:  # its dialog would take the keys that are being typed
                raise TrialtoolError("They could not be updated. Run again to see why.") from fault

        if inputs != self._inputs:
            with QSignalBlocker(self):  # it is not idle in between
                self.rest(inputs)
            self.start("Updating", after_a_pause, done, self._fail)

    def rest(self, inputs: object = None) -> None:
        """Stop, and leave these inputs alone until they change."""
        self._inputs, self.error = inputs, None
        self.cancel()

    def _fail(self, error: TrialtoolError) -> None:
        self.error = error
        self.busy_changed.emit()
