"""The forecasts that monitoring asks for: when each endpoint's next and final looks come, and with what result."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Literal

import numpy as np

from trialtool.jobs import Job
from trialtool.models.draws import Draws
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

_FEWEST_DEATHS = 10
_Purpose = Literal["final", "reversed", "next"]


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
    settings = monitoring.settings
    progress = {
        (endpoint, contrast): each
        for endpoint, by_contrast in monitoring.endpoints.items()
        for contrast, each in by_contrast.items()
    }
    wanted = {key: _goals(*key, each) for key, each in progress.items()}
    goals = [goal for each in wanted.values() for goal in each.values()]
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
        forecasts = forecast(
            cohort, comparer, augmenters, draws, assumptions, goals, settings.forecast_draws, job
        )
    except ModelError as error:
        return replace(monitoring, forecast_problem=f"There is no forecast. {error}")
    by_goal = dict(zip(goals, forecasts, strict=True))
    found = {
        key: _with_forecasts(each, {purpose: by_goal[goal] for purpose, goal in wanted[key].items()})
        for key, each in progress.items()
    }
    return replace(monitoring.with_progress(cohort.arms, found), assumptions=assumptions)


def _goals(endpoint: str, contrast: Contrast | None, progress: Progress) -> dict[_Purpose, Goal]:
    if progress.is_over:
        return {}
    boundary = _final_boundary(progress)
    goals: dict[_Purpose, Goal] = {"final": Goal(progress.target, contrast, boundary, endpoint)}
    # Whether alpha has been passed, and so the boundary, depends on which arm is the experimental one.
    if (other_boundary := _final_boundary(progress.reversed())) != boundary:
        goals["reversed"] = Goal(progress.target, contrast, other_boundary, endpoint)
    if progress.next_events:
        goals["next"] = Goal(progress.next_events, contrast, None, endpoint)
    return goals


def _final_boundary(progress: Progress) -> float | None:
    return progress.looks_for_power[-1].efficacy_boundary if progress.design else None


def _with_forecasts(progress: Progress, forecasts: Mapping[_Purpose, Forecast]) -> Progress:
    final = forecasts.get("final")
    if final and progress.design and progress.design.margin and not final.withheld:
        final = replace(
            final,
            success=_chance_within_margin(progress, final),
            success_reversed=_chance_within_margin(progress.reversed(), final.reversed()),
            final_z=(),  # those are the log-rank test's
        )
    elif final and "reversed" in forecasts:
        final = replace(final, success_reversed=forecasts["reversed"].success_reversed)
    return replace(progress, forecast=final, next_forecast=forecasts.get("next"))


def _chance_within_margin(progress: Progress, final: Forecast) -> float:
    """A future with no estimate is no success."""
    assert progress.design and progress.design.margin
    assert final.final_log_hr is not None and final.final_se is not None
    z = (math.log(progress.design.margin) - final.final_log_hr) / final.final_se
    return float(np.mean(z >= (_final_boundary(progress) or math.inf)))
