"""What the window shows, with no Qt in it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from trialtool.data.trial import Trial
from trialtool.plan import Plan

if TYPE_CHECKING:
    from trialtool.results import Analysis

ArmDisplay = Literal["named", "coded", "hidden"]


def deciding(plan: Plan, *ignored: str) -> dict[str, Any]:
    """The plan's values, with defaults filled in, less the settings that a result does not depend on."""
    return plan.with_preset().model_dump(exclude={"data", "report", *ignored})


@dataclass(frozen=True, eq=False)
class Run:
    plan: Plan
    result: "Analysis"


@dataclass(frozen=True, eq=False)
class State:
    trial: Trial | None = None
    plan: Plan = field(default_factory=lambda: Plan.from_dict({}))
    arms: ArmDisplay = "named"
    by_arm: Run | None = None
    pooled: Run | None = None  # the blinded run, which never saw the arms
    mistakes: Mapping[str, str] = field(default_factory=dict)  # settings typed but refused, and why
    project: Path | None = None

    @property
    def blinded(self) -> bool:
        return self.arms == "hidden" or (self.trial is not None and self.trial.arm is None)

    @property
    def needs_control(self) -> bool:
        return not self.blinded and self.plan.control is None

    @cached_property
    def shown_trial(self) -> Trial | None:
        """Pages compute from this and `shown_plan` alone, so that hidden arms cannot reach the screen."""
        return replace(self.trial, arm=None) if self.trial and self.blinded else self.trial

    @cached_property
    def shown_plan(self) -> Plan:
        return self.plan.changed({"control": None, "arms": None, "data": None}) if self.blinded else self.plan

    @property
    def run(self) -> Run | None:
        return self.pooled if self.blinded else self.by_arm

    @cached_property
    def stale(self) -> bool:
        if self.run is None:
            return False
        return bool(self.mistakes) or (
            deciding(self.run.plan, "prognosis") != deciding(self.shown_plan, "prognosis")
        )

    @property
    def result(self) -> "Analysis | None":
        """The analysis of the options on screen: the only one that may be exported."""
        return None if self.run is None or self.stale else self.run.result

    def with_run(self, run: Run) -> Self:
        return replace(self, pooled=run) if run.plan.control is None else replace(self, by_arm=run)
