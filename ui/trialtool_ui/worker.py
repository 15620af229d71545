"""Computing off the window's thread."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from trialtool.jobs import Job
from trialtool.support.errors import TrialtoolError

Outcome = TypeVar("Outcome")
Failed = Callable[[TrialtoolError], object]


@dataclass(frozen=True)
class _Task:
    title: str
    work: Callable[[Job], Any]
    done: Callable[[Any], object]
    failed: Failed
    cancelled: Callable[[], object] | None


class Worker(QObject):
    """Runs one task at a time, in order. `work` runs on another thread; the callbacks, on the window's."""

    busy_changed = Signal()
    progressed = Signal(str, float)
    _ended = Signal(object, object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._pool = ThreadPoolExecutor(1, "trialtool-worker")
        self._tasks: deque[_Task] = deque()  # the first is the one running
        self._job: Job | None = None
        self._progress = ("", 0.0)
        self._ticker = QTimer(self, interval=100)
        self._ticker.timeout.connect(self._tick)
        self._ended.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @property
    def busy(self) -> bool:
        return bool(self._tasks)

    @property
    def title(self) -> str:
        return self._tasks[0].title if self._tasks else ""

    def start(
        self,
        title: str,
        work: Callable[[Job], Outcome],
        done: Callable[[Outcome], object],
        failed: Failed,
        cancelled: Callable[[], object] | None = None,
    ) -> None:
        self._tasks.append(_Task(title, work, done, failed, cancelled))
        if self._job is None:
            self._advance()

    def before_all(self, work: Callable[[], object]) -> None:
        """Unseen work that cannot be cancelled, ahead of any task started later."""
        self._pool.submit(work)

    def drop_waiting(self) -> None:
        while len(self._tasks) > 1:
            self._tasks.pop()

    def skip(self) -> None:
        """Cancel the running task alone."""
        if self._job:
            self._job.cancel()
            self._tasks.popleft()
            self._advance()

    def cancel(self) -> None:
        """Answers at once. The thread stops at its next check, and whatever it still returns is dropped."""
        if self._job is None:
            return
        self._job.cancel()
        tasks, self._tasks = self._tasks, deque()
        self._advance()
        for task in tasks:
            if task.cancelled:
                task.cancelled()

    def close(self) -> None:
        self.cancel()
        self._pool.shutdown(cancel_futures=True)

    def _advance(self) -> None:
        self._job = None
        self._ticker.stop()
        if self._tasks:

            def note(stage: str, fraction: float) -> None:
                if self._job is job:
                    self._progress = (stage, fraction)

            self._job = job = Job(note)
            self._progress = (self.title, 0.0)
            future = self._pool.submit(_unless_cancelled, self._tasks[0].work, job)
            future.add_done_callback(lambda ended: self._ended.emit(job, ended))
            self._ticker.start()
            self._tick()
        self.busy_changed.emit()

    def _tick(self) -> None:
        self.progressed.emit(*self._progress)

    def _deliver(self, job: Job, future: Future[Any]) -> None:
        if job is not self._job:
            return
        task = self._tasks.popleft()
        self._advance()
        try:
            outcome = future.result()
        except TrialtoolError as error:
            task.failed(error)
        else:
            task.done(outcome)


def _unless_cancelled(work: Callable[[Job], Outcome], job: Job) -> Outcome:
    job.check()
    return work(job)
