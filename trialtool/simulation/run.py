"""Running a study: here, on every core, or on a Dask cluster. The numbers are the same."""

from collections.abc import Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing, contextmanager
from itertools import chain, groupby

import numpy as np

from trialtool.jobs import Job
from trialtool.simulation.batches import Simulation
from trialtool.simulation.checkpoint import Checkpoint
from trialtool.simulation.cluster import cluster
from trialtool.simulation.performance import StudyResult, summarise
from trialtool.simulation.processes import processes
from trialtool.simulation.study import Study
from trialtool.support.arrays import Floats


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
    with cluster(study, scheduler) if scheduler else processes(study, job.threads) as workers:
        running: dict[Future[Floats], list[int]] = {}
        while batches or running:
            room = 2 * max(workers.capacity(), 1)
            while batches and len(running) < room:
                numbers = batches.pop()
                running[workers.submit(numbers)] = numbers
            for future in wait(running, timeout=0.1, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future.result()
            job.check()
