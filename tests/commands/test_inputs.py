"""The files that a command is given."""

import json
from pathlib import Path

import pytest

from trialtool.cli import main

HEAD = "id,arm,entry_date,last_contact_date,death_date"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("check a.csv --queries q.csv", "ends in .xlsx"),
        ("check a.csv --since b.csv --json b.csv", "input files"),
        ("replay a.csv --report nowhere/a.xlsx", "does not exist"),
        ("simulate --report a.xlsx --json a.xlsx", "for --json too"),
        ("analyse a.csv plan.toml", "Write --plan"),
        ("check a.csv plan.toml", "Write --plan"),
        ("analyse a.trialtool later.csv", "A project holds its own data"),
        ("analyse a.trialtool --adverse-events later.csv", "A project holds its own data"),
        ("check a.trialtool", "after --since"),
    ],
)
def test_a_slip_in_the_options_is_refused_before_the_work(capsys, words, message):
    assert main(words.split()) == 2
    assert message in capsys.readouterr().err


def test_the_last_looks_data_may_have_had_other_names_for_their_columns(capsys):
    """Patient 1's death, in February, was not known at the look of 1 March."""
    Path("old.csv").write_text(f"{HEAD}\n1,A,2020-01-01,2020-02-01,\n2,B,2020-01-01,2020-03-01,")
    Path("new.csv").write_text(
        f"{HEAD.replace('last_contact_date', 'seen')},study_exit_reason\n"
        "1,A,2020-01-01,2020-02-09,2020-02-09,Death\n2,B,2020-01-01,2020-06-01,,"
    )
    Path("plan.toml").write_text('control = "A"\n[data]\nlast_contact = "seen"')
    assert main(["analyse", "new.csv", "--plan", "plan.toml", "--since", "old.csv", "--json", "-"]) == 0
    new = json.loads(capsys.readouterr().out)["conduct"]["A"]["new"]
    assert (new["since"], new["late_deaths"]) == ("2020-03-01", 1)
