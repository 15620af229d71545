"""Adverse events: the Safety section, its appendix, and the window's table of terms."""

import numpy as np

from trialtool.blinding.presentation import Presentation, ShownSafety
from trialtool.registry import ENDPOINTS
from trialtool.report.catalogue import is_chosen
from trialtool.report.content import Block, DotPlot, DotRow, Section, as_details
from trialtool.report.sections.arm_colours import ArmColours, colours_of
from trialtool.report.sections.safety_findings import screen_of_harms, serious_line
from trialtool.report.sections.safety_tables import (
    SCREENING,
    dot_plot,
    dot_rows,
    flat_table,
    grades_table,
    kind_names,
    overview_table,
    rates_table,
    terms_table,
)
from trialtool.summaries.adverse_events import (
    EventFilter,
    EventTables,
    counted_events,
    event_tables,
)
from trialtool.summaries.benefit import risk_at_landmark
from trialtool.support.arrays import Ints
from trialtool.support.words import counted
from trialtool.trial.arms import Contrast, contrasts_of
from trialtool.trial.safety import AdverseEvents

NO_EVENTS = "The data have no table of adverse events."
_MOST_DOTS, _FEWEST_DOTS, _MOST_SERIOUS_TERMS = 25, 5, 40
_ONCE_A_ROW = "A patient counts once in each row."


def safety_section(shown: Presentation) -> Section:
    return events_section(shown.safety)


def events_section(shown: ShownSafety) -> Section:
    """Needs no analysis, so the window can show it as the options change."""
    cohort, safety, threshold = shown.cohort, shown.safety, shown.plan.safety.threshold
    if (events := safety.events) is None:
        return Section("Safety", NO_EVENTS)
    tables, contrasts = event_tables(cohort, safety), contrasts_of(cohort.arms)
    common = tables.common_terms(threshold)
    who = "some arm" if contrasts else "patients"
    which = f"Terms in at least {100 * threshold:g}% of {who}."
    if is_chosen("all_events", shown.plan.report):
        which += " The report lists every term under All adverse events."

    population = "Patients" if safety.exposed is None else "Treated patients"
    note = "Related means at least possibly related, or not assessed." if events.related is not None else ""
    overview = overview_table(tables.overview, events, population, note)
    compared = (contrasts or (None,)) if tables.terms.names else ()
    plots = [_comparison(tables, common, each, colours_of(shown)) for each in compared]
    blocks: list[Block] = [*plots, overview]  # the section opens with a picture
    if contrasts:
        blocks = [*(_benefit_and_harm(shown, tables, events, each) for each in contrasts), overview, *plots]
    if tables.overview.events.any():
        blocks.append(terms_table("Events by organ class and term", tables, common, f"{_ONCE_A_ROW} {which}"))
        blocks += _serious_terms(shown)
        if events.grade is not None:
            blocks += as_details([grades_table("Worst grade", tables, common, events)])
        blocks += as_details([rates_table("Rates", tables, common, events, _time_at_risk(shown))])
    lead = serious_line(shown, tables.overview, events)
    if screen := screen_of_harms(tables.overview, events):
        lead = f"{screen.sentence} {lead}"
    return Section("Safety", lead, tuple(blocks), _warnings(shown, tables), conventions(shown))


def appendix_section(shown: Presentation) -> Section:
    title, data = "All adverse events", shown.safety
    if (events := data.safety.events) is None:
        return Section(title, NO_EVENTS)
    tables = event_tables(data.cohort, data.safety)
    every = np.arange(len(tables.terms.names))
    blocks: list[Block] = [flat_table("Every term", tables, _ONCE_A_ROW)]
    if events.grade is not None:
        blocks.append(grades_table("Worst grade for every term", tables, every, events))
    blocks.append(rates_table("Rates for every term", tables, every, events, _time_at_risk(data)))
    return Section(title, "Every treatment-emergent term, however rare, commonest first.", tuple(blocks))


def terms_section(shown: ShownSafety, only: EventFilter) -> Section:
    """The window's table to sort and filter."""
    tables = event_tables(shown.cohort, shown.safety, only)
    events, patients = int(tables.overview.events[0].sum()), int(tables.overview.patients[0].sum())
    lead = f"{counted(events, 'treatment-emergent event')} in {counted(patients, 'patient')}"
    lead += "." if only == EventFilter() else ", with this filter."
    hint = " Click a term to see its patients." if len(shown.cohort.arms) > 1 else ""
    return Section(
        "Terms", lead, (flat_table("Terms", tables, _ONCE_A_ROW + hint),), notes=conventions(shown)
    )


def conventions(shown: ShownSafety) -> tuple[str, ...]:
    safety, pooled = shown.safety, len(shown.cohort.arms) == 1
    who = "All randomised patients count" if safety.exposed is None else "Only treated patients count"
    population = f"{who}." if pooled else f"{who}, by the treatment received. Efficacy stays as randomised."
    undated = "An event with no onset date counts, unless it ended before that start."
    emergent = {
        "flag": "Events are treatment-emergent where the data's own flag says so.",
        "doses": "Events are treatment-emergent from the first dose to "
        f"{counted(shown.plan.safety.window_days, 'day')} after the last. {undated}",
        "entry": f"Events count from the day of entry. {undated}",
    }[safety.emergent_by]
    notes = [
        f"{population} {emergent} Events are cut by their onset, and one is fatal only once the patient has died. "
        "A partial onset date is the first day of its month or year, or the day of the first dose if that falls "
        "within it."
    ]
    if pooled:  # said whether or not there is any, since that too would tell something
        notes.append("Any term that could tell an arm has no row of its own. It counts in the totals.")
    elif safety.events is not None and safety.events.term.telling and shown.coded:
        notes.append("A term that names a treatment goes by a number. The board may ask for its name.")
    return tuple(notes)


def _time_at_risk(shown: ShownSafety) -> str:
    return "follow-up" if shown.safety.exposure is None else "exposure"


def _warnings(shown: ShownSafety, tables: EventTables) -> tuple[str, ...]:
    safety, population = shown.safety, tables.overview.population
    treated = len(shown.cohort) if safety.exposed is None else int(safety.exposed.sum())
    warnings = []
    if others := treated - int(population.sizes.sum()):
        warnings.append(
            f"These tables leave out {counted(others, 'patient')} given a treatment that is not compared here."
        )
    assert safety.events is not None
    undated = int((counted_events(safety, population) & np.isnan(safety.events.onset)).sum())
    if undated and shown.cohort.cutoff:
        warnings.append(
            f"These tables count {counted(undated, 'event')} with no onset date, which may have begun after the "
            "cut-off."
        )
    return tuple(warnings)


def _serious_terms(shown: ShownSafety) -> list[Block]:
    assert shown.safety.events is not None
    if shown.safety.events.serious is None:
        return []
    tables = event_tables(shown.cohort, shown.safety, EventFilter(serious_only=True))
    if not tables.overview.events.any():
        return []
    count, note = len(tables.terms.names), _ONCE_A_ROW
    if count > _MOST_SERIOUS_TERMS:
        note += f" These are the commonest {_MOST_SERIOUS_TERMS} of {count:,} terms."
    rows = np.arange(min(count, _MOST_SERIOUS_TERMS))
    return [terms_table("Serious events by organ class and term", tables, rows, note)]


def _comparison(tables: EventTables, common: Ints, contrast: Contrast | None, colours: ArmColours) -> DotPlot:
    commonest = np.arange(min(_FEWEST_DOTS, len(tables.terms.names)))
    terms = tables.terms.take(np.union1d(common, commonest))
    rows, note = dot_rows(terms, terms.names, contrast), ""
    if contrast:
        rows.sort(key=lambda row: -abs(row.difference or 0))
    if len(rows) > _MOST_DOTS:
        chosen = "that differ most" if contrast else "commonest"
        note = f"Of {len(rows):,} common terms, the {_MOST_DOTS} {chosen}. "
        rows = rows[:_MOST_DOTS]
    if contrast:
        rows.sort(key=lambda row: -(row.difference or 0))
        note += f"Above 0, the term is commoner on {contrast.arm}. {SCREENING}"
    return dot_plot("Common events", colours, contrast, rows, note.strip())


def _benefit_and_harm(
    shown: ShownSafety, tables: EventTables, events: AdverseEvents, contrast: Contrast
) -> DotPlot:
    rows = []
    for entry in ENDPOINTS.values():
        endpoint = entry.load()(shown.cohort)
        if endpoint and (found := risk_at_landmark(shown.cohort, endpoint, contrast)):
            label = f"{endpoint.name.capitalize()} by {counted(found.months, 'month')}"
            low, high = found.interval or (None, None)
            rows.append(DotRow(label, (found.risk, found.reference_risk), found.difference, low, high))
    overview, names = tables.overview, kind_names(events)
    kinds = [kind for kind in overview.names if kind not in ("any", "related")] or ["any"]
    harms = overview.take(np.array([overview.names.index(kind) for kind in kinds]))
    rows += dot_rows(harms, [names[kind] for kind in kinds], contrast)
    note = (
        f"Every row is a bad outcome, so a difference below 0 favours {contrast.arm}. Rows with a time are "
        "Kaplan-Meier risks as randomised. The others are shares of patients with an adverse event so far, by the "
        "treatment received, and make no allowance for time on treatment. Intervals are at 95%."
    )
    return dot_plot("Benefit and harm", colours_of(shown), contrast, rows, note)
