"""The decorator for numba kernels, with a disk cache that can cost time but never an answer."""

import hashlib
import inspect
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

from trialtool.support.errors import InputError
from trialtool.support.files import cache_folder, replacing

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered so that loops vectorise; NaN and infinity keep their meaning.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc", "nsz", "arcp"}}
_HELPER = _OPTIONS | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
_CHECKSUM_BYTES = 32


class _CheckedCache(NullCache):  # type: ignore[misc]
    """One file for each compiled form: a checksum of its name and content, then the content.

    numba's own cache would run damaged machine code, and forgets a kernel whose source is moved or touched.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"
        self._sources = _sources_digest(Path(inspect.getfile(function)).parent)

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        path = self._path(signature, context.codegen())
        with suppress(OSError):
            stored = path.read_bytes()
            content = stored[_CHECKSUM_BYTES:]
            if stored[:_CHECKSUM_BYTES] == _checksum(path, content):
                return CompileResult._rebuild(context, *pickle.loads(content))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # addresses that hold in this process alone
            return
        path, content = self._path(signature, compiled.codegen), dumps(compiled._reduce())
        with suppress(OSError, InputError):
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as stream:
                stream.write(_checksum(path, content) + content)

    def _path(self, signature: Any, codegen: Any) -> Path:
        versions = sys.version_info[:2], numba.__version__, np.__version__
        # The tuple names the processor.
        key = repr((self._sources, signature, codegen.magic_tuple(), versions))
        return cache_folder() / "kernels" / f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:20]}"


def _checksum(path: Path, content: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + content).digest()


@cache
def _sources_digest(package: Path) -> str:
    """Of all of a package's kernels, since each holds the helpers that it calls from other files."""
    sources = [path.read_bytes() for path in sorted(package.glob("*.py"))]
    kernels = b"".join(source for source in sources if b"trialtool.support.kernels" in source)
    return hashlib.sha256(kernels + Path(__file__).read_bytes()).hexdigest()


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It may call the `helper`s of its own package only."""
    dispatcher = numba.njit(function, no_cfunc_wrapper=True, **_OPTIONS)
    dispatcher._cache = _CheckedCache(function)
    return cast(Function, dispatcher)


def helper(function: Function) -> Function:
    """Compile a function that only kernels call, and that allocates nothing. It is cached as part of them."""
    return cast(Function, numba.njit(function, **_HELPER))


def inlined(function: Function) -> Function:
    """A helper for use inside a vectorised loop."""
    return cast(Function, numba.njit(function, forceinline=True, **_HELPER))
