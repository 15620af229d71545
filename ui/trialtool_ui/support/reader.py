"""Offline help and the licence notices."""

import re
from pathlib import Path

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import (
    QDesktopServices,
    QImage,
    QTextCursor,
    QTextTable,
)
from PySide6.QtWidgets import QDialog, QHBoxLayout, QListWidget, QTextBrowser, QWidget

from trialtool_resources import FOLDER
from trialtool_ui.widgets import fixed_text

# A wheel carries the pages among its resources; a checkout has them at its root.
DOCS = FOLDER / "docs" if (FOLDER / "docs").is_dir() else FOLDER.parents[1] / "docs"
_FIRST_PAGE = DOCS / "guide.md"
_WIDEST_PICTURE = 720


def show_licences(parent: QWidget) -> QDialog:
    from trialtool.support.installation import notices

    dialog = QDialog(parent)
    dialog.setWindowTitle("Licences")
    dialog.resize(780, 620)
    QHBoxLayout(dialog).addWidget(fixed_text(notices()))
    dialog.finished.connect(dialog.deleteLater)
    dialog.show()
    return dialog


def show_help(parent: QWidget) -> "HelpWindow":
    window = parent.findChild(HelpWindow) or HelpWindow(parent)
    window.show()
    window.activateWindow()
    return window


class HelpWindow(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("trialtool help")
        self.resize(1040, 700)
        others = [path for path in DOCS.glob("*.md") if path != _FIRST_PAGE]
        self._paths = [_FIRST_PAGE, *sorted(others, key=_title)]
        self.contents, self.page = QListWidget(), _HelpPage()
        self.contents.setFixedWidth(230)
        self.contents.setWordWrap(True)
        self.contents.setSpacing(3)
        self.contents.addItems(list(map(_title, self._paths)))
        self.contents.currentRowChanged.connect(lambda row: self.page.show_file(self._paths[row]))
        self.page.anchorClicked.connect(self._follow)
        row = QHBoxLayout(self)
        row.addWidget(self.contents)
        row.addWidget(self.page, 1)
        self.contents.setCurrentRow(0)

    def _follow(self, link: QUrl) -> None:
        if link.scheme() == "https":
            QDesktopServices.openUrl(link)
            return
        if DOCS / link.path() in self._paths:
            self.contents.setCurrentRow(self._paths.index(DOCS / link.path()))
        self.page.scrollToAnchor(link.fragment())


def _title(path: Path) -> str:
    return path.read_text("utf-8").partition("\n")[0].lstrip("# ")


class _HelpPage(QTextBrowser):
    def __init__(self) -> None:
        super().__init__(openLinks=False)
        self.document().setDocumentMargin(16)

    def show_file(self, path: Path) -> None:
        self.setMarkdown(path.read_text("utf-8"))
        block = self.document().begin()
        while block.isValid():
            self._style(QTextCursor(block))
            block = block.next()
        for table in self.document().rootFrame().childFrames():
            if isinstance(table, QTextTable):
                form = table.format()
                form.setCellPadding(5)
                form.setBorder(0)
                form.setTopMargin(8)
                form.setBottomMargin(8)
                table.setFormat(form)

    def _style(self, cursor: QTextCursor) -> None:
        """Qt gives a Markdown heading neither space above it nor an anchor."""
        form = cursor.blockFormat()
        if form.headingLevel():
            form.setTopMargin(18)
            form.setBottomMargin(6)
            cursor.setBlockFormat(form)
            cursor.movePosition(QTextCursor.MoveOperation.NextCharacter, QTextCursor.MoveMode.KeepAnchor)
            anchor = cursor.charFormat()
            anchor.setAnchor(True)
            anchor.setAnchorNames([re.sub(r"[^\w -]", "", cursor.block().text().lower()).replace(" ", "-")])
            cursor.setCharFormat(anchor)

    def loadResource(self, kind: int, name: QUrl | str) -> QImage:
        """Pictures, made to fit the page."""
        image = QImage(str(DOCS / QUrl(name).path()))
        if image.width() > _WIDEST_PICTURE:
            image = image.scaledToWidth(_WIDEST_PICTURE, Qt.TransformationMode.SmoothTransformation)
        return image
