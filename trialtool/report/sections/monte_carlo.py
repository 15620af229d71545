"""What the reports of a study and of a charter share: figures beside their errors, and the table of settings."""

from collections.abc import Iterable, Mapping

from trialtool.report.content import Cell, Column, Format, Table
from trialtool.simulation.performance import MonteCarloEstimate

MONTE_CARLO_ERROR = (
    "MC error is the Monte Carlo error of the figure before it. For a share of none or all of the trials, it is the "
    "error had one trial differed."
)


def figure_columns(titles: Iterable[str], format: Format) -> list[Column]:
    return [Column(each, format) for title in titles for each in (title, "MC error")]


def figure_cells(*figures: MonteCarloEstimate | None, scale: float = 1) -> list[Cell]:
    cells: list[Cell] = []
    for figure in figures:
        cells += [scale * figure.value, scale * figure.error] if figure else [None, None]
    return cells


def settings_table(title: str, values: Mapping[str, object]) -> Table:
    rows = tuple((key, _written(value)) for key, value in values.items() if value not in (None, ()))
    note = "Named as in design and plan files. A design's times are in years."
    return Table(title, (Column("Setting"), Column("Value")), rows, note)


def _written(value: object) -> str:
    if isinstance(value, tuple):
        return ", ".join(map(_written, value))
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.5g}" if isinstance(value, float) else str(value)
