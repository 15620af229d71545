"""The table of adverse events and its roles, and the patients' roles for treatment and disposition."""

import re

import numpy as np

from trialtool.importing import vocabulary
from trialtool.importing.files.reading import Transfer
from trialtool.importing.files.sheets import Sheet
from trialtool.importing.roles.proposal import Proposal, columns_of
from trialtool.importing.roles.propose_sheets import INSTRUMENT, is_adsl, is_adtte, is_adverse_events
from trialtool.importing.roles.suitability import column_like, is_dates
from trialtool.importing.safety_vocabulary import (
    DISPOSITION_ROLES,
    EVENT_FLAGS,
    EVENT_ROLES,
    EVENT_SHEET,
    ONSET_DAY,
    SAFETY_PARAMETER,
    SafetyRole,
)
from trialtool.importing.values.indicators import MAX_CODES
from trialtool.support.arrays import Bools
from trialtool.support.names import best_names, key, matches
from trialtool.support.words import quoted


def event_sheet(proposal: Proposal, transfer: Transfer) -> Sheet | None:
    """The sheet of adverse events, where they have one of their own."""
    keys, wanted = proposal.keys, key(proposal.keys.get("ae_sheet", ""))
    named = [sheet for sheet in transfer.sheets if wanted and key(sheet.name) == wanted]
    if transfer.events_file is not None:
        given = [sheet for sheet in transfer.sheets if sheet.file == transfer.events_file]
        likely = [sheet for sheet in given if sheet in named] or list(filter(_holds_events, given)) or given
    elif keys.get("ae_sheet") == "":
        return None
    elif named:
        likely = [sheet for sheet in named[:1] if not _has_patients_too(sheet)]
    else:
        taken = columns_of(keys, ("sheet", "relapse_sheet"))
        likely = [sheet for sheet in transfer.sheets if sheet.name not in taken and _holds_events(sheet)]
    if len(likely) == len(transfer.sheets):  # something must hold the patients
        return None
    likely = [sheet for sheet in likely if len(sheet)] or likely[:1]
    if len(likely) > 1:
        names = [sheet.name for sheet in likely]
        proposal.ask_which(
            f"Which of {quoted(names)} holds the adverse events? All must be in one.", "ae_sheet", names
        )
    return likely[0] if likely else None


def _has_patients_too(sheet: Sheet) -> bool:
    """As a whole REDCap export has."""
    instrument = column_like(sheet, INSTRUMENT)
    return bool(instrument) and bool(sheet.columns[instrument].blank.any())


def _holds_events(sheet: Sheet) -> bool:
    def has(role: str) -> bool:
        return bool(best_names(EVENT_ROLES[role].patterns, list(sheet.columns)))

    if not (has("ae_id") and has("ae_term")) or _has_patients_too(sheet):
        return False
    if column_like(sheet, vocabulary.RELAPSE_TIME):
        return False
    return is_adverse_events(sheet) or matches(EVENT_SHEET, sheet.name) or has("ae_serious")


def form_rows(sheet: Sheet, term: str) -> Bools:
    """The rows of a REDCap export that are on the repeating form of adverse events."""
    forms = sheet.columns[column_like(sheet, INSTRUMENT)]
    with_term = np.bincount(forms.codes[~sheet.columns[term].blank], minlength=len(forms.texts)) > 0
    return np.asarray((with_term & ~forms.missing)[forms.codes])


def propose_events(proposal: Proposal, patients: Sheet, sheet: Sheet | None) -> Sheet | None:
    """The events' roles. Returns the sheet that holds them, which in REDCap is the patients'."""
    keys = proposal.keys
    if sheet is None and keys.get("ae_sheet") != "" and (form := _form_columns(proposal, patients)):
        sheet, names = patients, form
        keys["ae_id"] = keys.get("id")
    elif sheet is not None and len(sheet):
        names = list(sheet.columns)
        if "ae_id" not in keys and keys.get("id") in names:
            keys["ae_id"] = keys["id"]
    else:
        if sheet is None and keys.get("ae_term") and keys.get("ae_sheet") != "":
            proposal.findings.note("The plan names columns of adverse events, but these files have none.")
        return None
    for role, about in EVENT_ROLES.items():
        _choose(proposal, sheet, names, role, about)
    for role in ("ae_id", "ae_term"):
        if not keys.get(role):
            proposal.refuse_without(sheet, role, EVENT_ROLES[role].description)
    if days := _onset_in_days(proposal, sheet, names):
        proposal.refuse(
            sheet,
            "These onsets are study days, which are not read, since day 1 may be the day of entry or of the first "
            "dose. Give each onset as a date, in a column named onset_date.",
            days,
        )
    elif "ae_onset" not in keys:
        dates = [name for name in names if sheet.columns[name].dated and name != keys.get("ae_end")]
        proposal.ask_which(
            f"Which column of '{sheet.name}' holds the date of onset? With none, every event counts, whatever the "
            "cut-off.",
            "ae_onset",
            [*dates, ""],
        )
    for role in EVENT_FLAGS:
        _ask_about_values(proposal, sheet, role)
    if sheet is patients:
        proposal.reserved.update(set(names) - {keys.get("id")})
    return sheet


def _onset_in_days(proposal: Proposal, sheet: Sheet, names: list[str]) -> str:
    """The column of study days that was chosen for the onset or, with no choice made, that seems to hold it."""
    if "ae_onset" in proposal.keys:
        likely = [name for name in names if name == proposal.keys["ae_onset"]]
    else:
        likely = [name for name in names if matches(ONSET_DAY, name)]
    for name in likely:
        numbers = [re.fullmatch(r"-?\d{1,4}", text) for text in sheet.columns[name].filled[:60]]
        if numbers and all(numbers) and not is_dates(sheet, name):
            return name
    return ""


def _form_columns(proposal: Proposal, sheet: Sheet) -> list[str]:
    """The fields of REDCap's repeating form of adverse events, if it has one with a term."""
    instrument = column_like(sheet, INSTRUMENT)
    if not instrument:
        return []
    repeats = ~sheet.columns[instrument].blank
    repeating = [name for name, cells in sheet.columns.items() if cells.blank[~repeats].all()]
    wanted = proposal.keys.get("ae_term")
    terms = [name for name in repeating if wanted and key(name) == key(wanted)]
    terms = terms or best_names(EVENT_ROLES["ae_term"].patterns, repeating)
    if not terms or not (rows := form_rows(sheet, terms[0])).any():
        return []
    forms = sheet.columns[instrument].take(rows).texts
    if not (
        wanted
        or matches(vocabulary.ADVERSE_EVENT, terms[0])
        or any(matches(EVENT_SHEET, each) for each in forms)
    ):
        return []
    return [name for name in repeating if sheet.columns[name].blank[~rows].all() and name != instrument]


def _choose(proposal: Proposal, sheet: Sheet, names: list[str], role: str, about: SafetyRole) -> None:
    """The plan's column, or the one whose name says so. A column with no values gives way to one that has some."""
    keys = proposal.keys
    taken = columns_of(keys, ("ignore", *EVENT_ROLES, *DISPOSITION_ROLES))
    free = [name for name in names if name not in taken and (not about.is_date or is_dates(sheet, name))]
    found = best_names(about.patterns, [name for name in free if len(sheet.columns[name].filled)])
    found = found or best_names(about.patterns, free)
    if wanted := keys.get(role):
        if spelt := [name for name in sheet.columns if key(name) == key(wanted)]:
            keys[role] = wanted if wanted in spelt else spelt[0]
        else:
            proposal.ask_which(
                f"The plan takes {about.description} from '{wanted}', but '{sheet.name}' has no such column. Which "
                "is it now?",
                role,
                [*found, ""],
            )
    elif role not in keys and len(found) > 1:
        proposal.ask_which(f"Which of {quoted(found)} holds {about.description}?", role, found)
    elif role not in keys and found:
        keys[role] = found[0]
    if keys.get(role) in sheet.repeated:
        proposal.refuse(sheet, "Two columns have this name. Rename or delete one of them.", keys[role])


def _ask_about_values(proposal: Proposal, sheet: Sheet, role: str) -> None:
    """Codes such as 1 to 5 need the user's word. A stray value is left for the checks to name by cell."""
    name = proposal.keys.get(role)
    if not name or f"{role}_values" in proposal.keys:
        return
    cells = sheet.columns[name]
    verdicts = {text: EVENT_FLAGS[role].verdict(text, name) for text in cells.filled[:MAX_CODES]}
    codes = [text for text, verdict in verdicts.items() if verdict is None and text.isdigit()]
    if codes:
        values = sorted(text for text in verdicts if text.isdigit())
        proposal.ask_which(
            f"Which values of '{name}' mean yes, for {EVENT_ROLES[role].description}? It holds {quoted(values)}.",
            f"{role}_values",
            [*([value] for value in values), *(values[at:] for at in range(1, len(values))), []],
        )


def propose_disposition(proposal: Proposal, sheet: Sheet, has_events: bool) -> None:
    """Only beside adverse events or reasons for stopping, or where the plan names one of these roles."""
    keys = proposal.keys
    names = [name for name in sheet.columns if name not in proposal.reserved and name != keys.get("arm")]
    free = [name for name in names if name not in keys.get("ignore", ())]
    has_reasons = any(
        len(sheet.columns[name].filled)
        for role in ("treatment_reason", "study_reason")
        if role not in keys
        for name in best_names(DISPOSITION_ROLES[role].patterns, free)
    )
    if not (has_events or has_reasons or columns_of(keys, tuple(DISPOSITION_ROLES))):
        return
    for role, about in DISPOSITION_ROLES.items():
        _choose(proposal, sheet, names, role, about)
    roles = ("first_dose", "last_dose", "study_end", "treatment_reason", "study_reason", "death_cause")
    proposal.reserved.update(columns_of(keys, roles))


def propose_bare_adsl(proposal: Proposal, adsl: Sheet, adtte: Sheet | None) -> None:
    """A safety transfer's ADSL may have no survival columns. Its dose and study dates then stand in."""
    keys, note = proposal.keys, proposal.findings.note
    if not is_adsl(adsl) or (adtte and not _only_safety_parameters(adtte)):
        return
    for role, pattern, what in (
        ("entry", "trtsdt", "Entry"),
        ("last_contact", "eosdt|rfendt", "The last contact"),
    ):
        usual = best_names(vocabulary.ROLES[role], list(adsl.columns))
        if role not in keys and not keys.get("time") and not usual and (name := column_like(adsl, pattern)):
            keys[role] = name
            note(f"{what} is taken from '{name}', as ADSL has no other date for it.")
    if adtte:
        flag = column_like(adsl, "dthfl")
        if flag and not best_names(vocabulary.ROLES["death"], list(adsl.columns)):
            keys.setdefault("status", flag)
        keys.setdefault("relapse_parameters", [])
        note("ADTTE has only times to adverse events, which are not taken for relapses.")
    elif not column_like(adsl, f"{vocabulary.RELAPSE_WORD}|{vocabulary.RELAPSE_TIME}"):
        keys.setdefault("relapses", [])


def _only_safety_parameters(sheet: Sheet) -> bool:
    label = column_like(sheet, "param") if is_adtte(sheet) else ""
    return bool(label) and all(matches(SAFETY_PARAMETER, text) for text in sheet.columns[label].filled)


def safety_dates(proposal: Proposal, patients: Sheet, events: Sheet | None) -> list[tuple[Sheet, str]]:
    """They share the other dates' order of day and month."""
    dates = [(patients, name) for name in columns_of(proposal.keys, ("first_dose", "last_dose", "study_end"))]
    if events:
        dates += [(events, name) for name in columns_of(proposal.keys, ("ae_onset", "ae_end"))]
    return [(sheet, name) for sheet, name in dates if is_dates(sheet, name)]
