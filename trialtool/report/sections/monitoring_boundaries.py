"""The looks and their boundaries, as tables and a chart."""

import numpy as np
from scipy.special import ndtr

from trialtool.blinding.presentation import Reading
from trialtool.monitoring.boundaries import UNREACHABLE
from trialtool.monitoring.looks import Look
from trialtool.report.content import Cell, Chart, Column, Series, Table
from trialtool.report.sections.monitoring_phrases import Subject

_IF_PASSED = "Efficacy, if alpha is passed"
_COLOURS = {"Efficacy": 2, _IF_PASSED: 5, "Futility": 4, "Harm": 3}
_HIGHEST_DRAWN = 8.0


def look_name(number: int, look: Look) -> str:
    status = {"current": "this look", "earlier": "not recorded"}.get(look.status, look.status)
    if look.after_final:
        return f"After the final ({status})"
    return f"{'Final' if look.final else number} ({status})"


def crossed_cell(look: Look) -> Cell:
    if look.verdict == "efficacy" and look.margin:
        return "non-inferiority"
    return "none" if look.verdict in ("continue", "not significant") else look.verdict


def looks_table(subject: Subject, reading: Reading, suffix: str) -> Table:
    kinds = [kind for kind in _kinds(reading) if kind != _IF_PASSED]
    columns = (
        Column("Look"),
        Column("Cut-off", "date"),
        Column(subject.events.capitalize(), "count"),
        Column("Information", "percent"),
        Column(_z_title(reading), "0.000"),
        *(Column(f"{_kind_title(kind, reading)} boundary", "0.000") for kind in kinds),
        Column("One-sided p to cross", "p"),
        Column("Alpha spent", "p"),
        Column("Crossed"),
    )
    rows = tuple(
        (
            name,
            look.cutoff,
            look.deaths,
            look.information_fraction,
            _z_cell(reading, look, look.z),
            *(_z_cell(reading, look, _boundaries(reading, look)[kind]) for kind in kinds),
            look.nominal_p if look.can_stop else "none",
            "none" if look.alpha_spent == 0 else look.alpha_spent,
            crossed_cell(look),
        )
        for name, look in _named_looks(reading)
    )
    note = (
        f"{_direction(subject, reading)} Alpha spent is one-sided and cumulative. A planned look's boundaries "
        "move with the looks really made."
    )
    if reading.progress.holds_passed_alpha:
        note += " Once alpha is passed on, boundaries and spending are those of all the looks at the larger alpha."
    return Table(f"Looks{suffix}", columns, rows, note)


def scales_table(subject: Subject, reading: Reading, suffix: str) -> Table:
    """Of the present look and those to come."""
    progress, rows = reading.progress, list[tuple[Cell, ...]]()
    for number, look in enumerate(progress.looks, 1):
        if number <= (progress.position or 0):
            continue
        for kind, bound in _boundaries(reading, look).items():
            if bound is None or abs(bound) >= UNREACHABLE or (kind == "Futility" and look.final):
                continue
            ratio = progress.hazard_ratio_at(bound, look)
            if kind == "Futility" and look.futility_hazard_ratio:
                ratio = look.futility_hazard_ratio
            rows.append(
                (
                    look_name(number, look),
                    _kind_title(kind, reading),
                    look.deaths,
                    _z_cell(reading, look, bound),
                    float(ndtr(bound if kind == "Harm" else -bound)),
                    ratio**reading.sign if ratio else None,
                )
            )
    columns = (
        Column("Look"),
        Column("Boundary"),
        Column(subject.events.capitalize(), "count"),
        Column("z", "0.000"),
        Column("One-sided p", "p"),
        Column("Hazard ratio", "0.000"),
    )
    decides = "z decides"
    if progress.design and progress.design.futility_hazard_ratios:
        decides = "the ratio decides futility, and z the rest"
    note = (
        f"The hazard ratio is of {subject.contrast}. It matches z only roughly, by Schoenfeld's approximation: "
        f"{decides}. A p is for benefit, except at a boundary for harm."
    )
    return Table(f"Boundaries as z, p and hazard ratio{suffix}", columns, tuple(rows), note)


def boundary_chart(subject: Subject, reading: Reading, suffix: str) -> Chart:
    looks, series = reading.progress.looks, []
    events = np.array([look.deaths for look in looks], float)
    signs = np.array([reading.z_sign(look) for look in looks])
    for kind in _kinds(reading):
        heights = signs * np.array([_boundaries(reading, look)[kind] for look in looks], float)
        drawn = np.abs(heights) <= _HIGHEST_DRAWN
        if drawn.any():
            x, y, colour = events[drawn], heights[drawn], _COLOURS[kind]
            series += [
                Series(_kind_title(kind, reading), x, y, colour=colour, dashed=kind != "Efficacy"),
                Series("", x, y, "points", colour),
            ]
    seen = [(look.deaths, reading.z_sign(look) * look.z) for look in looks if look.z is not None]
    title = "Boundaries"
    if seen:
        x, y = np.array([(0, 0), *seen], dtype=float).T
        series += [Series("", x, y), Series("Observed", x[1:], y[1:], "points")]
        title = "Boundaries and the path so far"
    if (now := reading.progress.now) and now.presumed_z is not None:
        x, y = np.array([[now.deaths], [reading.z_sign(now) * now.presumed_z]])
        series.append(Series("With the living alive at the cut-off", x, y, "points", 1))
    note = f"{_direction(subject, reading)} Boundaries hold at the looks only; the lines join them."
    return Chart(f"{title}{suffix}", subject.events.capitalize(), _z_title(reading), tuple(series), note=note)


def _named_looks(reading: Reading) -> list[tuple[str, Look]]:
    progress, named = reading.progress, []
    for number, look in enumerate(progress.looks, 1):
        named.append((look_name(number, look), look))
        if progress.retest and progress.retest.deaths == look.deaths:
            named.append(("The same, with alpha passed on", progress.retest))
    return named


def _boundaries(reading: Reading, look: Look) -> dict[str, float | None]:
    may_get_more = look.status in ("current", "planned") and look.whole_boundary != look.efficacy_boundary
    return {
        "Efficacy": look.efficacy_boundary,
        _IF_PASSED: look.whole_boundary if may_get_more and not reading.progress.has_succeeded else None,
        "Futility": look.futility_boundary,
        "Harm": look.harm_boundary,
    }


def _kinds(reading: Reading) -> list[str]:
    """Of boundary, that any look has."""
    looks = reading.progress.looks
    return [kind for kind in _COLOURS if any(_boundaries(reading, look)[kind] is not None for look in looks)]


def _margin(reading: Reading) -> float | None:
    return reading.progress.design.margin if reading.progress.design else None


def _kind_title(kind: str, reading: Reading) -> str:
    return kind.replace("Efficacy", "Non-inferiority") if _margin(reading) else kind


def _z_title(reading: Reading) -> str:
    if _margin(reading):
        return "z against the margin"
    return "Augmented z" if reading.progress.is_augmented else "Log-rank z"


def _z_cell(reading: Reading, look: Look, z: float | None) -> Cell:
    if z is None:
        return None
    return "none" if abs(z) >= UNREACHABLE else reading.z_sign(look) * z


def _direction(subject: Subject, reading: Reading) -> str:
    assert subject.contrast is not None
    if margin := _margin(reading):
        return f"A z above 0 means that {reading.experimental} does better than the margin of {margin:g}."
    return f"A z above 0 favours {subject.contrast.arm}."
