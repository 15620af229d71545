"""The roles in the table of patients."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from trialtool.importing import vocabulary
from trialtool.importing.files.sheets import Sheet
from trialtool.importing.problems import Answer
from trialtool.importing.roles.proposal import Proposal, is_dates
from trialtool.importing.roles.propose_adam import propose_parameters
from trialtool.importing.roles.rivals import share_alike, share_labels
from trialtool.importing.values.cells import Cells
from trialtool.importing.values.indicators import DEATH, MAX_CODES, MOST_STATES, POPULATION
from trialtool.importing.vocabulary import DOUBTFUL, ROLES, meaning, says_alive, says_dead
from trialtool.support.arrays import Bools
from trialtool.support.names import best_names, is_number, matches, words
from trialtool.support.words import quoted

REDCAP_ARM = "redcap_arm"  # the arm in the name of each event
_MOST_ENDPOINTS = 8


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
            # A time to death that only the dead have leaves the follow-up of the living to another column.
            deaths = [
                name
                for name in timed
                if matches(vocabulary.DEATH_TIME, name) and sheet.columns[name].blank.any()
            ]
            timed = [name for name in timed if name not in deaths] or timed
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
    if death and ("status" not in keys or (keys["status"] and "dead" not in keys)):
        _status_beside_dates(proposal, sheet, death)
    elif keys["layout"] != "adam":
        proposal.choose(sheet, "status")
    if status := keys.get("status"):
        proposal.sort_indicator(DEATH, sheet, [status], _one_is_dead(status))
    elif not death and keys["layout"] != "adam":
        guess = best_names(DOUBTFUL["death"], proposal.candidates(sheet, "status"))
        if guess and "status" not in keys and not sheet.columns[guess[0]].dated:
            proposal.ask_which(f"Which column says who died? It may be {quoted(guess)}.", "status", guess)
            proposal.sort_indicator(DEATH, sheet, guess[:1], None)
        else:
            proposal.require(sheet, "death", ', or whether the patient died as status = "COLUMN"')


def _one_is_dead(name: str) -> bool | None:
    if matches(ROLES["status"][0], name):
        return True
    return False if matches("(is)?alive|cnsr", name) else None


def _status_beside_dates(proposal: Proposal, sheet: Sheet, death: str) -> None:
    """Beside a date of death, a status finds deaths with no date, and dates that are not of a death.

    One that is not plainly the status is left with no role, to be set against the deaths once they are read.
    """
    keys, owner = proposal.keys, sheet.columns[proposal.keys["id"]].codes
    dated = (np.bincount(owner, ~sheet.columns[death].blank) > 0)[owner]
    named = candidates = [keys["status"]] if "status" in keys else proposal.candidates(sheet, "status")
    if "status" not in keys:
        named = [name for pattern in ROLES["status"] for name in candidates if matches(pattern, name)]
    varied = [name for name in named if len({*map(meaning, sheet.columns[name].filled)}) > 1]
    if dated.mean() > 0.9:
        others = [name for name in candidates if len(sheet) > 20 and _may_be_status(sheet, name)]
        if _dated_for_all(proposal, sheet, dated, list(dict.fromkeys(varied + others))):
            return
    for name in named:
        cells, dead = sheet.columns[name], _said_dead(sheet, name)
        if name in varied and not matches(ROLES["status"][-1], name):
            if "dead" in keys:
                dead = [text for text in cells.filled if meaning(text) in map(meaning, keys["dead"])]
            if not dead and (dead := _codes_of_the_dated(cells, owner, dated)):
                others = sorted(text for text in cells.filled if text not in dead)
                if len({*map(meaning, others)}) > 1 and all(map(is_number, others)):
                    proposal.ask(
                        f"Which values of '{name}' mean death? Nobody with {quoted(others)} has a date of death.",
                        *(
                            _status_answer(sheet, name, dead + more)
                            for more in ([], *([each] for each in others))
                        ),
                    )
                    return
        if dead:
            for key, value in _status_answer(sheet, name, list(keys.get("dead", dead))).items():
                keys.setdefault(key, value)
            return


def _dated_for_all(proposal: Proposal, sheet: Sheet, dated: Bools, names: list[str]) -> bool:
    """Where everyone has a date of death, any column of codes may say who died. Returns whether there is one."""
    names = [
        name
        for name in names
        if (dated[~sheet.columns[name].blank].all() or _dates_settle_no_code(sheet, name, dated))
        and not all(map(says_dead, sheet.columns[name].filled))  # the dead differ in their cause of death too
    ]
    named = best_names(ROLES["status"][:2], names) or names
    if len(named) == 1 and "dead" in proposal.keys:
        proposal.keys["status"] = named[0]
    elif names:
        choices = [
            _status_answer(sheet, name, dead)
            for name in named
            for dead in [
                _said_dead(sheet, name),
                *([text] for text in sorted(sheet.columns[name].filled)[::-1]),
            ]
            if dead
        ]
        death, who = proposal.keys["death"], "Every" if dated.all() else "Nearly every"
        text = (
            f"{who} patient has a value in '{death}'. Does {quoted(named)} say who died, and by which values?"
        )
        proposal.ask(text, *choices, {"status": ""})
    return bool(names)


def _dates_settle_no_code(sheet: Sheet, name: str, dated: Bools) -> bool:
    """Of a column that is named for the status: whether most patients have a date of death, whatever their code."""
    if not best_names(ROLES["status"][:2], [name]) or _said_dead(sheet, name):
        return False
    cells = sheet.columns[name]
    return bool((np.bincount(cells.codes, dated) / np.bincount(cells.codes) > 0.5)[~cells.missing].all())


def _codes_of_the_dated(cells: Cells, owner: NDArray[np.int32], dated: Bools) -> list[str]:
    """The codes that the dates show to be deaths, if they mark everyone with a date and few others."""
    share = np.bincount(cells.codes, dated) / np.bincount(cells.codes)
    dead = (share > 0.5) & ~cells.missing
    said, recorded = ((np.bincount(owner, rows) > 0)[owner] for rows in (dead[cells.codes], ~cells.blank))
    if (dated & recorded & ~said).any() or (said & dated).sum() <= 0.7 * (said | dated).sum():
        return []
    return list(cells.texts[dead])


def _said_dead(sheet: Sheet, name: str) -> list[str]:
    """The values that mean death in words, or by the column's name."""
    values = sheet.columns[name].filled
    code = {True: "yes", False: "no", None: None}[_one_is_dead(name)]
    if "2" in map(meaning, values):
        code = None
    return [text for text in values if says_dead(text) or meaning(text) == code]


def _status_answer(sheet: Sheet, name: str, dead: list[str]) -> Answer:
    taken = set(map(meaning, dead))
    alive = [text for text in sheet.columns[name].filled if meaning(text) not in taken]
    return {"status": name, "dead": dead, "alive": alive}


def _may_be_status(sheet: Sheet, name: str) -> bool:
    values = sheet.columns[name].filled
    codes = {*map(meaning, values)}
    arms = best_names(ROLES["arm"], list(sheet.columns))
    if (
        len(codes) + sheet.columns[name].blank.any() < 2
        or name in arms
        or any(share_labels(sheet.columns[arm], sheet.columns[name]) for arm in arms)
    ):
        return False
    if any(map(says_dead, values)) or any(map(says_alive, values)):
        return True
    return len(codes) <= MOST_STATES and not matches("sex|gender", name)


def propose_endpoint(proposal: Proposal, sheet: Sheet) -> None:
    """A row for each patient and endpoint, where one column tells a patient's rows apart."""
    keys, ids = proposal.keys, sheet.columns[proposal.keys["id"]]
    if "endpoint" not in keys and keys.get("status") and len(sheet) >= 1.5 * len(ids.texts):
        found = [
            name
            for name in proposal.candidates(sheet, "endpoint")
            if 2 <= len(sheet.columns[name].texts) <= _MOST_ENDPOINTS
            and len(np.unique(ids.codes.astype(np.int64) * _MOST_ENDPOINTS + sheet.columns[name].codes))
            == len(sheet)
        ]
        if found and len(ids.texts) > 1:
            proposal.choose(sheet, "endpoint", found)
    if keys.get("endpoint"):
        keys["layout"] = "endpoints"
        propose_parameters(proposal, sheet, keys["endpoint"])
    elif keys["layout"] == "endpoints":
        proposal.require(sheet, "endpoint")


def propose_groups(proposal: Proposal, sheet: Sheet) -> None:
    """The arm, the centre and the analysis population."""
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
    elif named := best_names(
        ROLES["arm"], [name for name in sheet.columns if name not in proposal.keys.get("ignore", ())]
    ):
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
