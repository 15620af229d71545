"""The PDF's tables are the workbook's, cell by cell."""

import re
from datetime import datetime

import numpy as np
import pytest
from openpyxl import load_workbook

from .meeting import file_of, squeezed


def as_excel_shows(cell):
    value, pattern = cell.value, cell.number_format
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d}"
    if value is None or isinstance(value, str) or pattern == "General":
        return squeezed("" if value is None else str(value))
    if pattern.startswith("[<") and value < 0.0001:
        return "<0.0001"
    places = pattern.rpartition(".")[2].count("0")
    return format(value, {"#,##0": ",.0f", "0.0%": ".1%"}.get(pattern, f"z.{places}f"))


def workbook_tables(path):
    """Each as its rows of shown cells, with a merged range as one cell."""
    tables = {}
    for sheet in load_workbook(path):
        if sheet.title in ("Methods", "Audit", "Chart data"):  # words, the time, and the curves' points
            continue
        for row in sheet.iter_rows():
            cells = [
                cell
                for cell in row
                if type(cell).__name__ == "Cell" and cell.style.startswith(("header", "body"))
            ]
            if row[0].style.startswith("caption"):
                rows = tables.setdefault((sheet.title, row[0].value.removesuffix(" (continued)")), [])
            elif cells and not (rows and cells[0].style.startswith("header")):
                rows.append(list(map(as_excel_shows, cells)))
    return {key: rows for key, rows in tables.items() if rows}


@pytest.mark.parametrize("report", ["named", "coded", "open"])
def test_every_cell_of_the_workbook_is_in_the_same_place_in_the_pdf(packs, pdfs, report):
    printed, numbers = pdfs[report].tables, 0
    texts = [table.texts for table in printed]
    for key, rows in workbook_tables(file_of(packs, report, "xlsx")).items():
        if rows[0] == ["", "Estimate", "Lower", "Upper"]:  # a forest plot
            wanted = [
                [label, f"{value}({low}to{high})" if low else value] for label, value, low, high in rows[1:]
            ]
            assert wanted in [[[row[0], row[-1]] for row in table[1:-1]] for table in texts], key
        elif "●" in rows[0][1]:  # a dot plot
            wanted = [[row[0], row[-1]] for row in rows[1:]]
            assert wanted in [[[row[0], row[-1]] for row in table[1:-1]] for table in texts], key
        else:
            place = texts.index(rows)
            for column in list(zip(*printed[place].cells[1:], strict=True))[1:]:
                edges = [edge for text, edge in column if re.fullmatch(r"-?[\d,]*\.\d+%?", text)]
                assert not edges or np.ptp(edges) < 0.1  # they stand under one another
                numbers += len(edges)
    assert numbers > (25 if report == "open" else 300)
