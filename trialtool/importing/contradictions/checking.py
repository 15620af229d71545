"""Sets each column with no role against the relapses, deaths and follow-up that were read."""

from collections.abc import Callable

import numpy as np

from trialtool.importing import vocabulary
from trialtool.importing.contradictions.deaths import check_marks, check_words
from trialtool.importing.contradictions.times import check_dates, check_durations
from trialtool.importing.contradictions.unused import Unused
from trialtool.importing.layouts.covariates import is_bookkeeping
from trialtool.importing.layouts.patients import Patients
from trialtool.importing.layouts.safety import dates_with_a_role
from trialtool.importing.roles.proposal import DESCRIPTIONS, columns_of
from trialtool.importing.values.indicators import MAX_CODES
from trialtool.importing.vocabulary import meaning, says_relapse, says_something
from trialtool.support.arrays import Floats
from trialtool.support.names import matches
from trialtool.trial.trial import Trial


def flag_contradictions(patients: Patients, trial: Trial, stops: Floats | None) -> None:
    """`stops` orders a patient's intervals."""
    sheet, mapping = patients.columns.sheet, patients.columns.mapping
    used = columns_of(mapping.to_dict(), (*DESCRIPTIONS.keys() - {"centre"}, "ignore"))
    used += [*dates_with_a_role(mapping), *sheet.unnamed]
    relapsed = np.bincount(trial.relapse_patient, minlength=len(patients)) > 0
    order = np.arange(len(sheet), dtype=np.float64) if stops is None else stops
    # The user may take another endpoint for survival, or set aside the deaths of ADSL.
    is_survival = mapping.layout != "adam" or (
        mapping.death != "" and matches(vocabulary.DEATH_PARAMETER, mapping.death_parameter or "os")
    )
    for name, cells in sheet.columns.items():
        is_layouts_own = is_bookkeeping(mapping, name) and not matches(vocabulary.PLAIN_TIME, name)
        if name in used or is_layouts_own or not len(cells.filled):
            continue
        column = Unused(name, patients, trial, relapsed, order)
        checks: list[Callable[[Unused], bool | None]] = []
        if not cells.dated:
            checks = [_check_relapse_flag, _check_kind]
            if is_survival:
                checks += [check_words, check_marks, check_durations]
        elif is_survival:
            checks = [check_marks, check_dates]
        for check in checks:
            if check(column):
                break  # one finding is enough for a column


def _check_relapse_flag(column: Unused) -> bool:
    """An indicator or a count. One that mostly disagrees is of something else, such as the disease at entry."""
    patients, mapping, relapsed = column.patients, column.mapping, column.relapsed
    if not matches(f"{vocabulary.RELAPSE_FLAG}|{vocabulary.RELAPSE_COUNT}", column.name):
        return False
    names = [column.name, *(mapping.relapses or ()), *(mapping.relapse_parameters or ())]
    if any(matches(vocabulary.COMPOSITE, each) for each in names):
        return False
    rows = ~column.cells.blank & column.cells.where(says_something)
    if not patients.mostly_among(rows, relapsed):
        return False
    text = "This says that the patient relapsed, but no relapse has a date."
    return column.flag(rows & ~relapsed[patients.owner], text)


def _check_kind(column: Unused) -> bool:
    """A column that describes relapses and nothing else, and that calls one something other."""
    patients, cells = column.patients, column.cells
    if len(cells.texts) > MAX_CODES or (patients.having(~cells.blank) & ~column.relapsed).any():
        return False
    describes = any(says_relapse(text) or matches(vocabulary.RELAPSE_SITE, text) for text in cells.filled)
    if not (describes or matches(vocabulary.ABOUT_A_RELAPSE, column.name)):
        return False
    rows = cells.where(lambda text: matches(vocabulary.OTHER_EVENT, text))
    if matches(".*confirmed.*", column.name):
        rows |= cells.where(lambda text: meaning(text) == "no")
    return column.flag(rows, "This says that the event may not be a relapse, but it was read as one.")
