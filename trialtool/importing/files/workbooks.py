"""Excel workbooks."""

import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from datetime import date, time
from functools import cache
from io import StringIO
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import openpyxl
import xlrd
from openpyxl.utils.escape import unescape

from trialtool.importing.files import formats
from trialtool.importing.files.sheets import (
    HEADER_SEARCH,
    Sheet,
    build_sheet,
    column_letter,
    find_header,
    id_position,
)
from trialtool.importing.values.cells import NO_STORED_VALUE, Cells, as_text
from trialtool.importing.values.dates import EXCEL_EPOCH
from trialtool.importing.vocabulary import RELAPSE_FLAG, RELAPSE_TIME
from trialtool.jobs import Job
from trialtool.support.errors import InputError
from trialtool.support.names import matches

_MAC_EPOCH = date(1904, 1, 1)
_CHUNK_CELLS = 50_000
_NEAR_COLUMNS = 100  # further out, a column is read only if it has a cell in the first rows
_WORKBOOK = "xl/workbook.xml"
_DOUBTFUL_ZERO = "#ZERO?"

warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")  # about styles that it drops


def read_xlsx(path: Path, job: Job) -> list[Sheet]:
    with zipfile.ZipFile(path) as archive, path.open("rb") as stream:
        formats.check_size(path.name, sum(member.file_size for member in archive.infolist()))
        settings = archive.read(_WORKBOOK) if _WORKBOOK in archive.namelist() else b""
        if b"purl.oclc.org/ooxml/spreadsheetml" in settings:
            raise InputError(
                f"{path.name} is a Strict Open XML workbook, which cannot be read. In Excel, choose Save As and "
                "the type 'Excel Workbook (*.xlsx)'."
            )
        awaits_excel = re.search(rb'fullCalcOnLoad="(1|true)"', settings) is not None
        computed = defaultdict[str, set[str]](set)  # by sheet, the columns in which a formula has a result

        @cache
        def book(data_only: bool) -> Any:
            return openpyxl.load_workbook(stream, read_only=True, data_only=data_only, keep_links=False)

        def cells(title: str, data_only: bool, first: int = 1) -> Any:
            book(data_only)[title].reset_dimensions()  # some programs state too few rows
            return book(data_only)[title].iter_rows(min_row=first)

        def rows(title: str) -> Iterator[list[str]]:
            """Only a pass that shows formulas can tell one with no stored value from a blank."""
            stored = None
            for number, row in enumerate(cells(title, False), 1):
                if stored is None and any(cell.data_type == "f" for cell in row):
                    stored = cells(title, True, number)
                yield [
                    "" if cell.value is None else text(title, cell, value)
                    for cell, value in zip(row, row if stored is None else next(stored), strict=True)
                ]

        def text(title: str, cell: Any, stored: Any) -> str:
            if cell.data_type == "f":
                if stored.value is None and stored.data_type == "n":
                    return NO_STORED_VALUE
                if awaits_excel and stored.value in (0, time(0)):
                    return _DOUBTFUL_ZERO
                computed[title].add(cell.column_letter)
            return _shown(stored.value, stored.number_format)

        sheets = []
        with closing(book(False)):
            for sheet in book(False).worksheets:
                expected = sheet.max_row or 0
                top = list(islice(rows(sheet.title), HEADER_SEARCH))
                if top:
                    _check_limits(archive, sheet._worksheet_path, top[find_header(top)], path.name, job)
                found = _gather(sheet.title, rows(sheet.title), expected, job)
                sheets.append(_with_zeros_judged(found, computed[sheet.title]))
            return [replace(sheet, epoch=book(False).epoch.date()) for sheet in sheets]


def read_xls(path: Path, job: Job) -> list[Sheet]:
    book = xlrd.open_workbook(path, formatting_info=True, ragged_rows=True, logfile=StringIO())

    def text(cell: Any) -> str:
        value = cell.value
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return str(xlrd.error_text_from_code[value])
        if cell.ctype == xlrd.XL_CELL_DATE and 1 <= value < 2e6:
            value = xlrd.xldate_as_datetime(value, book.datemode)
        style = book.format_map.get(book.xf_list[cell.xf_index].format_key)
        return _shown(value, style.format_str if style else None)

    epoch = _MAC_EPOCH if book.datemode else EXCEL_EPOCH
    return [
        replace(
            _gather(sheet.name, ([*map(text, row)] for row in sheet.get_rows()), sheet.nrows, job),
            epoch=epoch,
        )
        for sheet in book.sheets()
    ]


def _shown(value: Any, number_format: str | None) -> str:
    """A cell as the user sees it, where that means something: 1 shown as 001, or a date shown with no day."""
    text = as_text(value)
    if "_x" in text:
        return str(unescape(text))
    if isinstance(value, date) and number_format and _hides_day(number_format):
        return text[:7]
    if number_format and not number_format.strip("0") and text.isdigit():
        return text.zfill(len(number_format))
    return text


@cache
def _hides_day(number_format: str) -> bool:
    codes = re.sub(r'\[.*?\]|".*?"', "", number_format.lower())
    return "y" in codes and "d" not in codes


def _check_limits(archive: zipfile.ZipFile, member: str, header: list[str], name: str, job: Job) -> None:
    """Count patients and relapses in the raw XML: parsing a sheet that is past a limit would take minutes."""
    if (position := id_position(header)) is None:
        return
    times = [at for at, title in enumerate(header) if matches(RELAPSE_TIME, title)]
    if any(matches(RELAPSE_FLAG, title) for title in header):  # a time may then be a censoring time
        times = []
    id_cell = re.compile(rb'<c r="%b\d+"[^>/]*>(.*?)</c>' % column_letter(position).encode())
    letters = "|".join(map(column_letter, times)).encode()
    # Numbers: text may be "NA".
    relapse_cell = re.compile(rb'<c r="(?:%b)\d+"(?: s="\d+"| t="n")*><v>' % letters)
    ids, relapses, rest = set[bytes](), 0, b""
    with archive.open(member) as stream:
        while block := stream.read(1 << 22):
            job.check()
            whole_rows, _, rest = (rest + block).rpartition(b"</row>")
            rest = rest[-(1 << 22) :]
            ids.update(id_cell.findall(whole_rows))
            formats.check_patients(name, len(ids) - 1)
            if len(times) * formats.MAX_PATIENTS > formats.MAX_RELAPSES:
                relapses += len(relapse_cell.findall(whole_rows))
                formats.check_relapses(name, relapses)


def _gather(name: str, rows: Iterator[list[str]], expected: int, job: Job) -> Sheet:
    top = list(islice(rows, HEADER_SEARCH)) or [[]]
    at = find_header(top)
    places = sorted({place for row in top for place, cell in enumerate(row) if cell}) or [0]
    near = max((place for place in places if place < _NEAR_COLUMNS), default=0)
    places = sorted({*range(near), *places})
    body, size = chain(top[at + 1 :], rows), max(1, _CHUNK_CELLS // len(places))

    def fitted(row: list[str]) -> list[str]:
        if not row:
            return [""] * len(places)
        return [row[place] if place < len(row) else "" for place in places]

    def chunks() -> Iterator[list[Cells]]:
        done = 0
        while chunk := [fitted(row) for row in islice(body, size)]:
            done += len(chunk)
            job.report(f"Reading {name}", done / max(done, expected))
            yield [Cells.of(column) for column in np.array(chunk, object).T]

    return build_sheet(name, fitted(top[at]), at + 1, chunks(), places)


def _with_zeros_judged(sheet: Sheet, computed: set[str]) -> Sheet:
    """A library stores 0 for a formula that it has not worked out. Another result in the column shows that it has."""
    columns = {}
    for name, cells in sheet.columns.items():
        if (doubtful := cells.texts == _DOUBTFUL_ZERO).any():
            verdict = "0" if sheet.letters[name] in computed else NO_STORED_VALUE
            columns[name] = Cells.of(np.where(doubtful, verdict, cells.texts).astype(object)[cells.codes])
    return replace(sheet, columns=sheet.columns | columns)
