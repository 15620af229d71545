"""Problems and queries."""

import json

import openpyxl
import pytest

import trialtool
from trialtool.cli import main
from trialtool.importing.files import formats
from trialtool.importing.files.reading import read
from trialtool.importing.loading import inspect
from trialtool.jobs import Job
from trialtool.support.errors import Cancelled

HEAD = "id,arm,entry_date,last_contact_date,death_date"
BAD = f"""{HEAD}
1,Placebo,2020-01-01,2020-02-06,
2,Secret,2020-01-01,,2019-12-01

3,Placebo,2020-01-01,2020-12-31,
3,Secret,2020-01-01,2020-12-31,
4,,2020-01-01,2020-12-31,2020-06-01
,Placebo,2020-01-01,2020-12-31,
=1+1,Placebo,,,
"""
BAD_RELAPSES = "id,date\n1,2020-05-21\n99,2020-01-05\n3,\n3,2019-01-01\n"


def test_every_problem_at_once(refusal):
    error = refusal(BAD, BAD_RELAPSES)
    assert sorted((each.sheet[0], each.row, each.patient, each.column) for each in error.errors) == [
        ("p", 3, "2", "death_date"),
        ("p", 6, "3", "arm"),
        ("p", 6, "3", "id"),
        ("p", 7, "4", "arm"),
        ("p", 7, "4", "death_date"),
        ("p", 8, "", "id"),
        ("p", 9, "=1+1", "entry_date"),
        ("p", 9, "=1+1", "last_contact_date"),
        ("r", 2, "1", "date"),
        ("r", 3, "99", "id"),
        ("r", 4, "3", "date"),
        ("r", 5, "3", "date"),
    ]
    assert "row 2, column 'date', patient 1, value '2020-05-21': This relapse is after the last" in str(error)


def test_a_death_with_no_date(refusal):
    (error,) = refusal(
        f"{HEAD},status\n1,A,2020-01-01,2020-02-01,,Dead\n2,A,2020-01-01,2020-02-01,,Alive"
    ).errors
    assert (error.patient, error.column) == ("1", "death_date")


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ("1,A,0,5,1,0\n1,A,0,9,0,1", "overlaps"),
        ("1,A,30,50,0,1", "Late entry"),
        ("1,A,0,5,0,1\n1,A,5,9,0,0", "death is recorded elsewhere"),
        ("1,A,0,5,1,0\n1,B,5,9,0,1", "another arm on row 2"),
        ("1,A,0,5,1,0\n1,A,5,,0,1", "needs a start and an end"),
    ],
)
def test_intervals(refusal, rows, words):
    assert words in str(refusal(f"id,arm,start,stop,event,death\n{rows}", unit="days"))


def test_same_day_events_are_kept_and_queried(load, tmp_path):
    trial = load(
        f"""{HEAD}
        1,A,2020-01-01,2020-07-18,2020-07-18
        2,A,2020-01-01,2020-07-18,
        3,B,2020-01-01,2020-01-01,2020-01-01""",
        "id,date\n1,2020-07-18\n2,2020-01-05\n2,2020-01-05",
    )
    assert (trial.follow_up.tolist(), trial.relapse_day.tolist()) == ([200, 200, 1], [200, 5, 5])
    found = inspect(read([tmp_path / "patients.csv", tmp_path / "relapses.csv"]))
    assert [(each.patient, each.blocks) for each in found.problems] == [
        ("1", False),
        ("2", False),
        ("3", False),
    ]


def test_stale_contacts_by_arm_stay_out_of_the_queries(tmp_path, capsys):
    rows = [f"{n},Placebo,2020-01-01,2023-01-01," for n in range(9)] + ["9,Secret,2020-01-01,2020-06-01,"]
    (path := tmp_path / "t.csv").write_text("\n".join([HEAD, *rows]))
    by_arm, stale = inspect(read([path])).unblinded_problems
    assert by_arm.by_arm and "Placebo, 0 of 9; Secret, 1 of 1" in by_arm.message
    assert (stale.patient, stale.blocks) == ("9", False)
    assert main(["check", str(path)]) == 0
    printed = capsys.readouterr().out
    assert (
        "10 patients: 0 deaths, 0 relapses" in printed and "patient 9" in printed and "Secret" not in printed
    )


def test_the_queries_workbook(tmp_path):
    (tmp_path / "p.csv").write_text(BAD)
    words = "check", tmp_path / "p.csv", "--queries", tmp_path / "q.xlsx", "--json", tmp_path / "q.json"
    assert main(list(map(str, words))) == 2
    cells = [cell for row in openpyxl.load_workbook(tmp_path / "q.xlsx").active for cell in row if cell.value]
    assert sum(cell.value == "Error" for cell in cells) == 8
    assert len(json.loads((tmp_path / "q.json").read_text())["problems"]) == 8
    assert [cell.data_type for cell in cells if cell.value == "=1+1"] == ["s", "s"]
    assert not any("Secret" in str(cell.value) or "Placebo" in str(cell.value) for cell in cells)


@pytest.mark.parametrize("suffix", formats.SUFFIXES)
@pytest.mark.parametrize("content", [None, b"", b"PK\x03\x04" + bytes(range(256)) * 9])
def test_missing_empty_and_damaged_files(tmp_path, suffix, content):
    path = tmp_path / f"trial{suffix}"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(trialtool.InputError, match=path.name):
        trialtool.load(path)


def test_loading_can_be_cancelled(truth, tmp_path):
    truth.patients().to_csv(tmp_path / "t.csv")
    job = Job(lambda stage, done: job.cancel())
    with pytest.raises(Cancelled):
        trialtool.load(tmp_path / "t.csv", job=job)
