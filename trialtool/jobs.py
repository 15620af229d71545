"""Progress, cancellation and threads for long computations."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TypeVar

from trialtool.support.blas import one_blas_thread
from trialtool.support.errors import Cancelled

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def time_left(elapsed: float, gained: float, remaining: float) -> str:
    """From the share of the work `gained` in `elapsed` seconds. Empty until there is enough to judge by."""
    if elapsed < 3 or gained <= 0:
        return ""
    seconds = elapsed * remaining / gained
    if seconds < 57:
        return f"about {5 * max(round(seconds / 5), 1)} s left"
    return f"about {seconds / 60:.0f} min left" if seconds < 7200 else f"about {seconds / 3600:.0f} h left"


@dataclass(frozen=True)
class Job:
    """Handed to every long computation. `progress` receives the stage and the fraction of it that is done."""

    progress: Callable[[str, float], None] | None = None
    threads: int = field(default_factory=usable_cores)
    stop: threading.Event = field(default_factory=threading.Event)

    def cancel(self) -> None:
        """Safe from any thread: the computation raises `Cancelled` at its next check."""
        self.stop.set()

    def check(self) -> None:
        if self.stop.is_set():
            raise Cancelled

    def report(self, stage: str, fraction: float = 0.0) -> None:
        self.check()
        if self.progress:
            self.progress(stage, fraction)

    def map(self, stage: str, task: Callable[[Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
        """The task's outcome for each item, in order, computed on this job's threads."""

        def checked(item: Item) -> Outcome:
            self.check()
            return task(item)

        outcomes: list[Outcome] = []
        pool = ThreadPoolExecutor(self.threads)
        try:
            with one_blas_thread():
                for outcome in (pool.map if self.threads > 1 else map)(checked, items):
                    outcomes.append(outcome)
                    self.report(stage, len(outcomes) / len(items))
        finally:
            pool.shutdown(cancel_futures=True)
        return outcomes
