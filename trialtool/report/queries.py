"""The list of queries for the data manager, who may be blinded: it names no arm."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from trialtool.importing.problems import Problem
from trialtool.jobs import Job
from trialtool.report.content import Column, Section, Table
from trialtool.support.words import counted


def queries_section(problems: Sequence[Problem]) -> Section:
    listed = [problem for problem in problems if not problem.by_arm]
    errors = sum(problem.blocks for problem in listed)
    table = Table(
        "Queries",
        tuple(map(Column, ("Column", "Sheet", "Row", "Patient", "Value", "Kind", "Query"))),
        tuple(
            (each.column, each.sheet, each.row, each.patient, each.value, each.kind, each.message)
            for each in listed
        ),
    )
    lead = f"{counted(errors, 'error')} to correct before analysis, and {len(listed) - errors:,} to check."
    return Section("Data queries", lead, (table,) if listed else ())


def write_queries(
    path: str | Path,
    trial_name: str,
    problems: Sequence[Problem],
    inputs: Iterable[str | Path] = (),
    job: Job | None = None,
) -> None:
    from trialtool.report.render.workbook import Heading, write_workbook

    heading = Heading(trial_name, marking="Confidential, no arms shown")
    write_workbook(path, [queries_section(problems)], heading, inputs, job)
