"""Accrual, the length and completeness of follow-up, and relapses and deaths in detail."""

from collections.abc import Callable, Mapping

import numpy as np

from trialtool.monitoring.forecast import years_to_cutoff
from trialtool.report.content import Cell, Column, Format, Section, Table
from trialtool.report.sections.baseline import groups_of
from trialtool.support.arrays import Bools
from trialtool.survival.kaplan_meier import kaplan_meier
from trialtool.trial.cut import Cohort


def follow_up_section(cohort: Cohort) -> Section:
    relapses, died = cohort.relapse_counts, cohort.died
    lengths: dict[str, Callable[[Bools], Cell]] = {
        "Median follow-up, years": lambda rows: _median_follow_up(cohort, rows) or "not reached",
        "Longest follow-up, years": lambda rows: float(cohort.time[rows].max()),
        "Deaths for each 100 patient-years": lambda rows: float(
            100 * died[rows].sum() / cohort.time[rows].sum()
        ),
    }
    events = {
        f"Patients with {text}": relapses == count for count, text in enumerate(("no relapse", "1 relapse"))
    }
    if relapses.max() > 1:
        events |= {"Patients with 2 relapses": relapses == 2, "Patients with 3 or more": relapses > 2}
    events |= {
        "Deaths after a relapse": died & (relapses > 0),
        "Deaths with no relapse before": died & (relapses == 0),
    }
    note = "The median is by reverse Kaplan-Meier, which treats a death as censoring the follow-up."
    tables = [
        _by_arm("Follow-up", cohort, lengths, "0.00", note),
        _counts("Relapses and deaths", cohort, events),
    ]
    if cohort.entry is not None:
        months = 12 * (years_to_cutoff(cohort) - cohort.time)
        contact = {
            "Within 3 months of the cut-off": ~died & (months <= 3),
            "3 to 12 months before": ~died & (months > 3) & (months <= 12),
            "Over 12 months before": ~died & (months > 12),
        }
        years = cohort.entry.astype("datetime64[Y]")
        accrual = {
            f"Entered in {year}": years == year
            for year in np.arange(years.min(), years.max() + np.timedelta64(1, "Y"))
        }
        tables.insert(0, _counts("Accrual", cohort, accrual | {"In all": np.ones(len(cohort), bool)}))
        tables.insert(2, _counts("When living patients were last known to be alive", cohort, contact))
    return Section("Follow-up", follow_up_sentence(cohort), tuple(tables))


def follow_up_sentence(cohort: Cohort) -> str:
    median = _median_follow_up(cohort, np.ones(len(cohort), bool))
    middle = f"is {median:.2f} years" if median else "is not reached"
    return f"Median follow-up {middle}, and the longest is {cohort.time.max():.2f} years."


def _median_follow_up(cohort: Cohort, rows: Bools) -> float | None:
    curve = kaplan_meier(cohort.time[rows], ~cohort.died[rows])
    reached = curve.time[curve.survival <= 0.5 + 1e-12]
    return float(reached[0]) if len(reached) else None


def _counts(title: str, cohort: Cohort, kinds: Mapping[str, Bools]) -> Table:
    def counter(kind: Bools) -> Callable[[Bools], Cell]:
        return lambda rows: int(kind[rows].sum())

    return _by_arm(title, cohort, {name: counter(kind) for name, kind in kinds.items()}, "count")


def _by_arm(
    title: str,
    cohort: Cohort,
    measures: Mapping[str, Callable[[Bools], Cell]],
    format: Format,
    note: str = "",
) -> Table:
    groups = groups_of(cohort)
    rows = tuple((name, *map(measure, groups.values())) for name, measure in measures.items())
    return Table(title, (Column(""), *(Column(group, format) for group in groups)), rows, note)
