"""Where files go, and writing one so that a failure leaves the previous one as it was.

`outputs.py` decides what a file that the user names may replace.
"""

import glob
import hashlib
import os
import secrets
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Self, TypeVar

import platformdirs

from trialtool.support import windows
from trialtool.support.errors import InputError

Outcome = TypeVar("Outcome")

_ON_WINDOWS = sys.platform == "win32"
_PATIENCE_SECONDS = 5.0
_DAY = 24 * 3600
_LOCK_SECONDS = 60  # a lock is held for a moment, so an older one was left by a crash
# Where an installer leaves the kernels that it compiled for this machine.
INSTALLED_CACHE = Path(sys.prefix) / "trialtool-cache"


def cache_folder() -> Path:
    """For what can be made again: compiled kernels, and studies in progress."""
    return Path(
        os.environ.get("TRIALTOOL_CACHE") or platformdirs.user_cache_dir("trialtool", appauthor=False)
    )


def studies_folder() -> Path:
    return cache_folder() / "studies"


def remove_abandoned_studies() -> None:
    """Trials drawn from a real trial's fitted model tell its treatment effect."""
    _remove_older(studies_folder(), "*.jsonl", 7 * _DAY)


def _remove_older(folder: Path, pattern: str, seconds: float) -> None:
    for path in folder.glob(pattern):
        with suppress(OSError):  # another process may have removed it
            if time.time() - path.stat().st_mtime > seconds:
                path.unlink()


class ChangedElsewhere(InputError):
    """Another window or command has written the file since it was read."""


@dataclass(frozen=True)
class FileVersion:
    """What a file held. Take it before reading the file, so that no change can pass unseen."""

    path: Path
    sha256: str | None  # None if there was no such file

    @classmethod
    def of(cls, path: str | Path) -> Self:
        path = Path(path).resolve()
        if not path.is_file():
            return cls(path, None)
        try:
            with patiently(lambda: path.open("rb")) as stream:
                return cls(path, hashlib.file_digest(stream, "sha256").hexdigest())
        except OSError as error:
            raise cannot_read(path, error) from None

    def check_unchanged(self) -> None:
        if self.of(self.path).sha256 not in (self.sha256, None):
            raise ChangedElsewhere(
                f"{self.path.name} was changed by another window or command after it was read here. It is left "
                "as it is, so that their work is not lost. Start again from the file as it is now."
            )


def cannot_read(path: str | Path, error: OSError) -> InputError:
    return InputError(
        f"Cannot read {path}: {error.strerror}. Check the name, and close the file if another program has it open."
    )


def cannot_write(path: str | Path, error: OSError) -> InputError:
    return InputError(
        f"Cannot write {path}: {error.strerror or error}. Nothing was changed. Close the file if it is "
        "open in Excel, free some space, or choose another folder."
    )


def patiently(action: Callable[[], Outcome]) -> Outcome:
    """On Windows, a virus scanner or a sync client bars a file for as long as it reads it."""
    if not _ON_WINDOWS:
        return action()
    from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_fixed

    attempts = Retrying(
        retry=retry_if_exception(windows.is_held),
        stop=stop_after_delay(_PATIENCE_SECONDS),
        wait=wait_fixed(0.1),
        reraise=True,
    )
    return attempts(action)


def check_writable(target: Path) -> None:
    """Raises OSError. A rename would replace even a read-only file, so the file is tried as well as its folder."""
    if target.exists():
        patiently(lambda: target.open("r+b")).close()
    draft = _draft_beside(target)
    draft.touch(exist_ok=False)
    _remove(draft)


@contextmanager
def replacing(path: str | Path, version: FileVersion | None = None) -> Iterator[BinaryIO]:
    """A stream whose content replaces `path` once it is whole, and only if that is still the `version` given."""
    target = Path(path).resolve()
    draft = _draft_beside(target)
    try:
        _remove_older(target.parent, ".trialtool-*.part", _DAY)  # of writes that were killed
        with draft.open("x+b") as stream:
            if target.exists() and not _ON_WINDOWS:
                _copy_permissions(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if version:
            from filelock import SoftFileLock  # the kind that holds on a network drive, and leaves no file

            lock = target.with_name(f".{target.name}.lock")
            _remove_older(lock.parent, glob.escape(lock.name), _LOCK_SECONDS)
            with SoftFileLock(lock, timeout=_PATIENCE_SECONDS):
                version.check_unchanged()
                _swap_in(draft, target)
        else:
            _swap_in(draft, target)
    except OSError as error:
        raise cannot_write(path, error) from None
    finally:
        _remove(draft)


def _draft_beside(target: Path) -> Path:
    return target.with_name(f".trialtool-{secrets.token_hex(6)}.part")


def _copy_permissions(target: Path, draft: Path) -> None:
    with suppress(OSError):  # only a member may give a file to a group
        shutil.chown(draft, group=target.stat().st_gid)
    shutil.copymode(target, draft)
    with suppress(OSError):  # access lists, where the file system has them
        shutil.copystat(target, draft)
        draft.touch()


def _swap_in(draft: Path, target: Path) -> None:
    if not _ON_WINDOWS:
        draft.replace(target)
        return
    # The system's call takes several steps. Without a backup, a failure between them would lose the old file.
    backup = target.with_name(f"{target.name}.{secrets.token_hex(3)}.previous")

    def swap() -> None:
        if backup.exists() and not target.exists():
            backup.replace(target)
        if target.exists():
            windows.replace_file(target, draft, backup)
        else:
            draft.replace(target)

    try:
        patiently(swap)
    finally:
        if backup.exists() and not target.exists():
            patiently(lambda: backup.replace(target))
    _remove(backup)


def _remove(path: Path) -> None:
    with suppress(OSError):
        patiently(path.unlink)
