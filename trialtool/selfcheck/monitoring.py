"""The checks of monitoring: boundaries, what follows a crossing, the harm margin and a simulated charter."""

from dataclasses import replace
from datetime import date
from typing import Any

from trialtool.charter import design_table
from trialtool.plan import Plan
from trialtool.selfcheck.trial import MONITORING, ReferenceTrial, Values, with_limits
from trialtool.simulation.charter.result import simulate_charter
from trialtool.simulation.charter.study import CharterStudy
from trialtool.simulation.charter.typed import typed_source
from trialtool.trial.endpoints import SURVIVAL

_EXPONENTIAL = {"death_scale": 5, "death_shape": 1, "alpha": 0, "relapse_effect": 1}
_FORECAST: dict[str, object] = {
    "strata": [],
    "model": {"kind": "illness-death"},
    "imputation": {"methods": []},
    "monitoring": MONITORING | {"target_deaths": 160, "forecast_draws": 2000, "dropout_rate": 0},
}


def boundaries(reference: ReferenceTrial) -> Values:
    looks = reference.result.to_dict()["comparisons"][0]["monitoring"]["looks"]
    names = "Earlier boundary", "Present boundary", "Final boundary"
    return {name: look["efficacy_boundary"] for name, look in zip(names, looks, strict=True)}


def forecast(reference: ReferenceTrial) -> Values:
    found = reference.run(_FORECAST).to_dict()["comparisons"][0]["monitoring"]
    levels, cutoff = ("50%", "5%", "95%"), date.fromisoformat(found["cutoff"])
    days = ((date.fromisoformat(found["target_date"][level]) - cutoff).days for level in levels)
    return {
        **with_limits("Days to the target", *days),
        "Chance of success": found["predictive_probability"],
        **with_limits("Final hazard ratio", *(found["final_hazard_ratio"][level] for level in levels)),
    }


def _design(**rules: object) -> Any:
    plan = Plan.from_dict({"monitoring": {"target_deaths": 400, "later_looks": [120, 260], **rules}})
    return design_table(plan)[SURVIVAL]


def other_boundaries(reference: ReferenceTrial) -> Values:
    haybittle_peto = _design(spending="haybittle-peto")["looks"]
    fixed = _design(spending="fixed", fixed_z=[2.807430, 2.313987, 2.077730])["looks"]
    late_start = _design(no_efficacy_looks=[1])["looks"]
    harm = _design(harm_alpha=0.1)["looks"]
    futility = _design(futility_power=0.2, futility_effect="design", design_hazard_ratio=0.72)["looks"]
    margin = _design(noninferiority_margin=1.3)
    return {
        "Haybittle-Peto, final z": haybittle_peto[2]["efficacy_boundary"],
        "Fixed z, alpha spent by look 2, in percent": 100 * fixed[1]["alpha_spent"],
        "No test at look 1, z at look 2": late_start[1]["efficacy_boundary"],
        "Harm, z at look 2": harm[1]["harm_boundary"],
        "Futility by conditional power, z at look 1": futility[0]["futility_boundary"],
        "Non-inferiority, hazard ratio at look 2": margin["looks"][1]["efficacy_hazard_ratio"],
        "Non-inferiority, power": margin["power"][2],
    }


def _comparison(reference: ReferenceTrial) -> Any:
    return reference.under_charter.to_dict()["comparisons"][0]


def shared_alpha(reference: ReferenceTrial) -> Values:
    comparison = _comparison(reference)
    survival = comparison["monitoring"]
    return {
        "PFS boundary": comparison["pfs"]["monitoring"]["efficacy_boundary"],
        "Survival's own boundary": survival["own_boundary"],
        "Survival's boundary with alpha passed": survival["efficacy_boundary"],
        "Repeated interval, lower": survival["repeated_interval"][0],
        "Repeated interval, upper": survival["repeated_interval"][1],
        "Conditional power at a ratio of 0.72": survival["conditional_power"]["design"],
    }


def after_stopping(reference: ReferenceTrial) -> Values:
    stopped = _comparison(reference)["pfs"]["monitoring"]["after_stopping"]
    ratio = with_limits(
        "Median-unbiased hazard ratio", stopped["hazard_ratio"], stopped["lower"], stopped["upper"]
    )
    return ratio | {"Stage-wise p, in percent": 100 * stopped["p"]}


def harm_margin(reference: ReferenceTrial) -> Values:
    margin = _comparison(reference)["monitoring"]["harm_margin"]
    return {
        "Present threshold": margin["threshold"],
        "Final threshold": margin["looks"][-1]["threshold"],
        "False-positive chance": margin["false_positive"],
        "Chance of meeting the final threshold": margin["predictive_probability"],
    }


def simulated_charter(reference: ReferenceTrial) -> Values:
    rules = {"target_deaths": 160, "later_looks": [80], "futility_hazard_ratios": [1]}
    plan = Plan.from_dict({"monitoring": rules, "test": {"relapses": False}})
    source = typed_source(plan, choices=_EXPONENTIAL | {"patients": 400, "accrual": 3, "death_hr": 0.7})
    job = replace(reference.job, threads=1)  # it is done before other processes would have started
    overall = simulate_charter(CharterStudy.of(source, plan, 4000), job).logrank.overall
    return {
        "Power": overall.power.value,
        "Stops early for efficacy": overall.early_efficacy.value,
        "Stops for futility": overall.futility.value,
        "Expected deaths": overall.deaths.value,
        "Expected years": overall.years.value,
    }
