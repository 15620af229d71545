"""What later follow-up should show: the imputed estimate beside the observed, why they differ, and its replays."""

from dataclasses import replace

from trialtool.blinding.presentation import Presentation
from trialtool.imputation.result import Imputation
from trialtool.replay import Replay
from trialtool.report.content import Block, Section
from trialtool.report.sections.effect_charts import imputed_chart, tipping_charts
from trialtool.report.sections.effect_difference import (
    difference_sentence,
    differences_of,
    living_chart,
    periods_forest,
)
from trialtool.report.sections.model import fit_warnings
from trialtool.report.sections.phrases import percent
from trialtool.report.sections.replay import meaning_of_later, ratios_table, replay_chart, replay_verdict
from trialtool.report.times import duration, time_number
from trialtool.results import Analysis
from trialtool.survival.estimates import NOT_ESTIMABLE, ratio_phrase
from trialtool.trial.arms import Contrast

_TITLE = "Later follow-up"


def later_section(shown: Presentation) -> Section:
    result = shown.result
    if not result.contrasts:
        return Section(_TITLE, "All patients are shown as one group, so no deaths are imputed.")
    lead, differences = later_sentences(result), differences_of(result)
    if not result.imputations:
        return Section(_TITLE, "\n".join(lead))
    blocks: list[Block] = [periods_forest(each) for each in differences]
    for each in differences:
        opening = f"{each.contrast}. " if len(result.contrasts) > 1 else ""
        lead.append(opening + difference_sentence(each))
    if differences and any(each.relapsed for each in differences[0].living.values()):
        blocks.append(living_chart(differences[0].living))
    blocks += [imputed_chart(shown, each) for each in result.imputations if each.curves]
    for contrast, tipping in (result.tipping or {}).items():
        blocks += tipping_charts(contrast, tipping)
    if shown.replay and (main := result.main_imputation):
        sentence, replayed = _replayed(shown.replay, result.contrasts, main.method)
        lead.append(sentence)
        blocks += replayed
    return Section(_TITLE, "\n".join(lead), tuple(blocks), fit_warnings(result))


def later_sentences(result: Analysis) -> list[str]:
    if not result.imputations:
        return [f"No deaths were imputed. {result.problem or ''}".strip()]
    main = result.main_imputation or result.imputations[0]
    lines = [_finding(main, contrast) for contrast in result.contrasts]
    if result.plan.preset == "published":
        return [
            *lines,
            "These are the methods as published, for comparison only: base no recommendation on them.",
        ]
    lines[-1] += " Imputation estimates a later result, and is not a second test."
    return lines


def _finding(imputation: Imputation, contrast: Contrast) -> str:
    years, finding = imputation.horizon, f"hazard ratio {ratio_phrase(imputation.log_hr[contrast])}"
    if not imputation.gives_hazard_ratio:
        gap, numbers = imputation.rmst_difference[contrast], NOT_ESTIMABLE
        if gap:
            numbers = f"{duration(gap.value)}, 95% CI {' to '.join(map(time_number, gap.interval))}"
        years, finding = imputation.rmst_time, f"difference in mean survival {numbers}"
    return f"{contrast}, with {imputation.title.lower()} imputation to {duration(years, 1)}: {finding}."


def _replayed(replay: Replay, contrasts: tuple[Contrast, ...], method: str) -> tuple[str, list[Block]]:
    verdicts = {each: verdict for each in contrasts if (verdict := replay_verdict(replay, each, method))}
    if not verdicts:
        return (
            "The trial was replayed at earlier cut-offs, but none of them gave an imputed ratio to judge.",
            [],
        )
    blocks: list[Block] = []
    for contrast in verdicts:
        followed = min(look.later[method][contrast].followed for look in replay.looks if method in look.later)
        note = (
            f"{meaning_of_later(replay)} The later ratio is an estimate too: as few as {percent(followed, 0)} of a "
            "replay's patients have yet died or been followed to its horizon."
        )
        chart = replay_chart(replay, contrast, [method])
        blocks.append(replace(chart, title=f"Imputation at earlier cut-offs, {contrast}", note=note))
        table = ratios_table(replay, contrast, [method])
        blocks.append(replace(table, title=f"Each replay, {contrast}", is_detail=True))
    return " ".join(["The trial was replayed at earlier cut-offs.", *verdicts.values()]), blocks
