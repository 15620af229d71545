"""Each relapse's patient and day, from columns, a table, intervals or a repeating form."""

from dataclasses import dataclass, field

import numpy as np

from trialtool.importing.files import formats
from trialtool.importing.layouts.columns import Columns, unlike_days
from trialtool.importing.layouts.follow_up import FollowUp
from trialtool.importing.layouts.patients import Patients
from trialtool.importing.problems import Problem
from trialtool.importing.roles.propose_relapses import on_relapse_form
from trialtool.importing.roles.propose_sheets import INSTRUMENT
from trialtool.importing.roles.suitability import column_like, is_dates
from trialtool.importing.roles.units import DAYS_IN
from trialtool.importing.values.indicators import RELAPSE
from trialtool.importing.values.numbers import last_place
from trialtool.importing.vocabulary import COMPOSITE, named_unit, says_dead
from trialtool.support.arrays import Bools, Floats, Ints
from trialtool.support.names import matches
from trialtool.trial.trial import GivenEndpoint

_FEWEST_DEATHS = 10  # for it to be no chance that each has a relapse on the same day
_FEWEST_CENSORED = 5  # for their times to show a unit


@dataclass(eq=False)
class Relapses:
    """The relapses found so far, each checked against its patient's follow-up."""

    times: FollowUp
    patient: Ints = field(default_factory=lambda: np.array([], np.int64))
    day: Floats = field(default_factory=lambda: np.array([]))
    end: Floats | None = None  # of relapse follow-up
    given_pfs: GivenEndpoint | None = None

    def add(
        self, events: Columns, name: str, owner: Ints, day: Floats, happened: Bools, composite: bool
    ) -> None:
        """An event of a `composite` endpoint, such as PFS, on the day of death is the death."""
        times, last = self.times, self.times.days[owner]
        events.flag(
            happened & (day <= 0), name, "This relapse is before the date of entry. Correct one of them."
        )
        events.flag(
            happened & (day > last),
            name,
            lambda row: (
                f"This relapse is after {'death' if times.died[owner[row]] else 'the last contact'} "
                f"({times.when(owner[row], last[row])}). Correct one of them."
            ),
        )
        if self.end is not None:
            late = happened & (day > self.end[owner]) & (day <= last)
            events.flag(
                late, name, "This relapse is after the end of relapse follow-up. Correct one of them."
            )
        at_death = happened & times.died[owner] & (day == last)
        deaths = times.died.sum()
        if composite:
            events.findings.note("A progression-free survival event on the day of death counts as the death.")
            happened = happened & ~at_death
        elif deaths >= _FEWEST_DEATHS and len(np.unique(owner[at_death])) == deaths:
            events.findings.note(
                "Every death is also listed among the relapses, and counts as the death alone."
            )
            happened = happened & ~at_death
        happened = happened & ~np.isnan(day)
        formats.check_relapses(events.sheet.name, len(self.day) + int(happened.sum()))
        self.patient = np.concatenate([self.patient, owner[happened]])
        self.day = np.concatenate([self.day, day[happened]])

    def censor(self, events: Columns, name: str, owner: Ints, day: Floats, censored: Bools) -> None:
        """Relapse follow-up ends where the one relapse endpoint is censored."""
        events.flag_before_entry(censored & (day <= 0), name)
        if self.end is not None:
            return
        events.findings.note(f"Relapse follow-up ends where '{name}' is censored.")
        if (early := censored & (day < self.times.days[owner])).any():
            self.end = self.times.days.copy()
            self.end[owner[early]] = day[early]

    def check_deaths(self, events: Columns, name: str, owner: Ints, day: Floats) -> None:
        """An event that this column calls a death must be on the day of the patient's death."""
        differ = ~self.times.died[owner] | (abs(day - self.times.days[owner]) > 0)
        deaths = events.sheet.columns[name].where(says_dead)
        events.flag(deaths & differ, name, "The patient has no death on this day. Correct one of them.")


def relapse_follow_up(patients: Patients, times: FollowUp) -> Floats | None:
    columns, name = patients.columns, patients.columns.mapping.relapse_end
    if not name:
        return None
    days = columns.days(name, times.entry[patients.owner])
    columns.flag_before_entry(days <= 0, name)
    columns.findings.note(f"Relapse follow-up ends at '{name}' or, where that is blank, at the last contact.")
    return np.fmin(days[patients.row_with_least(-days)], times.days)


def add_columns(relapses: Relapses, patients: Patients, events: Columns) -> None:
    mapping, times = events.mapping, relapses.times
    own_table = events is not patients.columns
    events, owner = patients.find(events)
    names = mapping.relapses or ()
    one_each = not own_table and mapping.layout == "patients"
    expected = np.full(len(owner), own_table)
    if instrument := column_like(events.sheet, INSTRUMENT):
        expected = on_relapse_form(events.sheet, instrument)
    for name, indicator in zip(names, mapping.relapse_status or [""] * len(names), strict=True):
        given = ~events.blank(name)
        happened, ends_intervals = given, name == mapping.stop and not own_table
        if ends_intervals:  # its cells have been checked as follow-up
            day = events.quiet().days(name, times.entry[owner])
        else:
            day = events.days(name, times.entry[owner], until=times.days[owner])
        if not indicator and not own_table:
            events.flag_unknown(name, "a relapse")
        if indicator:
            status = events.indicator(indicator, RELAPSE)
            happened = status == 1
            expected &= status != 0
            events.flag(happened & ~given, name, f"'{indicator}' says that the patient relapsed. Enter when.")
            unsaid = given & events.blank(indicator)
            if ends_intervals:
                last = day == times.days[owner]
                if 2 * (unsaid & last).sum() > last.sum():  # a type of event is blank where none happened
                    unsaid &= ~last
            events.flag(unsaid, indicator, "Is this a relapse? Enter yes or no.")
            if one_each:
                _use_censored(relapses, events, name, indicator, owner, day, status == 0)
            elif own_table:
                relapses.check_deaths(events, indicator, owner, day)
        expected &= ~given & ~happened
        relapses.add(events, name, owner, day, happened, matches(COMPOSITE, name))
    if names:
        events.flag(expected, names[0], "This relapse has no date. Enter it, or delete the row.")


def _use_censored(
    relapses: Relapses, events: Columns, name: str, indicator: str, owner: Ints, day: Floats, no: Bools
) -> None:
    """A time beside "no relapse" is a censoring time if that is the file's habit, and a contradiction if not."""
    timed = no & ~np.isnan(day)
    if 2 * timed.sum() < no.sum():
        events.flag(timed, name, f"'{indicator}' says that the patient did not relapse. Correct one of them.")
    elif len(events.mapping.relapses or ()) == 1:
        relapses.censor(events, name, owner, day, timed)
        _check_unit(events.take(timed), name, relapses.times.days[owner[timed]])


def _check_unit(censored: Columns, name: str, follow_up: Floats) -> None:
    """A time that names no unit is read in that of survival. Its censoring times show whether that is right."""
    if len(follow_up) < _FEWEST_CENSORED or named_unit(name) or is_dates(censored.sheet, name):
        return
    cells = censored.sheet.columns[name]
    numbers, read = censored.quiet().numbers(name)[cells.codes], censored.unit_days(name)[0]
    fits = {
        unit: 1 - unlike_days(numbers, days, last_place(cells), follow_up).mean()
        for unit, days in DAYS_IN.items()
    }
    unit = max(fits, key=fits.__getitem__)
    if fits[unit] > 0.5 and DAYS_IN[unit] > read and np.median(numbers * read / follow_up) < 0.5:
        text = (
            f"These times seem to be in {unit}, unlike the follow-up. End the column's name with '_{unit}'."
        )
        censored.findings.problems.append(Problem(text, sheet=censored.sheet.name, column=name))
