"""The roles that say who died: a date, a status, or both."""

import numpy as np
from numpy.typing import NDArray

from trialtool.importing import vocabulary
from trialtool.importing.files.sheets import Sheet
from trialtool.importing.problems import Answer
from trialtool.importing.roles.proposal import Proposal
from trialtool.importing.roles.rivals import share_labels
from trialtool.importing.roles.suitability import is_dates
from trialtool.importing.values.cells import Cells
from trialtool.importing.values.indicators import DEATH, MOST_STATES
from trialtool.importing.vocabulary import DOUBTFUL, ROLES, meaning, says_alive, says_dead
from trialtool.support.arrays import Bools
from trialtool.support.names import best_names, is_number, matches
from trialtool.support.words import quoted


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
    if "status" in keys:
        named = candidates = [keys["status"]]
    else:
        candidates = proposal.candidates(sheet, "status")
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
    one_is_dead, code = _one_is_dead(name), None
    if one_is_dead is not None and "2" not in map(meaning, values):
        code = "yes" if one_is_dead else "no"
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
