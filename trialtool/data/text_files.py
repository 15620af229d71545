"""CSV and TSV."""

import csv
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import pandas as pd
from charset_normalizer import from_bytes

from trialtool.data import formats
from trialtool.data.cells import Cells
from trialtool.data.sheets import CHUNK_CELLS, HEADER_SEARCH, Sheet, build_sheet, find_header, header_score
from trialtool.errors import InputError
from trialtool.jobs import Job

_SEPARATORS = ",;\t|"
_EXCEL_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def read_text(path: Path, file: int, job: Job) -> Sheet:
    data = path.read_bytes()
    readings = from_bytes(data, cp_isolation=_EXCEL_ENCODINGS, threshold=100, preemptive_behaviour=False)
    if not readings:
        raise InputError(f"{path.name} is not text in a known encoding. Save it as 'CSV UTF-8' or as xlsx.")
    encoding = max(readings, key=lambda reading: reading.multi_byte_usage).encoding
    counts = {mark: data.count(mark.encode()) for mark in _SEPARATORS}
    del data, readings

    def lines() -> Iterator[str]:
        with path.open(encoding=encoding) as stream:
            yield stream.readline().removeprefix("\ufeff")
            yield from stream

    def records(separator: str) -> Iterator[list[str]]:
        return csv.reader(lines(), delimiter=separator, skipinitialspace=True)

    tops = {mark: list(islice(records(mark), HEADER_SEARCH)) or [[]] for mark in _SEPARATORS}
    separator = max(tops, key=lambda mark: max(map(header_score, tops[mark])))
    at = find_header(tops[separator])
    header = tops[separator][at] or [""]
    width = max(1, *map(len, tops[separator]))

    def chunks() -> Iterator[list[Cells]]:
        with (
            path.open("rb") as stream,
            pd.read_csv(
                stream,
                sep=separator,
                encoding=encoding,
                names=range(width),
                skiprows=at + 1,
                dtype=object,
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                low_memory=False,
                chunksize=max(1, CHUNK_CELLS // width),
            ) as frames,
        ):
            for frame in frames:
                job.report(f"Reading {path.name}", stream.tell() / path.stat().st_size)
                yield [Cells.of(frame[position].to_numpy()) for position in range(len(header))]

    def ragged() -> tuple[tuple[int, int], ...]:
        """Rows whose cells may have slipped. Some programs leave out every row's last blanks: that is no slip."""
        long, short, number = [], [], 0
        for number, row in enumerate(islice(records(separator), at + 1, None), 1):
            if number % 50_000 == 0:
                job.check()
                formats.check_rows(path.name, number - HEADER_SEARCH)
            if any(cell.strip() for cell in row[len(header) :]):
                long.append((at + 1 + number, len(row)))
            elif len(row) < needed and any(cell.strip() for cell in row):
                short.append((at + 1 + number, len(row)))
        return tuple(sorted(long + (short if len(short) <= max(1, number // 20) else [])))

    needed = max((position + 1 for position, name in enumerate(header) if name.strip()), default=0)
    try:
        sheet = build_sheet(path.name, file, header, at + 1, chunks())
    except pd.errors.ParserError:
        where = [row for row, cells in ragged() if cells > width]
        cause = (
            f"Row {where[0]} has more cells than the header. Put quotes around text that holds a '{separator}'."
            if where
            else 'A quotation mark (") is opened and never closed. Remove it, or export the file again.'
        )
        raise InputError(f"Cannot read {path.name}. {cause}") from None
    regular = width == len(header) and counts[separator] == (len(sheet) + 1) * (width - 1)
    notes = sheet.notes
    if encoding == "cp1252":
        notes += (f"{path.name} was read as Western European text. If letters look wrong, save it as UTF-8.",)
    return replace(sheet, separator=separator, notes=notes, ragged=() if regular else ragged())
