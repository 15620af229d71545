"""The expected values are R's: see trialtool/selfcheck/reference.R."""

import json
from datetime import date
from importlib import import_module

import numpy as np
import pytest

from trialtool.cli import main
from trialtool.jobs import Job
from trialtool.models.frailty import penalty
from trialtool.models.frailty.model import JointModel
from trialtool.models.frailty.prediction import FrailtyPrediction
from trialtool.models.illness_death import prior
from trialtool.models.illness_death.prediction import IllnessDeathPrediction
from trialtool.monitoring.stagewise import stagewise
from trialtool.selfcheck import qualification
from trialtool.selfcheck.qualification import self_check
from trialtool.support.errors import Cancelled
from trialtool.support.installation import libraries, notices


@pytest.fixture(autouse=True)
def checkpoints(tmp_path, monkeypatch):
    monkeypatch.setattr("trialtool.simulation.checkpoint.studies_folder", lambda: tmp_path / "studies")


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
    assert "PASS: all 131 values" in text
    assert text.count(" pass\n") == len(outcome["checks"]) == 131
    assert all(outcome["versions"][part] in text for part in ("trialtool", "Platform", "numba"))


def test_a_wrong_reference_fails_the_command(tmp_path, monkeypatch):
    changed = tmp_path / "expected.csv"
    changed.write_text(qualification.EXPECTED.read_text().replace("-0.3103308424", "-0.3103328424"))
    monkeypatch.setattr(qualification, "EXPECTED", changed)
    assert main(["selfcheck", "--report", str(tmp_path / "report.txt")]) == 1
    text = (tmp_path / "report.txt").read_text()
    assert "FAIL: 1 of 131" in text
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


def test_finds_a_fault_in_the_frailty_model_s_draws(monkeypatch):
    draw = JointModel.normal_draw
    monkeypatch.setattr(
        JointModel, "normal_draw", lambda model, random: (model.parameters + draw(model, random)) / 2
    )
    assert failed_analyses() == {"Imputation with normal draws"}


def altered(change):
    """A fault in what a function returns."""
    return lambda function: lambda *arguments: change(function(*arguments))


@pytest.mark.parametrize(
    ("analysis", "place", "fault"),
    [
        (
            "Progression-free survival",
            "trial.endpoints:relapse_or_death",
            altered(lambda endpoint: (endpoint[0], endpoint[1] & (endpoint[0] < 4))),
        ),
        ("Medians and milestones", "survival.milestones:_time_of_half", altered(lambda time: time + 1 / 365)),
        (
            "Augmented test",
            "survival.augmented:pooled_adjustment",
            altered(lambda parts: (1.01 * parts[0], *parts[1:])),
        ),
        ("Risk from today", "prognosis.limits:_variance", altered(lambda variance: 1.02 * variance)),
        ("Safety, treated arm", "trial.safety_cut:_is_emergent", altered(np.ones_like)),
        ("Benefit and harm", "summaries.risk_difference:_restricted_variance", altered(lambda v: v * 0.9975)),
        ("Writing a PDF", "report.render.pdf:_as_json", altered(lambda text: text.replace("1.07", "1.70"))),
        (
            "Other boundaries",
            "monitoring.planned:crossing_chances",
            altered(lambda chances: [0, *chances[1:]]),
        ),
        ("Alpha shared with PFS", "monitoring.rules:holds_whole_alpha", altered(np.zeros_like)),
        ("After stopping", "monitoring.stagewise:crossing_chances", altered(lambda chances: chances[1:])),
        (
            "Harm margin",
            "results:harm_margin",
            lambda function: lambda progress, settings: function(progress, settings.changed({"power": 0.89})),
        ),
        (
            "Simulation of a charter",
            "simulation.charter.result:stops_of",
            lambda function: lambda verdicts, settings, follows_futility: function(verdicts, settings, False),
        ),
    ],
    ids=lambda each: each if isinstance(each, str) and ":" not in each else "",
)
def test_finds_a_fault_in_each_kind_of_number(monkeypatch, analysis, place, fault):
    module, name = place.split(":")
    module = import_module(f"trialtool.{module}")
    monkeypatch.setattr(module, name, fault(getattr(module, name)))
    monkeypatch.setattr(qualification, "ANALYSES", {analysis: qualification.ANALYSES[analysis]})
    stagewise.cache_clear()
    outcome = self_check()
    stagewise.cache_clear()
    assert not outcome.errors
    assert any(check.found is not None and not check.passed for check in outcome.checks)


@pytest.mark.parametrize("pooling", [lambda _: {"Estimate": float("nan")}, lambda _: 1 / 0])
def test_a_missing_value_fails(monkeypatch, pooling):
    monkeypatch.setitem(qualification.ANALYSES, "Rubin's rules", pooling)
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
    (tmp_path / "commit.txt").write_text("f0a6bb7\n")
    assert all(
        words in notices(tmp_path) for words in ("NumPy Developers", "The terms of zlib", "commit f0a6bb7")
    )
