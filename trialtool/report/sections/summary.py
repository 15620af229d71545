"""The first page: a board's questions, answered in plain sentences."""

from datetime import date

from trialtool.blinding.presentation import Presentation
from trialtool.imputation.result import Imputation
from trialtool.monitoring.forecast import QUANTILES, Forecast
from trialtool.monitoring.interim import Monitoring
from trialtool.report.content import NEUTRAL, Block, Column, Forest, Section, Table
from trialtool.report.sections.augmented import formal_estimate
from trialtool.report.sections.contact_lag import lag_warnings
from trialtool.report.sections.data import totals_sentence
from trialtool.report.sections.follow_up import follow_up_sentence
from trialtool.report.sections.harm_margin import harm_margin_sentences
from trialtool.report.sections.milestones import medians_sentence
from trialtool.report.sections.model import fit_warnings
from trialtool.report.sections.monitoring_phrases import (
    Subject,
    date_sentence,
    forecast_successes,
    monitoring_warnings,
    subjects,
)
from trialtool.report.sections.monitoring_verdicts import alerts, status_sentences, stopping_sentences
from trialtool.report.sections.phrases import chance, forest_row, p_value
from trialtool.report.sections.safety import concern_sentence, summary_lines
from trialtool.report.times import duration, time_number
from trialtool.results import Analysis
from trialtool.support.words import counted
from trialtool.survival.estimates import NOT_ESTIMABLE, ratio_phrase
from trialtool.survival.observed import Observed
from trialtool.trial.arms import Contrast
from trialtool.trial.cautions import patient_cautions
from trialtool.trial.endpoints import DEATH, PFS

_NO_EVENTS = "No adverse events were supplied, so this report cannot speak of them."
_NOMINAL = "(the 95% CI excludes 1, with no allowance for interim looks)"
_RESTS_ON_THE_MODEL = (
    "A chance from the joint model rests on its assumptions, and is no ground for stopping by itself: compare "
    "it with conditional power."
)


def summary_section(shown: Presentation) -> Section:
    """The answers that a board needs most come first, so that they stay on the first page."""
    result, monitoring = shown.result, shown.result.monitoring
    is_pooled, monitored = not result.contrasts, subjects(monitoring) if monitoring else []
    answers = {
        "How far along is the trial?" if is_pooled else "Is a boundary crossed?": _boundaries(shown),
        "What are the harms?" if is_pooled else "Is there a safety concern?": _safety(shown),
        "When will the trial end?": _dates(monitoring, is_crossed=bool(alerts(shown))),
        "Is it worth going on?": _chances(shown),
        "What is the estimate on stopping?": [
            sentence for each in monitored for sentence in stopping_sentences(shown, each)
        ],
        "Is harm to survival ruled out?": harm_margin_sentences(shown),
    }
    warnings = lag_warnings(result) + patient_cautions(result.cohort)
    if result.contrasts:
        answers["What do the deaths show?"] = _findings(result.observed, "survival")
        if pfs := result.endpoints.get(PFS):
            answers["What does progression-free survival show?"] = _findings(pfs, "progression-free survival")
        answers["What will later follow-up show?"] = _imputed(result)
        warnings += fit_warnings(result)
    if monitoring:
        warnings += monitoring_warnings(monitoring)
    rows = tuple(
        ("" if position else question, line)
        for question, lines in answers.items()
        for position, line in enumerate(lines)
    )
    blocks: list[Block] = [Table("In brief", (Column(""), Column("")), rows)]
    if result.contrasts:
        blocks.append(_forest(result))
    lead = f"{totals_sentence(result.cohort)} {follow_up_sentence(result.cohort)}"
    return Section("Summary", lead, tuple(blocks), warnings, alerts=alerts(shown), answers_first=True)


def _boundaries(shown: Presentation) -> list[str]:
    monitoring = shown.result.monitoring
    if monitoring is None:
        return ["This analysis has no stopping boundaries."] if shown.result.contrasts else []
    return [" ".join(status_sentences(shown, subject)) for subject in subjects(monitoring)]


def _safety(shown: Presentation) -> list[str]:
    lines = [
        *_harm_crossings(shown),
        *_excess_deaths(shown),
        concern_sentence(shown.safety),
        *(summary_lines(shown.safety) or [_NO_EVENTS]),
    ]
    return [line for line in lines if line]


def _harm_crossings(shown: Presentation) -> list[str]:
    """A harm boundary can be crossed while every 95% interval still includes no difference."""
    lines = []
    for subject in subjects(shown.result.monitoring) if shown.result.monitoring else ():
        for reading in subject.readings(shown):
            look = reading.progress.deciding
            if look and look.verdict == "harm":
                answer = "Yes"
                if shown.roles_hidden:
                    answer += f", if {reading.experimental} is the experimental arm"
                lines.append(f"{answer}: the harm boundary is crossed for {subject.label}.")
    return lines


def _excess_deaths(shown: Presentation) -> list[str]:
    """Where the observed hazard ratio's interval lies wholly against an arm that is, or may be, experimental."""
    lines = []
    for contrast, log_hr in shown.result.observed.log_hr.items():
        if log_hr is None or log_hr.interval[0] <= 0 <= log_hr.interval[1]:
            continue
        worse = contrast.arm if log_hr.value > 0 else contrast.reference
        if shown.roles_hidden:
            lines.append(
                f"Possibly, if {worse} is the experimental arm: its death rate is the higher {_NOMINAL}."
            )
        elif worse == contrast.arm:
            lines.append(
                f"Possibly: the death rate is higher on {worse} than on {contrast.reference} {_NOMINAL}."
            )
    return lines


def _dates(monitoring: Monitoring | None, is_crossed: bool) -> list[str]:
    """Of the next look and of the final analysis. Each comparison's and endpoint's own are under Monitoring."""
    if monitoring is None:
        return ["No target number of deaths is set, so no date is forecast."]
    running = [each for each in subjects(monitoring) if not each.progress.is_over]
    if not running:
        return ["The final analysis is due now, or has been made."]
    finals = [(each, forecast) for each in running if (forecast := each.progress.forecast)]
    if len(finals) < len(running):
        return ["No date can be forecast. The Monitoring section says why."]
    lines = []
    if looks := [(each, forecast) for each in running if (forecast := each.progress.next_forecast)]:
        subject, forecast = min(looks, key=lambda pair: _median_date(pair[1]))
        lines.append(date_sentence(f"The next look, at {_target(subject, forecast)},", forecast))
    subject, forecast = max(finals, key=lambda pair: _median_date(pair[1]))
    last = " (the last target to be reached)" if len(finals) > 1 else ""
    opening = "If the trial goes on, the" if is_crossed else "The"
    return [
        date_sentence(f"{opening} final analysis, at {_target(subject, forecast)}{last},", forecast),
        *lines,
    ]


def _median_date(forecast: Forecast) -> date:
    return forecast.dates[QUANTILES.index(0.5)] or date.max


def _target(subject: Subject, forecast: Forecast) -> str:
    target = f"{forecast.target:,} {subject.events}"
    return f"{target} for {subject.name}" if subject.name else target


def _chances(shown: Presentation) -> list[str]:
    """One measure: the predictive probability. The conditional powers are under Monitoring."""
    lines, is_modelled = [], False
    for subject in subjects(shown.result.monitoring) if shown.result.monitoring else ():
        readings, parts = subject.readings(shown), []
        successes = forecast_successes(readings)
        for position, reading in enumerate(readings):
            power = reading.progress.conditional_power
            if power is None or reading.progress.has_succeeded:
                continue
            part = chance(successes[position] if successes else power.averaged)
            if shown.roles_hidden:
                part += f" if {reading.experimental} is the experimental arm"
            if reading.progress.alpha == 0:
                part += ", supposing that the other endpoint succeeds"
            parts.append(part)
        if parts:
            is_modelled = is_modelled or bool(successes)
            basis = (
                "by the joint model of deaths and relapses" if successes else f"from the {subject.evidence}"
            )
            crossed = [each.experimental for each in readings if each.progress.has_succeeded]
            lines.append(
                f"{subject.prefix}The chance that the final analysis succeeds is {', and '.join(parts)} "
                f"(the predictive probability, {basis})."
                + "".join(f" If {arm} is the experimental arm, it has succeeded already." for arm in crossed)
            )
    if is_modelled:
        lines[-1] += f" {_RESTS_ON_THE_MODEL}"
    return lines


def _findings(observed: Observed, name: str) -> list[str]:
    return [*(_observed(observed, contrast) for contrast in observed.test), medians_sentence(observed, name)]


def _observed(observed: Observed, contrast: Contrast) -> str:
    test, noun = observed.test[contrast], "death" if observed.endpoint.name == DEATH else "event"
    formal, cox = formal_estimate(observed, contrast), ratio_phrase(observed.log_hr[contrast])
    ratio = f"{ratio_phrase(formal.log_hr)} by the formal, augmented log-rank test" if formal else cox
    sentence = (
        f"{contrast}: the hazard ratio for {observed.endpoint.name} is {ratio} "
        f"({counted(test.events, noun)}; {p_value((formal or test).p)}, with no allowance for interim looks)."
    )
    if formal:
        sentence += f" Cox's estimate is {cox}."
    if observed.changes_with_time(contrast):
        sentence += " The ratio seems to change with time, so read the curves too."
    return sentence


def _imputed(result: Analysis) -> list[str]:
    if not result.imputations:
        return [f"No deaths were imputed. {result.problem or ''}".strip()]
    main = next((each for each in result.imputations if each.gives_hazard_ratio), result.imputations[0])
    lines = [_imputed_finding(main, contrast) for contrast in result.contrasts]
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


def _forest(result: Analysis) -> Forest:
    rows = []
    for contrast in result.contrasts:
        name, colour = "observed", 0
        if formal := formal_estimate(result.observed, contrast):
            rows.append(forest_row(f"{contrast}, augmented (formal)", formal.log_hr, 0))
            name, colour = "Cox", NEUTRAL
        rows.append(forest_row(f"{contrast}, {name}", result.observed.log_hr[contrast], colour))
        rows += [
            forest_row(f"{contrast}, {each.title.lower()}", each.log_hr[contrast], NEUTRAL)
            for each in result.imputations
            if each.gives_hazard_ratio
        ]
    note = "Below 1, the arm named first has the lower risk of death; above 1, the arm named second."
    return Forest("Hazard ratio for death", "Hazard ratio, with 95% interval", tuple(rows), note=note)
