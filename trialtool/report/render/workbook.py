"""Sections as an Excel workbook, one sheet each."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from openpyxl import Workbook
from openpyxl.worksheet.worksheet import Worksheet

from trialtool.jobs import Job
from trialtool.report.content import Section
from trialtool.report.document import Heading
from trialtool.report.render.excel_cells import printable, put
from trialtool.report.render.excel_charts import ChartData
from trialtool.report.render.excel_sheet import SheetLayout
from trialtool.support.excel import workbook_bytes
from trialtool.support.outputs import writing


def write_workbook(
    path: str | Path,
    sections: Sequence[Section],
    heading: Heading,
    inputs: Iterable[str | Path] = (),
    job: Job | None = None,
    force: bool = False,
) -> None:
    """Write the whole file or nothing, and never over one of the `inputs`."""
    job = job or Job()
    content = workbook_of(sections, heading, job)
    with writing(path, heading.kind, inputs, force) as stream:
        stream.write(content)
        job.check()


def workbook_of(sections: Sequence[Section], heading: Heading, job: Job) -> bytes:
    book = Workbook()
    book.properties.creator = "trialtool"
    book.properties.keywords = heading.kind.stamp
    book.properties.title = printable(f"{heading.trial} ({heading.marking.lower()})")
    banner = f"{heading.trial}  |  {heading.dated}  |  {heading.marking}"
    data = book.worksheets[0]
    data.title = "Chart data"
    put(data, 1, 1, banner)
    _mark_pages(data, heading)
    chart_data = ChartData(data)
    for position, section in enumerate(sections):
        job.report("Writing the workbook", position / len(sections))
        sheet = book.create_sheet(_sheet_name(section.title), position)
        SheetLayout(sheet, section, chart_data, job).write(banner)
        _mark_pages(sheet, heading)
    if chart_data.is_empty:
        book.remove(data)
    else:
        data.sheet_state = "hidden"
    return workbook_bytes(book)


def _sheet_name(title: str) -> str:
    # Excel allows 31 characters, and openpyxl numbers a repeated name.
    return re.sub(r"[\\/*?:\[\]'\s]+", " ", printable(title))[:29].strip() or "Sheet"


def _mark_pages(sheet: Worksheet, heading: Heading) -> None:
    header, footer = sheet.HeaderFooter.oddHeader, sheet.HeaderFooter.oddFooter
    assert header is not None and footer is not None
    for part, text in (
        (header.left, _literal(heading.trial)),
        (header.right, _literal(heading.marking)),
        (footer.left, heading.dated),
        (footer.center, "&A"),
        (footer.right, "Page &P of &N"),
    ):
        part.text, part.size = text, 9


def _literal(text: str) -> str:
    """In a header, & starts a code, and Excel refuses more than 255 characters in all."""
    text = " ".join(printable(text).split())
    text = text if len(text) <= 70 else f"{text[:69]}…"
    # openpyxl would turn "&[Page]" into a code even after a doubled ampersand.
    return text.replace("&[", "& [").replace("&", "&&")
