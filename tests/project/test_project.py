"""Saving, opening and comparing."""

import dataclasses
import errno
import json
import math
import os
import subprocess
import sys
import zipfile
from collections.abc import Mapping
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import trialtool
from trialtool.blinding.codes import ArmCodes
from trialtool.cli import main
from trialtool.project import Project, open_project, save_project
from trialtool.project.codec import decode, encode
from trialtool.report.sections.changes import changes_section
from trialtool.settings.data import DataMapping
from trialtool.settings.monitoring import RecordedLook
from trialtool.simulation.generator import CONTROL, simulate_trial
from trialtool.simulation.scenarios import scenario
from trialtool.trial.changes import Revision, compare
from trialtool.trial.trial import Covariate, Source

FIXTURE = Path(__file__).with_name("simulated-format-1.trialtool")
LOOK = RecordedLook.from_dict(
    {"cutoff": date(2020, 1, 31), "control": CONTROL, "comparisons": [{"arm": "B", "deaths": 9, "z": 1.25}]}
)


def simulated(patients=120):
    trial = simulate_trial(scenario("thesis 2", patients=patients), 1)
    return Project(trial, trialtool.Plan.from_dict({"control": CONTROL}), looks=(LOOK,))


def analysed():
    project = simulated(100).with_transfer(simulated().trial, DataMapping(id="id"))
    plan = project.plan.changed({"imputation": {"m": 4, "methods": ["parametric", "neighbours"]}})
    codes = ArmCodes().covering(project.trial.arms)
    return dataclasses.replace(project, plan=plan, result=trialtool.analyse(project.trial, plan), codes=codes)


def assert_same(a, b):
    if dataclasses.is_dataclass(a):
        assert type(a) is type(b)
        for field in dataclasses.fields(a):
            assert_same(getattr(a, field.name), getattr(b, field.name))
    elif isinstance(a, np.ndarray):
        np.testing.assert_array_equal(a, b, strict=True)
    elif isinstance(a, Mapping):
        assert_same(tuple(a.items()), tuple(b.items()))
    elif isinstance(a, tuple | list):
        assert type(a) is type(b)
        for pair in zip(a, b, strict=True):
            assert_same(*pair)
    else:
        assert a == b or (math.isnan(a) and math.isnan(b))


@pytest.fixture
def saved(tmp_path):
    save_project(simulated(), tmp_path / "t.trialtool")
    return tmp_path / "t.trialtool"


def test_a_project_reopens_with_the_same_numbers_and_no_refit(tmp_path, monkeypatch):
    project = analysed()
    assert project.result.imputations
    save_project(project, tmp_path / "t.trialtool")
    monkeypatch.delattr("trialtool.analysis.analyse")
    opened = open_project(tmp_path / "t.trialtool")
    assert_same(project, opened)
    assert opened.result.to_dict() == project.result.to_dict()


def test_format_1_still_opens():
    project, then = open_project(FIXTURE), json.loads(FIXTURE.with_suffix(".json").read_text())
    now = project.result.to_dict()
    assert now["model"]["theta"] == pytest.approx(then["theta"])
    assert now["comparisons"][0]["imputed"]["parametric"]["log_hr"] == then["log_hr"]
    assert (len(project.trial.ids), len(project.earlier.trial.ids), project.looks) == (120, 100, (LOOK,))
    assert sorted(project.codes.codes) == sorted(project.trial.arms)


LEAVES = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text()
    | st.dates()
    | arrays.arrays(st.sampled_from(["f8", "i8", "?", "M8[D]"]), arrays.array_shapes(min_side=0))
    | st.builds(Covariate, arrays.arrays("f8", 3), st.none() | st.tuples(st.text()))
)


@given(
    st.recursive(
        LEAVES, lambda v: st.lists(v) | st.tuples(v, v) | st.dictionaries(st.text(), v), max_leaves=8
    )
)
def test_any_value_survives_the_codec(value):
    kept = []
    text = json.dumps(encode(value, kept), allow_nan=False)
    assert_same(value, decode(json.loads(text), kept.__getitem__))


@given(st.lists(st.text(), min_size=4, max_size=4), st.text(), st.integers(0, 2**63), st.dates())
def test_save_then_open_changes_nothing(tmp_path_factory, ids, name, seed, cutoff):
    trial = dataclasses.replace(simulated(20).trial, name=name, ids=np.array(ids * 5, object), notes=(name,))
    plan = trialtool.Plan.from_dict({"control": name, "seed": seed, "cutoff": cutoff, "data": {"dead": ids}})
    path = tmp_path_factory.getbasetemp() / "any.trialtool"
    save_project(Project(trial, plan), path)
    assert_same(Project(trial, plan), open_project(path))


def test_damage_is_noticed_or_harmless(saved):
    whole, refused = saved.read_bytes(), 0
    for at in range(0, len(whole), len(whole) // 60):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :]):
            saved.write_bytes(damaged)
            try:
                assert_same(simulated(), open_project(saved))
            except trialtool.InputError as error:
                refused += saved.name in str(error)
    assert refused > 100


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"format": 2}, "newer format"),
        ({"project": {"trial": {"type": "pathlib.Path", "value": {}}}}, "damaged"),
    ],
)
def test_foreign_contents_are_refused(saved, changes, words):
    with zipfile.ZipFile(saved) as archive:
        contents = json.loads(archive.read("project.json"))
    with zipfile.ZipFile(saved, "w") as archive:
        archive.writestr("project.json", json.dumps(contents | changes))
    with pytest.raises(trialtool.InputError, match=words):
        open_project(saved)


@pytest.mark.parametrize(
    ("target", "code"),
    [
        ("numpy.save", errno.ENOSPC),
        ("trialtool.support.files.Path.exists", errno.EROFS),
        ("pathlib.Path.replace", errno.EACCES),
    ],
    ids=["full disk", "read-only folder", "locked"],
)
def test_a_failed_save_keeps_the_previous_file(saved, monkeypatch, target, code):
    def fail(*args, **kwargs):
        raise OSError(code, os.strerror(code))

    before = saved.read_bytes()
    with monkeypatch.context() as patch, pytest.raises(trialtool.InputError, match=os.strerror(code)):
        patch.setattr(target, fail)
        save_project(simulated(50), saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_a_kill_in_mid_save_keeps_the_previous_file(saved):
    before = saved.read_bytes()
    script = (
        "import os, sys, numpy; from trialtool.project import *; project = open_project(sys.argv[1]);"
        "numpy.save = lambda *args, **kwargs: os._exit(9); save_project(project, sys.argv[1])"
    )
    assert subprocess.run([sys.executable, "-c", script, saved]).returncode == 9
    assert saved.read_bytes() == before


def test_a_project_never_replaces_its_data(tmp_path):
    (data := tmp_path / "t.csv").write_text("id")
    trial = dataclasses.replace(simulated().trial, sources=(Source(str(data), ""),))
    with pytest.raises(trialtool.InputError, match="input files"):
        save_project(Project(trial, simulated().plan), data)


def test_a_corrected_transfer_is_still_compared_with_the_last_look():
    first = simulated(50)
    second = first.with_transfer(simulated(60).trial, DataMapping())
    assert second.baseline().trial is first.trial
    assert second.baseline().cutoff == LOOK.cutoff
    assert dataclasses.replace(second, looks=(LOOK, LOOK)).baseline().trial is second.trial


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
