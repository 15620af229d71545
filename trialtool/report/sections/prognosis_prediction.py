"""Dynamic predictions, for one patient or for all."""

import numpy as np

from trialtool.prognosis.patient import Patient, checked_values, inputs_of
from trialtool.prognosis.prediction import Predictions
from trialtool.report.content import NEUTRAL, Cell, Chart, Column, Guide, Section, Series, Table
from trialtool.report.sections.phrases import YEARS_AXIS, percent
from trialtool.report.sections.prognosis_phrases import (
    LANDMARK,
    LANDMARK_COLOUR,
    LIMITS_NOTE,
    average_risk,
    between,
    in_trial_words,
    moment,
    risk_histogram,
    short_time,
    study_notes,
    study_warnings,
)
from trialtool.report.times import unit_name
from trialtool.support.arrays import Floats
from trialtool.support.words import counted

_KINDS = "With the recorded relapses", "If later ones were missed", "Ignoring relapses"
_EXACT, _AT_LEAST, _IGNORING = range(3)
_COLOURS = 0, 1, NEUTRAL
_MEANING = (
    "The first risk takes the recorded relapses as all that there have been. The second allows for others, unseen, "
    "after the last one; with none recorded, it is the same as ignoring relapses."
)


@in_trial_words
def prediction_section(predictions: Predictions) -> Section:
    study = predictions.study
    notes = [_MEANING, *study_notes(study)]
    if predictions.limits is not None:
        notes.append(LIMITS_NOTE)
    if predictions.landmark is None:
        why = (
            "the saved one is for another" if study.saved else "it has too few deaths or too little follow-up"
        )
        notes.append(f"There is no landmark Cox model for this window: {why}.")
    warnings = study_warnings(study)
    if predictions.patient is None:
        return Section(
            "Predictions",
            _cohort_lead(predictions),
            (
                risk_histogram(predictions.risks[_EXACT, :, -1], predictions.relapses),
                _cohort_table(predictions),
            ),
            warnings,
            tuple(notes),
        )
    values = checked_values(study, predictions.patient)
    if missing := [name for name in inputs_of(study) if name not in values]:
        warnings += (f"Not given, and so taken at the average: {', '.join(missing)}.",)
    if study.model.structure.first_only and predictions.relapses[0] > 1:
        warnings += ("The model knows of first relapses only, so the later ones change nothing.",)
    blocks = (
        _curve(predictions, predictions.patient),
        _risk_table(predictions),
        _patient_table(predictions.patient, values),
    )
    return Section(
        "One patient", _patient_lead(predictions, predictions.patient), blocks, warnings, tuple(notes)
    )


def _patient_lead(predictions: Predictions, patient: Patient) -> str:
    who = "This patient" if patient.id is None else f"Patient {patient.id}"
    relapses = counted(predictions.relapses[0], "relapse") if predictions.relapses[0] else "no relapse"
    return (
        f"{who}, alive at {moment(predictions.window.at)} with {relapses}, has a risk of death "
        f"of {percent(predictions.risks[_EXACT, 0, -1])} by {moment(predictions.window.end)}."
    )


def _curve(predictions: Predictions, patient: Patient) -> Chart:
    window, series = predictions.window, []
    times = np.r_[0, window.at, window.ends]

    def from_zero(risks: Floats) -> Floats:
        return np.insert(risks[0], 0, [0, 0])

    for kind in (_EXACT, _IGNORING, _AT_LEAST):  # the dashed one last, since it often lies on another
        low, high = (
            (None, None) if predictions.limits is None else map(from_zero, predictions.limits[:, kind])
        )
        risks = from_zero(predictions.risks[kind])
        series.append(
            Series(_KINDS[kind], times, risks, "line", _COLOURS[kind], kind == _AT_LEAST, low, high)
        )
    if predictions.landmark is not None:
        series.append(
            Series(LANDMARK, times, from_zero(predictions.landmark), "line", LANDMARK_COLOUR, dashed=True)
        )
    seen = np.array([time for time in patient.relapses if time <= window.at])
    if len(seen):
        series.append(Series("Relapse", seen, np.full(len(seen), 0.04), "points", 3))
    guides = Guide("x", window.at, "Alive"), Guide("x", predictions.study.span, "Longest follow-up")
    return Chart("Risk of death", YEARS_AXIS, "Risk of death", tuple(series), y_range=(0, 1), guides=guides)


def _risk_table(predictions: Predictions) -> Table:
    rows: list[tuple[Cell, ...]] = []
    for kind, name in enumerate(_KINDS):
        limits = (None, None) if predictions.limits is None else predictions.limits[:, kind, 0, -1].tolist()
        rows.append((name, float(predictions.risks[kind, 0, -1]), *limits))
    if predictions.landmark is not None:
        rows.append((LANDMARK, float(predictions.landmark[0, -1]), None, None))
    columns = (
        Column("Prediction"),
        *(Column(title, "percent") for title in ("Risk", "Lower 95%", "Upper 95%")),
    )
    return Table(
        "Risk by the end of the window", columns, tuple(rows), f"Of death {between(predictions.window)}."
    )


def _patient_table(patient: Patient, values: dict[str, str | float]) -> Table:
    rows = [(name, value if isinstance(value, str) else f"{value:g}") for name, value in values.items()]
    rows.append((f"Relapses ({unit_name()})", ", ".join(map(short_time, sorted(patient.relapses))) or "none"))
    note = "A relapse after the time of prediction is not used."
    return Table("The patient", (Column("Factor"), Column("Value")), tuple(rows), note)


def _cohort_lead(predictions: Predictions) -> str:
    average = average_risk(predictions.risks[_EXACT, :, -1], predictions.relapses, "patient")
    return f"The risk of death {between(predictions.window)} after entry {average}."


def _cohort_table(predictions: Predictions) -> Table:
    risks: list[tuple[str, Floats]] = []
    for kind, name in enumerate(_KINDS):
        risks.append((name, predictions.risks[kind]))
        if predictions.limits is not None:
            risks += zip(("Lower 95%", "Upper 95%"), predictions.limits[:, kind], strict=True)
    if predictions.landmark is not None:
        risks.append((LANDMARK, predictions.landmark))
    columns = (
        Column("Patient"),
        Column("Relapses", "count"),
        *(Column(title, "percent") for title, _ in risks),
    )
    rows = zip(
        predictions.ids,
        predictions.relapses.tolist(),
        *(each[:, -1].tolist() for _, each in risks),
        strict=True,
    )
    return Table("Each patient's risk", columns, tuple(rows), f"Of death {between(predictions.window)}.")
