"""Imputation makes no information out of nothing.

Where hazards are constant and relapses say nothing about death, the log hazard ratio's standard error is
sqrt(1/d0 + 1/d1) in closed form, from each arm's observed deaths. Imputing must leave it there. Imputing at fixed
parameters counts imputed deaths as if they had been seen, and gives too small an error.
"""

import math

import pytest

import trialtool


@pytest.mark.parametrize(
    "settings",
    [
        {"imputation": {"m": 200}},
        {"imputation": {"m": 200, "variance": "bootstrap", "bootstraps": 200}},
        {"imputation": {"m": 200}, "preset": "published"},
    ],
    ids=["refits", "bootstrap variance", "normal draws"],
)
def test_the_standard_error_is_that_of_the_observed_deaths(constant_hazards, settings):
    table = constant_hazards({"Placebo": 0.2, "Drug": 0.2}, 800)
    plan = trialtool.Plan.from_dict({"control": "Placebo", "model": {"baseline": "weibull"}} | settings)
    result = trialtool.analyse(trialtool.load(table), plan).to_dict()
    imputed = result["comparisons"][0]["imputed"]["parametric"]
    deaths = table.groupby("arm").died.sum()
    assert imputed["deaths"] > 2.5 * deaths.sum()
    # 200 draws leave up to 5% of Monte Carlo error in a standard error.
    assert imputed["se"] == pytest.approx(math.sqrt((1 / deaths).sum()), rel=0.15)
