"""Which sheet holds the patients, which the relapses, and in what layout."""

from trialtool.importing import vocabulary
from trialtool.importing.files.reading import Transfer
from trialtool.importing.files.sheets import Sheet
from trialtool.importing.roles.proposal import Proposal
from trialtool.importing.roles.suitability import column_like, is_dates, suits
from trialtool.importing.vocabulary import ROLES
from trialtool.support.names import best_names, key, matches
from trialtool.support.words import quoted

INSTRUMENT = "(redcap)?repeatinstrument"
EVENT = "(redcap)?eventname"


def is_adtte(sheet: Sheet) -> bool:
    return bool(column_like(sheet, "paramcd") and column_like(sheet, "cnsr"))


def is_adverse_events(sheet: Sheet) -> bool:
    """A table of patients may have a column on adverse events, but it also has their follow-up."""
    if is_adtte(sheet) or not column_like(sheet, vocabulary.ADVERSE_EVENT):
        return False
    if column_like(sheet, "aeterm|aedecod"):
        return True
    followed = any(_named(sheet, role) for role in ("last_contact", "death"))
    return not followed and not (_named(sheet, "status") and (_named(sheet, "time") or _named(sheet, "stop")))


def _named(sheet: Sheet, role: str) -> list[str]:
    return [name for name in best_names(ROLES[role], list(sheet.columns)) if suits(sheet, name, role)]


def _patient_score(sheet: Sheet) -> int:
    """How like a table of patients a sheet is: a point for each role that it names, and two for being ADSL."""
    if is_adverse_events(sheet):
        return -1
    if is_adtte(sheet):
        return 1
    roles = ("id", "arm", "entry", "last_contact", "time", "stop", "death", "status")
    score = len([role for role in roles if _named(sheet, role)])
    return score + 2 if is_adsl(sheet) else score


def is_adsl(sheet: Sheet) -> bool:
    """Other ADaM tables copy its columns, but have parameters or sequence numbers too."""
    if column_like(sheet, "paramcd|[a-z]{1,2}seq"):
        return False
    return bool(column_like(sheet, "usubjid") and column_like(sheet, "trt01[pa]|randdt"))


def _given(proposal: Proposal, role: str, sheets: list[Sheet]) -> Sheet | None:
    """The plan's sheet. If it has gone, the choice is made afresh, and asked about if there is one to make."""
    wanted = proposal.keys.get(role)
    if not wanted:
        return None
    found = [sheet for sheet in sheets if sheet.name == wanted] or [
        sheet for sheet in sheets if key(sheet.name) == key(wanted)
    ]
    if not found:
        if role == "sheet":
            guess = max(sheets, key=_patient_score, default=None)
        else:
            guess = next(iter([*filter(_is_relapses, sheets), *sheets]), None)
        if len(sheets) != 1 or not sheets[0].separator:
            text = f"The plan names the sheet '{wanted}', which is not there. Which is it now?"
            proposal.ask_which(text, role, [guess.name if guess else "", *(sheet.name for sheet in sheets)])
        return guess
    return found[0]


def patient_sheet(proposal: Proposal, transfer: Transfer) -> Sheet:
    sheets = list(transfer.sheets)
    if chosen := _given(proposal, "sheet", sheets):
        return chosen
    if len(sheets) == 1:
        return sheets[0]
    score = {sheet: _patient_score(sheet) for sheet in sheets}
    best = max(sheets, key=lambda sheet: (score[sheet], len(sheet) > 0))
    rivals = [
        sheet.name
        for sheet in sheets
        if len(sheet)
        and score[sheet] >= max(3, score[best] - 1)
        and not _is_named_for_relapses(sheet)
        and (is_adsl(sheet) or not is_adsl(best))
    ]
    if len(rivals) > 1:
        text = f"Which of {quoted(rivals)} holds the patients? All must be in one."
        proposal.ask_which(text, "sheet", [best.name, *rivals])
    return best


def _is_named_for_relapses(sheet: Sheet) -> bool:
    return is_adtte(sheet) or matches(vocabulary.RELAPSE_WORD, sheet.name)


def _is_relapses(sheet: Sheet) -> bool:
    if _is_named_for_relapses(sheet):
        return True
    if not _named(sheet, "id"):
        return False
    if column_like(sheet, vocabulary.RELAPSE_TIME):
        return True
    id_and_time = len(sheet.columns) == 2 and bool(column_like(sheet, vocabulary.PLAIN_TIME))
    return id_and_time and not matches(vocabulary.OTHER_SHEET, sheet.name)


def _is_only_adverse_events(sheet: Sheet) -> bool:
    return is_adverse_events(sheet) and not column_like(sheet, vocabulary.RELAPSE_TIME)


def _is_bare_events(sheet: Sheet) -> bool:
    """Ids and times, with nothing in its name or its columns to say that they are of something else."""
    if matches(vocabulary.OTHER_SHEET, sheet.name) or column_like(sheet, vocabulary.OTHER_RECORD):
        return False
    return len(sheet.columns) == 2 or bool(column_like(sheet, vocabulary.PLAIN_TIME))


def _has_ids_and_times(sheet: Sheet, patients: Sheet) -> bool:
    if not (_named(sheet, "id") or sheet.columns.keys() & patients.columns.keys()):
        return False
    return any(is_dates(sheet, name) or matches(vocabulary.PLAIN_TIME, name) for name in sheet.columns)


def relapse_sheet(proposal: Proposal, transfer: Transfer, patients: Sheet) -> Sheet | None:
    others = [sheet for sheet in transfer.sheets if sheet is not patients]
    if "relapse_sheet" in proposal.keys:
        chosen = _given(proposal, "relapse_sheet", others)
        if chosen and _is_only_adverse_events(chosen):
            proposal.refuse(chosen, "These are adverse events, not relapses. Choose another sheet, or none.")
        return chosen
    others = [sheet for sheet in others if not _is_only_adverse_events(sheet)]
    if is_adtte(patients):
        return None
    second = [sheet for sheet in others if sheet.file != patients.file]
    likely = list(filter(is_adtte, others)) or list(filter(_is_relapses, second or others))
    if not likely and len(second) == 1 and _is_bare_events(second[0]):
        likely = second
    likely = [sheet for sheet in likely if len(sheet)] or likely[:1]
    if len(likely) == 1:
        return likely[0] if len(likely[0]) or "relapse_id" in proposal.keys else None
    if not likely and not second and column_like(patients, vocabulary.RELAPSE_TIME):
        return None
    possible = likely or second or [sheet for sheet in others if _has_ids_and_times(sheet, patients)]
    if not possible:
        return None
    guess = next((sheet for sheet in possible if not matches(vocabulary.OTHER_SHEET, sheet.name)), None)
    names = [sheet.name for sheet in possible]
    text = f"Are the relapses in {quoted(names)}? Name the sheet, or none."
    proposal.ask_which(text, "relapse_sheet", [guess.name if guess else "", *names, ""])
    return guess


def layout(patients: Sheet, relapses: Sheet | None, keys: dict[str, object]) -> str:
    if is_adtte(relapses or patients):
        return "adam"
    if keys.get("endpoint"):
        return "endpoints"
    if column_like(patients, f"{INSTRUMENT}|{EVENT}"):
        return "redcap"
    stop = _named(patients, "stop")
    has_intervals = bool(stop and _named(patients, "start"))
    has_other_end = keys.get("last_contact") or keys.get("time")
    # Beside a last contact, dates called start and stop are more likely those of treatment.
    if has_intervals and _named(patients, "last_contact") and is_dates(patients, stop[0]):
        has_intervals = False
    return "start-stop" if keys.get("stop") or (has_intervals and not has_other_end) else "patients"
