"""The first page: a board's questions, answered in plain sentences."""

from datetime import date

from trialtool.blinding.presentation import Presentation
from trialtool.monitoring.forecast import QUANTILES, Forecast
from trialtool.monitoring.interim import Monitoring
from trialtool.report.catalogue import is_chosen
from trialtool.report.content import NEUTRAL, Block, Column, Forest, Section, Table
from trialtool.report.sections.augmented import formal_estimate
from trialtool.report.sections.contact_lag import lag_warnings
from trialtool.report.sections.data import totals_sentence
from trialtool.report.sections.follow_up import follow_up_sentence
from trialtool.report.sections.harm_margin import harm_margin_in_brief
from trialtool.report.sections.later import later_sentences
from trialtool.report.sections.milestones import medians_sentence
from trialtool.report.sections.model import fit_warnings
from trialtool.report.sections.monitoring_phrases import (
    Subject,
    date_sentence,
    forecast_successes,
    monitoring_warnings,
    subjects,
)
from trialtool.report.sections.monitoring_record import amendments_table
from trialtool.report.sections.monitoring_verdicts import alerts, status_in_brief, stopping_sentences
from trialtool.report.sections.phrases import chance, forest_row, listed, p_value
from trialtool.report.sections.safety_findings import Screen, screen_of_harms, summary_lines
from trialtool.results import Analysis
from trialtool.summaries.adverse_events import event_tables
from trialtool.support.words import counted
from trialtool.survival.estimates import ratio_phrase
from trialtool.survival.observed import Observed
from trialtool.trial.arms import Contrast
from trialtool.trial.cautions import patient_cautions
from trialtool.trial.endpoints import DEATH, PFS

# The first line of each of these answers can be read alone.
_CROSSED, _CONCERN, _END = "Is a boundary crossed?", "Is there a safety concern?", "When will the trial end?"
_NO_EVENTS = "No adverse events were supplied, so this report cannot speak of them."
_NOMINAL = "(the 95% CI excludes 1, with no allowance for interim looks)"
_BY_THE_MODEL = "by the joint model of deaths and relapses"
_RESTS_ON_THE_MODEL = (
    "A chance from the joint model rests on its assumptions, and is no ground for stopping by itself"
)


def summary_section(shown: Presentation) -> Section:
    """The answers that a board needs most come first, so that they stay on the first page."""
    result, monitoring, settings = shown.result, shown.result.monitoring, shown.result.plan.report
    is_pooled, monitored, crossings = not result.contrasts, _monitored(shown), alerts(shown)
    statuses = [status_in_brief(shown, subject) for subject in monitored]
    harms, screen = _adverse_events(shown)
    if is_pooled:
        answers = {"How far along is the trial?": statuses, "What are the harms?": harms}
    else:
        answers = {_CROSSED: [_crossing(shown), *statuses], _CONCERN: [*_concerns(shown, screen), *harms]}
    answers |= {
        _END: _dates(monitoring, is_crossed=bool(crossings)),
        "Is it worth going on?": _chances(shown),
        "What is the estimate on stopping?": _on_stopping(shown),
        "Is harm to survival ruled out?": harm_margin_in_brief(shown),
    }
    warnings = lag_warnings(result) + patient_cautions(result.cohort)
    if result.contrasts:
        answers["What do the deaths show?"] = _findings(
            result.observed, "survival", is_chosen("effect", settings)
        )
        if pfs := result.endpoints.get(PFS):
            findings = _findings(pfs, "progression-free survival", is_chosen("pfs", settings))
            answers["What does progression-free survival show?"] = findings
        answers["What will later follow-up show?"] = _imputed(result)
        warnings += fit_warnings(result)
    rows = tuple(
        ("" if position else question, line)
        for question, lines in answers.items()
        for position, line in enumerate(lines)
    )
    bold_rows = tuple(index for index, row in enumerate(rows) if row[0] in (_CROSSED, _CONCERN, _END))
    blocks: list[Block] = [Table("In brief", (Column(""), Column("")), rows, bold_rows=bold_rows)]
    if result.contrasts:
        blocks.append(_forest(result))
    if monitoring and is_chosen("monitoring", settings):
        warnings += monitoring_warnings(monitoring, amendments_in="The Monitoring section")
    elif monitoring:  # no choice of sections hides an amendment
        warnings += monitoring_warnings(monitoring)
        blocks += amendments_table(monitoring)
    lead = f"{totals_sentence(result.cohort)} {follow_up_sentence(result.cohort)}"
    if monitoring and monitoring.dropped:
        lead += f" No longer analysed: {listed([arm.name for arm in monitoring.dropped])}."
    return Section("Summary", lead, tuple(blocks), warnings, alerts=crossings, answers_first=True)


def _monitored(shown: Presentation) -> list[Subject]:
    return subjects(shown.result.monitoring) if shown.result.monitoring else []


def _on_stopping(shown: Presentation) -> list[str]:
    """With two endpoints under two readings there is no room, and Monitoring's tables give the estimates."""
    monitored = _monitored(shown)
    if shown.roles_hidden and len(monitored) > 1:
        return []
    return [sentence for each in monitored for sentence in stopping_sentences(shown, each)]


def _crossing(shown: Presentation) -> str:
    """One answer for all comparisons and endpoints."""
    if shown.result.monitoring is None:
        return "This analysis has no stopping boundaries."
    verdicts = [
        (reading.experimental, reading.progress.deciding.verdict if reading.progress.deciding else None)
        for subject in _monitored(shown)
        for reading in subject.readings(shown)
    ]
    crossed = {arm for arm, verdict in verdicts if verdict in ("efficacy", "harm", "futility")}
    if shown.roles_hidden and len(crossed) == 1:
        return f"Yes, if {crossed.pop()} is the experimental arm."
    if crossed:
        return "Yes."
    return (
        "No." if all(verdict in ("continue", "not significant") for _, verdict in verdicts) else "No verdict."
    )


def _concerns(shown: Presentation, screen: Screen | None) -> list[str]:
    lines, deaths = _harm_crossings(shown), _excess_deaths(shown)
    if not lines and (deaths or (screen and screen.finds_excess)):
        lines.append("Possibly.")
    elif not lines:
        lines.append("No clear signal." if screen else "Not known.")
    lines += deaths
    if screen:
        lines.append(screen.sentence)
    return lines


def _adverse_events(shown: Presentation) -> tuple[list[str], Screen | None]:
    data = shown.safety
    if (events := data.safety.events) is None:
        return [_NO_EVENTS], None
    tables = event_tables(data.cohort, data.safety)
    return summary_lines(data, tables, events), screen_of_harms(tables.overview, events)


def _harm_crossings(shown: Presentation) -> list[str]:
    """A harm boundary can be crossed while every 95% interval still includes no difference."""
    lines = []
    for subject in _monitored(shown):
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
                f"The death rate is higher on {worse} {_NOMINAL}: a concern if it is the experimental arm."
            )
        elif worse == contrast.arm:
            lines.append(f"The death rate is higher on {worse} than on {contrast.reference} {_NOMINAL}.")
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
        return ["No date can be forecast."]  # one of the warnings says why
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
    lines, bases = [], []
    for subject in _monitored(shown):
        readings, parts = subject.readings(shown), list[str]()
        successes = forecast_successes(readings)
        for position, reading in enumerate(readings):
            power = reading.progress.conditional_power
            if power is None or reading.progress.has_succeeded:
                continue
            part = chance(successes[position] if successes else power.averaged)
            if shown.roles_hidden:
                part += f" if {reading.experimental} is" + ("" if parts else " the experimental arm")
            if reading.progress.alpha == 0:
                part += ", supposing that the other endpoint succeeds"
            parts.append(part)
        if parts:
            bases.append(_BY_THE_MODEL if successes else f"from the {subject.evidence}")
            crossed = [each.experimental for each in readings if each.progress.has_succeeded]
            lines.append(
                f"{subject.prefix}The chance that the final analysis succeeds is {', and '.join(parts)}."
                + "".join(f" If {arm} is the experimental arm, it has succeeded already." for arm in crossed)
            )
    if len(set(bases)) == 1:
        lines[-1] += (
            f" {'Each chance' if len(lines) > 1 else 'This'} is the predictive probability, {bases[0]}."
        )
    else:
        lines = [
            f"{line} This is the predictive probability, {basis}."
            for line, basis in zip(lines, bases, strict=True)
        ]
    if _BY_THE_MODEL in bases:
        has_powers = is_chosen("monitoring", shown.result.plan.report)
        lines[-1] += f" {_RESTS_ON_THE_MODEL}{': compare it with conditional power' if has_powers else ''}."
    return lines


def _findings(observed: Observed, name: str, has_curves: bool) -> list[str]:
    ratios = [_observed(observed, contrast, has_curves) for contrast in observed.test]
    return [*ratios, medians_sentence(observed, name)]


def _observed(observed: Observed, contrast: Contrast, has_curves: bool) -> str:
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
        advice = ", so read the curves too" if has_curves else ""
        sentence += f" The ratio seems to change with time{advice}."
    return sentence


def _imputed(result: Analysis) -> list[str]:
    lines = later_sentences(result)
    return [*lines, result.problem] if result.imputations and result.problem else lines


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
