"""When a prediction is made, and how far it looks."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from trialtool.settings.report import TimeUnit
from trialtool.support.arrays import Floats
from trialtool.support.errors import InputError
from trialtool.trial.cut import Cohort
from trialtool.trial.trial import DAYS_A_YEAR

FEWEST_FOLLOWED = 10  # past the end of a window that is to be validated
_CURVE_POINTS, _LANDMARKS = 20, 6


class WindowCounts(NamedTuple):
    at_risk: int  # at its start
    deaths: int
    followed_past: int


@dataclass(frozen=True)
class Window:
    """Predictions made at `at`, of death by each of `points` evenly spaced times up to `at + width`."""

    at: float
    width: float
    points: int = 1

    @property
    def end(self) -> float:
        return self.at + self.width

    @property
    def ends(self) -> Floats:
        return np.linspace(self.at, self.end, self.points + 1)[1:]

    def counts(self, cohort: Cohort) -> WindowCounts:
        at_risk, past = cohort.time > self.at, cohort.time > self.end
        return WindowCounts(int(at_risk.sum()), int((cohort.died & at_risk & ~past).sum()), int(past.sum()))


def well_followed(time: Floats) -> float:
    """The time at which a tenth of the patients, and no fewer than ten, are still at risk."""
    beyond = max(len(time) // 10, FEWEST_FOLLOWED)
    return float(np.sort(time)[max(len(time) - beyond, 0)] - 0.5 / DAYS_A_YEAR)


def default_window(time: Floats) -> Window:
    """Round numbers near a quarter and a half of the well-followed time."""
    followed_to = well_followed(time)
    return Window(float(f"{followed_to / 4:.1g}"), float(f"{followed_to / 2:.1g}"))


def time_words(years: float, unit: TimeUnit) -> str:
    """For a message. Under a plan in months the window takes months, and the command line years."""
    return f"{years:.3g} years" + (f" ({12 * years:.3g} months)" if unit == "months" else "")


def chosen_window(at: float | None, width: float | None, default: Window) -> Window:
    return Window(default.at if at is None else at, width or default.width, _CURVE_POINTS)


def refuse_extrapolation(window: Window, span: float, unit: TimeUnit) -> None:
    """`span` is the longest follow-up that the model has seen."""
    if window.end > span + 2 / DAYS_A_YEAR:
        raise InputError(
            f"A window of {time_words(window.width, unit)} from {time_words(window.at, unit)} ends past the "
            f"model's longest follow-up, at {time_words(span, unit)}. Shorten the window, or predict from an "
            "earlier time."
        )


def moving_windows(window: Window, followed_to: float) -> tuple[Window, ...]:
    """Windows of the same width from a series of times, the last ending at `followed_to` or with `window`."""
    last = max(followed_to - window.width, window.at)
    times = np.linspace(0, last, _LANDMARKS + 1)[1:] if last > 0 else ()
    return tuple(Window(float(at), window.width) for at in times)
