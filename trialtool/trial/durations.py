"""A cohort's times on the calendar."""

import numpy as np

from trialtool.support.arrays import Dates, Floats, Ints
from trialtool.trial.cut import Cohort
from trialtool.trial.trial import DAYS_A_YEAR


def years_to_cutoff(cohort: Cohort) -> Floats:
    """The follow-up that each patient would have if seen on the day of the cut-off."""
    assert cohort.entry is not None and cohort.cutoff is not None
    years: Floats = ((np.datetime64(cohort.cutoff) - cohort.entry).astype(float) + 1) / DAYS_A_YEAR
    return years


def last_dates(cohort: Cohort) -> Dates:
    """Each patient's date of death or of last contact."""
    return dates_at(cohort, cohort.time)


def dates_at(cohort: Cohort, years: Floats) -> Dates:
    """Each patient's date at a time since their entry."""
    assert cohort.entry is not None
    dates: Dates = cohort.entry + (study_days(years) - 1)
    return dates


def study_days(years: Floats) -> Ints:
    """The day of entry is day 1, and a part of a day falls in the next, as it does for the cut."""
    return np.ceil(np.round(years * DAYS_A_YEAR, 6)).astype(np.int64)
