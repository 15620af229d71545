"""Boundaries, conditional power and forecasts, as a section."""

import math
from collections.abc import Sequence

import numpy as np

from trialtool.blinding.presentation import Presentation, Reading
from trialtool.monitoring.boundaries import UNREACHABLE
from trialtool.monitoring.forecast import Forecast
from trialtool.monitoring.interim import Monitoring
from trialtool.monitoring.looks import Look
from trialtool.monitoring.progress import Progress
from trialtool.report.content import NEUTRAL, Block, Cell, Chart, Column, Guide, Section, Series, Table
from trialtool.report.sections.final_ratio import final_ratio_charts, final_ratio_sentences
from trialtool.report.sections.monitoring_methods import assumptions_text, design_text
from trialtool.report.sections.monitoring_phrases import (
    date_sentence,
    forecast_successes,
    label_of,
    monitoring_warnings,
    status_sentences,
    supposing,
)
from trialtool.summaries.counts import RunningTotal, deaths_so_far
from trialtool.trial.arms import Contrast

_BOUNDARY_COLOURS = {"Efficacy": 2, "Futility": 4, "Harm": 3}
_HIGHEST_DRAWN = 8.0


def monitoring_section(shown: Presentation) -> Section:
    cohort, monitoring = shown.result.cohort, shown.result.monitoring
    if monitoring is None:
        return Section(
            "Monitoring", "No target number of deaths is set, so there is no boundary or forecast."
        )
    leads, blocks = [], list[Block]()
    for contrast, progress in monitoring.progress.items():
        leads += status_sentences(shown, contrast, progress)
        suffix = f": {contrast}" if len(monitoring.progress) > 1 else ""
        if contrast:
            readings = shown.readings(contrast)
            for reading in readings:
                whose = (
                    f", if {reading.experimental} is the experimental arm" if shown.roles_hidden else suffix
                )
                blocks += [_boundary_chart(contrast, reading, whose), _looks_table(contrast, reading, whose)]
            blocks += _intervals_table(contrast, progress, suffix) + _chances_table(readings, suffix)
        if progress.forecast:
            arms = (contrast.arm, contrast.reference) if contrast else cohort.arms
            blocks.append(_fan_chart(progress.forecast, deaths_so_far(cohort, arms), suffix))
            if contrast:
                blocks += final_ratio_charts(
                    progress.forecast, shown.result.observed.log_hr[contrast], str(contrast)
                )
            if len(monitoring.progress) == 1:
                leads += [date_sentence(progress.forecast), *final_ratio_sentences(progress.forecast)]
    blocks += _dates_table(monitoring)
    notes = design_text(monitoring), assumptions_text(monitoring, shown.result.forecast_kind)
    return Section(
        "Monitoring",
        "\n".join(leads),
        tuple(blocks),
        monitoring_warnings(monitoring),
        tuple(filter(None, notes)),
    )


def _signed(reading: Reading, value: float | None) -> float | None:
    return None if value is None else reading.sign * value


def _boundaries(reading: Reading) -> dict[str, list[float | None]]:
    """Each kind that the design has, at each look."""
    looks = reading.progress.looks
    kinds = {
        "Efficacy": [look.efficacy_boundary for look in looks],
        "Futility": [look.futility_boundary for look in looks],
        "Harm": [look.harm_boundary for look in looks],
    }
    return {
        kind: [_signed(reading, value) for value in values]
        for kind, values in kinds.items()
        if any(value is not None for value in values)
    }


def _boundary_cell(boundary: float | None) -> Cell:
    return "none" if boundary is not None and abs(boundary) >= UNREACHABLE else boundary


def _look_name(number: int, look: Look) -> str:
    status = {"current": "this look", "earlier": "not recorded"}.get(look.status, look.status)
    return f"{'Final' if look.final else number} ({status})"


def _looks_table(contrast: Contrast, reading: Reading, suffix: str) -> Table:
    boundaries = _boundaries(reading)
    columns = (
        Column("Look"),
        Column("Cut-off", "date"),
        Column("Deaths", "count"),
        Column("Information", "percent"),
        Column("Log-rank z", "0.000"),
        *(Column(f"{kind} boundary", "0.000") for kind in boundaries),
        Column("One-sided p to cross", "p"),
        Column("Alpha spent", "p"),
        Column("Crossed"),
    )
    rows = tuple(
        (
            _look_name(index + 1, look),
            look.cutoff,
            look.deaths,
            look.information_fraction,
            _signed(reading, look.z),
            *(_boundary_cell(values[index]) for values in boundaries.values()),
            look.nominal_p,
            look.alpha_spent,
            "none" if look.verdict in ("continue", "not significant") else look.verdict,
        )
        for index, look in enumerate(reading.progress.looks)
    )
    note = (
        f"A z above 0 favours {contrast.arm}. Alpha spent is one-sided and cumulative. A planned look's boundaries "
        "move with the looks really made."
    )
    return Table(f"Looks{suffix}", columns, rows, note)


def _boundary_chart(contrast: Contrast, reading: Reading, suffix: str) -> Chart:
    looks, series = reading.progress.looks, []
    deaths = np.array([look.deaths for look in looks], float)
    for kind, values in _boundaries(reading).items():
        heights, colour = np.array(values, float), _BOUNDARY_COLOURS[kind]
        drawn = np.abs(heights) <= _HIGHEST_DRAWN
        if drawn.any():
            x, y = deaths[drawn], heights[drawn]
            series += [
                Series(kind, x, y, colour=colour, dashed=kind != "Efficacy"),
                Series("", x, y, "points", colour),
            ]
    seen = [(look.deaths, reading.sign * look.z) for look in looks if look.z is not None]
    x, y = np.array([(0, 0), *seen], dtype=float).T
    series.append(Series("", x, y, colour=NEUTRAL))
    if seen:
        series.append(Series("Observed", x[1:], y[1:], "points"))
    note = f"Above 0 favours {contrast.arm}. Boundaries hold at the looks only; the lines join them."
    return Chart(f"Boundaries and the path so far{suffix}", "Deaths", "Log-rank z", tuple(series), note=note)


def _intervals_table(contrast: Contrast, progress: Progress, suffix: str) -> list[Block]:
    rows: list[tuple[Cell, ...]] = []
    for number, look in enumerate(progress.looks, 1):
        if look.log_hr is not None:
            limits: tuple[Cell, Cell] = look.repeated_interval or ("unbounded", "unbounded")
            rows.append((_look_name(number, look), math.exp(look.log_hr), *limits))
    if not rows or progress.design is None:
        return []
    columns = (Column("Look"), *(Column(title, "0.00") for title in ("Hazard ratio", "Lower", "Upper")))
    level = f"{100 * (1 - 2 * progress.design.efficacy.level):.4g}%"
    note = (
        f"Cox's estimate for {contrast}, with the efficacy boundary in place of 1.96, so that the intervals hold "
        "at all looks together. Where an interval only just excludes or includes 1, the log-rank test decides."
    )
    return [Table(f"Repeated {level} confidence intervals{suffix}", columns, tuple(rows), note)]


def _chances_table(readings: Sequence[Reading], suffix: str) -> list[Block]:
    rows: list[tuple[Cell, ...]] = []
    note = "Each is the chance of crossing the final efficacy boundary, with no stop before then."
    if powers := [power for each in readings if (power := each.progress.conditional_power)]:
        rows += [
            (
                "Conditional power, design effect",
                *("not set" if each.design is None else each.design for each in powers),
            ),
            ("Conditional power, current trend", *(each.trend for each in powers)),
            ("Conditional power, no effect", *(each.null for each in powers)),
            ("Predictive probability, deaths alone", *(each.averaged for each in powers)),
        ]
    if (successes := forecast_successes(readings)) and (ahead := readings[0].progress.forecast):
        rows.append(("Predictive probability, joint model", *successes))
        note += (
            " A predictive probability allows for uncertainty about the effect. The joint model's also uses each "
            "living patient's relapses, so any gap between the two rests on that model, and is no ground for "
            f"stopping by itself. Its Monte Carlo error is at most {ahead.monte_carlo_error:.1%}."
        )
    if not rows:
        return []
    titles = [supposing(each) for each in readings] if len(readings) > 1 else ["Chance"]
    columns = (Column("Measure"), *(Column(title, "percent") for title in titles))
    return [Table(f"Chance that the final analysis succeeds{suffix}", columns, tuple(rows), note)]


def _dates_table(monitoring: Monitoring) -> list[Block]:
    rows = tuple(
        (label_of(contrast), each.deaths, each.target, *(day or "not reached" for day in each.forecast.dates))
        for contrast, each in monitoring.progress.items()
        if each.forecast
    )
    titles = ("5% chance by", "25% by", "50% by", "75% by", "95% by")
    columns = (
        Column(""),
        Column("Deaths", "count"),
        Column("Target", "count"),
        *(Column(title, "date") for title in titles),
    )
    return [Table("When the target is reached", columns, rows)] if rows else []


def _fan_chart(forecast: Forecast, observed: RunningTotal, suffix: str) -> Chart:
    lowest, low, middle, high, highest = forecast.deaths
    series = (
        Series("Observed", observed.days, observed.total, "step", NEUTRAL),
        Series("", forecast.days, middle, low=lowest, high=highest),
        Series("Forecast, with 50% and 90% bands", forecast.days, middle, low=low, high=high),
    )
    guides = (Guide("y", forecast.target, "Target"),)
    return Chart(f"Deaths so far and forecast{suffix}", "Date", "Deaths", series, x_dates=True, guides=guides)
