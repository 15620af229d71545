"""A column that says otherwise of who relapsed."""

from trialtool.importing import vocabulary
from trialtool.importing.contradictions.unused import FEW, FEWEST, Unused
from trialtool.importing.values.indicators import MAX_CODES
from trialtool.importing.vocabulary import meaning, says_relapse, says_something
from trialtool.support.arrays import Bools
from trialtool.support.names import matches


def check_relapse_flag(column: Unused) -> bool:
    """An indicator or a count. One that mostly disagrees is of something else, such as the disease at entry."""
    patients, cells, relapsed = column.patients, column.cells, column.relapsed
    if not matches(vocabulary.SAYS_WHO_RELAPSED, column.name) or _is_composite(column):
        return False
    rows = ~cells.blank & cells.where(says_something)
    if not patients.mostly_among(rows, relapsed):
        return False
    text = "This says that the patient relapsed, but no relapse has a date."
    if column.flag(rows & ~relapsed[patients.owner], text):
        return True
    said_no = cells.where(lambda text: meaning(text) == "no")
    denied = relapsed & patients.having(said_no) & ~patients.having(rows)
    if any(map(str.isdigit, column.name)) or not _are_few(denied, relapsed):
        return False  # it is of a later relapse, or of one kind
    text = "This says that the patient did not relapse, but a relapse has a date."
    return column.flag(said_no & denied[patients.owner], text)


def check_relapse_marks(column: Unused) -> bool:
    """Whatever it is called, a column that marks all who relapsed and a few more may know of more relapses."""
    patients, cells, mapping, relapsed = column.patients, column.cells, column.mapping, column.relapsed
    if min(relapsed.sum(), (~relapsed).sum()) < FEWEST or column.name in (mapping.baseline or ()):
        return False
    if mapping.layout != "patients" and (mapping.relapse_status or mapping.layout == "adam"):
        return False  # it may describe the events that were set aside
    rows = ~cells.blank
    if len(cells.texts) <= MAX_CODES:
        rows = rows & cells.where(says_something)
    marked = patients.having(rows)
    if not marked[relapsed].all() or not _are_few(marked & ~relapsed, relapsed):
        return False
    died = column.trial.died
    if marked[died].all() and (died & ~relapsed).any():
        return False  # it marks relapse or death
    if matches(vocabulary.LEFT, column.name):
        return False
    if _is_composite(column):  # death is an event too, or may hide a relapse of the same day
        rows = rows & ~died[patients.owner]
    if (end := column.trial.relapse_follow_up) is not None:  # it may know of a relapse after censoring
        rows = rows & (end >= column.trial.follow_up)[patients.owner]
    text = "This patient has no relapse, yet this column marks all who relapsed and hardly anyone else."
    return column.flag(rows & ~relapsed[patients.owner], text)


def _are_few(who: Bools, relapsed: Bools) -> bool:
    return bool(who.sum() <= FEW * min(relapsed.sum(), (~relapsed).sum()))


def _is_composite(column: Unused) -> bool:
    names = [column.name, *(column.mapping.relapses or ()), *(column.mapping.relapse_parameters or ())]
    return any(matches(vocabulary.COMPOSITE, name) for name in names)


def check_kind(column: Unused) -> bool:
    """A column that describes relapses and nothing else, and that calls one something other."""
    patients, cells = column.patients, column.cells
    if len(cells.texts) > MAX_CODES or (patients.having(~cells.blank) & ~column.relapsed).any():
        return False
    describes = any(says_relapse(text) or matches(vocabulary.RELAPSE_SITE, text) for text in cells.filled)
    if not (describes or matches(vocabulary.ABOUT_A_RELAPSE, column.name)):
        return False
    rows = cells.where(lambda text: matches(vocabulary.OTHER_EVENT, text))
    if matches(".*(confirmed|adjudicated).*", column.name):
        rows |= cells.where(lambda text: meaning(text) == "no")
    return column.flag(rows, "This says that the event may not be a relapse, but it was read as one.")
