"""The import page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QDialog,
    QHBoxLayout,
    QProgressBar,
    QSplitter,
    QTabBar,
    QTabWidget,
    QTextEdit,
    QVBoxLayout,
    QWidget,
)

from trialtool.importing.files.formats import SUFFIXES
from trialtool.importing.problems import Answer, Problem
from trialtool.importing.tables import TABLES
from trialtool.jobs import Job
from trialtool.plan import Plan
from trialtool.project.contents import EarlierData
from trialtool.report.queries import write_queries
from trialtool.settings.data import DataMapping
from trialtool.support.output_kinds import OutputKind
from trialtool.support.words import counted, quoted
from trialtool.trial.columns import with_class
from trialtool.trial.trial import ColumnClass, Trial
from trialtool_ui.file_dialogs import ask_destination, ask_open_path
from trialtool_ui.importing.answers import AnswerBox
from trialtool_ui.importing.classes import ColumnClasses
from trialtool_ui.importing.review import Review, review
from trialtool_ui.importing.roles import TITLES, Roles
from trialtool_ui.importing.tables import GridView, Preview, Problems
from trialtool_ui.views.section import SectionView
from trialtool_ui.widgets import Notice, button, fit_to_screen, label
from trialtool_ui.worker import Worker

DATA_FILES = f"Trial data ({' '.join(f'*{suffix}' for suffix in SUFFIXES)});;All files (*)"
_CAPTIONS = {"time": "Follow-up", "relapses": "Relapse", "relapse_status": "Relapse indicator"}


@dataclass(frozen=True)
class Imported:
    trial: Trial
    mapping: DataMapping
    control: str | None


class ImportDialog(QDialog):
    """Unless the arms are `named`, nothing on the page shows one."""

    imported = Signal(object)

    def __init__(
        self,
        parent: QWidget,
        worker: Worker,
        paths: Sequence[Path],
        plan: Plan,
        named: bool,
        earlier: EarlierData | None = None,
    ) -> None:
        super().__init__(parent)
        self.paths, self._named, self._earlier = list(paths), named, earlier
        self._given, self._control = plan.data or DataMapping(), plan.control
        self.review: Review | None = None
        self.worker = worker
        self.counts, self._span = label("", "lead"), label("", "muted")
        self.failure, self.detail = Notice("error"), AnswerBox("info", "Remedy")
        self.question = AnswerBox("warning", "Answer")
        self.roles, self._sheets = Roles(), QTabBar(expanding=False, drawBase=False)
        self.preview, self.problems = GridView("Preview of the file"), GridView("Problems")
        self._notes, self.changes, self._tabs = QTextEdit(readOnly=True), SectionView(), QTabWidget()
        self.classes = ColumnClasses(named)
        self._progress = QProgressBar(maximum=100, textVisible=False)
        self._status = label("", "muted")
        self.add = button("Add a file…", self._add_file)
        self.export = button("Export queries…", self._export)
        self.use = button("Use these data", self._use, "primary")
        self._lay_out()

        self.roles.chosen.connect(self.choose)
        self.question.answered.connect(self._answer)
        self.detail.answered.connect(self._answer)
        self.classes.chosen.connect(self.choose_class)
        self._sheets.currentChanged.connect(self._show_sheet)
        self.worker.busy_changed.connect(self._show_readiness)
        self.worker.progressed.connect(self._show_progress)
        self.finished.connect(self._close)
        self.read()

    def read(self) -> None:
        """Read the files afresh, as after a correction."""
        paths, given, earlier, named = list(self.paths), self._given, self._earlier, self._named

        def work(job: Job) -> Review:
            from trialtool.importing.files.reading import read

            return review(read(paths, job), given, earlier, named, job)

        self.setWindowTitle(f"Import {', '.join(path.name for path in paths)}")
        self.counts.setText(f"Reading {paths[-1].name}…")
        self.worker.cancel()
        self.worker.start("Reading", work, self._show, self._fail)

    def choose(self, changes: Mapping[str, Any]) -> None:
        if "control" in changes:
            self._control = changes["control"]
            self._show_readiness()
        else:
            self._check_again(self._given.changed(changes))

    def choose_class(self, name: str, column_class: ColumnClass | None) -> None:
        self._check_again(with_class(self._given, name, column_class))

    def _check_again(self, given: DataMapping) -> None:
        if self.review:
            self._given = given
            work = partial(review, self.review.transfer, given, self._earlier, self._named)
            self.worker.cancel()
            self.worker.start("Checking", work, self._show, self._fail)

    def _answer(self, changes: Mapping[str, Any]) -> None:
        if not self.worker.busy:
            self.choose(changes)

    def _show_question(self, latest: Review) -> None:
        if not latest.questions:
            self.question.offer("", {})
            return
        question, more = latest.questions[0], len(latest.questions) - 1
        text = f"{question.text} ({counted(more, 'more question')})" if more else question.text
        answers = {_caption(answer): answer for answer in question.answers}
        if not self._named:
            answers = {latest.found.mask.text(caption): answer for caption, answer in answers.items()}
            text = latest.found.mask.text(text)
        self.question.offer(text, answers, suggested=bool(question.suggestion))

    def _show_problem(self, problem: Problem) -> None:
        from trialtool.importing.roles.menus import remedies

        assert self.review
        shown = next(each for each in self.review.sheets.values() if each.label == problem.sheet)
        names = {label: name for name, label in shown.column_labels.items()}
        self.detail.offer(str(problem), remedies(self.review.found, problem, names.get(problem.column, "")))

    def _lay_out(self) -> None:
        self.problems.verticalHeader().hide()
        self._progress.setFixedWidth(120)
        self._sheets.setFixedHeight(self.fontMetrics().height() + 20)
        for widget, title in (
            (self.problems, "Problems"),
            (self._notes, "How it was read"),
            (self.classes, "Covariates"),
            (self.changes, "Changes since the last look"),
        ):
            self._tabs.addTab(widget, title)
        self._show_tab(self.classes, False)
        self._show_tab(self.changes, False)
        split = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False, handleWidth=10)
        split.addWidget(self.preview)
        split.addWidget(self._tabs)
        split.setSizes([500, 500])
        right = QVBoxLayout()
        for each in (self.counts, self._span, self.failure, self.question, self._sheets):
            right.addWidget(each)
        right.addWidget(split, 1)
        right.addWidget(self.detail)
        body = QHBoxLayout()
        body.setSpacing(14)
        body.addWidget(self.roles)
        body.addLayout(right, 1)
        foot = QHBoxLayout()
        for tool in (self.add, button("Read again", self.read), self.export, self._progress):
            foot.addWidget(tool)
        foot.addWidget(self._status, 1)
        foot.addWidget(button("Cancel", self.reject))
        foot.addWidget(self.use)
        whole = QVBoxLayout(self)
        whole.addLayout(body, 1)
        whole.addLayout(foot)
        self.roles.hide()
        fit_to_screen(self, 1240, 780)

    def _show_tab(self, widget: QWidget, visible: bool) -> None:
        self._tabs.setTabVisible(self._tabs.indexOf(widget), visible)

    def _fail(self, error: Exception) -> None:
        self.counts.setText("These data cannot be read")
        self._span.clear()
        self.failure.say(str(error))
        self.use.setEnabled(False)
        if self.review and len(self.paths) > len(self.review.transfer.sources):
            self.paths.pop()

    def _show(self, latest: Review) -> None:
        first, self.review, found = self.review is None, latest, latest.found
        arms = {name.casefold(): name for name in (found.draft.arms if found.draft else ())}
        if arms:
            self._control = arms.get((self._control or "").casefold())
        self.counts.setText(found.counts or "Choose the columns on the left")
        self._span.setText(latest.span or "The counts are provisional while a question or an error remains.")
        errors = [each for each in latest.problems if each.blocks]
        self.failure.say("" if found.draft else "\n".join(each.message for each in errors[:2]))
        self._show_question(latest)
        self.roles.show_review(latest, self._control, self._named)
        self.roles.show()
        self._notes.setPlainText("\n".join(latest.notes) or "Nothing needs a note.")

        self.problems.show_grid(Problems(latest.problems))
        self.detail.offer("", {})
        if errors and errors[0].setting and not latest.questions:
            self._show_problem(errors[0])
        self.problems.selectionModel().currentRowChanged.connect(lambda at: self._go_to(at.row()))
        tally = f"{counted(len(errors), 'error')}, {len(latest.problems) - len(errors):,} to check"
        self._tabs.setTabText(0, tally if latest.problems else "No problems")
        self.classes.show_review(latest, self._given)
        self._show_tab(self.classes, bool(found.mask.classes))
        self._tabs.setTabText(self._tabs.indexOf(self.classes), _class_tally(latest))
        self.changes.show_section(latest.changes)
        self._show_tab(self.changes, latest.changes is not None)
        if errors and self._tabs.currentWidget() is not self.classes:
            self._tabs.setCurrentWidget(self.problems)
        elif first and latest.changes:
            self._tabs.setCurrentWidget(self.changes)

        names = list(latest.sheets)
        shown = names.index(latest.patients.sheet.name)
        if not first:
            shown = min(self._sheets.currentIndex(), len(names) - 1)
        self._sheets.blockSignals(True)
        while self._sheets.count():
            self._sheets.removeTab(0)
        for sheet in latest.sheets.values():
            self._sheets.addTab(sheet.label.replace("&", "&&"))
        self._sheets.setCurrentIndex(shown)
        self._sheets.blockSignals(False)
        self._show_sheet(shown)
        self._show_readiness()

    def _show_sheet(self, position: int) -> None:
        assert self.review
        found, shown = self.review.found, list(self.review.sheets.values())[position]
        keys = found.mapping.to_dict()
        roles: dict[str, str] = {}
        for table, table_keys in TABLES.items():
            for key in table_keys.roles:
                if key in self.review.menus and found.sheet(table) is shown.sheet:
                    names = keys.get(key, ())
                    caption = f"→ {_CAPTIONS.get(key, TITLES[key])}"
                    roles |= dict.fromkeys([names] if isinstance(names, str) else names, caption)
        self.preview.show_grid(Preview(shown, roles, self.review.problems))

    def _go_to(self, row: int) -> None:
        listed = self.problems.model()
        if self.review and isinstance(listed, Problems) and row >= 0:
            problem = listed.problems[row]
            self._show_problem(problem)
            self._sheets.setCurrentIndex(
                [each.label for each in self.review.sheets.values()].index(problem.sheet)
            )
            cells = self.preview.model()
            if isinstance(cells, Preview) and problem.row:
                self.preview.setCurrentIndex(cells.place(problem))
                self.preview.scrollTo(cells.place(problem), GridView.ScrollHint.PositionAtCenter)

    def _obstacle(self) -> str:
        if self.worker.busy or self.review is None:
            return f"{self.worker.title}…" if self.worker.busy else " "
        found = self.review.found
        if found.questions:
            return "Answer the question above, or choose on the left."
        if found.errors:
            return "Mend each error here, or correct the file and choose Read again."
        return "Choose the control arm." if self._named and found.trial().arm and not self._control else ""

    def _show_readiness(self) -> None:
        idle = not self.worker.busy
        self._status.setText(self._obstacle())
        self._progress.setVisible(not idle)
        self.use.setEnabled(not self._obstacle() and self.failure.isHidden())
        self.export.setEnabled(idle and self.review is not None and bool(self.review.queries))

    def _show_progress(self, stage: str, done: float) -> None:
        self._progress.setValue(int(100 * done))

    def _add_file(self) -> None:
        if path := ask_open_path(self, "Choose a further file, such as the relapses or ADTTE", DATA_FILES):
            self.paths.append(path)
            if self.review and "relapses" not in self.review.found.tables and self._given.relapse_sheet == "":
                self._given = self._given.changed({"relapse_sheet": None})
            self.read()

    def input_files(self) -> list[Path]:
        return list(self.paths)

    def _export(self) -> None:
        assert self.review
        name, problems = self.review.transfer.name, self.review.queries
        suggestion = f"{name} queries.xlsx"
        if to := ask_destination(self, "Save the queries", suggestion, "Excel workbook", OutputKind.QUERIES):
            self.worker.start(
                "Writing the queries",
                partial(write_queries, to.path, name, problems, self.input_files(), force=to.force),
                lambda _: self._status.setText(f"Saved {to.path}"),
                lambda error: self._status.setText(str(error)),
            )

    def _use(self) -> None:
        assert self.review
        trial, mapping = self.review.found.trial(), self.review.found.mapping
        # Saving "none" would hide the relapses of a later transfer.
        empty = [key for key in ("relapses", "relapse_parameters") if not getattr(mapping, key)]
        mapping = mapping.changed(dict.fromkeys(empty))
        self.accept()
        self.imported.emit(Imported(trial, mapping, self._control if trial.arm else None))

    def _close(self) -> None:
        self.worker.cancel()
        self.worker.busy_changed.disconnect(self._show_readiness)
        self.changes.show_section(None)
        self.review = None
        self.deleteLater()


def _class_tally(latest: Review) -> str:
    """The title of the tab, which draws the eye to the columns that are not baseline."""
    classes = list(latest.found.mask.classes.values())
    unconfirmed = classes.count("unconfirmed")
    withheld = len(classes) - unconfirmed - classes.count("baseline")
    counts = {"unconfirmed": unconfirmed, "withheld": withheld}
    tally = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    return f"Covariates: {tally}" if tally else "Covariates"


def _caption(answer: Answer) -> str:
    parts = []
    for key, value in answer.items():
        values = [value] if isinstance(value, str) else value
        parts.append(
            f"{key.replace('_', ' ').capitalize()}: {quoted(filter(None, values), len(values)) or 'none'}"
        )
    return ".  ".join(parts)
