"""A simulation study's operating characteristics."""

from collections.abc import Callable

import numpy as np

from trialtool.imputation.result import BIASED, gives_hazard_ratio
from trialtool.registry import FRAILTY, METHODS
from trialtool.report.content import Block, Cell, Chart, Column, Format, Guide, Section, Series, Table
from trialtool.report.sections.phrases import method_colour
from trialtool.simulation.performance import Measures, MonteCarloEstimate, Performance, StudyResult
from trialtool.survival.estimates import NORMAL_975

_OBSERVED_NAMES = {"late": "Late analysis", "early": "Early analysis"}
_SHORT_NAMES = {"late": "Late", "early": "Early", "neighbours": "Neighbours"}


def simulation_section(result: StudyResult) -> Section:
    rejects = "Type I error" if result.is_null else "Power"
    blocks: tuple[Block, ...] = (
        _chart(
            result,
            rejects,
            "Per cent of trials",
            lambda each: each.rejection,
            100,
            5 if result.is_null else None,
        ),
        _chart(
            result, "Coverage of the 95% interval", "Per cent of trials", lambda each: each.coverage, 100, 95
        ),
        _chart(result, "Bias", "Log hazard ratio, less the truth", lambda each: each.bias, 1, 0),
        _chart(
            result,
            "Empirical standard error",
            "Of the log hazard ratio",
            lambda each: each.empirical_se,
            1,
            None,
        ),
        *_tables(result, "Log hazard ratio", lambda each: each.log_hr, rejects),
        *_tables(result, "RMST difference in years", lambda each: each.rmst_difference, rejects),
        _deaths(result),
        _design(result),
    )
    notes = (
        "Each estimate is judged against the value with everyone followed to its own horizon, at two-sided 0.05. "
        "A failed or declined fit scores as the early analysis. MCE is the Monte Carlo error of the figure before it.",
    )
    return Section("Simulation", _lead(result, rejects.lower().replace(" i ", " I ")), blocks, notes=notes)


def _name(performance: Performance) -> str:
    return _OBSERVED_NAMES.get(performance.analysis) or METHODS[performance.analysis].title


def _has_ratio(performance: Performance) -> bool:
    return performance.analysis in _OBSERVED_NAMES or gives_hazard_ratio(performance.analysis)


def _lead(result: StudyResult, rejects: str) -> str:
    early, late = (result[name].log_hr.rejection.value for name in ("early", "late"))
    lead = (
        f"In {result.trials:,} simulated trials the {rejects} is {early:.1%} at the interim on observed data, and "
        f"{late:.1%} at the final analysis."
    )
    for each in result.performance[2:]:
        method, measures = f"{_name(each).lower()} imputation", each.log_hr
        if not _has_ratio(each):
            method, measures = f"{method} (RMST difference)", each.rmst_difference
        lead += (
            f" With {method} "
            f"it is {measures.rejection.value:.1%}, with coverage {measures.coverage.value:.1%} and "
            f"{measures.variance_ratio.value:.2f} times the early variance."
        )
    return lead


def _chart(
    result: StudyResult,
    title: str,
    unit: str,
    pick: Callable[[Measures], MonteCarloEstimate],
    scale: float,
    aim: float | None,
) -> Chart:
    shown = [each for each in result.performance if _has_ratio(each)]
    series = []
    for position, each in enumerate(shown):
        figure, colour = pick(each.log_hr), method_colour(each.analysis)
        y, margin = np.array([scale * figure.value]), scale * NORMAL_975 * figure.error
        low, high = np.clip([y - margin, y + margin], *((0, 100) if scale == 100 else (None, None)))
        if np.isfinite(y + margin):
            series.append(Series("", np.array([float(position)]), y, "points", colour, False, low, high))
    names, guides = (
        tuple(_SHORT_NAMES.get(each.analysis, _name(each)) for each in shown),
        () if aim is None else (Guide("y", aim),),
    )
    note = "For the hazard ratio, with 95% Monte Carlo intervals."
    return Chart(title, "Analysis", unit, tuple(series), x_names=names, guides=guides, note=note)


def _with_errors(*columns: tuple[str, Format]) -> list[Column]:
    return [Column(title, format) for name, format in columns for title in (name, "MCE")]


def _cells(*figures: MonteCarloEstimate) -> list[Cell]:
    return [number for figure in figures for number in (figure.value, figure.error)]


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
            (name, measures.truth, *_cells(measures.bias, measures.reported_se, measures.empirical_se))
        )
        figures = measures.rejection, measures.coverage, measures.rejection_gain, measures.variance_ratio
        testing.append((name, *_cells(*figures)))
    first = _with_errors(("Bias", "0.0000"), ("Reported SE", "0.0000"), ("Empirical SE", "0.0000"))
    second = _with_errors(
        (rejects, "percent"), ("Coverage", "percent"), (f"{rejects}, less early", "percent")
    )
    second += _with_errors(("Variance, over early", "0.000"))
    return [
        Table(f"{title}: accuracy", (Column("Analysis"), Column("Truth", "0.0000"), *first), tuple(accuracy)),
        Table(f"{title}: tests and intervals", (Column("Analysis"), *second), tuple(testing)),
    ]


def _deaths(result: StudyResult) -> Table:
    rows = tuple(
        (_name(each), each.horizon, *_cells(each.deaths, each.failed)) for each in result.performance
    )
    columns = _with_errors(("Deaths, observed and imputed", "0.0"), ("Failed or declined", "percent"))
    return Table(
        "Deaths and failed fits", (Column("Analysis"), Column("Horizon, years", "0.00"), *columns), rows
    )


def _design(result: StudyResult) -> Table:
    design, plan = result.design.to_dict() if result.source else result.design.model_dump(), result.plan
    rows: list[tuple[Cell, ...]] = [
        (key, f"{value:.5g}" if isinstance(value, float) else str(value)) for key, value in design.items()
    ]
    if result.source:
        rows.insert(0, ("risks", result.source))
    settings = {"seed": plan.seed, "preset": plan.preset, "strata": plan.strata, "adjust": plan.adjust}
    model = plan.model.model_dump()
    if plan.model.chosen_kind != FRAILTY:  # the frailty model's defaults may not have been used
        model = {"kind": plan.model.chosen_kind or "chosen from each trial's relapses"} | plan.model.to_dict()
    for table, values in (("model", model), ("imputation", plan.imputation.model_dump())):
        settings |= {f"{table}.{key}": value for key, value in values.items()}
    for key, value in settings.items():
        if value not in (None, ()):
            rows.append((key, ", ".join(map(str, value)) if isinstance(value, tuple) else str(value)))
    return Table(
        "Design and analysis",
        (Column("Setting"), Column("Value")),
        tuple(rows),
        "Named as in design and plan files.",
    )
