"""Results as plain data. The window, the command line and the workbook each draw these, and compute nothing."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Literal

from trialtool.support.arrays import Floats

Cell = str | int | float | date | None
# How a number is shown: a count, one to four decimals, a p-value or a fraction as a percentage.
Format = Literal["text", "count", "0.0", "0.00", "0.000", "0.0000", "p", "percent", "date"]


@dataclass(frozen=True)
class Column:
    title: str
    format: Format = "text"
    in_years: bool = False  # its numbers are times, which a report may show in months


@dataclass(frozen=True, eq=False)
class Display:
    """What every kind of block has."""

    is_detail: bool = field(default=False, kw_only=True)  # a paged report moves it to an appendix


@dataclass(frozen=True)
class Table(Display):
    """A text cell in a column of numbers ("not estimable") is shown as it is; None is a blank."""

    title: str
    columns: tuple[Column, ...]
    rows: tuple[tuple[Cell, ...], ...]
    note: str = ""
    bold_rows: tuple[int, ...] = ()


@dataclass(frozen=True, eq=False)
class Series:
    """`low` and `high` are a band around a line or step, and error bars on points or bars."""

    label: str  # empty: not in the legend
    x: Floats
    y: Floats
    kind: Literal["line", "step", "points", "bars"] = "line"
    colour: int = 0  # position in PALETTE
    dashed: bool = False
    low: Floats | None = None
    high: Floats | None = None


@dataclass(frozen=True)
class Guide:
    """A reference line at x = value or y = value."""

    axis: Literal["x", "y"]
    value: float
    label: str = ""


@dataclass(frozen=True, eq=False)
class Chart(Display):
    title: str
    x_label: str
    y_label: str
    series: tuple[Series, ...]
    x_dates: bool = False  # x counts days from 1970-01-01
    x_names: tuple[str, ...] = ()  # x = 0, 1, ... stands for these categories
    y_range: tuple[float, float] | None = None
    guides: tuple[Guide, ...] = ()
    at_risk: tuple[Series, ...] = ()  # numbers to print under the x axis, a row for each series
    note: str = ""
    censored: tuple[Series, ...] = ()  # points to tick on the curves, on paper


@dataclass(frozen=True)
class ForestRow:
    label: str
    estimate: float | None  # None: not estimable
    low: float | None = None
    high: float | None = None
    colour: int = 0


@dataclass(frozen=True)
class Forest(Display):
    """Of ratios, on a logarithmic axis."""

    title: str
    x_label: str
    rows: tuple[ForestRow, ...]
    note: str = ""


@dataclass(frozen=True)
class DotRow:
    """Proportions, from 0 to 1. NaN or None: not estimable."""

    label: str
    risks: tuple[float, ...]  # one for each of the plot's arms
    difference: float | None = None  # the first arm's risk less the second's
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class DotPlot(Display):
    """Two arms' risks beside their difference, or any groups' shares alone."""

    title: str
    arms: tuple[str, ...]
    colours: tuple[int, ...]
    rows: tuple[DotRow, ...]
    note: str = ""
    with_differences: bool = True  # where there are two arms


@dataclass(frozen=True)
class FlowBox:
    heading: str
    lines: tuple[str, ...] = ()


@dataclass(frozen=True)
class FlowDiagram(Display):
    """One box that forks into branches, each a column of as many boxes."""

    title: str
    first: FlowBox
    branches: tuple[tuple[FlowBox, ...], ...]
    note: str = ""


Block = Table | Chart | Forest | DotPlot | FlowDiagram


@dataclass(frozen=True, eq=False)
class Section:
    """One page or sheet: a plain sentence, anything the reader must be warned of, then pictures and tables."""

    title: str
    lead: str
    blocks: tuple[Block, ...] = ()
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    alerts: tuple[str, ...] = ()  # crossed boundaries: a renderer puts them first, to be seen
    synopsis: str = ""  # the statistician's own words, which are never reworded
    comment: str = ""
    answers_first: bool = False  # its first block comes before those words, which could push it off the page

    @property
    def own_words(self) -> list[tuple[str, str]]:
        """Each with its heading."""
        words = ("Synopsis", self.synopsis), ("The statistician's comment", self.comment)
        return [(title, text) for title, text in words if text]


def as_details(blocks: Iterable[Block]) -> list[Block]:
    return [replace(block, is_detail=True) for block in blocks]


# Okabe and Ito's colour-blind safe colours. Arms take them in order; the last is for anything neutral.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#7F7F7F")
NEUTRAL = len(PALETTE) - 1


def past_a_half(value: float) -> float:
    """Moved a hair from zero, so that formatting rounds a half away from zero, as Excel and a hand do.

    Python rounds an exact half to even, and any other by the side on which its binary form falls.
    """
    return value + math.copysign(min(1e-12 * abs(value), 1e-9), value)


def as_text(cell: Cell, format: Format) -> str:
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    if isinstance(cell, str | date) or format in ("text", "date"):
        return str(cell)
    cell = past_a_half(cell)
    if format == "count":
        return f"{cell:z,.0f}"
    if format == "percent":
        return f"{cell:z.1%}"
    if format == "p":
        return "<0.0001" if cell < 0.0001 else f"{cell:.4f}"
    return f"{cell:z.{len(format) - 2}f}"
