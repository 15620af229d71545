"""The plan's [imputation] table."""

from typing import Annotated, Literal

from pydantic import Field, PositiveFloat

from trialtool.registry import METHODS
from trialtool.settings.base import Settings, one_of

MethodName = Annotated[str, one_of(METHODS)]
Variance = Literal["rubin", "bootstrap"]
MOST_IMPUTATIONS = 10_000


class ImputationSettings(Settings):
    methods: tuple[MethodName, ...] = ("parametric",)
    m: int | None = Field(default=None, ge=2, le=MOST_IMPUTATIONS)
    horizon: PositiveFloat | None = None
    variance: Variance = "rubin"
    refits: bool = False  # for each data set and bootstrap sample, even where something quicker would serve
    bootstraps: int = Field(default=200, ge=20, le=MOST_IMPUTATIONS)
    tipping_point: Literal["arm", "control"] | None = None  # whose imputed hazard is multiplied
    neighbours: int = Field(default=50, ge=1, le=1000)
