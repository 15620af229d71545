"""A column of a file, as text. Each distinct text is stored, and later parsed, once."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from itertools import compress
from string import ascii_letters
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from trialtool.importing.values.dates import are_dates, are_serials, parse_date
from trialtool.settings.data import DateOrder
from trialtool.support.arrays import Bools, Floats, Ints, Texts
from trialtool.support.names import level_key
from trialtool.trial.trial import DAY_ZERO

PLAIN_BLANKS = ("", "NA", "N/A", "n/a", "N/a", "NaN", "nan", "NaT", "NULL", "null", ".", "<NA>")
# SAS and Stata write a value that is missing for a reason as .U or .a.
MISSING = (*PLAIN_BLANKS, *(f".{tag}" for tag in f"{ascii_letters}_"))
NO_DATE = ("-", "--", "\u2013", "\u2014", "None", "none")  # blanks too, in a column with a role
NO_STORED_VALUE = "#FORMULA!"
_ERROR = re.compile(r"#(N/A|NV|#+|[A-ZÀ-Ü/0_]+[!?])")
_INVISIBLE = dict.fromkeys([*range(9), *range(14, 32), 0xAD, 0x200B, 0x200E, 0x200F, 0xFEFF])
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}


@dataclass(frozen=True, eq=False)
class Cells:
    codes: NDArray[np.int32]  # for each row, a position in `texts`
    texts: Texts
    blanks: tuple[str, ...] = MISSING  # the texts that stand for no value

    @classmethod
    def of(cls, values: Texts) -> "Cells":
        codes, texts = pd.factorize(values)
        return cls(codes.astype(np.int32), np.asarray(texts, object))

    @classmethod
    def typed(cls, column: pd.Series, text: Callable[[Any], str] | None = None) -> "Cells":
        codes, values = pd.factorize(column)
        if isinstance(values, pd.DatetimeIndex):
            texts = np.datetime_as_string(values.tz_localize(None), "D").tolist()
        else:
            texts = list(map(text or as_text, values.tolist()))
        if (codes < 0).any():
            texts.append("")
        distinct = cls.of(np.array(texts, object))  # two values, such as 1 and "1", may have one text
        return cls(distinct.codes[np.where(codes < 0, len(values), codes)], distinct.texts)

    @classmethod
    def joined(cls, parts: Sequence["Cells"]) -> "Cells":
        """The parts end to end, with spaces and invisible characters tidied."""
        parts = [part for part in parts if len(part.codes)] or parts[:1]
        texts = np.concatenate([part.texts.astype(object, copy=False) for part in parts])
        codes = parts[0].codes
        if len(parts) > 1:
            merged, offsets = cls.of(texts), np.cumsum([0, *(len(part.texts) for part in parts)])
            texts = merged.texts
            codes = np.concatenate(
                [merged.codes[at:][part.codes] for at, part in zip(offsets, parts, strict=False)]
            )
        everything = "".join(texts.tolist())
        if everything.isascii() and everything.isprintable() and " " not in everything:
            return cls(codes, texts)
        tidied = cls.of(np.array([tidy(text) for text in texts], object))
        return cls(tidied.codes[codes], tidied.texts)

    def packed(self) -> "Cells":
        """The same in a quarter of the memory, and with blanks last so that `filled` needs no copy."""
        if len(self.texts) < 1_000:
            return self
        order = np.argsort(self.missing, kind="stable")
        texts = self.texts[order].astype(np.dtypes.StringDType())
        return Cells(np.argsort(order).astype(np.int32)[self.codes], texts)

    def __getitem__(self, row: int) -> str:
        return str(self.texts[self.codes[row]])

    def take(self, rows: Ints | Bools) -> "Cells":
        codes, used = pd.factorize(self.codes[rows])
        return Cells(codes.astype(np.int32), self.texts[used], self.blanks)

    def where(self, holds: Callable[[str], bool]) -> Bools:
        """The rows whose text passes a test."""
        return np.array([holds(text) for text in self.texts.tolist()], bool)[self.codes]

    @cached_property
    def missing(self) -> Bools:
        """For each text."""
        return self.among(self.blanks)

    def among(self, wanted: Sequence[str]) -> Bools:
        """For each text."""
        return np.fromiter(map(set(wanted).__contains__, self.texts.tolist()), bool, len(self.texts))

    @cached_property
    def errors(self) -> Bools:
        """For each text."""
        texts = self.texts.tolist()
        if "#" not in "".join(texts):
            return np.zeros(len(texts), bool)
        return np.array([is_error(text) for text in texts], bool)

    @property
    def blank(self) -> Bools:
        """For each row."""
        return self.missing[self.codes]

    @cached_property
    def filled(self) -> Texts:
        """The distinct texts that are not blank."""
        count = int((~self.missing).sum())
        return self.texts[~self.missing] if self.missing[:count].any() else self.texts[:count]

    @cached_property
    def dated(self) -> bool:
        """Whether the values are written as dates."""
        return are_dates(self.filled[:60].tolist())

    @cached_property
    def serial(self) -> bool:
        """Whether the values are numbers that stand for dates."""
        return are_serials(self.filled[:60].tolist())


def date_ranges(cells: Cells, order: DateOrder, epoch: date) -> tuple[Floats, Floats]:
    """The first and last day, from 1970, that each row may stand for. NaN where it is no date."""
    first, last = np.full((2, len(cells.texts)), np.nan)
    periods = [parse_date(text, order, epoch) for text in cells.texts.tolist()]
    known = np.fromiter(map(bool, periods), bool, len(periods)) & ~cells.missing
    for days, end in ((first, 0), (last, 1)):
        days[known] = [period[end].toordinal() for period in compress(periods, known.tolist()) if period]
    return (first - DAY_ZERO)[cells.codes], (last - DAY_ZERO)[cells.codes]


def merge_spellings(texts: list[str], blank: Bools, order: list[int]) -> tuple[tuple[str, ...], Floats]:
    """The levels, each spelt as it first is in `order`, and each text's position among them."""
    keys = [level_key(text) for text in texts]
    spelling: dict[str, str] = {}
    for position in order:
        if not blank[position]:
            spelling.setdefault(keys[position], texts[position])
    code = {key: position for position, key in enumerate(sorted(spelling))}
    codes = np.array([code.get(key, np.nan) for key in keys], np.float64)
    return tuple(spelling[key] for key in code), np.where(blank, np.nan, codes)


def tidy(text: str) -> str:
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE | _FULL_WIDTH))
    return " ".join(text.split())


def is_error(text: str) -> bool:
    """A spreadsheet's #REF!, #N/A and the like."""
    return _ERROR.fullmatch(text) is not None


def as_text(value: Any) -> str:
    """A typed cell as a clean text file would hold it."""
    if isinstance(value, str):
        return value
    if value is None or value is pd.NaT or value is pd.NA or value != value:
        return ""
    if isinstance(value, date):
        return (value.date() if isinstance(value, datetime) else value).isoformat()
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, float | np.floating):
        return str(int(value)) if value.is_integer() else str(value)
    if isinstance(value, pd.Timedelta):
        return as_text(value / pd.Timedelta(days=1))
    return str(value)


def positions(wanted: Texts, known: Texts) -> Ints:
    """Where each of `wanted` first is in `known`, or -1."""
    if np.array_equal(wanted, known):  # as in most transfers, and it saves hashing every id
        return np.arange(len(known))
    index = pd.Series(np.arange(len(known)), pd.Index(known.astype(object), dtype=object))
    found = index[~index.index.duplicated()].reindex(
        pd.Index(wanted.astype(object), dtype=object), fill_value=-1
    )
    return found.to_numpy(np.int64)
