"""The board's questions at one look: is a boundary crossed, is it worth going on, and when will it end?"""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from trialtool.imputation.draws import Draws
from trialtool.jobs import Job
from trialtool.models.frailty.fit import JointFit, fit_for
from trialtool.monitoring.assumptions import Outlook, outlook_of
from trialtool.monitoring.boundaries import conditional_power, predictive_power
from trialtool.monitoring.forecast import QUANTILES, Forecast, Goal, forecast, years_to_cutoff
from trialtool.monitoring.looks import Design, Look, design_of, recorded, schedule, with_boundaries
from trialtool.plan import Plan
from trialtool.settings.monitoring import MonitoringSettings, RecordedLook
from trialtool.support.arrays import Floats, Ints
from trialtool.support.errors import InputError, ModelError
from trialtool.survival.estimates import Estimate
from trialtool.survival.logrank import logrank
from trialtool.trial.cut import Cohort
from trialtool.trial.terms import strata_codes

_FEWEST_DEATHS = 10
_FUTURES_A_REFIT = 8


@dataclass(frozen=True)
class ConditionalPower:
    design: float | None
    trend: float
    null: float
    averaged: float  # over the uncertainty about the trend: a predictive probability from the deaths alone


@dataclass(frozen=True, eq=False)
class Progress:
    """One arm against control or, in a blinded run, all patients together, with no looks."""

    deaths: int
    target: int
    design: Design | None = None
    looks: tuple[Look, ...] = ()
    position: int | None = None  # of the present look
    revised: bool = False  # this look is recorded, and the data have changed since
    conditional_power: ConditionalPower | None = None
    forecast: Forecast | None = None

    @property
    def now(self) -> Look | None:
        return None if self.position is None else self.looks[self.position]

    @property
    def is_over(self) -> bool:
        return self.deaths >= self.target or any(
            look.final and look.status != "planned" for look in self.looks
        )

    def to_dict(self) -> dict[str, Any]:
        values: dict[str, Any] = {"deaths": self.deaths, "information_fraction": self.deaths / self.target}
        if self.design:
            now = self.now or Look("current", 0)
            values |= _look_dict(now) | {
                "alpha": self.design.efficacy.level,
                "looks": [_look_dict(look) for look in self.looks],
                "conditional_power": self.conditional_power and asdict(self.conditional_power),
                "predictive_probability": self.forecast and self.forecast.success,
            }
        dates = self.forecast and {
            f"{level:.0%}": day and day.isoformat()
            for level, day in zip(QUANTILES, self.forecast.dates, strict=True)
        }
        return values | {"target_deaths": self.target, "target_date": dates}


@dataclass(frozen=True, eq=False)
class Monitoring:
    settings: MonitoringSettings
    progress: tuple[Progress, ...]  # one for each comparison, or one for a blinded run
    comparisons: int  # that the design counts
    arms_left_out: bool
    outlook: Outlook | None = None
    forecast_problem: str | None = None


def monitor(
    cohort: Cohort,
    plan: Plan,
    randomised: int,
    log_hazard_ratios: Sequence[Estimate | None],
    job: Job,
) -> Monitoring:
    """`randomised` counts every arm at the cut-off."""
    settings = plan.monitoring
    assert settings is not None
    strata = strata_codes(cohort, plan.strata)
    if len(cohort.arms) == 1:
        comparisons = 0
        progress = [Progress(int(cohort.died.sum()), settings.open_target_deaths or settings.target_deaths)]
    else:
        past = _looks_so_far(settings, cohort)
        ever = {entry.arm.casefold() for look in past for entry in look.comparisons}
        ever |= {arm.casefold() for arm in cohort.arms[1:]}
        if len(ever) >= len(cohort.arms) and randomised == len(cohort):
            raise InputError(
                "A recorded look has an arm that these data do not. Give the arms the names that they had "
                "then, and check that the looks belong to this trial."
            )
        comparisons = max(settings.comparisons or 0, len(ever))
        progress = [
            _compare(cohort, arm, strata, log_hr, settings, past, comparisons)
            for arm, log_hr in enumerate(log_hazard_ratios, 1)
        ]
    monitoring = Monitoring(settings, tuple(progress), comparisons, randomised > len(cohort))
    goals = {
        index: Goal((0, index + 1), each.target, each.looks[-1].efficacy_boundary)
        if each.design
        else Goal((0,), each.target)
        for index, each in enumerate(progress)
        if not each.is_over
    }
    if not goals:
        return monitoring
    try:
        if cohort.entry is None:
            raise ModelError("It needs entry dates, and the data have none.")
        since_entry = years_to_cutoff(cohort)
        outlook = outlook_of(cohort, since_entry, randomised, settings)
        cohort = outlook.presuming_alive(cohort, since_entry)
        fit, parameters = _forecasting_model(cohort, plan, settings.forecast_draws, job)
        forecasts = forecast(
            cohort,
            fit,
            parameters,
            outlook,
            [*goals.values()],
            strata,
            settings.forecast_draws,
            plan.seed,
            job,
        )
    except ModelError as error:
        return replace(monitoring, forecast_problem=f"There is no forecast. {error}")
    for index, ahead in zip(goals, forecasts, strict=True):
        progress[index] = replace(progress[index], forecast=ahead)
    return replace(monitoring, progress=tuple(progress), outlook=outlook)


def _forecasting_model(cohort: Cohort, plan: Plan, futures: int, job: Job) -> tuple[JointFit, list[Floats]]:
    """The plan's model with Weibull baselines: a spline says nothing of the years past the follow-up."""
    if cohort.died.sum() < _FEWEST_DEATHS:
        raise ModelError(f"It needs at least {_FEWEST_DEATHS} deaths. Try a later cut-off.")
    fit = fit_for(cohort, plan.changed({"model.baseline": "weibull", "model.kappa": None}), job)
    return fit, Draws(fit, cohort.arm, plan.seed).extend(math.ceil(futures / _FUTURES_A_REFIT), job)


def _looks_so_far(settings: MonitoringSettings, cohort: Cohort) -> list[RecordedLook]:
    if any(look.control.casefold() != cohort.arms[0].casefold() for look in settings.looks):
        raise InputError(
            "The recorded looks were made against another control arm. Check 'control', and that the looks "
            "belong to this trial."
        )
    return [
        look for look in settings.looks if not (look.cutoff and cohort.cutoff and look.cutoff > cohort.cutoff)
    ]


def _compare(
    cohort: Cohort,
    arm: int,
    strata: Ints,
    log_hr: Estimate | None,
    settings: MonitoringSettings,
    past: Sequence[RecordedLook],
    comparisons: int,
) -> Progress:
    rows = np.isin(cohort.arm, (0, arm))
    in_arm, deaths, target = cohort.arm[rows] == arm, int(cohort.died[rows].sum()), settings.target_deaths
    z = logrank(cohort.time[rows], cohort.died[rows], in_arm, strata[rows]).z if deaths else 0.0
    today = Look("current", deaths, settings.final or deaths >= target, cohort.cutoff, z)
    if log_hr:
        today = replace(today, log_hr=log_hr.value, se=log_hr.se)
    earlier = [
        recorded(look.cutoff, entry)
        for look in past
        for entry in look.comparisons
        if entry.arm.casefold() == cohort.arms[arm].casefold()
    ]
    design = design_of(settings, comparisons, float(in_arm.mean()))
    scheduled, position = schedule(settings, earlier, today)
    progress = Progress(deaths, target, design, with_boundaries(scheduled, design, target), position)
    now, last = progress.now, progress.looks[-1].efficacy_boundary
    if now is None or now.z is None:
        return progress
    progress = replace(progress, revised=now.deaths != deaths or abs(now.z - z) > 1e-6)
    if progress.is_over or last is None or now.deaths >= target:
        return progress
    on_design, on_trend, on_null = (
        conditional_power(now.z, now.deaths, target, last, drift)
        for drift in (design.drift or 0.0, now.z / math.sqrt(now.deaths), 0.0)
    )
    averaged = predictive_power(now.z, now.deaths, target, last)
    power = ConditionalPower(on_design if design.drift else None, on_trend, on_null, averaged)
    return replace(progress, conditional_power=power)


def _look_dict(look: Look) -> dict[str, Any]:
    interval = look.repeated_interval
    return asdict(look) | {
        "cutoff": look.cutoff and look.cutoff.isoformat(),
        "verdict": look.verdict,
        "nominal_p": look.nominal_p,
        "repeated_interval": interval and list(interval),
    }
