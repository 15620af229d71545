"""Light and dark themes, and icons in their colours."""

from dataclasses import asdict, dataclass
from string import Template
from typing import cast

from PySide6.QtCore import QByteArray, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPalette, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QApplication

from trialtool.report.content import PALETTE
from trialtool_resources import FOLDER

ICONS = FOLDER / "icons"


@dataclass(frozen=True)
class Theme:
    dark: bool
    window: str
    card: str
    stripe: str
    border: str
    field_border: str
    text: str
    muted: str
    disabled: str
    accent: str
    accent_hover: str
    on_accent: str
    selected: str
    warning: str
    warning_border: str
    error: str
    error_text: str

    def series(self, position: int) -> QColor:
        colour = QColor(PALETTE[position % len(PALETTE)])
        return colour.lighter(128) if self.dark else colour


LIGHT = Theme(
    dark=False,
    window="#F3F5F8",
    card="#FFFFFF",
    stripe="#F7F9FB",
    border="#DFE4EA",
    field_border="#BFC8D2",
    text="#1B2530",
    muted="#566373",
    disabled="#9AA5B1",
    accent="#0B63A8",
    accent_hover="#09528C",
    on_accent="#FFFFFF",
    selected="#E0EDF9",
    warning="#FFF6E0",
    warning_border="#E3B341",
    error="#FDECEA",
    error_text="#B3261E",
)
DARK = Theme(
    dark=True,
    window="#14181D",
    card="#1D232A",
    stripe="#222931",
    border="#303944",
    field_border="#495563",
    text="#E4E9EF",
    muted="#A0ACBA",
    disabled="#66727F",
    accent="#5AAEF2",
    accent_hover="#7FC1F6",
    on_accent="#0A1A28",
    selected="#223A50",
    warning="#352C14",
    warning_border="#9C7A22",
    error="#3D1F1E",
    error_text="#F5A09A",
)
_THEMES = {"light": LIGHT, "dark": DARK}


def current() -> Theme:
    return _THEMES.get(_application().property("theme"), LIGHT)


def apply(choice: str) -> None:
    """`choice` is "light", "dark" or "system"."""
    application = _application()
    if choice not in _THEMES:
        choice = "dark" if application.styleHints().colorScheme() == Qt.ColorScheme.Dark else "light"
    if application.property("theme") == choice:
        return
    if application.property("theme") is None:
        application.setStyle("Fusion")
    application.setProperty("theme", choice)
    theme = _THEMES[choice]
    application.setPalette(_palette(theme))
    points = application.font().pointSizeF()
    sheet = Template((FOLDER / "theme.qss").read_text(encoding="utf-8"))
    sizes = {"huge": f"{points * 2.4:.0f}pt", "large": f"{points * 1.3:.0f}pt"}
    application.setStyleSheet(sheet.substitute(asdict(theme) | sizes, icons=ICONS.as_posix(), name=choice))


def icon(name: str, colour: str | None = None) -> QIcon:
    drawing = (ICONS / f"{name}.svg").read_text(encoding="utf-8")
    result = QIcon()
    for mode, shade in (
        (QIcon.Mode.Normal, colour or current().muted),
        (QIcon.Mode.Disabled, current().disabled),
    ):
        pixmap = QPixmap(96, 96)
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            QSvgRenderer(QByteArray(drawing.replace("currentColor", shade).encode())).render(painter)
        result.addPixmap(pixmap, mode)
    return result


def _application() -> QApplication:
    return cast(QApplication, QApplication.instance())


def _palette(theme: Theme) -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(QColor(theme.card), QColor(theme.window))
    for colour, roles in (
        (theme.text, (role.WindowText, role.Text, role.ButtonText, role.ToolTipText, role.HighlightedText)),
        (theme.card, (role.Base, role.Button, role.ToolTipBase)),
        (theme.stripe, (role.AlternateBase,)),
        (theme.selected, (role.Highlight,)),
        (theme.accent, (role.Link, role.Accent)),
        (theme.muted, (role.PlaceholderText,)),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in (role.WindowText, role.Text, role.ButtonText, role.PlaceholderText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(theme.disabled))
    return palette
