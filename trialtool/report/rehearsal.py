"""Whether a stored result can be shown at all."""

from contextlib import suppress

from trialtool.blinding.presentation import present
from trialtool.report.catalogue import SECTIONS
from trialtool.results import Analysis
from trialtool.support.errors import TrialtoolError


def rehearse(result: Analysis) -> None:
    """Lays out each section, so that one whose numbers no longer fit together fails now, not on a page."""
    shown = present(result)
    for entry in SECTIONS.values():
        if entry.applies(result) and (entry.is_open or result.contrasts):
            with suppress(TrialtoolError):  # the page shows such a message itself
                entry.build(shown)
