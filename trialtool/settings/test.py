"""The plan's [test] table."""

from typing import Literal

from trialtool.settings.base import Settings


class AugmentedSettings(Settings):
    covariates: tuple[str, ...] | None = None  # default: the model's
    relapses: bool = True
    formal: Literal["logrank", "augmented"] = "logrank"
