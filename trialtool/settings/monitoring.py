"""The plan's [monitoring] table, and the record of a look."""

from datetime import date
from itertools import pairwise
from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from trialtool.settings.base import Settings

SpendingName = Literal["obrien-fleming", "pocock", "power", "hwang-shih-decani"]
MOST_LOOKS = 50


class RecordedComparison(Settings):
    """One arm against control, as the board saw it. A boundary left out is worked out from the plan."""

    arm: str
    deaths: PositiveInt
    final: bool = False
    z: float | None = None
    efficacy_boundary: PositiveFloat | None = None
    futility_boundary: float | None = None
    harm_boundary: float | None = None
    log_hr: float | None = None
    se: PositiveFloat | None = None


class RecordedLook(Settings):
    """Frozen: later data and later settings change none of it. It holds unblinded results."""

    cutoff: date | None = None
    control: str
    comparisons: tuple[RecordedComparison, ...] = Field(min_length=1)


class MonitoringSettings(Settings):
    target_deaths: PositiveInt  # in each comparison's two arms
    alpha: float | None = Field(None, ge=1e-6, lt=0.5)  # over all sides; default: 0.025 a side
    sides: Literal[1, 2] = 1
    spending: SpendingName = "obrien-fleming"
    spending_parameter: float | None = Field(None, ge=-20, le=20)
    multiplicity: Literal["bonferroni", "none"] = "bonferroni"
    comparisons: int | None = Field(None, ge=1, le=100)  # that share alpha; default: all so far
    earlier_looks: tuple[PositiveInt, ...] = Field((), max_length=MOST_LOOKS)
    later_looks: tuple[PositiveInt, ...] = Field((), max_length=MOST_LOOKS)
    looks: tuple[RecordedLook, ...] = Field((), max_length=MOST_LOOKS)
    final: bool = False  # this look is the last, though short of the target

    design_hazard_ratio: float | None = Field(None, ge=0.05, lt=1)
    futility_spending: SpendingName | None = None
    futility_parameter: float | None = Field(None, ge=-20, le=20)
    beta: float | None = Field(None, ge=1e-6, lt=1)  # default: what the target and design effect imply
    harm_alpha: float | None = Field(None, ge=1e-6, lt=0.5)
    harm_spending: SpendingName = "pocock"
    harm_parameter: float | None = Field(None, ge=-20, le=20)

    target_patients: int | None = Field(None, ge=1, le=200_000)  # in all arms; default: accrual is over
    accrual_rate: PositiveFloat | None = None  # patients a year in all arms; default: the last year's
    dropout_rate: NonNegativeFloat | None = None  # a patient-year; default: estimated
    lost_after: PositiveFloat = 1.0  # years without contact
    open_target_deaths: PositiveInt | None = None  # in all arms; default: target_deaths * arms / 2
    forecast_draws: int = Field(1000, ge=100, le=20_000)

    @property
    def total_alpha(self) -> float:
        return self.alpha or 0.025 * self.sides

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for key, looks in (("earlier_looks", self.earlier_looks), ("later_looks", self.later_looks)):
            if any(second <= first for first, second in pairwise((*looks, self.target_deaths))):
                raise ValueError(
                    f"'monitoring.{key}' must list the deaths at each look, rising and below "
                    f"'target_deaths' ({self.target_deaths}), not {list(looks)}."
                )
        for key, name, parameter in (
            ("spending_parameter", self.spending, self.spending_parameter),
            ("futility_parameter", self.futility_spending, self.futility_parameter),
            ("harm_parameter", self.harm_spending, self.harm_parameter),
        ):
            if parameter is not None and name not in ("power", "hwang-shih-decani"):
                raise ValueError(
                    f"'monitoring.{key}' is for 'power' and 'hwang-shih-decani' spending only. Remove it."
                )
            if parameter is not None and name == "power" and parameter <= 0:
                raise ValueError(f"'monitoring.{key}' must be above 0 for power spending.")
        if self.futility_spending and self.design_hazard_ratio is None:
            raise ValueError(
                "A futility boundary needs the effect that the trial was designed to find. "
                "Set 'monitoring.design_hazard_ratio'."
            )
        if self.harm_alpha and self.sides == 2:
            raise ValueError(
                "A two-sided design already has a boundary for harm. Remove 'monitoring.harm_alpha', "
                "or set 'sides' to 1."
            )
        return self
