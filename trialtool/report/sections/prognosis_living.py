"""Each living patient's risk of death from today."""

from collections.abc import Sequence

import numpy as np

from trialtool.prognosis.living import LivingRisks
from trialtool.prognosis.study import known_levels
from trialtool.report.content import Cell, Column, Section, Table
from trialtool.report.sections.prognosis_phrases import (
    LIMITS_NOTE,
    average_risk,
    in_trial_words,
    moment,
    risk_histogram,
    study_notes,
    study_warnings,
)
from trialtool.report.times import round_duration
from trialtool.support.words import counted


@in_trial_words
def living_section(living: LivingRisks) -> Section:
    study, cohort = living.study, living.study.cohort
    relapses = cohort.relapse_counts[living.rows]
    within = f"within {round_duration(living.width)} of {cohort.cutoff or 'the last contact'}"
    warnings = study_warnings(study)
    if extrapolated := int(living.extrapolated.sum()):
        warnings += (
            f"For {counted(extrapolated, 'patient')} the window ends past the longest follow-up, at "
            f"{moment(study.span)}, so the risk is extrapolated. A shorter window needs less of that.",
        )
    return Section(
        "Risk from today",
        f"The risk of death {within} {average_risk(living.risks, relapses, 'living patient')}.",
        (risk_histogram(living.risks, relapses), _table(living, within)),
        warnings,
        _notes(living),
    )


def _table(living: LivingRisks, within: str) -> Table:
    cohort = living.study.cohort
    table: dict[Column, Sequence[Cell]] = {Column("Patient"): cohort.ids[living.rows].tolist()}
    if last_seen := living.last_seen:
        table[Column("Last known alive", "date")] = last_seen
    table[Column("Since entry, years", "0.00")] = living.today.tolist()
    table[Column("Relapses", "count")] = cohort.relapse_counts[living.rows].tolist()
    table[Column("Risk", "percent")] = living.risks.tolist()
    if living.limits is not None:
        table[Column("Lower 95%", "percent")], table[Column("Upper 95%", "percent")] = living.limits.tolist()
    if living.extrapolated.any():
        table[Column("Note")] = np.where(living.extrapolated, "Extrapolated", "").tolist()
    rows = list(zip(*table.values(), strict=True))
    highest_first = tuple(rows[row] for row in np.argsort(-living.risks, kind="stable"))
    return Table(
        "Each living patient's risk", tuple(table), highest_first, f"Of death {within}, highest first."
    )


def _notes(living: LivingRisks) -> tuple[str, ...]:
    study, cohort = living.study, living.study.cohort
    notes = []
    if cohort.cutoff:
        notes.append(
            "Each patient is taken to be alive at the cut-off, and may have relapsed unseen since the last contact."
        )
    if lost := int((cohort.ended & ~cohort.died).sum()):
        notes.append(f"The list leaves out {counted(lost, 'patient')} recorded as lost or withdrawn.")
    if None in known_levels(study.model.structure.terms):
        notes.append("A risk depends on the patient's arm, so keep this list as closed as the arms.")
    if living.limits is not None:
        notes.append(LIMITS_NOTE)
    return *notes, *study_notes(study)
