"""The z that meets the boundary is the stratified log-rank test's, on a case worked on paper.

    Stage  Day  Who dies  At risk: Drug, all  Drug's O - E  Variance
    III     10  Drug      3, 4                 1/4          3/16
    III     20  Placebo   2, 3                -2/3          2/9
    III     30  Drug      2, 2                 0            0
    II      50  Placebo   1, 4                -1/4          3/16
    II      60  Placebo   1, 3                -1/3          2/9
                                              -1            59/72

Without strata O - E is 1/2 - 3/7 + 1/2 - 1/4 - 1/3 = -1/84.
"""

import math
from statistics import NormalDist

import pandas as pd
import pytest

import trialtool

PATIENTS = [
    ("Drug", "III", 10, True),
    ("Placebo", "III", 20, True),
    ("Drug", "III", 30, True),
    ("Drug", "III", 40, False),
    ("Placebo", "II", 50, True),
    ("Placebo", "II", 60, True),
    ("Drug", "II", 70, False),
    ("Placebo", "II", 80, False),
]
THIRD_ARM = [("Other", "III", 15, True), ("Other", "II", 55, True), ("Other", "II", 90, False)]
Z = 1 / math.sqrt(59 / 72)  # above 0 favours the drug


def drug_against_placebo(patients, strata):
    table = pd.DataFrame(patients, columns=["arm", "stage", "os_days", "died"]).reset_index(names="id")
    plan = {"control": "Placebo", "strata": strata, "monitoring": {"target_deaths": 10}}
    result = trialtool.analyse(trialtool.load(table), trialtool.Plan.from_dict(plan)).to_dict()
    return next(each for each in result["comparisons"] if each["arm"] == "Drug")


@pytest.mark.parametrize("patients", [PATIENTS, PATIENTS + THIRD_ARM], ids=["two arms", "three arms"])
def test_the_boundary_and_conditional_power_take_the_stratified_z(patients):
    comparison = drug_against_placebo(patients, ["stage"])
    monitoring = comparison["monitoring"]
    assert monitoring["z"] == pytest.approx(Z)
    assert comparison["observed"]["logrank_chi2"] == pytest.approx(Z**2)
    # With half the deaths still to come and no effect, the final z is normal: mean z / sqrt(2), variance 1/2.
    final_z = NormalDist(Z / math.sqrt(2), math.sqrt(1 / 2))
    power = 1 - final_z.cdf(monitoring["looks"][-1]["efficacy_boundary"])
    assert monitoring["conditional_power"]["null"] == pytest.approx(power)


def test_with_no_strata_z_is_the_plain_log_rank_test():
    variance = 1 / 4 + 12 / 49 + 1 / 4 + 3 / 16 + 2 / 9
    assert drug_against_placebo(PATIENTS, [])["monitoring"]["z"] == pytest.approx(
        1 / 84 / math.sqrt(variance)
    )
