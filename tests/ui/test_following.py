"""Results follow the cut-off and the options, with no Run."""

from dataclasses import replace
from datetime import date

import pytest
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication

import trialtool
from trialtool.plan import Plan
from trialtool.report.content import Column, Section, Table
from trialtool.simulation.generator import CONTROL, simulate_trial
from trialtool.simulation.scenarios import scenario
from trialtool_ui.state import State
from trialtool_ui.views.section import SectionView

EFFECT = "Treatment effect"


@pytest.fixture
def analysed(monkeypatch):
    """The plan of each analysis that is begun."""
    plans, analyse = [], trialtool.analyse

    def noted(trial, plan, job=None):
        plans.append(plan)
        return analyse(trial, plan, job)

    monkeypatch.setattr(trialtool, "analyse", noted)
    return plans


def test_a_typed_cut_off_gives_one_new_analysis_which_is_that_of_a_run(user, example, analysed):
    user.run()
    user.type("Data", "cutoff", "2024-06-30")
    assert example.header.updating.isVisible() and example.header.run.isEnabled()
    user.settle()
    state = example.workspace.state
    assert [plan.cutoff for plan in analysed[1:]] == [date(2024, 6, 30)]
    assert (
        state.result.to_dict()["comparisons"]
        == (trialtool.analyse(state.trial, state.plan).to_dict()["comparisons"])
    )
    assert example.rail.currentItem().text() == "Data" and not example.header.updating.isVisible()
    assert example.focusWidget() is user.field("Data", "cutoff") and state.looks == ()


def test_no_closed_report_can_be_saved_until_the_new_analysis_is_there(user, example):
    user.run()
    page = user.look("Report")
    savers = page.pack, page.closed_pdf, page.closed, page.completed
    example.workspace.change({"cutoff": date(2024, 6, 30)})
    assert example.workspace.state.result is None and not any(each.isEnabled() for each in savers)
    user.settle()
    assert all(each.isEnabled() for each in savers)


def test_an_old_number_is_grey_until_the_last_card_is_replaced(user, example):
    user.run()
    view, seen = user.look(EFFECT).view, []
    old = [card.block for card in view.cards]

    def look():
        shows_old = any(card.block is block for card in view.cards for block in old)
        seen.append((shows_old, view.stale))

    example.workspace.change({"cutoff": date(2024, 6, 30)})
    timer = QTimer(interval=0)
    timer.timeout.connect(look)
    timer.start()
    user.settle()
    timer.stop()
    assert (True, True) in seen and (True, False) not in seen and not view.stale


def test_the_arms_are_never_compared_until_run_is_pressed(user, example, analysed):
    workspace = example.workspace
    user.type(EFFECT, "seed", "2")
    user.settle()
    assert analysed == []
    workspace.show_arms("hidden")
    user.run()
    workspace.show_arms("named")
    user.type(EFFECT, "seed", "3")
    user.settle()
    assert [plan.control for plan in analysed] == [None] and workspace.state.by_arm is None


def test_with_the_arms_hidden_only_the_pooled_result_follows(user, example, analysed):
    user.run()
    by_arm = example.workspace.state.by_arm
    user.type(EFFECT, "seed", "2")
    example.workspace.show_arms("hidden")
    user.settle()
    state = example.workspace.state
    assert state.by_arm is by_arm and state.result.cohort.arms == ("All patients",)
    assert [plan.control for plan in analysed[1:]] == [None]


@pytest.mark.parametrize(("patients", "change"), [(2001, {"seed": 2}), (200, {"imputation.m": 1001})])
def test_a_large_trial_or_a_slow_option_waits_for_run(user, window, analysed, patients, change):
    plan = Plan.from_dict({"control": CONTROL, "imputation": {"m": 2}})
    window.workspace.open(State(simulate_trial(scenario("cancer benefit", patients=patients), 1), plan))
    user.run()
    window.workspace.change(change)
    page = user.look(EFFECT)
    assert len(analysed) == 1 and page.view.stale and page.stale_notice.isVisible()


@pytest.mark.parametrize("by_run", [False, True])
def test_a_run_of_options_that_have_changed_is_cancelled(user, example, monkeypatch, by_run):
    user.run()
    analyse, jobs = trialtool.analyse, []

    def held(trial, plan, job):
        if plan.seed == 2:
            jobs.append(job)
            job.stop.wait(60)
        return analyse(trial, plan, job)

    monkeypatch.setattr(trialtool, "analyse", held)
    example.workspace.change({"seed": 2})
    if by_run:
        example.run()
    user.qtbot.waitUntil(lambda: len(jobs) == 1)
    example.workspace.change({"seed": 3})
    assert jobs[0].stop.is_set()
    user.settle()
    assert example.workspace.state.run.plan.seed == 3


def test_a_failure_is_told_beside_the_grey_result_and_never_in_a_dialog(user, example, monkeypatch):
    user.run()
    user.type(EFFECT, "rmst_time", "40")
    page = user.look(EFFECT)
    assert page.view.stale and "Shorten it" in page.stale_notice.message.text()
    user.type(EFFECT, "rmst_time", "2")
    user.settle()
    assert not (page.view.stale or page.stale_notice.isVisible())
    monkeypatch.setattr(trialtool, "analyse", lambda *_: 1 / 0)
    user.type(EFFECT, "rmst_time", "1")
    user.settle()
    assert "Run again to see why" in page.stale_notice.message.text()
    assert not example.problem.isVisible() and QApplication.activeModalWidget() is None


def test_a_half_typed_date_greys_the_counts(user, example):
    user.type("Data", "cutoff", "2024-0")
    assert user.look("Data").view.stale and user.look("Safety").view.stale


def test_a_project_opens_with_the_results_that_it_was_saved_with(user, example, analysed):
    user.run()
    state = example.workspace.state
    example.workspace.open(replace(state, plan=state.plan.changed({"seed": 2})))
    example.workspace.change({"report.title": "Second look"})
    assert user.look(EFFECT).view.stale and len(analysed) == 1


def test_the_tab_and_the_place_on_the_page_are_kept(user, example):
    user.run()
    page = user.look(EFFECT, "Progression-free survival")
    user.qtbot.wait(100)
    card, bar = page.view.cards[2], page.view.verticalScrollBar()
    bar.setValue(card.y() + 20)
    example.workspace.change({"cutoff": date(2023, 6, 30)})
    user.settle()
    user.qtbot.wait(100)
    assert example.page is page and not page.view.stale and bar.value() == card.y() + 20


def test_the_place_and_the_sorting_outlast_a_warning_and_a_table_that_come_above(qtbot, window):
    def table(title, *values):
        return Table(title, (Column("Value", "count"),), tuple((value,) for value in values))

    qtbot.addWidget(view := SectionView())
    view.resize(600, 300)
    view.show()
    tables = [table(title, *range(10)) for title in ("One", "Up to 1.5 years", "Three")]
    view.show_section(Section("", "", tuple(tables)))
    qtbot.wait(200)
    card, bar = view.cards[1], view.verticalScrollBar()
    card.body.horizontalHeader().setSortIndicator(0, Qt.SortOrder.DescendingOrder)
    bar.setValue(before := card.y() + 20)
    tables[1] = table("Up to 2.25 years", *range(1, 11))
    view.show_section(Section("", "", (table("New", 1), *tables), warnings=("Take care.",)))
    qtbot.wait(200)
    assert [each.block.title for each in view.cards] == ["New", "One", "Up to 2.25 years", "Three"]
    assert bar.value() == card.y() + 20 > before and card.body.cells.rows[0] == (10,)


@pytest.mark.parametrize(
    ("page", "key", "text", "remedy"),
    [
        ("Data", "cutoff", "01/10/2024", "year-month-day"),
        ("Data", "survival_sweep", "01/10/2024", "year-month-day"),
        ("Report", "report.meeting", "01/10/2024", "year-month-day"),
        ("Monitoring", "monitoring.alpha", "5%", "plain number"),
        (EFFECT, "imputation.m", "many", "whole number"),
    ],
)
def test_a_value_in_another_form_changes_nothing_and_gets_its_remedy(user, example, page, key, text, remedy):
    user.type(page, key, text)
    state = example.workspace.state
    assert remedy in state.mistakes[key].why and "1970" not in state.plan.to_toml()
