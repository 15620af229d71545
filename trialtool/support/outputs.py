"""The one rule for what an output may replace. Every file that the user names is written through `writing`."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from trialtool.support.errors import InputError
from trialtool.support.files import FileVersion, cannot_write, check_writable, patiently, replacing
from trialtool.support.output_kinds import CLOSED, OPEN, OutputKind, recognise

Inputs = Iterable[str | Path]


class NeedsForce(InputError):
    """The file may be replaced, but only if the user says so."""

    def __init__(self, reason: str) -> None:
        super().__init__(
            f"{reason} Choose another name, or replace it for good with --force (in Python, force=True)."
        )
        self.reason = reason


def check_replaceable(path: str | Path, kind: OutputKind, inputs: Inputs = (), force: bool = False) -> None:
    """The rule. Raises OSError if the file that is there cannot be read."""
    target = Path(path)
    if not target.exists():
        return
    if not target.is_file():
        raise InputError(f"{path} is a folder or a device, not a file. Choose another name.")
    if any(_is_same_file(target, source) for source in inputs):
        raise InputError(f"{path} is one of the input files, which are never replaced. Choose another name.")
    if target.stat().st_size == 0:
        return
    there = recognise(target)
    if there.kind and {there.kind.marking, kind.marking} == {CLOSED, OPEN}:
        raise InputError(
            f"{path} is {there.kind.description}, and {kind.description} never replaces one: they have "
            "different readers. Choose another name."
        )
    if force:
        return
    if there.kind is None:
        raise NeedsForce(f"{path} is already there, and is not {kind.description} that trialtool wrote.")
    if there.kind != kind:
        raise NeedsForce(f"{path} is {there.kind.description}, not {kind.description}.")
    if there.edited:
        raise NeedsForce(f"{path} was saved by another program after trialtool wrote it, and may hold edits.")


def check_output(path: str | Path, kind: OutputKind, inputs: Inputs = (), force: bool = False) -> None:
    """Call it before long work, so that a refusal costs no time."""
    inputs = list(inputs)
    try:
        patiently(lambda: check_replaceable(path, kind, inputs, force))
        check_writable(Path(path).resolve())
    except OSError as error:
        raise cannot_write(path, error) from None


@contextmanager
def writing(
    path: str | Path,
    kind: OutputKind,
    inputs: Inputs = (),
    force: bool = False,
    version: FileVersion | None = None,
) -> Iterator[BinaryIO]:
    """The whole file or nothing. To update a file that others may write too, give the `version` that was read."""
    check_output(path, kind, inputs, force)
    with replacing(path, version) as stream:
        yield stream


def _is_same_file(target: Path, source: str | Path) -> bool:
    try:
        return target.samefile(source)
    except OSError:  # a project's source may be on another machine
        return False
