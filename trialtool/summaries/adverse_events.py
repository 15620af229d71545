"""Counts of treatment-emergent adverse events, by the treatment received."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from trialtool.summaries.risk_difference import RiskDifferences, miettinen_nurminen
from trialtool.support.arrays import Bools, Floats, Ints
from trialtool.support.names import level_key
from trialtool.trial.arms import Contrast, contrasts_of
from trialtool.trial.cut import Cohort
from trialtool.trial.labels import BLANK, WITHHELD, Labels
from trialtool.trial.safety import FATAL, SEVERE, AdverseEvents
from trialtool.trial.safety_cut import SafetyCohort

UNCODED, NO_ORGAN_CLASS = "Uncoded", "No organ class"
GRADES = FATAL + 1  # with the blank


@dataclass(frozen=True)
class EventFilter:
    text: str = ""  # part of a term or an organ class
    serious_only: bool = False
    least_grade: int = 0

    def chooses(self, events: AdverseEvents) -> Bools:
        chosen = np.ones(len(events), bool)
        if wanted := level_key(self.text):
            chosen = _containing(events.term, wanted, UNCODED)
            if events.organ_class:
                chosen |= _containing(events.organ_class, wanted, NO_ORGAN_CLASS)
        if self.serious_only and events.serious is not None:
            chosen &= events.serious
        if events.grade is not None:
            chosen &= events.grade >= self.least_grade
        return chosen


def _containing(labels: Labels, wanted: str, blank: str) -> Bools:
    found = labels.where([wanted in level_key(name) for name in labels.names])
    return found | (labels.codes == BLANK) if wanted in level_key(blank) else found


@dataclass(frozen=True, eq=False)
class SafetyPopulation:
    """The treated patients of each arm."""

    arms: tuple[str, ...]
    arm: Ints  # for each of the cohort's patients; -1 for one who is in none
    sizes: Ints
    years: Floats  # of exposure or, where the data have no last dose, of follow-up

    @classmethod
    def of(cls, cohort: Cohort, safety: SafetyCohort) -> Self:
        arm = np.full(len(cohort), -1)
        for code, name in enumerate(cohort.arms):
            arm[safety.received[name]] = code
        years = cohort.time if safety.exposure is None else safety.exposure
        members, count = arm >= 0, len(cohort.arms)
        sizes = np.bincount(arm[members], minlength=count)
        return cls(cohort.arms, arm, sizes, np.bincount(arm[members], years[members], count).astype(float))


@dataclass(frozen=True, eq=False)
class CountsByArm:
    """A row for each kind of event, and a column for each arm."""

    population: SafetyPopulation
    names: tuple[str, ...]
    by_worst_grade: Ints  # patients: (row, arm, grade)
    events: Ints

    @property
    def patients(self) -> Ints:
        return np.asarray(self.by_worst_grade.sum(axis=2))

    @property
    def risks(self) -> Floats:
        return _ratio(self.patients, self.population.sizes)

    @property
    def rates(self) -> Floats:
        """Events, repeats included, for each 100 patient-years."""
        return 100 * _ratio(self.events, self.population.years)

    def differences(self, contrast: Contrast) -> RiskDifferences:
        arm, reference = map(self.population.arms.index, (contrast.arm, contrast.reference))
        patients, sizes = self.patients, self.population.sizes.tolist()
        return miettinen_nurminen(patients[:, arm], sizes[arm], patients[:, reference], sizes[reference])

    def take(self, rows: Ints) -> Self:
        names = tuple(self.names[row] for row in rows)
        return replace(self, names=names, by_worst_grade=self.by_worst_grade[rows], events=self.events[rows])

    def commonest_first(self) -> Ints:
        totals = self.patients.sum(axis=1).tolist()
        rows = sorted(range(len(totals)), key=lambda row: (-totals[row], self.names[row].casefold()))
        return np.array(rows, np.int64)


def _ratio(top: Ints, bottom: Ints | Floats) -> Floats:
    return np.asarray(top / np.where(bottom > 0, bottom, np.nan))


@dataclass(frozen=True, eq=False)
class EventTables:
    overview: CountsByArm  # its rows are named "any", "serious" and so on
    organ_classes: CountsByArm | None  # commonest first
    terms: CountsByArm  # commonest first
    organ_class_of: tuple[str, ...]  # each term's; empty where there is none to show

    def common_terms(self, threshold: float) -> Ints:
        """Those that at least this share of some arm had."""
        return np.flatnonzero((self.terms.risks >= threshold - 1e-12).any(axis=1))


def counted_events(
    safety: SafetyCohort, population: SafetyPopulation, only: EventFilter | None = None
) -> Bools:
    """The emergent events of the population."""
    events = safety.events
    assert events is not None and events.emergent is not None
    counted = events.emergent & (population.arm[events.patient] >= 0)
    return counted & only.chooses(events) if only else counted


def event_tables(cohort: Cohort, safety: SafetyCohort, only: EventFilter | None = None) -> EventTables:
    assert safety.events is not None
    population = SafetyPopulation.of(cohort, safety)
    events = safety.events.take(counted_events(safety, population, only))
    term_names, term = _rows(events.term, UNCODED)
    class_names: tuple[str, ...] = ("",)
    organ_class, organ_classes = np.zeros(len(events), np.int64), None
    if events.organ_class:
        class_names, organ_class = _rows(events.organ_class, NO_ORGAN_CLASS)
        organ_classes = _count(population, events, class_names, organ_class)
        order = organ_classes.commonest_first()
        organ_classes = organ_classes.take(order[organ_classes.events[order].any(axis=1)])

    # A term is counted within its organ class. In a blinded run a withheld one has no row.
    pair = np.where(term < 0, -1, (organ_class + 1) * len(term_names) + term)
    pairs = np.unique(pair[pair >= 0])
    classes, terms = np.divmod(pairs, len(term_names))
    row = np.where(pair < 0, -1, np.searchsorted(pairs, pair))
    by_term = _count(population, events, tuple(term_names[code] for code in terms), row)
    order = by_term.commonest_first()
    organ_class_of = tuple(("", *class_names)[code] for code in classes[order])
    return EventTables(overview(population, events), organ_classes, by_term.take(order), organ_class_of)


def _rows(labels: Labels, blank: str) -> tuple[tuple[str, ...], Ints]:
    """With a last row for the blanks, and -1 for what is withheld."""
    codes = np.where(labels.codes == BLANK, len(labels.names), labels.codes)
    return (*labels.names, blank), np.where(codes == WITHHELD, -1, codes)


def overview(population: SafetyPopulation, events: AdverseEvents) -> CountsByArm:
    """`events` are those that count. A kind that the data do not record has no row."""
    kinds = {
        "any": np.ones(len(events), bool),
        "serious": events.serious,
        "related": events.related,
        "severe": None if events.grade is None else events.grade >= SEVERE,
        "fatal": events.fatal,
        "stopped_treatment": events.stopped_treatment,
    }
    recorded = {name: chosen for name, chosen in kinds.items() if chosen is not None}
    rows = [_count(population, events, (name,), np.where(chosen, 0, -1)) for name, chosen in recorded.items()]
    return CountsByArm(
        population,
        tuple(recorded),
        np.concatenate([row.by_worst_grade for row in rows]),
        np.concatenate([row.events for row in rows]),
    )


def _count(
    population: SafetyPopulation, events: AdverseEvents, names: tuple[str, ...], row: Ints
) -> CountsByArm:
    """`row` gives each event's, or -1. A patient counts once a row, at their worst known grade."""
    counted, patients, arms = row >= 0, len(population.arm), len(population.arms)
    row, patient = row[counted], events.patient[counted]
    grade = 0 if events.grade is None else events.grade[counted]
    in_order = np.sort((row * patients + patient) * GRADES + grade)
    is_worst = np.diff(in_order // GRADES, append=-1) != 0
    row_and_patient, worst = np.divmod(in_order[is_worst], GRADES)
    cell = row_and_patient // patients * arms + population.arm[row_and_patient % patients]
    by_worst_grade = np.bincount(cell * GRADES + worst, minlength=len(names) * arms * GRADES)
    repeats = np.bincount(row * arms + population.arm[patient], minlength=len(names) * arms)
    return CountsByArm(population, names, by_worst_grade.reshape(-1, arms, GRADES), repeats.reshape(-1, arms))


def safety_dict(cohort: Cohort, safety: SafetyCohort) -> dict[str, Any]:
    """For the JSON. Each risk difference is against the first arm, and what the data do not record is None."""
    tables, arms = event_tables(cohort, safety), cohort.arms
    population, kinds = tables.overview.population, tables.overview.names
    summary = {}
    for code, arm in enumerate(arms):
        patients = dict(zip(kinds, tables.overview.patients[:, code].tolist(), strict=True))
        summary[arm] = {
            "treated": int(population.sizes[code]),
            **dict.fromkeys(["any", "serious", "related", "severe", "fatal", "stopped_treatment"]),
            **patients,
            "events": int(tables.overview.events[0, code]),
            "patient_years": float(population.years[code]),
            "exposure_years": None if safety.exposure is None else float(population.years[code]),
        }
    values: dict[str, Any] = {
        "overview": summary,
        "kinds": dict(zip(kinds, _row_dicts(tables.overview), strict=True)),
    }
    values |= _terms_dict(tables)
    if "serious" not in kinds:
        return values | {"serious": None}
    return values | {"serious": _terms_dict(event_tables(cohort, safety, EventFilter(serious_only=True)))}


def _terms_dict(tables: EventTables) -> dict[str, Any]:
    organ_classes = []
    if tables.organ_classes:
        rows = zip(tables.organ_classes.names, _row_dicts(tables.organ_classes), strict=True)
        organ_classes = [{"organ_class": name, **row} for name, row in rows]
    terms = zip(tables.organ_class_of, tables.terms.names, _row_dicts(tables.terms), strict=True)
    return {
        "organ_classes": organ_classes,
        "terms": [
            {"organ_class": organ_class or None, "term": term, **row} for organ_class, term, row in terms
        ],
    }


def _row_dicts(counts: CountsByArm) -> list[dict[str, Any]]:
    arms, patients = counts.population.arms, counts.patients
    differences = {contrast.arm: vars(counts.differences(contrast)) for contrast in contrasts_of(arms)}
    grade_names = ("blank", *map(str, range(1, GRADES)))
    return [
        {
            "patients": dict(zip(arms, patients[row].tolist(), strict=True)),
            "events": dict(zip(arms, counts.events[row].tolist(), strict=True)),
            "worst_grade": {
                arm: dict(zip(grade_names, grades, strict=True))
                for arm, grades in zip(arms, counts.by_worst_grade[row].tolist(), strict=True)
            },
            "risk_difference": {
                arm: {
                    key: None if np.isnan(values[row]) else float(values[row]) for key, values in each.items()
                }
                for arm, each in differences.items()
            },
        }
        for row in range(len(counts.names))
    ]
