"""The replays and the blinded run are made once, and again only where a setting could change them."""

import gc
import weakref
from dataclasses import replace
from datetime import date

import pytest

from trialtool import Plan, analyse, load
from trialtool.blinding.pooled import blinded
from trialtool.report.runs import blinded_run, replay_to_report
from trialtool_resources import EXAMPLE_PLAN, EXAMPLE_TRIAL

PLAN = Plan.read(EXAMPLE_PLAN).changed({"imputation.m": 3, "monitoring.forecast_draws": 100})
WORDS = {"report.title": "Another title", "report.open.synopsis": "Accrual is complete."}


@pytest.fixture
def trial():
    return load(EXAMPLE_TRIAL)


def replayed(trial, changes):
    return replay_to_report(trial, analyse(trial, PLAN.changed(changes)))


def test_a_replay_outlasts_new_words_and_boundaries_but_not_a_new_seed_or_new_data(trial):
    first = replayed(trial, {})
    assert replayed(trial, WORDS | {"monitoring.target_deaths": 300}) is first
    assert replayed(replace(trial), {}) is not first
    assert replayed(trial, {"seed": 5}).looks[0].result.plan.seed == 5
    assert replayed(trial, {"seed": 5, "report.sections": ["effect"]}) is None


def test_a_blinded_run_takes_the_new_words_and_is_made_again_for_a_new_target(trial):
    first = blinded_run(trial, PLAN)
    plan = PLAN.changed(WORDS | {"safety.threshold": 0.2})
    reworded = blinded_run(trial, plan)
    assert reworded.monitoring is first.monitoring and reworded.plan == blinded(trial, plan)[1]
    assert blinded_run(trial, PLAN.changed({"monitoring.target_deaths": 300})).monitoring.pooled.target == 300


def test_both_are_made_again_for_a_new_cut_off(trial):
    for cutoff in (date(2025, 6, 30), date(2024, 6, 30)):
        assert replayed(trial, {"cutoff": cutoff}).until == cutoff
        assert blinded_run(trial, PLAN.changed({"cutoff": cutoff})).cohort.cutoff == cutoff


def test_neither_keeps_a_closed_trial_s_patients_in_memory():
    trial = load(EXAMPLE_TRIAL)
    kept = [weakref.ref(replayed(trial, {})), weakref.ref(blinded_run(trial, PLAN).cohort)]
    assert all(each() is not None for each in kept)
    del trial
    gc.collect()
    assert all(each() is None for each in kept)
