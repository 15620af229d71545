"""The patients of simulated trials, whatever their source, many trials at a time."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from trialtool.models.protocol import Disease
from trialtool.simulation.charter.design import CharterDesign
from trialtool.simulation.generator import day_of
from trialtool.support.arrays import Bools, Floats, Ints
from trialtool.survival.comparison import Comparer
from trialtool.trial.endpoints import PFS, relapse_or_death
from trialtool.trial.trial import DAYS_A_YEAR


class Courses(NamedTuple):
    """In years from entry, before any dropout or cut-off."""

    profile: Ints
    end: Floats  # death, or the last that can be known
    died: Bools
    relapse: Floats  # the first; there is none if it is past `end`
    relapse_end: Floats | None = None  # where relapses stop being recorded before `end`


class ArmCourses(Protocol):
    def draw(self, count: int, random: np.random.Generator) -> Courses: ...


@dataclass(frozen=True, eq=False)
class ModelledArm:
    disease: Disease
    arm: int
    cured: float = 0.0

    def draw(self, count: int, random: np.random.Generator) -> Courses:
        profile = random.integers(self.disease.profiles, size=count)
        lives = self.disease.lives(np.full(count, self.arm), profile, random)
        death, relapse = lives.death, lives.first_relapse
        if relapse is None:
            relapse = np.full(count, np.inf)
            np.minimum.at(relapse, *lives.relapses(death, random))
        if self.cured:
            is_cured = random.random(count) < self.cured
            death, relapse = np.where(is_cured, np.inf, death), np.where(is_cured, np.inf, relapse)
        return Courses(profile, death, np.ones(count, bool), relapse)


@dataclass(frozen=True, eq=False)
class Profiles:
    """What the tests know of each patient who can be drawn."""

    covariates: Floats  # (terms, profiles) of the augmented test; NaN is a blank
    uses_relapses: bool
    comparer: Comparer | None = None  # for its strata and adjustment


@dataclass(frozen=True, eq=False)
class Patients:
    """Arrays are (trials, patients), in whole days. The trial starts on day 0, and a patient's entry is their day 1."""

    treated: Bools  # (patients,), the same in each trial
    profile: Ints
    entry: Floats
    follow_up: Floats
    died: Bools
    relapse: Floats  # the first; infinite for none
    relapse_end: Floats

    def endpoint(self, key: str) -> tuple[Floats, Bools]:
        if key != PFS:
            return self.follow_up, self.died
        return relapse_or_death(self.relapse, self.relapse_end, self.follow_up, self.died)


@dataclass(frozen=True, eq=False)
class TrialSource:
    design: CharterDesign
    keys: tuple[str, ...]  # those of the design that apply
    arms: tuple[ArmCourses, ArmCourses]  # control first
    profiles: Profiles
    is_null: bool  # the arms are alike in every endpoint that is monitored
    comparisons: int  # among which alpha is shared
    entry_times: Floats | None = None  # to draw from; by default entry is uniform over the accrual
    real_trial: str | None = None  # how a real trial gave the patients, if one did
    ends_with_the_data: bool = False  # nobody is followed for longer than in that trial

    @property
    def design_values(self) -> Mapping[str, int | float | str]:
        return {key: value for key in self.keys if (value := getattr(self.design, key)) is not None}

    @property
    def last_day(self) -> int:
        return round(self.design.longest * DAYS_A_YEAR)

    def draw(self, trials: int, random: np.random.Generator) -> Patients:
        design, shape = self.design, (trials, self.design.patients)
        sizes = design.patients - design.treated, design.treated
        by_arm = [arm.draw(trials * size, random) for arm, size in zip(self.arms, sizes, strict=True)]

        def joined(field: str) -> np.ndarray:
            return np.hstack([getattr(each, field).reshape(trials, -1) for each in by_arm])

        if self.entry_times is None:
            entry = random.random(shape) * design.accrual
        else:
            entry = random.choice(self.entry_times, shape)
        last_seen: Floats | float = design.longest + 1
        if design.dropout:
            last_seen = np.minimum(last_seen, random.exponential(1 / design.dropout, shape))
        end = joined("end")
        follow_up = relapse_end = day_of(np.minimum(end, last_seen))
        if by_arm[0].relapse_end is not None:
            relapse_end = np.minimum(day_of(joined("relapse_end")), follow_up)
        relapse = day_of(joined("relapse"))
        return Patients(
            treated=np.arange(design.patients) >= sizes[0],
            profile=joined("profile"),
            entry=np.floor(entry * DAYS_A_YEAR + 1e-9),
            follow_up=follow_up,
            died=joined("died") & (end <= last_seen),
            relapse=np.where(relapse <= relapse_end, relapse, np.inf),
            relapse_end=relapse_end,
        )
