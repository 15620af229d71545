"""A replay: what each analysis said at earlier dates, against what came later."""

import math

import numpy as np

from trialtool.replay import Replay
from trialtool.report.content import NEUTRAL, Block, Cell, Chart, Column, Guide, Section, Series, Table
from trialtool.report.sections.phrases import (
    METHOD_COLOURS,
    METHOD_NAMES,
    against,
    ratio,
    ratio_cells,
    ratio_columns,
)
from trialtool.support.arrays import Floats
from trialtool.support.words import counted
from trialtool.survival.estimates import Estimate


def replay_section(replay: Replay) -> Section:
    first = replay.looks[0].result
    # The mean method's hazard ratio and deaths are not meant to be read.
    methods: list[str] = [name for name in dict.fromkeys(first.plan.imputation.methods) if name != "mean"]
    blocks: list[Block] = []
    leads = []
    for index in range(len(first.observed)):
        name = against(first.cohort.arms, index)
        blocks += [
            _ratio_chart(replay, index, methods, name),
            _deaths_chart(replay, index, methods[:1], name),
        ]
        blocks.append(_table(replay, index, methods, name))
        leads += [f"{name}: {verdict}" for method in methods if (verdict := _verdict(replay, index, method))]
    notes = [
        f"Later means the same patients, followed to the same horizon in the data up to {replay.until}. The looks "
        "share their patients, so this is one trial's experience and no test of a method.",
        *(
            f"{look.result.cohort.cutoff}: {look.result.problem}"
            for look in replay.looks
            if look.result.problem
        ),
    ]
    lead = "\n".join(leads) or "No look had an imputed hazard ratio to compare with what came later."
    return Section("Replay", lead, tuple(blocks), notes=tuple(notes))


def _estimates(replay: Replay, index: int, method: str) -> list[tuple[Estimate | None, Estimate | None]]:
    """At each look: the estimate then, and later."""
    pairs = []
    for look in replay.looks:
        then = next((each.log_hr[index] for each in look.result.imputations if each.method == method), None)
        later = look.later[method][index].log_hr if method in look.later else None
        pairs.append((look.result.observed[index].log_hr if method == "observed" else then, later))
    return pairs


def _verdict(replay: Replay, index: int, method: str) -> str:
    pairs = zip(_estimates(replay, index, method), _estimates(replay, index, "observed"), strict=True)
    rows = [
        (abs(a.value - b.value), abs(c.value - d.value), a.se / c.se)
        for (a, b), (c, d) in pairs
        if a and b and c and d
    ]
    if not rows:
        return ""
    imputed, observed, widths = np.array(rows).T
    change = widths.mean() - 1
    return (
        f"{METHOD_NAMES[method].lower()} imputation came closer than the observed data to the later hazard ratio "
        f"at {(imputed < observed).sum()} of {counted(len(rows), 'look')} (mean distance in log hazard ratio "
        f"{imputed.mean():.3f} against {observed.mean():.3f}), with intervals {abs(change):.0%} "
        f"{'wider' if change > 0 else 'narrower'} on average."
    )


def _dates(replay: Replay) -> Floats:
    return np.array([look.result.cohort.cutoff for look in replay.looks], "datetime64[D]").astype(float)


def _ratio_chart(replay: Replay, index: int, methods: list[str], name: str) -> Chart:
    x, series = _dates(replay), []
    nudge = 0.012 * max(np.ptp(x), 30)
    for position, method in enumerate(["observed", *methods]):
        y, low, high = np.array(
            [ratio(then) or [math.nan] * 3 for then, _ in _estimates(replay, index, method)]
        ).T
        known, label = ~np.isnan(y), METHOD_NAMES.get(method, "Observed data")
        at = x + nudge * (position - len(methods) / 2)
        series.append(
            Series(
                label,
                at[known],
                y[known],
                "points",
                METHOD_COLOURS.get(method, 0),
                False,
                low[known],
                high[known],
            )
        )
    later = np.array(
        [math.exp(each.value) if each else math.nan for _, each in _estimates(replay, index, "observed")]
    )
    series.append(Series("What came later", x[~np.isnan(later)], later[~np.isnan(later)], "line", NEUTRAL))
    shown, guides = tuple(each for each in series if len(each.x)), (Guide("y", 1.0),)
    return Chart(
        f"Hazard ratio at each look, {name}",
        "Cut-off",
        "Hazard ratio, with 95% interval",
        shown,
        True,
        guides=guides,
    )


def _deaths_chart(replay: Replay, index: int, methods: list[str], name: str) -> Chart:
    x, looks = _dates(replay), replay.looks
    series = [
        Series(
            "Observed by then",
            x,
            np.array([float(look.result.deaths_in(index)) for look in looks]),
            "points",
            0,
        )
    ]
    for method in methods:
        rows = [
            (day, each.deaths_in(index))
            for day, look in zip(x, looks, strict=True)
            for each in look.result.imputations
            if each.method == method
        ]
        if rows:
            at, deaths = np.array(rows).T
            series.append(
                Series(
                    f"Predicted ({METHOD_NAMES[method].lower()})",
                    at,
                    deaths,
                    "points",
                    METHOD_COLOURS[method],
                )
            )
    key = methods[0] if methods else "observed"
    later = np.array([look.later.get(key, look.later["observed"])[index].completed_deaths for look in looks])
    series.append(Series("What came later", x, later, "line", NEUTRAL))
    note = "What came later allows, by Kaplan-Meier, for patients not followed to the horizon."
    return Chart(
        f"Deaths by each look's horizon, {name}", "Cut-off", "Deaths", tuple(series), x_dates=True, note=note
    )


def _table(replay: Replay, index: int, methods: list[str], name: str) -> Table:
    rows: list[tuple[Cell, ...]] = []
    for look in replay.looks:
        result = look.result
        analyses = [
            ("observed", result.horizon, result.observed[index].log_hr, float(result.deaths_in(index)))
        ]
        for each in result.imputations:
            if each.method in methods:
                analyses.append((each.method, each.horizon, each.log_hr[index], each.deaths_in(index)))
        for method, horizon, estimate, deaths in analyses:
            later = look.later[method][index]
            rows.append((
                result.cohort.cutoff, METHOD_NAMES.get(method, "Observed data"), horizon, deaths,
                *ratio_cells(estimate), estimate.se if estimate else None,
                ratio_cells(later.log_hr)[0], later.deaths, later.followed,
            ))  # fmt: skip
    columns: tuple[Column, ...] = (
        Column("Cut-off", "date"),
        Column("Analysis"),
        Column("Horizon, years", "0.00"),
        Column("Deaths", "count"),
    )
    columns += (
        *ratio_columns("Hazard ratio"),
        Column("SE of log", "0.000"),
        Column("Later hazard ratio", "0.000"),
    )
    columns += Column("Later deaths", "count"), Column("Followed to the horizon", "percent")
    return Table(f"Each look, {name}", columns, tuple(rows))
