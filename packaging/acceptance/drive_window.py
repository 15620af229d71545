"""Runs in an installation's own Python: starts the app on the example, presses Run and saves a project.

With no option it must work in the last release too, which saves the project for the test of upgrading.
"""

import json
import sys
import time
from argparse import ArgumentParser
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from trialtool.cli import main
from trialtool_ui.window import MainWindow

parser = ArgumentParser(description=__doc__)
parser.add_argument("findings", type=Path, help="the file to write them to")
parser.add_argument("project")
parser.add_argument("--reopen", action="store_true", help="take the project's stored result instead")
parser.add_argument("--simulate", metavar="JSON", help="run a study as well")
parser.add_argument("--preview", metavar="PNG", help="go to the Report page as well, and take its picture")


def drive(window: MainWindow) -> None:
    workspace, asked, findings = window.workspace, parser.parse_args(), {}

    def analysed() -> None:
        findings["result_at"] = time.time()
        findings["result"] = workspace.state.result.to_dict()
        workspace.start("Simulating", simulate, lambda _: preview() if asked.preview else finish())

    def simulate(job: object) -> None:
        if asked.simulate:
            main(["simulate", "--trials", "24", "--threads", "2", "--json", asked.simulate])

    def preview() -> None:
        page = window.go("Report")
        if page.preview is None:
            QTimer.singleShot(200, preview)
            return
        page.pages.verticalScrollBar().setValue(page.pages.verticalScrollBar().maximum() // 8)
        findings["preview_pages"] = len(page.preview.pages) if page.pages.isVisible() else 0
        page.pages.viewport().grab().save(asked.preview)
        finish()

    def finish() -> None:
        from trialtool.project import save_project
        from trialtool_ui.support.reader import show_help

        if not asked.reopen:
            save_project(window.projects.project, asked.project)
        findings["help_pages"] = show_help(window).contents.count()
        findings["compiled"] = compiled_kernels()
        asked.findings.write_text(json.dumps(findings))
        window.projects.may_discard = lambda: True
        window.close()

    sys.excepthook = stop
    workspace.problem.connect(lambda problem: print(problem, file=sys.stderr))
    workspace.opened.connect(lambda: QTimer.singleShot(0, analysed if asked.reopen else window.run))
    workspace.analysed.connect(lambda: QTimer.singleShot(0, analysed))


def stop(*error: object) -> None:
    """In place of the app's dialog, which would wait for a person."""
    sys.__excepthook__(*error)
    QApplication.exit(1)


def compiled_kernels() -> int:
    """How many this process compiled, rather than loaded."""
    from numba.core.dispatcher import Dispatcher

    modules = [module for name, module in list(sys.modules.items()) if name.startswith("trialtool.")]
    kernels = {each for module in modules for each in vars(module).values() if isinstance(each, Dispatcher)}
    return sum(sum(each.stats.cache_misses.values()) for each in kernels)


def show(window: MainWindow) -> None:
    super(MainWindow, window).show()
    drive(window)


if __name__ == "__main__":
    MainWindow.show = show
    asked = parser.parse_args()
    raise SystemExit(main(["gui", asked.project if asked.reopen else "--example"]))
