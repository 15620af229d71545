"""How centres differ, and how well the prognostic factors rank patients within and between them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from trialtool.arrays import Ints
from trialtool.data.cut import find_name
from trialtool.data.terms import as_factor
from trialtool.errors import InputError
from trialtool.jobs import Job
from trialtool.prognosis.comparators import cox_coefficients, linear_score
from trialtool.prognosis.concordance import (
    LEVELS,
    MEASURES,
    ClusteredPairs,
    Concordance,
    bootstrap_concordance,
)
from trialtool.prognosis.shared import SharedFrailty, fit_clustered
from trialtool.prognosis.study import Study
from trialtool.prognosis.windows import well_followed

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

    def to_dict(self) -> dict[str, Any]:
        kinds = {"marginal": self.marginal} | ({"conditional": self.conditional} if self.conditional else {})
        levels = LEVELS if self.centres else LEVELS[-1:]

        def cell(concordance: Concordance, level: str, measure: str) -> dict[str, Any] | None:
            estimate = concordance.estimate(level, measure)
            interval = estimate and np.clip(estimate.interval, 0, 1).tolist()
            return estimate and {"estimate": estimate.value, "se": estimate.se, "interval": interval}

        return {"uno_time": self.until} | {
            kind: {measure: {level: cell(each, level, measure) for level in levels} for measure in MEASURES}
            for kind, each in kinds.items()
        }


def centres_of(study: Study) -> Centres | None:
    named = study.plan.prognosis.centre
    column = study.centre if named is None else named
    if not column:
        return None
    column = find_name(column, study.cohort.covariates, "column")
    factor = as_factor(study.cohort.covariates[column])
    names = factor.levels or ()
    blank = np.isnan(factor.values)
    cluster = np.where(blank, len(names), factor.values).astype(np.int64)
    names += (NO_CENTRE,) * bool(blank.any())
    if 1 < len(names) < len(cluster):
        return Centres(column, names, cluster)
    if named:
        raise InputError(f"'{column}' does not divide the patients into centres. Choose another column.")
    return None


def discriminate(study: Study, job: Job) -> Discrimination:
    histories, terms, settings = study.histories, study.model.structure.terms, study.plan.prognosis
    until = settings.concordance_time or well_followed(histories.time)
    centres, shared = centres_of(study), None
    if study.saved:
        score = linear_score(study.saved.comparators[0].plain.coefficients[:-1], histories.terms)
    elif centres:
        kept = [index for index, term in enumerate(terms) if term.column != centres.column]
        histories, terms = (
            replace(histories, terms=histories.terms[kept]),
            tuple(terms[index] for index in kept),
        )
        shared = fit_clustered(histories, terms, centres.cluster, study.plan.with_preset().model, job)
        score = shared.score(histories.terms)
    else:
        score = linear_score(
            cox_coefficients(histories.time, histories.died, histories.terms), histories.terms
        )
    cluster = centres.cluster if centres else np.arange(len(histories))
    scores = [score, score + np.log(shared.frailty)[cluster]] if shared else [score]
    marginal, *conditional = (
        bootstrap_concordance(
            ClusteredPairs(histories.time, histories.died, each, cluster, until),
            settings.bootstraps,
            study.plan.seed,
            job,
        )
        for each in scores
    )
    return Discrimination(until, marginal, centres, shared, *conditional)
