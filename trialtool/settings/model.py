"""The plan's [model] table."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat

from trialtool.registry import MODELS
from trialtool.settings.base import Settings, one_of


class ModelSettings(Settings):
    kind: Annotated[str, one_of(MODELS)] = "frailty"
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
