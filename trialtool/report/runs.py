"""The analyses that the reports need besides the main one: the replays, and the blinded run.

Each takes as long as the main one, or longer. So the latest is kept for as long as its trial lives, and serves the
preview, every file that is saved, and any change of wording.
"""

from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

from trialtool.analysis import analyse
from trialtool.blinding.pooled import blinded
from trialtool.job_inputs import ANALYSIS, REPLAY
from trialtool.jobs import Job
from trialtool.plan import Plan
from trialtool.replay import Replay, dates_of_deaths, replay
from trialtool.report.catalogue import LATER, is_chosen
from trialtool.results import Analysis
from trialtool.support.errors import InputError
from trialtool.trial.trial import Trial

_SHARES_OF_DEATHS = 0.3, 0.5, 0.7
# Each with the settings that decided it.
_replays: WeakKeyDictionary[Trial, tuple[dict[str, Any], Replay]] = WeakKeyDictionary()
_blinded_runs: WeakKeyDictionary[Trial, tuple[dict[str, Any], Analysis]] = WeakKeyDictionary()


def replay_to_report(trial: Trial, result: Analysis, job: Job | None = None) -> Replay | None:
    """Of the result's main method, at a few cut-offs. None if the report would not show it, or it cannot be made."""
    imputation, cohort = result.main_imputation, result.cohort
    if imputation is None or cohort.entry is None or not is_chosen(LATER, result.plan.report):
        return None
    plan = result.plan.changed({"imputation.methods": [imputation.method], "report": None})
    inputs, kept = REPLAY.of(plan), _replays.get(trial)
    if kept is None or kept[0] != inputs:
        try:
            kept = _replays[trial] = (
                inputs,
                replay(trial, plan, dates_of_deaths(cohort, _SHARES_OF_DEATHS), job),
            )
        except InputError:  # as where an arm had not opened by then
            return None
    return kept[1]


def blinded_run(trial: Trial, plan: Plan, job: Job | None = None) -> Analysis:
    """It is never given the arms or the closed report's words."""
    pooled_trial, pooled_plan = blinded(trial, plan)
    inputs, kept = ANALYSIS.of(plan), _blinded_runs.get(trial)
    if kept is None or kept[0] != inputs:
        kept = _blinded_runs[trial] = inputs, analyse(pooled_trial, pooled_plan, job)
    return replace(kept[1], plan=pooled_plan)
