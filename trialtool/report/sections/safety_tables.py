"""The tables and dot plots of adverse events."""

from collections.abc import Sequence

import numpy as np

from trialtool.report.content import Cell, Column, DotPlot, DotRow, Format, Table
from trialtool.report.sections.arm_colours import ArmColours
from trialtool.summaries.adverse_events import CountsByArm, EventTables
from trialtool.support.arrays import Floats, Ints
from trialtool.trial.arms import Contrast, contrasts_of
from trialtool.trial.cut import POOLED_ARM
from trialtool.trial.safety import NO_GRADE, SEVERE, AdverseEvents

INDENT = "    "
_IN_WORDS = ("Mild", "Moderate", "Severe", "Life-threatening", "Fatal")
SCREENING = (
    "Intervals are Miettinen and Nurminen's, at 95%. They screen for signals: among many terms some will exclude "
    "0 by chance."
)


def grade_name(events: AdverseEvents, grade: int) -> str:
    if grade == NO_GRADE:
        return "Not graded"
    return _IN_WORDS[grade - 1] if events.graded_in_words else f"Grade {grade}"


def kind_names(events: AdverseEvents) -> dict[str, str]:
    """For the rows of the overview."""
    return {
        "any": "Any event",
        "serious": "Serious event",
        "related": "Related event",
        "severe": "Severe event" if events.graded_in_words else "Grade 3 to 5 event",
        "fatal": "Fatal event",
        "stopped_treatment": "Event that stopped treatment",
    }


def _paired_columns(arms: Sequence[str], first: str, second: str, format: Format) -> list[Column]:
    """In a blinded run there is one group, which needs no name."""
    if tuple(arms) == (POOLED_ARM,):
        return [Column(first.capitalize(), "count"), Column(second.capitalize(), format)]
    return [
        each
        for arm in arms
        for each in (Column(f"{arm}, {first}", "count"), Column(f"{arm}, {second}", format))
    ]


def _paired_cells(counts: Ints, ratios: Floats) -> list[tuple[Cell, ...]]:
    return [
        tuple(cell for pair in zip(*row, strict=True) for cell in pair)
        for row in zip(counts.tolist(), ratios.tolist(), strict=True)
    ]


def _patient_columns(counts: CountsByArm) -> list[Column]:
    return _paired_columns(counts.population.arms, "patients", "%", "percent")


def _patient_cells(counts: CountsByArm) -> list[tuple[Cell, ...]]:
    return _paired_cells(counts.patients, counts.risks)


def _sizes(counts: CountsByArm) -> tuple[Cell, ...]:
    return tuple(cell for size in counts.population.sizes.tolist() for cell in (size, None))


def overview_table(counts: CountsByArm, events: AdverseEvents, population: str, note: str) -> Table:
    names = kind_names(events)
    rows = [(population, *_sizes(counts))]
    rows += [(names[kind], *cells) for kind, cells in zip(counts.names, _patient_cells(counts), strict=True)]
    rows.append(
        ("Number of events", *(cell for count in counts.events[0].tolist() for cell in (count, None)))
    )
    return Table("Overview", (Column(""), *_patient_columns(counts)), tuple(rows), note)


def terms_table(title: str, tables: EventTables, shown: Ints, note: str) -> Table:
    """Each organ class with its `shown` terms beneath it, commonest first."""
    cells = _patient_cells(tables.terms)
    by_class: dict[str, list[tuple[Cell, ...]]] = {}
    for row in shown.tolist():
        organ_class, term = tables.organ_class_of[row], tables.terms.names[row]
        by_class.setdefault(organ_class, []).append((INDENT + term if organ_class else term, *cells[row]))
    rows: list[tuple[Cell, ...]] = [("Any term", *_patient_cells(tables.overview)[0])]
    if classes := tables.organ_classes:
        for name, class_cells in zip(classes.names, _patient_cells(classes), strict=True):
            rows += [(name, *class_cells), *by_class.get(name, ())]
    rows += by_class.get("", ())
    first = Column("Organ class and term" if classes else "Term")
    return Table(title, (first, *_patient_columns(tables.terms)), tuple(rows), note)


def grades_table(title: str, tables: EventTables, shown: Ints, events: AdverseEvents) -> Table:
    arms, worst = tables.terms.population.arms, tables.terms.by_worst_grade
    seen = np.flatnonzero(worst.any(axis=(0, 1)) | tables.overview.by_worst_grade[0].any(axis=0))
    highest = max(seen.max(initial=0), SEVERE) if events.graded_in_words else len(_IN_WORDS)
    grades = [*range(1, highest + 1), NO_GRADE]
    names = ("Any term", *(tables.terms.names[row] for row in shown))
    counts = np.concatenate([tables.overview.by_worst_grade[:1], worst[shown]])[:, :, grades].tolist()
    columns = [Column("Term"), Column("Arm"), *(Column(grade_name(events, each), "count") for each in grades)]
    rows: list[tuple[Cell, ...]] = [
        (name, arm, *patients)
        for name, by_arm in zip(names, counts, strict=True)
        for arm, patients in zip(arms, by_arm, strict=True)
    ]
    if len(arms) == 1:
        del columns[1]
        rows = [(row[0], *row[2:]) for row in rows]
    note = "Patients, at their worst grade for the term. One is not graded only if none of those events is."
    return Table(title, tuple(columns), tuple(rows), note)


def rates_table(title: str, tables: EventTables, shown: Ints, events: AdverseEvents, time: str) -> Table:
    """`time` is what the patient-years are of."""
    overview, terms, kinds = tables.overview, tables.terms.take(shown), kind_names(events)
    years = tuple(cell for total in overview.population.years.tolist() for cell in (None, total))
    rows = [(f"Patient-years of {time}", *years)]
    for counts, names in ((overview, [kinds[kind] for kind in overview.names]), (terms, list(terms.names))):
        rows += [
            (name, *cells)
            for name, cells in zip(names, _paired_cells(counts.events, counts.rates), strict=True)
        ]
    return Table(
        title,
        (Column(""), *_paired_columns(overview.population.arms, "events", "rate", "0.0")),
        tuple(rows),
        f"The rate is events, repeats included, for each 100 patient-years of {time}. It is an event rate, not the "
        "incidence of a first event.",
    )


def flat_table(title: str, tables: EventTables, note: str) -> Table:
    """A row for every term, which can be sorted. It starts with the term, and ends with its organ class."""
    terms = tables.terms
    columns = [Column("Term"), *_patient_columns(terms)]
    rows = [(term, *cells) for term, cells in zip(terms.names, _patient_cells(terms), strict=True)]
    contrasts = contrasts_of(terms.population.arms)
    for contrast in contrasts:
        name = "Difference" if len(contrasts) == 1 else f"{contrast.arm}, difference"
        columns += [Column(each, "percent") for each in (name, "Lower 95%", "Upper 95%")]
        found = terms.differences(contrast)
        numbers = np.column_stack([found.estimate, found.lower, found.upper]).tolist()
        rows = [(*row, *more) for row, more in zip(rows, numbers, strict=True)]
    columns.append(Column("Organ class"))
    rows = [(*row, organ_class) for row, organ_class in zip(rows, tables.organ_class_of, strict=True)]
    if contrasts:
        note = f"{note} Differences are from {contrasts[0].reference}. {SCREENING}".strip()
    return Table(title, tuple(columns), tuple(rows), note)


def dot_rows(counts: CountsByArm, names: Sequence[str], contrast: Contrast | None) -> list[DotRow]:
    if contrast is None:
        return [DotRow(name, tuple(risks)) for name, risks in zip(names, counts.risks.tolist(), strict=True)]
    arms = [counts.population.arms.index(arm) for arm in (contrast.arm, contrast.reference)]
    found = counts.differences(contrast)
    numbers = np.column_stack([found.estimate, found.lower, found.upper]).tolist()
    return [
        DotRow(name, tuple(risks), *difference)
        for name, risks, difference in zip(names, counts.risks[:, arms].tolist(), numbers, strict=True)
    ]


def dot_plot(
    title: str, colours: ArmColours, contrast: Contrast | None, rows: Sequence[DotRow], note: str
) -> DotPlot:
    arms = (contrast.arm, contrast.reference) if contrast else tuple(colours)
    drawn = tuple(colours[arm] for arm in arms)
    return DotPlot(f"{title}: {contrast}" if contrast else title, arms, drawn, tuple(rows), note)
