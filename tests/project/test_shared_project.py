"""One project in two hands, and one that was edited by hand."""

import copy
import json
import random
import zipfile
from dataclasses import replace
from datetime import date
from pathlib import Path

import pytest

from trialtool import InputError, Plan
from trialtool.cli import main
from trialtool.project import Project, open_project, save_project
from trialtool.project.combining import combined
from trialtool.report.rehearsal import rehearse
from trialtool.settings.data import DataMapping
from trialtool.settings.record import RecordedLook
from trialtool.support.files import ChangedElsewhere
from trialtool.support.outputs import NeedsForce

OLD = Path(__file__).parents[1] / "stored" / "format-1" / "three-arms.trialtool"


def look(year):
    comparisons = [{"arm": "B", "deaths": year - 2000}]
    return RecordedLook.from_dict({"cutoff": date(year, 1, 1), "control": "A", "comparisons": comparisons})


def with_options(project, changes):
    return replace(project, plan=project.plan.changed(changes))


@pytest.fixture
def path(trial, tmp_path):
    save_project(Project(trial, Plan(seed=3, rmst_time=2), looks=(look(2020),)), tmp_path / "p.trialtool")
    return tmp_path / "p.trialtool"


def test_a_project_is_not_saved_over_a_change_made_since_it_was_opened(path):
    first, second = open_project(path), open_project(path)
    for years in ((2020, 2021), (2020, 2021, 2022)):  # its own saves are no such change
        save_project(replace(first, looks=tuple(map(look, years))), path)
    for project in (second, second.with_transfer(second.trial, DataMapping())):
        with pytest.raises(ChangedElsewhere):
            save_project(project, path, force=True)
    assert len(open_project(path).looks) == 3


def test_nor_over_recorded_looks_that_it_never_had(path, trial):
    with pytest.raises(NeedsForce, match="recorded looks"):
        save_project(Project(trial, Plan()), path)
    save_project(Project(trial, Plan(), looks=(look(2020),)), path)
    save_project(Project(trial, Plan()), path, force=True)
    assert open_project(path).looks == ()


def test_changes_to_different_things_are_combined(path):
    base = open_project(path)
    one = with_options(replace(base, looks=(look(2020), look(2021))), {"imputation.m": 7, "rmst_time": None})
    other = with_options(open_project(path), {"imputation.bootstraps": 30, "seed": 4})
    for both in (combined(base, one, other), combined(base, other, one)):
        assert both.looks == one.looks
        assert both.plan.to_dict() == {"seed": 4, "imputation": {"m": 7, "bootstraps": 30}}


def test_changes_to_the_same_thing_or_to_the_data_are_not(path):
    base = open_project(path)
    recorded = replace(base, looks=(look(2020), look(2021)))
    for one, other in (
        (recorded, replace(base, looks=(look(2020), look(2022)))),
        (recorded, replace(base, looks=())),
        (recorded, replace(base, trial=replace(base.trial, follow_up=base.trial.follow_up + 1))),
        (with_options(base, {"seed": 4}), with_options(base, {"seed": 5})),
    ):
        assert combined(base, one, other) is None and combined(base, other, one) is None


def places(values, route=()):
    """Each value's route. Of a long list, only the first two."""
    if route:
        yield route
    if isinstance(values, dict):
        for key, value in values.items():
            yield from places(value, (*route, key))
    elif isinstance(values, list):
        for position, value in enumerate(values[:2]):
            yield from places(value, (*route, position))


def edited(path, route, value):
    with zipfile.ZipFile(OLD) as old, zipfile.ZipFile(path, "w") as new:
        table = index = json.loads(old.read("project.json"))
        for key in route[:-1]:
            table = table[key]
        if value == "deleted":
            del table[route[-1]]
        else:
            table[route[-1]] = copy.deepcopy(value)
        for name in old.namelist():
            new.writestr(name, json.dumps(index) if name == "project.json" else old.read(name))
    return path


@pytest.mark.parametrize(
    ("route", "value"),
    [
        (("ids", "value", 0), "deleted"),
        (("follow_up", "value"), 0),
        (("arm", "value", "levels", 0), "deleted"),
    ],
)
def test_data_that_no_longer_fit_together_are_refused(tmp_path, capsys, route, value):
    path = edited(tmp_path / "p.trialtool", ("project", "trial", "value", *route), value)
    assert main(["analyse", str(path)]) == 2
    assert "has been edited" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("route", "value"),
    [(("model", "value", "covariance", "value"), 0), (("cohort", "value", "cutoff"), None)],
)
def test_an_edited_result_that_could_not_be_shown_costs_only_itself(tmp_path, route, value):
    path = edited(tmp_path / "p.trialtool", ("project", "result", "value", *route), value)
    project = open_project(path, rehearse=rehearse)
    assert project.result is None and project.blinded_result and "has been edited" in project.warnings[0]


@pytest.mark.parametrize("path", sorted(OLD.parent.glob("*.trialtool")), ids=lambda path: path.stem)
def test_no_result_that_was_not_edited_is_lost_so(path):
    assert open_project(path, rehearse=rehearse).warnings == open_project(path).warnings


def test_an_edited_project_is_refused_or_can_be_saved_again(tmp_path):
    with zipfile.ZipFile(OLD) as old:
        routes = list(places(json.loads(old.read("project.json"))))
    draw, refused = random.Random(1), 0
    for number, route in enumerate(draw.sample(routes, 60)):
        path = edited(tmp_path / "p.trialtool", route, draw.choice(["deleted", None, "x", -1, 1, [], {}]))
        try:
            project = open_project(path)
        except InputError:
            refused += 1
        else:
            save_project(project, tmp_path / f"{number}.trialtool")
    assert 0 < refused < 60
