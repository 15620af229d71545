"""Format 1 has no checksums, so an edit by hand shows only in parts that no longer fit. They raise ValueError."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from trialtool.project.contents import Project
from trialtool.trial.trial import Covariate, Trial

if TYPE_CHECKING:
    from trialtool.trial.cut import Cohort


def check_trials(project: Project) -> None:
    _check_trial(project.trial)
    if project.earlier:
        _check_trial(project.earlier.trial)


def check_cohort(cohort: "Cohort") -> None:
    patients = len(cohort.ids)
    _check_arrays(patients, "f", cohort.time, cohort.relapse_end)
    _check_arrays(patients, "b", cohort.died, cohort.relapsed_on_death_day)
    _check_arrays(patients, "M", cohort.entry)
    _check_arrays(patients, "i", cohort.arm)
    _check_positions(cohort.arm, len(cohort.arms))
    _check_relapses(cohort.relapse_patient, cohort.relapse_time, patients)
    _check_columns(cohort.covariates.values(), patients)


def _check_trial(trial: Trial) -> None:
    patients = len(trial.ids)
    if not all(isinstance(each, str) for each in trial.ids) or len(set(trial.ids)) < patients:
        raise ValueError("the ids are not distinct texts")
    _check_arrays(patients, "f", trial.follow_up, trial.relapse_follow_up)
    if not (np.isfinite(trial.follow_up) & (trial.follow_up > 0)).all():
        raise ValueError("a follow-up time is not above 0")
    _check_arrays(patients, "b", trial.died)
    _check_arrays(patients, "M", trial.entry)
    _check_relapses(trial.relapse_patient, trial.relapse_day, patients)
    _check_columns(trial.covariates.values(), patients)
    if trial.arm:
        _check_arrays(patients, "f", trial.arm.values)
        _check_positions(trial.arm.values, len(set(trial.arm.levels or ())))
    if trial.given_pfs:
        _check_arrays(patients, "f", trial.given_pfs.day)
        _check_arrays(patients, "b", trial.given_pfs.event)


def _check_relapses(patient: NDArray[Any], time: NDArray[Any], patients: int) -> None:
    _check_arrays(len(time), "i", patient)
    _check_arrays(len(patient), "f", time)
    _check_positions(patient, patients)


def _check_columns(columns: Iterable[Covariate], patients: int) -> None:
    for column in columns:
        _check_arrays(patients, "f", column.values)
        if column.levels is not None:
            _check_positions(column.values[~np.isnan(column.values)], len(column.levels))


def _check_arrays(length: int, dtype_kind: str, *arrays: NDArray[Any] | None) -> None:
    for array in arrays:
        if array is not None and (array.shape != (length,) or array.dtype.kind != dtype_kind):
            raise ValueError("an array has the wrong length or type")


def _check_positions(positions: NDArray[Any], length: int) -> None:
    if not np.isin(positions, np.arange(length)).all():
        raise ValueError("a position is past the end of its list")
