"""The joint model, of whatever kind: its estimates in plain words, its baselines, and the checks of its fit."""

import math

import numpy as np

from trialtool.blinding.presentation import Presentation
from trialtool.models.checks import ModelChecks
from trialtool.models.effect_check import EffectCheck
from trialtool.models.summary import BaselineHazard, ModelSummary
from trialtool.report.content import NEUTRAL, Block, Cell, Chart, Column, Section, Series, Table
from trialtool.report.sections.arm_colours import ArmColours, colours_of
from trialtool.report.sections.phrases import YEARS_AXIS, ratio_cells, ratio_columns
from trialtool.report.times import time_number, unit_name
from trialtool.results import Analysis
from trialtool.survival.estimates import NOT_ESTIMABLE, Estimate
from trialtool.trial.cut import Cohort

_EVENTS = "Relapses", "Deaths"


def model_section(shown: Presentation) -> Section:
    result, model, checks = shown.result, shown.model, shown.result.checks
    if model is None or checks is None:
        lead = "The joint model could not be fitted. The observed-data analysis does not need it, and stands."
        return Section("Model", lead, warnings=(result.problem or "",))
    blocks: list[Block] = [
        _fitted_survival(result, checks, colours_of(shown)),
        *map(_hazard, model.hazards),
        _coefficients(model, result.cohort),
    ]
    if model.parameters:
        blocks.append(_parameters(model))
    if result.effect_check:
        blocks += _effect_tables(result, result.effect_check)
    blocks.append(_observed_and_expected(checks))
    notes = [model.form]
    if checks.passed:
        notes.insert(0, "Observed and expected events agree, to within chance, in every arm and period.")
    if result.failed_refits:
        notes.append(
            f"Bootstrap refits that failed and were drawn again: {result.failed_refits}, for {result.refits} used."
        )
    return Section("Model", model.finding, tuple(blocks), fit_warnings(result), tuple(notes))


def fit_warnings(result: Analysis) -> tuple[str, ...]:
    return _effect_warnings(result) + _period_warnings(result.checks)


def _effect_warnings(result: Analysis) -> tuple[str, ...]:
    gaps = result.effect_check.gaps.items() if result.effect_check else ()
    return tuple(
        f"{contrast}: the model fails the check of its treatment effect. Over the follow-up so far it implies a hazard "
        f"ratio of {math.exp(observed.value - gap.value):.2f}, where the deaths show {math.exp(observed.value):.2f}."
        for contrast, gap in gaps
        if gap and not gap.passed and (observed := result.observed.log_hr[contrast])
    )


def _effect_tables(result: Analysis, check: EffectCheck) -> list[Block]:
    rows: list[tuple[Cell, ...]] = []
    for contrast, gap in check.gaps.items():
        if gap and (observed := result.observed.log_hr[contrast]):
            ratios = np.exp(observed.value + np.array([0, -gap.value, -gap.limit, gap.limit])).tolist()
            rows.append((str(contrast), *ratios, "passed" if gap.passed else "failed"))
    titles = "Observed hazard ratio", "The model's", "Allowed from", "Allowed to"
    columns = Column("Comparison"), *(Column(title, "0.000") for title in titles), Column("Check")
    note = (
        "The model's ratio is for the follow-up so far. It may differ from the observed one by what the relapses add. "
        "Past the limits, the imputations and forecasts that rest on it are withheld."
    )
    deaths = Table(
        "Deaths by arm, observed and implied",
        (Column("Arm"), Column("Observed", "count"), Column("Implied by the model", "0.0")),
        tuple((arm, each.observed, each.expected) for arm, each in check.deaths.items()),
        "From each patient's arm, covariates and length of follow-up, without their relapses.",
    )
    return [Table("Check of the treatment effect", columns, tuple(rows), note), deaths] if rows else []


def _period_warnings(checks: ModelChecks | None) -> tuple[str, ...]:
    if checks is None or checks.passed:
        return ()
    cells = [
        f"{check.observed[kind, period]:,.0f} {events.lower()} against {check.expected[kind, period]:,.0f} "
        f"expected in {arm}, {unit_name()} {_period(checks, period)}"
        for kind, events in enumerate(_EVENTS)
        for arm, check in checks.arms.items()
        for period in np.flatnonzero(checks.poor(arm)[kind]).tolist()
    ]
    return (
        f"The model misses part of the data: {'; '.join(cells)}. Give the imputed results less weight, and "
        "compare them with the nearest-neighbour method, which leans less on the model.",
    )


def _fitted_survival(result: Analysis, checks: ModelChecks, colours: ArmColours) -> Chart:
    series = []
    for arm, colour in colours.items():
        curve, fitted = result.observed.followed_curve(arm), checks.arms[arm].fitted_survival
        series.append(Series(f"{arm}, Kaplan-Meier", curve.time, curve.survival, "step", colour))
        series.append(Series(f"{arm}, fitted", checks.curve_times, fitted, "line", colour, dashed=True))
    return Chart(
        "Fitted and observed survival", YEARS_AXIS, "Proportion alive", tuple(series), y_range=(0, 1)
    )


def _hazard(hazard: BaselineHazard) -> Chart:
    series = Series("", hazard.time, hazard.rate, "line", NEUTRAL, low=hazard.low, high=hazard.high)
    top = 1.05 * min(hazard.high.max(), 3 * hazard.rate.max())
    return Chart(
        hazard.title,
        f"Years since {hazard.clock}",
        hazard.unit,
        (series,),
        y_range=(0, top),
        note=hazard.note,
    )


def _coefficients(model: ModelSummary, cohort: Cohort) -> Table:
    rows: list[tuple[Cell, ...]] = []
    for term in model.coefficients:
        if isinstance(term.estimate, Estimate):
            label = (
                term.label.replace(term.column, cohort.label(term.column), 1) if term.column else term.label
            )
            labelled = {label: term.estimate}
        else:
            labelled = {f"{term.label}{contrast}": each for contrast, each in term.estimate.items()}
        rows += [
            (term.part, label, *ratio_cells(each), each.value, each.se, each.p)
            for label, each in labelled.items()
        ]
    columns = Column("Part"), Column("Term"), *ratio_columns("Ratio")
    columns += Column("Log ratio", "0.0000"), Column("SE", "0.0000"), Column("p", "p")
    return Table("Coefficients", columns, tuple(rows), model.coefficients_note)


def _parameters(model: ModelSummary) -> Table:
    rows = tuple(
        (each.name, *(each.estimate or (NOT_ESTIMABLE, None, None)), each.meaning)
        for each in model.parameters
    )
    return Table(
        model.parameters_title, (Column("Parameter"), *ratio_columns("Estimate"), Column("Meaning")), rows
    )


def _period(checks: ModelChecks, period: int) -> str:
    ends = np.concatenate([[0], checks.period_ends])
    digits = 1 if np.diff(ends).min() >= 0.2 else 2
    return f"{time_number(ends[period], digits)} to {time_number(ends[period + 1], digits)}"


def _observed_and_expected(checks: ModelChecks) -> Table:
    rows: list[tuple[Cell, ...]] = []
    for arm, check in checks.arms.items():
        for period in range(len(checks.period_ends)):
            counts = np.stack([check.observed[:, period], check.expected[:, period]], axis=1)
            verdict = "poor" if checks.poor(arm)[:, period].any() else "within chance"
            rows.append((arm, _period(checks, period), *counts.ravel().tolist(), verdict))
    columns = [Column("Arm"), Column(f"{unit_name().capitalize()} since entry")]
    for events in _EVENTS:
        columns += [Column(events, "count"), Column(f"{events} expected", "0.0")]
    note = (
        "An arm's totals agree almost by design, so it is checked by period, each with a third of the deaths."
    )
    return Table("Observed against expected events", (*columns, Column("Fit")), tuple(rows), note)
