"""`trialtool predict` and `trialtool validate`, on the simulated example."""

import json

import openpyxl
import pytest

import trialtool
from trialtool.analysis import cut_for
from trialtool.cli import main
from trialtool_resources import EXAMPLE_PLAN, EXAMPLE_TRIAL

EXAMPLE = [str(EXAMPLE_TRIAL), "--plan", str(EXAMPLE_PLAN), "--at", "1", "--window", "2"]


def test_predict_lists_everyone_at_risk(capsys):
    assert main(["predict", *EXAMPLE, "--json", "-"]) == 0
    rows = json.loads(capsys.readouterr().out)
    cohort = cut_for(trialtool.load(EXAMPLE_TRIAL), trialtool.Plan.read(EXAMPLE_PLAN))
    assert sorted(row["id"] for row in rows) == sorted(cohort.ids[cohort.time > 1])
    assert {tuple(row) for row in rows} == {("id", "exact", "at_least", "population")}


def test_predict_for_a_typed_patient(capsys):
    typed = ["--set", "age=60", "--set", "stage=iiia", "--relapsed-at", "0.4 0.9", "--bands", "--landmark"]
    assert main(["predict", *EXAMPLE, *typed, "--json", "-"]) == 0
    output = capsys.readouterr()
    [row] = json.loads(output.out)
    assert row["population"] < row["exact_interval"][0] < row["exact"] < row["exact_interval"][1]
    assert 0 < row["landmark"] < 1
    assert "taken at the average: arm" in output.err


def test_validate_saves_reports_and_applies(capsys, tmp_path):
    model, report, numbers = (str(tmp_path / name) for name in ("model.json", "report.xlsx", "numbers.json"))
    assert main(["validate", *EXAMPLE, "--save-model", model, "--report", report, "--json", numbers]) == 0
    assert "Relapses improve prediction" in capsys.readouterr().out
    assert openpyxl.load_workbook(report).sheetnames[:3] == [
        "Prediction error",
        "Concordance",
        "Model comparison",
    ]

    assert main(["validate", *EXAMPLE, "--model", model, "--json", "-"]) == 0
    own = json.loads((tmp_path / "numbers.json").read_text())["prediction_error"]
    del own["apparent"]["illness_death"]  # which is not saved
    assert json.loads(capsys.readouterr().out)["prediction_error"] == {"external": own["apparent"]}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--window", "50"], "past the model's longest follow-up"),
        (["--set", "age"], "NAME=VALUE"),
        (["--patient", "SIM-001", "--set", "age=60"], "not both"),
        (["--model", "absent.json"], "Cannot read absent.json"),
        (["--model", "model.json", "--json", "model.json"], "input files"),
    ],
)
def test_bad_input_exits_with_2(capsys, words, message):
    assert main(["predict", *EXAMPLE, *words]) == 2
    assert message in capsys.readouterr().err
