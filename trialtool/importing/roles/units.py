"""The unit of a duration, where the file states it row by row."""

import re

import numpy as np

from trialtool.importing.files.sheets import Sheet
from trialtool.importing.roles.suitability import column_like
from trialtool.importing.vocabulary import named_unit
from trialtool.settings.data import Unit
from trialtool.support.arrays import Floats
from trialtool.support.names import matches
from trialtool.trial.trial import DAYS_A_YEAR

LONGEST = 100 * DAYS_A_YEAR
DAYS_IN: dict[Unit, float] = {"days": 1, "weeks": 7, "months": DAYS_A_YEAR / 12, "years": DAYS_A_YEAR}
_SHORT: dict[Unit, str] = {"days": "d", "weeks": "w|wks?", "months": "mo|mths?|mon", "years": "y"}


def _unit_of(label: str) -> Unit | None:
    return named_unit(label) or next((unit for unit, short in _SHORT.items() if matches(short, label)), None)


def unknown_units(sheet: Sheet) -> list[str]:
    """What a column of units holds that is not known to be one."""
    name = column_like(sheet, "avalu|timeunits?")
    return [label for label in sheet.columns[name].filled if not _unit_of(label)] if name else []


def stated_units(sheet: Sheet, name: str) -> Floats:
    """The days in each row's unit of this column, from AVALU or from a label such as "Survival (months)"."""
    days = np.full(len(sheet), np.nan)
    if named_unit(name):
        return days
    patterns = {"avalu|(time)?units?": "(.+)"}
    if matches("aval", name):
        patterns["param"] = r".*(?:\(| in )([a-zA-Z]+)\)?"
    for column, pattern in patterns.items():
        if stated := column_like(sheet, column):
            cells = sheet.columns[stated]
            labels = [re.fullmatch(pattern, text) for text in cells.texts]
            units = [_unit_of(label[1]) if label else None for label in labels]
            own = np.array([DAYS_IN[unit] if unit else np.nan for unit in units])[cells.codes]
            days = np.where(np.isnan(days), own, days)
    return days
