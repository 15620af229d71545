"""What a user may choose for each key of the mapping, given the file."""

import numpy as np

from trialtool.importing.files.sheets import Sheet
from trialtool.importing.loading import Inspection
from trialtool.importing.masking import NOT_SHOWN, Mask
from trialtool.importing.problems import Answer, Problem
from trialtool.importing.roles.proposal import DESCRIPTIONS, columns_of
from trialtool.importing.roles.propose_groups import may_be_arm
from trialtool.importing.roles.safety_menus import safety_menus
from trialtool.importing.roles.suitability import column_like, suits
from trialtool.importing.tables import PATIENT_ROLES
from trialtool.importing.values.indicators import DEATH, MAX_CODES, POPULATION, RELAPSE
from trialtool.support.words import counted

_VALUES_OF = {"dead": "status", "included": "population", "relapsed": "relapse_status"}


def menus(found: Inspection, named: bool) -> dict[str, dict[str, str]]:
    """For each key that applies to this layout, its choices and their captions, which tell no arm unless `named`."""
    mapping, patients, events = found.mapping, found.sheet("patients"), found.sheet("relapses")
    keys = mapping.to_dict()
    intervals, adam = mapping.layout == "start-stop", mapping.layout == "adam"
    unused = ["last_contact", "time"] if intervals else ["start", "stop"]
    if adam:
        unused.append("time")
    by_endpoint = adam or mapping.layout == "endpoints"
    if mapping.layout != "endpoints":
        unused.append("endpoint")
    sheets = {role: patients for role in PATIENT_ROLES if role not in unused}
    if "relapses" in found.tables:
        sheets["relapse_id"] = events
    if not by_endpoint and not intervals:
        sheets["relapses"] = events
    if intervals or (not by_endpoint and len(mapping.relapses or ()) == 1):
        sheets["relapse_status"] = events

    choices, mask = {}, None if named else found.mask
    for role, sheet in sheets.items():
        own = columns_of(keys, (role,))
        busy: list[str | None] = []
        if role == "relapses":
            busy += columns_of(keys, PATIENT_ROLES if sheet is patients else ("relapse_id",))
        elif role != "relapse_id":
            busy.append(mapping.id)
        if role != "arm":
            busy += [mapping.arm, *(name for name in sheet.columns if may_be_arm(sheet, name))]
        choices[role] = {
            name: mask.column_label(sheet, name) if mask else name
            for name in sheet.columns
            if name in own or (name not in busy and suits(sheet, name, role))
        }
    for key, role in _VALUES_OF.items():
        sheet = events if role == "relapse_status" else patients
        if names := [name for name in columns_of(keys, (role,)) if name in sheet.columns]:
            choices[key] = _values(sheet, names, mask)
    taken = columns_of(keys, tuple(DESCRIPTIONS))
    choices["ignore"] = {
        name: mask.column_label(sheet, name) if mask else name
        for sheet in found.tables.values()
        for name in sheet.columns
        if name not in taken
    }
    if by_endpoint and (name := mapping.endpoint or column_like(events, "paramcd")):
        codes = choices["death_parameter"] = _values(events, [name], mask, 500)
        choices["relapse_parameters"] = {
            code: codes[code] for code in codes if code != mapping.death_parameter
        }
    return choices | safety_menus(found, mask)


def remedies(found: Inspection, problem: Problem, column: str) -> dict[str, Answer]:
    """The settings that would mend a problem, by their captions. `column` is the real name of the problem's."""
    keys, value = found.mapping.to_dict(), problem.value

    def adding(key: str, entry: str) -> Answer:
        return {key: [*keys.get(key, ()), entry]}

    if problem.setting == "partial_dates":
        return {
            f"Take the {rule} day of an incomplete date": {"partial_dates": rule}
            for rule in ("first", "middle", "last")
        }
    if problem.setting == "ignore":
        return {"Ignore this column": adding("ignore", column)}
    if problem.setting == "missing" and value:
        return {f"In this column, read '{value}' as a blank": adding("missing", f"{column}={value}")}
    for coding in (DEATH, RELAPSE, POPULATION):
        if problem.setting == coding.yes_key and value:
            return {
                f"'{value}' means {coding.means}": adding(coding.yes_key, value),
                f"'{value}' does not mean {coding.means}": adding(coding.no_key, value),
            }
    return {}


def _values(sheet: Sheet, names: list[str], mask: Mask | None, most: int = MAX_CODES) -> dict[str, str]:
    rows: dict[str, int] = {}
    for cells in (sheet.columns[name] for name in names):
        for text, count, missing in zip(
            cells.texts[:most], np.bincount(cells.codes), cells.missing, strict=False
        ):
            if not missing:
                rows[text] = rows.get(text, 0) + int(count)
    captions = {text: f"{text}  ({counted(rows[text], 'row')})" for text in sorted(rows)}
    if mask:
        captions |= {text: NOT_SHOWN for text in captions if mask.arm_words.found_in(text)}
    return captions
