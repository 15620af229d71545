"""The Cox models that the joint model is judged against: one at a landmark, and one from entry."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trialtool.models.histories import Histories
from trialtool.prognosis.dynamic import alive_at
from trialtool.prognosis.windows import Window
from trialtool.support.arrays import Bools, Floats
from trialtool.survival.cox import cox

_WIDEST_SCORE = 300  # a group with no deaths has an infinite coefficient


@dataclass(frozen=True, eq=False)
class CoxRisk:
    """The baseline is kept at a window's ends alone, since its steps would give away the times of death."""

    coefficients: Floats  # of the terms, then of the number of relapses
    most_relapses: int  # among the patients fitted; a larger number counts as this
    cumulative_hazard: Floats  # from the window's start

    def __call__(self, alive: Histories) -> Floats:
        """The risk of death, 1 - exp(-exp(score) cumulative_hazard), of shape (patients, ends)."""
        score = linear_score(self.coefficients, _columns(alive, self.most_relapses))
        return -np.expm1(-np.outer(np.exp(score), self.cumulative_hazard))


@dataclass(frozen=True, eq=False)
class Comparators:
    window: Window
    landmark: CoxRisk
    plain: CoxRisk


def fit_comparators(histories: Histories, windows: Sequence[Window]) -> tuple[Comparators, ...]:
    time, died = histories.time, histories.died
    coefficients = _cox_coefficients(time, died, histories.terms)
    death_times, hazard = _breslow(time, died, linear_score(coefficients, histories.terms))

    def plain(window: Window) -> CoxRisk:
        totals = hazard[death_times.searchsorted(np.r_[window.at, window.ends], side="right")]
        return CoxRisk(np.r_[coefficients, 0.0], 0, totals[1:] - totals[0])

    return tuple(Comparators(window, fit_landmark(histories, window), plain(window)) for window in windows)


def fit_landmark(histories: Histories, window: Window) -> CoxRisk:
    """Van Houwelingen's (2007) model: those at risk at the window's start, censored at its end."""
    rows = np.flatnonzero(histories.time > window.at)
    alive = alive_at(histories, rows, window.at)
    most = int(alive.relapse_counts.max(initial=0))
    columns, time = _columns(alive, most), histories.time[rows]
    died = histories.died[rows] & (time <= window.end)
    coefficients = _cox_coefficients(time, died, columns)
    death_times, hazard = _breslow(time, died, linear_score(coefficients, columns))
    return CoxRisk(coefficients, most, hazard[death_times.searchsorted(window.ends, side="right")])


def _cox_coefficients(time: Floats, died: Bools, columns: Floats) -> Floats:
    """Zero for a column that is constant among these patients."""
    coefficients = np.zeros(len(columns))
    varying = (columns != columns[:, :1]).any(axis=1)
    if varying.any() and died.any():
        centred = columns[varying] - columns[varying].mean(axis=1, keepdims=True)
        coefficients[varying] = cox(time, died, centred).coefficients
    return coefficients


def linear_score(coefficients: Floats, columns: Floats) -> Floats:
    """Not by BLAS, whose rounding can depend on a patient's position and so break a tie."""
    score: Floats = (coefficients[:, None] * columns).sum(axis=0).clip(-_WIDEST_SCORE, _WIDEST_SCORE)
    return score


def _columns(alive: Histories, most_relapses: int) -> Floats:
    return np.vstack([alive.terms, np.minimum(alive.relapse_counts, most_relapses)])


def _breslow(time: Floats, died: Bools, score: Floats) -> tuple[Floats, Floats]:
    """The times of death, and the cumulative baseline hazard before the first and after each.

    At each death it rises by 1 / sum(exp(score)) over those at risk.
    """
    order = np.argsort(time)
    at_risk = np.exp(score[order])[::-1].cumsum()[::-1]
    death_times = time[order][died[order]]
    return death_times, np.r_[0, np.cumsum(1 / at_risk[time[order].searchsorted(death_times)])]
