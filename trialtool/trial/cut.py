"""The calendar cut-off. Everything after this stage sees only what was known on that date."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date

import numpy as np

from trialtool.support.arrays import Bools, Dates, Floats, Ints, Texts
from trialtool.support.errors import InputError
from trialtool.support.names import find_name, is_number, matches, spelling_of
from trialtool.trial.safety import means_completed, means_death, means_lost
from trialtool.trial.trial import (
    DAYS_A_YEAR,
    ColumnClass,
    Covariate,
    GivenEndpoint,
    Trial,
    day_number,
    last_days,
)

POOLED_ARM = "All patients"
_WHY_WITHHELD = {
    "post-entry": "is taken to be recorded after entry",
    "treatment-revealing": "is taken to follow the arm, or to tell of the treatment",
}


@dataclass(frozen=True, eq=False)
class Cohort:
    """The patients at a cut-off, in order of follow-up whatever the file's order. Times are in years."""

    cutoff: date | None
    arms: tuple[str, ...]  # control first
    ids: Texts
    arm: Ints  # position in `arms`
    entry: Dates | None
    time: Floats
    died: Bools
    relapse_end: Floats  # end of relapse follow-up
    relapse_patient: Ints  # sorted by patient, then time
    relapse_time: Floats
    relapsed_on_death_day: Bools  # such a relapse is modelled as the death alone
    covariates: Mapping[str, Covariate]
    withheld: Mapping[str, ColumnClass] = field(default_factory=dict)  # the columns that the cut left behind
    given_pfs: GivenEndpoint | None = None  # in days
    lost: Bools | None = None  # alive when last seen, and said to be lost; None if nobody is
    left_out: int = 0  # patients who had entered the arms that are not analysed
    swept: int = 0  # patients whose follow-up a survival sweep lengthened
    centre: str | None = None  # the covariate that names the centre

    def __len__(self) -> int:
        return len(self.time)

    @property
    def ended(self) -> Bools:
        """Those of whom no more will be heard."""
        return self.died if self.lost is None else self.died | self.lost

    @property
    def relapse_counts(self) -> Ints:
        return np.bincount(self.relapse_patient, minlength=len(self))

    @property
    def first_relapse(self) -> Floats:
        """Infinite for a patient with none."""
        first = np.full(len(self), np.inf)
        np.minimum.at(first, self.relapse_patient, self.relapse_time)
        return first

    def column_name(self, typed: str) -> str:
        """The data's own spelling of a covariate. Raises `InputError` for one that is missing or withheld."""
        if typed not in self.covariates and (name := spelling_of(typed, self.withheld)):
            raise InputError(
                f"The column '{typed}' {_WHY_WITHHELD[self.withheld[name]]}, so it cannot be a stratum, a "
                "covariate or a baseline characteristic. Leave it out. If it was in fact known before "
                "randomisation, set its class to baseline on the import page, or list it in the plan "
                f'under [data] as baseline = ["{typed}"].'
            )
        return find_name(typed, self.covariates, "covariate")

    def label(self, name: str) -> str:
        """What a report calls a column: its label, with its name too if another column has the same."""
        column = spelling_of(name, self.covariates)
        if column is None or not (label := self.covariates[column].label):
            return name
        taken = {each.label or other for other, each in self.covariates.items() if other != column}
        return f"{label} ({column})" if label in taken else label

    def labels(self, names: Iterable[str]) -> tuple[str, ...]:
        return tuple(map(self.label, names))

    def covariate(self, name: str) -> Covariate:
        return self.covariates[self.column_name(name)]


def cut(
    trial: Trial,
    cutoff: date | None = None,
    control: str | None = None,
    arms: Sequence[str] | None = None,
    sweep: date | None = None,
) -> Cohort:
    """Cut at `cutoff` (default: the latest date). With no `control`, all patients form one arm.

    Every death up to the date of a `sweep` is known, so those not lost are alive until then.
    """
    cutoff = cutoff or trial.last_date
    limit = _days_to_cutoff(trial, cutoff)
    names, arm = _choose_arms(trial, limit >= 1, control, arms)
    day = last_seen = np.minimum(trial.follow_up, limit)
    died = trial.died & (trial.follow_up <= limit)
    lost = _said_to_be_lost(trial, cutoff) & ~trial.died & (trial.follow_up <= limit)
    if sweep:
        day = np.where(died | lost, day, np.clip(_days_to_sweep(trial, sweep), day, limit))

    owner, relapse_day = trial.relapse_patient, trial.relapse_day
    with_death = died[owner] & (relapse_day == day[owner])
    seen = (relapse_day <= day[owner]) & ~with_death & (arm[owner] >= 0)

    rows = np.flatnonzero(arm >= 0)
    rows = rows[np.lexsort((trial.ids[rows].astype(str), ~died[rows], day[rows]))]
    position = np.empty(len(day), np.int64)
    position[rows] = np.arange(len(rows))
    patient, relapse_day = position[owner[seen]], relapse_day[seen]
    by_patient = np.lexsort((relapse_day, patient))

    relapse_end = (
        last_seen if trial.relapse_follow_up is None else np.fmin(trial.relapse_follow_up, last_seen)
    )
    relapse_end = relapse_end[rows]
    np.maximum.at(relapse_end, patient, relapse_day)
    return Cohort(
        cutoff=cutoff,
        arms=names,
        ids=trial.ids[rows],
        arm=arm[rows],
        entry=None if trial.entry is None else trial.entry[rows],
        time=day[rows] / DAYS_A_YEAR,
        died=died[rows],
        relapse_end=relapse_end / DAYS_A_YEAR,
        relapse_patient=patient[by_patient],
        relapse_time=relapse_day[by_patient] / DAYS_A_YEAR,
        relapsed_on_death_day=np.bincount(owner[with_death], minlength=len(day))[rows] > 0,
        covariates={name: _restrict(column, rows) for name, column in trial.usable_covariates.items()},
        withheld={name: column.column_class for name, column in trial.covariates.items() if column.withheld},
        centre=trial.centre,
        given_pfs=trial.given_pfs.cut_at(limit, rows) if trial.given_pfs else None,
        lost=lost[rows] if lost[rows].any() else None,
        left_out=int((limit >= 1).sum()) - len(rows),
        swept=int((day > last_seen)[rows].sum()),
    )


def _days_to_cutoff(trial: Trial, cutoff: date | None) -> Floats:
    if cutoff is None:
        return np.full(len(trial.ids), np.inf)
    if trial.entry is None:
        raise InputError("The data have no entry dates, so they cannot be cut at a date. Remove the cut-off.")
    days = day_number(cutoff) - trial.entry_days + 1
    if days.max() < 1:
        raise InputError(f"Nobody had entered by {cutoff}. Choose a cut-off after {trial.first_date}.")
    return days


def _said_to_be_lost(trial: Trial, cutoff: date | None) -> Bools:
    """By their status, or by having left the study early. Some who leave are still followed for survival."""
    lost = np.zeros(len(trial.ids), bool) if trial.lost is None else trial.lost
    if trial.disposition is None or (reason := trial.disposition.leave_reason) is None:
        return lost
    gone = reason.where([means_lost(name) or matches(".*withdr[ae]w.*", name) for name in reason.names])
    if trial.entry is not None and trial.disposition.left is not None:
        left_early = reason.where([not (means_death(name) or means_completed(name)) for name in reason.names])
        gone |= left_early & (last_days(trial.entry_days, trial.follow_up) <= trial.disposition.left)
    if cutoff and trial.disposition.left is not None:
        gone = gone & ~(trial.disposition.left > day_number(cutoff))
    return lost | gone


def _days_to_sweep(trial: Trial, sweep: date) -> Floats:
    if trial.entry is None:
        raise InputError(
            "The data have no entry dates, so they cannot be swept to a date. Remove 'survival_sweep'."
        )
    return day_number(sweep) - trial.entry_days + 1


def _choose_arms(
    trial: Trial, entered: Bools, control: str | None, others: Sequence[str] | None
) -> tuple[tuple[str, ...], Ints]:
    """The arms' names, and each patient's position among them (-1 for a patient left out)."""
    if control is None:
        return (POOLED_ARM,), np.where(entered, 0, -1)
    if trial.arm is None or trial.arm.levels is None:
        raise InputError(
            f"The data have no arm column, so '{control}' cannot be the control. "
            "Name the column under [data] as 'arm', or remove 'control' for a blinded run."
        )
    levels, codes = trial.arm.levels, trial.arm.values.astype(np.int64)
    present = sorted((levels[code] for code in np.unique(codes[entered])), key=str.casefold)
    control = find_name(control, trial.arms, "arm")
    wanted = present if others is None else [find_name(name, trial.arms, "arm") for name in others]
    names = tuple(dict.fromkeys([control, *wanted]))
    # The message does not name the arm, or the first entrant's letter would give the code.
    if len(present) < 2:
        raise InputError(
            "Only one arm had patients by the cut-off. Check the arms, or choose a later cut-off."
        )
    for name in names:
        if name not in present:
            raise InputError(f"Nobody had entered the arm '{name}' by the cut-off. Choose a later cut-off.")
    if len(names) < 2:
        raise InputError(f"There is no arm to compare with '{control}'. Check the arms and the cut-off.")
    positions = np.array([names.index(level) if level in names else -1 for level in levels])
    return names, np.where(entered, positions[codes], -1)


def _restrict(column: Covariate, rows: Ints) -> Covariate:
    """A column as if only these rows existed: neither its levels nor its type depend on later patients."""
    values = column.values[rows]
    if column.levels is None:
        return replace(column, values=values)
    known = ~np.isnan(values)
    codes, position = np.unique(values[known].astype(np.int64), return_inverse=True)
    levels = [column.levels[code] for code in codes]
    if all(map(is_number, levels)):
        values[known] = np.array([float(level) for level in levels])[position]
        return replace(column, values=values, levels=None)
    order = sorted(range(len(levels)), key=lambda index: levels[index].casefold())
    values[known] = np.argsort(order)[position]
    return replace(column, values=values, levels=tuple(levels[index] for index in order))
