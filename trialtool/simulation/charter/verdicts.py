"""What the board is told at each look of each simulated trial."""

from typing import get_args

import numpy as np

from trialtool.jobs import Job
from trialtool.monitoring.boundaries import UNREACHABLE
from trialtool.monitoring.harm_margin import harm_margin
from trialtool.monitoring.looks import Look, Verdict
from trialtool.monitoring.progress import Progress
from trialtool.simulation.charter.boundaries import MonitoredEndpoint, boundaries_of, distinct_rows
from trialtool.simulation.charter.study import CharterStudy
from trialtool.support.arrays import Bools, Floats, Ints
from trialtool.trial.endpoints import SURVIVAL

VERDICTS: tuple[Verdict | None, ...] = (None, *get_args(Verdict))


def verdicts_of(study: CharterStudy, outcomes: Floats, augmented: bool, job: Job) -> Ints:
    """(trials, planned looks, endpoints), as positions in `VERDICTS`: the verdict that stands, had no look stopped it.

    Trials whose statistics lie on the same sides of their boundaries have the same verdicts, so one of each is judged.
    """
    endpoints = [MonitoredEndpoint.of(study, key, outcomes, augmented) for key in study.timetable.rules]
    boundaries = [boundaries_of(each, job) for each in endpoints]
    flags = []
    for endpoint, bounds in zip(endpoints, boundaries, strict=True):
        compared, events = endpoint.compared, endpoint.events[..., None]
        flags += [compared >= bounds, compared <= bounds, np.isnan(bounds), np.isnan(events)]
        flags += [events >= endpoint.rules.target, np.abs(bounds) >= UNREACHABLE]
    first, kind = distinct_rows(np.concatenate(flags, axis=-1))
    found = []
    for trial in first.tolist():
        job.check()
        found.append(_judged(endpoints, boundaries, trial))
    verdicts: Ints = np.array(found)[kind]
    return verdicts


def margin_excluded(study: CharterStudy, outcomes: Floats, position: int, job: Job) -> Bools:
    """Whether each trial's look meets the harm margin's threshold, by Cox's estimate under either test."""
    survival, settings = MonitoredEndpoint.of(study, SURVIVAL, outcomes, False), study.settings
    assert settings.harm_margin is not None
    excluded = np.zeros(len(outcomes), bool)
    for trial in np.flatnonzero(~np.isnan(survival.log_hr[:, position])).tolist():
        job.check()
        look = survival.look(trial, position)
        progress = Progress(look.deaths, settings.target_deaths, survival.design(trial, position), (look,))
        excluded[trial] = harm_margin(progress, settings.harm_margin).looks[0].excluded
    return excluded


def _judged(endpoints: list[MonitoredEndpoint], boundaries: list[Floats], trial: int) -> Ints:
    events = endpoints[0].events[trial]
    verdicts = np.zeros((len(events), len(endpoints)), np.int64)
    looks: list[tuple[Look, ...]] = [() for _ in endpoints]
    for position in np.flatnonzero(~np.isnan(events)).tolist():
        for index, endpoint in enumerate(endpoints):
            bounds = boundaries[index][trial, position]
            if not np.isnan(bounds[0]):
                looks[index] += (endpoint.with_boundaries(trial, position, bounds),)
        for index, endpoint in enumerate(endpoints):
            progress = Progress(
                int(endpoint.events[trial, position]), endpoint.rules.target, looks=looks[index]
            )
            if len(endpoints) > 1:
                progress = progress.sharing_alpha_with(looks[1 - index])
            deciding = progress.deciding
            verdicts[position, index] = VERDICTS.index(deciding.verdict if deciding else None)
    return verdicts
