"""The roles that group the patients: the arm, the centre and the analysis population."""

from collections.abc import Iterable

import numpy as np

from trialtool.importing import vocabulary
from trialtool.importing.files.sheets import Sheet
from trialtool.importing.roles.proposal import Proposal
from trialtool.importing.roles.rivals import share_alike, share_labels
from trialtool.importing.values.indicators import MAX_CODES, POPULATION
from trialtool.importing.vocabulary import ROLES, meaning
from trialtool.support.names import best_names, matches, words
from trialtool.support.words import quoted


def propose_groups(proposal: Proposal, sheet: Sheet) -> None:
    keys = proposal.keys
    if "arm" not in keys:
        _propose_arm(proposal, sheet)
    centres = best_names(ROLES["centre"], proposal.candidates(sheet, "centre"))
    proposal.choose(sheet, "centre", centres[:1])
    if not proposal.choose(sheet, "population") and "population" not in keys:
        flags = [
            name
            for name in proposal.candidates(sheet, "population")
            if matches(vocabulary.OTHER_POPULATION, name) and _leaves_out(sheet, keys["id"], name)
        ]
        if flags:
            text = f"There is no intention-to-treat flag. Is the analysis limited to the patients of {quoted(flags)}?"
            proposal.ask_which(text, "population", [*flags, ""])
    if population := keys.get("population"):
        proposal.sort_indicator(POPULATION, sheet, [population], True)


def _leaves_out(sheet: Sheet, identifier: str, name: str) -> bool:
    """By a no, or by a blank where others have a yes."""
    cells = sheet.columns[name]
    meanings, yes = {*map(meaning, cells.filled)}, cells.where(lambda text: meaning(text) == "yes")
    return "no" in meanings or (
        meanings == {"yes"} and not np.bincount(sheet.columns[identifier].codes, yes).all()
    )


def _propose_arm(proposal: Proposal, sheet: Sheet) -> None:
    candidates = proposal.candidates(sheet, "arm")
    suspects = [name for name in candidates if may_be_arm(sheet, name)]
    named = best_names(ROLES["arm"], candidates)
    if not named and len(suspects) == 1 and _has_control(sheet.columns[suspects[0]].filled):
        named = [name for name in suspects if not matches(vocabulary.ACTUAL_ARM, name)]
    if named:
        rivals = [name for name in candidates if name != named[0] and _rivals_arm(sheet, named, name)]
        if rivals:
            text = f"Which of {quoted([named[0], *rivals])} is the arm as randomised? They differ."
            proposal.ask_which(text, "arm", [named[0], *rivals])
        else:
            proposal.keys["arm"] = named[0]
    elif suspects:
        text = (
            f"Is {quoted(suspects)} the arm as randomised? For blinded data, say that there is no arm column."
        )
        proposal.ask_which(text, "arm", [*suspects, ""])
    else:  # one that is named for the arm is read whatever it holds, so that its faults are reported
        columns = [name for name in sheet.columns if name not in proposal.keys.get("ignore", ())]
        if named := best_names(ROLES["arm"], columns):
            proposal.keys["arm"] = named[0]


def _rivals_arm(sheet: Sheet, named: list[str], name: str) -> bool:
    """Whether a column could as well be the arm as the first of those `named` for it, and says otherwise."""
    arm, cells = sheet.columns[named[0]], sheet.columns[name]
    if name in named:
        return share_alike(sheet, arm, cells) < 1
    if matches(vocabulary.ACTUAL_ARM, name):
        return False
    if matches(vocabulary.PLANNED_ARM, named[0]) and not matches(f"{vocabulary.PLANNED_ARM}|arm", name):
        return False
    if share_labels(arm, cells) and not words(name) & vocabulary.NOT_ARM_WORDS:
        return share_alike(sheet, arm, cells) < 1
    is_like = share_labels(arm, cells) or may_be_arm(sheet, name)
    return is_like and len(sheet) > 20 and 0.8 <= share_alike(sheet, arm, cells) < 1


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
