"""Words, numbers and colours that several sections put the same way."""

from collections.abc import Sequence

from trialtool.registry import METHODS
from trialtool.report.content import Cell, Column, ForestRow, Table, as_text, past_a_half
from trialtool.summaries.groups import Tally
from trialtool.survival.estimates import NOT_ESTIMABLE, Estimate, ratio

YEARS_AXIS = "Years since entry"
_METHOD_COLOURS = 2, 4, 3, 5  # none of them is one of the first two arms'


def method_colour(method: str) -> int:
    """Anything else, such as the observed analysis, takes the first colour."""
    return _METHOD_COLOURS[list(METHODS).index(method) % len(_METHOD_COLOURS)] if method in METHODS else 0


def listed(parts: Sequence[str]) -> str:
    """As "a, b and c"."""
    return parts[0] if len(parts) == 1 else f"{', '.join(parts[:-1])} and {parts[-1]}"


def p_value(p: float) -> str:
    return "p < 0.0001" if p < 0.0001 else f"p = {as_text(p, 'p')}"


def percent(share: float, decimals: int = 1) -> str:
    """Rounded as in a table."""
    return f"{past_a_half(share):z.{decimals}%}"


def chance(value: float, decimals: int = 0) -> str:
    """For a sentence. It never reads as impossible or certain."""
    least = 0.01 / 10**decimals
    if value < least:
        return f"under {percent(least, decimals)}"
    return f"over {percent(1 - least, decimals)}" if value > 1 - least else percent(value, decimals)


def chance_cell(value: Cell) -> Cell:
    """The same for a column of percentages."""
    return {"0.0%": "<0.1%", "100.0%": ">99.9%"}.get(as_text(value, "percent"), value)


def tally_table(title: str, tally: Tally, note: str = "", is_detail: bool = False) -> Table:
    columns = Column(""), *(Column(group, "count") for group in next(iter(tally.values())))
    rows: list[tuple[Cell, ...]] = [(kind, *counts.values()) for kind, counts in tally.items()]
    return Table(title, columns, tuple(rows), note, is_detail=is_detail)


def ratio_columns(title: str) -> tuple[Column, ...]:
    return Column(title, "0.000"), Column("Lower 95%", "0.000"), Column("Upper 95%", "0.000")


def ratio_cells(estimate: Estimate | None) -> tuple[Cell, ...]:
    return ratio(estimate) or (NOT_ESTIMABLE, None, None)


def forest_row(label: str, log_ratio: Estimate | None, colour: int) -> ForestRow:
    value, low, high = ratio(log_ratio) or (None, None, None)
    return ForestRow(label, value, low, high, colour)
