"""One worksheet cell: its value, its style, and the room that its text needs."""

import math
import re
import unicodedata
from datetime import date
from functools import cache, lru_cache
from typing import Literal

from openpyxl.styles import Alignment, Border, Font, NamedStyle, PatternFill, Side
from openpyxl.worksheet.worksheet import Worksheet

from trialtool.report.content import Cell, Format, as_text

CellStyle = Literal[
    "banner",
    "title",
    "alert",
    "lead",
    "warning",
    "caption",
    "header",
    "body",
    "body bold",
    "bare",
    "note",
    "box",
    "box heading",
]
Align = Literal["left", "indented", "center", "right"]

_NUMBER_FORMATS = {
    "text": "General",
    "date": "General",
    "count": "#,##0",
    "percent": "0.0%",
    "p": '[<0.0001]"<0.0001";0.0000',
}
_FONT_SIZES = {"title": 16, "alert": 14, "lead": 12, "caption": 12}
_BOLD = ("box heading", "title", "alert", "caption", "header", "body bold")
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Without the characters that XML cannot hold."""
    return _UNPRINTABLE.sub(" ", text)


def put(
    sheet: Worksheet,
    row: int,
    column: int,
    value: Cell,
    format: Format = "text",
    style: CellStyle = "bare",
    align: Align = "left",
) -> None:
    if isinstance(value, date):
        value, number_format = (value if value.year > 1900 else str(value)), "yyyy-mm-dd"
    else:
        number_format = _NUMBER_FORMATS.get(format, format)
        if isinstance(value, float) and not math.isfinite(value):
            value = as_text(value, format) or None
    cell = sheet.cell(row, column)
    name = f"{style} {align} {number_format}"
    book = sheet.parent
    assert book is not None
    if name not in book.named_styles:
        book.add_named_style(_named_style(name, style, align, number_format))
    cell.style = name
    if isinstance(value, str) and value:
        cell.value = printable(value)
        cell.data_type = "s"  # never a formula or an error
        cell.quotePrefix = value.startswith(("=", "+", "-", "@"))  # nor once the cell is edited
    elif value != "":
        cell.value = value


def _named_style(name: str, style: CellStyle, align: Align, number_format: str) -> NamedStyle:
    text_colours = {
        "banner": "555555",
        "note": "555555",
        "title": "1F3864",
        "caption": "1F3864",
        "warning": "7A3E00",
        "alert": "FFFFFF",
    }
    fill_colours = {
        "header": "E4EAF3",
        "warning": "FFF3DC",
        "alert": "8C1D18",
        "box": "F3F6FA",
        "box heading": "E4EAF3",
    }
    border_colours = {"header": "1F3864", "banner": "1F3864", "body": "D9D9D9", "body bold": "D9D9D9"}
    alignments: dict[str, Literal["top", "bottom", "center"]] = {
        "header": "bottom",
        "caption": "bottom",
        "box": "top",
    }
    return NamedStyle(
        name,
        font=Font(
            "Calibri",
            font_size(style),
            b=style in _BOLD,
            color=text_colours.get(style, "000000"),
        ),
        fill=PatternFill("solid", fill_colours[style]) if style in fill_colours else PatternFill(),
        border=Border(left=Side("thick", "FFFFFF"), right=Side("thick", "FFFFFF"))
        if style in ("box", "box heading")
        else Border(
            left=Side("medium", "FFFFFF") if style == "header" and align == "right" else Side(),
            bottom=Side("thin", border_colours[style]) if style in border_colours else Side(),
        ),
        alignment=Alignment(
            horizontal="left" if align == "indented" else align,
            vertical=alignments.get(style, "center"),
            wrap_text=True,
            indent=1 if align == "indented" else 0,
        ),
        number_format=number_format,
        hidden=True,
    )


def font_size(style: CellStyle) -> int:
    return _FONT_SIZES.get(style, 10)


@cache
def _letter_width(letter: str) -> float:
    if unicodedata.east_asian_width(letter) in ("W", "F"):
        return 1.9
    if letter in "MWmw@%":
        return 1.7
    if letter in " .,:;'|!()[]-/ijlIftr":
        return 0.62
    return 1.25 if letter.isupper() or not letter.isascii() else 1.02


@lru_cache(maxsize=4096)
def text_width(text: str, style: CellStyle = "body") -> float:
    """In Excel's unit of column width, a digit of 11 points. Errs on the wide side."""
    bold = 1.04 if style in _BOLD else 1.0
    return sum(map(_letter_width, text)) * bold * font_size(style) / 11


def text_height(text: str, width: float, style: CellStyle) -> float:
    """In points, once wrapped. Excel does not fit the height of a merged cell by itself."""
    room, lines = width - 1, 0
    for paragraph in text.split("\n"):
        lines, used = lines + 1, 0.0
        for word in paragraph.split(" "):
            size = text_width(word, style)
            if used and used + size > room:
                lines, used = lines + 1, 0.0
            lines += int(size // room)
            used += size % room + text_width(" ", style)
    return lines * font_size(style) * 1.3 + 3
