"""What looks like a slip in the data at a cut-off."""

from datetime import date

import numpy as np

from trialtool.support.arrays import Bools, Dates, Floats, Ints
from trialtool.support.names import is_number
from trialtool.support.words import counted
from trialtool.trial.cut import Cohort
from trialtool.trial.trial import DAY_ZERO, DAYS_A_YEAR, day_number, last_days

FAR_DAYS, _SILENT_DAYS = 730, 92


def ends_of_follow_up(entry: Dates | None, days: Floats) -> tuple[Floats, float]:
    """Each patient's last day, and the data's, which a mistyped year in one row does not move. NaN without dates."""
    if entry is None or np.isnan(days).all():
        return np.full(len(days), np.nan), np.nan
    last = last_days(entry.astype(np.float64), days)
    return last, float(np.nanquantile(last, 0.98, method="lower"))


def is_rare(arm: Ints) -> Bools:
    sizes = np.bincount(arm)
    return np.asarray(20 * sizes < sizes.max())


def cohort_notes(cohort: Cohort) -> tuple[str, ...]:
    """What looks like a slip in the data as they stood at the cut-off."""
    return patient_cautions(cohort) + _column_cautions(cohort)


def patient_cautions(cohort: Cohort) -> tuple[str, ...]:
    """Those that a board should know of."""
    notes = []
    last, recent = ends_of_follow_up(cohort.entry, np.round(cohort.time * DAYS_A_YEAR, 6))
    if far := (last > recent + FAR_DAYS).sum():
        notes.append(
            f"For {counted(far, 'patient')}, follow-up ends over two years after nearly everyone else's. "
            "Check for a mistyped year."
        )
    if cohort.cutoff and day_number(cohort.cutoff) - last.max() > _SILENT_DAYS:
        notes.append(
            f"Nothing is known of any patient after {date.fromordinal(int(last.max()) + DAY_ZERO)}, over three "
            "months before the cut-off. Check the cut-off, and that these are the latest data."
        )
    if is_rare(cohort.arm).any():
        notes.append(
            "An arm has under a twentieth as many patients as the largest. Check that it is not misspelt."
        )
    return tuple(notes)


def _column_cautions(cohort: Cohort) -> tuple[str, ...]:
    notes = []
    for name, covariate in cohort.covariates.items():
        if covariate.levels:
            numbers = np.array([is_number(level) for level in covariate.levels])
            rows = numbers[covariate.values[~np.isnan(covariate.values)].astype(np.int64)]
            if numbers.sum() > 5 and rows.mean() > 0.75:
                notes.append(f"'{name}' has words among its numbers, which make it a factor.")
    return tuple(notes)
