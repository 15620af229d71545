"""A project keeps the results of prognosis, the replay and both simulations."""

import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from trialtool.project import open_project
from trialtool.project.combining import combined
from trialtool.project.contents import STUDIES
from trialtool.settings.data import DataMapping
from trialtool_ui.pages.prognosis import ERROR

STEP = "Simulation"
STUDY, REPLAY, CHARTER = SIMULATIONS = "Simulation study", "Replay of this trial", "Simulation of the charter"


def pages(user):
    yield user.look("Prognosis", ERROR)
    for tab in SIMULATIONS:
        yield user.look(STEP, tab)


def without(project, member, folder):
    """A damaged copy."""
    with zipfile.ZipFile(project) as whole, zipfile.ZipFile(folder / "damaged.trialtool", "w") as damaged:
        for name in set(whole.namelist()) - {member}:
            damaged.writestr(name, whole.read(name))
    return folder / "damaged.trialtool"


def shown(user):
    with np.printoptions(threshold=10**6, floatmode="unique"):
        return [(repr(page.view.section), page.view.stale) for page in pages(user)]


def test_each_result_reopens_with_its_options_and_greys_when_they_change(user, example, save_as, tmp_path):
    workspace, path = example.workspace, tmp_path / "p.trialtool"
    workspace.change({"prognosis": {"draws": 100, "bootstraps": 50, "folds": 2}})
    example.go("Prognosis")
    user.run()
    typed = {"trials": "2", "seed": "9"}, {"cutoffs": "2024-06-30"}, {"trials": "10", "design.delay": "0.5"}
    for tab, options in zip(SIMULATIONS, typed, strict=True):
        user.look(STEP, tab)
        if tab == STUDY:
            user.choose(STEP, "source", "This trial's fitted model")
        for key, text in options.items():
            user.type(STEP, key, text)
        user.run()
    before = shown(user)
    assert not any(section == "None" or stale for section, stale in before) and example.projects.unsaved
    save_as(path)
    assert example.projects.save()

    user.look(STEP, STUDY).change({"trials": 3})
    example.opening.example()
    user.settle()
    assert [section for section, _ in shown(user)] == ["None"] * 4
    example.projects.open([path])
    user.settle()
    assert shown(user) == before and not example.projects.unsaved
    assert user.look(STEP, STUDY).options.fields["seed"].text() == "9" and workspace.state.plan.seed != 9

    workspace.change({"strata": []})
    assert example.projects.save()
    example.projects.open([path])
    user.settle()
    assert shown(user) == [(section, True) for section, _ in before]
    assert not any(page.export_button.isEnabled() for page in pages(user))

    workspace.show_arms("coded")
    assert [user.look(STEP, tab).view.section is None for tab in SIMULATIONS] == [True, True, False]

    project = open_project(path)
    later = replace(project, pooled_prognosis=project.prognosis).with_transfer(project.trial, DataMapping())
    assert [part for part in STUDIES if getattr(later, part)] == ["charter"]  # which is of a scenario
    bare = replace(project, **dict.fromkeys(STUDIES))
    both = combined(bare, replace(bare, replay=project.replay), replace(bare, charter=project.charter))
    assert (both.replay, both.charter) == (project.replay, project.charter)

    rest = open_project(without(path, "replay/0.npy", tmp_path))
    assert rest.replay is None and "without its replay" in rest.warnings[0]
    assert rest.prognosis.validation.to_dict() == project.prognosis.validation.to_dict()


def test_a_charter_that_was_simulated_before_the_data_stays_with_them(user, window):
    window.workspace.change({"monitoring.target_deaths": 100})
    user.look(STEP, CHARTER).change({"trials": 10})
    user.run()
    kept = window.workspace.state.charter
    window.opening.example()
    user.settle()
    assert kept and window.projects.project.charter is kept


def test_a_pages_own_looks_go_with_the_target_that_they_rested_on(user, example):
    page = user.look(STEP, CHARTER)
    user.type(STEP, "monitoring.later_looks", "100")
    example.workspace.change({"monitoring": None})
    assert page.headline.text() == "Enter the target number of deaths"


def test_a_project_opens_without_a_result_that_cannot_be_read_and_says_so(window, settle, tmp_path):
    stored = Path(__file__).parents[1] / "stored" / "format-2" / "three-arms.trialtool"
    window.projects.open([without(stored, "result/0.npy", tmp_path)])
    settle()
    assert "opened without its analysis by arm" in window.problem.message.text()
    state = window.workspace.state
    assert (state.by_arm, len(state.looks), len(state.trial.ids)) == (None, 2, 255) and state.pooled
