"""The shared gamma frailty model: of deaths within centres, or of relapses within patients."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import gammaincinv

from trialtool.jobs import Job
from trialtool.models.frailty.fit import JointFit, fit_histories
from trialtool.models.frailty.likelihood import cumulative_hazards
from trialtool.models.histories import Histories
from trialtool.settings.model import ModelSettings
from trialtool.support.arrays import Floats, Ints
from trialtool.survival.estimates import Estimate
from trialtool.trial.terms import Term

_LEAST_SCORE = 0.02  # standard errors: a score for theta under this puts its maximum at zero


@dataclass(frozen=True, eq=False)
class SharedFrailty:
    log_theta: Estimate | None  # None where the clusters differ no more than by chance
    terms: dict[str, Estimate]
    coefficients: Floats  # of the standardised terms
    covariance: Floats
    penalised_loglik: float
    events: Floats  # in each cluster
    expected: Floats  # in each cluster, at a frailty of one

    @property
    def theta(self) -> float:
        return float(np.exp(self.log_theta.value)) if self.log_theta else 0.0

    @property
    def frailty(self) -> Floats:
        """Each cluster's posterior mean: its posterior is gamma(1 / theta + events, 1 / theta + expected)."""
        return (1 + self.theta * self.events) / (1 + self.theta * self.expected)

    def frailty_quantile(self, probability: float) -> Floats:
        if not self.theta:
            return self.frailty
        shape = 1 / self.theta
        quantile: Floats = gammaincinv(shape + self.events, probability) / (shape + self.expected)
        return quantile


def fit_recurrent(
    histories: Histories, terms: tuple[Term, ...], settings: ModelSettings, job: Job | None = None
) -> SharedFrailty:
    """Relapses alone, with death as censoring."""
    censored = replace(histories, died=np.zeros(len(histories), bool))
    return _summary(fit_histories(censored, terms, settings.changed({"frailty": "gamma"}), job=job))


def fit_clustered(
    histories: Histories,
    terms: tuple[Term, ...],
    cluster: Ints,
    settings: ModelSettings,
    job: Job | None = None,
) -> SharedFrailty:
    """Deaths alone. There is no prior: the one meant for patients would make centres look unalike.

    With O and E each cluster's observed and expected deaths without frailty, twice the score for theta at zero is
    sum((O - E)^2 - O), with a variance of about 2 sum(E^2).
    """
    settings = settings.changed({"frailty": "gamma", "relapses": "first", "prior": False})
    time, dead = histories.time, np.flatnonzero(histories.died)
    deaths = Histories(histories.terms, time, histories.died, time, np.zeros(0, np.int64), np.zeros(0))
    no_frailty = _summary(fit_histories(deaths, terms, settings, job=job))
    events, expected = (
        np.bincount(cluster, each).astype(float) for each in (no_frailty.events, no_frailty.expected)
    )
    if ((events - expected) ** 2 - events).sum() < _LEAST_SCORE * np.sqrt(2 * expected @ expected):
        return replace(no_frailty, events=events, expected=expected)
    # The frailty belongs to the joint model's relapse part, so the deaths take the relapses' place.
    as_relapses = Histories(histories.terms, time, np.zeros(len(time), bool), time, dead, time[dead])
    if settings.kappa is not None:
        relapse_kappa, death_kappa = settings.kappa
        settings = settings.changed({"kappa": (death_kappa, relapse_kappa)})
    return _summary(fit_histories(as_relapses, terms, settings, cluster, job))


def _summary(fit: JointFit) -> SharedFrailty:
    """Of the one part that has events."""
    model, design, structure = fit.model, fit.design, fit.model.structure
    if model.has_relapses:
        part, exposure, events = structure.relapse_part, design.relapse_exposure, design.relapse_counts
    else:
        part, exposure, events = structure.death_part, design.death_exposure, design.death_counts
    effects = structure.effects(part)
    return SharedFrailty(
        log_theta=model.log_theta,
        terms=model.relapse_terms | model.death_terms,
        coefficients=model.parameters[effects],
        covariance=model.covariance[effects, effects],
        penalised_loglik=model.penalised_loglik,
        events=events,
        expected=cumulative_hazards(exposure, model.parameters[part], design.weibull, len(events)),
    )
