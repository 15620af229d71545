"""Simulated trials, from a typed-in design or from the model fitted to a real trial."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date, timedelta

import numpy as np
from scipy.special import ndtri

from trialtool.models.frailty.baselines import WeibullHazard
from trialtool.models.frailty.disease import FrailtyDisease
from trialtool.models.protocol import Disease, Lives
from trialtool.simulation.scenarios import Scenario
from trialtool.support.arrays import Floats, Ints
from trialtool.trial.arms import Contrast
from trialtool.trial.trial import DAYS_A_YEAR, Covariate, Trial

FIRST_ENTRY = date(2020, 1, 1)
CONTROL, TREATED = "Control", "Treated"
CONTRAST = Contrast(TREATED, CONTROL)
# The values of x that patients are drawn from: standard normal quantiles.
COVARIATE: Floats = ndtri((np.arange(2000) + 0.5) / 2000)


@dataclass(frozen=True, eq=False)
class Population:
    """The truth: a trial's design, and the disease of the patients whom it draws on."""

    design: Scenario
    disease: Disease
    covariates: Mapping[str, Covariate]  # for each of its profiles
    entry_times: Floats | None = None  # to draw from; by default entry is uniform over the accrual
    source: str | None = None  # the fitted model that gave the risks, if one did

    @staticmethod
    def of(design: Scenario) -> "Population":
        return Population(design, typed_disease(design), {"x": Covariate(COVARIATE)})

    def lives(self, arm: Ints, random: np.random.Generator) -> tuple[Ints, Lives]:
        """Each patient's profile, and their life with no censoring."""
        profile = random.integers(self.disease.profiles, size=len(arm))
        return profile, self.disease.lives(arm, profile, random)

    def trial(self, random: np.random.Generator) -> Trial:
        """The trial as it stands at its final analysis, recorded in whole days."""
        design, count = self.design, self.design.patients
        arm = random.permutation(np.arange(count) < design.treated).astype(np.int64)
        profile, lives = self.lives(arm, random)
        entry = random.uniform(0, design.accrual, count)
        if self.entry_times is not None:
            entry = random.choice(self.entry_times, count)
        entry_day = np.floor(np.minimum(entry, design.final) * DAYS_A_YEAR).astype(np.int64)
        last_seen = (round(design.final * DAYS_A_YEAR) - entry_day + 1) / DAYS_A_YEAR
        if design.dropout:
            last_seen = np.minimum(last_seen, random.exponential(1 / design.dropout, count))
        end = np.minimum(lives.death, last_seen)

        patient, time = lives.relapses(end, random)
        recorded = np.flatnonzero(random.random(len(patient)) >= design.unrecorded * arm[patient])
        if design.relapses == "first":
            recorded = recorded[np.unique(patient[recorded], return_index=True)[1]]
        return Trial(
            name="Simulated trial",
            ids=np.arange(1, count + 1).astype(str).astype(object),
            arm=Covariate(arm.astype(float), (CONTROL, TREATED)),
            entry=np.datetime64(FIRST_ENTRY) + entry_day,
            follow_up=day_of(end),
            died=lives.death <= last_seen,
            relapse_patient=patient[recorded],
            relapse_day=day_of(time[recorded]),
            covariates={
                name: replace(each, values=each.values[profile]) for name, each in self.covariates.items()
            },
        )


def typed_disease(design: Scenario) -> FrailtyDisease:
    """A typed-in design is one of a joint frailty model, with Weibull hazards."""
    arms = np.array([[0], [1]])
    return FrailtyDisease(
        relapse=WeibullHazard(1 / design.relapse_rate, 1.0, design.relapse_shape),
        death=WeibullHazard(design.death_scale, 1.0, design.death_shape),
        relapse_risk=design.relapse_hr**arms * design.covariate_hr**COVARIATE,
        death_risk=design.death_hr**arms * np.ones(len(COVARIATE)),
        relapse_effect=np.full(2, design.relapse_effect),
        frailty=design.frailty,
        theta=design.theta,
        alpha=design.alpha,
    )


def day_of(years: Floats) -> Floats:
    return np.maximum(np.ceil(years * DAYS_A_YEAR - 1e-9), 1)


def date_after(years: float) -> date:
    """In a simulated trial's calendar."""
    return FIRST_ENTRY + timedelta(days=round(years * DAYS_A_YEAR))


def simulate_trial(design: Scenario, seed: int = 1) -> Trial:
    return Population.of(design).trial(np.random.default_rng(seed))
