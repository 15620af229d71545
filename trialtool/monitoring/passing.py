"""Two endpoints that share alpha and pass it on (Maurer and Bretz 2013), from numbers alone.

Each endpoint has two sets of boundaries, each worked out over all its looks: at its own share of alpha, and at the
whole. Neither depends on any z, so one design's serve any number of simulated trials.

Arrays have the shape (..., 2 endpoints, looks). A z of NaN is no test.
"""

import numpy as np

from trialtool.support.arrays import Bools, Floats


def holds_whole_alpha(z: Floats, own: Floats) -> Bools:
    """From the look at which the other endpoint crosses, unless this one has crossed by then on its own share."""
    crossed = np.logical_or.accumulate(z >= own, axis=-1)
    holds: Bools = np.logical_or.accumulate(crossed[..., ::-1, :] & ~crossed, axis=-1)
    return holds


def crossings(z: Floats, own: Floats, whole: Floats) -> Bools:
    """Whether each z crosses the boundary then in force. Alpha that is passed reopens no earlier look."""
    crossed: Bools = z >= np.where(holds_whole_alpha(z, own), whole, own)
    return crossed
