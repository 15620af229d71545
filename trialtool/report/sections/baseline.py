"""The patients' characteristics at entry, by arm and in all."""

from collections.abc import Iterator, Sequence

import numpy as np

from trialtool.importing.vocabulary import ROLES, names_later_news
from trialtool.plan import Plan
from trialtool.report.content import Cell, Column, Section, Table
from trialtool.support.arrays import Bools
from trialtool.support.names import best_names, find_name
from trialtool.trial.cut import POOLED_ARM, Cohort
from trialtool.trial.terms import as_factor
from trialtool.trial.trial import Covariate

MOST_LEVELS = 20
_MOST_CODES = 5  # a column of no more whole numbers than this is tabulated like a factor


def groups_of(cohort: Cohort) -> dict[str, Bools]:
    """Each arm, then all patients."""
    arms = {name: cohort.arm == index for index, name in enumerate(cohort.arms)}
    return arms | {POOLED_ARM: np.ones(len(cohort), bool)}


def named_columns(cohort: Cohort, names: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(find_name(name, cohort.covariates, "covariate") for name in names))


def tabulated(cohort: Cohort, plan: Plan, name: str) -> Covariate:
    """The covariate, as a factor where its numbers are codes."""
    covariate = cohort.covariates[name]
    distinct = np.unique(covariate.values[~np.isnan(covariate.values)])
    few = len(distinct) <= _MOST_CODES and bool((distinct % 1 == 0).all())
    codes = few or best_names(ROLES["centre"], [name]) or name in named_columns(cohort, plan.categorical)
    return as_factor(covariate) if codes else covariate


def baseline_columns(cohort: Cohort, plan: Plan) -> list[str]:
    """By default, all but free text, columns that show the arm, and those that may tell of later events."""
    if plan.report.baseline is not None:
        return named_columns(cohort, plan.report.baseline)
    planned = named_columns(cohort, (*plan.strata, *plan.adjust, *plan.model.covariates))
    return [
        name
        for name, covariate in cohort.covariates.items()
        if not np.isnan(covariate.values).all()
        and len(tabulated(cohort, plan, name).levels or ()) <= min(MOST_LEVELS, len(cohort) / 2)
        and not (name.endswith("N") and name[:-1] in cohort.covariates)  # CDISC's numeric copy, such as RACEN
        and (name in planned or not _follows_arm(covariate, cohort))
        and (name in planned or not (names_later_news(name) or _follows_death(covariate, cohort)))
    ]


def _follows_death(covariate: Covariate, cohort: Cohort) -> bool:
    """Filled in for the dead, or for the living, as nothing that was known at entry is."""
    filled = ~np.isnan(covariate.values)
    all_the_dead = filled[cohort.died].all() and filled.mean() ** cohort.died.sum() < 1e-4
    return bool(all_the_dead) or _tied(filled, cohort.died)


def _follows_arm(covariate: Covariate, cohort: Cohort) -> bool:
    """As a dose or the treatment received does."""
    values, blank = covariate.values, np.isnan(covariate.values)
    if covariate.levels:
        splits = [values == code for code in range(len(covariate.levels))]
    else:
        splits = [values <= limit for limit in np.quantile(values[~blank], [0.1, 0.3, 0.5, 0.7, 0.9])]
    return any(
        _tied(split, cohort.arm == arm) for arm in range(len(cohort.arms)) for split in (blank, *splits)
    )


def _tied(first: Bools, second: Bools) -> bool:
    """Far more closely than chance leaves anything."""
    if any(each.all() or not each.any() for each in (first, second)):
        return False
    squared = float(np.corrcoef(first, second)[0, 1]) ** 2
    return squared > 0.8 or (squared > 0.05 and squared * len(first) > 30)


def baseline_section(cohort: Cohort, plan: Plan) -> Section:
    groups = groups_of(cohort)
    covariates = {name: tabulated(cohort, plan, name) for name in baseline_columns(cohort, plan)}
    factors = {name: covariate for name, covariate in covariates.items() if covariate.levels is not None}
    numbers = {name: covariate for name, covariate in covariates.items() if name not in factors}
    tables, by_arm = [], len(cohort.arms) > 1
    if factors:
        columns = [Column("Characteristic")]
        for group in groups:
            columns += [Column(f"{group}, n", "count"), Column("%", "percent")]
        everyone = ("Patients", *(cell for rows in groups.values() for cell in (int(rows.sum()), None)))
        rows = [row for name, factor in factors.items() for row in _level_rows(name, factor, groups)]
        tables.append(Table("Categories", tuple(columns), (everyone, *rows)))
    if numbers:
        measures = ("Mean", "SD", "Median", "Lower quartile", "Upper quartile")
        columns = [
            Column("Measurement"),
            *[Column("Arm")] * by_arm,
            Column("Recorded", "count"),
            Column("Blank", "count"),
        ]
        columns += [Column(measure, "0.00") for measure in measures]
        rows = [row for name, number in numbers.items() for row in _measure_rows(name, number, groups)]
        tables.append(Table("Measurements", tuple(columns), tuple(rows)))
    notes = ["The arms are not tested for balance: after randomisation, any difference is chance."] * by_arm
    if plan.report.baseline is None and (left_out := len(cohort.covariates) - len(covariates)):
        notes.append(
            f"Columns left out as blank, repeated, free text{', closely tied to the arm' * by_arm} or "
            f"recorded after entry: {left_out}. To show one, list the columns in 'report.baseline'."
        )
    lead = f"Characteristics of the {len(cohort):,} patients{', by arm' * by_arm}."
    return Section(
        "Baseline",
        lead if tables else "There are no characteristics to show.",
        tuple(tables),
        (),
        tuple(notes),
    )


def _level_rows(name: str, factor: Covariate, groups: dict[str, Bools]) -> Iterator[tuple[Cell, ...]]:
    levels = (*(factor.levels or ()), "blank")
    codes = np.nan_to_num(factor.values, nan=len(levels) - 1).astype(np.int64)
    counts = np.array([np.bincount(codes[rows], minlength=len(levels)) for rows in groups.values()])
    for level, numbers, shares in zip(levels, counts.T, counts.T / counts.sum(axis=1), strict=True):
        if numbers.any():
            pairs = zip(numbers.tolist(), shares.tolist(), strict=True)
            yield (f"{name}: {level}", *(cell for pair in pairs for cell in pair))


def _measure_rows(name: str, number: Covariate, groups: dict[str, Bools]) -> Iterator[tuple[Cell, ...]]:
    for position, (group, rows) in enumerate(groups.items()):
        values = np.sort(number.values[rows & ~np.isnan(number.values)])
        summary: list[float | None] = [None] * 5
        if len(values):
            spread = float(values.std(ddof=1)) if len(values) > 1 else None
            summary = [float(values.mean()), spread, *np.quantile(values, [0.5, 0.25, 0.75]).tolist()]
        labels = ("" if position else name, group) if len(groups) > 1 else (name,)
        yield (*labels, len(values), int(rows.sum()) - len(values), *summary)
