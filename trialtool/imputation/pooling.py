"""Pooling over completed data sets. Every function works on many statistics at once, along the last axis."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trialtool.support.arrays import Floats
from trialtool.survival.estimates import NORMAL_975, Estimate, SurvivalCurve

# One data set's statistics, by name. Each is a row of values over a row of their variances.
Statistics = dict[str, Floats]


@dataclass(frozen=True, eq=False)
class PooledCurve(SurvivalCurve):
    @property
    def band(self) -> tuple[Floats, Floats]:
        """Wilson's limits at the effective sample size. Log-log limits fail where few data sets have a death."""
        spread = self.survival * (1 - self.survival)
        reach = NORMAL_975**2 * _ratio(self.variance, spread, 0.0)
        centre, margin = self.survival + reach / 2, np.sqrt(reach * (spread + reach / 4))
        return (centre - margin) / (1 + reach), (centre + margin) / (1 + reach)


@dataclass(frozen=True, eq=False)
class Pooled:
    value: Floats
    variance: Floats
    df: Floats
    missing_information: Floats
    monte_carlo_error: Floats

    def take(self, columns: slice) -> "Pooled":
        return Pooled(**{name: values[columns] for name, values in vars(self).items()})

    def estimates(self) -> list[Estimate | None]:
        """None where some completed data set had no finite estimate."""
        columns = (
            self.value,
            np.sqrt(self.variance),
            self.df,
            self.missing_information,
            self.monte_carlo_error,
        )
        return [
            None if np.isnan(value + se) else Estimate(value, se, *rest)
            for value, se, *rest in np.array(columns).T.tolist()
        ]


def pool(sets: Sequence[Statistics], resampled: Sequence[Sequence[Statistics]] = ()) -> dict[str, Pooled]:
    """By Rubin's rules or, given the imputations of each bootstrap sample, with the bootstrap variance.

    The statistics are pooled side by side, so that a sample which fails one of them is left out of all.
    """

    def side_by_side(statistics: Statistics) -> Floats:
        return np.concatenate(list(statistics.values()), axis=1)

    values, variances = np.stack([side_by_side(each) for each in sets], axis=1)
    if resampled:
        pooled = bootstrap(
            values, variances, np.array([[side_by_side(each)[0] for each in sample] for sample in resampled])
        )
    else:
        pooled = rubin(values, variances)
    by_name, start = {}, 0
    for name, each in sets[0].items():
        by_name[name] = pooled.take(slice(start, start + each.shape[1]))
        start += each.shape[1]
    return by_name


def _ratio(top: Floats, bottom: Floats, otherwise: float) -> Floats:
    ratio: Floats = np.divide(top, bottom, out=np.full(top.shape, otherwise), where=bottom > 0)
    return ratio


def _spread(values: Floats, axis: int = 0) -> Floats:
    """The sample variance, exactly zero for equal values or a single one."""
    spread: Floats = (values - values.take([0], axis)).var(axis, ddof=int(values.shape[axis] > 1))
    return spread


def rubin(values: Floats, variances: Floats) -> Pooled:
    """Rubin (1987), with infinite complete-data degrees of freedom. Both inputs are (imputations, statistics)."""
    m, between = len(values), _spread(values)
    total = variances.mean(axis=0) + (1 + 1 / m) * between
    share = _ratio((1 + 1 / m) * between, total, 0.0)
    df = _ratio(np.full(share.shape, m - 1.0), share**2, np.inf)
    return Pooled(values.mean(axis=0), total, df, share + (1 - share) * 2 / (df + 3), np.sqrt(between / m))


def bootstrap(values: Floats, variances: Floats, resampled: Floats) -> Pooled:
    """After von Hippel and Bartlett (2021). `values` and `variances` are from imputations at the full-data fit,
    and `resampled` is (bootstrap samples, imputations of each, statistics).
    """
    usable = ~np.isnan(resampled).any(axis=(1, 2))
    if usable.mean() >= 0.95:  # without more of them the variance would be too small, so it is left unknown
        resampled = resampled[usable]
    samples, repeats = resampled.shape[:2]
    between, noise = _spread(resampled.mean(axis=1)), _spread(resampled, axis=1).mean(axis=0) / repeats
    own_noise, complete = _spread(values) / len(values), variances.mean(axis=0)
    # Imputed data cannot be worth more than complete data.
    total = np.maximum(between - noise, complete) + own_noise
    df = _ratio(total**2, between**2 / (samples - 1) + noise**2 / (samples * max(repeats - 1, 1)), np.inf)
    df = np.minimum(df, samples - 1)
    return Pooled(values.mean(axis=0), total, df, 1 - _ratio(complete, total, 1.0), np.sqrt(own_noise))
