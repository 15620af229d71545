"""The `trialtool` command. Each subcommand is a module of `trialtool.commands` with `add_arguments` and `run`."""

import argparse
import errno
import io
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

from trialtool.support.blas import start_blas_on_one_thread
from trialtool.support.errors import TrialtoolError
from trialtool.support.files import remove_abandoned_studies

_COMMANDS = {
    "gui": "open the app (the default)",
    "example": "write the simulated example trial, its plan and a blank template",
    "check": "check a data file and list the queries for the data manager",
    "design": "list the plan's boundaries, before there are any data",
    "analyse": "run the interim analysis and write its reports",
    "predict": "predict each patient's risk of death from their relapses so far",
    "validate": "measure how well the model predicts",
    "simulate": "measure bias, error rates and power on simulated trials",
    "replay": "analyse a trial at earlier cut-offs, beside what came later",
    "selfcheck": "check this installation against reference values",
}


def _print_any_character() -> None:
    """Windows gives a file or a pipe its local code page, which lacks such characters as "≥"."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")


def main(argv: Sequence[str] | None = None) -> int:
    start_blas_on_one_thread()
    _print_any_character()
    words = list(sys.argv[1:] if argv is None else argv) or ["gui"]
    if words == ["--version"]:
        from importlib.metadata import version

        print("trialtool", version("trialtool"))
        return 0
    parser = argparse.ArgumentParser(
        prog="trialtool", description="Interim survival analysis for data and safety monitoring boards."
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in _COMMANDS.items():
        subparser = commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
        if name == words[0]:
            command = import_module(f"trialtool.commands.{name}")
            command.add_arguments(subparser)
            subparser.set_defaults(run=command.run, command=name)
    arguments = parser.parse_args(words)
    remove_abandoned_studies()
    try:
        status = int(arguments.run(arguments) or 0)
        if sys.stdout:  # a window started with no console has none
            sys.stdout.flush()
        return status
    except TrialtoolError as error:
        print(f"trialtool: {error}", file=sys.stderr)
        return 2
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        return 141
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        print(f"trialtool: Cannot write the output: {error.strerror}. Free some space.", file=sys.stderr)
        with suppress(OSError):  # or Python would try it again as it exits
            sys.stdout.close()
        return 2
    except KeyboardInterrupt:
        return 130
