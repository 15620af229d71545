"""The page of progression-free survival."""

from trialtool_ui.options import covariates
from trialtool_ui.pages.base import AnalysisPage
from trialtool_ui.pages.effect import add_wording
from trialtool_ui.workspace import Workspace


class PfsPage(AnalysisPage):
    section_key = "pfs"
    invitation = "Run shows the time to relapse or death and, unless the arms are hidden, compares the arms."

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        options = self.options
        options.group("Comparison")
        options.ticks("strata", "Stratify by", covariates, "The same as for overall survival.")
        options.ticks(
            "report.subgroups",
            "Subgroups",
            covariates,
            when=lambda state: not state.blinded,
            usual=lambda state: state.plan.analysed_columns,
        )
        add_wording(options)
        options.group("More options", folded=True)
        options.ticks("adjust", "Adjust the Cox model for", covariates)
