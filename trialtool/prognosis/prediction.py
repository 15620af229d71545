"""Dynamic predictions for a whole cohort, or as a curve for one patient."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from trialtool.jobs import Job
from trialtool.models.histories import Histories
from trialtool.plan import Plan
from trialtool.prognosis.comparators import fit_landmark
from trialtool.prognosis.dynamic import KINDS, ThreeRisks, alive_at, batches
from trialtool.prognosis.limits import risk_limits
from trialtool.prognosis.patient import Patient, history_at, trial_patient
from trialtool.prognosis.study import PrognosticModel, PrognosticStudy, prepare
from trialtool.prognosis.windows import FEWEST_FOLLOWED, Window, refuse_extrapolation
from trialtool.support.arrays import Floats, Ints
from trialtool.support.errors import InputError
from trialtool.trial.cut import Cohort
from trialtool.trial.trial import Trial

_FEWEST_DEATHS = 5  # in the window, for a landmark model


@dataclass(frozen=True, eq=False)
class Predictions:
    """The risks of death by each of the window's ends: one for a cohort, a curve for one `patient`."""

    study: PrognosticStudy
    window: Window
    ids: tuple[str | None, ...]
    relapses: Ints  # up to the window's start
    risks: Floats  # (kinds, patients, ends)
    landmark: Floats | None  # (patients, ends); None where there is no landmark model for this window
    limits: Floats | None = None  # (2, kinds, patients, ends)
    patient: Patient | None = None

    def to_list(self, landmark: bool = False) -> list[dict[str, Any]]:
        """What `trialtool predict --json` prints: the risks by the window's end."""
        columns: dict[str, Any] = {
            "id": self.ids,
            **dict(zip(KINDS, self.risks[..., -1].tolist(), strict=True)),
        }
        if self.limits is not None:
            intervals = np.moveaxis(self.limits[..., -1], 0, -1).tolist()
            columns |= {f"{kind}_interval": each for kind, each in zip(KINDS, intervals, strict=True)}
        if landmark:
            columns["landmark"] = (
                [None] * len(self.ids) if self.landmark is None else self.landmark[:, -1].tolist()
            )
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def predict(
    trial: Trial,
    plan: Plan,
    at: float | None = None,
    window: float | None = None,
    *,
    patient: Patient | str | None = None,
    bands: bool = False,
    model: PrognosticModel | None = None,
    job: Job | None = None,
) -> Predictions:
    """The risk of death in (at, at + window], for everyone at risk or for one `patient` (typed in, or an id)."""
    study = prepare(trial, with_window(plan, at, window), model, job)
    if patient is None:
        return predict_cohort(study, study.window, bands, job)
    patient = patient if isinstance(patient, Patient) else trial_patient(study, str(patient))
    return predict_patient(study, patient, study.window, bands, job)


def with_window(plan: Plan, at: float | None, window: float | None) -> Plan:
    given = {"prognosis.at": at, "prognosis.window": window}
    return plan.changed({key: value for key, value in given.items() if value is not None})


def in_order_of_id(cohort: Cohort, rows: Ints) -> Ints:
    """So that 9 comes before 10."""
    return np.array(sorted(rows, key=lambda row: (len(cohort.ids[row]), cohort.ids[row])), np.int64)


def predict_cohort(
    study: PrognosticStudy, window: Window, bands: bool = False, job: Job | None = None
) -> Predictions:
    cohort = study.cohort
    rows = np.flatnonzero(cohort.time > window.at)
    if not len(rows):
        raise InputError(
            f"Nobody is at risk at {study.time_words(window.at)}: the longest follow-up is "
            f"{study.time_words(cohort.time.max())}. Choose an earlier time."
        )
    rows = in_order_of_id(cohort, rows)
    alive = alive_at(study.histories, rows, window.at)
    return _predict(study, alive, tuple(cohort.ids[rows]), replace(window, points=1), bands, job or Job())


def predict_patient(
    study: PrognosticStudy, patient: Patient, window: Window, bands: bool = False, job: Job | None = None
) -> Predictions:
    alive = history_at(study, patient, window.at)
    return replace(_predict(study, alive, (patient.id,), window, bands, job or Job()), patient=patient)


def _predict(
    study: PrognosticStudy,
    alive: Histories,
    ids: tuple[str | None, ...],
    window: Window,
    bands: bool,
    job: Job,
) -> Predictions:
    refuse_extrapolation(window, study.span, study.plan.report.time_unit)
    model, at, ends = study.model, window.at, window.ends

    def risks_of(rows: Ints, quick: bool) -> Callable[[Floats], Floats]:
        return partial(ThreeRisks(model.structure, alive_at(alive, rows, at), at), ends=ends, quick=quick)

    parts = job.map("Predicting", lambda rows: risks_of(rows, False)(model.parameters), batches(len(alive)))
    risks = np.concatenate(parts, axis=1)
    return Predictions(
        study=study,
        window=window,
        ids=ids,
        relapses=alive.relapse_counts,
        risks=risks,
        landmark=_landmark(study, alive, window),
        limits=risk_limits(risks, partial(risks_of, quick=True), model, job) if bands else None,
    )


def _landmark(study: PrognosticStudy, alive: Histories, window: Window) -> Floats | None:
    if study.saved:
        saved = study.saved.comparators[0]
        if (saved.window.at, saved.window.width) != (window.at, window.width):
            return None
        return saved.landmark(alive)[:, -window.points :]
    counts = window.counts(study.cohort)
    if counts.deaths < _FEWEST_DEATHS or counts.followed_past < FEWEST_FOLLOWED:
        return None
    return fit_landmark(study.histories, window)(alive)
