"""What changed since the last look. It names no arm, so it may be shown to blinded staff."""

from dataclasses import astuple
from datetime import date

from trialtool.report.content import Column, Section, Table
from trialtool.support.words import counted, quoted
from trialtool.trial.changes import compare
from trialtool.trial.safety_changes import SafetyChanges, compare_safety
from trialtool.trial.trial import Trial

_MOST_ROWS = 20_000


def changes_section(old: Trial, new: Trial, cutoff: date | None = None) -> Section:
    """`cutoff` is that of the look at the `old` data."""
    changes = compare(old, new, cutoff)
    revisions = changes.revisions
    safety = compare_safety(old, new, cutoff)
    tallies = {"Adverse events": safety.events, "Serious adverse events": safety.serious}
    counts = (
        ("Patients", len(old.ids), len(new.ids), changes.new_patients, None),
        ("Deaths", int(old.died.sum()), int(new.died.sum()), changes.new_deaths, changes.late_deaths),
        ("Relapses", len(old.relapse_day), len(new.relapse_day), changes.new_relapses, changes.late_relapses),
        *((name, *astuple(tally)) for name, tally in tallies.items() if tally),
    )
    titles = ["Earlier data", "New data", "New"]
    if cutoff is not None and new.entry is not None:
        titles.append(f"New, but dated by {cutoff}")
    blocks = [
        Table(
            "Counts",
            (Column(""), *(Column(title, "count") for title in titles)),
            tuple(row[: len(titles) + 1] for row in counts),
            f"Follow-up is longer for {counted(changes.longer_follow_up, 'living patient')}. The counts are of the "
            "whole files, whatever the cut-off, and include any relapse on the day of death.",
        )
    ]
    warnings = []
    if revisions:
        blocks.append(
            Table(
                "Changes to earlier records",
                tuple(map(Column, ("Patient", "Change", "Was", "Now"))),
                tuple((each.patient, each.what, each.before, each.now) for each in revisions[:_MOST_ROWS]),
                f"The first {_MOST_ROWS:,} are listed." if len(revisions) > _MOST_ROWS else "",
            )
        )
        warnings.append(
            f"The new data make {counted(len(revisions), 'change')} to earlier records. Ask the data manager "
            "to confirm them. Recorded looks keep the numbers that the board saw."
        )
    if changes.unlisted_revisions:
        warnings.append(
            f"The new data make {counted(changes.unlisted_revisions, 'unlisted change')} to covariates. Changes "
            "are listed only for baseline columns, and only where the list cannot tell the patients' arms."
        )
    if changes.lost_unconfirmed:
        warnings.append(f"The new data lack {counted(changes.lost_unconfirmed, 'unconfirmed column')}.")
    if changes.lost_covariates:
        warnings.append(f"The new data lack these covariates: {quoted(changes.lost_covariates)}.")
    safety_warnings = _safety_warnings(safety)
    warnings += safety_warnings
    lead = (
        f"{counted(changes.new_patients, 'new patient')}, {counted(changes.new_deaths, 'new death')} and "
        f"{counted(changes.new_relapses, 'new relapse')}."
    )
    if not revisions and not changes.unlisted_revisions and not safety_warnings:
        lead += " No earlier record changed."
    return Section("Changes since the last look", lead, tuple(blocks), tuple(warnings))


def _safety_warnings(safety: SafetyChanges) -> list[str]:
    counts = {
        "Adverse events that have gone, or have another term or onset": safety.removed_events,
        "Adverse events with another grade or seriousness": safety.regraded_events,
        "Patients with another treatment received, first dose, or reason for stopping": safety.revised_patients,
    }
    text = " ".join(f"{what}: {count:,}." for what, count in counts.items() if count)
    return [f"{text} They are not listed, since a list could tell the patients' arms."] if text else []
