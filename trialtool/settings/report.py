"""The plan's [report] table."""

from typing import Literal

from trialtool.settings.base import Settings


class ReportSettings(Settings):
    title: str | None = None  # default: the data file's name
    arms: Literal["coded", "named"] = "coded"
    baseline: tuple[str, ...] | None = None  # default: the baseline columns, and those that the analysis uses
    subgroups: tuple[str, ...] | None = None  # default: the strata and the models' covariates
