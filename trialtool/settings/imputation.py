"""The plan's [imputation] table."""

from typing import Literal

from pydantic import Field, PositiveFloat

from trialtool.settings.base import Settings

MethodName = Literal["parametric", "mean", "neighbours"]
METHOD_NAMES = {"parametric": "Parametric", "mean": "Mean", "neighbours": "Nearest-neighbour"}
MOST_IMPUTATIONS = 10_000


class ImputationSettings(Settings):
    methods: tuple[MethodName, ...] = ("parametric",)
    m: int | None = Field(default=None, ge=2, le=MOST_IMPUTATIONS)
    horizon: PositiveFloat | None = None
    variance: Literal["rubin", "bootstrap"] = "rubin"
    bootstraps: int = Field(default=200, ge=20, le=MOST_IMPUTATIONS)
    tipping_point: Literal["arm", "control"] | None = None  # whose imputed hazard is multiplied
    neighbours: int = Field(default=50, ge=1, le=1000)
