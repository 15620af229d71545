"""Turns a sheet's columns into dates, days and indicators, and names each cell that will not."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from trialtool.importing.files.sheets import Sheet
from trialtool.importing.missing import unknown_times
from trialtool.importing.problems import Findings, Problem
from trialtool.importing.roles.suitability import is_dates
from trialtool.importing.roles.units import DAYS_IN, LONGEST, stated_units
from trialtool.importing.values.cells import NO_DATE, NO_STORED_VALUE, date_ranges
from trialtool.importing.values.dates import ORDERS, numeric_dates
from trialtool.importing.values.indicators import Coding
from trialtool.importing.values.numbers import (
    OTHER_MARK,
    ambiguous_number,
    evident_mark,
    last_place,
    parse_numbers,
)
from trialtool.importing.vocabulary import meaning, named_unit
from trialtool.settings.data import DataMapping, Unit
from trialtool.support.arrays import Bools, Floats, Ints

_RULES = {"first": 0.0, "middle": 0.5, "last": 1.0}


@dataclass(frozen=True, eq=False)
class Columns:
    """Every array has an entry for each row of the sheet. NaN is a blank, or a cell already reported."""

    sheet: Sheet
    identifier: str
    mapping: DataMapping
    findings: Findings
    quotes_cells: ClassVar[bool] = True

    def take(self, rows: Bools | Ints) -> "Columns":
        return self if rows.dtype == bool and rows.all() else replace(self, sheet=self.sheet.take(rows))

    def quiet(self) -> "Columns":
        """For cells that are checked elsewhere, or not at all."""
        return replace(self, findings=Findings())

    def flag(
        self,
        rows: Bools | Ints,
        name: str,
        text: str | Callable[[int], str],
        blocks: bool = True,
        setting: str = "",
    ) -> None:
        """An arm is never quoted, since the list may go to blinded staff."""
        quote_cell = self.quotes_cells and name != self.mapping.arm
        self.findings.flag(self.sheet, self.identifier, rows, name, text, blocks, quote_cell, setting)

    def blank(self, name: str) -> Bools:
        cells = self.sheet.columns[name]
        return (cells.missing | cells.among(NO_DATE))[cells.codes]

    def flag_before_entry(self, rows: Bools, name: str) -> None:
        self.flag(rows, name, "This is before the date of entry. Correct one of them.")

    def flag_unknown(self, name: str, event: str) -> None:
        """For a column of events with no indicator beside it."""
        self.flag(
            unknown_times(self.sheet, name, self.mapping),
            name,
            f"This code may stand for {event} whose date is not known. Enter the date. If it means that there was "
            'none, say so under [data]: missing = ["COLUMN=CODE"].',
            setting="missing",
        )

    def _unreadable(self, rows: Bools, name: str, text: str, setting: str = "missing") -> None:
        cells = self.sheet.columns[name]

        def explain(row: int) -> str:
            if cells[row] == NO_STORED_VALUE:
                return "This formula has no stored value. Open the workbook in Excel and save it."
            return "This cell holds a spreadsheet error. Enter its value."

        rows = rows & ~self.blank(name)
        if rows.any():
            errors = cells.errors[cells.codes]
            self.flag(rows & errors, name, explain)
            self.flag(rows & ~errors, name, text, setting=setting)

    def dates(self, name: str, floor: Floats | float = np.nan, ceiling: Floats | float = np.nan) -> Floats:
        """Days from 1970. A partial date is kept between `floor` and `ceiling` if its period allows."""
        cells, order = self.sheet.columns[name], self.mapping.date_order
        first, last = date_ranges(cells, order or "dmy", self.sheet.epoch)
        reading = f" when read {ORDERS[order]} (date_order)" if order else ""
        self._unreadable(
            np.isnan(first), name, f"This is not a date{reading}. Correct it, in a form such as 2026-03-11."
        )
        self._check_half_converted(name)
        partial = last > first
        if not partial.any():
            return first
        if (rule := self.mapping.partial_dates) is None:
            remedy = 'Complete it, or name a rule under [data]: partial_dates = "first", "middle" or "last".'
            self.flag(partial, name, f"This date is incomplete. {remedy}", setting="partial_dates")
            return np.where(partial, np.nan, first)
        self.flag(partial, name, f"This date is incomplete, and is set by the rule '{rule}'.", blocks=False)
        day = first + (last - first) * _RULES[rule]
        if rule == "middle":  # of a month, the 15th
            day = np.where(last - first < 31, first + 14, day)
        day = np.fmin(np.fmax(day // 1, floor), ceiling)
        return np.asarray(np.clip(np.ceil(day), first, last))

    def _check_half_converted(self, name: str) -> None:
        """Excel turns 03/09/2018 into 9 March where it expects the month first, and leaves 14/09/2018 as text."""
        if self.sheet.separator or not self.mapping.date_order:
            return
        texts = self.sheet.columns[name].filled
        typed = numeric_dates(texts).values()
        days = [int(text[8:]) for text in texts if len(text) == 10 and text[4] == "-" and text[8:].isdigit()]
        if typed and len(days) >= 6 and max(days) <= 12 and all(max(parts[:2]) > 12 for parts in typed):
            text = (
                "Dates up to the 12th are stored as dates and later ones as text, so Excel has probably "
                "swapped their days and months. Export the data again, with dates as 2026-03-11."
            )
            self.findings.problems.append(Problem(text, sheet=self.sheet.name, column=name))

    def numbers(self, name: str) -> Floats:
        """For each distinct text of the column, not for each row."""
        return parse_numbers(self.sheet.columns[name], self._decimal_mark(name))

    def _decimal_mark(self, name: str) -> str:
        cells, separator = self.sheet.columns[name], self.sheet.separator
        example = ambiguous_number(cells)
        if example is None or ("." in example and not separator):
            return "."
        evidence = evident_mark([cells])
        if not evidence and separator:
            evidence = evident_mark(self.sheet.columns.values())
        if mark := self.mapping.decimal or evidence:
            return mark
        usual = "," if separator == ";" else "."
        if usual in example:
            return usual
        like = "1,234" if "," in example else "1.234"  # not the cell itself, which may be a dose
        self.findings.ask(
            f"Is the decimal mark a point or a comma? '{name}' has numbers like {like}, which could have either.",
            {"decimal": usual},
            {"decimal": OTHER_MARK[usual]},
        )
        return usual

    def days(
        self, name: str, entry: Floats, after: Floats | float = np.nan, until: Floats | float = np.nan
    ) -> Floats:
        """Days on study, where the day of entry is day 1, from dates or from durations."""
        if is_dates(self.sheet, name):
            return self.dates(name, np.fmax(entry, entry + after - 1), entry + until - 1) - entry + 1
        days = self.durations(name)
        self.flag(days == 0, name, "This time is 0, and counts as half a day.", blocks=False)
        return np.where(days == 0, min(0.5, days[days > 0].min(initial=1)), days)

    def _unit(self, name: str) -> Unit:
        """The plan's `unit` is that of follow-up. A column whose name gives another unit keeps its own."""
        own = named_unit(name)
        if own and own != named_unit(self.mapping.time or self.mapping.stop or name):
            return own
        return self.mapping.unit or "days"

    def unit_days(self, name: str) -> Floats:
        """The days in each row's unit."""
        stated = stated_units(self.sheet, name)
        return np.where(np.isnan(stated), DAYS_IN[self._unit(name)], stated)

    def rounding(self, name: str) -> Floats:
        """The days that the last decimal of each row's duration is worth."""
        return last_place(self.sheet.columns[name]) * self.unit_days(name)

    def durations(self, name: str) -> Floats:
        unit_days = self.unit_days(name)
        unit = " or ".join(each for each, days in DAYS_IN.items() if (unit_days == days).any()) or "days"
        # Times that differ only by the rounding of a program's arithmetic are ties.
        days = self.numbers(name).round(9)[self.sheet.columns[name].codes] * unit_days
        self._unreadable(np.isnan(days), name, f"This is not a number of {unit}. Enter the number alone.")
        wrong = (days < 0) | (days > LONGEST)
        text = f"In {unit}, this is negative or over 100 years. Correct it, or the unit."
        self.flag(wrong, name, text, setting="missing")
        self.findings.note(f"'{name}' was read in {unit}.")
        # Whole days that were divided by 365.25 must come back whole, or tied times would part.
        return np.where(wrong, np.nan, np.where(abs(days - days.round()) < 1e-3, days.round(), days))

    def indicator(self, name: str, coding: Coding) -> Floats:
        cells = self.sheet.columns[name]
        verdict = {
            meaning(value): answer
            for key, answer in ((coding.no_key, 0.0), (coding.yes_key, 1.0))
            for value in getattr(self.mapping, key) or ()
        }
        values = np.array([verdict.get(meaning(text), np.nan) for text in cells.texts])[cells.codes]
        remedy = f"Correct it, or list it under [data] in {coding.yes_key} or {coding.no_key}."
        self._unreadable(
            np.isnan(values),
            name,
            f"It is not known whether this means {coding.means}. {remedy}",
            coding.yes_key,
        )
        return values


def unlike_days(numbers: Floats, unit_days: Floats | float, place: float, days: Floats) -> Bools:
    """Whether durations differ from `days` by more than rounding to `place`, 30-day months or a day 0 explain.

    Where `unit_days` is NaN, the unit is the one that fits best.
    """
    readings = []
    for guess in DAYS_IN.values():
        unit = np.where(np.isnan(unit_days), guess, unit_days)
        slack = np.where(unit == 1, 0, place * unit + 0.015 * days)
        readings.append(np.asarray(abs(numbers * unit - days) > slack + 1.01))
        if not readings[-1].any():
            break
    return min(readings, key=np.count_nonzero)
