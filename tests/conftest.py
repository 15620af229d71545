import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from trialtool import Plan
from trialtool.simulation.generator import CONTROL, date_after, simulate_trial
from trialtool.simulation.scenarios import scenario
from trialtool.trial.trial import Covariate, Trial

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("../shared is absent")
    return folder


@pytest.fixture(scope="session")
def trial():
    return simulate_trial(
        scenario("cancer benefit", patients=400, theta=0.8, relapse_rate=0.3, dropout=0.03), 5
    )


@pytest.fixture(scope="session")
def plan():
    imputation = {"m": 6, "bootstraps": 20, "methods": ["parametric", "mean", "neighbours"]}
    return Plan.from_dict(
        {
            "control": CONTROL,
            "cutoff": date_after(4.5),
            "model": {"covariates": ["x"]},
            "imputation": imputation,
        }
    )


@pytest.fixture(scope="session")
def make_trial():
    """A trial of durations in days, with arms "A" and "B"."""

    def make(days, died, arm, relapses=(), **covariates):
        patient, day = np.array(relapses, float).reshape(-1, 2).T
        return Trial(
            name="Made up",
            ids=np.array([f"p{i:04}" for i in range(len(days))], object),
            arm=Covariate(np.array(arm, float), ("A", "B")),
            entry=None,
            follow_up=np.array(days, float),
            died=np.array(died, bool),
            relapse_patient=patient.astype(np.int64),
            relapse_day=day,
            covariates={name: Covariate(np.array(values, float)) for name, values in covariates.items()},
        )

    return make


@pytest.fixture(scope="session")
def stop_recording():
    """The trial with each patient's relapse follow-up ending at a random time."""

    def stop(trial):
        end = np.minimum(np.ceil(np.random.default_rng(1).exponential(900, len(trial.ids))), trial.follow_up)
        seen = trial.relapse_day <= end[trial.relapse_patient]
        patient, day = trial.relapse_patient[seen], trial.relapse_day[seen]
        return replace(trial, relapse_follow_up=end, relapse_patient=patient, relapse_day=day)

    return stop
