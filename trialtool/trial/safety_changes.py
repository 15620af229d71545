"""How the safety data differ between transfers. Only counts: a term beside a patient could tell the arm."""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pandas as pd

from trialtool.support.arrays import Bools, Floats, Ints
from trialtool.support.names import level_key
from trialtool.trial.labels import BLANK, WITHHELD, Labels
from trialtool.trial.safety import AdverseEvents, AlreadyReported, Disposition
from trialtool.trial.trial import Trial, day_number, last_days


@dataclass(frozen=True)
class EventTally:
    before: int
    now: int
    new: int
    late: int  # new, but with an onset on or before the earlier cut-off


@dataclass(frozen=True)
class SafetyChanges:
    events: EventTally | None  # None where neither transfer has them
    serious: EventTally | None
    removed_events: int  # or given another term or onset
    regraded_events: int  # in grade or seriousness
    revised_patients: int  # in the treatment received, the first dose, or a reason that was already given


def compare_safety(old: Trial, new: Trial, cutoff: date | None) -> SafetyChanges:
    revised = _revised_patients(old, new)
    before, now = old.adverse_events, new.adverse_events
    if before is None and now is None:
        return SafetyChanges(None, None, 0, 0, revised)
    before, now = _or_empty(before), _or_empty(now)
    earlier = _earlier_events(old, new)
    found = earlier >= 0
    late = now.onset <= (day_number(cutoff) if cutoff else -np.inf)
    events = EventTally(len(before), len(now), int((~found).sum()), int((~found & late).sum()))
    serious = None
    if now.serious is not None:
        new_serious = now.serious & ~_was_serious(before, earlier)
        had = 0 if before.serious is None else int(before.serious.sum())
        serious = EventTally(
            had, int(now.serious.sum()), int(new_serious.sum()), int((new_serious & late).sum())
        )
    regraded = np.zeros(found.sum(), bool)
    for was, is_now in ((before.grade, now.grade), (before.serious, now.serious)):
        if was is not None and is_now is not None:
            regraded |= was[earlier[found]] != is_now[found]
    return SafetyChanges(events, serious, len(before) - int(found.sum()), int(regraded.sum()), revised)


def with_earlier(new: Trial, old: Trial, cutoff: date | None) -> Trial:
    """`new`, knowing which of its records the look at `old` saw. A report can then mark the rest as new."""
    if cutoff is None or old.entry is None:
        return new
    day, entry = day_number(cutoff), old.entry_days
    entered, died = entry <= day, old.died & (last_days(entry, old.follow_up) <= day)
    serious = None
    if (before := old.adverse_events) is not None and before.serious is not None:
        seen = replace(before, serious=before.serious & ~(before.onset > day) & entered[before.patient])
        serious = _was_serious(seen, _earlier_events(old, new))
    position = old.rows_of(new.ids)
    reported = AlreadyReported(cutoff, _at(entered, position), _at(died, position), serious)
    return replace(new, already_reported=reported)


def _or_empty(events: AdverseEvents | None) -> AdverseEvents:
    none = np.empty(0, np.int64)
    return AdverseEvents(none, Labels(none, ()), np.empty(0), np.empty(0)) if events is None else events


def _at(flags: Bools, positions: Ints) -> Bools:
    """False where the position is -1."""
    return np.append(flags, False)[positions]


def _was_serious(before: AdverseEvents, earlier: Ints) -> Bools:
    if before.serious is None:
        return np.zeros(len(earlier), bool)
    return _at(before.serious, earlier)


def _common_codes(old: Labels, new: Labels) -> tuple[Ints, Ints]:
    """Codes on which the two agree, whatever the spelling."""
    keys = np.array([level_key(name) for name in (*old.names, *new.names)], object)
    of_old, of_new = np.split(pd.factorize(keys)[0], [len(old.names)])
    return np.r_[of_old, WITHHELD, BLANK][old.codes], np.r_[of_new, WITHHELD, BLANK][new.codes]


def _earlier_events(old: Trial, new: Trial) -> Ints:
    """For each new event, the old one with its patient, term and onset, or -1. One since coded is the same."""
    before, now = _or_empty(old.adverse_events), _or_empty(new.adverse_events)
    old_term, new_term = _common_codes(before.term, now.term)
    was = _keys(before, new.rows_of(old.ids)[before.patient], old_term)
    is_now = _keys(now, now.patient, new_term)
    earlier = np.full(len(now), -1)

    def pair(was: pd.DataFrame, is_now: pd.DataFrame, keys: list[str]) -> None:
        left, right = (each.assign(repeat=each.groupby(keys).cumcount()) for each in (was, is_now))
        pairs = left.merge(right, on=[*keys, "repeat"], suffixes=("_was", ""))
        earlier[pairs["row"].to_numpy()] = pairs["row_was"].to_numpy()

    pair(was, is_now, ["patient", "onset", "term"])
    uncoded = was[(was["term"] == BLANK) & ~was["row"].isin(earlier)]
    pair(uncoded, is_now[earlier[is_now["row"].to_numpy()] < 0], ["patient", "onset"])
    return earlier


def _keys(events: AdverseEvents, patient: Ints, term: Ints) -> pd.DataFrame:
    """Worst first, so that the order of the file cannot decide how repeats are paired."""
    table = pd.DataFrame({"patient": patient, "onset": np.nan_to_num(events.onset, nan=-1e9), "term": term})
    table["row"] = np.arange(len(table))
    ranks = [-each.astype(np.int64) for each in (events.grade, events.serious) if each is not None]
    return table.iloc[np.lexsort(ranks)] if ranks else table


def _revised_patients(old: Trial, new: Trial) -> int:
    before, now = old.disposition or Disposition(), new.disposition or Disposition()
    position = new.rows_of(old.ids)
    was, is_now = np.flatnonzero(position >= 0), position[position >= 0]
    revised = np.zeros(len(was), bool)
    pairs: list[tuple[Floats, Floats]] = []
    if before.first_dose is not None and now.first_dose is not None:
        pairs.append((before.first_dose, now.first_dose))
    for name in ("received", "stop_reason", "leave_reason"):
        if getattr(before, name) and getattr(now, name):
            first, second = _common_codes(getattr(before, name), getattr(now, name))
            pairs.append((np.where(first < 0, np.nan, first), second.astype(np.float64)))
    for earlier, later in pairs:
        revised |= ~np.isnan(earlier[was]) & (earlier[was] != later[is_now])
    return int(revised.sum())
