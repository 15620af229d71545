"""A trial analysed as it stood at earlier dates, beside what came later."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import numpy as np

from trialtool.analysis import analyse, comparer_for, cut_for
from trialtool.jobs import Job
from trialtool.plan import Plan
from trialtool.results import Analysis
from trialtool.support.errors import InputError
from trialtool.survival.estimates import Estimate, estimate_dict
from trialtool.trial.arms import ByContrast, Contrast
from trialtool.trial.cut import Cohort
from trialtool.trial.durations import last_dates
from trialtool.trial.endpoints import overall_survival
from trialtool.trial.trial import Trial

_SHARES_OF_DEATHS = 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8


@dataclass(frozen=True)
class Later:
    """One comparison of an earlier look's own patients, followed to a horizon in the later data."""

    log_hr: Estimate | None
    deaths: int
    completed_deaths: float  # by Kaplan-Meier, which allows for those not followed that far
    followed: float  # the share whose status at the horizon is known

    def reversed(self) -> "Later":
        return replace(self, log_hr=self.log_hr.reversed() if self.log_hr else None)


@dataclass(frozen=True)
class Accuracy:
    """A method's distance from the later log hazard ratio, beside the observed data's, over the looks."""

    looks: int
    closer: int  # at so many of them
    distance: float
    observed_distance: float
    width: float  # of its intervals, over the observed data's


@dataclass(frozen=True, eq=False)
class ReplayedLook:
    result: Analysis
    later: dict[str, ByContrast[Later]]  # at the horizon of "observed" and of each method


@dataclass(frozen=True, eq=False)
class Replay:
    until: date
    looks: tuple[ReplayedLook, ...]

    def estimates(self, contrast: Contrast, method: str) -> list[tuple[Estimate | None, Estimate | None]]:
        """At each look, the log hazard ratio then and later. `method` may be "observed"."""
        pairs = []
        for look in self.looks:
            then = {each.method: each.log_hr for each in look.result.imputations}
            then["observed"] = look.result.observed.log_hr
            pairs.append(
                (then[method][contrast], look.later[method][contrast].log_hr)
                if method in then
                else (None, None)
            )
        return pairs

    def accuracy(self, contrast: Contrast, method: str) -> Accuracy | None:
        """None if no look has all four estimates."""
        rows = [
            (
                abs(imputed.value - later.value),
                abs(observed.value - observed_later.value),
                imputed.se / observed.se,
            )
            for (imputed, later), (observed, observed_later) in zip(
                self.estimates(contrast, method), self.estimates(contrast, "observed"), strict=True
            )
            if imputed and later and observed and observed_later
        ]
        if not rows:
            return None
        distances, observed_distances, widths = np.array(rows).T
        closer = int((distances < observed_distances).sum())
        return Accuracy(len(rows), closer, distances.mean(), observed_distances.mean(), widths.mean())

    def to_dict(self) -> dict[str, Any]:
        looks = []
        for look in self.looks:
            looks.append(look.result.to_dict())
            for contrast, comparison in zip(look.result.contrasts, looks[-1]["comparisons"], strict=True):
                comparison["later"] = {
                    name: vars(each[contrast]) | estimate_dict(each[contrast].log_hr, "log_hr")
                    for name, each in look.later.items()
                }
        return {"until": self.until.isoformat(), "looks": looks}


def replay(trial: Trial, plan: Plan, cutoffs: Sequence[date] = (), job: Job | None = None) -> Replay:
    """What comes later stops at the plan's own cut-off. By default the looks are at 20%, 30%, ... 80% of its deaths."""
    job, final = job or Job(), cut_for(trial, plan)
    if final.entry is None or final.cutoff is None:
        raise InputError("The data have no entry dates, so there are no earlier cut-offs to replay.")
    if len(final.arms) < 2 or not final.died.any():
        raise InputError("A replay needs at least two arms, and some deaths.")
    if not cutoffs:
        cutoffs = dates_of_deaths(final, _SHARES_OF_DEATHS)
    elif max(cutoffs) >= final.cutoff:
        raise InputError(
            f"A replay's cut-offs come before {final.cutoff}, the plan's cut-off or the latest date. "
            "Choose earlier dates, or take the cut-off out of the plan."
        )
    cutoffs = sorted(set(cutoffs))
    looks: list[ReplayedLook] = []
    plan = plan.changed(
        dict.fromkeys(["monitoring", "rmst_time", "milestones", "test", "imputation.tipping_point"])
        | {"arms": final.arms[1:]}
    )
    for cutoff in cutoffs:
        job.report(f"Replaying {cutoff}", len(looks) / len(cutoffs))
        earlier = plan.changed({"cutoff": cutoff})
        if plan.imputation.horizon and plan.imputation.horizon > cut_for(trial, earlier).time.max():
            earlier = earlier.changed({"imputation.horizon": None})
        result = analyse(trial, earlier, replace(job, progress=None))
        horizons = {"observed": result.horizon} | {each.method: each.horizon for each in result.imputations}
        later = {horizon: _later(final, plan, cutoff, horizon) for horizon in set(horizons.values())}
        looks.append(ReplayedLook(result, {name: later[horizon] for name, horizon in horizons.items()}))
    return Replay(final.cutoff, tuple(looks))


def dates_of_deaths(cohort: Cohort, shares: Sequence[float]) -> list[date]:
    days = np.sort(last_dates(cohort)[cohort.died])
    return [days[int(share * (len(days) - 1))].item() for share in shares]


def _later(final: Cohort, plan: Plan, cutoff: date, horizon: float) -> ByContrast[Later]:
    rows = np.flatnonzero(np.asarray(final.entry) <= np.datetime64(cutoff))
    comparer = comparer_for(final, plan).take(rows)
    survival = overall_survival(final).take(rows).censored_at(horizon)
    completed_deaths = {
        arm: comparer.members(arm).sum() * (1 - curve.survival[-1])
        for arm, curve in comparer.curves(survival).items()
    }

    def later(contrast: Contrast) -> Later:
        pair = comparer.pair(contrast)
        own = survival.take(pair.rows)
        return Later(
            log_hr=pair.log_hr(survival),
            deaths=int(own.event.sum()),
            completed_deaths=float(completed_deaths[contrast.reference] + completed_deaths[contrast.arm]),
            followed=float((own.event | (own.time == horizon)).mean()),
        )

    return ByContrast.each(final.arms, later)
