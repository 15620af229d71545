"""The cut-off for simulated trials. Times are whole days, so counting sorts them.

Unsigned indices spare numba a check of their sign.
"""

import numpy as np

from trialtool.support.arrays import Bools, Floats, Ints
from trialtool.support.kernels import helper, kernel


@helper
def _sort_by(key: Ints, rows: Ints, starts: Ints, ordered: Ints) -> None:
    """`ordered` receives `rows`, stably sorted. `starts` is zeros, two more than the largest key."""
    for row in rows:
        starts[np.uint64(key[np.uint64(row)] + 1)] += 1
    total = 0
    for value in range(len(starts)):
        total += starts[value]
        starts[value] = total
    for row in rows:
        own = np.uint64(key[np.uint64(row)])
        ordered[np.uint64(starts[own])] = row
        starts[own] += 1


@kernel
def cut_in_order(
    entry: Floats, day: Floats, event: Bools, stratum: Ints, strata: int, cutoff: float
) -> tuple[Ints, Floats, Bools]:
    """Who had entered by the cut-off, in order of stratum and then time, with their times and events."""
    time, entered, count, longest = np.empty(len(day), np.int64), np.empty(len(day), np.int64), 0, 0
    for i in range(len(day)):
        time[i] = min(day[i], cutoff - entry[i] + 1)
        longest = max(longest, time[i])
    for i in range(len(day)):
        entered[np.uint64(count)] = i
        count += time[i] >= 1
    rows = np.empty(count, np.int64)
    _sort_by(time, entered[:count], np.zeros(longest + 2, np.int64), rows)
    if strata > 1:
        by_time, rows = rows, np.empty(count, np.int64)
        _sort_by(stratum, by_time, np.zeros(strata + 1, np.int64), rows)
    times, events = np.empty(count), np.empty(count, np.bool_)
    for i in range(count):
        row = np.uint64(rows[i])
        times[i] = time[row]
        events[i] = event[row] & (day[row] == times[i])
    return rows, times, events
