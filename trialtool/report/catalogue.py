"""The sections of the board's reports, in order. A new one is a file of its own and a line here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from trialtool.report.content import Section
from trialtool.support.entries import Entry

if TYPE_CHECKING:
    from trialtool.blinding.presentation import Presentation
    from trialtool.results import Analysis


def _always(result: "Analysis") -> bool:
    return True


def _has_arms(result: "Analysis") -> bool:
    return bool(result.contrasts)


def _has_pfs(result: "Analysis") -> bool:
    return "pfs" in result.endpoints


def _is_monitored(result: "Analysis") -> bool:
    return result.monitoring is not None


@dataclass(frozen=True)
class SectionEntry(Entry[Callable[["Presentation"], Section]]):
    is_open: bool = False  # whether the open report has it too
    applies: Callable[["Analysis"], bool] = _always

    def build(self, shown: "Presentation") -> Section:
        from trialtool.report.wording import worded

        return worded(lambda: self.load()(shown), shown.result.plan.report, shown)


_HERE = "trialtool.report.sections"
SECTIONS = {
    "summary": SectionEntry("Summary", f"{_HERE}.summary:summary_section", is_open=True),
    "data": SectionEntry("Data", f"{_HERE}.data:data_section", is_open=True),
    "follow_up": SectionEntry("Follow-up", f"{_HERE}.follow_up:follow_up_section", is_open=True),
    "baseline": SectionEntry("Baseline", f"{_HERE}.baseline:baseline_section", is_open=True),
    "effect": SectionEntry("Treatment effect", f"{_HERE}.effect:effect_section"),
    "subgroups": SectionEntry("Subgroups", f"{_HERE}.subgroups:subgroups_section", applies=_has_arms),
    "pfs": SectionEntry("Progression-free survival", f"{_HERE}.pfs:pfs_section", applies=_has_pfs),
    "monitoring": SectionEntry(
        "Monitoring", f"{_HERE}.monitoring:monitoring_section", is_open=True, applies=_is_monitored
    ),
    "model": SectionEntry("Model", f"{_HERE}.model:model_section"),
    "methods": SectionEntry("Methods", f"{_HERE}.methods:methods_section", is_open=True),
    "audit": SectionEntry("Audit", f"{_HERE}.audit:audit_section", is_open=True),
}
