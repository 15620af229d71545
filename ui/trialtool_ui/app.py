"""Starting the app: the window first, and everything slow behind it."""

import ctypes
import gc
import os
import signal
import sys
import threading
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import cast

from PySide6.QtCore import QLibraryInfo, QTimer
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from trialtool.jobs import Job
from trialtool.plan import Plan
from trialtool.support.errors import Cancelled, InputError
from trialtool.support.qt_libraries import why_no_window
from trialtool.warm_up import analyse_example
from trialtool_ui import theme
from trialtool_ui.support.unexpected import UnexpectedErrors
from trialtool_ui.widgets import preferences
from trialtool_ui.window import MainWindow

# Threads that import pandas or numba at the same moment can see them half made, so the worker goes first.
_SLOW_IMPORTS = ("trialtool.importing.loading", "trialtool.report.books")


def _check_x11_plugin() -> None:
    """Qt would abort the process if it could not load this, with nothing else to fall back on."""
    usual = "wayland" if os.environ.get("WAYLAND_DISPLAY") else "xcb"
    if sys.platform == "linux" and (os.environ.get("QT_QPA_PLATFORM") or usual) == "xcb":
        plugins = QLibraryInfo.path(QLibraryInfo.LibraryPath.PluginsPath)
        try:
            ctypes.CDLL(f"{plugins}/platforms/libqxcb.so")
        except OSError as error:
            raise InputError(why_no_window(error)) from None


def prepare() -> QApplication:
    application = cast(QApplication, QApplication.instance() or QApplication(sys.argv[:1]))
    if not application.property("prepared"):
        application.setProperty("prepared", True)
        application.setApplicationName("trialtool")
        application.setDesktopFileName("trialtool")
        application.setWindowIcon(QIcon(str(theme.ICONS / "trialtool.svg")))
        theme.apply(str(preferences().value("theme", "system")))
        # Painting asks for the interpreter thousands of times, and by default waits 5 ms for each.
        # Windows rounds the wait down to whole milliseconds, and at zero the threads only take turns.
        sys.setswitchinterval(0.001 if sys.platform == "win32" else 0.0002)
        _collect_on_this_thread(application)
    return application


def _collect_on_this_thread(application: QApplication) -> None:
    """Qt crashes if a worker's garbage collection destroys one of the window's objects."""
    gc.disable()
    timer = QTimer(application, interval=500)

    def collect() -> None:
        """The oldest generation that is due, as Python itself would."""
        young, middle, old = (
            count > limit for count, limit in zip(gc.get_count(), gc.get_threshold(), strict=True)
        )
        if not young:
            return
        if old:
            gc.collect(2)
        elif middle:
            gc.collect(1)
        else:
            gc.collect(0)

    timer.timeout.connect(collect)
    timer.start()


def _warm_up(job: Job) -> None:
    """Compile or load the kernels, so that the first Run does not wait for them."""
    with suppress(Cancelled):
        analyse_example(job)
    gc.freeze()  # numba's objects live for ever, and would make each full collection stall the window


def main(files: list[Path], plan: Plan | None = None, example: bool = False) -> int:
    _check_x11_plugin()
    application = prepare()
    window = MainWindow()
    UnexpectedErrors(window, window.projects)
    window.show()
    job = Job(threads=1)
    warming = threading.Thread(target=_warm_up, args=(job,), name="trialtool-warm-up")

    def load_core() -> None:
        for name in _SLOW_IMPORTS:
            import_module(name)
        warming.start()

    def begin() -> None:
        import_module("pyqtgraph")  # on this thread, since it touches Qt, and before the first plot is wanted
        window.workspace.worker.before_all(load_core)
        if example:
            window.opening.example(plan)
        elif files:
            window.opening.files(files, plan)

    QTimer.singleShot(50, window, begin)
    signal.signal(signal.SIGINT, lambda *_: window.close())
    status = application.exec()
    job.cancel()
    return status
