"""Hidden and coded arms, and the record of looks."""

import sys
from dataclasses import replace
from datetime import date

import numpy as np
import pytest
from openpyxl import load_workbook
from PySide6.QtWidgets import QMessageBox

from trialtool.plan import Plan
from trialtool.report.render.text import section_text
from trialtool.trial.trial import Covariate
from trialtool_ui.pages.base import Page
from trialtool_ui.plan_dialog import PlanDialog
from trialtool_ui.state import State
from trialtool_ui.views.pages import PagesView

from .scanning import widget_text


def screens(user):
    """For each page, the words on its controls and every number behind its results."""
    for title in list(user.window.steps)[1:]:  # a page is built when it is first shown
        user.look(title)
    with np.printoptions(threshold=sys.maxsize, floatmode="unique"):
        return {
            title: (results(user.look(title)), widget_text(user.window.centralWidget()))
            for title in list(user.window.steps)[1:]
        }


def results(page):
    if preview := getattr(page, "preview", None):  # less the Audit, which has the time
        return repr((preview.report.facts, preview.report.sections[:-1]))
    return repr(page.view.section)


def test_with_arms_hidden_nothing_on_screen_depends_on_who_is_in_which_arm(user, example):
    workspace = example.workspace
    trial, plan = workspace.state.trial, workspace.state.plan.changed({"imputation.tipping_point": "arm"})
    shuffled = Covariate(np.random.default_rng(1).permutation(trial.arm.values), ("Placebo", "Drug"))
    seen = []
    for each, control in ((trial, plan.control), (replace(trial, arm=shuffled), "Drug")):
        workspace.show_arms("named")
        workspace.open(State(each, plan.changed({"control": control})))
        user.run()
        example.menus.actions["Hide arms"].trigger()
        user.run()
        assert workspace.state.result.cohort.arms == ("All patients",)
        seen.append(screens(user))
    assert [title for title in seen[0] if seen[0][title] != seen[1][title]] == []


def test_hiding_the_arms_empties_every_page_at_once_and_showing_them_needs_no_new_run(user, example):
    user.run()
    for title in ("Data", "Model", "Report", "Monitoring", "Treatment effect"):
        lead = user.look(title).view.lead.text()
    example.menus.actions["Hide arms"].trigger()
    assert all(page.view.section is None and not page.view.cards for page in example.findChildren(Page))
    assert not example.findChild(PagesView).pages
    example.menus.actions["Hide arms"].trigger()
    assert user.look("Treatment effect").view.lead.text() == lead


def test_with_arms_coded_no_page_names_one(user, example):
    user.run()
    example.header.arms.setCurrentText("Arms coded")
    example.show_plan()
    text = widget_text(example.findChild(PlanDialog))
    example.findChild(PlanDialog).accept()
    text += repr(screens(user))
    assert "Arm A" in text
    assert "Standard care" not in text
    assert "New treatment" not in text


def test_a_cut_off_with_one_arm_entered_does_not_say_whether_it_is_the_control(user, example):
    """The swimmer plot gives the first entrant's letter, so that would give the code."""
    trial, seen = example.workspace.state.trial, []
    first = np.argmin(trial.entry)
    entry = trial.entry.copy()
    entry[first] -= 1
    example.workspace.show_arms("coded")
    for control in trial.arms:
        plan = Plan.from_dict({"control": control, "cutoff": str(entry[first])})
        example.workspace.open(State(replace(trial, entry=entry), plan))
        seen.append(user.look("Data").detail.text())
    assert seen[0] == seen[1] and "Only one arm" in seen[0]


def test_with_arms_coded_no_error_names_one(user, example):
    example.workspace.change({"arms": ["Mistyped"]})
    example.workspace.show_arms("coded")
    on_page = user.look("Data").detail.text()
    user.run()
    for message in (on_page, example.problem.message.text()):
        assert "no arm named 'Mistyped'" in message and "Standard care" not in message


def test_data_with_no_arm_column_get_a_blinded_run(user, example):
    state = example.workspace.state
    example.workspace.open(State(replace(state.trial, arm=None), state.plan.changed({"control": None})))
    user.run()
    assert "350" in section_text(user.look("Monitoring").view.section)
    report = user.look("Report")
    assert report.open.isEnabled()
    assert not report.closed.isEnabled()


def test_a_recorded_look_spends_alpha_at_the_next(user, example, record_look):
    """With no look before it, the boundary is the normal quantile of the alpha spent; a look raises it."""
    workspace = example.workspace
    workspace.change({"monitoring.spending": "pocock"})

    def boundary():
        user.run()
        return workspace.state.result.to_dict()["comparisons"][0]["monitoring"]["efficacy_boundary"]

    alone = boundary()
    workspace.change({"cutoff": date(2024, 6, 30)})
    record_look()
    assert [look.cutoff for look in workspace.state.looks] == [date(2024, 6, 30)]
    assert not workspace.state.stale
    workspace.change({"cutoff": date(2025, 6, 30)})
    assert boundary() > alone + 0.05


def test_a_setting_refused_for_want_of_another_applies_once_that_is_given(user, example):
    user.type("Monitoring", "monitoring.design_hazard_ratio", "")
    user.choose("Monitoring", "monitoring.futility_spending", "Pocock")
    user.run()
    assert "Set 'Design hazard ratio'" in widget_text(example.page.options) + example.problem.message.text()
    user.type("Monitoring", "monitoring.design_hazard_ratio", "0.75")
    assert not example.workspace.state.mistakes
    assert example.workspace.state.plan.monitoring.futility_spending == "pocock"


def test_a_failure_that_arrives_after_the_arms_are_hidden_names_none(user, example):
    example.workspace.change({"control": "Placebo"})
    example.run()
    example.workspace.show_arms("hidden")
    user.settle()
    assert example.problem.message.text() == "Analysing failed. Name the arms and try again to see why."


def test_the_arms_can_be_hidden_when_the_plan_names_a_missing_column(user, example):
    example.workspace.change({"strata": ["gone"]})
    example.menus.actions["Hide arms"].trigger()
    assert "patients had entered" in user.look("Data").view.lead.text()
    user.run()
    assert "There is no covariate named 'gone'" in example.problem.message.text()


@pytest.mark.parametrize(("answer", "named"), [("Name the arms", True), ("Code them by letter", False)])
def test_the_window_asks_once_whether_the_board_sees_names(
    user, example, save_as, tmp_path, monkeypatch, answer, named
):
    asked, answers = [], ["Cancel", answer]

    def press(box):
        asked.append(box.text())
        wanted = answers.pop(0)
        next(button for button in box.buttons() if wanted in button.text()).click()

    monkeypatch.setattr(QMessageBox, "exec", press)
    user.run()
    for attempt in range(3):
        save_as(tmp_path / f"{attempt}.xlsx")
        user.click(user.look("Report").closed)
        user.settle()
    assert len(asked) == 2 and "Most guidance prefers names" in asked[0]
    assert sorted(path.name for path in tmp_path.glob("*.xlsx")) == ["1.xlsx", "2.xlsx"]
    assert ("Standard care" in str(list(load_workbook(tmp_path / "2.xlsx")["Data"].values))) == named


def test_what_defeats_the_code_is_said_on_the_report_page_but_not_on_a_coded_screen(user, example):
    state = example.workspace.state
    two_to_one = Covariate((np.arange(len(state.trial.ids)) % 3 > 0).astype(float), state.trial.arm.levels)
    example.workspace.open(State(replace(state.trial, arm=two_to_one), state.plan))
    user.run()
    assert "allocation ratio" in widget_text(user.look("Report"))
    example.workspace.show_arms("coded")
    assert "allocation ratio" not in widget_text(user.look("Report"))
