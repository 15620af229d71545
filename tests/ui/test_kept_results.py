"""A project keeps the results of prognosis, the replay and both simulations."""

import zipfile
from dataclasses import replace

import numpy as np

from trialtool.project import open_project
from trialtool.project.combining import combined
from trialtool.project.contents import STUDIES
from trialtool.settings.data import DataMapping
from trialtool_ui.pages.prognosis import ERROR, TABS

STEP = "Simulation"


def tab(user, index):
    user.window.go(STEP)
    user.window.stack.currentWidget().setCurrentIndex(index)
    return user.look(STEP)


def pages(user):
    prognosis = user.window.go("Prognosis")
    prognosis.tabs.setCurrentIndex(TABS.index(ERROR))
    yield user.look("Prognosis")
    for index in range(3):
        yield tab(user, index)


def shown(user):
    with np.printoptions(threshold=10**6, floatmode="unique"):
        return [(repr(page.view.section), page.view.stale) for page in pages(user)]


def test_each_result_reopens_with_its_options_and_greys_when_they_change(user, example, save_as, tmp_path):
    workspace, path = example.workspace, tmp_path / "p.trialtool"
    workspace.change({"prognosis": {"draws": 100, "bootstraps": 50, "folds": 2}})
    example.go("Prognosis")
    user.run()
    typed = {"trials": "2", "seed": "9"}, {"cutoffs": "2024-06-30"}, {"trials": "10", "design.delay": "0.5"}
    for index, options in enumerate(typed):
        tab(user, index)
        if index == 0:
            user.choose(STEP, "source", "This trial's fitted model")
        for key, text in options.items():
            user.type(STEP, key, text)
        user.run()
    before = shown(user)
    assert not any(section == "None" or stale for section, stale in before) and example.projects.unsaved
    save_as(path)
    assert example.projects.save()

    tab(user, 0).change({"trials": 3})
    example.opening.example()
    user.settle()
    assert [section for section, _ in shown(user)] == ["None"] * 4
    example.projects.open([path])
    user.settle()
    assert shown(user) == before and not example.projects.unsaved
    assert tab(user, 0).options.fields["seed"].text() == "9" and workspace.state.plan.seed != 9

    workspace.change({"strata": []})
    assert example.projects.save()
    example.projects.open([path])
    user.settle()
    assert shown(user) == [(section, True) for section, _ in before]
    assert not any(page.export_button.isEnabled() for page in pages(user))

    workspace.show_arms("coded")
    assert [tab(user, index).view.section is None for index in range(3)] == [True, True, False]

    project = open_project(path)
    later = project.with_transfer(project.trial, DataMapping())
    assert [part for part in STUDIES if getattr(later, part)] == ["charter"]  # which is of a scenario
    bare = replace(project, **dict.fromkeys(STUDIES))
    both = combined(bare, replace(bare, replay=project.replay), replace(bare, charter=project.charter))
    assert (both.replay, both.charter) == (project.replay, project.charter)

    with zipfile.ZipFile(path) as whole, zipfile.ZipFile(tmp_path / "damaged.trialtool", "w") as damaged:
        for name in set(whole.namelist()) - {"replay/0.npy"}:
            damaged.writestr(name, whole.read(name))
    rest = open_project(tmp_path / "damaged.trialtool")
    assert rest.replay is None and "without its replay" in rest.warnings[0]
    assert rest.prognosis.validation.to_dict() == project.prognosis.validation.to_dict()


def test_a_charter_that_was_simulated_before_the_data_stays_with_them(user, window):
    window.workspace.change({"monitoring.target_deaths": 100})
    tab(user, 2).change({"trials": 10})
    user.run()
    kept = window.workspace.state.charter
    window.opening.example()
    user.settle()
    assert kept and window.projects.project.charter is kept


def test_a_pages_own_looks_go_with_the_target_that_they_rested_on(user, example):
    page = tab(user, 2)
    user.type(STEP, "monitoring.later_looks", "100")
    example.workspace.change({"monitoring": None})
    assert page.headline.text() == "Enter the target number of deaths"
