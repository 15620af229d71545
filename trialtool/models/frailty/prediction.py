"""The predictive distribution of death, given covariates, relapses and survival so far."""

import math
from dataclasses import dataclass, replace

import numpy as np

from trialtool.models.frailty.baselines import SplineHazard, WeibullHazard
from trialtool.models.frailty.likelihood import cumulative_hazards, frailty_form
from trialtool.models.frailty.quadrature import draw_log_frailty, log_integral
from trialtool.models.frailty.structure import ALPHA, LOG_THETA, Structure
from trialtool.models.histories import Histories
from trialtool.models.legendre import unit_rule
from trialtool.models.protocol import EXACT_NODES, Prediction
from trialtool.support.arrays import Floats, Ints

_MOST_RISK = 1e6  # a refit that left out an outlier can give them a risk past any arithmetic


def _risk(linear: Floats) -> Floats:
    return np.exp(np.minimum(np.maximum(linear, -100), math.log(_MOST_RISK)))


class Predictor:
    """Living patients' histories, laid out once to be judged under any number of parameter values."""

    def __init__(self, structure: Structure, histories: Histories) -> None:
        self.structure, self.histories = structure, histories
        unseen = histories.may_have_relapsed & bool(structure.relapse_effects)
        self._start = np.where(unseen, histories.relapse_end, histories.time)
        design = structure.design(replace(histories, time=self._start))
        self._exposures, self._counts = (
            (design.relapse_exposure, design.death_exposure),
            design.relapse_counts,
        )
        self._death_terms = structure.death_terms(histories.terms, np.isfinite(histories.first_relapse))
        self._change = (
            structure.death_terms(histories.terms, np.ones(len(histories), bool)) - self._death_terms
        )

    def __call__(self, parameters: Floats) -> "FrailtyPrediction":
        structure = self.structure
        relapse, death = parts = structure.parts
        so_far = [
            cumulative_hazards(rows, parameters[part], not structure.baseline.knots, len(self.histories))
            for rows, part in zip(self._exposures, parts, strict=True)
        ]
        shape, precision = frailty_form(parameters[LOG_THETA], structure.lognormal)
        return FrailtyPrediction(
            time=self.histories.time,
            start=self._start,
            a=self._counts + shape,
            b=np.minimum(so_far[0], _MOST_RISK) + shape,
            c=np.minimum(so_far[1], _MOST_RISK),
            alpha=float(parameters[ALPHA]),
            precision=precision,
            relapse=structure.baseline.hazard(parameters[structure.coefficients(relapse)]),
            death=structure.baseline.hazard(parameters[structure.coefficients(death)]),
            relapse_risk=_risk(parameters[structure.effects(relapse)] @ self.histories.terms),
            death_risk=_risk(parameters[structure.effects(death)] @ self._death_terms),
            jump=np.exp(parameters[structure.effects(death)] @ self._change),
        )


@dataclass(frozen=True, eq=False)
class FrailtyPrediction(Prediction):
    """Each patient is alive at `time`. As of `start`, their log frailty's posterior is the integrand with a, b, c."""

    start: Floats  # earlier than `time` where a first relapse may have come unseen since
    a: Floats
    b: Floats
    c: Floats
    alpha: float
    precision: float
    relapse: SplineHazard | WeibullHazard
    death: SplineHazard | WeibullHazard
    relapse_risk: Floats
    death_risk: Floats  # as the patient stands, relapsed or not
    jump: Floats  # what a first relapse would multiply it by; 1 once there has been one

    def take(self, rows: Ints) -> "FrailtyPrediction":
        by_patient = ("time", "start", "a", "b", "c", "relapse_risk", "death_risk", "jump")
        return replace(self, **{name: getattr(self, name)[rows] for name in by_patient})

    def survival(self, times: Floats, nodes: int = EXACT_NODES) -> Floats:
        times = np.maximum(times, self.time[:, None])
        survival, unseen = self._survival_from_start(times, nodes), np.flatnonzero(self.start < self.time)
        if len(unseen):
            survival[unseen] /= (
                self.take(unseen)._survival_from_start(self.time[unseen, None], nodes) + 1e-300
            )
        return np.minimum(survival, 1)

    def _survival_from_start(self, times: Floats, nodes: int) -> Floats:
        now = self.start[:, None]
        a, b, c = self.a[:, None], self.b[:, None], self.c[:, None]
        base = self._integral(a, b, c)
        death_ahead = self.death_risk[:, None] * (self.death.cumulative(times) - self.death.cumulative(now))
        waiting = np.flatnonzero(self.jump != 1)
        if not len(waiting):
            return np.exp(self._integral(a, b, c + death_ahead) - base)

        # Where a relapse would change the hazard: either none comes, or the first comes at some time between.
        relapse_ahead = np.zeros(times.shape)
        relapse_ahead[waiting] = self.relapse_risk[waiting, None] * (
            self.relapse.cumulative(times[waiting]) - self.relapse.cumulative(now[waiting])
        )
        survival: Floats = np.exp(self._integral(a, b + relapse_ahead, c + death_ahead) - base)
        for rows in np.array_split(waiting, 1 + len(waiting) * times.shape[1] * nodes // 50_000):
            survival[rows] += self._survival_after_relapse(
                rows, times[rows], death_ahead[rows], base[rows], nodes
            )
        return survival

    def _survival_after_relapse(
        self, rows: Ints, times: Floats, death_ahead: Floats, base: Floats, nodes: int
    ) -> Floats:
        # A Weibull rate may be infinite at 0.
        points, weights = unit_rule(nodes, 3 if nodes >= EXACT_NODES else 1)
        now, a, b, c, relapse_risk, death_risk, jump = (
            values[rows, None, None]
            for values in (self.start, self.a, self.b, self.c, self.relapse_risk, self.death_risk, self.jump)
        )
        width = times[:, :, None] - now
        when = now + width * points
        before = death_risk * (self.death.cumulative(when) - self.death.cumulative(now))
        relapse_ahead = relapse_risk * (self.relapse.cumulative(when) - self.relapse.cumulative(now))
        after = jump * np.maximum(death_ahead[:, :, None] - before, 0)
        chance = np.exp(self._integral(a + 1, b + relapse_ahead, c + before + after) - base[:, :, None])
        total: Floats = (width * relapse_risk * self.relapse.rate(when) * chance) @ weights
        return total

    def order_of_risk(self) -> Ints:
        return np.lexsort((self.relapse_risk, self.death_risk))

    def draw_deaths(self, random: np.random.Generator, hazard_factor: Floats | float = 1.0) -> Floats:
        lives = self._draw_lives(random)
        # Lives that end between `start` and `time` are drawn again, in ever larger batches.
        for copies in (4, 16, 64, 256, 1024, 4096):
            dead = np.flatnonzero(lives[0] < 0)
            if not len(dead):
                break
            again = self.take(np.repeat(dead, copies))._draw_lives(random).reshape(2, len(dead), copies)
            lives[:, dead] = again[:, np.arange(len(dead)), (again[0] >= 0).argmax(axis=1)]
        (ahead, at_relapse), so_far = lives, self.death.cumulative(self.time)
        ahead = np.maximum(ahead, 0) / hazard_factor
        before = np.clip(at_relapse - so_far, 0, ahead)
        return np.maximum(
            self.death.inverse(so_far + before + (ahead - before) / self.jump), self.time + 1e-9
        )

    def _draw_lives(self, random: np.random.Generator) -> Floats:
        """On the scale of the cumulative death baseline: what is left of life at `time`, and the first relapse."""
        log_frailty = draw_log_frailty(self.a, self.b, self.c, self.alpha, self.precision, random)
        to_relapse, left = random.standard_exponential((2, len(self.time)))
        left *= np.exp(np.minimum(-self.alpha * log_frailty, 300)) / self.death_risk
        if (self.jump == 1).all():
            relapse_time = self.time
        else:
            to_relapse *= np.exp(np.minimum(-log_frailty, 300)) / self.relapse_risk
            relapse_time = np.minimum(
                self.relapse.inverse(self.relapse.cumulative(self.start) + to_relapse), 1e6
            )
        at_relapse = self.death.cumulative(relapse_time)
        if (self.start < self.time).any():
            first, last = self.death.cumulative(np.array([self.start, self.time]))
            change = np.clip(at_relapse, first, last)
            left -= change - first + self.jump * (last - change)
        return np.array([left, at_relapse])

    def _integral(self, a: Floats, b: Floats, c: Floats) -> Floats:
        return log_integral(a, b, c, self.alpha, self.precision)
