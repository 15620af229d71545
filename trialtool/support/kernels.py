"""The decorator for numba kernels, with a disk cache that can cost time but never an answer.

numba's own cache (`cache=True`) cannot promise that, even in a folder named for the sources. It has no checksum,
so one damaged bit gives a wrong number and a damaged block aborts the process. Two processes that compile a kernel
for different types can leave one's code under the other's name. It raises on a truncated index, and where no folder
can be written. Its folder is one setting for every library in the process.

The cache here therefore takes its place through numba's internals, for which pyproject.toml pins numba.
"""

import hashlib
import os
import pickle
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

from trialtool.support import sources
from trialtool.support.errors import InputError
from trialtool.support.files import INSTALLED_CACHE, cache_folder, replacing

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered so that loops vectorise; NaN and infinity keep their meaning.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc", "nsz", "arcp"}}
_HELPER = _OPTIONS | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
_CHECKSUM_BYTES = 32
_DISUSED_SECONDS = 7 * 24 * 3600


class _CheckedCache(NullCache):  # type: ignore[misc]
    """One file for each compiled form: a checksum of its name and content, then the content.

    The name holds the digest of the whole package, since a kernel is compiled with the helpers, constants and
    named tuples of other files.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        for folder in (cache_folder(), INSTALLED_CACHE):
            if content := _sound_content(self._path(folder, signature, context.codegen())):
                return CompileResult._rebuild(context, *pickle.loads(content))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # addresses that hold in this process alone
            return
        path, content = self._path(cache_folder(), signature, compiled.codegen), dumps(compiled._reduce())
        with suppress(OSError, InputError):
            if sources.digest_on_disk() != sources.DIGEST:  # it may have been compiled from the later code
                return
            path.parent.mkdir(parents=True, exist_ok=True)
            _remove_disused(path.parent)
            with replacing(path) as stream:
                stream.write(_checksum(path, content) + content)

    def _path(self, folder: Path, signature: Any, codegen: Any) -> Path:
        processor = codegen.magic_tuple()
        versions = sys.version_info[:2], numba.__version__, np.__version__
        form = hashlib.sha256(repr((signature, processor, versions)).encode()).hexdigest()[:16]
        return folder / "kernels" / f"{self._name}-{sources.DIGEST}-{form}"


def _sound_content(path: Path) -> bytes | None:
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
    if checksum != _checksum(path, content):
        return None
    with suppress(OSError):
        os.utime(path)  # marks it as in use
    return content


def _checksum(path: Path, content: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + content).digest()


def _remove_disused(folder: Path) -> None:
    """Other versions' kernels, once they have gone unused for a while: several may be installed at once."""
    for path in folder.glob("trialtool.*-*"):
        with suppress(OSError):  # another process may have removed it
            if sources.DIGEST not in path.name and time.time() - path.stat().st_mtime > _DISUSED_SECONDS:
                path.unlink()


def kernel(function: Function) -> Function:
    """Compile a function that Python calls."""
    dispatcher = numba.njit(function, no_cfunc_wrapper=True, **_OPTIONS)
    dispatcher._cache = _CheckedCache(function)
    return cast(Function, dispatcher)


def helper(function: Function) -> Function:
    """Compile a function that only kernels call, and that allocates nothing. It is cached as part of them."""
    return cast(Function, numba.njit(function, **_HELPER))


def inlined(function: Function) -> Function:
    """A helper for use inside a vectorised loop."""
    return cast(Function, numba.njit(function, forceinline=True, **_HELPER))
