"""The column behind each role, for the reports' audit."""

from trialtool.importing.masking import Mask
from trialtool.importing.roles.proposal import DESCRIPTIONS, columns_of
from trialtool.importing.roles.propose_adam import adam_column
from trialtool.importing.safety_vocabulary import DISPOSITION_ROLES, EVENT_FLAGS, EVENT_ROLES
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


def roles_read(mask: Mask) -> tuple[tuple[str, str], ...]:
    """Fit for blinded staff, and the same at any cut-off."""
    mapping, keys, rows = mask.mapping, mask.mapping.to_dict(), dict[str, str]()
    times = ""
    if mapping.layout == "adam":
        adtte = mask.tables.get("relapses", mask.tables["patients"])
        keys["entry"] = mapping.entry or adam_column(adtte, mapping.ignore, "startdt", "startdtm")
        times = quoted([adam_column(adtte, mapping.ignore, "adt", "adtm", "aval")])
    safety = DISPOSITION_ROLES | (EVENT_ROLES if "adverse_events" in mask.tables else {})
    for role, description in (
        DESCRIPTIONS | {role: each.description for role, each in safety.items()}
    ).items():
        if names := columns_of(keys, (role,)):
            text = quoted(dict.fromkeys(names), len(names))
            if role in _VALUES and (values := keys.get(_VALUES[role])):
                text += f", when {quoted(values)}"
            rows[description[0].upper() + description[1:]] = text
    if times:
        rows["The time of each parameter"] = times
    everyone = (
        "All who were randomised" if mapping.screen_failures == "leave out" else "Every patient in the data"
    )
    rows.setdefault("The analysis population", everyone)
    rows |= {title: quoted(values) for key, title in _OTHERS.items() if (values := columns_of(keys, (key,)))}
    return tuple((title, mask.text(text)) for title, text in rows.items())
