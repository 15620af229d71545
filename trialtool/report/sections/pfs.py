"""Progression-free survival: its curves, medians, hazard ratio, test and subgroups."""

from trialtool.blinding.presentation import Presentation
from trialtool.report.content import Block, Section, as_details
from trialtool.report.sections import effect_tables as tables
from trialtool.report.sections.augmented import (
    augmented_sentence,
    augmented_tables,
    is_formal,
    ratio_sentence,
)
from trialtool.report.sections.effect import ratio_warnings
from trialtool.report.sections.effect_charts import observed_chart
from trialtool.report.sections.milestones import medians_sentence, milestone_tables
from trialtool.report.sections.phrases import tally_table
from trialtool.report.sections.subgroups import subgroup_blocks
from trialtool.results import Analysis
from trialtool.summaries.follow_up import pfs_outcomes
from trialtool.survival.observed import Observed
from trialtool.trial.cut import Cohort
from trialtool.trial.endpoints import PFS, RELAPSE_OR_DEATH

TITLE = "Progression-free survival"
NAME = TITLE.lower()


def pfs_section(shown: Presentation) -> Section:
    result, cohort, pfs = shown.result, shown.result.cohort, shown.result.endpoints.get(PFS)
    if pfs is None and len(cohort.relapse_time):
        return Section(TITLE, f"These results were saved without {NAME}. Run the analysis again.")
    if pfs is None:
        return Section(TITLE, f"There are no relapses by the cut-off, so there is no {NAME}.")
    blocks: list[Block] = [observed_chart(shown, pfs, TITLE, "Proportion alive with no relapse")]
    blocks += milestone_tables(result, pfs, NAME, "Events")
    if result.contrasts:
        plain = [tables.observed_ratios(result, pfs), *as_details([tables.logrank(result, pfs)])]
        augmented = augmented_tables(cohort, pfs)
        blocks += [*augmented, *plain] if is_formal(pfs) else [*plain, *as_details(augmented)]
        blocks += as_details([tables.rmst(result, pfs)])
    outcomes = tally_table("Events and censoring", pfs_outcomes(cohort, pfs.endpoint))
    blocks += as_details([outcomes, *subgroup_blocks(result, pfs.endpoint, "events")])
    lead = [
        ratio_sentence(pfs, each, f"hazard ratio for {RELAPSE_OR_DEATH}", "event")
        for each in result.contrasts
    ]
    lead.append(medians_sentence(pfs, NAME))
    lead += [augmented_sentence(cohort, pfs, each) for each in result.contrasts if is_formal(pfs)]
    return Section(
        TITLE, "\n".join(filter(None, lead)), tuple(blocks), _warnings(result, pfs), _notes(result)
    )


def pfs_definition(cohort: Cohort) -> str:
    if cohort.given_pfs:
        return f"{TITLE} keeps the events and censoring that the data give for it, up to the cut-off."
    return (
        f"{TITLE} ends at the earlier of relapse and death. The living are censored where relapse follow-up "
        "stops. A death after that is an event, however much later."
    )


def _warnings(result: Analysis, pfs: Observed) -> tuple[str, ...]:
    warnings = ratio_warnings(pfs, "events")
    if result.contact_lag:
        warnings += (
            "The arms are not seen equally often, which can bias this comparison as well as survival's.",
        )
    return warnings


def _notes(result: Analysis) -> tuple[str, ...]:
    notes = [pfs_definition(result.cohort)]
    if result.contrasts:
        notes.append(
            "P-values and intervals make no allowance for interim looks. Subgroups are exploratory. A relapse is "
            "dated when it is found, so the comparison needs both arms to be assessed equally often."
        )
    return tuple(notes)
