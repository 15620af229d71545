"""`trialtool replay`: the trial at earlier cut-offs, beside what came later."""

import sys
from argparse import ArgumentParser, Namespace
from datetime import date

from trialtool.blinding.codes import redacted
from trialtool.commands.arm_key import add_report_arguments, report_codes
from trialtool.commands.inputs import add_input_arguments, read_inputs
from trialtool.commands.outputs import check_outputs, publish
from trialtool.commands.terminal import terminal_job


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "What came later stops at the plan's cut-off."
    add_input_arguments(parser)
    parser.add_argument(
        "--cutoffs", type=date.fromisoformat, nargs="+", default=(), metavar="YYYY-MM-DD",
        help="default: the dates of 20%%, 30%%, ... 80%% of the deaths",
    )  # fmt: skip
    add_report_arguments(parser)


def run(arguments: Namespace) -> None:
    from trialtool.blinding.advice import coding_advice
    from trialtool.blinding.presentation import present_replay
    from trialtool.replay import replay
    from trialtool.report.document import Heading
    from trialtool.report.sections.replay import replay_section

    check_outputs(arguments)
    with terminal_job(arguments) as job:
        project = read_inputs(arguments, job)
        trial, plan = project.trial, project.plan
        result = replay(trial, plan, arguments.cutoffs, job)
    codes, messages = report_codes(arguments, trial, plan, project.codes)
    shown, name = result, trial.name
    if codes:
        shown, name = present_replay(result, codes), redacted(name, codes)
        messages += coding_advice(result.looks[-1].result)
    publish(arguments, result.to_dict(), [replay_section(shown)], Heading(name, result.until), trial)
    for message in messages:
        print(message, file=sys.stderr)
