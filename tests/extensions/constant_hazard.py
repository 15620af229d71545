"""An example of a model: one constant hazard of death, and one of first relapse, for everyone."""

from dataclasses import dataclass

import numpy as np

from trialtool.models.protocol import EXACT_NODES, Disease, Lives, OutcomeModel, Prediction
from trialtool.models.summary import ModelSummary


@dataclass(frozen=True, eq=False)
class ConstantPrediction(Prediction):
    rate: float
    relapse_rate: float
    relapse: np.ndarray

    def take(self, rows):
        return ConstantPrediction(self.time[rows], self.rate, self.relapse_rate, self.relapse[rows])

    def survival(self, times, nodes=EXACT_NODES):
        return np.exp(-self.rate * np.maximum(times - self.time[:, None], 0))

    def draw_deaths(self, random, hazard_factor=1.0):
        return self.time + random.standard_exponential(len(self.time)) / (self.rate * hazard_factor)

    def draw_lives(self, random):
        death = self.draw_deaths(random)
        relapse = np.minimum(self.relapse, self.time + random.exponential(1 / self.relapse_rate, len(death)))
        return np.where(relapse < death, relapse, np.inf), death


@dataclass(frozen=True, eq=False)
class ConstantDisease(Disease):
    relapse_rate: float
    death_rate: float
    profiles: int = 1

    def lives(self, arm, profile, random):
        relapse = random.exponential(1 / self.relapse_rate, len(arm))
        death = random.exponential(1 / self.death_rate, len(arm))
        return Lives(death, lambda end, random: (np.flatnonzero(relapse < end), relapse[relapse < end]))


def events_and_exposure(histories):
    events = np.array([np.isfinite(histories.first_relapse), histories.died], float)
    return events, np.array([np.minimum(histories.first_relapse, histories.relapse_end), histories.time])


@dataclass(frozen=True, eq=False)
class ConstantHazard(OutcomeModel):
    relapse_rate: float
    death_rate: float
    deaths: float

    forecast_method = "The hazards stay constant."

    @classmethod
    def fit(cls, histories, terms, settings, job):
        return cls.weighted(histories, np.ones(len(histories)))

    @classmethod
    def weighted(cls, histories, weights):
        events, exposure = (each @ weights for each in events_and_exposure(histories))
        return cls(*(events / exposure).tolist(), float(events[1]))

    @classmethod
    def describe(cls, settings, cohort):
        return "Relapse and death each have one constant hazard."

    def refitter(self, histories):
        return lambda weights, job: self.weighted(histories, weights)

    def linear_refitter(self, histories):
        return lambda weights: self.weighted(histories, weights)

    def normal_draw(self, random):
        factor = np.exp(random.normal(0, self.deaths**-0.5))
        return ConstantHazard(self.relapse_rate, self.death_rate * factor, self.deaths)

    def predictor(self, alive):
        return lambda draw: ConstantPrediction(
            alive.time, draw.death_rate, draw.relapse_rate, alive.first_relapse
        )

    def event_counts(self, histories):
        events, exposure = events_and_exposure(histories)
        return events, exposure * [[self.relapse_rate], [self.death_rate]]

    def disease(self, at_entry):
        return ConstantDisease(self.relapse_rate, self.death_rate, len(at_entry[0]))

    def summarise(self, settings):
        return ModelSummary(f"The hazard of death is {self.death_rate:.3f} a year.", "By maximum likelihood.")

    def to_dict(self):
        return {"death_rate": self.death_rate}
