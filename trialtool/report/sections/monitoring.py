"""Boundaries, conditional power and forecasts, as a section."""

from collections.abc import Sequence
from datetime import date

import numpy as np

from trialtool.monitoring.boundaries import UNREACHABLE
from trialtool.monitoring.forecast import FURTHEST_YEARS, Forecast
from trialtool.monitoring.interim import Monitoring, Progress
from trialtool.monitoring.looks import Look
from trialtool.report.content import NEUTRAL, Block, Cell, Chart, Column, Guide, Section, Series, Table
from trialtool.report.sections.monitoring_methods import assumptions_text, design_text
from trialtool.support.arrays import Bools
from trialtool.trial.cut import Cohort
from trialtool.trial.trial import DAYS_A_YEAR

_VERDICTS = {
    "efficacy": "the efficacy boundary is crossed",
    "harm": "the harm boundary is crossed",
    "futility": "the non-binding futility boundary is crossed",
    "continue": "no boundary is crossed",
    "not significant": "the final analysis does not cross the efficacy boundary",
}
_BOUNDARIES = {
    "Efficacy": ("efficacy_boundary", 2),
    "Futility": ("futility_boundary", 4),
    "Harm": ("harm_boundary", 3),
}
_HIGHEST_DRAWN = 8.0


def monitoring_section(monitoring: Monitoring | None, cohort: Cohort, labels: Sequence[str]) -> Section:
    """`labels` name the comparisons, or all patients in a blinded run."""
    if monitoring is None:
        return Section(
            "Monitoring", "No target number of deaths is set, so there is no boundary or forecast."
        )
    several = len(labels) > 1
    leads, blocks = [], list[Block]()
    for index, (label, progress) in enumerate(zip(labels, monitoring.progress, strict=True)):
        leads.append(f"{label}: {status_sentence(progress)}")
        suffix = f": {label}" * several
        if progress.design:
            blocks += [_boundary_chart(progress, suffix), _looks_table(progress, suffix)]
            blocks += _intervals_table(progress, suffix) + _chances_table(progress, suffix)
        if progress.forecast:
            rows = np.isin(cohort.arm, (0, index + 1))
            blocks += [_fan_chart(progress.forecast, cohort, rows & cohort.died, suffix)]
    blocks += _dates_table(monitoring, labels)
    if not several and (ahead := monitoring.progress[0].forecast):
        leads.append(date_sentence(ahead))
    notes = (*design_text(monitoring), *assumptions_text(monitoring))
    return Section(
        "Monitoring", "\n".join(leads), tuple(blocks), monitoring_warnings(monitoring, labels), notes
    )


def status_sentence(progress: Progress) -> str:
    now = progress.now
    deaths = now.deaths if now else progress.deaths
    share = f"{deaths:,} of {progress.target:,} deaths ({deaths / progress.target:.0%} of the information)"
    if now is None or now.verdict is None:
        return f"{share}."
    boundary = f"an efficacy boundary of {now.efficacy_boundary:.2f}" if now.can_stop else "no alpha to spend"
    link = "against" if now.can_stop else "with"
    return f"at {share}, {_VERDICTS[now.verdict]} (log-rank z = {now.z:z.2f}, {link} {boundary})."


def date_sentence(forecast: Forecast) -> str:
    early, _, middle, _, late = forecast.dates
    if early is None or middle is None:
        return (
            f"The target of {forecast.target:,} deaths is unlikely to be reached: the chance within "
            f"{FURTHEST_YEARS} years is {forecast.chance_reached:.0%}."
        )
    end = f"{late:%B %Y}" if late else f"more than {FURTHEST_YEARS} years on"
    interval = f"90% interval {early:%B %Y} to {end}"
    return f"The target of {forecast.target:,} deaths is expected in {middle:%B %Y} ({interval})."


def monitoring_warnings(monitoring: Monitoring, labels: Sequence[str]) -> tuple[str, ...]:
    warnings = []
    for label, progress in zip(labels, monitoring.progress, strict=True):
        if progress.revised:
            warnings.append(
                f"{label}: this look is frozen as it was recorded. The data or the plan have changed since, so "
                f"the other results, from {progress.deaths:,} deaths, no longer match it exactly."
            )
        if any(look.final for look in progress.looks[: progress.position or 0]):
            warnings.append(
                f"{label}: the final analysis has been made already, so this look is not a formal test."
            )
    if monitoring.comparisons > 1 and monitoring.settings.multiplicity == "none":
        warnings.append("Each comparison has the whole alpha, so the chance of any false claim exceeds it.")
    if monitoring.forecast_problem:
        warnings.append(monitoring.forecast_problem)
    if monitoring.outlook and monitoring.outlook.may_be_recruiting:
        warnings.append(
            "Patients entered in the last three months, but the forecast assumes that no more will. If accrual "
            "goes on, set the planned number of patients ('monitoring.target_patients')."
        )
    return tuple(warnings)


def _shown(boundary: float | None) -> Cell:
    return "none" if boundary is not None and abs(boundary) >= UNREACHABLE else boundary


def _kinds(looks: Sequence[Look]) -> dict[str, tuple[str, int]]:
    return {
        name: (field, colour)
        for name, (field, colour) in _BOUNDARIES.items()
        if any(getattr(look, field) is not None for look in looks)
    }


def _look_name(number: int, look: Look) -> str:
    status = {"current": "this look", "earlier": "not recorded"}.get(look.status, look.status)
    return f"{'Final' if look.final else number} ({status})"


def _looks_table(progress: Progress, suffix: str) -> Table:
    kinds = _kinds(progress.looks)
    columns = (
        Column("Look"),
        Column("Cut-off", "date"),
        Column("Deaths", "count"),
        Column("Information", "percent"),
        Column("Log-rank z", "0.000"),
        *(Column(f"{name} boundary", "0.000") for name in kinds),
        Column("One-sided p to cross", "p"),
        Column("Alpha spent", "p"),
        Column("Crossed"),
    )
    rows = tuple(
        (
            _look_name(number, look),
            look.cutoff,
            look.deaths,
            look.information_fraction,
            look.z,
            *(_shown(getattr(look, field)) for field, _ in kinds.values()),
            look.nominal_p,
            look.alpha_spent,
            "none" if look.verdict in ("continue", "not significant") else look.verdict,
        )
        for number, look in enumerate(progress.looks, 1)
    )
    note = "Alpha spent is one-sided and cumulative. A planned look's boundaries move with the looks really made."
    return Table(f"Looks{suffix}", columns, rows, note)


def _boundary_chart(progress: Progress, suffix: str) -> Chart:
    series = []
    for name, (field, colour) in _kinds(progress.looks).items():
        points = np.array([(look.deaths, getattr(look, field)) for look in progress.looks], dtype=float)
        x, y = points[np.abs(points[:, 1]) <= _HIGHEST_DRAWN].T
        if len(x):
            series += [
                Series(name, x, y, colour=colour, dashed=name != "Efficacy"),
                Series("", x, y, "points", colour),
            ]
    seen = [(look.deaths, look.z) for look in progress.looks if look.z is not None]
    x, y = np.array([(0, 0), *seen], dtype=float).T
    series.append(Series("", x, y, colour=NEUTRAL))
    if seen:
        series.append(Series("Observed", x[1:], y[1:], "points"))
    return Chart(
        f"Boundaries and the path so far{suffix}",
        "Deaths",
        "Log-rank z",
        tuple(series),
        note="Above 0 favours the experimental arm. Boundaries hold at the looks only; the lines join them.",
    )


def _intervals_table(progress: Progress, suffix: str) -> list[Block]:
    rows: list[tuple[Cell, ...]] = []
    for number, look in enumerate(progress.looks, 1):
        if look.log_hr is not None:
            limits: tuple[Cell, Cell] = look.repeated_interval or ("unbounded", "unbounded")
            rows.append((_look_name(number, look), float(np.exp(look.log_hr)), *limits))
    if not rows or progress.design is None:
        return []
    columns = (Column("Look"), *(Column(title, "0.00") for title in ("Hazard ratio", "Lower", "Upper")))
    level = f"{100 * (1 - 2 * progress.design.efficacy.level):.4g}%"
    note = (
        "Cox's estimate, with the efficacy boundary in place of 1.96, so that the intervals hold at all looks "
        "together. Where an interval only just excludes or includes 1, the log-rank test decides."
    )
    return [Table(f"Repeated {level} confidence intervals{suffix}", columns, tuple(rows), note)]


def _chances_table(progress: Progress, suffix: str) -> list[Block]:
    rows: list[tuple[Cell, ...]] = []
    note = "Each is the chance of crossing the final efficacy boundary, with no stop before then."
    if power := progress.conditional_power:
        rows += [
            ("Conditional power, design effect", "not set" if power.design is None else power.design),
            ("Conditional power, current trend", power.trend),
            ("Conditional power, no effect", power.null),
            ("Predictive probability, deaths alone", power.averaged),
        ]
    if (ahead := progress.forecast) and ahead.success is not None:
        rows.append(("Predictive probability, joint model", ahead.success))
        note += (
            " A predictive probability allows for uncertainty about the effect. The joint model's also uses each "
            "living patient's relapses, so any gap between the two rests on that model, and is no ground for "
            f"stopping by itself. Its Monte Carlo error is at most {0.5 / ahead.draws**0.5:.1%}."
        )
    columns = (Column("Measure"), Column("Chance", "percent"))
    return (
        [Table(f"Chance that the final analysis succeeds{suffix}", columns, tuple(rows), note)]
        if rows
        else []
    )


def _dates_table(monitoring: Monitoring, labels: Sequence[str]) -> list[Block]:
    rows = tuple(
        (label, each.deaths, each.target, *(day or "not reached" for day in each.forecast.dates))
        for label, each in zip(labels, monitoring.progress, strict=True)
        if each.forecast
    )
    titles = ("5% chance by", "25% by", "50% by", "75% by", "95% by")
    columns = (
        Column(""),
        Column("Deaths", "count"),
        Column("Target", "count"),
        *(Column(t, "date") for t in titles),
    )
    return [Table("When the target is reached", columns, rows)] if rows else []


def _fan_chart(forecast: Forecast, cohort: Cohort, dead: Bools, suffix: str) -> Chart:
    assert cohort.entry is not None and cohort.cutoff is not None
    entry = cohort.entry.astype(np.int64)
    days = np.sort(entry[dead] + np.rint(cohort.time[dead] * DAYS_A_YEAR) - 1)
    x = np.concatenate([[entry.min()], days, [(cohort.cutoff - date(1970, 1, 1)).days]])
    lowest, low, middle, high, highest = forecast.deaths
    series = (
        Series("Observed", x, np.minimum(np.arange(len(x), dtype=float), len(days)), "step", NEUTRAL),
        Series("", forecast.days, middle, low=lowest, high=highest),
        Series("Forecast, with 50% and 90% bands", forecast.days, middle, low=low, high=high),
    )
    guides = (Guide("y", forecast.target, "Target"),)
    return Chart(f"Deaths so far and forecast{suffix}", "Date", "Deaths", series, x_dates=True, guides=guides)
