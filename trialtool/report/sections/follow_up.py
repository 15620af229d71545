"""Accrual, the length and completeness of follow-up, and relapses and deaths in detail."""

from trialtool.blinding.presentation import Presentation
from trialtool.report.content import Cell, Column, Section, Table
from trialtool.report.sections.phrases import tally_table
from trialtool.report.times import duration, time_value, unit_name
from trialtool.summaries.follow_up import (
    entries_by_year,
    follow_up,
    last_contacts,
    losses,
    relapses_and_deaths,
)
from trialtool.summaries.groups import groups_of
from trialtool.support.words import counted
from trialtool.trial.cut import Cohort


def follow_up_section(shown: Presentation) -> Section:
    cohort = shown.result.cohort
    tables = [_lengths(cohort)]
    if cohort.entry is not None:
        tables.insert(0, tally_table("Accrual", entries_by_year(cohort), is_detail=True))
        tables.append(tally_table("When living patients were last known to be alive", last_contacts(cohort)))
    if cohort.lost is not None:
        tables.append(tally_table("Lost to follow-up", losses(cohort)))
    tables.append(tally_table("Relapses and deaths", relapses_and_deaths(cohort), is_detail=True))
    return Section("Follow-up", follow_up_sentence(cohort), tuple(tables))


def follow_up_sentence(cohort: Cohort) -> str:
    length = follow_up(cohort)
    median = f"is {duration(length.median)}" if length.median else "is not reached"
    sentence = f"Median follow-up {median}, and the longest is {duration(length.longest)}."
    if cohort.lost is not None:
        sentence += f" The data record {counted(int(cohort.lost.sum()), 'patient')} as lost or withdrawn."
    return sentence


def _lengths(cohort: Cohort) -> Table:
    groups = groups_of(cohort)
    lengths = [follow_up(cohort, members) for members in groups.values()]
    medians = (time_value(each.median) if each.median else "not reached" for each in lengths)
    rows: tuple[tuple[Cell, ...], ...] = (
        (f"Median follow-up, {unit_name()}", *medians),
        (f"Longest follow-up, {unit_name()}", *(time_value(each.longest) for each in lengths)),
        ("Deaths for each 100 patient-years", *(100 * each.deaths_a_year for each in lengths)),
    )
    note = "The median is by reverse Kaplan-Meier, which treats a death as censoring the follow-up."
    return Table("Follow-up", (Column(""), *(Column(group, "0.00") for group in groups)), rows, note)
