import json
import os
from dataclasses import replace
from pathlib import Path

# As in the installers, which lack lxml. openpyxl reads this when it is imported.
os.environ["OPENPYXL_LXML"] = "False"

import numpy as np
import pandas as pd
import pytest
import tomli_w
from hypothesis import settings
from openpyxl import load_workbook
from openpyxl.utils.cell import range_to_tuple

from trialtool import Plan
from trialtool.cli import main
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


@pytest.fixture(scope="session")
def constant_hazards():
    """Simulates a trial in which relapses say nothing about death. `deaths_a_year` is each arm's hazard.

    Most patients have short follow-up, as at an early look, and the longest is about three years.
    """

    def simulate(deaths_a_year, patients, seed=1):
        random = np.random.default_rng(seed)
        arm = np.resize(list(deaths_a_year), patients)
        death = random.exponential([365.25 / deaths_a_year[each] for each in arm])
        watched = 30 + 1066 * random.random(patients) ** 4
        days = np.minimum(death, watched)
        table = pd.DataFrame({"id": range(patients), "arm": arm, "os_days": days, "died": death < watched})
        gaps = random.exponential(500 / random.gamma(1, 1, patients), (20, patients))
        for number, day in enumerate(gaps.cumsum(axis=0), 1):
            table[f"relapse_{number}_days"] = np.where(day < days, day, np.nan)
        return table.dropna(axis="columns", how="all")

    return simulate


class ClosedReport:
    """What `trialtool analyse` writes for a table and a plan. With no `codes` the arms are named."""

    def __init__(self, folder, table, plan, codes=None):
        table.to_csv(folder / "trial.csv", index=False)
        (folder / "plan.toml").write_text(tomli_w.dumps(plan))
        words = ["analyse", folder / "trial.csv", "--plan", folder / "plan.toml"]
        words += ["--report", folder / "closed.xlsx", "--json", folder / "result.json"]
        if codes:
            (folder / "key.toml").write_text(tomli_w.dumps({"codes": codes}))
            words += ["--key", folder / "key.toml"]
        else:
            words.append("--named")
        assert main([str(word) for word in words]) == 0
        self.json = json.loads((folder / "result.json").read_text())
        self.book = load_workbook(folder / "closed.xlsx")

    def rows(self, sheet):
        """Without their empty cells."""
        return [[cell for cell in row if cell is not None] for row in self.book[sheet].values]

    def curve(self, sheet, *words):
        """The first series, as {x: y}, of the one chart whose x axis has all these words in its label."""
        (chart,) = [
            chart for chart in self.book[sheet]._charts if all(word in _x_label(chart) for word in words)
        ]
        series = chart.series[0]
        return dict(zip(self._cells(series.xVal.numRef.f), self._cells(series.yVal.numRef.f), strict=True))

    def _cells(self, reference):
        sheet, (column, first, _, last) = range_to_tuple(reference)
        return [self.book[sheet].cell(row, column).value for row in range(first, last + 1)]


def _x_label(chart):
    if chart.x_axis.title is None:
        return ""
    return "".join(run.t for paragraph in chart.x_axis.title.tx.rich.p for run in paragraph.r)


@pytest.fixture(scope="session")
def closed_report(tmp_path_factory):
    return lambda table, plan, codes=None: ClosedReport(tmp_path_factory.mktemp("report"), table, plan, codes)
