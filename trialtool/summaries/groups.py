"""The groups that a description is given for."""

import numpy as np

from trialtool.support.arrays import Bools
from trialtool.trial.cut import POOLED_ARM, Cohort

Tally = dict[str, dict[str, int]]  # for each kind of patient, the number in each group


def groups_of(cohort: Cohort) -> dict[str, Bools]:
    """Each arm, then all patients. A blinded cohort has that last group alone."""
    arms = {name: cohort.arm == code for code, name in enumerate(cohort.arms)}
    return arms | {POOLED_ARM: np.ones(len(cohort), bool)}
