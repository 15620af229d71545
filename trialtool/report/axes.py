"""The limits and ticks of a picture's axes."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from trialtool.support.arrays import Floats

_MOST_STEPS = 7.5  # between ticks, over the span of the data
_EPOCH = date(1970, 1, 1)
_DAYS_A_MONTH = 365.25 / 12
_WIDEST_RATIO = 50.0
# From the finest to the coarsest.
_RATIO_TICKS = (
    (0.8, 0.85, 0.9, 0.95, 1, 1.05, 1.1, 1.15, 1.2, 1.25),
    (0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.2, 1.4, 1.7, 2, 2.5),
    (0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 5),
    (0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50),
    (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100),
)
_CLOSEST_RATIO_TICKS = 0.08  # as a share of the axis


@dataclass(frozen=True)
class Tick:
    value: float
    label: str


@dataclass(frozen=True)
class Axis:
    """Limits and ticks are in the data's units, on a logarithmic axis too."""

    label: str
    low: float
    high: float
    ticks: tuple[Tick, ...]
    step: float | None = None  # given where the ticks are the numbers low, low + step, ...
    logarithmic: bool = False

    def fraction(self, value: float) -> float:
        """How far along the axis a value lies: 0 at `low` and 1 at `high`."""
        if self.logarithmic:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)

    def value_at(self, fraction: float) -> float:
        if self.logarithmic:
            return self.low * math.pow(self.high / self.low, fraction)
        return self.low + fraction * (self.high - self.low)


def extent(arrays: Iterable[Floats]) -> tuple[float, float]:
    """The least and the greatest finite value, moved apart if they are the same."""
    values = np.concatenate([np.empty(0), *arrays])
    values = values[np.isfinite(values)]
    if not len(values):
        return 0.0, 1.0
    low, high = float(values.min()), float(values.max())
    size = max(abs(high), 1.0)
    if high - low > 1e-9 * size:
        return low, high
    return (0.0, 1.0) if low == 0 else (low - size / 2, high + size / 2)


def widened(low: float, high: float, share: float = 0.04) -> tuple[float, float]:
    """With a margin at each end, which does not take values that are never negative below 0."""
    margin = share * (high - low)
    return (max(low - margin, 0.0) if low >= 0 else low - margin), high + margin


def round_step(span: float) -> float:
    """The least of 1, 2 or 5 times a power of ten that crosses `span` in few enough steps."""
    least = span / _MOST_STEPS
    power = 10.0 ** math.floor(math.log10(least))
    return next(size * power for size in (1, 2, 5, 10) if size * power >= least)


def round_ticks(low: float, high: float) -> Floats:
    """At most eight round numbers, evenly spaced, within these limits: the times for numbers at risk, say."""
    return _multiples(round_step(high - low), low, high)


def decimals(step: float) -> int:
    """As many as the multiples of `step` need."""
    return len(f"{step:.12f}".rstrip("0").partition(".")[2])


def _multiples(step: float, low: float, high: float) -> Floats:
    first, last = math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9)
    values: Floats = np.round(np.arange(first, last + 1) * step, decimals(step))
    return values


def rounded_up(value: float, step: float) -> float:
    return round(math.ceil(value / step - 1e-9) * step, decimals(step))


def number_axis(label: str, low: float, high: float, step: float | None = None) -> Axis:
    """It starts on the tick at or before `low`."""
    step = step or round_step(high - low)
    low, places = 0.0 - rounded_up(-low, step), decimals(step)
    ticks = (Tick(value, f"{value:z,.{places}f}") for value in _multiples(step, low, high).tolist())
    return Axis(label, low, high, tuple(ticks), step)


def roomy_axis(label: str, low: float, high: float) -> Axis:
    """With a tick at or beyond each of these values, and neither value on the very end."""
    step = round_step(high - low)
    wider_low, wider_high = widened(low, high)
    return number_axis(label, wider_low, max(wider_high, rounded_up(high, step)), step)


def category_axis(label: str, names: Sequence[str]) -> Axis:
    ticks = (Tick(position, name) for position, name in enumerate(names))
    return Axis(label, -0.5, len(names) - 0.5, tuple(ticks))


def as_date(days: float) -> date:
    """From a count of days since 1970-01-01."""
    return _EPOCH + timedelta(days=min(max(round(days), -700_000), 2_900_000))


def date_axis(label: str, low: float, high: float) -> Axis:
    """For days since 1970-01-01, ticked on the first of a year or month, or on days where the span is short."""
    months = (high - low) / _DAYS_A_MONTH
    if months < 3:
        days, pattern = _multiples(math.ceil((high - low) / 5), low, high), "%Y-%m-%d"
    else:
        step = next((size for size in (1, 2, 3, 6) if size * _MOST_STEPS >= months), None)
        pattern = "%b %Y" if step else "%Y"
        step = step or 12 * math.ceil(round_step(months / 12))
        since_year_0 = _multiples(step, *(_month_number(day) for day in (low, high)))
        firsts = (since_year_0.astype(np.int64) - 12 * _EPOCH.year).astype("datetime64[M]")
        days = firsts.astype("datetime64[D]").astype(np.float64)
    ticks = (Tick(day, as_date(day).strftime(pattern)) for day in days.tolist() if low <= day <= high)
    return Axis(label, low, high, tuple(ticks))


def _month_number(days: float) -> int:
    day = as_date(days)
    return 12 * day.year + day.month - 1


def ratio_axis(label: str, ratios: Floats) -> Axis:
    """Logarithmic, and taking in 1. It leaves out ratios too extreme to share an axis with the rest."""
    logs = np.log(np.clip(ratios[np.isfinite(ratios)], 1 / _WIDEST_RATIO, _WIDEST_RATIO))
    least, most = float(logs.min(initial=0)), float(logs.max(initial=0))
    margin = 0.08 * (most - least) or 0.5
    low, high = math.exp(least - margin), math.exp(most + margin)
    for values in _RATIO_TICKS:
        shown = [value for value in values if low <= value <= high]
        reaches = values[0] <= math.exp(least) * 1.25 and math.exp(most) <= values[-1] * 1.25
        closest = np.diff(np.log(shown)).min(initial=np.inf) / math.log(high / low)
        if reaches and closest >= _CLOSEST_RATIO_TICKS:
            break
    return Axis(label, low, high, tuple(Tick(value, f"{value:g}") for value in shown), logarithmic=True)
