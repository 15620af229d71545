"""`trialtool example`: files to start from."""

from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path

from trialtool.support.errors import InputError
from trialtool.support.files import replacing
from trialtool_resources import EXAMPLE_PLAN, EXAMPLE_TRIAL


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder", metavar="FOLDER", type=Path, nargs="?", default=Path(), help="default: this one"
    )


def run(arguments: Namespace) -> None:
    from trialtool.importing.template import write_template

    trial, plan, template = paths = [
        arguments.folder / name for name in (EXAMPLE_TRIAL.name, "plan.toml", "template.xlsx")
    ]
    for path in paths:
        if path.exists():
            raise InputError(f"{path} is already there. Choose another folder.")
    with suppress(OSError):  # the first write names the cause
        arguments.folder.mkdir(parents=True, exist_ok=True)
    for source, target in ((EXAMPLE_TRIAL, trial), (EXAMPLE_PLAN, plan)):
        with replacing(target) as stream:
            stream.write(source.read_bytes())
    write_template(template)
    print(*paths, sep="\n")
