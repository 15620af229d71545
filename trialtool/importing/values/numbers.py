"""Numbers with a decimal point or a decimal comma."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from math import isfinite

import numpy as np

from trialtool.importing.values.cells import Cells
from trialtool.support.arrays import Floats

OTHER_MARK = {".": ",", ",": "."}
_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}([{other} ']\d{{3}})+([{mark}]\d+)?")
    for mark, other in OTHER_MARK.items()
}
_PLAIN = {mark: re.compile(rf"[-+]?(\d+[{mark}]?\d*|[{mark}]\d+)([eE][-+]?\d+)?") for mark in ".,"}
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


@lru_cache(1 << 14)  # each role that is proposed tries the same cells
def parse_number(text: str, mark: str) -> float:
    """NaN for anything that is not a finite number."""
    text = text.replace("\u2212", "-")
    if _GROUPED[mark].fullmatch(text):
        text = re.sub(rf"[^-+\d{mark}]", "", text)
    number = float(text.replace(",", ".")) if _PLAIN[mark].fullmatch(text) else np.nan
    return number if isfinite(number) else np.nan


def parse_numbers(cells: Cells, mark: str) -> Floats:
    """For each distinct text. A value that can only have the other mark, such as 1,5 among points, has it."""
    numbers = np.full(len(cells.texts), np.nan)
    everything = "".join(cells.filled)
    if "_" not in everything and (mark == "." or "." not in everything):
        with suppress(ValueError):
            numbers[~cells.missing] = cells.filled.astype(np.float64)
            return np.where(np.isfinite(numbers), numbers, np.nan)
    for each in (mark, OTHER_MARK[mark]):
        todo = np.isnan(numbers) & ~cells.missing
        numbers[todo] = [parse_number(text, each) for text in cells.texts[todo]]
    return numbers


def holds_numbers(cells: Cells) -> bool:
    """Whether most of a column's values are numbers."""
    sample = cells.filled[:60]
    count = sum(any(isfinite(parse_number(text, mark)) for mark in ".,") for text in sample)
    return count > 0 and 2 * count >= len(sample)


def ambiguous_number(cells: Cells) -> str | None:
    """A value such as 1,234, if the column has one."""
    everything = "".join(cells.filled)
    if "," not in everything and "." not in everything:
        return None
    return next((text for text in cells.filled if _EITHER.fullmatch(text)), None)


def evident_mark(columns: Iterable[Cells]) -> str | None:
    """The decimal mark, if some values can be read with it alone and none with the other alone."""
    marks = set()
    for cells in columns:
        for text in cells.filled[:500]:
            if "," in text or "." in text:
                possible = [mark for mark in ".," if isfinite(parse_number(text, mark))]
                marks.update(possible if len(possible) == 1 else [])
    return marks.pop() if len(marks) == 1 else None


def last_place(cells: Cells) -> float:
    """What the last decimal of a column's numbers is worth: 0.01 for 4.53 and 3.7."""
    decimals = (len(text.replace(",", ".").partition(".")[2].rstrip("0")) for text in cells.filled[:500])
    return 10.0 ** -max(decimals, default=0)
