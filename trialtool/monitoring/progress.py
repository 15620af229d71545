"""Where one comparison stands: its looks, its chance of success and its forecast."""

import math
from dataclasses import asdict, dataclass, replace
from typing import Any

from trialtool.monitoring.boundaries import conditional_power, predictive_power
from trialtool.monitoring.forecast import QUANTILES, Forecast
from trialtool.monitoring.looks import Look, SpendingDesign


@dataclass(frozen=True)
class ConditionalPower:
    design: float | None
    trend: float
    null: float
    averaged: float  # over the uncertainty about the trend: a predictive probability from the deaths alone


@dataclass(frozen=True, eq=False)
class Progress:
    """One arm, as the experimental one, against another. In a blinded run it is of all patients, with no looks."""

    deaths: int
    target: int
    design: SpendingDesign | None = None
    looks: tuple[Look, ...] = ()
    position: int | None = None  # of the present look
    revised: bool = False  # this look is recorded, and the data have changed since
    forecast: Forecast | None = None

    def reversed(self) -> "Progress":
        """The same data under the same design, had the other arm been the experimental one."""
        return replace(
            self,
            looks=tuple(look.reversed() for look in self.looks),
            forecast=self.forecast.reversed() if self.forecast else None,
        )

    @property
    def now(self) -> Look | None:
        return None if self.position is None else self.looks[self.position]

    @property
    def final_boundary(self) -> float | None:
        return self.looks[-1].efficacy_boundary if self.looks else None

    @property
    def is_over(self) -> bool:
        return self.deaths >= self.target or any(
            look.final and look.status != "planned" for look in self.looks
        )

    @property
    def conditional_power(self) -> ConditionalPower | None:
        now, boundary = self.now, self.final_boundary
        if now is None or now.z is None or self.design is None or boundary is None:
            return None
        if self.is_over or now.deaths >= self.target:
            return None
        standing = now.z, now.deaths, self.target, boundary
        return ConditionalPower(
            design=conditional_power(*standing, self.design.drift) if self.design.drift else None,
            trend=conditional_power(*standing, now.z / math.sqrt(now.deaths)),
            null=conditional_power(*standing, 0.0),
            averaged=predictive_power(*standing),
        )

    def to_dict(self) -> dict[str, Any]:
        values: dict[str, Any] = {"deaths": self.deaths, "information_fraction": self.deaths / self.target}
        if self.design:
            power = self.conditional_power
            values |= _look_dict(self.now or Look("current", 0)) | {
                "alpha": self.design.efficacy.level,
                "looks": [_look_dict(look) for look in self.looks],
                "conditional_power": asdict(power) if power else None,
                "predictive_probability": self.forecast.success if self.forecast else None,
                "final_hazard_ratio": None,
            }
            if self.forecast and (ratios := self.forecast.final_hazard_ratio):
                values["final_hazard_ratio"] = dict(
                    zip((f"{level:.0%}" for level in QUANTILES), ratios, strict=True)
                )
        dates = None
        if self.forecast:
            days = zip(QUANTILES, self.forecast.dates, strict=True)
            dates = {f"{level:.0%}": day.isoformat() if day else None for level, day in days}
        return values | {"target_deaths": self.target, "target_date": dates}


def _look_dict(look: Look) -> dict[str, Any]:
    interval = look.repeated_interval
    return asdict(look) | {
        "cutoff": look.cutoff.isoformat() if look.cutoff else None,
        "verdict": look.verdict,
        "nominal_p": look.nominal_p,
        "repeated_interval": list(interval) if interval else None,
    }
