"""How withheld.trialtool was written. Like make.py, it runs with release 0.1.0 only, and writes to an empty folder."""

import os
import sys
from pathlib import Path

import numpy as np
from make import blinded, load, simulate, store, transfer

import trialtool
from trialtool.project import Project

Path(sys.argv[1]).mkdir()
os.chdir(sys.argv[1])
table, random = (
    transfer(simulate(16, 160, {"Placebo": 1, "Verumab": 0.6}), "2023-06-30"),
    np.random.default_rng(17),
)
table["best_response"] = random.choice(["Partial", "Stable"], len(table))
table["cycles_completed"] = random.integers(1, 12, len(table))
table["kit"] = np.where(table.arm == "Verumab", "Blue kit", "Grey kit")
trial = load(table, "simulated-withheld.csv")
Path("simulated-withheld.csv").unlink()
plan = trialtool.Plan.from_dict(
    {
        "control": "Placebo",
        "preset": "published",
        "strata": ["Best response"],
        "adjust": ["cycles_completed"],
        "model": {"covariates": ["stage", "cycles_completed"], "baseline": "weibull"},
        "imputation": {"methods": ["parametric", "mean", "neighbours"], "tipping_point": "arm"},
        "report": {"arms": "named", "baseline": list(trial.covariates)},
    }
)
store(
    "withheld", Project(trial, plan, trialtool.analyse(trial, plan), trialtool.analyse(*blinded(trial, plan)))
)
