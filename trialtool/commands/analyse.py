"""`trialtool analyse`: the interim analysis, its reports, and what is kept from one look to the next."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from trialtool.blinding.advice import coding_advice, column_advice
from trialtool.blinding.codes import ArmCodes
from trialtool.blinding.pooled import blinded
from trialtool.blinding.safety import safety_advice
from trialtool.commands.amendments import add_amendment_arguments, amended_looks
from trialtool.commands.arm_key import add_report_arguments, report_codes
from trialtool.commands.common import (
    add_input_arguments,
    check_outputs,
    input_paths,
    read_inputs,
    terminal_job,
    write_json,
)
from trialtool.jobs import Job
from trialtool.plan import Plan
from trialtool.project.looks import LookFile, all_looks, record_look, with_looks
from trialtool.settings.record import standing
from trialtool.support.errors import InputError
from trialtool.support.files import FileVersion
from trialtool.support.output_kinds import OutputKind
from trialtool.support.outputs import writing

if TYPE_CHECKING:
    from trialtool.results import Analysis
    from trialtool.trial.trial import Trial


def add_arguments(parser: ArgumentParser) -> None:
    add_input_arguments(parser)
    add_report_arguments(parser)
    parser.add_argument(
        "--open-report", metavar="OPEN.xlsx", help="write the open workbook, with no arms in it"
    )
    parser.add_argument("--completed", metavar="SETS.csv", help="write the completed data sets")
    parser.add_argument(
        "--since",
        metavar="FILE",
        nargs="+",
        help="the last look's project or data, to mark what is new or late",
    )
    parser.add_argument("--looks", metavar="LOOKS.toml", help="the file of recorded looks")
    parser.add_argument("--record", action="store_true", help="add this look to that file, for good")
    add_amendment_arguments(parser)


def run(arguments: Namespace) -> None:
    from trialtool.analysis import analyse

    if arguments.record and not arguments.looks:
        raise InputError("--record needs a file to record the look in. Add --looks LOOKS.toml.")
    check_outputs(arguments)
    version = FileVersion.of(arguments.looks) if arguments.looks else None
    is_first = (
        arguments.looks and (arguments.record or arguments.amend) and not Path(arguments.looks).exists()
    )
    looks = LookFile.read(arguments.looks).looks if arguments.looks and not is_first else ()
    with terminal_job(arguments) as job:
        project = read_inputs(arguments, job)
        trial, plan = project.trial, project.plan
        if arguments.looks and plan.monitoring is None:
            raise InputError(
                "Recorded looks need a [monitoring] table in the plan. Add one, with 'target_deaths'."
            )
        before = all_looks(plan, (*project.looks, *looks))
        amended = amended_looks(arguments, before, plan)
        plan = with_looks(plan, amended)
        if arguments.since:
            trial = _with_last_look(trial, plan, arguments.since, job)
        wants_arms = (
            arguments.report or arguments.json or arguments.completed or arguments.record or arguments.amend
        )
        if arguments.open_report and not wants_arms:  # so the terminal stays blind too
            trial, plan = blinded(trial, plan)
        result = analyse(trial, plan, job)
        if version:  # the boundaries do not allow for a look that was recorded meanwhile
            version.check_unchanged()
        recorded = record_look(amended, result) if arguments.record else amended
        codes, messages = report_codes(arguments, trial, plan, project.codes)
        if codes:
            messages += coding_advice(result.cohort) + safety_advice(result.safety)
        if arguments.report or arguments.open_report:
            messages += column_advice(result.cohort, plan)
        _write_files(arguments, trial, result, codes, job)
    write_json(arguments, result.to_dict())
    if recorded != before:  # last, so that a run which fails records nothing
        with writing(
            arguments.looks, OutputKind.LOOKS, input_paths(arguments), arguments.force, version
        ) as stream:
            stream.write(f"# Confidential: unblinded results.\n{LookFile(looks=recorded).to_toml()}".encode())
        if amended != before:
            messages.append(f"Recorded the amendment in {arguments.looks}.")
        if recorded != amended:
            held = "a new file" if is_first else f"which now holds {len(standing(recorded))}"
            messages.append(f"Recorded this look in {arguments.looks}, {held}.")
    if arguments.json != "-":
        print(_summary(result, codes))
    for message in messages:
        print(message, file=sys.stderr)


def _with_last_look(trial: "Trial", plan: Plan, paths: list[str], job: Job) -> "Trial":
    from trialtool.importing.loading import load
    from trialtool.project import is_project, open_project
    from trialtool.trial.safety_changes import with_earlier

    cutoff = plan.cutoff or trial.last_date
    if is_project(paths[0]):
        earlier = open_project(paths[0]).baseline()
        old, since = earlier.trial, plan.conduct.since or earlier.cutoff
    else:
        try:
            old = load(paths, mapping=plan.data, job=job)
        except InputError as error:
            raise InputError(f"The last look's data cannot be used. {error}") from None
        since = plan.last_look_before(cutoff) or old.last_date
    if since is None or cutoff is None or since >= cutoff:
        raise InputError(
            "--since needs the dated data of a look before this cut-off. If they run past that look's cut-off, "
            "give it under [conduct] as since = 2025-06-30."
        )
    return with_earlier(trial, old, since)


def _write_files(
    arguments: Namespace, trial: "Trial", result: "Analysis", codes: ArmCodes | None, job: Job
) -> None:
    if arguments.completed:  # first, since there may be none to write
        from trialtool.report.completed import write_completed

        write_completed(result, arguments.completed, job, arguments.force)
    if arguments.report or arguments.open_report:
        from trialtool.report.books import write_closed, write_open
    if arguments.report:
        write_closed(arguments.report, trial, result, codes, job, input_paths(arguments), arguments.force)
    if arguments.open_report:
        write_open(arguments.open_report, trial, result.plan, job, input_paths(arguments), arguments.force)


def _summary(result: "Analysis", codes: ArmCodes | None) -> str:
    from trialtool.blinding.presentation import present
    from trialtool.report.catalogue import SECTIONS
    from trialtool.report.render.text import alert_text, section_text

    keys = ["data", "model"]
    if result.contrasts:
        keys.append("effect")
    if result.contrasts and "pfs" in result.endpoints:
        keys.append("pfs")
    if result.monitoring:
        keys.append("monitoring")
    if SECTIONS["safety"].applies(result):
        keys.append("safety")
    shown = present(result, codes)
    sections = [SECTIONS[key].build(shown) for key in keys]
    again = [alert_text(alert) for section in sections for alert in section.alerts]  # where the eye lands
    return "\n".join([*map(section_text, sections), *again])
