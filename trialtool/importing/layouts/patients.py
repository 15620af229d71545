"""Gathers a sheet's rows into patients."""

import re
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from trialtool.importing.layouts.columns import Columns
from trialtool.importing.values.cells import Cells, positions
from trialtool.importing.values.indicators import POPULATION
from trialtool.importing.vocabulary import NOT_AN_ARM, TOTAL
from trialtool.support.arrays import Bools, Floats, Ints, Texts
from trialtool.support.names import matches
from trialtool.support.words import counted

_WHOLE = re.compile(r"\d+[.,]0+")


def id_texts(cells: Cells) -> Texts:
    """Ids are text, but a program that writes every one as 12.0 means 12."""
    if all(map(_WHOLE.fullmatch, cells.filled)):
        return np.array([re.sub("[.,]0+$", "", text) for text in cells.texts], object)
    return cells.texts.astype(object, copy=False)


def identified(columns: Columns) -> Columns:
    """The rows that have an id."""
    cells = columns.sheet.columns[columns.identifier]
    lacking = cells.missing | cells.errors
    remedy = "Enter it, or delete the row if it is a total or a remark."
    columns.flag(lacking[cells.codes], columns.identifier, f"This row has no id. {remedy}")
    return columns.take(~lacking[cells.codes])


@dataclass(frozen=True, eq=False)
class Patients:
    columns: Columns
    left_out: Texts  # the ids outside the analysis population

    @property
    def _cells(self) -> Cells:
        return self.columns.sheet.columns[self.columns.identifier]

    @cached_property
    def ids(self) -> Texts:
        return id_texts(self._cells)

    @cached_property
    def owner(self) -> Ints:
        """Each row's patient."""
        return self._cells.codes.astype(np.int64)

    def __len__(self) -> int:
        return len(self._cells.texts)

    def row_with_least(self, values: Floats) -> Ints:
        """Each patient's row with the least value, or their first row if all are blank."""
        if len(values) == len(self):
            return self._only_rows
        order = np.lexsort((values, self.owner))
        return order[np.searchsorted(self.owner[order], np.arange(len(self)))]

    @cached_property
    def _only_rows(self) -> Ints:
        return np.argsort(self.owner, kind="stable")

    @cached_property
    def first_rows(self) -> Ints:
        return self.row_with_least(np.zeros(len(self.owner)))

    def single_value(self, name: str, values: Floats) -> tuple[Floats, Ints]:
        """The one value that each patient has, and its row."""
        rows = self.row_with_least(np.where(np.isnan(values), np.nan, 0))
        noun = "arm" if name == self.columns.mapping.arm else "value"
        sheet, chosen = self.columns.sheet, rows[self.owner]
        self.columns.flag(
            ~np.isnan(values) & (values != values[chosen]),
            name,
            lambda row: f"The same patient has another {noun} on row {sheet.rows[chosen[row]]}. Correct one.",
        )
        return values[rows], rows

    def having(self, rows: Bools) -> Bools:
        """The patients who have any of these rows."""
        if len(rows) == len(self):
            return rows[self.first_rows]
        return np.bincount(self.owner[rows], minlength=len(self)) > 0

    def mostly_among(self, rows: Bools, group: Bools) -> bool:
        """Whether most patients who have these rows are in the group, and most outside it have none."""
        marked = self.having(rows)
        return bool((marked & ~group).sum() <= min((marked & group).sum(), (~group).sum() / 2))

    def require(self, name: str, text: str, unless: Bools | None = None) -> None:
        has = self.having(~self.columns.blank(name))
        self.columns.flag(self.first_rows[~has if unless is None else ~has & ~unless], name, text)

    def find(self, events: Columns) -> tuple[Columns, Ints]:
        """The rows of another table that belong to these patients, and whose each is."""
        if events is self.columns:
            return events, self.owner
        events = identified(events)
        cells = events.sheet.columns[events.identifier]
        wanted = id_texts(cells)
        found = positions(wanted, self.ids)
        unknown = found < 0
        unknown[unknown] = positions(wanted[unknown], self.left_out) < 0
        owner = found[cells.codes]
        events.flag(
            unknown[cells.codes],
            events.identifier,
            f"There is no patient with this id in '{self.columns.sheet.name}'. Ids must match exactly, "
            "leading zeros included.",
        )
        return events.take(owner >= 0), owner[owner >= 0]


def gather(columns: Columns, one_row_each: bool) -> Patients:
    """The patients of the analysis population."""
    everyone = Patients(identified(columns), np.array([], object))
    columns, name = everyone.columns, columns.mapping.population
    if one_row_each and len(everyone) < len(everyone.owner):
        first = everyone.first_rows[everyone.owner]
        columns.flag(
            first != np.arange(len(first)),
            columns.identifier,
            lambda row: (
                f"This id is also on row {columns.sheet.rows[first[row]]}. Keep one row for each patient."
            ),
        )
    out = _outside_population(everyone, name) if name else np.zeros(len(everyone), bool)
    out |= _totals(everyone)
    out |= _screen_failures(everyone, ~out)
    return Patients(columns.take(~out[everyone.owner]), everyone.ids[out]) if out.any() else everyone


def _outside_population(everyone: Patients, name: str) -> Bools:
    columns = everyone.columns
    flags, rows = everyone.single_value(name, columns.indicator(name, POPULATION))
    if (flags == 0).any():
        text = "It is not known whether this patient is in the analysis population. Enter it."
        everyone.require(name, text, _never_randomised(everyone)[0])
    out = flags != 1
    columns.flag(
        rows[out], name, "This patient is outside the analysis population and is left out.", blocks=False
    )
    columns.findings.note(f"Patients outside the analysis population ('{name}') are left out.")
    return np.asarray(out)


def _never_randomised(everyone: Patients) -> tuple[Bools, Bools]:
    """The patients who seem never to have been randomised, and those of them whose arm says so."""
    columns, mapping = everyone.columns, everyone.columns.mapping
    said = np.zeros(len(everyone), bool)
    if mapping.arm:
        said = everyone.having(columns.sheet.columns[mapping.arm].where(partial(matches, NOT_AN_ARM)))
    traces = (
        [mapping.entry, mapping.arm] if mapping.arm else [mapping.entry, mapping.last_contact, mapping.death]
    )
    empty = np.full(len(everyone), bool(mapping.entry))
    for name in filter(None, traces):
        empty &= ~everyone.having(~columns.blank(name))
    return said | empty, said


def _totals(everyone: Patients) -> Bools:
    columns, totals = everyone.columns, np.zeros(len(everyone), bool)
    for name in filter(None, (columns.mapping.entry, columns.mapping.arm, columns.mapping.last_contact)):
        totals |= ~everyone.having(~columns.blank(name))
    totals[totals] = [bool(matches(TOTAL, text)) for text in everyone.ids[totals]]
    columns.flag(
        everyone.first_rows[totals], columns.identifier, "This row is a total, not a patient. Delete it."
    )
    return totals


def _screen_failures(everyone: Patients, included: Bools) -> Bools:
    columns, choice = everyone.columns, everyone.columns.mapping.screen_failures
    out, said = (each & included for each in _never_randomised(everyone))
    if choice == "keep" or not out.any():
        return np.zeros(len(everyone), bool)
    if choice is None:
        first = columns.sheet.rows[everyone.first_rows[out].min()]
        text = (
            f"In '{columns.sheet.name}', {counted(out.sum(), 'patient')} may never have been randomised, the first "
            f"on row {first}. Should they be left out as screen failures?"
        )
        if (said == out).all():
            columns.findings.ask(text, suggestion={"screen_failures": "leave out"})
        else:
            columns.findings.ask(text, {"screen_failures": "leave out"}, {"screen_failures": "keep"})
    columns.flag(
        everyone.first_rows[out], "", "This patient was not randomised, and is left out.", blocks=False
    )
    columns.findings.note("Patients who were never randomised are left out.")
    return out
