"""CDISC ADaM's time-to-event table, ADTTE: a row for each patient and parameter, with CNSR = 0 for an event."""

from dataclasses import dataclass

import numpy as np

from trialtool.importing.layouts.columns import Columns
from trialtool.importing.layouts.follow_up import FollowUp, entry_dates, follow_up
from trialtool.importing.layouts.lost import says_lost
from trialtool.importing.layouts.patients import Patients
from trialtool.importing.layouts.relapses import Relapses, relapse_follow_up
from trialtool.importing.roles.proposal import column_like
from trialtool.importing.vocabulary import COMPOSITE
from trialtool.support.arrays import Bools, Floats, Ints
from trialtool.support.names import key, matches
from trialtool.trial.trial import GivenEndpoint


@dataclass(frozen=True, eq=False)
class _Parameter:
    rows: Columns
    owner: Ints
    time: str  # the column
    day: Floats
    event: Bools


def read_adam(patients: Patients, adtte: Columns) -> Relapses:
    mapping = adtte.mapping
    adtte, owner = patients.find(adtte)
    parameter = column_like(adtte.sheet, "paramcd")
    adtte.flag(adtte.blank(parameter), parameter, "This row has no parameter. Enter it.")
    entry = entry_dates(patients)
    if not mapping.entry and (start := column_like(adtte.sheet, "startdt")):
        chosen = np.logical_or.reduce(
            [
                _rows_of(adtte, code)
                for code in (mapping.death_parameter or "", *(mapping.relapse_parameters or ()))
            ]
        )
        rows = adtte.take(chosen)
        rows.flag(rows.blank(start), start, "The date of entry is missing. Enter it.")
        np.fmin.at(entry, owner[chosen], rows.dates(start))
        adtte.findings.note(f"Entry is the earliest {start} of each patient.")

    if mapping.death_parameter:
        times = _survival(patients, _parameter(adtte, owner, entry, mapping.death_parameter, True), entry)
    else:
        times = follow_up(patients, entry)
    relapses = Relapses(times, end=relapse_follow_up(patients, times))
    codes = mapping.relapse_parameters or ()
    for code in codes:
        label = column_like(adtte.sheet, "param")
        names = adtte.sheet.columns[label].take(_rows_of(adtte, code)).texts if label else ()
        composite = any(matches(COMPOSITE, name) for name in (code, *names))
        found = _parameter(adtte, owner, entry, code, composite)
        relapses.add(found.rows, found.time, found.owner, found.day, found.event, composite)
        _check_deaths(found, times)
        if len(codes) == 1:
            relapses.censor(found.rows, found.time, found.owner, found.day, ~found.event)
            if composite:
                relapses.given_pfs = _given_pfs(patients, found, code)
    return relapses


def _given_pfs(patients: Patients, found: _Parameter, code: str) -> GivenEndpoint:
    day, event = np.ones(len(patients)), np.zeros(len(patients), bool)
    day[found.owner], event[found.owner] = found.day, found.event
    lacking = np.bincount(found.owner, minlength=len(patients)) == 0
    text = f"This patient has no {code} row, and is censored for it on the day of entry."
    patients.columns.flag(patients.first_rows[lacking], patients.columns.identifier, text, blocks=False)
    return GivenEndpoint(day, event)


def _rows_of(adtte: Columns, code: str) -> Bools:
    cells = adtte.sheet.columns[column_like(adtte.sheet, "paramcd")]
    return np.array([key(text) == key(code) for text in cells.texts], bool)[cells.codes]


def _parameter(adtte: Columns, owner: Ints, entry: Floats, code: str, once: bool) -> _Parameter:
    chosen = _rows_of(adtte, code)
    rows, owner = adtte.take(chosen), owner[chosen]
    time = column_like(rows.sheet, "adt") or column_like(rows.sheet, "aval")
    censor = column_like(rows.sheet, "cnsr")
    censored = rows.numbers(censor)[rows.sheet.columns[censor].codes]
    rows.flag(~(censored >= 0), censor, "CNSR must be 0 for an event, or positive if censored. Correct it.")
    rows.flag(rows.blank(time), time, f"The time of {code} is missing. Enter it.")
    if once:
        again = np.ones(len(owner), bool)
        again[np.unique(owner, return_index=True)[1]] = False
        rows.flag(
            again, rows.identifier, f"This patient has a second {code} row. Keep the one to be analysed."
        )
    return _Parameter(rows, owner, time, rows.days(time, entry[owner]), censored == 0)


def _survival(patients: Patients, found: _Parameter, entry: Floats) -> FollowUp:
    """ADTTE gives survival. ADSL must agree on deaths, and stands in for a patient with no row."""
    mapping, owner = patients.columns.mapping, found.owner
    covered = np.bincount(owner, minlength=len(patients)) > 0
    adsl = follow_up(patients, entry, covered)
    if not (mapping.last_contact and (mapping.death or mapping.status)):
        text = f"This patient has no {mapping.death_parameter} row in '{found.rows.sheet.name}'. Add it."
        patients.columns.flag(patients.first_rows[~covered], patients.columns.identifier, text)
    found.rows.flag(found.day <= 0, found.time, "This is before the date of entry. Correct one of them.")
    if name := mapping.death or mapping.status:
        moved = found.event & (abs(adsl.days[owner] - found.day) > 0)
        found.rows.flag(
            (adsl.died[owner] != found.event) | moved,
            found.time,
            f"This row and {name} disagree on the patient's death. Correct one of them, or use one alone: "
            'death = "" or death_parameter = "".',
        )
    later = ~found.event & (adsl.days[owner] > found.day) & ~adsl.died[owner]
    found.rows.flag(later, found.time, f"{mapping.last_contact} is later. This row was used.", blocks=False)
    days, died = adsl.days.copy(), adsl.died.copy()
    days[owner], died[owner] = found.day, found.event
    lost = np.zeros(len(patients), bool) if adsl.lost is None else adsl.lost.copy()
    for description in ("evntdesc", "cnsdtdsc"):
        if name := column_like(found.rows.sheet, description):
            lost[owner] |= says_lost(found.rows, name)
    return FollowUp(entry, days, died, lost)


def _check_deaths(found: _Parameter, times: FollowUp) -> None:
    """An event described as death, on another day than the death, must not pass for a relapse."""
    if name := column_like(found.rows.sheet, "evntdesc"):
        cells = found.rows.sheet.columns[name]
        death = np.array([matches("(death|died)(?!or).*", text) for text in cells.texts], bool)[cells.codes]
        differ = ~times.died[found.owner] | (abs(found.day - times.days[found.owner]) > 0)
        found.rows.flag(
            found.event & death & differ, name, "The patient has no death on this day. Correct it."
        )
