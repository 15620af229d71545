"""One BLAS thread. The matrices here are small: more would only fight our threads, and change the order of sums."""

import os
import sys
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

_THREAD_COUNTS = "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"
_started_on_one = False


def start_blas_on_one_thread() -> None:
    """For a process that is all trialtool's. It saves starting the threads, and searching for them later."""
    global _started_on_one
    if "numpy" not in sys.modules:
        os.environ.update(dict.fromkeys(_THREAD_COUNTS, "1"))
        _started_on_one = True


def one_blas_thread() -> AbstractContextManager[object]:
    """Within another program, whose own setting comes back afterwards."""
    return nullcontext() if _started_on_one else _thread_pools().limit(limits=1, user_api="blas")


@cache
def _thread_pools() -> Any:
    import scipy.linalg  # noqa: F401  (its BLAS must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
