"""What release 0.1.0 stored opens whole. The expected values are that release's own: see format-1/README.md."""

import json
import re
import shutil
import tomllib
from pathlib import Path

import pytest
from openpyxl import load_workbook

import trialtool
from trialtool.cli import main
from trialtool.project import open_project, save_project

FOLDER = Path(__file__).with_name("format-1")
PROJECTS = ["three-arms", "two-arms-coded", "failed-model", "durations"]
REFITTED = 1e-4  # a fit on another processor stops at a slightly different point


def expected(name):
    return json.loads((FOLDER / f"{name}.expected.json").read_text(encoding="utf-8"))


def assert_holds(now, then, tolerance=1e-10, where=""):
    """Everything in `then` is in `now`, which may have gained keys."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert key in now, f"{where}.{key}"
            assert_holds(now[key], value, tolerance, f"{where}.{key}")
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for index, value in enumerate(then):
            assert_holds(now[index], value, tolerance, f"{where}[{index}]")
    elif isinstance(then, float):
        assert now == pytest.approx(then, rel=tolerance, abs=tolerance), where
    else:
        assert now == then, where


def as_json(values):
    return json.loads(json.dumps(values, default=str))


def counts(trial):
    return {
        "patients": len(trial.ids),
        "deaths": trial.died.sum(),
        "relapses": len(trial.relapse_day),
        "arms": trial.arms,
        "covariates": list(trial.covariates),
    }


def assert_whole(project, then):
    assert_holds(counts(project.trial), then["trial"])
    assert_holds(as_json(project.plan.to_dict()), then["plan"])
    assert_holds(as_json([look.to_dict() for look in project.looks]), then["looks"])
    assert (project.codes.codes, project.arms) == (then["codes"], then["arms"])
    if then["earlier"] is None:
        assert project.earlier is None
    else:
        earlier = project.earlier
        now = {"trial": counts(earlier.trial), "cutoff": str(earlier.cutoff), "looks": earlier.looks}
        assert_holds(now, then["earlier"])
    assert_holds(project.result.to_dict(), then["result"])
    if then["blinded_result"] is None:
        assert project.blinded_result is None
    else:
        assert_holds(project.blinded_result.to_dict(), then["blinded_result"])


@pytest.fixture
def copies(tmp_path, monkeypatch):
    """Commands run among copies, so that none can write to a stored file."""
    shutil.copytree(FOLDER, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", PROJECTS)
def test_a_project_opens_whole_and_survives_another_save(name, tmp_path):
    project = open_project(FOLDER / f"{name}.trialtool")
    assert_whole(project, expected(name))
    save_project(project, tmp_path / "again.trialtool")
    assert_whole(open_project(tmp_path / "again.trialtool"), expected(name))


def assert_predicts_as_before(model):
    then, plan = expected("model"), trialtool.Plan.read(FOLDER / "plan.toml")
    trial = trialtool.load(FOLDER / "simulated-three-arms.csv", mapping=plan.data)
    assert_holds(trialtool.predict(trial, plan, model=model).to_list(landmark=True), then["cohort"], 1e-8)
    patient = trialtool.Patient(then["patient"]["values"], tuple(then["patient"]["relapses"]))
    risks = trialtool.predict(trial, plan, model=model, patient=patient, bands=True)
    assert_holds(risks.to_list(), then["patient_risks"], 1e-6)
    errors = trialtool.validate(trial, plan, model=model).to_dict()["prediction_error"]
    assert_holds(errors, then["validation"]["prediction_error"], 1e-8)


def test_a_saved_model_predicts_as_before_and_survives_another_save(tmp_path):
    model = trialtool.load_model(FOLDER / "model.json")
    assert_predicts_as_before(model)
    trialtool.save_model(model, tmp_path / "again.json")
    assert_predicts_as_before(trialtool.load_model(tmp_path / "again.json"))


def assert_analysed_as_before(path, name):
    now, then = json.loads(Path(path).read_text(encoding="utf-8")), expected(name)["result"]
    for part in ("cutoff", "arms", "model", "comparisons"):
        assert_holds(now[part], then[part], REFITTED, part)


def sheet_rows(path, title):
    rows = load_workbook(path)[title].iter_rows(values_only=True)
    return [[cell for cell in row if cell is not None] for row in rows]


def test_the_plan_looks_and_key_files_still_serve(copies):
    line = (
        "analyse simulated-three-arms.csv --plan plan.toml --looks looks.toml --record --key key.toml "
        "--report closed.xlsx --json result.json"
    )
    assert main(line.split()) == 0
    assert_analysed_as_before("result.json", "three-arms")
    then = expected("three-arms")
    *earlier, recorded = as_json(tomllib.loads(Path("looks.toml").read_text(encoding="utf-8"))["looks"])
    assert_holds(earlier, then["looks"])
    assert recorded["cutoff"] == then["result"]["cutoff"]
    rows = sheet_rows("closed.xlsx", "Data")
    for arm in then["result"]["arms"]:
        assert [f"Arm {then['codes'][arm['name']]}", arm["patients"], arm["deaths"]] in [
            row[:3] for row in rows
        ]


def shows(cells, texts):
    """Whether a worksheet's row holds each number of a stored row, in order, to the decimals that it had."""
    numbers = iter([cell for cell in cells if isinstance(cell, int | float)])
    for text in texts:
        scale = 100 if text.endswith("%") else 1
        digits = text.rstrip("%").replace(",", "")
        rounding = 0.51 * 10 ** -len(digits.partition(".")[2])
        if not any(abs(scale * number - float(digits)) <= rounding for number in numbers):
            return False
    return True


@pytest.mark.parametrize("name", ["three-arms", "two-arms-coded"])
def test_the_command_line_repeats_a_projects_analysis_and_tables(name, copies):
    assert main(f"analyse {name}.trialtool --json result.json --report closed.xlsx --named".split()) == 0
    assert_analysed_as_before("result.json", name)
    for title in ("Data", "Follow-up", "Treatment effect", "Subgroups", "Monitoring", "Model"):
        rows = sheet_rows("closed.xlsx", title)
        for table in expected(name)["result_tables"][title]:
            for _label, *texts in table["rows"]:
                numbers = [text for text in texts if re.fullmatch(r"-?[\d,]+(\.\d+)?%?", text)]
                assert any(shows(row, numbers) for row in rows), (title, table["title"], texts)
