"""What is odd but possible. None of it stops an analysis."""

from datetime import date

import numpy as np

from trialtool.importing.layouts.patients import Patients
from trialtool.importing.problems import Problem
from trialtool.support.arrays import Bools
from trialtool.trial.cautions import FAR_DAYS, ends_of_follow_up, is_rare
from trialtool.trial.trial import Trial, day_number

STALE_DAYS = 365


def flag_oddities(patients: Patients, trial: Trial) -> None:
    columns, mapping = patients.columns, patients.columns.mapping
    end = mapping.last_contact or mapping.time or ""

    def flag(who: Bools, name: str | None, text: str) -> None:
        columns.flag(patients.first_rows[who], name or "", text, blocks=False)

    order = np.lexsort((trial.relapse_day, trial.relapse_patient))
    owner, day = trial.relapse_patient[order], trial.relapse_day[order]

    def having(relapses: Bools) -> Bools:
        return np.bincount(owner[relapses], minlength=len(patients)) > 0

    twice = (np.diff(owner, prepend=-1) == 0) & (np.diff(day, prepend=-1) == 0)
    flag(having(twice), "", "Two relapses fall on one day. Both are counted: is one a duplicate?")
    last_day = trial.died[owner] & (day == trial.follow_up[owner])
    flag(having(last_day), "", "A relapse falls on the day of death. It is modelled as the death alone.")
    flag(trial.died & (trial.follow_up <= 1), mapping.death, "The patient died on the day of entry.")
    arms = trial.arm if trial.arm and not np.isnan(trial.arm.values).any() else None
    if arms:
        arm = arms.values.astype(np.int64)
        flag(is_rare(arm)[arm], mapping.arm, "Very few patients have this arm. Is it misspelt?")

    last, recent = ends_of_follow_up(trial.entry, trial.follow_up)
    flag(last > day_number(date.today()), "", "Follow-up ends on a date that is still to come.")
    flag(last > recent + FAR_DAYS, "", "Follow-up ends over two years after nearly everyone else's.")
    stale = ~trial.died & (last < recent - STALE_DAYS)
    flag(stale, end, "The last contact is over a year before the latest data. Is there later news?")
    if arms and arms.levels and stale.any():
        counts = [np.bincount(arm[who], minlength=len(arms.levels)) for who in (stale, ~trial.died)]
        shares = "; ".join(
            f"{name}, {old:,} of {alive:,}" for name, old, alive in zip(arms.levels, *counts, strict=True)
        )
        text = f"Living patients whose last contact is over a year old, by arm: {shares}."
        columns.findings.problems.append(Problem(text, False, columns.sheet.name, column=end, by_arm=True))
