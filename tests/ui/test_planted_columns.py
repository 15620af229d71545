"""Columns of many kinds are planted in a simulated trial, and every output for blinded or coded eyes is scanned."""

import re
import sys

import numpy as np
import pandas as pd
import pytest
import tomli_w
from openpyxl import load_workbook
from PySide6.QtWidgets import (
    QDialog,
)

from trialtool import Plan
from trialtool.cli import main
from trialtool.simulation.generator import simulate_trial
from trialtool.simulation.scenarios import scenario

from .scanning import widget_text

# What no blinded or coded reader may see: the arms, and each planted column's telling values.
SECRETS = ["quaxmab", "placebo", "7391.25", "8391.25", "KIT-77", "KIT-55", "41.125", "1999-09-09", "Rashgrade",
           "Sepsis", "Shrunk", "63.375"]  # fmt: skip
# Nor may a report describe a planted column, whatever its values.
PLANTED = ["cum_dose", "kit", "XOVERFL", "Quaxmab held", "TRT01A", "v12", "v13", "infusion_date", "cause_of_death",
           "best_response", "v14"]  # fmt: skip
PLAN = {
    "control": "Placebo",
    "cutoff": "2026-01-01",
    "imputation": {"m": 4, "tipping_point": "arm"},
    "monitoring": {"target_deaths": 200, "forecast_draws": 100},
    "prognosis": {"draws": 100, "bootstraps": 50, "folds": 2},
}


def planted(seed=1):
    trial, random = simulate_trial(scenario("thesis 2", patients=300), seed), np.random.default_rng(seed)
    active, died, count = trial.arm.values == 1, trial.died, len(trial.ids)
    last = pd.Series(trial.entry + (trial.follow_up.astype(int) - 1)).dt.strftime("%Y-%m-%d")
    first = pd.Series(trial.relapse_day).groupby(trial.relapse_patient).min().reindex(range(count))
    sometimes = random.random(count) < 0.3
    arm = np.where(active, "Quaxmab", "Placebo")
    return pd.DataFrame({
        "id": [f"PT{number:04}" for number in range(count)],
        "arm": arm,
        "entry_date": trial.entry.astype(str),
        "last_contact_date": last,
        "death_date": last.where(died),
        "relapse_1_date": (pd.Series(trial.entry) + pd.to_timedelta(first - 1, "D")).dt.strftime("%Y-%m-%d"),
        "age": random.integers(40, 80, count),
        "cum_dose": np.where(active, 7391.25, 0),
        "kit": np.where(active, "KIT-77 Quaxmab", "KIT-55"),
        "XOVERFL": np.where(~active & sometimes, "Y", ""),
        "Quaxmab held": np.where(active & sometimes, "yes", "no"),
        "TRT01A": arm,
        "v12": np.where(active, 41.125, np.nan),  # a drug level, under a name that says nothing
        "v13": np.where(active & sometimes, "Rashgrade 2", "none"),
        "infusion_date": np.where(active, "1999-09-09", ""),
        "cause_of_death": np.where(died, np.where(sometimes, "Sepsis", "Cancer"), ""),
        "best_response": np.where(sometimes, "Shrunk", "Stable"),
        "v14": np.where(died, np.nan, 63.375),  # measured in survivors alone
    })  # fmt: skip


@pytest.fixture
def files(tmp_path):
    """Two transfers that differ in the planted columns alone, and a third with slips for the queries."""
    old = planted()
    new = old.assign(cum_dose=old.cum_dose.where(old.cum_dose == 0, 8391.25), v12=old.v12 * 2)
    new["v13"] = old.v13.where(old.index % 2 == 0, "none")
    slips = new.astype(object)
    slips.loc[np.flatnonzero((new.arm == "Placebo") & new.death_date.notna())[:3], "cum_dose"] = "placebo"
    row = new.death_date.last_valid_index()
    slips.loc[row] = ["PT9999", "", *slips.loc[row].tolist()[1:-1]]
    for name, table in {"old": old, "new": new, "slips": slips}.items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    (tmp_path / "plan.toml").write_text(tomli_w.dumps(PLAN))
    every_column = {
        "report": {"baseline": ["age", "cum_dose", "kit", "XOVERFL", "Quaxmab held", "v12", "v14"]}
    }
    (tmp_path / "ticked.toml").write_text(tomli_w.dumps(PLAN | every_column))
    return tmp_path


def found(text, words):
    return [
        word for word in words if re.search(rf"(?<![\w.]){re.escape(word)}(?![^\W_])", text, re.IGNORECASE)
    ]


def patients_in(text):
    return set(re.findall(r"PT\d{4}", text))


def workbook_text(path):
    return " ".join(f"{sheet.title} {list(sheet.values)}" for sheet in load_workbook(path))


def test_no_output_for_blinded_or_coded_eyes_shows_a_planted_column(
    files, user, window, capsys, monkeypatch, open_from
):
    monkeypatch.chdir(files)
    reports, listings = {}, {}  # a listing may name a column, to say that it is withheld

    def command(line, into, status=0):
        assert main(line.split()) == status, capsys.readouterr().err
        written = [word for word in line.split() if word.endswith(".xlsx")]
        into[line] = " ".join([*capsys.readouterr(), *map(workbook_text, written)])
        return into[line]

    for plan in ("plan", "ticked"):
        command(f"analyse new.csv --plan {plan}.toml --report coded.xlsx", reports)
        command(f"analyse new.csv --plan {plan}.toml --open-report open.xlsx", reports)
    command("replay new.csv --plan plan.toml --cutoffs 2024-06-01 --report replay.xlsx", reports)
    command("predict new.csv --plan plan.toml --pooled --report risks.xlsx", reports)
    command("validate new.csv --plan plan.toml --pooled --report validation.xlsx", reports)
    changes = command("check new.csv --plan plan.toml --since old.csv", listings)
    command("check new.csv --plan plan.toml --json -", listings)
    queries = command("check slips.csv --plan plan.toml --queries queries.xlsx", listings, status=2)

    def settled_import():
        user.settle()
        return window.projects.importing

    for arms in ("coded", "hidden"):
        window.workspace.show_arms(arms)
        window.projects.open([files / "slips.csv"], Plan.read("plan.toml"))
        listings[f"import page, {arms}"] = widget_text(page := settled_import())
        page.reject()
        window.projects.open([files / "old.csv"], Plan.read("plan.toml"))
        settled_import().use.click()
        open_from(files / "new.csv")
        window.projects.new_transfer()
        page = settled_import()
        listings[f"new transfer, {arms}"] = widget_text(page)
        changes += repr(page.changes.section)
        page.use.click()
        window.workspace.change({"cutoff": PLAN["cutoff"]})
        user.look("Treatment effect")
        user.run()
        user.look("Prognosis")
        user.run()
        with np.printoptions(threshold=sys.maxsize):
            for title in list(window.steps)[1:]:
                page = user.look(title)
                reports[f"{title} page, {arms}"] = widget_text(page) + repr(page.view.section)
            reports[f"Baseline preview, {arms}"] = repr(user.look("Report").preview.report)
        for name, show in {"plan": window.show_plan, "changes": window.projects.show_changes}.items():
            show()
            user.settle()
            [dialog] = [each for each in window.findChildren(QDialog) if each.isVisible()]
            listings[f"{name} dialog, {arms}"] = widget_text(dialog)
            dialog.reject()
        changes += listings[f"changes dialog, {arms}"]

    assert {name: found(text, SECRETS + PLANTED) for name, text in reports.items()} == {
        name: [] for name in reports
    }
    assert {name: found(text, SECRETS) for name, text in listings.items()} == {name: [] for name in listings}
    # Only the patients whom a check that never reads the planted columns would name are named.
    planted().drop(columns=PLANTED).to_csv("plain.csv", index=False)
    innocent = patients_in(command("check plain.csv --queries plain.xlsx", {}))
    assert patients_in(changes) <= innocent and patients_in(queries) - innocent == {"PT9999"}
    # The scan can see: the baseline column is there, and so is every secret where it is allowed.
    assert all(
        found(text, ["age"]) for name, text in reports.items() if "analyse" in name or "Baseline" in name
    )
    window.workspace.show_arms("named")
    window.projects.open([files / "old.csv"], Plan.read("plan.toml"))
    page = settled_import()
    assert set(SECRETS) - set(found(widget_text(page), SECRETS)) == {"8391.25"}
    page.reject()


@pytest.mark.parametrize("column", ["cause_of_death", "best_response", "v14", "cum_dose", "v12"])
@pytest.mark.parametrize("key", ["strata", "adjust", "model.covariates"])
def test_a_planted_column_cannot_enter_the_analysis(files, capsys, key, column):
    (files / "plan.toml").write_text(Plan.from_dict(PLAN).changed({key: [column]}).to_toml())
    assert main(["analyse", str(files / "new.csv"), "--plan", str(files / "plan.toml")]) == 2
    assert f"The column '{column}' is taken to" in capsys.readouterr().err


# Words that tell the code, and harms that one arm alone has. A board is shown the harms, and no blinded reader is.
TREATMENTS = ["quaxmab", "placebo", "Zorvex", "Crossed over"]
ONE_SIDED = ["Hiccups", "Long lashes", "Eyelash disorders", "Pump failure", "Pneumonitis"]


@pytest.fixture
def safety_files(tmp_path):
    patients, random = planted().drop(columns=PLANTED), np.random.default_rng(2)
    active, died, count = patients.arm == "Quaxmab", patients.death_date.notna(), len(patients)
    reason = random.choice(
        ["Toxicity", "Pump failure", "Refused Quaxmab", ""], count, p=[0.3, 0.3, 0.02, 0.38]
    )
    patients = patients.assign(
        TRT01A=patients.arm.where(patients.index != 0, "Placebo" if active[0] else "Quaxmab"),
        first_dose_date=patients.entry_date,
        treatment_stop_reason=np.where(~active & (reason == "Pump failure"), "Crossed over", reason),
        cause_of_death=np.where(died, np.where(active, "Pneumonitis", "Cancer"), ""),
    )
    patients.loc[np.flatnonzero(died)[0], "cause_of_death"] = "Placebo overdose"
    chances = {
        ("Nausea", "Gut"): 0.4,
        ("Hiccups", "Gut"): 0.3 * active,
        ("Long lashes", "Eyelash disorders"): 0.3 * ~active,
        ("Quaxmab infusion reaction", "General"): 0.02,
        ("Zorvex rash", "Skin"): 0.02,
    }
    events = pd.concat(
        patients.loc[random.random(count) < chance, ["id", "entry_date", "TRT01A"]].assign(
            AEDECOD=term, AEBODSYS=organ_class
        )
        for (term, organ_class), chance in chances.items()
    ).rename(columns={"entry_date": "ASTDT", "TRT01A": "TRTA"})
    events = events.assign(AESER=random.choice(["Y", "N"], len(events)), AETOXGR="3").reset_index(drop=True)
    slips = events.assign(AETOXGR=events.AETOXGR.where(events.AEDECOD != "Hiccups", "bad"))
    slips.loc[slips.AEDECOD.eq("Long lashes").idxmax(), "ASTDT"] = "Eyelash disorders"
    old = events[events.AEDECOD != "Hiccups"].replace("Long lashes", "Quaxmab lashes")
    for name, table in {"patients": patients, "events": events, "slips": slips, "old": old}.items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    plan = PLAN | {
        "imputation": {"methods": []},
        "safety": {"threshold": 0},
        "data": {"drug_names": ["zorvex"]},
    }
    (tmp_path / "plan.toml").write_text(tomli_w.dumps(plan))
    return tmp_path


def test_no_term_reason_or_cause_tells_an_arm(safety_files, user, window, capsys, monkeypatch, open_from):
    monkeypatch.chdir(safety_files)

    def command(line, status=0):
        assert main([*line.split(), "--plan", "plan.toml"]) == status, capsys.readouterr().err
        written = [word for word in line.split() if word.endswith(".xlsx")]
        return " ".join([*capsys.readouterr(), *map(workbook_text, written)])

    def screens(arms):
        window.workspace.show_arms(arms)
        user.look("Safety")
        tabs, texts = window.stack.currentWidget(), []
        for tab in range(tabs.count()):
            tabs.setCurrentIndex(tab)
            page = user.look("Safety")
            if tabs.tabText(tab) == "Terms":
                table = page.view.cards[0].body
                table.clicked.emit(table.model().index(1, 0))
                user.settle()
            texts.append(widget_text(page) + repr(page.view.section))
        return " ".join(texts)

    analysis = "analyse patients.csv --adverse-events events.csv"
    blind = {"open report": command(f"{analysis} --open-report open.xlsx")}
    coded = {"coded report": command(f"{analysis} --report coded.xlsx")}
    lists = {"queries": command("check patients.csv slips.csv --queries queries.xlsx", status=2)}
    window.workspace.show_arms("hidden")
    window.projects.open([safety_files / "patients.csv", safety_files / "old.csv"], Plan.read("plan.toml"))
    user.settle()
    window.projects.importing.use.click()
    open_from(safety_files / "patients.csv", safety_files / "events.csv")
    window.projects.new_transfer()
    user.settle()
    page = window.projects.importing
    lists["import page"], blind["changes"] = widget_text(page), repr(page.changes.section)
    page.use.click()
    blind["arms hidden"], coded["coded window"] = screens("hidden"), screens("coded")

    secrets = TREATMENTS + ONE_SIDED
    assert {name: found(text, secrets) for name, text in (blind | lists | coded).items()} == {
        name: ONE_SIDED if name in coded else [] for name in blind | lists | coded
    }
    assert {name: patients_in(text) for name, text in blind.items()} == {name: set() for name in blind}
    assert not found(blind["open report"] + blind["arms hidden"], ["Withheld term 1", "Cancer"])
    # The queries count the one arm's bad grades, and name the one patient with a bad date.
    assert (
        len(
            patients_in(lists["queries"])
            - patients_in(command("check patients.csv events.csv --queries plain.xlsx"))
        )
        <= 1
    )
    # The scan can see: the pooled tables are there, a coded reader has every row, and a named one every name.
    assert all(
        found(blind[name], ["Nausea"]) and found(blind[name], ["Toxicity"])
        for name in ("open report", "arms hidden")
    )
    assert "Adverse events" in blind["changes"]
    assert all(found(text, ["Withheld term 2"]) and patients_in(text) for text in coded.values())
    assert found(screens("named"), secrets) == secrets
