"""The columns that a plan names, as factors and as strata."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trialtool.support.arrays import Ints
from trialtool.support.errors import InputError
from trialtool.support.names import typed_key
from trialtool.trial.column_names import names_centre
from trialtool.trial.cut import Cohort
from trialtool.trial.trial import Covariate

_MOST_UNDECLARED_STRATA = 10


@dataclass(frozen=True)
class Factors:
    """The columns that the comparison of arms allows for, and those whose numbers are codes."""

    strata: tuple[str, ...] = ()
    adjust: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()


def is_withheld(cohort: Cohort, name: str) -> bool:
    return name not in cohort.covariates and typed_key(name) in map(typed_key, cohort.withheld)


def usable_columns(cohort: Cohort, names: Sequence[str]) -> list[str]:
    """In the data's own spelling, less any that the cut withheld. For lists that change no comparison."""
    return list(dict.fromkeys(cohort.column_name(name) for name in names if not is_withheld(cohort, name)))


def as_factor(covariate: Covariate) -> Covariate:
    if covariate.levels is not None:
        return covariate
    known = ~np.isnan(covariate.values)
    values = covariate.values.copy()
    numbers, values[known] = np.unique(values[known], return_inverse=True)
    return Covariate(values, tuple(f"{number:.15g}" for number in numbers))


def distinct_values(covariate: Covariate) -> int:
    return len(np.unique(covariate.values[~np.isnan(covariate.values)]))


def strata_codes(cohort: Cohort, columns: Sequence[str]) -> Ints:
    """A code for each combination of the columns' values. Blanks form a stratum of their own."""
    codes = np.zeros(len(cohort), np.int64)
    for column in columns:
        values, position = np.unique(cohort.covariate(column).values, return_inverse=True)
        codes = np.unique(codes * len(values) + position, return_inverse=True)[1]
    return codes


def refuse_measured_strata(cohort: Cohort, factors: Factors) -> None:
    """A stratum for each value of a measurement leaves few patients to compare."""
    coded = usable_columns(cohort, factors.categorical)
    for name in map(cohort.column_name, factors.strata):
        column = cohort.covariates[name]
        if column.levels is not None or name in coded or is_centre(cohort, name):
            continue
        if (count := distinct_values(column)) > _MOST_UNDECLARED_STRATA:
            raise InputError(
                f"Is the stratum '{name}' a measurement? Each of its {count:,} values would be a stratum of its own. "
                f'Adjust for it, or group it in the data. If its numbers are codes, add categorical = ["{name}"] '
                "to the plan."
            )


def is_centre(cohort: Cohort, name: str) -> bool:
    return name == cohort.centre or names_centre(name)
