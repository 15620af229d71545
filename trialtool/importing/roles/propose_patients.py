"""The roles in the table of patients."""

from collections.abc import Iterable

import numpy as np

from trialtool.importing import vocabulary
from trialtool.importing.files.sheets import Sheet
from trialtool.importing.roles.proposal import Proposal, is_dates
from trialtool.importing.values.indicators import DEATH, MAX_CODES, POPULATION
from trialtool.importing.vocabulary import DOUBTFUL, ROLES, meaning
from trialtool.support.names import best_names, matches, words


def propose_follow_up(proposal: Proposal, sheet: Sheet) -> None:
    keys = proposal.keys
    entry = proposal.choose(sheet, "entry")
    if keys["layout"] == "start-stop":
        for role in ("start", "stop"):
            proposal.choose(sheet, role)
            proposal.require(sheet, role)
    elif keys["layout"] == "adam":
        proposal.choose(sheet, "last_contact")
    else:
        timed = best_names(ROLES["time"], proposal.candidates(sheet, "time"))
        if not keys.get("time") and (entry or not timed):
            proposal.choose(sheet, "last_contact")
        if not keys.get("last_contact"):
            whole = [name for name in timed if not sheet.columns[name].blank.any()]
            proposal.choose(sheet, "time", whole or timed)
        if not keys.get("time"):
            proposal.require(sheet, "last_contact", ', or the length of follow-up as time = "COLUMN"')
            proposal.require(sheet, "entry")
    proposal.choose(sheet, "relapse_end")


def propose_death(proposal: Proposal, sheet: Sheet) -> None:
    keys, candidates = proposal.keys, proposal.candidates(sheet, "death")
    found = best_names(ROLES["death"], candidates) or [
        name
        for name in candidates
        if (
            matches(vocabulary.DEATH_WORD, name) and len(sheet.columns[name].filled) and is_dates(sheet, name)
        )
        or (keys.get("time") and matches(vocabulary.DEATH_TIME, name))
    ]
    death = proposal.choose(sheet, "death", found)
    if death and "status" not in keys:
        _status_beside_dates(proposal, sheet, death)
    elif keys["layout"] != "adam":
        proposal.choose(sheet, "status")
    if status := keys.get("status"):
        proposal.sort_indicator(DEATH, sheet, [status], _one_is_dead(status))
    elif not death and keys["layout"] != "adam":
        guess = best_names(DOUBTFUL["death"], proposal.candidates(sheet, "status"))
        if guess and "status" not in keys and not sheet.columns[guess[0]].dated:
            proposal.ask(f"Does '{guess[0]}' say whether the patient died?", status=guess[0])
            proposal.sort_indicator(DEATH, sheet, guess[:1], None)
        else:
            proposal.require(sheet, "death", ', or whether the patient died as status = "COLUMN"')


def _one_is_dead(name: str) -> bool | None:
    if matches(ROLES["status"][0], name):
        return True
    return False if matches("(is)?alive|cnsr", name) else None


def _status_beside_dates(proposal: Proposal, sheet: Sheet, death: str) -> None:
    """Beside a date of death, a status serves only to find deaths whose date is missing."""
    dated = ~sheet.columns[death].blank
    for name in best_names(ROLES["status"], proposal.candidates(sheet, "status")):
        cells = sheet.columns[name]
        meanings = np.array([meaning(text) for text in cells.texts], object)
        dead = {"dead", "yes"} if _one_is_dead(name) else {"dead"}
        coded = len(cells.filled) > 1 and not matches(ROLES["status"][-1], name)
        for candidate in set(meanings[~cells.missing]) if coded else ():
            having = (meanings == candidate)[cells.codes]
            mostly_agree = (having & dated).sum() > 0.7 * (having | dated).sum()
            contradicted = (dated & ~having & ~cells.blank).any()
            if mostly_agree and not contradicted:
                dead.add(candidate)
        if dead & set(meanings):
            proposal.keys["status"] = name
            proposal.keys.setdefault("dead", [text for text in cells.filled if meaning(text) in dead])
            taken = set(map(meaning, proposal.keys["dead"]))
            proposal.keys.setdefault("alive", [text for text in cells.filled if meaning(text) not in taken])
            return


def propose_groups(proposal: Proposal, sheet: Sheet) -> None:
    """The arm, the centre and the analysis population."""
    if not proposal.choose(sheet, "arm") and "arm" not in proposal.keys:
        suspects = [name for name in proposal.candidates(sheet, "arm") if may_be_arm(sheet, name)]
        if len(suspects) == 1 and _has_control(sheet.columns[suspects[0]].filled):
            proposal.keys["arm"] = suspects[0]
        elif suspects:
            proposal.ask(
                f"Is '{suspects[0]}' the randomised arm? For blinded data, say that there is no arm column "
                '(arm = "").',
                arm=suspects[0],
            )
        elif named := best_names(ROLES["arm"], list(sheet.columns)):
            proposal.keys["arm"] = named[0]
    centres = best_names(ROLES["centre"], proposal.candidates(sheet, "centre"))
    proposal.choose(sheet, "centre", centres[:1])
    if population := proposal.choose(sheet, "population"):
        proposal.sort_indicator(POPULATION, sheet, [population], True)


def may_be_arm(sheet: Sheet, name: str) -> bool:
    values, parts = sheet.columns[name].filled, words(name)
    if not 2 <= len(values) <= MAX_CODES or sheet.columns[name].dated or parts & vocabulary.NOT_ARM_WORDS:
        return False
    return bool(
        parts & vocabulary.ARM_WORDS
        or matches(vocabulary.ANOTHER_ARM, name)
        or any(matches(vocabulary.ARM_VALUE, value) for value in values)
    )


def _has_control(arms: Iterable[str]) -> bool:
    return any(matches(vocabulary.CONTROL_VALUE, name) for name in arms)
