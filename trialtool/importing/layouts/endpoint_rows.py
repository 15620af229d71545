"""A row for each patient and endpoint, with one column of times and one of indicators for them all."""

import numpy as np

from trialtool.importing.layouts.columns import Columns
from trialtool.importing.layouts.patients import Patients
from trialtool.importing.layouts.relapses import Relapses
from trialtool.importing.roles.adtte import rows_of
from trialtool.importing.values.indicators import DEATH
from trialtool.importing.vocabulary import COMPOSITE
from trialtool.support.names import matches


def endpoint_rows(everything: Columns, code: str) -> Columns:
    return everything.take(rows_of(everything.sheet, everything.mapping.endpoint or "", code))


def add_endpoints(relapses: Relapses, patients: Patients, everything: Columns) -> None:
    """The values of the status that mean death on a row of survival mean the event on any other."""
    mapping = everything.mapping
    time, codes = mapping.time or mapping.last_contact, mapping.relapse_parameters or ()
    assert mapping.endpoint and time
    everything.flag(
        everything.blank(mapping.endpoint), mapping.endpoint, "This row has no endpoint. Enter it."
    )
    for code in codes:
        rows, owner = patients.find(endpoint_rows(everything, code))
        if not mapping.status:
            rows.flag(
                np.arange(len(owner))[:1], time, "No column says whether this is an event. Choose the status."
            )
            return
        day, status = rows.days(time, relapses.times.entry[owner]), rows.indicator(mapping.status, DEATH)
        for name in (time, mapping.status):
            rows.flag(rows.blank(name), name, "Every endpoint needs a time and a status. Enter it.")
        relapses.add(rows, time, owner, day, status == 1, matches(COMPOSITE, code))
        if len(codes) == 1:
            relapses.censor(rows, time, owner, day, status == 0)
