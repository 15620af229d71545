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

_INTEGRALS_AT_ONCE = 50_000
_MOST_RISK = 1e6  # a refit that left out an outlier can give them a risk past any arithmetic


def _risk(linear: Floats) -> Floats:
    return np.exp(np.minimum(np.maximum(linear, -100), math.log(_MOST_RISK)))


class Predictor:
    """Living patients' histories, laid out once to be judged under any number of parameter values."""

    def __init__(self, structure: Structure, histories: Histories) -> None:
        self.structure, self.histories = structure, histories
        self._relapse_start = np.where(histories.may_have_relapsed, histories.relapse_end, histories.time)
        self._start = self._relapse_start if structure.relapse_effects else histories.time
        design = structure.design(replace(histories, time=self._start))
        self._exposures = design.relapse_exposure, design.death_exposure
        self._relapse_counts = design.relapse_counts
        self._death_terms = structure.death_terms(histories.terms, np.isfinite(histories.first_relapse))
        self._change_at_relapse = (
            structure.death_terms(histories.terms, np.ones(len(histories), bool)) - self._death_terms
        )

    def __call__(self, parameters: Floats) -> "FrailtyPrediction":
        structure = self.structure
        relapse, death = parts = structure.parts
        relapse_hazard, death_hazard = [
            cumulative_hazards(rows, parameters[part], not structure.baseline.knots, len(self.histories))
            for rows, part in zip(self._exposures, parts, strict=True)
        ]
        shape, precision = frailty_form(parameters[LOG_THETA], structure.lognormal)
        return FrailtyPrediction(
            time=self.histories.time,
            start=self._start,
            relapse_start=self._relapse_start,
            first_relapse=self.histories.first_relapse,
            exponent=self._relapse_counts + shape,
            rate=np.minimum(relapse_hazard, _MOST_RISK) + shape,
            death_hazard=np.minimum(death_hazard, _MOST_RISK),
            alpha=float(parameters[ALPHA]),
            precision=precision,
            relapse=structure.baseline.hazard(parameters[structure.coefficients(relapse)]),
            death=structure.baseline.hazard(parameters[structure.coefficients(death)]),
            relapse_risk=_risk(parameters[structure.effects(relapse)] @ self.histories.terms),
            death_risk=_risk(parameters[structure.effects(death)] @ self._death_terms),
            relapse_effect=np.exp(parameters[structure.effects(death)] @ self._change_at_relapse),
        )


@dataclass(frozen=True, eq=False)
class FrailtyPrediction(Prediction):
    """Each patient is alive at `time`. Their history up to `start` gives their frailty's posterior.

    Its density is the integrand of quadrature.py, over the integral I(exponent, rate, death_hazard).
    """

    start: Floats  # earlier than `time` where a first relapse may have come unseen since
    relapse_start: Floats  # the end of relapse follow-up, for those with no relapse
    first_relapse: Floats  # infinite with none recorded
    exponent: Floats
    rate: Floats
    death_hazard: Floats
    alpha: float
    precision: float
    relapse: SplineHazard | WeibullHazard
    death: SplineHazard | WeibullHazard
    relapse_risk: Floats
    death_risk: Floats  # as the patient stands, relapsed or not
    relapse_effect: Floats  # what a first relapse would multiply it by; 1 once there has been one

    def take(self, rows: Ints) -> "FrailtyPrediction":
        by_patient = (
            "time",
            "start",
            "relapse_start",
            "first_relapse",
            "exponent",
            "rate",
            "death_hazard",
            "relapse_risk",
            "death_risk",
            "relapse_effect",
        )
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
        """With R and D the cumulative hazards of relapse and death from `start` to each time, this is

            I(exponent, rate, death_hazard + D) / I(exponent, rate, death_hazard).

        Where a first relapse would change the hazard of death, rate + R in the numerator gives the probability of
        living without one, and that of living after one is added.
        """
        start = self.start[:, None]
        exponent, rate, death_hazard = self.exponent[:, None], self.rate[:, None], self.death_hazard[:, None]
        log_denominator = self._log_integral(exponent, rate, death_hazard)
        death_ahead = self.death_risk[:, None] * (self.death.cumulative(times) - self.death.cumulative(start))
        unrelapsed = np.flatnonzero(self.relapse_effect != 1)
        if not len(unrelapsed):
            return np.exp(self._log_integral(exponent, rate, death_hazard + death_ahead) - log_denominator)

        relapse_ahead = np.zeros(times.shape)
        relapse_ahead[unrelapsed] = self.relapse_risk[unrelapsed, None] * (
            self.relapse.cumulative(times[unrelapsed]) - self.relapse.cumulative(start[unrelapsed])
        )
        log_numerator = self._log_integral(exponent, rate + relapse_ahead, death_hazard + death_ahead)
        survival: Floats = np.exp(log_numerator - log_denominator)
        batches = 1 + len(unrelapsed) * times.shape[1] * nodes // _INTEGRALS_AT_ONCE
        for rows in np.array_split(unrelapsed, batches):
            survival[rows] += self._survival_after_relapse(
                rows, times[rows], death_ahead[rows], log_denominator[rows], nodes
            )
        return survival

    def _survival_after_relapse(
        self, rows: Ints, times: Floats, death_ahead: Floats, log_denominator: Floats, nodes: int
    ) -> Floats:
        """The probability of a first relapse and then of living to each time t: the integral over its time s of

            r(s) I(exponent + 1, rate + R(s), death_hazard + D(s) + relapse_effect (D(t) - D(s))) / I,

        where r is the relapse rate, and the rest is as in `_survival_from_start`.
        """
        # A Weibull rate may be infinite at 0.
        points, weights = unit_rule(nodes, 3 if nodes >= EXACT_NODES else 1)
        by_patient = np.s_[rows, None, None]  # against (patients, times, nodes)
        start, relapse_risk = self.start[by_patient], self.relapse_risk[by_patient]
        width = times[:, :, None] - start
        relapse_time = start + width * points
        relapse_ahead = relapse_risk * (
            self.relapse.cumulative(relapse_time) - self.relapse.cumulative(start)
        )
        before = self.death_risk[by_patient] * (
            self.death.cumulative(relapse_time) - self.death.cumulative(start)
        )
        after = self.relapse_effect[by_patient] * np.maximum(death_ahead[:, :, None] - before, 0)
        log_numerator = self._log_integral(
            self.exponent[by_patient] + 1,
            self.rate[by_patient] + relapse_ahead,
            self.death_hazard[by_patient] + before + after,
        )
        ratio = np.exp(log_numerator - log_denominator[:, :, None])
        total: Floats = (width * relapse_risk * self.relapse.rate(relapse_time) * ratio) @ weights
        return total

    def order_of_risk(self) -> Ints:
        return np.lexsort((self.relapse_risk, self.death_risk))

    def draw_deaths(self, random: np.random.Generator, hazard_factor: Floats | float = 1.0) -> Floats:
        _, deaths = self._draw(random, hazard_factor)
        return deaths

    def draw_lives(self, random: np.random.Generator) -> tuple[Floats, Floats]:
        to_relapse, death = self._draw(random, 1.0)
        relapse = np.where(
            np.isfinite(self.first_relapse), self.first_relapse, self._relapse_time(to_relapse)
        )
        return np.where(relapse < death, relapse, np.inf), death

    def _relapse_time(self, to_relapse: Floats) -> Floats:
        return np.minimum(self.relapse.inverse(self.relapse.cumulative(self.relapse_start) + to_relapse), 1e6)

    def _draw(self, random: np.random.Generator, hazard_factor: Floats | float) -> tuple[Floats, Floats]:
        """The cumulative relapse baseline still to pass before a first relapse, and the deaths.

        Those are by inversion of the cumulative hazard, which runs `relapse_effect` times as fast after that relapse.
        """
        lives = self._draw_from_start(random)
        remaining, at_relapse, to_relapse = lives
        # Lives that end between `start` and `time` are drawn again, in ever larger batches.
        for copies in (4, 16, 64, 256, 1024, 4096):
            dead = np.flatnonzero(remaining < 0)
            if not len(dead):
                break
            new_lives = self.take(np.repeat(dead, copies))._draw_from_start(random)
            first_alive = (new_lives[0] >= 0).reshape(len(dead), copies).argmax(axis=1)
            kept = copies * np.arange(len(dead)) + first_alive
            lives[:, dead] = new_lives[:, kept]
        so_far = self.death.cumulative(self.time)
        remaining = np.maximum(remaining, 0) / hazard_factor
        before_relapse = np.clip(at_relapse - so_far, 0, remaining)
        at_death = so_far + before_relapse + (remaining - before_relapse) / self.relapse_effect
        return to_relapse, np.maximum(self.death.inverse(at_death), self.time + 1e-9)

    def _draw_from_start(self, random: np.random.Generator) -> Floats:
        """Three rows: on the scale of the cumulative death baseline, what remains of life at `time`, and the first
        relapse; then on that of the relapse baseline, the wait for it.

        With a frailty u from the posterior, a life from `start` is a standard exponential over u^alpha death_risk.
        """
        log_frailty = draw_log_frailty(
            self.exponent, self.rate, self.death_hazard, self.alpha, self.precision, random
        )
        to_relapse, remaining = random.standard_exponential((2, len(self.time)))
        remaining *= np.exp(np.minimum(-self.alpha * log_frailty, 300)) / self.death_risk
        to_relapse *= np.exp(np.minimum(-log_frailty, 300)) / self.relapse_risk
        relapse_time = self.time if (self.relapse_effect == 1).all() else self._relapse_time(to_relapse)
        at_relapse = self.death.cumulative(relapse_time)
        if (self.start < self.time).any():
            at_start, at_time = self.death.cumulative(np.array([self.start, self.time]))
            at_change = np.clip(at_relapse, at_start, at_time)
            remaining -= at_change - at_start + self.relapse_effect * (at_time - at_change)
        return np.array([remaining, at_relapse, to_relapse])

    def _log_integral(self, exponent: Floats, rate: Floats, death_hazard: Floats) -> Floats:
        return log_integral(exponent, rate, death_hazard, self.alpha, self.precision)
