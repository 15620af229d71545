"""The forecasts that monitoring asks for: when each endpoint's next and final looks come, and with what result."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from trialtool.jobs import Job
from trialtool.models.draws import Draws
from trialtool.monitoring.assessments import Assessments
from trialtool.monitoring.assumptions import assumptions_of
from trialtool.monitoring.forecast import Forecast, Goal, forecast
from trialtool.monitoring.interim import Monitoring
from trialtool.monitoring.progress import Progress
from trialtool.support.errors import ModelError
from trialtool.survival.augmentation import Augmenter
from trialtool.survival.comparison import Comparer
from trialtool.trial.arms import Contrast
from trialtool.trial.cut import Cohort
from trialtool.trial.durations import years_to_cutoff
from trialtool.trial.endpoints import PFS

_FEWEST_DEATHS = 10


class _Goals(NamedTuple):
    final: Goal | None = None
    next_look: Goal | None = None


def with_forecasts(
    monitoring: Monitoring,
    cohort: Cohort,
    comparer: Comparer,
    augmenters: Mapping[str, Augmenter],
    randomised: int,
    draws_for: Callable[[Cohort], Draws],
    job: Job,
) -> Monitoring:
    """`draws_for` fits the forecasting model. Its failure becomes the `forecast_problem`."""
    if all(each.is_over for endpoint in monitoring.endpoints.values() for each in endpoint.values()):
        return monitoring
    settings, draws_for = monitoring.settings, cache(draws_for)
    found: dict[tuple[str, Contrast | None], Progress] = {}
    try:
        if cohort.entry is None:
            raise ModelError("It needs entry dates, and the data have none.")
        since_entry = years_to_cutoff(cohort)
        assumptions = assumptions_of(cohort, since_entry, randomised, settings)
        if cohort.died.sum() < _FEWEST_DEATHS:
            raise ModelError(f"It needs at least {_FEWEST_DEATHS} deaths. Try a later cut-off.")
        presumed = assumptions.presuming_alive(cohort, since_entry)

        def forecasts_of(endpoint: str, goals: Sequence[Goal]) -> list[Forecast]:
            known, assessments = presumed, None
            if endpoint == PFS:
                assessments = Assessments.of(cohort, since_entry, assumptions.dropout, settings)
                known = assessments.carried_on(presumed)
            augmenter, draws, count = augmenters.get(endpoint), draws_for(known), settings.forecast_draws
            return forecast(known, comparer, augmenter, draws, assumptions, assessments, goals, count, job)

        for endpoint, progress in monitoring.endpoints.items():
            wanted = {contrast: _goals(contrast, each) for contrast, each in progress.items()}
            goals = [goal for each in wanted.values() for goal in each if goal]
            by_goal = dict(zip(goals, forecasts_of(endpoint, goals), strict=True)) if goals else {}
            for contrast, each in progress.items():
                final, next_look = (by_goal[goal] if goal else None for goal in wanted[contrast])
                found[endpoint, contrast] = _with_forecasts(each, final, next_look)
    except ModelError as error:
        return replace(monitoring, forecast_problem=f"There is no forecast. {error}")
    return replace(monitoring.with_progress(cohort.arms, found), assumptions=assumptions)


def _goals(contrast: Contrast | None, progress: Progress) -> _Goals:
    if progress.is_over:
        return _Goals()
    return _Goals(
        Goal(progress.target, contrast, _final_boundary(progress), _final_boundary(progress.reversed())),
        Goal(progress.next_events, contrast) if progress.next_events else None,
    )


def _final_boundary(progress: Progress) -> float | None:
    return progress.looks_for_power[-1].efficacy_boundary if progress.design else None


def _with_forecasts(progress: Progress, final: Forecast | None, next_look: Forecast | None) -> Progress:
    if final and progress.design and progress.design.margin and not final.withheld:
        final = replace(
            final,
            success=_chance_within_margin(progress, final),
            success_reversed=_chance_within_margin(progress.reversed(), final.reversed()),
            final_z=(),  # those are the log-rank test's
        )
    return replace(progress, forecast=final, next_forecast=next_look)


def _chance_within_margin(progress: Progress, final: Forecast) -> float:
    """A future with no estimate is no success."""
    assert progress.design and progress.design.margin
    assert final.final_log_hr is not None and final.final_se is not None
    z = (math.log(progress.design.margin) - final.final_log_hr) / final.final_se
    return float(np.mean(z >= (_final_boundary(progress) or math.inf)))
