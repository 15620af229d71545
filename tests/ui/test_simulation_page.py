import openpyxl
import pytest
from PySide6.QtWidgets import QPlainTextEdit

from trialtool.report.content import Table
from trialtool.simulation.study import Study
from trialtool_ui.plan_dialog import PlanDialog

STEP, STUDY, REPLAY = "Simulation", "Simulation study", "Replay of this trial"


def numbers(section):
    tables = [block for block in section.blocks if isinstance(block, Table)]
    return [cell for table in tables for row in table.rows for cell in row if isinstance(cell, float)]


def leaves(tree):
    if isinstance(tree, dict | list):
        return [
            leaf for branch in (tree.values() if isinstance(tree, dict) else tree) for leaf in leaves(branch)
        ]
    return [tree]


@pytest.fixture
def page(user, window):
    window.workspace.change({"imputation.m": 3})
    user.choose(STEP, "source", "Scenario: thesis 2")
    user.type(STEP, "design.patients", "200")
    user.type(STEP, "trials", "6")
    user.type(STEP, "seed", "9")
    return window.page


def test_a_study_needs_no_trial_and_is_exported_and_reproduced(
    user, window, page, save_as, tmp_path, reproduce
):
    user.run()
    shown = numbers(page.view.section)
    save_as(tmp_path / "study.xlsx")
    user.click(page.export_button)
    user.settle()
    sheet = openpyxl.load_workbook(tmp_path / "study.xlsx").worksheets[0]
    assert page.view.section.lead in [cell.value for row in sheet for cell in row]

    printed = leaves(reproduce())
    assert sum(number in printed for number in shown) > 0.8 * len(shown)

    user.type(STEP, "design.theta", "1.2")
    assert page.view.stale
    assert not page.export_button.isEnabled()


def test_a_cancelled_study_resumes_where_it_stopped(user, window, page, monkeypatch):
    run_trials, asked = Study.run_trials, []

    def held_at_the_fourth(study, trials, job):
        asked.extend(trials)
        if len(asked) == 4:
            job.stop.wait(60)
            job.check()
        return run_trials(study, trials, job)

    monkeypatch.setattr(Study, "run_trials", held_at_the_fourth)
    user.click(window.header.run)
    user.qtbot.waitUntil(lambda: len(asked) == 4, timeout=180_000)
    user.click(window.header.cancel)
    assert page.action.text() == "Resume"
    user.click(page.action)
    user.settle()
    assert asked == [0, 1, 2, 3, 3, 4, 5]
    assert page.export_button.isEnabled()


def test_a_study_of_the_fitted_model_and_a_replay_vanish_when_arms_are_hidden(user, example):
    user.choose(STEP, "source", "This trial's fitted model")
    user.type(STEP, "trials", "2")
    user.run()
    study = example.page
    assert "fitted" in repr(study.view.section)
    user.look(STEP, REPLAY)
    user.type(STEP, "cutoffs", "2023-12-31, 2024-06-30")
    user.run()
    replay = example.page
    assert "2023, 12, 31" in repr(replay.view.section)

    example.workspace.show_arms("hidden")
    for tab in (STUDY, REPLAY):
        page = user.look(STEP, tab)
        assert page.view.section is None
        assert not page.export_button.isEnabled()


@pytest.mark.parametrize("tab", [STUDY, REPLAY])
def test_the_page_starts_from_the_plan_and_never_changes_it(user, example, tab):
    example.workspace.change({"imputation.methods": ["neighbours"]})
    plan = example.workspace.state.plan
    page = user.look(STEP, tab)
    assert user.field(STEP, "imputation.methods").value == ["neighbours"]
    user.tick(STEP, "imputation.methods", "Parametric")
    if tab == STUDY:
        user.type(STEP, "seed", "x")
        assert not example.workspace.state.mistakes
        user.type(STEP, "seed", "77")
        user.type(STEP, "trials", "2")
    else:
        user.type(STEP, "cutoffs", "2024-06-30")
    user.run()
    assert example.workspace.state.plan is plan
    assert "Parametric" in repr(page.view.section) and not page.view.stale
    example.show_plan()
    dialog = example.findChild(PlanDialog)
    assert '"parametric"' in dialog.findChild(QPlainTextEdit).toPlainText()
    dialog.accept()
    page.variant.reset()
    assert user.field(STEP, "imputation.methods").value == ["neighbours"] and page.view.stale
