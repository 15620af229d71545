"""When each patient entered, how long they were followed, and whether they died."""

from dataclasses import dataclass

import numpy as np

from trialtool.importing.layouts.lost import lost_by_status
from trialtool.importing.layouts.patients import Patients
from trialtool.importing.roles.suitability import is_dates
from trialtool.importing.roles.units import LONGEST
from trialtool.importing.values.indicators import DEATH
from trialtool.importing.vocabulary import ROLES, meaning
from trialtool.support.arrays import Bools, Floats
from trialtool.support.names import matches

_HABIT = 5  # patients
_FAR = 3_650  # days


@dataclass(frozen=True, eq=False)
class FollowUp:
    """One entry a patient. NaN stands where a problem has been reported."""

    entry: Floats  # days from 1970; all NaN where the file has durations alone
    days: Floats
    died: Bools
    lost: Bools | None = None

    def when(self, patient: int, day: float) -> str:
        return _when(self.entry[patient], day)


def _when(entry: float, day: float) -> str:
    """A day on study, as a date if there is one of entry."""
    return f"day {day:g}" if np.isnan(entry) else str(np.datetime64(int(entry + np.ceil(day)) - 1, "D"))


def entry_dates(patients: Patients) -> Floats:
    columns, mapping = patients.columns, patients.columns.mapping
    if mapping.entry and mapping.entry != mapping.start and not matches("startdt", mapping.entry):
        patients.require(mapping.entry, "The date of entry is missing. Enter it.")
        return patients.single_value(mapping.entry, columns.dates(mapping.entry))[0]
    if (name := mapping.entry or mapping.start) and is_dates(columns.sheet, name):
        patients.require(name, "The date of entry is missing. Enter it.")
        dates = columns.dates(name)
        return dates[patients.row_with_least(dates)]
    return np.full(len(patients), np.nan)


def follow_up(patients: Patients, entry: Floats, covered: Bools | None = None) -> FollowUp:
    """`covered` marks the patients whose follow-up another table gives."""
    columns, mapping = patients.columns, patients.columns.mapping
    start = entry[patients.owner]
    name = mapping.stop if mapping.layout == "start-stop" else mapping.last_contact or mapping.time
    seen = columns.days(name, start) if name else np.full(len(start), np.nan)
    last_rows = patients.row_with_least(-seen)
    last = seen[last_rows]
    if name:
        columns.flag_before_entry(seen <= 0, name)
        columns.flag(seen > LONGEST, name, "This is over 100 years after entry. Correct one of the dates.")
    if mapping.layout == "start-stop":
        _check_intervals(patients, start, seen)

    status = _status(patients)
    death, dated = np.full(len(patients), np.nan), np.zeros(len(patients), bool)
    if mapping.death:
        death, dated = _dates_of_death(patients, mapping.death, entry, last, status)
    died = dated
    if mapping.status:
        said_dead = patients.having(status == 1)
        died = dated | said_dead
        columns.flag(
            last_rows[(status[last_rows] == 0) & (said_dead != dated)],
            mapping.status,
            "The patient's death is recorded elsewhere. Correct one.",
        )
        if mapping.death:
            rows = patients.row_with_least(-status)[said_dead & ~dated]
            columns.flag(rows, mapping.death, f"'{mapping.status}' says that the patient died. Enter when.")
        elif (status == 0).any() or not matches(ROLES["status"][0], mapping.status):
            patients.require(mapping.status, "It is not known whether the patient died. Enter it.", covered)
    if name:
        unless = dated if covered is None else dated | covered
        patients.require(name, "The end of follow-up is missing. Enter the last day known alive.", unless)
    days = np.where(dated, death, last)
    return FollowUp(entry, np.where(days > 0, days, np.nan), died, lost_by_status(patients, last_rows))


def _status(patients: Patients) -> Floats:
    """For each row: 1 for dead, 0 for alive, and NaN where it does not say."""
    columns, mapping = patients.columns, patients.columns.mapping
    if not mapping.status:
        return np.full(len(patients.owner), np.nan)
    status = columns.indicator(mapping.status, DEATH)
    if mapping.death and not mapping.alive and {*map(meaning, mapping.dead or ())} == {"yes"}:
        # In a flag such as DTHFL, a blank means alive.
        return np.where(columns.blank(mapping.status) & (status == 1).any(), 0, status)
    return status


def _dates_of_death(
    patients: Patients, name: str, entry: Floats, last_seen: Floats, status: Floats
) -> tuple[Floats, Bools]:
    """Each patient's day of death, and who has one written, even if it cannot be read."""
    columns, owner = patients.columns, patients.owner
    read = ~_filled_for_the_living(patients, name, status)
    if not columns.mapping.status:
        columns.flag_unknown(name, "a death")
    dated, days = patients.having(read & ~columns.blank(name)), np.full(len(owner), np.nan)
    days[read] = columns.take(read).days(name, entry[owner][read], last_seen[owner][read])
    death, rows = patients.single_value(name, days)
    columns.flag(rows[death <= 0], name, "Death is before the date of entry. Correct one of them.")
    columns.flag(rows[death > LONGEST], name, "Death is over 100 years after entry. Correct it.")
    columns.flag(
        rows[_share_a_far_day(entry + death, entry + last_seen)],
        name,
        "Several deaths have this date, years after all the others. If it is a code for no death, say so "
        'under [data]: missing = ["COLUMN=CODE"].',
        setting="missing",
    )

    def before_the_last_contact(row: int) -> str:
        seen = _when(entry[owner[row]], last_seen[owner[row]])
        return f"Death is before the last contact ({seen}). Correct one of them."

    columns.flag(rows[(death > 0) & (last_seen > death)], name, before_the_last_contact)
    return death, dated


def _share_a_far_day(death: Floats, contact: Floats) -> Bools:
    """Those who die on a day such as 2099-12-31. Both are days of the calendar."""
    latest = np.nanmax(death, initial=-np.inf)
    who, days = death == latest, np.concatenate([death, contact])
    others = days[days < latest]
    return np.asarray(who & (who.sum() > 1 and len(others) > 0 and latest > others.max() + _FAR))


def _filled_for_the_living(patients: Patients, name: str, status: Floats) -> Bools:
    """The rows of the living, if the file's habit is to put a date in the column of deaths for all of them."""
    living = ~patients.having(status == 1) & patients.having(status == 0)
    filled = patients.having(~patients.columns.blank(name))
    if living.sum() < _HABIT or living.all() or not filled[living].all():
        return np.zeros(len(status), bool)
    patients.columns.findings.note(
        f"'{name}' is filled in for the living too. It is read only for those who died."
    )
    return living[patients.owner]


def _check_intervals(patients: Patients, entry: Floats, stop: Floats) -> None:
    columns, mapping = patients.columns, patients.columns.mapping
    assert mapping.start and mapping.stop
    dated = is_dates(columns.sheet, mapping.start)
    start = columns.days(mapping.start, entry) if dated else columns.durations(mapping.start)
    for name in (mapping.start, mapping.stop):
        columns.flag(columns.blank(name), name, "Every interval needs a start and an end. Enter it.")
    columns.flag(stop < start, mapping.stop, "This interval ends before it starts. Correct it.")
    order = np.lexsort((start, stop, patients.owner))
    first = np.diff(patients.owner[order], prepend=-1) > 0
    gap = start[order] - np.where(first, 0, np.roll(stop[order], 1))
    columns.flag(
        order[first & (gap > 1)],
        mapping.start,
        "The first interval starts after entry. Late entry is not supported: add the interval from time 0.",
    )
    columns.flag(
        order[~first & (gap < -0.5)],
        mapping.start,
        "This interval overlaps the one before. Count start and stop from entry, not from the last relapse.",
    )
    columns.flag(
        order[~first & (gap > 1)], mapping.start, "There is a gap before this interval.", blocks=False
    )
    columns.findings.note("Patients count as at risk during any gap between their intervals.")
