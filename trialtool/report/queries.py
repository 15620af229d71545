"""The list of queries for the data manager, who may be blinded: it names no arm."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from trialtool.importing.problems import Problem
from trialtool.jobs import Job
from trialtool.report.content import Column, Section, Table
from trialtool.support.output_kinds import OutputKind
from trialtool.support.words import counted


def queries_section(problems: Sequence[Problem]) -> Section:
    """`problems` are an inspection's, which are already fit for blinded staff."""
    errors = sum(problem.blocks for problem in problems)
    table = Table(
        "Queries",
        tuple(map(Column, ("Column", "Sheet", "Row", "Patient", "Value", "Kind", "Query"))),
        tuple(
            (each.column, each.sheet, each.row, each.patient, each.value, each.kind, each.message)
            for each in problems
        ),
    )
    lead = f"{counted(errors, 'error')} to correct before analysis, and {len(problems) - errors:,} to check."
    return Section("Data queries", lead, (table,) if problems else ())


def write_queries(
    path: str | Path,
    trial_name: str,
    problems: Sequence[Problem],
    inputs: Iterable[str | Path] = (),
    job: Job | None = None,
    force: bool = False,
) -> None:
    from trialtool.report.document import Heading
    from trialtool.report.render.workbook import write_workbook

    heading = Heading(trial_name, kind=OutputKind.QUERIES)
    write_workbook(path, [queries_section(problems)], heading, inputs, job, force)
