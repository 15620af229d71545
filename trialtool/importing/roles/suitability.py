"""What a column's name and values fit it for."""

from trialtool.importing import vocabulary
from trialtool.importing.files.sheets import Sheet
from trialtool.importing.values.cells import Cells, is_error
from trialtool.importing.values.indicators import MAX_CODES
from trialtool.importing.values.numbers import holds_numbers
from trialtool.importing.vocabulary import ROLES, meaning
from trialtool.support.names import best_names, matches


def is_dates(sheet: Sheet, name: str) -> bool:
    """Whether a column of times holds dates, as against durations."""
    cells = sheet.columns[name]
    if cells.dated or all(map(is_error, cells.filled)):
        return True
    return (vocabulary.names_a_date(name) and not vocabulary.named_unit(name)) or cells.serial


def suits(sheet: Sheet, name: str, role: str) -> bool:
    """Whether a column's values could play a role."""
    cells = sheet.columns[name]
    if role in ("entry", "last_contact"):
        return is_dates(sheet, name)
    if role == "relapses" and names_a_relapse_time(name):
        return True
    if role in ("death", "relapses", "relapse_end", "start", "stop"):
        return is_dates(sheet, name) or (holds_numbers(cells) and (role == "start" or not is_flag(cells)))
    if cells.dated:
        return role in ("id", "relapse_id") and cells.filled[0].isdigit()
    if role == "time":
        return holds_numbers(cells) and not is_dates(sheet, name)
    if role in ("arm", "status", "relapse_status", "population", "endpoint", "analysis_flag"):
        return len(cells.filled) <= MAX_CODES
    return len(cells.filled) > 0 or not len(sheet)


def names_a_relapse_time(name: str) -> bool:
    """Such a column is read whatever it holds, so that a bad cell is reported and not passed over."""
    return matches(vocabulary.RELAPSE_TIME, name) and not matches(vocabulary.RELAPSE_FLAG, name)


def is_flag(cells: Cells) -> bool:
    known = {"yes", "no", "relapse", "alive", "dead"}
    return len(cells.filled) <= MAX_CODES and all(meaning(text) in known for text in cells.filled)


def arm_cells(patients: Sheet, name: str | None) -> list[str]:
    """The arms as the file spells them, even where the mapping leaves their column out."""
    names = [name] if name and name in patients.columns else best_names(ROLES["arm"], list(patients.columns))
    return [text for each in names for text in patients.columns[each].filled[: 3 * MAX_CODES]]


def column_like(sheet: Sheet, pattern: str) -> str:
    return next((name for name in sheet.columns if matches(pattern, name)), "")
