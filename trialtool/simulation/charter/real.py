"""Trials like a real one: from the model fitted to it, or by resampling its patients."""

from collections.abc import Mapping

import numpy as np

from trialtool.analysis import comparer_for, cut_for
from trialtool.jobs import Job
from trialtool.plan import Plan
from trialtool.simulation.charter.design import (
    CONDUCT_KEYS,
    RESAMPLED_KEYS,
    CharterDesign,
    charter_of,
    check_keys,
    planned_conduct,
)
from trialtool.simulation.charter.patients import ModelledArm, Profiles, TrialSource
from trialtool.simulation.charter.resampled import resampled_arms
from trialtool.simulation.fitted import fitted_population
from trialtool.support.errors import InputError
from trialtool.trial.cut import Cohort
from trialtool.trial.terms import covariate_terms, term_matrix
from trialtool.trial.trial import DAYS_A_YEAR, Trial


def fitted_source(
    trial: Trial,
    plan: Plan,
    choices: Mapping[str, object] | None = None,
    null: bool = False,
    job: Job | None = None,
) -> TrialSource:
    """Whole trials from their start, with the fitted effect as the truth. It is no forecast of this trial."""
    settings, choices = charter_of(plan), choices or {}
    check_keys(choices, CONDUCT_KEYS, "a fitted model")
    population = fitted_population(trial, plan, None, null, job)
    own, comparisons = population.design, settings.comparisons_among(len(trial.arms))
    values = planned_conduct(settings, comparisons, {"patients": own.patients, "allocation": own.allocation})
    design = CharterDesign.from_dict({**values, **choices})
    entry_times = None
    if "accrual" not in design.model_fields_set:  # the trial's own entries, at its own pace
        assert population.entry_times is not None
        entry_times = population.entry_times * design.patients / own.patients
        design = design.changed({"accrual": float(entry_times.max())})
    return TrialSource(
        design=design,
        keys=CONDUCT_KEYS,
        arms=(ModelledArm(population.disease, 0), ModelledArm(population.disease, 1)),
        profiles=_profiles(cut_for(trial, plan), plan),
        is_null=null,
        comparisons=comparisons,
        entry_times=entry_times,
        real_trial=population.source,
    )


def resampled_source(
    trial: Trial, plan: Plan, choices: Mapping[str, object] | None = None, null: bool = False
) -> TrialSource:
    """Both arms are drawn from the trial's control arm, or from all its patients if it has no arms."""
    settings, choices = charter_of(plan), choices or {}
    check_keys(choices, RESAMPLED_KEYS, "resampled patients")
    cohort, comparisons = cut_for(trial, plan), settings.comparisons_among(len(trial.arms))
    usual = {"patients": round(len(cohort) * min(2 / len(cohort.arms), 1)), "allocation": 1.0}
    if cohort.entry is not None:
        usual["accrual"] = float(np.ptp(cohort.entry.astype(float))) / DAYS_A_YEAR
    if settings.design_effect:
        usual["death_hr"] = settings.design_effect
    design = CharterDesign.from_dict({**planned_conduct(settings, comparisons, usual), **choices})
    if null:
        design = design.changed({"death_hr": 1, "relapse_hr": None})
    if "death_hr" not in design.model_fields_set:
        raise InputError(
            "State the effect to give the resampled patients. Set 'death_hr' in the design, or "
            "'monitoring.design_hazard_ratio' in the plan."
        )
    if "accrual" not in design.model_fields_set:
        raise InputError("The data have no entry dates. Set 'accrual' in the design, in years.")
    rows, moves_relapses = np.flatnonzero(cohort.arm == 0), "relapse_hr" in design.model_fields_set
    whose = "patients on control" if len(cohort.arms) > 1 else "patients"
    return TrialSource(
        design=design,
        keys=tuple(key for key in RESAMPLED_KEYS if key != "relapse_hr" or moves_relapses),
        arms=resampled_arms(cohort, rows, design),
        profiles=_profiles(cohort, plan),
        is_null=design.death_hr == 1 and not (settings.pfs and moves_relapses and design.relapse_hr != 1),
        comparisons=comparisons,
        real_trial=f"the {len(rows):,} {whose} in {trial.name}, resampled",
        ends_with_the_data=True,
    )


def _profiles(cohort: Cohort, plan: Plan) -> Profiles:
    has_relapses = len(cohort.relapse_time) > 0
    if charter_of(plan).pfs and not has_relapses:
        raise InputError(
            "The plan monitors progression-free survival, but the data hold no relapses. Remove [monitoring.pfs]."
        )
    terms = covariate_terms(cohort, plan.test_covariates, plan.categorical)
    covariates = term_matrix(cohort, terms)
    for row, term in zip(covariates, terms, strict=True):
        assert term.column is not None
        row[np.isnan(cohort.covariate(term.column).values)] = np.nan
    return Profiles(covariates, plan.test.relapses and has_relapses, comparer_for(cohort, plan))
