"""A workbook as bytes."""

import io
import zipfile
from typing import Any

from openpyxl import Workbook
from openpyxl.chart.error_bar import ErrorBars
from openpyxl.drawing.spreadsheet_drawing import SpreadsheetDrawing
from openpyxl.styles import Font
from openpyxl.worksheet._writer import WorksheetWriter
from openpyxl.writer.excel import ExcelWriter
from openpyxl.xml.functions import Element, tostring

# openpyxl writes the children of these two elements in another order than Excel's schema gives.
_SCHEMA_ORDER: dict[Any, str] = {
    ErrorBars: "errDir errBarType errValType noEndCap plus minus val spPr",
    Font: "b i strike condense extend outline shadow u vertAlign sz color name family charset scheme",
}
for _element, _order in _SCHEMA_ORDER.items():
    _element.__elements__ = tuple(_order.split())


def workbook_bytes(book: Workbook) -> bytes:
    """`Workbook.save` passes each sheet through the system's temporary folder, where a kill would leave it."""
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        _InMemoryWriter(book, archive).save()
    return stream.getvalue()


class _InMemoryWriter(ExcelWriter):
    _archive: zipfile.ZipFile
    _charts: list[Any]

    def _write_charts(self) -> None:
        """Unless it is told not to, Excel titles a chart of one series with that series' name."""
        for chart in self._charts:
            tree = chart._write()
            if chart.title is None:
                tree.find("chart").insert(0, Element("autoTitleDeleted", val="1"))
            self._archive.writestr(chart.path[1:], tostring(tree))
            self.manifest.append(chart)

    def write_worksheet(self, ws: Any) -> None:
        """openpyxl's own steps, with a buffer for its temporary file."""
        ws._drawing = SpreadsheetDrawing()
        ws._drawing.charts, ws._drawing.images = ws._charts, ws._images
        writer: Any = WorksheetWriter(ws, io.BytesIO())
        writer.write()
        ws._rels = writer._rels
        self._archive.writestr(ws.path[1:], writer.read())
        self.manifest.append(ws)
