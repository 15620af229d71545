"""What a user may choose for each key of the mapping, given the file."""

import numpy as np

from trialtool.importing.files.sheets import Sheet
from trialtool.importing.loading import Inspection
from trialtool.importing.roles.proposal import DESCRIPTIONS, column_like, columns_of, suits
from trialtool.importing.roles.propose_patients import PATIENT_ROLES, may_be_arm
from trialtool.importing.values.indicators import MAX_CODES
from trialtool.support.names import matches
from trialtool.support.words import counted

_VALUES_OF = {"dead": "status", "included": "population", "relapsed": "relapse_status"}


def menus(found: Inspection) -> dict[str, dict[str, str]]:
    """For each key that applies to this layout, its choices and their captions."""
    mapping, patients, events = found.mapping, found.patients, found.relapses or found.patients
    keys = mapping.to_dict()
    intervals, adam = mapping.layout == "start-stop", mapping.layout == "adam"
    unused = ("last_contact", "time") if intervals else ("start", "stop", *(["time"] if adam else []))
    sheets = {role: patients for role in PATIENT_ROLES if role not in unused}
    if found.relapses:
        sheets["relapse_id"] = events
    if not adam and not intervals:
        sheets["relapses"] = events
    if intervals or (not adam and len(mapping.relapses or ()) == 1):
        sheets["relapse_status"] = events

    choices = {}
    for role, sheet in sheets.items():
        own = columns_of(keys, (role,))
        taken = columns_of(keys, PATIENT_ROLES if sheet is patients else ("relapse_id",))
        busy = taken if role == "relapses" else [mapping.id] if role != "relapse_id" else []
        if role != "arm":
            busy = [*busy, mapping.arm, *(name for name in sheet.columns if may_be_arm(sheet, name))]
        choices[role] = {
            name: name
            for name in sheet.columns
            if name in own or (name not in busy and suits(sheet, name, role))
        }
    for key, role in _VALUES_OF.items():
        sheet = events if role == "relapse_status" else patients
        if names := [name for name in columns_of(keys, (role,)) if name in sheet.columns]:
            choices[key] = _values(sheet, names)
    if adam and (name := column_like(events, "paramcd")):
        codes = choices["death_parameter"] = _values(events, [name], 500)
        choices["relapse_parameters"] = {
            code: codes[code] for code in codes if code != mapping.death_parameter
        }
    return choices


def _values(sheet: Sheet, names: list[str], most: int = MAX_CODES) -> dict[str, str]:
    rows: dict[str, int] = {}
    for cells in (sheet.columns[name] for name in names):
        for text, count, missing in zip(
            cells.texts[:most], np.bincount(cells.codes), cells.missing, strict=False
        ):
            if not missing:
                rows[text] = rows.get(text, 0) + int(count)
    return {text: f"{text}  ({counted(rows[text], 'row')})" for text in sorted(rows)}


def revealing(found: Inspection, sheet: Sheet) -> set[str]:
    """The columns that a blinded user must not see. Any, such as a dose, may give the arm away."""
    roles = tuple(role for role in DESCRIPTIONS if role != "arm")
    safe = columns_of(found.mapping.to_dict(), roles)
    return {
        name
        for name, cells in sheet.columns.items()
        if name == found.mapping.arm
        or not (name in safe or cells.dated or matches("paramcd|cnsr|aval", name))
    }
