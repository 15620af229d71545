import pytest

from trialtool.cli import main

HEAD = "id,arm,entry_date,last_contact_date,death_date"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_changes_since_an_earlier_file_whose_columns_were_renamed(folder, capsys):
    (folder / "old.csv").write_text(f"{HEAD},Sex\n1,A,2020-01-01,2020-03-01,2020-03-01,F")
    (folder / "new.csv").write_text(
        f"{HEAD.replace('last_contact_date', 'seen')},SEX\n1,A,2020-01-01,2020-03-09,2020-03-09,M"
    )
    (folder / "plan.toml").write_text('[data]\nlast_contact = "seen"')
    assert main(["check", "new.csv", "--plan", "plan.toml", "--since", "old.csv"]) == 0
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["1", "Death", "moved", "2020-03-01", "2020-03-09"] in lines
    assert ["1", "'Sex'", "changed", "F", "M"] in lines


def test_one_slip_in_a_whole_column_does_not_bury_another_error(folder, capsys):
    rows = [f"{n},A,2020-01-01,2019-01-01," for n in range(300)]
    (folder / "a.csv").write_text("\n".join([HEAD, *rows, "300,,2020-01-01,2021-01-01,"]))
    assert main(["check", "a.csv"]) == 2
    message = capsys.readouterr().err
    assert "The arm is missing" in message
    assert "290 more like these" in message
