import math
from dataclasses import replace
from datetime import date

import numpy as np
import pytest
from scipy.special import ndtr, ndtri

from trialtool import InputError, Plan, analyse, load
from trialtool.jobs import Job
from trialtool.project.looks import LookFile, amend_design, record_look, with_looks
from trialtool.simulation.generator import CONTRAST, CONTROL, date_after, simulate_trial
from trialtool.simulation.scenarios import scenario
from trialtool.trial.trial import Covariate

TRIAL = simulate_trial(scenario("thesis 2", patients=400), 3)


def plan_at(year, **monitoring):
    settings = {"target_deaths": 200, "forecast_draws": 100} | monitoring
    values = {"control": CONTROL, "cutoff": date_after(year), "imputation": {"methods": []}}
    return Plan.from_dict(values | {"model": {"baseline": "weibull"}, "monitoring": settings})


def monitored(plan, trial=TRIAL, comparison=0):
    return analyse(trial, plan).to_dict()["comparisons"][comparison]["monitoring"]


def obrien_fleming(fraction, alpha=0.025):
    return 2 * ndtr(ndtri(alpha / 2) / math.sqrt(fraction))


def test_colon_has_r_s_stratified_logrank_and_rpact_s_boundary(shared_data):
    """rpact 3.3.4: asOF at information 90, 169 and 300 of 300."""
    plan = {"control": "Obs", "arms": ["Lev+5FU"], "cutoff": date(1988, 10, 1), "strata": ["node4"]}
    plan |= {
        "imputation": {"methods": []},
        "monitoring": {"target_deaths": 300, "earlier_looks": [90], "comparisons": 1},
    }
    found = monitored(Plan.from_dict(plan), load(shared_data / "colon.csv"))
    assert found["z"] == pytest.approx(math.sqrt(4.9743933), abs=1e-6)
    assert found["information_fraction"] == 169 / 300
    assert [look["efficacy_boundary"] for look in found["looks"]] == pytest.approx(
        [3.92857, 2.76935, 1.97572], abs=1e-4
    )


def test_the_first_look_has_closed_forms():
    result = analyse(TRIAL, plan_at(5, design_hazard_ratio=0.7, harm_alpha=0.1)).to_dict()
    found, observed = result["comparisons"][0]["monitoring"], result["comparisons"][0]["observed"]
    t, z, last = result["deaths"] / 200, found["z"], found["looks"][-1]["efficacy_boundary"]
    boundary = -ndtri(obrien_fleming(t))
    assert found["efficacy_boundary"] == pytest.approx(boundary)
    assert found["harm_boundary"] == pytest.approx(ndtri(0.1 * math.log(1 + (math.e - 1) * t)))
    assert np.log(found["repeated_interval"]) == pytest.approx(
        observed["log_hr"] + boundary * observed["se"] * np.array([-1, 1])
    )
    for name, mean in {
        "design": -math.log(0.7) * math.sqrt(200 / 4),
        "trend": z / math.sqrt(t),
        "null": 0,
    }.items():
        expected = ndtr((z * math.sqrt(t) + mean * (1 - t) - last) / math.sqrt(1 - t))
        assert found["conditional_power"][name] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("changes", [{"target_deaths": 50}, {"final": True}])
def test_a_final_look_spends_all_the_alpha_over_or_under_the_target(changes):
    found = monitored(plan_at(5, **changes))
    assert found["efficacy_boundary"] == pytest.approx(1.959964)
    assert found["conditional_power"] is found["target_date"] is None


@pytest.mark.parametrize(
    ("death_hr", "changes", "verdict"),
    [
        (0.2, {}, "efficacy"),
        (4, {}, "continue"),
        (4, {"sides": 2}, "harm"),
        (4, {"futility_spending": "pocock", "design_hazard_ratio": 0.7}, "futility"),
    ],
)
def test_verdicts(death_hr, changes, verdict):
    trial = simulate_trial(scenario("thesis 2", patients=400, death_hr=death_hr))
    assert monitored(plan_at(5, **changes), trial)["verdict"] == verdict


def test_alpha_is_shared_among_arms_by_default_and_stays_so_when_one_is_dropped():
    trial = replace(TRIAL, arm=Covariate(np.arange(400.0) % 3, (CONTROL, "Low", "High")))
    first = analyse(trial, plan_at(4))
    for each in first.monitoring.progress.values():
        assert each.now.efficacy_boundary == pytest.approx(-ndtri(obrien_fleming(each.deaths / 200, 0.0125)))
    assert monitored(plan_at(4, multiplicity="none"), trial)["alpha"] == 0.025
    later = with_looks(plan_at(5).changed({"arms": ["Low"]}), record_look((), first))
    assert monitored(later, trial)["alpha"] == 0.0125


def test_a_recorded_look_is_frozen(tmp_path):
    first = analyse(TRIAL, plan_at(4, spending="pocock"))
    (tmp_path / "looks.toml").write_text(LookFile(looks=record_look((), first)).to_toml())
    looks, seen = LookFile.read(tmp_path / "looks.toml").looks, first.monitoring.progress[CONTRAST].now
    corrected = replace(TRIAL, died=TRIAL.died & (np.arange(400) % 10 > 0))

    changed = plan_at(6, target_deaths=250)
    later = monitored(with_looks(changed, amend_design(looks, changed, "Fewer deaths")), corrected)["looks"]
    assert (later[0]["deaths"], later[0]["z"]) == (seen.deaths, seen.z)
    assert later[0]["efficacy_boundary"] == seen.efficacy_boundary
    assert later[-1]["alpha_spent"] == pytest.approx(0.025)

    assert record_look(looks, analyse(TRIAL, with_looks(first.plan, looks))) == looks
    with pytest.raises(InputError, match="recorded already"):
        record_look(looks, analyse(corrected, with_looks(first.plan, looks)))
    before = plan_at(3, spending="pocock")
    assert monitored(with_looks(before, looks)) == monitored(before)  # nothing later reaches a result


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"earlier_looks": [190]}, "had 190 deaths"),
        ({"earlier_looks": [0.3]}, "earlier_looks"),
        ({"earlier_looks": [50, 40]}, "rising"),
        ({"futility_spending": "pocock"}, "design_hazard_ratio"),
        ({"spending_parameter": 2}, "Remove it"),
        ({"looks": [{"control": "X", "comparisons": [{"arm": "Y", "deaths": 5}]}]}, "another control"),
        ({"looks": [{"control": CONTROL, "comparisons": [{"arm": "Y", "deaths": 5}]}]}, "an arm that"),
    ],
)
def test_a_plan_that_cannot_be_right_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        analyse(TRIAL, plan_at(5, **changes))


def test_forecast_deaths_match_direct_integration_with_accrual_and_dropout():
    """With exponential deaths and dropout, and Poisson entry, the expected count has a closed form."""
    design = scenario("thesis 1", patients=6000, theta=0.001, death_shape=1, death_scale=5, relapse_rate=1e-9)
    plan = plan_at(
        3, target_deaths=2500, target_patients=9000, accrual_rate=1000, dropout_rate=0.1, forecast_draws=400
    )
    result = analyse(simulate_trial(design), plan)
    forecast, cohort = result.monitoring.progress[CONTRAST].forecast, result.cohort
    years = (forecast.days - forecast.days[0]) / 365.25
    gone = 1 - np.exp(-0.3 * years)
    expected = cohort.died.sum() + 0.2 / 0.3 * ((~cohort.died).sum() * gone + 1000 * (years - gone / 0.3))
    assert forecast.deaths[2] == pytest.approx(expected, rel=0.04)
    assert np.all((forecast.deaths[0] <= expected) & (expected <= forecast.deaths[4] + 1))
    wait = (forecast.dates[2] - cohort.cutoff).days / 365.25
    assert np.interp(wait, years, forecast.deaths[2]) == pytest.approx(2500, abs=5)


def test_without_relapses_the_predictive_probability_is_the_normal_one():
    """Spiegelhalter, Freedman and Blackburn (1986), with a flat prior."""
    design = scenario("thesis 2", theta=0.001, death_hr=0.85, relapse_rate=1e-9)
    found = monitored(plan_at(6, target_deaths=650, forecast_draws=2000), simulate_trial(design, 2))
    t, last = found["information_fraction"], found["looks"][-1]["efficacy_boundary"]
    expected = ndtr((found["z"] - last * math.sqrt(t)) / math.sqrt(1 - t))
    assert 0.1 < expected < 0.9
    assert found["conditional_power"]["averaged"] == pytest.approx(expected)
    assert found["predictive_probability"] == pytest.approx(expected, abs=0.06)


def test_dropout_is_estimated_and_an_unreachable_target_has_no_date():
    trial = simulate_trial(scenario("thesis 2", patients=3000, dropout=0.15))
    monitoring = analyse(trial, plan_at(6, target_deaths=2900)).monitoring
    assert monitoring.assumptions.dropout.value == pytest.approx(0.15, rel=0.1)
    assert set(monitoring.progress[CONTRAST].forecast.dates) == {None}


def test_threads_do_not_change_the_forecast():
    one, two = (analyse(TRIAL, plan_at(4, target_patients=400), Job(threads=n)).monitoring for n in (1, 2))
    assert one.progress[CONTRAST].forecast.final_z == two.progress[CONTRAST].forecast.final_z


def test_boundaries_stand_where_there_can_be_no_forecast():
    monitoring = analyse(
        replace(TRIAL, entry=None), plan_at(5, target_deaths=350).changed({"cutoff": None})
    ).monitoring
    assert "entry dates" in monitoring.forecast_problem
    assert monitoring.progress[CONTRAST].now.efficacy_boundary > 1.96


@pytest.mark.parametrize("deaths_since", [1, 2, 5])
def test_a_look_after_the_final_one_has_no_alpha(deaths_since):
    """1.99305 is rpact's last boundary for three equal looks; rounded up, it leaves a trace of alpha unspent."""
    final = int(analyse(TRIAL, plan_at(7)).cohort.died.sum()) - deaths_since
    entry = {"arm": "Treated", "deaths": final, "final": True, "z": 1.9, "efficacy_boundary": 1.9931}
    looks = [{"control": CONTROL, "comparisons": [entry]}]
    plan = plan_at(7, target_deaths=final, earlier_looks=[final // 3, 2 * final // 3], looks=looks)
    assert not analyse(TRIAL, plan).monitoring.progress[CONTRAST].now.can_stop


def test_dropouts_not_yet_noticed_are_not_followed_in_the_forecast():
    """Exponential deaths at 0.2 and dropout at 0.3: two fifths of those still followed are seen to die."""
    exponential = {"theta": 0.001, "death_shape": 1, "death_scale": 5, "relapse_rate": 1e-9}
    trial = simulate_trial(scenario("thesis 1", patients=8000, dropout=0.3, **exponential))
    result = analyse(trial, plan_at(5, target_deaths=7000, target_patients=8000))
    cohort, forecast = result.cohort, result.monitoring.progress[CONTRAST].forecast
    followed = (trial.entry + (trial.follow_up.astype(int) - 1) > np.datetime64(cohort.cutoff)).sum()
    years = (forecast.days[-1] - forecast.days[0]) / 365.25
    expected = followed * 0.4 * (1 - math.exp(-0.5 * years))
    assert forecast.deaths[2, -1] - cohort.died.sum() == pytest.approx(expected, rel=0.06)


def test_a_cutoff_later_than_the_data_does_not_move_the_forecast():
    trial = simulate_trial(scenario("thesis 2", patients=300, interim=3, final=3, accrual=3, dropout=0.05))
    fresh, old = (
        analyse(trial, plan_at(year, target_deaths=250, target_patients=600)).monitoring for year in (3, 4.5)
    )
    assert (old.assumptions.lost, old.assumptions.accrual) == (
        fresh.assumptions.lost,
        fresh.assumptions.accrual,
    )
    for first, second in zip(
        fresh.progress[CONTRAST].forecast.dates, old.progress[CONTRAST].forecast.dates, strict=True
    ):
        assert abs((first - second).days) <= 1


@pytest.mark.parametrize("delay", [0, 60, 183])
def test_survival_recorded_only_at_visits_gives_the_forecast_of_fresh_data(delay):
    """Visits are six-monthly. A death is known at the next one, or after `delay` days if that is sooner."""
    trial = simulate_trial(scenario("thesis 2", patients=8000))
    plan = plan_at(6, target_deaths=3600)
    cutoff = (np.datetime64(plan.cutoff) - trial.entry).astype(float) + 1
    visit = cutoff // 183 * 183
    died = trial.died & (trial.follow_up <= np.maximum(visit, cutoff - delay))
    seen = np.where(died, trial.follow_up, visit)
    known = trial.relapse_day <= seen[trial.relapse_patient]
    relapses = {"relapse_patient": trial.relapse_patient[known], "relapse_day": trial.relapse_day[known]}
    stale = replace(trial, died=died, follow_up=seen, **relapses)
    fresh, found = (analyse(each, plan).monitoring for each in (trial, stale))
    assert fresh.assumptions.reporting_delay is None
    if delay < 183:
        assert found.assumptions.reporting_delay * 365.25 == pytest.approx(delay, abs=31)
    gap = found.progress[CONTRAST].forecast.dates[2] - fresh.progress[CONTRAST].forecast.dates[2]
    assert abs(gap.days) < 30
