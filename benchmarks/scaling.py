"""Time and memory of each feature as the trial grows, from Python (warm) and the command line (a new process).

    python benchmarks/scaling.py [PATIENTS ...]

The trials are simulated from "cancer benefit" with dropout. Covariates after x are noise: numbers and yes/no.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import trialtool
from trialtool.replay import replay
from trialtool.simulation.generator import CONTROL, date_after, simulate_trial
from trialtool.simulation.scenarios import scenario


def write_trial(folder, patients, covariates):
    trial = simulate_trial(scenario("cancer benefit", patients=patients, dropout=0.02, theta=0.5), 811)
    random, last = np.random.default_rng(812), trial.entry + (trial.follow_up.astype(int) - 1)
    columns = {"x": trial.covariates["x"].values.round(3)}
    for n in range(1, covariates):
        columns[f"z{n}"] = (
            random.choice(["yes", "no"], patients) if n % 2 else random.normal(60, 9, patients).round(1)
        )
    pd.DataFrame({
        "id": trial.ids, "arm": np.array(trial.arm.levels)[trial.arm.values.astype(int)], "entry_date": trial.entry,
        "last_contact_date": last, "death_date": np.where(trial.died, last, np.datetime64("NaT")), **columns,
    }).to_csv(folder / "patients.csv", index=False)  # fmt: skip
    dates = trial.entry[trial.relapse_patient] + (trial.relapse_day.astype(int) - 1)
    pd.DataFrame({"id": trial.ids[trial.relapse_patient], "date": dates}).to_csv(
        folder / "relapses.csv", index=False
    )
    return trialtool.Plan.from_dict(
        {"control": CONTROL, "cutoff": date_after(6), "model": {"covariates": [*columns]}}
    )


def seconds(task):
    """The better of two runs, unless the first is long."""
    times = []
    while len(times) < 2 and sum(times) < 3:
        started = time.perf_counter()
        task()
        times.append(time.perf_counter() - started)
    return f"{min(times):.2f}"


def command(*words):
    started = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "trialtool", *map(str, words)], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{words} failed")
    return f"{time.perf_counter() - started:.2f}", f"{usage.ru_maxrss / 1024:.0f}"


def measure(folder, patients, covariates):
    plan, files = (
        write_trial(folder, patients, covariates),
        (folder / "patients.csv", folder / "relapses.csv"),
    )
    monitored = plan.changed({"monitoring.target_deaths": round(0.4 * patients)})
    (folder / "plan.toml").write_text(plan.to_toml())
    (folder / "full.toml").write_text(
        monitored.changed({"imputation.methods": ["parametric", "mean", "neighbours"]}).to_toml()
    )
    reports = "--report", folder / "closed.xlsx", "--open-report", folder / "open.xlsx", "--named"
    row = {
        "Command: default analysis": command(
            "analyse", *files, "--plan", folder / "plan.toml", "--json", "-"
        )[0],
        "Command: predict": command(
            "predict", *files, "--plan", folder / "plan.toml", "--at", 1, "--window", 2, "--json", "-"
        )[0],
    }
    everything = command("analyse", *files, "--plan", folder / "full.toml", *reports)
    row["Command: three methods, monitoring, both reports"], row["Its peak memory, MB"] = everything
    trial = trialtool.load(*files)

    def analysis(plan, *methods):
        return seconds(lambda: trialtool.analyse(trial, plan.changed({"imputation.methods": methods})))

    return row | {
        "Python: load": seconds(lambda: trialtool.load(*files)),
        "Python: fit and checks": analysis(plan),
        "Python: parametric": analysis(plan, "parametric"),
        "Python: mean": analysis(plan, "mean"),
        "Python: neighbours": analysis(plan, "neighbours"),
        "Python: monitoring": analysis(monitored),
        "Python: validate": seconds(lambda: trialtool.validate(trial, plan)),
        "Python: replay, one look": seconds(lambda: replay(trial, plan, [date_after(5)])),
    }


if __name__ == "__main__":
    print("trialtool --help:", min(command("--help")[0] for _ in range(5)), "s")
    for covariates in (2, 15):
        sizes = [int(word) for word in sys.argv[1:]] or [200, 1000, 10_000, 100_000]
        with tempfile.TemporaryDirectory() as folder:
            table = pd.DataFrame({f"{size:,}": measure(Path(folder), size, covariates) for size in sizes})
        print(
            f"\n| Seconds, {covariates} covariates |",
            " | ".join(table.columns),
            "|\n|",
            "--- | " * (len(sizes) + 1),
        )
        for name, cells in table.iterrows():
            print(f"| {name} |", " | ".join(cells), "|", flush=True)
