"""A population to simulate from, taken from the model fitted to a real trial."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from trialtool.analysis import cut_for
from trialtool.jobs import Job
from trialtool.models.frailty.fit import fit_for
from trialtool.models.frailty.prediction import Predictor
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
    model, structure = fit.model, fit.model.structure
    if model.theta is None or model.alpha is None:
        raise InputError(
            "Nobody has relapsed, so there is no joint model to simulate from. Type in a design."
        )

    at_entry, by_arm = fit.histories.alive_at(np.arange(len(cohort)), np.zeros(len(cohort))), []
    for arm in (0.0, float(not null)):
        terms = at_entry.terms.copy()
        terms[0] = structure.terms[0].standardise(np.full(len(cohort), arm))
        by_arm.append(Predictor(structure, replace(at_entry, terms=terms))(model.parameters))
    entry = (cohort.entry - cohort.entry.min()).astype(float) / DAYS_A_YEAR
    interim = float((np.datetime64(cohort.cutoff) - cohort.entry.min()).astype(float)) / DAYS_A_YEAR
    design = {
        "patients": len(cohort),
        "allocation": float(cohort.arm.mean() / (1 - cohort.arm.mean())),
        "accrual": float(entry.max()),
        "interim": interim,
        "final": 1.5 * interim,
        "frailty": "lognormal" if structure.lognormal else "gamma",
        "theta": model.theta,
        "alpha": model.alpha.value,
        "relapses": "first" if structure.first_only else "all",
    }
    return Population(
        design=Scenario.from_dict(design | dict(choices or {})),
        relapse=by_arm[0].relapse,
        death=by_arm[0].death,
        relapse_risk=np.array([each.relapse_risk for each in by_arm]),
        death_risk=np.array([each.death_risk for each in by_arm]),
        jump=np.array([each.jump[0] for each in by_arm]),
        covariates=cohort.covariates,
        gap_time=structure.gap_time,
        entry_times=entry,
        source=f"the model fitted to {trial.name} at {cohort.cutoff}" + ", with no treatment effect" * null,
    )
