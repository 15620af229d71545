"""The tables that a transfer can hold. Only the patients' is required."""

from dataclasses import dataclass
from typing import Literal

TableName = Literal["patients", "relapses", "adverse_events"]


@dataclass(frozen=True)
class TableKeys:
    """The keys of the [data] table that describe one table."""

    sheet: str
    identifier: str
    roles: tuple[str, ...]  # each names columns of this table, or of the patients' where it is absent


TABLES: dict[TableName, TableKeys] = {
    "patients": TableKeys(
        "sheet",
        "id",
        (
            *("id", "arm", "entry", "last_contact", "time", "start", "stop"),
            *("death", "status", "relapse_end", "centre", "population", "endpoint"),
        ),
    ),
    "relapses": TableKeys("relapse_sheet", "relapse_id", ("relapse_id", "relapses", "relapse_status")),
    "adverse_events": TableKeys("ae_sheet", "ae_id", ()),  # none of its columns is shown to blinded staff
}
PATIENT_ROLES = TABLES["patients"].roles
