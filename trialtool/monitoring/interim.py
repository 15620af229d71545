"""The board's questions at one look: is a boundary crossed, is it worth going on, and when will it end?"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

from trialtool.jobs import Job
from trialtool.models.draws import Draws
from trialtool.monitoring.assumptions import ForecastAssumptions, assumptions_of
from trialtool.monitoring.forecast import Forecast, Goal, forecast
from trialtool.monitoring.looks import Look, design_of, recorded, schedule, with_boundaries
from trialtool.monitoring.progress import Progress
from trialtool.settings.monitoring import MonitoringSettings, RecordedLook
from trialtool.support.errors import InputError, ModelError
from trialtool.survival.comparison import Comparer
from trialtool.survival.observed import Observed
from trialtool.trial.arms import ByContrast, Contrast
from trialtool.trial.cut import Cohort
from trialtool.trial.durations import years_to_cutoff

_FEWEST_DEATHS = 10


@dataclass(frozen=True, eq=False)
class Monitoring:
    settings: MonitoringSettings  # less the recorded looks, which name the control arm
    by_contrast: ByContrast[Progress]
    pooled: Progress | None  # in a blinded run, which has no contrast
    comparisons: int  # that the design counts
    arms_left_out: bool
    assumptions: ForecastAssumptions | None = None
    forecast_problem: str | None = None

    @property
    def progress(self) -> Mapping[Contrast | None, Progress]:
        """For each contrast or, under None, for all patients together."""
        return {None: self.pooled} if self.pooled else dict(self.by_contrast.items())


def monitor(
    cohort: Cohort, comparer: Comparer, observed: Observed, settings: MonitoringSettings, randomised: int
) -> Monitoring:
    """The boundaries, with no forecast. `randomised` counts the patients of every arm at the cut-off."""
    design, arms_left_out = settings.changed({"looks": None}), randomised > len(cohort)
    if len(cohort.arms) == 1:
        pooled = Progress(
            int(observed.endpoint.event.sum()), settings.open_target_deaths or settings.target_deaths
        )
        return Monitoring(design, ByContrast.of(cohort.arms, ()), pooled, 0, arms_left_out)
    past = _looks_so_far(settings, cohort)
    ever = {entry.arm.casefold() for look in past for entry in look.comparisons}
    ever |= {arm.casefold() for arm in cohort.arms[1:]}
    if len(ever) >= len(cohort.arms) and not arms_left_out:
        raise InputError(
            "A recorded look has an arm that these data do not. Give the arms the names that they had "
            "then, and check that the looks belong to this trial."
        )
    comparisons = max(settings.comparisons or 0, len(ever))

    def progress(contrast: Contrast) -> Progress:
        today = _todays_look(observed, contrast, settings, cohort.cutoff)
        spending = design_of(settings, comparisons, float(comparer.pair(contrast).in_arm.mean()))
        scheduled, position = schedule(settings, _recorded_looks(past, contrast), today)
        looks = with_boundaries(scheduled, spending, settings.target_deaths)
        revised = position is not None and _differ(looks[position], today)
        return Progress(today.deaths, settings.target_deaths, spending, looks, position, revised)

    return Monitoring(design, ByContrast.each(cohort.arms, progress), None, comparisons, arms_left_out)


def with_forecasts(
    monitoring: Monitoring,
    cohort: Cohort,
    comparer: Comparer,
    randomised: int,
    draws_for: Callable[[Cohort], Draws],
    job: Job,
) -> Monitoring:
    """`draws_for` fits the forecasting model. Its failure becomes the `forecast_problem`."""
    settings = monitoring.settings
    goals = [
        Goal(each.target, contrast, each.final_boundary)
        for contrast, each in monitoring.progress.items()
        if not each.is_over
    ]
    if not goals:
        return monitoring
    try:
        if cohort.entry is None:
            raise ModelError("It needs entry dates, and the data have none.")
        since_entry = years_to_cutoff(cohort)
        assumptions = assumptions_of(cohort, since_entry, randomised, settings)
        if cohort.died.sum() < _FEWEST_DEATHS:
            raise ModelError(f"It needs at least {_FEWEST_DEATHS} deaths. Try a later cut-off.")
        cohort = assumptions.presuming_alive(cohort, since_entry)
        draws = draws_for(cohort)
        forecasts = forecast(cohort, comparer, draws, assumptions, goals, settings.forecast_draws, job)
    except ModelError as error:
        return replace(monitoring, forecast_problem=f"There is no forecast. {error}")
    ahead: dict[Contrast | None, Forecast] = {
        goal.contrast: each for goal, each in zip(goals, forecasts, strict=True)
    }
    return replace(
        monitoring,
        by_contrast=ByContrast.each(
            cohort.arms,
            lambda contrast: replace(monitoring.by_contrast[contrast], forecast=ahead.get(contrast)),
        ),
        pooled=replace(monitoring.pooled, forecast=ahead[None]) if monitoring.pooled else None,
        assumptions=assumptions,
    )


def _looks_so_far(settings: MonitoringSettings, cohort: Cohort) -> list[RecordedLook]:
    if any(look.control.casefold() != cohort.arms[0].casefold() for look in settings.looks):
        raise InputError(
            "The recorded looks were made against another control arm. Check 'control', and that the looks "
            "belong to this trial."
        )
    return [
        look for look in settings.looks if not (look.cutoff and cohort.cutoff and look.cutoff > cohort.cutoff)
    ]


def _recorded_looks(past: Sequence[RecordedLook], contrast: Contrast) -> list[Look]:
    return [
        recorded(look.cutoff, entry)
        for look in past
        for entry in look.comparisons
        if entry.arm.casefold() == contrast.arm.casefold()
    ]


def _todays_look(
    observed: Observed, contrast: Contrast, settings: MonitoringSettings, cutoff: date | None
) -> Look:
    test, log_hr = observed.test[contrast], observed.log_hr[contrast]
    look = Look(
        "current", test.events, settings.final or test.events >= settings.target_deaths, cutoff, test.z
    )
    return replace(look, log_hr=log_hr.value, se=log_hr.se) if log_hr else look


def _differ(look: Look, today: Look) -> bool:
    if look.z is None or today.z is None:
        return False
    return look.deaths != today.deaths or abs(look.z - today.z) > 1e-6
