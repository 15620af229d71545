"""What is new since the last look, and what was reported late. The cases are worked by hand."""

from datetime import date

import pytest
from openpyxl import load_workbook

from trialtool import Plan, analyse, load
from trialtool.blinding.presentation import present
from trialtool.cli import main
from trialtool.project import Project, open_project, save_project
from trialtool.report.sections.changes import changes_section
from trialtool.report.sections.conduct import trial_conduct
from trialtool.report.sections.listings import patient_listings
from trialtool.settings.data import DataMapping

from .conftest import EVENTS, PATIENTS, block, shown


@pytest.fixture(scope="module")
def earlier():
    """At 2020-12-15, a's death and d's event were not yet known, and the stroke was not yet coded."""
    patients = PATIENTS.replace({"2020-12-31": "2020-12-15", "Death": "Other", "Stroke": ""}).assign(
        death_date=""
    )
    events = EVENTS[:3].assign(preferred_term=["", "rash", "Itch"], grade=[4, 1, 2])
    return patients, events


def test_late_reports_are_marked_and_kept_in_the_project(small, earlier, tmp_path):
    old = Project(load(earlier[0], adverse_events=earlier[1]), Plan.from_dict({"control": "Control"}))
    project = old.with_transfer(small, DataMapping())
    result = analyse(project.trial, project.plan)
    save_project(Project(project.trial, project.plan, result), tmp_path / "trial.trialtool")
    opened = open_project(tmp_path / "trial.trialtool")
    for data in (shown(opened.trial), present(opened.result).safety):
        deaths, serious = patient_listings(data).blocks
        assert deaths.rows == (("a", "Drug", date(2020, 12, 1), 336, "Stroke", "Stroke", "Late"),)
        assert [(row[0], row[-1]) for row in serious.rows] == [("d", "Late"), ("a", "")]
        assert [row[-1] for row in block(trial_conduct(data), "New since").rows] == [0, 1, 1, 1, 1]
    by_date = patient_listings(shown(small, conduct={"since": "2020-09-01"}))
    assert [row[-1] for table in by_date.blocks for row in table.rows] == ["New", "New", ""]


def test_the_command_line_takes_the_last_looks_files(earlier, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, table in {"p0": earlier[0], "e0": earlier[1], "p": PATIENTS, "e": EVENTS}.items():
        table.to_csv(f"{name}.csv", index=False)
    (tmp_path / "plan.toml").write_text('control = "Control"')
    line = (
        "analyse p.csv --adverse-events e.csv --plan plan.toml --named --report r.xlsx --since p0.csv e0.csv"
    )
    assert main(line.split()) == 0
    book = load_workbook("r.xlsx")
    assert [cell for row in book["Listings"].values for cell in row].count("Late") == 2
    harms = [
        row
        for row in book["Summary"].values
        if any(" on Drug" in str(cell) or "differs most" in str(cell) for cell in row)
    ]
    assert len(harms) == 3


def test_transfers_are_compared_by_counts_alone(small, earlier):
    section = changes_section(load(earlier[0], adverse_events=earlier[1]), small, date(2020, 12, 15))
    assert section.blocks[0].rows[-2:] == (
        ("Adverse events", 3, 4, 2, 2),
        ("Serious adverse events", 1, 2, 1, 1),
    )
    assert all(
        words in section.warnings[-1] for words in ("or onset: 1.", "seriousness: 1.", "for stopping: 1.")
    )
    assert "Stroke" not in repr(section)
