"""A `Section`: its sentence, its warnings, then a card for each picture and table."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QFrame, QHBoxLayout, QScrollArea, QVBoxLayout, QWidget

from trialtool.report.content import Chart, DotPlot, FlowDiagram, Forest, Section, Table
from trialtool.support.errors import InputError
from trialtool.support.output_kinds import OutputKind
from trialtool_ui import theme
from trialtool_ui.swimmer import Swimmer
from trialtool_ui.views.table import TableView
from trialtool_ui.widgets import Notice, ask_destination, button, label, set_role


def _figure(block: Any, colours: theme.Theme) -> Any:
    from trialtool_ui.views.chart import ChartFigure  # pyqtgraph is slow to import
    from trialtool_ui.views.dots import DotFigure
    from trialtool_ui.views.flow import FlowFigure
    from trialtool_ui.views.forest import ForestFigure
    from trialtool_ui.views.lanes import SwimmerFigure

    kinds = {
        Chart: ChartFigure,
        Forest: ForestFigure,
        Swimmer: SwimmerFigure,
        DotPlot: DotFigure,
        FlowDiagram: FlowFigure,
    }
    return kinds[type(block)](block, colours)


class Card(QFrame):
    """One block under its title, with the buttons that take it out of the app."""

    def __init__(self, block: Any, announce: Callable[[str], None], complain: Callable[[str], None]) -> None:
        super().__init__()
        set_role(self, "card")
        self.block, self._announce, self._complain = block, announce, complain
        self._title, self._note = label(block.title, "heading"), label(block.note, "muted")
        if isinstance(block, Table):
            self.body: Any = TableView(block)
            self.buttons = [button("Copy", self._copy, "quiet")]
        else:
            self.body = _figure(block, theme.current())
            self.buttons = [button(kind, partial(self._save, kind), "quiet") for kind in ("PNG", "SVG")]
        top = QHBoxLayout()
        top.addWidget(self._title, 1)
        for each in self.buttons:
            action = "Copy for Excel" if isinstance(block, Table) else f"Save as {each.text()}"
            each.setToolTip(action)
            each.setAccessibleName(f"{action}: {block.title}")
            top.addWidget(each, 0, Qt.AlignmentFlag.AlignTop)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(16, 12, 14, 12)
        layout.addLayout(top)
        layout.addWidget(self.body)
        layout.addWidget(self._note)
        self._note.setVisible(bool(block.note))

    def can_show(self, block: Any) -> bool:
        return type(block) is type(self.block) and block.title == self.block.title

    def show_block(self, block: Any) -> None:
        if block is not self.block:
            self.block = block
            self._note.setText(block.note)
            self._note.setVisible(bool(block.note))
            self.body.show_block(block)

    def discard(self) -> None:
        self.hide()
        if not isinstance(self.block, Table):
            self.body.close()  # empties pyqtgraph's scene and registries
        self.deleteLater()

    def _copy(self) -> None:
        self.body.copy_all()
        self._announce("Copied the table. Paste it into Excel.")

    def _save(self, kind: str) -> None:
        name = f"{self.block.title}.{kind.lower()}"
        to = ask_destination(self, "Save the plot", name, f"{kind} image", OutputKind.PLOT)
        if to is None:
            return
        figure = _figure(self.block, theme.LIGHT)
        try:
            figure.save(to.path, to.force)
            self._announce(f"Saved {to.path}")
        except InputError as error:
            self._complain(str(error))
        finally:
            figure.close()
            figure.deleteLater()


class _StaleOverlay(QWidget):
    def paintEvent(self, event: QPaintEvent) -> None:
        colour = QColor(theme.current().window)
        colour.setAlphaF(0.62)
        with QPainter(self) as painter:
            painter.fillRect(event.rect(), colour)


class SectionView(QScrollArea):
    """Cards are built one for each turn of the event loop, and reused where a block keeps its title."""

    announced = Signal(str)
    problem = Signal(str)
    row_chosen = Signal(object, object)  # a table, and the row of it that was clicked or entered
    built = Signal()

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setAccessibleName("Results")
        self.section: Section | None = None
        self.cards: list[Card] = []
        self.lead, self._notes = label(role="lead"), label(role="muted")
        self.alerts, self._warnings = Notice("alert"), Notice("warning")
        self._column = QVBoxLayout()
        content = QWidget()
        layout = QVBoxLayout(content)
        layout.setContentsMargins(20, 16, 8, 20)
        layout.setSpacing(12)
        layout.addWidget(self.alerts)
        layout.addWidget(self.lead)
        layout.addWidget(self._warnings)
        layout.addLayout(self._column)
        layout.addWidget(self._notes)
        layout.addStretch(1)
        self.setWidget(content)
        self._overlay = _StaleOverlay(self)
        self._overlay.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self._overlay.hide()
        self._built = 0
        self._builder = QTimer(self, interval=1, singleShot=True)
        self._builder.timeout.connect(self._build_next)

    @property
    def building(self) -> bool:
        return self._builder.isActive()

    @property
    def stale(self) -> bool:
        return not self._overlay.isHidden()

    def set_stale(self, stale: bool) -> None:
        """Grey the results, and stop them being copied or saved."""
        self._overlay.setVisible(stale)
        self._allow_export(not stale)

    def show_section(self, section: Section | None) -> None:
        self.section = section
        blocks = section.blocks if section else ()
        self.alerts.say("\n".join(section.alerts) if section else "")
        self.lead.setText(section.lead if section else "")
        self._warnings.say("\n\n".join(section.warnings) if section else "")
        self._notes.setText("\n\n".join(section.notes) if section else "")
        kept = 0
        while kept < min(len(blocks), len(self.cards)) and self.cards[kept].can_show(blocks[kept]):
            kept += 1
        while len(self.cards) > kept:
            self.cards.pop().discard()
        self._built = 0
        self._builder.start()

    def redraw(self) -> None:
        section = self.section
        self.show_section(None)
        self.show_section(section)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._overlay.setGeometry(self.viewport().geometry())

    def _allow_export(self, enabled: bool) -> None:
        for card in self.cards:
            for each in card.buttons:
                each.setEnabled(enabled)
            if isinstance(card.block, Table):  # its cells can be copied
                card.body.setEnabled(enabled)

    def _build_next(self) -> None:
        if self.section is None or self._built == len(self.section.blocks):
            self.built.emit()
            return
        block = self.section.blocks[self._built]
        if self._built < len(self.cards):
            self.cards[self._built].show_block(block)
        else:
            self.cards.append(Card(block, self.announced.emit, self.problem.emit))
            self._column.addWidget(self.cards[-1])
            if isinstance(block, Table):
                self.cards[-1].body.row_chosen.connect(self.row_chosen)
            self._allow_export(not self.stale)
        self._built += 1
        self._builder.start()
