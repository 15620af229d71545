"""The design as the charter plans it, before there are any data."""

from typing import Any

from trialtool.monitoring.boundaries import UNREACHABLE, crossing_chances
from trialtool.monitoring.design import design_of, monitored_endpoints
from trialtool.monitoring.interim import Monitoring, progress_of
from trialtool.monitoring.looks import Look, information_at
from trialtool.monitoring.progress import Progress
from trialtool.settings.monitoring import MonitoringSettings
from trialtool.support.errors import InputError
from trialtool.trial.arms import ByContrast, Contrast

PLANNED = Contrast("the experimental arm", "control")


def planned_monitoring(settings: MonitoringSettings | None, arms: int = 2) -> Monitoring:
    """With every look, earlier or later, at its listed events. Recorded looks play no part."""
    if settings is None:
        raise InputError("The plan has no design. Add a [monitoring] table, with 'target_deaths'.")
    comparisons = settings.comparisons_among(arms)
    arm_share = settings.allocation / (1 + settings.allocation)
    found: dict[tuple[str, Contrast | None], Progress] = {}
    for key, rules in monitored_endpoints(settings).items():
        found[key, PLANNED] = progress_of(
            rules.from_the_start(), design_of(settings, key, comparisons, arm_share), (), Look("current", 0)
        )
    monitoring = Monitoring(settings.changed({"looks": None}), ByContrast("", {}), None, comparisons, False)
    return monitoring.with_progress((PLANNED.reference, PLANNED.arm), found)


def power_by_look(progress: Progress) -> list[float] | None:
    """The chance of having crossed by each look under the design effect, with no stop for futility or harm."""
    design, looks = progress.design, progress.looks_for_power
    if design is None or design.drift is None:
        return None
    upper = [look.efficacy_boundary or UNREACHABLE for look in looks]
    lower = [-bound if design.two_sided else -UNREACHABLE for bound in upper]
    chances = crossing_chances(information_at(looks), upper, lower, design.drift)
    return [sum(chances[: index + 1]) for index in range(len(chances))]


def planned_dict(monitoring: Monitoring) -> dict[str, Any]:
    """What `trialtool design --json` prints."""
    return {
        key: {
            "alpha": each[PLANNED].alpha,
            "looks": each[PLANNED].to_dict()["looks"],
            "power": power_by_look(each[PLANNED]),
        }
        for key, each in monitoring.endpoints.items()
    }
