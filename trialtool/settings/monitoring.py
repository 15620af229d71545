"""The plan's [monitoring] table."""

from itertools import pairwise
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from trialtool.settings.base import Settings
from trialtool.settings.harm_margin import HarmMarginSettings
from trialtool.settings.record import RecordedLook

SpendingName = Literal["obrien-fleming", "pocock", "power", "hwang-shih-decani"]
EfficacyName = Literal[SpendingName, "haybittle-peto", "fixed"]
FutilityEffect = Literal["trend", "design"]
MOST_LOOKS = 50


class BoundarySettings(Settings):
    """One endpoint's looks and boundaries. Looks are numbered from 1."""

    table: ClassVar[str]
    target_key: ClassVar[str]

    spending: EfficacyName = "obrien-fleming"
    spending_parameter: float | None = Field(None, ge=-20, le=20)
    fixed_z: tuple[Annotated[float, Field(gt=0, le=10)], ...] = ()  # at each look; the last is the final's
    fixed_p: tuple[Annotated[float, Field(ge=1e-20, lt=0.5)], ...] = ()  # the same, over all sides
    earlier_looks: tuple[PositiveInt, ...] = Field((), max_length=MOST_LOOKS)
    later_looks: tuple[PositiveInt, ...] = Field((), max_length=MOST_LOOKS)
    no_efficacy_looks: tuple[PositiveInt, ...] = ()
    final: bool = False  # this look is the last, though short of the target
    noninferiority_margin: float | None = Field(None, gt=1, le=5)

    design_hazard_ratio: float | None = Field(None, ge=0.05, lt=5)
    futility_spending: SpendingName | None = None
    futility_parameter: float | None = Field(None, ge=-20, le=20)
    beta: float | None = Field(None, ge=1e-6, lt=1)  # default: what the target and design effect imply
    futility_power: float | None = Field(None, ge=0.001, le=0.9)
    futility_effect: FutilityEffect = "trend"  # that the conditional power assumes
    futility_hazard_ratios: tuple[Annotated[float, Field(ge=0.05, le=20)], ...] = ()  # the last carries on
    futility_looks: tuple[PositiveInt, ...] = ()  # default: every interim look
    harm_alpha: float | None = Field(None, ge=1e-6, lt=0.5)
    harm_spending: SpendingName = "pocock"
    harm_parameter: float | None = Field(None, ge=-20, le=20)

    @property
    def target(self) -> int:
        return int(getattr(self, self.target_key))

    @property
    def design_effect(self) -> float | None:
        """A non-inferiority trial is designed for a hazard ratio of 1, unless the plan gives another."""
        if self.design_hazard_ratio is None and self.noninferiority_margin:
            return 1.0
        return self.design_hazard_ratio

    @property
    def has_futility(self) -> bool:
        return bool(self.futility_spending or self.futility_power or self.futility_hazard_ratios)

    @property
    def futility_needs_design_effect(self) -> bool:
        by_power = self.futility_power is not None and self.futility_effect == "design"
        return by_power or self.futility_spending is not None

    @property
    def idle_keys(self) -> list[str]:
        """Those that decide no verdict under this design."""
        keys = []
        if self.futility_power is None:
            keys.append("later_looks")
        if not self.futility_needs_design_effect:
            keys.append("design_hazard_ratio")
        return [f"{self.table}.{key}" for key in keys]

    def from_the_start(self) -> Self:
        """With every interim look, earlier or later, still to come."""
        interims = sorted({*self.earlier_looks, *self.later_looks})
        return self.changed({"earlier_looks": None, "later_looks": interims, "final": None})

    def _key(self, name: str) -> str:
        return f"'{self.table}.{name}'"

    @model_validator(mode="after")
    def _looks_rise(self) -> Self:
        for key, looks in (("earlier_looks", self.earlier_looks), ("later_looks", self.later_looks)):
            if any(second <= first for first, second in pairwise((*looks, self.target))):
                raise ValueError(
                    f"{self._key(key)} must list the {self.target_key.removeprefix('target_')} at each look, "
                    f"rising and below '{self.target_key}' ({self.target}), not {list(looks)}."
                )
        for key in ("no_efficacy_looks", "futility_looks"):
            if max(getattr(self, key), default=0) > MOST_LOOKS:
                raise ValueError(
                    f"{self._key(key)} takes the looks' numbers, as [1, 2], and not their events."
                )
        return self

    @model_validator(mode="after")
    def _parameters_fit(self) -> Self:
        for key, name, parameter in (
            ("spending_parameter", self.spending, self.spending_parameter),
            ("futility_parameter", self.futility_spending, self.futility_parameter),
            ("harm_parameter", self.harm_spending, self.harm_parameter),
        ):
            if parameter is None:
                continue
            if name not in ("power", "hwang-shih-decani", "haybittle-peto"):
                families = "'power' and 'hwang-shih-decani'"
                if key == "spending_parameter":
                    families = "'power', 'hwang-shih-decani' and 'haybittle-peto'"
                raise ValueError(f"{self._key(key)} is for {families} only. Remove it.")
            if name == "power" and parameter <= 0:
                raise ValueError(f"{self._key(key)} must be above 0 for power spending.")
            if name == "haybittle-peto" and parameter < 2:
                raise ValueError(f"{self._key(key)} is the z to cross at an interim look: 2 or more.")
        lists_given = sum(1 for each in (self.fixed_z, self.fixed_p) if each)
        if self.spending == "fixed" and lists_given != 1:
            raise ValueError(
                f"Fixed boundaries need either {self._key('fixed_z')} or {self._key('fixed_p')}, with a value "
                "for each look and the final one last."
            )
        if self.spending != "fixed" and lists_given:
            raise ValueError(
                f'Boundaries are listed, so set {self._key("spending")} to "fixed", or remove them.'
            )
        return self

    @model_validator(mode="after")
    def _rules_fit(self) -> Self:
        rules = self.futility_spending, self.futility_power, self.futility_hazard_ratios
        if sum(1 for rule in rules if rule) > 1:
            raise ValueError(
                f"There can be one futility rule. Keep one of {self._key('futility_spending')}, "
                f"{self._key('futility_power')} and {self._key('futility_hazard_ratios')}."
            )
        if self.futility_needs_design_effect and self.design_effect is None:
            raise ValueError(
                "A futility boundary needs the effect that the trial was designed to find. "
                f"Set {self._key('design_hazard_ratio')}."
            )
        limit = self.noninferiority_margin or 1
        if self.design_hazard_ratio and self.design_hazard_ratio >= limit:
            raise ValueError(f"{self._key('design_hazard_ratio')} must be below {limit:g}.")
        if self.noninferiority_margin and self.harm_alpha:
            raise ValueError(
                f"A test against a margin has no boundary for harm. Remove {self._key('harm_alpha')}, and "
                f"use {self._key('futility_hazard_ratios')}."
            )
        return self


class PfsSettings(BoundarySettings):
    """Relapse or death. It inherits no boundary key from survival."""

    table = "monitoring.pfs"
    target_key = "target_events"

    target_events: PositiveInt  # in each comparison's two arms
    share: float = Field(1.0, ge=0, le=1)  # of alpha at the start; survival has the rest


class MonitoringSettings(BoundarySettings):
    """Its own boundary keys are survival's."""

    table = "monitoring"
    target_key = "target_deaths"

    target_deaths: PositiveInt  # in each comparison's two arms
    alpha: float | None = Field(None, ge=1e-6, lt=0.5)  # over all sides; default: 0.025 a side
    sides: Literal[1, 2] = 1
    multiplicity: Literal["bonferroni", "none"] = "bonferroni"
    comparisons: int | None = Field(None, ge=1, le=100)  # that share alpha; default: all so far
    allocation: float = Field(1.0, ge=0.1, le=10)  # patients in an arm for each control, until there are data
    looks: tuple[RecordedLook, ...] = Field((), max_length=MOST_LOOKS)
    pfs: PfsSettings | None = None
    harm_margin: HarmMarginSettings | None = None

    target_patients: int | None = Field(None, ge=1, le=200_000)  # in all arms; default: accrual is over
    accrual_rate: PositiveFloat | None = None  # patients a year in all arms; default: the last year's
    dropout_rate: NonNegativeFloat | None = None  # a patient-year; default: estimated
    lost_after: PositiveFloat = 1.0  # years without contact
    open_target_deaths: PositiveInt | None = None  # in all arms; default: target_deaths * arms / 2
    forecast_draws: int = Field(1000, ge=100, le=20_000)

    @property
    def total_alpha(self) -> float:
        return self.alpha or 0.025 * self.sides

    def comparisons_among(self, arms: int) -> int:
        """Unless they are given, one for each arm but the control."""
        return self.comparisons or max(arms - 1, 1)

    @property
    def idle_keys(self) -> list[str]:
        forecast = "target_patients", "accrual_rate", "dropout_rate", "lost_after", "forecast_draws"
        keys = [f"monitoring.{key}" for key in ("looks", "allocation", "open_target_deaths", *forecast)]
        return super().idle_keys + keys + (self.pfs.idle_keys if self.pfs else [])

    @model_validator(mode="after")
    def _sides_fit(self) -> Self:
        for endpoint in (self, self.pfs):
            if endpoint is None or self.sides == 1:
                continue
            if endpoint.harm_alpha:
                raise ValueError(
                    f"A two-sided design already has a boundary for harm. Remove '{endpoint.table}.harm_alpha', "
                    "or set 'sides' to 1."
                )
            if endpoint.noninferiority_margin:
                raise ValueError("A test of non-inferiority is one-sided. Set 'monitoring.sides' to 1.")
        return self
