"""The rest of the trial, simulated from the joint model: when the target is reached, and with what result."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Final, NamedTuple

import numpy as np

from trialtool.jobs import Job
from trialtool.models.draws import Draws
from trialtool.models.fitting import Fit
from trialtool.models.protocol import OutcomeModel
from trialtool.monitoring.assumptions import ForecastAssumptions
from trialtool.support.arrays import Bools, Floats
from trialtool.support.streams import Stream, generator
from trialtool.survival.comparison import Comparer
from trialtool.trial.arms import Contrast
from trialtool.trial.cut import Cohort
from trialtool.trial.durations import years_to_cutoff
from trialtool.trial.endpoints import DEATH, Endpoint
from trialtool.trial.trial import DAYS_A_YEAR

QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
FURTHEST_YEARS = 50
_YEARS = FURTHEST_YEARS * np.linspace(0, 1, 301) ** 2.5  # at which deaths are counted
_UNBIASED: Final = "weibull"  # a new draw falls below this quantile with the stated chance


@dataclass(frozen=True, eq=False)
class Goal:
    """A number of deaths in a contrast's two arms, and the boundary for its test then; or in all patients."""

    deaths: int
    contrast: Contrast | None = None
    boundary: float | None = None


@dataclass(frozen=True, eq=False)
class Forecast:
    target: int
    dates: tuple[date | None, ...]  # of reaching it, at each of QUANTILES; None: not in FURTHEST_YEARS
    chance_reached: float
    days: Floats  # from 1970-01-01
    deaths: Floats  # (QUANTILES, days)
    success: float | None  # the predictive probability
    success_reversed: float | None  # the same, had the other arm been the experimental one
    final_z: tuple[float, ...]  # at each of QUANTILES; empty with no test
    draws: int

    @property
    def monte_carlo_error(self) -> float:
        """The most that a chance's standard error can be."""
        return 0.5 / math.sqrt(self.draws)

    def reversed(self) -> "Forecast":
        return replace(
            self,
            success=self.success_reversed,
            success_reversed=self.success,
            final_z=tuple(-z for z in self.final_z[::-1]),
        )


class _Future(NamedTuple):
    """Each of shape (repeats, patients). Calendar time is in years after the cut-off."""

    entry: Floats
    time: Floats
    died: Bools


class _Outcomes(NamedTuple):
    """For each future."""

    years: Floats  # until the goal is reached
    z: Floats  # on that date
    deaths: Floats  # by each of `_YEARS`


class _Futures:
    """Everyone in the trial, then those still to enter."""

    def __init__(
        self, cohort: Cohort, comparer: Comparer, fit: Fit, assumptions: ForecastAssumptions, repeats: int
    ) -> None:
        self.assumptions, self.repeats, self.entered = assumptions, repeats, len(cohort)
        # Those to come mirror those who came, in arm and covariates.
        strata = () if comparer.strata is None else (comparer.strata,)
        by_kind = np.lexsort((*fit.histories.terms, *strata, cohort.arm))
        steps = (np.arange(assumptions.to_enrol) + 0.5) * len(cohort) / max(assumptions.to_enrol, 1)
        rows = np.concatenate([np.arange(len(cohort)), by_kind[steps.astype(np.int64)]])
        self.comparer = comparer.take(rows)
        new = np.arange(len(rows)) >= len(cohort)
        self.time, self.died = np.where(new, 0.0, cohort.time[rows]), cohort.died[rows] & ~new
        self.entry = -years_to_cutoff(cohort)[rows]
        self.followed = np.flatnonzero(new | assumptions.still_followed(-self.entry - self.time, self.died))
        repeated = np.tile(self.followed, repeats)
        self.predictor = fit.model.predictor(fit.histories.alive_at(rows[repeated], self.time[repeated]))

    def draw(self, model: OutcomeModel, random: np.random.Generator) -> _Future:
        entry, time, died = (
            np.tile(values, (self.repeats, 1)) for values in (self.entry, self.time, self.died)
        )
        entry[:, self.entered :] = self.assumptions.draw_entries(random, self.repeats)
        death = self.predictor(model).draw_deaths(random).reshape(self.repeats, -1)
        leaves = self.time[self.followed] + self.assumptions.draw_stays(random, death.shape)
        time[:, self.followed], died[:, self.followed] = np.minimum(death, leaves), death < leaves
        return _Future(entry, time, died)


def forecast(
    cohort: Cohort,
    comparer: Comparer,
    draws: Draws,
    assumptions: ForecastAssumptions,
    goals: Sequence[Goal],
    count: int,
    job: Job,
) -> list[Forecast]:
    """For each goal, from at least `count` futures, shared evenly among the `draws` that have been made."""
    assert cohort.cutoff is not None
    models = draws.models[:count]
    # Large trials take their repeats one at a time, which bounds the memory and the wait for Cancel.
    wanted = math.ceil(count / len(models))
    repeats = wanted if wanted * (len(cohort) + assumptions.to_enrol) <= 50_000 else 1
    futures = _Futures(cohort, comparer, draws.fit, assumptions, repeats)

    def simulate(index: int) -> list[_Outcomes]:
        future = futures.draw(models[index % len(models)], generator(draws.seed, Stream.FORECAST, index))
        return [_outcomes(goal, futures.comparer, future) for goal in goals]

    batches = job.map("Forecasting", simulate, range(len(models) * wanted // repeats))
    by_goal = zip(*batches, strict=True)
    return [
        _summarise(goal, _Outcomes(*map(np.concatenate, zip(*parts, strict=True))), cohort.cutoff)
        for goal, parts in zip(goals, by_goal, strict=True)
    ]


def _outcomes(goal: Goal, comparer: Comparer, future: _Future) -> _Outcomes:
    entry, time, died = future
    pair = comparer.pair(goal.contrast) if goal.contrast else None
    ends = entry + time
    deaths = np.sort(np.where(died, ends, np.inf)[:, pair.rows if pair else slice(None)], axis=1)
    years, z = np.full(len(entry), np.inf), np.zeros(len(entry))
    if goal.deaths <= deaths.shape[1]:
        years = np.maximum(deaths[:, goal.deaths - 1], 0)
    if pair:
        for index, final in enumerate(np.minimum(years, FURTHEST_YEARS)):
            seen = ends[index] <= final + 1e-9
            # A patient yet to enter has a negative time, and so is in no risk set.
            followed = np.where(seen, time[index], final - entry[index])
            z[index] = pair.formal_test(Endpoint(DEATH, followed, died[index] & seen)).z
    counts = [each.searchsorted(_YEARS + 1e-9, side="right") for each in deaths]
    return _Outcomes(years, z, np.array(counts, float))


def _summarise(goal: Goal, outcomes: _Outcomes, cutoff: date) -> Forecast:
    years, z, deaths = outcomes
    quantiles = np.quantile(np.minimum(years, 2 * FURTHEST_YEARS), QUANTILES, method=_UNBIASED)
    within = quantiles[quantiles <= FURTHEST_YEARS]
    shown = slice(_YEARS.searchsorted(max(1.05 * within[-1], 0.25) if len(within) else 10) + 1)
    return Forecast(
        target=goal.deaths,
        dates=tuple(
            cutoff + timedelta(math.ceil(wait * DAYS_A_YEAR)) if wait <= FURTHEST_YEARS else None
            for wait in quantiles
        ),
        chance_reached=float(np.mean(years <= FURTHEST_YEARS)),
        days=(cutoff - date(1970, 1, 1)).days + _YEARS[shown] * DAYS_A_YEAR,
        deaths=np.quantile(deaths[:, shown], QUANTILES, axis=0),
        success=None if goal.boundary is None else float(np.mean(z >= goal.boundary)),
        success_reversed=None if goal.boundary is None else float(np.mean(-z >= goal.boundary)),
        final_z=() if goal.boundary is None else tuple(np.quantile(z, QUANTILES, method=_UNBIASED).tolist()),
        draws=len(years),
    )
