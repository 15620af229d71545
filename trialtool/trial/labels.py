"""A column of words, such as terms or reasons, some of which may tell the arm."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from trialtool.support.arrays import Bools, Ints, Texts

# As positions they count from the end, so a look-up table by code ends with their entries: withheld, then blank.
BLANK, WITHHELD = -1, -2


@dataclass(frozen=True, eq=False)
class Labels:
    codes: Ints  # positions in `names`, or BLANK, or WITHHELD
    names: tuple[str, ...]
    telling: tuple[int, ...] = ()  # the names whose words give a treatment away
    one_sided: tuple[int, ...] = ()  # the names that some arm has next to none of

    def take(self, rows: Ints | Bools) -> "Labels":
        """As if only these rows existed: no other row's name is kept."""
        codes = self.codes[rows]
        used = np.flatnonzero(np.bincount(codes[codes >= 0], minlength=len(self.names)))
        position = np.full(len(self.names), WITHHELD)
        position[used] = np.arange(len(used))
        telling, one_sided = position[list(self.telling)], position[list(self.one_sided)]
        return Labels(
            np.r_[position, WITHHELD, BLANK][codes],
            tuple(self.names[code] for code in used),
            tuple(telling[telling >= 0].tolist()),
            tuple(one_sided[one_sided >= 0].tolist()),
        )

    def pruned(self) -> "Labels":
        """Without the names that no row has."""
        return self.take(np.ones(len(self.codes), bool))

    def blanked(self, rows: Bools) -> Self:
        return replace(self, codes=np.where(rows, BLANK, self.codes))

    def filled(self, rows: Bools, name: str) -> Self:
        """With `name` in those of these rows that are blank."""
        folded = [each.casefold() for each in self.names]
        code = folded.index(name.casefold()) if name.casefold() in folded else len(folded)
        names = self.names if code < len(folded) else (*self.names, name)
        return replace(self, codes=np.where(rows & (self.codes == BLANK), code, self.codes), names=names)

    def where(self, chosen_names: Sequence[bool]) -> Bools:
        """The rows that have one of the chosen names."""
        return np.array([*chosen_names, False, False], bool)[self.codes]

    def texts(self, blank: str = "", withheld: str = "") -> Texts:
        return np.array([*self.names, withheld, blank], object)[self.codes]

    def without_telling(self) -> "Labels":
        """For a blinded run. Telling and one-sided names are gone, and cannot be told from one another."""
        marked = self.telling + self.one_sided
        if not marked:
            return self
        codes = np.where(np.isin(self.codes, marked), WITHHELD, self.codes)
        return Labels(codes, self.names).pruned()

    def numbered(self, noun: str) -> Self:
        """For a coded report. Each telling name becomes a number, commonest first, and keeps its rows."""
        uses = np.bincount(self.codes[self.codes >= 0], minlength=len(self.names))
        names = list(self.names)
        for number, code in enumerate(sorted(self.telling, key=lambda code: -uses[code]), 1):
            names[code] = f"Withheld {noun} {number}"
        return replace(self, names=tuple(names))
