"""`trialtool analyse`: the interim analysis, its reports, and what is kept from one look to the next."""

import hashlib
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from trialtool.commands.common import add_input_arguments, input_paths, read_inputs, terminal_job, write_json
from trialtool.errors import InputError
from trialtool.files import replacing
from trialtool.jobs import Job
from trialtool.monitoring.blinding import blinded
from trialtool.monitoring.record import LookFile, record_look, with_looks
from trialtool.report.codes import ArmCodes

if TYPE_CHECKING:
    from trialtool.data.trial import Trial
    from trialtool.results import Analysis

_SUFFIXES = {"report": ".xlsx", "open_report": ".xlsx", "completed": ".csv"}


def add_arguments(parser: ArgumentParser) -> None:
    add_input_arguments(parser)
    parser.add_argument("--report", metavar="CLOSED.xlsx", help="write the closed workbook, with coded arms")
    parser.add_argument("--named", action="store_true", help="name the arms in the closed workbook")
    parser.add_argument(
        "--key", metavar="KEY.toml", help="where the arm codes are kept; default: beside the plan"
    )
    parser.add_argument(
        "--open-report", metavar="OPEN.xlsx", help="write the open workbook, with no arms in it"
    )
    parser.add_argument("--completed", metavar="SETS.csv", help="write the completed data sets")
    parser.add_argument("--looks", metavar="LOOKS.toml", help="the file of recorded looks")
    parser.add_argument("--record", action="store_true", help="add this look to that file, for good")


def run(arguments: Namespace) -> None:
    from trialtool.analysis import analyse
    from trialtool.project import is_project, open_project

    _check_outputs(arguments)
    is_first = arguments.record and not Path(arguments.looks).exists()
    looks = LookFile.read(arguments.looks).looks if arguments.looks and not is_first else ()
    with terminal_job(arguments) as job:
        project = open_project(arguments.file) if is_project(arguments.file) else None
        trial, plan = read_inputs(arguments, job)
        if arguments.looks and plan.monitoring is None:
            raise InputError(
                "Recorded looks need a [monitoring] table in the plan. Add one, with 'target_deaths'."
            )
        plan = with_looks(plan, (*(project.looks if project else ()), *looks))
        wants_arms = arguments.report or arguments.json or arguments.completed or arguments.record
        if arguments.open_report and not wants_arms:  # so the terminal stays blind too
            trial, plan = blinded(trial, plan)
        result = analyse(trial, plan, job)
        recorded = record_look(looks, result) if arguments.record else looks
        codes, messages = None, []
        if arguments.report and result.observed and not arguments.named and plan.report.arms == "coded":
            codes, message = _codes(arguments, trial, project.codes if project else ArmCodes())
            messages.append(message)
        _write_files(arguments, trial, result, codes, job)
    write_json(arguments, result.to_dict())
    if recorded != looks:  # last, so that a run which fails records nothing
        with replacing(arguments.looks, input_paths(arguments)) as stream:
            stream.write(f"# Confidential: unblinded results.\n{LookFile(looks=recorded).to_toml()}".encode())
        messages.append(f"Recorded this look in {arguments.looks}.")
    if arguments.json != "-":
        print(_summary(result, codes))
    for message in messages:
        print(message, file=sys.stderr)


def _check_outputs(arguments: Namespace) -> None:
    """Before the analysis, so that a slip costs no time and leaves no half of the files."""
    if arguments.record and not arguments.looks:
        raise InputError("--record needs a file to record the look in. Add --looks LOOKS.toml.")
    used = {Path(path).resolve(): "one of the input files" for path in input_paths(arguments)}
    for name in ("looks", "key", "json", *_SUFFIXES):
        given, option = getattr(arguments, name), f"--{name.replace('_', '-')}"
        if not given or (name, given) == ("json", "-"):
            continue
        path = Path(given).resolve()
        if path in used:
            raise InputError(f"{given} is {used[path]}. Choose another name for {option}.")
        if name in _SUFFIXES and path.suffix.lower() != _SUFFIXES[name]:
            raise InputError(f"{option} needs a name that ends in {_SUFFIXES[name]}, not {given}.")
        if not path.parent.is_dir():
            raise InputError(
                f"The folder of {given} does not exist. Make it, or choose another for {option}."
            )
        used[path] = f"the file for {option} too"


def _write_files(
    arguments: Namespace, trial: "Trial", result: "Analysis", codes: ArmCodes | None, job: Job
) -> None:
    if arguments.report or arguments.open_report:
        from trialtool.report.books import write_closed, write_open
    if arguments.report:
        write_closed(arguments.report, trial, result, codes, job, input_paths(arguments))
    if arguments.open_report:
        write_open(arguments.open_report, trial, result.plan, job, input_paths(arguments))
    if arguments.completed:
        from trialtool.report.completed import write_completed

        write_completed(result, arguments.completed, job)


def _codes(arguments: Namespace, trial: "Trial", known: ArmCodes) -> tuple[ArmCodes, str]:
    """The default key is named after the arms, so that each look's plan and data find the same one."""
    from trialtool.report.books import write_key

    if not arguments.key and known.covering(trial.arms) == known:
        return known, "The arms are coded with the project's key."
    tag = hashlib.sha256("\n".join(sorted(arm.casefold() for arm in trial.arms)).encode()).hexdigest()[:6]
    path = Path(arguments.key or Path(arguments.plan or arguments.file).with_name(f"arm-key-{tag}.toml"))
    kept = ArmCodes.read(path) if path.exists() else ArmCodes()
    if kept.codes and not any(kept.letter(arm) for arm in trial.arms):
        raise InputError(
            f"{path} is the key to other arms than this trial's. Choose another file with --key."
        )
    codes = (kept if kept.codes else known).covering(trial.arms)
    if codes == kept:
        return codes, f"The arms are coded with the key in {path}."
    write_key(path, trial, codes, input_paths(arguments))
    return codes, (
        f"New arm codes were drawn, and the key is in {path}. Keep it from the report's readers. If an earlier "
        "look had a key, run again with --key and that file, or the letters may change places."
    )


def _summary(result: "Analysis", codes: ArmCodes | None) -> str:
    from trialtool.report.text import section_text
    from trialtool.report.views import View

    view = View(result, codes)
    titles = [
        "Data",
        "Model",
        *["Treatment effect"] * bool(result.observed),
        *["Monitoring"] * bool(result.monitoring),
    ]
    return "\n".join(section_text(view.section(title)) for title in titles)
