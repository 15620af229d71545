"""The plan's [report] table."""

from datetime import date
from typing import Literal

from pydantic import Field, PositiveInt, field_validator

from trialtool.settings.base import CalendarDate, Settings

TimeUnit = Literal["years", "months"]
Paper = Literal["A4", "Letter"]


def look_order(look: str) -> int:
    """Of a look that is given by its number, or by its cut-off. Raises ValueError for anything else."""
    return int(look) if look.isdecimal() else date.fromisoformat(look).toordinal()


class OwnWords(Settings):
    """What the statistician says in one report. The other report never shows it."""

    synopsis: str | None = None
    comments: dict[str, str] = Field(default_factory=dict)  # by the section's key in the catalogue
    recommendations: dict[str, str] = Field(default_factory=dict)  # the board's, by look

    @field_validator("recommendations")
    @classmethod
    def _by_look(cls, recommendations: dict[str, str]) -> dict[str, str]:
        for look in recommendations:
            try:
                look_order(look)
            except ValueError:
                raise ValueError(
                    f"A recommendation stands under '{look}'. Put it under its look's cut-off or number, as "
                    '2025-06-30 = "Continue" or 1 = "Continue".'
                ) from None
        return recommendations

    @property
    def texts(self) -> list[str]:
        return [self.synopsis or "", *self.comments.values(), *self.recommendations.values()]


class ReportSettings(Settings):
    title: str | None = None  # default: the data file's name
    arms: Literal["coded", "named"] = "coded"
    baseline: tuple[str, ...] | None = None  # default: the baseline columns, and those that the analysis uses
    subgroups: tuple[str, ...] | None = None  # default: the strata and the models' covariates
    time_unit: TimeUnit = "years"
    relapse_word: str | None = Field(default=None, min_length=1, max_length=40)  # such as "recurrence"
    relapse_plural: str | None = Field(default=None, min_length=1, max_length=40)  # default: with an s
    labels: dict[str, str] = Field(default_factory=dict)  # by column; default: the data's own labels
    sections: tuple[str, ...] | None = None  # default: all
    paper: Paper = "A4"
    look: PositiveInt | None = None  # on the cover; default: counted, in the closed report alone
    meeting: CalendarDate | None = None
    author: str | None = None
    open: OwnWords = Field(default_factory=OwnWords)
    closed: OwnWords = Field(default_factory=OwnWords)
