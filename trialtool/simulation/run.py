"""Running a study: here, on every core, or on a Dask cluster. The numbers are the same."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from contextlib import closing, contextmanager
from functools import partial
from itertools import chain, groupby
from typing import Any

import numpy as np

from trialtool.jobs import Job
from trialtool.simulation.batches import Simulation
from trialtool.simulation.checkpoint import Checkpoint
from trialtool.simulation.performance import StudyResult, summarise
from trialtool.simulation.study import Study
from trialtool.support.arrays import Floats
from trialtool.support.errors import InputError

Submit = Callable[[list[int]], "Future[Floats]"]
_worker_job = Job(threads=1)


def simulate(study: Study, job: Job | None = None, scheduler: str | None = None) -> StudyResult:
    """Resumes an interrupted run of the same study. Only a `scheduler` address makes a network connection."""
    job = job or Job()
    with outcomes_of(study, job, scheduler) as outcomes:
        job.report("Working out the true values")
        return summarise(study, outcomes, job)


@contextmanager
def outcomes_of(study: Simulation, job: Job, scheduler: str | None) -> Iterator[Floats]:
    """Every trial's outcome, in order. They are kept for another run until the block ends well."""
    checkpoint = Checkpoint(study)
    done = {number: rows for number, rows in checkpoint.read().items() if number < study.trials}
    left = [number for number in range(study.trials) if number not in done]
    stage = f"Simulating {study.trials:,} trials"
    if done:
        stage += f", from {len(done):,} already done"
    job.report(stage, len(done) / study.trials)
    with closing(_outcomes(study, left, job, scheduler)) as batches:
        for numbers, rows in batches:
            outcomes = dict(zip(numbers, rows, strict=True))
            checkpoint.add(outcomes)
            done |= outcomes
            job.report(stage, len(done) / study.trials)
    yield np.array([done[number] for number in range(study.trials)])
    checkpoint.remove()


def _outcomes(
    study: Simulation, left: list[int], job: Job, scheduler: str | None
) -> Generator[tuple[list[int], Floats], None, None]:
    here = Job(threads=1, stop=job.stop)
    draws = [list(numbers) for _, numbers in groupby(left, lambda number: number // study.drawn_together)]
    # The first draw runs here: a faulty plan fails at once, and the kernels compile once for all workers.
    is_small = len(draws) < study.draws_worth_processes
    alone = len(draws) if scheduler is None and (job.threads == 1 or is_small) else 1
    for numbers in draws[:alone]:
        yield numbers, study.run_trials(numbers, here)
    size = study.draws_a_batch
    batches = [list(chain(*draws[start : start + size])) for start in range(alone, len(draws), size)][::-1]
    if not batches:
        return
    with _cluster(study, scheduler) if scheduler else _processes(study, job.threads) as (submit, width):
        running: dict[Future[Floats], list[int]] = {}
        while batches or running:
            while batches and len(running) < 2 * width:
                numbers = batches.pop()
                running[submit(numbers)] = numbers
            for future in wait(running, timeout=0.1, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future.result()
            job.check()


@contextmanager
def _processes(study: Simulation, count: int) -> Iterator[tuple[Submit, int]]:
    """Processes, not threads: a small trial's analysis is too much Python to share one interpreter."""
    context = multiprocessing.get_context("spawn")
    stop = context.Event()
    pool = ProcessPoolExecutor(count, context, _start_worker, (stop,))
    try:
        yield lambda numbers: pool.submit(_run_in_worker, study, numbers), count
    finally:
        stop.set()
        threading.Thread(
            target=_shut_down, args=(pool, stop)
        ).start()  # Cancel need not wait for workers' imports


def _shut_down(pool: ProcessPoolExecutor, _keep_alive: Any) -> None:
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


@contextmanager
def _cluster(study: Simulation, address: str) -> Iterator[tuple[Submit, int]]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            'A cluster needs Dask, which the installers leave out. In a checkout, run: pip install ".[cluster]"'
        ) from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        width = sum(client.nthreads().values())
        if not width:
            raise InputError(
                f"The Dask scheduler at {address} has no workers. Start some, with trialtool installed."
            )
        yield partial(client.get_executor(pure=False).submit, study.run_trials), width
