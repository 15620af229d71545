"""Whether a boundary is crossed, in the words that the Summary, the Monitoring sheet and the window share."""

import math
from dataclasses import replace

from trialtool.blinding.presentation import Presentation, Reading
from trialtool.monitoring.looks import Look
from trialtool.monitoring.progress import AfterStopping, Progress
from trialtool.report.sections.monitoring_phrases import Subject, if_experimental, subjects, supposing
from trialtool.report.sections.phrases import p_value, percent

_UNRECORDED = "the final analysis is past, and its result is not recorded."


def alerts(shown: Presentation) -> tuple[str, ...]:
    """A line for each boundary that stands crossed."""
    if shown.result.monitoring is None:
        return ()
    lines = []
    for subject in subjects(shown.result.monitoring):
        for reading in subject.readings(shown):
            look = reading.progress.deciding
            if look is None or look.verdict not in ("efficacy", "harm", "futility", "withheld"):
                continue
            name = _boundary_name(look).capitalize()
            finding = f"{name} boundary crossed{_when(reading.progress, look)}"
            if look.verdict == "withheld":
                finding = "No verdict, since two readings of follow-up disagree"
            if shown.roles_hidden:  # "Arm B against Arm A" would read as a finding for Arm B
                lines.append(f"{finding}{subject.suffix}{if_experimental(shown, reading)}.")
            else:
                lines.append(f"{finding}: {subject.label}.")
    return tuple(lines)


def status_paragraph(shown: Presentation, subject: Subject) -> str:
    contrast, now = subject.contrast, subject.progress.now
    share = _share(subject)
    if contrast is None or now is None:
        return f"{subject.label}: {share}."
    if now.z is None:
        return f"{subject.label}: {share}. This look has no test statistic, and so no verdict."
    readings = subject.readings(shown)
    if not shown.roles_hidden:
        return f"{subject.label}: at {share}, {_verdict(readings[0], with_z=True)}"
    opening = f"{subject.label}: {share}."
    if not now.margin:
        opening = (
            f"{subject.label}: at {share}, {_statistic(now)} = {now.z:z.2f}. "
            f"A z above 0 favours {contrast.arm}, and one below 0 favours {contrast.reference}."
        )
    return " ".join([opening, *(f"{supposing(each)}, {_verdict(each, with_z=False)}" for each in readings)])


def status_in_brief(shown: Presentation, subject: Subject) -> str:
    """Where there are two readings, it leaves z and the boundaries to the Monitoring section."""
    now = subject.progress.now
    if not shown.roles_hidden or now is None or now.z is None:
        return status_paragraph(shown, subject)
    findings = {supposing(each): _finding_in_brief(each.progress) for each in subject.readings(shown)}
    if len(alike := set(findings.values())) == 1:
        findings = {"Whichever is the experimental arm": alike.pop()}
    sentences = [f"{opening}, {finding}" for opening, finding in findings.items()]
    sentences[1:] = [each.replace(" is the experimental arm,", " is,", 1) for each in sentences[1:]]
    return " ".join([f"{subject.prefix}At {_share(subject)}.", *sentences])


def _share(subject: Subject) -> str:
    progress = subject.progress
    events = progress.now.deaths if progress.now else progress.deaths
    share = percent(events / progress.target, 0)
    return f"{events:,} of {progress.target:,} {subject.events} ({share} of the information)"


def stopping_sentences(shown: Presentation, subject: Subject) -> list[str]:
    sentences = []
    for reading in subject.readings(shown):
        if stopped := reading.progress.after_stopping:
            ratio, lower, upper = stopped_ratios(reading, stopped)
            opening = subject.label + if_experimental(shown, reading)
            look = reading.progress.deciding
            against = " against the margin" if look and look.margin else ""
            sentences.append(
                f"{opening}: allowing for the looks, the hazard ratio is {ratio:.2f}, {100 * stopped.level:.4g}% CI "
                f"{lower:.2f} to {upper:.2f} (one-sided {p_value(stopped.p)}{against})."
            )
    return sentences


def stopped_ratios(reading: Reading, stopped: AfterStopping) -> tuple[float, float, float]:
    """The estimate and its limits, in the direction in which the contrast is shown."""
    lower, upper = sorted(limit**reading.sign for limit in (stopped.lower, stopped.upper))
    return stopped.hazard_ratio**reading.sign, lower, upper


def _verdict(reading: Reading, with_z: bool) -> str:
    progress = reading.progress
    look = progress.deciding
    if look is None or look.verdict is None or look.z is None:
        return _UNRECORDED
    if look.verdict == "withheld" and look.presumed:
        return _no_verdict(reading, replace(look, presumed_z=None), look.presumed)
    details = [_needed(reading, look)]
    if with_z or _when(progress, look) or look.margin:
        details.insert(0, f"{_statistic(look)} = {reading.z_sign(look) * look.z:z.2f}")
    if look.alpha_passed:
        details.append("with alpha passed on by the other endpoint")
    return f"{_finding(progress, look)} ({'; '.join(details)}).{_earlier_crossing(progress, look)}"


def _finding_in_brief(progress: Progress) -> str:
    look = progress.deciding
    if look is None or look.verdict is None or look.z is None:
        return _UNRECORDED
    if look.verdict == "withheld":
        return "there is no verdict, since two readings of follow-up disagree."
    return f"{_finding(progress, look)}.{_earlier_crossing(progress, look)}"


def _finding(progress: Progress, look: Look) -> str:
    when = _when(progress, look)
    if look.verdict == "continue":
        return "no boundary is crossed"
    if look.verdict == "not significant":
        return f"the final analysis {'did' if when else 'does'} not cross the {_efficacy_name(look)} boundary"
    name = "non-binding futility" if look.verdict == "futility" else _boundary_name(look)
    return f"the {name} boundary {'was' if when else 'is'} crossed{when}"


def _no_verdict(reading: Reading, as_recorded: Look, presumed: Look) -> str:
    def outcome(look: Look) -> str:
        name = (
            "no" if look.verdict in ("continue", "not significant", None) else f"the {_boundary_name(look)}"
        )
        return f"{_statistic(look)} = {reading.z_sign(look) * (look.z or 0):z.2f} would cross {name} boundary"

    return (
        f"there is no verdict. With the living censored at their last contact, {outcome(as_recorded)}. With them "
        f"taken to be alive at the cut-off, {outcome(presumed)}."
    )


def _needed(reading: Reading, look: Look) -> str:
    """The boundary that was crossed or, if none was, that for efficacy."""
    sign = reading.z_sign(look)
    better, worse = ("more", "less") if sign > 0 else ("less", "more")
    if look.verdict == "futility" and look.futility_hazard_ratio and look.log_hr is not None:
        beyond = "more" if reading.sign > 0 else "less"
        ratio, limit = math.exp(reading.sign * look.log_hr), look.futility_hazard_ratio**reading.sign
        return f"the hazard ratio is {ratio:.2f}, and futility is {limit:.2f} or {beyond}"
    if look.verdict == "futility" and look.futility_boundary is not None:
        return f"futility is a z of {sign * look.futility_boundary:z.2f} or {worse}"
    if look.verdict == "harm" and look.harm_boundary is not None:
        return f"harm is a z of {sign * look.harm_boundary:z.2f} or {worse}"
    if look.can_stop and look.efficacy_boundary:
        return f"{_efficacy_name(look)} needs a z of {sign * look.efficacy_boundary:.2f} or {better}"
    if reading.progress.alpha == 0:
        return "it has no alpha until the other endpoint crosses"
    return "this look has no efficacy test"


def _earlier_crossing(progress: Progress, deciding: Look) -> str:
    crossed = [
        look
        for look in progress.tests
        if look.verdict in ("harm", "futility") and look.verdict != deciding.verdict
    ]
    if not crossed:
        return ""
    return f" The {crossed[-1].verdict} boundary was crossed{_when(progress, crossed[-1])}."


def _when(progress: Progress, look: Look) -> str:
    """Nothing for the present look."""
    if progress.now and look.deaths == progress.now.deaths:
        return ""
    name = "the final analysis" if look.final else f"look {progress.number_of(look)}"
    return f" at {name}, on {look.cutoff}" if look.cutoff else f" at {name}"


def _statistic(look: Look) -> str:
    if look.margin:
        return f"z against a margin of {look.margin:g}"
    return "augmented log-rank z" if look.is_augmented else "log-rank z"


def _efficacy_name(look: Look) -> str:
    return "non-inferiority" if look.margin else "efficacy"


def _boundary_name(look: Look) -> str:
    return _efficacy_name(look) if look.verdict == "efficacy" else str(look.verdict)
