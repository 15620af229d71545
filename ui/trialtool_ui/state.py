"""What the window shows, with no Qt in it."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar

from trialtool.blinding.codes import ArmCodes, without_names
from trialtool.blinding.own_words import arms_ever, shown_title
from trialtool.blinding.pooled import blinded
from trialtool.job_inputs import ANALYSIS
from trialtool.plan import Plan
from trialtool.project.looks import all_looks, with_looks
from trialtool.project.recorded_run import as_before_recording
from trialtool.settings.base import Settings
from trialtool.settings.record import RecordedLook, standing
from trialtool.support.errors import InputError
from trialtool.trial.trial import Trial

if TYPE_CHECKING:
    from trialtool.project.kept import KeptCharter, KeptPrognosis, KeptReplay, KeptSimulation
    from trialtool.results import Analysis

ArmDisplay = Literal["named", "coded", "hidden"]
Table = TypeVar("Table", bound=Settings)
_MISSING = re.compile(r"The setting '([\w.]+)' is missing")


@dataclass(frozen=True)
class Mistake:
    """A value that was typed but refused."""

    value: Any
    why: str
    at: str  # the key whose box is to be mended: its own, or one that it cannot do without


def amended(
    settings: Table, mistakes: Mapping[str, Mistake], changes: Mapping[str, Any]
) -> tuple[Table, dict[str, Mistake]]:
    """Settings with `changes` made, and what is still refused. A change may mend an earlier mistake."""
    earlier = {key: each.value for key, each in mistakes.items() if not _is_replaced(key, changes)}
    with suppress(InputError):
        return settings.changed(earlier | dict(changes)), {}
    refused: dict[str, tuple[Any, str]] = {}
    for step in (changes, *({key: value} for key, value in earlier.items())):
        try:
            settings = settings.changed(step)
        except InputError as error:
            key = next(iter(step))
            why = f"The setting '{key}' needs at least one tick." if step[key] == [] else str(error)
            refused[key] = step[key], why
    # Keys that need each other, such as a harm margin's two ratios, are taken or refused together.
    waiting = {key: value for key, (value, why) in refused.items() if _MISSING.search(why)}
    try:
        settings = settings.changed(waiting)
        refused = {key: each for key, each in refused.items() if key not in waiting}
    except InputError as error:
        refused |= {key: (value, str(error)) for key, value in waiting.items()}
    return settings, {
        key: Mistake(value, why, _blamed(key, why, waiting)) for key, (value, why) in refused.items()
    }


def _blamed(key: str, why: str, waiting: Mapping[str, Any]) -> str:
    if key not in waiting:
        return key
    named = re.match(r"The setting '([\w.]+)'", why)
    return named[1] if named else next(iter(waiting))


def explained(mistakes: Iterable[Mistake]) -> str:
    return "\n".join(dict.fromkeys(mistake.why for mistake in mistakes))


def _is_replaced(key: str, changes: Mapping[str, Any]) -> bool:
    """By a change to the key itself, or to the whole of its table."""
    return any(key == changed or key.startswith(f"{changed}.") for changed in changes)


def with_data_table(plan: Plan, source: Plan) -> Plan:
    """`plan` with the [data] table of `source`."""
    return plan.changed({"data": source.to_dict().get("data")})


@dataclass(frozen=True, eq=False)
class Run:
    plan: Plan  # with its [data] table, which the result of a blinded run lacks
    result: "Analysis"


@dataclass(frozen=True, eq=False)
class State:
    trial: Trial | None = None
    plan: Plan = field(default_factory=lambda: Plan.from_dict({}))
    arms: ArmDisplay = "named"
    by_arm: Run | None = None
    pooled: Run | None = None  # the blinded run, which never saw the arms
    mistakes: Mapping[str, Mistake] = field(default_factory=dict)
    codes: ArmCodes = field(default_factory=ArmCodes)
    looks: tuple[RecordedLook, ...] = ()
    project: Path | None = None
    prognosis: "KeptPrognosis | None" = None
    pooled_prognosis: "KeptPrognosis | None" = None
    replay: "KeptReplay | None" = None
    simulation: "KeptSimulation | None" = None
    charter: "KeptCharter | None" = None

    @property
    def blinded(self) -> bool:
        return self.arms == "hidden" or (self.trial is not None and self.trial.arm is None)

    @property
    def named(self) -> bool:
        return self.arms == "named" and not self.blinded

    @property
    def inputs(self) -> list[str]:
        """The files that no export may overwrite."""
        return [source.path for source in self.trial.sources] if self.trial else []

    @property
    def needs_control(self) -> bool:
        return not self.blinded and self.plan.control is None

    @property
    def cutoff(self) -> date | None:
        return self.plan.cutoff or (self.trial.last_date if self.trial else None)

    @cached_property
    def plan_with_looks(self) -> Plan:
        return with_looks(self.plan, self.looks)

    @property
    def shown_trial(self) -> Trial | None:
        """Pages compute from this and `shown_plan` alone, so that hidden arms cannot reach the screen."""
        return self._shown[0]

    @property
    def shown_plan(self) -> Plan:
        return self._shown[1]

    @property
    def shown_codes(self) -> ArmCodes | None:
        return self.codes if self.arms == "coded" and not self.blinded else None

    def shown_name(self, name: str) -> str:
        """A project's, which may hold an arm's."""
        if self.named or self.trial is None:
            return name
        return without_names(name, arms_ever(self.plan_with_looks, self.trial.arms))

    @property
    def title(self) -> str:
        """The trial's, as its reports have it."""
        assert self.trial
        if self.named:
            return self.plan.report.title or self.trial.name
        return self.blinded_title

    @property
    def blinded_title(self) -> str:
        assert self.trial
        return shown_title(self.plan_with_looks, self.trial.name, self.trial.arms)

    @property
    def shared_alpha(self) -> dict[str, int]:
        """The change that tells a job with no data how many comparisons share alpha. A dropped arm still counts."""
        if self.trial is None or (self.plan.monitoring and self.plan.monitoring.comparisons):
            return {}
        recorded = [len(look.comparisons) for look in standing(all_looks(self.plan, self.looks))]
        comparisons = max([len(self.trial.arms) - 1, *recorded])
        return {"monitoring.comparisons": comparisons} if comparisons > 1 else {}

    def shown_error(self, error: Exception) -> str:
        """On a coded screen, an arm's name in a message could be matched with its letter."""
        return without_names(str(error), self.codes.codes) if self.shown_codes else str(error)

    @cached_property
    def _shown(self) -> tuple[Trial | None, Plan]:
        if self.trial and self.blinded:
            return blinded(self.trial, self.plan_with_looks)
        return self.trial, self.plan_with_looks

    @property
    def run(self) -> Run | None:
        return self.pooled if self.blinded else self.by_arm

    @cached_property
    def wanted_plan(self) -> Plan:
        """That of a `Run` of the options on screen."""
        return with_data_table(self.shown_plan, self.plan)

    @cached_property
    def stale(self) -> bool:
        if self.run is None:
            return False
        wanted = as_before_recording(self.wanted_plan, self.run.result)
        return bool(self.mistakes) or ANALYSIS.differ(self.run.plan, wanted)

    @property
    def result(self) -> "Analysis | None":
        """The analysis of the options on screen: the only one that may be exported."""
        return None if self.run is None or self.stale else replace(self.run.result, plan=self.shown_plan)

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """With the plan changed, by dotted keys."""
        plan, mistakes = amended(self.plan, self.mistakes, changes)
        return replace(self, plan=plan, mistakes=mistakes)

    def with_run(self, run: Run) -> Self:
        return replace(self, pooled=run) if run.plan.control is None else replace(self, by_arm=run)
