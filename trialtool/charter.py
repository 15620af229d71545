"""The job that needs no data: the plan's design, as a table of boundaries."""

from typing import Any

from trialtool.monitoring.interim import Monitoring
from trialtool.monitoring.planned import planned_dict, planned_monitoring
from trialtool.plan import Plan


def planned_design(plan: Plan) -> Monitoring:
    """Unless the plan counts the comparisons, they are those of its `arms`."""
    return planned_monitoring(plan.monitoring, len({plan.control, *(plan.arms or ())}))


def design_table(plan: Plan) -> dict[str, Any]:
    """For each endpoint: its alpha, each planned look's boundaries, and the power by each look."""
    return planned_dict(planned_design(plan))
