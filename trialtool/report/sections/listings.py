"""Patients one by one: deaths, serious events, and those with a term. A blinded run has no listing."""

from collections.abc import Sequence

import numpy as np

from trialtool.blinding.presentation import Presentation, ShownSafety
from trialtool.report.axes import as_date
from trialtool.report.content import Block, Cell, Column, Section, Table
from trialtool.report.sections.safety_tables import grade_name
from trialtool.summaries.adverse_events import (
    NO_ORGAN_CLASS,
    UNCODED,
    EventFilter,
    SafetyPopulation,
    counted_events,
)
from trialtool.support.arrays import Bools, Floats, Ints
from trialtool.support.words import counted, reading_order
from trialtool.trial.durations import last_dates, study_days

MOST_ROWS = 10_000
_Columns = dict[Column, Sequence[Cell]]


def listings_section(shown: Presentation) -> Section:
    return patient_listings(shown.safety)


def patient_listings(shown: ShownSafety) -> Section:
    cohort, events, news = shown.cohort, shown.safety.events, shown.safety.news
    if len(cohort.arms) == 1:
        return Section("Listings", "Patients are listed only where the arms are named or given by letter.")
    blocks: list[Block] = [_deaths(shown)] if cohort.died.any() else []
    lead = counted(int(cohort.died.sum()), "death")
    new = counted(int(news.deaths.sum()) if news else 0, "death")
    if events is not None and events.serious is not None:
        lead += f" and {counted(int(events.serious.sum()), 'serious event')}, treatment-emergent or not"
        new += f" and {counted(int(news.serious.sum()) if news else 0, 'serious event')}"
        if events.serious.any():
            blocks.append(_events("Serious adverse events", shown, events.serious, with_term=True))
    notes: tuple[str, ...] = ()
    if news:
        lead += f". New since {news.since}: {new}"
        late = "Late means dated before it, but not known at that look."
        if news.late_deaths is None:
            late = "Without that look's data, late reports cannot be told."
        notes = (f"New means dated after the last look's cut-off. {late}",)
    return Section("Listings", f"{lead}.", tuple(blocks), notes=notes)


def term_patients(shown: ShownSafety, term: str, organ_class: str, only: EventFilter) -> Table | None:
    """The events behind one row of the table of terms."""
    events = shown.safety.events
    if events is None or len(shown.cohort.arms) == 1:
        return None
    chosen = counted_events(shown.safety, SafetyPopulation.of(shown.cohort, shown.safety), only)
    chosen &= events.term.texts(UNCODED) == term
    if events.organ_class:
        chosen &= events.organ_class.texts(NO_ORGAN_CLASS) == organ_class
    return _events(f"Patients with {term}", shown, chosen, with_term=False)


def _deaths(shown: ShownSafety) -> Table:
    cohort, safety, news = shown.cohort, shown.safety, shown.safety.news
    dates = None if cohort.entry is None else last_dates(cohort).astype(np.float64)
    rows = _in_order(shown, cohort.died, np.arange(len(cohort)), dates, news.deaths if news else None)
    columns = _patients(shown, rows)
    if dates is not None:
        columns[Column("Died", "date")] = _dates(dates[rows])
    columns[Column("Study day", "count")] = study_days(cohort.time[rows]).tolist()
    if safety.death_cause:
        columns[Column("Cause")] = safety.death_cause.texts("Not given")[rows].tolist()
    if (events := safety.events) is not None and events.fatal is not None and events.fatal.any():
        terms: dict[int, set[str]] = {}
        for patient, term in zip(
            events.patient[events.fatal], events.term.texts(UNCODED)[events.fatal], strict=True
        ):
            terms.setdefault(patient, set()).add(term)
        columns[Column("Fatal event")] = ["; ".join(sorted(terms.get(patient, ()))) for patient in rows]
    if news:
        columns[Column("New")] = _marks(news.deaths, news.late_deaths, rows)
    return _table("Deaths", columns, int(cohort.died.sum()))


def _events(title: str, shown: ShownSafety, chosen: Bools, with_term: bool) -> Table:
    events, news = shown.safety.events, shown.safety.news
    assert events is not None and events.emergent is not None
    news = news if with_term else None
    rows = _in_order(shown, chosen, events.patient, events.onset, news.serious if news else None)
    columns = _patients(shown, events.patient[rows])
    if with_term:
        columns[Column("Term")] = events.term.texts(UNCODED)[rows].tolist()
    columns[Column("Onset", "date")] = _dates(events.onset[rows])
    if not np.isnan(events.end).all():
        columns[Column("End", "date")] = _dates(events.end[rows])
    if events.grade is not None:
        columns[Column("Grade")] = [grade_name(events, grade) for grade in events.grade[rows]]
    remarks = {
        "serious": None if with_term else events.serious,
        "related": events.related,
        "fatal": events.fatal,
        "stopped treatment": events.stopped_treatment,
        "not treatment-emergent": ~events.emergent,
    }
    recorded = {remark: holds for remark, holds in remarks.items() if holds is not None}
    columns[Column("Remarks")] = [
        ", ".join(remark for remark, holds in recorded.items() if holds[row]).capitalize() for row in rows
    ]
    if news:
        columns[Column("New")] = _marks(news.serious, news.late_serious, rows)
    return _table(title, columns, int(chosen.sum()))


def _in_order(
    shown: ShownSafety, chosen: Bools, patient: Ints, day: Floats | None, new: Bools | None
) -> Ints:
    """What is new comes first, and then by patient and date."""
    rows = np.flatnonzero(chosen)
    ids = np.array([reading_order(each) for each in shown.cohort.ids[patient[rows]].tolist()])
    keys: list[Floats | Ints | Bools] = [patient[rows], ids]
    if day is not None:
        keys.insert(0, day[rows])
    if new is not None:
        keys.append(~new[rows])
    return rows[np.lexsort(keys)][:MOST_ROWS]


def _patients(shown: ShownSafety, patients: Ints) -> _Columns:
    cohort, safety = shown.cohort, shown.safety
    given = SafetyPopulation.of(cohort, safety).arm

    def treatment(patient: int) -> str:
        arm = cohort.arms[int(cohort.arm[patient])]
        if given[patient] == cohort.arm[patient]:
            return arm
        if safety.exposed is not None and not safety.exposed[patient]:
            return f"{arm}, not treated"
        return f"{arm}, given {cohort.arms[given[patient]] if given[patient] >= 0 else 'another treatment'}"

    return {Column("Patient"): cohort.ids[patients].tolist(), Column("Arm"): list(map(treatment, patients))}


def _dates(days: Floats) -> list[Cell]:
    return [None if np.isnan(day) else as_date(day) for day in days.tolist()]


def _marks(new: Bools, late: Bools | None, rows: Ints) -> list[Cell]:
    marks = np.where(new, "New", "")
    return list((marks if late is None else np.where(late, "Late", marks))[rows].tolist())


def _table(title: str, columns: _Columns, count: int) -> Table:
    note = f"The first {MOST_ROWS:,} of {count:,} are listed." if count > MOST_ROWS else ""
    return Table(title, tuple(columns), tuple(zip(*columns.values(), strict=True)), note)
