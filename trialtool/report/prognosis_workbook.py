"""The prognosis sections together, and their workbook."""

from collections.abc import Sequence
from pathlib import Path

from trialtool.jobs import Job
from trialtool.prognosis.study import PrognosticStudy
from trialtool.prognosis.validation import Validation
from trialtool.report.content import Section
from trialtool.report.sections.prognosis_accuracy import accuracy_section
from trialtool.report.sections.prognosis_frailty import alternatives_section, concordance_section
from trialtool.support.output_kinds import OutputKind


def validation_sections(validation: Validation) -> list[Section]:
    sections = [accuracy_section(validation), concordance_section(validation)]
    return [*sections, alternatives_section(validation)] if validation.alternatives else sections


def write_prognosis(
    path: str | Path,
    study: PrognosticStudy,
    sections: Sequence[Section],
    job: Job | None = None,
    force: bool = False,
) -> None:
    """Always marked as closed: it may hold patients' rows, or the arms' effects."""
    from trialtool.report.document import Heading
    from trialtool.report.render.workbook import write_workbook

    sources = [source.path for source in study.sources]
    heading = Heading(study.trial_name, study.cohort.cutoff, OutputKind.PROGNOSIS_REPORT)
    write_workbook(path, sections, heading, sources, job, force)
