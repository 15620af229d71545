"""In a coded report each result stands under its own arm's letter, whichever letter the control drew."""

import math

import pytest

HAZARDS = {"Placebo": 0.8, "Drug": 0.3, "Other": 0.5}
PLAN = {
    "control": "Placebo",
    "model": {"baseline": "weibull"},
    "imputation": {"m": 5, "tipping_point": "arm"},
}
KEYS = {
    "control is A": {"Placebo": "A", "Drug": "B"},
    "control is B": {"Placebo": "B", "Drug": "A"},
    "three arms": {"Placebo": "B", "Drug": "C", "Other": "A"},
}


@pytest.fixture(scope="module")
def coded(constant_hazards, closed_report):
    """The data and the report, for each key."""
    reports = {}
    for name, codes in KEYS.items():
        table = constant_hazards({arm: HAZARDS[arm] for arm in codes}, 360)
        reports[name] = table, closed_report(table, PLAN, codes)
    return reports


@pytest.mark.parametrize("key", KEYS)
def test_observed_deaths_are_those_counted_in_the_data(coded, key):
    table, report = coded[key]
    deaths = table.groupby("arm").died.sum()
    assert deaths.is_unique
    rows = report.rows("Treatment effect")
    header = next(row for row in rows if {"Arm", "Observed", "Imputed"} <= set(row))
    body = [dict(zip(header, row, strict=True)) for row in rows[rows.index(header) + 1 :][: len(deaths)]]
    assert {row["Arm"]: row["Observed"] for row in body} == {
        f"Arm {letter}": deaths[arm] for arm, letter in KEYS[key].items()
    }
    counts = [row[:3] for row in report.rows("Data")]
    for arm, letter in KEYS[key].items():
        assert [f"Arm {letter}", (table.arm == arm).sum(), deaths[arm]] in counts


def drugs_tipping_curve(coded, key):
    return coded[key][1].curve("Later follow-up", "Factor", f"Arm {KEYS[key]['Drug']}")


@pytest.mark.parametrize(("key", "sign"), [("control is A", 1), ("control is B", -1)])
def test_the_tipping_curve_is_of_the_later_letter_against_the_earlier(coded, key, sign):
    curve = drugs_tipping_curve(coded, key)
    log_hr = coded[key][1].json["comparisons"][0]["imputed"]["parametric"]["log_hr"]
    assert log_hr < -0.4  # the drug was simulated at 0.375 of the control's hazard
    assert math.log(curve[1]) == pytest.approx(sign * log_hr)
    # More deaths in B raise the ratio of B against A, and more in A lower it.
    assert sign * math.log(curve[0.5]) < sign * math.log(curve[1]) < sign * math.log(curve[2])


def test_exchanging_the_letters_inverts_the_whole_tipping_curve(coded):
    first, second = (drugs_tipping_curve(coded, key) for key in ("control is A", "control is B"))
    assert second == pytest.approx({factor: 1 / ratio for factor, ratio in first.items()})
