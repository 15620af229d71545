"""Against the one-data-set Cox and Kaplan-Meier code, which is itself held to R."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trialtool.survival.comparison import Comparer
from trialtool.survival.many_sets import ManySets
from trialtool.trial.arms import Contrast
from trialtool.trial.endpoints import Endpoint


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 10_000), st.integers(3, 60), st.booleans())
def test_each_data_set_gets_what_it_would_alone(seed, patients, stratified):
    random, grid = np.random.default_rng(seed), np.linspace(0, 9, 19)
    strata = random.integers(3, size=patients) if stratified else None
    comparer = Comparer(("A", "B", "C"), np.arange(patients) % 3, strata)
    time, event = random.integers(1, 9, (4, patients)) * 1.0, random.random((4, patients)) < 0.6
    sets, contrast = ManySets(comparer, time, event), Contrast("C", "A")
    log_hr, (survival, rmst) = sets.log_hr(contrast), sets.curves(grid, 6.5)
    for row in range(4):
        endpoint = Endpoint("death", time[row], event[row])
        alone = comparer.pair(contrast).log_hr(endpoint)
        expected = [alone.value, alone.se**2] if alone else [np.nan, np.nan]
        assert log_hr[row] == pytest.approx(expected, rel=1e-6, abs=1e-9, nan_ok=True)
        for arm, curve in enumerate(comparer.curves(endpoint).values()):
            mean, on_grid = curve.restricted_mean(6.5), curve.at(grid)
            assert rmst[row, :, arm] == pytest.approx([mean.value, mean.se**2])
            assert survival[row, :, arm] == pytest.approx(np.array([on_grid.survival, on_grid.variance]))
