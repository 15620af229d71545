"""From a transfer's sheets and a whole mapping to a draft of the trial."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from trialtool.importing.contradictions.checking import flag_contradictions
from trialtool.importing.files import formats
from trialtool.importing.files.reading import Transfer
from trialtool.importing.files.sheets import Sheet
from trialtool.importing.layouts.adam import read_adam
from trialtool.importing.layouts.columns import Columns
from trialtool.importing.layouts.covariates import arm, covariates
from trialtool.importing.layouts.endpoint_rows import add_endpoints, endpoint_rows
from trialtool.importing.layouts.follow_up import entry_dates, follow_up
from trialtool.importing.layouts.patients import gather
from trialtool.importing.layouts.relapses import Relapses, add_columns, relapse_follow_up
from trialtool.importing.layouts.safety import with_safety
from trialtool.importing.missing import ask_about_codes
from trialtool.importing.oddities import flag_oddities
from trialtool.importing.problems import Findings, Problem
from trialtool.importing.roles.suitability import is_dates
from trialtool.importing.tables import TableName
from trialtool.importing.values.dates import ORDERS
from trialtool.jobs import Job
from trialtool.settings.data import DataMapping
from trialtool.trial.columns import classified
from trialtool.trial.trial import Covariate, Trial


def assemble(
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
        text = "No patient is left to analyse. Check the id, the population and any endpoint that are chosen."
        findings.problems.append(Problem(text, sheet=sheet.name))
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
    if unplaced and not findings.has_errors:
        text = 'Dates need a date of entry. Choose its column, or name it under [data] as entry = "COLUMN".'
        findings.problems.append(Problem(text, sheet=sheet.name))
    if not findings.questions and not findings.has_errors:
        flag_contradictions(patients, trial, stops)
    trial = with_safety(trial, patients, tables.get("adverse_events"), times.entry, oddities)
    job.check()
    if oddities:
        flag_oddities(patients, trial)
    if unread := unread_sheets(transfer.sheets, tables):
        findings.note(f"Sheets that were not read: {len(unread)}.")
    centre = mapping.centre if mapping.centre in trial.covariates else None
    trial = replace(trial, centre=centre, notes=_notes(mapping, tables, trial, findings))
    trial = classified(trial, mapping)
    ask_about_codes(columns.sheet, trial, mapping, findings)
    return trial if trial.arm else _without_revealing_values(trial)


def _without_revealing_values(trial: Trial) -> Trial:
    """A trial that was read without its arms must not carry them into a saved project in another column."""
    emptied = {
        name: Covariate(np.full(len(trial.ids), np.nan), column_class=column.column_class)
        for name, column in trial.covariates.items()
        if column.column_class == "treatment-revealing"
    }
    return replace(trial, covariates={**trial.covariates, **emptied})


def unread_sheets(sheets: Sequence[Sheet], tables: Mapping[TableName, Sheet]) -> list[Sheet]:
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
