"""The plan's [report] table."""

from typing import Literal

from pydantic import Field

from trialtool.settings.base import Settings

TimeUnit = Literal["years", "months"]


class ReportSettings(Settings):
    title: str | None = None  # default: the data file's name
    arms: Literal["coded", "named"] = "coded"
    baseline: tuple[str, ...] | None = None  # default: the baseline columns, and those that the analysis uses
    subgroups: tuple[str, ...] | None = None  # default: the strata and the models' covariates
    time_unit: TimeUnit = "years"
    relapse_word: str | None = Field(default=None, min_length=1, max_length=40)  # such as "recurrence"
    relapse_plural: str | None = Field(
        default=None, min_length=1, max_length=40
    )  # default: the word and an s
