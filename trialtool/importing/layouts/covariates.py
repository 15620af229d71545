"""The arm, and the columns that have no other role."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from trialtool.importing import vocabulary
from trialtool.importing.layouts.patients import Patients
from trialtool.importing.layouts.safety import dates_with_a_role
from trialtool.importing.problems import Problem
from trialtool.importing.roles.proposal import DESCRIPTIONS, columns_of
from trialtool.importing.roles.propose_sheets import EVENT, INSTRUMENT
from trialtool.importing.roles.suitability import column_like
from trialtool.importing.tables import PATIENT_ROLES
from trialtool.importing.values.cells import Cells, merge_spellings
from trialtool.settings.data import DataMapping
from trialtool.support.arrays import Bools, Floats, Ints
from trialtool.support.names import level_key, matches
from trialtool.trial.trial import Covariate

_FIRST_ENTRANTS = 15  # the first entrants of an arm, whose commonest spelling names it at every cut-off
_UNKNOWN_ARM = (
    "The arm is written as unknown. Enter it or, if these letters stand for a treatment, spell that out."
)


def arm(patients: Patients, entry: Floats) -> Covariate | None:
    columns, name = patients.columns, patients.columns.mapping.arm
    if not name:
        return None
    cells, numbers = columns.sheet.columns[name], columns.numbers(name)
    spelt = [
        text if np.isnan(number) or text.isdigit() else f"{number:g}"
        for text, number in zip(cells.texts, numbers, strict=True)
    ]
    errors = cells.errors
    columns.flag(errors[cells.codes], name, "This cell holds a spreadsheet error. Enter the arm.")
    is_filled = patients.having(~cells.blank)
    columns.flag(patients.first_rows[~is_filled], name, "The arm is missing. Enter it.")
    signs = ("+", "-") if "+" in spelt else ()  # with the drug, and without
    is_named = patients.having(
        ~cells.blank & ~cells.where(lambda text: text not in signs and _says_unknown(text))
    )
    if is_named.any():  # blinded data may call every arm unknown
        columns.flag(patients.first_rows[is_filled & ~is_named], name, _UNKNOWN_ARM)
    commonest_first = np.lexsort((np.array(spelt, object), -_early_uses(cells, spelt, entry[patients.owner])))
    levels, codes = merge_spellings(spelt, cells.missing | errors, commonest_first.tolist())
    return Covariate(patients.single_value(name, codes[cells.codes])[0], levels)


def _says_unknown(text: str) -> bool:
    return bool(re.fullmatch("[?.\N{EN DASH}\N{EM DASH}-]+|-99+", text)) or matches(
        vocabulary.UNKNOWN_ARM, text
    )


def _early_uses(cells: Cells, spelt: list[str], entry: Floats) -> Floats:
    """How often each spelling is used by the first entrants of its arm."""
    arms, keys = pd.factorize(np.array([level_key(text) for text in spelt], object))
    if len(keys) == len(spelt):
        return np.zeros(len(spelt))
    rank = pd.Series(np.nan_to_num(entry)).groupby(arms[cells.codes]).rank(method="min")
    return np.bincount(cells.codes, rank <= _FIRST_ENTRANTS).astype(np.float64)


def covariates(patients: Patients, entry: Floats, stops: Floats | None) -> dict[str, Covariate]:
    """Every column with no other role, whatever its class. `stops` orders a patient's intervals."""
    columns = patients.columns
    sheet, mapping = columns.sheet, columns.mapping
    roles = PATIENT_ROLES if mapping.relapse_id else tuple(DESCRIPTIONS)
    used = set(columns_of(mapping.to_dict(), (*roles, "ignore"))) - {mapping.centre}
    used.update(dates_with_a_role(mapping))
    instrument = column_like(sheet, INSTRUMENT)
    main_form = sheet.columns[instrument].blank if instrument else np.ones(len(sheet), bool)
    # A number for each patient that rises with the day of entry, and then with their place in the file.
    seniority = np.nan_to_num(entry, nan=1e6) * len(entry) + np.arange(len(entry))
    until_entry = _rows_until_entry(patients)
    found, unused = {}, list(sheet.unnamed)
    for name, cells in sheet.columns.items():
        if name in used or name in sheet.unnamed:
            continue
        if name != mapping.centre and is_bookkeeping(mapping, name):
            continue
        if _holds_dates(name, cells):
            unused.append(name)
            continue
        if len(patients) == len(sheet) and main_form.all() and until_entry.all():
            found[name] = _covariate(patients, name, patients.first_rows, seniority)
            continue
        recorded = main_form & ~cells.blank
        is_later = recorded.any() and not (recorded & until_entry).any()
        known = main_form if is_later else main_form & until_entry  # no later event fills a blank at entry
        # Each patient's first interval; or else their first value, or first row, outside a repeating form.
        order = np.select([recorded & known, known], [0.0, 1.0], 2.0) if stops is None else stops
        rows = patients.row_with_least(order)
        if len(rows) < len(sheet):
            if not recorded.any():
                continue
            taken = rows[patients.owner]  # for each row, the one that its patient's value comes from
            if (recorded & recorded[taken] & (cells.codes != cells.codes[taken])).any():
                text = "This changes within patients. Each patient's first value is used."
                columns.findings.problems.append(Problem(text, False, sheet.name, column=name))
        column = _covariate(patients, name, rows, seniority)
        found[name] = replace(column, values=np.where(known[rows], column.values, np.nan))
        if is_later:
            found[name] = replace(found[name], column_class="post-entry")
    if stops is not None:
        columns.findings.note("Covariates come from each patient's first interval.")
    if unused:
        columns.findings.unused_columns += unused
        columns.findings.note(f"Columns that hold dates or have no name, and were not used: {len(unused)}.")
    return {name: replace(column, label=sheet.labels.get(name, "")) for name, column in found.items()}


def _covariate(patients: Patients, name: str, rows: Ints, seniority: Floats) -> Covariate:
    """Numbers if every cell is one, and otherwise a factor."""
    cells, numbers = patients.columns.sheet.columns[name], patients.columns.numbers(name)
    blank, codes = cells.missing.copy(), cells.codes[rows]
    if (np.isnan(numbers) & ~blank).any():
        blank |= _flag_strays(patients, name, numbers)
    if not (np.isnan(numbers) & ~blank).any():
        return Covariate(numbers[codes])
    spelt = [
        text if np.isnan(number) else repr(number)
        for text, number in zip(cells.texts, numbers.tolist(), strict=True)
    ]
    # The earliest entrant's spelling, so that no later patient can rename a level.
    earliest = np.full(len(spelt), np.inf)
    np.minimum.at(earliest, codes, seniority)
    levels, positions = merge_spellings(
        spelt, blank, np.argsort(earliest)[: np.isfinite(earliest).sum()].tolist()
    )
    return Covariate(positions[codes], levels)


def _holds_dates(name: str, cells: Cells) -> bool:
    if cells.dated:
        return True
    return vocabulary.names_a_date(name) and (
        not len(cells.filled) or matches(vocabulary.RELAPSE_TIME + ".+", name)
    )


def is_bookkeeping(mapping: DataMapping, name: str) -> bool:
    """Columns that belong to the layout: they number its rows, or repeat its times and events."""
    if mapping.layout == "redcap" and name.endswith("_complete"):
        return True
    return mapping.layout != "patients" and matches(
        f"{vocabulary.BOOKKEEPING}|{vocabulary.ADTTE_COLUMNS}", name
    )


def _rows_until_entry(patients: Patients) -> Bools:
    """The rows of a REDCap project's events up to the one that records entry. Elsewhere, every row."""
    sheet, mapping = patients.columns.sheet, patients.columns.mapping
    name = column_like(sheet, EVENT) if mapping.layout == "redcap" else ""
    if not name:
        return np.ones(len(sheet), bool)
    events, entry_rows = sheet.columns[name], patients.first_rows
    if marker := mapping.entry or mapping.arm:
        entry_rows = patients.row_with_least(sheet.columns[marker].blank.astype(np.float64))
    early = np.array([matches(vocabulary.ENTRY_EVENT, text) for text in events.texts], bool)
    earlier_rows = np.arange(len(sheet)) <= entry_rows[patients.owner]
    return np.asarray(early[events.codes] | earlier_rows)


def _flag_strays(patients: Patients, name: str, numbers: Floats) -> Bools:
    """Report spreadsheet errors, which count as blanks and are returned, and words among numbers."""
    columns, cells = patients.columns, patients.columns.sheet.columns[name]
    errors = cells.errors
    columns.flag(errors[cells.codes], name, "This cell has no value, and counts as a blank.", blocks=False)
    text = (np.isnan(numbers) & ~cells.missing & ~errors)[cells.codes]
    if text.any() and np.isfinite(numbers).sum() > 5 and 4 * text.sum() < len(text):
        columns.flag(
            text,
            name,
            "This is not a number, so the column counts as a factor.",
            blocks=False,
            setting="missing",
        )
    return errors
