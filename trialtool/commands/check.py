"""`trialtool check`: how a file is read, and everything that is wrong or odd in it."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from trialtool.commands.common import add_input_arguments, input_paths, terminal_job, write_json


def add_arguments(parser: ArgumentParser) -> None:
    add_input_arguments(parser, cuts=False)
    parser.add_argument("--queries", metavar="QUERIES.xlsx", help="write the list for the data manager")
    parser.add_argument("--since", metavar="PROJECT", help="list the changes since this project's last look")


def run(arguments: Namespace) -> None:
    from trialtool.data.loading import inspect
    from trialtool.data.problems import data_table
    from trialtool.data.reading import read
    from trialtool.plan import Plan
    from trialtool.project import open_project
    from trialtool.report.changes_section import changes_section
    from trialtool.report.queries import write_queries
    from trialtool.report.text import section_text

    project = open_project(arguments.since) if arguments.since else None
    plan = Plan.read(arguments.plan) if arguments.plan else project.plan if project else Plan.from_dict({})
    with terminal_job(arguments) as job:
        transfer = read([path for path in (arguments.file, arguments.relapses) if path], job)
        found = inspect(transfer, plan.data, job)
        if arguments.queries:
            inputs = [*input_paths(arguments), *filter(None, [arguments.since])]
            write_queries(arguments.queries, transfer.name, found.problems, inputs, job)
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
    print(found.counts, *trial.notes, *(f"Check: {problem}" for problem in problems), sep="\n")
    print(f"\nThe file was read with this mapping:\n\n{data_table(found.mapping.to_dict())}")
    if project:
        earlier = project.baseline()
        print(f"\n{section_text(changes_section(earlier.trial, trial, earlier.cutoff))}")
