"""Runs in an installation's own Python: starts the app on the example, presses Run and saves a project.

Arguments: the file to write the findings to, the project to save, and "simulate" to run a study as well.
"""

import json
import sys
import time
from pathlib import Path

from PySide6.QtCore import QTimer

from trialtool.cli import main
from trialtool_ui.window import MainWindow


def drive(window: MainWindow, findings: dict[str, object]) -> None:
    workspace = window.workspace

    def analysed() -> None:
        findings["result_at"] = time.time()
        findings["result"] = workspace.state.result.to_dict()
        workspace.start("Simulating", simulate, finish)

    def simulate(job: object) -> None:
        if sys.argv[3:]:
            main(["simulate", "--trials", "24", "--threads", "2", "--json", f"{sys.argv[1]}.study"])

    def finish(_: None) -> None:
        from trialtool.project import save_project
        from trialtool_ui.support.reader import show_help

        save_project(window.projects.project, sys.argv[2])
        findings["help_pages"] = show_help(window).contents.count()
        findings["compiled"] = compiled_kernels()
        Path(sys.argv[1]).write_text(json.dumps(findings))
        window.projects.may_discard = lambda: True
        window.close()

    workspace.opened.connect(lambda: QTimer.singleShot(0, window.run))
    workspace.analysed.connect(lambda: QTimer.singleShot(0, analysed))


def compiled_kernels() -> int:
    """How many this process compiled, rather than loaded."""
    from numba.core.dispatcher import Dispatcher

    modules = [module for name, module in list(sys.modules.items()) if name.startswith("trialtool.")]
    kernels = {each for module in modules for each in vars(module).values() if isinstance(each, Dispatcher)}
    return sum(sum(each.stats.cache_misses.values()) for each in kernels)


def show(window: MainWindow) -> None:
    super(MainWindow, window).show()
    drive(window, {})


if __name__ == "__main__":
    MainWindow.show = show
    raise SystemExit(main(["gui", "--example"]))
