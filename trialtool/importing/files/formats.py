"""The kinds of file that can be read, and how large they may be."""

from trialtool.support.errors import InputError

TEXT = (".csv", ".tsv", ".txt", ".tab")
WORKBOOKS = (".xlsx", ".xlsm", ".xls")
STATISTICAL = (".xpt", ".sas7bdat", ".dta", ".sav", ".zsav")
SUFFIXES = (*WORKBOOKS, *TEXT, *STATISTICAL)

MAX_PATIENTS = 200_000
MAX_RELAPSES = 2_000_000
MAX_EVENTS = 2_000_000  # adverse events
MAX_BYTES = 500_000_000
_FEWER_ROWS = "Export only the rows that the analysis needs."


def check_size(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{name} holds more than {MAX_BYTES // 10**6} MB of data once unpacked, which is the limit. "
            "Export only the sheets and columns that the analysis needs."
        )


def check_patients(name: str, count: int) -> None:
    _check_count(name, count, MAX_PATIENTS, "patients")


def check_relapses(name: str, count: int) -> None:
    _check_count(name, count, MAX_RELAPSES, "relapses")


def check_events(name: str, count: int) -> None:
    _check_count(name, count, MAX_EVENTS, "adverse events")


def _check_count(name: str, count: int, most: int, things: str) -> None:
    if count > most:
        raise InputError(f"{name} holds more than {most:,} {things}, which is the limit. {_FEWER_ROWS}")


def check_rows(name: str, count: int) -> None:
    if count > MAX_PATIENTS + MAX_RELAPSES:
        raise InputError(
            f"{name} has {count:,} rows or more. The limits are {MAX_PATIENTS:,} patients, "
            f"{MAX_RELAPSES:,} relapses and {MAX_EVENTS:,} adverse events. {_FEWER_ROWS}"
        )
