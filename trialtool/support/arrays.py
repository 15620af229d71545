"""Array types, and an even choice among positions."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from trialtool.support.stored import AsArray, AsTexts

Floats = Annotated[NDArray[np.float64], AsArray("float64")]
Ints = Annotated[NDArray[np.int64], AsArray("int64")]
Bools = Annotated[NDArray[np.bool_], AsArray("bool")]
Dates = Annotated[NDArray[np.datetime64], AsArray("datetime64")]
Texts = Annotated[NDArray[np.object_], AsTexts()]


def evenly_spaced(count: int, among: int) -> Ints:
    """The position at the middle of each of `count` equal shares. They repeat if `count` is the larger."""
    return ((np.arange(count) + 0.5) * among / max(count, 1)).astype(np.int64)
