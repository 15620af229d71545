"""From the plan's [data] table, which may be empty, to a whole mapping."""

import re
from dataclasses import replace

import numpy as np

from trialtool.importing import vocabulary
from trialtool.importing.files.reading import Transfer
from trialtool.importing.files.sheets import Sheet
from trialtool.importing.problems import Findings
from trialtool.importing.roles import propose_safety, propose_sheets
from trialtool.importing.roles.adtte import origin_column, time_column
from trialtool.importing.roles.proposal import DESCRIPTIONS, Proposal, columns_of
from trialtool.importing.roles.propose_adam import from_adtte, propose_adtte
from trialtool.importing.roles.propose_deaths import propose_death
from trialtool.importing.roles.propose_follow_up import propose_endpoint, propose_follow_up
from trialtool.importing.roles.propose_groups import propose_groups
from trialtool.importing.roles.propose_relapses import propose_relapse_id, propose_relapses
from trialtool.importing.roles.suitability import arm_cells, column_like, is_dates
from trialtool.importing.roles.units import DAYS_IN, LONGEST, stated_units, unknown_units
from trialtool.importing.tables import PATIENT_ROLES, TableName
from trialtool.importing.values.cells import Cells
from trialtool.importing.values.dates import ORDERS, are_dates, likely_orders, numeric_dates
from trialtool.importing.values.numbers import parse_numbers
from trialtool.settings.data import DataMapping
from trialtool.support.names import key, matches
from trialtool.support.words import quoted
from trialtool.trial.column_names import ArmWords

_TIME_ROLES = ("time", "stop", "start", "entry", "last_contact", "death", "relapse_end")
_REDCAP_ARM = "redcap_arm"  # the arm in the name of each event
_SURELY_DAYS = 1_100  # in weeks, over 21 years


def propose(
    transfer: Transfer, given: DataMapping, findings: Findings
) -> tuple[DataMapping, dict[TableName, Sheet]]:
    """The mapping, and the sheet of each table that the transfer holds."""
    proposal = Proposal(given, findings)
    keys = proposal.keys
    events = propose_safety.event_sheet(proposal, transfer)
    transfer = replace(transfer, sheets=tuple(sheet for sheet in transfer.sheets if sheet is not events))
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
    proposal.match_spelling(patients, "id")
    proposal.choose(patients, "id")
    proposal.require(patients, "id")
    if table:
        propose_relapse_id(proposal, table)
    if findings.problems:
        return DataMapping.from_dict(keys), tables
    patients = tables["patients"] = _with_implied_columns(proposal, patients, table)
    for role in PATIENT_ROLES:
        proposal.match_spelling(patients, role)
    proposal.arm_words = ArmWords(arm_cells(patients, keys.get("arm")))
    if found := propose_safety.propose_events(proposal, patients, events):
        tables["adverse_events"] = found
        propose_safety.propose_bare_adsl(proposal, patients, table)
    propose_follow_up(proposal, patients)
    propose_safety.propose_disposition(proposal, patients, has_events=bool(events or found))
    if keys["layout"] == "start-stop":
        propose_relapses(proposal, patients, table)  # first, since here "event" is the relapse
    propose_death(proposal, patients)
    if keys["layout"] == "endpoints" or (keys["layout"] == "patients" and not table):
        propose_endpoint(proposal, patients)
    if keys["layout"] in ("patients", "redcap"):
        propose_relapses(proposal, patients, table)
    propose_groups(proposal, patients)

    times = [(patients, name) for name in columns_of(keys, _TIME_ROLES)]
    if keys["layout"] != "adam":
        times += [(table or patients, name) for name in keys.get("relapses", ()) if name]
    elif rows := propose_adtte(proposal, patients, table or patients):
        names = time_column(rows, keys.get("ignore")), origin_column(rows, keys.get("ignore"))
        times += [(rows, name) for name in names if name]
    _propose_unit(proposal, [(sheet, name) for sheet, name in times if not is_dates(sheet, name)])
    _propose_date_order(proposal, times + propose_safety.safety_dates(proposal, patients, found))
    _check_roles(proposal, patients, table)
    return DataMapping.from_dict(keys), tables


def _with_implied_columns(proposal: Proposal, patients: Sheet, table: Sheet | None) -> Sheet:
    """The patients' sheet, with what the layout says of them elsewhere."""
    keys, implied = proposal.keys, dict[str, Cells]()
    if keys["layout"] == "adam" and table:
        implied = from_adtte(proposal, patients, table)
        if matches("startdtm?", keys.get("entry", "")) and not column_like(patients, "startdtm?"):
            keys["entry"] = ""  # with no column of its own, entry is ADTTE's
    elif keys["layout"] == "redcap" and (event := column_like(patients, propose_sheets.EVENT)):
        cells = patients.columns[event]
        found = [re.search(r"arm[ _](\d+)(?:: (.+)\))?", text, re.IGNORECASE) for text in cells.texts]
        labels = [(each[2] or f"Arm {each[1]}") if each else "" for each in found]
        arms = Cells.of(np.array(labels, object)[cells.codes])
        if key(keys.get("arm", "")) == key(event):
            keys["arm"] = _REDCAP_ARM
        if len(arms.filled) > 1 or keys.get("arm") == _REDCAP_ARM:
            implied[_REDCAP_ARM] = arms
    if not implied:
        return patients
    letters = patients.letters | {
        name: f"{table.letters[name]} of ADTTE" if table and name in table.columns else "(added)"
        for name in implied
    }
    return replace(patients, columns=patients.columns | implied, letters=letters)


def _propose_unit(proposal: Proposal, durations: list[tuple[Sheet, str]]) -> None:
    durations = [(sheet, name) for sheet, name in durations if np.isnan(stated_units(sheet, name)).any()]
    if not durations or "unit" in proposal.keys:
        return
    sheet, name = durations[0]
    numbers = np.append(parse_numbers(sheet.columns[name], "."), 0)
    longest, typical = np.nanmax(numbers), np.nanquantile(numbers, 0.95, method="lower")
    if unit := vocabulary.named_unit(name):
        proposal.keys["unit"] = unit
    elif unknown := unknown_units(sheet):
        text = f"The unit of '{name}' is given as {quoted(unknown)}. Which is that? Convert any other to one of these."
        proposal.ask_which(text, "unit", DAYS_IN)
    elif typical > _SURELY_DAYS:
        proposal.keys["unit"] = "days"
    else:
        text = f"Is '{name}' in days, weeks, months or years? Its largest value is {longest:g}."
        proposal.ask_which(
            text, "unit", [unit for unit, days in DAYS_IN.items() if longest * days <= LONGEST]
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
    proposal.ask_which(
        f"Are dates such as '{example}' ({sheet.name}, row {row}, column '{name}') {choices}? No value settles it.",
        "date_order",
        orders,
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
