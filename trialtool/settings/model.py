"""The plan's [model] table."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat

from trialtool.registry import FRAILTY, ILLNESS_DEATH, MODELS
from trialtool.settings.base import Settings, one_of

FRAILTY_KEYS = (
    *("baseline", "knots", "kappa", "relapse_effect", "relapse_effect_by_arm"),
    *("prior", "frailty", "time_scale", "standard_errors"),
)


class ModelSettings(Settings):
    kind: Annotated[str, one_of(MODELS)] | None = None
    covariates: tuple[str, ...] = ()
    baseline: Literal["splines", "weibull"] = "splines"
    knots: int = Field(default=8, ge=2, le=30)
    kappa: tuple[NonNegativeFloat, NonNegativeFloat] | None = None
    relapses: Literal["first", "all"] | None = None
    relapse_effect: bool = True
    relapse_effect_by_arm: bool = False
    prior: bool = True
    frailty: Literal["gamma", "lognormal"] = "gamma"
    time_scale: Literal["calendar", "gap"] = "calendar"
    standard_errors: Literal["hessian", "sandwich"] = "hessian"

    @property
    def chosen_kind(self) -> str | None:
        """The kind that is named, or that the other settings imply. None leaves it to the data."""
        if self.kind:
            return self.kind
        if self.relapses == "all" or self.to_dict().keys() & FRAILTY_KEYS:
            return FRAILTY
        return ILLNESS_DEATH if self.relapses == "first" else None
