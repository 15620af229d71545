import re
from collections import defaultdict
from functools import cached_property

import pdfplumber
import pypdfium2
import pytest
from pypdf import PdfReader
from pypdf.generic import ArrayObject


def children(tag):
    found = tag.get("/K", ArrayObject()).get_object()
    return [each.get_object() for each in (found if isinstance(found, list) else [found])]


def tagged(tag, name):
    for child in children(tag):
        if isinstance(child, dict):
            yield from [child] if child.get("/S") == name else tagged(child, name)


class ReadPdf:
    """A PDF as another program reads it."""

    def __init__(self, path):
        self.path, self.pdf = path, pdfplumber.open(path)
        with pypdfium2.PdfDocument(path) as document:
            self.pages = [" ".join(page.get_textpage().get_text_range().split()) for page in document]
        self.text = " ".join(self.pages)

    @cached_property
    def tables(self):
        """By their tags: for each, its rows; for each cell, its text without spaces and its right edge."""
        marked = defaultdict(list)
        for page in self.pdf.pages:
            for letter in page.chars:
                marked[page.page_number, letter["mcid"]].append(letter)

        reader = PdfReader(self.path)
        numbers = {page.indirect_reference.idnum: number for number, page in enumerate(reader.pages, 1)}

        def letters_in(tag):
            for child in children(tag):
                if isinstance(child, int):
                    yield from marked[numbers[tag.raw_get("/Pg").idnum], child]
                elif "/MCID" in child:
                    yield from marked[numbers[child.raw_get("/Pg").idnum], child["/MCID"]]
                else:
                    yield from letters_in(child)

        def cell(tag):
            letters = [letter for letter in letters_in(tag) if letter["text"] != " "]
            return "".join(each["text"] for each in letters), max(
                (each["x1"] for each in letters), default=None
            )

        return [
            [[cell(each) for each in children(row)] for row in tagged(table, "/TR")]
            for table in tagged(reader.root_object["/StructTreeRoot"], "/Table")
        ]

    def page_of(self, pattern):
        """Of its first place after the cover, which is page 0."""
        return next(number for number, text in enumerate(self.pages) if number and re.search(pattern, text))


@pytest.fixture(scope="session")
def read_pdf():
    return ReadPdf
