"""Recording a look, so that it stays as the board saw it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from trialtool.plan import Plan
from trialtool.settings.base import Settings
from trialtool.settings.monitoring import RecordedComparison, RecordedLook
from trialtool.support.errors import InputError

if TYPE_CHECKING:
    from trialtool.results import Analysis


class LookFile(Settings):
    """The recorded looks, where there is no project file to keep them."""

    looks: tuple[RecordedLook, ...] = ()


def with_looks(plan: Plan, looks: Sequence[RecordedLook]) -> Plan:
    """The plan with these looks beside any of its own."""
    if plan.monitoring is None or not looks:
        return plan
    together = dict.fromkeys([*plan.monitoring.looks, *looks])
    return plan.changed({"monitoring.looks": [look.to_dict() for look in together]})


def record_look(looks: Sequence[RecordedLook], result: "Analysis") -> tuple[RecordedLook, ...]:
    """The looks, with this analysis as the last. Recording the same result twice changes nothing."""
    cohort = result.cohort
    if result.monitoring is None or len(cohort.arms) < 2:
        raise InputError(
            "Only a comparison of arms with a target number of deaths can be recorded as a look."
        )
    progress = result.monitoring.by_contrast
    entries = [
        {"arm": contrast.arm}
        | {key: getattr(each.now, key) for key in RecordedComparison.model_fields if key != "arm"}
        for contrast, each in progress.items()
        if each.now and each.now.status == "current"
    ]
    if not any(each.now for each in progress.values()):
        raise InputError("There are no deaths yet, so there is no look to record.")
    if not entries and any(each.revised for each in progress.values()):
        raise InputError(
            "A look with this cut-off, or this number of deaths, is recorded already and stays as it was. "
            "Record the next look at a later cut-off."
        )
    if not entries:
        return tuple(looks)
    if later := [
        look.cutoff for look in looks if look.cutoff and cohort.cutoff and look.cutoff > cohort.cutoff
    ]:
        raise InputError(
            f"A look is recorded at {later[-1]}, so an earlier one cannot be added. Check the cut-off."
        )
    look = RecordedLook.from_dict(
        {"cutoff": cohort.cutoff, "control": cohort.arms[0], "comparisons": entries}
    )
    if any(_same_look(look, earlier) for earlier in looks):  # the result was made before that was recorded
        raise InputError("This look is recorded already, and stays as it was.")
    return (*looks, look)


def _same_look(look: RecordedLook, other: RecordedLook) -> bool:
    arms = {entry.arm for entry in look.comparisons} & {entry.arm for entry in other.comparisons}
    return bool(arms) and (look == other or (look.cutoff is not None and look.cutoff == other.cutoff))
