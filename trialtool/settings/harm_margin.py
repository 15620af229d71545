"""The plan's [monitoring.harm_margin] table."""

from typing import Self

from pydantic import Field, model_validator

from trialtool.settings.base import Settings


class HarmMarginSettings(Settings):
    margin: float = Field(gt=1, le=5)  # the hazard ratio for death to rule out
    plausible: float = Field(ge=0.05)  # a ratio that the treatment may well have
    power: float = Field(default=0.9, ge=0.5, lt=1)  # to meet an interim threshold, at the plausible ratio
    alpha: float = Field(default=0.025, ge=1e-6, lt=0.5)  # one-sided, at the final look
    allocation: float | None = Field(default=None, ge=1, le=10)  # larger arm to smaller; default: as entered

    @model_validator(mode="after")
    def _plausible_is_below_the_margin(self) -> Self:
        if self.plausible >= self.margin:
            raise ValueError(
                f"'monitoring.harm_margin.plausible' must be below the margin ({self.margin:g}). It is a hazard "
                "ratio that the treatment may well have, such as 0.8."
            )
        return self
