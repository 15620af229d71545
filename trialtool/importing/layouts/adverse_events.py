"""The table of adverse events: ADaM's ADAE, a sheet of the template, or a repeating form of REDCap."""

import numpy as np

from trialtool.importing.files import formats
from trialtool.importing.files.sheets import Sheet
from trialtool.importing.layouts.patients import Patients
from trialtool.importing.layouts.safety_columns import UnquotedColumns
from trialtool.importing.roles.propose_safety import form_rows
from trialtool.importing.safety_vocabulary import EVENT_FLAGS, EVENT_ROLES, UNCODED, UNKNOWN, grade_of
from trialtool.support.arrays import Bools, Floats, Ints
from trialtool.support.names import level_key
from trialtool.trial.labels import BLANK
from trialtool.trial.safety import FATAL, NO_GRADE, AdverseEvents
from trialtool.trial.trial import Trial, last_days


def read_events(
    patients: Patients, sheet: Sheet, trial: Trial, entry: Floats, oddities: bool
) -> AdverseEvents:
    """`trial` has its disposition. `entry` is in days from 1970."""
    mapping = patients.columns.mapping
    assert mapping.ae_id and mapping.ae_term
    if sheet.name == patients.columns.sheet.name:
        sheet = sheet.take(form_rows(sheet, mapping.ae_term))
    formats.check_events(sheet.name, len(sheet))
    found, patient = patients.find(UnquotedColumns(sheet, mapping.ae_id, mapping, patients.columns.findings))
    columns = UnquotedColumns(**vars(found))

    start = trial.disposition.first_dose_or(entry) if trial.disposition else entry
    end = columns.periods(mapping.ae_end)[1]
    onset = _onset(*columns.periods(mapping.ae_onset), start[patient], end)
    grade, fatal = _grades(columns), _flag(columns, "ae_fatal")
    in_words = grade is not None and not any(
        map(_has_digit, columns.sheet.columns[mapping.ae_grade or ""].filled)
    )
    if grade is not None and (fatal is not None or not in_words or (grade == FATAL).any()):
        fatal = grade == FATAL if fatal is None else fatal | (grade == FATAL)
    organ_class = None
    if mapping.ae_organ_class and columns.has_values(mapping.ae_organ_class):
        organ_class = columns.labels(mapping.ae_organ_class, onset, UNCODED)
    events = AdverseEvents(
        patient=patient,
        term=columns.labels(mapping.ae_term, onset, UNCODED),
        onset=onset,
        end=end,
        organ_class=organ_class,
        grade=grade,
        graded_in_words=in_words,
        serious=_flag(columns, "ae_serious"),
        related=_flag(columns, "ae_related"),
        fatal=fatal,
        stopped_treatment=_flag(columns, "ae_stopped"),
        emergent=_flag(columns, "ae_emergent"),
    )
    if oddities:
        _flag_oddities(columns, events, trial, entry)
    return events


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def _onset(first: Floats, last: Floats, first_dose: Floats, end: Floats) -> Floats:
    """A partial date is its first day, or the first dose if that lies within it and the event had not ended."""
    return np.where((first <= first_dose) & (first_dose <= last) & ~(end < first_dose), first_dose, first)


def _grades(columns: UnquotedColumns) -> Ints | None:
    name = columns.mapping.ae_grade
    if not name or not columns.has_values(name):
        return None
    cells = columns.sheet.columns[name]
    grade = np.array([grade_of(text) or NO_GRADE for text in cells.texts], np.int64)[cells.codes]
    columns.flag(
        (grade == NO_GRADE) & ~cells.blank & ~columns.matching(name, UNKNOWN),
        name,
        "This is not a grade. Write 1 to 5, or mild, moderate or severe, or leave it blank.",
    )
    return grade


def _flag(columns: UnquotedColumns, role: str) -> Bools | None:
    name, listed = getattr(columns.mapping, role), getattr(columns.mapping, f"{role}_values")
    if not columns.has_values(name):
        return None
    cells, flag, chosen = columns.sheet.columns[name], EVENT_FLAGS[role], set(map(level_key, listed or ()))

    def verdict(text: str) -> bool | None:
        if listed is None:
            return flag.verdict(text, name)
        return level_key(text) in chosen or (not text.isdigit() and bool(flag.verdict(text, name)))

    verdicts = [
        flag.blank_is_yes if blank else verdict(text)
        for text, blank in zip(cells.texts, cells.missing, strict=True)
    ]
    columns.flag(
        np.array([each is None for each in verdicts], bool)[cells.codes],
        name,
        f"This does not say {EVENT_ROLES[role].description}. Write yes or no, or list the values that mean yes "
        f"under [data] as {role}_values.",
    )
    return np.array([bool(each) for each in verdicts], bool)[cells.codes]


def _flag_oddities(columns: UnquotedColumns, events: AdverseEvents, trial: Trial, entry: Floats) -> None:
    mapping, died = columns.mapping, trial.died[events.patient]
    late = events.onset > last_days(entry, trial.follow_up)[events.patient]

    def query(rows: Bools, name: str | None, text: str) -> None:
        if name:
            columns.flag(rows, name, text, blocks=False)

    query(
        events.term.codes == BLANK, mapping.ae_term, "This event has no coded term, and is shown as uncoded."
    )
    query(
        np.isnan(events.onset),
        mapping.ae_onset,
        "This event has no onset date, so no cut-off can leave it out.",
    )
    query(late & died, mapping.ae_onset, "This event starts after the patient's death.")
    query(late & ~died, mapping.ae_onset, "This event starts after the last contact. Is there later news?")
    query(events.end < events.onset, mapping.ae_end, "This event ends before it starts.")
    if mapping.ae_serious and events.serious is not None:
        cells = columns.sheet.columns[mapping.ae_serious]
        if not events.serious[~cells.blank].all():  # or else a blank is how the column says no
            query(cells.blank, mapping.ae_serious, "This is blank, so the event counts as not serious.")
    if events.fatal is not None:
        query(
            events.fatal & ~died,
            mapping.ae_fatal or mapping.ae_grade,
            "This event is fatal, but no death is recorded.",
        )
    if events.fatal is not None and events.serious is not None:
        text = "This event is fatal but not marked serious, so no table counts it as serious."
        query(events.fatal & ~events.serious, mapping.ae_serious, text)
    if events.emergent is not None and trial.disposition and trial.disposition.treated is not None:
        text = "This event is treatment-emergent, but the patient is not treated, so no table counts it."
        query(events.emergent & ~trial.disposition.treated[events.patient], mapping.ae_emergent, text)
    if events.organ_class:
        coded = events.term.codes >= 0
        last_class = np.full(len(events.term.names) + 1, BLANK)
        np.maximum.at(last_class, events.term.codes, events.organ_class.codes)
        split = coded & (events.organ_class.codes != last_class[events.term.codes])
        query(
            split,
            mapping.ae_organ_class,
            "This term has another organ class elsewhere, and is counted under each.",
        )
