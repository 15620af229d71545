"""Workers on this computer. Processes, since a small trial's analysis is too much Python for threads to share."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from typing import Any

from trialtool.jobs import Job
from trialtool.simulation.batches import RESUMES, Simulation, Workers
from trialtool.support.arrays import Floats
from trialtool.support.errors import TrialtoolError

_MOST_ON_WINDOWS = 61  # Python's limit
_worker_job = Job(threads=1)


@contextmanager
def processes(study: Simulation, count: int) -> Iterator[Workers]:
    if sys.platform == "win32":
        count = min(count, _MOST_ON_WINDOWS)
    context = multiprocessing.get_context("spawn")
    stop = context.Event()
    pool = ProcessPoolExecutor(count, context, _start_worker, (stop,))
    try:
        yield Workers(lambda numbers: pool.submit(_run_in_worker, study, numbers), lambda: count)
    except BrokenProcessPool as error:
        raise TrialtoolError(
            f"A worker process ended early, perhaps for want of memory. Use fewer threads. {RESUMES}"
        ) from error
    finally:
        stop.set()
        # On a thread, so that Cancel need not wait for the workers' imports.
        threading.Thread(target=_shut_down, args=(pool, stop)).start()


def _shut_down(pool: ProcessPoolExecutor, _stop: Any) -> None:
    """Holds the event meanwhile, since a worker that is still starting has yet to open it."""
    pool.shutdown(cancel_futures=True)


def _start_worker(stop: Any) -> None:
    global _worker_job
    _worker_job = Job(threads=1, stop=stop)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run_in_worker(study: Simulation, numbers: list[int]) -> Floats:
    return study.run_trials(numbers, _worker_job)
