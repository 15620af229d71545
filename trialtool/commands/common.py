"""What the subcommands share: their input arguments, progress and JSON output."""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Any

from trialtool.jobs import Job, time_left, usable_cores
from trialtool.support.errors import InputError
from trialtool.support.output_kinds import OutputKind
from trialtool.support.outputs import check_output, writing

if TYPE_CHECKING:
    from trialtool.project import Project
    from trialtool.report.content import Section
    from trialtool.report.document import Heading
    from trialtool.trial.trial import Trial

_LINE = 78
_INPUTS = ("file", "adverse_events", "plan", "design", "model", "since")
_SUFFIXES = {"report": (".xlsx",), "queries": (".xlsx",), "completed": (".csv",)}
_BOARD_REPORTS = OutputKind.CLOSED_REPORT, OutputKind.OPEN_REPORT
# What each option writes. --json and --report write a kind of each command's own.
_KINDS = {
    "looks": OutputKind.LOOKS,
    "key": OutputKind.KEY,
    "save_model": OutputKind.MODEL,
    "open_report": OutputKind.OPEN_REPORT,
    "queries": OutputKind.QUERIES,
    "completed": OutputKind.COMPLETED,
}
_REPORTS = {
    "analyse": OutputKind.CLOSED_REPORT,
    "predict": OutputKind.PROGNOSIS_REPORT,
    "validate": OutputKind.PROGNOSIS_REPORT,
    "replay": OutputKind.REPLAY_REPORT,
    "simulate": OutputKind.SIMULATION_REPORT,
    "selfcheck": OutputKind.SELFCHECK_REPORT,
}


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


def read_inputs(arguments: Namespace, job: Job | None = None) -> "Project":
    """The saved project, or a new one for a data file, with the command's own plan and cut-off."""
    from trialtool.importing.loading import load
    from trialtool.plan import Plan
    from trialtool.project import Project, is_project, open_project

    for path in arguments.more_files:
        if path.lower().endswith(".toml"):
            raise InputError(f"{path} looks like a plan. Write --plan before it.")
    plan = Plan.read(arguments.plan) if arguments.plan else None
    if is_project(arguments.file):
        if arguments.adverse_events:
            raise InputError(
                "A project holds its own data. Give --adverse-events with the data files instead."
            )
        project = open_project(arguments.file)
        print_warnings(project.warnings)
        plan = plan or project.plan
    else:
        plan = plan or Plan()
        files = [arguments.file, *arguments.more_files]
        project = Project(load(files, None, plan.data, job, arguments.adverse_events), plan)
    if arguments.cutoff:
        plan = plan.changed({"cutoff": arguments.cutoff})
    trial = replace(project.trial, name=plan.report.title or project.trial.name)
    return replace(project, trial=trial, plan=plan)


def input_paths(arguments: Namespace) -> list[str]:
    """The files that no output may overwrite."""
    named = [path for name in _INPUTS if (path := getattr(arguments, name, None))]
    paths = [path for each in named for path in ([each] if isinstance(each, str) else each)]
    return [*paths, *getattr(arguments, "more_files", ())]


def wants_closed_report(arguments: Namespace) -> bool:
    return bool(arguments.report or getattr(arguments, "pack", None))


def key_folder(arguments: Namespace) -> Path:
    """Where the key to the arm codes is kept, unless --key says otherwise."""
    return Path(arguments.plan or arguments.file).parent


def keys_in(folder: Path) -> list[Path]:
    return sorted(folder.glob("arm-key-*.toml"))


def output_kind(arguments: Namespace, option: str) -> OutputKind:
    if option == "json":
        return OutputKind[f"{arguments.command.upper()}_JSON"]
    if option != "report":
        return _KINDS[option]
    if arguments.command == "simulate" and arguments.file:
        return OutputKind.FITTED_SIMULATION_REPORT
    return _REPORTS[arguments.command]


def check_outputs(arguments: Namespace) -> None:
    """Before the work, so that a slip costs no time and leaves no half of the files."""
    outputs = {
        name: given
        for name in ("json", "report", *_KINDS)
        if (given := getattr(arguments, name, None)) and (name, given) != ("json", "-")
    }
    used = {Path(path).resolve(): "one of the input files" for path in input_paths(arguments)}
    for name, given in outputs.items():
        path, option = Path(given).resolve(), f"--{name.replace('_', '-')}"
        suffixes = _suffixes(arguments, name)
        if path in used:
            raise InputError(f"{given} is {used[path]}. Choose another name for {option}.")
        if suffixes and path.suffix.lower() not in suffixes:
            raise InputError(f"{option} needs a name that ends in {' or '.join(suffixes)}, not {given}.")
        if not path.parent.is_dir():
            raise InputError(
                f"The folder of {given} does not exist. Make it, or choose another for {option}."
            )
        used[path] = f"the file for {option} too"
    written = {name: given for name, given in outputs.items() if not _is_only_read(arguments, name)}
    inputs: list[str | Path] = [*input_paths(arguments)]
    if any(Path(given).exists() for given in written.values()):
        inputs += _unnamed_inputs(arguments)
    for name, given in written.items():
        check_output(given, output_kind(arguments, name), inputs, arguments.force)


def _suffixes(arguments: Namespace, option: str) -> tuple[str, ...]:
    if output_kind(arguments, option) in _BOARD_REPORTS:
        return ".xlsx", ".pdf"
    return () if arguments.command == "selfcheck" else _SUFFIXES.get(option, ())


def _is_only_read(arguments: Namespace, option: str) -> bool:
    if option == "key":  # one that is there is written only if an arm has opened since
        return Path(arguments.key).exists() or not wants_closed_report(arguments)
    return option == "looks" and not (arguments.record or arguments.amend)


def _unnamed_inputs(arguments: Namespace) -> list[Path]:
    """The data behind a project, and the keys that are looked for beside the plan."""
    from trialtool.project import is_project, open_project

    paths = []
    for path in filter(is_project, input_paths(arguments)):
        paths += open_project(path, with_results=False).source_paths()
    if "key" in arguments:
        paths += keys_in(key_folder(arguments))
    return paths


@contextmanager
def terminal_job(arguments: Namespace) -> Iterator[Job]:
    """A job that shows its progress on standard error, if that is a terminal."""
    threads = max(arguments.threads or usable_cores(), 1)
    if not sys.stderr.isatty():
        yield Job(threads=threads)
        return
    starts: dict[str, tuple[float, float]] = {}

    def show(stage: str, done: float) -> None:
        started, at_start = starts.setdefault(stage, (monotonic(), done))
        left = time_left(monotonic() - started, done - at_start, 1 - done)
        print(f"\r{f'{stage} {done:.0%} {left}':<{_LINE}}", end="", file=sys.stderr)

    try:
        yield Job(show, threads)
    finally:
        print(f"\r{'':<{_LINE}}\r", end="", file=sys.stderr)


def write_json(arguments: Namespace, content: Any) -> None:
    """Does nothing unless --json was given."""
    if not arguments.json:
        return
    text = json.dumps(content, indent=2, allow_nan=False)
    if arguments.json == "-":
        print(text)
    else:
        kind = output_kind(arguments, "json")
        with writing(arguments.json, kind, input_paths(arguments), arguments.force) as stream:
            stream.write(f"{text}\n".encode())


def publish(
    arguments: Namespace,
    content: Any,
    sections: Sequence["Section"],
    heading: "Heading",
    trial: "Trial | None" = None,
) -> None:
    """Write what --report and --json ask for, and print the sections unless the JSON takes their place."""
    from trialtool.report.render.text import section_text
    from trialtool.report.render.workbook import write_workbook

    if arguments.report:
        sources = [source.path for source in trial.sources] if trial else []
        inputs, heading = (
            [*input_paths(arguments), *sources],
            replace(heading, kind=output_kind(arguments, "report")),
        )
        write_workbook(arguments.report, sections, heading, inputs, force=arguments.force)
    write_json(arguments, content)
    if arguments.json != "-":
        print("\n".join(map(section_text, sections)), end="")
        return
    for section in sections:
        print_warnings(section.warnings)


def print_warnings(warnings: Sequence[str]) -> None:
    for warning in warnings:
        print(f"Warning: {warning}", file=sys.stderr)
