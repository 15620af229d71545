"""From files or DataFrames to a checked `Trial`. The window, the command line and Python all come this way."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from trialtool.importing.files import formats
from trialtool.importing.files.reading import Given, Transfer, read
from trialtool.importing.files.sheets import Sheet
from trialtool.importing.layouts.adam import read_adam
from trialtool.importing.layouts.columns import Columns
from trialtool.importing.layouts.covariates import arm, covariates
from trialtool.importing.layouts.follow_up import entry_dates, follow_up
from trialtool.importing.layouts.patients import gather
from trialtool.importing.layouts.relapses import Relapses, add_columns, relapse_follow_up
from trialtool.importing.oddities import flag_oddities
from trialtool.importing.problems import DataError, Findings, Problem, Question
from trialtool.importing.roles.proposal import is_dates
from trialtool.importing.roles.propose import propose
from trialtool.importing.values.dates import ORDERS
from trialtool.jobs import Job
from trialtool.settings.data import DataMapping
from trialtool.support.words import counted, quoted
from trialtool.trial.columns import classified
from trialtool.trial.trial import Trial


@dataclass(frozen=True, eq=False)
class Inspection:
    """What a mapping makes of a transfer. Where there are questions, their suggestions were assumed."""

    mapping: DataMapping  # completed
    patients: Sheet
    relapses: Sheet | None
    questions: tuple[Question, ...]
    problems: tuple[Problem, ...]  # errors first
    draft: Trial | None  # for counting only: it has holes wherever there is an error

    @property
    def errors(self) -> tuple[Problem, ...]:
        return tuple(problem for problem in self.problems if problem.blocks)

    @property
    def counts(self) -> str:
        if (trial := self.draft) is None:
            return ""
        events = f"{counted(int(trial.died.sum()), 'death')}, {counted(len(trial.relapse_day), 'relapse')}"
        return f"{counted(len(trial.ids), 'patient')}: {events}"

    def trial(self) -> Trial:
        if self.questions or self.errors or self.draft is None:
            raise DataError(self.questions, self.errors)
        return self.draft


def load(
    patients: Given,
    relapses: Given | None = None,
    mapping: DataMapping | Mapping[str, Any] | None = None,
    job: Job | None = None,
) -> Trial:
    """Read and check a trial. `mapping` is the plan's [data] table; what it leaves out is proposed."""
    if isinstance(mapping, Mapping):
        mapping = DataMapping.from_dict(mapping)
    transfer = read([patients] if relapses is None else [patients, relapses], job)
    return inspect(transfer, mapping, job, oddities=False).trial()


def inspect(
    transfer: Transfer, given: DataMapping | None = None, job: Job | None = None, oddities: bool = True
) -> Inspection:
    job = job or Job()
    job.report("Checking the data")
    findings = Findings()
    mapping, sheet, table = propose(transfer, given or DataMapping(), findings)
    draft = None if findings.problems else _assemble(transfer, mapping, sheet, table, findings, job, oddities)
    for each in filter(None, (sheet, table)):
        text = (
            "This row has {} cells, unlike the header, so its values may be in the wrong columns. Correct it."
        )
        findings.problems += [Problem(text.format(cells), True, each.name, row) for row, cells in each.ragged]
    position = {each.name: index for index, each in enumerate(transfer.sheets)}
    problems = sorted(
        dict.fromkeys(findings.problems), key=lambda p: (not p.blocks, position[p.sheet], p.row or 0)
    )
    return Inspection(mapping, sheet, table, tuple(findings.questions), tuple(problems), draft)


def _assemble(
    transfer: Transfer,
    mapping: DataMapping,
    sheet: Sheet,
    table: Sheet | None,
    findings: Findings,
    job: Job,
    oddities: bool,
) -> Trial | None:
    if table is None:
        mapping = mapping.changed({"relapse_id": None})
    assert mapping.id
    formats.check_patients(sheet.name, len(sheet.columns[mapping.id].filled))
    one_row_each = mapping.layout == "patients" or (mapping.layout == "adam" and table is not None)
    patients = gather(Columns(sheet, mapping.id, mapping, findings), one_row_each)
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
        add_columns(relapses, patients, events)
    job.check()

    times, start = relapses.times, None
    if mapping.layout == "start-stop" and mapping.stop:
        start = replace(columns, findings=Findings()).days(mapping.stop, times.entry[patients.owner])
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
        covariates=covariates(patients, times.entry, start),
        sources=transfer.sources,
    )
    unplaced = np.isnan(trial.follow_up).any() or (not dated and _has_dates(mapping, sheet, table))
    if unplaced and not any(problem.blocks for problem in findings.problems):
        text = 'Dates need a date of entry. Choose its column, or name it under [data] as entry = "COLUMN".'
        findings.problems.append(Problem(text, sheet=sheet.name))
    if oddities:
        flag_oddities(patients, trial)
    if unread := [each.name for each in transfer.sheets if each not in (sheet, table) and len(each)]:
        findings.note(f"These sheets were not read: {quoted(unread)}.")
    centre = mapping.centre if mapping.centre in trial.covariates else None
    trial = replace(trial, centre=centre, notes=_notes(mapping, sheet, table, trial, findings))
    return classified(trial, mapping)


def _has_dates(mapping: DataMapping, sheet: Sheet, table: Sheet | None) -> bool:
    times = [(sheet, mapping.relapse_end)]
    if mapping.layout != "adam":
        times += [(table or sheet, name) for name in mapping.relapses or ()]
    return any(name and len(each.columns[name].filled) and is_dates(each, name) for each, name in times)


def _notes(
    mapping: DataMapping, sheet: Sheet, table: Sheet | None, trial: Trial, findings: Findings
) -> tuple[str, ...]:
    """Reports carry these, so they state rules and count nothing: a row may lie past the cut-off."""
    notes = [*sheet.notes, *(table.notes if table else ())]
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
