"""How the files in this folder were written. It runs with release 0.1.0 only, and writes to an empty folder."""

import json
import os
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from trialtool.monitoring.blinding import blinded
from trialtool.monitoring.record import LookFile, with_looks
from trialtool.report.codes import ArmCodes
from trialtool.report.views import TITLES, View

import trialtool
from trialtool.cli import main
from trialtool.project import Project, save_project
from trialtool.report.content import Table, as_text

FIRST_DAY = pd.Timestamp("2019-01-01")

THREE_ARM_PLAN = """\
control = "Standard care"
seed = 7
strata = ["region"]
adjust = ["age"]

[data]
centre = "centre"

[model]
covariates = ["stage"]
knots = 4
relapse_effect_by_arm = true

[imputation]
methods = ["parametric", "mean", "neighbours"]
m = 8
neighbours = 20
tipping_point = "arm"

[monitoring]
target_deaths = 120
earlier_looks = [15]
later_looks = [105]
design_hazard_ratio = 0.6
futility_spending = "hwang-shih-decani"
futility_parameter = -2
harm_alpha = 0.05
target_patients = 270
forecast_draws = 100

[prognosis]
folds = 2
draws = 100
bootstraps = 50

[report]
title = "Simulated three-arm trial"
"""


def simulate(seed, patients, hazard_ratios):
    """Constant hazards and a gamma frailty. Times are days from entry."""
    random = np.random.default_rng(seed)
    arm = np.resize(list(hazard_ratios), patients)
    age = random.normal(62, 9, patients).round()
    stage = random.choice(["II", "III"], patients)
    risk = np.exp(0.03 * (age - 62) + 0.5 * (stage == "III")) * random.gamma(1.5, 1 / 1.5, patients)
    risk *= [hazard_ratios[each] for each in arm]
    return pd.DataFrame(
        {
            "id": [f"P{number:03}" for number in range(1, patients + 1)],
            "arm": arm,
            "age": np.where(random.random(patients) < 0.02, np.nan, age),
            "stage": stage,
            "region": random.choice(
                ["North", "South", "Coast", "Hills", "Islands"], patients, p=[0.45, 0.43, 0.05, 0.04, 0.03]
            ),
            "centre": random.choice([f"C{number}" for number in range(1, 7)], patients),
            "entry": np.sort(random.integers(0, 1460, patients)),
            "death": np.ceil(random.exponential(1300 / risk)),
            "lost": np.ceil(random.exponential(15000, patients)),
            "relapses": [np.ceil(random.exponential(650 / each, 15)).cumsum() for each in risk],
        }
    )


def transfer(truth, last_day):
    """What was known on a date, in the template's layout."""
    rows = []
    for patient in truth.itertuples():
        entry = FIRST_DAY + pd.Timedelta(days=patient.entry)
        days = min(patient.death, patient.lost, (pd.Timestamp(last_day) - entry).days)
        if days < 1:
            continue
        end = entry + pd.Timedelta(days=days)
        row = {name: getattr(patient, name) for name in ("id", "arm", "age", "stage", "region", "centre")}
        row |= {"entry_date": entry, "last_contact_date": end}
        row["death_date"] = end if days == patient.death else None
        for number, day in enumerate(patient.relapses[patient.relapses < days], 1):
            row[f"relapse_{number}_date"] = entry + pd.Timedelta(days=day)
        rows.append(row)
    return pd.DataFrame(rows)


def load(table, name, mapping=None):
    table.to_csv(name, index=False)
    trial = trialtool.load(name, mapping=mapping)
    return replace(trial, sources=tuple(replace(source, path=name) for source in trial.sources))


def command(line):
    assert main(line.split()) == 0, line


def write_json(name, content):
    Path(name).write_text(json.dumps(content, default=str, allow_nan=False) + "\n")


def tables(result):
    sections = {}
    for title in TITLES:
        if (title == "Monitoring" and not result.monitoring) or title == "Audit":
            continue
        if title in ("Treatment effect", "Subgroups", "Model") and not result.observed:
            continue
        sections[title] = [
            {
                "title": block.title,
                "columns": [column.title for column in block.columns],
                "rows": [
                    [as_text(cell, column.format) for cell, column in zip(row, block.columns, strict=True)]
                    for row in block.rows
                ],
            }
            for block in View(result).section(title).blocks
            if isinstance(block, Table)
        ]
    return sections


def counts(trial):
    return {
        "patients": len(trial.ids),
        "deaths": int(trial.died.sum()),
        "relapses": len(trial.relapse_day),
        "arms": trial.arms,
        "covariates": list(trial.covariates),
    }


def store(name, project):
    save_project(project, f"{name}.trialtool")
    expected = {
        "trial": counts(project.trial),
        "plan": project.plan.to_dict(),
        "looks": [look.to_dict() for look in project.looks],
        "codes": project.codes.codes,
        "arms": project.arms,
        "earlier": None,
    }
    if earlier := project.earlier:
        expected["earlier"] = {
            "trial": counts(earlier.trial),
            "cutoff": earlier.cutoff,
            "looks": earlier.looks,
        }
    for part in ("result", "blinded_result"):
        result = getattr(project, part)
        expected[part] = result.to_dict() if result else None
        expected[f"{part}_tables"] = tables(result) if result else None
    write_json(f"{name}.expected.json", expected)


def three_arms():
    truth = simulate(11, 255, {"Standard care": 1, "Low dose": 0.85, "High dose": 0.55})
    Path("plan.toml").write_text(THREE_ARM_PLAN)
    plan = trialtool.Plan.read("plan.toml")
    earlier = load(transfer(truth, "2022-03-31"), "simulated-earlier.csv", plan.data)
    for cutoff in ("2021-06-30", "2022-03-31"):
        command(
            f"analyse simulated-earlier.csv --plan plan.toml --cutoff {cutoff} --looks looks.toml --record "
            "--report closed.xlsx --key key.toml"
        )
    Path("closed.xlsx").unlink()
    Path("simulated-earlier.csv").unlink()
    looks, codes = LookFile.read("looks.toml").looks, ArmCodes.read("key.toml")
    trial = load(transfer(truth, "2022-12-31"), "simulated-three-arms.csv", plan.data)
    project = Project(earlier, plan, looks=looks, codes=codes).with_transfer(trial, plan.data)
    result = trialtool.analyse(trial, with_looks(project.plan, looks))
    pooled = trialtool.analyse(*blinded(trial, project.plan))
    store("three-arms", replace(project, result=result, blinded_result=pooled))

    command("validate simulated-three-arms.csv --plan plan.toml --save-model model.json")
    model, patient = trialtool.load_model("model.json"), {"arm": "Low dose", "age": 70, "stage": "III"}
    typed = trialtool.Patient(patient, (0.2, 0.4))
    write_json(
        "model.expected.json",
        {
            "cohort": trialtool.predict(trial, plan, model=model).to_list(landmark=True),
            "patient": {"values": patient, "relapses": typed.relapses},
            "patient_risks": trialtool.predict(trial, plan, model=model, patient=typed, bands=True).to_list(),
            "validation": trialtool.validate(trial, plan, model=model).to_dict(),
        },
    )


def two_arms():
    table = transfer(simulate(12, 180, {"Placebo": 1, "Verumab": 0.5}), "2023-06-30")
    random, days = np.random.default_rng(13), (table.last_contact_date - table.entry_date).dt.days
    table["cumulative_dose"] = np.where(table.arm == "Verumab", 200 * (1 + days // 21), 0)
    causes = random.choice(["Disease", "Infection", "Other"], len(table))
    table["cause_of_death"] = np.where(table.death_date.notna(), causes, "")
    trial = load(table, "simulated-two-arms.csv")
    Path("simulated-two-arms.csv").unlink()
    plan = trialtool.Plan.from_dict(
        {
            "control": "Placebo",
            "cutoff": "2023-03-31",
            "model": {"covariates": ["age"]},
            "imputation": {"m": 8, "tipping_point": "control"},
            "monitoring": {"target_deaths": 110, "sides": 2, "forecast_draws": 100},
            "report": {"baseline": list(trial.covariates)},
        }
    )
    codes = ArmCodes(codes={"Verumab": "A", "Placebo": "B"})
    store("two-arms-coded", Project(trial, plan, trialtool.analyse(trial, plan), codes=codes, arms="coded"))


def failed_model():
    table = transfer(simulate(14, 40, {"Placebo": 1, "Verumab": 0.001}), "2022-12-31")
    trial = load(table, "simulated-few-deaths.csv")
    Path("simulated-few-deaths.csv").unlink()
    plan = trialtool.Plan.from_dict({"control": "Placebo", "monitoring": {"target_deaths": 30}})
    result, pooled = trialtool.analyse(trial, plan), trialtool.analyse(*blinded(trial, plan))
    assert result.model is None
    store("failed-model", Project(trial, plan, result, pooled, arms="hidden"))


def durations():
    """No dates, first relapses only, the rarer options, and a plan changed since its result."""
    truth = simulate(15, 120, {"Placebo": 1, "Verumab": 0.7})
    days = np.minimum(truth.death, 1800 - truth.entry)
    first, watched = truth.relapses.str[0], np.minimum(days, 1000)
    table = truth[["id", "arm", "age"]].assign(
        os_days=days,
        os_event=(days == truth.death).astype(int),
        relapse_days=np.minimum(first, watched),
        relapse_event=(first < watched).astype(int),
    )
    trial = load(table, "simulated-durations.csv")
    Path("simulated-durations.csv").unlink()
    plan = trialtool.Plan.from_dict(
        {
            "control": "Placebo",
            "rmst_time": 2,
            "model": {"baseline": "weibull", "frailty": "lognormal", "relapse_effect": False},
            "imputation": {"m": 2, "variance": "bootstrap", "bootstraps": 20, "horizon": 3},
        }
    )
    store("durations", Project(trial, plan.changed({"seed": 2}), trialtool.analyse(trial, plan)))


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir()
    os.chdir(sys.argv[1])
    three_arms()
    two_arms()
    failed_model()
    durations()
