"""The forecast of the final hazard ratio, in a sentence and a picture."""

import math

import numpy as np

from trialtool.monitoring.forecast import FURTHEST_YEARS, Forecast
from trialtool.report.content import NEUTRAL, Block, Chart, Guide, Series
from trialtool.report.sections.phrases import percent
from trialtool.survival.estimates import Estimate

_BINS, _TAIL = 24, 0.005
_WHAT_IT_IS_FOR = (
    "The interval is for the estimate that the final analysis will report, not for the true effect."
)


def final_ratio_sentences(forecast: Forecast | None, prefix: str = "") -> list[str]:
    if forecast is None or not forecast.final_hazard_ratio:
        return []
    low, _, middle, _, high = forecast.final_hazard_ratio
    ratio = f"{middle:.2f} (90% prediction interval {low:.2f} to {high:.2f})"
    return [f"{prefix}The final hazard ratio is forecast at {ratio}.{_shortfall(forecast)}"]


def _shortfall(forecast: Forecast) -> str:
    """For a target that the date's interval does not reach."""
    if forecast.dates[-1]:
        return ""
    return (
        f" In {percent(1 - forecast.chance_reached, 0)} of the simulated trials the target is not reached within "
        f"{FURTHEST_YEARS} years. Their ratio is from the events that they have by then."
    )


def final_ratio_charts(forecast: Forecast | None, observed: Estimate | None, whose: str) -> list[Block]:
    if forecast is None or forecast.final_log_hr is None or not forecast.final_hazard_ratio:
        return []
    low, _, middle, _, high = forecast.final_hazard_ratio
    ratios = np.exp(forecast.final_log_hr[np.isfinite(forecast.final_log_hr)])
    counts, edges = np.histogram(ratios, _BINS, tuple(np.quantile(ratios, [_TAIL, 1 - _TAIL])))
    shares = 100 * counts / len(ratios)
    height, shortfall = 1.1 * shares.max(), _shortfall(forecast)
    series = (
        Series(
            "Simulated trials",
            np.append(edges[0], edges),
            np.concatenate([[0], shares, [0]]),
            "step",
            NEUTRAL,
        ),
        Series("90% prediction interval", np.array([low, high]), np.full(2, height)),
        Series("Median", np.array([middle]), np.array([height]), "points"),
    )
    return [
        Chart(
            f"Forecast of the final hazard ratio, {whose}",
            "Final hazard ratio" if shortfall else f"Hazard ratio at {forecast.target:,} events",
            "Per cent of simulated trials",
            series,
            guides=(Guide("x", math.exp(observed.value), "Now"),) if observed else (),
            note=_WHAT_IT_IS_FOR + shortfall,
        )
    ]
