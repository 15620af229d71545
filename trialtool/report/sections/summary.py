"""The first page: a board's questions, answered in plain sentences."""

from collections.abc import Sequence
from dataclasses import replace

from trialtool.monitoring.interim import Progress
from trialtool.report.content import NEUTRAL, Block, Column, Forest, ForestRow, Section, Table
from trialtool.report.sections.data import data_section
from trialtool.report.sections.follow_up import follow_up_sentence
from trialtool.report.sections.model import fit_warnings
from trialtool.report.sections.monitoring import date_sentence, monitoring_warnings, status_sentence
from trialtool.report.sections.phrases import METHOD_NAMES, against, p_value, ratio, ratio_phrase
from trialtool.results import Analysis


def summary_section(result: Analysis, labels: Sequence[str], both_ways: bool = False) -> Section:
    """`labels` name the monitored comparisons. With `both_ways` each ratio is also given the other way round."""
    answers = {"How long is the follow-up?": [follow_up_sentence(result.cohort)]}
    data = data_section(result.cohort)
    warnings = data.warnings
    if result.observed:
        answers["What do the observed deaths show?"] = _observed(result)
        answers["What does imputation add?"] = _imputed(result)
        warnings += fit_warnings(result)
    if result.monitoring:
        pairs = list(zip(labels, result.monitoring.progress, strict=True))
        names = [f"{label}. " * (len(pairs) > 1) for label in labels]
        question = "Is a boundary crossed?" if result.observed else "How far along is the trial?"
        answers[question] = [f"{label}: {status_sentence(each)}" for label, each in pairs]
        named = list(zip(names, result.monitoring.progress, strict=True))
        answers["Is it worth going on?"] = [
            name + _chances(each) for name, each in named if each.conditional_power
        ]
        answers["When will it end?"] = [
            name + date_sentence(each.forecast) for name, each in named if each.forecast
        ]
        warnings += monitoring_warnings(result.monitoring, labels)
    rows = tuple(
        ("" if position else question, line)
        for question, lines in answers.items()
        for position, line in enumerate(lines)
    )
    blocks: list[Block] = [Table("In brief", (Column(""), Column("")), rows)]
    if result.observed:
        blocks.append(_forest(result, both_ways))
    return Section("Summary", data.lead, tuple(blocks), warnings)


def _observed(result: Analysis) -> list[str]:
    return [
        f"{against(result.cohort.arms, index)}: the hazard ratio for death is {ratio_phrase(each.log_hr)} "
        f"(log-rank {p_value(each.logrank.p)}, two-sided, with no allowance for interim looks)."
        + " The ratio seems to change with time, so read the curves too."
        * bool(each.trend and each.trend.p < 0.05)
        for index, each in enumerate(result.observed)
    ]


def _imputed(result: Analysis) -> list[str]:
    if not result.imputations:
        return [f"No deaths were imputed. {result.problem or ''}".strip()]
    lines = []
    for index in range(len(result.observed)):
        for each in result.imputations:
            finding = f"hazard ratio {ratio_phrase(each.log_hr[index])}"
            if each.method == "mean":
                gap = each.rmst_difference[index]
                numbers = (
                    gap and f"{gap.value:z.2f} years, 95% CI {gap.interval[0]:z.2f} to {gap.interval[1]:z.2f}"
                )
                finding = f"difference in mean survival {numbers or 'not estimable'}"
            lines.append(
                f"{against(result.cohort.arms, index)}, with {METHOD_NAMES[each.method].lower()} imputation to "
                f"{each.rmst_time if each.method == 'mean' else each.horizon:.1f} years: {finding}."
            )
    if result.plan.preset == "published":
        return [
            *lines,
            "These are the methods as published, for comparison only: base no recommendation on them.",
        ]
    return [*lines[:-1], f"{lines[-1]} Imputation is supportive: the observed-data test is the formal one."]


def _chances(progress: Progress) -> str:
    power, ahead = progress.conditional_power, progress.forecast
    assert power is not None
    design = "" if power.design is None else f"{_chance(power.design)} under the design effect, "
    text = (
        f"The chance that the final analysis succeeds is {design}{_chance(power.trend)} if the current trend holds, "
        f"and {_chance(power.null)} with no effect from now on."
    )
    text += (
        f" Allowing for uncertainty about the effect, it is {_chance(power.averaged)} from the deaths alone"
    )
    if ahead and ahead.success is not None:
        text += f", and {_chance(ahead.success)} by the joint model, which uses the relapses too"
    return f"{text}."


def _chance(value: float) -> str:
    return "under 1%" if value < 0.01 else "over 99%" if value > 0.99 else f"{value:.0%}"


def _forest(result: Analysis, both_ways: bool) -> Forest:
    arms = result.cohort.arms
    directions = [(against(arms, index), index, 1) for index in range(len(result.observed))]
    if both_ways:
        directions.append((against(arms[::-1], 0), 0, -1))
    rows = []
    for name, index, sign in directions:
        estimates = {"observed": result.observed[index].log_hr}
        estimates |= {
            METHOD_NAMES[each.method].lower(): each.log_hr[index]
            for each in result.imputations
            if each.method != "mean"
        }
        for kind, estimate in estimates.items():
            value, low, high = ratio(estimate and replace(estimate, value=sign * estimate.value)) or (
                None,
                None,
                None,
            )
            rows.append(ForestRow(f"{name}, {kind}", value, low, high, 0 if kind == "observed" else NEUTRAL))
    note = "Below 1, the arm named first has the lower risk of death."
    note += " Each ratio is given both ways round, since either arm may be the control." * both_ways
    return Forest("Hazard ratio for death", "Hazard ratio, with 95% interval", tuple(rows), note=note)
