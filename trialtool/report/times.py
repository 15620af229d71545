"""Times in the unit that the plan chose. Sections work in years, and never ask which unit that is.

A time in a sentence goes through `duration`. `in_unit` converts the rest of a finished section: each column that is
`in_years` or whose title ends ", years", and each x axis that begins "Years since". Rates stay per year.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace

import numpy as np

from trialtool.report.axes import round_ticks
from trialtool.report.content import Block, Cell, Chart, Column, Format, Section, Table
from trialtool.settings.report import TimeUnit
from trialtool.support.arrays import Floats

MONTHS_A_YEAR = 12
_COLUMN_ENDING, _AXIS_OPENING = ", years", "Years since"
_MONTH_STEPS = 1, 2, 3, 6, 12, 24, 60
_ONE_DECIMAL_FEWER: dict[Format, Format] = {"0.00": "0.0", "0.000": "0.00", "0.0000": "0.000"}
_unit: ContextVar[TimeUnit] = ContextVar("unit", default="years")


@contextmanager
def times_in(unit: TimeUnit) -> Iterator[None]:
    """While a section is built. Each thread has its own."""
    token = _unit.set(unit)
    try:
        yield
    finally:
        _unit.reset(token)


def unit_name() -> TimeUnit:
    return _unit.get()


def time_value(years: float) -> float:
    return MONTHS_A_YEAR * years if unit_name() == "months" else years


def time_number(years: float, decimals: int = 2) -> str:
    """`decimals` is for years. Months have one."""
    return f"{time_value(years):z.{1 if unit_name() == 'months' else decimals}f}"


def duration(years: float, decimals: int = 2) -> str:
    """As "1.52 years" or "18.2 months"."""
    return f"{time_number(years, decimals)} {unit_name()}"


def round_duration(years: float) -> str:
    """For a time that was chosen, not measured: "1 year" or "12 months"."""
    number = f"{time_value(years):.3g}"
    return f"{number} {unit_name().removesuffix('s') if number == '1' else unit_name()}"


def time_ticks(longest: float) -> Floats:
    """In years, at round numbers of the unit."""
    months = MONTHS_A_YEAR * longest
    steps = [step for step in _MONTH_STEPS if 2 <= months / step < 8]
    if unit_name() == "years" or not steps:
        return round_ticks(0, longest)
    ticks: Floats = np.arange(months // steps[0] + 1) * steps[0] / MONTHS_A_YEAR
    return ticks


def in_unit(section: Section) -> Section:
    if unit_name() == "years":
        return section
    return replace(section, blocks=tuple(map(_in_months, section.blocks)))


def _in_months(block: Block) -> Block:
    if isinstance(block, Table):
        return _table_in_months(block)
    if isinstance(block, Chart) and block.x_label.startswith(_AXIS_OPENING):
        return _chart_in_months(block)
    return block


def _holds_years(column: Column) -> bool:
    return column.in_years or (column.title.endswith(_COLUMN_ENDING) and column.format != "text")


def _table_in_months(table: Table) -> Table:
    def heading(column: Column) -> Column:
        if not _holds_years(column):
            return column
        title = column.title
        if not column.in_years:
            title = f"{title.removesuffix(_COLUMN_ENDING)}, months"
        return replace(column, title=title, format=_ONE_DECIMAL_FEWER.get(column.format, column.format))

    def cell(value: Cell, column: Column) -> Cell:
        if _holds_years(column) and isinstance(value, int | float):
            return MONTHS_A_YEAR * value
        return value

    rows = tuple(tuple(map(cell, row, table.columns)) for row in table.rows)
    return replace(table, columns=tuple(map(heading, table.columns)), rows=rows)


def _chart_in_months(chart: Chart) -> Chart:
    return replace(
        chart,
        x_label=chart.x_label.replace("Years", "Months", 1),
        series=tuple(replace(each, x=MONTHS_A_YEAR * each.x) for each in chart.series),
        censored=tuple(replace(each, x=MONTHS_A_YEAR * each.x) for each in chart.censored),
        at_risk=tuple(replace(each, x=np.round(MONTHS_A_YEAR * each.x, 9)) for each in chart.at_risk),
        guides=tuple(
            replace(each, value=MONTHS_A_YEAR * each.value) if each.axis == "x" else each
            for each in chart.guides
        ),
    )
