"""The trial and plan of a run that never sees who is in which arm."""

from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np

from trialtool.blinding.codes import without_names
from trialtool.blinding.own_words import arms_ever, redacted_labels, redacted_words
from trialtool.plan import Plan
from trialtool.trial.columns import with_confirmed
from trialtool.trial.safety_blinding import without_arms
from trialtool.trial.trial import Covariate, Trial


def blinded(trial: Trial, plan: Plan) -> tuple[Trial, Plan]:
    """All randomised patients as one group. Of the arms only their number at the cut-off is used, for the target."""
    changes: dict[str, Any] = {"control": None, "arms": None, "data": None}
    changes |= redacted_words(plan, trial.arms) | {"report.closed": None}
    if settings := plan.monitoring:
        changes |= {"monitoring.looks": None, "monitoring.earlier_looks": None}
        # Beside a coded report's arms, the allocation would tell which is the control.
        changes["monitoring.allocation"] = None
        if settings.pfs:
            changes["monitoring.pfs.earlier_looks"] = None
        if settings.looks:  # of the recorded looks, only the last one's date is kept
            changes["conduct.since"] = plan.last_look_before(plan.cutoff or trial.last_date)
        arms = _arms_open(trial, plan.cutoff)
        if arms > 2 and not settings.open_target_deaths:
            changes["monitoring.open_target_deaths"] = settings.target_deaths * arms // 2
    # A withheld column keeps its name and class, so that a plan which names it is told why it cannot.
    blank = np.full(len(trial.ids), np.nan)
    covariates = {
        name: Covariate(blank, None, column.column_class) if column.withheld else column
        for name, column in with_confirmed(trial, plan.data).covariates.items()
    }
    covariates = redacted_labels(covariates, trial.arms)
    trial = _with_origin_redacted(without_arms(trial), arms_ever(plan, trial.arms))
    return replace(trial, arm=None, covariates=covariates, choices=None), plan.changed(changes)


def _with_origin_redacted(trial: Trial, arms: list[str]) -> Trial:
    """A file, a sheet or a column may be named after an arm."""
    return replace(
        trial,
        name=without_names(trial.name, arms),
        sources=tuple(replace(each, alias=without_names(each.name, arms)) for each in trial.sources),
        roles=tuple((role, without_names(column, arms)) for role, column in trial.roles),
        notes=tuple(without_names(note, arms) for note in trial.notes),
    )


def _arms_open(trial: Trial, cutoff: date | None) -> int:
    if trial.arm is None:
        return 0
    if trial.entry is None or cutoff is None:
        return len(trial.arms)
    return len(np.unique(trial.arm.values[trial.entry <= np.datetime64(cutoff)]))
