"""Recording a look does not outdate the result that it was recorded from."""

from typing import TYPE_CHECKING, Any

from trialtool.plan import Plan
from trialtool.project.looks import record_look
from trialtool.support.errors import InputError

if TYPE_CHECKING:
    from trialtool.results import Analysis


def as_before_recording(plan: Plan, result: "Analysis") -> Plan:
    """The plan without its last look, if that only freezes what `result` found."""
    if plan.monitoring is None or result.plan.monitoring is None or not plan.monitoring.looks:
        return plan
    *earlier, last = plan.monitoring.looks
    try:
        recorded = record_look(earlier, result)
    except InputError:
        return plan
    if len(recorded) == len(earlier) or not _is_part_of(last.to_dict(), recorded[-1].to_dict()):
        return plan
    return plan.changed({"monitoring.looks": [look.to_dict() for look in earlier]})


def _is_part_of(stored: Any, fresh: Any) -> bool:
    """A look from an earlier release holds fewer values. One that holds more has been changed since."""
    if isinstance(stored, dict) and isinstance(fresh, dict):
        return all(_is_part_of(value, fresh.get(key)) for key, value in stored.items())
    if isinstance(stored, tuple | list) and isinstance(fresh, tuple | list):
        return len(stored) == len(fresh) and all(map(_is_part_of, stored, fresh))
    return bool(stored == fresh)
