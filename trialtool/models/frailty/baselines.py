"""Baseline hazards: cubic M-splines or Weibull. Both work on time as a fraction of the longest follow-up."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from trialtool.support.arrays import Floats
from trialtool.support.kernels import kernel

_GRID = np.linspace(0, 1, 2049)  # on which a spline's cumulative hazard is inverted
_TAIL_FROM = 0.75  # past the follow-up, a spline hazard stays at its average from here to the end
_LOG_ZERO = -1e6


@dataclass(frozen=True)
class Baseline:
    """Weibull has the coefficients log scale and log shape: its cumulative hazard is scale * (t / span)^shape."""

    span: float
    knots: int  # 0 for Weibull

    @property
    def size(self) -> int:
        return self.knots + 2

    @property
    def roughness(self) -> Floats:
        """R[j, k], the integral over (0, 1) of M_j''(x) M_k''(x). Coefficients c have the roughness c' R c."""
        return _splines(self.knots).roughness

    def constant(self, rate: float) -> Floats:
        """The coefficients of a constant hazard."""
        total = rate * self.span
        if self.knots:
            return total * _splines(self.knots).unit_rate_coefficients
        return np.array([np.log(total), 0.0])

    def event_basis(self, times: Floats) -> Floats:
        """Shape (size, times): each spline, or for Weibull one row of log time."""
        if self.knots:
            return _evaluate(_splines(self.knots).rates, times / self.span)
        return np.log(times / self.span)[None]

    def exposure_basis(self, start: Floats, stop: Floats) -> Floats:
        """Shape (size, intervals): each spline's integral, or for Weibull the log of stop and of start."""
        if self.knots:
            integrals = _splines(self.knots).integrals
            basis = _evaluate(integrals, stop / self.span)
            late_entries = np.flatnonzero(start)
            basis[:, late_entries] -= _evaluate(integrals, start[late_entries] / self.span)
            return basis
        ends = np.array([stop, start]) / self.span
        logs: Floats = np.log(ends, out=np.full(ends.shape, _LOG_ZERO), where=ends > 0)
        return logs

    def hazard(self, coefficients: Floats) -> "SplineHazard | WeibullHazard":
        if self.knots:
            return SplineHazard(self.span, _splines(self.knots), coefficients)
        return WeibullHazard(self.span, *np.exp(coefficients))


@dataclass(frozen=True)
class WeibullHazard:
    span: float
    scale: float
    shape: float

    def rate(self, times: Floats) -> Floats:
        rate: Floats = (
            self.scale * self.shape / self.span * np.maximum(times / self.span, 1e-30) ** (self.shape - 1)
        )
        return rate

    def cumulative(self, times: Floats) -> Floats:
        return self.scale * (times / self.span) ** self.shape

    def inverse(self, cumulative: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return self.span * (cumulative / self.scale) ** (1 / self.shape)


@dataclass(frozen=True, eq=False)
class _Splines:
    """Polynomial pieces, each of shape (intervals, powers, splines), in the position within the interval."""

    rates: Floats
    integrals: Floats
    roughness: Floats
    unit_rate_coefficients: Floats
    integrals_on_grid: Floats


@dataclass(frozen=True, eq=False)
class SplineHazard:
    span: float
    splines: _Splines
    coefficients: Floats

    @cached_property
    def _cumulative_on_grid(self) -> Floats:
        return self.coefficients @ self.splines.integrals_on_grid

    @cached_property
    def tail_rate(self) -> float:
        rise = self._cumulative_on_grid[-1] - self._cumulative_on_grid[round(_TAIL_FROM * (len(_GRID) - 1))]
        return max(float(rise) / ((1 - _TAIL_FROM) * self.span), 1e-12)

    def _within_span(self, pieces: Floats, times: Floats) -> Floats:
        return _evaluate(pieces @ self.coefficients[:, None], times.ravel() / self.span).reshape(times.shape)

    def rate(self, times: Floats) -> Floats:
        return np.where(
            times > self.span, self.tail_rate, self._within_span(self.splines.rates, times) / self.span
        )

    def cumulative(self, times: Floats) -> Floats:
        total = self._within_span(self.splines.integrals, times)
        if times.max(initial=0) > self.span:
            total += self.tail_rate * np.maximum(times - self.span, 0)
        return total

    def inverse(self, cumulative: Floats) -> Floats:
        beyond = np.maximum(cumulative - self._cumulative_on_grid[-1], 0) / self.tail_rate
        times: Floats = self.span * np.interp(cumulative, self._cumulative_on_grid, _GRID) + beyond
        return times


@cache
def _splines(knots: int) -> _Splines:
    """Cubic M-splines on equally spaced knots t, by the Cox-de Boor recursion on polynomials' coefficients:

        B[j, d] = w[j] B[j, d - 1] + (1 - w[j + 1]) B[j + 1, d - 1],  where w[j] = (x - t[j]) / (t[j + d] - t[j])

    An M-spline is a B-spline over its area. scipy.interpolate would add its import to every start.
    """
    intervals = knots - 1
    padded_knots = np.clip(np.arange(-3, knots + 3), 0, intervals)
    b_splines = np.zeros((intervals, 4, len(padded_knots) - 1))
    b_splines[np.arange(intervals), 0, np.arange(intervals) + 3] = 1
    interval_start = np.arange(intervals)[:, None, None]
    for degree in (1, 2, 3):
        times_x = np.roll(b_splines, 1, axis=1)  # each power goes up by one
        weighted = times_x + (interval_start - padded_knots[:-degree]) * b_splines
        weighted /= np.maximum(padded_knots[degree:] - padded_knots[:-degree], 1)
        b_splines = weighted[:, :, :-1] + (b_splines - weighted)[:, :, 1:]
    areas = (padded_knots[4:] - padded_knots[:-4]) / (4 * intervals)
    rates = b_splines / areas

    integrals = np.zeros((intervals, 5, knots + 2))
    integrals[:, 1:] = rates / np.arange(1, 5)[:, None] / intervals
    integrals[1:, 0] = integrals.sum(axis=1).cumsum(axis=0)[:-1]

    second_derivatives = rates[:, 2:] * np.array([2, 6])[:, None] * intervals**2  # linear in each interval
    moments = np.array([[1, 1 / 2], [1 / 2, 1 / 3]])  # the integral over (0, 1) of x^(a + b)
    roughness = np.einsum("iaj,ab,ibk->jk", second_derivatives, moments, second_derivatives) / intervals
    return _Splines(np.ascontiguousarray(rates), integrals, roughness, areas, _evaluate(integrals, _GRID))


def _evaluate(pieces: Floats, fractions: Floats) -> Floats:
    values = np.empty((pieces.shape[2], len(fractions)))
    _horner(pieces, fractions, values)
    return values


@kernel
def _horner(pieces: Floats, fractions: Floats, values: Floats) -> None:
    """values[j, i] is spline j, a cubic or a quartic, at fraction i of the span, by Horner's rule."""
    intervals, powers, count = pieces.shape
    for i in range(len(fractions)):
        position = (fractions[i] if fractions[i] < 1 else 1.0) * intervals
        interval = min(max(int(position), 0), intervals - 1)
        x = position - interval
        for j in range(count):
            cubic_and_quartic = pieces[interval, 3, j] + (x * pieces[interval, 4, j] if powers == 5 else 0.0)
            value = pieces[interval, 0, j] + x * (
                pieces[interval, 1, j] + x * (pieces[interval, 2, j] + x * cubic_and_quartic)
            )
            values[j, i] = max(value, 0.0)
