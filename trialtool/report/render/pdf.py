"""A report as a PDF, or as pictures of its pages. Typst sets it from the templates in typst/, and breaks the pages."""

import json
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import typst

from trialtool.report.content import Block, Section, Table
from trialtool.report.document import Report
from trialtool.report.render.pdf_blocks import drawn
from trialtool.report.render.pdf_fonts import STANDARD, fonts, stand_in, unsettable, unsettable_warning
from trialtool.support.output_kinds import OutputKind

_TEMPLATES = Path(__file__).parent / "typst"
_PAPERS = {"A4": {"width": 595.28, "height": 841.89}, "Letter": {"width": 612, "height": 792}}  # points
_LONGEST_HEADER = 150  # characters, which take two lines
_PREVIEWED_ROWS = 500
_LAYOUTS_KEPT = 11
_CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\ufeff]")
_STATISTIC = re.compile(r"\b([pz]) ([=<]) ")
_COVERS = {
    OutputKind.CLOSED_REPORT: (
        "Closed report to the data and safety monitoring board",
        "Confidential. It shows results by arm, and is for the members of the board alone.",
    ),
    OutputKind.OPEN_REPORT: (
        "Open report to the data and safety monitoring board",
        "All patients are taken together. It shows no result by arm.",
    ),
}


@dataclass(frozen=True)
class Typescript:
    """A report, ready to be set. Setting it lets other threads run."""

    content: str  # JSON
    warnings: tuple[str, ...]  # for the statistician

    def pdf(self) -> bytes:
        return cast(bytes, self._compiled(pdf_standards=[STANDARD]))

    def page_images(self, dots_an_inch: float) -> list[bytes]:
        """The same pages, each as a PNG."""
        pages = self._compiled(format="png", ppi=dots_an_inch)
        return pages if isinstance(pages, list) else [cast(bytes, pages)]

    def _compiled(self, **options: Any) -> Any:
        """Typst keeps a document's layout, of hundreds of megabytes, until it has set several more. Blanks will do."""
        output = typst.Compiler(
            _TEMPLATES / "report.typ", _TEMPLATES, fonts(), sys_inputs={"report": self.content}
        ).compile(**options)
        for _ in range(_LAYOUTS_KEPT):
            typst.Compiler(b" ", font_paths=fonts()).compile(format="svg")
        return output


def typescript(report: Report, preview: bool = False) -> Typescript:
    """A preview has only the start of each long listing, which would take most of its time."""
    heading, (name, readers) = report.heading, _COVERS[report.heading.kind]
    trial = " ".join(heading.trial.split())
    numbered = Counter[str]()
    appendices = [_abridged(each) if preview else each for each in _appendices(report)]
    values = _tidied(
        {
            "paper": _PAPERS[report.paper],
            "title": f"{trial} ({heading.marking.lower()})",
            "stamp": heading.kind.stamp,
            "trial": trial,
            "short_trial": trial if len(trial) <= _LONGEST_HEADER else f"{trial[:_LONGEST_HEADER]}…",
            "marking": heading.marking,
            "dated": heading.dated,
            "name": name,
            "readers": readers,
            "facts": report.facts,
            "cover_note": "",
            "body": [_section(each, numbered) for each in _body(report)],
            "appendices": [_section(each, numbered) for each in appendices],
        }
    )
    content = _as_json(values)
    if not (missing := unsettable(content)):
        return Typescript(content, ())
    values["cover_note"] = (
        f"A character that the fonts lack is printed as its Unicode number, such as {stand_in(missing[0])}."
    )
    content = _as_json(values).translate({ord(letter): stand_in(letter) for letter in missing})
    return Typescript(content, (unsettable_warning(missing),))


def _body(report: Report) -> list[Section]:
    return [
        replace(section, blocks=tuple(block for block in section.blocks if not block.is_detail))
        for section in report.body
    ]


def _appendices(report: Report) -> list[Section]:
    """What the body leaves out of each section, and then the report's own."""
    details = [
        Section(f"{section.title}: more detail", "", blocks)
        for section in report.body
        if (blocks := tuple(block for block in section.blocks if block.is_detail))
    ]
    return [*details, *report.appendices]


def _abridged(section: Section) -> Section:
    def start_of(block: Block) -> Block:
        if not isinstance(block, Table) or len(block.rows) <= _PREVIEWED_ROWS:
            return block
        note = f"This preview stops at {_PREVIEWED_ROWS} rows. The saved report has {len(block.rows):,}."
        return replace(block, rows=block.rows[:_PREVIEWED_ROWS], note=f"{note} {block.note}".strip())

    return replace(section, blocks=tuple(map(start_of, section.blocks)))


def _section(section: Section, numbered: Counter[str]) -> dict[str, Any]:
    return {
        "title": section.title,
        "alerts": section.alerts,
        "lead": section.lead.splitlines(),
        "warnings": [warning for warning in section.warnings if warning],
        "own_words": section.own_words,
        "blocks": [drawn(block) | {"title": _caption(block, numbered)} for block in section.blocks],
        "notes": section.notes,
        "answers_first": section.answers_first,
    }


def _caption(block: Block, numbered: Counter[str]) -> str:
    """`numbered` counts the tables and figures so far."""
    if not block.title:
        return ""
    kind = "Table" if isinstance(block, Table) else "Figure"
    numbered[kind] += 1
    return f"{kind} {numbered[kind]}. {block.title}"


def _tidied(value: Any) -> Any:
    """With accents joined to their letters, a space for each control character, and no break in "p = 0.1"."""
    if isinstance(value, str):
        text = _CONTROLS.sub(" ", unicodedata.normalize("NFC", value))
        return _STATISTIC.sub("\\1\N{NO-BREAK SPACE}\\2\N{NO-BREAK SPACE}", text)
    if isinstance(value, dict):
        return {key: each if key in ("points", "band") else _tidied(each) for key, each in value.items()}
    if isinstance(value, tuple | list):
        return [_tidied(each) for each in value]
    return value


def _as_json(values: Any) -> str:
    return json.dumps(values, ensure_ascii=False, allow_nan=False)
