"""The decorator for numba kernels, with a disk cache that can cost time but never an answer."""

import hashlib
import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

from trialtool.files import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered so that loops vectorise; NaN and infinity keep their meaning.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc", "nsz", "arcp"}}
_HELPER = _OPTIONS | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}


class _TolerantCache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            super().save_overload(signature, compiled)


@cache
def _kernel_folder(package: Path) -> str:
    """Keyed on all of a package's kernels, since numba misses an edit to a helper in another file."""
    sources = [path.read_bytes() for path in sorted(package.glob("*.py"))]
    kernels = b"".join(source for source in sources if b"trialtool.compiled" in source)
    key = hashlib.sha256(kernels + Path(__file__).read_bytes()).hexdigest()[:16]
    return str(cache_folder() / "kernels" / key)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It may call the `helper`s of its own package only."""
    dispatcher = numba.njit(function, no_cfunc_wrapper=True, **_OPTIONS)
    default = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = _kernel_folder(Path(inspect.getfile(function)).parent)
    with suppress(RuntimeError):  # no folder is writable
        dispatcher._cache = _TolerantCache(function)
    numba.config.CACHE_DIR = default
    return cast(Function, dispatcher)


def helper(function: Function) -> Function:
    """Compile a function that only kernels call, and that allocates nothing. It is cached as part of them."""
    return cast(Function, numba.njit(function, **_HELPER))


def inlined(function: Function) -> Function:
    """A helper for use inside a vectorised loop."""
    return cast(Function, numba.njit(function, forceinline=True, **_HELPER))
