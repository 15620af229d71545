"""A statistician's work, through the real window."""

import subprocess
import sys
from datetime import date

import numpy as np
import openpyxl
import pandas as pd
import pytest
from PySide6.QtCore import QEvent, QEventLoop, QMimeData, QObject, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSlider,
    QApplication,
    QCheckBox,
    QComboBox,
    QLabel,
    QLineEdit,
    QScrollArea,
    QWidget,
)

import trialtool
from trialtool.report.content import Table
from trialtool_resources import EXAMPLE_PLAN, EXAMPLE_TRIAL
from trialtool_ui import theme
from trialtool_ui.state import State
from trialtool_ui.views.section import Card
from trialtool_ui.widgets import fit_to_screen

EFFECT = "Treatment effect"


def drop(window, *paths):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(path) for path in paths])
    buttons, keys = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    window.dropEvent(QDropEvent(QPointF(300, 300), Qt.DropAction.CopyAction, data, buttons, keys))
    QApplication.processEvents()


def table(page, title):
    return next(b for b in page.view.section.blocks if isinstance(b, Table) and b.title.startswith(title))


def cell(table, row, column):
    return table.rows[row][[each.title for each in table.columns].index(column)]


def numbers_in(path):
    sheets = openpyxl.load_workbook(path).worksheets
    return np.array([c.value for sheet in sheets for row in sheet for c in row if isinstance(c.value, float)])


def test_colon_gives_rs_values_on_screen_and_in_the_report(user, window, shared_data, save_as, tmp_path):
    """R survival 3.5-3: coxph with Efron ties, and survdiff."""
    drop(window, shared_data / "colon.csv")
    user.settle()
    window.projects.importing.choose({"control": "Obs"})
    user.click(window.projects.importing.use)
    user.tick("Data", "arms", "Lev")
    user.type("Data", "cutoff", "1988-10-01")
    assert "of the 619 in" in user.look("Data").view.lead.text()
    user.run()

    page = user.look(EFFECT)
    assert "0.71, 95% CI 0.52 to 0.96, from 169 observed deaths" in page.view.lead.text()
    ratios = table(page, "Hazard ratios")
    assert cell(ratios, 0, "Log HR") == pytest.approx(-0.34908702, abs=1e-6)
    assert cell(ratios, 0, "SE") == pytest.approx(0.15598101, abs=1e-6)
    assert cell(table(page, "Log-rank"), 0, "Chi-square") == pytest.approx(5.0597381, abs=1e-6)
    assert cell(ratios, 1, "Deaths") == pytest.approx(247, rel=0.1)

    user.tick(EFFECT, "strata", "node4")
    user.type(EFFECT, "rmst_time", "3")
    user.run()
    assert cell(table(page, "Hazard ratios"), 0, "Log HR") == pytest.approx(-0.34707916, abs=1e-6)
    assert cell(table(page, "Restricted"), 0, "Lev+5FU") == pytest.approx(2.6064179, abs=1e-6)

    user.choose("Report", "report.arms", "Named")
    save_as(tmp_path / "closed.xlsx")
    user.click(user.look("Report").closed)
    user.settle()
    assert np.abs(numbers_in(tmp_path / "closed.xlsx") + 0.34707916).min() < 1e-6


def test_a_file_dropped_with_its_plan_opens_and_is_listed_as_recent(user, window, tmp_path):
    drop(window, EXAMPLE_PLAN)
    assert "with the trial's data" in window.problem.message.text()
    drop(window, EXAMPLE_PLAN, EXAMPLE_TRIAL)
    user.settle()
    user.click(window.projects.importing.use)
    assert window.workspace.state.plan.strata == ("stage",)
    assert EXAMPLE_TRIAL.name in [each.text() for each in window.findChildren(QAbstractButton)]

    (tmp_path / "plan.toml").write_text('control = "new treatment"\nseed = 9')
    drop(window, tmp_path / "plan.toml")
    assert user.field(EFFECT, "seed").text() == "9"
    assert user.field("Data", "control").currentText() == "New treatment"


def test_the_control_arm_is_never_guessed(user, window):
    window.workspace.open(State(trialtool.load(EXAMPLE_TRIAL)))
    window.go(EFFECT)
    user.run()
    assert window.workspace.state.run is None
    assert "control arm" in window.problem.message.text()
    assert window.rail.currentItem().text() == "Data"
    assert user.field("Data", "control").currentIndex() == -1


def test_a_changed_option_greys_the_result_and_stops_its_export_until_changed_back(user, example):
    user.run()
    user.type(EFFECT, "imputation.horizon", "4")
    assert example.go(EFFECT).view.stale
    report = example.go("Report")
    assert not (report.closed.isEnabled() or report.completed.isEnabled())
    user.type(EFFECT, "imputation.horizon", "")
    assert not example.go(EFFECT).view.stale
    user.type("Report", "report.title", "Second look")
    assert report.closed.isEnabled()


def test_an_earlier_result_stays_grey_until_the_new_one_is_drawn(user, example):
    user.run()
    model = user.look("Model")
    user.type(EFFECT, "seed", "2")
    user.run()
    example.go("Model")
    assert model.view.stale
    user.settle()
    assert not model.view.stale


def test_a_refused_value_is_explained_and_never_run_as_the_last_good_one(user, example):
    user.type("Model", "model.knots", "50")
    user.run()
    assert example.workspace.state.run is None
    assert "30" in example.problem.message.text()
    assert user.field("Model", "model.knots").text() == "50"
    user.type("Model", "model.knots", "6")
    user.run()
    assert example.workspace.state.result.plan.model.knots == 6


def test_a_plan_that_does_not_fit_the_data_gets_its_remedy(user, example):
    user.type(EFFECT, "rmst_time", "40")
    user.run()
    assert "Shorten it" in example.problem.message.text()
    user.type("Data", "cutoff", "1990-01-01")
    assert "Choose a cut-off after" in user.look("Data").detail.text()


def test_the_observed_analysis_is_shown_when_there_is_too_little_to_impute_from(user, example):
    user.type("Data", "cutoff", "2022-06-30")
    user.run()
    section = user.look(EFFECT).view.section
    assert "observed deaths" in section.lead
    assert any("Use the observed analysis" in warning for warning in section.warnings)


def test_the_swimmer_plot_follows_the_cut_off(user, example):
    user.type("Data", "cutoff", "2025-01-01")
    page = user.look("Data")
    before = page.view.cards[0].body.swimmer
    page.slider.setValue(date(2022, 1, 1).toordinal())
    user.settle()
    after, day = page.view.cards[0].body.swimmer, (date(2022, 1, 1) - date(1970, 1, 1)).days
    assert after.cutoff == day == round(max(lane.end for lane in after.lanes))
    assert [lane.id for lane in after.lanes] == [lane.id for lane in before.lanes if lane.start <= day]
    assert "2022-01-01" in example.header.facts.text()
    assert user.field("Data", "cutoff").text() == "2022-01-01"


def test_the_plan_and_command_shown_reproduce_the_screen(user, example, reproduce):
    user.type(EFFECT, "seed", "7")
    user.run()
    [printed] = reproduce()["comparisons"]
    shown = cell(table(user.look(EFFECT), "Hazard ratios"), 1, "Log HR")
    assert printed["imputed"]["parametric"]["log_hr"] == shown


def test_the_other_files_of_the_report_page(user, example, save_as, tmp_path):
    user.type(EFFECT, "imputation.m", "3")
    user.run()
    page = user.look("Report")
    for saver, name in ((page.open, "open.xlsx"), (page.key, "key.toml"), (page.completed, "sets.csv")):
        save_as(tmp_path / name)
        user.click(saver)
        user.settle()
    assert len(numbers_in(tmp_path / "open.xlsx"))
    assert example.workspace.state.codes.letter("Standard care") in (tmp_path / "key.toml").read_text()
    assert pd.read_csv(tmp_path / "sets.csv").groupby("imputation").size().tolist() == [900] * 3


def test_every_control_has_a_name_for_screen_readers(user, example):
    user.run()
    for title in example.steps:
        user.look(title)
    kinds = (QAbstractButton, QAbstractItemView, QAbstractSlider, QComboBox, QLineEdit)
    unnamed = [
        widget
        for widget in example.findChildren(QWidget)
        if isinstance(widget, kinds)
        and widget.focusPolicy() & Qt.FocusPolicy.TabFocus
        and widget.window() is example
        and not (widget.focusProxy() or widget.accessibleName())
        and not (isinstance(widget, QAbstractButton) and widget.text())
    ]
    assert unnamed == []


def test_a_caption_is_never_painted_over_its_chart(user, example):
    overlaps = []

    class Watcher(QObject):
        def eventFilter(self, card, event):
            if event.type() == QEvent.Type.Paint and isinstance(card, Card):
                bottom, note = card.body.geometry().bottom(), card.findChildren(QLabel)[-1]
                overlaps.append(bottom > (note.y() if note.isVisible() else card.height()))
            return False

    user.run()
    QApplication.instance().installEventFilter(watcher := Watcher())
    example.go("Model")
    loop = QEventLoop()  # as the app's own, which paints between the cards
    example.page.view.built.connect(lambda: example.page.view.cards and loop.quit())
    loop.exec()
    user.qtbot.wait(200)
    QApplication.instance().removeEventFilter(watcher)
    assert overlaps and not any(overlaps)


def test_the_dark_theme_reaches_the_plots(user, example):
    try:
        example.menus.actions["Dark"].trigger()
        figure = user.look("Data").view.cards[0].body
        assert figure.grab().toImage().pixelColor(1, figure.height() - 2).name().upper() == theme.DARK.card
    finally:
        example.menus.actions["Light"].trigger()


def test_the_window_shows_before_anything_slow_is_imported(tmp_path):
    code = """
import sys
from PySide6.QtCore import QSettings
QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, sys.argv[1])
from trialtool_ui.app import MainWindow, prepare
prepare()
MainWindow().grab()
print(sorted({"pandas", "numba", "scipy", "pyqtgraph", "openpyxl"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True).strip() == "[]"


@pytest.mark.parametrize("arms", ["named", "hidden"])
def test_a_change_to_a_columns_class_makes_the_analysis_stale(user, example, arms):
    workspace = example.workspace
    workspace.show_arms(arms)
    user.run()
    workspace.change({"data.unit": "days", "prognosis.folds": 3})
    assert workspace.state.result is not None
    workspace.change({"data.post_entry": ["age"]})
    assert workspace.state.stale and workspace.state.result is None


def test_a_fault_in_opening_a_page_is_reported_and_the_window_lives(qtbot, example, monkeypatch):
    monkeypatch.setattr("trialtool_ui.pages.report._report_codes", lambda state: 1 / 0)
    with qtbot.captureExceptions() as caught:
        example.go("Report")
    assert caught[0][0] is ZeroDivisionError and example.go("Data").isVisible()


def test_a_long_tick_does_not_widen_the_other_options(user, example):
    options = user.look("Data").options
    options.group("")
    options.add(QCheckBox("A long tick " * 10))
    user.qtbot.wait(50)
    scroller = options.findChild(QScrollArea)
    assert scroller.widget().width() == scroller.viewport().width()


def test_a_new_window_leaves_room_for_its_title_bar(window):
    fit_to_screen(window, 10_000, 10_000)
    assert window.height() <= window.screen().availableSize().height() - 30


def test_news_in_the_status_bar_goes_when_an_option_changes(user, example):
    user.run()
    assert "Analysed" in example.statusBar().currentMessage()
    user.type("Data", "cutoff", "2024-06-30")
    assert not example.statusBar().currentMessage()


def test_no_page_flashes_a_window_of_its_own(window, settle):
    """Qt makes a window of any widget that is shown before it has a parent."""
    strays = []

    class Watcher(QObject):
        def eventFilter(self, widget, event):
            if event.type() == QEvent.Type.Show and isinstance(widget, QWidget) and widget.isWindow():
                strays.append(type(widget).__name__)
            return False

    watcher = Watcher()
    QApplication.instance().installEventFilter(watcher)
    try:
        window.opening.example()
        settle()
        for title in window.steps:
            window.go(title)
            settle()
    finally:
        QApplication.instance().removeEventFilter(watcher)
    assert strays == []
