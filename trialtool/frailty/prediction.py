"""The predictive distribution of death, given covariates, relapses and survival so far."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from trialtool.arrays import Floats, Ints
from trialtool.frailty.baselines import SplineHazard, WeibullHazard
from trialtool.frailty.histories import Histories
from trialtool.frailty.likelihood import cumulative_hazards, frailty_form
from trialtool.frailty.quadrature import draw_log_frailty, log_integral
from trialtool.frailty.structure import ALPHA, LOG_THETA, Structure

EXACT_NODES = 96  # over the time of the first relapse: good to 1e-7
_MEAN_NODES = 7, 4  # over time, and within that over the first relapse: good to a day


@cache
def _unit_rule(nodes: int) -> tuple[Floats, Floats]:
    """Gauss-Legendre on (0, 1). The exact rule crowds toward 0, where a Weibull hazard may be infinite."""
    points, weights = np.polynomial.legendre.leggauss(nodes)
    points, power = (points + 1) / 2, 3 if nodes >= EXACT_NODES else 1
    return points**power, weights / 2 * power * points ** (power - 1)


class Predictor:
    """Living patients' histories, laid out once to be judged under any number of parameter values."""

    def __init__(self, structure: Structure, histories: Histories) -> None:
        self.structure, self.histories = structure, histories
        design = structure.design(histories)
        self._exposures, self._counts = (
            (design.relapse_exposure, design.death_exposure),
            design.relapse_counts,
        )
        self._death_terms = structure.death_terms(histories.terms, np.isfinite(histories.first_relapse))
        self._change = (
            structure.death_terms(histories.terms, np.ones(len(histories), bool)) - self._death_terms
        )

    def __call__(self, parameters: Floats) -> "Prediction":
        structure = self.structure
        relapse, death = parts = structure.parts
        so_far = [
            cumulative_hazards(rows, parameters[part], not structure.baseline.knots, len(self.histories))
            for rows, part in zip(self._exposures, parts, strict=True)
        ]
        shape, precision = frailty_form(parameters[LOG_THETA], structure.lognormal)
        return Prediction(
            time=self.histories.time,
            a=self._counts + shape,
            b=so_far[0] + shape,
            c=so_far[1],
            alpha=float(parameters[ALPHA]),
            shape=shape,
            precision=precision,
            relapse=structure.baseline.hazard(parameters[structure.coefficients(relapse)]),
            death=structure.baseline.hazard(parameters[structure.coefficients(death)]),
            relapse_risk=np.exp(parameters[structure.effects(relapse)] @ self.histories.terms),
            death_risk=np.exp(parameters[structure.effects(death)] @ self._death_terms),
            jump=np.exp(parameters[structure.effects(death)] @ self._change),
        )


@dataclass(frozen=True, eq=False)
class Prediction:
    """Each patient is alive at `time`. The posterior of their log frailty is the integrand with a, b and c."""

    time: Floats
    a: Floats
    b: Floats
    c: Floats
    alpha: float
    shape: float  # of the gamma frailty, already in a and b
    precision: float
    relapse: SplineHazard | WeibullHazard
    death: SplineHazard | WeibullHazard
    relapse_risk: Floats
    death_risk: Floats  # as the patient stands, relapsed or not
    jump: Floats  # what a first relapse would multiply it by; 1 once there has been one

    def take(self, rows: Ints) -> "Prediction":
        by_patient = ("time", "a", "b", "c", "relapse_risk", "death_risk", "jump")
        return replace(self, **{name: getattr(self, name)[rows] for name in by_patient})

    def survival(self, times: Floats, nodes: int = EXACT_NODES) -> Floats:
        """The chance of being alive at `times`, of shape (patients, k) or (k,). Returns (patients, k)."""
        now = self.time[:, None]
        times = np.maximum(times, now)
        a, b, c = self.a[:, None], self.b[:, None], self.c[:, None]
        base = self._integral(a, b, c)
        death_ahead = self.death_risk[:, None] * (self.death.cumulative(times) - self.death.cumulative(now))
        waiting = np.flatnonzero(self.jump != 1)
        if not len(waiting):
            return np.minimum(np.exp(self._integral(a, b, c + death_ahead) - base), 1)

        # Where a relapse would change the hazard: either none comes, or the first comes at some time between.
        relapse_ahead = np.zeros(times.shape)
        relapse_ahead[waiting] = self.relapse_risk[waiting, None] * (
            self.relapse.cumulative(times[waiting]) - self.relapse.cumulative(now[waiting])
        )
        survival = np.exp(self._integral(a, b + relapse_ahead, c + death_ahead) - base)
        for rows in np.array_split(waiting, 1 + len(waiting) * times.shape[1] * nodes // 50_000):
            survival[rows] += self._survival_after_relapse(
                rows, times[rows], death_ahead[rows], base[rows], nodes
            )
        return np.minimum(survival, 1)

    def _survival_after_relapse(
        self, rows: Ints, times: Floats, death_ahead: Floats, base: Floats, nodes: int
    ) -> Floats:
        points, weights = _unit_rule(nodes)
        now, a, b, c, relapse_risk, death_risk, jump = (
            values[rows, None, None]
            for values in (self.time, self.a, self.b, self.c, self.relapse_risk, self.death_risk, self.jump)
        )
        width = times[:, :, None] - now
        when = now + width * points
        before = death_risk * (self.death.cumulative(when) - self.death.cumulative(now))
        relapse_ahead = relapse_risk * (self.relapse.cumulative(when) - self.relapse.cumulative(now))
        after = jump * np.maximum(death_ahead[:, :, None] - before, 0)
        chance = np.exp(self._integral(a + 1, b + relapse_ahead, c + before + after) - base[:, :, None])
        total: Floats = (width * relapse_risk * self.relapse.rate(when) * chance) @ weights
        return total

    def restricted_mean(self, horizon: float) -> Floats:
        """The expected time of death, counting any past the horizon as at it."""
        points, weights = _unit_rule(_MEAN_NODES[0])
        width = np.maximum(horizon - self.time, 0)
        return self.time + width * (
            self.survival(self.time[:, None] + width[:, None] * points, _MEAN_NODES[1]) @ weights
        )

    def draw_deaths(self, random: np.random.Generator, hazard_factor: Floats | float = 1.0) -> Floats:
        """A time of death for each patient, with the death hazard from now on multiplied by `hazard_factor`."""
        log_frailty = draw_log_frailty(self.a, self.b, self.c, self.alpha, self.precision, random)
        to_relapse, to_death = random.standard_exponential((2, len(self.time)))
        so_far = self.death.cumulative(self.time)
        ahead = (
            to_death * np.exp(np.minimum(-self.alpha * log_frailty, 300)) / (self.death_risk * hazard_factor)
        )
        if (self.jump != 1).any():
            to_relapse *= np.exp(np.minimum(-log_frailty, 300)) / self.relapse_risk
            relapse_time = self.relapse.inverse(self.relapse.cumulative(self.time) + to_relapse)
            before = np.clip(self.death.cumulative(np.minimum(relapse_time, 1e6)) - so_far, 0, ahead)
            ahead = before + (ahead - before) / self.jump
        return np.maximum(self.death.inverse(so_far + ahead), self.time + 1e-9)

    def _integral(self, a: Floats, b: Floats, c: Floats) -> Floats:
        return log_integral(a, b, c, self.alpha, self.precision)
