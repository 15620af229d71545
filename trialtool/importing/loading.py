"""From files or DataFrames to a checked `Trial`. The window, the command line and Python all come this way."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from trialtool.importing.audit import choices_made, roles_read
from trialtool.importing.contradictions.checking import flag_contradictions
from trialtool.importing.files import formats
from trialtool.importing.files.reading import Given, Transfer, read
from trialtool.importing.files.sheets import Sheet
from trialtool.importing.layouts.adam import read_adam
from trialtool.importing.layouts.columns import Columns
from trialtool.importing.layouts.covariates import arm, covariates
from trialtool.importing.layouts.endpoint_rows import add_endpoints, endpoint_rows
from trialtool.importing.layouts.follow_up import entry_dates, follow_up
from trialtool.importing.layouts.patients import gather
from trialtool.importing.layouts.relapses import Relapses, add_columns, relapse_follow_up
from trialtool.importing.layouts.safety import dosing_columns, with_safety
from trialtool.importing.masking import Mask
from trialtool.importing.missing import ask_about_codes, with_missing_codes
from trialtool.importing.oddities import flag_oddities
from trialtool.importing.problems import DataError, Findings, Problem, Question
from trialtool.importing.roles.proposal import column_like, is_dates
from trialtool.importing.roles.propose import propose
from trialtool.importing.tables import TableName
from trialtool.importing.values.dates import ORDERS
from trialtool.jobs import Job
from trialtool.settings.data import DataMapping
from trialtool.support.words import counted
from trialtool.trial.columns import classified, with_classes_kept
from trialtool.trial.trial import Covariate, Trial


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
        """The sheet that holds a table's columns: its own, or else the patients'."""
        return self.tables.get(table, self.tables["patients"])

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
        unread = _unread(self.mask.sheets, self.tables)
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
    draft = None if findings.problems else _assemble(transfer, mapping, tables, findings, job, oddities)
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


def _assemble(
    transfer: Transfer,
    mapping: DataMapping,
    tables: Mapping[TableName, Sheet],
    findings: Findings,
    job: Job,
    oddities: bool,
) -> Trial | None:
    sheet, table = tables["patients"], tables.get("relapses")
    if table is None:
        mapping = mapping.changed({"relapse_id": None})
    assert mapping.id
    formats.check_patients(sheet.name, len(sheet.columns[mapping.id].filled))
    one_row_each = mapping.layout in ("patients", "endpoints") or (
        mapping.layout == "adam" and table is not None
    )
    rows = everything = Columns(sheet, mapping.id, mapping, findings)
    if mapping.layout == "endpoints":
        rows = endpoint_rows(everything, mapping.death_parameter or "")
    patients = gather(rows, one_row_each)
    if not len(patients):
        findings.problems.append(Problem("There is no patient to analyse.", sheet=sheet.name))
        return None
    columns = patients.columns
    events = Columns(table, mapping.relapse_id or "", mapping, findings) if table else columns
    if mapping.layout == "adam":
        relapses = read_adam(patients, events)
    else:
        times = follow_up(patients, entry_dates(patients))
        job.check()
        relapses = Relapses(times, end=relapse_follow_up(patients, times))
        if mapping.layout == "endpoints":
            add_endpoints(relapses, patients, everything)
        else:
            add_columns(relapses, patients, events)
    job.check()

    times, stops = relapses.times, None
    if mapping.layout == "start-stop" and mapping.stop:
        stops = columns.quiet().days(mapping.stop, times.entry[patients.owner])
    dated = not np.isnan(times.entry).all()
    trial = Trial(
        name=transfer.name,
        ids=patients.ids,
        arm=arm(patients, times.entry),
        entry=np.nan_to_num(times.entry).astype(np.int64).astype("datetime64[D]") if dated else None,
        follow_up=times.days,
        died=times.died,
        relapse_patient=relapses.patient,
        relapse_day=relapses.day,
        relapse_follow_up=relapses.end,
        given_pfs=relapses.given_pfs,
        lost=times.lost,
        covariates=covariates(patients, times.entry, stops),
        sources=transfer.sources,
    )
    unplaced = np.isnan(trial.follow_up).any() or (not dated and _has_dates(mapping, sheet, table))
    if unplaced and not any(problem.blocks for problem in findings.problems):
        text = 'Dates need a date of entry. Choose its column, or name it under [data] as entry = "COLUMN".'
        findings.problems.append(Problem(text, sheet=sheet.name))
    if not findings.questions and not any(problem.blocks for problem in findings.problems):
        flag_contradictions(patients, trial, stops)
    trial = with_safety(trial, patients, tables.get("adverse_events"), times.entry, oddities)
    job.check()
    if oddities:
        flag_oddities(patients, trial)
    if unread := _unread(transfer.sheets, tables):
        findings.note(f"Sheets that were not read: {len(unread)}.")
    centre = mapping.centre if mapping.centre in trial.covariates else None
    trial = replace(trial, centre=centre, notes=_notes(mapping, tables, trial, findings))
    trial = classified(trial, mapping)
    ask_about_codes(columns.sheet, trial, mapping, findings)
    return trial if trial.arm else _without_revealing_values(trial)


def _title(transfer: Transfer, mask: Mask) -> str:
    """STUDYID, unless it names a drug. Otherwise the name of the patients' file."""
    for sheet in mask.tables.values():
        if name := column_like(sheet, "studyid"):
            studies = sheet.columns[name].filled
            if len(studies) == 1 and len(sheet) > 1 and not mask.arm_words.found_among(studies):
                return str(studies[0])
    return Path(transfer.sources[mask.tables["patients"].file].path).stem or transfer.name


def _without_revealing_values(trial: Trial) -> Trial:
    """A trial that was read without its arms must not carry them into a saved project in another column."""
    emptied = {
        name: Covariate(np.full(len(trial.ids), np.nan), column_class=column.column_class)
        for name, column in trial.covariates.items()
        if column.column_class == "treatment-revealing"
    }
    return replace(trial, covariates={**trial.covariates, **emptied})


def _unread(sheets: Sequence[Sheet], tables: Mapping[TableName, Sheet]) -> list[Sheet]:
    return [sheet for sheet in sheets if sheet not in tables.values() and len(sheet)]


def _has_dates(mapping: DataMapping, sheet: Sheet, table: Sheet | None) -> bool:
    times = [(sheet, mapping.relapse_end)]
    if mapping.layout != "adam":
        times += [(table or sheet, name) for name in mapping.relapses or ()]
    return any(is_dates(each, name) for each, name in times if name and len(each.columns[name].filled))


def _notes(
    mapping: DataMapping, tables: Mapping[TableName, Sheet], trial: Trial, findings: Findings
) -> tuple[str, ...]:
    """Reports carry these, so they state rules and count no rows: a row may lie past the cut-off."""
    notes = [note for sheet in tables.values() for note in sheet.notes]
    if mapping.date_order:
        notes.append(f"Dates written in numbers were read {ORDERS[mapping.date_order]}.")
    if trial.entry is None:
        notes.append(
            "The data have no entry dates, so there is no calendar cut-off: they are analysed as they stand."
        )
    elif mapping.time:
        notes.append("Durations count the day of entry as day 1.")
    if mapping.partial_dates:
        notes.append(
            f"Any incomplete date is set to the {mapping.partial_dates} day of its month or year, or to the "
            "nearest day in it that fits the patient's other dates."
        )
    return (*notes, *findings.notes)
