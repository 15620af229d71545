import json
import shlex
import sys

import pytest
from PySide6.QtCore import QEvent, QSettings, Qt
from PySide6.QtWidgets import QAbstractButton, QApplication, QFileDialog, QMessageBox, QTabBar

from trialtool.cli import main
from trialtool.plan import Plan
from trialtool_resources import EXAMPLE_PLAN
from trialtool_ui.app import prepare
from trialtool_ui.plan_dialog import PlanDialog
from trialtool_ui.views.section import SectionView
from trialtool_ui.window import MainWindow
from trialtool_ui.worker import Worker

COLD_COMPILE_MS = 180_000


def close(window):
    window.close()
    window.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


@pytest.fixture
def window(qtbot, tmp_path, monkeypatch):
    discard = QMessageBox.StandardButton.Discard
    monkeypatch.setattr("trialtool_ui.projects.projects.ask_to_save", lambda parent: discard)
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(tmp_path / "preferences"))
    prepare()
    window = MainWindow()
    window.resize(1280, 720)
    window.show()
    qtbot.waitExposed(window)
    yield window
    close(window)


@pytest.fixture
def another_window(window):
    other = MainWindow()
    yield other
    close(other)


@pytest.fixture
def settle(qtbot, window):
    """Waits until every job has ended and every card is drawn."""

    def quiet():
        busy = any(worker.busy for worker in window.findChildren(Worker))
        return not busy and not any(view.building for view in window.findChildren(SectionView))

    return lambda: qtbot.waitUntil(quiet, timeout=COLD_COMPILE_MS)


@pytest.fixture
def example(window, settle):
    """The window on the example, with few enough draws to run quickly."""
    window.opening.example(
        Plan.read(EXAMPLE_PLAN).changed({"imputation.m": 5, "monitoring.forecast_draws": 100})
    )
    settle()
    return window


@pytest.fixture
def save_as(monkeypatch):
    """Answers the save dialogs that follow with a path."""
    return lambda path: monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(path), ""))


@pytest.fixture
def open_from(monkeypatch):
    """Answers the open dialogs that follow with these paths."""

    def answer(*paths):
        monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(paths[0]), ""))
        monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: (list(map(str, paths)), ""))

    return answer


@pytest.fixture
def reproduce(window, save_as, tmp_path, capsys, monkeypatch):
    """Saves the files that Show plan offers, runs its command, and gives the JSON."""

    def run():
        window.menus.actions["Show plan"].trigger()
        [dialog] = [each for each in window.findChildren(PlanDialog) if each.isVisible()]
        savers = [each for each in dialog.findChildren(QAbstractButton) if each.text() == "Save…"]
        if not savers:  # the plan can be saved only while the arms are named
            (tmp_path / "plan.toml").write_text(window.workspace.state.plan.to_toml())
            monkeypatch.chdir(tmp_path)
        for number, saver in enumerate(savers):
            save_as(tmp_path / f"my file {number}.toml")
            saver.click()
        words = shlex.split(dialog.command.toPlainText(), posix=sys.platform != "win32")
        dialog.accept()
        assert main([*(word.strip('"') for word in words[1:]), "--json", "-"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


class User:
    """Works the window's controls with the mouse and keyboard."""

    def __init__(self, qtbot, window, settle):
        self.qtbot, self.window, self.settle = qtbot, window, settle

    def click(self, widget):
        self.qtbot.mouseClick(widget, Qt.MouseButton.LeftButton)

    def field(self, page, key):
        return self.window.go(page).options.fields[key]

    def type(self, page, key, text):
        field = self.field(page, key)
        field.setFocus()
        field.selectAll()
        self.qtbot.keyClick(field, Qt.Key.Key_Delete)
        self.qtbot.keyClicks(field, text)

    def choose(self, page, key, text):
        field = self.field(page, key)
        assert field.findText(text) >= 0
        field.setCurrentIndex(field.findText(text))

    def tick(self, page, key, text):
        field = self.field(page, key)
        [item] = field.findItems(text, Qt.MatchFlag.MatchExactly)
        QApplication.processEvents()
        self.qtbot.mouseClick(
            field.viewport(), Qt.MouseButton.LeftButton, pos=field.visualItemRect(item).center()
        )

    def run(self):
        self.click(self.window.header.run)
        self.settle()

    def look(self, title, tab=None):
        """The page, fully drawn."""
        self.window.go(title)
        if tab:
            bar = self.window.stack.currentWidget().findChild(QTabBar)
            bar.setCurrentIndex([bar.tabText(index) for index in range(bar.count())].index(tab))
        self.settle()
        return self.window.page


@pytest.fixture
def user(qtbot, window, settle):
    return User(qtbot, window, settle)


class Boxes:
    """Notes each message box, and presses the button called `answer` if it has one."""

    def __init__(self):
        self.answer, self.texts, self.buttons = None, [], []

    def show(self, box):
        self.texts.append(box.text())
        self.buttons = [each.text() for each in box.buttons()]
        if self.answer in self.buttons:
            box.buttons()[self.buttons.index(self.answer)].click()


@pytest.fixture
def boxes(monkeypatch):
    boxes = Boxes()
    monkeypatch.setattr(QMessageBox, "exec", lambda box: boxes.show(box))
    return boxes


@pytest.fixture
def record_look(user, boxes):
    """Runs, and records the look from the Monitoring page."""

    def record():
        user.run()
        boxes.answer = "Record"
        user.click(user.look("Monitoring").record)
        user.settle()

    return record
