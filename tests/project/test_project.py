"""Saving and opening."""

import dataclasses
import errno
import hashlib
import json
import math
import os
import re
import subprocess
import sys
import zipfile
from collections.abc import Mapping
from datetime import date
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import trialtool
from trialtool.blinding.codes import ArmCodes
from trialtool.blinding.pooled import blinded
from trialtool.cli import main
from trialtool.models.frailty.outcome import FrailtyModel
from trialtool.project import Project, open_project, save_project
from trialtool.registry import MODELS
from trialtool.settings.data import DataMapping
from trialtool.settings.record import RecordedLook
from trialtool.simulation.generator import CONTROL, simulate_trial
from trialtool.simulation.scenarios import scenario
from trialtool.support.arrays import Floats
from trialtool.support.entries import Entry
from trialtool.survival.estimates import Estimate
from trialtool.trial.arms import ByArm
from trialtool.trial.trial import Covariate, Source

STORED = Path(__file__).parents[1] / "stored"
LOOK = RecordedLook.from_dict(
    {"cutoff": date(2020, 1, 31), "control": CONTROL, "comparisons": [{"arm": "B", "deaths": 9, "z": 1.25}]}
)


def simulated(patients=120):
    trial = simulate_trial(scenario("thesis 2", patients=patients), 1)
    return Project(trial, trialtool.Plan.from_dict({"control": CONTROL}), looks=(LOOK,))


@pytest.fixture(scope="module")
def analysed():
    project = simulated(100).with_transfer(simulated().trial, DataMapping(id="id"))
    plan = project.plan.changed(
        {
            "imputation": {"m": 4, "methods": ["parametric", "neighbours"], "tipping_point": "arm"},
            "monitoring": {"target_deaths": 115, "forecast_draws": 100},
        }
    )
    return dataclasses.replace(
        project,
        plan=plan,
        result=trialtool.analyse(project.trial, plan),
        blinded_result=trialtool.analyse(*blinded(project.trial, plan)),
        codes=ArmCodes().covering(project.trial.arms),
    )


def assert_same(a, b):
    if dataclasses.is_dataclass(a):
        assert type(a) is type(b)
        for field in dataclasses.fields(a):
            if field.compare:
                assert_same(getattr(a, field.name), getattr(b, field.name))
    elif isinstance(a, np.ndarray):
        np.testing.assert_array_equal(a, b, strict=True)
    elif isinstance(a, Mapping):
        assert_same(tuple(a.items()), tuple(b.items()))
    elif isinstance(a, tuple | list):
        assert type(a) is type(b)
        for pair in zip(a, b, strict=True):
            assert_same(*pair)
    elif isinstance(a, trialtool.Plan):
        assert (a, a.to_dict()) == (b, b.to_dict())
    else:
        assert a == b or (math.isnan(a) and math.isnan(b))


@pytest.fixture
def saved(tmp_path):
    save_project(simulated(), tmp_path / "t.trialtool")
    return tmp_path / "t.trialtool"


@pytest.fixture
def with_results(analysed, tmp_path):
    save_project(analysed, tmp_path / "t.trialtool")
    return tmp_path / "t.trialtool"


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewrite(path, changes):
    """With these members in place of its own. None removes one."""
    contents = members(path) | changes
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in contents.items():
            if content is not None:
                archive.writestr(name, content)


def as_another_version_wrote(path, part, change):
    """With a part's values changed, and its checksum to match."""
    values, index = (json.loads(members(path)[name]) for name in (f"{part}/values.json", "project.json"))
    change(values)
    text = json.dumps(values).encode()
    index["sha256"][part]["values"] = hashlib.sha256(text).hexdigest()
    rewrite(path, {f"{part}/values.json": text, "project.json": json.dumps(index | {"written_by": "9.0"})})


def test_a_project_reopens_with_the_same_numbers_and_no_refit(analysed, with_results, monkeypatch):
    assert analysed.result.imputations and analysed.result.tipping and analysed.result.monitoring
    monkeypatch.delattr("trialtool.models.frailty.outcome.fit_histories")
    opened = open_project(with_results)
    assert_same(analysed, opened)
    assert opened.result.to_dict() == analysed.result.to_dict()


def test_the_file_is_plain_json_and_arrays_and_names_no_class(with_results):
    for name, content in members(with_results).items():
        if name.endswith(".json"):
            json.loads(content, parse_constant=pytest.fail)
            assert not re.search(rb"trialtool\.|Analysis|Estimate|FrailtyModel|Covariate", content)
        else:
            assert content.startswith(b"\x93NUMPY") and b"'|O'" not in content[:64]


# Among them are texts that look like other values, and the bytes of a file name that is not in UTF-8.
TEXTS = st.text() | st.sampled_from(["NaN", "Infinity", "007", "1e3", "2020-01-01", "a\0", "caf\udce9"])
ARRAYS = arrays.arrays(
    st.sampled_from(["f8", "f4", "i8", "i4", "?", "M8[D]"]), arrays.array_shapes(min_side=0)
)
COLUMNS = st.builds(
    Covariate,
    ARRAYS,
    st.none() | st.lists(TEXTS).map(tuple),
    st.sampled_from(["baseline", "unconfirmed", "post-entry", "treatment-revealing"]),
)
ESTIMATES = st.builds(Estimate, st.floats(), st.floats(), st.floats(), st.none() | st.floats())


@given(st.data())
def test_save_then_open_changes_nothing(analysed, tmp_path_factory, data):
    draw, replace = data.draw, dataclasses.replace
    trial = replace(
        analysed.trial,
        name=draw(TEXTS),
        ids=np.array(draw(st.lists(TEXTS)), object),
        entry=draw(st.none() | arrays.arrays("M8[D]", 3)),
        follow_up=draw(ARRAYS),
        covariates=draw(st.dictionaries(TEXTS, COLUMNS, max_size=3)),
        sources=(Source(draw(st.sampled_from(["caf\udce9.csv", "試験.csv", ""])), "0"),),
    )
    settings = {
        "control": st.text(),
        "seed": st.integers(0, 2**70),
        "cutoff": st.dates(),
        "rmst_time": st.floats(1e-300, 1e300),
        "data": st.fixed_dictionaries({"dead": st.lists(st.text())}),
        "report": st.sampled_from([{}, {"arms": "coded"}]),
    }
    plan = trialtool.Plan.from_dict(draw(st.fixed_dictionaries({}, optional=settings)))
    observed = replace(analysed.result.observed, rmst=ByArm(draw(st.dictionaries(TEXTS, ESTIMATES))))
    result = replace(analysed.result, plan=plan, horizon=draw(st.floats()), endpoints={"os": observed})
    project = Project(trial, plan, result, arms=draw(st.sampled_from(["named", "coded", "hidden"])))
    path = tmp_path_factory.getbasetemp() / "any.trialtool"
    save_project(project, path)
    assert_same(project, open_project(path))


@dataclasses.dataclass(frozen=True, eq=False)
class LaterModel(FrailtyModel):
    weights: Floats


def test_a_new_model_needs_only_its_line_in_the_registry(analysed, tmp_path, monkeypatch):
    model = LaterModel(analysed.result.model.joint, np.arange(3.0))
    project = dataclasses.replace(analysed, result=dataclasses.replace(analysed.result, model=model))
    with monkeypatch.context() as patch:
        patch.setitem(MODELS, "later", Entry("Later", f"{__name__}:LaterModel"))
        save_project(project, tmp_path / "t.trialtool")
        assert_same(project, open_project(tmp_path / "t.trialtool"))
    assert_opens_without_its_result(tmp_path / "t.trialtool", analysed, "a model of the kind 'later'")


def assert_opens_without_its_result(path, whole, words):
    opened = open_project(path)
    (warning,) = opened.warnings
    assert f"{path.name} was opened without its analysis by arm" in warning and words in warning
    assert not any(arm in warning for arm in whole.trial.arms)
    assert_same(dataclasses.replace(whole, result=None, warnings=opened.warnings), opened)


@pytest.mark.parametrize(
    "changes",
    [
        {"result/values.json": None},
        {"result/values.json": b"{"},
        {"result/3.npy": None},
        {"result/3.npy": b"\x93NUMPY"},
    ],
)
def test_a_damaged_result_costs_only_itself(analysed, with_results, changes):
    rewrite(with_results, changes)
    assert_opens_without_its_result(with_results, analysed, "is damaged")


def test_so_does_a_changed_byte_in_it(analysed, with_results):
    with zipfile.ZipFile(with_results) as archive:
        at = archive.getinfo("result/values.json").header_offset + 200
    whole = with_results.read_bytes()
    with_results.write_bytes(whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :])
    assert_opens_without_its_result(with_results, analysed, "is damaged")


@pytest.mark.parametrize(
    "change",
    [
        lambda values: values.update(later=1),
        lambda values: values.pop("horizon"),
        lambda values: values["endpoints"]["os"]["rmst"]["by_name"][CONTROL].update(se="wide"),
        lambda values: values["model"]["fields"]["joint"].update(later=1),
    ],
    ids=["added", "removed", "of another type", "added to the model"],
)
def test_so_does_a_changed_field(analysed, with_results, change):
    as_another_version_wrote(with_results, "result", change)
    assert_opens_without_its_result(with_results, analysed, "saved by trialtool 9.0")


def test_so_does_a_damaged_result_of_format_1(tmp_path):
    (path := tmp_path / "t.trialtool").write_bytes(
        (STORED / "format-1" / "three-arms.trialtool").read_bytes()
    )
    whole, contents = open_project(path), json.loads(members(path)["project.json"])
    array = contents["project"]["result"]["value"]["cohort"]["value"]["time"]["value"]
    rewrite(path, {f"arrays/{array}.npy": None})
    assert_opens_without_its_result(path, whole, "is damaged")


def test_a_field_that_has_a_default_may_be_missing(analysed, with_results):
    as_another_version_wrote(with_results, "result", lambda values: values.pop("refits"))
    as_another_version_wrote(with_results, "essentials", lambda values: values["trial"].pop("centre"))
    opened = open_project(with_results)
    assert (opened.result.refits, opened.trial.centre, opened.warnings) == (0, None, ())


def test_the_command_line_tells_of_a_lost_result(with_results, tmp_path, capsys):
    rewrite(with_results, {"result/values.json": None})
    (tmp_path / "plan.toml").write_text(f'control = "{CONTROL}"\n[imputation]\nmethods = []')
    assert main(["analyse", str(with_results), "--plan", str(tmp_path / "plan.toml"), "--json", "-"]) == 0
    printed = capsys.readouterr()
    assert "Warning: t.trialtool was opened without its analysis by arm" in printed.err
    assert json.loads(printed.out)["patients"] == 120


def test_the_size_limit_holds_and_a_result_past_it_costs_only_itself(analysed, with_results, monkeypatch):
    sizes = {name: len(content) for name, content in members(with_results).items()}
    monkeypatch.setattr("trialtool.importing.files.formats.MAX_BYTES", 2 * sum(sizes.values()))
    rewrite(with_results, {"result/values.json": b" " * 2 * sum(sizes.values())})
    assert_opens_without_its_result(with_results, analysed, "past the limit")
    needed = sum(size for name, size in sizes.items() if "result" not in name)
    monkeypatch.setattr("trialtool.importing.files.formats.MAX_BYTES", needed - 1)
    with pytest.raises(trialtool.InputError, match="which is the limit"):
        open_project(with_results)
    with pytest.raises(trialtool.InputError, match="which is the limit"):
        save_project(analysed, with_results)


def test_a_project_without_results_opens_without_numba_or_pandas(saved):
    script = (
        "import sys; from trialtool.project import *; open_project(sys.argv[1]);"
        "print({'numba', 'pandas', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, saved], text=True).strip() == "set()"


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
    ("member", "old", "new", "words"),
    [
        ("project.json", b'"format": 2', b'"format": 3', "in a newer format. Install that version"),
        ("project.json", b'"format": 2', b'"format": 1', "is damaged"),
        ("project.json", b'"format": 2', b'"format": "two"', "is damaged"),
        ("essentials/values.json", b'"z": 1.25', b'"z": 3.25', "has been edited"),
        ("essentials/0.npy", b"<f8", b"<i8", "has been edited"),
    ],
)
def test_an_edited_file_is_refused(saved, member, old, new, words):
    assert old in members(saved)[member]
    rewrite(saved, {member: members(saved)[member].replace(old, new)})
    with pytest.raises(trialtool.InputError, match=words):
        open_project(saved)


def test_data_that_a_later_version_added_are_not_passed_over(saved):
    as_another_version_wrote(saved, "essentials", lambda values: values["trial"].update(later_table=[]))
    with pytest.raises(trialtool.InputError, match=r"saved by trialtool 9\.0.*Install that version"):
        open_project(saved)


def test_a_project_that_would_not_open_never_replaces_one_that_does(saved):
    before = saved.read_bytes()
    with pytest.raises(ValueError, match="arms"):
        save_project(dataclasses.replace(simulated(), arms="masked"), saved)
    assert saved.read_bytes() == before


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


def test_a_new_transfer_drops_the_last_meeting_from_the_cover():
    first = simulated(50)
    cover = {"report.meeting": "2024-07-15", "report.look": 1, "report.author": "The trial unit"}
    first = dataclasses.replace(first, plan=first.plan.changed(cover))
    report = first.with_transfer(first.trial, DataMapping()).plan.report
    assert (report.meeting, report.look, report.author) == (None, None, "The trial unit")
