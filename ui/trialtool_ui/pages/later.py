"""The page of what later follow-up should show."""

from trialtool_ui.pages.base import AnalysisPage
from trialtool_ui.pages.effect import add_imputation
from trialtool_ui.workspace import Workspace


class LaterPage(AnalysisPage):
    section_key = "later"
    invitation = "Run shows what later follow-up should show, and why that differs from the observed result."

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        options = self.options
        add_imputation(options)
        options.group("Sensitivity")
        options.choice(
            "imputation.tipping_point",
            "Tipping point",
            {
                None: "Do not look for it",
                "arm": "Vary the experimental arm",
                "control": "Vary the control arm",
            },
            "Multiplies the imputed hazard of death in one arm until a 95% limit of the imputed ratio reaches 1.",
        )
