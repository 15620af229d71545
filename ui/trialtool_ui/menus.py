"""The menu bar and its shortcuts."""

from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from typing import TYPE_CHECKING

from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMenu, QMessageBox

from trialtool_ui.opening import recent
from trialtool_ui.support.reader import show_help, show_licences
from trialtool_ui.support.self_check import run_self_check
from trialtool_ui.widgets import preferences

if TYPE_CHECKING:
    from trialtool_ui.window import MainWindow

_THEMES = {"system": "Follow the &system", "light": "&Light", "dark": "&Dark"}


class Menus:
    def __init__(self, window: "MainWindow") -> None:
        self._window = window
        self.actions: dict[str, QAction] = {}  # by their text, without "&" or "…"
        self._conditions: list[tuple[QAction, Callable[[], bool]]] = []
        self._arms_before_hiding = window.workspace.state.arms
        bar = window.menuBar()
        self._fill_file(bar.addMenu("&File"))
        self._fill_analysis(bar.addMenu("&Analysis"))
        self._fill_view(bar.addMenu("&View"))
        self._fill_help(bar.addMenu("&Help"))

    def refresh(self) -> None:
        for action, condition in self._conditions:
            action.setEnabled(condition())
        arms = self._window.workspace.state.arms
        self.actions["Hide arms"].setChecked(arms == "hidden")
        if arms != "hidden":
            self._arms_before_hiding = arms

    def _add(
        self,
        menu: QMenu,
        text: str,
        chosen: Callable[[], object],
        shortcut: str = "",
        when: Callable[[], bool] | None = None,
    ) -> QAction:
        action = menu.addAction(text)
        action.setShortcut(QKeySequence(shortcut))
        action.triggered.connect(lambda: chosen())
        self.actions[text.replace("&", "").removesuffix("…")] = action
        if when:
            self._conditions.append((action, when))
        return action

    def _has_trial(self) -> bool:
        return self._window.workspace.state.trial is not None

    def _fill_file(self, menu: QMenu) -> None:
        opening, projects = self._window.opening, self._window.projects
        self._add(menu, "&Open…", opening.choose, "Ctrl+O")
        recents = menu.addMenu("Open &recent")
        recents.aboutToShow.connect(lambda: self._fill_recent(recents))
        self._add(menu, "Open the e&xample", opening.example)
        self._add(menu, "Save a blank &template…", opening.template)
        menu.addSeparator()
        self._add(menu, "&New data transfer…", projects.new_transfer, "Ctrl+T", self._has_trial)
        self._add(
            menu, "C&hanges since the last look", projects.show_changes, when=lambda: bool(projects.earlier)
        )
        menu.addSeparator()
        self._add(menu, "&Save project", projects.save, "Ctrl+S", self._has_trial)
        self._add(menu, "Save project &as…", projects.save_as, "Ctrl+Shift+S", self._has_trial)
        menu.addSeparator()
        self._add(menu, "&Quit", self._window.close, "Ctrl+Q")

    def _fill_recent(self, menu: QMenu) -> None:
        opening = self._window.opening
        menu.clear()
        for path in recent():
            menu.addAction(str(path).replace("&", "&&"), partial(opening.files, [path]))
        menu.addSeparator()
        menu.addAction("Clear this list", opening.forget_all).setEnabled(bool(recent()))

    def _fill_analysis(self, menu: QMenu) -> None:
        window, workspace = self._window, self._window.workspace
        self._add(menu, "&Run", window.run, "F5", window.header.run.isEnabled)
        self._add(menu, "&Cancel", workspace.worker.cancel, "Esc", lambda: workspace.worker.busy)
        menu.addSeparator()
        self._add(menu, "Show &plan…", window.show_plan, "Ctrl+L", lambda: window.page is not None)
        self._add(menu, "&Load a plan…", window.opening.choose_plan, when=self._has_trial)

    def _fill_view(self, menu: QMenu) -> None:
        window = self._window
        for row, title in enumerate(window.steps):
            self._add(
                menu, title, partial(window.go, title), f"Ctrl+{row + 1}", partial(self._reachable, row)
            )
        menu.addSeparator()
        self._add(menu, "&Hide arms", self._toggle_arms, "Ctrl+Shift+H").setCheckable(True)
        themes, group = menu.addMenu("&Theme"), QActionGroup(menu)
        for name, text in _THEMES.items():
            action = group.addAction(self._add(themes, text, partial(window.choose_theme, name)))
            action.setCheckable(True)
            action.setChecked(name == preferences().value("theme", "system"))

    def _fill_help(self, menu: QMenu) -> None:
        window = self._window
        self._add(menu, "trialtool &help", lambda: show_help(window), "F1")
        self._add(menu, "&Self-check…", lambda: run_self_check(window, window.workspace))
        menu.addSeparator()
        self._add(menu, "&Licences", lambda: show_licences(window))
        self._add(menu, "&About trialtool", self._about)

    def _reachable(self, row: int) -> bool:
        return self._window.rail.allows(row)

    def _toggle_arms(self) -> None:
        workspace = self._window.workspace
        workspace.show_arms(self._arms_before_hiding if workspace.state.arms == "hidden" else "hidden")

    def _about(self) -> None:
        QMessageBox.about(
            self._window,
            "About trialtool",
            f"trialtool {version('trialtool')}\n\nInterim survival analysis for data and safety monitoring "
            "boards, with unobserved deaths imputed from relapses (after Mauguen, 2014).\n\n"
            "Built with Qt for Python, under the GNU LGPL version 3.",
        )
