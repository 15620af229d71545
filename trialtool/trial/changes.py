"""How a new transfer of data differs from an earlier one. Nothing here names an arm, or tells a patient's."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from trialtool.support.arrays import Bools, Floats, Ints, Texts
from trialtool.support.names import key, level_key
from trialtool.trial.column_values import singles_out_an_arm
from trialtool.trial.trial import ColumnClass, Covariate, Trial, day_number


@dataclass(frozen=True)
class Revision:
    """A change to something that the earlier data already held."""

    patient: str
    what: str
    before: str = ""
    now: str = ""


@dataclass(frozen=True)
class Changes:
    new_patients: int
    new_deaths: int
    new_relapses: int
    late_deaths: int  # new, but dated on or before the earlier cut-off
    late_relapses: int
    longer_follow_up: int  # living patients
    revisions: tuple[Revision, ...]
    lost_covariates: tuple[str, ...]  # baseline columns
    unlisted_revisions: int  # in unconfirmed columns, or to the patients of one arm alone
    lost_unconfirmed: int


def compare(old: Trial, new: Trial, cutoff: date | None = None) -> Changes:
    dated = old.entry is not None and new.entry is not None
    position = new.rows_of(old.ids)
    was = np.flatnonzero(position >= 0)
    now = position[was]
    revisions = [Revision(patient, "Patient removed") for patient in old.ids[position < 0]]

    def when(day: float) -> str:
        if np.isnan(day):
            return ""
        return str(np.datetime64(int(np.ceil(day)), "D")) if dated else f"day {day:g}"

    def revise(what: str, who: Bools, before: Floats, after: Floats) -> None:
        rows = zip(old.ids[was][who], before[who], after[who], strict=True)
        revisions.extend(
            Revision(patient, what, when(first), when(second)) for patient, first, second in rows
        )

    old_zero, new_zero = _day_zero(old, dated), _day_zero(new, dated)
    new_end = new_zero + new.follow_up
    before, after = (old_zero + old.follow_up)[was], new_end[now]
    had_died, has_died = old.died[was], new.died[now]
    revise("Death removed", had_died & ~has_died, before, np.full(len(was), np.nan))
    revise("Death moved", had_died & has_died & (before != after), before, after)
    revise("Death before the earlier last contact", ~had_died & has_died & (after < before), before, after)
    revise("Last contact moved back", ~had_died & ~has_died & (after < before), before, after)
    revise("Entry moved", old_zero[was] != new_zero[now], old_zero[was] + 1, new_zero[now] + 1)
    if old.arm and new.arm:
        moved = _differ(_texts(old.arm)[was], _texts(new.arm)[now])
        revisions += [Revision(patient, "Arm changed") for patient in old.ids[was][moved]]
    listed, unlisted_revisions, lost = _compare_columns(old, new, was, now)
    revisions += listed

    gone, added = _unmatched(
        _relapses(position[old.relapse_patient], old_zero[old.relapse_patient] + old.relapse_day),
        _relapses(new.relapse_patient, new_zero[new.relapse_patient] + new.relapse_day),
    )
    # A relapse that has gone is taken to have moved to the patient's earliest new one.
    pairs = gone.merge(added, "outer", on=["patient", "rank"], suffixes=("_was", ""))
    for patient, first, second in pairs.dropna(subset="day_was")[["patient", "day_was", "day"]].to_numpy():
        what = "Relapse removed" if np.isnan(second) else "Relapse moved"
        revisions.append(Revision(new.ids[int(patient)], what, when(first), when(second)))
    fresh = pairs["day"][pairs["day_was"].isna()].to_numpy()

    deaths = new.died.copy()
    deaths[now[had_died]] = False
    limit = day_number(cutoff) if dated and cutoff else -np.inf
    return Changes(
        new_patients=len(new.ids) - len(now),
        new_deaths=int(deaths.sum()),
        new_relapses=len(fresh),
        late_deaths=int((new_end[deaths] <= limit).sum()),
        late_relapses=int((fresh <= limit).sum()),
        longer_follow_up=int((~had_died & ~has_died & (after > before)).sum()),
        revisions=tuple(revisions),
        lost_covariates=tuple(name for name, column_class in lost.items() if column_class == "baseline"),
        unlisted_revisions=unlisted_revisions,
        lost_unconfirmed=list(lost.values()).count("unconfirmed"),
    )


def _compare_columns(
    old: Trial, new: Trial, was: Ints, now: Ints
) -> tuple[list[Revision], int, dict[str, ColumnClass]]:
    """The revisions that may be listed, the number of the others, and the columns that have gone.

    `was` and `now` are the rows of the patients whom both trials have.
    """
    arm = new.arm.values[now].astype(np.int64) if new.arm else np.zeros(len(now), np.int64)
    respelt = {key(name): column for name, column in new.covariates.items()}
    listed: list[Revision] = []
    lost, unlisted = dict[str, ColumnClass](), 0
    for name, old_column in old.usable_covariates.items():
        new_column = new.covariates.get(name, respelt.get(key(name)))
        if new_column is None:
            lost[name] = old_column.column_class
        elif not new_column.withheld:
            before, after = _texts(old_column)[was], _texts(new_column)[now]
            revised = _differ(before, after) & (before != "")
            baseline = old_column.column_class == new_column.column_class == "baseline"
            if baseline and not singles_out_an_arm(revised, arm):
                rows = zip(old.ids[was][revised], before[revised], after[revised], strict=True)
                listed += [Revision(patient, f"'{name}' changed", *values) for patient, *values in rows]
            else:
                unlisted += int(revised.sum())
    return listed, unlisted, lost


def _day_zero(trial: Trial, dated: bool) -> Floats:
    """The day before entry, from 1970. Without dates, each patient's days are their own."""
    return trial.entry_days - 1 if dated else np.zeros(len(trial.ids))


def _texts(column: Covariate) -> Texts:
    codes, distinct = pd.factorize(column.values)
    texts = [column.levels[int(value)] if column.levels else repr(value) for value in distinct.tolist()]
    return np.array([*(text.removesuffix(".0") for text in texts), ""], object)[codes]


def _differ(before: Texts, after: Texts) -> Bools:
    differ: Bools = before != after
    differ[differ] = [
        level_key(old) != level_key(new) for old, new in zip(before[differ], after[differ], strict=True)
    ]
    return differ


def _relapses(patient: Ints, day: Floats) -> pd.DataFrame:
    table = pd.DataFrame({"patient": patient, "day": day})[patient >= 0]
    return table.assign(repeat=table.groupby(["patient", "day"]).cumcount())


def _unmatched(old: pd.DataFrame, new: pd.DataFrame) -> list[pd.DataFrame]:
    """The relapses only in `old`, and those only in `new`, each ranked within its patient."""
    both = old.merge(new, "outer", indicator=True, sort=True)
    sides = [both.loc[both["_merge"] == side, ["patient", "day"]] for side in ("left_only", "right_only")]
    return [side.assign(rank=side.groupby("patient").cumcount()) for side in sides]
