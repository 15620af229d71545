"""`trialtool analyse`: the interim analysis, its reports, and what is kept from one look to the next."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from trialtool.blinding.advice import coding_advice, column_advice, words_advice
from trialtool.blinding.codes import ArmCodes
from trialtool.blinding.pooled import blinded
from trialtool.blinding.safety import safety_advice
from trialtool.commands.amendments import add_amendment_arguments, amended_looks
from trialtool.commands.arm_key import add_report_arguments, report_codes
from trialtool.commands.inputs import add_input_arguments, earlier_transfer, input_paths, read_inputs
from trialtool.commands.outputs import check_outputs, wants_closed_report, write_json
from trialtool.commands.terminal import terminal_job
from trialtool.jobs import Job
from trialtool.plan import Plan
from trialtool.project.looks import LookFile, all_looks, record_look, with_looks
from trialtool.report.catalogue import SECTIONS, chosen_sections
from trialtool.report.pack import pack_files
from trialtool.settings.record import standing
from trialtool.support.errors import InputError
from trialtool.support.files import FileVersion
from trialtool.support.output_kinds import OutputKind
from trialtool.support.outputs import check_output, writing

if TYPE_CHECKING:
    from trialtool.results import Analysis
    from trialtool.trial.trial import Trial


def add_arguments(parser: ArgumentParser) -> None:
    add_input_arguments(parser)
    add_report_arguments(parser, "CLOSED.pdf|.xlsx")
    parser.add_argument(
        "--open-report", metavar="OPEN.pdf|.xlsx", help="write the open report, with no arms in it"
    )
    parser.add_argument("--pack", metavar="FOLDER", help="write both reports there, as PDFs and as workbooks")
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
    adds_to_record = arguments.record or arguments.amend
    is_first = arguments.looks and adds_to_record and not Path(arguments.looks).exists()
    looks = LookFile.read(arguments.looks).looks if arguments.looks and not is_first else ()
    messages: list[str] = []
    with terminal_job(arguments) as job:
        project = read_inputs(arguments, job)
        trial, plan = project.trial, project.plan
        if arguments.looks and plan.monitoring is None:
            raise InputError(
                "Recorded looks need a [monitoring] table in the plan. Add one, with 'target_deaths'."
            )
        before = all_looks(plan, (*project.looks, *looks))
        amended = amended_looks(arguments, before, plan, trial)
        plan = with_looks(plan, amended)
        if arguments.since:
            trial = _with_last_look(trial, plan, arguments.since, job)
        _check_reports(arguments, trial, plan)
        wants_arms = wants_closed_report(arguments) or arguments.json or arguments.completed or adds_to_record
        if arguments.open_report and not wants_arms:  # so the terminal stays blind too
            messages += words_advice(plan.report.open, trial.arms, "open")
            trial, plan = blinded(trial, plan)
        result = analyse(trial, plan, job)
        if version:  # the boundaries do not allow for a look that was recorded meanwhile
            version.check_unchanged()
        recorded = record_look(amended, result) if arguments.record else amended
        codes, about_key = report_codes(arguments, trial, plan, project.codes)
        messages += about_key
        if codes:
            messages += coding_advice(result) + safety_advice(result.safety)
        if _wants_report(arguments):
            messages += column_advice(result.cohort, plan)
        messages += _write_files(arguments, trial, result, codes, job)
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
    for message in dict.fromkeys(messages):
        print(message, file=sys.stderr)


def _wants_report(arguments: Namespace) -> bool:
    return wants_closed_report(arguments) or bool(arguments.open_report)


def _with_last_look(trial: "Trial", plan: Plan, paths: list[str], job: Job) -> "Trial":
    from trialtool.project import is_project, open_project
    from trialtool.trial.safety_changes import with_earlier

    cutoff = plan.cutoff or trial.last_date
    if is_project(paths[0]):
        earlier = open_project(paths[0], with_results=False).baseline()
        old, since = earlier.trial, plan.conduct.since or earlier.cutoff
    else:
        old = earlier_transfer(paths, plan.data, job)
        since = plan.last_look_before(cutoff) or old.last_date
    if since is None or cutoff is None or since >= cutoff:
        raise InputError(
            "--since needs the dated data of a look before this cut-off. If they run past that look's cut-off, "
            "give it under [conduct] as since = 2025-06-30."
        )
    return with_earlier(trial, old, since)


def _check_reports(arguments: Namespace, trial: "Trial", plan: Plan) -> None:
    """Before the analysis. The pack's names need the trial's, so `check_outputs` cannot know them."""
    if _wants_report(arguments):
        chosen_sections(plan.report)
    if not arguments.pack:
        return
    if plan.control is None and trial.arm is None:
        raise InputError("These data have no arms, so there is no closed report. Use --open-report.")
    try:
        Path(arguments.pack).mkdir(exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot make the folder {arguments.pack}: {error.strerror}. Choose another for --pack."
        ) from None
    for path, kind in pack_files(arguments.pack, trial, plan).items():
        check_output(path, kind, input_paths(arguments), arguments.force)


def _write_files(
    arguments: Namespace, trial: "Trial", result: "Analysis", codes: ArmCodes | None, job: Job
) -> list[str]:
    """Returns what the statistician should be told about them."""
    if arguments.completed:  # first, since there may be none to write
        from trialtool.report.completed import write_completed

        write_completed(result, arguments.completed, job, arguments.force)
    if not _wants_report(arguments):
        return []
    from trialtool.report.books import write_closed, write_open, write_pack

    messages: list[str] = []
    inputs, force = input_paths(arguments), arguments.force
    if arguments.pack:
        messages += write_pack(arguments.pack, trial, result, codes, job, inputs, force)
        messages += [f"Wrote {path}." for path in pack_files(arguments.pack, trial, result.plan)]
    if arguments.report:
        messages += write_closed(arguments.report, trial, result, codes, job, inputs, force)
    if arguments.open_report:
        messages += write_open(arguments.open_report, trial, result.plan, job, inputs, force)
    return messages


def _summary(result: "Analysis", codes: ArmCodes | None) -> str:
    from trialtool.blinding.presentation import present
    from trialtool.report.render.text import alert_text, section_text
    from trialtool.report.sections.data import section_with_notes
    from trialtool.report.wording import worded

    keys = ["model"]
    if result.contrasts:
        keys.append("effect")
    if result.contrasts and "pfs" in result.endpoints:
        keys.append("pfs")
    if result.monitoring:
        keys.append("monitoring")
    if SECTIONS["safety"].applies(result):
        keys.append("safety")
    if result.imputations:
        keys.append("later")
    shown = present(result, codes)
    sections = [worded(lambda: section_with_notes(shown), result.plan.report, shown)]
    sections += [SECTIONS[key].build(shown) for key in keys]
    again = [alert_text(alert) for section in sections for alert in section.alerts]  # where the eye lands
    return "\n".join([*map(section_text, sections), *again])
