"""The plan's [safety] and [conduct] tables."""

from pydantic import Field, PositiveInt

from trialtool.settings.base import CalendarDate, Settings


class SafetySettings(Settings):
    # After the last dose, where no flag says what is emergent.
    window_days: int = Field(default=30, ge=0, le=36_500)
    # The share of some arm that puts a term in the main table.
    threshold: float = Field(default=0.05, ge=0, le=1)


class ConductSettings(Settings):
    planned_patients: PositiveInt | None = None  # default: monitoring.target_patients
    planned_end: CalendarDate | None = None  # of accrual
    since: CalendarDate | None = None  # the last meeting's cut-off; default: the last recorded look's
