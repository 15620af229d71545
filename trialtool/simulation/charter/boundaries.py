"""Each simulated trial's boundaries, by the rules that monitor a real one.

They differ from trial to trial with the events, the information and the arms' sizes, and cost milliseconds each. So
they are worked out for a few trials and interpolated for the rest. Any trial whose z is near enough to an interpolated
boundary for the error to matter then has its own worked out.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np

from trialtool.jobs import Job
from trialtool.monitoring.boundaries import UNREACHABLE
from trialtool.monitoring.design import SpendingDesign, design_of
from trialtool.monitoring.interim import progress_of, todays_look
from trialtool.monitoring.looks import Look, looks_to_come
from trialtool.monitoring.statistic import Statistic
from trialtool.settings.monitoring import BoundarySettings
from trialtool.simulation.charter.study import CharterStudy, LookData
from trialtool.support.arrays import Floats, Ints
from trialtool.survival.estimates import Estimate

# A look's boundaries: for efficacy at the endpoint's own alpha and at all of it, for futility, and for harm. Then the
# log hazard ratio that is futile. One that is absent is out of reach, and all are NaN at a look that makes no test.
BOUNDARIES = 5
_SAFETY = 4  # times the worst error of interpolation that has been seen
_SPARE_TRIALS = 10  # worked out beyond the number of coefficients, to show that error
_ROUNDING = 1e-6


@dataclass(frozen=True, eq=False)
class MonitoredEndpoint:
    """One endpoint under one formal test. Arrays are (trials, planned looks), with NaN for a look not made."""

    study: CharterStudy
    key: str
    events: Floats
    arm_share: Floats
    z: Floats
    log_hr: Floats
    se: Floats
    information: Floats  # NaN where it is the events

    @staticmethod
    def of(study: CharterStudy, key: str, outcomes: Floats, augmented: bool) -> "MonitoredEndpoint":
        """Where the augmented test is not made, the log-rank test stands in."""
        data = LookData.of(outcomes[:, :, list(study.timetable.rules).index(key)])
        is_made = ~np.isnan(data.augmented_z) if augmented else np.zeros(data.z.shape, bool)
        return MonitoredEndpoint(
            study,
            key,
            data.events,
            data.treated / np.maximum(data.patients, 1),
            z=np.where(is_made, data.augmented_z, data.z),
            log_hr=np.where(is_made, data.augmented_log_hr, data.log_hr),
            se=np.where(is_made, data.augmented_se, data.se),
            information=np.where(is_made, data.augmented_information, np.nan),
        )

    @property
    def rules(self) -> BoundarySettings:
        return self.study.timetable.rules[self.key]

    def design(self, trial: int, position: int) -> SpendingDesign:
        study, arm_share = self.study, float(self.arm_share[trial, position])
        return design_of(study.settings, self.key, study.source.comparisons, arm_share)

    def look(self, trial: int, position: int) -> Look:
        """With no boundaries yet."""
        events, z, log_hr, se, information = (
            float(each[trial, position])
            for each in (self.events, self.z, self.log_hr, self.se, self.information)
        )
        estimate = None if math.isnan(log_hr) else Estimate(log_hr, se)
        statistic = Statistic(int(events), z, estimate, None if math.isnan(information) else information)
        return todays_look(statistic, self._rules_at(position), None, position)

    def with_boundaries(self, trial: int, position: int, boundaries: Floats) -> Look:
        own, whole, futility, harm, log_ratio = boundaries.tolist()
        return replace(
            self.look(trial, position),
            efficacy_boundary=own,
            own_boundary=own,
            whole_boundary=whole,
            futility_boundary=futility,
            harm_boundary=harm,
            futility_hazard_ratio=math.exp(log_ratio) if log_ratio < UNREACHABLE else None,
        )

    def own_boundaries(self, trial: int) -> Floats:
        """Look by look, recording each."""
        past: list[Look] = []
        found = np.full((self.events.shape[1], BOUNDARIES), np.nan)
        for position in np.flatnonzero(self.events[trial] > 0).tolist():
            design = self.design(trial, position)
            now = progress_of(self._rules_at(position), design, past, self.look(trial, position)).now
            if now is None or now.status == "recorded":  # no new events
                continue
            past.append(replace(now, status="recorded"))
            found[position] = (
                now.efficacy_boundary,
                now.whole_boundary or now.efficacy_boundary,
                -UNREACHABLE if now.futility_boundary is None else now.futility_boundary,
                -UNREACHABLE if now.harm_boundary is None else now.harm_boundary,
                math.log(now.futility_hazard_ratio) if now.futility_hazard_ratio else UNREACHABLE,
            )
            if now.final:
                break
        return found

    @cached_property
    def compared(self) -> Floats:
        """What meets each boundary: (trials, planned looks, `BOUNDARIES`)."""
        z = self.z
        if self.rules.noninferiority_margin:
            z = np.full(z.shape, np.nan)
            for trial, position in np.argwhere(self.events > 0).tolist():
                z[trial, position] = self.look(trial, position).z
        return np.stack([z, z, z, z, self.log_hr], axis=-1)

    def _rules_at(self, position: int) -> BoundarySettings:
        return self._closing_rules if position == self.events.shape[1] - 1 else self.rules

    @cached_property
    def _closing_rules(self) -> BoundarySettings:
        return self.rules.changed({"final": True})


def boundaries_of(endpoint: MonitoredEndpoint, job: Job) -> Floats:
    """(trials, planned looks, `BOUNDARIES`): each is the trial's own, or on the same side of its z as its own."""
    kind, features = _described(endpoint)
    found = np.empty(endpoint.compared.shape)
    for each in range(kind.max() + 1):
        trials = np.flatnonzero(kind == each)
        found[trials] = _interpolated(endpoint, trials, features[trials], job)
    return found


def distinct_rows(rows: np.ndarray) -> tuple[Ints, Ints]:
    """The first row of each kind, and each row's kind. Comparing bytes is several times quicker than `axis=0`."""
    rows = np.ascontiguousarray(rows.reshape(len(rows), -1))
    whole = rows.view(np.dtype((np.void, rows.shape[1] * rows.itemsize))).ravel()
    return np.unique(whole, return_index=True, return_inverse=True)[1:]


def _described(endpoint: MonitoredEndpoint) -> tuple[Ints, Floats]:
    """Each trial's kind, and its features. Among trials of one kind, boundaries are smooth in the features."""
    rules, events = endpoint.rules, np.nan_to_num(endpoint.events)

    def most_before(values: Floats) -> Floats:
        return np.maximum.accumulate(np.pad(values, ((0, 0), (1, 0)))[:, :-1], axis=1)

    is_test = (events > most_before(events)) & (most_before(events) < rules.target)
    information = np.where(np.isnan(endpoint.information), events, endpoint.information)
    step = information - most_before(information)
    flags = [is_test, events >= rules.target, step > 0, np.isnan(endpoint.information)]
    features = [np.log(np.where(is_test & (each > 0), each, 1)) for each in (events, np.abs(step))]
    if rules.has_futility:
        features.append(np.where(is_test, np.sqrt(endpoint.arm_share * (1 - endpoint.arm_share)), 0))
        flags.append(features[-1] > 0)
    kinds = np.hstack([flag & is_test for flag in flags])
    if rules.futility_power and rules.later_looks:  # conditional power counts the looks still to come
        kinds = np.hstack(
            [kinds, [_still_to_come(rules, *each) for each in zip(events, is_test, strict=True)]]
        )
    return distinct_rows(kinds)[1], np.hstack(features)


def _still_to_come(rules: BoundarySettings, events: Floats, is_test: np.ndarray) -> list[bool]:
    flags = []
    for end in range(1, len(events) + 1):
        to_come = looks_to_come(rules.later_looks, events[:end][is_test[:end]].tolist())
        flags += [count in to_come for count in rules.later_looks]
    return flags


def _interpolated(endpoint: MonitoredEndpoint, trials: Ints, features: Floats, job: Job) -> Floats:
    """For trials of one kind. Those with the same features share their boundaries."""
    first, row_of = distinct_rows(features)
    x = features[first][:, np.ptp(features, axis=0) > 0]
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    compared = endpoint.compared[trials].reshape(len(trials), -1)
    values, known = np.empty((len(first), compared.shape[1])), np.zeros(len(first), bool)

    # The extremes, so that little is extrapolated, and then the first trials as they came.
    extremes, count = [*x.argmin(axis=0), *x.argmax(axis=0)], x.shape[1] + 1 + _SPARE_TRIALS
    wanted = list(dict.fromkeys([*extremes, *np.argsort(first)[:count]]))[: max(len(extremes), count)]
    while wanted:
        for row in wanted:
            job.check()
            values[row], known[row] = endpoint.own_boundaries(trials[first[row]]).ravel(), True
        if known.all():
            break
        values[~known], doubt = _predicted(x, values, known)
        allowed = np.zeros(values.shape)
        allowed[~known] = doubt
        is_near = (np.abs(compared - values[row_of]) < allowed[row_of]).any(axis=1)
        wanted = list(dict.fromkeys(row_of[is_near]))[: known.sum()]  # the next fit may clear the others
    return values[row_of].reshape(len(trials), -1, BOUNDARIES)


def _predicted(x: Floats, values: Floats, known: np.ndarray) -> tuple[Floats, Floats]:
    """For the rows not `known`, by least squares: the values, and how far they might be out."""
    terms = [np.ones(len(x)), *x.T]
    pairs = list(combinations_with_replacement(x.T, 2))
    if known.sum() >= 1.5 * (len(terms) + len(pairs)) + _SPARE_TRIALS:
        terms += [one * other for one, other in pairs]
    basis, origin = np.array(terms).T, values[known][0]
    inverse, changes = np.linalg.pinv(basis[known], rcond=1e-8), np.nan_to_num(values[known] - origin)
    coefficients = inverse @ changes
    leverage = ((basis @ (inverse @ inverse.T)) * basis).sum(axis=1)
    shrinkage = np.sqrt(np.maximum(1 - leverage[known], 1e-4))
    residuals = (changes - basis[known] @ coefficients) / shrinkage[:, None]
    doubt = _SAFETY * np.outer(np.sqrt(1 + leverage[~known]), np.abs(residuals).max(axis=0)) + _ROUNDING
    return origin + basis[~known] @ coefficients, doubt
