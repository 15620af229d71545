"""CDISC ADaM's time-to-event table, ADTTE: a row for each patient and parameter, with CNSR = 0 for an event."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from trialtool.importing.layouts.columns import Columns, unlike_days
from trialtool.importing.layouts.follow_up import FollowUp, entry_dates, follow_up
from trialtool.importing.layouts.lost import says_lost
from trialtool.importing.layouts.patients import Patients
from trialtool.importing.layouts.relapses import Relapses, relapse_follow_up
from trialtool.importing.roles.adtte import (
    adam_column,
    analysed_rows,
    is_composite,
    origin_column,
    rows_of,
    time_column,
)
from trialtool.importing.roles.suitability import column_like
from trialtool.importing.roles.units import stated_units
from trialtool.importing.values.numbers import last_place
from trialtool.importing.vocabulary import says_alive, says_dead
from trialtool.support.arrays import Bools, Floats, Ints
from trialtool.support.names import level_key
from trialtool.trial.trial import GivenEndpoint


@dataclass(frozen=True, eq=False)
class _Parameter:
    rows: Columns
    owner: Ints
    time: str  # the column
    day: Floats
    event: Bools
    rounding: Floats  # in days, by which `day` may be out

    def meeting(self, days: Floats) -> "_Parameter":
        """With each patient's own `days` in place of a time that is only a rounding of them."""
        own = days[self.owner]
        return replace(self, day=np.where(abs(self.day - own) <= self.rounding, own, self.day))


def read_adam(patients: Patients, adtte: Columns) -> Relapses:
    mapping = adtte.mapping
    adtte, owner = patients.find(adtte)
    parameter = column_like(adtte.sheet, "paramcd")
    adtte.flag(adtte.blank(parameter), parameter, "This row has no parameter. Enter it.")
    start = origin_column(adtte.sheet, mapping.ignore)
    if start and mapping.entry in (None, "", start):
        entry = _origins(patients, adtte, owner, start)
    else:
        entry = entry_dates(patients)
    if mapping.analysis_flag:
        adtte.findings.note(
            f"Of a parameter that has '{mapping.analysis_flag}', only the flagged rows are used."
        )

    if mapping.death_parameter:
        _check_flagged(adtte, owner, mapping.death_parameter)
        times = _survival(patients, _parameter(adtte, owner, entry, mapping.death_parameter, True), entry)
    else:
        times = follow_up(patients, entry)
    relapses = Relapses(times, end=relapse_follow_up(patients, times))
    codes = mapping.relapse_parameters or ()
    for code in codes:
        composite = is_composite(adtte.sheet, code)
        found = _parameter(adtte, owner, entry, code, composite).meeting(times.days)
        relapsed = found.event & ~_described_as_other(found)
        relapses.add(found.rows, found.time, found.owner, found.day, relapsed, composite)
        if name := column_like(adtte.sheet, "evntdesc"):
            relapses.check_deaths(
                found.rows.take(found.event), name, found.owner[found.event], found.day[found.event]
            )
        if len(codes) == 1:
            relapses.censor(found.rows, found.time, found.owner, found.day, ~relapsed)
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


def _check_flagged(adtte: Columns, owner: Ints, code: str) -> None:
    """ADSL must not stand in for a row that the sponsor has set aside."""
    if flag := adtte.mapping.analysis_flag:
        every = rows_of(adtte.sheet, column_like(adtte.sheet, "paramcd"), code)
        has_one = np.isin(owner, owner[analysed_rows(adtte.sheet, adtte.mapping, code)])
        text = (
            f"None of this patient's {code} rows is flagged. Flag one, or say under [data] that such patients are "
            f'left out (population = "{flag}") or that every row counts (analysis_flag = "").'
        )
        adtte.flag(every & ~has_one, flag, text)


def _origins(patients: Patients, adtte: Columns, owner: Ints, start: str) -> Floats:
    """Each patient's STARTDT for survival, or else their earliest."""
    mapping, entry = adtte.mapping, np.full(len(patients), np.nan)
    for codes in ([mapping.death_parameter or ""], mapping.relapse_parameters or ()):
        lacking = np.isnan(entry)[owner]
        for code in codes:
            chosen = analysed_rows(adtte.sheet, mapping, code) & lacking
            rows = adtte.take(chosen)
            rows.flag(rows.blank(start), start, "The date of entry is missing. Enter it.")
            np.fmin.at(entry, owner[chosen], rows.dates(start))
    adtte.findings.note(f"Entry is each patient's {start}.")
    return entry


def _parameter(adtte: Columns, owner: Ints, entry: Floats, code: str, once: bool) -> _Parameter:
    chosen = analysed_rows(adtte.sheet, adtte.mapping, code)
    rows, owner = adtte.take(chosen), owner[chosen]
    time = time_column(rows.sheet, rows.mapping.ignore)
    censor = column_like(rows.sheet, "cnsr")
    censored = rows.numbers(censor)[rows.sheet.columns[censor].codes]
    rows.flag(~(censored >= 0), censor, "CNSR must be 0 for an event, or positive if censored. Correct it.")
    rows.flag(rows.blank(time), time, f"The time of {code} is missing. Enter it.")
    # Even an event that recurs is censored only once.
    single = np.flatnonzero(once | (censored > 0))
    again = single[pd.Index(owner[single]).duplicated()]
    rows.flag(again, rows.identifier, f"This patient has a second {code} row. Keep the one to be analysed.")
    day, rounding, origin = rows.days(time, entry[owner]), np.zeros(len(owner)), entry[owner]
    if start := origin_column(rows.sheet, rows.mapping.ignore):
        own = rows.quiet().dates(start)
        origin = np.where(np.isnan(own), origin, own)
    late_start = np.nan_to_num(origin - entry[owner])
    length = adam_column(rows.sheet, rows.mapping.ignore, "aval")
    if time == length:
        day = day + late_start
        rounding = np.where(rows.unit_days(time) > 1, rows.rounding(time) / 2, 0)
    elif length:
        _check_lengths(rows, length, time, day - late_start)
    return _Parameter(rows, owner, time, day, censored == 0, rounding)


def _check_lengths(rows: Columns, name: str, date: str, days: Floats) -> None:
    """AVAL must be the time from STARTDT to ADT: in its stated unit, or else in the one that fits best."""
    cells = rows.sheet.columns[name]
    numbers = rows.quiet().numbers(name)[cells.codes]
    wrong = unlike_days(numbers, stated_units(rows.sheet, name), last_place(cells), days)
    text = (
        f"This is not the time from the start to {date}. Correct one of them, or leave one out under [data]: "
        f'ignore = ["{name}"] or ignore = ["{date}"].'
    )
    rows.flag(wrong, name, text, setting="ignore")


def _described_as_other(found: _Parameter) -> Bools:
    others = set(map(level_key, found.rows.mapping.not_relapsed or ()))
    if others and (name := column_like(found.rows.sheet, "evntdesc")):
        return found.rows.sheet.columns[name].where(lambda text: level_key(text) in others)
    return np.zeros(len(found.owner), bool)


def _survival(patients: Patients, found: _Parameter, entry: Floats) -> FollowUp:
    """ADTTE gives survival. ADSL must agree on deaths, and stands in for a patient with no row."""
    mapping, owner = patients.columns.mapping, found.owner
    covered = np.bincount(owner, minlength=len(patients)) > 0
    adsl = follow_up(patients, entry, covered)
    found = found.meeting(adsl.days)
    if not (mapping.last_contact and (mapping.death or mapping.status)):
        text = f"This patient has no {mapping.death_parameter} row in '{found.rows.sheet.name}'. Add it."
        patients.columns.flag(patients.first_rows[~covered], patients.columns.identifier, text)
    found.rows.flag_before_entry(found.day <= 0, found.time)
    if name := mapping.death or mapping.status:
        role = "death" if mapping.death else "status"
        moved = found.event & (abs(adsl.days[owner] - found.day) > 0)
        found.rows.flag(
            (adsl.died[owner] != found.event) | moved,
            found.time,
            f"This row and '{name}' disagree on the patient's death. Correct one of them, or use one alone: "
            f'{role} = "" or death_parameter = "".',
        )
    _check_descriptions(found)
    later = ~found.event & (adsl.days[owner] > found.day) & ~adsl.died[owner]
    found.rows.flag(later, found.time, f"'{mapping.last_contact}' is later. This row was used.", blocks=False)
    days, died = adsl.days.copy(), adsl.died.copy()
    days[owner], died[owner] = found.day, found.event
    lost = np.zeros(len(patients), bool) if adsl.lost is None else adsl.lost.copy()
    for description in ("evntdesc", "cnsdtdsc"):
        if name := column_like(found.rows.sheet, description):
            lost[owner] |= says_lost(found.rows, name)
    return FollowUp(entry, days, died, lost)


def _check_descriptions(found: _Parameter) -> None:
    """CNSR must agree with the words beside it, unless every row has the same."""
    rows = found.rows
    for pattern in ("evntdesc", "cnsdtdsc"):
        name = adam_column(rows.sheet, rows.mapping.ignore, pattern)
        if not name or len((cells := rows.sheet.columns[name]).texts) < 2:
            continue
        text = (
            "This and CNSR disagree on the patient's death: CNSR = 0 is the event. Correct one of them, or list "
            "this column under [data] in ignore."
        )
        if pattern == "evntdesc":
            wrong = np.where(found.event, cells.where(says_alive), cells.where(says_dead))
        else:  # it describes the date of censoring, so the events cannot be the only rows with one
            wrong = ~cells.blank & cells.blank[~found.event].all() & ~cells.where(says_dead)
        rows.flag(wrong, name, text, setting="ignore")
