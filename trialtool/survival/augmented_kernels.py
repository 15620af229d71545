"""The passes of the augmented log-rank test. Patients are sorted by stratum, then time; `arm` is 1 or 0."""

import math

import numpy as np

from trialtool.support.arrays import Bools, Floats, Ints
from trialtool.support.kernels import helper, kernel

HISTORY_TERMS = 2  # from the relapses, and from the covariates' risk score


@helper
def _run_end(values: Floats | Ints, start: int, stop: int) -> int:
    end = start + 1
    while end < stop and values[end] == values[start]:
        end += 1
    return end


@kernel
def score(
    time: Floats, event: Bools, arm: Ints, stratum: Ints, log_hr: float, residual: Floats
) -> tuple[float, float, float]:
    """Cox's score U and information V with Breslow's ties, and V corrected for ties as in the log-rank test.

    `residual` receives O = sum over t of w(t) [dN(t) - Y(t) e^arm d / S], where w = Y0 / S if treated, else e Y1 / S.
    """
    e, u, v, v_tied, start = math.exp(log_hr), 0.0, 0.0, 0.0, 0
    while start < len(time):
        stop = _run_end(stratum, start, len(time))
        treated = 0.0
        for i in range(start, stop):
            treated += arm[i]
        controls, expected_control, expected_treated = stop - start - treated, 0.0, 0.0
        while start < stop:
            end, events, treated_events = _run_end(time, start, stop), 0, 0
            for i in range(start, end):
                events += event[i]
                treated_events += event[i] * arm[i]
            total = e * treated + controls
            share = e * treated / total
            if events:
                u += treated_events - events * share
                v += events * share * (1 - share)
                v_tied += (
                    events * share * (1 - share) * ((total - events) / (total - 1) if events > 1 else 1.0)
                )
                expected_control += share * events / total
                expected_treated += (1 - share) * e * events / total
            for i in range(start, end):
                if arm[i]:
                    residual[i] = (1 - share) * event[i] - expected_treated
                else:
                    residual[i] = share * event[i] - expected_control
                treated -= arm[i]
                controls -= 1 - arm[i]
            start = end
    return u, v, v_tied


@helper
def _deaths_to_come(time: Floats, event: Bools, w: Floats) -> None:
    """w at each patient's time: the deaths after it, for each patient at risk."""
    count, deaths, after = len(time), 0.0, 0.0
    for i in range(count - 1, -1, -1):
        after = after if time[i] == time[min(i + 1, count - 1)] else deaths
        w[i] = after
        deaths += event[i]
    first = 0
    for i in range(count):
        first = first if time[i] == time[max(i - 1, 0)] else i
        w[i] /= count - first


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
    time: Floats,
    event: Bools,
    arm: Ints,
    relapse: Floats,
    risk: Floats,
    terms: Floats,
    work: Floats,
    places: Ints,
) -> None:
    """For one stratum: each g(u), less its mean among those at risk in the arm, against the censoring martingale.

    With w(u) the deaths after u for each patient at risk, terms[0] has g = [relapsed before u] sqrt(w) and terms[1]
    has g = risk w. terms[2] is what terms[0] would gain if the censored had a higher log odds of having relapsed.
    """
    weight, own_time, relapsing, compensator, relapse_time = work[0], work[1], work[2], work[3], work[4]
    rows, onset, with_relapse, found = places[0], places[1], places[2], places[3]
    _deaths_to_come(time, event, weight)
    for own in range(2):
        count, relapses, risks = 0, 0, 0.0
        for i in range(len(time)):
            rows[count] = i
            count += arm[i] == own
        for k in range(count):
            i = rows[k]
            own_time[k], relapsing[k], onset[k] = time[i], 0.0, k
            with_relapse[relapses], relapse_time[relapses] = k, relapse[i]
            relapses += relapse[i] < time[i]
            risks += risk[i]
        _first_past(own_time[:count], relapse_time[:relapses], found)
        for j in range(relapses):
            onset[with_relapse[j]] = found[j]
            relapsing[found[j]] += 1
        relapsed, start = 0.0, 0
        # Integrals so far against the censoring hazard, of: sqrt(w), w, and each times its g's mean.
        of_root, of_w, of_relapsed, of_risk = 0.0, 0.0, 0.0, 0.0
        while start < count:
            end, censored, at_risk = _run_end(own_time, start, count), 0.0, count - start
            relapsed += relapsing[start]
            for k in range(start, end):
                compensator[k] = of_root
                censored += 1 - event[rows[k]]
            w = weight[rows[start]]
            root, hazard = math.sqrt(w), censored / at_risk
            share, mean_risk = relapsed / at_risk, risks / at_risk
            of_root += root * hazard
            of_w += w * hazard
            of_relapsed += root * share * hazard
            of_risk += w * mean_risk * hazard
            for k in range(start, end):
                i = rows[k]
                had_relapsed, left = relapse[i] < time[i], 1.0 - event[i]
                since_relapse = had_relapsed * (of_root - compensator[onset[k]])
                terms[0, i] = left * root * (had_relapsed - share) - since_relapse + of_relapsed
                terms[1, i] = left * w * (risk[i] - mean_risk) - risk[i] * of_w + of_risk
                terms[2, i] = left * root * share * (1 - share)
                risks -= risk[i]
                relapsed -= had_relapsed
            start = end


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
    work, places = np.empty((8, count)), np.empty((4, count), np.int64)
    outcome, fitted, centred_arm = work[5], work[6], work[7]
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
