"""Which of the plan's settings decide each job's result, and so when a result has gone stale.

A job lists only what it ignores, so a new setting counts until it is listed. The window imports this at its start:
keep it clear of the jobs themselves, which load numba and pandas.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

from trialtool.plan import Plan
from trialtool.settings.base import flattened
from trialtool.settings.data import CLASS_LISTS, DataMapping


@dataclass(frozen=True)
class JobInputs:
    """Keys are dotted, as "imputation.m". The name of a table stands for all of its keys."""

    ignored: tuple[str, ...]
    # Where the job has a default of its own, leaving a setting out differs from giving the plan's default.
    own_defaults: tuple[str, ...] = ()

    def ignoring(self, *keys: str) -> Self:
        return replace(self, ignored=self.ignored + keys)

    def ignores(self, key: str) -> bool:
        return any(key == ignored or key.startswith(f"{ignored}.") for ignored in self.ignored)

    def of(self, plan: Plan) -> dict[str, Any]:
        """The deciding settings, with defaults filled in. On one trial, equal ones give equal results."""
        plan = plan.with_preset()
        values, given = dict(flattened(plan.model_dump())), dict(flattened(plan.to_dict()))
        values["model.kind"] = plan.model.chosen_kind
        for key in self.own_defaults:
            values[key] = given.get(key)
        return {key: value for key, value in values.items() if value is not None and not self.ignores(key)}

    def differ(self, earlier: Plan, later: Plan) -> bool:
        return self.of(earlier) != self.of(later)


# These have done their work once the file is read, and a job is handed the trial that they gave. The columns'
# classes are not among them, since a plan can change those of a trial that is already read.
_READING = tuple(f"data.{key}" for key in DataMapping.model_fields if key not in CLASS_LISTS)

# These change only how the safety data are shown, or bear on no job but the analysis.
_SHOWING = ("safety.threshold", "conduct.planned_patients", "conduct.planned_end")
_SAFETY = ("safety", "conduct")

ANALYSIS = JobInputs((*_READING, *_SHOWING, "report", "prognosis"))

CHARTER_SIMULATION = ANALYSIS.ignoring("imputation", "rmst_time", "milestones")

REPLAY = ANALYSIS.ignoring("monitoring", "rmst_time", "milestones", "test", "imputation.tipping_point")

# Predictions with their validation, and the fit alone. A pooled model is never given the arms.
PROGNOSIS = JobInputs(
    (
        *_READING,
        *_SAFETY,
        "report",
        "monitoring",
        "imputation",
        "rmst_time",
        "milestones",
        "test",
        "model.kind",
    )
)
PROGNOSTIC_FIT = PROGNOSIS.ignoring("prognosis")
POOLED_PROGNOSIS = PROGNOSIS.ignoring("control", "arms")
POOLED_PROGNOSTIC_FIT = PROGNOSTIC_FIT.ignoring("control", "arms")

# A study of trials drawn from a real trial's fitted model, or from a scenario, which has its own arms and covariate.
FITTED_SIMULATION = JobInputs(
    (
        *_READING,
        *_SAFETY,
        "report",
        "prognosis",
        "monitoring",
        "milestones",
        "test",
        "imputation.tipping_point",
    ),
    own_defaults=("imputation.bootstraps",),
)
SCENARIO_SIMULATION = FITTED_SIMULATION.ignoring(
    "data",
    "control",
    "arms",
    "cutoff",
    "survival_sweep",
    "strata",
    "adjust",
    "categorical",
    "model.covariates",
)
