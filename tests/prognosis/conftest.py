from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import trialtool
from trialtool.models.histories import Histories
from trialtool.prognosis.validation import validate
from trialtool.simulation.generator import CONTROL, simulate_trial
from trialtool.simulation.scenarios import scenario
from trialtool.trial.trial import Covariate


@pytest.fixture(scope="session")
def in_r():
    """The cohort that reference.R simulated, and what R made of it."""
    folder = Path(__file__).parent
    rows, values = pd.read_csv(folder / "reference_cohort.csv"), pd.read_csv(folder / "reference_values.csv")
    time, relapsed = rows.time.to_numpy(), np.flatnonzero(np.isfinite(rows.relapse))
    terms = np.ascontiguousarray(rows[["x", "z"]].to_numpy().T)
    histories = Histories(
        terms, time, rows.died.to_numpy() == 1, time, relapsed, rows.relapse.to_numpy()[relapsed]
    )
    by_name = {name: group.to_numpy() for name, group in values.groupby("ind")["values"]}
    return SimpleNamespace(rows=rows, histories=histories, **by_name)


@pytest.fixture(scope="session")
def cancer_trial():
    def make(patients=600, seed=1, **changes):
        trial = simulate_trial(scenario("cancer benefit", patients=patients, **changes), seed)
        random = np.random.default_rng(seed)
        factors = {
            "stage": Covariate(random.integers(3, size=patients).astype(float), ("I", "II", "III")),
            "site": Covariate(random.integers(12, size=patients).astype(float)),
        }
        return replace(trial, covariates={**trial.covariates, **factors})

    return make


@pytest.fixture(scope="session")
def plan():
    prognosis = {"at": 2, "window": 3, "bootstraps": 50}
    return trialtool.Plan.from_dict(
        {"control": CONTROL, "model": {"covariates": ["x", "stage"]}, "prognosis": prognosis}
    )


@pytest.fixture(scope="session")
def validation(cancer_trial, plan):
    return validate(cancer_trial(), plan)


@pytest.fixture(scope="session")
def readmission(shared_data):
    """With the plan of the reference fits."""
    trial = trialtool.load(shared_data / "readmission_patients.csv", shared_data / "readmission_relapses.csv")
    model = {"covariates": ["female", "dukes_c", "dukes_d"], "relapse_effect": False, "prior": False}
    return trial, trialtool.Plan.from_dict({"control": "NonTreated", "model": model})
