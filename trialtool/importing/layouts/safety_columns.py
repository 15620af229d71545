"""Reads columns of words and dates for the safety tables, and quotes none of their cells."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from trialtool.importing.layouts.columns import Columns
from trialtool.importing.safety_vocabulary import UNKNOWN
from trialtool.importing.values.cells import date_ranges
from trialtool.support.arrays import Bools, Floats, Ints
from trialtool.support.names import level_key, matches
from trialtool.trial.labels import BLANK, Labels


@dataclass(frozen=True, eq=False)
class UnquotedColumns(Columns):
    """A query goes to blinded staff, and a cell that has slipped here may hold a term or a drug's name."""

    def flag(
        self,
        rows: Bools | Ints,
        name: str,
        text: str | Callable[[int], str],
        blocks: bool = True,
        setting: str = "",
    ) -> None:
        self.findings.flag(
            self.sheet, self.identifier, rows, name, text, blocks, quote_cell=False, setting=setting
        )

    def has_values(self, name: str | None) -> bool:
        """An empty column, as in the template, says nothing."""
        return bool(name) and len(self.sheet.columns[name or ""].filled) > 0

    def matching(self, name: str, pattern: str) -> Bools:
        cells = self.sheet.columns[name]
        return cells.where(lambda text: matches(pattern, text)) & ~cells.blank

    def labels(self, name: str, order: Floats, blank_pattern: str = "") -> Labels:
        """Case and spacing are ignored. Each is spelt as in its earliest row, so no later row can rename it."""
        cells = self.sheet.columns[name]
        errors = cells.errors
        self.flag(errors[cells.codes], name, "This cell holds a spreadsheet error. Enter its value.")
        earliest = np.full(len(cells.texts), np.inf)
        np.fmin.at(earliest, cells.codes, order)
        keys = [
            "" if missing or matches(blank_pattern, text) else level_key(text)
            for text, missing in zip(cells.texts, cells.missing | errors, strict=True)
        ]
        spelling: dict[str, str] = {}
        for _, text, each in sorted(zip(earliest.tolist(), cells.texts, keys, strict=True)):
            if each:
                spelling.setdefault(each, text)
        code = {each: position for position, each in enumerate(sorted(spelling))}
        codes = np.array([code.get(each, BLANK) for each in keys], np.int64)
        return Labels(codes[cells.codes], tuple(spelling[each] for each in code))

    def periods(self, name: str | None) -> tuple[Floats, Floats]:
        """The first and last day that each date may stand for. They differ where it is partial."""
        if not name:
            return np.full(len(self.sheet), np.nan), np.full(len(self.sheet), np.nan)
        cells = self.sheet.columns[name]
        first, last = date_ranges(cells, self.mapping.date_order or "dmy", self.sheet.epoch)
        unreadable = np.isnan(first) & ~cells.blank & ~self.matching(name, UNKNOWN)
        self.flag(
            unreadable,
            name,
            "This is not a date. Write it as 2026-03-11, or as 2026-03 if the day is unknown.",
        )
        if self.mapping.date_order and not self.sheet.separator:
            self._check_half_converted(name)
        return first, last
