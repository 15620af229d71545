"""From files or DataFrames to a checked `Trial`. The window, the command line and Python all come this way."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from trialtool.importing.assembly import assemble, unread_sheets
from trialtool.importing.audit import choices_made, roles_read
from trialtool.importing.files.reading import Given, Transfer, read
from trialtool.importing.files.sheets import Sheet
from trialtool.importing.layouts.safety import dosing_columns
from trialtool.importing.masking import Mask
from trialtool.importing.missing import with_missing_codes
from trialtool.importing.problems import DataError, Findings, Problem, Question
from trialtool.importing.roles.propose import propose
from trialtool.importing.roles.suitability import column_like
from trialtool.importing.tables import TableName
from trialtool.jobs import Job
from trialtool.settings.data import DataMapping
from trialtool.support.words import counted
from trialtool.trial.columns import with_classes_kept
from trialtool.trial.trial import Trial


@dataclass(frozen=True, eq=False)
class Inspection:
    """What a mapping makes of a transfer. Where there are questions, their first answers were assumed.

    `questions` and `problems` are fit for blinded staff. Their `unblinded_` forms are not.
    """

    mapping: DataMapping  # completed
    tables: Mapping[TableName, Sheet]
    mask: Mask
    unblinded_questions: tuple[Question, ...]
    unblinded_problems: tuple[Problem, ...]  # errors first
    unused_columns: tuple[str, ...]  # of the patients' sheet: dates with no role, and those with no name
    draft: Trial | None  # for counting only: it has holes wherever there is an error

    def sheet(self, table: TableName) -> Sheet:
        return self.mask.sheet(table)

    @cached_property
    def questions(self) -> tuple[Question, ...]:
        return tuple(map(self.mask.question, self.unblinded_questions))

    @cached_property
    def problems(self) -> tuple[Problem, ...]:
        return self.mask.problems(self.unblinded_problems)

    @property
    def errors(self) -> tuple[Problem, ...]:
        if not any(problem.blocks for problem in self.unblinded_problems):
            return ()  # and loading is spared the masking
        return tuple(problem for problem in self.problems if problem.blocks)

    def unused(self, named: bool = False) -> list[str]:
        """A sentence for the columns that were not used, and one for the sheets that were not read."""
        patients, lines = self.tables["patients"], []
        columns = list(self.unused_columns)
        unread = unread_sheets(self.mask.sheets, self.tables)
        sheets = [sheet.name for sheet in unread]
        if not named:
            columns = [self.mask.column_label(patients, name) for name in columns]
            sheets = [self.mask.sheet_label(sheet) for sheet in unread]
        if columns:
            lines.append(f"Columns not used: {', '.join(columns)}.")
        if sheets:
            lines.append(f"Sheets not read: {', '.join(sheets)}.")
        return lines

    @property
    def counts(self) -> str:
        if (trial := self.draft) is None:
            return ""
        owner = trial.relapse_patient
        with_death = int((trial.died[owner] & (trial.relapse_day == trial.follow_up[owner])).sum())
        events = f"{counted(int(trial.died.sum()), 'death')}, {counted(len(owner) - with_death, 'relapse')}"
        if with_death:
            events += f" (and {with_death:,} on the day of death)"
        if trial.adverse_events is not None:
            events += f", {counted(len(trial.adverse_events), 'adverse event')}"
        return f"{counted(len(trial.ids), 'patient')}: {events}"

    def trial(self) -> Trial:
        if self.questions or self.errors or self.draft is None:
            raise DataError(self.questions, self.errors)
        return self.draft


def load(
    patients: Given | Sequence[Given],
    relapses: Given | None = None,
    mapping: DataMapping | Mapping[str, Any] | None = None,
    job: Job | None = None,
    adverse_events: Given | None = None,
) -> Trial:
    """Read and check a trial. `mapping` is the plan's [data] table; what it leaves out is proposed.

    `patients` may be a list of all the files, in any order.
    """
    if isinstance(mapping, Mapping):
        mapping = DataMapping.from_dict(mapping)
    files = list(patients) if isinstance(patients, Sequence) and not isinstance(patients, str) else [patients]
    transfer = read(files if relapses is None else [*files, relapses], job, adverse_events)
    return inspect(transfer, mapping, job, oddities=False).trial()


def inspect(
    transfer: Transfer, given: DataMapping | None = None, job: Job | None = None, oddities: bool = True
) -> Inspection:
    job = job or Job()
    job.report("Checking the data")
    findings = Findings()
    given = given or DataMapping()
    transfer = replace(transfer, sheets=tuple(with_missing_codes(sheet, given) for sheet in transfer.sheets))
    mapping, tables = propose(transfer, given, findings)
    completed = {sheet.name: sheet for sheet in tables.values()}
    transfer = replace(transfer, sheets=tuple(completed.get(each.name, each) for each in transfer.sheets))
    draft = None if findings.problems else assemble(transfer, mapping, tables, findings, job, oddities)
    text = "This row has {}, unlike the header, so its values may be in the wrong columns. Correct it."
    for sheet in tables.values():
        findings.problems += [
            Problem(text.format(counted(cells, "cell")), True, sheet.name, row) for row, cells in sheet.ragged
        ]
    position = {sheet.name: index for index, sheet in enumerate(transfer.sheets)}
    problems = sorted(
        dict.fromkeys(findings.problems),
        key=lambda problem: (0 if problem.blocks else 1, position[problem.sheet], problem.row or 0),
    )
    classes = {name: column.column_class for name, column in draft.covariates.items()} if draft else {}
    mask = Mask(transfer.sheets, tables, mapping, classes, dosing_columns(mapping, draft))
    if draft:
        mapping = with_classes_kept(mapping, draft)
        notes, roles = tuple(map(mask.text, draft.notes)), roles_read(mask)
        draft = replace(
            draft, name=_title(transfer, mask), notes=notes, roles=roles, choices=choices_made(mask)
        )
    questions, unused = tuple(findings.questions), tuple(findings.unused_columns)
    return Inspection(mapping, tables, mask, questions, tuple(problems), unused, draft)


def _title(transfer: Transfer, mask: Mask) -> str:
    """STUDYID, unless it names a drug. Otherwise the name of the patients' file."""
    for sheet in mask.tables.values():
        if name := column_like(sheet, "studyid"):
            studies = sheet.columns[name].filled
            if len(studies) == 1 and len(sheet) > 1 and not mask.arm_words.found_among(studies):
                return str(studies[0])
    return Path(transfer.sources[mask.tables["patients"].file].path).stem or transfer.name
