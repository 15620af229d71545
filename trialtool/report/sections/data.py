"""The data at the cut-off: counts by arm, and accrual."""

from collections.abc import Sequence

import numpy as np

from trialtool.report.content import Block, Cell, Chart, Column, Section, Series, Table
from trialtool.report.sections.phrases import arm_colour
from trialtool.support.arrays import Bools
from trialtool.support.words import counted
from trialtool.trial.cautions import cohort_notes
from trialtool.trial.cut import Cohort
from trialtool.trial.trial import DAYS_A_YEAR


def data_section(cohort: Cohort, notes: Sequence[str] = ()) -> Section:
    when = f"By {cohort.cutoff}" if cohort.cutoff else "In all"
    lead = (
        f"{when}, {counted(len(cohort), 'patient')} had entered, with {counted(int(cohort.died.sum()), 'death')} "
        f"and {counted(len(cohort.relapse_time), 'relapse')}."
    )
    blocks: list[Block] = [_counts(cohort), *_accrual(cohort)]
    warnings = cohort_notes(cohort)
    others = (*_same_day_notes(cohort), *(note for note in notes if note not in warnings))
    return Section("Data", lead, tuple(blocks), warnings, others)


def _counts(cohort: Cohort) -> Table:
    relapses = cohort.relapse_counts

    def row(name: str, member: Bools) -> tuple[Cell, ...]:
        relapsed, alive = member & (relapses > 0), member & ~cohort.died
        counts = member, member & cohort.died, relapses[member], relapsed, alive & relapsed, alive & ~relapsed
        return name, *(int(count.sum()) for count in counts), float(cohort.time[member].sum())

    rows = [row(name, cohort.arm == arm) for arm, name in enumerate(cohort.arms)]
    if len(rows) > 1:
        rows.append(row("All", np.ones(len(cohort), bool)))
    titles = (
        "Patients",
        "Deaths",
        "Relapses",
        "Patients who relapsed",
        "Alive after relapse",
        "Alive, no relapse",
    )
    columns = Column("Arm"), *(Column(title, "count") for title in titles), Column("Patient-years", "0.0")
    return Table("Patients and events", columns, tuple(rows))


def _accrual(cohort: Cohort) -> list[Chart]:
    if cohort.entry is None or cohort.cutoff is None:
        return []
    days, end = cohort.entry.astype(float), np.datetime64(cohort.cutoff).astype(float)
    series = []
    for arm, name in enumerate(cohort.arms):
        dates, entered = np.unique(days[cohort.arm == arm], return_counts=True)
        x, y = np.concatenate([[days.min()], dates, [end]]), np.concatenate([[0.0], entered, [0]]).cumsum()
        series.append(Series(name, x, y, "step", arm_colour(arm)))
    return [Chart("Accrual", "Date of entry", "Patients entered", tuple(series), x_dates=True)]


def _same_day_notes(cohort: Cohort) -> list[str]:
    repeated = (np.diff(cohort.relapse_patient) == 0) & (np.diff(cohort.relapse_time) == 0)
    cases = {
        "Patients who relapsed on the day of death, modelled as the death alone": cohort.relapsed_on_death_day,
        "Relapses on the same day as the one before, each counted": repeated,
        "Deaths on the day of entry, counted at one day": cohort.died & (cohort.time == 1 / DAYS_A_YEAR),
        "Patients followed for a time of 0, counted as half a day": cohort.time <= 0.5 / DAYS_A_YEAR,
    }
    return [f"{text}: {case.sum():,}." for text, case in cases.items() if case.any()]
