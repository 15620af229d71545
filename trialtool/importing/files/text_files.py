"""CSV and TSV."""

import csv
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import pandas as pd
from charset_normalizer import from_bytes

from trialtool.importing.files.sheets import (
    CHUNK_CELLS,
    HEADER_SEARCH,
    Sheet,
    build_sheet,
    find_header,
    header_score,
)
from trialtool.importing.values.cells import Cells
from trialtool.jobs import Job
from trialtool.support.errors import InputError

_SEPARATORS = ",;\t|"
_EXCEL_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def encoding_of(data: bytes, name: str, possible: list[str]) -> str:
    readings = from_bytes(data, cp_isolation=possible, threshold=100, preemptive_behaviour=False)
    if not readings:
        raise InputError(f"{name} is not text in a known encoding. Save it as 'CSV UTF-8' or as xlsx.")
    return max(readings, key=lambda reading: reading.multi_byte_usage).encoding


def read_text(path: Path, job: Job) -> Sheet:
    data = path.read_bytes()
    encoding = encoding_of(data, path.name, _EXCEL_ENCODINGS)
    marks = [mark for mark in _SEPARATORS if mark.encode() in data] or [","]
    text = max(
        (_Text.sampled(path, encoding, mark) for mark in marks),
        key=lambda each: (len(each.header) > 1, header_score(each.header)),
    )
    separators = data.count(text.separator.encode())
    del data

    try:
        sheet = build_sheet(path.name, text.header, text.rows_above + 1, text.chunks(job))
    except pd.errors.ParserError:
        long = [row for row, cells in text.ragged(job) if cells > text.width]
        if not long:
            raise text.unclosed_quote("") from None
        raise InputError(
            f"Row {long[0]} of {path.name} has more cells than the header. Put quotes around any text that "
            f"holds a {text.separator!r}."
        ) from None
    # If the separators add up, no row can be ragged, which saves a second reading.
    regular = text.width == len(text.header) and separators == (len(sheet) + 1) * (text.width - 1)
    notes = sheet.notes
    if encoding == "cp1252":
        notes += (f"{path.name} was read as Western European text. If letters look wrong, save it as UTF-8.",)
    return replace(sheet, separator=text.separator, notes=notes, ragged=() if regular else text.ragged(job))


def _records(stream: TextIO, separator: str) -> Iterator[list[str]]:
    lines = chain([stream.readline().removeprefix("\ufeff")], iter(stream.readline, ""))
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


@dataclass(frozen=True)
class _Text:
    path: Path
    encoding: str
    separator: str
    header: list[str]
    rows_above: int  # titles and empty rows, above the header
    width: int

    @classmethod
    def sampled(cls, path: Path, encoding: str, separator: str) -> "_Text":
        top: list[list[str]] = []
        with path.open(encoding=encoding) as stream, suppress(csv.Error):
            top.extend(islice(_records(stream, separator), HEADER_SEARCH))
        top = [row or [""] for row in top or [[]]]
        at = find_header(top)
        return cls(path, encoding, separator, top[at], at, max(map(len, top)))

    def chunks(self, job: Job) -> Iterator[list[Cells]]:
        size = self.path.stat().st_size
        with self.path.open(encoding=self.encoding) as stream:
            list(islice(_records(stream, self.separator), self.rows_above + 1))
            for frame in pd.read_csv(
                stream,
                sep=self.separator,
                names=range(self.width),
                dtype=object,
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                low_memory=False,
                chunksize=max(1, CHUNK_CELLS // self.width),
            ):
                job.report(f"Reading {self.path.name}", os.lseek(stream.fileno(), 0, os.SEEK_CUR) / size)
                yield [Cells.of(frame[position].to_numpy()) for position in range(len(self.header))]

    def ragged(self, job: Job) -> tuple[tuple[int, int], ...]:
        """Rows whose cells may have slipped, and their widths. Leaving out the last blanks may be a habit."""
        needed = max((position + 1 for position, name in enumerate(self.header) if name.strip()), default=0)
        long, short, number = [], [], 0
        with self.path.open(encoding=self.encoding) as stream:
            try:
                for number, row in enumerate(_records(stream, self.separator), 1):
                    if number % 50_000 == 0:
                        job.check()
                    if number <= self.rows_above + 1:
                        continue
                    if "\n" in (line := "".join(row)) and self._holds_a_row(row):
                        raise self.unclosed_quote(f" on row {number}")
                    if len(row) > len(self.header) and "".join(row[len(self.header) :]).strip():
                        long.append((number, len(row)))
                    elif len(row) < needed and line.strip():
                        short.append((number, len(row)))
            except csv.Error:
                raise self.unclosed_quote(f" on row {number + 1}") from None
        is_habit = len(short) > max(1, number // 20)
        return tuple(long if is_habit else sorted(long + short))

    def _holds_a_row(self, row: list[str]) -> bool:
        later_lines = (line for cell in row for line in cell.split("\n")[1:])
        return any(line.count(self.separator) >= max(1, len(self.header) - 1) for line in later_lines)

    def unclosed_quote(self, where: str) -> InputError:
        return InputError(
            f'In {self.path.name}, a quotation mark (") opens a cell{where} and does not close it, so the rows '
            "below run into it. Remove the mark, or export the file again."
        )
