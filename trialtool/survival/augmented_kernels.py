"""The passes of the augmented log-rank test. Patients are sorted by stratum, then time; `arm` is 1 or 0.

A simulation makes them at every look of every trial. So they treat ties without a branch, keep square roots and
divisions to loops that vectorise, and index with unsigned numbers, which numba need not check for a sign.
"""

import math

import numpy as np

from trialtool.support.arrays import Bools, Floats, Ints
from trialtool.support.kernels import helper, kernel

HISTORY_TERMS = 2  # from the relapses, and from the covariates' risk score


@helper
def _risk_sets(time: Floats, event: Bools, arm: Ints, sets: Ints) -> int:
    """For each event in one stratum, a row of `sets`: the numbers at risk, in all and treated. Returns the events."""
    events, at_risk, treated = 0, len(time), 0
    for i in range(len(time)):
        treated += arm[i]
    treated_at_risk, previous = treated, time[0]
    for i in range(len(time)):
        is_tied, previous = time[i] == previous, time[i]
        at_risk = at_risk if is_tied else len(time) - i
        treated_at_risk = treated_at_risk if is_tied else treated
        sets[np.uint64(events), 0], sets[np.uint64(events), 1] = at_risk, treated_at_risk
        events += event[i]
        treated -= arm[i]
    return events


@kernel
def score(
    time: Floats, event: Bools, arm: Ints, edges: Ints, log_hr: float, residual: Floats
) -> tuple[float, float, float]:
    """Cox's score U and information V with Breslow's ties, and V corrected for ties as in the log-rank test.

    `residual` receives O = sum over t of w(t) [dN(t) - Y(t) e^arm d / S], where w = Y0 / S if treated, else e Y1 / S.
    `edges` bound the strata. For d ties, d (S - d) / (S - 1) is the sum over j < d of 1 - 2 j / (S - 1).
    """
    e, u, v, v_tied = math.exp(log_hr), 0.0, 0.0, 0.0
    # Row k of `parts` is for the time of event k, counted from 1: the residuals there of one who is censored and one
    # who has the event, as a control and then as treated.
    sets, parts = np.empty((len(time), 2), np.int64), np.empty((len(time) + 1, 4))
    parts[0] = 0.0
    for s in range(len(edges) - 1):
        low, high = edges[s], edges[s + 1]
        if low == high:
            continue
        times, events, arms, own_residual = time[low:high], event[low:high], arm[low:high], residual[low:high]
        count = _risk_sets(times, events, arms, sets)
        ties, expected_control, expected_treated = 0, 0.0, 0.0
        for k in range(count):
            ties = ties + 1 if k and sets[k, 0] == sets[k - 1, 0] else 0
            total = sets[k, 0] + (e - 1) * sets[k, 1]
            share = e * sets[k, 1] / total
            u -= share
            v += share * (1 - share)
            v_tied += share * (1 - share) * (1 - 2 * ties / max(total - 1, 1.0))
            expected_control += share / total
            expected_treated += (1 - share) * e / total
            parts[k + 1, 0], parts[k + 1, 1] = -expected_control, share - expected_control
            parts[k + 1, 2], parts[k + 1, 3] = -expected_treated, 1 - share - expected_treated
        so_far, following, treated_events = count, times[-1], 0
        for i in range(len(times) - 1, -1, -1):
            at = np.uint64(i)
            so_far = so_far if times[at] == following else count
            own_residual[at] = parts[np.uint64(so_far), np.uint64(2 * arms[at] + events[at])]
            count, following = count - events[at], times[at]
            treated_events += events[at] * arms[at]
        u += treated_events
    return u, v, v_tied


@helper
def _deaths_to_come(time: Floats, event: Bools, w: Floats, at_risk: Floats) -> None:
    """w at each patient's time: the deaths after it, for each patient at risk."""
    count, deaths, after, following = len(time), 0, 0, time[-1]
    for i in range(count - 1, -1, -1):
        at = np.uint64(i)
        after = after if time[at] == following else deaths
        w[at], following = after, time[at]
        deaths += event[at]
    first, previous = 0, time[0]
    for i in range(count):
        first = first if time[i] == previous else i
        at_risk[i], previous = count - first, time[i]
    for i in range(count):
        w[i] /= at_risk[i]


@helper
def _first_past(values: Floats, limits: Floats, found: Ints) -> None:
    """For each limit, in sorted values of which the last is past it. Halving for all at once needs no branch."""
    for j in range(len(limits)):
        found[j] = 0
    size = len(values)
    while size > 1:
        half = size >> 1
        for j in range(len(limits)):
            found[j] += half * (values[np.uint64(found[j] + half - 1)] <= limits[j])
        size -= half


@helper
def _history_terms(
    time: Floats, event: Bools, arm: Ints, relapse: Floats, risk: Floats, terms: Floats, work: Floats, places: Ints
) -> None:  # fmt: skip
    """For one stratum: each g(u), less its mean among those at risk in the arm, against the censoring martingale.

    With w(u) the deaths after u for each patient at risk, terms[0] has g = [relapsed before u] sqrt(w) and terms[1]
    has g = risk w. terms[2] is what terms[0] would gain if the censored had a higher log odds of having relapsed.
    """
    weight, own, rows = work[0], work[1:], places[0]
    _deaths_to_come(time, event, weight, own[0])
    for code in range(2):
        count = 0
        for i in range(len(time)):
            rows[np.uint64(count)] = i
            count += arm[i] == code
        for k in range(count):
            row = np.uint64(rows[k])
            own[0, k], own[1, k], own[2, k], own[3, k] = (
                time[row],
                relapse[row],
                risk[row],
                weight[row] * (1 - event[row]),
            )
        if count:
            _terms_in_an_arm(own[0, :count], own[1], own[2], own[3], own[4:], places[1:])
        for k in range(count):
            row = np.uint64(rows[k])
            terms[0, row], terms[1, row], terms[2, row] = own[4, k], own[5, k], own[6, k]


@helper
def _terms_in_an_arm(
    time: Floats, relapse: Floats, risk: Floats, w: Floats, work: Floats, places: Ints
) -> None:
    """The first three rows of `work` receive the terms. `w` is zero for one who died."""
    count, with_relapse, onset = len(time), places[0], places[1]
    relapse_term, risk_term, gain, at_risk, share, mean_risk = (
        work[0],
        work[1],
        work[2],
        work[3],
        work[4],
        work[5],
    )
    # Integrals against the censoring hazard, through each patient, of: sqrt(w), w, and each times its g's mean.
    of_root, of_w, of_relapsed, of_risk = work[6], work[7], work[8], work[9]

    relapses, relapse_times, relapsing = 0, of_root, of_w  # borrowed until the integrals are made
    for k in range(count):
        with_relapse[np.uint64(relapses)], relapse_times[np.uint64(relapses)] = k, relapse[k]
        relapses += relapse[k] < time[k]
        relapsing[k] = 0.0
    _first_past(time, relapse_times[:relapses], onset)
    for j in range(relapses):
        relapsing[np.uint64(onset[j])] += 1

    # The risk set at each patient's time, which is that of the first who is tied with them.
    relapsed, risks, first, previous = 0.0, 0.0, 0, time[0]
    for k in range(count):
        risks += risk[k]
    for k in range(count):
        of_relapsed[k], of_risk[k] = relapsed + relapsing[k], risks
        relapsed += relapsing[k] - (relapse[k] < time[k])
        risks -= risk[k]
        first, previous = first if time[k] == previous else k, time[k]
        at_risk[k], share[k], mean_risk[k] = (
            count - first,
            of_relapsed[np.uint64(first)],
            of_risk[np.uint64(first)],
        )

    for k in range(count):
        of_root[k], at_risk[k] = math.sqrt(w[k]), 1 / at_risk[k]
    for k in range(count):
        share[k] *= at_risk[k]
        mean_risk[k] *= at_risk[k]
    root_sum = w_sum = relapsed_sum = risk_sum = 0.0
    for k in range(count):
        root, inverse = of_root[k], at_risk[k]
        relapse_term[k] = root * ((relapse[k] < time[k]) - share[k])
        risk_term[k], gain[k] = w[k] * (risk[k] - mean_risk[k]), root * share[k] * (1 - share[k])
        root_sum += root * inverse
        w_sum += w[k] * inverse
        relapsed_sum += root * inverse * share[k]
        risk_sum += w[k] * inverse * mean_risk[k]
        of_root[k], of_w[k], of_relapsed[k], of_risk[k] = root_sum, w_sum, relapsed_sum, risk_sum

    # Each patient's integrals run through the last who is tied with them.
    last, following = count - 1, time[count - 1]
    for k in range(count - 1, -1, -1):
        at = np.uint64(k)
        last, following = last if time[at] == following else k, time[at]
        end = np.uint64(last)
        relapse_term[at] += of_relapsed[end] - (relapse[at] < time[at]) * of_root[end]
        risk_term[at] += of_risk[end] - risk[at] * of_w[end]
    for j in range(relapses):
        relapse_term[np.uint64(with_relapse[j])] += of_root[np.uint64(max(onset[j] - 1, 0))] * (onset[j] > 0)


@helper
def _dot(x: Floats, y: Floats) -> float:
    total = 0.0
    for i in range(len(x)):
        total += x[i] * y[i]
    return total


@helper
def _regress(columns: Floats, first: int, last: int, edges: Ints, outcome: Floats, fitted: Floats) -> None:
    """Centre these columns within strata, make them orthonormal to those before, and add their fit to `fitted`."""
    for j in range(first, last):
        column = columns[j]
        size = _dot(column, column)
        for s in range(len(edges) - 1):
            own, mean = column[edges[s] : edges[s + 1]], 0.0
            for i in range(len(own)):
                mean += own[i] / len(own)
            for i in range(len(own)):
                own[i] -= mean
        for k in range(j):
            earlier = columns[k]
            overlap = _dot(column, earlier)
            for i in range(len(column)):
                column[i] -= overlap * earlier[i]
        left = _dot(column, column)
        scale = left**-0.5 if left > 1e-10 * size else 0.0  # a column that adds nothing is dropped
        slope = scale * _dot(column, outcome)
        for i in range(len(column)):
            column[i] *= scale
            fitted[i] += slope * column[i]


@kernel
def pooled_adjustment(
    time: Floats, event: Bools, arm: Ints, edges: Ints, relapse: Floats, residual: Floats,
    columns: Floats, covariates: int,
) -> tuple[float, float, float]:  # fmt: skip
    """The part of the score that is chance, and the share of its variance left: by plain and leave-one-out residuals.

    The residuals are regressed on the terms with slopes common to the arms. `edges` bound the strata. `columns`
    holds the covariates and, if the relapses are used, three more rows of room.
    """
    count = len(time)
    work, places = np.empty((18, count)), np.empty((3, count), np.int64)
    outcome, fitted, centred_arm = work[15], work[16], work[17]
    for s in range(len(edges) - 1):
        treated = 0.0
        for i in range(edges[s], edges[s + 1]):
            treated += arm[i]
        share = treated / (edges[s + 1] - edges[s])
        for i in range(edges[s], edges[s + 1]):
            centred_arm[i], fitted[i] = arm[i] - share, 0.0
            outcome[i] = residual[i] / abs(centred_arm[i]) if centred_arm[i] else 0.0
    _regress(columns, 0, covariates, edges, outcome, fitted)
    used = covariates
    if len(columns) > covariates:
        for s in range(len(edges) - 1):
            low, high = edges[s], edges[s + 1]
            _history_terms(
                time[low:high], event[low:high], arm[low:high], relapse[low:high], fitted[low:high],
                columns[covariates:, low:high], work, places,
            )  # fmt: skip
        # Whatever sets the censored apart in both arms alike, such as sicker patients entering later, is no chance.
        relapses, gain, excess, room = columns[covariates], columns[covariates + 2], 0.0, 1e-300
        for i in range(count):
            excess += relapses[i]
            room += gain[i]
        for i in range(count):
            relapses[i] -= excess / room * gain[i]
        used += HISTORY_TERMS
        _regress(columns, covariates, used, edges, outcome, fitted)
    leverage = work[0]
    for i in range(count):
        leverage[i] = 0.0
    for j in range(used):
        column = columns[j]
        for i in range(count):
            leverage[i] += column[i] ** 2
    chance, before, plain, left_out = 0.0, 1e-300, 1e-300, 1e-300
    for i in range(count):
        chance += centred_arm[i] * fitted[i]
        square = (centred_arm[i] * (outcome[i] - fitted[i])) ** 2
        before += residual[i] ** 2
        plain += square
        left_out += square / max(1 - leverage[i], 0.1) ** 2
    return chance, plain / before, left_out / before
