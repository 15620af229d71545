"""A whole report as plain data: the chosen sections with the statistician's words, for any renderer."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date
from functools import cache
from typing import TYPE_CHECKING

from trialtool.jobs import Job
from trialtool.plan import Plan
from trialtool.report.catalogue import SECTIONS, SUMMARY, chosen_sections
from trialtool.report.content import Block, Column, Section, Table
from trialtool.settings.report import OwnWords, Paper, look_order
from trialtool.support.output_kinds import OutputKind
from trialtool.support.words import quoted

if TYPE_CHECKING:
    from trialtool.blinding.presentation import Presentation


@dataclass(frozen=True)
class Heading:
    """What every sheet and every printed page carries."""

    trial: str
    cutoff: date | None = None
    kind: OutputKind = OutputKind.CLOSED_REPORT

    @property
    def marking(self) -> str:
        return self.kind.marking

    @property
    def dated(self) -> str:
        return f"Cut-off {self.cutoff}" if self.cutoff else "No cut-off date"


@dataclass(frozen=True, eq=False)
class Report:
    heading: Heading
    body: tuple[Section, ...]  # the Summary first
    appendices: tuple[Section, ...] = ()
    facts: tuple[tuple[str, str], ...] = ()  # for the cover
    paper: Paper = "A4"
    advice: tuple[str, ...] = ()  # for the statistician, and on no page

    @property
    def sections(self) -> tuple[Section, ...]:
        return self.body + self.appendices

    def advising(self, advice: tuple[str, ...]) -> "Report":
        return replace(self, advice=self.advice + advice)


def report_of(shown: "Presentation", kind: OutputKind, job: Job | None = None) -> Report:
    """For the open report, `shown` is a blinded run."""
    result, settings, job = shown.result, shown.result.plan.report, job or Job()
    is_open = kind == OutputKind.OPEN_REPORT
    words = settings.open if is_open else settings.closed
    keys = [key for key in chosen_sections(settings) if SECTIONS[key].is_open or not is_open]
    sections = {}
    for done, key in enumerate(keys):
        job.report("Laying out the report", done / len(keys))
        if SECTIONS[key].applies(result):
            section = _without_settings(SECTIONS[key].build(shown))
            sections[key] = replace(section, comment=words.comments.get(key, "").strip())
    sections[SUMMARY] = _with_own_words(sections[SUMMARY], words, result.cohort.cutoff)
    advice = []
    if unshown := [SECTIONS[key].title for key in words.comments if key not in sections]:
        name = "open" if is_open else "closed"
        advice.append(
            f"The {name} report has no section for your comment on {quoted(unshown)}, so it is not shown."
        )
    return Report(
        Heading(result.trial_name, result.cohort.cutoff, kind),
        tuple(section for key, section in sections.items() if not SECTIONS[key].is_appendix),
        tuple(section for key, section in sections.items() if SECTIONS[key].is_appendix),
        _facts(shown),
        settings.paper,
        tuple(advice),
    )


def _facts(shown: "Presentation") -> tuple[tuple[str, str], ...]:
    result, settings = shown.result, shown.result.plan.report
    facts = {
        "Look": settings.look or _look_number(shown),
        "Data cut-off": result.cohort.cutoff,
        "Meeting": settings.meeting,
        "Prepared by": settings.author,
    }
    return tuple((name, str(value)) for name, value in facts.items() if value)


def _look_number(shown: "Presentation") -> int | None:
    """A blinded run does not know it."""
    monitoring = shown.result.monitoring
    positions = [each.position for each in monitoring.progress.values()] if monitoring else []
    return max((position + 1 for position in positions if position is not None), default=None)


def _with_own_words(summary: Section, words: OwnWords, cutoff: date | None) -> Section:
    rows = tuple(
        (f"Look {look}" if look.isdecimal() else f"Data to {look}", words.recommendations[look].strip())
        for look in sorted(words.recommendations, key=look_order)
        if look.isdecimal() or cutoff is None or date.fromisoformat(look) <= cutoff
    )
    blocks = summary.blocks
    if rows:
        columns = Column("Look"), Column("Recommendation")
        blocks += (Table("The board's earlier recommendations", columns, rows),)
    return replace(summary, blocks=blocks, synopsis=(words.synopsis or "").strip())


@cache
def _setting() -> re.Pattern[str]:
    return re.compile("|".join(re.escape(f"'{key}'") for key in Plan._keys() if "." in key or "_" in key))


def _without_settings(section: Section) -> Section:
    """A sentence that names a setting tells the statistician what to do. The window and the terminal keep it."""

    def for_board(text: str) -> str:
        return " ".join(each for each in re.split(r"(?<=\.) (?=[A-Z])", text) if not _setting().search(each))

    def paragraphs(texts: Iterable[str]) -> tuple[str, ...]:
        return tuple(filter(None, map(for_board, texts)))

    def prose(block: Block) -> Block:
        """A table with no headings holds sentences, as the Summary's does."""
        if not isinstance(block, Table) or any(column.title for column in block.columns):
            return block
        rows = (
            tuple(for_board(cell) if isinstance(cell, str) else cell for cell in row) for row in block.rows
        )
        return replace(block, rows=tuple(rows))

    return replace(
        section,
        lead="\n".join(paragraphs(section.lead.split("\n"))),
        blocks=tuple(map(prose, section.blocks)),
        warnings=paragraphs(section.warnings),
        notes=paragraphs(section.notes),
    )
