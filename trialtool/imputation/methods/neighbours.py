"""Imputation from the Kaplan-Meier curve of the patients nearest in predicted risk (Hsu and Taylor 2009).

Judging every donor afresh at every censoring time would cost n^2 predictions. Instead follow-up is cut into
a few periods. In each, a patient has one spell for every relapse count that they pass through, scored at the
period's middle. A censored patient is matched with the spells that cover their own censoring time, so both
sides are judged on the relapses that they had by then, and on none later.
"""

import numpy as np

from trialtool.imputation.method import DeathImputer, ImputationRequest, Method, ParameterSource
from trialtool.models.fitting import Fit
from trialtool.models.protocol import OutcomeModel
from trialtool.settings.imputation import ImputationSettings
from trialtool.support.arrays import Bools, Floats, Ints
from trialtool.support.kernels import kernel

_PERIODS = 8
_SCORE_NODES = 2  # the scores only rank
_TIE_NOISE = 1e-7  # equal scores are ordered at random, never by follow-up


def neighbours_horizon(time: Floats) -> float:
    """The last time at which a tenth of the patients are still at risk."""
    return float(np.sort(time)[-int(np.ceil(len(time) / 10))])


class Neighbours(Method):
    rests_on_model = False  # it only ranks the patients of one arm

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
        self._patient, self._start = patient, start = patient[order], start[order]
        period = edges.searchsorted(start, side="right") - 1
        is_last = np.append(patient[1:] != patient[:-1], True)
        self._stop = np.minimum(np.where(is_last, horizon, np.roll(start, -1)), histories.time[patient])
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

    @classmethod
    def describe(cls, settings: ImputationSettings, published: bool) -> str:
        donors = "from all arms" if published else "in a bootstrap sample of their own arm"
        return (
            f"a time drawn from the Kaplan-Meier curve of the {settings.neighbours} patients nearest in predicted "
            f"risk {donors}"
        )

    def prepare(self, draw: OutcomeModel, sample: Ints) -> DeathImputer:
        histories = self.fit.histories
        survival = self._spells(draw).survival(np.array([self.horizon]), _SCORE_NODES)[:, 0]
        copies = np.bincount(sample, minlength=len(histories))[self._patient]

        def impute(who: Ints, random: np.random.Generator) -> tuple[Floats, Bools]:
            score = 3 * self._pool + survival  # pools are over 1 apart
            own = score[self._own_spell[who]] + _TIE_NOISE * random.random(len(who))
            score += _TIE_NOISE * random.random(len(score))
            spells = np.flatnonzero(copies)
            spells = spells[np.argsort(score[spells])]
            score, patient = score[spells], self._patient[spells]
            time, died = histories.time[self.censored[who]], np.zeros(len(who), bool)
            _draw_from_nearest(
                score, self._start[spells], self._stop[spells], copies[spells],
                histories.time[patient], histories.died[patient], own, score.searchsorted(own),
                random.random(len(who)), np.empty(self.request.settings.neighbours, np.int64), time, died,
            )  # fmt: skip
            return time, died

        return impute


@kernel
def _draw_from_nearest(
    score: Floats, start: Floats, stop: Floats, copies: Ints, donor_time: Floats, donor_died: Bools,
    own: Floats, position: Ints, uniforms: Floats, nearest: Ints, time: Floats, died: Bools,
) -> None:  # fmt: skip
    """Replace each censoring `time` by a draw from the Kaplan-Meier curve of the nearest donors."""
    for i in range(len(own)):
        found, below, above = 0, position[i] - 1, position[i]
        while found < len(nearest):
            down = own[i] - score[below] if below >= 0 else 2.0
            up = score[above] - own[i] if above < len(score) else 2.0
            if min(down, up) > 1.5:
                break
            spell = below if down < up else above
            below -= down < up
            above += down >= up
            if start[spell] <= time[i] < stop[spell]:
                for _ in range(min(copies[spell], len(nearest) - found)):
                    nearest[found] = spell
                    found += 1
        # Efron's redistribution to the right: a censored donor hands on to one who was followed for longer.
        uniform = uniforms[i]
        while found and not died[i]:
            chosen = min(int(uniform * found), found - 1)
            uniform = uniform * found - chosen
            time[i], died[i] = donor_time[nearest[chosen]], donor_died[nearest[chosen]]
            kept = 0
            for j in range(found):
                nearest[kept] = nearest[j]
                kept += donor_time[nearest[j]] > time[i]
            found = kept
