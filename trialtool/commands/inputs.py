"""The arguments that the subcommands share, and reading the files that they name."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from trialtool.commands.terminal import print_warnings
from trialtool.jobs import Job
from trialtool.support.errors import InputError

if TYPE_CHECKING:
    from trialtool.project import Project
    from trialtool.settings.data import DataMapping
    from trialtool.trial.trial import Trial

_INPUTS = ("file", "adverse_events", "plan", "design", "model", "since")


def add_force_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--force", action="store_true", help="replace a file that is not an earlier output of the same kind"
    )


def add_json_argument(parser: ArgumentParser) -> None:
    parser.add_argument("--json", metavar="PATH|-", help="write the results as JSON; - is standard output")


def add_input_arguments(parser: ArgumentParser, optional: bool = False, cuts: bool = True) -> None:
    parser.add_argument("file", metavar="FILE", nargs="?" if optional else None, help="the trial's data")
    parser.add_argument(
        "more_files", metavar="MORE", nargs="*", help="further files, such as the relapses or ADTTE"
    )
    parser.add_argument("--adverse-events", metavar="FILE", help="a file with one row an adverse event")
    parser.add_argument("--plan", metavar="PLAN.toml", help="the analysis plan")
    if cuts:
        parser.add_argument("--cutoff", metavar="YYYY-MM-DD", help="replaces the plan's")
    add_json_argument(parser)
    parser.add_argument(
        "--threads", type=int, metavar="N", help="default: every core; the numbers do not change"
    )
    add_force_argument(parser)


def data_files(arguments: Namespace) -> list[str]:
    for path in arguments.more_files:
        if path.lower().endswith(".toml"):
            raise InputError(f"{path} looks like a plan. Write --plan before it.")
    return [arguments.file, *arguments.more_files]


def read_inputs(arguments: Namespace, job: Job) -> "Project":
    """The saved project, or a new one for a data file, with the command's own plan and cut-off."""
    from trialtool.importing.loading import load
    from trialtool.plan import Plan
    from trialtool.project import Project, is_project, open_project

    files = data_files(arguments)
    plan = Plan.read(arguments.plan) if arguments.plan else None
    if is_project(arguments.file):
        if other := [path for path in (*arguments.more_files, arguments.adverse_events) if path]:
            raise InputError(
                f"A project holds its own data, so {other[0]} would not be read. Give the project alone, or all "
                "of the data files in its place."
            )
        project = open_project(arguments.file)
        print_warnings(project.warnings)
        plan = plan or project.plan
    else:
        plan = plan or Plan()
        project = Project(load(files, None, plan.data, job, arguments.adverse_events), plan)
    if arguments.cutoff:
        plan = plan.changed({"cutoff": arguments.cutoff})
    trial = replace(project.trial, name=plan.report.title or project.trial.name)
    return replace(project, trial=trial, plan=plan)


def earlier_transfer(paths: list[str], mapping: "DataMapping | None", job: Job) -> "Trial":
    """The data files of --since. Columns that have been renamed since are proposed afresh."""
    from trialtool.importing.files.reading import read
    from trialtool.importing.loading import inspect

    transfer = read(paths, job)
    found = inspect(transfer, mapping, job, oddities=False)
    stale = [key for question in found.questions for key in question.answers[0]]
    if mapping and stale:
        found = inspect(transfer, mapping.changed(dict.fromkeys(stale)), job, oddities=False)
    try:
        return found.trial()
    except InputError as error:
        raise InputError(f"The earlier transfer, {paths[0]}, cannot be used. {error}") from None


def input_paths(arguments: Namespace) -> list[str]:
    """The files that no output may overwrite."""
    named = [path for name in _INPUTS if (path := getattr(arguments, name, None))]
    paths = [path for each in named for path in ([each] if isinstance(each, str) else each)]
    return [*paths, *getattr(arguments, "more_files", ())]


def key_folder(arguments: Namespace) -> Path:
    """Where the key to the arm codes is kept, unless --key says otherwise."""
    return Path(arguments.plan or arguments.file).parent


def keys_in(folder: Path) -> list[Path]:
    return sorted(folder.glob("arm-key-*.toml"))
