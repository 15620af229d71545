"""Dynamic predictions, for one patient or for all."""

import numpy as np

from trialtool.prognosis.patient import Patient, checked_values, inputs_of
from trialtool.prognosis.prediction import Predictions
from trialtool.prognosis.study import Study
from trialtool.prognosis.windows import Window
from trialtool.report.content import NEUTRAL, Cell, Chart, Column, Guide, Section, Series, Table
from trialtool.report.sections.phrases import YEARS_AXIS
from trialtool.support.arrays import Floats
from trialtool.support.words import counted

_KINDS = "Exactly these relapses", "At least these relapses", "Ignoring relapses"
_COLOURS = 0, 1, NEUTRAL
LANDMARK, LANDMARK_COLOUR = "Landmark Cox", 2
_MEANING = (
    "Exactly (P1) takes the recorded relapses as all that there have been. At least (P2) allows for others, "
    "unseen, after the last one; with no relapse it is the same as ignoring them (P3)."
)


def years(time: float) -> str:
    return f"{round(time, 2):g}"


def between(window: Window) -> str:
    return f"between years {years(window.at)} and {years(window.end)}"


def study_notes(study: Study) -> tuple[str, ...]:
    """Where the model came from, and how it was applied."""
    columns = ", ".join(inputs_of(study))
    uses = f"uses relapses{f' and: {columns}' if columns else ' alone'}"
    if saved := study.saved:
        source = (
            f"{saved.trial_name} ({counted(saved.patients, 'patient')}, {counted(saved.deaths, 'death')})"
        )
        return f"The model was fitted to {source} and is applied here unchanged. It {uses}.", *study.notes
    return f"The model was fitted to these {counted(len(study.cohort), 'patient')}. It {uses}.", *study.notes


def prediction_section(found: Predictions) -> Section:
    study = found.study
    notes = [_MEANING, *study_notes(study)]
    if found.limits is not None:
        notes.append(f"Limits are percentiles over {len(study.draws):,} normal draws of the parameters.")
    if found.landmark is None:
        why = (
            "the saved one is for another" if study.saved else "it has too few deaths or too little follow-up"
        )
        notes.append(f"There is no landmark Cox model for this window: {why}.")
    warnings = study.warnings
    if not study.model.has_relapses:
        warnings += ("The model has seen no relapses, so its predictions take no account of them.",)
    if found.patient is None:
        return Section(
            "Predictions", _cohort_lead(found), (_spread(found), _by_patient(found)), warnings, (*notes,)
        )
    values = checked_values(study, found.patient)
    if missing := [name for name in inputs_of(study) if name not in values]:
        warnings += (f"Not given, and so taken at the average: {', '.join(missing)}.",)
    if study.model.structure.first_only and found.relapses[0] > 1:
        warnings += ("The model knows of first relapses only, so the later ones change nothing.",)
    blocks = _curve(found, found.patient), _at_end(found), _described(found.patient, values)
    return Section("One patient", _patient_lead(found, found.patient), blocks, warnings, (*notes,))


def _patient_lead(found: Predictions, patient: Patient) -> str:
    who = "This patient" if patient.id is None else f"Patient {patient.id}"
    relapses = counted(found.relapses[0], "relapse") if found.relapses[0] else "no relapse"
    return (
        f"{who}, alive at year {years(found.window.at)} with {relapses}, has a risk of death "
        f"of {found.risks[0, 0, -1]:.1%} by year {years(found.window.end)}."
    )


def _curve(found: Predictions, patient: Patient) -> Chart:
    window, series = found.window, []
    times = np.r_[0, window.at, window.ends]

    def from_zero(risks: Floats) -> Floats:
        return np.insert(risks[0], 0, [0, 0])

    for kind in (0, 2, 1):  # the dashed one last, since it often lies on another
        low, high = (None, None) if found.limits is None else map(from_zero, found.limits[:, kind])
        risks = from_zero(found.risks[kind])
        series.append(Series(_KINDS[kind], times, risks, "line", _COLOURS[kind], kind == 1, low, high))
    if found.landmark is not None:
        series.append(Series(LANDMARK, times, from_zero(found.landmark), "line", LANDMARK_COLOUR, True))
    seen = np.array([time for time in patient.relapses if time <= window.at])
    if len(seen):
        series.append(Series("Relapse", seen, np.full(len(seen), 0.04), "points", 3))
    guides = Guide("x", window.at, "Alive"), Guide("x", found.study.span, "Longest follow-up")
    return Chart("Risk of death", YEARS_AXIS, "Risk of death", tuple(series), y_range=(0, 1), guides=guides)


def _at_end(found: Predictions) -> Table:
    rows: list[tuple[Cell, ...]] = []
    for kind, name in enumerate(_KINDS):
        limits = (None, None) if found.limits is None else found.limits[:, kind, 0, -1].tolist()
        rows.append((f"{name} (P{kind + 1})", float(found.risks[kind, 0, -1]), *limits))
    if found.landmark is not None:
        rows.append((LANDMARK, float(found.landmark[0, -1]), None, None))
    columns = (
        Column("Prediction"),
        *(Column(title, "percent") for title in ("Risk", "Lower 95%", "Upper 95%")),
    )
    return Table("Risk by the end of the window", columns, tuple(rows), f"Of death {between(found.window)}.")


def _described(patient: Patient, values: dict[str, str | float]) -> Table:
    rows = [(name, value if isinstance(value, str) else f"{value:g}") for name, value in values.items()]
    rows.append(("Relapses (years)", ", ".join(map(years, sorted(patient.relapses))) or "none"))
    note = "A relapse after the time of prediction is not used."
    return Table("The patient", (Column("Factor"), Column("Value")), tuple(rows), note)


def _cohort_lead(found: Predictions) -> str:
    exact, relapsed = found.risks[0, :, -1], found.relapses > 0
    lead = (
        f"The risk of death {between(found.window)} averages {exact.mean():.1%} among the "
        f"{counted(len(exact), 'patient')} at risk"
    )
    if relapsed.all() or not relapsed.any():
        return f"{lead}."
    return f"{lead}: {exact[relapsed].mean():.1%} after a relapse, and {exact[~relapsed].mean():.1%} without one."


def _spread(found: Predictions) -> Chart:
    edges, series = np.linspace(0, 1, 21), []
    for colour, (label, rows) in enumerate(
        {"No relapse": found.relapses == 0, "Relapsed": found.relapses > 0}.items()
    ):
        counts = np.histogram(found.risks[0, rows, -1], edges)[0].astype(float)
        series.append(Series(label, edges[1:] - 0.025, counts, "bars", colour))
    return Chart(
        "Predicted risks", "Risk of death, given exactly the relapses seen", "Patients", tuple(series)
    )


def _by_patient(found: Predictions) -> Table:
    risks = {}
    for kind, name in enumerate(("Exactly", "At least", "Ignoring")):
        risks[f"{name} (P{kind + 1})"] = found.risks[kind]
        if found.limits is not None:
            risks[f"P{kind + 1} lower 95%"], risks[f"P{kind + 1} upper 95%"] = found.limits[:, kind]
    if found.landmark is not None:
        risks[LANDMARK] = found.landmark
    columns = Column("Patient"), Column("Relapses", "count"), *(Column(title, "percent") for title in risks)
    rows = zip(
        found.ids, found.relapses.tolist(), *(each[:, -1].tolist() for each in risks.values()), strict=True
    )
    return Table("Each patient's risk", columns, tuple(rows), f"Of death {between(found.window)}.")
