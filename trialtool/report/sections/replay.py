"""A replay: what each analysis said at earlier dates, against what came later."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from trialtool.imputation.result import gives_hazard_ratio
from trialtool.registry import METHODS
from trialtool.replay import Later, Replay
from trialtool.report.content import NEUTRAL, Block, Cell, Chart, Column, Guide, Section, Series, Table
from trialtool.report.sections.phrases import method_colour, percent, ratio_cells, ratio_columns
from trialtool.support.arrays import Floats
from trialtool.support.words import counted
from trialtool.survival.estimates import Estimate, ratio
from trialtool.trial.arms import Contrast

_WHICH = Column("Cut-off", "date"), Column("Analysis"), Column("Horizon, years", "0.00")
_COMPLETED = "Later deaths, had all been followed"
_COMPLETED_NOTE = (
    "The later data may not follow everyone to the horizon. Kaplan-Meier's estimate allows for that."
)


def replay_section(replay: Replay) -> Section:
    first = replay.looks[0].result
    methods: list[str] = [
        name for name in dict.fromkeys(first.plan.imputation.methods) if gives_hazard_ratio(name)
    ]
    blocks: list[Block] = []
    leads: list[str] = []
    for contrast in first.contrasts:
        blocks += [
            replay_chart(replay, contrast, methods),
            ratios_table(replay, contrast, methods),
            _deaths_chart(replay, contrast, methods[:1]),
            _deaths_table(replay, contrast, methods),
        ]
        leads += filter(None, (replay_verdict(replay, contrast, method) for method in methods))
    notes = [
        meaning_of_later(replay),
        *(
            f"{look.result.cohort.cutoff}: {look.result.problem}"
            for look in replay.looks
            if look.result.problem
        ),
    ]
    lead = "\n".join(leads) or "No look had an imputed hazard ratio to compare with what came later."
    return Section("Replay", lead, tuple(blocks), notes=tuple(notes))


def meaning_of_later(replay: Replay) -> str:
    return (
        f"Later means the same patients, followed to the same horizon in the data up to {replay.until}. The replays "
        "share their patients, so this is one trial's experience and no test of a method."
    )


def replay_verdict(replay: Replay, contrast: Contrast, method: str) -> str:
    accuracy = replay.accuracy(contrast, method)
    if accuracy is None:
        return ""
    return (
        f"{contrast}: {_title(method).lower()} imputation came closer than the observed data to the later hazard "
        f"ratio at {accuracy.closer} of {counted(accuracy.looks, 'cut-off')} (mean distance in log hazard ratio "
        f"{accuracy.distance:.3f} against {accuracy.observed_distance:.3f}), with intervals "
        f"{percent(abs(accuracy.width - 1), 0)} {'wider' if accuracy.width > 1 else 'narrower'} on average."
    )


def _title(method: str) -> str:
    return "Observed data" if method == "observed" else METHODS[method].title


def _dates(replay: Replay) -> Floats:
    return np.array([look.result.cohort.cutoff for look in replay.looks], "datetime64[D]").astype(float)


def replay_chart(replay: Replay, contrast: Contrast, methods: list[str]) -> Chart:
    x, series = _dates(replay), []
    nudge = 0.012 * max(np.ptp(x), 30)
    for position, method in enumerate(["observed", *methods]):
        y, low, high = np.array(
            [ratio(then) or [math.nan] * 3 for then, _ in replay.estimates(contrast, method)]
        ).T
        known, label = ~np.isnan(y), _title(method)
        at = x + nudge * (position - len(methods) / 2)
        series.append(
            Series(
                label, at[known], y[known], "points", method_colour(method), low=low[known], high=high[known]
            )
        )
    later = np.array(
        [math.exp(each.value) if each else math.nan for _, each in replay.estimates(contrast, "observed")]
    )
    series.append(Series("What came later", x[~np.isnan(later)], later[~np.isnan(later)], "line", NEUTRAL))
    shown, guides = tuple(each for each in series if len(each.x)), (Guide("y", 1.0),)
    return Chart(
        f"Hazard ratio at each look, {contrast}",
        "Cut-off",
        "Hazard ratio, with 95% interval",
        shown,
        x_dates=True,
        guides=guides,
    )


def _deaths_chart(replay: Replay, contrast: Contrast, methods: list[str]) -> Chart:
    x, looks = _dates(replay), replay.looks
    observed = np.array([look.result.observed.test[contrast].events for look in looks], float)
    series = [Series("Observed by then", x, observed, "points", 0)]
    for method in methods:
        rows = [
            (day, each.deaths_in(contrast))
            for day, look in zip(x, looks, strict=True)
            for each in look.result.imputations
            if each.method == method
        ]
        if rows:
            at, deaths = np.array(rows).T
            label = f"Predicted ({_title(method).lower()})"
            series.append(Series(label, at, deaths, "points", method_colour(method)))
    key = methods[0] if methods else "observed"
    later = np.array(
        [look.later.get(key, look.later["observed"])[contrast].completed_deaths for look in looks]
    )
    series.append(Series(_COMPLETED, x, later, "line", NEUTRAL))
    return Chart(
        f"Deaths by each look's horizon, {contrast}",
        "Cut-off",
        "Deaths",
        tuple(series),
        x_dates=True,
        note=_COMPLETED_NOTE,
    )


class _Row(NamedTuple):
    """One analysis of one look."""

    which: tuple[Cell, ...]  # under `_WHICH`
    log_hr: Estimate | None
    deaths: float
    later: Later


def _rows(replay: Replay, contrast: Contrast, methods: list[str]) -> Iterator[_Row]:
    for look in replay.looks:
        result, observed = look.result, look.result.observed
        which = result.cohort.cutoff, _title("observed"), result.horizon
        deaths = float(observed.test[contrast].events)
        yield _Row(which, observed.log_hr[contrast], deaths, look.later["observed"][contrast])
        for each in result.imputations:
            if each.method in methods:
                which = result.cohort.cutoff, _title(each.method), each.horizon
                yield _Row(
                    which, each.log_hr[contrast], each.deaths_in(contrast), look.later[each.method][contrast]
                )


def ratios_table(replay: Replay, contrast: Contrast, methods: list[str]) -> Table:
    rows = tuple(
        (*which, *ratio_cells(log_hr), log_hr.se if log_hr else None, ratio_cells(later.log_hr)[0])
        for which, log_hr, _, later in _rows(replay, contrast, methods)
    )
    columns = (
        *ratio_columns("Hazard ratio"),
        Column("SE of log", "0.000"),
        Column("Later hazard ratio", "0.000"),
    )
    return Table(f"Hazard ratios, {contrast}", (*_WHICH, *columns), rows)


def _deaths_table(replay: Replay, contrast: Contrast, methods: list[str]) -> Table:
    rows = tuple(
        (*which, deaths, later.completed_deaths, later.deaths, later.followed)
        for which, _, deaths, later in _rows(replay, contrast, methods)
    )
    counts = (
        Column(title, "count") for title in ("Deaths, observed and imputed", _COMPLETED, "Later deaths seen")
    )
    return Table(
        f"Deaths, {contrast}", (*_WHICH, *counts, Column("Followed to the horizon", "percent")), rows
    )
