"""The Treatment effect page: the comparison with and without imputed deaths."""

from trialtool.registry import METHODS
from trialtool_ui.options import Options, covariates
from trialtool_ui.pages.base import AnalysisPage
from trialtool_ui.workspace import Workspace

_VARIANCES = {"rubin": "Rubin's rules", "bootstrap": "Bootstrap (slower)"}


def add_methods(options: Options) -> None:
    options.ticks(
        "imputation.methods",
        "Methods",
        {name: entry.title for name, entry in METHODS.items()},
        "With none ticked, only observed deaths are analysed.",
    )
    options.choice(
        "imputation.variance",
        "Variance",
        _VARIANCES,
        "Rubin's rules are a little conservative here. The bootstrap recovers that precision.",
    )


def add_imputation(options: Options) -> None:
    options.group("Imputation")
    add_methods(options)
    options.time_entry(
        "imputation.horizon",
        "Horizon (years from entry)",
        "Longest follow-up",
        "Each living patient is followed by imputation to this time.",
    )


def add_wording(options: Options) -> None:
    options.group("On pages and reports")
    options.choice("report.time_unit", "Show times in", {"years": "Years", "months": "Months"})
    options.time_entry(
        "milestones",
        "Rates at (years)",
        "Automatic",
        "The times at which to give the rate of survival. By default: 6 months, and 1, 2, 3, 5 and 10 years.",
        several=True,
    )
    options.entry(
        "report.relapse_word", "Word for a relapse", "relapse", "Such as progression or recurrence."
    )
    options.entry(
        "report.relapse_plural",
        "Its plural",
        "The word and an s",
        when=lambda state: state.plan.report.relapse_word is not None,
    )


class EffectPage(AnalysisPage):
    section_key = "effect"
    invitation = "Run shows survival and, unless the arms are hidden, compares each with the control."

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        options = self.options
        add_imputation(options)

        options.group("Comparison")
        options.ticks("strata", "Stratify by", covariates, "For the Cox model and the log-rank test.")
        options.time_entry(
            "rmst_time", "RMST up to (years)", "Automatic", "The end of the restricted mean survival time."
        )

        add_wording(options)

        options.group("Augmented log-rank test", when=lambda state: not state.blinded)
        options.ticks(
            "test.covariates",
            "Covariates",
            covariates,
            "Those that predict death make the test more precise. Choose them before you see the results.",
            usual=lambda state: state.plan.model.covariates,
        )
        options.tick("test.relapses", "Use the relapses too")
        options.choice(
            "test.formal",
            "The formal test",
            {"logrank": "Log-rank", "augmented": "Augmented"},
            "As the charter says. The first recorded look fixes it, with its covariates.",
        )

        options.group("More options", folded=True)
        options.ticks("adjust", "Adjust the Cox model for", covariates)
        options.entry(
            "imputation.m",
            "Imputations (M)",
            "Automatic",
            "Automatic: 200, raised until the Monte Carlo error is under 5% of the standard error.",
        )
        options.tick(
            "imputation.refits",
            "Refit for each imputation",
            "Slower. Each data set takes its parameters from a bootstrap sample, never from a quicker stand-in.",
            when=lambda state: bool(state.plan.imputation.methods),
        )
        options.entry(
            "imputation.bootstraps",
            "Bootstrap samples (B)",
            when=lambda state: (
                state.plan.imputation.variance == "bootstrap" or "mean" in state.plan.imputation.methods
            ),
        )
        options.entry(
            "imputation.neighbours",
            "Neighbours (K)",
            when=lambda state: "neighbours" in state.plan.imputation.methods,
        )
        options.entry("seed", "Random seed", tip="The same seed gives the same numbers.")
        options.choice(
            "preset",
            "Defaults",
            {None: "Recommended", "published": "As published (2014)"},
            "The published choices are for comparison with the thesis. They can be biased.",
        )
