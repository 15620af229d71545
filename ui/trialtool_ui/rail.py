"""The list of steps down the left of the window."""

from collections.abc import Mapping

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QListWidget

from trialtool_ui import theme
from trialtool_ui.widgets import set_role


class Rail(QListWidget):
    def __init__(self, icons: Mapping[str, str]) -> None:
        """`icons` gives each step's title and the name of its icon."""
        super().__init__()
        set_role(self, "rail")
        self._icons = list(icons.values())
        self.setAccessibleName("Steps")
        self.setIconSize(QSize(20, 20))
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.addItems(list(icons))
        self.setFixedWidth(max(map(self.fontMetrics().horizontalAdvance, icons)) + 52)
        for row in range(self.count()):
            self.item(row).setToolTip(f"Ctrl+{row + 1}")
        self.colour_icons()

    def colour_icons(self) -> None:
        for row, name in enumerate(self._icons):
            icon = theme.icon(name)
            icon.addPixmap(theme.icon(name, theme.current().accent).pixmap(96), QIcon.Mode.Selected)
            self.item(row).setIcon(icon)

    def allow(self, row: int, allowed: bool) -> None:
        usable = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable
        self.item(row).setFlags(usable if allowed else Qt.ItemFlag.NoItemFlags)

    def allows(self, row: int) -> bool:
        return Qt.ItemFlag.ItemIsEnabled in self.item(row).flags()
