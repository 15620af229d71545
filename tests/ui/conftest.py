import pytest
from PySide6.QtCore import QEvent, QSettings, Qt
from PySide6.QtWidgets import QApplication, QFileDialog, QMessageBox

from trialtool.plan import Plan
from trialtool_resources import EXAMPLE_PLAN
from trialtool_ui.app import prepare
from trialtool_ui.views.section import SectionView
from trialtool_ui.window import MainWindow
from trialtool_ui.worker import Worker

COLD_COMPILE_MS = 180_000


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
    window.close()
    window.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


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

    def look(self, title):
        """The page, fully drawn."""
        page = self.window.go(title)
        self.settle()
        return page


@pytest.fixture
def user(qtbot, window, settle):
    return User(qtbot, window, settle)


@pytest.fixture
def agree(monkeypatch):
    """Presses the button that goes ahead in the questions that follow."""

    def answer(box):
        next(b for b in box.buttons() if box.buttonRole(b) == QMessageBox.ButtonRole.AcceptRole).click()

    monkeypatch.setattr(QMessageBox, "exec", answer)
