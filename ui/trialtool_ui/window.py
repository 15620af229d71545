"""The main window: header, rail and pages."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from PySide6.QtCore import QByteArray, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import (
    QApplication,
    QHBoxLayout,
    QMainWindow,
    QStackedWidget,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from trialtool_ui import theme
from trialtool_ui.alert_strip import AlertStrip
from trialtool_ui.follower import Follower
from trialtool_ui.header import Header
from trialtool_ui.menus import Menus
from trialtool_ui.opening import Opening
from trialtool_ui.pages.base import Page
from trialtool_ui.pages.charter import CharterPage
from trialtool_ui.pages.data import DataPage
from trialtool_ui.pages.effect import EffectPage
from trialtool_ui.pages.later import LaterPage
from trialtool_ui.pages.model import ModelPage
from trialtool_ui.pages.monitoring import MonitoringPage
from trialtool_ui.pages.pfs import PfsPage
from trialtool_ui.pages.prognosis import PrognosisPage
from trialtool_ui.pages.replay import ReplayPage
from trialtool_ui.pages.report import ReportPage
from trialtool_ui.pages.safety import ConductPage, EventsPage, ListingsPage, TermsPage
from trialtool_ui.pages.simulating import SimulatingPage
from trialtool_ui.pages.simulation import SimulationPage
from trialtool_ui.pages.start import StartPage
from trialtool_ui.plan_dialog import PlanDialog
from trialtool_ui.projects.projects import Projects
from trialtool_ui.rail import Rail
from trialtool_ui.views.section import SectionView
from trialtool_ui.widgets import Notice, button, fit_to_screen, frame, preferences
from trialtool_ui.worker import Worker
from trialtool_ui.workspace import Workspace

_EFFECT = {
    "Overall survival": EffectPage,
    "Progression-free survival": PfsPage,
    "Later follow-up": LaterPage,
}
_SAFETY: dict[str, Callable[[Workspace], Page]] = {
    "Adverse events": EventsPage,
    "Terms": TermsPage,
    "Listings": ListingsPage,
    "Conduct": ConductPage,
}
_EVIDENCE: dict[str, Callable[[Workspace], Page]] = {
    "Simulation study": SimulationPage,
    "Replay of this trial": ReplayPage,
    "Simulation of the charter": CharterPage,
}
_NEED_NO_TRIAL = ("Start", "Monitoring", "Simulation")
_LONGEST_PROBLEM = 600  # characters: the strip must leave room for the page


class MainWindow(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.workspace = workspace = Workspace(self)
        self.projects = Projects(self, workspace)
        self.opening = Opening(self, workspace, self.projects)
        # Each step's icon, and what makes its page when it is first wanted.
        self.steps: dict[str, tuple[str, Callable[[Workspace], QWidget]]] = {
            "Start": ("start", lambda workspace: StartPage(self.opening)),
            "Data": ("data", DataPage),
            "Model": ("model", ModelPage),
            "Treatment effect": ("effect", partial(self._tabs, "Analysis", _EFFECT)),
            "Monitoring": ("monitoring", MonitoringPage),
            "Safety": ("safety", partial(self._tabs, "Part of safety", _SAFETY)),
            "Prognosis": ("prognosis", PrognosisPage),
            "Simulation": ("simulation", partial(self._tabs, "Kind of evidence", _EVIDENCE)),
            "Report": ("report", ReportPage),
        }
        self._pages: dict[str, QWidget] = {}
        self.header = Header(workspace)
        self.rail = Rail({title: icon for title, (icon, _) in self.steps.items()})
        self.stack = QStackedWidget()
        self.problem = Notice("error", action=button("Dismiss", lambda: self.problem.say("")), strip=True)
        self.alerts = AlertStrip(lambda: self.go("Monitoring"))
        self.menus = Menus(self)
        self._lay_out()

        self.rail.currentTextChanged.connect(self._turn_to)
        self.header.run_pressed.connect(self.run)
        workspace.problem.connect(self._show_problem)
        workspace.announced.connect(lambda text: self.statusBar().showMessage(text, 10_000))
        workspace.changed.connect(self._refresh)
        workspace.worker.busy_changed.connect(self._refresh)
        workspace.follower.busy_changed.connect(self._show_updating)
        workspace.opened.connect(lambda: self.go("Data"))
        workspace.opened.connect(self.alerts.forget)
        workspace.control_wanted.connect(self._ask_for_control)
        QApplication.styleHints().colorSchemeChanged.connect(self._apply_theme)
        self.setAcceptDrops(True)
        self.go("Start")
        self.rail.setFocus()

    @property
    def page(self) -> Page | None:
        """The page in front, unless that is the start page."""
        step = self.stack.currentWidget()
        front = step.currentWidget() if isinstance(step, QTabWidget) else step
        return front if isinstance(front, Page) else None

    def go(self, title: str) -> Page | None:
        self.rail.setCurrentRow(list(self.steps).index(title))
        return self.page

    def show_plan(self) -> None:
        if self.page:
            PlanDialog(self, self.workspace.state, self.page.command()).open()

    def run(self) -> None:
        page = self.page
        if not self.header.run.isEnabled():
            return
        if page:
            page.run()
        else:
            self.workspace.analyse()
        if self.workspace.worker.busy and isinstance(page, DataPage | None):
            self.go("Treatment effect")

    def input_files(self) -> list[Path]:
        project = self.projects.project
        return project.source_paths() if project else []

    def choose_theme(self, choice: str) -> None:
        preferences().setValue("theme", choice)
        self._apply_theme()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        urls = event.mimeData().urls()
        event.setAccepted(bool(urls) and all(url.isLocalFile() for url in urls))

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls()]
        # The file manager waits for this method.
        QTimer.singleShot(0, self, lambda: self.opening.dropped(paths))

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self.projects.may_discard():
            event.ignore()
            return
        preferences().setValue("geometry", self.saveGeometry())
        self.hide()  # a kernel that is compiling cannot be stopped, but need not be watched
        for worker in self.findChildren(Worker):
            worker.close()
        for view in self.findChildren(SectionView):
            view.show_section(None)

    def _lay_out(self) -> None:
        side, steps = frame("rail", margin=8)
        steps.addWidget(self.rail)
        page = QVBoxLayout()
        page.addWidget(self.problem)
        page.addWidget(self.alerts)
        page.addWidget(self.stack, 1)
        body = QHBoxLayout()
        body.addWidget(side)
        body.addLayout(page, 1)
        content = QWidget()
        self.setCentralWidget(content)
        whole = QVBoxLayout(content)
        whole.setContentsMargins(0, 0, 0, 0)
        whole.setSpacing(0)
        whole.addWidget(self.header)
        whole.addLayout(body, 1)
        self.statusBar().setSizeGripEnabled(False)
        self.setMinimumSize(1000, 560)
        fit_to_screen(self, 1400, 900)
        geometry = preferences().value("geometry")
        if isinstance(geometry, QByteArray):
            self.restoreGeometry(geometry)

    def _tabs(
        self, name: str, pages: Mapping[str, Callable[[Workspace], Page]], workspace: Workspace
    ) -> QTabWidget:
        tabs = QTabWidget()
        tabs.tabBar().setAccessibleName(name)
        for title, make_page in pages.items():
            tabs.addTab(make_page(workspace), title)
        tabs.currentChanged.connect(self._refresh)
        return tabs

    def _turn_to(self, title: str) -> None:
        if title not in self._pages:
            _, make_page = self.steps[title]
            self._pages[title] = make_page(self.workspace)
            self.stack.addWidget(self._pages[title])
            for follower in self._pages[title].findChildren(Follower):
                follower.busy_changed.connect(self._show_updating)
        self.stack.setCurrentWidget(self._pages[title])
        self._refresh()

    def _refresh(self) -> None:
        state, page = self.workspace.state, self.page
        for row, title in enumerate(self.steps):
            self.rail.allow(row, state.trial is not None or title in _NEED_NO_TRIAL)
        runnable = state.trial is not None or isinstance(page, SimulatingPage)
        self.header.run.setEnabled(runnable and not self.workspace.worker.busy)
        self.header.run.setText(page.run_title if page else Page.run_title)
        if state.project:
            self.setWindowTitle(f"{state.shown_name(state.project.stem)}[*] - trialtool")
        elif state.trial:
            self.setWindowTitle(f"{state.title}[*] - trialtool")
        else:
            self.setWindowTitle("trialtool[*]")
        self.setWindowModified(self.projects.unsaved)
        self.alerts.refresh(state, wanted=not isinstance(page, MonitoringPage))  # which has its own
        self.menus.refresh()

    def _show_updating(self) -> None:
        self.header.updating.setVisible(any(each.busy for each in self.findChildren(Follower)))

    def _show_problem(self, text: str) -> None:
        text = self.page.options.in_words(text) if self.page else text
        lines = text[:_LONGEST_PROBLEM].splitlines()[:6]
        self.problem.say("\n".join(lines) + ("…" if lines != text.splitlines() else ""))

    def _ask_for_control(self) -> None:
        page = self.go("Data")
        assert page
        page.options.fields["control"].setFocus()

    def _apply_theme(self) -> None:
        theme.apply(str(preferences().value("theme", "system")))
        self.rail.colour_icons()
        for view in self.findChildren(SectionView):
            view.redraw()
