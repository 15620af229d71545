"""Patients and events at the cut-off, and how they have accrued."""

from dataclasses import dataclass

import numpy as np

from trialtool.summaries.groups import groups_of
from trialtool.support.arrays import Bools, Dates, Floats
from trialtool.trial.cut import Cohort
from trialtool.trial.durations import dates_at
from trialtool.trial.endpoints import Endpoint
from trialtool.trial.trial import DAYS_A_YEAR


@dataclass(frozen=True)
class EventCounts:
    patients: int
    deaths: int
    relapses: int
    relapsed: int
    alive_after_relapse: int
    alive_without_relapse: int
    patient_years: float


@dataclass(frozen=True, eq=False)
class RunningTotal:
    """From the first entry to the cut-off."""

    days: Floats  # from 1970-01-01
    total: Floats


@dataclass(frozen=True)
class SameDayCounts:
    relapsed_on_death_day: int
    repeated_relapses: int
    died_on_entry_day: int
    not_followed: int


def event_counts(cohort: Cohort) -> dict[str, EventCounts]:
    relapses = cohort.relapse_counts

    def counts(rows: Bools) -> EventCounts:
        relapsed, alive = relapses[rows] > 0, ~cohort.died[rows]
        return EventCounts(
            patients=int(rows.sum()),
            deaths=int((~alive).sum()),
            relapses=int(relapses[rows].sum()),
            relapsed=int(relapsed.sum()),
            alive_after_relapse=int((alive & relapsed).sum()),
            alive_without_relapse=int((alive & ~relapsed).sum()),
            patient_years=float(cohort.time[rows].sum()),
        )

    return {group: counts(rows) for group, rows in groups_of(cohort).items()}


def accrual(cohort: Cohort) -> dict[str, RunningTotal]:
    """In each arm. Empty for data with no dates."""
    if cohort.entry is None:
        return {}
    return {
        arm: _running_total(cohort, cohort.entry[cohort.arm == code]) for code, arm in enumerate(cohort.arms)
    }


def entered_so_far(cohort: Cohort) -> RunningTotal:
    assert cohort.entry is not None
    return _running_total(cohort, cohort.entry)


def events_so_far(cohort: Cohort, endpoint: Endpoint, arms: tuple[str, ...]) -> RunningTotal:
    members = np.isin(cohort.arm, [cohort.arms.index(arm) for arm in arms])
    return _running_total(cohort, dates_at(cohort, endpoint.time)[members & endpoint.event])


def same_day_counts(cohort: Cohort) -> SameDayCounts:
    repeated = (np.diff(cohort.relapse_patient) == 0) & (np.diff(cohort.relapse_time) == 0)
    return SameDayCounts(
        relapsed_on_death_day=int(cohort.relapsed_on_death_day.sum()),
        repeated_relapses=int(repeated.sum()),
        died_on_entry_day=int((cohort.died & (cohort.time == 1 / DAYS_A_YEAR)).sum()),
        not_followed=int((cohort.time <= 0.5 / DAYS_A_YEAR).sum()),
    )


def _running_total(cohort: Cohort, dates: Dates) -> RunningTotal:
    assert cohort.entry is not None and cohort.cutoff is not None
    days, counts = np.unique(dates.astype(float), return_counts=True)
    first, last = cohort.entry.min().astype(float), np.datetime64(cohort.cutoff).astype(float)
    return RunningTotal(
        np.concatenate([[first], days, [last]]), np.concatenate([[0.0], counts, [0]]).cumsum()
    )
