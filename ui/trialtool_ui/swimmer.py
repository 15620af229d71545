"""The swimmer plot's content: a lane for each of a fixed sample of patients."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from trialtool.trial.cut import Cohort
from trialtool.trial.trial import DAYS_A_YEAR, Trial

MOST_LANES = 50


@dataclass(frozen=True)
class Lane:
    """Times are days from 1970, or years from entry where the data have no dates."""

    position: int
    id: str
    arm: int
    start: float
    end: float
    died: bool
    relapses: tuple[float, ...]


@dataclass(frozen=True)
class Swimmer:
    title: str
    note: str
    colours: Mapping[str, int]  # in the order of the arms
    lanes: tuple[Lane, ...]
    positions: int
    x_range: tuple[float, float]
    cutoff: float | None  # None where the data have no dates


def swimmer(trial: Trial, cohort: Cohort, arms: tuple[str, ...], colours: Mapping[str, int]) -> Swimmer:
    """Patients keep their lanes and the axis its range, so that only the cut-off seems to move.

    `arms` are the real names of those in the cohort, which may have letters for them.
    """
    sample = _sample(trial, arms)
    rows = [row for row, patient in enumerate(cohort.ids) if patient in sample]
    lanes = tuple(
        sorted((_lane(cohort, row, sample[cohort.ids[row]]) for row in rows), key=lambda lane: lane.position)
    )
    cutoff, x_range = None, (0.0, float(trial.follow_up.max()) / DAYS_A_YEAR)
    if cohort.cutoff and trial.first_date and trial.last_date:
        dates = np.array([trial.first_date, cohort.cutoff, trial.last_date], "datetime64[D]")
        first, cutoff, last = dates.astype(np.float64).tolist()
        x_range = (first, max(cutoff, last))
    order = "follow-up" if cutoff is None else "entry"
    note = f"A line for each patient, in order of {order}."
    if len(lanes) < len(cohort):
        note = f"{len(lanes)} of the {len(cohort):,} patients, evenly spaced in order of {order}."
    return Swimmer("Follow-up of each patient", note, colours, lanes, len(sample), x_range, cutoff)


@lru_cache(1)
def _sample(trial: Trial, arms: tuple[str, ...]) -> dict[str, int]:
    order = np.argsort(-trial.follow_up if trial.entry is None else trial.entry, kind="stable")
    if trial.arm and trial.arm.levels and len(arms) > 1:  # or all patients are one group
        compared = [trial.arm.levels.index(arm) for arm in arms]
        order = order[np.isin(trial.arm.values[order], compared)]
    picks = np.linspace(0, len(order) - 1, min(len(order), MOST_LANES)).round().astype(np.int64)
    return {patient: position for position, patient in enumerate(trial.ids[order[picks]])}


def _lane(cohort: Cohort, row: int, position: int) -> Lane:
    first, after = np.searchsorted(cohort.relapse_patient, [row, row + 1])
    start, times = 0.0, np.r_[cohort.time[row], cohort.relapse_time[first:after]]
    if cohort.entry is not None:
        start = float(cohort.entry[row].astype(np.float64))
        times = start + times * DAYS_A_YEAR - 1
    end, *relapses = times.tolist()
    return Lane(
        position, cohort.ids[row], int(cohort.arm[row]), start, end, bool(cohort.died[row]), tuple(relapses)
    )
