"""`trialtool selfcheck`: qualify this installation."""

import sys
from argparse import ArgumentParser, Namespace

from trialtool.commands.inputs import add_force_argument, add_json_argument
from trialtool.commands.outputs import check_outputs, write_json
from trialtool.commands.terminal import terminal_job


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "The exit status is 0 if every value agrees with its reference, and 1 if any does not."
    parser.add_argument("--report", metavar="REPORT.txt", help="default: a dated name, in the current folder")
    add_json_argument(parser)
    add_force_argument(parser)
    parser.set_defaults(threads=None)


def run(arguments: Namespace) -> int:
    from trialtool.report.render.text import section_text
    from trialtool.selfcheck.qualification import self_check

    check_outputs(arguments)
    with terminal_job(arguments) as job:
        qualification = self_check(job)
    if arguments.json != "-":
        print(section_text(qualification.section()))
    write_json(arguments, qualification.to_dict())
    report = arguments.report or qualification.file_name
    qualification.write(report, arguments.force)
    print(f"{'PASS' if qualification.passed else 'FAIL'}. The report is in {report}.", file=sys.stderr)
    return 0 if qualification.passed else 1
