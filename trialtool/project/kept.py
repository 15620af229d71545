"""The results of prognosis, replay and simulation, each with what it was asked for. This module loads numba."""

from dataclasses import dataclass

from trialtool.plan import Plan
from trialtool.prognosis.study import PrognosticStudy
from trialtool.prognosis.validation import Validation
from trialtool.project.forms import CharterForm, ReplayForm, SimulationForm
from trialtool.replay import Replay
from trialtool.results import Analysis
from trialtool.simulation.charter.result import CharterResult
from trialtool.simulation.performance import StudyResult


@dataclass(frozen=True, eq=False)
class KeptPrognosis:
    plan: Plan  # the trial's own: that of a pooled study is blinded
    study: PrognosticStudy
    model_path: str = ""  # of the saved model that was applied, if one was
    validation: Validation | None = None
    problem: str = ""  # why there is no validation


@dataclass(frozen=True, eq=False)
class KeptReplay:
    plan: Plan
    varied: tuple[str, ...]  # the keys of `plan` that were set for this study alone
    form: ReplayForm
    result: Replay


@dataclass(frozen=True, eq=False)
class KeptSimulation:
    plan: Plan
    varied: tuple[str, ...]
    form: SimulationForm
    result: StudyResult


@dataclass(frozen=True, eq=False)
class KeptCharter:
    plan: Plan
    varied: tuple[str, ...]
    form: CharterForm
    result: CharterResult


KeptStudy = KeptReplay | KeptSimulation | KeptCharter

# What each of a project's results is read as.
RESULT_TYPES: dict[str, type] = {
    "result": Analysis,
    "blinded_result": Analysis,
    "prognosis": KeptPrognosis,
    "pooled_prognosis": KeptPrognosis,
    "replay": KeptReplay,
    "simulation": KeptSimulation,
    "charter": KeptCharter,
}
