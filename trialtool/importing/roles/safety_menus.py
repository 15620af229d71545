"""What a user may choose for the roles of treatment, disposition and adverse events."""

from trialtool.importing.files.sheets import Sheet
from trialtool.importing.loading import Inspection
from trialtool.importing.masking import Mask
from trialtool.importing.roles.suitability import is_dates
from trialtool.importing.safety_vocabulary import DISPOSITION_ROLES, EVENT_FLAGS, EVENT_ROLES, SafetyRole
from trialtool.importing.values.indicators import MAX_CODES


def safety_menus(found: Inspection, mask: Mask | None) -> dict[str, dict[str, str]]:
    """With a `mask`, no caption tells an arm."""
    mapping, patients, events = found.mapping, found.sheet("patients"), found.tables.get("adverse_events")

    def columns(sheet: Sheet, role: str, about: SafetyRole) -> dict[str, str]:
        def suits(name: str) -> bool:
            if sheet is patients and name in (mapping.id, mapping.arm):
                return False
            return is_dates(sheet, name) if about.is_date else not sheet.columns[name].dated

        names = [name for name in sheet.columns if name == getattr(mapping, role) or suits(name)]
        return {name: mask.column_label(sheet, name) if mask else name for name in names}

    choices = {role: columns(patients, role, about) for role, about in DISPOSITION_ROLES.items()}
    if events is None:
        return choices
    choices |= {role: columns(events, role, about) for role, about in EVENT_ROLES.items()}
    for role in EVENT_FLAGS:
        if (name := getattr(mapping, role)) and (listed := getattr(mapping, f"{role}_values")) is not None:
            values = sorted({*events.columns[name].filled[:MAX_CODES], *listed})
            choices[f"{role}_values"] = {
                value: value if mask is None or value.isdigit() else f"Value {number}"
                for number, value in enumerate(values, 1)
            }
    return choices
