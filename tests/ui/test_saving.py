"""What the window may replace, and one project in two windows."""

import shutil
from datetime import date
from pathlib import Path

import numpy as np
import pytest

from trialtool.project import open_project
from trialtool.report.content import Chart, Series
from trialtool.support.output_kinds import OutputKind, recognise
from trialtool_resources import EXAMPLE_TRIAL
from trialtool_ui import theme
from trialtool_ui.file_dialogs import ask_destination
from trialtool_ui.views.section import _figure


@pytest.fixture
def saved(example, user, save_as, tmp_path):
    example.workspace.change({"cutoff": date(2024, 6, 30)})
    user.run()
    save_as(tmp_path / "p.trialtool")
    assert example.projects.save()
    return tmp_path / "p.trialtool"


@pytest.fixture
def second(qtbot, saved, another_window):
    another_window.projects.open([saved])
    qtbot.waitUntil(lambda: another_window.workspace.state.trial is not None, timeout=60_000)
    return another_window


@pytest.fixture
def record(user, example, saved, boxes):
    """Records the look and saves at once, before the run that follows has ended."""

    def record():
        boxes.answer = "Record"
        user.click(user.look("Monitoring").record)
        example.workspace.worker.cancel()
        assert example.projects.save()

    return record


def test_another_kind_of_file_is_replaced_only_after_a_question(user, example, boxes, save_as, tmp_path):
    transfer = Path(shutil.copy(EXAMPLE_TRIAL, tmp_path / "june.xlsx"))
    save_as(transfer)
    user.click(user.look("Report").open)
    user.settle()
    assert "Replace june.xlsx?" in boxes.texts[0] and transfer.read_bytes() == EXAMPLE_TRIAL.read_bytes()
    boxes.answer = "Replace"
    for _ in range(2):
        user.click(user.look("Report").open)
        user.settle()
    assert recognise(transfer).kind == OutputKind.OPEN_REPORT and len(boxes.texts) == 2
    assert ask_destination(example, "Save", "a.xlsx", "Workbook", OutputKind.CLOSED_REPORT) is None
    assert "different readers" in boxes.texts[-1] and "Replace" not in boxes.buttons


@pytest.mark.parametrize("name", ["plot.png", "plot.svg"])
def test_a_saved_plot_is_known_again(qtbot, window, tmp_path, name):
    x = np.array([0.0, 1.0])
    figure = _figure(Chart("Survival", "Years", "Alive", (Series("All", x, x),)), theme.LIGHT)
    qtbot.addWidget(figure)
    figure.save(tmp_path / name)
    assert recognise(tmp_path / name).kind == OutputKind.PLOT


def test_nothing_that_is_saved_replaces_the_open_data(example, boxes, save_as):
    save_as(EXAMPLE_TRIAL)
    boxes.answer = "Replace"
    for parent in (example, example.go("Report")):
        assert ask_destination(parent, "Save", "a.xlsx", "Workbook", OutputKind.TEMPLATE) is None
    assert ["input files" in text for text in boxes.texts] == [True, True]


def test_record_save_at_once_and_quit_reopens_current(example, saved, record, settle):
    record()
    project = open_project(saved)
    assert len(project.looks) == 1 and not project.result.plan.monitoring.looks
    example.projects.open([saved])
    settle()
    assert example.workspace.state.result is not None
    example.workspace.change({"monitoring.spending": "pocock"})
    assert example.workspace.state.stale


def test_a_look_that_is_not_the_results_own_does_grey_it(example, saved, record):
    record()
    state = example.workspace.state
    (look,) = state.looks
    other = look.changed({"comparisons": [look.comparisons[0].to_dict() | {"z": 0.5}]})
    for looks in ((other,), (look.changed({"cutoff": date(2024, 1, 1)}),)):
        assert type(state)(state.trial, state.plan, by_arm=state.by_arm, looks=looks).stale


def test_the_first_releases_project_of_three_looks_opens_current(window, settle, shared_data):
    window.projects.open([shared_data.parent / "stored" / "three-looks.trialtool"])
    settle()
    window.workspace.show_arms("named")
    assert len(window.workspace.state.looks) == 3 and window.workspace.state.result is not None


def test_two_windows_keep_the_look_of_one_and_the_option_of_the_other(example, saved, second, record, boxes):
    record()
    second.workspace.change({"report.title": "Second"})
    before = saved.read_bytes()
    assert not second.projects.save() and saved.read_bytes() == before and second.projects.unsaved
    boxes.answer = "Combine and save"
    assert second.projects.save() and not second.projects.unsaved
    project = open_project(saved)
    assert (len(project.looks), project.plan.report.title) == (1, "Second")
    assert second.workspace.state.looks == project.looks and second.workspace.state.result is not None
    example.workspace.change({"seed": 9})
    assert example.projects.save_as()  # under the same name
    project = open_project(saved)
    assert (len(project.looks), project.plan.report.title, project.plan.seed) == (1, "Second", 9)


def test_work_that_clashes_is_kept_in_two_files(example, saved, second, record, boxes, save_as):
    example.workspace.change({"report.title": "First"})
    record()
    second.workspace.change({"report.title": "Second"})
    boxes.answer = "Save under another name…"
    save_as(other := saved.with_name("other.trialtool"))
    assert second.projects.save() and "Combine and save" not in boxes.buttons
    assert [open_project(path).plan.report.title for path in (saved, other)] == ["First", "Second"]
    assert len(open_project(saved).looks) == 1
