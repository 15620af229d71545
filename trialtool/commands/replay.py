"""`trialtool replay`: the trial at earlier cut-offs, beside what came later."""

from argparse import ArgumentParser, Namespace
from datetime import date

from trialtool.commands.common import add_input_arguments, publish, read_inputs, terminal_job


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "What came later stops at the plan's cut-off. The output names the arms."
    add_input_arguments(parser)
    parser.add_argument(
        "--cutoffs", type=date.fromisoformat, nargs="+", default=(), metavar="YYYY-MM-DD",
        help="default: the dates of 20%%, 30%%, ... 80%% of the deaths",
    )  # fmt: skip
    parser.add_argument("--report", metavar="OUT.xlsx", help="write the results to Excel")


def run(arguments: Namespace) -> None:
    from trialtool.replay import replay
    from trialtool.report.replay_section import replay_section
    from trialtool.report.workbook import Heading

    with terminal_job(arguments) as job:
        trial, plan = read_inputs(arguments, job)
        result = replay(trial, plan, arguments.cutoffs, job)
    publish(arguments, result.to_dict(), replay_section(result), Heading(trial.name, result.until))
