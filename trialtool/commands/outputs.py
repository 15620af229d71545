"""The files that a command's options ask for: checked before the work, and written after it."""

import json
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from trialtool.commands.inputs import input_paths, key_folder, keys_in
from trialtool.commands.terminal import print_warnings
from trialtool.support.errors import InputError
from trialtool.support.output_kinds import OutputKind
from trialtool.support.outputs import check_output, writing

if TYPE_CHECKING:
    from trialtool.report.content import Section
    from trialtool.report.document import Heading
    from trialtool.trial.trial import Trial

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


def wants_closed_report(arguments: Namespace) -> bool:
    return bool(arguments.report or getattr(arguments, "pack", None))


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
        inputs = [*input_paths(arguments), *sources]
        heading = replace(heading, kind=output_kind(arguments, "report"))
        write_workbook(arguments.report, sections, heading, inputs, force=arguments.force)
    write_json(arguments, content)
    if arguments.json != "-":
        print("\n".join(map(section_text, sections)), end="")
        return
    for section in sections:
        print_warnings(section.warnings)
