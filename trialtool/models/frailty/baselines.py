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
        """The integral of the products of the splines' second derivatives, on the unit interval."""
        return _splines(self.knots).roughness

    def constant(self, rate: float) -> Floats:
        """The coefficients of a constant hazard."""
        total = rate * self.span
        return total * _splines(self.knots).of_unit_rate if self.knots else np.array([np.log(total), 0.0])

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
            late = np.flatnonzero(start)
            basis[:, late] -= _evaluate(integrals, start[late] / self.span)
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
    of_unit_rate: Floats
    on_grid: Floats


@dataclass(frozen=True, eq=False)
class SplineHazard:
    span: float
    splines: _Splines
    coefficients: Floats

    @cached_property
    def _on_grid(self) -> Floats:
        return self.coefficients @ self.splines.on_grid

    @cached_property
    def tail_rate(self) -> float:
        rise = self._on_grid[-1] - self._on_grid[round(_TAIL_FROM * (len(_GRID) - 1))]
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
        beyond = np.maximum(cumulative - self._on_grid[-1], 0) / self.tail_rate
        times: Floats = self.span * np.interp(cumulative, self._on_grid, _GRID) + beyond
        return times


@cache
def _splines(knots: int) -> _Splines:
    """By the Cox-de Boor recursion on coefficients; scipy.interpolate would add its import to every start."""
    intervals = knots - 1
    edges = np.clip(np.arange(-3, knots + 3), 0, intervals)
    pieces = np.zeros((intervals, 4, len(edges) - 1))
    pieces[np.arange(intervals), 0, np.arange(intervals) + 3] = 1
    left_edge = np.arange(intervals)[:, None, None]
    for degree in (1, 2, 3):
        ramped = np.roll(pieces, 1, axis=1) + (left_edge - edges[:-degree]) * pieces
        ramped /= np.maximum(edges[degree:] - edges[:-degree], 1)
        pieces = ramped[:, :, :-1] + (pieces - ramped)[:, :, 1:]
    areas = (edges[4:] - edges[:-4]) / (4 * intervals)
    rates = pieces / areas

    integrals = np.zeros((intervals, 5, knots + 2))
    integrals[:, 1:] = rates / np.arange(1, 5)[:, None] / intervals
    integrals[1:, 0] = integrals.sum(axis=1).cumsum(axis=0)[:-1]
    bends = rates[:, 2:] * np.array([2, 6])[:, None] * intervals**2
    roughness = np.einsum("iaj,ab,ibk->jk", bends, np.array([[1, 1 / 2], [1 / 2, 1 / 3]]), bends) / intervals
    return _Splines(np.ascontiguousarray(rates), integrals, roughness, areas, _evaluate(integrals, _GRID))


def _evaluate(pieces: Floats, fractions: Floats) -> Floats:
    values = np.empty((pieces.shape[2], len(fractions)))
    _horner(pieces, fractions, values)
    return values


@kernel
def _horner(pieces: Floats, fractions: Floats, values: Floats) -> None:
    intervals, powers, count = pieces.shape
    for i in range(len(fractions)):
        position = (fractions[i] if fractions[i] < 1 else 1.0) * intervals
        interval = min(max(int(position), 0), intervals - 1)
        x = position - interval
        for j in range(count):
            top = pieces[interval, 3, j] + (x * pieces[interval, 4, j] if powers == 5 else 0.0)
            value = pieces[interval, 0, j] + x * (
                pieces[interval, 1, j] + x * (pieces[interval, 2, j] + x * top)
            )
            values[j, i] = max(value, 0.0)
