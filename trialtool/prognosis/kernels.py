"""Sums over all pairs of patients, without visiting the pairs."""

from trialtool.support.arrays import Bools, Floats, Ints
from trialtool.support.kernels import kernel


@kernel
def count_outliving(
    time: Floats, died: Bools, rank: Ints, weight: Floats, tree: Floats, tied: Floats, counts: Floats
) -> None:
    """For each death, the weight of those known to live longer: with a lower score (ties half), and in all.

    Patients are sorted by time, deaths first on a tied day. `rank` numbers the scores from 1, and `tree`
    (Fenwick's) and `tied` are zeros with a place for each rank.
    """
    total, entered = 0.0, len(time)
    for i in range(len(time) - 1, -1, -1):
        if not died[i] or weight[i] == 0:
            continue
        while time[entered - 1] > time[i] or not died[entered - 1]:
            entered -= 1
            if weight[entered] == 0:
                continue
            node = rank[entered]
            total += weight[entered]
            tied[node] += weight[entered]
            while node < len(tree):
                tree[node] += weight[entered]
                node += node & -node
        lower, node = 0.5 * tied[rank[i]], rank[i] - 1
        while node > 0:
            lower += tree[node]
            node -= node & -node
        counts[0, i], counts[1, i] = weight[i] * lower, weight[i] * total


@kernel
def sum_over_ratios(ratio_powers: Floats, weight: Floats, polynomial: Floats, moments: Floats) -> float:
    """The weighted sum over pairs of a polynomial in the ratio of the lower hazard to the higher.

    Patients are in order of hazard. `ratio_powers[i, k]` is the k-th power of the previous patient's hazard over
    patient i's, and `moments` is zeros with a place for each power.
    """
    total = 0.0
    for i in range(len(weight)):
        value = 0.0
        for k in range(len(polynomial)):
            moment = moments[k] * ratio_powers[i, k]
            value += polynomial[k] * moment
            moments[k] = moment + weight[i]
        total += weight[i] * value
    return total
