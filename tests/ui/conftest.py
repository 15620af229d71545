import pytest
from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QFileDialog

from trialtool_ui.app import prepare
from trialtool_ui.views.section import SectionView
from trialtool_ui.window import MainWindow
from trialtool_ui.worker import Worker

COLD_COMPILE_MS = 180_000


@pytest.fixture
def window(qtbot, tmp_path):
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(tmp_path / "preferences"))
    prepare()
    window = MainWindow()
    window.resize(1280, 720)
    window.show()
    qtbot.waitExposed(window)
    yield window
    window.close()
    window.deleteLater()


@pytest.fixture
def settle(qtbot, window):
    """Waits until every job has ended and every card is drawn."""

    def quiet():
        busy = any(worker.busy for worker in window.findChildren(Worker))
        return not busy and not any(view.building for view in window.findChildren(SectionView))

    return lambda: qtbot.waitUntil(quiet, timeout=COLD_COMPILE_MS)


@pytest.fixture
def example(window, settle):
    window.opening.example()
    settle()
    return window


@pytest.fixture
def save_as(monkeypatch):
    """Answers the save dialogs that follow with a path."""
    return lambda path: monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(path), ""))
