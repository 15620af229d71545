"""A simulation study's operating characteristics."""

from collections.abc import Callable

import numpy as np

from trialtool.imputation.result import BIASED, gives_hazard_ratio
from trialtool.registry import FRAILTY, METHODS
from trialtool.report.content import Block, Chart, Column, Guide, Section, Series, Table
from trialtool.report.sections.monte_carlo import (
    MONTE_CARLO_ERROR,
    figure_cells,
    figure_columns,
    settings_table,
)
from trialtool.report.sections.phrases import method_colour, percent
from trialtool.settings.base import flattened
from trialtool.simulation.performance import (
    Measures,
    MonteCarloEstimate,
    Performance,
    StudyResult,
    share_limits,
)
from trialtool.survival.estimates import NORMAL_975

_OBSERVED_NAMES = {"late": "Final, observed deaths", "early": "Interim, observed deaths"}
_SHORT_NAMES = {"late": "Final, observed", "early": "Interim, observed", "neighbours": "Neighbours"}


def simulation_section(result: StudyResult) -> Section:
    rejects = "Type I error" if result.is_null else "Power"
    blocks: tuple[Block, ...] = (
        _share_chart(result, rejects, lambda each: each.rejection, 5 if result.is_null else None),
        _share_chart(result, "Coverage of the 95% interval", lambda each: each.coverage, 95),
        _chart(result, "Bias", "Log hazard ratio minus its true value", lambda each: _normal(each.bias), 0),
        _chart(
            result,
            "Empirical standard error",
            "Of the log hazard ratio",
            lambda each: _normal(each.empirical_se),
        ),
        *_tables(result, "Log hazard ratio", lambda each: each.log_hr, rejects),
        *_tables(result, "RMST difference in years", lambda each: each.rmst_difference, rejects),
        _deaths(result),
        _design(result),
    )
    notes = (
        "Each estimate is judged against the value with everyone followed to its own horizon, at two-sided 0.05. "
        "Imputation is at the interim. Where its fit fails or is declined, the observed deaths' result stands in.",
        MONTE_CARLO_ERROR,
    )
    return Section("Simulation", _lead(result, _lower(rejects)), blocks, notes=notes)


def _lower(title: str) -> str:
    return title[0].lower() + title[1:]


def _name(performance: Performance) -> str:
    return _OBSERVED_NAMES.get(performance.analysis) or METHODS[performance.analysis].title


def _has_ratio(performance: Performance) -> bool:
    return performance.analysis in _OBSERVED_NAMES or gives_hazard_ratio(performance.analysis)


def _lead(result: StudyResult, rejects: str) -> str:
    early, late = (result[name].log_hr.rejection.value for name in ("early", "late"))
    lead = (
        f"In {result.trials:,} simulated trials the {rejects} is {percent(early)} at the interim on observed data, and "
        f"{percent(late)} at the final analysis."
    )
    for each in result.performance[2:]:
        method, measures = f"{_name(each).lower()} imputation", each.log_hr
        if not _has_ratio(each):
            method, measures = f"{method} (RMST difference)", each.rmst_difference
        lead += (
            f" With {method} "
            f"it is {percent(measures.rejection.value)}, with coverage {percent(measures.coverage.value)} and "
            f"{measures.variance_ratio.value:.2f} times the observed data's variance."
        )
    return lead


def _normal(figure: MonteCarloEstimate) -> tuple[float, ...]:
    margin = NORMAL_975 * figure.error
    return figure.value, figure.value - margin, figure.value + margin


def _share_chart(
    result: StudyResult, title: str, pick: Callable[[Measures], MonteCarloEstimate], aim: float | None
) -> Chart:
    def per_cent(measures: Measures) -> tuple[float, ...]:
        share = pick(measures).value
        return tuple(100 * each for each in (share, *share_limits(share, result.trials)))

    return _chart(result, title, "Per cent of trials", per_cent, aim)


def _chart(
    result: StudyResult,
    title: str,
    unit: str,
    pick: Callable[[Measures], tuple[float, ...]],
    aim: float | None = None,
) -> Chart:
    """`pick` gives a figure and its limits."""
    shown = [each for each in result.performance if _has_ratio(each)]
    series = []
    for position, each in enumerate(shown):
        x, y, low, high = np.array([position, *pick(each.log_hr)])[:, None]
        if np.isfinite(high):
            series.append(Series("", x, y, "points", method_colour(each.analysis), False, low, high))
    names = tuple(_SHORT_NAMES.get(each.analysis, _name(each)) for each in shown)
    guides = () if aim is None else (Guide("y", aim),)
    note = "For the hazard ratio, with 95% Monte Carlo intervals."
    return Chart(title, "Analysis", unit, tuple(series), x_names=names, guides=guides, note=note)


def _tables(
    result: StudyResult, title: str, pick: Callable[[Performance], Measures], rejects: str
) -> list[Table]:
    accuracy, testing = [], []
    for each in result.performance:
        measures, name = pick(each), _name(each)
        if not _has_ratio(each) and measures is each.log_hr:
            if result.plan.preset != "published":
                continue
            name += f" ({BIASED})"
        accuracy.append(
            (name, measures.truth, *figure_cells(measures.bias, measures.reported_se, measures.empirical_se))
        )
        against = (
            (None, None) if each.analysis == "early" else (measures.rejection_gain, measures.variance_ratio)
        )
        testing.append((name, *figure_cells(measures.rejection, measures.coverage, *against)))
    first = figure_columns(["Bias", "Reported SE", "Empirical SE"], "0.0000")
    second = figure_columns([rejects, "Coverage", f"Change in {_lower(rejects)}"], "percent")
    second += figure_columns(["Variance ratio"], "0.000")
    note = "The change and the ratio are against the interim analysis of observed deaths, on the same trials."
    return [
        Table(f"{title}: accuracy", (Column("Analysis"), Column("Truth", "0.0000"), *first), tuple(accuracy)),
        Table(f"{title}: tests and intervals", (Column("Analysis"), *second), tuple(testing), note),
    ]


def _deaths(result: StudyResult) -> Table:
    rows = tuple(
        (
            _name(each),
            each.horizon,
            *figure_cells(each.deaths, None if each.analysis in _OBSERVED_NAMES else each.failed),
        )
        for each in result.performance
    )
    columns = figure_columns(["Deaths, observed and imputed"], "0.0")
    columns += figure_columns(["Failed or declined"], "percent")
    return Table(
        "Deaths and failed fits", (Column("Analysis"), Column("Horizon, years", "0.00"), *columns), rows
    )


def _design(result: StudyResult) -> Table:
    plan = result.plan
    model = plan.model.model_dump()
    if plan.model.chosen_kind != FRAILTY:  # the frailty model's defaults may not have been used
        model = {"kind": plan.model.chosen_kind or "chosen from each trial's relapses"} | plan.model.to_dict()
    values: dict[str, object] = {"risks": result.source, **result.design_values}
    values |= {"seed": plan.seed, "preset": plan.preset, "strata": plan.strata, "adjust": plan.adjust}
    values |= flattened({"model": model, "imputation": plan.imputation.model_dump()})
    return settings_table("Design and analysis", values)
