"""The column behind each role, for the reports' audit and the record of a look."""

from trialtool.importing.masking import Mask
from trialtool.importing.roles.adtte import (
    QUALIFIER,
    RECORD_FLAG,
    adam_column,
    analysed_rows,
    origin_column,
    time_column,
)
from trialtool.importing.roles.proposal import DESCRIPTIONS, columns_of
from trialtool.importing.safety_vocabulary import DISPOSITION_ROLES, EVENT_FLAGS, EVENT_ROLES
from trialtool.importing.tables import TABLES
from trialtool.settings.data_choices import DataChoices
from trialtool.support.names import matches
from trialtool.support.words import quoted

_VALUES = {"status": "dead", "relapse_status": "relapsed", "population": "included"}
_VALUES |= {role: f"{role}_values" for role in EVENT_FLAGS}
_OTHERS = {
    "death_parameter": "The parameter of survival",
    "relapse_parameters": "The parameters of relapse",
    "qualifier": "The parameters' qualifier",
    "not_relapsed": "Not counted as a relapse",
    "missing": "Read as missing",
}


def choices_made(mask: Mask) -> DataChoices:
    keys = mask.mapping.to_dict()
    keys["entry"], times = _entry_and_times(mask)
    keys["time"] = [name for name in (mask.mapping.time, times) if name]
    sheets = {TABLES[table].sheet: sheet for table, sheet in mask.tables.items() if table != "adverse_events"}
    keys |= {key: sheet.name for key, sheet in sheets.items()}  # the mapping leaves out an obvious one
    columns = [name for sheet in sheets.values() for name in sheet.columns]
    idle_flags = []
    if mask.mapping.layout == "adam":  # a flag or a qualifier is proposed only once it makes a difference
        adtte = mask.sheet("relapses")
        for role, pattern in (("population", "ittf[ln]"), ("analysis_flag", RECORD_FLAG)):
            if role not in keys:
                idle_flags += [name for name in adtte.columns if matches(pattern, name)]
        if not mask.mapping.qualifier and (name := adam_column(adtte, (), QUALIFIER)):
            code = (mask.mapping.relapse_parameters or [mask.mapping.death_parameter or ""])[0]
            rows = analysed_rows(adtte, mask.mapping, code)
            keys["qualifier"] = list(adtte.columns[name].take(rows).filled)
    return DataChoices.of(keys, columns, [sheet.name for sheet in mask.sheets], idle_flags)


def _entry_and_times(mask: Mask) -> tuple[str | None, str]:
    """ADTTE's own columns need no key."""
    mapping = mask.mapping
    if mapping.layout != "adam":
        return mapping.entry, ""
    adtte = mask.sheet("relapses")
    entry = mapping.entry or origin_column(adtte, mapping.ignore)
    return entry, time_column(adtte, mapping.ignore)


def roles_read(mask: Mask) -> tuple[tuple[str, str], ...]:
    """Fit for blinded staff, and the same at any cut-off."""
    mapping, keys, rows = mask.mapping, mask.mapping.to_dict(), dict[str, str]()
    keys["entry"], times = _entry_and_times(mask)
    safety = DISPOSITION_ROLES | (EVENT_ROLES if "adverse_events" in mask.tables else {})
    descriptions = DESCRIPTIONS | {role: each.description for role, each in safety.items()}
    for role, description in descriptions.items():
        if names := columns_of(keys, (role,)):
            text = quoted(dict.fromkeys(names), len(names))
            if role in _VALUES and (values := keys.get(_VALUES[role])):
                text += f", when {quoted(values)}"
            rows[description[0].upper() + description[1:]] = text
    if times:
        rows["The time of each parameter"] = quoted([times])
    everyone = (
        "All who were randomised" if mapping.screen_failures == "leave out" else "Every patient in the data"
    )
    rows.setdefault("The analysis population", everyone)
    rows |= {title: quoted(values) for key, title in _OTHERS.items() if (values := columns_of(keys, (key,)))}
    return tuple((title, mask.text(text)) for title, text in rows.items())
