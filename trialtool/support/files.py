"""Where files go, and writing one so that a failure leaves the previous one as it was."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import platformdirs

from trialtool.support.errors import InputError


def cache_folder() -> Path:
    """For what can be made again: compiled kernels, and studies in progress."""
    return Path(
        os.environ.get("TRIALTOOL_CACHE") or platformdirs.user_cache_dir("trialtool", appauthor=False)
    )


@contextmanager
def replacing(path: str | Path, inputs: Iterable[str | Path] = ()) -> Iterator[BinaryIO]:
    """A stream whose content replaces `path` once it is whole. `path` may not be one of the `inputs`."""
    target = Path(path).resolve()
    draft = target.with_name(f".{secrets.token_hex(6)}.part")
    try:
        if target.exists():
            if any(Path(source).is_file() and target.samefile(source) for source in inputs):
                raise InputError(f"{path} is one of the input files. Choose another name.")
            target.open("r+b").close()  # a rename would replace even a read-only file
        with draft.open("xb") as stream:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Nothing was changed. Close the file if it is "
            "open in Excel, free some space, or choose another folder."
        ) from None
    finally:
        with suppress(OSError):
            draft.unlink()
