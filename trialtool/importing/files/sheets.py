"""A table of any format as named columns of text, with each row's number in the file."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date

import numpy as np

from trialtool.importing.files import formats
from trialtool.importing.values.cells import Cells, tidy
from trialtool.importing.values.dates import EXCEL_EPOCH
from trialtool.importing.vocabulary import ROLES, is_role_name
from trialtool.support.arrays import Bools, Ints
from trialtool.support.names import best_names

HEADER_SEARCH = 50  # rows
CHUNK_CELLS = 1_500_000
_WIDE = 30  # columns, beyond which memory matters more than speed
_VALUE = re.compile(r"[-+]?\d[-\d.,/: T]*")


@dataclass(frozen=True, eq=False)
class Sheet:
    name: str  # the sheet's own, or its file's
    columns: dict[str, Cells]
    letters: dict[str, str]  # each column's, as a spreadsheet shows it
    rows: Ints  # as a spreadsheet numbers them
    unnamed: tuple[str, ...] = ()  # columns that have values and no name
    repeated: tuple[str, ...] = ()  # columns whose name the header has twice
    file: int = 0  # its position among the files of the transfer
    epoch: date = EXCEL_EPOCH  # day 0 of a date that is stored as a number
    separator: str = ""  # of a text file
    notes: tuple[str, ...] = ()
    ragged: tuple[tuple[int, int], ...] = ()  # row and number of cells, where that is not the header's
    labels: dict[str, str] = field(default_factory=dict)  # of the columns that have one

    def __len__(self) -> int:
        return len(self.rows)

    def __bool__(self) -> bool:
        return True  # a sheet with no rows is still a sheet

    def take(self, rows: Ints | Bools) -> "Sheet":
        columns = {name: cells.take(rows) for name, cells in self.columns.items()}
        return replace(self, columns=columns, rows=self.rows[rows])


def header_score(row: Sequence[str]) -> int:
    """High for a row of many different names, above all names of roles; low for a row of values."""
    cells = {tidy(cell) for cell in row} - {""}
    values = sum(_VALUE.fullmatch(cell) is not None for cell in cells)
    return len(cells) - 3 * values + 2 * sum(map(is_role_name, cells))


def find_header(rows: Sequence[Sequence[str]]) -> int:
    return int(np.argmax([header_score(row) if any(row) else -(10**6) for row in rows]))


def id_position(header: Sequence[str]) -> int | None:
    found = best_names(ROLES["id"], list(header))
    return header.index(found[0]) if found else None


def column_letter(position: int) -> str:
    return ("" if position < 26 else column_letter(position // 26 - 1)) + chr(65 + position % 26)


def build_sheet(
    name: str,
    header: Sequence[str],
    header_row: int,
    chunks: Iterable[list[Cells]],
    places: Sequence[int] = (),
) -> Sheet:
    """Gather the chunks of rows below a header, refusing as soon as they pass a limit.

    `places` are the columns' positions in the file, if empty ones have been left out.
    """
    header = [tidy(cell) for cell in header]
    parts = [[Cells.of(np.array([], object))] for _ in header]
    identifier, count, count_ids_past = id_position(header), 0, formats.MAX_PATIENTS
    wide = len(header) > _WIDE
    for chunk in chunks:
        for part, cells in zip(parts, chunk, strict=True):
            part.append(cells.packed() if wide else cells)
        count += len(chunk[0].codes)
        formats.check_rows(name, count - HEADER_SEARCH)
        formats.check_size(name, 4 * count * len(header))
        if identifier is not None and count > count_ids_past:
            count_ids_past = 2 * count  # counting after every chunk would take quadratic time
            parts[identifier] = [Cells.joined(parts[identifier])]
            formats.check_patients(name, len(parts[identifier][0].filled))

    columns: dict[str, Cells] = {}
    letters = {}
    unnamed, repeated, uses = [], [], Counter(header)
    used = np.zeros(count, bool)
    for position, title in enumerate(header):
        cells = Cells.joined(parts[position])
        parts[position].clear()
        if not title and not len(cells.filled):
            continue
        letter = column_letter(places[position] if places else position)
        label = title or f"column {letter}"
        if label in columns:
            label = f"{label} ({letter})"
        if not title:
            unnamed.append(label)
        elif uses[title] > 1:
            repeated.append(label)
        columns[label] = cells.packed() if wide else cells
        letters[label] = letter
        used |= (cells.texts != "")[cells.codes]
    notes = []
    if header_row > 1:
        notes.append(f"The header of '{name}' is on row {header_row}. The rows above it were not read.")
    rows = np.arange(count) + header_row + 1
    sheet = Sheet(name, columns, letters, rows, tuple(unnamed), tuple(repeated), notes=tuple(notes))
    return sheet if used.all() else sheet.take(used)
