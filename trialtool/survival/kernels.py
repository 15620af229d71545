"""One pass over patients sorted by time: Cox's partial likelihood, and Kaplan-Meier's steps."""

import math

from trialtool.support.arrays import Bools, Floats, Ints
from trialtool.support.kernels import kernel


@kernel
def efron(
    time: Floats, died: Bools, stratum: Ints, x: Floats, beta: Floats,
    sums: Floats, gradient: Floats, hessian: Floats,
) -> float:  # fmt: skip
    """Patients are sorted by stratum, then time; `x` is (patients, terms) and `sums` is (3, terms + 1, terms + 1).

    sums[0] and sums[1] hold the risk-weighted products of (x, 1) over the risk set and over the tied deaths.
    """
    size, value, tied = len(beta), 0.0, 0
    for i in range(len(time) - 1, -1, -1):
        if i == len(time) - 1 or stratum[i] != stratum[i + 1]:
            for j in range(size + 1):
                for k in range(j + 1):
                    sums[0, j, k] = sums[1, j, k] = 0.0
        linear = 0.0
        for j in range(size):
            linear += beta[j] * x[i, j]
        risk = math.exp(linear)
        for group in range(2 if died[i] else 1):
            sums[group, size, size] += risk
            for j in range(size):
                sums[group, size, j] += risk * x[i, j]
                for k in range(j + 1):
                    sums[group, j, k] += risk * x[i, j] * x[i, k]
        if died[i]:
            tied += 1
            value += linear
            for j in range(size):
                gradient[j] += x[i, j]
        if tied and (i == 0 or time[i - 1] != time[i] or stratum[i - 1] != stratum[i]):
            for death in range(tied):
                gone = death / tied
                total = sums[0, size, size] - gone * sums[1, size, size]
                value -= math.log(total)
                for j in range(size):
                    sums[2, 0, j] = mean = (sums[0, size, j] - gone * sums[1, size, j]) / total
                    gradient[j] -= mean
                    for k in range(j + 1):
                        hessian[j, k] -= (sums[0, j, k] - gone * sums[1, j, k]) / total - mean * sums[2, 0, k]
                        hessian[k, j] = hessian[j, k]
            tied = 0
            for j in range(size + 1):
                for k in range(j + 1):
                    sums[1, j, k] = 0.0
    return value


@kernel
def product_limit(time: Floats, died: Bools, steps: Floats) -> int:
    """Fill the rows of `steps` with the time, survival and Greenwood's increment at 0 and each time of death."""
    steps[0, 0], steps[1, 0], steps[2, 0] = 0.0, 1.0, 0.0
    count, deaths, at_risk = 1, 0, len(time)
    for i in range(len(time)):
        deaths += died[i]
        if i == len(time) - 1 or time[i + 1] != time[i]:
            if deaths:
                steps[0, count] = time[i]
                steps[1, count] = steps[1, count - 1] * (1 - deaths / at_risk)
                steps[2, count] = deaths / (at_risk * (at_risk - deaths)) if at_risk > deaths else 0.0
                count += 1
            deaths, at_risk = 0, len(time) - i - 1
    return count
