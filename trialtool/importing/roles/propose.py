"""From the plan's [data] table, which may be empty, to a whole mapping."""

import numpy as np

from trialtool.importing import vocabulary
from trialtool.importing.files.reading import Transfer
from trialtool.importing.files.sheets import Sheet
from trialtool.importing.problems import Findings
from trialtool.importing.roles import propose_sheets
from trialtool.importing.roles.proposal import (
    DESCRIPTIONS,
    Proposal,
    arm_cells,
    column_like,
    columns_of,
    is_dates,
)
from trialtool.importing.roles.propose_patients import (
    propose_death,
    propose_follow_up,
    propose_groups,
)
from trialtool.importing.roles.propose_relapses import propose_relapse_id, propose_relapses
from trialtool.importing.tables import PATIENT_ROLES, TableName
from trialtool.importing.values.dates import ORDERS, are_dates, likely_orders, numeric_dates
from trialtool.importing.values.numbers import parse_numbers
from trialtool.settings.data import DataMapping
from trialtool.support.names import key, matches
from trialtool.support.words import quoted
from trialtool.trial.column_names import ArmWords

_TIME_ROLES = ("time", "stop", "start", "entry", "last_contact", "death", "relapse_end")
_SURELY_DAYS = 1_100  # in weeks, over 21 years


def propose(
    transfer: Transfer, given: DataMapping, findings: Findings
) -> tuple[DataMapping, dict[TableName, Sheet]]:
    """The mapping, and the sheet of each table that the transfer holds."""
    proposal = Proposal(given, findings)
    keys = proposal.keys
    patients = propose_sheets.patient_sheet(proposal, transfer)
    table = propose_sheets.relapse_sheet(proposal, transfer, patients)
    tables: dict[TableName, Sheet] = {"patients": patients}
    if table:
        tables["relapses"] = table
    if keys.get("layout", "patients") == "patients":
        keys["layout"] = propose_sheets.layout(patients, table, keys)
    if not len(patients):
        proposal.refuse(patients, "There are no patients below the header. Add one row for each.")
        return DataMapping.from_dict(keys), tables

    spelling = {key(name): name for sheet in (table or patients, patients) for name in sheet.columns}
    if "ignore" in keys:
        keys["ignore"] = [spelling.get(key(name), name) for name in keys["ignore"]]
    for role in PATIENT_ROLES:
        proposal.match_spelling(patients, role)
    proposal.arm_words = ArmWords(arm_cells(patients, keys.get("arm")))
    proposal.choose(patients, "id")
    proposal.require(patients, "id")
    if table:
        propose_relapse_id(proposal, table)
    propose_follow_up(proposal, patients)
    if keys["layout"] == "start-stop" and keys.get("id"):
        propose_relapses(proposal, patients, table)  # first, since here "event" is the relapse
    propose_death(proposal, patients)
    if keys["layout"] == "adam":
        _propose_parameters(proposal, table or patients)
    elif keys["layout"] != "start-stop":
        propose_relapses(proposal, patients, table)
    propose_groups(proposal, patients)

    times = [(patients, name) for name in columns_of(keys, _TIME_ROLES)]
    if keys["layout"] != "adam":
        times += [(table or patients, name) for name in keys.get("relapses", ()) if name]
    elif name := column_like(table or patients, "adt") or column_like(table or patients, "aval"):
        times += [
            (table or patients, each) for each in (name, column_like(table or patients, "startdt")) if each
        ]
    _propose_unit(proposal, [(sheet, name) for sheet, name in times if not is_dates(sheet, name)])
    _propose_date_order(proposal, times)
    _check_roles(proposal, patients, table)
    return DataMapping.from_dict(keys), tables


def _propose_parameters(proposal: Proposal, adtte: Sheet) -> None:
    keys = proposal.keys
    if not propose_sheets.is_adtte(adtte) or not column_like(adtte, "adt|aval"):
        proposal.refuse(adtte, "The ADaM layout needs an ADTTE table with PARAMCD, CNSR, and ADT or AVAL.")
        return
    spelling = {key(code): code for code in sorted(adtte.columns[column_like(adtte, "paramcd")].filled)[::-1]}
    codes = sorted(spelling.values())
    for role in ("death_parameter", "relapse_parameters"):
        if gone := [code for code in columns_of(keys, (role,)) if key(code) not in spelling]:
            proposal.refuse(adtte, f"{role} names {quoted(gone)}, but PARAMCD holds only {quoted(codes)}.")
    in_adsl = bool(keys.get("last_contact")) and bool(keys.get("death") or keys.get("status"))
    if "death_parameter" not in keys:
        found = [code for code in codes if matches(vocabulary.DEATH_PARAMETER, code)]
        if len(found) == 1:
            keys["death_parameter"] = found[0]
        elif codes and (found or not in_adsl):
            proposal.ask(
                f"Which PARAMCD is overall survival: {quoted(codes)}?", death_parameter=(found or codes)[0]
            )
    if not keys.get("death_parameter") and not in_adsl:
        proposal.refuse(
            adtte, "Nothing says who died. Name a death_parameter, or add DTHDT and LSTALVDT to ADSL."
        )
    others = [code for code in codes if key(code) != key(keys.get("death_parameter", ""))]
    if "relapse_parameters" not in keys and others:
        found = [code for code in others if matches(vocabulary.RELAPSE_PARAMETER, code)]
        if len({code.rstrip("0123456789") for code in found}) == 1:
            keys["relapse_parameters"] = found
        else:
            proposal.ask(
                f"Which PARAMCD count as relapses, if any: {quoted(others)}?", relapse_parameters=found[:1]
            )
    elif chosen := [key(code) for code in keys.get("relapse_parameters", ())]:
        series = {code.rstrip("0123456789") for code in chosen if code[-1:].isdigit()}
        skipped = [*chosen, *(key(code) for code in keys.get("ignore", ()))]
        later = [code for code in others if key(code).rstrip("0123456789") in series]
        keys["relapse_parameters"] = [
            *keys["relapse_parameters"],
            *(code for code in later if key(code) not in skipped),
        ]


def _propose_unit(proposal: Proposal, durations: list[tuple[Sheet, str]]) -> None:
    if not durations or "unit" in proposal.keys:
        return
    sheet, name = durations[0]
    stated = column_like(sheet, "avalu|(time)?units?")
    units = {vocabulary.named_unit(text) for text in sheet.columns[stated].filled} if stated else set()
    longest = np.nanmax([0, *parse_numbers(sheet.columns[name], ".")])
    typical = np.nanquantile([0, *parse_numbers(sheet.columns[name], ".")], 0.95, method="lower")
    if unit := vocabulary.named_unit(name) or (units.pop() if len(units) == 1 else None):
        proposal.keys["unit"] = unit
    elif typical > _SURELY_DAYS:
        proposal.keys["unit"] = "days"
    else:
        proposal.ask(
            f"Is '{name}' in days, weeks, months or years? Its largest value is {longest:g}.",
            unit="days" if longest > 240 else "months" if longest > 15 else "years",
        )


def _propose_date_order(proposal: Proposal, times: list[tuple[Sheet, str]]) -> None:
    """One order for all the data, which any column of dates may settle."""
    if "date_order" in proposal.keys:
        return
    dated = [(sheet, name) for sheet, name in times if is_dates(sheet, name)]
    used = [(sheet, name, numeric_dates(sheet.columns[name].filled)) for sheet, name in dated]
    dates = {text: parts for _, _, found in used for text, parts in found.items()}
    if not dates:
        return
    sheet, name, found = next(each for each in used if each[2])
    if len(orders := likely_orders(dates, sheet.epoch)) > 1:
        for cells in sheet.columns.values():
            dates |= numeric_dates(cells.filled) if cells.dated else {}
        orders = [order for order in likely_orders(dates, sheet.epoch) if order in orders] or orders
    if len(orders) == 1:
        proposal.keys["date_order"] = orders[0]
        return
    example = next(iter(found))
    row = sheet.rows[np.argmax((sheet.columns[name].texts == example)[sheet.columns[name].codes])]
    choices = " or ".join(f'{ORDERS[order]} ("{order}")' for order in orders)
    proposal.ask(
        f"Are dates such as '{example}' ({sheet.name}, row {row}, column '{name}') {choices}? No value settles it.",
        date_order=orders[0],
    )


def _check_roles(proposal: Proposal, sheet: Sheet, table: Sheet | None) -> None:
    roles: dict[str, str] = {}
    for role in PATIENT_ROLES:
        name = proposal.keys.get(role)
        if name in roles and {role, roles[name]} != {"entry", "start"}:
            both = f"{DESCRIPTIONS[roles[name]]} and {DESCRIPTIONS[role]}"
            proposal.refuse(sheet, f"One column cannot hold both {both}. Choose another.", name)
        if name:
            roles[name] = role
    for name in columns_of(proposal.keys, tuple(DESCRIPTIONS)):
        for each in filter(None, (sheet, table)):
            if name in each.repeated:
                proposal.refuse(each, "Two columns have this name. Rename or delete one of them.", name)
            if name in each.columns and are_dates([name]):
                proposal.refuse(each, "The first row holds data. Add a row of column names above it.", name)
    relapses = proposal.keys.get("relapses", ())
    if proposal.keys["layout"] != "start-stop" and len(set(relapses)) < len(relapses):
        proposal.refuse(table or sheet, "relapses names a column twice. Remove one.")
    if proposal.keys.get("last_contact") and proposal.keys.get("time"):
        proposal.refuse(sheet, "Choose either a date of last contact or a length of follow-up, not both.")
