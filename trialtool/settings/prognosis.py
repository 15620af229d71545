"""The plan's [prognosis] table."""

from pydantic import Field, NonNegativeFloat, PositiveFloat

from trialtool.settings.base import Settings


class PrognosisSettings(Settings):
    at: NonNegativeFloat | None = None  # years from entry
    window: float | None = Field(default=None, ge=0.001)
    draws: int = Field(default=1000, ge=100, le=10_000)  # unused, but 0.1.0's plans and projects hold it
    folds: int = Field(default=10, ge=2, le=50)
    risk_groups: int = Field(default=10, ge=2, le=20)
    centre: str | None = None  # by default the data's own centre column; "" for none
    concordance_time: PositiveFloat | None = None  # where Uno's concordance stops
    bootstraps: int = Field(default=500, ge=50, le=10_000)  # for the concordance
