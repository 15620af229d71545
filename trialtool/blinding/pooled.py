"""The trial and plan of a run that never sees who is in which arm."""

from dataclasses import replace
from typing import Any

from trialtool.plan import Plan
from trialtool.support.names import find_name
from trialtool.trial.trial import Trial


def blinded(trial: Trial, plan: Plan) -> tuple[Trial, Plan]:
    """All randomised patients as one group. Of the arms only their number is used, to scale the target."""
    changes: dict[str, Any] = {"control": None, "arms": None, "data": None}
    if settings := plan.monitoring:
        changes["monitoring"] = {
            key: value for key, value in settings.to_dict().items() if key not in ("looks", "earlier_looks")
        }
        if len(trial.arms) > 2 and not settings.open_target_deaths:
            changes["monitoring"]["open_target_deaths"] = settings.target_deaths * len(trial.arms) // 2
    # A second column of the arms, such as the treatment received, goes too, unless the plan asks for it.
    arms = {arm.casefold() for arm in trial.arms}
    asked = (
        *plan.strata,
        *plan.adjust,
        *plan.categorical,
        *plan.model.covariates,
        *(plan.report.baseline or ()),
    )
    kept = {find_name(name, trial.covariates, "covariate") for name in asked}
    covariates = {
        name: column
        for name, column in trial.covariates.items()
        if name in kept or len(arms & {level.casefold() for level in column.levels or ()}) < 2
    }
    return replace(trial, arm=None, covariates=covariates), plan.changed(changes)
