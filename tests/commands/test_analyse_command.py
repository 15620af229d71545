import json
import re
import shutil
import subprocess
import tomllib
import zipfile

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook

from trialtool import Plan, load
from trialtool.blinding.codes import ArmCodes
from trialtool.cli import main
from trialtool.project import Project, save_project
from trialtool.project.looks import LookFile
from trialtool.simulation.generator import simulate_trial
from trialtool.simulation.scenarios import scenario

ARMS = ["Sugarpill", "Zapamab", "Quellinib"]
PLAN = """control = "Sugarpill"
arms = ["Zapamab"]
cutoff = 2025-06-30
strata = ["sex"]
[model]
covariates = ["age"]
baseline = "weibull"
[imputation]
m = 20
[monitoring]
target_deaths = 200
forecast_draws = 100
comparisons = 1
"""


def patients():
    trial, random = (
        simulate_trial(scenario("thesis 2", patients=450, relapses="first")),
        np.random.default_rng(0),
    )
    end, arm = trial.entry + (trial.follow_up.astype(int) - 1), random.permutation(450) % 3
    table = pd.DataFrame({"id": trial.ids, "arm": np.array(ARMS)[arm], "entry_date": trial.entry})
    table = table.assign(last_contact_date=end, death_date=pd.Series(end).where(trial.died))
    relapses = trial.entry[trial.relapse_patient] + (trial.relapse_day.astype(int) - 1)
    table["relapse_1_date"] = pd.Series(relapses, trial.relapse_patient)
    return table.assign(
        age=random.integers(40, 80, 450), sex=random.choice(["F", "M"], 450), given=table.arm, dose=arm * 50
    )


def analyse(folder, *options, table=None, plan=PLAN, name="zapamab_trial.csv"):
    (patients() if table is None else table).to_csv(folder / name, index=False)
    (folder / "plan.toml").write_text(plan)
    words = [
        word if word.startswith("-") else str(folder / word)
        for word in (name, "--plan", "plan.toml", *options)
    ]
    return main(["analyse", *words])


def rows(path, sheet):
    return [[cell for cell in row if cell is not None] for row in load_workbook(path)[sheet].values]


def parts(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    options = "--report closed.xlsx --open-report open.xlsx --json result.json --completed sets.csv"
    assert analyse(folder, *options.split(), "--looks", "looks.toml", "--record") == 0
    assert analyse(folder, "--report", "named.xlsx", "--named") == 0
    return folder


def test_no_part_of_the_coded_workbook_names_an_arm_or_a_column_that_follows_it(written):
    assert analyse(written, "--report", "again.xlsx", "--looks", "looks.toml") == 0
    for name in ("closed.xlsx", "again.xlsx"):
        assert not re.search(
            "|".join([*ARMS, "dose"]), "".join(parts(written / name).values()), re.IGNORECASE
        )
    assert "Zapamab" in "".join(parts(written / "named.xlsx").values())


def test_the_key_is_true_and_kept_for_the_next_look(written):
    (key,) = written.glob("arm-key-*.toml")
    before = key.read_text()
    codes, counts = tomllib.loads(before)["codes"], rows(written / "closed.xlsx", "Data")
    for arm in json.loads((written / "result.json").read_text())["arms"]:
        assert [f"Arm {codes[arm['name']]}", arm["patients"], arm["deaths"]] in [row[:3] for row in counts]
    later = PLAN.replace("2025-06-30", "2026-06-30")
    assert (
        analyse(written, "--report", "later.xlsx", "--looks", "looks.toml", plan=later, name="later.csv") == 0
    )
    assert [path.read_text() for path in written.glob("arm-key-*.toml")] == [before]
    names = [row[0] for row in rows(written / "later.xlsx", "Monitoring") if row]
    assert {"1 (recorded)", "2 (this look)", "Final (planned)"} <= set(names)


@pytest.mark.parametrize(("letters", "sign"), [("ABC", 1), ("BAC", -1)])
def test_the_workbook_s_numbers_are_the_json_s(written, tmp_path, letters, sign):
    """A coded report is for the later letter against the earlier, so the key decides its direction."""
    (tmp_path / "key.toml").write_text(ArmCodes(codes=dict(zip(ARMS, letters, strict=True))).to_toml())
    coded = tmp_path / "coded.xlsx"
    assert analyse(tmp_path, "--report", coded.name, "--key", "key.toml") == 0
    (comparison,) = json.loads((written / "result.json").read_text())["comparisons"]
    observed, imputed, monitoring = (
        comparison["observed"],
        comparison["imputed"]["parametric"],
        comparison["monitoring"],
    )
    effects = [each[key] for each in (observed, imputed) for key in ("log_hr", "se")] + [observed["p"]]
    chances = {
        "joint model": monitoring["predictive_probability"],
        "current trend": monitoring["conditional_power"]["trend"],
    }
    wanted = {
        (written / "named.xlsx", "Treatment effect"): [
            *effects,
            observed["logrank_chi2"],
            imputed["rmst"]["difference"],
        ],
        (coded, "Summary"): np.exp([observed["log_hr"], imputed["log_hr"], *observed["interval"]]) ** sign,
        (coded, "Monitoring"): [
            *(sign * monitoring[key] for key in ("z", "efficacy_boundary")),
            monitoring["information_fraction"],
            *(limit**sign for limit in monitoring["repeated_interval"]),
            *(chance for chance in chances.values() if chance >= 0.0005),
        ],
    }
    near_impossible = [row[0] for row in rows(coded, "Monitoring") if "<0.1%" in row]
    for name, chance in chances.items():
        assert any(name in label for label in near_impossible) == (chance < 0.0005)
    for (path, sheet), values in wanted.items():
        cells = [cell for row in rows(path, sheet) for cell in row if isinstance(cell, float | int)]
        assert all(np.isclose(cells, value, rtol=1e-12, atol=0).any() for value in values)


def test_baseline_follow_up_and_subgroup_counts_agree_with_pandas(written):
    table = patients().query("arm != 'Quellinib'").assign(died=lambda t: t.death_date <= "2025-06-30")
    control, treated = table[table.arm == "Sugarpill"], table[table.arm == "Zapamab"]
    groups, path = (control, treated, table), written / "named.xlsx"
    women = [number for group in groups for number in ((group.sex == "F").sum(), (group.sex == "F").mean())]
    assert pytest.approx(["sex: F", *women]) in rows(path, "Baseline")
    age = control.age
    assert pytest.approx(
        ["age", "Sugarpill", 150, 0, age.mean(), age.std(), *age.quantile([0.5, 0.25, 0.75])]
    ) in rows(path, "Baseline")
    assert ["Entered in 2021", *((group.entry_date.dt.year == 2021).sum() for group in groups)] in rows(
        path, "Follow-up"
    )
    men = [
        number for group in (treated, control) for number in group[group.sex == "M"].died.agg(["size", "sum"])
    ]
    assert ["sex: M", *men] in rows(path, "Subgroups")


def test_shuffling_the_arms_leaves_the_open_workbook_as_it_was(tmp_path):
    """Each run also imputes, finds a tipping point and records a look by arm, so all of those could leak."""
    plan = PLAN.replace("m = 20", 'm = 5\nmethods = ["parametric", "neighbours"]\ntipping_point = "arm"')
    options = "--open-report open.xlsx --json result.json --looks looks.toml --record"
    shuffled = patients().assign(arm=lambda table: np.random.default_rng(1).permutation(table.arm))
    workbooks, z = [], []
    for folder, table in ((tmp_path / "true", patients()), (tmp_path / "shuffled", shuffled)):
        folder.mkdir()
        assert analyse(folder, *options.split(), table=table, plan=plan) == 0
        (comparison,) = json.loads((folder / "result.json").read_text())["comparisons"]
        assert len(comparison["imputed"]) == 2 and comparison["tipping_point"]["arm"] == "Zapamab"
        z.append(comparison["monitoring"]["z"])
        workbooks.append(
            {
                name: re.sub(r"[0-9a-f]{64}|[-\d]{10}[T ][\d:]+( UTC|Z)", "", text)
                for name, text in parts(folder / "open.xlsx").items()
            }
        )
    assert z[0] != z[1]
    assert workbooks[0] == workbooks[1]
    assert not re.search("|".join(ARMS), "".join(workbooks[0].values()))
    summary = str(rows(tmp_path / "true" / "open.xlsx", "Summary"))
    assert "450 patients" in summary
    assert "final analysis, at 300 deaths, is expected" in summary


def test_every_sheet_is_marked(written):
    for name, marking in (("closed.xlsx", "Closed, confidential"), ("open.xlsx", "Open")):
        for sheet in load_workbook(written / name):
            assert sheet["A1"].value.endswith(f"_trial  |  Cut-off 2025-06-30  |  {marking}")
            assert sheet.oddHeader.right.text == marking


@pytest.mark.skipif(not (shutil.which("soffice") and shutil.which("pdftotext")), reason="needs LibreOffice")
def test_libreoffice_prints_the_summary_on_one_page_and_every_number_whole(written):
    profile = f"-env:UserInstallation={(written / 'profile').as_uri()}"
    subprocess.run(
        ["soffice", profile, "--headless", "--convert-to", "pdf", "closed.xlsx"], cwd=written, check=True
    )
    text = subprocess.check_output(["pdftotext", written / "closed.pdf", "-"], text=True)
    assert "##" not in text
    assert "Patients and events" in text.split("\f")[1]


def test_data_with_no_arms_get_a_blinded_run(tmp_path, capsys):
    table, plan = patients().drop(columns=["arm", "given", "dose"]), PLAN.split("\n", 2)[2]
    assert (
        analyse(
            tmp_path, "--json", "-", "--report", "a.xlsx", "--open-report", "b.xlsx", table=table, plan=plan
        )
        == 0
    )
    result = json.loads(capsys.readouterr().out)
    assert result["comparisons"] == []
    assert "2025-06-30" < result["monitoring"]["target_date"]["50%"] < "2028"


@pytest.mark.parametrize("cutoff", ["2020-02-15", "2020-12-01"])
def test_a_very_early_look_still_gets_its_reports(tmp_path, capsys, cutoff):
    plan = f'control = "Sugarpill"\ncutoff = {cutoff}\n[monitoring]\ntarget_deaths = 200'
    assert (
        analyse(tmp_path, "--report", "a.xlsx", "--open-report", "b.xlsx", "--json", "r.json", plan=plan) == 0
    )
    assert "There is no forecast" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--report a.xlsx --open-report a.xlsx", "for --report too"),
        ("--json plan.toml", "input files"),
        ("--report a.docx", "ends in .xlsx"),
        ("--report nowhere/a.xlsx", "does not exist"),
        ("--record", "--looks"),
        ("--looks mistyped.toml", "Cannot read"),
    ],
)
def test_a_slip_in_the_options_writes_nothing(tmp_path, capsys, options, message):
    assert analyse(tmp_path, *options.split()) == 2
    assert message in capsys.readouterr().err
    assert len(list(tmp_path.iterdir())) == 2


def test_a_project_s_own_codes_and_looks_are_used(written, tmp_path):
    codes = ArmCodes(codes={"Sugarpill": "Q", "Zapamab": "P", "Quellinib": "R"})
    plan = Plan.from_dict(tomllib.loads(PLAN.replace("2025-06-30", "2026-06-30")))
    looks = LookFile.read(written / "looks.toml").looks
    save_project(Project(load(patients()), plan, looks=looks, codes=codes), tmp_path / "a.trialtool")
    assert main(["analyse", str(tmp_path / "a.trialtool"), "--report", str(tmp_path / "a.xlsx")]) == 0
    assert "Arm Q against Arm P" in str(rows(tmp_path / "a.xlsx", "Summary"))
    assert "1 (recorded)" in str(rows(tmp_path / "a.xlsx", "Monitoring"))
    assert not list(tmp_path.glob("*.toml"))


@pytest.mark.parametrize("option", ["--report", "--open-report"])
def test_the_terminal_shows_no_more_than_the_report(tmp_path, capsys, option):
    assert analyse(tmp_path, option, "a.xlsx") == 0
    shown = capsys.readouterr().out
    assert not re.search("|".join(ARMS), shown)
    assert ("Log-rank" in shown) == (option == "--report")


def test_nothing_after_the_cut_off_reaches_a_report(tmp_path, capsys):
    cutoff = pd.Timestamp("2023-06-30")
    plan = (
        PLAN.replace("2025-06-30", "2023-06-30")
        + '[data]\npartial_dates = "middle"\nrelapses = ["relapse_1_date"]'
    )
    full = patients().drop(columns=["given", "dose"]).assign(ITTFL="Y")
    late, dies_later = full.entry_date > cutoff, full.death_date > cutoff
    known = full[~late].assign(
        last_contact_date=full.last_contact_date.clip(upper=cutoff),
        death_date=full.death_date.where(~dies_later),
        relapse_1_date=full.relapse_1_date.where(full.relapse_1_date <= cutoff),
        transplant_date=None,
    )
    full["transplant_date"] = full.death_date.where(dies_later)
    for table in (full, known):
        dead = table.death_date.notna()
        table["Best response"] = np.where(table.relapse_1_date.notna(), "PD", "CR")
        table["DCSREAS"] = np.where(dead, "Death", "Ongoing")
        table["sexN"] = table.sex == "F"
        table["autopsy"] = np.where(dead, "No", "")
    full = pd.concat([full, *(full[late].assign(id=full.id + "x" * n) for n in (1, 2, 3))], ignore_index=True)
    full = full.astype({"age": object, "death_date": object})
    later = full.index[full.entry_date > cutoff]
    full.loc[later, "arm"] = full.arm.str.upper()
    full.loc[later[:3], "age"] = "#REF!", "unknown", ""
    full.loc[later[3], "ITTFL"] = "N"
    full.loc[later[4], ["last_contact_date", "death_date"]] = pd.Timestamp("2062-01-01"), "2062-01"

    found = []
    for name, table in (("full", full), ("known", known)):
        (folder := tmp_path / name).mkdir()
        options = "--report closed.xlsx --named --open-report open.xlsx --json -"
        assert analyse(folder, *options.split(), table=table, plan=plan) == 0
        found.append({"json": json.loads(capsys.readouterr().out) | {"seconds": None}})
        for book in ("closed.xlsx", "open.xlsx"):
            sheets = (sheet for sheet in load_workbook(folder / book) if sheet.title != "Audit")
            found[-1] |= {(book, sheet.title): list(sheet.values) for sheet in sheets}
    for part in found[0]:
        assert found[0][part] == found[1][part], part
    baseline = str(found[0]["open.xlsx", "Baseline"])
    assert "sex: F" in baseline
    assert "sexN" not in baseline


def test_an_old_transfer_and_a_stray_arm_are_pointed_out(tmp_path):
    table, plan = patients(), 'control = "Sugarpill"\ncutoff = 2040-01-01\n[imputation]\nm = 5'
    table.loc[0, "arm"] = "Zapamb"
    assert analyse(tmp_path, "--report", "a.xlsx", table=table, plan=plan) == 0
    summary = str(rows(tmp_path / "a.xlsx", "Summary"))
    assert f"Nothing is known of any patient after {table.last_contact_date.max().date()}" in summary
    assert "not misspelt" in summary


def test_letters_stay_when_an_arm_opens_later(tmp_path):
    plan = 'control = "Sugarpill"\ncutoff = 2020-06-30'
    assert (
        analyse(tmp_path, "--report", "a.xlsx", table=patients().query("arm != 'Quellinib'"), plan=plan) == 0
    )
    (key,) = tmp_path.glob("arm-key-*.toml")
    before = ArmCodes.read(key).codes
    assert analyse(tmp_path, "--report", "b.xlsx", plan=plan) == 0
    assert list(tmp_path.glob("arm-key-*.toml")) == [key]
    assert ArmCodes.read(key).codes == before | {"Quellinib": "C"}


def test_a_replay_is_coded_like_the_closed_report(tmp_path, capsys):
    patients().to_csv(tmp_path / "zapamab.csv", index=False)
    (tmp_path / "plan.toml").write_text(PLAN)
    (tmp_path / "key.toml").write_text('[codes]\nZapamab = "A"\nSugarpill = "B"\nQuellinib = "C"')
    words = "zapamab.csv --plan plan.toml --key key.toml --report a.xlsx --json a.json"
    words = [word if word.startswith("-") else str(tmp_path / word) for word in words.split()]
    assert main(["replay", *words, "--cutoffs", "2024-06-30"]) == 0
    shown = capsys.readouterr().out + "".join(parts(tmp_path / "a.xlsx").values())
    assert not re.search("|".join(ARMS), shown, re.IGNORECASE)
    (named,) = json.loads((tmp_path / "a.json").read_text())["looks"][0]["comparisons"]
    row = next(row for row in rows(tmp_path / "a.xlsx", "Replay") if "Observed data" in row)
    reversed_ratios = np.exp([-named["observed"]["log_hr"], -named["later"]["observed"]["log_hr"]])
    assert [row[3], row[7]] == pytest.approx(reversed_ratios)
