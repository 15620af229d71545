"""Whether harm on survival is ruled out: the sentences and tables that the Summary and Monitoring share."""

import math

from trialtool.blinding.presentation import Presentation, Reading
from trialtool.monitoring.harm_margin import HarmMargin, MarginLook, harm_margin
from trialtool.report.content import Block, Cell, Column, Table
from trialtool.report.sections.monitoring_boundaries import look_name
from trialtool.report.sections.monitoring_phrases import if_experimental, supposing
from trialtool.report.sections.phrases import chance, chance_cell, percent
from trialtool.settings.harm_margin import HarmMarginSettings
from trialtool.trial.arms import Contrast


def harm_margin_sentences(shown: Presentation) -> list[str]:
    sentences = []
    for settings, contrast, reading, found in _assessed(shown):
        if found.now:
            finding = _finding(settings, reading, found.now, found.predictive_probability)
            sentences.append(f"{contrast}{if_experimental(shown, reading)}: {finding}")
    return sentences


def harm_margin_in_brief(shown: Presentation) -> list[str]:
    """Where there are two readings, it leaves their numbers to the Monitoring section."""
    if not shown.roles_hidden:
        return harm_margin_sentences(shown)
    return [
        f"{supposing(reading)}, {_verdict(settings, found.now)}."
        for settings, _, reading, found in _assessed(shown)
        if found.now
    ]


def harm_margin_tables(shown: Presentation) -> list[Block]:
    return [
        _table(settings, reading, found, f"{contrast}{if_experimental(shown, reading)}")
        for settings, contrast, reading, found in _assessed(shown)
    ]


def _assessed(shown: Presentation) -> list[tuple[HarmMarginSettings, Contrast, Reading, HarmMargin]]:
    monitoring = shown.result.monitoring
    settings = monitoring.settings.harm_margin if monitoring else None
    if settings is None:
        return []
    return [
        (settings, contrast, reading, harm_margin(reading.progress, settings))
        for contrast in shown.result.contrasts
        for reading in shown.readings(contrast)
    ]


def _better_side(reading: Reading) -> str:
    return "below" if reading.sign > 0 else "above"


def _verdict(settings: HarmMarginSettings, now: MarginLook) -> str:
    harm = f"a {percent(settings.margin - 1, 0)} rise in the hazard of death"
    if now.log_hr is None:
        return f"there is no hazard ratio yet, so nothing is known about {harm}"
    if now.excluded is None:
        return f"there is no verdict on {harm}, since the two readings of follow-up disagree"
    if now.look.final:
        return f"at the final analysis, {harm} is {'' if now.excluded else 'not '}ruled out"
    return f"the interim threshold against {harm} is {'' if now.excluded else 'not '}met"


def _finding(
    settings: HarmMarginSettings, reading: Reading, now: MarginLook, predictive: float | None
) -> str:
    if now.log_hr is None or now.excluded is None:
        return f"{_verdict(settings, now)}."
    ratio = "Cox's hazard ratio" if now.look.is_augmented else "hazard ratio"
    numbers = (
        f"{ratio} {math.exp(reading.sign * now.log_hr):.3f}; it must be {_better_side(reading)} "
        f"{now.threshold**reading.sign:.3f}"
    )
    text = f"{_verdict(settings, now)} ({numbers})."
    if now.look.final:
        return text
    if now.excluded:
        text += f" A treatment that harmful would meet it with a chance of {chance(now.false_positive)}."
    if predictive is not None:
        text += f" The chance of ruling that harm out at the final analysis is {chance(predictive)}."
    return text


def _table(settings: HarmMarginSettings, reading: Reading, found: HarmMargin, subject: str) -> Table:
    rows: list[tuple[Cell, ...]] = []
    for number, each in enumerate(found.looks, 1):
        look, ratio, met = each.look, None, None
        if each.log_hr is not None:
            ratio = math.exp(reading.sign * each.log_hr)
            met = {True: "yes", False: "no", None: "withheld"}[each.excluded]
        chances = map(chance_cell, (each.false_positive, each.chance_if_plausible))
        rows.append(
            (look_name(number, look), look.deaths, ratio, each.threshold**reading.sign, *chances, met)
        )
    columns = (
        Column("Look"),
        Column("Deaths", "count"),
        Column("Hazard ratio", "0.000"),
        Column("Threshold", "0.000"),
        Column("False-positive chance", "percent"),
        Column("Power", "percent"),
        Column("Met"),
    )
    note = (
        f"A ratio {_better_side(reading)} the threshold meets it. The false-positive chance is of meeting it at that "
        f"look if the true ratio is the margin, {settings.margin**reading.sign:.3g}, and the power if it is the "
        f"plausible {settings.plausible**reading.sign:.3g}. Only the final look rules the margin out, at a one-sided "
        f"{settings.alpha:g}. This uses Cox's estimate, from deaths alone, and spends none of the alpha for "
        "efficacy (Fleming, Hampson et al. 2024)."
    )
    return Table(f"Ruling out harm on survival: {subject}", columns, tuple(rows), note)
