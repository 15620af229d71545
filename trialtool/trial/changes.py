"""How a new transfer of data differs from an earlier one. Nothing here names an arm, or tells a patient's."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from trialtool.support.arrays import Bools, Floats, Ints, Texts
from trialtool.support.names import key, level_key
from trialtool.trial.column_values import singles_out_an_arm
from trialtool.trial.trial import ColumnClass, Covariate, Trial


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
    position = pd.Index(new.ids, dtype=object).get_indexer(pd.Index(old.ids, dtype=object))
    was = np.flatnonzero(position >= 0)
    now = position[was]
    revisions = [Revision(patient, "Patient removed") for patient in old.ids[position < 0]]

    def when(day: float) -> str:
        if np.isnan(day):
            return ""
        return str(np.datetime64(int(np.ceil(day)), "D")) if dated else f"day {day:g}"

    def revise(
        what: str, who: Bools, before: Floats | Texts, after: Floats | Texts, text: Callable[..., str]
    ) -> None:
        rows = zip(old.ids[was][who], before[who], after[who], strict=True)
        revisions.extend(
            Revision(patient, what, text(earlier), text(later)) for patient, earlier, later in rows
        )

    old_zero, new_zero = _day_zero(old, dated), _day_zero(new, dated)
    new_end = new_zero + new.follow_up
    before, after = (old_zero + old.follow_up)[was], new_end[now]
    had_died, has_died = old.died[was], new.died[now]
    revise("Death removed", had_died & ~has_died, before, np.full(len(was), np.nan), when)
    revise("Death moved", had_died & has_died & (before != after), before, after, when)
    revise(
        "Death before the earlier last contact", ~had_died & has_died & (after < before), before, after, when
    )
    revise("Last contact moved back", ~had_died & ~has_died & (after < before), before, after, when)
    revise("Entry moved", old_zero[was] != new_zero[now], old_zero[was] + 1, new_zero[now] + 1, when)
    if old.arm and new.arm:
        arms = _texts(old.arm)[was], _texts(new.arm)[now]
        revise("Arm changed", _differ(*arms), *arms, lambda _: "")
    arm = new.arm.values[now].astype(np.int64) if new.arm else np.zeros(len(now), np.int64)
    respelt = {key(name): column for name, column in new.covariates.items()}
    lost, unlisted_revisions = dict[str, ColumnClass](), 0
    for name, old_column in old.usable_covariates.items():
        new_column = new.covariates.get(name, respelt.get(key(name)))
        if new_column is None:
            lost[name] = old_column.column_class
        elif not new_column.withheld:
            values = _texts(old_column)[was], _texts(new_column)[now]
            revised = _differ(*values) & (values[0] != "")
            baseline = old_column.column_class == new_column.column_class == "baseline"
            if baseline and not singles_out_an_arm(revised, arm):
                revise(f"'{name}' changed", revised, *values, str)
            else:
                unlisted_revisions += int(revised.sum())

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
    limit = np.datetime64(cutoff).astype(np.int64) if dated and cutoff else -np.inf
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


def _day_zero(trial: Trial, dated: bool) -> Floats:
    if trial.entry is None or not dated:
        return np.zeros(len(trial.ids))
    return (trial.entry.astype(np.int64) - 1).astype(np.float64)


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
