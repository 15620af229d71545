"""Problems, queries, limits and the `check` command."""

import json
import zipfile
from argparse import ArgumentParser
from typing import get_args

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import trialtool
from trialtool.commands import check
from trialtool.importing.files import formats
from trialtool.importing.files.reading import read
from trialtool.importing.loading import inspect
from trialtool.importing.roles.menus import menus
from trialtool.jobs import Job
from trialtool.settings.data import DataMapping, Layout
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


def run_check(*words):
    parser = ArgumentParser()
    check.add_arguments(parser)
    parser.set_defaults(command="check")
    check.run(parser.parse_args(list(map(str, words))))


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
    run_check(path)
    printed = capsys.readouterr().out
    assert (
        "10 patients: 0 deaths, 0 relapses" in printed and "patient 9" in printed and "Secret" not in printed
    )


def test_the_queries_workbook(tmp_path):
    (tmp_path / "p.csv").write_text(BAD)
    with pytest.raises(trialtool.InputError):
        run_check(tmp_path / "p.csv", "--queries", tmp_path / "q.xlsx", "--json", tmp_path / "q.json")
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


def test_the_limit_on_patients(tmp_path):
    rows = [f"{n},A,9,1" for n in range(formats.MAX_PATIENTS + 1)]
    (path := tmp_path / "t.csv").write_text("\n".join(["id,arm,os_days,died", *rows]))
    with pytest.raises(trialtool.InputError, match="200,000 patients"):
        trialtool.load(path)
    path.write_text("\n".join(["id,arm,os_days,died", *rows[1:]]))
    assert len(trialtool.load(path).ids) == 200_000


def test_a_workbook_past_the_limit_is_refused_before_it_is_parsed(truth, tmp_path, monkeypatch):
    truth.patients().to_excel(tmp_path / "t.xlsx", index=False)
    monkeypatch.setattr(formats, "MAX_PATIENTS", 39)
    monkeypatch.delattr("trialtool.importing.files.workbooks._gather")
    with pytest.raises(trialtool.InputError, match="39 patients"):
        trialtool.load(tmp_path / "t.xlsx")


def test_the_limit_on_relapses(load):
    with pytest.raises(trialtool.InputError, match="2,000,000 relapses"):
        load("id,arm,os_days,died\n1,A,9,1", "id,day" + "\n1,2" * (formats.MAX_RELAPSES + 1))


def test_relapses_in_a_wide_workbook_are_counted_before_it_is_parsed(tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    book.active.append(["id", "arm", "os_days", "died", "relapse_1_days", "relapse_2_days"])
    for patient, second in enumerate([5, "NA", None]):
        book.active.append([patient, "A", 9, 1, 2, second])
    book.save(tmp_path / "t.xlsx")
    monkeypatch.setattr(formats, "MAX_RELAPSES", 4)
    assert len(trialtool.load(tmp_path / "t.xlsx").relapse_day) == 4
    monkeypatch.setattr(formats, "MAX_RELAPSES", 3)
    with pytest.raises(trialtool.InputError, match="more than 3 relapses"):
        read([tmp_path / "t.xlsx"])


def test_the_limit_on_size(tmp_path):
    with (tmp_path / "t.csv").open("wb") as stream:
        stream.truncate(formats.MAX_BYTES + 1)
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w") as archive:
        archive.writestr("sheet.xml", "")
        archive.filelist[0].file_size = formats.MAX_BYTES + 1
    for name in ("t.csv", "t.xlsx"):
        with pytest.raises(trialtool.InputError, match="500 MB"):
            trialtool.load(tmp_path / name)


def test_loading_can_be_cancelled(truth, tmp_path):
    truth.patients().to_csv(tmp_path / "t.csv")
    job = Job(lambda stage, done: job.cancel())
    with pytest.raises(Cancelled):
        trialtool.load(tmp_path / "t.csv", job=job)


LAYOUTS = ["wide", "status", "two_tables", "start_stop", "durations", "adam", "redcap"]
CELLS = st.sampled_from(
    [
        *(
            "",
            "NA",
            "0",
            "1",
            "2",
            "-3",
            "1,5",
            "1e999",
            "45000",
            "P001",
            "Placebo",
            "Dead",
            "OS",
            "PFS",
            "Y",
        ),
        *("2017-05-06", "2030-01-01", "1999-01-01", "03/04/2018", "2019-03", "#REF!", '"', "relapse", "é\n"),
    ]
) | st.text(max_size=4)
NAMES = st.sampled_from(
    [
        *(
            "",
            "id",
            "arm",
            "entry_date",
            "last_contact_date",
            "death_date",
            "status",
            "time",
            "start",
            "stop",
        ),
        *(
            "event",
            "date",
            "relapse_1_date",
            "relapse",
            "pfs_days",
            "ITTFL",
            "PARAMCD",
            "CNSR",
            "ADT",
            "AVAL",
        ),
        *("redcap_repeat_instrument", "record_id", "site", "relapse_end_date", "STARTDT", "x"),
    ]
)


def loads_soundly_or_is_refused(files, mapping=None):
    try:
        found = inspect(read(files), mapping)
        menus(found, named=False)
        for sheet in found.tables.values():
            found.mask.visible_columns(sheet)
        assert bool(found.errors) == any(problem.blocks for problem in found.unblinded_problems)
        trial = found.trial()
    except trialtool.InputError as error:
        assert error.__cause__ is None, "a library's error must not stand in for a cause"
        assert len(str(error).split()) > 5
        return
    assert len(set(trial.ids)) == len(trial.ids) > 0
    assert (trial.follow_up > 0).all()
    assert ((trial.relapse_day > 0) & (trial.relapse_day <= trial.follow_up[trial.relapse_patient])).all()
    assert trial.arm is None or not np.isnan(trial.arm.values).any()


@settings(max_examples=100)
@given(st.lists(NAMES, max_size=8), st.lists(st.lists(CELLS, max_size=8), max_size=4))
def test_any_text_loads_or_is_refused(tmp_path_factory, header, rows):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text("\n".join(",".join(row) for row in [header, *rows]), encoding="utf-8")
    loads_soundly_or_is_refused([path])


@settings(max_examples=150)
@given(st.data())
def test_any_damaged_trial_loads_or_is_refused(truth, data):
    layout = data.draw(st.sampled_from(LAYOUTS))
    tables = [table.astype(object) for table in getattr(type(truth)(6), layout)()]
    for _ in range(data.draw(st.integers(1, 3))):
        table = data.draw(st.sampled_from(tables))
        column = data.draw(st.integers(0, table.shape[1] - 1))
        damage = data.draw(st.sampled_from(["cell", "cell", "column", "name"]))
        if damage == "name":
            table.columns = pd.Index(
                [*table.columns[:column], data.draw(NAMES), *table.columns[column + 1 :]]
            )
        else:
            rows = slice(None) if damage == "column" else data.draw(st.integers(0, len(table) - 1))
            table.iloc[rows, column] = data.draw(CELLS)
    loads_soundly_or_is_refused(tables)


@settings(max_examples=100)
@given(st.data())
def test_any_choices_from_the_menus_load_or_are_refused(truth, data):
    layout = data.draw(st.sampled_from(LAYOUTS))
    tables, keys = getattr(type(truth)(6), layout)(), {}
    for _ in range(data.draw(st.integers(1, 4))):
        offered = menus(inspect(read(tables), DataMapping.from_dict(keys)), named=True)
        key = data.draw(st.sampled_from(["layout", *offered]))
        choices = get_args(Layout) if key == "layout" else ["", *offered[key]]
        keys[key] = data.draw(st.sampled_from(choices)) or ([] if key.endswith("ses") else "")
    loads_soundly_or_is_refused(tables, DataMapping.from_dict(keys))
