"""The whole pack for a meeting, from a new process, beside SurPyval's one fit of the same simulated trial.

    pip install ".[benchmark]" && python benchmarks/pack.py

It fails if the median pack takes more than twice the median fit. A first run of each, untimed, compiles the kernels.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from surpyval.recurrent import JointFrailty

from trialtool import Plan
from trialtool.analysis import cut_for
from trialtool.simulation.generator import CONTROL, date_after, simulate_trial
from trialtool.simulation.scenarios import scenario

PATIENTS, SEEDS = 1000, range(101, 106)
PLAN = Plan.from_dict({"control": CONTROL, "cutoff": date_after(6), "model": {"covariates": ["x"]}})
# The installers have no lxml, which openpyxl would use.
ENVIRONMENT = os.environ | {"OPENPYXL_LXML": "False"}


def peer_fit(cohort):
    patient = np.append(cohort.relapse_patient, np.arange(len(cohort)))
    closing = np.arange(len(patient)) >= len(cohort.relapse_patient)
    terms = np.column_stack([cohort.arm, cohort.covariates["x"].values])[patient]
    times = np.append(cohort.relapse_time, cohort.time)
    JointFrailty.fit(times, terms, patient, closing * 1, closing * cohort.died[patient] * 1)


def write_inputs(trial, folder):
    def dates(patient, days):
        return trial.entry[patient] + np.ceil(days).astype(int) - 1

    patients = {
        "id": trial.ids,
        "arm": np.array(trial.arm.levels)[trial.arm.values.astype(int)],
        "entry_date": trial.entry,
        "last_contact_date": dates(slice(None), trial.follow_up),
        "died": trial.died.astype(int),
        "x": trial.covariates["x"].values,
    }
    relapses = {
        "id": trial.ids[trial.relapse_patient],
        "relapse_date": dates(trial.relapse_patient, trial.relapse_day),
    }
    pd.DataFrame(patients).to_csv(folder / "patients.csv", index=False)
    pd.DataFrame(relapses).drop_duplicates().to_csv(folder / "relapses.csv", index=False)
    target = round(1.5 * cut_for(trial, PLAN).died.sum())
    monitoring = {"target_deaths": target, "design_hazard_ratio": 0.7, "target_patients": PATIENTS}
    (folder / "plan.toml").write_text(PLAN.changed({"monitoring": monitoring}).to_toml())


def pack(folder):
    words = "analyse patients.csv relapses.csv --plan plan.toml --pack pack"
    command = [sys.executable, "-m", "trialtool", *words.split()]
    done = subprocess.run(command, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True, check=False)
    if done.returncode or len(list((folder / "pack").iterdir())) != 4:
        raise SystemExit(done.stderr)


def timed(task, *arguments):
    """Seconds by the clock, and of CPU in this process and its children."""
    started, used = time.perf_counter(), sum(os.times()[:4])
    task(*arguments)
    return time.perf_counter() - started, sum(os.times()[:4]) - used


def one_trial(seed):
    trial = simulate_trial(scenario("thesis 2", patients=PATIENTS), seed)
    with tempfile.TemporaryDirectory() as name:
        write_inputs(trial, Path(name))
        return *timed(peer_fit, cut_for(trial, PLAN)), *timed(pack, Path(name))


one_trial(0)
fit, fit_cpu, whole, whole_cpu = map(statistics.median, zip(*map(one_trial, SEEDS), strict=True))
print("| Job | Seconds | CPU seconds |\n| --- | --- | --- |")
print(
    f"| SurPyval's one fit | {fit:.2f} | {fit_cpu:.2f} |\n| The whole pack | {whole:.2f} | {whole_cpu:.2f} |"
)
print(f"| Ratio | {whole / fit:.2f} | {whole_cpu / fit_cpu:.2f} |")
sys.exit(whole > 2 * fit)
