"""The first page: a board's questions, answered in plain sentences."""

from trialtool.blinding.presentation import Presentation
from trialtool.imputation.result import Imputation
from trialtool.monitoring.interim import Monitoring
from trialtool.monitoring.progress import ConditionalPower, Progress
from trialtool.report.content import NEUTRAL, Block, Column, Forest, Section, Table
from trialtool.report.sections.augmented import augmented_sentence
from trialtool.report.sections.contact_lag import lag_warnings
from trialtool.report.sections.data import totals_sentence
from trialtool.report.sections.effect_difference import QUESTION, difference_sentence, differences_of
from trialtool.report.sections.final_ratio import final_ratio_sentences
from trialtool.report.sections.follow_up import follow_up_sentence
from trialtool.report.sections.harm_margin import harm_margin_sentences
from trialtool.report.sections.milestones import medians_sentence
from trialtool.report.sections.model import fit_warnings
from trialtool.report.sections.monitoring_phrases import (
    date_sentences,
    forecast_successes,
    monitoring_warnings,
    subjects,
    supposing,
)
from trialtool.report.sections.monitoring_verdicts import alerts, status_sentences, stopping_sentences
from trialtool.report.sections.phrases import chance, forest_row, p_value
from trialtool.report.sections.safety import summary_lines
from trialtool.report.times import duration, time_number
from trialtool.results import Analysis
from trialtool.survival.estimates import NOT_ESTIMABLE, ratio_phrase
from trialtool.survival.observed import Observed
from trialtool.trial.arms import Contrast
from trialtool.trial.cautions import cohort_notes
from trialtool.trial.endpoints import PFS


def summary_section(shown: Presentation) -> Section:
    result = shown.result
    answers = {"How long is the follow-up?": [follow_up_sentence(result.cohort)]}
    warnings = lag_warnings(result) + cohort_notes(result.cohort)
    if result.contrasts:
        answers["What do the observed deaths show?"] = _findings(result.observed, "survival")
        augmented = (augmented_sentence(result.cohort, result.observed, each) for each in result.contrasts)
        answers["What does the augmented test add?"] = [sentence for sentence in augmented if sentence]
        if pfs := result.endpoints.get(PFS):
            answers["What does progression-free survival show?"] = _findings(pfs, "progression-free survival")
        answers["What will later follow-up show?"] = _imputed(result)
        answers[QUESTION] = [
            f"{each.contrast}. {difference_sentence(each)}" for each in differences_of(result)
        ]
        warnings += fit_warnings(result)
    if result.monitoring:
        answers |= _monitoring(shown, result.monitoring)
        warnings += monitoring_warnings(result.monitoring)
    answers["What are the harms?"] = summary_lines(shown.safety)
    rows = tuple(
        ("" if position else question, line)
        for question, lines in answers.items()
        for position, line in enumerate(lines)
    )
    blocks: list[Block] = [Table("In brief", (Column(""), Column("")), rows)]
    if result.contrasts:
        blocks.append(_forest(result))
    return Section("Summary", totals_sentence(result.cohort), tuple(blocks), warnings, alerts=alerts(shown))


def _findings(observed: Observed, name: str) -> list[str]:
    return [*(_observed(observed, contrast) for contrast in observed.test), medians_sentence(observed, name)]


def _observed(observed: Observed, contrast: Contrast) -> str:
    sentence = (
        f"{contrast}: the hazard ratio for {observed.endpoint.name} is {ratio_phrase(observed.log_hr[contrast])} "
        f"(log-rank {p_value(observed.test[contrast].p)}, two-sided, with no allowance for interim looks)."
    )
    if observed.changes_with_time(contrast):
        sentence += " The ratio seems to change with time, so read the curves too."
    return sentence


def _imputed(result: Analysis) -> list[str]:
    if not result.imputations:
        return [f"No deaths were imputed. {result.problem or ''}".strip()]
    lines = [_imputed_finding(each, contrast) for contrast in result.contrasts for each in result.imputations]
    if result.plan.preset == "published":
        return [
            *lines,
            "These are the methods as published, for comparison only: base no recommendation on them.",
        ]
    lines[-1] += " Imputation estimates a later result, and is not a second test."
    return [*lines, result.problem] if result.problem else lines


def _imputed_finding(imputation: Imputation, contrast: Contrast) -> str:
    years, finding = imputation.horizon, f"hazard ratio {ratio_phrase(imputation.log_hr[contrast])}"
    if not imputation.gives_hazard_ratio:
        gap, numbers = imputation.rmst_difference[contrast], NOT_ESTIMABLE
        if gap:
            numbers = f"{duration(gap.value)}, 95% CI {' to '.join(map(time_number, gap.interval))}"
        years, finding = imputation.rmst_time, f"difference in mean survival {numbers}"
    return f"{contrast}, with {imputation.title.lower()} imputation to {duration(years, 1)}: {finding}."


def _monitoring(shown: Presentation, monitoring: Monitoring) -> dict[str, list[str]]:
    status, estimates, chances, dates = list[str](), list[str](), list[str](), list[str]()
    for subject in subjects(monitoring):
        status += status_sentences(shown, subject)
        estimates += stopping_sentences(shown, subject)
        readings = subject.readings(shown)
        successes = forecast_successes(readings)
        for position, reading in enumerate(readings):
            power = reading.progress.conditional_power
            if power and not reading.progress.has_succeeded:
                opening = f"{supposing(reading)}, the" if shown.roles_hidden else "The"
                text = _chances(
                    reading.progress, power, successes[position] if successes else None, subject.events
                )
                chances.append(f"{subject.prefix}{opening} {text}.")
        if not all(reading.progress.has_succeeded for reading in readings):
            chances += final_ratio_sentences(subject.progress.forecast, f"{subject.label}. ")
        dates += date_sentences(subject)
    question = "How far along is the trial?" if monitoring.pooled else "Is a boundary crossed?"
    return {
        question: status,
        "What is the estimate on stopping?": estimates,
        "Is harm to survival ruled out?": harm_margin_sentences(shown),
        "Is it worth going on?": chances,
        "When will it end?": dates,
    }


def _chances(progress: Progress, power: ConditionalPower, success: float | None, events: str) -> str:
    design = "" if power.design is None else f"{chance(power.design)} under the design effect, "
    goal = (
        "of crossing at a look still to come" if progress.next_events else "that the final analysis succeeds"
    )
    if progress.alpha == 0:
        goal += ", once alpha is passed on,"
    null = "an effect at the margin" if progress.design and progress.design.margin else "no effect"
    final = "the chance at the final look" if progress.next_events else "it"
    text = (
        f"chance {goal} is {design}{chance(power.trend)} if the current trend holds, "
        f"and {chance(power.null)} with {null} from now on. Allowing for uncertainty about the effect, {final} is "
        f"{chance(power.averaged)} from the {events} alone"
    )
    if success is not None:
        text += f", and {chance(success)} by the joint model, which uses the relapses too"
    return text


def _forest(result: Analysis) -> Forest:
    rows = []
    for contrast in result.contrasts:
        rows.append(forest_row(f"{contrast}, observed", result.observed.log_hr[contrast], 0))
        rows += [
            forest_row(f"{contrast}, {each.title.lower()}", each.log_hr[contrast], NEUTRAL)
            for each in result.imputations
            if each.gives_hazard_ratio
        ]
    note = "Below 1, the arm named first has the lower risk of death; above 1, the arm named second."
    return Forest("Hazard ratio for death", "Hazard ratio, with 95% interval", tuple(rows), note=note)
