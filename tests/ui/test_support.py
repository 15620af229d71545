import re
import sys
import threading

import platformdirs
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PySide6.QtCore import QTimer, QUrl
from PySide6.QtWidgets import QPlainTextEdit, QPushButton

from trialtool.project import open_project
from trialtool_ui.support.error_log import describe
from trialtool_ui.support.reader import DOCS, show_help, show_licences
from trialtool_ui.support.self_check import SelfCheckDialog, run_self_check
from trialtool_ui.support.unexpected import UnexpectedErrors


@pytest.fixture
def errors(window, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    monkeypatch.setattr(threading, "excepthook", threading.excepthook)
    monkeypatch.setattr(platformdirs, "user_log_path", lambda *_, **__: tmp_path)
    return UnexpectedErrors(window, window.projects)


def fail(secret="SIM-017"):
    try:
        {}[secret]
    except KeyError as error:
        error.add_note(secret)
        raise ValueError(f"patient {secret}") from error


def buttons(dialog):
    return {button.text(): button for button in dialog.findChildren(QPushButton)}


def description_of(secret):
    with pytest.raises(ValueError) as caught:
        fail(secret)
    return describe(caught.value)


@given(st.text())
def test_a_description_does_not_depend_on_the_data(secret):
    assert description_of(secret) == description_of("")


@pytest.mark.parametrize("place", ["job", "slot", "thread"])
def test_an_error_is_logged_without_data_and_the_work_can_be_saved(
    qtbot, example, errors, save_as, tmp_path, capfd, place
):
    example.workspace.change({"seed": 77})
    if place == "job":
        example.workspace.start("Failing", lambda job: fail(), print)
    elif place == "slot":
        QTimer.singleShot(0, lambda: fail())
    else:
        threading.Thread(target=fail).start()
    qtbot.waitUntil(lambda: errors.dialog is not None)
    log = (tmp_path / "errors.log").read_text()
    assert re.search(r"ValueError\n.*in fail\nArising from KeyError", log, re.DOTALL)
    assert (
        "SIM-017" not in log + errors.dialog.findChild(QPlainTextEdit).toPlainText() + capfd.readouterr().err
    )

    save_as(tmp_path / "rescued.trialtool")
    buttons(errors.dialog)["Save project as…"].click()
    assert open_project(tmp_path / "rescued.trialtool").plan.seed == 77
    assert not errors.dialog.isVisible()


def test_a_repeated_error_is_shown_and_logged_once(qtbot, window, errors, tmp_path):
    for _ in range(5):
        QTimer.singleShot(0, lambda: fail())
    qtbot.waitUntil(lambda: errors.dialog is not None)
    assert len(window.findChildren(type(errors.dialog))) == 1
    assert (tmp_path / "errors.log").read_text().count("ValueError") == 1
    assert "Save project as…" not in buttons(errors.dialog)


def test_the_dialog_shows_though_the_log_cannot_be_written(qtbot, errors, tmp_path):
    (tmp_path / "errors.log").mkdir()
    QTimer.singleShot(0, lambda: fail())
    qtbot.waitUntil(lambda: errors.dialog is not None and errors.dialog.isVisible())


def test_help_shows_every_page_and_follows_links(window):
    help = show_help(window)
    assert help.contents.count() == len(list(DOCS.glob("*.md")))
    for row in range(help.contents.count()):
        help.contents.setCurrentRow(row)
        assert help.page.toPlainText().startswith(help.contents.item(row).text())
    help.page.anchorClicked.emit(QUrl("install.md#the-self-check"))
    assert help.page.toPlainText().startswith("Installing")
    assert help.page.verticalScrollBar().value() > 0
    assert show_help(window) is help


def test_licences_are_shown(window):
    assert "NumPy Developers" in show_licences(window).findChild(QPlainTextEdit).toPlainText()


def test_the_self_check_runs_and_saves_its_report(window, settle, save_as, tmp_path):
    run_self_check(window, window.workspace)
    settle()
    dialog = window.findChild(SelfCheckDialog)
    assert dialog.windowTitle() == "Self-check passed"
    save_as(tmp_path / "report.txt")
    buttons(dialog)["Save the report…"].click()
    assert "PASS: all" in (tmp_path / "report.txt").read_text()
