"""Recording a look does not outdate the result that it was recorded from."""

from typing import TYPE_CHECKING

from trialtool.plan import Plan
from trialtool.settings.monitoring import RecordedLook

if TYPE_CHECKING:
    from trialtool.results import Analysis


def as_before_recording(plan: Plan, result: "Analysis") -> Plan:
    """The plan without its last look, if that only freezes what `result` found."""
    if plan.monitoring is None or result.plan.monitoring is None or not plan.monitoring.looks:
        return plan
    *earlier, last = plan.monitoring.looks
    if last in result.plan.monitoring.looks or not _is_record_of(last, result):
        return plan
    return plan.changed({"monitoring.looks": [look.to_dict() for look in earlier]})


def _is_record_of(look: RecordedLook, result: "Analysis") -> bool:
    """By the values that both hold: a look from an earlier release has fewer."""
    cohort = result.cohort
    if result.monitoring is None or (look.cutoff, look.control) != (cohort.cutoff, cohort.arms[0]):
        return False
    found = {contrast.arm: each.now for contrast, each in result.monitoring.by_contrast.items()}
    return all(
        found.get(entry.arm) is not None
        and all(getattr(found[entry.arm], key, value) == value for key, value in entry if value is not None)
        for entry in look.comparisons
    )
