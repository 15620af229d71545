"""The observed hazard ratio within subgroups."""

import numpy as np

from trialtool.blinding.presentation import Presentation
from trialtool.descriptions import subgroup_splits
from trialtool.report.content import NEUTRAL, Block, Cell, Column, Forest, Section, Table
from trialtool.report.sections.phrases import forest_row
from trialtool.results import Analysis
from trialtool.summaries.subgroups import Splits, by_subgroup, interaction_p, subgroup
from trialtool.survival.comparison import Comparer
from trialtool.trial.arms import Contrast
from trialtool.trial.endpoints import Endpoint
from trialtool.trial.factors import Factors


def subgroups_section(shown: Presentation) -> Section:
    blocks = subgroup_blocks(shown.result, shown.result.observed.endpoint, "deaths")
    if not blocks:
        return Section("Subgroups", "There are no subgroups to show.")
    return Section(
        "Subgroups",
        "Hazard ratios for death within subgroups, from the observed data only. They are exploratory: no "
        "allowance is made for the number of subgroups or of looks.",
        tuple(blocks),
    )


def subgroup_blocks(result: Analysis, endpoint: Endpoint, events: str) -> list[Block]:
    """A forest and a table for each contrast. `events` is what the table calls the endpoint's."""
    splits = {
        result.cohort.label(name): levels
        for name, levels in subgroup_splits(result.cohort, result.plan).items()
    }
    if not splits:
        return []
    comparer = Comparer.of(result.cohort, Factors(result.plan.strata))
    return [
        block
        for contrast in result.contrasts
        for block in _blocks(comparer, endpoint, events, contrast, splits)
    ]


def _blocks(
    comparer: Comparer,
    endpoint: Endpoint,
    events: str,
    contrast: Contrast,
    splits: Splits,
) -> list[Block]:
    arms = contrast.arm, contrast.reference
    everyone = subgroup(comparer, endpoint, contrast, np.ones(len(comparer.arm), bool))
    forest = [forest_row("All patients", everyone.log_hr, NEUTRAL)]
    table: list[tuple[Cell, ...]] = []
    for name, subgroups in by_subgroup(comparer, endpoint, contrast, splits).items():
        p = interaction_p(list(subgroups.values()))
        for position, (level, each) in enumerate(subgroups.items()):
            label = f"{name}: {level}"
            forest.append(forest_row(label, each.log_hr, 0))
            counts = (count for arm in arms for count in (each.patients[arm], each.events[arm]))
            table.append((label, *counts, None if position else p))
    columns = [Column(f"{arm}, {what}", "count") for arm in arms for what in ("patients", events)]
    return [
        Forest(
            str(contrast),
            f"Hazard ratio for {endpoint.name} (below 1 favours {contrast.arm})",
            tuple(forest),
            note=f"With 95% intervals; {'unstratified' if comparer.strata is None else 'stratified'} and unadjusted.",
        ),
        Table(
            f"Patients and {events} in each subgroup: {contrast}",
            (Column("Subgroup"), *columns, Column("Interaction p", "p")),
            tuple(table),
            "Measurements are split at their median, and patients with a blank are left out of that factor. The "
            "interaction test is Wald's, among the levels that have an estimate.",
            is_detail=True,
        ),
    ]
