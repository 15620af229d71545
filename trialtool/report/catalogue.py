"""The sections of the board's reports, in order. A new one is a file of its own and a line here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from trialtool.report.content import Section
from trialtool.settings.report import ReportSettings
from trialtool.support.entries import Entry
from trialtool.support.errors import InputError

if TYPE_CHECKING:
    from trialtool.blinding.presentation import Presentation
    from trialtool.results import Analysis


def _always(result: "Analysis") -> bool:
    return True


def _has_arms(result: "Analysis") -> bool:
    return bool(result.contrasts)


def _has_pfs(result: "Analysis") -> bool:
    return "pfs" in result.endpoints


def _is_imputed(result: "Analysis") -> bool:
    return bool(result.imputations)


def _is_monitored(result: "Analysis") -> bool:
    return result.monitoring is not None


def _has_events(result: "Analysis") -> bool:
    return result.safety is not None and result.safety.events is not None


def _has_listings(result: "Analysis") -> bool:
    has_causes = result.safety is not None and result.safety.death_cause is not None
    return _has_arms(result) and (_has_events(result) or has_causes)


def _has_conduct(result: "Analysis") -> bool:
    return result.has_conduct


@dataclass(frozen=True)
class SectionEntry(Entry[Callable[["Presentation"], Section]]):
    is_open: bool = False  # whether the open report has it too
    applies: Callable[["Analysis"], bool] = _always
    is_verbatim: bool = False  # it quotes the inputs, and takes neither the plan's unit nor its words
    is_appendix: bool = False  # of the PDF, and among the workbook's last sheets

    def build(self, shown: "Presentation") -> Section:
        from trialtool.report.wording import worded

        if self.is_verbatim:
            return self.load()(shown)
        return worded(lambda: self.load()(shown), shown.result.plan.report, shown)


_HERE = "trialtool.report.sections"
SUMMARY, LATER = "summary", "later"
SECTIONS = {
    SUMMARY: SectionEntry("Summary", f"{_HERE}.summary:summary_section", is_open=True),
    "data": SectionEntry("Data", f"{_HERE}.data:data_section", is_open=True),
    "follow_up": SectionEntry("Follow-up", f"{_HERE}.follow_up:follow_up_section", is_open=True),
    "conduct": SectionEntry(
        "Conduct", f"{_HERE}.conduct:conduct_section", is_open=True, applies=_has_conduct
    ),
    "baseline": SectionEntry("Baseline", f"{_HERE}.baseline:baseline_section", is_open=True),
    "effect": SectionEntry("Treatment effect", f"{_HERE}.effect:effect_section"),
    "subgroups": SectionEntry("Subgroups", f"{_HERE}.subgroups:subgroups_section", applies=_has_arms),
    "pfs": SectionEntry("Progression-free survival", f"{_HERE}.pfs:pfs_section", applies=_has_pfs),
    "monitoring": SectionEntry(
        "Monitoring", f"{_HERE}.monitoring:monitoring_section", is_open=True, applies=_is_monitored
    ),
    "safety": SectionEntry("Safety", f"{_HERE}.safety:safety_section", is_open=True, applies=_has_events),
    LATER: SectionEntry("Later follow-up", f"{_HERE}.later:later_section", applies=_is_imputed),
    "listings": SectionEntry(
        "Listings", f"{_HERE}.listings:listings_section", applies=_has_listings, is_appendix=True
    ),
    "all_events": SectionEntry(
        "All adverse events",
        f"{_HERE}.safety:appendix_section",
        is_open=True,
        applies=_has_events,
        is_appendix=True,
    ),
    "model": SectionEntry("Model", f"{_HERE}.model:model_section", is_appendix=True),
    "methods": SectionEntry("Methods", f"{_HERE}.methods:methods_section", is_open=True, is_appendix=True),
    "audit": SectionEntry(
        "Audit", f"{_HERE}.audit:audit_section", is_open=True, is_verbatim=True, is_appendix=True
    ),
}


def chosen_sections(settings: ReportSettings) -> list[str]:
    """In the catalogue's order. The Summary, which announces a crossed boundary, is never left out."""
    named = {
        "report.sections": settings.sections or (),
        "report.open.comments": settings.open.comments,
        "report.closed.comments": settings.closed.comments,
    }
    for setting, keys in named.items():
        if unknown := [key for key in keys if key not in SECTIONS]:
            raise InputError(
                f"The setting '{setting}' names '{unknown[0]}', which is not a section. Choose from: "
                f"{', '.join(SECTIONS)}."
            )
    return [key for key in SECTIONS if is_chosen(key, settings)]


def is_chosen(key: str, settings: ReportSettings) -> bool:
    """Ask before a sentence points to another section, or leaves something to it."""
    return key == SUMMARY or settings.sections is None or key in settings.sections
