"""What is monitored, its dates and its warnings, in the words that the Summary and the Monitoring sheet share."""

from collections.abc import Sequence
from dataclasses import dataclass

from trialtool.blinding.presentation import Presentation, Reading
from trialtool.monitoring.forecast import FURTHEST_YEARS, Forecast
from trialtool.monitoring.interim import Monitoring
from trialtool.monitoring.progress import Progress
from trialtool.registry import ENDPOINTS
from trialtool.report.sections.phrases import chance
from trialtool.trial.arms import Contrast
from trialtool.trial.cut import POOLED_ARM
from trialtool.trial.endpoints import SURVIVAL

_ROUNDING = 1.01  # a charter's rounded boundaries may spend this much of alpha
_SWEEP_CHANGES = {
    "begun": "This look counts the living as alive until a survival sweep, and the look before did not.",
    "ended": "The look before counted the living as alive until a survival sweep, and this look does not.",
}


@dataclass(frozen=True, eq=False)
class Subject:
    """One contrast, or all patients, on one endpoint."""

    endpoint: str
    contrast: Contrast | None
    progress: Progress
    label: str  # the contrast, and the endpoint if there are two
    name: str  # as much of that as tells it from the others; empty if there are none

    @property
    def events(self) -> str:
        return events_word(self.endpoint)

    @property
    def evidence(self) -> str:
        """What a chance rests on, where no model is used."""
        return "augmented test alone" if self.progress.is_augmented else f"{self.events} alone"

    @property
    def suffix(self) -> str:
        """For a title."""
        return f": {self.name}" if self.name else ""

    @property
    def prefix(self) -> str:
        """For a sentence."""
        if not self.name:
            return ""
        return f"{self.label if self.name == self.label else self.name.capitalize()}. "

    def readings(self, shown: Presentation) -> tuple[Reading, ...]:
        return shown.readings(self.contrast, self.endpoint) if self.contrast else ()


def subjects(monitoring: Monitoring) -> list[Subject]:
    found = []
    for contrast in monitoring.progress:
        for endpoint, by_contrast in monitoring.endpoints.items():
            label = str(contrast) if contrast else POOLED_ARM
            name = label if len(by_contrast) > 1 else ""
            if len(monitoring.endpoints) > 1:
                label += f", {endpoint_name(endpoint)}"
                name = label if name else endpoint_name(endpoint)
            found.append(Subject(endpoint, contrast, by_contrast[contrast], label, name))
    return found


def endpoint_name(endpoint: str) -> str:
    return ENDPOINTS[endpoint].title.lower()


def events_word(endpoint: str) -> str:
    return "deaths" if endpoint == SURVIVAL else "events"


def supposing(reading: Reading) -> str:
    return f"If {reading.experimental} is the experimental arm"


def if_experimental(shown: Presentation, reading: Reading) -> str:
    """To end a phrase with, where the reader gets both readings."""
    return f", if {reading.experimental} is the experimental arm" if shown.roles_hidden else ""


def forecast_successes(readings: Sequence[Reading]) -> list[float]:
    """The joint model's predictive probability under every reading, or under none: one alone would tell."""
    chances = [each.progress.forecast.success for each in readings if each.progress.forecast]
    known = [each for each in chances if each is not None]
    return known if len(known) == len(readings) else []


def date_sentences(subject: Subject) -> list[str]:
    progress, sentences = subject.progress, []
    if progress.next_forecast:
        what = f"The next look, at {progress.next_forecast.target:,} {subject.events},"
        sentences.append(date_sentence(what, progress.next_forecast))
    if progress.forecast:
        what = f"The target of {progress.forecast.target:,} {subject.events}"
        sentences.append(date_sentence(what, progress.forecast))
    return [" ".join(sentences)] if sentences else []


def date_sentence(what: str, forecast: Forecast) -> str:
    early, _, middle, _, late = forecast.dates
    if early is None or middle is None:
        return (
            f"{what} is unlikely to be reached: the chance within {FURTHEST_YEARS} years is "
            f"{chance(forecast.chance_reached)}."
        )
    end = f"{late:%B %Y}" if late else f"more than {FURTHEST_YEARS} years on"
    return f"{what} is expected in {middle:%B %Y} (90% interval {early:%B %Y} to {end})."


def monitoring_warnings(monitoring: Monitoring, amendments_in: str = "A table below") -> tuple[str, ...]:
    warnings = [f"{each.label}: {warning}" for each in subjects(monitoring) for warning in _warnings_of(each)]
    if monitoring.amendments:
        warnings.append(
            f"The design or the record of looks has been amended since the first look. {amendments_in} lists each "
            "amendment and its reason."
        )
    if monitoring.off_schedule:
        warnings.append(
            "A look is recorded after this cut-off, and none on it, so this is not a formal look."
        )
    if monitoring.boundaries_disagree:
        warnings.append(
            "The last recorded look has another efficacy boundary than this plan gives it. Check that the plan "
            "has the charter's design."
        )
    if monitoring.previous_differs:
        warnings.append(
            "The look before this one holds no design, and today's data and plan do not give its result again. "
            "Either the data have been revised, or the strata or adjustment have changed, which needs an amendment."
        )
    if monitoring.sweep_change:
        warnings.append(_SWEEP_CHANGES[monitoring.sweep_change])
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


def overspending(progress: Progress) -> str | None:
    """Fixed boundaries can, and so can those recorded before an amendment."""
    if excess := progress.overspent(_ROUNDING):
        return f"these boundaries spend a one-sided alpha of {excess[0]:.4g}, but have only {excess[1]:.4g}."
    return None


def _warnings_of(subject: Subject) -> list[str]:
    progress, now, warnings = subject.progress, subject.progress.now, []
    if progress.revised:
        warnings.append(
            "this look is frozen as it was recorded. The data or the plan have changed since, so the other "
            f"results, from {progress.deaths:,} {subject.events}, no longer match it exactly."
        )
    if any(look.final for look in progress.looks[: progress.position or 0]):
        warnings.append("the final analysis has been made already, so this look is not a formal test.")
    elif now and now.final and now.deaths < progress.target:
        warnings.append(
            f"this look is declared final at {now.deaths:,} of {progress.target:,} {subject.events}, and spends all "
            "the alpha that is left. That is valid only if the choice did not rest on the results."
        )
    if warning := overspending(progress):
        warnings.append(warning)
    return warnings
