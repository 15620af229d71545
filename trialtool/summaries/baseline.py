"""The patients' characteristics at entry: which columns to describe, and their descriptions."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from trialtool.support.arrays import Bools, Floats
from trialtool.support.names import typed_key
from trialtool.trial.column_names import names_centre
from trialtool.trial.factors import as_factor
from trialtool.trial.trial import Covariate

_MOST_LEVELS = 20
_MOST_CODES = 5  # a column of no more whole numbers than this is tabulated like a factor


@dataclass(frozen=True)
class LevelCount:
    patients: int
    share: float


@dataclass(frozen=True)
class Measurement:
    """The statistics are None with too few values."""

    recorded: int
    blank: int
    mean: float | None = None
    sd: float | None = None
    median: float | None = None
    lower_quartile: float | None = None
    upper_quartile: float | None = None


def default_columns(
    covariates: Mapping[str, Covariate], analysed: Collection[str], categorical: Collection[str]
) -> list[str]:
    """The baseline columns and those that the analysis uses, less free text, blank columns and copies."""
    confirmed = set(map(typed_key, analysed))

    def is_shown(name: str, column: Covariate) -> bool:
        if column.withheld or not (column.column_class == "baseline" or typed_key(name) in confirmed):
            return False
        if name.endswith("N") and name[:-1] in covariates:  # CDISC's numeric copy, such as RACEN
            return False
        levels = (as_factor(column) if _holds_codes(name, categorical) else column).levels or ()
        return len(levels) <= min(_MOST_LEVELS, len(column.values) / 2) and not np.isnan(column.values).all()

    return [name for name, column in covariates.items() if is_shown(name, column)]


def tabulated(name: str, column: Covariate, categorical: Collection[str]) -> Covariate:
    """The column, as a factor where its numbers are codes."""
    distinct = np.unique(column.values[~np.isnan(column.values)])
    few = len(distinct) <= _MOST_CODES and bool((distinct % 1 == 0).all())
    return as_factor(column) if few or _holds_codes(name, categorical) else column


def level_counts(factor: Covariate, groups: Mapping[str, Bools]) -> list[tuple[str, dict[str, LevelCount]]]:
    """Each level that some patient has, with blanks as a level of their own, and its count in each group."""
    levels = (*(factor.levels or ()), "blank")
    codes = np.nan_to_num(factor.values, nan=len(levels) - 1).astype(np.int64)
    counts = {group: np.bincount(codes[rows], minlength=len(levels)) for group, rows in groups.items()}
    return [
        (
            level,
            {
                group: LevelCount(int(each[code]), float(each[code] / each.sum()))
                for group, each in counts.items()
            },
        )
        for code, level in enumerate(levels)
        if any(each[code] for each in counts.values())
    ]


def measurement(values: Floats) -> Measurement:
    known = np.sort(values[~np.isnan(values)])
    if not len(known):
        return Measurement(0, len(values))
    sd = float(known.std(ddof=1)) if len(known) > 1 else None
    median, lower, upper = np.quantile(known, [0.5, 0.25, 0.75]).tolist()
    return Measurement(len(known), len(values) - len(known), float(known.mean()), sd, median, lower, upper)


def _holds_codes(name: str, categorical: Collection[str]) -> bool:
    return names_centre(name) or typed_key(name) in map(typed_key, categorical)
