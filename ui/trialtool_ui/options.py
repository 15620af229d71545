"""The panel of options beside a page's results. Each field is bound to a dotted key of the plan."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Any, TypeVar

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QIcon, QWheelEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFrame,
    QLabel,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QScrollArea,
    QStyledItemDelegate,
    QVBoxLayout,
    QWidget,
)

from trialtool.report.times import MONTHS_A_YEAR
from trialtool.settings.base import Settings
from trialtool.settings.report import TimeUnit
from trialtool.support.errors import InputError
from trialtool.support.names import find_name, is_number
from trialtool.trial.columns import with_confirmed
from trialtool_ui.state import Mistake, State
from trialtool_ui.theme import ICONS
from trialtool_ui.widgets import button, label, plain_tip, set_role
from trialtool_ui.workspace import Workspace

Widget = TypeVar("Widget", bound=QWidget)
Choices = Mapping[Any, str] | Callable[[State], Mapping[Any, str]]
Condition = Callable[[State], bool]
UNITS_A_YEAR = {"years": 1, "months": MONTHS_A_YEAR}
_TICKS_IN_SIGHT = 7
_CHECKED, _UNCHECKED = Qt.CheckState.Checked, Qt.CheckState.Unchecked


def covariates(state: State) -> dict[str, str]:
    """The columns that an analysis may use: the baseline and the unconfirmed."""
    if state.trial is None:
        return {}
    return {name: name for name in with_confirmed(state.trial, state.plan.data).usable_covariates}


class Choice(QComboBox):
    def __init__(self) -> None:
        super().__init__(minimumContentsLength=8, placeholderText="Choose…")
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setItemDelegate(QStyledItemDelegate(self))  # the default one ignores the theme
        self.setMaxVisibleItems(14)
        self._values: list[Any] = []

    @property
    def value(self) -> Any:
        return self._values[self.currentIndex()] if self.currentIndex() >= 0 else None

    def offer(self, choices: Mapping[Any, str], chosen: Any) -> None:
        with QSignalBlocker(self):
            if list(choices.values()) != [self.itemText(row) for row in range(self.count())]:
                self.clear()
                self.addItems(list(choices.values()))
            self._values = list(choices)
            self.setCurrentIndex(self._values.index(chosen) if chosen in self._values else -1)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # scrolling the panel must not change an option


class Ticks(QListWidget):
    """Any number of the choices."""

    def __init__(self) -> None:
        super().__init__()
        set_role(self, "ticks")
        self.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._choices: Mapping[Any, str] | None = None
        self.itemClicked.connect(self._toggle)

    @property
    def value(self) -> list[Any]:
        choices = enumerate(self._choices or ())
        return [value for row, value in choices if self.item(row).checkState() == _CHECKED]

    def offer(self, choices: Mapping[Any, str], chosen: Sequence[Any]) -> None:
        with QSignalBlocker(self):
            if self._choices is None or list(choices.items()) != list(self._choices.items()):
                self._choices = choices
                self.clear()
                self.addItems(list(choices.values()) or ["None in the data"])
                for item in map(self.item, range(self.count())):
                    item.setFlags(Qt.ItemFlag.ItemIsEnabled if choices else Qt.ItemFlag.NoItemFlags)
            for row, value in enumerate(choices):
                self.item(row).setCheckState(_CHECKED if value in chosen else _UNCHECKED)
        self.ensurePolished()
        self.setFixedHeight(self.sizeHintForRow(0) * min(self.count(), _TICKS_IN_SIGHT) + 2)

    def _toggle(self, item: QListWidgetItem) -> None:
        if self._choices:
            item.setCheckState(_UNCHECKED if item.checkState() == _CHECKED else _CHECKED)

    def keyPressEvent(self, event: Any) -> None:
        if event.key() == Qt.Key.Key_Space and self.currentItem():
            self._toggle(self.currentItem())
        else:
            super().keyPressEvent(event)


@dataclass(frozen=True)
class Binding:
    """Where fields read and write: the plan, or a page's own settings."""

    settings: Callable[[], Settings]
    mistakes: Callable[[], Mapping[str, Mistake]]
    change: Callable[[Mapping[str, Any]], object]

    def value(self, key: str) -> Any:
        if mistake := self.mistakes().get(key):
            return mistake.value
        value: Any = self.settings()
        for name in key.split("."):
            value = getattr(value, name, None)  # a table may be absent
        return value

    def complaint(self, key: str) -> str:
        return next((mistake.why for mistake in self.mistakes().values() if mistake.at == key), "")


class Options(QFrame):
    """Add groups and fields from top to bottom. `when` shows a field only while it applies."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        set_role(self, "options")
        self.setFixedWidth(max(268, 16 * self.fontMetrics().height()))
        self.workspace = workspace
        self.binding = Binding(  # a page may swap it before adding fields of its own
            lambda: workspace.state.plan.with_preset(), lambda: workspace.state.mistakes, workspace.change
        )
        self.fields: dict[str, Any] = {}
        self.last: QWidget = self  # in the order of the Tab key
        self._updates: list[Callable[[State], object]] = []
        scroller = QScrollArea(widgetResizable=True)
        scroller.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        scroller.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        outer = QVBoxLayout(self)
        outer.setContentsMargins(0, 0, 0, 0)
        outer.addWidget(scroller)
        content = QWidget()
        content.setMinimumWidth(1)  # one long tick must not push every box under the scroll bar
        scroller.setWidget(content)
        stack = QVBoxLayout(content)
        stack.setContentsMargins(14, 14, 14, 14)
        self._groups = QVBoxLayout()
        self._groups.setSpacing(16)
        stack.addLayout(self._groups)
        stack.addStretch(1)
        self._group = self._groups
        self._group_keys: list[str] = []

    def refresh(self, state: State) -> None:
        for update in self._updates:
            update(state)

    def in_words(self, message: str) -> str:
        """With the title of each field in place of its key in the plan."""
        for key, field in self.fields.items():
            message = message.replace(f"'{key}'", f"'{field.accessibleName() or key}'")
        return message

    def group(
        self, title: str, folded: bool = False, when: Condition | None = None, unfold: Condition | None = None
    ) -> None:
        """A folded group stays open while `unfold` holds, so that what is set in it is in sight."""
        whole, body = QWidget(), QWidget()
        layout, self._group = _column_without_margins(whole, 8), _column_without_margins(body, 10)
        if folded:

            def toggle() -> None:
                body.setVisible(body.isHidden())
                fold.setIcon(QIcon(str(ICONS / ("right.svg" if body.isHidden() else "down.svg"))))

            fold = button(title, toggle, "fold")
            fold.setIcon(QIcon(str(ICONS / "right.svg")))
            body.hide()

            def keep_open(state: State) -> None:
                if unfold and unfold(state) and body.isHidden():
                    toggle()

            self._updates.append(keep_open)
        if title:
            layout.addWidget(fold if folded else label(title, "heading"))
        layout.addWidget(body)
        self._groups.addWidget(whole)
        self._group_keys = []
        self._show_when(whole, when, self._group_keys)

    def add(
        self, widget: Widget, title: str = "", tip: str = "", when: Condition | None = None, key: str = ""
    ) -> Widget:
        """Any widget, bound to the plan or not, under its title."""
        row = QWidget()
        layout = _column_without_margins(row, 3)
        if title:
            layout.addWidget(label(title, "muted"))
            widget.setAccessibleName(title)
        layout.addWidget(widget)
        row.setToolTip(plain_tip(tip))
        widget.setAccessibleDescription(tip)
        self._group.addWidget(row)
        self.last = widget
        self._show_when(row, when, [key])
        if key:
            self._group_keys.append(key)
            self.fields[key] = widget
            why, binding = label(role="mistake"), self.binding
            layout.addWidget(why)

            def show_mistake(state: State) -> None:
                complaint = binding.complaint(key)
                why.setText(self.in_words(complaint.replace(f"The setting '{key}'", "This")))
                why.setVisible(bool(complaint))
                if isinstance(widget, QLineEdit):
                    set_role(widget, "mistake" if complaint else "")

            self._updates.append(show_mistake)
        return widget

    def note(self, text: str, when: Condition | None = None) -> None:
        self.add(label(text, "muted"), when=when)

    def choice(
        self,
        key: str,
        title: str,
        choices: Choices,
        tip: str = "",
        when: Condition | None = None,
        also: Mapping[str, Any] | None = None,
    ) -> Choice:
        """`choices` maps values to their text, and None is the default. `also` changes along with it."""
        box, binding = Choice(), self.binding
        box.currentIndexChanged.connect(lambda: binding.change({key: box.value, **(also or {})}))

        def update(state: State) -> None:
            offered = choices(state) if callable(choices) else choices
            box.offer(offered, spelt(binding.value(key), offered))

        self._updates.append(update)
        return self.add(box, title, tip, when, key)

    def ticks(
        self,
        key: str,
        title: str,
        choices: Choices,
        tip: str = "",
        when: Condition | None = None,
        usual: Callable[[State], Iterable[Any]] = lambda state: (),
    ) -> Ticks:
        """`usual` gives what is ticked while the plan leaves the choice to a default."""
        ticks, binding = Ticks(), self.binding
        ticks.itemChanged.connect(lambda: binding.change({key: ticks.value}))

        def update(state: State) -> None:
            offered = dict(choices(state) if callable(choices) else choices)
            chosen = binding.value(key)
            chosen = list(usual(state)) if chosen is None else [spelt(name, offered) for name in chosen]
            absent = {name: f"{name} (not available)" for name in chosen if name not in offered}
            ticks.offer(offered | absent, chosen)

        self._updates.append(update)
        return self.add(ticks, title, tip, when, key)

    def tick(self, key: str, title: str, tip: str = "", when: Condition | None = None) -> QCheckBox:
        box, binding = QCheckBox(title), self.binding
        box.clicked.connect(lambda ticked: binding.change({key: ticked}))
        self._updates.append(lambda state: box.setChecked(bool(binding.value(key))))
        return self.add(box, "", tip, when, key)

    def entry(
        self,
        key: str,
        title: str,
        blank: str = "",
        tip: str = "",
        when: Condition | None = None,
        several: bool = False,
        scale: Callable[[], int] = lambda: 1,
    ) -> QLineEdit:
        """A typed number, date or text, or `several` between spaces. `blank` says what an empty box means.

        The box holds `scale` times the setting.
        """
        box, binding = QLineEdit(placeholderText=blank), self.binding
        typed: list[Any] = []  # what the text stands for, once the change is made

        def edited(text: str) -> None:
            # "1,200" stays whole, to be refused: it could be one number or two.
            value = [word.rstrip(",") for word in text.split() if word != ","] if several else text.strip()
            typed.clear()
            binding.change({key: _scaled(value, over=scale()) if value else None})
            typed.append((binding.value(key), scale()))

        def update(state: State) -> None:
            # While it is being typed in, "0." must not turn into "0".
            if not box.isModified() or typed not in ([], [(binding.value(key), scale())]):
                box.setText(_written(_scaled(binding.value(key), times=scale())))

        def finished() -> None:
            box.setModified(False)
            update(self.workspace.state)

        box.textEdited.connect(edited)
        box.editingFinished.connect(finished)
        self.workspace.opened.connect(finished)
        self._updates.append(update)
        return self.add(box, title, tip, when, key)

    def time_entry(
        self,
        key: str,
        title: str,
        blank: str = "",
        tip: str = "",
        when: Condition | None = None,
        several: bool = False,
    ) -> QLineEdit:
        """A setting in years, typed in the unit of the reports. That takes the place of "years" in the title."""

        def unit() -> TimeUnit:
            return self.workspace.state.plan.report.time_unit

        box = self.entry(key, title, blank, tip, when, several, lambda: UNITS_A_YEAR[unit()])
        row = box.parentWidget()
        heading = row.findChild(QLabel) if row else None
        assert heading

        def update(state: State) -> None:
            heading.setText(title.replace("years", unit()))
            box.setAccessibleName(heading.text())

        self._updates.append(update)
        return box

    def _show_when(self, widget: QWidget, when: Condition | None, keys: list[str]) -> None:
        """A field with a mistake in it stays, or it could not be mended."""
        binding = self.binding
        if when:
            self._updates.append(
                lambda state: widget.setVisible(when(state) or any(key in binding.mistakes() for key in keys))
            )


def _column_without_margins(widget: QWidget, spacing: int) -> QVBoxLayout:
    layout = QVBoxLayout(widget)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(spacing)
    return layout


def spelt(value: Any, choices: Mapping[Any, str]) -> Any:
    """A plan may spell a name loosely."""
    if isinstance(value, str):
        with suppress(InputError):
            return find_name(value, [name for name in choices if isinstance(name, str)], "choice")
    return value


def _scaled(value: Any, times: int = 1, over: int = 1) -> Any:
    """What is no number stays as it is, to be refused."""
    if times == over:
        return value
    if isinstance(value, tuple | list):
        return [_scaled(each, times, over) for each in value]
    return float(value) * times / over if is_number(str(value)) else value


def _written(value: float | str | date | Sequence[Any] | None) -> str:
    if isinstance(value, tuple | list):
        return ", ".join(map(_written, value))
    if isinstance(value, float):
        return f"{value:.12g}"
    return "" if value is None else str(value)
