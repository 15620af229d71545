"""The design of the trials on which a charter is tried. The window imports this at its start."""

from collections.abc import Mapping, Sequence

from pydantic import Field

from trialtool.plan import Plan
from trialtool.settings.monitoring import MonitoringSettings
from trialtool.simulation.scenarios import Scenario
from trialtool.support.errors import InputError

USUAL_TRIALS = 10_000


class CharterDesign(Scenario):
    """Events time the looks, so a scenario's `interim` and `final` play no part."""

    longest: float = Field(default=30, gt=0, le=100)  # years from the start, after which a trial closes
    delay: float = Field(default=0, ge=0, le=50)  # years from entry until the hazard ratios apply
    cured: float = Field(default=0, ge=0, lt=1)  # the share who never relapse or die
    cured_treated: float | None = Field(default=None, ge=0, lt=1)  # default: as on control


# The keys that each source of trials reads.
CONDUCT_KEYS = "patients", "allocation", "accrual", "dropout", "longest"
RESAMPLED_KEYS = *CONDUCT_KEYS, "death_hr", "relapse_hr", "delay"
_FOR_A_STUDY = "interim", "final", "relapses", "unrecorded"
TYPED_KEYS = tuple(key for key in CharterDesign.model_fields if key not in _FOR_A_STUDY)


def check_keys(choices: Mapping[str, object], keys: Sequence[str], source: str) -> None:
    for key in choices:
        if key not in keys:
            raise InputError(
                f"'{key}' plays no part when a charter is simulated from {source}. Remove it. "
                f"You may set: {', '.join(keys)}."
            )


def charter_of(plan: Plan) -> MonitoringSettings:
    if plan.monitoring is None:
        raise InputError(
            "The plan has no charter to simulate. Give one with a [monitoring] table and 'target_deaths'."
        )
    return plan.monitoring


def planned_conduct(
    settings: MonitoringSettings, comparisons: int, usual: Mapping[str, float]
) -> dict[str, float]:
    """`usual` with whatever the charter says instead, for one comparison's two arms."""
    values = dict(usual)
    if "allocation" in settings.model_fields_set:
        values["allocation"] = settings.allocation
    share_of_all = (1 + values["allocation"]) / (1 + values["allocation"] * comparisons)
    if settings.target_patients:
        values["patients"] = round(settings.target_patients * share_of_all)
    if settings.accrual_rate:
        values["accrual"] = values["patients"] / share_of_all / settings.accrual_rate
    if settings.dropout_rate is not None:
        values["dropout"] = settings.dropout_rate
    return values


def planned_comparisons(plan: Plan) -> int:
    """With no data to count the arms in."""
    return charter_of(plan).comparisons_among(len({plan.control, *(plan.arms or ())}))


def typed_design(plan: Plan, scenario: Scenario) -> CharterDesign:
    """A scenario, with the patients, accrual and dropout that the charter plans."""
    values = {key: value for key, value in scenario.to_dict().items() if key in TYPED_KEYS}
    if plan.monitoring:
        usual = {"patients": scenario.patients, "allocation": scenario.allocation}
        values |= planned_conduct(plan.monitoring, planned_comparisons(plan), usual)
    return CharterDesign.from_dict(values)
