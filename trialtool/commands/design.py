"""`trialtool design`: the plan's boundaries, before there are any data."""

from argparse import ArgumentParser, Namespace

from trialtool.commands.outputs import write_json
from trialtool.commands.terminal import print_warnings


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--plan", metavar="PLAN.toml", required=True, help="a plan with a [monitoring] table")
    parser.add_argument("--json", choices=["-"], help="print the table as JSON")


def run(arguments: Namespace) -> None:
    from trialtool.charter import planned_design
    from trialtool.monitoring.planned import planned_dict
    from trialtool.plan import Plan
    from trialtool.report.render.text import section_text
    from trialtool.report.sections.monitoring_design import design_section

    monitoring = planned_design(Plan.read(arguments.plan))
    section = design_section(monitoring)
    if arguments.json:
        write_json(arguments, planned_dict(monitoring))
        print_warnings(section.warnings)
    else:
        print(section_text(section), end="")
