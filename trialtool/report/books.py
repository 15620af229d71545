"""The files that a board is handed: the closed and open reports, each as a PDF or a workbook, and the key.

Each writer returns what the statistician should be told about the files.
"""

from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from trialtool.blinding.advice import words_advice
from trialtool.blinding.codes import ArmCodes
from trialtool.blinding.presentation import present
from trialtool.jobs import Job
from trialtool.plan import Plan
from trialtool.replay import Replay
from trialtool.report.document import Report, report_of
from trialtool.report.pack import pack_files
from trialtool.report.runs import blinded_run, replay_to_report
from trialtool.results import Analysis
from trialtool.support.files import FileVersion
from trialtool.support.output_kinds import OutputKind
from trialtool.support.outputs import check_output, writing
from trialtool.trial.trial import Trial


def closed_report(
    result: Analysis, codes: ArmCodes | None, job: Job | None = None, replay: Replay | None = None
) -> Report:
    """With no `codes` the arms are named."""
    report = report_of(present(result, codes, replay), OutputKind.CLOSED_REPORT, job)
    if codes is None:
        return report
    return report.advising(words_advice(result.plan.report.closed, codes.codes, "coded"))


def open_report(trial: Trial, plan: Plan, job: Job | None = None) -> Report:
    report = report_of(present(blinded_run(trial, plan, job)), OutputKind.OPEN_REPORT, job)
    return report.advising(words_advice(plan.report.open, trial.arms, "open"))


def write_closed(
    path: str | Path,
    trial: Trial,
    result: Analysis,
    codes: ArmCodes | None,
    job: Job | None = None,
    inputs: Iterable[str | Path] = (),
    force: bool = False,
) -> tuple[str, ...]:
    """A PDF if the name ends in .pdf, or else a workbook. `inputs` are files to protect besides the trial's own."""
    inputs = [*_paths(trial), *inputs]
    check_output(path, OutputKind.CLOSED_REPORT, inputs, force)
    report = closed_report(result, codes, job, replay_to_report(trial, result, job))
    return _write({Path(path): report}, inputs, job or Job(), force)


def write_open(
    path: str | Path,
    trial: Trial,
    plan: Plan,
    job: Job | None = None,
    inputs: Iterable[str | Path] = (),
    force: bool = False,
) -> tuple[str, ...]:
    inputs = [*_paths(trial), *inputs]
    check_output(path, OutputKind.OPEN_REPORT, inputs, force)
    return _write({Path(path): open_report(trial, plan, job)}, inputs, job or Job(), force)


def write_pack(
    folder: str | Path,
    trial: Trial,
    result: Analysis,
    codes: ArmCodes | None,
    job: Job | None = None,
    inputs: Iterable[str | Path] = (),
    force: bool = False,
) -> tuple[str, ...]:
    """Both reports, each as a PDF and as a workbook, under the names that `pack_files` gives."""
    files, inputs = pack_files(folder, trial, result.plan), [*_paths(trial), *inputs]
    for path, kind in files.items():
        check_output(path, kind, inputs, force)
    reports = {
        OutputKind.CLOSED_REPORT: closed_report(result, codes, job, replay_to_report(trial, result, job)),
        OutputKind.OPEN_REPORT: open_report(trial, result.plan, job),
    }
    return _write({path: reports[kind] for path, kind in files.items()}, inputs, job or Job(), force)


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
    reports: Mapping[Path, Report], inputs: list[str | Path], job: Job, force: bool
) -> tuple[str, ...]:
    """Nothing is written until every file is made. The PDFs are set meanwhile, on a thread that Cancel leaves."""
    advice = [each for report in reports.values() for each in report.advice]
    contents, typesetter, pdfs = {}, ThreadPoolExecutor(1, "trialtool-typesetter"), {}
    try:
        for path in [path for path in reports if path.suffix.lower() == ".pdf"]:
            from trialtool.report.render.pdf import typescript

            script = typescript(reports[path])
            advice += script.warnings
            pdfs[path] = typesetter.submit(script.pdf)
        for path in [path for path in reports if path not in pdfs]:
            from trialtool.report.render.workbook import workbook_of

            contents[path] = workbook_of(reports[path].sections, reports[path].heading, job)
        for done, (path, pdf) in enumerate(pdfs.items()):
            while not wait([pdf], timeout=0.1).done:
                job.report("Setting the pages", done / len(pdfs))
            contents[path] = pdf.result()
    finally:
        typesetter.shutdown(wait=False, cancel_futures=True)
    job.check()
    for path, content in contents.items():
        with writing(path, reports[path].heading.kind, inputs, force) as stream:
            stream.write(content)
    return tuple(dict.fromkeys(advice))
