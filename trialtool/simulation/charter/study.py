"""A charter's simulated trials, and both tests at each of their looks. No rule is applied yet, so none stops."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np

from trialtool.jobs import Job
from trialtool.plan import Plan
from trialtool.settings.monitoring import MonitoringSettings
from trialtool.simulation.batches import check_trials
from trialtool.simulation.charter.design import USUAL_TRIALS, charter_of
from trialtool.simulation.charter.kernels import cut_in_order
from trialtool.simulation.charter.patients import Patients, TrialSource
from trialtool.simulation.charter.timing import Timetable
from trialtool.support.arrays import Bools, Floats
from trialtool.support.blas import one_blas_thread
from trialtool.support.errors import InputError
from trialtool.support.streams import generator
from trialtool.survival.augmented import EVENTS_A_TERM, AugmentedTest, count_terms
from trialtool.survival.comparison import Pair
from trialtool.survival.estimates import Estimate
from trialtool.trial.endpoints import PFS, SURVIVAL, Endpoint, relapse_or_death

# Enough to spread numpy's overhead, and few enough to stay in the processor's cache.
_PATIENTS_A_DRAW = 25_000


class LookData(NamedTuple):
    """One endpoint, in arrays of (trials, planned looks). An estimate is NaN unless a rule needs it."""

    day: Floats
    patients: Floats
    treated: Floats
    events: Floats
    crude_log_hr: Floats  # Peto's, from the log-rank test
    z: Floats
    log_hr: Floats
    se: Floats
    augmented_z: Floats  # NaN where that test is not made
    augmented_log_hr: Floats
    augmented_se: Floats
    augmented_information: Floats

    @staticmethod
    def of(outcomes: Floats) -> "LookData":
        return LookData(*np.moveaxis(outcomes, -1, 0))


@dataclass(frozen=True, eq=False)
class CharterStudy:
    source: TrialSource
    plan: Plan  # the charter and the seed
    trials: int

    @staticmethod
    def of(source: TrialSource, plan: Plan, trials: int = USUAL_TRIALS) -> "CharterStudy":
        """Of the charter as planned, from the start: recorded looks play no part."""
        check_trials(trials)
        charter_of(plan)  # refuses a plan that has none
        unused = "control", "arms", "cutoff", "data", "imputation", "prognosis", "monitoring.looks"
        study = CharterStudy(source, plan.changed(dict.fromkeys(unused)), trials)
        for rules in study.timetable.rules.values():
            if rules.target > source.design.patients:
                raise InputError(
                    f"'{rules.table}.{rules.target_key}' is {rules.target:,}, but a simulated trial has only "
                    f"{source.design.patients:,} patients. Raise 'patients' in the design."
                )
        return study

    @property
    def settings(self) -> MonitoringSettings:
        return charter_of(self.plan)

    @cached_property
    def timetable(self) -> Timetable:
        return Timetable.of(self.settings)

    def terms(self, endpoint: str) -> int:
        """Of the augmented test. With none, it is the log-rank test."""
        profiles = self.source.profiles
        return count_terms(len(profiles.covariates), profiles.uses_relapses and endpoint == SURVIVAL)

    @property
    def drawn_together(self) -> int:
        return min(max(1, _PATIENTS_A_DRAW // self.source.design.patients), 50)

    @property
    def draws_a_batch(self) -> int:
        return 8

    @property
    def draws_worth_processes(self) -> int:
        is_slow = self.settings.pfs or self.needs_estimate[SURVIVAL]
        return 100 if is_slow else 500

    @property
    def outcome_shape(self) -> tuple[int, ...]:
        return len(self.timetable.looks), len(self.timetable.rules), len(LookData._fields)

    def fingerprint(self) -> Sequence[bytes]:
        first, profiles = self.draw(0), self.source.profiles
        arrays = [*vars(first).values(), profiles.covariates]
        if profiles.comparer:
            arrays += [
                each for each in (profiles.comparer.strata, profiles.comparer.adjustment) if each is not None
            ]
        settings = self.plan.to_toml(), self.source.design.to_toml()
        return repr(settings).encode(), *(each.tobytes() for each in arrays)

    def draw(self, number: int) -> Patients:
        """So many trials as are drawn together, the same whichever process asks."""
        return self.source.draw(self.drawn_together, generator(self.plan.seed, number))

    def run_trials(self, numbers: Sequence[int], job: Job | None = None) -> Floats:
        """Shape (trials, planned looks, endpoints, `LookData`), with NaN for a look that is not made."""
        outcomes, size = np.full((len(numbers), *self.outcome_shape), np.nan), self.drawn_together
        rows = iter(outcomes)
        with one_blas_thread():
            for draw, together in groupby(numbers, lambda number: number // size):
                drawn = _DrawnTrials(self, self.draw(draw))
                for number in together:
                    if job:
                        job.check()
                    drawn.analyse(number % size, next(rows))
        return outcomes

    @cached_property
    def needs_estimate(self) -> dict[str, bool]:
        """By endpoint: whether a rule reads the hazard ratio, which costs several times the test."""
        needs = {
            key: bool(rules.noninferiority_margin or rules.futility_hazard_ratios)
            for key, rules in self.timetable.rules.items()
        }
        needs[SURVIVAL] |= self.settings.harm_margin is not None
        return needs


class _DrawnTrials:
    def __init__(self, study: CharterStudy, patients: Patients) -> None:
        self.study, self.patients, self.profiles = study, patients, study.source.profiles
        self.endpoints = {key: patients.endpoint(key) for key in study.timetable.rules}
        eve = patients.entry - 1
        self.event_days = {
            key: np.sort(np.where(event, eve + day, np.inf)) for key, (day, event) in self.endpoints.items()
        }
        self.closing = np.minimum((eve + patients.follow_up).max(axis=1), study.source.last_day).tolist()
        self.first_relapse_day = (eve + patients.relapse).min(axis=1).tolist()
        self.relapses_end_early = bool((patients.relapse_end < patients.follow_up).any())
        self.has_blanks = bool(np.isnan(self.profiles.covariates).any())
        comparer = self.profiles.comparer
        self.strata = comparer.strata if comparer else None
        self.adjustment = comparer.adjustment if comparer else None
        self.strata_count = 1 if self.strata is None else int(self.strata.max()) + 1

    def analyse(self, trial: int, outcome: Floats) -> None:
        event_days = {key: days[trial] for key, days in self.event_days.items()}
        for position, day in self.study.timetable.days(event_days, self.closing[trial]).items():
            for index, key in enumerate(self.endpoints):
                outcome[position, index] = self._look(trial, key, day)

    def _look(self, trial: int, key: str, cutoff: float) -> tuple[float, ...]:
        """The fields of `LookData`."""
        patients, (days, had_events) = self.patients, self.endpoints[key]
        day, had_event = days[trial], had_events[trial]
        if key == PFS and self.relapses_end_early:  # one who dies after this look is censored at that end
            last_day = patients.follow_up[trial]
            has_died = patients.died[trial] & (patients.entry[trial] - 1 + last_day <= cutoff)
            day, had_event = relapse_or_death(
                patients.relapse[trial], patients.relapse_end[trial], last_day, has_died
            )
        profile = patients.profile[trial]
        stratum = profile if self.strata is None else self.strata[profile]  # one stratum is never read
        rows, time, event = cut_in_order(
            patients.entry[trial], day, had_event, stratum, self.strata_count, cutoff
        )
        profile, in_arm = profile[rows], patients.treated[rows]
        strata = None if self.strata is None else stratum[rows]
        covariates = self.profiles.covariates.take(profile, axis=1)
        if self.has_blanks:
            covariates = _with_blanks_at_the_mean(covariates)
        uses_relapses = (
            self.profiles.uses_relapses and key == SURVIVAL and self.first_relapse_day[trial] <= cutoff
        )
        relapse = patients.relapse[trial][rows] if uses_relapses else None
        test = AugmentedTest(time, event, in_arm, strata, covariates, relapse, in_order=True)

        plain, needs_estimate = test.unadjusted(), self.study.needs_estimate[key]
        estimate = None
        if needs_estimate and plain.events:
            adjustment = None if self.adjustment is None else self.adjustment[:, profile]
            estimate = Pair(slice(None), in_arm, strata, adjustment).log_hr(Endpoint(key, time, event))
        augmented = math.nan, math.nan, math.nan, math.nan
        if 0 < EVENTS_A_TERM * count_terms(len(covariates), uses_relapses) <= plain.events:
            made = test.with_estimate() if needs_estimate else test.test()
            augmented = made.z, *_value_and_se(made.log_hr), made.effective_events
        crude = plain.excess / plain.variance if plain.variance > 0 else math.nan
        counts = len(rows), int(np.count_nonzero(in_arm)), plain.events
        return cutoff, *counts, crude, plain.z, *_value_and_se(estimate), *augmented


def _value_and_se(estimate: Estimate | None) -> tuple[float, float]:
    return (estimate.value, estimate.se) if estimate else (math.nan, math.nan)


def _with_blanks_at_the_mean(covariates: Floats) -> Floats:
    blank: Bools = np.isnan(covariates)
    means = np.nansum(covariates, axis=1) / np.maximum((~blank).sum(axis=1), 1)
    return np.where(blank, means[:, None], covariates)
