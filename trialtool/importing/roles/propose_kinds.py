"""A table, a form or an indicator may hold other events too. Which column, if any, says that one is a relapse?"""

import numpy as np
import pandas as pd

from trialtool.importing import vocabulary
from trialtool.importing.files.sheets import Sheet
from trialtool.importing.roles.proposal import Proposal
from trialtool.importing.roles.propose_adam import by_patient
from trialtool.importing.roles.rivals import differing
from trialtool.importing.vocabulary import meaning, says_dead, says_relapse
from trialtool.support.arrays import Bools, Texts
from trialtool.support.names import best_names, is_number, matches
from trialtool.support.words import quoted

_MOST_KINDS = 10


def kind_in_table(proposal: Proposal, patients: Sheet, table: Sheet) -> None:
    keys = proposal.keys
    (time,), identifier = keys["relapses"], keys["relapse_id"]
    names = [
        name
        for name in proposal.candidates(table, "relapse_status", unused_only=False)
        if name not in (time, identifier) and not _is_copied(proposal, patients, table, name)
    ]
    if matches(vocabulary.RELAPSE_TIME, time):
        names = [name for name in names if not _describes(name, table.columns[name].filled)]
    _choose(proposal, table, *_kinds(table, identifier, names))


def kind_on_form(proposal: Proposal, sheet: Sheet, time: str) -> None:
    rows = ~sheet.columns[time].blank
    _choose(proposal, sheet, *_kinds_beside(proposal, sheet, rows, time))


def kind_of_interval(proposal: Proposal, sheet: Sheet, indicator: str) -> None:
    proposal.keys["relapse_status"] = [indicator]
    rows = sheet.columns[indicator].where(lambda text: meaning(text) == "yes")
    certain, possible = _kinds_beside(proposal, sheet, rows, indicator)
    if names := certain + possible:
        text = f"Does {quoted(names)} say which events are relapses, or is every event in '{indicator}' one?"
        proposal.ask_which(text, "relapse_status", [[indicator], *([name] for name in names)])


def _choose(proposal: Proposal, sheet: Sheet, certain: list[str], possible: list[str]) -> None:
    if len(certain) == 1 and not possible:
        proposal.keys["relapse_status"] = certain
    elif names := certain + possible:
        text = f"Does {quoted(names)} in '{sheet.name}' say which rows are relapses? Name none if all of them are."
        proposal.ask_which(text, "relapse_status", [*([name] for name in names), []])


def _kinds_beside(proposal: Proposal, sheet: Sheet, rows: Bools, marker: str) -> tuple[list[str], list[str]]:
    """Among the columns that vary on the rows of events, and on the others have one value or their own.

    Where the column that marks those rows is named for relapses, mere codes are taken to describe them.
    """
    identifier, names = proposal.keys["id"], []
    are_relapses = matches(f"{vocabulary.RELAPSE_TIME}|{vocabulary.RELAPSE_FLAG}", marker)
    for name in proposal.candidates(sheet, "relapse_status"):
        if best_names(vocabulary.ROLES["status"][:1], [name]) or not varies(sheet, identifier, name):
            continue
        beside, elsewhere = ({*sheet.columns[name].take(each).filled} for each in (rows, ~rows))
        kinds = {text for text in beside if not says_dead(text)}
        is_of_events = len(kinds) > 1 and (len(elsewhere) <= 1 or not kinds & elsewhere)
        if is_of_events and (not are_relapses or _is_named(name) or any(map(_is_other_event, kinds))):
            names.append(name)
    return _kinds(sheet.take(rows), identifier, names) if names else ([], [])


def varies(sheet: Sheet, identifier: str, name: str) -> bool:
    """Whether any patient's rows differ in this column."""
    ids, cells = sheet.columns[identifier], sheet.columns[name]
    return len(np.unique(ids.codes.astype(np.int64) * len(cells.texts) + cells.codes)) > len(ids.texts)


def _kinds(events: Sheet, identifier: str, names: list[str]) -> tuple[list[str], list[str]]:
    """The columns whose name or words say that they give each event's kind, and those whose codes could."""
    certain, possible = [], []
    for name in names:
        values = events.columns[name].filled
        are_sites = len(values) and all(matches(vocabulary.RELAPSE_SITE, text) for text in values)
        are_measurements = len(values) >= _MOST_KINDS and all(map(is_number, values))
        if are_sites or are_measurements or _numbers_rows(events, identifier, name):
            continue
        if _is_named(name) or (any(map(says_relapse, values)) and not _describes(name, values)):
            certain.append(name)
        # A name can vouch for words, but a code can stand for anything.
        elif len(values) > 1 and (_are_codes(values) or not _describes(name, values)):
            possible.append(name)
    return certain, possible


def _is_named(name: str) -> bool:
    return matches(f"{vocabulary.EVENT_KIND}|{vocabulary.RELAPSE_FLAG}", name)


def _describes(name: str, values: Texts) -> bool:
    return matches(vocabulary.RELAPSE_DETAIL, name) and not any(map(_is_other_event, values))


def _are_codes(values: Texts) -> bool:
    return len(values) < _MOST_KINDS and all(
        len(text) <= 3 or meaning(text) in ("yes", "no") for text in values
    )


def _is_copied(proposal: Proposal, patients: Sheet, table: Sheet, name: str) -> bool:
    """Whether a column only repeats what the table of patients says of each."""
    if name not in patients.columns:
        return False
    cells, has_two = by_patient(proposal, patients, table, name)
    return not has_two and not differing(patients, patients.columns[name], cells).any()


def _is_other_event(value: str) -> bool:
    return says_dead(value) or matches(vocabulary.OTHER_EVENT, value)


def _numbers_rows(table: Sheet, identifier: str, name: str) -> bool:
    """Whether a column counts each patient's rows: 1, 2, 3."""
    cells = table.columns[name]
    if not len(table) or not all(text.isdecimal() for text in cells.texts):
        return False
    numbers = pd.Series(cells.texts.astype(np.float64)[cells.codes])
    return bool((numbers == numbers.groupby(table.columns[identifier].codes).rank(method="first")).all())
