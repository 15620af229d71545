"""Files and DataFrames of any format, as sheets of text."""

import hashlib
import os
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from trialtool.importing.files import formats
from trialtool.importing.files.sheets import CHUNK_CELLS, Sheet, build_sheet
from trialtool.importing.files.text_files import read_text
from trialtool.importing.values.cells import Cells, as_text
from trialtool.jobs import Job
from trialtool.support.errors import Cancelled, InputError
from trialtool.trial.trial import Source

Given = str | os.PathLike[str] | pd.DataFrame
_FRAME_NAMES = {0: "patients", 1: "second table"}
_SAS_EPOCH = date(1960, 1, 1)


@dataclass(frozen=True, eq=False)
class Transfer:
    """What the trial unit sent."""

    name: str
    sheets: tuple[Sheet, ...]
    sources: tuple[Source, ...]


def read(files: Sequence[Given], job: Job | None = None) -> Transfer:
    """Any number of files, in any order. What each sheet holds is decided later, from its content."""
    job = job or Job()
    if not files:
        raise InputError("Give at least one file of data.")
    sheets: list[Sheet] = []
    sources = []
    for position, given in enumerate(files):
        if isinstance(given, pd.DataFrame):
            name = _FRAME_NAMES.get(position, f"table {position + 1}")
            frame = given.reset_index() if given.index.name not in (None, *given.columns) else given
            found = [_from_frames(name, list(frame.columns), [frame])]
            sources.append(Source("", _digest(found[0])))
        else:
            path = Path(given)
            name, found = path.name, _read_file(path, job)
            with path.open("rb") as stream:
                sources.append(Source(str(path.resolve()), hashlib.file_digest(stream, "sha256").hexdigest()))
        found = [sheet for sheet in found if sheet.columns]
        if not found:
            raise InputError(f"{name} is empty. Export it again, with a header row of column names.")
        taken = {sheet.name for sheet in sheets}
        for sheet in found:
            label = f"{sheet.name} ({position + 1})" if sheet.name in taken else sheet.name
            sheets.append(replace(sheet, name=label, file=position))
    return Transfer(Path(sources[0].path).stem or "Trial", tuple(sheets), tuple(sources))


def _read_file(path: Path, job: Job) -> list[Sheet]:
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
        if suffix in formats.STATISTICAL:
            return [_read_statistical(path, job)]
        if suffix in formats.TEXT and not zipfile.is_zipfile(path):
            return [read_text(path, job)]
        from trialtool.importing.files import workbooks

        old = suffix == ".xls" and not zipfile.is_zipfile(path)
        return (workbooks.read_xls if old else workbooks.read_xlsx)(path, job)
    except (InputError, Cancelled):
        raise
    except MemoryError:
        raise InputError(f"{path.name} does not fit in memory. Export only the columns you need.") from None
    except Exception as error:  # each library has its own errors for a damaged file
        if isinstance(error, OSError) and error.strerror:
            raise InputError(
                f"Cannot read {path}: {error.strerror}. Check the name, and close it in Excel."
            ) from None
        raise InputError(
            f"Cannot read {path.name}: it is damaged, protected by a password, or not really a {suffix} "
            f"file ({error}). Save it again as a plain xlsx or CSV file."
        ) from error


def _read_statistical(path: Path, job: Job) -> Sheet:
    import pyreadstat

    suffix = path.suffix.lower()
    reader = getattr(pyreadstat, "read_" + {".xpt": "xport", ".zsav": "sav"}.get(suffix, suffix[1:]))
    about = reader(str(path), metadataonly=True)[1]
    formats.check_rows(path.name, about.number_rows or 0)
    formats.check_size(path.name, (about.number_rows or 0) * sum(about.variable_storage_width.values()))
    size = max(formats.MAX_PATIENTS + 1, CHUNK_CELLS // max(1, about.number_columns))

    def frames() -> Iterator[pd.DataFrame]:
        for offset in range(0, about.number_rows or 2**31, size):
            job.check()
            frame = reader(str(path), row_offset=offset, row_limit=size)[0]
            for name, labels in about.variable_value_labels.items():
                frame[name] = frame[name].astype(object).replace(labels)
            yield frame
            if len(frame) < size:
                return

    sheet = _from_frames(path.name, about.column_names, frames())
    return sheet if suffix.endswith("sav") else replace(sheet, epoch=_SAS_EPOCH)


def _from_frames(name: str, header: Sequence[object], frames: Iterable[pd.DataFrame]) -> Sheet:
    """Rows are numbered from 1, as there is no header row."""
    chunks = ([_cells(column) for _, column in frame.items()] for frame in frames if header)
    return build_sheet(name, [as_text(title) for title in header], 0, chunks)


def _cells(column: pd.Series) -> Cells:
    codes, values = pd.factorize(column.map(as_text) if column.dtype == object else column)
    texts = [*map(as_text, values.tolist()), *([""] if (codes < 0).any() else [])]
    return Cells(np.where(codes < 0, len(values), codes).astype(np.int32), np.array(texts, object))


def _digest(sheet: Sheet) -> str:
    digest = hashlib.sha256()
    for name, cells in sheet.columns.items():
        digest.update("\0".join([name, *cells.texts]).encode(errors="replace") + cells.codes.tobytes())
    return digest.hexdigest()
