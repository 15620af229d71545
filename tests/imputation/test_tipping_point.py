"""The tipping point varies the arm that the plan names. The expected curve is a closed form for constant hazards."""

import numpy as np
import pytest


def expected_log_hr(table, varied, factor):
    """The ratio of deaths per year at risk, once the living are followed to the horizon at their arm's rate."""
    rates = {}
    for arm, patients in table.groupby("arm"):
        deaths, days = patients.died.sum(), patients.os_days.sum()
        hazard = deaths / days * (factor if arm == varied else 1)
        days_left = table.os_days.max() - patients.os_days[~patients.died]
        imputed_deaths = (1 - np.exp(-hazard * days_left)).sum()
        rates[arm] = (deaths + imputed_deaths) / (days + imputed_deaths / hazard)
    return np.log(rates["Drug"] / rates["Placebo"])


@pytest.mark.parametrize(("setting", "varied"), [("control", "Placebo"), ("arm", "Drug")])
def test_the_curve_and_the_tipping_factor_belong_to_the_arm_named(
    constant_hazards, closed_report, setting, varied
):
    table = constant_hazards({"Placebo": 0.6, "Drug": 0.25}, 600)
    imputation = {"m": 10, "tipping_point": setting}
    plan = {"control": "Placebo", "model": {"baseline": "weibull"}, "imputation": imputation}
    report = closed_report(table, plan)
    curve = report.curve("Later follow-up", "Factor", varied)
    for factor in (0.5, 2):
        shift = expected_log_hr(table, varied, factor) - expected_log_hr(table, varied, 1)
        assert abs(shift) > 0.35
        # Varying the other arm would change the shift's sign. Cox's ratio is near the ratio of rates, not equal.
        assert np.log(curve[factor] / curve[1]) == pytest.approx(shift, abs=0.1)

    # A benefit is lost if the drug's living patients do worse than modelled, or the control's do better.
    tipping = report.json["comparisons"][0]["tipping_point"]
    assert tipping["arm"] == varied
    assert (tipping["factor"] > 1) == (varied == "Drug")
