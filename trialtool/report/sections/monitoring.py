"""Boundaries, conditional power and forecasts, as a section."""

import math
from collections.abc import Sequence

from trialtool.blinding.presentation import Presentation, Reading
from trialtool.monitoring.forecast import Forecast
from trialtool.monitoring.interim import Monitoring
from trialtool.report.content import (
    NEUTRAL,
    Block,
    Cell,
    Chart,
    Column,
    Guide,
    Section,
    Series,
    Table,
    as_details,
)
from trialtool.report.sections.augmented import leading_log_hr
from trialtool.report.sections.contact_lag import lag_tables, lag_warnings
from trialtool.report.sections.final_ratio import final_ratio_charts, final_ratio_sentences
from trialtool.report.sections.harm_margin import harm_margin_sentences, harm_margin_tables
from trialtool.report.sections.monitoring_boundaries import (
    boundary_chart,
    look_name,
    looks_table,
    scales_table,
)
from trialtool.report.sections.monitoring_methods import assumptions_text, design_text
from trialtool.report.sections.monitoring_phrases import (
    Subject,
    date_sentences,
    forecast_successes,
    if_experimental,
    monitoring_warnings,
    subjects,
    supposing,
)
from trialtool.report.sections.monitoring_record import amendments_table, dropped_tables
from trialtool.report.sections.monitoring_verdicts import alerts, status_paragraph, stopped_ratios
from trialtool.report.sections.phrases import chance_cell, percent
from trialtool.summaries.counts import RunningTotal, events_so_far


def monitoring_section(shown: Presentation) -> Section:
    cohort, monitoring = shown.result.cohort, shown.result.monitoring
    if monitoring is None:
        return Section(
            "Monitoring", "No target number of deaths is set, so there is no boundary or forecast."
        )
    leads, dates = list[str](), list[str]()
    blocks = amendments_table(monitoring) + lag_tables(shown.result)
    for subject in subjects(monitoring):
        leads.append(status_paragraph(shown, subject))
        contrast = subject.contrast
        if contrast:
            blocks += _comparison_blocks(shown, subject)
        if forecast := subject.progress.forecast:
            arms = (contrast.arm, contrast.reference) if contrast else cohort.arms
            observed = shown.result.endpoints[subject.endpoint]
            so_far = events_so_far(cohort, observed.endpoint, arms)
            blocks.append(_fan_chart(subject, forecast, so_far))
            if contrast:
                blocks += as_details(
                    final_ratio_charts(forecast, leading_log_hr(observed, contrast), subject.label)
                )
        if not subject.name:  # with several, a table gives these
            dates += date_sentences(subject)
        dates += final_ratio_sentences(subject.progress.forecast, subject.prefix)
    leads += harm_margin_sentences(shown)
    blocks += harm_margin_tables(shown)
    blocks += _dates_table(monitoring) + dropped_tables(monitoring)
    notes = design_text(monitoring), assumptions_text(monitoring, shown.result.forecast_kind)
    return Section(
        "Monitoring",
        "\n".join(leads + dates),
        tuple(blocks),
        lag_warnings(shown.result) + monitoring_warnings(monitoring),
        tuple(filter(None, notes)),
        alerts(shown),
    )


def _comparison_blocks(shown: Presentation, subject: Subject) -> list[Block]:
    blocks, readings = list[Block](), subject.readings(shown)
    for reading in readings:
        suffix = subject.suffix + if_experimental(shown, reading)
        blocks += [boundary_chart(subject, reading, suffix), looks_table(subject, reading, suffix)]
        if (scales := scales_table(subject, reading, suffix)).rows:
            blocks += as_details([scales])
        blocks += _stopping_table(subject, reading, suffix)
        if reading.progress.other_looks:  # the alpha held, and so the intervals, depend on the reading
            blocks += _intervals_table(subject, [reading], suffix)
    if not subject.progress.other_looks:
        blocks += _intervals_table(subject, readings, subject.suffix)
    return blocks + _chances_table(subject, readings)


def _stopping_table(subject: Subject, reading: Reading, suffix: str) -> list[Block]:
    progress = reading.progress
    stopped, look = progress.after_stopping, progress.deciding
    if stopped is None or look is None:
        return []
    columns = (
        Column("Stopping at"),
        *(Column(title, "0.00") for title in ("Hazard ratio", "Lower", "Upper")),
        Column("One-sided p", "p"),
    )
    row = (look_name(progress.number_of(look), look), *stopped_ratios(reading, stopped), stopped.p)
    plain = "the augmented estimate" if look.is_augmented else "Cox's"
    note = (
        f"For {subject.contrast}, if the trial stops at that look: the median-unbiased estimate, its "
        f"{100 * stopped.level:.4g}% interval and the p-value, by the stage-wise ordering. They allow for the earlier "
        f"looks, and come from z by Schoenfeld's approximation, so they differ a little from {plain} even at a "
        f"first look. Compare the p-value with {(1 - stopped.level) / 2:.4g}."
    )
    if look.margin:
        note += " It tests the margin, and not a ratio of 1."
    return [Table(f"Estimate after stopping{suffix}", columns, (row,), note)]


def _non_inferior_where(reading: Reading, margin: float) -> str:
    limit = "upper limit is below" if reading.sign > 0 else "lower limit is above"
    return f" {reading.experimental} is non-inferior where the {limit} {margin**reading.sign:.3g}."


def _intervals_table(subject: Subject, readings: Sequence[Reading], suffix: str) -> list[Block]:
    """The `readings` have the same intervals."""
    reading = readings[-1]
    progress, rows = reading.progress, list[tuple[Cell, ...]]()
    for number, look in enumerate(progress.looks, 1):
        if look.log_hr is not None:
            limits: Sequence[Cell] = ("unbounded", "unbounded")
            if interval := look.repeated_interval:
                limits = sorted(limit**reading.sign for limit in interval)
            rows.append((look_name(number, look), math.exp(reading.sign * look.log_hr), *limits))
    if not rows or progress.alpha == 0:
        return []
    columns = (Column("Look"), *(Column(title, "0.00") for title in ("Hazard ratio", "Lower", "Upper")))
    level = f"{100 * (1 - 2 * progress.alpha):.4g}%"
    estimate = "The augmented estimate" if progress.is_augmented else "Cox's estimate"
    note = (
        f"{estimate} for {subject.contrast}, with the efficacy boundary in place of 1.96, so that the intervals "
        "hold at all looks together."
    )
    if progress.design and progress.design.margin:
        note += "".join(_non_inferior_where(each, progress.design.margin) for each in readings)
    else:
        note += " Where an interval only just excludes or includes 1, the test decides."
    if progress.holds_passed_alpha and not all(look.alpha_passed for look in progress.looks):
        note += " Those from before alpha was passed on are at a higher level."
    return [Table(f"Repeated {level} confidence intervals{suffix}", columns, tuple(rows), note)]


def _chances_table(subject: Subject, readings: Sequence[Reading]) -> list[Block]:
    rows: list[tuple[Cell, ...]] = []
    progress = subject.progress
    note = "Each is the chance of crossing the final efficacy boundary, with no stop before then."
    if progress.next_events:
        note = (
            "Conditional power is the chance of crossing the efficacy boundary at any look still planned. A "
            "predictive probability is of crossing it at the final look. Neither allows for a stop for futility."
        )
    if any(each.progress.has_succeeded for each in readings):
        note += " Where the boundary is crossed already, they are the chances of crossing again if the trial went on."
    if any(each.progress.alpha == 0 for each in readings):
        note += " They suppose that the other endpoint crosses, and passes its alpha on."
    if powers := [power for each in readings if (power := each.progress.conditional_power)]:
        null = "effect at the margin" if progress.design and progress.design.margin else "no effect"
        rows += [
            (
                "Conditional power, design effect",
                *("not set" if each.design is None else each.design for each in powers),
            ),
            ("Conditional power, current trend", *(each.trend for each in powers)),
            (f"Conditional power, {null}", *(each.null for each in powers)),
            (f"Predictive probability, {subject.evidence}", *(each.averaged for each in powers)),
        ]
    if (successes := forecast_successes(readings)) and (ahead := readings[0].progress.forecast):
        rows.append(("Predictive probability, joint model", *successes))
        note += (
            " A predictive probability allows for uncertainty about the effect. The joint model's also uses each "
            "living patient's relapses, so any gap between the two rests on that model, and is no ground for "
            f"stopping by itself. Its Monte Carlo error is at most {percent(ahead.monte_carlo_error)}."
        )
    if not rows:
        return []
    titles = [supposing(each) for each in readings] if len(readings) > 1 else ["Chance"]
    columns = (Column("Measure"), *(Column(title, "percent") for title in titles))
    cells = tuple(tuple(map(chance_cell, row)) for row in rows)
    return [Table(f"Chance of crossing from here on{subject.suffix}", columns, cells, note)]


def _dates_table(monitoring: Monitoring) -> list[Block]:
    rows = tuple(
        (
            subject.label + look,
            subject.progress.deaths,
            forecast.target,
            *(day or "not reached" for day in forecast.dates),
        )
        for subject in subjects(monitoring)
        for look, forecast in (
            (": next look", subject.progress.next_forecast),
            ("", subject.progress.forecast),
        )
        if forecast
    )
    titles = ("5% chance by", "25% by", "50% by", "75% by", "95% by")
    columns = (
        Column(""),
        Column("Events" if monitoring.settings.pfs else "Deaths", "count"),
        Column("Target", "count"),
        *(Column(title, "date") for title in titles),
    )
    return [Table("When the target is reached", columns, rows)] if rows else []


def _fan_chart(subject: Subject, forecast: Forecast, observed: RunningTotal) -> Chart:
    lowest, low, middle, high, highest = forecast.deaths
    series = (
        Series("Observed", observed.days, observed.total, "step", NEUTRAL),
        Series("", forecast.days, middle, low=lowest, high=highest),
        Series("Forecast, with 50% and 90% bands", forecast.days, middle, low=low, high=high),
    )
    guides = [Guide("y", forecast.target, "Target")]
    if subject.progress.next_events:
        guides.append(Guide("y", subject.progress.next_events, "Next look"))
    events = subject.events.capitalize()
    title = f"{events} so far and forecast{subject.suffix}"
    return Chart(title, "Date", events, series, x_dates=True, guides=tuple(guides))
