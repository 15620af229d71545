"""The design's table, which needs no data."""

from trialtool.blinding.presentation import Reading
from trialtool.monitoring.interim import Monitoring
from trialtool.monitoring.planned import PLANNED, power_by_look
from trialtool.report.content import Block, Column, Section, Table
from trialtool.report.sections.monitoring_boundaries import boundary_chart, look_name, scales_table
from trialtool.report.sections.monitoring_methods import design_text
from trialtool.report.sections.monitoring_phrases import Subject, overspending, subjects
from trialtool.report.sections.phrases import chance_cell
from trialtool.support.words import counted


def design_section(monitoring: Monitoring) -> Section:
    leads, blocks, warnings = [], list[Block](), []
    for subject in subjects(monitoring):
        progress = subject.progress
        reading = Reading(PLANNED.arm, progress, 1)
        interim_looks = len(progress.looks) - 1
        interim = counted(interim_looks, "interim look") if interim_looks else "no interim look,"
        leads.append(
            f"{subject.prefix}The design has {interim} and a final analysis at {progress.target:,} {subject.events}."
        )
        blocks += [
            scales_table(subject, reading, subject.suffix),
            _spending_table(subject),
            boundary_chart(subject, reading, subject.suffix),
        ]
        if warning := overspending(progress):
            warnings.append(f"{subject.prefix}{warning.capitalize()}")
    allocation = f"The allocation is {monitoring.settings.allocation:g}:1. No data or recorded look is used."
    return Section(
        "Design", "\n".join(leads), tuple(blocks), tuple(warnings), (design_text(monitoring), allocation)
    )


def _spending_table(subject: Subject) -> Table:
    progress = subject.progress
    powers = power_by_look(progress)
    columns = (
        Column("Look"),
        Column(subject.events.capitalize(), "count"),
        Column("Information", "percent"),
        Column("Alpha spent", "p"),
        Column("Power by then", "percent"),
    )
    rows = tuple(
        (
            look_name(index + 1, look),
            look.deaths,
            look.information_fraction,
            look.alpha_spent if look.alpha_spent > 0 else "none",
            chance_cell(powers[index]) if powers else "no design effect",
        )
        for index, look in enumerate(progress.looks_for_power)
    )
    note = "Alpha spent is one-sided and cumulative. Power is under the design effect, with no stop for futility."
    if progress.alpha == 0:
        note += " Both suppose that the other endpoint has passed its alpha on."
    return Table(f"Alpha and power{subject.suffix}", columns, rows, note)
