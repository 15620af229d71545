import numpy as np
import pytest

from trialtool.summaries.baseline import tabulated
from trialtool.trial.trial import Covariate

NUMBERS = Covariate(np.arange(24) % 8 + 1.0)


@pytest.mark.parametrize("name", ["SITEID", "inst", "study_centre", "clinic_nr"])
def test_a_centres_number_is_counted_and_never_averaged(name):
    assert tabulated(name, NUMBERS, ()).levels == tuple("12345678")


def test_other_numbers_are_measurements_unless_the_plan_calls_them_codes():
    assert tabulated("nodes", NUMBERS, ()).levels is None
    assert tabulated("nodes", NUMBERS, ["Nodes"]).levels == tuple("12345678")
