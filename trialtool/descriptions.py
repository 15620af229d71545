"""The descriptive results that follow from a cohort and a plan: which columns they take, and their JSON.

They are quick to work out, so an `Analysis` does not store them.
"""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from trialtool.plan import Plan
from trialtool.summaries.baseline import default_columns, level_counts, measurement, tabulated
from trialtool.summaries.benefit import risk_at_landmark
from trialtool.summaries.counts import event_counts
from trialtool.summaries.follow_up import follow_up, last_contacts, losses, pfs_outcomes
from trialtool.summaries.groups import groups_of
from trialtool.summaries.still_to_come import early_and_late, living_by_arm
from trialtool.summaries.subgroups import (
    Splits,
    by_subgroup,
    interaction_p,
    split,
    subgroup,
    unplanned_factors,
)
from trialtool.support.arrays import Dates
from trialtool.survival.comparison import Comparer
from trialtool.survival.estimates import estimate_dict
from trialtool.trial.arms import Contrast
from trialtool.trial.cut import Cohort
from trialtool.trial.endpoints import Endpoint
from trialtool.trial.factors import Factors, usable_columns
from trialtool.trial.trial import Covariate

_LAST_CONTACTS = "within_3_months", "3_to_12_months", "over_12_months"
_PFS_OUTCOMES = "relapse", "death", "death_after_gap", "censored_alive", "censored_dead"


def baseline_columns(cohort: Cohort, plan: Plan) -> dict[str, Covariate]:
    names: Sequence[str] | None = plan.report.baseline
    if names is None:
        names = default_columns(cohort.covariates, plan.analysed_columns, plan.categorical)
    return _columns(cohort, plan, names)


def subgroup_splits(cohort: Cohort, plan: Plan) -> Splits:
    if plan.report.subgroups is not None:
        factors = _columns(cohort, plan, plan.report.subgroups)
    else:
        factors = _columns(cohort, plan, plan.analysed_columns) or unplanned_factors(
            baseline_columns(cohort, plan)
        )
    splits = {name: split(column) for name, column in factors.items()}
    return {name: levels for name, levels in splits.items() if len(levels) > 1}


def _columns(cohort: Cohort, plan: Plan, names: Sequence[str]) -> dict[str, Covariate]:
    return {
        name: tabulated(name, cohort.covariates[name], plan.categorical)
        for name in usable_columns(cohort, names)
        if not cohort.covariates[name].withheld  # a result from format 1 keeps any that it rests on
    }


def group_dicts(cohort: Cohort) -> dict[str, dict[str, Any]]:
    """The counts and follow-up of each arm, and of all patients."""
    counts, found = event_counts(cohort), {}
    contacts = (
        None
        if cohort.entry is None
        else dict(zip(_LAST_CONTACTS, last_contacts(cohort).values(), strict=True))
    )
    [lost] = losses(cohort).values()
    for group, members in groups_of(cohort).items():
        details = {
            "last_contact": {key: each[group] for key, each in contacts.items()} if contacts else None,
            "lost": None if cohort.lost is None else lost[group],
        }
        relapses = cohort.relapse_counts[members]
        found[group] = asdict(counts[group]) | {
            "patients_by_relapses": np.bincount(relapses).tolist(),
            "deaths_after_relapse": int(cohort.died[members][relapses > 0].sum()),
            "entered": None if cohort.entry is None else _entered(cohort.entry[members]),
            "follow_up": asdict(follow_up(cohort, members)) | details,
        }
    return found


def _entered(entry: Dates) -> dict[str, int]:
    years, counts = np.unique(entry.astype("datetime64[Y]"), return_counts=True)
    return dict(zip(map(str, years), counts.tolist(), strict=True))


def pfs_outcomes_dict(cohort: Cohort, pfs: Endpoint, arm: str) -> dict[str, int]:
    counts = [each[arm] for each in pfs_outcomes(cohort, pfs).values()]
    return dict.fromkeys(_PFS_OUTCOMES, 0) | dict(zip(_PFS_OUTCOMES, counts, strict=False))


def baseline_dict(cohort: Cohort, plan: Plan) -> dict[str, Any]:
    groups, found = groups_of(cohort), dict[str, Any]()
    for name, column in baseline_columns(cohort, plan).items():
        if column.levels is None:
            numbers = {group: asdict(measurement(column.values[rows])) for group, rows in groups.items()}
            found[name] = {"measurement": numbers}
        else:
            levels = {
                level: {group: asdict(each) for group, each in counts.items()}
                for level, counts in level_counts(column, groups)
            }
            found[name] = {"levels": levels}
    return found


def subgroups_dict(cohort: Cohort, plan: Plan, endpoint: Endpoint, contrast: Contrast) -> dict[str, Any]:
    comparer = _comparer(cohort, Factors(plan.strata))
    everyone = subgroup(comparer, endpoint, contrast, np.ones(len(cohort), bool))
    factors = {
        name: {
            "levels": {level: each.to_dict() for level, each in levels.items()},
            "interaction_p": interaction_p(list(levels.values())),
        }
        for name, levels in by_subgroup(comparer, endpoint, contrast, subgroup_splits(cohort, plan)).items()
    }
    return {"all": everyone.to_dict(), "factors": factors}


def landmark_dict(cohort: Cohort, endpoint: Endpoint, contrast: Contrast) -> dict[str, Any] | None:
    found = risk_at_landmark(cohort, endpoint, contrast)
    if found is None:
        return None
    return {
        "months": found.months,
        "risk": {contrast.arm: found.risk, contrast.reference: found.reference_risk},
        "difference": found.difference,
        "interval": list(found.interval) if found.interval else None,
    }


def still_to_come_dict(cohort: Cohort, plan: Plan, contrast: Contrast, horizon: float) -> dict[str, Any]:
    living, periods = (
        living_by_arm(cohort, horizon),
        early_and_late(cohort, _comparer(cohort, plan.factors), contrast),
    )
    return {
        "living": {arm: asdict(living[arm]) for arm in (contrast.reference, contrast.arm)},
        "split": periods.split,
        "early": estimate_dict(periods.early, "log_hr"),
        "late": estimate_dict(periods.late, "log_hr"),
    }


def _comparer(cohort: Cohort, factors: Factors) -> Comparer:
    """A result from format 1 may rest on a column that is now withheld."""
    return Comparer.of(replace(cohort, withheld={}), factors)
