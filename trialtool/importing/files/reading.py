"""Files and DataFrames of any format, as sheets of text."""

import hashlib
import os
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from trialtool.importing.files import formats
from trialtool.importing.files.event_limit import check_event_file
from trialtool.importing.files.sheets import Sheet, build_sheet
from trialtool.importing.files.text_files import read_text
from trialtool.importing.values.cells import Cells, as_text
from trialtool.jobs import Job
from trialtool.support.errors import Cancelled, InputError
from trialtool.support.files import cannot_read
from trialtool.trial.trial import Source

Given = str | os.PathLike[str] | pd.DataFrame
_FRAME_NAMES = {0: "patients", 1: "second table"}


@dataclass(frozen=True, eq=False)
class Transfer:
    """What the trial unit sent."""

    name: str
    sheets: tuple[Sheet, ...]
    sources: tuple[Source, ...]
    events_file: int | None = None  # the position of a file that was given as the adverse events


def read(files: Sequence[Given], job: Job | None = None, adverse_events: Given | None = None) -> Transfer:
    """Any number of files, in any order. What each sheet holds is decided later, from its content."""
    job = job or Job()
    if not files:
        raise InputError("Give at least one file of data.")
    events_file = None if adverse_events is None else len(files)
    files = files if adverse_events is None else [*files, adverse_events]
    sheets: list[Sheet] = []
    sources = []
    for position, given in enumerate(files):
        if isinstance(given, pd.DataFrame):
            name = _FRAME_NAMES.get(position, f"table {position + 1}")
            frame = given.reset_index() if given.index.name not in (None, *given.columns) else given
            found = [_from_frame(name, frame)]
            sources.append(Source("", _digest(found[0])))
        else:
            path = Path(given)
            name, found = path.name, _read_file(path, job, position == events_file)
            with path.open("rb") as stream:
                sources.append(Source(str(path.resolve()), hashlib.file_digest(stream, "sha256").hexdigest()))
        found = [sheet for sheet in found if sheet.columns]
        if not found:
            raise InputError(f"{name} is empty. Export it again, with a header row of column names.")
        taken = {sheet.name for sheet in sheets}
        for sheet in found:
            label = f"{sheet.name} ({position + 1})" if sheet.name in taken else sheet.name
            sheets.append(replace(sheet, name=label, file=position))
    return Transfer(Path(sources[0].path).stem or "Trial", tuple(sheets), tuple(sources), events_file)


def _read_file(path: Path, job: Job, is_events: bool) -> list[Sheet]:
    suffix = path.suffix.lower()
    job.report(f"Reading {path.name}")
    try:
        with path.open("rb") as stream:
            size = stream.seek(0, os.SEEK_END)
        formats.check_size(path.name, size)
        if suffix not in formats.SUFFIXES:
            raise InputError(f"{path.name} is not a known kind of file. Use {', '.join(formats.SUFFIXES)}.")
        if not size:
            return []
        check_event_file(path, size, is_events)
        if suffix in formats.STATISTICAL:
            from trialtool.importing.files.statistical import read_statistical

            return [read_statistical(path, job)]
        if suffix in formats.TEXT and not zipfile.is_zipfile(path):
            return [read_text(path, job)]
        from trialtool.importing.files import workbooks

        if suffix == ".xls" and not zipfile.is_zipfile(path):
            return workbooks.read_xls(path, job)
        return workbooks.read_xlsx(path, job)  # whatever the suffix: a workbook may have been renamed
    except (InputError, Cancelled):
        raise
    except MemoryError:
        raise InputError(f"{path.name} does not fit in memory. Export only the columns you need.") from None
    except Exception as error:  # each library has its own errors for a damaged file
        if isinstance(error, OSError) and error.strerror:
            raise cannot_read(path, error) from None
        raise InputError(
            f"Cannot read {path.name}: it is damaged, protected by a password, or not really a {suffix} "
            f"file ({error}). Save it again as a plain xlsx or CSV file."
        ) from error


def _from_frame(name: str, frame: pd.DataFrame) -> Sheet:
    """Rows are numbered from 1, as there is no header row."""
    columns = [
        Cells.typed(column.map(as_text) if column.dtype == object else column) for _, column in frame.items()
    ]
    return build_sheet(name, [as_text(title) for title in frame.columns], 0, [columns] if columns else [])


def _digest(sheet: Sheet) -> str:
    digest = hashlib.sha256()
    for name, cells in sheet.columns.items():
        digest.update("\0".join([name, *cells.texts]).encode(errors="replace") + cells.codes.tobytes())
    return digest.hexdigest()
