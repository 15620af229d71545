"""The arm and the baseline covariates."""

import numpy as np
import pandas as pd

from trialtool.importing import vocabulary as words
from trialtool.importing.layouts.patients import Patients
from trialtool.importing.problems import Problem
from trialtool.importing.roles.proposal import DESCRIPTIONS, column_like, columns_of
from trialtool.importing.roles.propose_patients import PATIENT_ROLES
from trialtool.importing.roles.propose_sheets import INSTRUMENT
from trialtool.importing.values.cells import Cells, is_error
from trialtool.importing.vocabulary import ROLES
from trialtool.support.arrays import Bools, Floats
from trialtool.support.names import best_names, level_key, matches
from trialtool.support.words import quoted
from trialtool.trial.trial import Covariate

_SPELLERS = 15  # the first entrants of an arm, whose commonest spelling names it at every cut-off


def arm(patients: Patients, entry: Floats) -> Covariate | None:
    columns, name = patients.columns, patients.columns.mapping.arm
    if not name:
        return None
    cells, numbers = columns.sheet.columns[name], columns.numbers(name)
    spelt = [
        text if np.isnan(number) or text.isdigit() else f"{number:g}"
        for text, number in zip(cells.texts, numbers, strict=True)
    ]
    errors = np.array([is_error(text) for text in cells.texts], bool)
    columns.flag(errors[cells.codes], name, "This cell holds a spreadsheet error. Enter the arm.")
    columns.flag(patients.first_rows[~patients.any(~cells.blank)], name, "The arm is missing. Enter it.")
    commonest_first = np.lexsort((np.array(spelt, object), -_early_uses(cells, spelt, entry[patients.owner])))
    levels, codes = _merge(spelt, cells.missing | errors, commonest_first.tolist())
    return Covariate(patients.only(name, codes[cells.codes])[0], levels)


def _early_uses(cells: Cells, spelt: list[str], entry: Floats) -> Floats:
    """How often each spelling is used by the first entrants of its arm."""
    arms, keys = pd.factorize(np.array([level_key(text) for text in spelt], object))
    if len(keys) == len(spelt):
        return np.zeros(len(spelt))
    rank = pd.Series(np.nan_to_num(entry)).groupby(arms[cells.codes]).rank(method="min")
    return np.bincount(cells.codes, rank <= _SPELLERS).astype(np.float64)


def _merge(texts: list[str], blank: Bools, order: list[int]) -> tuple[tuple[str, ...], Floats]:
    """The levels, each spelt as it first is in `order`, and each text's position among them."""
    keys = [level_key(text) for text in texts]
    spelling: dict[str, str] = {}
    for position in order:
        if not blank[position]:
            spelling.setdefault(keys[position], texts[position])
    code = {key: position for position, key in enumerate(sorted(spelling))}
    codes = np.array([code.get(key, np.nan) for key in keys], np.float64)
    return tuple(spelling[key] for key in code), np.where(blank, np.nan, codes)


def covariates(patients: Patients, entry: Floats, start: Floats | None) -> dict[str, Covariate]:
    """Every column with no other role. `start` orders the rows of a patient who has intervals."""
    columns = patients.columns
    sheet, mapping = columns.sheet, columns.mapping
    own_relapses = not mapping.relapse_id
    roles = (*(DESCRIPTIONS if own_relapses else PATIENT_ROLES), "ignore")
    used = set(columns_of(mapping.to_dict(), roles)) - {mapping.centre}
    instrument = column_like(sheet, INSTRUMENT)
    baseline = sheet.columns[instrument].blank if instrument else np.ones(len(sheet), bool)
    by_entry = np.argsort(entry, kind="stable")
    found, unused = {}, list(sheet.unnamed)
    for name, cells in sheet.columns.items():
        if (
            name in used
            or name in sheet.unnamed
            or (name != mapping.centre and _is_structure(patients, name))
        ):
            continue
        if cells.dated or (
            words.names_a_date(name) and (not len(cells.filled) or matches(words.RELAPSE_TIME + ".+", name))
        ):
            unused.append(name)
            continue
        rows = patients.pick(
            np.where(baseline & ~cells.blank, 0.0, np.where(baseline, 1, 2)) if start is None else start
        )
        if len(rows) < len(sheet):
            if not (baseline & ~cells.blank).any():
                continue
            if (baseline & ~cells.blank & (cells.codes != cells.codes[rows][patients.owner])).any():
                text = "This changes within patients. Each patient's first value is used."
                columns.findings.problems.append(Problem(text, False, sheet.name, column=name))
        numbers = columns.numbers(name)
        blank = cells.missing.copy()
        if (np.isnan(numbers) & ~blank).any():
            blank |= _flag_strays(patients, name, numbers)
        codes = cells.codes[rows]
        if not (np.isnan(numbers) & ~blank).any():
            values = Covariate(numbers[codes])
        else:
            spelt = [
                t if np.isnan(n) else repr(n) for t, n in zip(cells.texts, numbers.tolist(), strict=True)
            ]
            # The earliest entrant's spelling, so that no later patient can rename a level.
            levels, positions = _merge(spelt, blank, pd.unique(codes[by_entry]).tolist())
            values = Covariate(positions[codes], levels)
        found[name] = Covariate(np.where(baseline[rows], values.values, np.nan), values.levels)
    if start is not None:
        columns.findings.note("Covariates come from each patient's first interval.")
    if unused:
        columns.findings.note(
            f"These columns hold dates or have no name, and were not used: {quoted(unused)}."
        )
    return found


def _is_structure(patients: Patients, name: str) -> bool:
    """Columns that would give the arm or the outcome away, or that only number the rows."""
    layout = patients.columns.mapping.layout
    if best_names(ROLES["arm"][:2], [name]) or matches(words.ANOTHER_ARM, name):
        return True
    if not patients.columns.mapping.arm and best_names(ROLES["arm"], [name]):
        return True
    if layout == "redcap" and name.endswith("_complete"):
        return True
    return layout != "patients" and matches(f"{words.BOOKKEEPING}|{words.ADTTE_COLUMNS}", name)


def _flag_strays(patients: Patients, name: str, numbers: Floats) -> Bools:
    """Report spreadsheet errors, which count as blanks and are returned, and words among numbers."""
    columns, cells = patients.columns, patients.columns.sheet.columns[name]
    errors = np.array([is_error(text) for text in cells.texts], bool)
    columns.flag(errors[cells.codes], name, "This cell has no value, and counts as a blank.", blocks=False)
    text = (np.isnan(numbers) & ~cells.missing & ~errors)[cells.codes]
    if text.any() and np.isfinite(numbers).sum() > 5 and 4 * text.sum() < len(text):
        columns.flag(text, name, "This is not a number, so the column counts as a factor.", blocks=False)
    return errors
