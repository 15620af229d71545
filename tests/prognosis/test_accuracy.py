"""The Cox comparators, Brier scores and calibration against R's survival and pec (reference.R)."""

import numpy as np
import pytest

from trialtool.prognosis.accuracy import brier_losses, calibrate
from trialtool.prognosis.comparators import fit_comparators
from trialtool.prognosis.dynamic import alive_at
from trialtool.prognosis.windows import Window
from trialtool.survival.kaplan_meier import kaplan_meier

WINDOW = Window(1.0, 2.0, 4)


def test_comparators_and_their_brier_scores(in_r):
    histories = in_r.histories
    rows = np.flatnonzero(histories.time > WINDOW.at)
    time, died, alive = histories.time[rows], histories.died[rows], alive_at(histories, rows, WINDOW.at)
    [fitted] = fit_comparators(histories, [WINDOW])
    landmark, plain = fitted.landmark(alive), fitted.plain(alive)
    assert landmark[:5, -1] == pytest.approx(in_r.landmark_risk, abs=1e-7)
    assert plain[:5, -1] == pytest.approx(in_r.cox_risk, abs=1e-7)

    average = np.broadcast_to(1 - kaplan_meier(time, died).at(WINDOW.ends).survival, plain.shape)
    brier = brier_losses(time, died, WINDOW.ends, np.array([average, landmark, plain])).mean(axis=1)
    assert brier == pytest.approx(
        np.array([in_r.brier_kaplan_meier, in_r.brier_landmark, in_r.brier_cox]), abs=1e-8
    )


def test_calibration_keeps_equal_risks_together(in_r):
    rows = in_r.rows[in_r.rows.time > 1]
    groups = calibrate(
        rows.time.to_numpy(), rows.died.to_numpy() == 1, 0.2 + 0.1 * rows.z.to_numpy(), 3.0, 10
    )
    assert groups.patients.tolist() == np.bincount(rows.z).tolist()
    assert groups.predicted == pytest.approx([0.2, 0.3])
    assert [groups.observed[0], groups.low[0], groups.high[0]] == pytest.approx(in_r.observed_where_z_is_0)


def test_calibration_where_kaplan_meier_gives_no_interval():
    """Twenty each: all alive, all lost early, all dead. 0.1684 is the Clopper-Pearson limit for 0 in 20."""
    time, died = np.repeat([5.0, 1.0, 1.0], 20), np.repeat([False, False, True], 20)
    groups = calibrate(time, died, np.repeat([0.1, 0.2, 0.3], 20), 2.0, 10)
    expected = [[0, np.nan, 1], [0, np.nan, 0.8316], [0.1684, np.nan, 1]]
    np.testing.assert_allclose([groups.observed, groups.low, groups.high], expected, atol=1e-4)
