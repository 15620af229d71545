"""Harrell's, Uno's and Gönen and Heller's concordance, within, between and over clusters (Mauguen et al. 2013)."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from trialtool.jobs import Job
from trialtool.prognosis.accuracy import death_weights
from trialtool.prognosis.kernels import count_outliving, sum_over_ratios
from trialtool.support.arrays import Bools, Floats, Ints
from trialtool.support.streams import Stream, generator
from trialtool.survival.estimates import Estimate

MEASURES = ("harrell", "uno", "gonen_heller")
LEVELS = ("within", "between", "overall")
_CONCORDANT, _COMPARABLE, _PAIRS = range(3)  # Uno weights the first two, and not the last
# Under proportional hazards the higher hazard dies first with chance 1 / (1 + ratio). This is that to 1e-10.
_FIRST_TO_DIE = (
    Chebyshev.interpolate(lambda ratio: 1 / (1 + ratio), 13, [0, 1])
    .convert(kind=Polynomial)
    .coef.astype(float)
)


class _Pairs:
    """All pairs of some patients, sorted once to be summed under any weights."""

    def __init__(self, time: Floats, died: Bools, score: Floats, uno_weight: Floats) -> None:
        self._by_time = order = np.lexsort((~died, time))
        self._time, self._died = time[order], died[order]
        self._rank = np.unique(score[order], return_inverse=True)[1] + 1
        # What each death's pairs count for: in Harrell's measure, in Uno's, and in the number of Uno's pairs.
        self._death_weights = np.array([np.ones(len(time)), uno_weight[order], uno_weight[order] > 0])
        self._by_score = np.argsort(score)
        rises = np.diff(score[self._by_score], prepend=score.min())
        self._ratio_powers = np.exp(-np.outer(rises, np.arange(len(_FIRST_TO_DIE))))

    def sums(self, weight: Floats) -> Floats:
        """Shape (3, measures): the concordant pairs, the comparable ones, and their plain number."""
        counts = np.zeros((2, len(weight)))
        tree, tied = np.zeros((2, len(weight) + 1))
        count_outliving(self._time, self._died, self._rank, weight[self._by_time], tree, tied, counts)
        concordant, comparable = counts @ self._death_weights.T
        harrell_concordant, uno_concordant, _ = concordant
        harrell_comparable, uno_comparable, uno_pairs = comparable
        # Gönen and Heller's measure takes every pair, and the concordance that the model expects of it.
        expected = sum_over_ratios(
            self._ratio_powers, weight[self._by_score], _FIRST_TO_DIE, np.zeros(len(_FIRST_TO_DIE))
        )
        all_pairs = (weight.sum() ** 2 - weight @ weight) / 2
        return np.array(
            [
                [harrell_concordant, uno_concordant, expected],
                [harrell_comparable, uno_comparable, all_pairs],
                [harrell_comparable, uno_pairs, all_pairs],
            ]
        )


class ClusteredPairs:
    """`score` is a log hazard ratio, and Uno's measure counts the deaths up to `until`, each weighted by 1 / G^2."""

    def __init__(self, time: Floats, died: Bools, score: Floats, cluster: Ints, until: float) -> None:
        uno_weight = np.where(time <= until, death_weights(time, died) ** 2, 0.0)
        self._cluster, self._patients = cluster, (time, died, score, uno_weight)
        sizes, order = np.bincount(cluster), np.argsort(cluster, kind="stable")
        self.clusters, self._with_pairs = len(sizes), np.flatnonzero(sizes > 1)
        stops = sizes.cumsum()
        members = (order[stops[code] - sizes[code] : stops[code]] for code in self._with_pairs)
        sums = [
            _Pairs(time[rows], died[rows], score[rows], uno_weight[rows]).sums(np.ones(len(rows)))
            for rows in members
        ]
        self._within = np.array(sums).reshape(-1, 3, len(MEASURES))

    @cached_property
    def _everyone(self) -> _Pairs:
        """`pooled_within` does without it."""
        return _Pairs(*self._patients)

    def concordance(self, copies: Floats | None = None) -> Floats:
        """Shape (levels, measures), NaN where no pair is comparable. Each cluster counts `copies` times.

        Within is the mean of the clusters' own values. Overall weights the two levels by their pairs.
        """
        copies = np.ones(self.clusters) if copies is None else copies
        cluster_copies, within = copies[self._with_pairs], self._within
        usable = within[:, _PAIRS] > 0
        own_values = within[:, _CONCORDANT] / np.where(usable, within[:, _COMPARABLE], 1)
        # Two copies of one cluster are not different clusters, so their pairs count at neither level.
        between = self._everyone.sums(copies[self._cluster]) - np.tensordot(cluster_copies**2, within, 1)
        pairs = np.array([cluster_copies @ within[:, _PAIRS], between[_PAIRS]])
        with np.errstate(invalid="ignore", divide="ignore"):
            levels = np.array(
                [
                    cluster_copies @ own_values / (cluster_copies @ usable),
                    between[_CONCORDANT] / between[_COMPARABLE],
                ]
            )
            levels[pairs == 0] = np.nan
            return np.vstack([levels, np.nansum(levels * pairs, axis=0) / pairs.sum(axis=0)])

    def pooled_within(self) -> Floats:
        """Each measure over all the pairs that share a cluster."""
        totals = self._within.sum(axis=0)
        with np.errstate(invalid="ignore"):
            pooled: Floats = totals[_CONCORDANT] / totals[_COMPARABLE]
        return pooled


@dataclass(frozen=True, eq=False)
class Concordance:
    values: Floats  # (levels, measures)
    errors: Floats  # standard errors
    clusters: int

    def estimate(self, level: str, measure: str) -> tuple[float, float, float] | None:
        """With its 95% limits, by Student's t since clusters may be few. None where no pair is comparable."""
        cell = LEVELS.index(level), MEASURES.index(measure)
        value, error = float(self.values[cell]), float(self.errors[cell])
        low, high = Estimate(value, error, self.clusters - 1).interval
        return (value, max(low, 0.0), min(high, 1.0)) if np.isfinite(value + error) else None


def bootstrap_concordance(
    pairs: ClusteredPairs, perturbed: Iterable[ClusteredPairs], bootstraps: int, seed: int, job: Job
) -> Concordance:
    """Whole clusters are resampled, while the scores and Uno's weights stay as they were estimated.

    Gönen and Heller's measure is a function of the scores alone, so that would miss most of its error. It gains
    the variance seen in `perturbed`: the coefficients moved one standard error each way along each principal axis.
    """
    count = pairs.clusters

    def resampled(number: int) -> Floats:
        drawn = generator(seed, Stream.CLUSTERS, number).integers(count, size=count)
        return pairs.concordance(np.bincount(drawn, minlength=count).astype(float))

    estimates = pairs.concordance()
    values = np.ma.masked_invalid(job.map("Bootstrapping the concordance", resampled, range(bootstraps)))
    variances = values.var(axis=0, ddof=1).filled(np.nan)
    for other in perturbed:
        job.check()
        variances[:, -1] += (other.concordance() - estimates)[:, -1] ** 2 / 2
    return Concordance(estimates, np.sqrt(variances), count)
