"""Reads columns of words and dates for the safety tables, and quotes none of their cells."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from trialtool.importing.layouts.columns import Columns
from trialtool.importing.safety_vocabulary import UNKNOWN
from trialtool.importing.values.cells import date_ranges, merge_spellings
from trialtool.support.arrays import Bools, Floats
from trialtool.support.names import matches
from trialtool.trial.labels import BLANK, Labels


@dataclass(frozen=True, eq=False)
class UnquotedColumns(Columns):
    """A query goes to blinded staff, and a cell that has slipped here may hold a term or a drug's name."""

    quotes_cells: ClassVar[bool] = False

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
        texts = cells.texts.tolist()
        blank = cells.missing | errors | np.array([matches(blank_pattern, text) for text in texts], bool)
        names, codes = merge_spellings(texts, blank, np.lexsort((np.array(texts, object), earliest)).tolist())
        return Labels(np.nan_to_num(codes, nan=BLANK).astype(np.int64)[cells.codes], names)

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
            "This is not a date. Correct it, in a form such as 2026-03-11, or 2026-03 if the day is unknown.",
        )
        self._check_half_converted(name)
        return first, last
