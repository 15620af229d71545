"""Each living patient's first relapse and death: their chances by integration, and draws by inversion."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from trialtool.models.histories import Histories
from trialtool.models.illness_death.structure import DEATH_AFTER, DEATH_BEFORE, PIECES, RELAPSE, Transitions
from trialtool.models.legendre import unit_rule
from trialtool.models.protocol import EXACT_NODES, Prediction
from trialtool.support.arrays import Floats, Ints
from trialtool.support.kernels import helper, inlined, kernel

_WIDEST_LOG = 30.0  # a draw far past the data, or an outlying covariate, must not overflow
_MOST_ATTEMPTS = 10_000
_NEVER = 1e6  # years


class StepHazards(NamedTuple):
    starts: Floats  # (transitions, pieces)
    rate: Floats  # (transitions, arms, pieces)
    cumulative: Floats  # at each piece's start
    slope: float  # after a relapse at u, the log hazard of death gains slope * (log(u + shift) - centre)
    shift: float
    centre: float


class IllnessDeathPredictor:
    """Living patients, laid out once to be judged under any number of parameter values."""

    def __init__(self, transitions: Transitions, alive: Histories) -> None:
        self.transitions, self.alive = transitions, alive
        self._arm, self._covariates = transitions.arm_of(alive), transitions.covariates_of(alive)
        self._widths = np.diff(transitions.starts)[:, None]
        self._start = alive.time
        self._relapse = np.full(len(alive), np.inf)
        if transitions.has_relapses:
            self._start = np.where(alive.may_have_relapsed, alive.relapse_end, alive.time)
            self._relapse = alive.first_relapse

    def __call__(self, parameters: Floats) -> "IllnessDeathPrediction":
        form = self.transitions
        rate = _exp(parameters[:, : form.cells]).reshape(-1, form.arms, PIECES)
        if not form.has_relapses:
            rate[RELAPSE] = 0.0
        cumulative = np.zeros(rate.shape)
        np.cumsum(rate[:, :, :-1] * self._widths, axis=2, out=cumulative[:, :, 1:])
        slope = float(parameters[DEATH_AFTER, -1])
        hazards = StepHazards(form.starts, rate, cumulative, slope, form.shift, form.centre)
        risk = _exp(np.dot(parameters[:, form.cells : -1], self._covariates))
        return IllnessDeathPrediction(self.alive.time, self._start, self._relapse, self._arm, risk, hazards)


def _exp(logs: Floats) -> Floats:
    return np.exp(np.minimum(np.maximum(logs, -_WIDEST_LOG), _WIDEST_LOG))


@dataclass(frozen=True, eq=False)
class IllnessDeathPrediction(Prediction):
    start: Floats  # earlier than `time` where a first relapse may have come unseen since
    relapse: Floats  # infinite with none recorded
    arm: Ints
    risk: Floats  # (transitions, patients): from the covariates
    hazards: StepHazards

    def take(self, rows: Ints) -> "IllnessDeathPrediction":
        by_patient = self.time[rows], self.start[rows], self.relapse[rows], self.arm[rows]
        return IllnessDeathPrediction(*by_patient, self.risk.take(rows, axis=1), self.hazards)

    def survival(self, times: Floats, nodes: int = EXACT_NODES) -> Floats:
        times = np.ascontiguousarray(np.maximum(times, self.time[:, None]))
        survival = np.empty(times.shape)
        patients = self.arm, self.risk, self.start, self.time, self.relapse
        _fill_survival(self.hazards, *patients, times, *unit_rule(nodes), survival)
        return survival

    def draw_deaths(self, random: np.random.Generator, hazard_factor: Floats | float = 1.0) -> Floats:
        _, deaths = self._draw(random, hazard_factor)
        return deaths

    def draw_lives(self, random: np.random.Generator) -> tuple[Floats, Floats]:
        relapse, death = self._draw(random, 1.0)
        return np.where(relapse < death, relapse, np.inf), death

    def _draw(self, random: np.random.Generator, hazard_factor: Floats | float) -> tuple[Floats, Floats]:
        """The time at which each would relapse if they lived, and their deaths."""
        relapse = self.relapse.copy()
        if (self.start < self.time).any():
            _draw_unseen(self.hazards, self.arm, self.risk, self.start, self.time, random, relapse)
        to_relapse, to_death = random.standard_exponential((2, len(self.time)))
        to_death = to_death / hazard_factor
        deaths = np.empty(to_death.shape)
        patients = self.arm, self.risk, self.time
        _fill_lives(
            self.hazards, *patients, to_relapse, np.atleast_2d(to_death), relapse, np.atleast_2d(deaths)
        )
        return relapse, deaths


@inlined
def _cumulative(hazards: StepHazards, transition: int, arm: int, time: float) -> float:
    piece = 0
    for later in range(1, PIECES):
        piece += hazards.starts[transition, later] <= time
    within = hazards.rate[transition, arm, piece] * (time - hazards.starts[transition, piece])
    total: float = hazards.cumulative[transition, arm, piece] + within
    return total


@inlined
def _inverse(hazards: StepHazards, transition: int, arm: int, total: float) -> float:
    """The time at which the cumulative hazard reaches `total`."""
    piece = 0
    for later in range(1, PIECES):
        piece += hazards.cumulative[transition, arm, later] <= total
    rate = hazards.rate[transition, arm, piece]
    if rate == 0:
        return math.inf
    within = (total - hazards.cumulative[transition, arm, piece]) / rate
    time: float = hazards.starts[transition, piece] + within
    return time


@inlined
def _timing(hazards: StepHazards, relapse: float) -> float:
    """What the time to relapse multiplies the hazard of death by."""
    return math.exp(hazards.slope * (math.log(relapse + hazards.shift) - hazards.centre))


@helper
def _death_hazard(
    hazards: StepHazards, arm: int, before: float, after: float, relapse: float, start: float, stop: float
) -> float:
    """Cumulative from `start` to `stop`, given the time of relapse and the risks `before` and `after` it."""
    total = 0.0
    if relapse > start:
        until = _cumulative(hazards, DEATH_BEFORE, arm, min(relapse, stop))
        total += before * (until - _cumulative(hazards, DEATH_BEFORE, arm, start))
    if relapse < stop:
        since = _cumulative(hazards, DEATH_AFTER, arm, max(start - relapse, 0.0))
        until = _cumulative(hazards, DEATH_AFTER, arm, stop - relapse)
        total += after * _timing(hazards, relapse) * (until - since)
    return total


@helper
def _survival_unrelapsed(
    hazards: StepHazards, arm: int, risk: Floats, i: int, start: float, stop: float, points: Floats, weights: Floats
) -> float:  # fmt: skip
    """The chance that patient i, unrelapsed at `start`, lives to `stop`.

    With F the distribution of the time of relapse u and D(u) the cumulative hazard of death given it, this is
    (1 - F(stop)) exp(-D(never)) + the integral of exp(-D(u)) dF(u). On the scale of F the integrand has no jumps.
    """
    before, after = risk[DEATH_BEFORE, i], risk[DEATH_AFTER, i]
    so_far = _cumulative(hazards, RELAPSE, arm, start)
    chance = -math.expm1(-risk[RELAPSE, i] * (_cumulative(hazards, RELAPSE, arm, stop) - so_far))
    total = (1 - chance) * math.exp(-_death_hazard(hazards, arm, before, after, math.inf, start, stop))
    if chance > 0:
        for node in range(len(points)):
            ahead = -math.log1p(-chance * points[node]) / risk[RELAPSE, i]
            relapse = _inverse(hazards, RELAPSE, arm, so_far + ahead)
            hazard = _death_hazard(hazards, arm, before, after, relapse, start, stop)
            total += chance * weights[node] * math.exp(-hazard)
    return total


@kernel
def _fill_survival(
    hazards: StepHazards, arm: Ints, risk: Floats, start: Floats, time: Floats, relapse: Floats,
    times: Floats, points: Floats, weights: Floats, survival: Floats,
) -> None:  # fmt: skip
    for i in range(len(time)):
        before, after, so_far = risk[DEATH_BEFORE, i], risk[DEATH_AFTER, i], 1.0
        if start[i] < time[i]:
            so_far = _survival_unrelapsed(hazards, arm[i], risk, i, start[i], time[i], points, weights)
        for k in range(times.shape[1]):
            if relapse[i] < math.inf:
                hazard = _death_hazard(hazards, arm[i], before, after, relapse[i], time[i], times[i, k])
                survival[i, k] = math.exp(-hazard)
            else:
                alive = _survival_unrelapsed(hazards, arm[i], risk, i, start[i], times[i, k], points, weights)
                survival[i, k] = min(alive / (so_far + 1e-300), 1.0)


@kernel
def _draw_unseen(
    hazards: StepHazards, arm: Ints, risk: Floats, start: Floats, time: Floats,
    random: np.random.Generator, relapse: Floats,
) -> None:  # fmt: skip
    """Fill in any relapse between `start` and `time`, by rejecting the lives that end before `time`."""
    for i in range(len(time)):
        if start[i] >= time[i]:
            continue
        before, after = risk[DEATH_BEFORE, i], risk[DEATH_AFTER, i]
        so_far, drawn = _cumulative(hazards, RELAPSE, arm[i], start[i]), math.inf
        for _ in range(_MOST_ATTEMPTS):
            ahead = -math.log1p(-random.random()) / risk[RELAPSE, i]
            drawn = _inverse(hazards, RELAPSE, arm[i], so_far + ahead)
            hazard = _death_hazard(hazards, arm[i], before, after, drawn, start[i], time[i])
            if random.random() < math.exp(-hazard):
                break
        if drawn < time[i]:
            relapse[i] = drawn


@kernel
def _fill_lives(
    hazards: StepHazards, arm: Ints, risk: Floats, time: Floats,
    to_relapse: Floats, to_death: Floats, relapse: Floats, deaths: Floats,
) -> None:  # fmt: skip
    """Each event comes when its cumulative hazard from `time` reaches the exponential variate given for it."""
    for i in range(len(time)):
        own, before = arm[i], risk[DEATH_BEFORE, i]
        at_start, until_relapse, since_relapse = 0.0, 0.0, 0.0
        if relapse[i] < math.inf:
            since_relapse = _cumulative(hazards, DEATH_AFTER, own, time[i] - relapse[i])
        else:
            so_far = _cumulative(hazards, RELAPSE, own, time[i])
            relapse[i] = min(
                _inverse(hazards, RELAPSE, own, so_far + to_relapse[i] / risk[RELAPSE, i]), _NEVER
            )
            at_start = _cumulative(hazards, DEATH_BEFORE, own, time[i])
            until_relapse = before * (_cumulative(hazards, DEATH_BEFORE, own, relapse[i]) - at_start)
        for k in range(len(deaths)):
            if to_death[k, i] < until_relapse:
                death = _inverse(hazards, DEATH_BEFORE, own, at_start + to_death[k, i] / before)
            else:
                remaining = (to_death[k, i] - until_relapse) / (
                    risk[DEATH_AFTER, i] * _timing(hazards, relapse[i])
                )
                death = relapse[i] + _inverse(hazards, DEATH_AFTER, own, since_relapse + remaining)
            deaths[k, i] = max(min(death, _NEVER), time[i] + 1e-9)
