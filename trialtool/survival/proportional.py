"""The test of proportional hazards: R's cox.zph for the arm's term, with time untransformed."""

import numpy as np

from trialtool.support.arrays import Bools, Floats, Ints
from trialtool.survival.cox import CoxFit, by_stratum_and_time
from trialtool.survival.estimates import Estimate


def hazard_ratio_trend(
    time: Floats, event: Bools, terms: Floats, strata: Ints | None, fit: CoxFit
) -> Estimate | None:
    """The change in the first term's log hazard ratio for each year (Grambsch and Therneau 1994).

    It is the score test for adding that term times t to the fitted model. With r the term's Schoenfeld residual and
    v its covariances with all the terms at each event, the score is sum(t r) and the information is
    sum(t^2 v_1) - sum(t v)' Var(beta) sum(t v).
    """
    if fit.estimate() is None:
        return None
    order, strata = by_stratum_and_time(time, strata)
    log_risk = fit.coefficients @ terms
    parts = [
        _residuals(time[rows], event[rows], terms[:, rows], log_risk[rows])
        for rows in np.split(order, np.flatnonzero(np.diff(strata)) + 1)
    ]
    times, residuals, covariances = (np.concatenate(each, axis=-1) for each in zip(*parts, strict=True))
    times = times - times.mean()
    estimated = [term for term in range(len(terms)) if fit.estimate(term)]
    shared = covariances[estimated] @ times
    explained = shared @ fit.covariance[np.ix_(estimated, estimated)] @ shared
    information = float(covariances[0] @ times**2 - explained)
    if information < 1e-9:
        return None
    return Estimate(float(times @ residuals) / information, information**-0.5)


def _residuals(time: Floats, event: Bools, terms: Floats, log_risk: Floats) -> tuple[Floats, Floats, Floats]:
    """For each event of one stratum, sorted by time: its time, r, and v of shape (terms, events). Efron's ties."""
    times = time[event]
    first_tied, after_tied = times.searchsorted(times), times.searchsorted(times, side="right")
    share_gone = (np.arange(len(times)) - first_tied) / (after_tied - first_tied)
    first_at_risk = time.searchsorted(times)

    def sums_from(values: Floats) -> Floats:
        """From each position to the end, and then 0."""
        return np.append(values[::-1].cumsum()[::-1], 0.0)

    def risk_set_sum(values: Floats) -> Floats:
        of_events = sums_from(values[event])
        tied = of_events[first_tied] - of_events[after_tied]
        total: Floats = sums_from(values)[first_at_risk] - share_gone * tied
        return total

    risk = np.exp(log_risk - log_risk.max())
    total = risk_set_sum(risk)
    means = np.array([risk_set_sum(risk * term) for term in terms]) / total
    products = np.array([risk_set_sum(risk * term * terms[0]) for term in terms]) / total
    return times, terms[0, event] - means[0], products - means * means[0]
