"""Codes that stand for a missing value: those that the user names, and those that look like one."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from trialtool.importing.files.sheets import Sheet
from trialtool.importing.problems import Findings
from trialtool.importing.values.cells import MISSING, NO_DATE, PLAIN_BLANKS
from trialtool.importing.values.numbers import parse_numbers
from trialtool.importing.vocabulary import ROLES
from trialtool.settings.data import DataMapping
from trialtool.support.arrays import Bools, Floats
from trialtool.support.names import best_names, is_number, key, matches
from trialtool.support.words import quoted
from trialtool.trial.trial import Trial

_CODE = re.compile(r"-?(9+[78]?|88+|77+)|-1")
_REGION = "eur?|.*(europe|asia|america).*|apac|emea|latam|row|restof(the)?world"
_FEWEST = 10  # other values, beside which a code can stand out


def _codes(entries: Iterable[str] | None, name: str, own_only: bool = False) -> set[str]:
    """The spellings of the codes that apply to a column. An entry is CODE, or COLUMN=CODE."""
    codes = set()
    for entry in entries or ():
        column, _, code = (part.strip() for part in entry.rpartition("="))
        applies = key(column) == key(name) if column else not own_only
        if applies:
            codes |= {code, code.lower(), code.upper()}
            if is_number(code):
                codes |= {code + zeros for zeros in (".0", ".00", ",0", ",00")}
    return codes


def with_missing_codes(sheet: Sheet, mapping: DataMapping) -> Sheet:
    """A patient may be numbered 99, so a code applies to an id only if it names that column."""
    if not mapping.missing and not mapping.not_missing:
        return sheet
    columns = {}
    for name, cells in sheet.columns.items():
        is_id = name in (mapping.id, mapping.relapse_id) or bool(best_names(ROLES["id"], [name]))
        blanks = {*MISSING, *_codes(mapping.missing, name, is_id)} - _codes(mapping.not_missing, name)
        blanks |= {"", *_codes(mapping.missing, name, own_only=True)}
        columns[name] = replace(cells, blanks=tuple(blanks))
    return replace(sheet, columns=columns)


def unknown_times(sheet: Sheet, name: str, mapping: DataMapping) -> Bools:
    """In a column of events a blank says that none happened, but a code may say that its date is not known.

    A code says none if it is the file's habit, as NA is R's, or if the plan names it for this column.
    """
    cells = sheet.columns[name]
    undated = cells.missing | cells.among(NO_DATE)
    if undated.sum() < 2:
        return np.zeros(len(sheet), bool)
    empty = cells.among(["", *_codes(mapping.missing, name, own_only=True)])[cells.codes]
    plain = cells.among((*PLAIN_BLANKS, *NO_DATE))[cells.codes] & ~empty
    if plain.sum() >= empty.sum() or _fill_their_blanks(sheet, name, plain):
        empty |= plain
    return undated[cells.codes] & ~empty


def _fill_their_blanks(sheet: Sheet, name: str, rows: Bools) -> bool:
    """Whether these rows have no empty cell, and most have another NA: they may be one centre's, with its own habit."""
    others = [cells.take(rows) for other, cells in sheet.columns.items() if other != name]
    if not rows.any() or any("" in cells.texts for cells in others):
        return False
    return bool(
        np.any([cells.among((*PLAIN_BLANKS, *NO_DATE))[cells.codes] for cells in others], 0).mean() > 0.5
    )


def ask_about_codes(sheet: Sheet, trial: Trial, mapping: DataMapping, findings: Findings) -> None:
    """Of the follow-up, and the covariates that an analysis may use: is -99 a number, and is NA a blank?"""
    entries = []

    def settled(name: str) -> set[str]:
        return _codes(mapping.not_missing, name) | _codes(mapping.missing, name)

    def unsettled(name: str, values: Floats) -> list[str]:
        return [f"{name}={code}" for code in _outlying_codes(values) if code not in settled(name)]

    if name := mapping.time:
        entries += unsettled(name, parse_numbers(sheet.columns[name], ".")[sheet.columns[name].codes])
    for name, column in trial.usable_covariates.items():
        if column.levels is not None:
            if "NA" not in settled(name) and _may_be_a_level(sheet, name):
                _ask(
                    findings,
                    mapping,
                    f"Is 'NA' in '{name}' a value, such as North America, or a blank?",
                    [f"{name}=NA"],
                )
        elif name != trial.centre and not matches(".*(id|no|number)", name):
            entries += unsettled(name, column.values)
    if entries:
        names = dict.fromkeys(entry.rpartition("=")[0] for entry in entries)
        codes = dict.fromkeys(entry.rpartition("=")[2] for entry in entries)
        text = f"In {quoted(names)}, does {' or '.join(codes)} mean missing? It is unlike the other values."
        _ask(findings, mapping, text, entries)


def _ask(findings: Findings, mapping: DataMapping, text: str, entries: list[str]) -> None:
    findings.ask(
        text,
        {"missing": [*(mapping.missing or ()), *entries]},
        {"not_missing": [*(mapping.not_missing or ()), *entries]},
    )


def _outlying_codes(values: Floats) -> list[str]:
    known = values[~np.isnan(values)]
    distinct = np.unique(known)
    ends = {*distinct[:3].tolist(), *distinct[-3:].tolist()}
    codes = sorted(each for each in ends if _CODE.fullmatch(f"{each:.15g}") and each not in (97, 98))
    rest = known[~np.isin(known, codes)] if codes else known
    if not codes or len(rest) < _FEWEST:
        return []
    low, high = rest.min(), rest.max()
    found = []
    for code in codes:
        if code == -1:
            outlying = low >= 0 and high > 2
        elif code < 0:
            outlying = low >= 0 or code < low - (high - low)
        else:
            # A long tail can reach a code by chance, but seldom again and again.
            count, gap = (known == code).sum(), code - high
            if count == 1:
                outlying = code > 9 and gap > 4 * (high - low)
            else:
                outlying = gap > (high - low) * (0.2 if count > 3 and code >= 99 else 1)
        if outlying:
            found.append(f"{code:.15g}")
    return found


def _may_be_a_level(sheet: Sheet, name: str) -> bool:
    cells = sheet.columns[name]
    count = (cells.texts == "NA")[cells.codes].sum()
    if not count:
        return False
    if matches(".*(region|country|continent|geog).*", name) or any(
        matches(_REGION, text) for text in cells.filled
    ):
        return True
    # A file that leaves its other blanks empty may mean something by NA.
    is_habit = any((other.texts == "NA").any() for other in sheet.columns.values() if other is not cells)
    has_empty_cells = any((other.texts == "").any() for other in sheet.columns.values())
    return has_empty_cells and not is_habit and count >= max(_FEWEST, len(sheet) / 5)
