"""`trialtool check`: how a file is read, and everything that is wrong or odd in it."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from typing import TYPE_CHECKING

from trialtool.commands.common import (
    add_input_arguments,
    check_outputs,
    input_paths,
    terminal_job,
    write_json,
)
from trialtool.support.errors import InputError

if TYPE_CHECKING:
    from trialtool.settings.data import DataMapping
    from trialtool.trial.trial import Trial


def add_arguments(parser: ArgumentParser) -> None:
    add_input_arguments(parser, cuts=False)
    parser.add_argument("--queries", metavar="QUERIES.xlsx", help="write the list for the data manager")
    parser.add_argument(
        "--since", metavar="FILE", help="list the changes since an earlier transfer, or a project's last look"
    )


def run(arguments: Namespace) -> None:
    from trialtool.importing.files.reading import read
    from trialtool.importing.loading import inspect
    from trialtool.importing.problems import data_table, listing
    from trialtool.plan import Plan
    from trialtool.project import is_project, open_project
    from trialtool.report.queries import write_queries
    from trialtool.report.render.text import section_text
    from trialtool.report.sections.changes import changes_section

    check_outputs(arguments)
    project = open_project(arguments.since) if arguments.since and is_project(arguments.since) else None
    plan = Plan.read(arguments.plan) if arguments.plan else project.plan if project else Plan.from_dict({})
    with terminal_job(arguments) as job:
        transfer = read([path for path in (arguments.file, arguments.relapses) if path], job)
        found = inspect(transfer, plan.data, job)
        if arguments.queries:
            write_queries(arguments.queries, transfer.name, found.problems, input_paths(arguments), job)
    problems = [problem for problem in found.problems if not problem.by_arm]
    write_json(
        arguments,
        {
            "data": found.mapping.to_dict(),
            "questions": [asdict(question) for question in found.questions],
            "problems": [asdict(problem) for problem in problems],
        },
    )
    trial = found.trial()
    if arguments.json == "-":
        return
    print(found.counts, *trial.notes, *listing(problems, "Check: "), sep="\n")
    print(f"\nThe file was read with this mapping:\n\n{data_table(found.mapping.to_dict())}")
    if project:
        earlier = project.baseline()
        print(f"\n{section_text(changes_section(earlier.trial, trial, earlier.cutoff))}")
    elif arguments.since:
        old = _earlier_transfer(arguments.since, plan.data)
        print(f"\n{section_text(changes_section(old, trial, old.last_date))}")


def _earlier_transfer(path: str, mapping: "DataMapping | None") -> "Trial":
    """Columns that have been renamed since are proposed afresh."""
    from trialtool.importing.files.reading import read
    from trialtool.importing.loading import inspect

    transfer = read([path])
    found = inspect(transfer, mapping, oddities=False)
    if stale := [key for question in found.questions for key in question.suggestion]:
        found = inspect(transfer, mapping and mapping.changed(dict.fromkeys(stale)), oddities=False)
    try:
        return found.trial()
    except InputError as error:
        raise InputError(f"The earlier transfer, {path}, cannot be used. {error}") from None
