"""Simulated trials, from a typed-in design or from the model fitted to a real trial."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date, timedelta

import numpy as np
from scipy.special import ndtri

from trialtool.models.frailty.baselines import SplineHazard, WeibullHazard
from trialtool.simulation.scenarios import Scenario
from trialtool.support.arrays import Floats, Ints
from trialtool.support.errors import InputError
from trialtool.trial.trial import DAYS_A_YEAR, Covariate, Trial

FIRST_ENTRY = date(2020, 1, 1)
CONTROL, TREATED = "Control", "Treated"
_MOST_RELAPSES = 2_000_000
_PROFILES = 2000  # standard normal quantiles of x to draw patients from


@dataclass(frozen=True, eq=False)
class Population:
    """The truth. Patients are drawn from profiles: the risks are (2 arms, profiles)."""

    design: Scenario
    relapse: SplineHazard | WeibullHazard
    death: SplineHazard | WeibullHazard
    relapse_risk: Floats
    death_risk: Floats  # before any relapse
    jump: Floats  # for each arm
    covariates: Mapping[str, Covariate]
    gap_time: bool = False
    entry_times: Floats | None = None  # to draw from; by default entry is uniform over the accrual
    source: str | None = None  # the fitted model that gave the risks, if one did

    @staticmethod
    def of(design: Scenario) -> "Population":
        x, arms = ndtri((np.arange(_PROFILES) + 0.5) / _PROFILES), np.array([[0], [1]])
        return Population(
            design=design,
            relapse=WeibullHazard(1 / design.relapse_rate, 1.0, design.relapse_shape),
            death=WeibullHazard(design.death_scale, 1.0, design.death_shape),
            relapse_risk=design.relapse_hr**arms * design.covariate_hr**x,
            death_risk=design.death_hr**arms * np.ones(_PROFILES),
            jump=np.full(2, design.relapse_effect),
            covariates={"x": Covariate(x)},
        )

    def lives(self, arm: Ints, random: np.random.Generator) -> tuple[Ints, Floats, Floats, Floats]:
        """Each patient's profile, relapse risk (with frailty), first relapse and death, with no censoring."""
        design, count = self.design, len(arm)
        profile = random.integers(self.death_risk.shape[1], size=count)
        if design.frailty == "gamma":
            frailty = np.maximum(random.gamma(1 / design.theta, design.theta, count), 1e-25)
        else:
            frailty = np.exp(random.normal(0, math.sqrt(design.theta), count))
        relapse_risk = frailty * self.relapse_risk[arm, profile]
        first = np.minimum(self.relapse.inverse(random.standard_exponential(count) / relapse_risk), 1e6)
        needed = random.standard_exponential(count) / (frailty**design.alpha * self.death_risk[arm, profile])
        before = np.minimum(self.death.cumulative(first), needed)
        return profile, relapse_risk, first, self.death.inverse(before + (needed - before) / self.jump[arm])

    def trial(self, random: np.random.Generator) -> Trial:
        """The trial as it stands at its final analysis, recorded in whole days."""
        design, count = self.design, self.design.patients
        treated = round(count * design.allocation / (1 + design.allocation))
        arm = random.permutation(np.arange(count) < treated).astype(np.int64)
        profile, relapse_risk, first, death = self.lives(arm, random)
        entry = random.uniform(0, design.accrual, count)
        if self.entry_times is not None:
            entry = random.choice(self.entry_times, count)
        entry_day = np.floor(np.minimum(entry, design.final) * DAYS_A_YEAR).astype(np.int64)
        last_seen = (round(design.final * DAYS_A_YEAR) - entry_day + 1) / DAYS_A_YEAR
        if design.dropout:
            last_seen = np.minimum(last_seen, random.exponential(1 / design.dropout, count))
        end = np.minimum(death, last_seen)

        patient, time = self._relapses(first, end, relapse_risk, random)
        recorded = np.flatnonzero(random.random(len(patient)) >= design.unrecorded * arm[patient])
        if design.relapses == "first":
            recorded = recorded[np.unique(patient[recorded], return_index=True)[1]]
        return Trial(
            name="Simulated trial",
            ids=np.arange(1, count + 1).astype(str).astype(object),
            arm=Covariate(arm.astype(float), (CONTROL, TREATED)),
            entry=np.datetime64(FIRST_ENTRY) + entry_day,
            follow_up=_day(end),
            died=death <= last_seen,
            relapse_patient=patient[recorded],
            relapse_day=_day(time[recorded]),
            covariates={
                name: replace(each, values=each.values[profile]) for name, each in self.covariates.items()
            },
        )

    def _relapses(
        self, first: Floats, end: Floats, risk: Floats, random: np.random.Generator
    ) -> tuple[Ints, Floats]:
        """Who relapses and when: all the first relapses, then all the second, and so on."""
        patient = np.flatnonzero(first < end)
        patients, times, total = [patient], [first[patient]], 0
        while len(patient):
            ahead, last = random.standard_exponential(len(patient)) / risk[patient], times[-1]
            if self.gap_time:
                time = last + self.relapse.inverse(ahead)
            else:
                time = self.relapse.inverse(self.relapse.cumulative(last) + ahead)
            times.append(time[time < end[patient]])
            patient = patient[time < end[patient]]
            patients.append(patient)
            total += len(patient)
            if total > _MOST_RELAPSES or len(patients) > 5000:
                raise InputError(
                    "This design gives too many relapses. Lower the relapse rate, its shape or theta."
                )
        return np.concatenate(patients), np.concatenate(times)


def _day(years: Floats) -> Floats:
    return np.maximum(np.ceil(years * DAYS_A_YEAR - 1e-9), 1)


def date_after(years: float) -> date:
    """In a simulated trial's calendar."""
    return FIRST_ENTRY + timedelta(days=round(years * DAYS_A_YEAR))


def simulate_trial(design: Scenario, seed: int = 1) -> Trial:
    return Population.of(design).trial(np.random.default_rng(seed))
