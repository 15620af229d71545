"""Loading time against pandas, and how quickly a file past a limit is refused under a 2 GB cap.

Run: python benchmarks/loading.py (the cap needs Linux). All the data are simulated.
"""

import os
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd

from trialtool.importing.loading import load

CAPPED = """
import resource, sys, time
resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9,) * 2)
import trialtool
load, began = trialtool.load, time.perf_counter()
try:
    outcome = f"loaded {len(load(*sys.argv[1:]).ids):,} patients"
except trialtool.InputError as error:
    outcome = str(error)[:80]
peak = next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(f"{time.perf_counter() - began:5.1f} s {int(peak) / 1000:5.0f} MB  {outcome}")
"""


def patients(count):
    rng = np.random.default_rng(1)
    entry = np.datetime64("2015-01-01") + rng.integers(0, 1800, count)
    days = rng.integers(10, 2000, count)
    end, never = entry + days, np.datetime64("NaT")
    return pd.DataFrame(
        {
            "id": np.char.add("P", np.arange(count).astype(str)),
            "arm": rng.choice(["Control", "Treated"], count),
            "entry_date": entry,
            "last_contact_date": end,
            "death_date": np.where(rng.random(count) < 0.4, end, never),
            "relapse_1_date": np.where(rng.random(count) < 0.5, entry + days // 3, never),
            "relapse_2_date": np.where(rng.random(count) < 0.2, entry + days // 2, never),
            "age": rng.integers(30, 90, count),
            "sex": rng.choice(["F", "M"], count),
            "marker": rng.normal(size=count).round(4),
        }
    )


def best_of_five(task):
    def once():
        began = time.perf_counter()
        task()
        return time.perf_counter() - began

    return min(once() for _ in range(5))


def speed(folder):
    table, path = patients(100_000), folder / "trial.csv"
    dates = [name for name in table if name.endswith("date")]
    for form in ("%Y-%m-%d", "%d/%m/%Y"):
        table.to_csv(path, index=False, date_format=form)
        ours = best_of_five(lambda: load(path))
        theirs = best_of_five(lambda form=form: pd.read_csv(path, parse_dates=dates, date_format=form))
        print(f"100,000 patients, {form}: {ours:.2f} s; pandas {theirs:.2f} s; ratio {ours / theirs:.1f}")


def limits(folder):
    def capped(title, *names):
        command = [sys.executable, "-c", CAPPED, *(str(folder / name) for name in names)]
        done = subprocess.run(
            command, capture_output=True, text=True, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        )
        print(f"{title:<42}{done.stdout.strip() or done.stderr[-300:]}", flush=True)

    table = patients(200_001)
    table.to_csv(folder / "over.csv", index=False)
    relapses = table[:-1][["id", "entry_date"]].to_csv(index=False, header=False)
    (folder / "relapses.csv").write_text("id,date\n" + relapses * 10)
    (folder / "more.csv").write_text("id,date\n" + relapses * 10 + relapses.splitlines()[0])
    table[:-1].drop(columns=["relapse_1_date", "relapse_2_date"]).to_csv(folder / "bare.csv", index=False)
    capped("200,000 patients and 2,000,000 relapses", "bare.csv", "relapses.csv")
    capped("200,001 patients, CSV", "over.csv")
    capped("2,000,001 relapses, CSV", "bare.csv", "more.csv")

    book = openpyxl.Workbook()
    for row in [list(table)[:5], *table.iloc[:, :5].astype(str).to_numpy().tolist()]:
        book.active.append(row)
    book.save(folder / "over.xlsx")
    capped("200,001 patients, xlsx", "over.xlsx")

    text = (folder / "over.csv").read_text()
    with (folder / "huge.csv").open("w") as stream:
        stream.writelines([text] * (490 * 10**6 // len(text)))
    capped("490 MB of patients, CSV", "huge.csv")
    with (
        zipfile.ZipFile(folder / "bomb.xlsx", "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open("s", "w") as part,
    ):
        part.writelines([bytes(10**6)] * 501)
    capped("501 MB once unpacked, xlsx", "bomb.xlsx")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        speed(Path(name))
        limits(Path(name))
