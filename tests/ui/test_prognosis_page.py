from dataclasses import replace

import openpyxl
import pytest
from PySide6.QtWidgets import QAbstractButton

from trialtool.prognosis.living import predict_from_today
from trialtool.prognosis.prediction import predict
from trialtool.report.render.text import section_text
from trialtool_ui.pages.prognosis import ALL, ERROR, MODELS, ONE, TABS, TODAY

from .scanning import widget_text

TOO_MANY_TO_FOLLOW = 1001


@pytest.fixture
def page(example, settle):
    example.workspace.change({"prognosis": {"bootstraps": 50}})
    page = example.go("Prognosis")
    page.run()
    settle()
    return page


def risk(page):
    return page.view.section.blocks[1].rows[0][1]


def press(page, text):
    [button] = [each for each in page.findChildren(QAbstractButton) if each.text() == text]
    button.click()


def test_the_curve_follows_the_slider_and_a_new_relapse(page, settle):
    for step in range(60, 151, 10):
        page.form.time.setValue(step)
    settle()
    before, curve = risk(page), page.view.section.blocks[0].series[0]
    assert "alive at year 1.5 with no relapse" in page.view.lead.text()
    assert curve.low[-1] < before == curve.y[-1] < curve.high[-1]
    page.form.add.click()
    settle()
    assert "with 1 relapse" in page.view.lead.text() and risk(page) > 2 * before
    page.form.time.setValue(page.form.time.maximum())
    settle()
    assert page.view.section.blocks[0].series[0].x[-1] == pytest.approx(page.study.span)


def test_a_trial_patient_by_id(page, settle, qtbot):
    state = page.workspace.state
    row = max(predict(state.trial, state.plan).to_list(), key=lambda row: row["exact"])
    qtbot.keyClicks(page.form.id, row["id"][:-1])
    settle()
    assert "No patient" in page.detail.text()
    qtbot.keyClicks(page.form.id, row["id"][-1])
    settle()
    assert risk(page) == pytest.approx(row["exact"]) and page.form.relapses.text()
    page.form.add.click()
    settle()
    assert page.view.lead.text().startswith("This patient")


def test_a_changed_window_moves_predictions_and_greys_the_validation(page, user, settle):
    page.workspace.change({"prognosis.window": 1.5, "prognosis.bootstraps": TOO_MANY_TO_FOLLOW})
    user.look("Prognosis", ALL)
    assert "between years 1 and 2.5" in page.view.lead.text() and not page.view.stale
    user.look("Prognosis", ERROR)
    assert page.view.stale and not page.export_button.isEnabled() and not page.save_button.isEnabled()
    page.run()
    settle()
    assert "between years 1 and 2.5" in page.view.lead.text() and page.export_button.isEnabled()
    page.workspace.change({"model.frailty": "lognormal"})
    user.look("Prognosis", ALL)
    assert page.view.stale


def test_every_tab_takes_the_trials_word_and_unit_with_no_new_fit(page, user):
    fitted = page.workspace.state.prognosis
    page.workspace.change({"report.relapse_word": "recurrence", "report.time_unit": "months"})
    for tab in TABS:
        user.look("Prognosis", tab)
        text = section_text(page.view.section).lower()
        assert "recurrence" in text and "relapse" not in text and "year" not in text
    chart = user.look("Prognosis", ONE).view.section.blocks[0]
    assert "alive at month 12 " in page.view.lead.text() and chart.guides[0].value == 12
    assert "Alive at 12.0 months" in widget_text(page, hidden_too=True)
    scores = user.look("Prognosis", ERROR).view.section.blocks[1]
    assert [row[1] for row in scores.rows[1:5:3]] == ["Frailty model", "Illness-death model"]
    terms = [row[0] for row in user.look("Prognosis", MODELS).view.section.blocks[1].rows]
    assert terms[:3] == [
        "New treatment against Standard care",
        "age, for each unit",
        "stage: IIIA against II",
    ]
    assert page.workspace.state.prognosis is fitted


def test_times_are_typed_in_the_plans_unit_and_kept_in_years(page, user, qtbot, reproduce):
    page.workspace.change({"prognosis.window": 2})
    qtbot.keyClicks(page.form.relapses, "0.5")
    user.settle()
    before = risk(page)
    page.workspace.change({"report.time_unit": "months"})
    user.settle()
    window = page.options.fields["prognosis.window"]
    assert (window.accessibleName(), window.text(), page.form.relapses.text()) == (
        "Window (months)",
        "24",
        "6",
    )
    assert risk(page) == before

    user.type("Prognosis", "prognosis.window", "7")
    page.form.time.setValue(73)
    page.form.add.click()
    user.settle()
    assert page.workspace.state.plan.prognosis.window == 7 / 12 and window.text() == "7"
    assert "month 7.3 with 2 relapses" in page.view.lead.text() and "by month 14.3" in page.view.lead.text()
    assert reproduce()[0]["exact"] == pytest.approx(risk(page))

    user.type("Prognosis", "prognosis.window", "600")
    user.settle()
    assert "50 years (600 months)" in page.detail.text()
    for slip in ("seven", "0", "-3"):
        user.type("Prognosis", "prognosis.window", slip)
        assert "prognosis.window" in page.workspace.state.mistakes and window.text() == slip
    user.type("Treatment effect", "milestones", "6, 18")
    assert page.workspace.state.plan.milestones == (0.5, 1.5)


def test_predictions_stand_where_validation_is_refused(page, user):
    page.workspace.change({"prognosis.window": 0.01})
    page.run()
    user.look("Prognosis", ERROR)
    assert "too few deaths" in page.detail.text()
    user.look("Prognosis", ALL)
    assert "averages" in page.view.lead.text()


@pytest.mark.parametrize("display", ["coded", "hidden"])
def test_nothing_of_the_arms_shows_unless_they_are_named(page, user, settle, display):
    arms = page.workspace.state.trial.arms
    assert all(arm in widget_text(page, hidden_too=True) for arm in arms)
    page.run()  # still running when the arms are hidden
    page.workspace.show_arms(display)
    assert page.view.section is None and not page.form.fields and not page.export_button.isEnabled()
    settle()
    for tab in TABS:
        user.look("Prognosis", tab)
        assert page.view.section and not page.view.stale
        assert not any(arm in widget_text(page, hidden_too=True) for arm in arms)
    assert page.study.cohort.arm.max() == 0


@pytest.mark.parametrize("display", ["named", "coded"])
def test_the_pages_command_gives_its_number(page, settle, reproduce, display):
    page.workspace.show_arms(display)
    page.run()
    settle()
    page.form.add.click()
    page.form.time.setValue(420)
    settle()
    assert reproduce()[0]["exact"] == pytest.approx(risk(page))


def test_export_save_and_apply(page, user, settle, save_as, tmp_path, open_from):
    save_as(tmp_path / "prognosis.xlsx")
    page.export_button.click()
    save_as(tmp_path / "model.json")
    page.save_button.click()
    settle()
    sheets = openpyxl.load_workbook(tmp_path / "prognosis.xlsx").sheetnames
    assert sheets[:3] == ["Prediction error", "Concordance", "Model comparison"]
    assert sheets[3:6] == ["Predictions", "Risk from today", "One patient"]

    open_from(tmp_path / "model.json")
    press(page, "Apply a saved model…")
    user.look("Prognosis", ERROR)
    assert "on external validation" in page.view.lead.text()
    press(page, "Use this trial's own model")
    settle()
    assert "cross-validated" in page.view.lead.text()


@pytest.mark.parametrize("arms", ["named", "hidden"])
def test_a_new_adjustment_greys_the_risks_which_it_changes(page, user, settle, arms):
    page.workspace.show_arms(arms)
    page.workspace.change({"model.covariates": []})
    page.run()
    user.look("Prognosis", ALL)
    before = page.view.section.blocks[-1].rows
    page.workspace.change({"imputation.m": 7})
    settle()
    assert not page.view.stale
    page.workspace.change({"adjust": ["age"]})
    assert page.view.stale and not page.export_button.isEnabled() and not page.save_button.isEnabled()
    settle()
    assert not page.view.stale and page.view.section.blocks[-1].rows != before
    assert page.tab == ALL and page.save_button.isEnabled()


def test_risks_from_today_owe_nothing_to_the_arms_unless_they_are_named(page, user, reproduce):
    def shown():
        user.look("Prognosis", TODAY)
        return {row[0]: row[4] for row in page.view.section.blocks[-1].rows}

    state = page.workspace.state
    named = shown()
    assert named == {row["id"]: row["risk"] for row in predict_from_today(state.trial, state.plan).to_list()}
    page.workspace.show_arms("coded")
    coded = shown()
    unknown = predict_from_today(replace(state.trial, arm=None), state.plan.changed({"control": None}))
    assert coded == pytest.approx({row["id"]: row["risk"] for row in unknown.to_list()}) and coded != named
    assert {row["id"]: row["risk"] for row in reproduce()} == pytest.approx(coded)
