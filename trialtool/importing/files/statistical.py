"""SAS, Stata and SPSS files."""

import mmap
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyreadstat
from numpy.typing import NDArray

from trialtool.importing.files import formats
from trialtool.importing.files.sheets import CHUNK_CELLS, Sheet, build_sheet
from trialtool.importing.files.text_files import encoding_of
from trialtool.importing.values.cells import Cells, as_text
from trialtool.jobs import Job

# As pyreadstat's readers are named.
_KINDS = {".xpt": "xport", ".sas7bdat": "sas7bdat", ".dta": "dta", ".sav": "sav", ".zsav": "sav"}
_SAS_EPOCH, _SPSS_EPOCH = date(1960, 1, 1), date(1582, 10, 14)
_SECONDS = 86_400  # in a day
# The families of formats, each with the number of its steps in a day. The first that fits applies.
_SAS_FORMATS = {
    "datetime|dateampm|dt(date|monyy|wkdatx|year|yyqc)|([eb]|is|nd)8601(d[ntzx]|lx)|mdyampm|nldatm|eurdfdt": _SECONDS,
    "date|ddmmyy|mmddyy|yymm|mmyy|monyy|yymon|yyq|([eb]|is|nd)8601da|word|weekdat|week[uvw]|julian|nldate|eurdf"
    "|minguo|nengo": 1,
}
_STATA_FORMATS = {"%-?tc": 1000 * _SECONDS, "%-?t?d": 1}
_SPSS_FORMATS = {"[aejs]?date|ymdhms|moyr|qyr|wkyr": _SECONDS}
_STATA_MONTHS = "%-?tm"
_XPT_LINE = 80
_XPT_TAGS = np.frombuffer(b"ABCDEFGHIJKLMNOPQRSTUVWXYZ_", np.uint8)


def read_statistical(path: Path, job: Job) -> Sheet:
    kind = _KINDS[path.suffix.lower()]
    reader = getattr(pyreadstat, f"read_{kind}")
    # An XPT file states no encoding. Latin-1 reads any bytes, and serves until the text has been seen.
    options: dict[str, Any] = {"encoding": "latin1"} if kind == "xport" else {"user_missing": True}
    about = reader(str(path), metadataonly=True, **options)[1]
    formats.check_rows(path.name, about.number_rows or 0)
    formats.check_size(path.name, (about.number_rows or 0) * sum(about.variable_storage_width.values()))
    size = max(formats.MAX_PATIENTS + 1, CHUNK_CELLS // max(1, about.number_columns))
    stored = _xpt_fields(path, about) if kind == "xport" else {}
    if stored:
        options["encoding"] = _xpt_encoding(path, about, stored)

    def chunks() -> Iterator[list[Cells]]:
        for offset in range(0, about.number_rows or 2**31, size):
            job.check()
            frame, found = reader(
                str(path), row_offset=offset, row_limit=size, disable_datetime_conversion=True, **options
            )
            columns = dict(frame.items())
            for name, field in stored.items():
                if about.readstat_variable_types[name] != "string":
                    columns[name] = _with_xpt_tags(columns[name], field[offset : offset + len(frame)])
            yield [_cells(column, name, found, kind) for name, column in columns.items()]
            if len(frame) < size:
                return

    sheet = build_sheet(path.name, about.column_names, 0, chunks() if about.column_names else ())
    labels = about.column_names_to_labels.items()
    sheet = replace(sheet, labels={name: label.strip() for name, label in labels if label})
    return sheet if kind == "sav" else replace(sheet, epoch=_SAS_EPOCH)


def _cells(column: pd.Series, name: str, about: Any, kind: str) -> Cells:
    """A value that the file declares missing is written as SAS writes it, such as .U."""
    style = (about.original_variable_types.get(name) or "").lower()
    labels = about.variable_value_labels.get(name, {})
    is_text = about.readstat_variable_types[name] == "string"
    ranges = about.missing_ranges.get(name, ())
    write = as_text if is_text else _writer(style, kind)

    def text(value: Any) -> str:
        if isinstance(value, str) and not is_text:
            return f".{value}"
        if ranges and any(each["lo"] <= value <= each["hi"] for each in ranges):
            return ".M"
        if value in labels:
            return as_text(labels[value])
        return write(value)

    return Cells.typed(column, text)


def _writer(style: str, kind: str) -> Callable[[Any], str]:
    """It writes a number as a date, if the format is of a family of dates."""
    if kind == "dta" and re.match(_STATA_MONTHS, style):
        return lambda months: f"{_SAS_EPOCH.year + int(months) // 12}-{int(months) % 12 + 1:02}"
    families = {"sav": _SPSS_FORMATS, "dta": _STATA_FORMATS}.get(kind, _SAS_FORMATS)
    steps = next((steps for family, steps in families.items() if re.match(family, style)), None)
    if steps is None:
        return as_text
    epoch, last = (_SPSS_EPOCH if kind == "sav" else _SAS_EPOCH).toordinal(), date.max.toordinal()

    def write(number: float) -> str:
        day = epoch + number // steps
        return date.fromordinal(int(day)).isoformat() if 1 <= day <= last else as_text(number)

    return write


def _xpt_fields(path: Path, about: Any) -> dict[str, NDArray[np.uint8]]:
    """Each column's bytes, a row to a line. pyreadstat does not tell .U from a plain blank in an XPT file."""
    widths = [about.variable_storage_width[name] for name in about.column_names]
    if not sum(widths):
        return {}
    with path.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
        start = content.find(b"HEADER RECORD*******OBS") + _XPT_LINE
    body = np.fromfile(path, np.uint8, offset=start)
    rows = body[: len(body) - len(body) % sum(widths)].reshape(-1, sum(widths))
    return dict(zip(about.column_names, np.hsplit(rows, np.cumsum(widths)[:-1]), strict=True))


def _xpt_encoding(path: Path, about: Any, stored: dict[str, NDArray[np.uint8]]) -> str:
    labels = [about.file_label, *about.column_labels]
    texts = [label.encode("latin1") for label in labels if label and not label.isascii()]
    for name, field in stored.items():
        if about.readstat_variable_types[name] == "string" and (field > 127).any():
            texts += [
                bytes(cell).strip(b" \0") for cell in np.unique(field[(field > 127).any(axis=1)], axis=0)
            ]
    return encoding_of(b" ".join(texts), path.name, ["utf_8", "cp1252"]).replace("_", "-")


def _with_xpt_tags(column: pd.Series, field: NDArray[np.uint8]) -> pd.Series:
    tagged = np.flatnonzero(np.isin(field[:, 0], _XPT_TAGS) & ~field[:, 1:].any(axis=1))
    if len(tagged):
        column = column.astype(object)
        column.iloc[tagged] = [chr(tag) for tag in field[tagged, 0]]
    return column
