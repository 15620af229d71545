"""How a new transfer differs from an earlier one. The changes are counted by hand."""

import dataclasses
from datetime import date

import pandas as pd

import trialtool
from trialtool.cli import main
from trialtool.project import Project, save_project
from trialtool.report.sections.changes import changes_section
from trialtool.trial.changes import Revision, compare


def trial_of(*rows):
    names = [
        "id",
        "arm",
        "entry_date",
        "last_contact_date",
        "death_date",
        "relapse_1_date",
        "relapse_2_date",
        "age",
    ]
    cells = [[f"2020-{cell}" if "-" in cell else cell for cell in row.split(",")] for row in rows]
    return trialtool.load(pd.DataFrame(cells, columns=names))


def test_what_changed():
    old = trial_of(
        "1,Red,01-01,03-01,,02-01,,50",
        "2,Red,01-01,03-01,03-01,02-01,02-01,50",
        "3,Blue,01-01,03-01,03-01,,,",
        "4,Blue,01-01,03-01,,02-01,,50",
        "5,Blue,01-01,03-01,,,,50",
    )
    new = trial_of(
        "6,Red,04-01,05-01,05-01,04-20,,50",
        "1,RED,01-02,06-01,,02-01,03-10,51",
        "2,Blue,01-01,03-01,,02-01,,50",
        "3,Blue,01-01,03-02,03-02,,,60",
        "4,Blue,01-01,03-20,03-20,02-03,,50",
    )
    changes = compare(old, new, date(2020, 3, 31))
    assert set(changes.revisions) == {
        Revision("5", "Patient removed"),
        Revision("1", "Entry moved", "2020-01-01", "2020-01-02"),
        Revision("1", "'age' changed", "50", "51"),
        Revision("2", "Arm changed"),
        Revision("2", "Death removed", "2020-03-01"),
        Revision("2", "Relapse removed", "2020-02-01"),
        Revision("3", "Death moved", "2020-03-01", "2020-03-02"),
        Revision("4", "Relapse moved", "2020-02-01", "2020-02-03"),
    }
    assert dataclasses.astuple(changes)[:6] == (1, 2, 2, 1, 1, 1)
    section = changes_section(old, new, date(2020, 3, 31))
    assert section.lead == "1 new patient, 2 new deaths and 2 new relapses."
    assert "Blue" not in repr(section)
    assert changes_section(new, new).lead.endswith("0 new relapses. No earlier record changed.")


def test_the_command_line_compares_with_a_project(tmp_path, capsys):
    old = trial_of("1,A,01-01,03-01,03-01,,,50")
    save_project(Project(old, trialtool.Plan.from_dict({})), tmp_path / "t.trialtool")
    (tmp_path / "new.csv").write_text(
        "id,arm,entry_date,last_contact_date,death_date\n1,A,2020-01-01,2020-04-01,"
    )
    assert main(["check", str(tmp_path / "new.csv"), "--since", str(tmp_path / "t.trialtool")]) == 0
    assert "Death removed" in capsys.readouterr().out
