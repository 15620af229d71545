"""A `Section`: its sentence, its warnings, then a card for each picture and table."""

import re
from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from functools import partial
from typing import Any

from PySide6.QtCore import QEvent, QObject, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QHideEvent, QMoveEvent, QPainter, QPaintEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QApplication, QFrame, QHBoxLayout, QScrollArea, QVBoxLayout, QWidget

from trialtool.report.content import Chart, DotPlot, FlowDiagram, Forest, Section, Table
from trialtool.support.errors import InputError
from trialtool.support.output_kinds import OutputKind
from trialtool_ui import theme
from trialtool_ui.file_dialogs import ask_destination
from trialtool_ui.swimmer import Swimmer
from trialtool_ui.views.table import TableView
from trialtool_ui.widgets import Notice, button, label, set_role

_LONG_LEAD = 600  # characters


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

    moved = Signal()

    def __init__(self, block: Any, announce: Callable[[str], None], complain: Callable[[str], None]) -> None:
        super().__init__()
        set_role(self, "card")
        self.block, self._announce, self._complain = block, announce, complain
        self._title, self._note = label(role="heading"), label(role="muted")
        if isinstance(block, Table):
            self.body: Any = TableView(block)
            self.buttons = [button("Copy", self._copy, "quiet")]
        else:
            self.body = _figure(block, theme.current())
            self.buttons = [button(kind, partial(self._save, kind), "quiet") for kind in ("PNG", "SVG")]
        top = QHBoxLayout()
        top.addWidget(self._title, 1)
        for each in self.buttons:
            each.setToolTip("Copy for Excel" if isinstance(block, Table) else f"Save as {each.text()}")
            top.addWidget(each, 0, Qt.AlignmentFlag.AlignTop)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(16, 12, 14, 12)
        layout.addLayout(top)
        layout.addWidget(self.body)
        layout.addWidget(self._note)
        self._write_words()

    def show_block(self, block: Any) -> None:
        if block is not self.block:
            self.block = block
            self._write_words()
            self.body.show_block(block)

    def moveEvent(self, event: QMoveEvent) -> None:
        self.moved.emit()

    def discard(self) -> None:
        self.hide()
        if not isinstance(self.block, Table):
            self.body.close()  # empties pyqtgraph's scene and registries
        self.deleteLater()

    def _write_words(self) -> None:
        title, note = self.block.title, self.block.note
        self._title.setText(title)
        self._note.setText(note)
        self._note.setVisible(bool(note))
        self.body.setAccessibleName(title)
        for each in self.buttons:
            each.setAccessibleName(f"{each.toolTip()}: {title}")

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


class _LayOutBeforePainting(QObject):
    """A card's new height takes a turn of the event loop to reach the page, and another to reach the scroll area.
    Painted meanwhile, the cards are squeezed, and their captions lie over their charts."""

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.UpdateRequest:
            for _level in ("card", "page", "scroll area"):
                QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
        return False


class SectionView(QScrollArea):
    """Cards are built one for each turn of the event loop, and reused where a block keeps its title.

    When a section is replaced, the card that the reader had scrolled to stays where it was on the screen.
    """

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
        self._reused: dict[int, Card] = {}  # by the position of the block that each is still to show
        self._builder = QTimer(self, interval=1, singleShot=True)
        self._builder.timeout.connect(self._build_next)
        self._is_stale = False
        self._lay_out_first = _LayOutBeforePainting(self)
        self._anchor: tuple[Card, int] | None = None  # and the pixels of it that are scrolled out of sight
        self.verticalScrollBar().rangeChanged.connect(self._keep_place)
        self.verticalScrollBar().valueChanged.connect(self._scrolled)

    @property
    def building(self) -> bool:
        return self._builder.isActive()

    @property
    def stale(self) -> bool:
        return not self._overlay.isHidden()

    def set_stale(self, stale: bool) -> None:
        """Grey the results, and stop them being copied or saved. They stay so until each card is replaced."""
        self._is_stale = stale
        if stale or not (self.building and self._reused):
            self._overlay.setVisible(stale)
            self._allow_export(not stale)

    def show_section(self, section: Section | None) -> None:
        self.section = section
        blocks = section.blocks if section else ()
        self._reused = _matched(self.cards, blocks)
        self._choose_anchor()
        for card in self.cards:
            if card not in self._reused.values():
                self._column.removeWidget(card)
                card.discard()
        self.cards = list(self._reused.values())
        self.alerts.say("\n".join(section.alerts) if section else "")
        self._write_lead(section.lead if section else "")
        self._warnings.say("\n\n".join(section.warnings) if section else "")
        self._notes.setText("\n\n".join(section.notes) if section else "")
        self._built = 0
        self._builder.start()

    def redraw(self) -> None:
        section = self.section
        self.show_section(None)
        self.show_section(section)

    def showEvent(self, event: QShowEvent) -> None:
        self.window().installEventFilter(self._lay_out_first)

    def hideEvent(self, event: QHideEvent) -> None:
        self.window().removeEventFilter(self._lay_out_first)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._overlay.setGeometry(self.viewport().geometry())

    def _allow_export(self, enabled: bool) -> None:
        for card in self.cards:
            for each in card.buttons:
                each.setEnabled(enabled)
            if isinstance(card.block, Table):  # its cells can be copied
                card.body.setEnabled(enabled)

    def _write_lead(self, lead: str) -> None:
        """In large type, several paragraphs would fill the page and run together."""
        is_long = len(lead) > _LONG_LEAD or len(lead.splitlines()) > 2
        set_role(self.lead, "" if is_long else "lead")
        self.lead.setText(lead.replace("\n", "\n\n") if is_long else lead)

    def _choose_anchor(self) -> None:
        """At the first card in sight that will stay. A reader at the top of the page stays at the top."""
        top = self.verticalScrollBar().value()
        in_sight = [card for card in self._reused.values() if card.geometry().bottom() > top]
        self._anchor = (in_sight[0], top - in_sight[0].y()) if top and in_sight else None

    def _anchored_value(self) -> int | None:
        if self._anchor is None:
            return None
        card, hidden = self._anchor
        return min(max(card.y() + hidden, 0), self.verticalScrollBar().maximum())

    def _keep_place(self) -> None:
        if (value := self._anchored_value()) is not None:
            self.verticalScrollBar().setValue(value)

    def _scrolled(self, value: int) -> None:
        if value != self._anchored_value():
            self._anchor = None

    def _build_next(self) -> None:
        if self.section is None or self._built == len(self.section.blocks):
            self.set_stale(self._is_stale)
            self.built.emit()
            return
        block = self.section.blocks[self._built]
        if card := self._reused.pop(self._built, None):
            card.show_block(block)
        else:
            self._add_card(block)
        self._built += 1
        self._builder.start()

    def _add_card(self, block: Any) -> None:
        card = Card(block, self.announced.emit, self.problem.emit)
        card.moved.connect(self._keep_place)
        if isinstance(block, Table):
            card.body.row_chosen.connect(self.row_chosen)
        self._column.insertWidget(self._built, card)
        self.cards.insert(self._built, card)
        self._allow_export(not self.stale)


def _matched(cards: Sequence[Card], blocks: Sequence[Any]) -> dict[int, Card]:
    """The cards that can show these blocks without changing their order, by the blocks' positions."""
    old, new = [_identity(card.block) for card in cards], [_identity(block) for block in blocks]
    runs = SequenceMatcher(a=old, b=new, autojunk=False).get_matching_blocks()
    return {run.b + step: cards[run.a + step] for run in runs for step in range(run.size)}


def _identity(block: Any) -> tuple[type, str]:
    """A time in a title may follow the cut-off."""
    return type(block), re.sub(r"[\d.,]+", "", block.title)
