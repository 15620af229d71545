"""CDISC's ADTTE: its standard columns, and which of its rows are analysed."""

from collections.abc import Iterable

from trialtool.importing import vocabulary
from trialtool.importing.files.sheets import Sheet
from trialtool.importing.roles.suitability import column_like
from trialtool.importing.vocabulary import meaning
from trialtool.settings.data import DataMapping
from trialtool.support.arrays import Bools
from trialtool.support.names import best_names, key, matches

QUALIFIER = "parqual|a?eval"
RECORD_FLAG = r"anl\d*fl|itt[rp]fl"


def adam_column(adtte: Sheet, ignored: Iterable[str] | None, *patterns: str) -> str:
    found = best_names(patterns, [name for name in adtte.columns if name not in (ignored or ())])
    return found[0] if found else ""


def origin_column(adtte: Sheet, ignored: Iterable[str] | None) -> str:
    return adam_column(adtte, ignored, "startdt", "startdtm")


def time_column(adtte: Sheet, ignored: Iterable[str] | None) -> str:
    return adam_column(adtte, ignored, "adt", "adtm", "aval")


def rows_of(sheet: Sheet, column: str, code: str) -> Bools:
    return sheet.columns[column].where(lambda text: key(text) == key(code))


def analysed_rows(adtte: Sheet, mapping: DataMapping, code: str) -> Bools:
    """A parameter's rows. A flag that marks none of them, or a qualifier that does not vary, is for others."""
    rows = rows_of(adtte, column_like(adtte, "paramcd"), code)
    if mapping.qualifier and len(qualifiers_of(adtte, rows)) > 1:
        rows &= rows_of(adtte, column_like(adtte, QUALIFIER), mapping.qualifier)
    if mapping.analysis_flag and (flagged := rows & flagged_rows(adtte, mapping.analysis_flag)).any():
        return flagged
    return rows


def flagged_rows(adtte: Sheet, name: str) -> Bools:
    return adtte.columns[name].where(lambda text: meaning(text) == "yes")


def qualifiers_of(adtte: Sheet, rows: Bools) -> list[str]:
    name = column_like(adtte, QUALIFIER)
    return sorted(adtte.columns[name].take(rows).filled) if name else []


def is_composite(adtte: Sheet, code: str) -> bool:
    """Whether a parameter's events include deaths, as those of PFS do."""
    labels = parameter_labels(adtte, column_like(adtte, "paramcd"), code)
    return any(matches(vocabulary.COMPOSITE, name) for name in (code, *labels))


def parameter_labels(sheet: Sheet, column: str, code: str) -> list[str]:
    name = column_like(sheet, "param")
    return list(sheet.columns[name].take(rows_of(sheet, column, code)).filled) if name else []
