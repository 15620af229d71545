"""How numbers are rounded, and how a chance near 0 or 1 is put."""

from decimal import ROUND_HALF_UP, Decimal

import pytest

from trialtool import Plan, analyse, load
from trialtool.blinding.presentation import present
from trialtool.report.content import as_text
from trialtool.report.sections.monitoring import monitoring_section
from trialtool.report.sections.phrases import chance, chance_cell, percent
from trialtool_resources import EXAMPLE_PLAN, EXAMPLE_TRIAL


def test_every_share_of_up_to_400_patients_rounds_as_in_decimal_arithmetic():
    for size in range(1, 401):
        for count in range(size + 1):
            exact = Decimal(100 * count) / size
            tenths, whole = (f"{exact.quantize(Decimal(step), ROUND_HALF_UP)}%" for step in ("0.1", "1"))
            assert as_text(count / size, "percent") == percent(count / size) == tenths
            assert percent(count / size, 0) == whole


@pytest.mark.parametrize(
    ("value", "format", "text"),
    [
        (62.25, "0.0", "62.3"),
        (-0.125, "0.00", "-0.13"),
        (2.675, "0.00", "2.68"),
        (2.67499999, "0.00", "2.67"),
        (100_000.5, "count", "100,001"),
        (10**13, "count", "10,000,000,000,000"),
        (0.03125, "p", "0.0313"),
        (-0.0, "0.0", "0.0"),
        (float("inf"), "0.0", "inf"),
    ],
)
def test_a_half_rounds_away_from_zero(value, format, text):
    assert as_text(value, format) == text


def test_a_chance_is_never_none_or_all():
    assert [chance(each) for each in (0, 0.125, 1)] == ["under 1%", "13%", "over 99%"]
    assert [chance(each, 1) for each in (0, 0.025, 1)] == ["under 0.1%", "2.5%", "over 99.9%"]
    assert [chance_cell(each) for each in (0.0, 0.004, 0.9999, None)] == ["<0.1%", 0.004, ">99.9%", None]


def test_the_table_of_chances_calls_a_hopeless_trial_unlikely_and_not_impossible():
    changes = {"control": "New treatment", "imputation.methods": [], "monitoring.forecast_draws": 100}
    shown = present(analyse(load(EXAMPLE_TRIAL), Plan.read(EXAMPLE_PLAN).changed(changes)))
    [table] = [each for each in monitoring_section(shown).blocks if each.title.startswith("Chance of")]
    texts = [as_text(row[1], "percent") for row in table.rows]
    assert "<0.1%" in texts and "0.0%" not in texts
