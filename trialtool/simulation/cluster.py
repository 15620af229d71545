"""Workers on a Dask cluster, which may come and go, or have another trialtool."""

import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from time import monotonic
from typing import Any

from trialtool.simulation.batches import RESUMES, Simulation, Workers
from trialtool.support import sources
from trialtool.support.errors import InputError

_CONNECTING = 10  # seconds
_PATIENCE = 30  # seconds, for the scheduler to answer or a worker to come back


class _Census:
    """How many threads the cluster has now. Dask itself would wait for ever for one to appear."""

    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        self._threads = self._count()
        self._counted = self._last_worker_seen = monotonic()
        if not self._threads:
            raise InputError(
                f"The Dask scheduler at {address} has no workers. Start some, with trialtool installed."
            )

    def __call__(self) -> int:
        if monotonic() - self._counted > 1:
            self._threads, self._counted = self._count(), monotonic()
        if self._threads:
            self._last_worker_seen = self._counted
        elif self._counted - self._last_worker_seen > _PATIENCE:
            raise InputError(
                f"The Dask scheduler at {self._address} has no workers left. Start some. {RESUMES}"
            )
        return self._threads

    def _count(self) -> int:
        scheduler = self._client.scheduler
        if scheduler is None:
            raise ConnectionError
        return sum(self._client.sync(scheduler.ncores, callback_timeout=_PATIENCE).values())


def _guarded_task(study: Simulation) -> Callable[[list[int]], Any]:
    """A worker with other code refuses it. That is checked for every batch, since workers can join late.

    Dask sends a nested function whole, so this one runs whatever trialtool a worker has, if any.
    """
    pickled, digest = pickle.dumps(study), sources.DIGEST

    def run_trials(numbers: list[int]) -> Any:
        from distributed import get_worker

        try:
            from trialtool.support.sources import DIGEST as workers_digest
        except ImportError:
            workers_digest = ""
        if workers_digest != digest:
            raise ImportError(f"The Dask worker at {get_worker().address} does not have this trialtool.")
        return pickle.loads(pickled).run_trials(numbers)

    return run_trials


@contextmanager
def cluster(study: Simulation, address: str) -> Iterator[Workers]:
    try:
        from distributed import Client, KilledWorker
        from distributed.client import ClosedClientError
    except ImportError:
        raise InputError(
            'A cluster needs Dask, which the installers leave out. In a checkout, run: pip install ".[cluster]"'
        ) from None
    try:
        client = Client(address, timeout=_CONNECTING, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    try:
        with client:
            submit = partial(client.get_executor(pure=False).submit, _guarded_task(study))
            yield Workers(submit, _Census(client, address))
    except ImportError as error:
        raise InputError(
            f"{error} Install the same code as here on every worker, and restart them. {RESUMES}"
        ) from None
    except KilledWorker:
        raise InputError(
            f"Dask's workers keep dying. Check their memory, and that their Python is the same as here. {RESUMES}"
        ) from None
    except (OSError, CancelledError, ClosedClientError) as error:
        raise InputError(f"Lost the Dask scheduler at {address}. Check that it runs. {RESUMES}") from error
