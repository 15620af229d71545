"""Fitting whichever model the settings name."""

from dataclasses import dataclass

from trialtool.jobs import Job
from trialtool.models.choice import model_kind
from trialtool.models.histories import Histories
from trialtool.models.protocol import OutcomeModel
from trialtool.registry import MODELS
from trialtool.settings.model import ModelSettings
from trialtool.support.arrays import Ints
from trialtool.support.errors import ModelError
from trialtool.trial.cut import Cohort
from trialtool.trial.factors import Factors
from trialtool.trial.terms import Term, arm_terms, covariate_terms, with_test_columns


@dataclass(frozen=True, eq=False)
class Fit:
    """A model with the patients that it was fitted to."""

    model: OutcomeModel
    terms: tuple[Term, ...]
    histories: Histories
    arm: Ints
    keeps_effect: bool = True  # False once it has failed the check of its treatment effect


def model_terms(cohort: Cohort, settings: ModelSettings, factors: Factors) -> tuple[Term, ...]:
    """The arms, the model's covariates, and whatever the comparison is stratified or adjusted by."""
    coded = factors.categorical + factors.strata
    terms = arm_terms(cohort) + covariate_terms(cohort, settings.covariates, coded)
    terms = with_test_columns(cohort, terms, factors.strata + factors.adjust, coded)
    if not cohort.died.any():
        raise ModelError("There are no deaths yet, so the model cannot be fitted. Try a later cut-off.")
    return terms


def fit_model(cohort: Cohort, settings: ModelSettings, factors: Factors, job: Job) -> Fit:
    """Raises `ModelError`, with the remedy, where it cannot be fitted."""
    terms = model_terms(cohort, settings, factors)
    histories = Histories.of(cohort, terms)
    model = MODELS[model_kind(settings, cohort)].load().fit(histories, terms, settings, job)
    return Fit(model, terms, histories, cohort.arm)
