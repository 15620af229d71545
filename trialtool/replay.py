"""A trial analysed as it stood at earlier dates, beside what came later."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import numpy as np

from trialtool.analysis import analyse, comparer_for, cut_for
from trialtool.jobs import Job
from trialtool.plan import Plan
from trialtool.results import Analysis, estimate_dict
from trialtool.support.errors import InputError
from trialtool.survival.estimates import Estimate
from trialtool.trial.cut import Cohort
from trialtool.trial.trial import DAYS_A_YEAR, Trial

_SHARES_OF_DEATHS = 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8


@dataclass(frozen=True)
class Later:
    """One comparison of an earlier look's own patients, followed to a horizon in the later data."""

    log_hr: Estimate | None
    deaths: int
    completed_deaths: float  # by Kaplan-Meier, which allows for those not followed that far
    followed: float  # the share whose status at the horizon is known


@dataclass(frozen=True, eq=False)
class Look:
    result: Analysis
    later: dict[str, tuple[Later, ...]]  # at the horizon of "observed" and of each method


@dataclass(frozen=True, eq=False)
class Replay:
    until: date
    looks: tuple[Look, ...]

    def to_dict(self) -> dict[str, Any]:
        looks = []
        for look in self.looks:
            looks.append(look.result.to_dict())
            for index, comparison in enumerate(looks[-1]["comparisons"]):
                comparison["later"] = {
                    name: vars(each[index]) | estimate_dict(each[index].log_hr, "log_hr")
                    for name, each in look.later.items()
                }
        return {"until": self.until.isoformat(), "looks": looks}


def replay(trial: Trial, plan: Plan, cutoffs: Sequence[date] = (), job: Job | None = None) -> Replay:
    """ "Later" stops at the plan's own cut-off. By default the looks are at 20%, 30%, ... 80% of its deaths."""
    job, final = job or Job(), cut_for(trial, plan)
    if final.entry is None or final.cutoff is None:
        raise InputError("The data have no entry dates, so there are no earlier cut-offs to replay.")
    if len(final.arms) < 2 or not final.died.any():
        raise InputError("A replay needs at least two arms, and some deaths.")
    if not cutoffs:
        days = np.sort((final.entry + (np.round(final.time * DAYS_A_YEAR).astype(int) - 1))[final.died])
        cutoffs = [days[int(share * (len(days) - 1))].item() for share in _SHARES_OF_DEATHS]
    elif max(cutoffs) >= final.cutoff:
        raise InputError(
            f"A replay's cut-offs come before {final.cutoff}, the plan's cut-off or the latest date. "
            "Choose earlier dates, or take the cut-off out of the plan."
        )
    cutoffs = sorted(set(cutoffs))
    looks: list[Look] = []
    plan = plan.changed(
        dict.fromkeys(["monitoring", "rmst_time", "imputation.tipping_point"]) | {"arms": final.arms[1:]}
    )
    for cutoff in cutoffs:
        job.report(f"Replaying {cutoff}", len(looks) / len(cutoffs))
        earlier = plan.changed({"cutoff": cutoff})
        if (plan.imputation.horizon or 0) > cut_for(trial, earlier).time.max():
            earlier = earlier.changed({"imputation.horizon": None})
        result = analyse(trial, earlier, replace(job, progress=None))
        horizons = {"observed": result.horizon} | {each.method: each.horizon for each in result.imputations}
        looks.append(
            Look(result, {name: _later(final, plan, cutoff, horizon) for name, horizon in horizons.items()})
        )
    return Replay(final.cutoff, tuple(looks))


def _later(final: Cohort, plan: Plan, cutoff: date, horizon: float) -> tuple[Later, ...]:
    rows = np.flatnonzero(np.asarray(final.entry) <= np.datetime64(cutoff))
    comparer = comparer_for(final, plan).take(rows)
    time, died = np.minimum(final.time[rows], horizon), (final.died & (final.time <= horizon))[rows]
    expected = np.bincount(comparer.arm) * [1 - curve.survival[-1] for curve in comparer.curves(time, died)]
    later = []
    for arm in range(1, comparer.arms):
        pair = np.isin(comparer.arm, (0, arm))
        followed = float((died | (time == horizon))[pair].mean())
        later.append(
            Later(
                comparer.log_hr(arm, time, died),
                int(died[pair].sum()),
                float(expected[[0, arm]].sum()),
                followed,
            )
        )
    return tuple(later)
