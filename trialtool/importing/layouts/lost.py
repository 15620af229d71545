"""The patients whom the data call lost to follow-up, or withdrawn from it."""

import numpy as np

from trialtool.importing.layouts.columns import Columns
from trialtool.importing.layouts.patients import Patients
from trialtool.support.arrays import Bools, Ints
from trialtool.support.names import matches
from trialtool.trial.safety import LOST_WORDS

_LOST = f"(alive|censored)?({LOST_WORDS}|withdr[ae]w.*|consentwithdrawn)"


def says_lost(rows: Columns, name: str) -> Bools:
    return rows.sheet.columns[name].where(lambda text: matches(_LOST, text))


def lost_by_status(patients: Patients, last_rows: Ints) -> Bools:
    """Of a patient's several rows the last decides, since a patient may be found again."""
    if name := patients.columns.mapping.status:
        lost: Bools = says_lost(patients.columns, name)[last_rows]
        return lost
    return np.zeros(len(patients), bool)
