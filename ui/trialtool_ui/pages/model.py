"""The Model page: the joint model of relapses and death."""

from trialtool.registry import MODELS
from trialtool_ui.options import covariates
from trialtool_ui.pages.base import AnalysisPage
from trialtool_ui.state import State
from trialtool_ui.workspace import Workspace


def _kinds(state: State) -> dict[str | None, str]:
    """Setting an option of the frailty model chooses it, so the automatic choice says when that has happened."""
    implied = state.plan.changed({"model.kind": None}).with_preset().model.chosen_kind
    automatic = f"{MODELS[implied].title}, by the options" if implied else "Automatic"
    return {None: automatic, **{kind: entry.title for kind, entry in MODELS.items()}}


def _splines(state: State) -> bool:
    return state.plan.model.baseline == "splines"


class ModelPage(AnalysisPage):
    section_key = "model"
    invitation = "Run fits the joint model of relapses and death, and checks it against the data."

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        options = self.options
        options.group("Joint model")
        options.choice(
            "model.kind",
            "Model",
            _kinds,
            "Automatic: the joint frailty model where relapses recur, and otherwise the illness-death model.",
        )
        options.ticks(
            "model.covariates",
            "Prognostic factors",
            covariates,
            "They enter every part of the model. The arm and any strata are always in it.",
        )
        options.choice(
            "model.relapses",
            "Relapses recorded",
            {None: "Judge from the data", "first": "The first only", "all": "All of them"},
            "Where only the first is recorded, a patient leaves the relapse risk set at that relapse.",
        )

        options.group("Frailty model", folded=True)
        options.choice("model.baseline", "Baseline hazards", {"splines": "Splines", "weibull": "Weibull"})
        options.tick(
            "model.relapse_effect",
            "Relapse effect on death",
            "Lets the hazard of death change at a patient's first relapse.",
        )
        options.entry(
            "model.knots", "Knots", tip="Equally spaced from 0 to the longest follow-up.", when=_splines
        )
        options.entry(
            "model.kappa",
            "Kappa: relapse, death",
            "Automatic",
            "Two penalties on roughness, with time in years, such as 0.001, 0.1.",
            several=True,
            when=_splines,
        )
        options.choice("model.frailty", "Frailty", {"gamma": "Gamma", "lognormal": "Log-normal"})
        options.choice(
            "model.time_scale",
            "Time scale for relapses",
            {"calendar": "Since entry", "gap": "Since the last relapse"},
        )
        options.choice(
            "model.standard_errors", "Standard errors", {"hessian": "Inverse Hessian", "sandwich": "Sandwich"}
        )
        options.tick(
            "model.prior", "Weak priors", "They keep theta and alpha finite when the data say little."
        )
        options.tick(
            "model.relapse_effect_by_arm",
            "Relapse effect by arm",
            "For a trial whose arms record relapses differently.",
            when=lambda state: state.plan.with_preset().model.relapse_effect and not state.blinded,
        )
