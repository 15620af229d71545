"""The observed hazard ratio within subgroups."""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc

from trialtool.plan import Plan
from trialtool.report.content import NEUTRAL, Block, Cell, Column, Forest, ForestRow, Section, Table
from trialtool.report.sections.baseline import baseline_columns, named_columns, tabulated
from trialtool.report.sections.phrases import ratio
from trialtool.support.arrays import Bools, Ints
from trialtool.survival.cox import cox
from trialtool.survival.estimates import Estimate
from trialtool.trial.cut import Cohort
from trialtool.trial.terms import strata_codes
from trialtool.trial.trial import Covariate

_MOST_UNPLANNED, _MOST_UNPLANNED_LEVELS = 8, 5


def subgroups_section(cohort: Cohort, plan: Plan) -> Section:
    names = plan.report.subgroups
    if names is None:
        names = (*plan.strata, *plan.adjust, *plan.model.covariates)
        names = (
            names
            or tuple(
                name
                for name in baseline_columns(cohort, plan)
                if len(tabulated(cohort, plan, name).levels or ()) <= _MOST_UNPLANNED_LEVELS
            )[:_MOST_UNPLANNED]
        )
    splits = {name: _split(tabulated(cohort, plan, name)) for name in named_columns(cohort, names)}
    splits = {name: split for name, split in splits.items() if len(split) > 1}
    if not splits or len(cohort.arms) < 2:
        return Section("Subgroups", "There are no subgroups to show.")
    strata = strata_codes(cohort, plan.strata)
    blocks = [block for arm in range(1, len(cohort.arms)) for block in _blocks(cohort, arm, splits, strata)]
    return Section(
        "Subgroups",
        "Hazard ratios for death within subgroups, from the observed data only. They are exploratory: no "
        "allowance is made for the number of subgroups or of looks.",
        tuple(blocks),
    )


def _split(covariate: Covariate) -> dict[str, Bools]:
    values = covariate.values
    if covariate.levels is not None:
        split = {level: values == code for code, level in enumerate(covariate.levels)}
    else:
        middle = float(np.nanmedian(values))
        split = {f"up to {middle:g}": values <= middle, f"over {middle:g}": values > middle}
    return {level: rows for level, rows in split.items() if rows.any()}


def _blocks(cohort: Cohort, arm: int, splits: dict[str, dict[str, Bools]], strata: Ints) -> list[Block]:
    sides = cohort.arm == arm, cohort.arm == 0

    def estimate(subgroup: Bools) -> Estimate | None:
        if not all((cohort.died & subgroup & side).any() for side in sides):
            return None
        rows = subgroup & (sides[0] | sides[1])
        return cox(cohort.time[rows], cohort.died[rows], sides[0][None, rows] - 0.5, strata[rows]).estimate()

    forest = [_forest_row("All patients", estimate(np.ones(len(cohort), bool)), NEUTRAL)]
    table: list[tuple[Cell, ...]] = []
    for name, split in splits.items():
        estimates = [estimate(rows) for rows in split.values()]
        p = _interaction_p([each for each in estimates if each])
        for position, ((level, rows), each) in enumerate(zip(split.items(), estimates, strict=True)):
            forest.append(_forest_row(f"{name}: {level}", each, 0))
            counts = [
                int(flags.sum()) for side in sides for flags in (rows & side, rows & side & cohort.died)
            ]
            table.append((f"{name}: {level}", *counts, None if position else p))
    pair = cohort.arms[arm], cohort.arms[0]
    columns = [Column(f"{name}, {what}", "count") for name in pair for what in ("patients", "deaths")]
    return [
        Forest(
            f"{pair[0]} against {pair[1]}",
            f"Hazard ratio (below 1 favours {pair[0]})",
            tuple(forest),
            note=f"With 95% intervals; {'stratified' if strata.any() else 'unstratified'} and unadjusted.",
        ),
        Table(
            f"Patients and deaths in each subgroup: {pair[0]} against {pair[1]}",
            (Column("Subgroup"), *columns, Column("Interaction p", "p")),
            tuple(table),
            "Measurements are split at their median, and patients with a blank are left out of that factor. The "
            "interaction test is Wald's, among the levels that have an estimate.",
        ),
    ]


def _forest_row(label: str, estimate: Estimate | None, colour: int) -> ForestRow:
    value, low, high = ratio(estimate) or (None, None, None)
    return ForestRow(label, value, low, high, colour)


def _interaction_p(estimates: Sequence[Estimate]) -> float | None:
    if len(estimates) < 2:
        return None
    values, weights = np.array([(each.value, each.se**-2) for each in estimates]).T
    return float(chdtrc(len(values) - 1, weights @ (values - np.average(values, weights=weights)) ** 2))
