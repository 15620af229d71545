"""A simulated charter's operating characteristics, with the two tests side by side."""

from collections.abc import Sequence

import numpy as np

from trialtool.report.content import Block, Cell, Chart, Column, Guide, Section, Series, Table, as_text
from trialtool.report.sections.monte_carlo import (
    MONTE_CARLO_ERROR,
    figure_cells,
    figure_columns,
    settings_table,
)
from trialtool.report.sections.phrases import chance, chance_cell, percent
from trialtool.report.times import duration, time_value, unit_name
from trialtool.report.wording import worded
from trialtool.settings.base import flattened
from trialtool.settings.monitoring import BoundarySettings
from trialtool.simulation.charter.design import charter_of
from trialtool.simulation.charter.result import AverageLook, Characteristics, CharterResult, UnderTest
from trialtool.trial.endpoints import PFS

TITLE = "Simulation of the charter"
_FOR_THE_FORECAST = "lost_after", "forecast_draws", "open_target_deaths", "final"


def charter_section(result: CharterResult) -> Section:
    return worded(lambda: _section(result), result.plan.report, (result.source, result.plan))


def _section(result: CharterResult) -> Section:
    blocks: list[Block] = [_chart(result, "efficacy", "Survival has crossed for efficacy")]
    if charter_of(result.plan).pfs:
        blocks.append(_chart(result, "pfs_efficacy", "PFS has crossed for efficacy"))
    if _has_futility(result):
        blocks.append(_chart(result, "futility", "Stopped for futility"))
    blocks += [_chances(result), _size(result), _by_look(result)]
    if margin := charter_of(result.plan).harm_margin:
        blocks.append(_harm_margin(result, margin.margin))
    blocks += [_looks(result), _settings(result)]
    return Section(TITLE, _lead(result), tuple(blocks), _warnings(result), _notes(result))


def _tests(result: CharterResult) -> dict[str, UnderTest]:
    if result.augmented:
        return {"Log-rank": result.logrank, "Augmented": result.augmented}
    return {"Log-rank": result.logrank}


def _endpoints(result: CharterResult) -> list[BoundarySettings]:
    settings = charter_of(result.plan)
    return [settings, settings.pfs] if settings.pfs else [settings]


def _has_futility(result: CharterResult) -> bool:
    return any(rules.has_futility for rules in _endpoints(result))


def _has_harm(result: CharterResult) -> bool:
    return charter_of(result.plan).sides == 2 or any(rules.harm_alpha for rules in _endpoints(result))


def _measures_error(result: CharterResult) -> bool:
    """Against a margin, arms that are alike should succeed."""
    return result.is_null and not any(rules.noninferiority_margin for rules in _endpoints(result))


def _lead(result: CharterResult) -> str:
    what = "one-sided type I error" if _measures_error(result) else "power"
    sentences = []
    for name, test in _tests(result).items():
        overall = test.overall
        power = chance(overall.power.value, 1)
        if overall.pfs_power:
            power += f" for survival and {chance(overall.pfs_power.value, 1)} for PFS"
        if _measures_error(result) and _has_futility(result):
            # Futility is non-binding, so this is the figure to hold to alpha.
            ignoring = overall.either_power_ignoring_futility or overall.power_ignoring_futility
            either = "for either " if overall.pfs_power else ""
            power += f" ({chance(ignoring.value, 1)} {either}if futility is ignored)"
        early = (
            f"; {percent(overall.early_efficacy.value)} stop early for efficacy"
            if len(result.looks) > 1
            else ""
        )
        sentences.append(
            f"the {name.lower()} test's {what} is {power}{early}, and a trial lasts "
            f"{duration(overall.years.value, 1)} and sees {as_text(overall.deaths.value, 'count')} deaths on average."
        )
    lead = f"In {result.trials:,} simulated trials {' In the same trials '.join(sentences)}"
    if result.augmented:
        formal = "augmented" if result.plan.test.formal == "augmented" else "log-rank"
        lead += f" The plan's formal test is the {formal} one."
    return f"{lead} {_effect(result)}".strip()


def _effect(result: CharterResult) -> str:
    """A power means nothing without it, and a scenario's need not be the charter's."""
    seen, planned = result.looks[-1].hazard_ratio, charter_of(result.plan).design_effect
    if result.is_null or np.isnan(seen):
        return ""
    sentence = f"These trials' hazard ratio for death is about {seen:.2f} at the last look"
    return f"{sentence}; the charter's design effect is {planned:g}." if planned else f"{sentence}."


def _warnings(result: CharterResult) -> tuple[str, ...]:
    warnings = []
    if result.short_of_deaths:
        warnings.append(
            f"In {_share(result.short_of_deaths)} of trials the target of deaths is never reached. Such a trial has "
            "its final analysis when follow-up ends, or at 'longest', and spends all its alpha then."
        )
        if result.ends_with_the_data:
            warnings[-1] += (
                " Resampled patients are followed no longer than they were in the data, so a trial that is still "
                "running understates the power. Resample a finished trial, or use the fitted model."
            )
    if result.augmented_not_made:
        warnings.append(
            f"In {_share(result.augmented_not_made)} of trials a look has too few events for the augmented test, "
            "which could not then be the formal one. Here the log-rank test stands in at that look. "
            "Use fewer covariates, or a later first look."
        )
    return tuple(warnings)


def _share(value: float) -> str:
    return percent(value) if value >= 0.001 else "under 0.1%"


def _notes(result: CharterResult) -> tuple[str, ...]:
    settings, plan = charter_of(result.plan), result.plan
    alpha = f"Each trial compares two arms from its start, at a one-sided alpha of {result.alpha:.4g}"
    if result.comparisons > 1 and settings.multiplicity == "bonferroni":
        alpha += f", its share among {result.comparisons} comparisons ('monitoring.comparisons')"
    notes = [f"{alpha}. {MONTE_CARLO_ERROR}"]
    if _has_futility(result):
        notes.append(
            "Futility is non-binding: no efficacy boundary takes credit for it. The board is taken to stop when a "
            "rule says so, except in the rows that say that futility is ignored."
        )
    if settings.pfs:
        notes.append(
            "Each look tests both endpoints. PFS times the looks until its final analysis, and survival from then "
            "on. When PFS crosses, the trial goes on for survival."
        )
    if result.augmented is None:
        notes.append(
            "With no covariates and no relapses to draw on, the augmented test is the log-rank test."
        )
    elif result.source is None:
        notes.append(
            "What the augmented test gains rests on how well the design's relapses foretell death. Resample an "
            "earlier trial to see what it gains in real patients."
        )
    if result.source is None and (plan.strata or plan.adjust or plan.test_covariates):
        notes.append(
            "A typed design has no strata or adjustment, and one covariate stands for any in the test."
        )
    return tuple(notes)


def _chart(result: CharterResult, reason: str, title: str) -> Chart:
    series, x = [], np.arange(float(len(result.looks)))
    for colour, (name, test) in enumerate(_tests(result).items()):
        y = 100 * np.cumsum([getattr(look, reason).value for look in test.looks])
        series.append(Series(name, x, y, "bars", colour))
    is_error = _measures_error(result) and reason != "futility"
    return Chart(
        title,
        "By the look at",
        "Per cent of trials",
        tuple(series),
        x_names=tuple(map(_look_name, result.looks)),
        y_range=None if is_error else (0, 100),
        guides=(Guide("y", 100 * result.alpha, "Alpha"),) if is_error else (),
    )


def _look_name(look: AverageLook) -> str:
    return f"{look.planned_events:,} {'PFS events' if look.timed_by == PFS else 'deaths'}"


def _overall(result: CharterResult) -> dict[str, Characteristics]:
    shown = {name: test.overall for name, test in _tests(result).items()}
    return shown | {"Difference": result.gain} if result.gain else shown


def _chances(result: CharterResult) -> Table:
    what = "Type I error" if _measures_error(result) else "Power"
    rows = {"power": what}
    if charter_of(result.plan).pfs:
        rows = {"power": f"{what}: survival", "pfs_power": f"{what}: PFS", "either_power": f"{what}: either"}
    if _has_futility(result):
        for field in ("power", "either_power"):
            if field in rows:
                rows[f"{field}_ignoring_futility"] = f"{rows[field]}, futility ignored"
    if len(result.looks) > 1:
        rows["early_efficacy"] = "Stops early for efficacy"
    if _has_futility(result):
        rows["futility"] = "Stops for futility"
    if _has_harm(result):
        rows["harm"] = "Crosses for harm"
    shown = _overall(result)
    cells = []
    for field, name in rows.items():
        chances = figure_cells(*(getattr(test.overall, field) for test in _tests(result).values()))
        difference = figure_cells(getattr(result.gain, field)) if result.gain else []
        cells.append((name, *map(chance_cell, chances), *difference))
    return Table("Chances", (Column("Figure"), *figure_columns(shown, "percent")), tuple(cells))


def _size(result: CharterResult) -> Table:
    columns = [Column("Test")]
    for title in ("Deaths", "Patients"):
        columns += [Column(title, "count"), Column("MC error", "0.0")]
    columns += figure_columns([f"Duration, {unit_name()}"], "0.00")
    rows = tuple(
        (name, *figure_cells(each.deaths, each.patients), *figure_cells(each.years, scale=time_value(1)))
        for name, each in _overall(result).items()
    )
    return Table("Expected at the stop", tuple(columns), rows)


def _by_look(result: CharterResult) -> Table:
    tests, has_pfs = _tests(result), charter_of(result.plan).pfs is not None
    rows = []
    for index, look in enumerate(result.looks):
        is_last = look is result.looks[-1]
        reasons = {"efficacy": "Efficacy on survival" if has_pfs else "Efficacy"}
        if has_pfs:
            reasons["pfs_efficacy"] = "PFS crosses (no stop)"
        if _has_futility(result) and not is_last:
            reasons["futility"] = "Futility"
        if _has_harm(result):
            reasons["harm"] = "Harm"
        if is_last or any(test.looks[index].not_significant.value for test in tests.values()):
            reasons["not_significant"] = "Not significant"
        for field, reason in reasons.items():
            figures = [getattr(test.looks[index], field) for test in tests.values()]
            rows.append((_look_name(look), reason, *figure_cells(*figures)))
    columns = Column("Look at"), Column("Reason"), *figure_columns(tests, "percent")
    return Table("Stopping at each look", columns, tuple(rows), "As shares of all trials.")


def _harm_margin(result: CharterResult, margin: float) -> Table:
    rows = tuple(
        (_look_name(look), *map(chance_cell, figure_cells(chances.harm_excluded)))
        for look, chances in zip(result.looks, result.logrank.looks, strict=True)
        if chances.harm_excluded
    )
    return Table(
        f"Meeting the threshold against a hazard ratio for death of {margin:g}",
        (Column("Look at"), *figure_columns(["Chance"], "percent")),
        rows,
        "By Cox's estimate under either test, had no trial stopped. Only the final look rules the margin out, and "
        "the margin stops no trial.",
    )


def _looks(result: CharterResult) -> Table:
    looks, settings = result.looks, charter_of(result.plan)
    table: dict[Column, Sequence[Cell]] = {
        Column("Look at"): [_look_name(look) for look in looks],
        Column("From the start, years", "0.00"): [look.years for look in looks],
        Column("Patients", "count"): [look.patients for look in looks],
        Column("Deaths", "count"): [look.deaths for look in looks],
    }
    if settings.pfs:
        table[Column("PFS events", "count")] = [look.pfs_events for look in looks]
    table[Column("Hazard ratio for death", "0.00")] = [look.hazard_ratio for look in looks]
    if any(look.made < 1 for look in looks):
        table[Column("Trials that make it", "percent")] = [look.made for look in looks]
    note = "Averages over the trials, had none stopped. The hazard ratio is Peto's, from the log-rank test."
    return Table("The looks", tuple(table), tuple(zip(*table.values(), strict=True)), note)


def _settings(result: CharterResult) -> Table:
    plan, charter = result.plan, charter_of(result.plan).to_dict()
    values: dict[str, object] = {
        "patients from": result.source or "a typed design",
        **result.design,
        "seed": plan.seed,
    }
    values |= flattened(
        {"monitoring": {key: each for key, each in charter.items() if key not in _FOR_THE_FORECAST}}
    )
    values |= {"test.formal": plan.test.formal, "test.relapses": plan.test.relapses}
    if result.source:
        values |= {"test.covariates": plan.test_covariates, "strata": plan.strata, "adjust": plan.adjust}
    return settings_table("Design and charter", values)
