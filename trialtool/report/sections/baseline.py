"""The patients' characteristics at entry, by arm and in all."""

from collections.abc import Mapping
from dataclasses import astuple

from trialtool.blinding.presentation import Presentation
from trialtool.descriptions import baseline_columns
from trialtool.report.content import Cell, Column, Section, Table
from trialtool.summaries.baseline import level_counts, measurement
from trialtool.summaries.groups import groups_of
from trialtool.support.arrays import Bools
from trialtool.trial.trial import Covariate


def baseline_section(shown: Presentation) -> Section:
    cohort = shown.result.cohort
    groups, columns = groups_of(cohort), baseline_columns(cohort, shown.result.plan)
    factors = {cohort.label(name): column for name, column in columns.items() if column.levels is not None}
    numbers = {cohort.label(name): column for name, column in columns.items() if column.levels is None}
    tables = []
    if factors:
        tables.append(_categories(factors, groups))
    if numbers:
        tables.append(_measurements(numbers, groups))
    if not tables:
        return Section("Baseline", "There are no characteristics to show.")
    lead = f"Characteristics of the {len(cohort):,} patients"
    if not shown.result.contrasts:
        return Section("Baseline", f"{lead}.", tuple(tables))
    note = "The arms are not tested for balance: after randomisation, any difference is chance."
    return Section("Baseline", f"{lead}, by arm.", tuple(tables), notes=(note,))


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
