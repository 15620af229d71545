"""Sets each column with no role against the relapses, deaths and follow-up that were read."""

from collections.abc import Callable

import numpy as np

from trialtool.importing import vocabulary
from trialtool.importing.contradictions.deaths import check_marks, check_words
from trialtool.importing.contradictions.relapses import check_kind, check_relapse_flag, check_relapse_marks
from trialtool.importing.contradictions.times import check_dates, check_durations
from trialtool.importing.contradictions.unused import Unused
from trialtool.importing.layouts.covariates import is_bookkeeping
from trialtool.importing.layouts.patients import Patients
from trialtool.importing.layouts.safety import dates_with_a_role
from trialtool.importing.roles.proposal import DESCRIPTIONS, columns_of
from trialtool.support.arrays import Floats
from trialtool.support.names import matches
from trialtool.trial.trial import Trial


def flag_contradictions(patients: Patients, trial: Trial, stops: Floats | None) -> None:
    """`stops` orders a patient's intervals."""
    sheet, mapping = patients.columns.sheet, patients.columns.mapping
    used = columns_of(mapping.to_dict(), (*DESCRIPTIONS.keys() - {"centre"}, "ignore"))
    used += [*dates_with_a_role(mapping), *sheet.unnamed]
    relapsed = trial.relapsed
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
            checks = [check_relapse_flag, check_kind]
            if is_survival:
                checks += [check_words, check_marks, check_durations]
        elif is_survival:
            checks = [check_marks, check_dates]
        for check in (*checks, check_relapse_marks):
            if check(column):
                break  # one finding is enough for a column
