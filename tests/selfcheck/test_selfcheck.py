"""The expected values are R's: see trialtool/selfcheck/reference.R."""

import json
from datetime import date

import pytest

from trialtool.cli import main
from trialtool.jobs import Job
from trialtool.models.frailty import penalty
from trialtool.models.frailty.prediction import FrailtyPrediction
from trialtool.models.illness_death import prior
from trialtool.models.illness_death.prediction import IllnessDeathPrediction
from trialtool.selfcheck import analyses, qualification
from trialtool.selfcheck.qualification import self_check
from trialtool.support.errors import Cancelled
from trialtool.support.installation import libraries, notices


def failed_analyses():
    outcome = self_check()
    assert not outcome.passed
    return {check.analysis for check in outcome.checks if not check.passed}


def test_passes_and_files_a_dated_report(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["selfcheck", "--json", "-"]) == 0
    outcome = json.loads(capsys.readouterr().out)
    [report] = tmp_path.glob(f"trialtool-qualification-{date.fromisoformat(outcome['when'][:10])}-*.txt")
    text = report.read_text()
    assert "PASS: all 55 values" in text
    assert text.count(" pass\n") == len(outcome["checks"]) == 55
    assert all(outcome["versions"][part] in text for part in ("trialtool", "Platform", "numba"))


def test_a_wrong_reference_fails_the_command(tmp_path, monkeypatch):
    changed = tmp_path / "expected.csv"
    changed.write_text(qualification.EXPECTED.read_text().replace("-0.3103308424", "-0.3103328424"))
    monkeypatch.setattr(qualification, "EXPECTED", changed)
    assert main(["selfcheck", "--report", str(tmp_path / "report.txt")]) == 1
    text = (tmp_path / "report.txt").read_text()
    assert "FAIL: 1 of 55" in text
    [row] = [line for line in text.splitlines() if line.endswith("FAIL")]
    assert "Stratified log hazard ratio" in row


def test_finds_a_fault_in_the_fit(monkeypatch):
    monkeypatch.setattr(penalty, "_ALPHA_PRIOR", (1.1, 2.0))
    assert failed_analyses() == {"Joint model, penalised splines and priors"}


def test_finds_a_fault_in_the_imputation(monkeypatch):
    draw = FrailtyPrediction.draw_deaths
    monkeypatch.setattr(FrailtyPrediction, "draw_deaths", lambda *arguments: draw(*arguments) + 0.2)
    assert failed_analyses() == {"Imputation"}


def test_finds_a_fault_in_the_default_model(monkeypatch):
    monkeypatch.setattr(prior, "DRIFT_SD", 0.17)
    assert failed_analyses() == {"Illness-death model"}


def test_finds_a_fault_in_the_default_imputation(monkeypatch):
    draw = IllnessDeathPrediction.draw_deaths
    monkeypatch.setattr(IllnessDeathPrediction, "draw_deaths", lambda *arguments: draw(*arguments) + 0.4)
    assert failed_analyses() == {"Default analysis, first relapses"}


@pytest.mark.parametrize("pooling", [lambda: {"Estimate": float("nan")}, lambda: 1 / 0])
def test_a_missing_value_fails(monkeypatch, pooling):
    monkeypatch.setattr(analyses, "_pooling", pooling)
    assert failed_analyses() == {"Rubin's rules"}


def test_cancelling_is_no_verdict():
    job = Job()
    job.cancel()
    with pytest.raises(Cancelled):
        self_check(job)


def test_notices_cover_indirect_libraries_and_no_test_tools(tmp_path):
    names = {library.name for library in libraries()}
    assert {"numba", "llvmlite"} <= names
    assert "pytest" not in names
    (tmp_path / "licences/zlib").mkdir(parents=True)
    (tmp_path / "licences/zlib/LICENSE").write_text("The terms of zlib")
    assert all(words in notices(tmp_path) for words in ("NumPy Developers", "The terms of zlib"))
