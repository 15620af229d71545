"""A charter's operating characteristics, with their Monte Carlo errors."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from trialtool.jobs import Job
from trialtool.monitoring.design import design_of
from trialtool.plan import Plan
from trialtool.simulation.charter.stopping import Stops, stops_of
from trialtool.simulation.charter.study import CharterStudy, LookData
from trialtool.simulation.charter.verdicts import margin_excluded, verdicts_of
from trialtool.simulation.performance import MonteCarloEstimate, mean_of, plain_fields, share_of
from trialtool.simulation.run import outcomes_of
from trialtool.support.arrays import Floats, Ints
from trialtool.support.blas import one_blas_thread
from trialtool.trial.endpoints import PFS, SURVIVAL
from trialtool.trial.trial import DAYS_A_YEAR


@dataclass(frozen=True)
class AverageLook:
    """A planned look, averaged over the trials that would make it if none stopped."""

    timed_by: str  # the endpoint
    planned_events: int
    made: float  # the share of trials
    years: float
    patients: float
    deaths: float
    pfs_events: float | None
    hazard_ratio: float  # for death: the geometric mean of Peto's estimate


@dataclass(frozen=True)
class StopChances:
    """At one look, as shares of all trials."""

    efficacy: MonteCarloEstimate  # on survival
    futility: MonteCarloEstimate
    harm: MonteCarloEstimate
    not_significant: MonteCarloEstimate
    pfs_efficacy: MonteCarloEstimate | None  # which does not stop the trial
    harm_excluded: MonteCarloEstimate | None  # meets the harm margin's threshold, had no trial stopped


@dataclass(frozen=True)
class Characteristics:
    """Every rule is followed, except where the name says otherwise."""

    power: MonteCarloEstimate  # that survival crosses
    power_ignoring_futility: MonteCarloEstimate
    pfs_power: MonteCarloEstimate | None
    either_power: MonteCarloEstimate | None
    either_power_ignoring_futility: MonteCarloEstimate | None
    early_efficacy: MonteCarloEstimate
    futility: MonteCarloEstimate
    harm: MonteCarloEstimate
    deaths: MonteCarloEstimate
    patients: MonteCarloEstimate
    years: MonteCarloEstimate


@dataclass(frozen=True)
class UnderTest:
    overall: Characteristics
    looks: tuple[StopChances, ...]


@dataclass(frozen=True, eq=False)
class CharterResult:
    design: Mapping[str, int | float | str]
    source: str | None  # the real trial that gave the patients, if one did
    plan: Plan
    trials: int
    is_null: bool  # the arms are alike in every endpoint that is monitored
    alpha: float  # one-sided, of this comparison
    comparisons: int
    looks: tuple[AverageLook, ...]
    logrank: UnderTest
    augmented: UnderTest | None  # None where it has nothing to draw on
    gain: Characteristics | None  # augmented less log-rank, on the same trials
    short_of_deaths: float  # the share of trials that closed before the target, had none stopped
    augmented_not_made: float  # the share with a look at which the log-rank test stood in
    ends_with_the_data: bool  # nobody is followed for longer than in the real trial

    def to_dict(self) -> dict[str, Any]:
        def plain(part: Any) -> dict[str, Any] | None:
            return asdict(part, dict_factory=plain_fields) if part else None

        return {
            "trials": self.trials,
            "null": self.is_null,
            "source": self.source,
            "design": dict(self.design),
            "plan": self.plan.to_json_dict(),
            "alpha": self.alpha,
            "comparisons": self.comparisons,
            "looks": [plain(look) for look in self.looks],
            "analyses": {"logrank": plain(self.logrank), "augmented": plain(self.augmented)},
            "gain": plain(self.gain),
            "short_of_deaths": self.short_of_deaths,
            "augmented_not_made": self.augmented_not_made,
        }


def simulate_charter(
    study: CharterStudy, job: Job | None = None, scheduler: str | None = None
) -> CharterResult:
    """Resumes an interrupted run of the same study. Only a `scheduler` address makes a network connection."""
    job = job or Job()
    with outcomes_of(study, job, scheduler) as outcomes, one_blas_thread():
        return _Summary(study, outcomes, job).result()


class _Summary:
    def __init__(self, study: CharterStudy, outcomes: Floats, job: Job) -> None:
        self.study, self.outcomes, self.job = study, outcomes, job
        self.data = {
            key: LookData.of(outcomes[:, :, index]) for index, key in enumerate(study.timetable.rules)
        }
        self.survival = self.data[SURVIVAL]
        self.made = ~np.isnan(self.survival.day)
        self.positions = np.flatnonzero(self.made.any(axis=0)).tolist()

    def result(self) -> CharterResult:
        study, source = self.study, self.study.source
        self.job.report("Working out the log-rank test's boundaries")
        logrank, plain = self._under_test(augmented=False)
        augmented = gain = None
        not_made = np.zeros(study.trials, bool)
        if with_terms := [data for key, data in self.data.items() if study.terms(key)]:
            self.job.report("Working out the augmented test's boundaries", 0.5)
            augmented, adjusted = self._under_test(augmented=True)
            gain = _characteristics({key: adjusted[key] - plain[key] for key in plain})
            for data in with_terms:
                not_made |= (self.made & np.isnan(data.augmented_z)).any(axis=1)
        design = design_of(study.settings, SURVIVAL, source.comparisons, 0.5)
        return CharterResult(
            design=source.design_values,
            source=source.real_trial,
            plan=study.plan,
            trials=study.trials,
            is_null=source.is_null,
            alpha=(design.whole or design.efficacy).level,
            comparisons=source.comparisons,
            looks=tuple(map(self._average_look, self.positions)),
            logrank=logrank,
            augmented=augmented,
            gain=gain,
            short_of_deaths=float(np.mean(self.survival.events[:, -1] < study.settings.target_deaths)),
            augmented_not_made=float(not_made.mean()),
            ends_with_the_data=source.ends_with_the_data,
        )

    def _average_look(self, position: int) -> AverageLook:
        planned, survival, made = self.study.timetable.looks[position], self.survival, self.made[:, position]

        def average(values: Floats) -> float:
            known = values[:, position][~np.isnan(values[:, position])]
            return float(known.mean()) if len(known) else np.nan

        return AverageLook(
            timed_by=planned.endpoint,
            planned_events=planned.events,
            made=float(made.mean()),
            years=average(survival.day) / DAYS_A_YEAR,
            patients=average(survival.patients),
            deaths=average(survival.events),
            pfs_events=average(self.data[PFS].events) if PFS in self.data else None,
            hazard_ratio=float(np.exp(average(survival.crude_log_hr))),
        )

    def _under_test(self, augmented: bool) -> tuple[UnderTest, dict[str, Floats]]:
        """Also each trial's part in each of the `Characteristics`."""
        verdicts, settings = verdicts_of(self.study, self.outcomes, augmented, self.job), self.study.settings
        stops = stops_of(verdicts, settings, follows_futility=True)
        regardless = stops_of(verdicts, settings, follows_futility=False)
        at_stop: tuple[Ints, Ints] = np.arange(len(verdicts)), stops.look
        parts = {
            "power": stops.efficacy,
            "power_ignoring_futility": regardless.efficacy,
            "early_efficacy": stops.efficacy & (stops.look < verdicts.shape[1] - 1),
            "futility": stops.futility,
            "harm": stops.harm,
            "deaths": self.survival.events[at_stop],
            "patients": self.survival.patients[at_stop],
            "years": self.survival.day[at_stop] / DAYS_A_YEAR,
        }
        if settings.pfs:
            parts["pfs_power"] = stops.pfs_look >= 0
            parts["either_power"] = stops.efficacy | (stops.pfs_look >= 0)
            parts["either_power_ignoring_futility"] = regardless.efficacy | (regardless.pfs_look >= 0)
        numbers = {key: values.astype(float) for key, values in parts.items()}
        looks = tuple(self._chances(stops, position) for position in self.positions)
        return UnderTest(_characteristics(numbers), looks), numbers

    def _chances(self, stops: Stops, position: int) -> StopChances:
        here = stops.look == position
        return StopChances(
            efficacy=share_of(here & stops.efficacy),
            futility=share_of(here & stops.futility),
            harm=share_of(here & stops.harm),
            not_significant=share_of(here & stops.not_significant),
            pfs_efficacy=share_of(stops.pfs_look == position) if PFS in self.data else None,
            harm_excluded=self._harm_excluded.get(position),
        )

    @cached_property
    def _harm_excluded(self) -> dict[int, MonteCarloEstimate]:
        """By look. It is the same under either test."""
        if self.study.settings.harm_margin is None:
            return {}
        return {
            position: share_of(
                margin_excluded(self.study, self.outcomes[self.made[:, position]], position, self.job)
            )
            for position in self.positions
        }


def _characteristics(parts: Mapping[str, Floats]) -> Characteristics:
    values: dict[str, Any] = dict.fromkeys(["pfs_power", "either_power", "either_power_ignoring_futility"])
    for key, each in parts.items():
        values[key] = mean_of(each) if key in ("deaths", "patients", "years") else share_of(each)
    return Characteristics(**values)
