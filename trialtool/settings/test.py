"""The plan's [test] table."""

from trialtool.settings.base import Settings


class AugmentedSettings(Settings):
    covariates: tuple[str, ...] | None = None  # default: the model's
    relapses: bool = True
