"""A trial's checked data, whatever file they came from, before any cut-off."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import PurePath
from typing import Literal

import numpy as np

from trialtool.settings.data_choices import DataChoices
from trialtool.support.arrays import Bools, Dates, Floats, Ints, Texts
from trialtool.trial.safety import AdverseEvents, AlreadyReported, Disposition

DAYS_A_YEAR = 365.25
DAY_ZERO = date(1970, 1, 1).toordinal()

# "unconfirmed": nothing says that it is not baseline, and nobody has said that it is.
ColumnClass = Literal["baseline", "unconfirmed", "post-entry", "treatment-revealing"]


def day_number(day: date) -> int:
    """Days from 1970."""
    return day.toordinal() - DAY_ZERO


def last_days(entry_days: Floats, follow_up: Floats) -> Floats:
    """The day on which each follow-up ends. It is in days from 1970, as `entry_days` is."""
    return entry_days + np.ceil(follow_up) - 1


@dataclass(frozen=True, eq=False)
class Covariate:
    """Numbers, or positions in `levels` for a factor. NaN is a blank."""

    values: Floats
    levels: tuple[str, ...] | None = None
    column_class: ColumnClass = "unconfirmed"
    label: str = ""  # what a SAS, SPSS or Stata file calls it

    @property
    def withheld(self) -> bool:
        """Whether no analysis may use it, and no report show it."""
        return self.column_class in ("post-entry", "treatment-revealing")


@dataclass(frozen=True, eq=False)
class GivenEndpoint:
    """An endpoint as the sponsor derived it, with one entry a patient."""

    day: Floats
    event: Bools

    def cut_at(self, last_day: Floats, rows: Ints) -> "GivenEndpoint":
        event = self.event & (self.day <= last_day)
        return GivenEndpoint(np.minimum(self.day, last_day)[rows], event[rows])


@dataclass(frozen=True)
class Source:
    path: str  # empty for a DataFrame
    sha256: str
    alias: str = ""  # in a blinded run, which needs the true path to protect the file

    @property
    def name(self) -> str:
        """For a reader."""
        return self.alias or PurePath(self.path).name


@dataclass(frozen=True, eq=False)
class Trial:
    """One entry a patient, and one a relapse. Times are in days, and the day of entry is day 1."""

    name: str
    ids: Texts
    arm: Covariate | None  # a factor with no blanks; None for blinded data
    entry: Dates | None  # datetime64[D]; None where the file gives durations alone
    follow_up: Floats  # to death, or to the last day known alive
    died: Bools
    relapse_patient: Ints  # position in `ids`
    relapse_day: Floats  # relapses on the day of death included
    relapse_follow_up: Floats | None = None  # where relapses stop being recorded before `follow_up`
    covariates: Mapping[str, Covariate] = field(default_factory=dict)
    centre: str | None = None  # the covariate that names the centre
    sources: tuple[Source, ...] = ()
    notes: tuple[str, ...] = ()  # how the file was read, in sentences that name no arm
    roles: tuple[tuple[str, str], ...] = ()  # each role, and the column that it was read from
    given_pfs: GivenEndpoint | None = None  # from ADTTE
    lost: Bools | None = None  # said to be lost to follow-up, or withdrawn from it, after the last contact
    adverse_events: AdverseEvents | None = None
    disposition: Disposition | None = None
    already_reported: AlreadyReported | None = None
    choices: DataChoices | None = None  # by which it was read; their names may hold an arm's

    @property
    def arms(self) -> tuple[str, ...]:
        return tuple(sorted(self.arm.levels or ())) if self.arm else ()

    @property
    def usable_covariates(self) -> dict[str, Covariate]:
        """The baseline and unconfirmed columns."""
        return {name: column for name, column in self.covariates.items() if not column.withheld}

    @property
    def entry_days(self) -> Floats:
        """Days from 1970. All are NaN where the data have no dates."""
        return np.full(len(self.ids), np.nan) if self.entry is None else self.entry.astype(np.float64)

    @property
    def relapsed(self) -> Bools:
        return np.bincount(self.relapse_patient, minlength=len(self.ids)) > 0

    def rows_of(self, ids: Texts) -> Ints:
        """Each id's position among the patients, or -1."""
        row = {patient: position for position, patient in enumerate(self.ids)}
        return np.array([row.get(patient, -1) for patient in ids], np.int64)

    def entered_by(self, cutoff: date | None) -> int:
        if self.entry is None or cutoff is None:
            return len(self.ids)
        return int((self.entry <= np.datetime64(cutoff)).sum())

    @property
    def first_date(self) -> date | None:
        return None if self.entry is None else date.fromisoformat(str(self.entry.min()))

    @property
    def last_date(self) -> date | None:
        if self.entry is None:
            return None
        return date.fromordinal(DAY_ZERO + int(last_days(self.entry_days, self.follow_up).max()))
