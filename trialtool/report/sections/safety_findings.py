"""What the adverse events show, in the sentences that the Summary and the Safety section share."""

from typing import NamedTuple

import numpy as np

from trialtool.blinding.presentation import ShownSafety
from trialtool.report.content import past_a_half
from trialtool.report.sections.phrases import listed, percent
from trialtool.report.sections.safety_tables import (
    kind_names,
)
from trialtool.summaries.adverse_events import (
    CountsByArm,
    EventTables,
)
from trialtool.support.words import counted
from trialtool.trial.arms import contrasts_of
from trialtool.trial.safety import AdverseEvents

_GRAVE_KINDS = {
    "serious": "serious events",
    "severe": "severe events",
    "fatal": "fatal events",
    "stopped_treatment": "events that stop treatment",
}


def summary_lines(shown: ShownSafety, tables: EventTables, events: AdverseEvents) -> list[str]:
    overview = tables.overview
    kinds = [kind for kind in overview.names if kind in ("severe", "fatal", "stopped_treatment")] or ["any"]
    worst = " ".join(_kind_sentence(overview, events, kind) for kind in kinds)
    return [serious_line(shown, overview, events), worst, _terms_line(tables)]


class Screen(NamedTuple):
    finds_excess: bool
    sentence: str


def screen_of_harms(overview: CountsByArm, events: AdverseEvents) -> Screen | None:
    """Whether the arms clearly differ in the graver kinds of event. None if no two can be compared."""
    contrasts = contrasts_of(overview.population.arms)
    kinds = [kind for kind in _GRAVE_KINDS if kind in overview.names] or ["any"]
    words = _GRAVE_KINDS | {"any": "adverse events"}
    if not events.graded_in_words:
        words["severe"] = "grade 3 to 5 events"
    excesses, uncompared = [], []
    for contrast in contrasts:
        found = overview.differences(contrast)
        if np.isnan(found.estimate).any():
            uncompared.append(str(contrast))
            continue
        sides = (
            (contrast.arm, contrast.reference, found.lower > 0),
            (contrast.reference, contrast.arm, found.upper < 0),
        )
        for worse, better, is_clear in sides:
            if names := [words[kind] for kind in kinds if is_clear[overview.names.index(kind)]]:
                excesses.append(f"{listed(names)} are commoner on {worse} than on {better}")
    if len(uncompared) == len(contrasts):
        return None
    if excesses:
        findings = "; ".join(excesses)
        sentence = (
            f"{findings[0].upper()}{findings[1:]} (a screen: the 95% CI for the difference excludes 0, with no "
            "allowance for many comparisons or for time on treatment)."
        )
    else:
        sentence = (
            f"A screen of {listed([words[kind] for kind in kinds])} finds no clear difference: each 95% CI "
            "includes 0. That does not rule out harm, and single terms are not screened."
        )
    if uncompared:
        sentence += f" An arm has no treated patient, so this leaves out {listed(uncompared)}."
    return Screen(bool(excesses), sentence)


def _kind_sentence(overview: CountsByArm, events: AdverseEvents, kind: str) -> str:
    population, patients = overview.population, overview.patients[overview.names.index(kind)]
    parts = []
    for arm, count, size in zip(population.arms, patients, population.sizes, strict=True):
        share = f" ({percent(count / size)})" if size else ""
        where = f"on {arm}" if len(population.arms) > 1 else "patients"
        parts.append(f"{count:,} of {size:,}{share} {where}")
    return f"{kind_names(events)[kind]}: {listed(parts)}."


def serious_line(shown: ShownSafety, overview: CountsByArm, events: AdverseEvents) -> str:
    if events.serious is None:
        return f"{_kind_sentence(overview, events, 'any')} The data do not say which events are serious."
    line = _kind_sentence(overview, events, "serious")
    if news := shown.safety.news:
        line += f" New since {news.since}: {counted(int(news.serious.sum()), 'serious event')}."
    return line


def _terms_line(tables: EventTables) -> str:
    terms = tables.terms
    if not terms.names:
        return "There is no term to show."
    contrasts = contrasts_of(terms.population.arms)
    if not contrasts:
        commonest = zip(terms.names[:3], terms.risks[:3, 0], strict=True)
        return f"Commonest: {listed([f'{name} ({percent(share)})' for name, share in commonest])}."
    parts = []
    for contrast in contrasts:
        found = terms.differences(contrast)
        if not np.isnan(found.estimate).any():
            row = int(np.argmax(np.round(np.abs(found.estimate), 12)))
            estimate, lower, upper = (
                past_a_half(100 * each[row]) for each in (found.estimate, found.lower, found.upper)
            )
            parts.append(
                f"{contrast}, the term that differs most is {terms.names[row]}: {estimate:+z.1f} percentage points "
                f"(95% CI {lower:z.1f} to {upper:z.1f}, with no allowance for the number of terms)."
            )
    return " ".join(parts) or "An arm has no treated patient, so the arms cannot be compared."
