"""CDISC ADaM: the parameters, flags and origin to analyse, and what ADTTE says that ADSL does not."""

import re

import numpy as np
import pandas as pd

from trialtool.importing import vocabulary
from trialtool.importing.files.sheets import Sheet
from trialtool.importing.roles.adtte import (
    RECORD_FLAG,
    adam_column,
    analysed_rows,
    flagged_rows,
    is_composite,
    origin_column,
    parameter_labels,
    qualifiers_of,
    rows_of,
    time_column,
)
from trialtool.importing.roles.proposal import Proposal, columns_of
from trialtool.importing.roles.propose_sheets import is_adtte
from trialtool.importing.roles.rivals import differing, share_alike
from trialtool.importing.roles.suitability import column_like
from trialtool.importing.values.cells import Cells, positions
from trialtool.importing.values.indicators import RELAPSE
from trialtool.importing.vocabulary import meaning, says_dead, says_relapse
from trialtool.settings.data import DataMapping
from trialtool.support.names import best_names, key, level_key, matches
from trialtool.support.words import counted, quoted

_POPULATIONS = f"ittf[ln]|{vocabulary.OTHER_POPULATION}"


# What ADTTE says of each patient


def by_patient(proposal: Proposal, adsl: Sheet, adtte: Sheet, name: str) -> tuple[Cells, bool]:
    """A column's first value for each row of ADSL, and whether any patient has two."""
    ids = adsl.columns[proposal.keys["id"]]
    owners, cells = adtte.columns[proposal.keys.get("relapse_id") or proposal.keys["id"]], adtte.columns[name]
    filled = np.flatnonzero(~cells.blank)
    first = np.full(len(owners.texts) + 1, len(cells.texts))  # the last is for a patient with no row
    first[owners.codes[filled[::-1]]] = cells.codes[filled[::-1]]
    varies = (first[owners.codes[filled]] != cells.codes[filled]).any()
    codes, used = pd.factorize(first[positions(ids.texts, owners.texts)][ids.codes])
    texts = np.array([*cells.texts, ""], object)[used]
    return Cells(codes.astype(np.int32), texts), bool(varies)


def from_adtte(proposal: Proposal, adsl: Sheet, adtte: Sheet) -> dict[str, Cells]:
    """The planned arm and the population flags, where ADTTE has them and ADSL has not, or has others."""
    keys, found = proposal.keys, {}
    planned = best_names(vocabulary.ROLES["arm"][:2], list(adsl.columns))
    arm_column = adam_column(adtte, keys.get("ignore"), "trt01p", "trtp", "trt(01)?pn")
    for name in adtte.columns:
        is_arm = name == arm_column and keys.get("arm") != ""
        wanted = key(name) in (key(keys.get("arm", "")), key(keys.get("population", "")))
        if not (is_arm or wanted or matches(_POPULATIONS, name)) or name in keys.get("ignore", ()):
            continue
        own = column_like(adsl, re.escape(key(name)))
        if own and len({*adsl.columns[own].filled, *adtte.columns[name].filled}) <= 1:
            continue
        cells, varies = by_patient(proposal, adsl, adtte, name)
        if own:
            if not is_arm and keys.get("population") == "":
                continue
            if count := differing(adsl, adsl.columns[own], cells).sum():
                text = f"'{adsl.name}' has another value for {counted(count, 'patient')}. Correct one of the tables."
                proposal.refuse(adtte, text, name)
            continue
        if is_arm:
            needed = not planned or share_alike(adsl, adsl.columns[planned[0]], cells) < 1
        else:
            needed = not flagged_rows(adtte, name).all()
        if wanted or (needed and ("arm" if is_arm else "population") not in keys):
            found[name] = cells
            if varies:
                proposal.refuse(adtte, "This differs between the rows of one patient. Correct it.", name)
    return found


def propose_origin(proposal: Proposal, adsl: Sheet, adtte: Sheet, mapping: DataMapping) -> None:
    """Survival is counted from STARTDT, which need not be the day of randomisation."""
    start = origin_column(adtte, mapping.ignore)
    if not (start and mapping.entry and mapping.death_parameter) or mapping.entry == start:
        return
    rows = adtte.take(analysed_rows(adtte, mapping, mapping.death_parameter))
    starts = by_patient(proposal, adsl, rows, start)[0]
    if not differing(adsl, adsl.columns[mapping.entry], starts).any():
        return
    if proposal.given.entry:
        proposal.findings.note(f"Time is counted from '{mapping.entry}', and not from '{start}'.")
    else:
        text = f"Is time counted from '{mapping.entry}' or from '{start}'? They differ."
        proposal.ask_which(text, "entry", [mapping.entry, start])


# Parameters and their rows


def propose_parameters(proposal: Proposal, sheet: Sheet, column: str) -> None:
    """Which values of PARAMCD, or of another column of endpoints, are survival and relapse."""
    keys = proposal.keys
    spelling = {key(code): code for code in sorted(sheet.columns[column].filled)[::-1]}
    codes = sorted(spelling.values())
    for role in ("death_parameter", "relapse_parameters"):
        if gone := [code for code in columns_of(keys, (role,)) if key(code) not in spelling]:
            text = f"{role} names {quoted(gone)}, but {column} holds only {quoted(codes)}. Correct it under [data]."
            proposal.refuse(sheet, text)
    in_adsl = (
        keys["layout"] == "adam" and keys.get("last_contact") and (keys.get("death") or keys.get("status"))
    )
    if "death_parameter" not in keys:
        found = [code for code in codes if matches(vocabulary.DEATH_PARAMETER, code)]
        if len(found) == 1:
            keys["death_parameter"] = found[0]
        elif codes and (found or not in_adsl):
            text = f"Which value of '{column}' is overall survival: {quoted(codes)}?"
            proposal.ask_which(text, "death_parameter", found or codes)
            return  # what is left to be relapses depends on the answer
    if not keys.get("death_parameter") and not in_adsl:
        proposal.refuse(
            sheet, "Nothing says who died. Name a death_parameter, or add DTHDT and LSTALVDT to ADSL."
        )
    others = [code for code in codes if key(code) != key(keys.get("death_parameter", ""))]
    if "relapse_parameters" not in keys and others:
        found = [code for code in others if _is_relapse_parameter(sheet, column, code)]
        is_one_series = len({code.rstrip("0123456789") for code in found}) == 1
        if is_one_series and not any(_is_rival(proposal, sheet, column, found, code) for code in others):
            keys["relapse_parameters"] = found
        else:
            text = f"Which values of '{column}' count as relapses, if any: {quoted(others)}?"
            proposal.ask_which(text, "relapse_parameters", [found[:1], *([code] for code in others), []])
    elif chosen := [key(code) for code in keys.get("relapse_parameters", ())]:
        series = {code.rstrip("0123456789") for code in chosen if code[-1:].isdigit()} - {""}
        skipped = [*chosen, *(key(code) for code in keys.get("ignore", ()))]
        later = [code for code in others if key(code).rstrip("0123456789") in series]
        keys["relapse_parameters"] = [
            *keys["relapse_parameters"],
            *(code for code in later if key(code) not in skipped),
        ]


def _is_relapse_parameter(sheet: Sheet, column: str, code: str) -> bool:
    """By its code, unless its label says otherwise: TTR is as often the time to response."""
    return matches(vocabulary.RELAPSE_PARAMETER, code) and all(
        key(code) in key(label) or matches(f"{vocabulary.RELAPSE_WORD}|{vocabulary.COMPOSITE}", label)
        for label in parameter_labels(sheet, column, code)
    )


def _is_rival(proposal: Proposal, sheet: Sheet, column: str, found: list[str], code: str) -> bool:
    """Whether `code` is another reading of the same endpoint, as PFSINV is of PFS, with other times or events."""
    stem = key(found[0]).rstrip("0123456789")
    if code in found or stem not in key(code) or key(code) == f"{stem}2":  # PFS2 is the second progression
        return False
    names = columns_of(proposal.keys, ("time", "last_contact", "status", "relapse_id", "id"))
    outcomes = np.column_stack(
        [
            cells.codes
            for name, cells in sheet.columns.items()
            if name in names or matches("adtm?|aval|cnsr", name)
        ]
    )
    one, other = (np.unique(outcomes[rows_of(sheet, column, each)], axis=0) for each in (found[0], code))
    return not np.array_equal(one, other)


def propose_adtte(proposal: Proposal, adsl: Sheet, adtte: Sheet) -> Sheet | None:
    """Returns the rows that are analysed."""
    keys = proposal.keys
    if not is_adtte(adtte) or not time_column(adtte, keys.get("ignore")):
        text = "The ADaM layout needs ADTTE, with PARAMCD, CNSR, and ADT or AVAL. Add it, or choose another layout."
        proposal.refuse(adtte, text)
        return None
    propose_parameters(proposal, adtte, column_like(adtte, "paramcd"))
    codes = columns_of(keys, ("death_parameter", "relapse_parameters"))
    _propose_qualifier(proposal, adtte, codes)
    _propose_flag(proposal, adtte, codes)
    mapping = DataMapping.from_dict(keys)
    if proposal.findings.problems:
        return None
    propose_origin(proposal, adsl, adtte, mapping)
    _propose_descriptions(proposal, adtte, mapping)
    rows = np.zeros(len(adtte), bool)
    for code in codes:
        rows |= analysed_rows(adtte, mapping, code)
    return adtte.take(rows)


def _propose_qualifier(proposal: Proposal, adtte: Sheet, codes: list[str]) -> None:
    for code in codes:
        values = qualifiers_of(adtte, rows_of(adtte, column_like(adtte, "paramcd"), code))
        if len(values) > 1 and key(proposal.keys.get("qualifier", "")) not in map(key, values):
            text = f"{code} is given for each of {quoted(values)}. Which is to be analysed?"
            proposal.ask_which(text, "qualifier", values)


def _propose_flag(proposal: Proposal, adtte: Sheet, codes: list[str]) -> None:
    keys = proposal.keys
    proposal.match_spelling(adtte, "analysis_flag")
    if "analysis_flag" in keys:
        return
    mapping, selections = DataMapping.from_dict(keys), dict[bytes, str]()

    def selection(flag: str) -> bytes:
        flagged = mapping.changed({"analysis_flag": flag})
        return b"".join(analysed_rows(adtte, flagged, code).tobytes() for code in codes)

    for name in adtte.columns:
        if matches(RECORD_FLAG, name) and name not in keys.get("ignore", ()):
            selections.setdefault(selection(name), name)
    if len(selections) > 1:
        flags = list(selections.values())
        proposal.ask_which(f"Which of {quoted(flags)} marks the rows to be analysed?", "analysis_flag", flags)
    elif selections and selection("") not in selections:
        flag = next(iter(selections.values()))
        if bare := _left_without_a_row(proposal, adtte, mapping, flag):
            text = f"'{flag}' marks no {bare} row for some patients, who would be censored at entry. Is it to be used?"
            proposal.ask_which(text, "analysis_flag", [flag, ""])
        else:
            keys["analysis_flag"] = flag


def _left_without_a_row(proposal: Proposal, adtte: Sheet, mapping: DataMapping, flag: str) -> str:
    """An endpoint such as PFS, which the flag takes away from a patient whose survival it keeps."""
    owners = adtte.columns[proposal.keys.get("relapse_id") or proposal.keys["id"]].codes
    flagged = mapping.changed({"analysis_flag": flag})
    for code in mapping.relapse_parameters or ():
        every, kept = (owners[analysed_rows(adtte, each, code)] for each in (mapping, flagged))
        lost = np.setdiff1d(every, kept)
        if mapping.death_parameter:
            lost = np.intersect1d(lost, owners[analysed_rows(adtte, flagged, mapping.death_parameter)])
        if len(lost) and is_composite(adtte, code):
            return code
    return ""


def _propose_descriptions(proposal: Proposal, adtte: Sheet, mapping: DataMapping) -> None:
    """An endpoint such as DFS has events that are neither a relapse nor a death."""
    if not (name := adam_column(adtte, mapping.ignore, "evntdesc")):
        return
    events = adtte.columns[column_like(adtte, "cnsr")].where(lambda text: meaning(text) == "no")
    yes, no = list(mapping.relapsed or ()), list(mapping.not_relapsed or ())
    for code in mapping.relapse_parameters or ():
        described = sorted(adtte.columns[name].take(events & analysed_rows(adtte, mapping, code)).filled)
        living = [text for text in described if not says_dead(text)]
        settled = set(map(level_key, yes + no))
        doubtful = [text for text in living if not says_relapse(text) and level_key(text) not in settled]
        if doubtful and len(described) > 1 and (len(living) > 1 or is_composite(adtte, code)):
            proposal.ask(
                f"The events of {code} are described as {quoted(described, 30)}. Does {quoted(doubtful, 30)} "
                f"count as {RELAPSE.means}?",
                *(
                    {
                        "relapsed": yes + pick,
                        "not_relapsed": no + [each for each in doubtful if each not in pick],
                    }
                    for pick in ([], doubtful, *([text] for text in doubtful))
                ),
            )
            return
