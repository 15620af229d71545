"""Imputation from the Kaplan-Meier curve of the patients nearest in predicted risk (Hsu and Taylor 2009).

Judging every donor afresh at every censoring time would cost n^2 predictions. Instead follow-up is cut into
a few periods. In each, a patient has one spell for every relapse count that they pass through, scored at the
period's middle. A censored patient is matched with the spells that cover their own censoring time, so both
sides are judged on the relapses that they had by then, and on none later.
"""

from functools import cached_property

import numpy as np

from trialtool.imputation.method import DeathImputer, ImputationRequest, Method, ParameterSource, SampleFit
from trialtool.models.fitting import Fit
from trialtool.models.protocol import OutcomeModel
from trialtool.settings.imputation import ImputationSettings
from trialtool.support.arrays import Bools, Floats, Ints
from trialtool.support.kernels import kernel

_PERIODS = 8
_SCORE_NODES = 2  # the scores only rank
_TIE_NOISE = 1e-7  # equal scores are ordered at random, never by follow-up
_USUAL_COPIES = 4  # of one patient in a bootstrap sample, at most
_START, _STOP, _TIME, _DIED = range(4)  # a spell's two ends, then its patient's outcome


def neighbours_horizon(time: Floats) -> float:
    """The last time at which a tenth of the patients are still at risk."""
    return float(np.sort(time)[-int(np.ceil(len(time) / 10))])


class Neighbours(Method):
    rests_on_model = False  # it only ranks the patients of one arm
    shortcut = "the model is not refitted to the samples: its fit to the full data ranks the patients"

    def __init__(self, fit: Fit, request: ImputationRequest) -> None:
        super().__init__(fit, request)
        histories, horizon = fit.histories, self.horizon
        group = np.zeros_like(fit.arm) if request.published else fit.arm  # donors come from the patient's own
        times = histories.time[self.censored]
        inner = np.quantile(times, np.arange(1, _PERIODS) / _PERIODS, method="lower") if len(times) else times
        edges = np.unique(np.concatenate([[0.0], inner, [horizon]]))

        period, patient = np.nonzero(histories.time >= edges[:-1, None])
        changes = (histories.relapse_time < horizon) & (histories.is_first | fit.model.counts_later_relapses)
        start = np.concatenate([edges[period], histories.relapse_time[changes]])
        patient = np.concatenate([patient, histories.relapse_patient[changes]])
        order = np.lexsort((start, patient))
        patient, start = patient[order], start[order]
        period = edges.searchsorted(start, side="right") - 1
        is_last = np.append(patient[1:] != patient[:-1], True)
        stop = np.minimum(np.where(is_last, horizon, np.roll(start, -1)), histories.time[patient])
        self._patient = patient
        self._donors = np.column_stack([start, stop, histories.time[patient], histories.died[patient]])
        self._own_spell = np.flatnonzero(is_last)[self.censored]
        self._pool = period * (group.max() + 1) + group[patient]
        middle = (edges[period] + edges[period + 1]) / 2
        self._spells = fit.model.predictor(histories.alive_at(patient, middle, relapses_to=start))

    def choose_horizon(self) -> float:
        histories, horizon = self.fit.histories, self.request.horizon
        if self.request.published or not (~histories.died & (histories.time < horizon)).any():
            return horizon
        return min(horizon, neighbours_horizon(histories.time))

    @property
    def parameters(self) -> ParameterSource:
        return "estimate" if self.request.published else super().parameters

    @property
    def sample_fit(self) -> SampleFit:
        """The parameters only rank the donors, so nearly all of the uncertainty comes from sampling those."""
        return "unfitted" if self.takes_shortcuts else "refit"

    @classmethod
    def describe(cls, settings: ImputationSettings, published: bool) -> str:
        donors = "from all arms" if published else "in a bootstrap sample of their own arm"
        return (
            f"a time drawn from the Kaplan-Meier curve of the {settings.neighbours} patients nearest in predicted "
            f"risk {donors}"
        )

    def prepare(self, draw: OutcomeModel, sample: Ints) -> DeathImputer:
        histories = self.fit.histories
        scores = self._scores_at_estimate if draw is self.fit.model else self._scores(draw)
        copies = np.bincount(sample, minlength=len(histories))[self._patient]
        sampled = np.flatnonzero(copies > 0)

        def impute(who: Ints, random: np.random.Generator) -> tuple[Floats, Bools]:
            own = scores[self._own_spell[who]] + _TIE_NOISE * random.random(len(who))
            score = (scores + _TIE_NOISE * random.random(len(scores)))[sampled]
            order = np.argsort(score)
            spells = sampled[order]
            time, died = histories.time[self.censored[who]], np.zeros(len(who), bool)
            _draw_from_nearest(
                score[order], self._donors.take(spells, axis=0), copies[spells], own, np.argsort(own),
                random.random(len(who)), self.request.settings.neighbours, time, died,
            )  # fmt: skip
            return time, died

        return impute

    def _scores(self, draw: OutcomeModel) -> Floats:
        """Each spell's. The pools are over 1 apart."""
        survival = self._spells(draw).survival(np.array([self.horizon]), _SCORE_NODES)[:, 0]
        scores: Floats = 3 * self._pool + survival
        return scores

    @cached_property
    def _scores_at_estimate(self) -> Floats:
        return self._scores(self.fit.model)


@kernel
def _draw_from_nearest(
    score: Floats, donors: Floats, copies: Ints, own: Floats, order: Ints, uniforms: Floats, wanted: int,
    time: Floats, died: Bools,
) -> None:  # fmt: skip
    """Replace each censoring `time` by a draw from the Kaplan-Meier curve of the nearest donors.

    The patients are taken in the `order` of their `own` scores, which is one pass through the donors' sorted ones.
    """
    nearest, position = np.empty(wanted + _USUAL_COPIES, np.uint64), 0
    for i in order:
        target, reached, is_death = own[i], time[i], False
        while position < len(score) and score[position] < target:
            position += 1
        found, below, above = 0, position - 1, position
        while found < wanted:
            down = target - score[np.uint64(below)] if below >= 0 else 2.0
            up = score[np.uint64(above)] - target if above < len(score) else 2.0
            if min(down, up) > 1.5:
                break
            spell = np.uint64(below if down < up else above)
            below -= down < up
            above += down >= up
            count = copies[spell] * ((donors[spell, _START] <= reached) & (reached < donors[spell, _STOP]))
            for j in range(_USUAL_COPIES):  # more than may be kept: a loop of varying length is slower
                nearest[np.uint64(found + j)] = spell
            if count > _USUAL_COPIES:
                nearest[found : found + count] = spell
            found += count
        # Efron's redistribution to the right: a censored donor hands on to one who was followed for longer.
        uniform, found = uniforms[i], min(found, wanted)
        while found:
            chosen = min(int(uniform * found), found - 1)
            uniform = uniform * found - chosen
            reached, is_death = donors[nearest[chosen], _TIME], donors[nearest[chosen], _DIED] > 0
            if is_death:
                break
            kept = 0
            for j in range(found):
                spell = nearest[j]
                nearest[np.uint64(kept)] = spell
                kept += donors[spell, _TIME] > reached
            found = kept
        time[i], died[i] = reached, is_death
