"""Expected values are worked on paper, or by brute force."""

from datetime import date

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import load_workbook

from trialtool.report.axes import as_date, date_axis, ratio_axis, round_ticks
from trialtool.report.content import Chart, Forest, ForestRow, Guide, Section, Series
from trialtool.report.document import Heading
from trialtool.report.render.workbook import write_workbook
from trialtool.report.scene import SCREEN_VERTICES, Markers, chart_scene, forest_scene

TIMES, SURVIVAL = np.array([0.0, 1, 3]), np.array([1, 0.5, 0.25])


def scene_of(*series, **options):
    return chart_scene(Chart("T", "x", "y", series, **options))


def labels(axis):
    return [tick.label for tick in axis.ticks]


def days(*day):
    return (date(*day) - date(1970, 1, 1)).days


@pytest.mark.parametrize(
    ("limits", "expected"),
    [
        ((0, 5.47), [0, 1, 2, 3, 4, 5]),
        ((0, 7.6), [0, 2, 4, 6]),
        ((0, 0.7), [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7]),
        ((-12, 21), [-10, -5, 0, 5, 10, 15, 20]),
    ],
)
def test_round_ticks(limits, expected):
    assert round_ticks(*limits).tolist() == expected


def test_a_step_and_its_band_hold_each_height_until_the_next_time_and_stop_at_the_axis():
    series = Series("A", TIMES, SURVIVAL, "step", low=SURVIVAL - 0.25, high=SURVIVAL + 0.25)
    [line] = scene_of(series, y_range=(0, 1)).marks
    assert line.x.tolist() == line.band.x.tolist() == [0, 1, 1, 3, 3]
    assert line.y.tolist() == [1, 1, 0.5, 0.5, 0.25]
    assert line.band.low.tolist() == [0.75, 0.75, 0.25, 0.25, 0]
    assert line.band.high.tolist() == [1, 1, 0.75, 0.75, 0.5]


def test_a_curve_breaks_where_it_is_unknown_and_is_named_once():
    first, second = scene_of(Series("A", np.arange(4.0), np.array([1, 2, np.nan, 4]))).marks
    assert (first.label, first.x.tolist()) == ("A", [0, 1])
    assert isinstance(second, Markers) and (second.label, second.x.tolist()) == ("", [3])


def test_bars_that_share_a_category_stand_side_by_side_and_rise_from_zero():
    x, heights = np.arange(2.0), np.array([90.0, 96])
    scene = scene_of(Series("A", x, heights, "bars"), Series("B", x, heights, "bars"), x_names=("p", "q"))
    assert [bars.width for bars in scene.marks] == [0.35, 0.35]
    assert np.ravel([bars.x for bars in scene.marks]) == pytest.approx([-0.175, 0.825, 0.175, 1.175])
    assert labels(scene.x_axis) == ["p", "q"]
    assert labels(scene.y_axis) == ["0", "20", "40", "60", "80", "100"]


def test_percentages_that_reach_100_get_no_tick_beyond_it():
    axis = scene_of(Series("", TIMES, np.array([76.0, 90, 100]), "points")).y_axis
    assert labels(axis)[-1] == "100" and axis.high > 100


def test_numbers_at_risk_stand_under_the_ticks():
    at_risk = Series("A", np.array([0, 1.5, 3]), np.array([9.0, 4, 1]))
    axis = scene_of(Series("A", TIMES, SURVIVAL, "step"), at_risk=(at_risk,)).x_axis
    assert (axis.low, axis.high, labels(axis)) == (0, 3, ["0.0", "1.5", "3.0"])


def test_a_guide_widens_a_free_axis_and_is_left_out_of_a_fixed_one():
    series, guides = Series("", TIMES, SURVIVAL), (Guide("y", 2),)
    assert scene_of(series, guides=guides).guides == guides
    assert scene_of(series, guides=guides, y_range=(0, 1)).guides == ()


@given(
    st.lists(st.tuples(st.floats(-1e6, 1e6), st.floats(-1e30, 1e30) | st.just(np.nan)), max_size=6),
    st.sampled_from(["line", "step", "points", "bars"]),
)
def test_the_axes_hold_every_point_with_a_few_distinct_ticks(points, kind):
    x, y = np.array(points, float).reshape(-1, 2).T
    scene = scene_of(Series("", x, y, kind))
    for axis, values in ((scene.x_axis, x), (scene.y_axis, y)):
        assert all(-1e-3 <= axis.fraction(value) <= 1 + 1e-3 for value in values[~np.isnan(y)])
        assert 3 <= len(set(labels(axis))) == len(axis.ticks) <= 11
        assert axis.ticks[0].value == pytest.approx(axis.low)


@given(st.integers(0, 2**32 - 1), st.integers(2, 20_000))
def test_a_thinned_curve_stays_within_half_a_percent_of_the_whole(seed, count):
    random = np.random.default_rng(seed)
    x, y = np.cumsum(random.exponential(size=count)), -np.cumsum(random.exponential(size=count) ** 4)
    [thin] = chart_scene(Chart("T", "x", "y", (Series("", x, y, "step"),)), SCREEN_VERTICES).marks
    drawn = thin.y[np.searchsorted(thin.x, x, side="right") - 1]
    assert len(thin.x) <= 2 * 510
    assert np.abs(drawn - y).max() <= 0.005 * np.ptp(y)


def test_dates_are_ticked_on_the_first_of_a_period():
    years = date_axis("", days(1984, 3, 5), days(1988, 10, 1))
    assert [as_date(tick.value) for tick in years.ticks] == [date(year, 1, 1) for year in range(1985, 1989)]
    quarters = date_axis("", days(1969, 2, 5), days(1970, 7, 1))
    assert labels(quarters) == ["Apr 1969", "Jul 1969", "Oct 1969", "Jan 1970", "Apr 1970", "Jul 1970"]
    assert quarters.ticks[3].value == 0


@given(st.floats(-6, 6), st.floats(-6, 6))
def test_a_ratio_axis_marks_no_effect_and_never_crowds_its_ticks(first, second):
    axis = ratio_axis("", np.exp([first, second]))
    assert "1" in labels(axis)
    assert all(np.diff([axis.fraction(tick.value) for tick in axis.ticks]) >= 0.08)


def test_a_forest_is_logarithmic_and_cuts_off_only_what_it_cannot_show():
    rows = ForestRow("Usual", 1.0, 0.5, 2.0), ForestRow("Wide", 0.8, 0.6, np.inf), ForestRow("None", None)
    scene = forest_scene(Forest("T", "x", rows))
    usual, wide, missing = scene.lines
    assert scene.axis.fraction(scene.no_effect) == pytest.approx(0.5)
    assert (usual.interval, usual.cut_off, usual.text) == ((0.5, 2), (False, False), "1.00 (0.50 to 2.00)")
    assert wide.cut_off == (False, True) and 2 < wide.interval[1] < scene.axis.high
    assert (missing.estimate, missing.text) == (None, "not estimable")


def test_excel_ticks_dates_where_the_scene_does(tmp_path):
    series = Series("A", np.array([days(2020, 6, 1), days(2024, 6, 1)], float), np.array([0.0, 9]))
    chart = Chart("T", "Date", "y", (series,), x_dates=True)
    write_workbook(tmp_path / "a.xlsx", [Section("S", "", (chart,))], Heading("Trial"))
    data = load_workbook(tmp_path / "a.xlsx")["Chart data"]
    first_values = dict(data.iter_cols(min_row=2, max_row=3, values_only=True))
    # Excel's serial numbers of 1 January.
    assert [first_values[f"{year}: x"] for year in range(2021, 2025)] == [44197, 44562, 44927, 45292]
