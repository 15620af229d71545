"""What a column's values say of it: whether they follow the arm, or what happened after entry.

Each test splits the patients in two, in several ways, and compares each split with the arm or an event. It
needs a tie that is both close and far beyond chance, so that neither a small trial nor a strong prognostic
factor passes it.
"""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from trialtool.support.arrays import Bools, Floats, Ints
from trialtool.trial.trial import Covariate, Trial

_MOST_PATIENTS = 10_000  # a larger trial is judged on an even sample
_MOST_BINS = 40
BEYOND_CHANCE = np.log(1e4)  # a log likelihood ratio
_BEYOND_PROGNOSIS = np.log(1e9)  # against outcomes, which a baseline factor may truly predict
_NEARLY_ALL = 0.97
_FEWEST_DEATHS = 25  # for a rank correlation


class Tie(IntEnum):
    """How closely a column follows the arm."""

    NONE = 0
    LOOSE = 1  # far more than randomisation allows
    TIGHT = 2  # some value, or being blank, gives the patient's arm


@dataclass(frozen=True, eq=False)
class Outcomes:
    """What the columns are compared with, for the patients in `rows`."""

    rows: Ints
    arm: Ints | None
    died: Bools
    relapsed: Bools
    follow_up: Floats

    @classmethod
    def of(cls, trial: Trial) -> "Outcomes":
        """A draft of a trial may lack some arms and times. Those patients are passed over."""
        whole = ~np.isnan(trial.follow_up)
        if whole.sum() < len(whole) / 2:
            whole[:] = True
        if trial.arm is not None:
            whole &= ~np.isnan(trial.arm.values)
        rows = np.flatnonzero(whole)
        if len(rows) > _MOST_PATIENTS:
            # Every nth row could be one arm of a file that alternates them. Golden-ratio steps have no period.
            spread = np.arange(len(rows)) * (np.sqrt(5) - 1) / 2 % 1
            rows = rows[spread < _MOST_PATIENTS / len(rows)]
        arm = trial.arm.values[rows].astype(np.int64) if trial.arm is not None else None
        return cls(rows, arm, trial.died[rows], trial.relapsed[rows], trial.follow_up[rows])


@dataclass(frozen=True, eq=False)
class Splits:
    """A 2 x 2 table for each split (rows) and group (columns)."""

    both: Floats  # patients in the split and in the group
    in_split: Floats
    in_group: Floats
    patients: float

    @classmethod
    def of(cls, both: Floats, in_group: Floats) -> "Splits":
        return cls(both, both.sum(axis=1, keepdims=True), in_group, float(in_group.sum()))

    @cached_property
    def strength(self) -> Floats:
        """The log likelihood ratio against independence, sum(O log(O / E)), less the log of the number of splits."""
        out_split, out_group = self.patients - self.in_split, self.patients - self.in_group
        cells = (
            self.both,
            self.in_split - self.both,
            self.in_group - self.both,
            out_split - self.in_group + self.both,
        )
        margins = (self.in_split, out_split, self.in_group, out_group)
        ratio = sum(map(_x_log_x, cells)) - sum(map(_x_log_x, margins)) + _x_log_x(self.patients)
        return np.asarray(ratio - np.log(len(self.both)))

    @property
    def beyond_chance(self) -> Bools:
        return np.asarray(self.strength > BEYOND_CHANCE)

    @property
    def r_squared(self) -> Floats:
        spread = self.in_split * (self.patients - self.in_split)
        spread = spread * self.in_group * (self.patients - self.in_group)
        return (self.both * self.patients - self.in_split * self.in_group) ** 2 / np.maximum(spread, 1)

    @property
    def only_in_group(self) -> Bools:
        """Nearly all of the split is in the group, and a tenth as many outside it as chance would put there."""
        by_chance = self.in_split * (1 - self.in_group / self.patients)
        outside = self.in_split - self.both
        return np.asarray((self.both >= _NEARLY_ALL * self.in_split) & (outside <= by_chance / 10))

    @property
    def gives_group(self) -> bool:
        """Whether some split tells its patients' group."""
        return bool((self.beyond_chance & (self.only_in_group | (self.r_squared > 0.8))).any())


def singles_out_an_arm(chosen: Bools, arm: Ints) -> bool:
    """Whether a list of the chosen patients would tell their arms, or those of the others."""
    if chosen.all() or not chosen.any():
        return False
    in_arm = np.bincount(arm).astype(np.float64)
    both = np.array([np.bincount(arm, each) for each in (chosen, ~chosen)], np.float64)
    return Splits.of(both, in_arm).gives_group


def _x_log_x(count: Floats | float) -> Floats:
    return np.asarray(count * np.log(np.maximum(count, 1)))


class Evidence:
    """One column, set against the arms and outcomes."""

    def __init__(self, column: Covariate, outcomes: Outcomes) -> None:
        self._outcomes = outcomes
        self._numeric = column.levels is None
        self._values = column.values[outcomes.rows]
        self._filled = ~np.isnan(self._values)
        distinct, self._codes = np.unique(self._values[self._filled], return_inverse=True)
        self._distinct = len(distinct)

    def tie_to_arm(self) -> Tie:
        arm = self._outcomes.arm
        if arm is None or not self._distinct or arm.min() == arm.max():
            return Tie.NONE
        splits = self._splits(arm)
        if splits.gives_group or self._values_keep_to_arms(arm):
            return Tie.TIGHT
        never_in_an_arm = splits.both == 0
        if (splits.beyond_chance & (never_in_an_arm | (splits.r_squared > 0.2))).any():
            return Tie.LOOSE
        return Tie.NONE

    def follows_outcome(self) -> bool:
        """Filled in, or given its values, by who died or relapsed or by the length of follow-up."""
        if not self._distinct:
            return False
        events = self._outcomes.died, self._outcomes.relapsed
        return any(map(self._follows_event, events)) or self._needs_survival() or self._measures_follow_up()

    def _counts(self, group: Ints) -> Floats:
        """Patients by value and group."""
        groups = int(group.max()) + 1
        counts = np.bincount(self._codes * groups + group[self._filled], minlength=self._distinct * groups)
        return counts.reshape(-1, groups).astype(np.float64)

    def _splits(self, group: Ints) -> Splits:
        """Filled cells, blank cells, each common value, and for numbers the values on each side of a limit."""
        counts, in_group = self._counts(group), np.bincount(group).astype(np.float64)
        filled, sizes = counts.sum(axis=0), counts.sum(axis=1)
        common = counts if self._distinct <= _MOST_BINS else counts[sizes * _MOST_BINS >= sizes.sum()]
        splits = [filled[None], (in_group - filled)[None], common]
        if self._numeric and self._distinct > 2:
            limits = np.searchsorted(sizes.cumsum(), np.arange(10) / 10 * sizes.sum())
            below = counts.cumsum(axis=0)[np.unique(limits)]
            splits += [below, filled - below]
        return Splits.of(np.concatenate(splits), in_group)

    def _values_keep_to_arms(self, arm: Ints) -> bool:
        """As batch numbers do: each is too rare to judge alone, but patients who share one share an arm."""
        counts = self._counts(arm)
        repeats = counts.sum() - self._distinct
        strays = counts.sum() - counts.max(axis=1).sum()
        largest_share = counts.sum(axis=0).max() / counts.sum()
        by_chance = repeats * (1 - largest_share)
        return bool(strays <= by_chance / 20 and by_chance > 2 * BEYOND_CHANCE)

    def _follows_event(self, event: Bools) -> bool:
        if event.all() or not event.any():
            return False
        splits = self._splits(event.astype(np.int64))
        r_squared, only_after_event = splits.r_squared[:, 1], splits.only_in_group[:, 1]
        if splits.beyond_chance[0, 1] and only_after_event[0]:  # filled in only for those who had the event
            return True
        # The worst stage may be fatal to all, but it does not also account for most of the deaths.
        close = (r_squared > 0.85) | ((splits.both[:, 0] == 0) & (r_squared > 0.5))
        close[0] |= r_squared[0] > 0.6
        return bool((close & (splits.strength[:, 1] > _BEYOND_PROGNOSIS)).any())

    def _needs_survival(self) -> bool:
        """Blank for all who died early, as a measurement at month 6 is. The living say nothing here, since
        the latest entrants may be waiting for a baseline result.
        """
        died = self._outcomes.died
        filled = self._filled[died]
        if filled.all() or not filled.any():
            return False
        follow_up = self._outcomes.follow_up[died]
        died_earlier = int((follow_up < follow_up[filled].min()).sum())
        blanks, before = (~filled).sum(), np.arange(died_earlier)
        log_chance = np.log((blanks - before) / (len(filled) - before)).sum()
        return bool(-log_chance > BEYOND_CHANCE + 2)

    def _measures_follow_up(self) -> bool:
        """As a count of visits does. The dead must agree, or the year of entry would pass."""
        died = self._outcomes.died[self._filled]
        if not self._numeric or self._distinct < 3 or died.sum() < _FEWEST_DEATHS:
            return False
        follow_up = self._outcomes.follow_up[self._filled]
        among_the_dead = _rank_correlation(self._codes[died], follow_up[died])
        return among_the_dead > 0.93 and _rank_correlation(self._codes, follow_up) > 0.93


def _rank_correlation(first: Ints, second: Floats) -> float:
    """The size of Spearman's, with mean ranks for ties. To import scipy.stats would slow every load."""
    centred = []
    for values in (first, second):
        _, position, counts = np.unique(values, return_inverse=True, return_counts=True)
        ranks = (counts.cumsum() - counts / 2)[position]
        centred.append(ranks - ranks.mean())
    x, y = centred
    spread = np.sqrt((x * x).sum() * (y * y).sum())
    return float(abs((x * y).sum()) / spread) if spread else 0.0
