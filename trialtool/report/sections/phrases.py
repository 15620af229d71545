"""Words and numbers that several sections put the same way."""

import math

from trialtool.report.content import NEUTRAL, Cell, Column, as_text
from trialtool.settings.imputation import METHOD_NAMES as METHOD_NAMES
from trialtool.survival.estimates import Estimate

NOT_ESTIMABLE = "not estimable"
METHOD_COLOURS = {"parametric": 2, "neighbours": 3}
YEARS_AXIS = "Years since entry"


def arm_colour(arm: int) -> int:
    return arm % NEUTRAL


def against(arms: tuple[str, ...], comparison: int) -> str:
    return f"{arms[comparison + 1]} against {arms[0]}"


def p_value(p: float) -> str:
    return "p < 0.0001" if p < 0.0001 else f"p = {as_text(p, 'p')}"


def ratio(estimate: Estimate | None) -> tuple[float, float, float] | None:
    """A log ratio's exponential and 95% limits; None where the data set no bounds on it."""
    if estimate is None or max(map(abs, estimate.interval)) > 50:
        return None
    low, high = estimate.interval
    return math.exp(estimate.value), math.exp(low), math.exp(high)


def ratio_phrase(estimate: Estimate | None) -> str:
    return "{:.2f}, 95% CI {:.2f} to {:.2f}".format(*limits) if (limits := ratio(estimate)) else NOT_ESTIMABLE


def ratio_columns(title: str) -> tuple[Column, ...]:
    return Column(title, "0.000"), Column("Lower 95%", "0.000"), Column("Upper 95%", "0.000")


def ratio_cells(estimate: Estimate | None) -> tuple[Cell, ...]:
    return ratio(estimate) or (NOT_ESTIMABLE, None, None)
