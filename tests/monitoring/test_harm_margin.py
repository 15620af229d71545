"""Ruling out harm on survival. The 1:1 values are those of monitOS's tests; the 2:1 follow from its formulas."""

import math

import numpy as np
import pytest

from trialtool import InputError, Plan
from trialtool.monitoring.design import design_of
from trialtool.monitoring.harm_margin import harm_margin
from trialtool.monitoring.interim import progress_of
from trialtool.monitoring.looks import Look

MARGIN = {"margin": 1.3, "plausible": 0.8}


def assessed(counts, now, ratio, share=0.5, **changes):
    """At the look with `now` deaths, of those planned at `counts`."""
    monitoring = {
        "target_deaths": counts[-1],
        "earlier_looks": [each for each in counts[:-1] if each < now],
        "later_looks": [each for each in counts[:-1] if each > now],
        "harm_margin": MARGIN | changes,
    }
    settings = Plan.from_dict({"monitoring": monitoring}).monitoring
    today = Look("current", now, now >= counts[-1], z=0.0, log_hr=math.log(ratio), se=0.2)
    progress = progress_of(settings, design_of(settings, "os", 1, share), [], today)
    return harm_margin(progress, settings.harm_margin)


def test_thresholds_false_positives_and_prediction_equal_monitos():
    found = assessed([60, 89, 110, 131, 178], 89, 0.94)
    thresholds = [1.11377, 1.04974, 1.02147, 1.00080, 0.96904]
    assert [each.threshold for each in found.looks] == pytest.approx(thresholds, abs=5e-6)
    false_positives = [0.275, 0.157, 0.103, 0.067, 0.025]
    assert [each.false_positive for each in found.looks] == pytest.approx(false_positives, abs=5e-4)
    assert [each.chance_if_plausible for each in found.looks[:-1]] == pytest.approx([0.9] * 4)
    assert found.predictive_probability == pytest.approx(0.58043, abs=5e-6)
    assert [each.excluded for each in found.looks] == [None, True, None, None, None]


@pytest.mark.parametrize("allocation", [{"share": 2 / 3}, {"share": 0.6, "allocation": 2}])
def test_two_to_one(allocation):
    found = assessed([60, 95, 130, 165, 200], 60, 1.14, margin=1.25, **allocation)
    thresholds = [1.13635, 1.05736, 1.01541, 0.98856, 0.93160]
    assert [each.threshold for each in found.looks] == pytest.approx(thresholds, abs=5e-6)
    assert found.now.excluded is False


def test_a_final_look_past_the_target_uses_its_own_deaths_and_predicts_nothing():
    found = assessed([60, 178], 196, 0.98)
    assert found.now.threshold == pytest.approx(1.3 * math.exp(-1.959964 / 7))
    assert (found.now.excluded, found.predictive_probability) == (True, None)


def test_a_plausible_ratio_past_the_margin_is_refused():
    with pytest.raises(InputError, match="must be below the margin"):
        assessed([60, 178], 60, 1, plausible=1.4)


def test_a_coded_report_gives_both_readings_in_one_direction(constant_hazards, closed_report):
    table = constant_hazards({"Placebo": 0.6, "Drug": 0.3}, 400)
    monitoring = {"target_deaths": 200, "harm_margin": MARGIN}
    plan = {"control": "Placebo", "imputation": {"methods": []}, "monitoring": monitoring}
    report = closed_report(table, plan, {"Drug": "A", "Placebo": "B"})
    [values] = report.json["comparisons"]
    found, ratio = values["monitoring"]["harm_margin"], np.exp(-values["observed"]["log_hr"])
    threshold = 0.8 * math.exp(1.2815516 * 2 / math.sqrt(table.died.sum()))
    assert (found["threshold"], found["excluded"]) == (pytest.approx(threshold), True)
    rows = report.rows("Monitoring")
    for arm, shown, met in (("A", 1 / threshold, "yes"), ("B", threshold, "no")):
        title = f"Ruling out harm on survival: Arm B against Arm A, if Arm {arm} is the experimental arm"
        row = rows[rows.index([title]) + 2]
        assert (row[2:4], row[-1]) == (pytest.approx([ratio, shown]), met)
    assert f"is met (hazard ratio {ratio:.3f}; it must be above {1 / threshold:.3f})" in str(rows)
    assert f"is not met (hazard ratio {ratio:.3f}; it must be below {threshold:.3f})" in str(rows)
