"""Whether two columns that could fill one role say the same."""

import numpy as np

from trialtool.importing.files.sheets import Sheet
from trialtool.importing.values.cells import Cells
from trialtool.importing.values.dates import parse_date
from trialtool.importing.vocabulary import meaning
from trialtool.support.arrays import Bools, Ints


def _values(sheet: Sheet, *columns: Cells) -> list[Ints]:
    """For each column, a number for each row that stands for its value however it is spelt. A blank is -1."""
    numbers: dict[object, int] = {}
    found = []
    for cells in columns:
        values = [parse_date(text, "dmy", sheet.epoch) or meaning(text) for text in cells.texts]
        codes = [numbers.setdefault(value, len(numbers)) for value in values]
        found.append(np.where(cells.missing, -1, np.array(codes, np.int64))[cells.codes])
    return found


def differing(sheet: Sheet, first: Cells, second: Cells) -> Bools:
    """The rows on which both have a value, and not the same."""
    one, other = _values(sheet, first, second)
    return np.asarray((one != other) & (one >= 0) & (other >= 0))


def are_copies(sheet: Sheet, first: Cells, second: Cells) -> bool:
    """Whether the second adds nothing to the first."""
    return not (differing(sheet, first, second) | (first.blank & ~second.blank)).any()


def share_alike(sheet: Sheet, first: Cells, second: Cells) -> float:
    """The share of rows on which two groupings agree. Their labels are matched up, unless they share them."""
    one, other = _values(sheet, first, second)
    both = (one >= 0) & (other >= 0)
    one, other = one[both], other[both]
    if not both.any():
        return 1.0
    if share_labels(first, second):
        return float(np.mean(one == other))
    counts = np.zeros((one.max() + 1, other.max() + 1))
    np.add.at(counts, (one, other), 1)
    return float(min(counts.max(axis=0).sum(), counts.max(axis=1).sum()) / len(one))


def share_labels(first: Cells, second: Cells) -> bool:
    """Two or more, and not such as any column might have: digits, letters, yes and no."""
    shared = {*map(meaning, first.filled)} & {*map(meaning, second.filled)}
    return sum(len(label) > 1 and not label.isdigit() and label not in ("yes", "no") for label in shared) > 1
