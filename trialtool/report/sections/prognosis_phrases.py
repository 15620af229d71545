"""Words and pictures that the sections on prognosis share."""

from collections.abc import Callable
from functools import wraps
from typing import Protocol, TypeVar

import numpy as np

from trialtool.prognosis.patient import inputs_of
from trialtool.prognosis.study import PrognosticStudy
from trialtool.prognosis.windows import Window
from trialtool.report.content import Chart, Section, Series
from trialtool.report.sections.phrases import percent
from trialtool.report.times import time_number, unit_name
from trialtool.report.wording import worded
from trialtool.support.arrays import Floats, Ints
from trialtool.support.words import counted

LANDMARK, LANDMARK_COLOUR = "Landmark Cox", 2
LIMITS_NOTE = "Limits are by the delta method on the log-log scale, and take the model's form to be right."


class _OfAStudy(Protocol):
    @property
    def study(self) -> PrognosticStudy: ...


Findings = TypeVar("Findings", bound=_OfAStudy)


def in_trial_words(section: Callable[[Findings], Section]) -> Callable[[Findings], Section]:
    """With the plan's unit of time, and its word for a relapse."""

    @wraps(section)
    def reworded(findings: Findings) -> Section:
        return worded(lambda: section(findings), findings.study.plan.report, findings.study)

    return reworded


def short_time(years: float) -> str:
    """In the plan's unit, with no trailing zeros."""
    return f"{float(time_number(years)):g}"


def moment(years: float) -> str:
    """As "year 1.5" or "month 18"."""
    return f"{unit_name().removesuffix('s')} {short_time(years)}"


def between(window: Window) -> str:
    return f"between {unit_name()} {short_time(window.at)} and {short_time(window.end)}"


def study_notes(study: PrognosticStudy) -> tuple[str, ...]:
    """Where the model came from, and how it was applied."""
    columns = ", ".join(inputs_of(study))
    uses = f"uses relapses and: {columns}" if columns else "uses relapses alone"
    if saved := study.saved:
        source = (
            f"{saved.trial_name} ({counted(saved.patients, 'patient')}, {counted(saved.deaths, 'death')})"
        )
        return f"The model was fitted to {source} and is applied here unchanged. It {uses}.", *study.notes
    return f"The model was fitted to these {counted(len(study.cohort), 'patient')}. It {uses}.", *study.notes


def study_warnings(study: PrognosticStudy) -> tuple[str, ...]:
    if study.model.has_relapses:
        return study.warnings
    return *study.warnings, "The model has seen no relapses, so its predictions take no account of them."


def average_risk(risks: Floats, relapses: Ints, noun: str) -> str:
    relapsed, words = relapses > 0, f"averages {percent(risks.mean())} among {counted(len(risks), noun)}"
    if relapsed.all() or not relapsed.any():
        return words
    after, without = percent(risks[relapsed].mean()), percent(risks[~relapsed].mean())
    return f"{words}: {after} after a relapse, and {without} without one"


def risk_histogram(risks: Floats, relapses: Ints) -> Chart:
    edges, series = np.linspace(0, 1, 21), []
    for colour, (label, rows) in enumerate({"No relapse": relapses == 0, "Relapsed": relapses > 0}.items()):
        counts = np.histogram(risks[rows], edges)[0].astype(float)
        series.append(Series(label, edges[1:] - 0.025, counts, "bars", colour))
    return Chart("Predicted risks", "Risk of death", "Patients", tuple(series))
