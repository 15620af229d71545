"""What is odd but possible. None of it stops an analysis."""

from datetime import date

import numpy as np

from trialtool.arrays import Bools, Dates, Floats, Ints
from trialtool.data.columns import DAY_ZERO
from trialtool.data.cut import Cohort, is_number
from trialtool.data.patients import Patients
from trialtool.data.problems import Problem, counted
from trialtool.data.trial import DAYS_A_YEAR, Trial

STALE_DAYS = 365
_FAR_DAYS, _SILENT_DAYS = 730, 92


def _last_days(entry: Dates | None, days: Floats) -> tuple[Floats, float]:
    """Each patient's last day, and the data's, which a mistyped year in one row does not move."""
    if entry is None or np.isnan(days).all():
        return days * np.nan, np.nan
    last = entry.astype(np.int64).astype(np.float64) + np.ceil(days) - 1
    return last, float(np.nanquantile(last, 0.98, method="lower"))


def _rare(arm: Ints) -> Bools:
    sizes = np.bincount(arm)
    return np.asarray(20 * sizes < sizes.max())


def cohort_notes(cohort: Cohort) -> tuple[str, ...]:
    """What looks like a slip in the data as they stood at the cut-off."""
    notes = []
    last, recent = _last_days(cohort.entry, np.round(cohort.time * DAYS_A_YEAR, 6))
    if far := (last > recent + _FAR_DAYS).sum():
        notes.append(
            f"For {counted(far, 'patient')}, follow-up ends over two years after nearly everyone else's. "
            "Check for a mistyped year."
        )
    if cohort.cutoff and cohort.cutoff.toordinal() - DAY_ZERO - last.max() > _SILENT_DAYS:
        notes.append(
            f"Nothing is known of any patient after {date.fromordinal(int(last.max()) + DAY_ZERO)}, over three "
            "months before the cut-off. Check the cut-off, and that these are the latest data."
        )
    if _rare(cohort.arm).any():
        notes.append(
            "An arm has under a twentieth as many patients as the largest. Check that it is not misspelt."
        )
    for name, covariate in cohort.covariates.items():
        if covariate.levels:
            numbers = np.array([is_number(level) for level in covariate.levels])
            rows = numbers[covariate.values[~np.isnan(covariate.values)].astype(np.int64)]
            if numbers.sum() > 5 and rows.mean() > 0.75:
                notes.append(f"'{name}' has words among its numbers, which make it a factor.")
    return tuple(notes)


def flag_oddities(patients: Patients, trial: Trial) -> None:
    columns, mapping = patients.columns, patients.columns.mapping
    end = mapping.last_contact or mapping.time or ""

    def flag(who: Bools, name: str | None, text: str) -> None:
        columns.flag(patients.first_rows[who], name or "", text, blocks=False)

    def having(relapses: Bools, owner: Ints) -> Bools:
        return np.bincount(owner[relapses], minlength=len(patients)) > 0

    order = np.lexsort((trial.relapse_day, trial.relapse_patient))
    owner, day = trial.relapse_patient[order], trial.relapse_day[order]
    twice = (np.diff(owner, prepend=-1) == 0) & (np.diff(day, prepend=-1) == 0)
    flag(having(twice, owner), "", "Two relapses fall on one day. Both are counted: is one a duplicate?")
    last_day = trial.died[owner] & (day == trial.follow_up[owner])
    flag(
        having(last_day, owner), "", "A relapse falls on the day of death. It is modelled as the death alone."
    )
    flag(trial.died & (trial.follow_up <= 1), mapping.death, "The patient died on the day of entry.")
    arms = trial.arm if trial.arm and not np.isnan(trial.arm.values).any() else None
    if arms:
        arm = arms.values.astype(np.int64)
        flag(_rare(arm)[arm], mapping.arm, "Very few patients have this arm. Is it misspelt?")

    last, recent = _last_days(trial.entry, trial.follow_up)
    flag(last > date.today().toordinal() - DAY_ZERO, "", "Follow-up ends on a date that is still to come.")
    flag(last > recent + _FAR_DAYS, "", "Follow-up ends over two years after nearly everyone else's.")
    stale = ~trial.died & (last < recent - STALE_DAYS)
    flag(stale, end, "The last contact is over a year before the latest data. Is there later news?")
    if arms and arms.levels and stale.any():
        counts = [np.bincount(arm[who], minlength=len(arms.levels)) for who in (stale, ~trial.died)]
        shares = "; ".join(
            f"{name}, {old:,} of {alive:,}" for name, old, alive in zip(arms.levels, *counts, strict=True)
        )
        text = f"Living patients whose last contact is over a year old, by arm: {shares}."
        columns.findings.problems.append(Problem(text, False, columns.sheet.name, column=end, by_arm=True))
