"""The self-check's simulated trial, and the plan that reference.R follows."""

from functools import cached_property
from pathlib import Path

from trialtool.analysis import analyse
from trialtool.importing.loading import load
from trialtool.jobs import Job
from trialtool.plan import Plan
from trialtool.results import Analysis
from trialtool.survival.estimates import Estimate
from trialtool.trial.arms import Contrast
from trialtool.trial.trial import Trial

Values = dict[str, float]  # by their names in expected.csv
HORIZON = 4.5
CONTRAST = Contrast("Treated", "Control")
MONITORING = {"target_deaths": 250, "earlier_looks": [60], "forecast_draws": 100}
PLAN = {
    "control": "Control",
    "cutoff": "2022-12-31",
    "strata": ["stage"],
    "rmst_time": 3,
    "model": {"covariates": ["age"], "baseline": "weibull", "prior": False},
    "imputation": {"horizon": HORIZON, "m": 1000, "variance": "bootstrap", "bootstraps": 20},
    "monitoring": MONITORING,
}
ILLNESS_DEATH: dict[str, object] = {
    "model": {"kind": "illness-death", "covariates": ["age"]},
    "imputation": {"methods": []},
    "monitoring": None,
}
_CHARTER: dict[str, object] = {
    "test": {"relapses": False},
    "monitoring": MONITORING
    | {
        "design_hazard_ratio": 0.72,
        "pfs": {"target_events": 300, "earlier_looks": [100], "share": 0.8},
        "harm_margin": {"margin": 1.3, "plausible": 0.8},
    },
}


class ReferenceTrial:
    """An analysis that several checks share is made once."""

    def __init__(self, job: Job) -> None:
        self.job = job

    @cached_property
    def trial(self) -> Trial:
        patients, relapses, events = (
            Path(__file__).with_name(f"simulated-{name}.csv")
            for name in ("patients", "relapses", "adverse-events")
        )
        return load(patients, relapses, adverse_events=events)

    def run(self, changes: dict[str, object]) -> Analysis:
        return analyse(self.trial, Plan.from_dict(PLAN | changes), self.job)

    @cached_property
    def result(self) -> Analysis:
        return self.run({})

    @cached_property
    def under_charter(self) -> Analysis:
        """With PFS monitored too, a harm margin, and no relapses in the augmented test."""
        return self.run(ILLNESS_DEATH | _CHARTER)


def with_se(name: str, estimate: Estimate | None) -> Values:
    return {name: estimate.value, f"{name}, SE": estimate.se} if estimate else {}


def with_limits(name: str, estimate: float, lower: float, upper: float) -> Values:
    return {name: estimate, f"{name}, lower": lower, f"{name}, upper": upper}
