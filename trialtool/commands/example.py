"""`trialtool example`: files to start from."""

from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path

from trialtool.commands.inputs import add_force_argument
from trialtool.support.output_kinds import OutputKind
from trialtool.support.outputs import NeedsForce, check_output, writing
from trialtool_resources import EXAMPLE_PLAN, EXAMPLE_TRIAL


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder", metavar="FOLDER", type=Path, nargs="?", default=Path(), help="default: this one"
    )
    add_force_argument(parser)


def run(arguments: Namespace) -> None:
    from trialtool.importing.template import write_template

    trial, plan, template = paths = [
        arguments.folder / name for name in (EXAMPLE_TRIAL.name, "plan.toml", "template.xlsx")
    ]
    for path in paths:
        if path.exists() and not arguments.force:  # they are there to be edited
            raise NeedsForce(f"{path} is already there.")
    with suppress(OSError):  # the check below names the cause
        arguments.folder.mkdir(parents=True, exist_ok=True)
    for path in paths:
        check_output(path, OutputKind.EXAMPLE, force=arguments.force)
    for source, target in ((EXAMPLE_TRIAL, trial), (EXAMPLE_PLAN, plan)):
        with writing(target, OutputKind.EXAMPLE, force=arguments.force) as stream:
            stream.write(source.read_bytes())
    write_template(template, arguments.force)
    print(*paths, sep="\n")
