"""The window tells of a result that could not be read."""

import zipfile
from pathlib import Path

from PySide6.QtWidgets import QWidget

from trialtool_ui.projects.projects import Projects
from trialtool_ui.workspace import Workspace


def test_the_window_opens_the_rest_and_says_so(qtbot, tmp_path):
    stored = Path(__file__).parents[1] / "stored" / "format-2" / "three-arms.trialtool"
    with zipfile.ZipFile(stored) as whole, zipfile.ZipFile(tmp_path / "t.trialtool", "w") as damaged:
        for name in set(whole.namelist()) - {"result/0.npy"}:
            damaged.writestr(name, whole.read(name))
    qtbot.addWidget(window := QWidget())
    workspace, problems = Workspace(window), []
    projects = Projects(window, workspace)
    workspace.problem.connect(problems.append)
    with qtbot.waitSignal(projects.used, timeout=180_000):
        projects.open([tmp_path / "t.trialtool"])
    qtbot.waitUntil(lambda: not workspace.worker.busy)
    assert "opened without its analysis by arm" in problems[-1]
    state = workspace.state
    assert (state.by_arm, len(state.looks), len(state.trial.ids)) == (None, 2, 255) and state.pooled
