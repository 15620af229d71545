"""The files that a board is handed: the closed workbook, its key, and the open workbook."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from trialtool.analysis import analyse
from trialtool.blinding.codes import ArmCodes
from trialtool.blinding.pooled import blinded
from trialtool.blinding.presentation import Presentation, present
from trialtool.jobs import Job
from trialtool.plan import Plan
from trialtool.report.catalogue import SECTIONS, SectionEntry
from trialtool.report.content import Section
from trialtool.report.render.workbook import Heading, write_workbook
from trialtool.results import Analysis
from trialtool.support.files import FileVersion
from trialtool.support.output_kinds import OutputKind
from trialtool.support.outputs import check_output, writing
from trialtool.trial.trial import Trial


def write_closed(
    path: str | Path,
    trial: Trial,
    result: Analysis,
    codes: ArmCodes | None,
    job: Job | None = None,
    inputs: Iterable[str | Path] = (),
    force: bool = False,
) -> None:
    """With no `codes` the arms are named. `inputs` are files to protect besides the trial's own."""
    kind, inputs = OutputKind.CLOSED_REPORT, [*_paths(trial), *inputs]
    check_output(path, kind, inputs, force)
    _write(path, present(result, codes), list(SECTIONS.values()), kind, inputs, job, force)


def write_open(
    path: str | Path,
    trial: Trial,
    plan: Plan,
    job: Job | None = None,
    inputs: Iterable[str | Path] = (),
    force: bool = False,
) -> None:
    """From a run of its own, which is never given the arms."""
    kind, inputs = OutputKind.OPEN_REPORT, [*_paths(trial), *inputs]
    check_output(path, kind, inputs, force)
    entries = [entry for entry in SECTIONS.values() if entry.is_open]
    _write(path, present(analyse(*blinded(trial, plan), job)), entries, kind, inputs, job, force)


def write_key(
    path: str | Path,
    trial: Trial,
    codes: ArmCodes,
    inputs: Iterable[str | Path] = (),
    force: bool = False,
    version: FileVersion | None = None,
) -> None:
    by_letter = ArmCodes(codes=dict(sorted(codes.codes.items(), key=lambda pair: pair[1])))
    warning = (
        "# Confidential: the key to the coded reports. Keep it apart from them, and for every later look.\n"
    )
    with writing(path, OutputKind.KEY, [*_paths(trial), *inputs], force, version) as stream:
        stream.write((warning + by_letter.to_toml()).encode())


def _paths(trial: Trial) -> list[str]:
    return [source.path for source in trial.sources]


def _write(
    path: str | Path,
    shown: Presentation,
    entries: Sequence[SectionEntry],
    kind: OutputKind,
    inputs: Sequence[str | Path],
    job: Job | None,
    force: bool,
) -> None:
    result, sections, job = shown.result, list[Section](), job or Job()
    for done, entry in enumerate(entries):
        job.report("Laying out the report", done / len(entries))
        if entry.applies(result):
            sections.append(entry.build(shown))
    write_workbook(path, sections, Heading(result.trial_name, result.cohort.cutoff, kind), inputs, job, force)
