"""Running one method: complete the data sets, analyse each, and pool."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from trialtool.imputation.draws import Draws
from trialtool.imputation.method import Filler, Method
from trialtool.imputation.methods.mean import Mean
from trialtool.imputation.methods.neighbours import Neighbours, neighbours_horizon
from trialtool.imputation.methods.parametric import Parametric
from trialtool.imputation.pooling import Pooled, PooledCurve, bootstrap, rubin
from trialtool.jobs import Job
from trialtool.settings.imputation import MOST_IMPUTATIONS, ImputationSettings, MethodName
from trialtool.support.arrays import Bools, Floats, Ints
from trialtool.support.streams import Stream, generator
from trialtool.survival.comparison import Comparer, difference
from trialtool.survival.estimates import Estimate

_FIRST_M = 200
_MOST_MONTE_CARLO_ERROR = 0.05  # of the standard error
_IMPUTATIONS_OF_A_SAMPLE = 2
_CURVE_POINTS = 101


@dataclass(frozen=True, eq=False)
class Imputation:
    """One method's pooled results. `log_hr` and `rmst_difference` are for each arm after the first."""

    method: MethodName
    horizon: float
    rmst_time: float
    m: int
    bootstraps: int  # 0 where Rubin's variance is used throughout
    log_hr: tuple[Estimate | None, ...]
    rmst_difference: tuple[Estimate | None, ...]
    rmst: tuple[Estimate | None, ...]
    observed_deaths: Floats  # by arm, up to the horizon
    imputed_deaths: Floats  # by arm, averaged over the data sets
    curves: tuple[PooledCurve, ...]  # none for the mean method
    each_log_hr: Floats  # (m, comparisons)

    def deaths_in(self, comparison: int) -> float:
        """Observed and imputed, in its two arms."""
        return float((self.observed_deaths + self.imputed_deaths)[[0, comparison + 1]].sum())


@dataclass(frozen=True, eq=False)
class Imputer:
    """A method, set up for one cohort."""

    name: MethodName
    method: Method
    draws: Draws
    comparer: Comparer
    settings: ImputationSettings
    rmst_time: float
    published: bool

    @staticmethod
    def of(
        name: MethodName,
        draws: Draws,
        comparer: Comparer,
        settings: ImputationSettings,
        horizon: float,
        rmst_time: float,
        published: bool = False,
    ) -> "Imputer":
        method: Method = Parametric(draws.fit, horizon)
        if name == "mean":
            method = Mean(draws.fit, horizon if published else rmst_time)
        elif name == "neighbours":
            if len(method.censored) and not published:
                horizon = min(horizon, neighbours_horizon(draws.fit.histories.time))
            method = Neighbours(draws.fit, horizon, settings.neighbours, comparer.arm * (not published))
        return Imputer(name, method, draws, comparer, settings, min(rmst_time, horizon), published)

    def run(self, job: Job) -> Imputation:
        rows, comparisons = self._everyone, self.comparer.arms - 1
        resampled = self._resample(job) if self._bootstraps else None
        sets: list[Floats] = []
        m = self.settings.m or _FIRST_M
        while len(sets) < m:
            self._make_draws(m, job)
            sets += job.map(
                f"Imputing ({self.name})",
                lambda k: self._statistics(rows, *self._completed(k)),
                range(len(sets), m),
            )
            values, variances = np.stack(sets, axis=1)
            pooled = self._pool(values, variances, resampled)
            noise = (pooled.monte_carlo_error**2 / np.maximum(pooled.variance, 1e-300))[: 2 * comparisons]
            excess = np.nan_to_num(noise).max() / _MOST_MONTE_CARLO_ERROR**2
            if excess >= 1 and self.settings.m is None:
                m = min(50 * math.ceil(1.05 * m * excess / 50), MOST_IMPUTATIONS)
        return self._result(pooled, values)

    def completed_sets(self, m: int, job: Job) -> Iterator[tuple[Floats, Bools]]:
        """The times and deaths of the very data sets that `run` analyses."""
        self._make_draws(m, job)
        return map(self._completed, range(m))

    @cached_property
    def _everyone(self) -> Ints:
        return np.arange(len(self.comparer.arm))

    @cached_property
    def _grid(self) -> Floats:
        return np.linspace(0, self.method.horizon, 0 if self.name == "mean" else _CURVE_POINTS)

    @property
    def _bootstraps(self) -> int:
        wanted = self.settings.variance == "bootstrap" or (self.name == "mean" and not self.published)
        return self.settings.bootstraps if wanted and len(self.method.censored) else 0

    @property
    def _stays_at_estimate(self) -> bool:
        """Whether the data sets are all imputed at the full-data fit."""
        return (
            not len(self.method.censored)
            or (self.settings.variance == "bootstrap" and self.name != "mean")
            or (self.published and self.name == "neighbours")
        )

    @cached_property
    def _at_estimate(self) -> Filler:
        return self.method.prepare(self.draws.fit.model.parameters, self._everyone)

    def _make_draws(self, m: int, job: Job) -> None:
        if not (self._stays_at_estimate or self.published):
            self.draws.extend(m, job)

    def _completed(self, k: int) -> tuple[Floats, Bools]:
        draws = self.draws
        if self._stays_at_estimate:
            fill = self._at_estimate
        elif self.published:
            parameters = draws.fit.model.normal_draw(generator(draws.seed, Stream.NORMAL, k))
            fill = self.method.prepare(parameters, self._everyone)
        else:
            fill = self.method.prepare(draws.parameters[k], draws.sample(k))
        return self.method.complete(fill, self._everyone, generator(draws.seed, Stream.IMPUTE, k))

    def _resample(self, job: Job) -> Floats:
        """Shape (bootstrap samples, imputations of each, statistics)."""

        def one_sample(b: int) -> Floats:
            rows, random = self.draws.sample(b), generator(self.draws.seed, Stream.IMPUTE_SAMPLE, b)
            fill = self.method.prepare(self.draws.parameters[b], rows)
            repeats = range(1 if self.name == "mean" else _IMPUTATIONS_OF_A_SAMPLE)
            return np.array(
                [self._statistics(rows, *self.method.complete(fill, rows, random))[0] for _ in repeats]
            )

        self.draws.extend(self._bootstraps, job)
        return np.array(job.map(f"Bootstrapping ({self.name})", one_sample, range(self._bootstraps)))

    def _statistics(self, rows: Ints, time: Floats, died: Bools) -> Floats:
        """Values and variances of: log hazard ratios, RMST differences, then each arm's RMST, deaths and curve."""
        comparer = self.comparer.take(rows)
        curves = comparer.curves(time, died)
        rmst = [curve.restricted_mean(self.rmst_time) for curve in curves]
        estimates = [
            *(comparer.log_hr(arm, time, died) for arm in range(1, comparer.arms)),
            *(difference(mean, rmst[0]) for mean in rmst[1:]),
            *rmst,
            *(Estimate(deaths, 0.0) for deaths in np.bincount(comparer.arm[died], minlength=comparer.arms)),
        ]
        head = np.array([(each.value, each.se**2) if each else (np.nan, np.nan) for each in estimates]).T
        on_grid = (curve.at(self._grid) for curve in curves)
        return np.concatenate([head, *([curve.survival, curve.variance] for curve in on_grid)], axis=1)

    def _pool(self, values: Floats, variances: Floats, resampled: Floats | None) -> Pooled:
        if resampled is None:
            return rubin(values, variances)
        if self.name != "mean":
            return bootstrap(values, variances, resampled)
        # The mean is no random draw, so one data set gives the RMST. Its hazard ratio stays as published.
        completed = self.method.complete(self._at_estimate, self._everyone, generator(self.draws.seed))
        value, variance = self._statistics(self._everyone, *completed)[:, None]
        by_rubin, by_bootstrap = rubin(values, variances), bootstrap(value, variance, resampled)
        is_ratio = np.arange(values.shape[1]) < self.comparer.arms - 1
        fields = vars(by_rubin).items()
        return replace(
            by_rubin, **{key: np.where(is_ratio, own, getattr(by_bootstrap, key)) for key, own in fields}
        )

    def _result(self, pooled: Pooled, values: Floats) -> Imputation:
        arms, histories, horizon = self.comparer.arms, self.draws.fit.histories, self.method.horizon
        log_hr, differences, rmst, deaths, curves = np.split(
            np.arange(values.shape[1]), np.cumsum([arms - 1, arms - 1, arms, arms])
        )
        observed = np.bincount(self.comparer.arm, histories.died & (histories.time <= horizon), arms)
        return Imputation(
            method=self.name,
            horizon=horizon,
            rmst_time=self.rmst_time,
            m=len(values),
            bootstraps=self._bootstraps,
            log_hr=tuple(map(pooled.estimate, log_hr)),
            rmst_difference=tuple(map(pooled.estimate, differences)),
            rmst=tuple(map(pooled.estimate, rmst)),
            observed_deaths=observed.astype(float),
            imputed_deaths=pooled.value[deaths] - observed,
            curves=tuple(
                PooledCurve(self._grid, pooled.value[points], pooled.variance[points])
                for points in np.split(curves, arms)
                if len(points)
            ),
            each_log_hr=values[:, log_hr],
        )
