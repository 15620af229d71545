"""One analysis as sections, with its arms named, coded or, for a blinded run, absent."""

from collections.abc import Callable
from dataclasses import replace

from trialtool.blinding.codes import ArmCodes
from trialtool.blinding.presentation import coded, giveaways
from trialtool.report.content import Section
from trialtool.report.sections.audit import audit_section
from trialtool.report.sections.baseline import baseline_section
from trialtool.report.sections.data import data_section
from trialtool.report.sections.effect import effect_section
from trialtool.report.sections.follow_up import follow_up_section
from trialtool.report.sections.methods import methods_section
from trialtool.report.sections.model import model_section
from trialtool.report.sections.monitoring import monitoring_section
from trialtool.report.sections.phrases import against
from trialtool.report.sections.subgroups import subgroups_section
from trialtool.report.sections.summary import summary_section
from trialtool.results import Analysis
from trialtool.trial.cut import POOLED_ARM

TITLES = (
    "Summary", "Data", "Follow-up", "Baseline", "Treatment effect", "Subgroups", "Monitoring", "Model", "Methods",
    "Audit",
)  # fmt: skip


class View:
    """With `codes` the arms are letters, and `result` is the analysis relabelled."""

    def __init__(self, result: Analysis, codes: ArmCodes | None = None) -> None:
        if result.plan.report.title:
            result = replace(result, trial_name=result.plan.report.title)
        self.codes = codes if result.observed else None
        self.result = coded(result, self.codes) if self.codes else result

    def section(self, title: str) -> Section:
        """`title` is one of TITLES."""
        result, cohort, plan = self.result, self.result.cohort, self.result.plan
        roles_hidden = self.codes is not None and len(cohort.arms) == 2
        labels = [against(cohort.arms, index) for index in range(len(result.observed))] or [POOLED_ARM]
        if roles_hidden:
            labels = ["The experimental arm against control"]
        builders: dict[str, Callable[[], Section]] = {
            "Summary": lambda: summary_section(result, labels, roles_hidden),
            "Data": lambda: data_section(cohort, result.file_notes + result.notes),
            "Follow-up": lambda: follow_up_section(cohort),
            "Baseline": lambda: baseline_section(cohort, plan),
            "Treatment effect": lambda: effect_section(result),
            "Subgroups": lambda: subgroups_section(cohort, plan),
            "Monitoring": lambda: monitoring_section(result.monitoring, cohort, labels),
            "Model": lambda: model_section(result),
            "Methods": lambda: methods_section(result),
            "Audit": lambda: audit_section(result, self.codes),
        }
        section = builders[title]()
        if self.codes and (title == "Summary" or (title == "Monitoring" and result.monitoring)):
            return replace(section, warnings=section.warnings + giveaways(result))
        return section
