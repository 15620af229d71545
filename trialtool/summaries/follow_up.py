"""The length and completeness of follow-up, and relapses and deaths in detail."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from trialtool.summaries.groups import Tally, groups_of
from trialtool.support.arrays import Bools
from trialtool.survival.kaplan_meier import kaplan_meier
from trialtool.trial.cut import Cohort
from trialtool.trial.durations import years_to_cutoff
from trialtool.trial.endpoints import Endpoint


@dataclass(frozen=True)
class FollowUpSummary:
    median: float | None  # None: not reached
    longest: float
    deaths_a_year: float  # for each patient


def follow_up(cohort: Cohort, rows: Bools | slice = slice(None)) -> FollowUpSummary:
    """The median is by reverse Kaplan-Meier: a death censors the follow-up (Schemper and Smith 1996)."""
    time, died = cohort.time[rows], cohort.died[rows]
    curve = kaplan_meier(time, ~died)
    reached = curve.time[curve.survival <= 0.5 + 1e-12]
    return FollowUpSummary(
        float(reached[0]) if len(reached) else None, float(time.max()), float(died.sum() / time.sum())
    )


def entries_by_year(cohort: Cohort) -> Tally:
    assert cohort.entry is not None
    years = cohort.entry.astype("datetime64[Y]")
    each_year = np.arange(years.min(), years.max() + np.timedelta64(1, "Y"))
    kinds = {f"Entered in {year}": years == year for year in each_year}
    return _tally(cohort, kinds | {"In all": np.ones(len(cohort), bool)})


def last_contacts(cohort: Cohort) -> Tally:
    """Of the living."""
    months, alive = 12 * (years_to_cutoff(cohort) - cohort.time), ~cohort.died
    kinds = {
        "Within 3 months of the cut-off": alive & (months <= 3),
        "3 to 12 months before": alive & (months > 3) & (months <= 12),
        "Over 12 months before": alive & (months > 12),
    }
    return _tally(cohort, kinds)


def losses(cohort: Cohort) -> Tally:
    return _tally(cohort, {"Recorded as lost or withdrawn": cohort.ended & ~cohort.died})


def relapses_and_deaths(cohort: Cohort) -> Tally:
    relapses = cohort.relapse_counts
    kinds = {"Patients with no relapse": relapses == 0, "Patients with 1 relapse": relapses == 1}
    if relapses.max() > 1:
        kinds |= {"Patients with 2 relapses": relapses == 2, "Patients with 3 or more": relapses > 2}
    kinds["Deaths after a relapse"] = cohort.died & (relapses > 0)
    kinds["Deaths with no relapse before"] = cohort.died & (relapses == 0)
    return _tally(cohort, kinds)


def pfs_outcomes(cohort: Cohort, pfs: Endpoint) -> Tally:
    by_death = pfs.event & cohort.died & (pfs.time >= cohort.time)
    long_after = cohort.time - cohort.relapse_end > 0.5
    kinds = {
        "Event: relapse": pfs.event & ~by_death,
        "Event: death": by_death,
        "Of those deaths, over 6 months after relapse follow-up stopped": by_death & long_after,
        "Censored, alive": ~pfs.event & ~cohort.died,
    }
    if cohort.given_pfs:  # only a sponsor censors the dead
        kinds["Censored, has since died"] = ~pfs.event & cohort.died
    return _tally(cohort, kinds)


def _tally(cohort: Cohort, kinds: Mapping[str, Bools]) -> Tally:
    groups = groups_of(cohort)
    return {
        name: {group: int(kind[rows].sum()) for group, rows in groups.items()} for name, kind in kinds.items()
    }
