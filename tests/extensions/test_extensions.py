"""A model, a method, an endpoint and a report section are each one file of this folder, and one line here."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from openpyxl import load_workbook

from trialtool import Plan, analyse
from trialtool.blinding.codes import ArmCodes
from trialtool.jobs import Job
from trialtool.project import Project, open_project, save_project
from trialtool.registry import ENDPOINTS, METHODS, MODELS
from trialtool.replay import replay
from trialtool.report.books import write_closed, write_open
from trialtool.report.catalogue import SECTIONS, SectionEntry
from trialtool.report.sections.replay import replay_section
from trialtool.report.sections.simulation import simulation_section
from trialtool.simulation.fitted import fitted_population
from trialtool.simulation.generator import date_after
from trialtool.simulation.run import simulate
from trialtool.simulation.study import Study
from trialtool.support.entries import Entry
from trialtool.support.errors import InputError

CODES = ArmCodes(codes={"Treated": "A", "Control": "B"})


@pytest.fixture(autouse=True)
def registered(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(Path(__file__).parent)
    monkeypatch.setattr("trialtool.simulation.checkpoint.studies_folder", lambda: tmp_path / "studies")
    monkeypatch.setitem(MODELS, "constant", Entry("Constant hazards", "constant_hazard:ConstantHazard"))
    monkeypatch.setitem(METHODS, "worst", Entry("Worst-case", "worst_case:WorstCase"))
    monkeypatch.setitem(
        ENDPOINTS, "second", Entry("Second relapse", "second_relapse:second_relapse_or_death")
    )
    monkeypatch.setitem(SECTIONS, "early", SectionEntry("Early deaths", "early_deaths:early_deaths_section"))


@pytest.fixture
def closed(trial, tmp_path):
    """The coded workbook of a result that has been through a project file, as rows without their empty cells."""

    def sheets(result):
        save_project(Project(trial, result.plan, result), tmp_path / "p.trialtool")
        write_closed(tmp_path / "closed.xlsx", trial, open_project(tmp_path / "p.trialtool").result, CODES)
        book = load_workbook(tmp_path / "closed.xlsx")
        return {
            sheet.title: [[cell for cell in row if cell is not None] for row in sheet.values]
            for sheet in book
        }

    return sheets


def test_a_new_model_serves_every_method_the_tipping_point_the_forecast_and_simulation(trial, plan, closed):
    """Closed forms: the rate is deaths over exposure, and the chance to die by h is 1 - exp(-rate (h - t))."""
    changes = {"model.kind": "constant", "imputation.m": 100, "imputation.tipping_point": "arm"}
    plan = plan.changed(
        changes | {"monitoring": {"target_deaths": 150, "target_patients": 400, "forecast_draws": 100}}
    )
    result = analyse(trial, plan)
    cohort, values = result.cohort, result.to_dict()
    rate, [comparison] = cohort.died.sum() / cohort.time.sum(), values["comparisons"]
    assert values["model"]["death_rate"] == pytest.approx(rate)
    expected = cohort.died.sum() + (1 - np.exp(-rate * (result.horizon - cohort.time[~cohort.died]))).sum()
    assert comparison["imputed"]["parametric"]["deaths"] == pytest.approx(expected, rel=0.04)
    assert list(comparison["imputed"]) == ["parametric", "mean", "neighbours"]
    assert comparison["tipping_point"]["arm"] == "Treated" and comparison["monitoring"]["target_date"]["50%"]
    sheets = closed(result)
    assert [f"The hazard of death is {rate:.3f} a year."] in sheets["Model"]
    assert "one constant hazard" in str(sheets["Methods"]) and "stay constant" in str(sheets["Monitoring"])
    plan = plan.changed({"imputation": {"m": 2}})
    assert simulate(Study.of(fitted_population(trial, plan), plan, 2), Job(threads=1)).is_null


def test_a_new_method_is_pooled_reported_replayed_and_simulated(trial, plan, closed):
    """Everyone dies at their last contact, so its ratio is Cox's for the trial with no censoring."""
    plan = plan.changed({"imputation.methods": ["worst"]})
    result = analyse(trial, plan.changed({"cutoff": None, "imputation.horizon": 3}))
    all_dead = analyse(
        replace(trial, died=trial.follow_up <= 3 * 365.25),
        plan.changed({"cutoff": None, "imputation.methods": []}),
    )
    expected = all_dead.to_dict()["comparisons"][0]["observed"]["log_hr"]
    assert result.to_dict()["comparisons"][0]["imputed"]["worst"]["log_hr"] == pytest.approx(expected)
    sheets = closed(result)
    row = next(row for row in sheets["Treatment effect"] if row[:1] == ["Worst-case imputation"])
    assert row[1] == pytest.approx(np.exp(-expected))
    assert "a death at their last contact" in str(sheets["Methods"])
    assert (
        "worst-case imputation"
        in replay_section(replay(trial, plan.changed({"cutoff": None}), [date_after(6)])).lead
    )
    study = Study.of(fitted_population(trial, plan), plan, 2)
    assert "worst-case imputation" in simulation_section(simulate(study, Job(threads=1))).lead


def test_a_new_endpoint_is_compared(make_trial):
    """On paper: events on days 1 (A), 2 (B), 3 (A) and 4 (B) give O - E = -2/3 in B, with variance 13/18."""
    relapses = [(0, 0.5), (0, 1), (2, 1), (2, 3), (3, 2), (3, 4)]
    trial = make_trial([9, 2, 9, 9], [0, 1, 0, 0], [0, 1, 0, 1], relapses=relapses)
    values = analyse(trial, Plan.from_dict({"control": "A"})).to_dict()["comparisons"][0]["second"]
    assert values["events"] == 4
    assert values["observed"]["logrank_chi2"] == pytest.approx((2 / 3) ** 2 / (13 / 18))


def test_a_new_endpoint_and_section_reach_the_closed_report_under_the_right_letters(
    trial, plan, closed, tmp_path
):
    result = analyse(trial, plan.changed({"cutoff": None, "imputation.methods": []}))
    sheets, second = closed(result), result.to_dict()["comparisons"][0]["second"]
    rows = sheets["Treatment effect"]
    row = rows[rows.index(["Hazard ratios for second relapse or death"]) + 2]
    assert [row[0], row[-1], row[1]] == [
        "Arm B against Arm A",
        second["events"],
        pytest.approx(np.exp(-second["observed"]["log_hr"])),
    ]
    early = trial.died & (trial.follow_up <= 365.25)
    assert ["Arm A", early[trial.arm.values == 1].sum()] in sheets["Early deaths"]
    write_open(tmp_path / "open.xlsx", trial, plan)
    assert "Early deaths" not in load_workbook(tmp_path / "open.xlsx").sheetnames


def test_a_name_that_is_not_registered_is_refused_with_those_that_are():
    with pytest.raises(InputError, match=r"'model\.kind' cannot be 'cox': .* 'frailty', 'constant'"):
        Plan.from_dict({"model": {"kind": "cox"}})
