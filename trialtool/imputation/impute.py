"""Running one method: complete the data sets, analyse each, and pool."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from trialtool.imputation.method import ImputationRequest
from trialtool.imputation.pooling import Pooled, PooledCurve, Statistics, pool
from trialtool.imputation.result import EachSet, Imputation
from trialtool.imputation.sets import DataSets
from trialtool.jobs import Job
from trialtool.models.draws import Draws
from trialtool.models.protocol import OutcomeModel
from trialtool.registry import METHODS
from trialtool.settings.imputation import MOST_IMPUTATIONS
from trialtool.support.arrays import Floats, Ints
from trialtool.support.streams import generator
from trialtool.survival.comparison import Comparer
from trialtool.survival.many_sets import ManySets
from trialtool.trial.arms import ByArm, ByContrast, contrasts_of
from trialtool.trial.endpoints import Endpoint

_FIRST_M = 200
_MOST_MONTE_CARLO_ERROR = 0.05  # of the standard error
_CURVE_POINTS = 101
_PATIENTS_IN_A_BATCH = 25_000


def data_sets(method: str, draws: Draws, request: ImputationRequest) -> DataSets:
    return DataSets(METHODS[method].load()(draws.fit, request), draws)


def impute(method: str, draws: Draws, comparer: Comparer, request: ImputationRequest, job: Job) -> Imputation:
    return _Imputer(method, data_sets(method, draws, request), comparer).run(job)


@dataclass(frozen=True, eq=False)
class _Imputer:
    name: str
    sets: DataSets
    comparer: Comparer

    def run(self, job: Job) -> Imputation:
        given_m = self.sets.method.request.settings.m
        resampled = self.sets.resampled(self._analysis, f"Bootstrapping ({self.name})", job)
        analysed: list[Statistics] = []
        m = given_m or _FIRST_M
        while len(analysed) < m:
            analysed += self._analyse_sets(len(analysed), m, job)
            pooled = self._pool(analysed, resampled)
            if given_m is None:
                m = _sets_needed(m, pooled)
        return self._result(pooled, analysed)

    def _analyse_sets(self, first: int, m: int, job: Job) -> list[Statistics]:
        """In batches, each small enough for Cancel to answer."""
        data_set = self.sets.numbered(self.sets.completion, m, job)
        if len(self.sets.everyone) < self.sets.method.patients_worth_threads:
            job = replace(job, threads=1)
        size = max(_PATIENTS_IN_A_BATCH // len(self.sets.everyone), 1)

        def analysed(start: int) -> list[Statistics]:
            completed = []
            for number in range(start, min(start + size, m)):
                job.check()
                completed.append(data_set(number))
            return self._statistics(self.comparer, completed)

        batches = job.map(f"Imputing ({self.name})", analysed, range(first, m, size))
        return [statistics for batch in batches for statistics in batch]

    @cached_property
    def _rmst_time(self) -> float:
        return min(self.sets.method.request.rmst_time, self.sets.method.horizon)

    @cached_property
    def _grid(self) -> Floats:
        method = self.sets.method
        return np.linspace(0, method.horizon, _CURVE_POINTS if "survival" in method.estimands else 0)

    def _analysis(
        self, draw: OutcomeModel, sample: Ints
    ) -> Callable[[Ints, np.random.Generator], Statistics]:
        complete = self.sets.completion(draw, sample)

        def analysed(rows: Ints, random: np.random.Generator) -> Statistics:
            comparer = self.comparer if rows is self.sets.everyone else self.comparer.take(rows)
            return self._statistics(comparer, [complete(rows, random)])[0]

        return analysed

    def _statistics(self, comparer: Comparer, completed: list[Endpoint]) -> list[Statistics]:
        sets, arms = ManySets.of(comparer, completed), comparer.arms
        survival, rmst = sets.curves(self._grid, self._rmst_time)
        # The arms are independent, so the variances of a difference add.
        difference = np.stack([rmst[:, 0, 1:] - rmst[:, 0, :1], rmst[:, 1, 1:] + rmst[:, 1, :1]], axis=1)
        deaths = np.zeros(rmst.shape)
        for code, arm in enumerate(arms):
            deaths[:, 0, code] = np.count_nonzero(sets.event & comparer.members(arm), axis=1)
        by_name = {
            "log_hr": np.stack([sets.log_hr(contrast) for contrast in contrasts_of(arms)], axis=2),
            "rmst_difference": difference,
            "rmst": rmst,
            "deaths": deaths,
            "survival": survival.reshape(len(completed), 2, -1),
        }
        return [{name: values[row] for name, values in by_name.items()} for row in range(len(completed))]

    def _pool(self, analysed: list[Statistics], resampled: list[list[Statistics]]) -> dict[str, Pooled]:
        method, draws, everyone = self.sets.method, self.sets.draws, self.sets.everyone
        if method.is_random or not resampled:
            return pool(analysed, resampled)
        # With no random draw, one data set at the full-data fit gives the estimate.
        pooled = pool([self._analysis(draws.fit.model, everyone)(everyone, generator(draws.seed))], resampled)
        if "log_hr" not in method.estimands:  # it is shown only as published, by Rubin's rules
            pooled["log_hr"] = pool(analysed)["log_hr"]
        return pooled

    def _result(self, pooled: dict[str, Pooled], analysed: list[Statistics]) -> Imputation:
        arms, method, histories = self.comparer.arms, self.sets.method, self.sets.draws.fit.histories
        in_time = histories.died & (histories.time <= method.horizon)
        observed = np.bincount(self.comparer.arm[in_time], minlength=len(arms))
        curves = None
        if "survival" in method.estimands:
            survival, variance = (
                each.reshape(len(arms), -1)
                for each in (pooled["survival"].value, pooled["survival"].variance)
            )
            curves = ByArm.of(
                arms, (PooledCurve(self._grid, *pair) for pair in zip(survival, variance, strict=True))
            )
        return Imputation(
            method=self.name,
            horizon=method.horizon,
            rmst_time=self._rmst_time,
            m=len(analysed),
            parameters=self.sets.parameters,
            bootstraps=self.sets.bootstraps,
            log_hr=ByContrast.of(arms, pooled["log_hr"].estimates()),
            each_log_hr=ByContrast.of(
                arms, map(EachSet, np.array([each["log_hr"][0] for each in analysed]).T)
            ),
            rmst_difference=ByContrast.of(arms, pooled["rmst_difference"].estimates()),
            rmst=ByArm.of(arms, pooled["rmst"].estimates()),
            observed_deaths=ByArm.of(arms, observed.tolist()),
            imputed_deaths=ByArm.of(arms, (pooled["deaths"].value - observed).tolist()),
            curves=curves,
            took_shortcut=method.takes_shortcuts,
        )


def _sets_needed(m: int, pooled: dict[str, Pooled]) -> int:
    """For every treatment effect's Monte Carlo error to be small. Its square falls as 1 / m."""
    effects = pooled["log_hr"], pooled["rmst_difference"]
    noise = np.concatenate(
        [each.monte_carlo_error**2 / np.maximum(each.variance, 1e-300) for each in effects]
    )
    excess = np.nan_to_num(noise).max() / _MOST_MONTE_CARLO_ERROR**2
    return m if excess < 1 else min(50 * math.ceil(1.05 * m * excess / 50), MOST_IMPUTATIONS)
