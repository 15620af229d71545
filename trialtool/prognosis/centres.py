"""How centres differ, and how well the prognostic factors rank patients within and between them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from trialtool.jobs import Job
from trialtool.prognosis.comparators import linear_score
from trialtool.prognosis.concordance import (
    LEVELS,
    MEASURES,
    ClusteredPairs,
    Concordance,
    bootstrap_concordance,
)
from trialtool.prognosis.shared import SharedFrailty, fit_clustered
from trialtool.prognosis.study import PrognosticStudy
from trialtool.prognosis.windows import well_followed
from trialtool.support.arrays import Floats, Ints
from trialtool.support.errors import InputError, ModelError
from trialtool.survival.cox import cox
from trialtool.trial.factors import as_factor

NO_CENTRE = "(blank)"


@dataclass(frozen=True, eq=False)
class Centres:
    column: str
    names: tuple[str, ...]
    cluster: Ints  # each patient's position in `names`


@dataclass(frozen=True, eq=False)
class Discrimination:
    """Of a proportional hazards score at entry. With no centres, patients are resampled and only "overall" holds."""

    until: float
    marginal: Concordance
    centres: Centres | None = None
    shared: SharedFrailty | None = None  # None also for a saved model, which knows nothing of these centres
    conditional: Concordance | None = None

    @property
    def by_kind(self) -> dict[str, Concordance]:
        if self.conditional is None:
            return {"marginal": self.marginal}
        return {"marginal": self.marginal, "conditional": self.conditional}

    def to_dict(self) -> dict[str, Any]:
        levels = LEVELS if self.centres else ("overall",)

        def cell(concordance: Concordance, level: str, measure: str) -> dict[str, Any] | None:
            estimate = concordance.estimate(level, measure)
            return {"estimate": estimate[0], "interval": list(estimate[1:])} if estimate else None

        return {"uno_time": self.until} | {
            kind: {measure: {level: cell(each, level, measure) for level in levels} for measure in MEASURES}
            for kind, each in self.by_kind.items()
        }


def centres_of(study: PrognosticStudy) -> Centres | None:
    named = study.plan.prognosis.centre
    column = study.centre if named is None else named
    if not column:
        return None
    column = study.cohort.column_name(column)
    factor = as_factor(study.cohort.covariates[column])
    names = factor.levels or ()
    blank = np.isnan(factor.values)
    cluster = np.where(blank, len(names), factor.values).astype(np.int64)
    if blank.any():
        names += (NO_CENTRE,)
    if 1 < len(names) <= len(cluster) / 2:
        return Centres(column, names, cluster)
    if named:
        raise InputError(f"'{column}' does not divide the patients into centres. Choose another column.")
    return None


def discriminate(study: PrognosticStudy, job: Job) -> Discrimination:
    histories, terms, settings = study.histories, study.model.structure.terms, study.plan.prognosis
    until = settings.concordance_time or well_followed(histories.time)
    centres, shared = centres_of(study), None
    cluster = centres.cluster if centres else np.arange(len(histories))
    coefficients, covariance = np.zeros(0), np.zeros((0, 0))
    if study.saved:
        coefficients = study.saved.comparators[0].plain.coefficients[:-1]
    elif centres:
        kept = [index for index, term in enumerate(terms) if term.column != centres.column]
        histories = replace(histories, terms=histories.terms[kept])
        terms = tuple(terms[index] for index in kept)
        shared = fit_clustered(histories, terms, cluster, study.plan.with_preset().model, job)
        coefficients, covariance = shared.coefficients, shared.covariance
    elif terms:
        fit = cox(histories.time, histories.died, histories.terms)
        coefficients, covariance = fit.coefficients, fit.covariance
    if not np.isfinite(covariance).all():
        raise ModelError("The Cox model of death did not converge. Use fewer covariates, or a later cut-off.")
    variances, axes = np.linalg.eigh(covariance)
    steps = (axes * np.sqrt(variances.clip(0))).T  # one standard error along each principal axis

    def concordance(log_frailty: Floats | float) -> Concordance:
        def pairs(coefficients: Floats) -> ClusteredPairs:
            score = linear_score(coefficients, histories.terms) + log_frailty
            return ClusteredPairs(histories.time, histories.died, score, cluster, until)

        perturbed = (pairs(coefficients + step) for step in (*steps, *-steps))
        return bootstrap_concordance(
            pairs(coefficients), perturbed, settings.bootstraps, study.plan.seed, job
        )

    conditional = concordance(np.log(shared.frailty)[cluster]) if shared else None
    return Discrimination(until, concordance(0.0), centres, shared, conditional)
