import re
from collections import defaultdict
from functools import cached_property
from itertools import groupby, takewhile
from typing import NamedTuple

import pdfplumber
import pypdfium2
import pytest
from pypdf import PdfReader
from pypdf.generic import ArrayObject

from trialtool import analyse, load
from trialtool.cli import main
from trialtool_resources import EXAMPLE_TRIAL

from .meeting import CODES, PLAN, file_of

CAPTION = re.compile(r"(Table|Figure) \d+\. ")
TOP, BOTTOM = 62, 56  # the margins, in points


def children(tag):
    found = tag.get("/K", ArrayObject()).get_object()
    return [each.get_object() for each in (found if isinstance(found, list) else [found])]


def tagged(tag, name):
    for child in children(tag):
        if isinstance(child, dict):
            yield from [child] if child.get("/S") == name else tagged(child, name)


def text_of(letters):
    return "".join(letter["text"] for letter in letters)


class PrintedTable(NamedTuple):
    caption: str  # without its number
    cells: list  # for each row, each cell's text without spaces, and its right edge

    @property
    def texts(self):
        return [[text for text, _ in row] for row in self.cells]


class ReadPdf:
    """A PDF as another program reads it."""

    def __init__(self, path):
        self.path, self.pdf = path, pdfplumber.open(path)
        with pypdfium2.PdfDocument(path) as document:
            self.pages = [" ".join(page.get_textpage().get_text_range().split()) for page in document]
        self.text = " ".join(self.pages)

    @cached_property
    def tables(self):
        """By their tags. Forest and dot plots are among them."""
        letters, marked = self.pdf.chars, defaultdict(list)
        for position, letter in enumerate(letters):
            marked[letter["page_number"], letter["mcid"]].append(position)
        reader = PdfReader(self.path)
        numbers = {page.indirect_reference.idnum: number for number, page in enumerate(reader.pages, 1)}

        def positions_in(tag):
            for child in children(tag):
                if isinstance(child, int):
                    yield from marked[numbers[tag.raw_get("/Pg").idnum], child]
                elif "/MCID" in child:
                    yield from marked[numbers[child.raw_get("/Pg").idnum], child["/MCID"]]
                else:
                    yield from positions_in(child)

        def cell(tag):
            own = [letters[each] for each in positions_in(tag) if not letters[each]["text"].isspace()]
            return text_of(own), max((each["x1"] for each in own), default=None)

        def caption(first):
            """The words in the captions' colour, just before a table."""
            before = (letters[each] for each in range(first - 1, 0, -1))
            coloured = list(takewhile(lambda each: len(set(each["non_stroking_color"])) > 1, before))[::-1]
            lines = (text_of(line) for _, line in groupby(coloured, lambda each: round(each["top"])))
            return CAPTION.split(" ".join(" ".join(lines).split()))[-1]

        found = []
        for table in tagged(reader.root_object["/StructTreeRoot"], "/Table"):
            rows = [list(map(cell, children(row))) for row in tagged(table, "/TR")]
            found.append(PrintedTable(caption(min(positions_in(table))), rows))
        return found

    def page_of(self, pattern):
        """Of its first place after the cover, which is page 0."""
        return next(number for number, text in enumerate(self.pages) if number and re.search(pattern, text))

    def layout_faults(self, least_filled=0.55):
        """Of the body: a half-empty page, a heading or caption parted from its display, and small or stray type."""
        faults, last = [], self.page_of(r"Appendix A\.")
        for number, page in enumerate(self.pdf.pages[1 : last + 1], 1):
            inside = page.filter(lambda each, page=page: TOP - 7 < each["top"] < page.height - BOTTOM)
            lines = inside.extract_text_lines()
            if (lines[-1]["bottom"] - TOP) / (page.height - TOP - BOTTOM) < least_filled and number < last:
                faults.append(f"page {number} is half empty")
            if CAPTION.match(lines[-1]["text"]):
                faults.append(f"page {number} ends with a caption")
            for position, line in enumerate(lines):
                is_heading = line["chars"][0]["size"] > 14 and line["chars"][0]["upright"]
                if is_heading and not any(CAPTION.match(each["text"]) for each in lines[position:]):
                    faults.append(f"'{line['text']}' is stranded on page {number}")
            if any(letter["size"] < 9 for letter in inside.chars if letter["matrix"][0] > 0.5):
                faults.append(f"page {number} has type under 9 pt")
            if not all(40 < letter["x0"] < letter["x1"] < page.width - 40 for letter in inside.chars):
                faults.append(f"page {number} runs into its margin")
        return faults


@pytest.fixture(scope="session")
def read_pdf():
    return ReadPdf


@pytest.fixture(scope="session")
def example():
    trial = load(EXAMPLE_TRIAL)
    return trial, analyse(trial, PLAN)


@pytest.fixture(scope="session")
def packs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packs")
    (folder / "plan.toml").write_text(PLAN.to_toml(), encoding="utf-8")
    (folder / "key.toml").write_text(CODES.to_toml())
    start = ["analyse", EXAMPLE_TRIAL, "--plan", folder / "plan.toml", "--pack"]
    assert main(list(map(str, [*start, folder / "named", "--named", "--json", folder / "a.json"]))) == 0
    assert main(list(map(str, [*start, folder / "coded", "--key", folder / "key.toml"]))) == 0
    return folder


@pytest.fixture(scope="session")
def pdfs(packs, read_pdf):
    return {report: read_pdf(file_of(packs, report, "pdf")) for report in ("named", "coded", "open")}
