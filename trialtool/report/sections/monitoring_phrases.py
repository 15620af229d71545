"""Where the monitoring stands, in the sentences that the Summary and the Monitoring sheet share."""

from collections.abc import Sequence

from trialtool.blinding.presentation import Presentation, Reading
from trialtool.monitoring.forecast import FURTHEST_YEARS, Forecast
from trialtool.monitoring.interim import Monitoring
from trialtool.monitoring.progress import Progress
from trialtool.trial.arms import Contrast
from trialtool.trial.cut import POOLED_ARM

_VERDICTS = {
    "efficacy": "the efficacy boundary is crossed",
    "harm": "the harm boundary is crossed",
    "futility": "the non-binding futility boundary is crossed",
    "continue": "no boundary is crossed",
    "not significant": "the final analysis does not cross the efficacy boundary",
}


def label_of(contrast: Contrast | None) -> str:
    return str(contrast) if contrast else POOLED_ARM


def supposing(reading: Reading) -> str:
    return f"If {reading.experimental} is the experimental arm"


def status_sentences(shown: Presentation, contrast: Contrast | None, progress: Progress) -> list[str]:
    now, label = progress.now, label_of(contrast)
    deaths = now.deaths if now else progress.deaths
    share = f"{deaths:,} of {progress.target:,} deaths ({deaths / progress.target:.0%} of the information)"
    if contrast is None or now is None or now.verdict is None:
        return [f"{label}: {share}."]
    if not shown.roles_hidden:
        boundary = (
            f"against an efficacy boundary of {now.efficacy_boundary:.2f}"
            if now.can_stop
            else "with no alpha to spend"
        )
        return [f"{label}: at {share}, {_VERDICTS[now.verdict]} (log-rank z = {now.z:z.2f}, {boundary})."]
    return [
        f"{label}: at {share}, log-rank z = {now.z:z.2f}. "
        f"A z above 0 favours {contrast.arm}, and one below 0 favours {contrast.reference}.",
        *map(_verdict_of, shown.readings(contrast)),
    ]


def _verdict_of(reading: Reading) -> str:
    now = reading.progress.now
    assert now is not None and now.verdict is not None and now.efficacy_boundary is not None
    needed = "there is no alpha to spend"
    if now.can_stop:
        beyond = "more" if reading.sign > 0 else "less"
        needed = f"efficacy needs a z of {reading.sign * now.efficacy_boundary:.2f} or {beyond}"
    return f"{supposing(reading)}, {_VERDICTS[now.verdict]} ({needed})."


def forecast_successes(readings: Sequence[Reading]) -> list[float]:
    """The joint model's predictive probability under every reading, or under none: one alone would tell."""
    chances = [each.progress.forecast.success for each in readings if each.progress.forecast]
    known = [chance for chance in chances if chance is not None]
    return known if len(known) == len(readings) else []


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


def monitoring_warnings(monitoring: Monitoring) -> tuple[str, ...]:
    warnings = []
    for contrast, progress in monitoring.by_contrast.items():
        if progress.revised:
            warnings.append(
                f"{contrast}: this look is frozen as it was recorded. The data or the plan have changed since, so "
                f"the other results, from {progress.deaths:,} deaths, no longer match it exactly."
            )
        if any(look.final for look in progress.looks[: progress.position or 0]):
            warnings.append(
                f"{contrast}: the final analysis has been made already, so this look is not a formal test."
            )
    if monitoring.comparisons > 1 and monitoring.settings.multiplicity == "none":
        warnings.append("Each comparison has the whole alpha, so the chance of any false claim exceeds it.")
    if monitoring.forecast_problem:
        warnings.append(monitoring.forecast_problem)
    if monitoring.assumptions and monitoring.assumptions.may_be_recruiting:
        warnings.append(
            "Patients entered in the last three months, but the forecast assumes that no more will. If accrual "
            "goes on, set the planned number of patients ('monitoring.target_patients')."
        )
    return tuple(warnings)
