"""Medians, milestone rates and the test of proportional hazards, against R's survival (reference.R)."""

from dataclasses import astuple
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from trialtool import Plan, load
from trialtool.analysis import analyse_observed
from trialtool.survival.comparison import Comparer
from trialtool.survival.kaplan_meier import kaplan_meier
from trialtool.survival.milestones import Bounded, median, rate_at
from trialtool.survival.observed import observe
from trialtool.trial.arms import Contrast
from trialtool.trial.endpoints import Endpoint

CASES = list(pd.read_csv(Path(__file__).with_name("reference.csv")).itertuples())


def made_up(case):
    row, k = np.arange(1, case.n + 1), case.k
    time = (1 + row * (7 + k) % 23 + row % 2 * (row % 5)).astype(float)
    return time, (row * 5 + k) % 11 >= k % 7, row % 2, row // 3 % 3, 40 + row * 11 % 37 + 5 * (row % 2)


def trend_p(time, died, arm, strata=None, adjustment=None):
    observed = observe(Comparer(("A", "B"), arm, strata, adjustment), Endpoint("death", time, died), 1)
    trend = observed.trend[Contrast("B", "A")]
    return trend.p if trend else np.nan


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.n}-{case.k}")
def test_equals_r(case):
    time, died, arm, site, age = made_up(case)
    curve = kaplan_meier(time, died)
    ours = np.array([*astuple(median(curve)), *astuple(rate_at(curve, 9, time.max()))], float)
    theirs = [case.median, case.lower, case.upper, case.rate, case.rate_lower, case.rate_upper]
    assert ours == pytest.approx(theirs, nan_ok=True)
    assert trend_p(time, died, arm) == pytest.approx(case.plain, abs=1e-6, nan_ok=True)
    if case.n > 16:
        assert trend_p(time, died, arm, site, (age[None] - 60) / 10) == pytest.approx(case.adjusted, abs=1e-6)


def test_a_term_that_the_strata_absorb_changes_nothing():
    time, died, arm, site, _ = made_up(CASES[-1])
    assert trend_p(time, died, arm, site, site[None] - 1.0) == pytest.approx(trend_p(time, died, arm, site))


def test_a_rate_past_follow_up_is_unknown_unless_everyone_has_died():
    time = np.array([1.0, 2, 3, 4])
    assert rate_at(kaplan_meier(time, time < 4), 5, 4) == Bounded(None)
    assert rate_at(kaplan_meier(time, time < 4), 4, 4).estimate == pytest.approx(0.25)
    assert rate_at(kaplan_meier(time, time < 5), 5, 4) == Bounded(0)
    assert median(kaplan_meier(time, time < 3)).estimate == 2  # it ends at a half


def test_the_oncology_trial_matches_r(shared_data):
    trial = load(shared_data / "oncology" / "adsl.xpt", shared_data / "oncology" / "adtte.xpt")
    plan = Plan.from_dict({"control": "Placebo + chemo", "milestones": [1]})
    control, treated = analyse_observed(trial, plan).to_dict()["arms"]
    curves = control["pfs"], treated["pfs"], control, treated
    days = [[years and round(365.25 * years, 6) for years in each["median"].values()] for each in curves]
    assert days == [[224, 168, 224], [336, 280, 392], [555, 445, 657], [736, 620, None]]
    rates = [each["milestones"][0] for each in curves]
    assert [rate["estimate"] for rate in rates] == pytest.approx(
        [0.31751, 0.48164, 0.66246, 0.74396], abs=5e-6
    )
    assert (rates[2]["lower"], rates[2]["upper"]) == pytest.approx((0.58624, 0.72794), abs=5e-6)
