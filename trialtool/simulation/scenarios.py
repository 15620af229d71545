"""Designs of simulated trials."""

from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from trialtool.settings.base import Settings
from trialtool.support.names import find_name


class Scenario(Settings):
    """A two-arm trial. Times are in years, and the defaults are the scenario "thesis 2"."""

    patients: int = Field(default=1000, ge=20, le=200_000)
    allocation: float = Field(default=1, ge=0.1, le=10)  # treated patients for each control
    accrual: float = Field(default=5, ge=0, le=50)
    interim: float = Field(default=6, gt=0, le=100)  # from the first entry
    final: float = Field(default=10, gt=0, le=100)
    dropout: float = Field(default=0, ge=0, le=10)  # hazard a year

    # Cumulative rate = (relapse_rate * t) ^ relapse_shape.
    relapse_rate: float = Field(default=0.2, gt=0, le=20)
    relapse_shape: float = Field(default=1, ge=0.2, le=3)
    death_scale: PositiveFloat = 5.827  # cumulative hazard = (t / death_scale) ^ death_shape
    death_shape: float = Field(default=1.2528, ge=0.2, le=10)
    frailty: Literal["gamma", "lognormal"] = "gamma"
    theta: float = Field(default=0.8, ge=0.001, le=10)
    alpha: float = Field(default=1, ge=-3, le=10)
    relapse_effect: PositiveFloat = 1  # multiplies the death hazard after the first relapse
    relapse_hr: PositiveFloat = 0.9
    death_hr: PositiveFloat = 0.8
    covariate_hr: PositiveFloat = 1.1  # on relapse, for one standard deviation of x

    relapses: Literal["first", "all"] = "all"  # which are recorded
    # The share of the treated arm's relapses that go unrecorded.
    unrecorded: NonNegativeFloat = Field(0, le=1)

    @property
    def treated(self) -> int:
        return round(self.patients * self.allocation / (1 + self.allocation))

    def without_effect(self) -> Self:
        return self.changed({"relapse_hr": 1, "death_hr": 1})

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.final < self.interim:
            raise ValueError(
                "The final analysis cannot come before the interim one. Change 'final' or 'interim'."
            )
        return self


_CANCER = {"relapse_rate": 0.15, "death_scale": 25, "theta": 0.2, "relapse_effect": 10, "death_hr": 1}
SCENARIOS: dict[str, dict[str, float]] = {
    "thesis 1": {"death_hr": 1},
    "thesis 2": {},
    "thesis 3": {"relapse_hr": 0.7},
    "thesis 4": {"alpha": 1.5},
    "thesis 5": {"relapse_hr": 0.7, "alpha": 1.5},
    "thesis 6": {"theta": 1.2},
    "relapse only": {"relapse_rate": 0.6, "relapse_hr": 0.5, "death_hr": 1},
    "cancer benefit": _CANCER | {"relapse_hr": 0.7},
    "cancer null": _CANCER | {"relapse_hr": 1},
    "cancer paradox": _CANCER | {"relapse_hr": 0.7, "death_hr": 1.32},
}


def scenario(name: str, **changes: object) -> Scenario:
    return Scenario.from_dict({**SCENARIOS[find_name(name, SCENARIOS, "scenario")], **changes})
