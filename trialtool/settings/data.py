"""Which columns and values of a file play which role: the plan's [data] table."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, model_validator

from trialtool.settings.base import Settings
from trialtool.settings.safety_columns import SafetyColumns
from trialtool.support.names import typed_key

Layout = Literal["patients", "start-stop", "endpoints", "adam", "redcap"]
Unit = Literal["days", "weeks", "months", "years"]
DateOrder = Literal["dmy", "mdy", "ymd"]


CLASS_LISTS = ("baseline", "post_entry", "treatment_revealing")  # the keys that give columns their classes


def _as_list(value: Any) -> Any:
    values = value if isinstance(value, list | tuple) else [value]
    return [str(each) if isinstance(each, bool) else each for each in values]


Names = Annotated[tuple[str, ...], BeforeValidator(_as_list)]


class _TrialColumns(Settings):
    layout: Layout | None = None
    sheet: str | None = None
    relapse_sheet: str | None = None

    id: str | None = None
    arm: str | None = None
    entry: str | None = None
    last_contact: str | None = None  # a date
    time: str | None = None  # in place of `last_contact`: the length of follow-up
    start: str | None = None
    stop: str | None = None

    death: str | None = None  # a date
    status: str | None = None
    dead: Names | None = None
    alive: Names | None = None

    relapse_id: str | None = None
    relapses: Names | None = None  # dates or times, in the relapse sheet if there is one
    relapse_status: Names | None = None  # an indicator for each of `relapses`
    relapsed: Names | None = None
    not_relapsed: Names | None = None
    relapse_end: str | None = None

    endpoint: str | None = None  # the column that says which endpoint a row is of
    death_parameter: str | None = None  # a value of `endpoint`, or of ADaM's PARAMCD
    relapse_parameters: Names | None = None
    qualifier: str | None = None  # a value of ADaM's PARQUAL
    analysis_flag: str | None = None  # a column such as ANL01FL

    centre: str | None = None
    population: str | None = None
    included: Names | None = None
    excluded: Names | None = None
    screen_failures: Literal["leave out", "keep"] | None = None
    ignore: Names | None = None
    missing: Names | None = None  # each a code, or COLUMN=CODE
    not_missing: Names | None = None

    baseline: Names | None = None  # only ever the user's word: no guess is saved here
    post_entry: Names | None = None
    treatment_revealing: Names | None = None

    unit: Unit | None = None
    date_order: DateOrder | None = None
    partial_dates: Literal["first", "middle", "last"] | None = None
    decimal: Literal[".", ","] | None = None

    @model_validator(mode="after")
    def _one_class_each(self) -> Self:
        listed_in: dict[str, str] = {}
        for key in CLASS_LISTS:
            for name in getattr(self, key) or ():
                if (first := listed_in.setdefault(typed_key(name), key)) != key:
                    raise ValueError(f"Under [data], '{name}' is in both {first} and {key}. Keep it in one.")
        return self


class DataMapping(SafetyColumns, _TrialColumns):
    """A key that is left out is proposed from the file. "" or [] says that the file has no such column."""
