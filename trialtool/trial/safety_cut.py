"""Treatment, disposition and adverse events as they stood at the cut-off."""

from dataclasses import dataclass, replace
from datetime import date
from typing import Literal

import numpy as np

from trialtool.support.arrays import Bools, Floats, Ints
from trialtool.trial.arms import ByArm
from trialtool.trial.cut import Cohort
from trialtool.trial.labels import BLANK, Labels
from trialtool.trial.safety import FATAL, LOST, NO_REASON, AdverseEvents, Disposition, means_death
from trialtool.trial.safety_blinding import without_arms
from trialtool.trial.trial import DAYS_A_YEAR, Trial, day_number, last_days


@dataclass(frozen=True, eq=False)
class News:
    """What the last meeting did not see. Only an earlier transfer can show what was reported late."""

    since: date
    patients: Bools
    deaths: Bools
    serious: Bools  # for each event
    late_deaths: Bools | None = None
    late_serious: Bools | None = None


@dataclass(frozen=True, eq=False)
class SafetyCohort:
    """Patients are in the order of the `Cohort`. None stands for what the data do not record."""

    received: ByArm[Bools]  # the treated patients, by the treatment that they were given
    exposed: Bools | None = None  # who had been treated; with None, everyone counts
    exposure: Floats | None = None  # years from the first dose to the last
    stop_reason: Labels | None = None  # blank while on treatment, and for the untreated
    leave_reason: Labels | None = None
    death_cause: Labels | None = None
    events: AdverseEvents | None = None
    emergent_by: Literal["flag", "doses", "entry"] = "entry"
    centre: str | None = None
    news: News | None = None
    dosing_tells_arm: bool = False

    @property
    def has_records(self) -> bool:
        """Whether the data say anything of treatment, disposition or adverse events."""
        return any(
            each is not None for each in (self.exposed, self.stop_reason, self.leave_reason, self.events)
        )


@dataclass(frozen=True, eq=False)
class _Calendar:
    """For each of the trial's patients, in days from 1970. All are NaN in data with no dates."""

    cutoff: float
    entry: Floats
    last_known: Floats  # death, or the last contact
    died: Bools

    @classmethod
    def of(cls, trial: Trial, cutoff: date | None) -> "_Calendar":
        limit, entry = day_number(cutoff) if cutoff else np.inf, trial.entry_days
        return cls(limit, entry, last_days(entry, trial.follow_up), trial.died)

    def dated(self, reason: Labels, recorded: Floats | None) -> Floats:
        """A reason with no date is dated by the last contact, and a death by the death."""
        day = self.last_known if recorded is None else np.where(np.isnan(recorded), self.last_known, recorded)
        is_death = reason.where([means_death(name) for name in reason.names])
        return np.where(is_death & self.died, np.fmax(day, self.last_known), day)


def cut_safety(trial: Trial, cohort: Cohort, window_days: int, since: date | None = None) -> SafetyCohort:
    """`cohort` is the trial's own cut, with the arms' real names. `since` is the last meeting's cut-off."""
    if len(cohort.arms) == 1:
        trial = without_arms(trial)
    disposition, calendar = trial.disposition or Disposition(), _Calendar.of(trial, cohort.cutoff)
    rows = trial.rows_of(cohort.ids)

    first_dose = disposition.first_dose_or(calendar.entry)
    treated = ~(first_dose > calendar.cutoff)
    if disposition.treated is not None:
        treated &= disposition.treated

    leave_reason = None
    if reason := disposition.leave_reason:
        leave_reason = reason.blanked(calendar.dated(reason, disposition.left) > calendar.cutoff).take(rows)
    if cohort.lost is not None and (trial.disposition or trial.adverse_events is not None):
        leave_reason = (leave_reason or Labels(np.full(len(rows), BLANK), ())).filled(cohort.lost, LOST)

    events, kept = None, np.empty(0, np.int64)
    if trial.adverse_events is not None:
        events = _as_at_cutoff(trial.adverse_events, disposition, calendar)
        emergent = treated[events.patient] & _is_emergent(events, disposition, first_dose, window_days)
        position = np.full(len(trial.ids), -1)
        position[rows] = np.arange(len(rows))
        events = replace(events, patient=position[events.patient], emergent=emergent)
        kept = np.flatnonzero((events.patient >= 0) & ~(events.onset > calendar.cutoff))
        events = events.take(kept)

    cause, centre = disposition.death_cause, cohort.covariates.get(trial.centre or "")
    return SafetyCohort(
        received=_received(disposition, cohort, rows, treated[rows]),
        exposed=None if disposition.treated is None else treated[rows],
        exposure=_exposure(disposition, calendar, first_dose, treated, rows),
        stop_reason=_stop_reason(disposition, calendar, cohort, rows, treated[rows], leave_reason),
        leave_reason=leave_reason,
        death_cause=cause.take(rows).blanked(~cohort.died).pruned() if cause else None,
        events=events,
        emergent_by=_emergent_by(trial.adverse_events, disposition),
        centre=trial.centre if centre and centre.column_class == "baseline" else None,
        news=_news(trial, cohort, calendar, rows, events, kept, since),
        dosing_tells_arm=disposition.dosing_tells_arm,
    )


def _received(disposition: Disposition, cohort: Cohort, rows: Ints, treated: Bools) -> ByArm[Bools]:
    """A patient who was given an arm that the plan leaves out is in no group."""
    members = []
    for code, arm in enumerate(cohort.arms):
        given = cohort.arm == code
        if received := disposition.received:
            named = received.where([name == arm for name in received.names])
            given = np.where(received.codes[rows] == BLANK, given, named[rows])
        members.append(given & treated)
    return ByArm.of(cohort.arms, members)


def _exposure(
    disposition: Disposition, calendar: _Calendar, first_dose: Floats, treated: Bools, rows: Ints
) -> Floats | None:
    """Both days count. With no last dose it runs to the last contact."""
    if disposition.last_dose is None:
        return None
    last = np.where(np.isnan(disposition.last_dose), calendar.last_known, disposition.last_dose)
    days = np.where(treated, np.maximum(np.minimum(last, calendar.cutoff) - first_dose + 1, 1), 0)[rows]
    return None if np.isnan(days).any() else days / DAYS_A_YEAR


def _stop_reason(
    disposition: Disposition,
    calendar: _Calendar,
    cohort: Cohort,
    rows: Ints,
    treated: Bools,
    leave_reason: Labels | None,
) -> Labels | None:
    """Whoever has died or left the study is off treatment, whether or not the data say so."""
    reason = disposition.stop_reason
    if reason is None:
        return None
    later = calendar.dated(reason, disposition.last_dose) > calendar.cutoff
    reason = reason.blanked(later).take(rows).filled(cohort.died, "Death")
    if leave_reason:
        reason = reason.filled(leave_reason.codes != BLANK, NO_REASON)
    return reason.blanked(~treated).pruned()


def _as_at_cutoff(events: AdverseEvents, disposition: Disposition, calendar: _Calendar) -> AdverseEvents:
    """Without an end, a death or a stop of treatment that came after the cut-off."""
    patient = events.patient
    death = np.where(calendar.died[patient], calendar.last_known[patient], events.end)
    dies_later = death > calendar.cutoff
    events = replace(events, end=np.where(events.end > calendar.cutoff, np.nan, events.end))
    if events.fatal is not None:
        events = replace(events, fatal=events.fatal & ~dies_later)
    if events.grade is not None:
        events = replace(
            events, grade=np.where(dies_later, np.minimum(events.grade, FATAL - 1), events.grade)
        )
    if events.stopped_treatment is not None and disposition.last_dose is not None:
        dosed_later = disposition.last_dose[patient] > calendar.cutoff
        events = replace(events, stopped_treatment=events.stopped_treatment & ~dosed_later)
    return events


def _is_emergent(events: AdverseEvents, disposition: Disposition, first_dose: Floats, window: int) -> Bools:
    if events.emergent is not None:
        return events.emergent
    start = first_dose[events.patient]
    outside = np.where(np.isnan(events.onset), events.end < start, events.onset < start)
    if disposition.last_dose is not None:
        last_dose = disposition.last_dose
        if disposition.stop_reason:  # while treatment goes on, the latest dose is not the last
            last_dose = np.where(disposition.stop_reason.codes == BLANK, np.nan, last_dose)
        outside |= events.onset > last_dose[events.patient] + window
    return ~outside


def _emergent_by(events: AdverseEvents | None, disposition: Disposition) -> Literal["flag", "doses", "entry"]:
    if events is not None and events.emergent is not None:
        return "flag"
    return "entry" if disposition.first_dose is None and disposition.last_dose is None else "doses"


def _news(
    trial: Trial,
    cohort: Cohort,
    calendar: _Calendar,
    rows: Ints,
    events: AdverseEvents | None,
    kept: Ints,
    since: date | None,
) -> News | None:
    if since is None or cohort.cutoff is None or since >= cohort.cutoff:
        return None
    day = day_number(since)
    patients, deaths = calendar.entry[rows] > day, cohort.died & (calendar.last_known[rows] > day)
    serious, recent = np.zeros(len(kept), bool), np.zeros(len(kept), bool)
    if events is not None and events.serious is not None:
        serious, recent = events.serious, events.serious & ((events.onset > day) | patients[events.patient])
    earlier = trial.already_reported
    if earlier is None or earlier.cutoff != since:
        return News(since, patients, deaths, recent)
    new_deaths = cohort.died & ~earlier.deaths[rows]
    news = News(since, ~earlier.patients[rows], new_deaths, recent, new_deaths & ~deaths)
    if earlier.serious is None:
        return news
    new_serious = serious & ~earlier.serious[kept]
    return replace(news, serious=new_serious, late_serious=new_serious & ~recent)
