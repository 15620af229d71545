"""One patient to predict for: typed in, or taken from the trial."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from trialtool.models.histories import Histories
from trialtool.prognosis.study import PrognosticStudy, known_levels
from trialtool.support.errors import InputError
from trialtool.support.names import find_name, is_number
from trialtool.trial.factors import as_factor
from trialtool.trial.terms import Term

ARM = "arm"


@dataclass(frozen=True)
class Patient:
    """`values` holds the covariates and "arm"; one that is left out is taken at its average. Times are in years."""

    values: Mapping[str, str | float] = field(default_factory=dict)
    relapses: tuple[float, ...] = ()
    id: str | None = None
    followed_to: float = math.inf
    relapses_known_to: float = math.inf


def inputs_of(study: PrognosticStudy) -> dict[str, tuple[str, ...]]:
    """What the model asks of a patient, with the levels to choose from. A number has none."""
    inputs = known_levels(study.model.structure.terms)
    for column, levels in inputs.items():
        if column and levels and not study.saved:  # a stratum that adds nothing to the others has no term
            inputs[column] = as_factor(study.cohort.covariate(column)).levels or ()
    return {column or ARM: levels for column, levels in inputs.items()}


def trial_patient(study: PrognosticStudy, id: str) -> Patient:
    cohort = study.cohort
    rows = np.flatnonzero(cohort.ids == id.strip())
    if not len(rows):
        raise InputError(
            f"No patient in the analysis has the id '{id}'. Check the id, the arms and the cut-off."
        )
    row = rows[0]
    values: dict[str, str | float] = {}
    for column, levels in known_levels(study.model.structure.terms).items():
        if column is None:
            values[ARM] = cohort.arms[cohort.arm[row]]
            continue
        covariate = as_factor(cohort.covariate(column)) if levels else cohort.covariate(column)
        if not np.isnan(value := float(covariate.values[row])):
            values[column] = covariate.levels[int(value)] if covariate.levels else value
    time, known_to = float(cohort.time[row]), float(cohort.relapse_end[row])
    relapses = tuple(cohort.relapse_time[cohort.relapse_patient == row].tolist())
    return Patient(values, relapses, cohort.ids[row], time, known_to if known_to < time else math.inf)


def typed_times(text: str, unit: str = "years") -> tuple[float, ...]:
    """Times between spaces, or commas that a space follows: "0,5" is not read as two times."""
    words = text.replace(", ", " ").replace(";", " ").strip(" ,").split()
    for word in words:
        if not is_number(word):
            raise InputError(f"'{word}' is not a time. Give {unit} from entry, with spaces between: 0.5 1.25")
    return tuple(map(float, words))


def checked_values(study: PrognosticStudy, patient: Patient) -> dict[str, str | float]:
    """The patient's values, in the model's spelling."""
    inputs = inputs_of(study)
    values: dict[str, str | float] = {}
    for given, value in patient.values.items():
        name = find_name(given, inputs, "factor in the model")
        text = value.strip() if isinstance(value, str) else f"{value:.17g}"
        if inputs[name]:
            values[name] = find_name(text, inputs[name], f"level of '{name}'")
        elif is_number(text):
            values[name] = float(text)
        else:
            raise InputError(f"'{name}' should be a number, not '{text}'.")
    return {name: values[name] for name in inputs if name in values}


def history_at(study: PrognosticStudy, patient: Patient, at: float) -> Histories:
    """Relapses after `at` are not yet known, and are left out."""
    if at >= patient.followed_to:
        raise InputError(
            f"Patient {patient.id} is not at risk at {study.time_words(at)}: their follow-up ends at "
            f"{study.time_words(patient.followed_to)}. Choose an earlier time."
        )
    if not all(0 < time < math.inf for time in patient.relapses):
        raise InputError("A relapse must come after entry. Give a time above zero.")
    values = checked_values(study, patient)
    relapses = np.sort(np.array([time for time in patient.relapses if time <= at], float))
    terms = np.array([_standardised(term, values) for term in study.model.structure.terms]).reshape(-1, 1)
    return Histories(
        terms=terms,
        time=np.array([at], float),
        died=np.zeros(1, bool),
        relapse_end=np.array([min(at, patient.relapses_known_to)], float),
        relapse_patient=np.zeros(len(relapses), np.int64),
        relapse_time=relapses,
    )


def _standardised(term: Term, values: Mapping[str, str | float]) -> float:
    value = values.get(term.column or ARM)
    if value is None:
        return 0.0
    number = float(value) if term.level is None else float(value == term.level)
    [standardised] = term.standardise(np.array([number]))
    if abs(standardised) > 20:
        raise InputError(
            f"{term.column} = {value} is far outside the model's data, which average {term.mean:.4g}. "
            "Check the value and its unit."
        )
    return float(standardised)
