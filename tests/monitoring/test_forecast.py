"""The forecast's goals, and what it gives where a model or a setting is lacking."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest

from trialtool import Plan, analyse
from trialtool.analysis import comparer_for, cut_for
from trialtool.models.frailty.outcome import FrailtyModel
from trialtool.monitoring.assessments import Assessments
from trialtool.monitoring.assumptions import Rate
from trialtool.simulation.generator import CONTRAST, CONTROL, date_after, simulate_trial
from trialtool.simulation.scenarios import scenario
from trialtool.support.errors import ModelError
from trialtool.trial.cut import cut
from trialtool.trial.durations import years_to_cutoff
from trialtool.trial.endpoints import PFS, SURVIVAL, overall_survival, progression_free_survival
from trialtool.trial.trial import GivenEndpoint, Trial

TRIAL = simulate_trial(scenario("cancer benefit", patients=1500, accrual=4), 1)
MONITORING = {"target_deaths": 600, "target_patients": 1500, "forecast_draws": 200}
PLAN = Plan.from_dict(
    {"control": CONTROL, "cutoff": date_after(3.5), "imputation": {"methods": []}, "monitoring": MONITORING}
)


@pytest.mark.parametrize("model", [{"kind": "illness-death"}, {"baseline": "weibull"}])
def test_each_endpoint_s_date_and_ratio_are_near_what_the_simulated_trial_went_on_to_show(model):
    plan, then = PLAN.changed({"model": model}), date_after(5)
    later = cut_for(TRIAL, plan.changed({"cutoff": then}))
    truths = {SURVIVAL: overall_survival(later), PFS: progression_free_survival(later)}
    deaths, events = (int(each.event.sum()) for each in truths.values())
    targets = {"target_deaths": deaths, "later_looks": [deaths - 50], "pfs": {"target_events": events}}
    monitoring = analyse(TRIAL, plan.changed({"monitoring": MONITORING | targets})).monitoring
    found = [monitoring.endpoints[key][CONTRAST].forecast for key in truths]
    sooner = monitoring.by_contrast[CONTRAST].next_forecast
    for each, truth in zip(found, truths.values(), strict=True):
        assert abs(each.dates[2] - then) < timedelta(100)
        log_hr = comparer_for(later, plan).pair(CONTRAST).log_hr(truth)
        assert abs(each.final_log_hr.mean() - log_hr.value) < 3 * each.final_log_hr.std()
        assert np.median(each.final_se) == pytest.approx(log_hr.se, rel=0.05)
        assert each.reversed().final_hazard_ratio == pytest.approx(
            1 / np.array(each.final_hazard_ratio[::-1])
        )
    assert sooner.dates[2] < found[0].dates[2] and (sooner.success, sooner.final_hazard_ratio) == (None, ())


def test_while_patients_still_enter_it_asks_how_many_and_gives_no_date():
    result = analyse(TRIAL, PLAN.changed({"monitoring.target_patients": None}))
    assert result.to_dict()["comparisons"][0]["monitoring"]["target_date"] is None
    assert "'monitoring.target_patients'" in result.monitoring.forecast_problem


def test_relapses_dated_at_scans_get_a_forecast():
    at_scans = np.ceil(TRIAL.relapse_day / 90) * 90
    seen = at_scans < TRIAL.follow_up[TRIAL.relapse_patient]
    trial = replace(TRIAL, relapse_patient=TRIAL.relapse_patient[seen], relapse_day=at_scans[seen])
    plan = PLAN.changed({"model.relapses": "first"})
    exact, scanned = (analyse(each, plan).monitoring.progress[CONTRAST].forecast for each in (TRIAL, trial))
    assert exact.dates[0] < scanned.dates[2] < exact.dates[-1]


def test_where_the_frailty_model_fails_the_illness_death_model_forecasts(monkeypatch):
    def refuse(*given):
        raise ModelError("It did not converge.")

    monkeypatch.setattr(FrailtyModel, "fit", refuse)
    result = analyse(TRIAL, PLAN)
    assert (result.model_kind, result.forecast_kind) == ("frailty", "illness-death")
    assert result.to_dict()["comparisons"][0]["monitoring"]["final_hazard_ratio"]["50%"] > 0


def test_patients_who_are_no_longer_assessed_add_no_pfs_events():
    """The sponsor censors each where their scans stop, at 0.4 a year. Survival is still followed."""
    pfs = progression_free_survival(whole := cut(TRIAL))
    day, event = np.empty(1500), np.empty(1500, bool)
    rows = [list(TRIAL.ids).index(each) for each in whole.ids]
    day[rows], event[rows] = np.round(pfs.time * 365.25), pfs.event
    stop = np.ceil(np.random.default_rng(1).exponential(365.25 / 0.4, 1500))
    seen = TRIAL.relapse_day <= stop[TRIAL.relapse_patient]
    trial = replace(
        TRIAL,
        relapse_patient=TRIAL.relapse_patient[seen],
        relapse_day=TRIAL.relapse_day[seen],
        relapse_follow_up=np.minimum(stop, TRIAL.follow_up),
        given_pfs=GivenEndpoint(np.minimum(day, stop), event & (day <= stop)),
    )
    then = date_after(5)
    target = int(progression_free_survival(cut(trial, then)).event.sum())
    changes = {"monitoring.pfs.target_events": target, "model.kind": "illness-death"}
    found = analyse(trial, PLAN.changed(changes)).monitoring.pfs_by_contrast[CONTRAST]
    assert found.forecast.dates[0] < then < found.forecast.dates[-1]
    assert found.forecast.deaths[2, 0] < 1.02 * found.deaths


def test_a_relapse_is_forecast_at_the_next_scan():
    """Scans are 8 weeks apart, so almost no relapse since the last one can have been found by the cut-off."""
    scans = np.ceil(TRIAL.relapse_day / 56) * 56
    to_cutoff = (np.datetime64(PLAN.cutoff) - TRIAL.entry).astype(float) + 1
    last_scan = np.maximum(np.minimum(TRIAL.follow_up, to_cutoff) // 56 * 56, 1)
    seen = scans <= last_scan[TRIAL.relapse_patient]
    trial = replace(
        TRIAL,
        relapse_patient=TRIAL.relapse_patient[seen],
        relapse_day=scans[seen],
        relapse_follow_up=last_scan,
    )
    changes = {"monitoring.pfs.target_events": 900, "model.kind": "illness-death"}
    found = analyse(trial, PLAN.changed(changes)).monitoring.pfs_by_contrast[CONTRAST]
    assert found.forecast.deaths[2, 0] <= found.deaths + 2


@pytest.mark.parametrize("is_cut_back", [False, True])
def test_the_pfs_date_is_right_for_a_large_trial_whose_scans_stop(is_cut_back):
    """Against the trial's own later course. Many have stopped too lately to be overdue."""
    random, patients = np.random.default_rng(1), 12_000
    entry = np.datetime64("2020-01-01") + random.integers(730, size=patients)
    interval = random.integers(51, 62, patients)
    found = np.ceil(random.exponential(300, patients) / interval) * interval
    stop = random.exponential(2000, patients)
    death = found + np.ceil(random.exponential(400, patients))

    def delivered(cutoff):
        limit = (np.datetime64(cutoff) - entry).astype(float) + 1
        assessed = np.maximum(np.minimum(limit, stop) // interval * interval, 1)
        relapsed = found <= assessed
        return Trial(
            name="Simulated",
            ids=np.arange(patients).astype(str).astype(object),
            arm=None,
            entry=entry,
            follow_up=np.minimum(death, limit),
            died=death <= limit,
            relapse_patient=np.flatnonzero(relapsed),
            relapse_day=found[relapsed],
            relapse_follow_up=np.minimum(found, assessed),
            given_pfs=GivenEndpoint(np.minimum(found, assessed), relapsed),
        )

    cutoff, then = date(2021, 12, 31), date(2022, 9, 30)
    target = int(delivered(then).given_pfs.event.sum())
    monitoring = {"target_deaths": 1, "target_patients": patients, "forecast_draws": 100}
    plan = Plan.from_dict({"cutoff": cutoff, "monitoring": monitoring | {"pfs": {"target_events": target}}})
    result = analyse(delivered("2030-01-01" if is_cut_back else cutoff), plan)
    assert abs(result.monitoring.pfs_pooled.forecast.dates[2] - then) < timedelta(21)


def test_scans_far_apart_have_not_stopped_and_a_dropout_is_not_counted_twice():
    """Scans are 300 days apart. They stop at 0.04 a year, beside a dropout of 0.04 a year. One patient relapses."""
    random, patients, cutoff = np.random.default_rng(1), 20_000, date(2030, 1, 1)
    watched = random.integers(1200, 2400, patients)
    leaves, stops = np.ceil(random.exponential(365.25 / 0.04, (2, patients)))
    seen = np.minimum(watched, leaves)
    assessed = np.maximum(np.minimum(seen, stops) // 300 * 300, 1)
    trial = Trial(
        name="Simulated",
        ids=np.arange(patients).astype(str).astype(object),
        arm=None,
        entry=np.datetime64(cutoff) - (watched - 1),
        follow_up=seen,
        died=np.zeros(patients, bool),
        relapse_patient=np.array([0]),
        relapse_day=assessed[:1],
        relapse_follow_up=assessed,
    )
    cohort = cut(trial, cutoff)
    found, with_dropouts = (
        Assessments.of(cohort, years_to_cutoff(cohort), Rate(dropout), PLAN.monitoring)
        for dropout in (0.04, 0)
    )
    assert found.stopping.value == pytest.approx(with_dropouts.stopping.value - 0.04)
    still_assessed = (np.minimum(leaves, stops) >= watched).sum()
    assert found.going_on.sum() == pytest.approx(still_assessed, rel=0.1)


def test_the_other_reading_s_chance_is_of_the_alpha_that_it_would_hold():
    """PFS crosses, and passes its alpha on, only with the treated arm as the experimental one."""
    pfs = {"target_events": 900, "share": 0.999, "spending": "pocock"}
    changes = {"cutoff": date_after(5), "monitoring.pfs": pfs, "model.kind": "illness-death"}
    direct, turned = (
        analyse(TRIAL, PLAN.changed(changes | {"control": control})).monitoring.by_contrast[contrast]
        for control, contrast in ((CONTROL, CONTRAST), (CONTRAST.arm, CONTRAST.reversed()))
    )
    assert direct.now.efficacy_boundary < turned.now.efficacy_boundary - 2
    assert turned.forecast.success_reversed == pytest.approx(direct.forecast.success, abs=0.1)
