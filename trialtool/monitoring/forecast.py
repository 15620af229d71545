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
from trialtool.models.protocol import Prediction
from trialtool.monitoring.assessments import Assessments
from trialtool.monitoring.assumptions import ForecastAssumptions
from trialtool.support.arrays import Bools, Floats, evenly_spaced
from trialtool.support.streams import Stream, generator
from trialtool.survival.augmentation import Augmenter
from trialtool.survival.comparison import Comparer
from trialtool.survival.many_sets import ManySets
from trialtool.trial.arms import Contrast
from trialtool.trial.cut import Cohort
from trialtool.trial.durations import years_to_cutoff
from trialtool.trial.endpoints import Endpoint, overall_survival
from trialtool.trial.trial import DAYS_A_YEAR

QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
FURTHEST_YEARS = 50
_YEARS = FURTHEST_YEARS * np.linspace(0, 1, 301) ** 2.5  # at which deaths are counted
_FUTURES_A_REFIT, _FUTURES_A_NORMAL_DRAW = 8, 2
_UNBIASED: Final = "weibull"  # a new draw falls below this quantile with the stated chance


@dataclass(frozen=True, eq=False)
class Goal:
    """A number of events, in a contrast's two arms or in all patients. It need not be the final one.

    With a contrast and a boundary for its test then, the result is forecast as well as the date.
    """

    events: int
    contrast: Contrast | None = None
    boundary: float | None = None
    # Had the other arm been the experimental one. It differs where only one of the two would be passed alpha.
    reversed_boundary: float | None = None


@dataclass(frozen=True, eq=False)
class Forecast:
    target: int
    dates: tuple[date | None, ...]  # of reaching it, at each of QUANTILES; None: not in FURTHEST_YEARS
    chance_reached: float
    days: Floats  # from 1970-01-01
    deaths: Floats  # or events of PFS; (QUANTILES, days)
    success: float | None  # the predictive probability
    success_reversed: float | None  # the same, had the other arm been the experimental one
    final_z: tuple[float, ...]  # at each of QUANTILES; empty with no test
    draws: int
    # The estimate and its standard error in each future: NaN where it has none. None with no test.
    final_log_hr: Floats | None = None
    final_se: Floats | None = None
    withheld: bool = False  # the result was asked for, but the model fails the check of its treatment effect

    @property
    def final_hazard_ratio(self) -> tuple[float, ...]:
        """At each of QUANTILES; empty with no test, or where over 1 future in 20 has no estimate."""
        if self.final_log_hr is None or np.isnan(self.final_log_hr).mean() > QUANTILES[0]:
            return ()
        return tuple(np.exp(np.nanquantile(self.final_log_hr, QUANTILES, method=_UNBIASED)).tolist())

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
            final_log_hr=None if self.final_log_hr is None else -self.final_log_hr,
        )


class _Future(NamedTuple):
    """Each array is of shape (repeats, patients). Calendar time is in years after the cut-off."""

    name: str  # of the event
    entry: Floats
    time: Floats
    event: Bools
    first_relapse: Floats | None = None  # for survival's augmented test


class _Outcomes(NamedTuple):
    """For each future."""

    years: Floats  # until the goal is reached
    z: Floats  # on that date
    log_hr: Floats  # with its variance
    events: Floats  # by each of `_YEARS`


class _Futures:
    """Everyone in the trial, then those still to enter."""

    def __init__(
        self,
        cohort: Cohort,
        comparer: Comparer,
        augmenter: Augmenter | None,
        fit: Fit,
        assumptions: ForecastAssumptions,
        assessments: Assessments | None,
        repeats: int,
    ) -> None:
        self.assumptions, self.assessments = assumptions, assessments
        self.repeats, self.entered = repeats, len(cohort)
        # Those to come mirror those who came, in arm and covariates.
        strata = () if comparer.strata is None else (comparer.strata,)
        by_kind = np.lexsort((*fit.histories.terms, *strata, cohort.arm))
        rows = np.concatenate(
            [np.arange(len(cohort)), by_kind[evenly_spaced(assumptions.to_enrol, len(cohort))]]
        )
        self.comparer = comparer.take(rows)
        self.augmenter = augmenter.take(rows) if augmenter else None
        new = np.arange(len(rows)) >= len(cohort)
        alive_until = np.where(new, 0.0, cohort.time[rows])
        self.entry = -years_to_cutoff(cohort)[rows]
        followed = assumptions.still_followed(-self.entry - alive_until, cohort.ended[rows])
        known = overall_survival(cohort)
        if assessments:
            known, followed = assessments.pfs, followed & ~assessments.pfs.event[rows]
        self.name = known.name
        self.time, self.event = np.where(new, 0.0, known.time[rows]), known.event[rows] & ~new
        self.followed = np.flatnonzero(new | followed)
        self.alive_until = alive_until[self.followed]
        self.sponsor_censors = cohort.given_pfs is not None
        if assessments:
            self.still_assessed = (new | assessments.going_on[rows])[self.followed]
        repeated = np.tile(self.followed, repeats)
        self.predictor = fit.model.predictor(fit.histories.alive_at(rows[repeated], alive_until[repeated]))

    def draw(self, prediction: Prediction, random: np.random.Generator) -> _Future:
        entry, time, event = (
            np.tile(values, (self.repeats, 1)) for values in (self.entry, self.time, self.event)
        )
        entry[:, self.entered :] = self.assumptions.draw_entries(random, self.repeats)
        relapse, death = (each.reshape(self.repeats, -1) for each in prediction.draw_lives(random))
        leaves = self.alive_until + self.assumptions.dropout.draw_waits(random, death.shape)
        if self.assessments:
            stays = self.assessments.stopping.draw_waits(random, death.shape)
            time[:, self.followed], event[:, self.followed] = self._pfs(relapse, death, leaves, stays)
            return _Future(self.name, entry, time, event)
        time[:, self.followed], event[:, self.followed] = np.minimum(death, leaves), death < leaves
        if self.augmenter is None or self.augmenter.first_relapse is None:
            return _Future(self.name, entry, time, event)
        first_relapse = np.tile(self.augmenter.first_relapse, (self.repeats, 1))
        first_relapse[:, self.followed] = relapse
        return _Future(self.name, entry, time, event, first_relapse)

    def _pfs(self, relapse: Floats, death: Floats, leaves: Floats, stays: Floats) -> tuple[Floats, Bools]:
        """A relapse counts while the patient is assessed. So does a death, and later too unless a sponsor censors."""
        assessed = self.time[self.followed]
        last_assessed = np.where(self.still_assessed, np.minimum(assessed + stays, leaves), assessed)
        found = self.still_assessed & (relapse < last_assessed)
        died = death < (last_assessed if self.sponsor_censors else leaves)
        return np.where(found, relapse, np.where(died, death, last_assessed)), found | died


def forecast(
    cohort: Cohort,
    comparer: Comparer,
    augmenter: Augmenter | None,
    draws: Draws,
    assumptions: ForecastAssumptions,
    assessments: Assessments | None,
    goals: Sequence[Goal],
    count: int,
    job: Job,
) -> list[Forecast]:
    """For each goal, from at least `count` futures, shared evenly among some of the model's `draws`.

    The endpoint is PFS where there are `assessments`, and otherwise survival. With an `augmenter` it gets the
    augmented test and its estimate.
    """
    assert cohort.cutoff is not None
    futures_a_draw = _FUTURES_A_REFIT if draws.fit.model.needs_refits else _FUTURES_A_NORMAL_DRAW
    models = draws.for_forecast(math.ceil(count / futures_a_draw), job)
    # Large trials take their repeats one at a time, which bounds the memory and the wait for Cancel.
    wanted = math.ceil(count / len(models))
    repeats = wanted if wanted * (len(cohort) + assumptions.to_enrol) <= 50_000 else 1
    futures = _Futures(cohort, comparer, augmenter, draws.fit, assumptions, assessments, repeats)
    allowed = goals if draws.fit.keeps_effect else [Goal(goal.events, goal.contrast) for goal in goals]

    def simulate(draw: int) -> list[list[_Outcomes]]:
        """Each of this draw's batches. They are numbered by taking the draws in turn."""
        prediction, found = futures.predictor(models[draw]), []
        for batch in range(draw, len(models) * wanted // repeats, len(models)):
            job.check()
            future = futures.draw(prediction, generator(draws.seed, Stream.FORECAST, batch))
            found.append(_outcomes(allowed, futures.comparer, futures.augmenter, future))
        return found

    by_draw = job.map("Forecasting", simulate, range(len(models)))
    batches = [batch for turn in zip(*by_draw, strict=True) for batch in turn]
    forecasts = []
    for asked, goal, parts in zip(goals, allowed, zip(*batches, strict=True), strict=True):
        found = _summarise(goal, _Outcomes(*map(np.concatenate, zip(*parts, strict=True))), cohort.cutoff)
        forecasts.append(replace(found, withheld=asked.boundary != goal.boundary))
    return forecasts


def _outcomes(
    goals: Sequence[Goal], comparer: Comparer, augmenter: Augmenter | None, future: _Future
) -> list[_Outcomes]:
    event_dates, repeats = np.where(future.event, future.entry + future.time, np.inf), len(future.entry)
    in_order = {
        contrast: np.sort(event_dates[:, comparer.pair(contrast).rows] if contrast else event_dates, axis=1)
        for contrast in {goal.contrast for goal in goals}
    }
    found = []
    for goal in goals:
        dates = in_order[goal.contrast]
        years, z, log_hr = np.full(repeats, np.inf), np.zeros(repeats), np.zeros((repeats, 2))
        if goal.events <= dates.shape[1]:
            years = np.maximum(dates[:, goal.events - 1], 0)
        if goal.contrast and goal.boundary is not None:
            z, log_hr = _tests(goal.contrast, comparer, augmenter, future, np.minimum(years, FURTHEST_YEARS))
        counts = [each.searchsorted(_YEARS + 1e-9, side="right") for each in dates]
        found.append(_Outcomes(years, z, log_hr, np.array(counts, float)))
    return found


def _tests(
    contrast: Contrast, comparer: Comparer, augmenter: Augmenter | None, future: _Future, years: Floats
) -> tuple[Floats, Floats]:
    """Each future's z, and its log hazard ratio with the variance, so many `years` after the cut-off."""
    name, entry, time, event, first_relapse = future
    seen = entry + time <= years[:, None] + 1e-9
    # A patient yet to enter has a negative time, and so is in no risk set.
    followed, counted = np.where(seen, time, years[:, None] - entry), event & seen
    pair = comparer.pair(contrast)
    endpoints = [Endpoint(name, *each) for each in zip(followed, counted, strict=True)]
    if augmenter is None:
        z = np.array([pair.formal_test(endpoint).z for endpoint in endpoints])
        return z, ManySets(comparer, followed, counted).log_hr(contrast)
    z, log_hr = np.zeros(len(entry)), np.full((len(entry), 2), np.nan)
    for index, endpoint in enumerate(endpoints):
        known = augmenter if first_relapse is None else augmenter.with_relapses(first_relapse[index])
        test = known.test(pair, endpoint).with_estimate()
        z[index] = test.z
        if test.log_hr:
            log_hr[index] = test.log_hr.value, test.log_hr.se**2
    return z, log_hr


def _summarise(goal: Goal, outcomes: _Outcomes, cutoff: date) -> Forecast:
    years, z, log_hr, events = outcomes
    quantiles = np.quantile(np.minimum(years, 2 * FURTHEST_YEARS), QUANTILES, method=_UNBIASED)
    within = quantiles[quantiles <= FURTHEST_YEARS]
    shown = slice(_YEARS.searchsorted(max(1.05 * within[-1], 0.25) if len(within) else 10) + 1)
    return Forecast(
        target=goal.events,
        dates=tuple(
            cutoff + timedelta(math.ceil(wait * DAYS_A_YEAR)) if wait <= FURTHEST_YEARS else None
            for wait in quantiles
        ),
        chance_reached=float(np.mean(years <= FURTHEST_YEARS)),
        days=(cutoff - date(1970, 1, 1)).days + _YEARS[shown] * DAYS_A_YEAR,
        deaths=np.quantile(events[:, shown], QUANTILES, axis=0),
        success=None if goal.boundary is None else float(np.mean(z >= goal.boundary)),
        success_reversed=None
        if goal.reversed_boundary is None
        else float(np.mean(-z >= goal.reversed_boundary)),
        final_z=() if goal.boundary is None else tuple(np.quantile(z, QUANTILES, method=_UNBIASED).tolist()),
        draws=len(years),
        final_log_hr=None if goal.boundary is None else log_hr[:, 0].copy(),
        final_se=None if goal.boundary is None else np.sqrt(log_hr[:, 1]),
    )
