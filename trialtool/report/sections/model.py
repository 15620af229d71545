"""The joint model: its estimates in plain words, its baselines, and the checks of its fit."""

import math

import numpy as np

from trialtool.models.frailty.checks import ModelChecks
from trialtool.models.frailty.model import RELAPSE_EFFECT, JointModel
from trialtool.report.content import NEUTRAL, Block, Cell, Chart, Column, Section, Series, Table
from trialtool.report.sections.phrases import (
    YEARS_AXIS,
    against,
    arm_colour,
    ratio_cells,
    ratio_columns,
    ratio_phrase,
)
from trialtool.results import Analysis
from trialtool.survival.estimates import Estimate

_EVENTS = "Relapses", "Deaths"


def model_section(result: Analysis) -> Section:
    model, checks = result.model, result.checks
    if model is None or checks is None:
        lead = "The joint model could not be fitted. The observed-data analysis does not need it, and stands."
        return Section("Model", lead, warnings=(result.problem or "",))
    blocks: list[Block] = [_fitted_survival(result, checks), *_baselines(model), _coefficients(result, model)]
    if model.has_relapses:
        blocks.append(_frailty(model))
    blocks.append(_observed_and_expected(result, checks))
    return Section("Model", _lead(model), tuple(blocks), fit_warnings(result), _notes(result, model, checks))


def fit_warnings(result: Analysis) -> tuple[str, ...]:
    if result.checks is None or not result.checks.poor.any():
        return ()
    checks, cells = result.checks, []
    for kind, arm, period in np.argwhere(checks.poor):
        cells.append(
            f"{checks.observed[kind, arm, period]:,.0f} {_EVENTS[kind].lower()} against "
            f"{checks.expected[kind, arm, period]:,.0f} expected in {result.cohort.arms[arm]}, "
            f"years {_period(checks, period)}"
        )
    return (
        f"The model misses part of the data: {'; '.join(cells)}. Give the imputed results less weight, and "
        "compare them with the nearest-neighbour method, which leans less on the model.",
    )


def _lead(model: JointModel) -> str:
    if model.theta is None or model.alpha is None:
        return "Nobody has relapsed, so the model is reduced to death alone, with no frailty."
    low, high = model.alpha.interval
    link = "is not clearly linked to their risk of death"
    if low > 0 or high < 0:
        link = f"goes with a {'higher' if low > 0 else 'lower'} risk of death"
    frailty = (
        f"patient's proneness to relapse {link} (theta {model.theta:.2f}, alpha {model.alpha.value:.2f})."
    )
    if effect := model.death_terms.get(RELAPSE_EFFECT):
        return (
            f"A first relapse multiplies the death hazard by {ratio_phrase(effect)}. Beyond that, a {frailty}"
        )
    return f"A {frailty}"


def _fitted_survival(result: Analysis, checks: ModelChecks) -> Chart:
    series = []
    for arm, name in enumerate(result.cohort.arms):
        curve, colour = result.followed_curve(arm), arm_colour(arm)
        series.append(Series(f"{name}, Kaplan-Meier", curve.time, curve.survival, "step", colour))
        series.append(
            Series(f"{name}, fitted", checks.curve_times, checks.fitted_survival[arm], "line", colour, True)
        )
    return Chart(
        "Fitted and observed survival", YEARS_AXIS, "Proportion alive", tuple(series), y_range=(0, 1)
    )


def _baselines(model: JointModel) -> list[Chart]:
    structure, charts = model.structure, []
    times = np.linspace(0.01, 1, 100) * structure.baseline.span
    frailty = " with a frailty of 1" * model.has_relapses
    parts = [("Baseline death hazard", "Deaths a year", structure.death_part)]
    if model.has_relapses:
        parts.insert(0, ("Baseline relapse rate", "Relapses a year", structure.relapse_part))
    for title, unit, part in parts:
        hazard, low, high = model.baseline_band(part, times)
        relapsed = part == structure.death_part and structure.relapse_effects
        note = (
            f"For an average patient{frailty}{', before any relapse' * bool(relapsed)}; pointwise 95% band."
        )
        axis = (
            "Years since the last relapse"
            if structure.gap_time and part == structure.relapse_part
            else YEARS_AXIS
        )
        series = Series("", times, hazard, "line", NEUTRAL, low=low, high=high)
        charts.append(
            Chart(
                title, axis, unit, (series,), y_range=(0, 1.05 * min(high.max(), 3 * hazard.max())), note=note
            )
        )
    return charts


def _coefficients(result: Analysis, model: JointModel) -> Table:
    arms = result.cohort.arms
    labels = [
        against(arms, index)
        if term.column is None
        else f"{term.column}, for each unit"
        if term.level is None
        else f"{term.column}: {term.level} against {term.reference}"
        for index, term in enumerate(model.structure.terms)
    ]
    labels += ["After a first relapse", *(f"Change in that, {label}" for label in labels)]
    rows: list[tuple[Cell, ...]] = []
    for part, terms in (("Relapse", model.relapse_terms), ("Death", model.death_terms)):
        for label, each in zip(labels, terms.values(), strict=False):
            rows.append((part, label, *ratio_cells(each), each.value, each.se, each.p))
    columns = Column("Part"), Column("Term"), *ratio_columns("Ratio")
    columns += Column("Log ratio", "0.0000"), Column("SE", "0.0000"), Column("p", "p")
    note = "Ratios compare patients of the same frailty" + " and relapse status" * bool(
        model.structure.relapse_effects
    )
    return Table(
        "Coefficients", columns, tuple(rows), f"{note}, so an arm's is not its overall effect on survival."
    )


def _frailty(model: JointModel) -> Table:
    rows: list[tuple[Cell, ...]] = []
    if model.log_theta:
        meaning = "Variance of log frailty" if model.structure.lognormal else "Variance of frailty"
        rows.append(("theta", *ratio_cells(model.log_theta), f"{meaning}: 0 would make all patients alike"))
    if model.alpha:
        rows.append(("alpha", model.alpha.value, *model.alpha.interval, _alpha_meaning(model.alpha)))
    return Table("Frailty", (Column("Parameter"), *ratio_columns("Estimate"), Column("Meaning")), tuple(rows))


def _alpha_meaning(alpha: Estimate) -> str:
    return f"Twice the proneness to relapse means {math.pow(2, alpha.value):.2f} times the death hazard"


def _period(checks: ModelChecks, period: int) -> str:
    ends = np.concatenate([[0], checks.period_ends])
    digits = 1 if np.diff(ends).min() >= 0.2 else 2
    return f"{ends[period]:.{digits}f} to {ends[period + 1]:.{digits}f}"


def _observed_and_expected(result: Analysis, checks: ModelChecks) -> Table:
    rows: list[tuple[Cell, ...]] = []
    for arm, name in enumerate(result.cohort.arms):
        for period in range(len(checks.period_ends)):
            counts = np.stack([checks.observed[:, arm, period], checks.expected[:, arm, period]], axis=1)
            verdict = "poor" if checks.poor[:, arm, period].any() else "within chance"
            rows.append((name, _period(checks, period), *counts.ravel().tolist(), verdict))
    columns = [Column("Arm"), Column("Years since entry")]
    for events in _EVENTS:
        columns += [Column(events, "count"), Column(f"{events} expected", "0.0")]
    note = "An arm's totals agree by construction, so the check is by period, each with about a third of the deaths."
    return Table("Observed against expected events", (*columns, Column("Fit")), tuple(rows), note)


def _notes(result: Analysis, model: JointModel, checks: ModelChecks) -> tuple[str, ...]:
    settings, structure = result.plan.with_preset().model, model.structure
    baseline = "Weibull baselines"
    if structure.baseline.knots:
        baseline = f"M-spline baselines on {structure.baseline.knots} knots, with "
        baseline += (
            "automatic smoothing" if settings.kappa is None else "kappa {:g} and {:g}".format(*settings.kappa)
        )
    relapses = "first relapses only" if structure.first_only else "all relapses"
    form = f"; {'log-normal' if structure.lognormal else 'gamma'} frailty; {relapses}" * model.has_relapses
    errors = "the sandwich estimator" if settings.standard_errors == "sandwich" else "the inverse Hessian"
    notes = [
        f"{baseline}{form}. Standard errors are from {errors}. The penalised log-likelihood is "
        f"{model.penalised_loglik:.3f}, with {model.degrees_of_freedom.sum():.1f} effective parameters."
    ]
    if not checks.poor.any():
        notes.insert(0, "Observed and expected events agree, to within chance, in every arm and period.")
    if result.failed_refits:
        notes.append(
            f"Bootstrap refits that failed and were drawn again: {result.failed_refits}, for {result.refits} used."
        )
    return tuple(notes)
