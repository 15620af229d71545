"""A population to simulate from, taken from the model fitted to a real trial."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from trialtool.analysis import cut_for, fit_for
from trialtool.jobs import Job
from trialtool.plan import Plan
from trialtool.simulation.generator import Population
from trialtool.simulation.scenarios import Scenario
from trialtool.support.errors import InputError
from trialtool.trial.trial import DAYS_A_YEAR, Trial

FITTED_CHOICES = "patients", "allocation", "interim", "final", "dropout", "unrecorded"


def fitted_population(
    trial: Trial,
    plan: Plan,
    choices: Mapping[str, object] | None = None,
    null: bool = False,
    job: Job | None = None,
) -> Population:
    """Patients and entry times are drawn from the trial's own. With `null`, both arms get the control's risks.

    By default the interim is at the cut-off, the final analysis half as late again, and nobody drops out.
    """
    for key in choices or ():
        if key not in FITTED_CHOICES:
            raise InputError(
                f"'{key}' comes from the fitted model. You may set: {', '.join(FITTED_CHOICES)}."
            )
    cohort = cut_for(trial, plan)
    if len(cohort.arms) != 2:
        raise InputError("A simulated trial has two arms. Choose the control and one other arm.")
    if cohort.entry is None or cohort.cutoff is None:
        raise InputError("The data have no entry dates to simulate accrual from. Type in a design instead.")
    fit = fit_for(cohort, plan, job)
    at_entry, by_arm = fit.histories.alive_at(np.arange(len(cohort)), np.zeros(len(cohort))), []
    for arm in (0.0, 0.0 if null else 1.0):
        terms = at_entry.terms.copy()
        terms[0] = fit.terms[0].standardise(np.full(len(cohort), arm))
        by_arm.append(replace(at_entry, terms=terms))
    disease = fit.model.disease(by_arm)
    entry = (cohort.entry - cohort.entry.min()).astype(float) / DAYS_A_YEAR
    interim = float((np.datetime64(cohort.cutoff) - cohort.entry.min()).astype(float)) / DAYS_A_YEAR
    design = {
        "patients": len(cohort),
        "allocation": float(cohort.arm.mean() / (1 - cohort.arm.mean())),
        "accrual": float(entry.max()),
        "interim": interim,
        "final": 1.5 * interim,
        **disease.design_values(),
        "relapses": "all" if fit.model.counts_later_relapses else "first",
    }
    source = f"the model fitted to {trial.name} at {cohort.cutoff}"
    if null:
        source += ", with no treatment effect"
    return Population(
        Scenario.from_dict(design | dict(choices or {})), disease, cohort.covariates, entry, source
    )
