"""Time of each feature as the trial grows, from Python (warm) and from the command line (a new process).

    python benchmarks/scaling.py [PATIENTS ...] [--covariates 2] [--relapses all|first] [--seed 811] [--only WORD]

The trials are simulated from "cancer benefit" with dropout, and have two adverse events a patient. Covariates after x
are noise: numbers and yes/no.
"""

import argparse
import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

import trialtool
from trialtool.jobs import Job
from trialtool.project import open_project, save_project
from trialtool.project.contents import Project
from trialtool.replay import replay
from trialtool.report.books import write_pack
from trialtool.simulation.charter.real import fitted_source
from trialtool.simulation.charter.result import simulate_charter
from trialtool.simulation.charter.study import CharterStudy
from trialtool.simulation.fitted import fitted_population
from trialtool.simulation.generator import CONTROL, date_after, simulate_trial
from trialtool.simulation.run import simulate
from trialtool.simulation.scenarios import scenario
from trialtool.simulation.study import Study
from trialtool.support.errors import InputError

FILES = ["patients.csv", "relapses.csv", "events.csv"]
CHARTER_TRIALS, STUDY_TRIALS = 200, 4
# A small process starts each command, since a child's peak memory begins at its parent's.
MEASURED = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def write_trial(folder, patients, covariates, relapses="all", seed=811):
    design = scenario("cancer benefit", patients=patients, dropout=0.02, theta=0.5, relapses=relapses)
    trial, random = simulate_trial(design, seed), np.random.default_rng(seed + 1)
    last = trial.entry + (trial.follow_up.astype(int) - 1)
    columns = {"x": trial.covariates["x"].values.round(3)}
    for n in range(1, covariates):
        columns[f"z{n}"] = (
            random.choice(["yes", "no"], patients) if n % 2 else random.normal(60, 9, patients).round(1)
        )
    pd.DataFrame({
        "id": trial.ids, "arm": np.array(trial.arm.levels)[trial.arm.values.astype(int)], "entry_date": trial.entry,
        "last_contact_date": last, "death_date": np.where(trial.died, last, np.datetime64("NaT")), **columns,
        "first_dose_date": trial.entry, "last_dose_date": np.minimum(trial.entry + 365, last),
    }).to_csv(folder / FILES[0], index=False)  # fmt: skip
    dates = trial.entry[trial.relapse_patient] + (trial.relapse_day.astype(int) - 1)
    pd.DataFrame({"id": trial.ids[trial.relapse_patient], "date": dates}).to_csv(
        folder / FILES[1], index=False
    )
    who = random.integers(patients, size=2 * patients)
    pd.DataFrame({
        "id": trial.ids[who], "preferred_term": np.char.add("Term ", random.geometric(0.03, len(who)).astype(str)),
        "onset_date": np.minimum(trial.entry[who] + random.integers(365, size=len(who)), last[who]),
        "grade": random.integers(1, 5, len(who)), "serious": np.where(random.random(len(who)) < 0.02, "Y", "N"),
    }).to_csv(folder / FILES[2], index=False)  # fmt: skip
    return trialtool.Plan.from_dict(
        {"control": CONTROL, "cutoff": date_after(6), "model": {"covariates": [*columns]}}
    )


def monitoring(patients):
    return {"monitoring.target_deaths": round(0.4 * patients), "monitoring.target_patients": patients}


def pfs_first(patients):
    rules = {
        "pfs": {"target_events": round(0.6 * patients)},
        "harm_margin": {"margin": 1.3, "plausible": 0.8},
    }
    return monitoring(patients) | {f"monitoring.{key}": value for key, value in rules.items()}


@dataclass(frozen=True)
class Feature:
    """The command follows the data's files and the plan, and both ways in work in the trial's folder."""

    command: str = "analyse --json -"
    python: Callable = trialtool.analyse
    changes: dict = field(default_factory=dict)


def pack(trial, plan):
    Path("pack").mkdir(exist_ok=True)
    # A trial that is loaded afresh has no replays kept from the last time.
    trial = trialtool.load(FILES)
    write_pack("pack", trial, trialtool.analyse(trial, plan), None, Job(), (), True)


def charter(trial, plan):
    simulate_charter(CharterStudy.of(fitted_source(trial, plan, {}, False, Job()), plan, CHARTER_TRIALS))


def study(trial, plan):
    simulate(Study.of(fitted_population(trial, plan, {}, False, Job()), plan, STUDY_TRIALS))


def features(patients):
    monitored, look = monitoring(patients), date_after(5)
    return {
        "Load and check": Feature("check", lambda *_: trialtool.load(FILES)),
        "Observed analyses, safety, fit and checks": Feature(changes={"imputation.methods": []}),
        "Default analysis (parametric)": Feature(),
        "Mean": Feature(changes={"imputation.methods": ["mean"]}),
        "Neighbours": Feature(changes={"imputation.methods": ["neighbours"]}),
        "Tipping point": Feature(changes={"imputation.tipping_point": "arm"}),
        "Monitoring, with the forecast": Feature(changes=monitored),
        "The same, PFS first, augmented test": Feature(
            changes=pfs_first(patients) | {"test.formal": "augmented"}
        ),
        "The meeting's pack, with monitoring": Feature(
            "analyse --pack pack --named --force", pack, monitored
        ),
        "Replay of one look": Feature(
            f"replay --cutoffs {look} --json -", lambda *given: replay(*given, [look])
        ),
        "Risks from today": Feature("predict --from-today --json -", trialtool.predict_from_today),
        "Validation": Feature("validate --json -", trialtool.validate),
        f"Charter, {CHARTER_TRIALS} trials": Feature(
            f"simulate --charter --trials {CHARTER_TRIALS} --json -", charter, monitored
        ),
        f"Simulation study, {STUDY_TRIALS} trials": Feature(
            f"simulate --trials {STUDY_TRIALS} --json -", study
        ),
    }


def seconds(task, *given):
    """The better of two runs, unless the first is long."""
    times = []
    while len(times) < 2 and sum(times) < 2:
        started = time.perf_counter()
        task(*given)
        times.append(time.perf_counter() - started)
    return min(times)


def command(*words, **variables):
    """Seconds, and the peak megabytes of its largest process."""
    started = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-Sc", MEASURED, sys.executable, "-m", "trialtool", *words],
        capture_output=True,
        text=True,
        env=os.environ | variables,
        check=False,
    )
    if done.returncode:
        raise SystemExit(f"{words} failed: {done.stderr}")
    return time.perf_counter() - started, int(done.stdout) / 1024


def measure(patients, options):
    base = write_trial(Path(), patients, options.covariates, options.relapses, options.seed)
    trial, column, memory = trialtool.load(FILES), {}, 0
    for name, feature in features(patients).items():
        if options.only.lower() in name.lower():
            plan, (verb, *words) = base.changed(feature.changes), feature.command.split()
            Path("plan.toml").write_text(plan.to_toml())
            try:
                in_python = seconds(feature.python, trial, plan)
            except InputError:  # as with too few deaths for so many covariates
                column[name] = "refused"
                continue
            as_command, peak = command(verb, *FILES, "--plan", "plan.toml", *words)
            column[name], memory = f"{in_python:.2f} / {as_command:.1f}", max(memory, peak)
    if not options.only:
        project = Project(trial, base, trialtool.analyse(trial, base))
        saving = seconds(save_project, project, "trial.trialtool", True)
        column["Save a project"] = f"{saving:.2f}"
        column["Open it"] = f"{seconds(open_project, 'trial.trialtool'):.2f}"
        Path("plan.toml").write_text(base.to_toml())
        cold, _ = command("analyse", *FILES, "--plan", "plan.toml", TRIALTOOL_CACHE=f"cache-{patients}")
        column["Default command, with no compiled kernels"] = f"{cold:.1f}"
    return column | {"Peak memory of any command, MB": f"{memory:.0f}"}


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("patients", type=int, nargs="*", default=[200, 1000, 10_000, 100_000])
    parser.add_argument("--covariates", type=int, default=2)
    parser.add_argument("--relapses", choices=["all", "first"], default="all")
    parser.add_argument("--seed", type=int, default=811)
    parser.add_argument("--only", default="", metavar="WORD", help="the features with this in their names")
    options = parser.parse_args()
    print(f"trialtool --help: {min(command('--help')[0] for _ in range(5)):.2f} s\n")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        table = pd.DataFrame({f"{size:,}": measure(size, options) for size in options.patients})
    print("| Seconds: Python / command |", " | ".join(table.columns), "|")
    print("| --- " * (len(table.columns) + 1) + "|")
    for name, cells in table.iterrows():
        print(f"| {name} |", " | ".join(cells), "|")
