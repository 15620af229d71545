"""Lives simulated from a joint frailty model, whether fitted or typed in."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from trialtool.models.frailty.baselines import SplineHazard, WeibullHazard
from trialtool.models.protocol import Disease, Lives
from trialtool.support.arrays import Floats, Ints
from trialtool.support.errors import InputError

_MOST_RELAPSES = 2_000_000


@dataclass(frozen=True, eq=False)
class FrailtyDisease(Disease):
    """The risks multiply the baseline hazards, and are of shape (2 arms, profiles)."""

    relapse: SplineHazard | WeibullHazard
    death: SplineHazard | WeibullHazard
    relapse_risk: Floats
    death_risk: Floats  # before any relapse
    relapse_effect: Floats  # on the death hazard, for each arm
    frailty: Literal["gamma", "lognormal"]
    theta: float
    alpha: float
    gap_time: bool = False

    @property
    def profiles(self) -> int:
        return int(self.death_risk.shape[1])

    def design_values(self) -> Mapping[str, object]:
        return {"frailty": self.frailty, "theta": self.theta, "alpha": self.alpha}

    def lives(self, arm: Ints, profile: Ints, random: np.random.Generator) -> Lives:
        count = len(arm)
        if self.frailty == "gamma":
            frailty = np.maximum(random.gamma(1 / self.theta, self.theta, count), 1e-25)
        else:
            frailty = np.exp(random.normal(0, math.sqrt(self.theta), count))
        cell = arm * self.profiles + profile
        relapse_risk = frailty * self.relapse_risk.take(cell)
        first = np.minimum(self.relapse.inverse(random.standard_exponential(count) / relapse_risk), 1e6)
        # The cumulative baseline hazard at death were relapse harmless, and the part of it before the first relapse.
        at_death = random.standard_exponential(count) / (frailty**self.alpha * self.death_risk.take(cell))
        before = np.minimum(self.death.cumulative(first), at_death)
        death = self.death.inverse(before + (at_death - before) / self.relapse_effect[arm])
        return Lives(death, partial(self._relapses, first, relapse_risk), first)

    def _relapses(
        self, first: Floats, risk: Floats, end: Floats, random: np.random.Generator
    ) -> tuple[Ints, Floats]:
        """Who relapses and when: all the first relapses, then all the second, and so on."""
        patient = np.flatnonzero(first < end)
        patients, times, total = [patient], [first[patient]], 0
        while len(patient):
            to_next, last = random.standard_exponential(len(patient)) / risk[patient], times[-1]
            if self.gap_time:
                time = last + self.relapse.inverse(to_next)
            else:
                time = self.relapse.inverse(self.relapse.cumulative(last) + to_next)
            times.append(time[time < end[patient]])
            patient = patient[time < end[patient]]
            patients.append(patient)
            total += len(patient)
            if total > _MOST_RELAPSES or len(patients) > 5000:
                raise InputError(
                    "This design gives too many relapses. Lower the relapse rate, its shape or theta."
                )
        return np.concatenate(patients), np.concatenate(times)
