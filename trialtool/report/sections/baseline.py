"""The patients' characteristics at entry, by arm and in all."""

from collections.abc import Mapping
from dataclasses import astuple

from trialtool.blinding.presentation import Presentation
from trialtool.descriptions import baseline_columns
from trialtool.report.content import Block, Cell, Column, DotPlot, DotRow, Section, Table
from trialtool.report.sections.arm_colours import colours_of
from trialtool.summaries.baseline import level_counts, measurement
from trialtool.summaries.groups import groups_of
from trialtool.support.arrays import Bools
from trialtool.trial.cut import Cohort
from trialtool.trial.trial import Covariate

_MOST_LEVELS_DRAWN, _MOST_ROWS_DRAWN = 5, 16


def baseline_section(shown: Presentation) -> Section:
    cohort = shown.result.cohort
    groups, columns = groups_of(cohort), baseline_columns(cohort, shown.result.plan)
    factors = {cohort.label(name): column for name, column in columns.items() if column.levels is not None}
    numbers = {cohort.label(name): column for name, column in columns.items() if column.levels is None}
    blocks: list[Block] = _figure(cohort, columns, tuple(colours_of(shown).values()))
    if factors:
        blocks.append(_categories(factors, groups))
    if numbers:
        blocks.append(_measurements(numbers, groups))
    if not blocks:
        return Section("Baseline", "There are no characteristics to show.")
    lead = f"Characteristics of the {len(cohort):,} patients"
    if not shown.result.contrasts:
        return Section("Baseline", f"{lead}.", tuple(blocks))
    note = "The arms are not tested for balance: after randomisation, any difference is chance."
    return Section("Baseline", f"{lead}, by arm.", tuple(blocks), notes=(note,))


def _figure(cohort: Cohort, columns: Mapping[str, Covariate], colours: tuple[int, ...]) -> list[Block]:
    """Of as many factors with few levels as can be taken in at a glance."""
    groups, rows = groups_of(cohort), list[DotRow]()
    for name, column in columns.items():
        levels = [] if column.levels is None else level_counts(column, groups)
        if 1 < len(levels) <= min(_MOST_LEVELS_DRAWN, _MOST_ROWS_DRAWN - len(rows)):
            rows += [
                DotRow(f"{cohort.label(name)}: {level}", tuple(counts[arm].share for arm in cohort.arms))
                for level, counts in levels
            ]
    if not rows:
        return []
    return [DotPlot("Characteristics at entry", cohort.arms, colours, tuple(rows), with_differences=False)]


def _categories(factors: Mapping[str, Covariate], groups: Mapping[str, Bools]) -> Table:
    columns, everyone = [Column("Characteristic")], list[Cell](["Patients"])
    for group, members in groups.items():
        columns += [Column(f"{group}, n", "count"), Column("%", "percent")]
        everyone += [int(members.sum()), None]
    rows = [tuple(everyone)]
    for name, factor in factors.items():
        for level, counts in level_counts(factor, groups):
            rows.append((f"{name}: {level}", *(cell for count in counts.values() for cell in astuple(count))))
    return Table("Categories", tuple(columns), tuple(rows))


def _measurements(numbers: Mapping[str, Covariate], groups: Mapping[str, Bools]) -> Table:
    by_arm = len(groups) > 1
    columns = [Column("Measurement"), Column("Arm")] if by_arm else [Column("Measurement")]
    columns += [Column("Recorded", "count"), Column("Blank", "count")]
    columns += [
        Column(title, "0.00") for title in ("Mean", "SD", "Median", "Lower quartile", "Upper quartile")
    ]
    rows: list[tuple[Cell, ...]] = []
    for name, column in numbers.items():
        for position, (group, members) in enumerate(groups.items()):
            labels = ("" if position else name, group) if by_arm else (name,)
            rows.append((*labels, *astuple(measurement(column.values[members]))))
    return Table("Measurements", tuple(columns), tuple(rows))
