"""A section as plain text, for the terminal. Pictures are left out."""

import textwrap

from trialtool.report.content import Section, Table, as_text

_WIDTH = 100


def section_text(section: Section) -> str:
    parts = [
        f"{section.title}\n{'=' * len(section.title)}",
        *map(alert_text, section.alerts),
        *(textwrap.fill(line, _WIDTH) for line in section.lead.split("\n")),
    ]
    parts += [textwrap.fill(f"Warning: {warning}", _WIDTH) for warning in section.warnings]
    parts += [table_text(block) for block in section.blocks if isinstance(block, Table)]
    parts += [textwrap.fill(note, _WIDTH) for note in section.notes]
    return "\n\n".join(parts) + "\n"


def alert_text(alert: str) -> str:
    rule = "*" * min(len(alert), _WIDTH)
    return f"{rule}\n{textwrap.fill(alert, _WIDTH)}\n{rule}"


def table_text(table: Table) -> str:
    columns = []
    for index, column in enumerate(table.columns):
        cells = [column.title, *(as_text(row[index], column.format) for row in table.rows)]
        align, width = str.ljust if column.format == "text" else str.rjust, max(map(len, cells))
        columns.append([align(cell, width) for cell in cells])
    lines = ["  " + "  ".join(row).rstrip() for row in zip(*columns, strict=True)]
    return "\n".join([table.title, *lines, *textwrap.wrap(table.note, _WIDTH)])
