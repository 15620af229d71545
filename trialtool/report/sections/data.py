"""The data at the cut-off: counts by arm, and accrual."""

from collections.abc import Sequence
from dataclasses import astuple, replace

from trialtool.blinding.presentation import Presentation
from trialtool.report.content import Block, Chart, Column, Section, Series, Table
from trialtool.report.sections.arm_colours import ArmColours, colours_of
from trialtool.summaries.counts import accrual, event_counts, same_day_counts
from trialtool.support.words import counted
from trialtool.trial.cautions import cohort_notes, patient_cautions
from trialtool.trial.cut import POOLED_ARM, Cohort


def data_section(shown: Presentation) -> Section:
    """For a board. The notes on how the data were read, and those on a column, are in the Audit."""
    cohort = shown.result.cohort
    warnings = patient_cautions(cohort)
    notes = tuple(
        note for note in shown.result.notes if note not in warnings and not _names_column(note, cohort)
    )
    return replace(cohort_section(cohort, colours_of(shown)), warnings=warnings, notes=notes)


def section_with_notes(shown: Presentation) -> Section:
    """For the statistician."""
    return cohort_section(
        shown.result.cohort, colours_of(shown), shown.result.file_notes + shown.result.notes
    )


def reading_notes(shown: Presentation) -> tuple[str, ...]:
    result = shown.result
    on_columns = (note for note in result.notes if _names_column(note, result.cohort))
    return *_same_day_notes(result.cohort), *result.file_notes, *on_columns


def _names_column(note: str, cohort: Cohort) -> bool:
    return any(f"'{name}'" in note for name in cohort.covariates)


def cohort_section(cohort: Cohort, colours: ArmColours, notes: Sequence[str] = ()) -> Section:
    """Needs no analysis, so the window can show it as the cut-off moves."""
    blocks: list[Block] = [_counts(cohort)]
    if entered := accrual(cohort):
        series = tuple(
            Series(arm, each.days, each.total, "step", colours[arm]) for arm, each in entered.items()
        )
        blocks.append(Chart("Accrual", "Date of entry", "Patients entered", series, x_dates=True))
    warnings = cohort_notes(cohort)
    others = (*_same_day_notes(cohort), *(note for note in notes if note not in warnings))
    return Section("Data", totals_sentence(cohort), tuple(blocks), warnings, others)


def totals_sentence(cohort: Cohort) -> str:
    when = f"By {cohort.cutoff}" if cohort.cutoff else "In all"
    entered = f"{when}, {counted(len(cohort) + cohort.left_out, 'patient')} had entered"
    events = f"{counted(int(cohort.died.sum()), 'death')} and {counted(len(cohort.relapse_time), 'relapse')}"
    if cohort.left_out:
        return f"{entered}. This analysis is of the {len(cohort):,} in the arms compared, with {events}."
    return f"{entered}, with {events}."


def _counts(cohort: Cohort) -> Table:
    total = "All" if len(cohort.arms) > 1 else POOLED_ARM
    rows = tuple(
        (total if group == POOLED_ARM else group, *astuple(each))
        for group, each in event_counts(cohort).items()
    )
    titles = (
        "Patients",
        "Deaths",
        "Relapses",
        "Patients who relapsed",
        "Alive after relapse",
        "Alive, no relapse",
    )
    columns = Column("Arm"), *(Column(title, "count") for title in titles), Column("Patient-years", "0.0")
    return Table("Patients and events", columns, rows)


def _same_day_notes(cohort: Cohort) -> list[str]:
    counts = same_day_counts(cohort)
    cases = {
        "Patients who relapsed on the day of death, modelled as the death alone": counts.relapsed_on_death_day,
        "Relapses on the same day as the one before, each counted": counts.repeated_relapses,
        "Deaths on the day of entry, counted at one day": counts.died_on_entry_day,
        "Patients followed for a time of 0, counted as half a day": counts.not_followed,
    }
    return [f"{text}: {count:,}." for text, count in cases.items() if count]
