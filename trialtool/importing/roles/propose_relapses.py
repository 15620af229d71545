"""The roles that say when patients relapsed."""

import difflib
import re

import numpy as np

from trialtool.importing import vocabulary
from trialtool.importing.files.sheets import Sheet
from trialtool.importing.problems import Answer
from trialtool.importing.roles.proposal import DESCRIPTIONS, Proposal, columns_of
from trialtool.importing.roles.propose_kinds import kind_in_table, kind_of_interval, kind_on_form, varies
from trialtool.importing.roles.propose_sheets import INSTRUMENT
from trialtool.importing.roles.suitability import column_like, is_dates, is_flag
from trialtool.importing.values.cells import positions
from trialtool.importing.values.indicators import RELAPSE
from trialtool.importing.vocabulary import ROLES, meaning
from trialtool.support.arrays import Bools
from trialtool.support.names import best_names, key, matches, series_of
from trialtool.support.words import quoted

_FEWEST = 5  # patients


def propose_relapses(proposal: Proposal, patients: Sheet, table: Sheet | None) -> None:
    keys, sheet = proposal.keys, table or patients
    if not table and column_like(sheet, "recordid") and not column_like(sheet, INSTRUMENT):
        _drop_vanished_form(proposal, sheet)
    for role in ("relapses", "relapse_status"):
        proposal.match_spelling(sheet, role)
    if table:
        _propose_table(proposal, patients, table)
    elif keys["layout"] == "start-stop":
        _propose_intervals(proposal, sheet)
    elif "relapses" in keys:
        _extend_series(proposal, sheet)
    else:
        _propose_columns(proposal, sheet)
    if keys.get("relapses") and "relapse_status" not in keys and not table:
        _pair_indicators(proposal, sheet)

    indicators = keys.get("relapse_status") or []
    if indicators and len(indicators) != len(keys.get("relapses") or ()):
        proposal.refuse(sheet, "relapse_status must name one indicator for each column in relapses.")
    elif named := [name for name in indicators if name]:
        plain = all(matches(f"{vocabulary.RELAPSE_FLAG}|event|confirmed", name) for name in named)
        proposal.sort_indicator(RELAPSE, sheet, named, True if plain else None)
        if keys["layout"] == "patients" and not table and len(indicators) == 1:
            _check_directions(proposal, sheet, keys["relapses"][0], named[0])


def _at_the_end(proposal: Proposal, sheet: Sheet, time: str) -> Bools:
    """The rows on which this time is the end of follow-up."""
    end = proposal.keys.get("time") or proposal.keys.get("last_contact")
    if not end:
        return np.zeros(len(sheet), bool)
    cells, ends = sheet.columns[time], sheet.columns[end]
    return np.asarray(~cells.blank & (positions(cells.texts, ends.texts)[cells.codes] == ends.codes))


def _check_directions(proposal: Proposal, sheet: Sheet, time: str, indicator: str) -> None:
    """A name gave 0 and 1 their meaning. One is reversed if, on the last day, only the living have an event."""
    keys = proposal.keys
    given = proposal.given
    if proposal.findings.questions or (given.relapsed and (given.dead or not keys.get("status"))):
        return

    def says(name: str, values: list[str]) -> Bools:
        return sheet.columns[name].where(lambda text: meaning(text) in map(meaning, values))

    if status := keys.get("status"):
        died = says(status, keys.get("dead", []))
    elif keys.get("death"):
        died = ~sheet.columns[keys["death"]].blank
    else:
        return
    last, event = _at_the_end(proposal, sheet, time), says(indicator, keys["relapsed"])
    opposed = last & (event != died)
    if min((opposed & died).sum(), (opposed & event).sum()) < _FEWEST or opposed.sum() < 0.9 * last.sum():
        return
    as_read: Answer = {key: keys[key] for key in ("dead", "alive", "relapsed", "not_relapsed") if key in keys}
    choices = [as_read | {"relapsed": keys["not_relapsed"], "not_relapsed": keys["relapsed"]}]
    if not keys.get("death"):
        choices.append(as_read | {"dead": keys["alive"], "alive": keys["dead"]})
    text = (
        f"Where '{time}' is the end of follow-up, '{indicator}' gives an event to the living and none to the "
        "dead. Is a column coded the other way round? The last answer keeps both as they are."
    )
    proposal.ask(text, *choices, as_read)


def _drop_vanished_form(proposal: Proposal, sheet: Sheet) -> None:
    """REDCap leaves out a repeating form until someone has filled it in."""
    there = set(map(key, sheet.columns))
    if proposal.keys["layout"] == "redcap" and not there & set(map(key, proposal.keys.get("relapses", ()))):
        for role in ("relapses", "relapse_status"):
            proposal.keys.pop(role, None)


def _named_times(proposal: Proposal, sheet: Sheet, unused_only: bool = True) -> list[str]:
    """Columns such as `relapses`, a count, or `relapse`, an indicator, are not among them."""
    return [
        name
        for name in proposal.candidates(sheet, "relapses", unused_only)
        if matches(vocabulary.RELAPSE_TIME, name)
        and (is_dates(sheet, name) or not matches(vocabulary.RELAPSE_FLAG, name))
    ]


def _propose_columns(proposal: Proposal, sheet: Sheet) -> None:
    found = _named_times(proposal, sheet) or _on_relapse_form(proposal, sheet)
    found = [
        name
        for name in found
        if len(sheet.columns[name].filled) or not matches(vocabulary.RELAPSE_FLAG, name)
    ]
    found += _rest_of_series(proposal, sheet, found)
    candidates = [name for name in proposal.candidates(sheet, "relapses") if name not in found]
    candidates = [
        name
        for name in candidates
        if len(sheet.columns[name].filled) and not matches(vocabulary.BASELINE, name)
    ]
    if found:
        misspelt = [
            name
            for name in candidates
            if difflib.get_close_matches(series_of(name), map(series_of, found), 1, 0.9)
            or (matches(vocabulary.KIND_OF_RELAPSE, name) and is_dates(sheet, name))
        ]
        kinds = {series_of(name) for name in found if len(sheet.columns[name].filled)}
        if len(kinds) <= 1:
            misspelt = [name for name in misspelt if is_dates(sheet, name)]
        if len(kinds) > 1 or misspelt:
            first = [name for name in found if series_of(name) == series_of(found[0])]
            named = found + misspelt
            series = [[name for name in named if series_of(name) == series_of(each)] for each in named]
            text = f"Which of {quoted(named)} count as relapses?"
            proposal.ask_which(text, "relapses", [first + misspelt, *series, named])
        else:
            proposal.keys["relapses"] = found
        return
    events = [
        name
        for name in candidates
        if is_dates(sheet, name)
        or matches(vocabulary.RELAPSE_WORD, name)
        or matches(vocabulary.EVENT_TIME, name)
    ]
    flags = [
        name
        for name in proposal.candidates(sheet, "relapse_status")
        if matches(vocabulary.RELAPSE_FLAG, name)
    ]
    if events or flags:
        named = [name for name in events if matches(vocabulary.RELAPSE_WORD, name)]
        proposal.ask_which(
            f"Which of {quoted(dict.fromkeys(events + flags))} give the dates or times of relapses, if any?",
            "relapses",
            [named, [], *([name] for name in events), events],
        )


def _on_relapse_form(proposal: Proposal, sheet: Sheet) -> list[str]:
    """The one date on a REDCap form that is named for relapses."""
    if not (instrument := column_like(sheet, INSTRUMENT)):
        return []
    form = sheet.take(on_relapse_form(sheet, instrument))
    candidates = proposal.candidates(sheet, "entry")
    found = [name for name in candidates if len(form.columns[name].filled)]
    return found if len(found) == 1 else []


def on_relapse_form(sheet: Sheet, instrument: str) -> Bools:
    return sheet.columns[instrument].where(lambda text: matches(vocabulary.RELAPSE_WORD, text))


def _rest_of_series(proposal: Proposal, sheet: Sheet, names: list[str]) -> list[str]:
    """The other numbered columns of the same series, whatever they hold."""
    kinds, taken = set(map(series_of, names)), {*names, *columns_of(proposal.keys, (*DESCRIPTIONS, "ignore"))}
    return [
        name
        for name in sheet.columns
        if name not in (*taken, *sheet.unnamed)
        and series_of(name) in kinds
        and (series_of(name) != key(name) or is_dates(sheet, name))
    ]


def _extend_series(proposal: Proposal, sheet: Sheet) -> None:
    """A later transfer may have relapse_4_date where the plan knows of three."""
    keys = proposal.keys
    if new := _rest_of_series(proposal, sheet, keys["relapses"]):
        keys["relapses"] = [*keys["relapses"], *new]
        if keys.get("relapse_status"):
            keys["relapse_status"] = [
                *keys["relapse_status"],
                *(_indicator(proposal, sheet, each) for each in new),
            ]
        proposal.findings.note(
            f"{quoted(new)} continued the plan's numbered columns and counted as relapses."
        )


def _stem(name: str) -> str:
    return re.sub(
        "time|days?|weeks?|months?|years?|date|dt|status|stat|event|flag|ind|yn|to|of", "", key(name)
    )


def _indicator(proposal: Proposal, sheet: Sheet, time: str) -> str:
    for name in proposal.candidates(sheet, "relapse_status"):
        same = _stem(name) in (_stem(time), _stem(time) + "d", _stem(time) + "cens", _stem(time) + "censor")
        if (
            same
            and len(sheet.columns[name].filled)
            and (is_flag(sheet.columns[name]) or not is_dates(sheet, time))
        ):
            return name
    return ""


def _pair_indicators(proposal: Proposal, sheet: Sheet) -> None:
    times = proposal.keys["relapses"]
    indicators = [_indicator(proposal, sheet, time) for time in times]
    if any(indicators):
        proposal.keys["relapse_status"] = indicators
    elif len(times) == 1 and column_like(sheet, INSTRUMENT):
        kind_on_form(proposal, sheet, times[0])
    elif len(times) == 1 and len(sheet) > 1 and _is_given_for_all(proposal, sheet, times[0]):
        flags = [
            name for name in proposal.candidates(sheet, "relapse_status") if is_flag(sheet.columns[name])
        ]
        if matches(vocabulary.COMPOSITE, times[0]) or not is_dates(sheet, times[0]) or len(sheet) > 20:
            guess = [
                name for name in flags if matches(f"{vocabulary.RELAPSE_WORD}|{vocabulary.EVENT_KIND}", name)
            ]
            who = "Nearly every" if sheet.columns[times[0]].blank.any() else "Every"
            proposal.ask_which(
                f"{who} patient has a value in '{times[0]}'. Which column says who relapsed? Name none if "
                "they all did.",
                "relapse_status",
                [guess[:1], *([name] for name in flags), []],
            )


def _is_given_for_all(proposal: Proposal, sheet: Sheet, time: str) -> bool:
    """A few blanks make no difference where many of the times are just the end of follow-up."""
    blanks = sheet.columns[time].blank.sum()
    return bool(blanks == 0 or max(4 * blanks, 2 * _FEWEST) <= _at_the_end(proposal, sheet, time).sum())


def _propose_intervals(proposal: Proposal, sheet: Sheet) -> None:
    keys = proposal.keys
    if keys.get("stop") and "relapse_status" not in keys:
        candidates = proposal.candidates(sheet, "relapse_status")
        # A flag that is the same on all of a patient's rows is of the patient, and not of an interval.
        varying = [name for name in candidates if varies(sheet, keys["id"], name)]
        names = (vocabulary.RELAPSE_FLAG, "event")
        found = best_names(names, varying) or best_names(names, candidates)
        flags = [name for name in varying if is_flag(sheet.columns[name])]
        flags = [name for name in flags if not best_names(ROLES["status"], [name])] or flags
        if len(found) == 1:
            kind_of_interval(proposal, sheet, found[0])
        else:
            text = "Which column says that an interval ends in a relapse?"
            proposal.ask_which(text, "relapse_status", [*([name] for name in found or flags), []])
    keys["relapses"] = [keys.get("stop", "")] * len(keys.get("relapse_status", ()))


def propose_relapse_id(proposal: Proposal, table: Sheet) -> None:
    proposal.match_spelling(table, "relapse_id")
    same = [name for name in table.columns if key(name) == key(proposal.keys.get("id", ""))]
    proposal.choose(table, "relapse_id", same or best_names(ROLES["id"], list(table.columns)))
    proposal.require(table, "relapse_id")


def _propose_table(proposal: Proposal, patients: Sheet, table: Sheet) -> None:
    keys = proposal.keys
    if wide := [
        name
        for name in _named_times(proposal, patients, unused_only=False)
        if len(patients.columns[name].filled)
    ]:
        proposal.ask(
            f"Relapses are both in '{table.name}' and in {quoted(wide)} of '{patients.name}'. Should those "
            "columns be ignored, or the sheet?",
            {"ignore": [*keys.get("ignore", ()), *wide]},
            {"relapse_sheet": ""},
        )
    if "relapses" not in keys:
        candidates = [
            name
            for name in proposal.candidates(table, "relapses", unused_only=False)
            if name != keys.get("relapse_id")
        ]
        found = best_names((vocabulary.PLAIN_TIME,), candidates) + _named_times(
            proposal, table, unused_only=False
        )
        dates = [name for name in candidates if is_dates(table, name) and name not in patients.columns]
        found = [name for name in found if name in dates] or found or dates
        if len({*map(series_of, found)}) == 1:
            keys["relapses"] = found
        elif found or candidates:
            proposal.ask_which(
                f"Which of {quoted(found or candidates)} in '{table.name}' is the time of a relapse?",
                "relapses",
                [[name] for name in found or candidates],
            )
        else:
            proposal.require(table, "relapses")
    else:
        _extend_series(proposal, table)
    if "relapse_status" not in keys and len(keys.get("relapses", ())) == 1:
        kind_in_table(proposal, patients, table)
