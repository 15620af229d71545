"""The analysis plan: everything but the data that decides a result."""

from datetime import date
from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    NonNegativeInt,
    PositiveFloat,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

from trialtool.settings.base import CalendarDate, Settings, flattened
from trialtool.settings.data import DataMapping
from trialtool.settings.imputation import ImputationSettings
from trialtool.settings.model import ModelSettings
from trialtool.settings.monitoring import MonitoringSettings
from trialtool.settings.prognosis import PrognosisSettings
from trialtool.settings.record import RecordedDesign, standing
from trialtool.settings.report import ReportSettings
from trialtool.settings.safety import ConductSettings, SafetySettings
from trialtool.settings.test import AugmentedSettings
from trialtool.trial.factors import Factors

_PUBLISHED = {
    "model": {"relapse_effect": False, "prior": False},
    "imputation": {"m": 10, "variance": "rubin", "neighbours": 10},
}
_DECIDING_VERDICTS = {"strata", "adjust", "categorical", "monitoring"}
_LISTS_OF_COLUMNS = ("strata", "adjust", "test.covariates", "categorical")


def _date_or_none(value: object, validate: ValidatorFunctionWrapHandler) -> object:
    try:
        return validate(value)
    except ValidationError:
        raise ValueError(
            f"The setting 'survival_sweep' cannot be {value!r}: write a date as year-month-day, such as "
            '2025-06-30, or "none".'
        ) from None


SweepDate = Annotated[CalendarDate | Literal["none"], WrapValidator(_date_or_none)]


class Plan(Settings):
    control: str | None = None  # may be left out only where the data have no arms
    arms: tuple[str, ...] | None = Field(default=None, min_length=1)
    cutoff: CalendarDate | None = None
    survival_sweep: SweepDate | None = None  # every death up to this date is known
    seed: NonNegativeInt = 1
    preset: Literal["published"] | None = None
    strata: tuple[str, ...] = ()
    adjust: tuple[str, ...] = ()  # covariates of the Cox model
    categorical: tuple[str, ...] = ()  # columns whose numbers are codes
    rmst_time: PositiveFloat | None = None
    milestones: tuple[PositiveFloat, ...] | None = Field(default=None, max_length=20)  # for survival rates
    data: DataMapping | None = None
    model: ModelSettings = Field(default_factory=ModelSettings)
    test: AugmentedSettings = Field(default_factory=AugmentedSettings)
    imputation: ImputationSettings = Field(default_factory=ImputationSettings)
    monitoring: MonitoringSettings | None = None
    prognosis: PrognosisSettings = Field(default_factory=PrognosisSettings)
    safety: SafetySettings = Field(default_factory=SafetySettings)
    conduct: ConductSettings = Field(default_factory=ConductSettings)
    report: ReportSettings = Field(default_factory=ReportSettings)

    @property
    def analysed_columns(self) -> tuple[str, ...]:
        """Naming a column for the analysis confirms that it was known at entry."""
        return *self.strata, *self.adjust, *self.model.covariates, *self.test_covariates

    @property
    def factors(self) -> Factors:
        return Factors(self.strata, self.adjust, self.categorical)

    @property
    def sweep_date(self) -> date | None:
        return self.survival_sweep if isinstance(self.survival_sweep, date) else None

    @property
    def test_covariates(self) -> tuple[str, ...]:
        return self.model.covariates if self.test.covariates is None else self.test.covariates

    @property
    def design(self) -> RecordedDesign:
        """The settings that decide a verdict, less those at their defaults. Each recorded look keeps them."""
        if self.monitoring is None:
            return {}
        values = dict(flattened(self.model_dump(include=_DECIDING_VERDICTS, exclude_defaults=True)))
        values["monitoring.alpha"] = self.monitoring.total_alpha
        if self.survival_sweep == "none":  # a date belongs to one look, which records it
            values["survival_sweep"] = "none"
        if self.test.formal == "augmented":  # as support it decides nothing
            values |= {
                "test.formal": "augmented",
                "test.covariates": self.test_covariates,
                "test.relapses": self.test.relapses,
            }
        # Neither the order nor the spelling of a column changes a test.
        for key in _LISTS_OF_COLUMNS:
            values[key] = tuple(sorted({name.casefold() for name in values.get(key, ())}))
        modelled = values["adjust"] + values["test.covariates"]
        values["categorical"] = tuple(name for name in values["categorical"] if name in modelled)
        idle = self.monitoring.idle_keys
        return {key: value for key, value in values.items() if value != () and key not in idle}

    def last_look_before(self, cutoff: date | None, earlier_data: date | None = None) -> date | None:
        """The cut-off since which things are new. `earlier_data` is that of the previous transfer."""
        looks = [look.true_cutoff for look in standing(self.monitoring.looks)] if self.monitoring else []
        earlier = [day for day in (*looks, earlier_data) if day and cutoff and day < cutoff]
        return self.conduct.since or max(earlier, default=None)

    def worded_as(self, other: "Plan") -> Self:
        """With the other's [report] table, which changes no number."""
        return self.changed({"report": other.report.to_dict()})

    def with_preset(self) -> Self:
        """The plan with its preset's choices filled in wherever the user made none."""
        if self.preset is None:
            return self
        values = self.to_dict()
        return self.from_dict(
            values | {key: table | values.get(key, {}) for key, table in _PUBLISHED.items()}
        )
