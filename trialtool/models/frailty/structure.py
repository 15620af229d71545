"""The form of a joint model, and histories laid out for its likelihood."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trialtool.models.frailty.baselines import Baseline
from trialtool.models.frailty.design import Design, Rows
from trialtool.models.frailty.quadrature import BLOCK
from trialtool.models.histories import Histories
from trialtool.settings.model import ModelSettings
from trialtool.support.arrays import Bools, Floats, Ints
from trialtool.trial.terms import Term

ALPHA, LOG_THETA = -2, -1


def uses_first_relapses_only(settings: ModelSettings, histories: Histories) -> bool:
    return settings.relapses == "first" if settings.relapses else not histories.relapses_recur


@dataclass(frozen=True, eq=False)
class Structure:
    """Holds no patient's data.

    The parameters are the relapse part, the death part, alpha and log theta. A part is its baseline's
    coefficients, then one for each term. The death part ends with the relapse effect, and then the change
    in that effect for each arm. Every column is centred, so a baseline is that of an average patient.
    """

    terms: tuple[Term, ...]  # the arms first
    baseline: Baseline
    first_only: bool
    lognormal: bool
    gap_time: bool
    relapse_effects: int  # none, one, or one for each arm
    relapsed_share: float  # of the deaths: the centre of the relapse effect's column

    @cached_property
    def relapse_part(self) -> slice:
        return slice(0, self.baseline.size + len(self.terms))

    @cached_property
    def death_part(self) -> slice:
        return slice(self.relapse_part.stop, 2 * self.relapse_part.stop + self.relapse_effects)

    @property
    def parts(self) -> tuple[slice, slice]:
        return self.relapse_part, self.death_part

    @property
    def size(self) -> int:
        return int(self.death_part.stop) + 2

    @cached_property
    def floor(self) -> Floats:
        """Each parameter's lower limit."""
        floor = np.full(self.size, -np.inf)
        if self.baseline.knots:
            floor[self.coefficients(self.relapse_part)] = floor[self.coefficients(self.death_part)] = 0.0
        return floor

    def coefficients(self, part: slice) -> slice:
        return slice(part.start, part.start + self.baseline.size)

    def effects(self, part: slice) -> slice:
        return slice(part.start + self.baseline.size, part.stop)

    def death_terms(self, terms: Floats, relapsed: Bools) -> Floats:
        if not self.relapse_effects:
            return terms
        after = relapsed - self.relapsed_share
        return np.concatenate([terms, after[None], after * terms[: self.relapse_effects - 1]])

    def before_relapse(self, terms: Floats) -> Floats:
        """The death part's columns for one patient who has not relapsed."""
        return self.death_terms(terms[:, None], np.array([False]))[:, 0]

    def design(self, histories: Histories, cluster: Ints | None = None) -> Design:
        """Each patient has a frailty of their own, unless `cluster` numbers groups that share one."""
        recorded, alternative_of, node_weights = len(histories), np.zeros(0, np.int64), np.zeros(0)
        if self.relapse_effects and histories.may_have_relapsed.any():
            histories, alternative_of, node_weights = histories.with_unseen_relapses(self.baseline.span)
        everyone = np.arange(len(histories))
        unit = everyone if cluster is None else cluster
        units = int(unit.max(initial=-1)) + 1

        def rows(patient: Ints, start: Floats | None, stop: Floats, relapsed: Bools | None = None) -> Rows:
            """Intervals from `start` to `stop`, or with no start, events. The death part is told who had `relapsed`."""
            order = np.argsort(unit[patient], kind="stable")
            patient, stop = patient[order], stop[order]
            terms = histories.terms.take(patient, axis=1)
            baseline = self.baseline
            return Rows(
                unit[patient],
                unit[patient].searchsorted(np.arange(0, units + BLOCK, BLOCK)),
                baseline.event_basis(stop) if start is None else baseline.exposure_basis(start[order], stop),
                terms if relapsed is None else self.death_terms(terms, relapsed[order]),
            )

        patient, time, at_risk, until = self._relapse_clock(histories)
        first, dead = histories.first_relapse, np.flatnonzero(histories.died)
        # With a relapse effect, the time at risk of death is split in two at the first relapse.
        split, first_stop = np.zeros(0, np.int64), histories.time
        if self.relapse_effects:
            split, first_stop = np.flatnonzero(first < histories.time), np.minimum(first, histories.time)
        relapses = rows(patient, None, time)
        if self.baseline.knots:  # an alternative keeps a finite score where the relapse rate is zero
            relapses.basis[:, relapses.unit.searchsorted(recorded) :] += 1e-8
        return Design(
            relapse_exposure=rows(at_risk, np.zeros(len(until)), until),
            relapses=relapses,
            death_exposure=rows(
                np.concatenate([everyone, split]),
                np.concatenate([np.zeros(len(everyone)), first[split]]),
                np.concatenate([first_stop, histories.time[split]]),
                np.arange(len(everyone) + len(split)) >= len(everyone),
            ),
            deaths=rows(dead, None, histories.time[dead], (first < histories.time)[dead]),
            relapse_counts=np.bincount(unit[patient], minlength=units).astype(float),
            death_counts=np.bincount(unit[dead], minlength=units).astype(float),
            alternative_of=alternative_of,
            log_weight=np.log(node_weights / self.baseline.span),
            weibull=not self.baseline.knots,
            lognormal=self.lognormal,
        )

    def _relapse_clock(self, histories: Histories) -> tuple[Ints, Floats, Ints, Floats]:
        """Who relapsed and when, then who was at risk from zero and until when."""
        everyone = np.arange(len(histories))
        patient, time, end = histories.relapse_patient, histories.relapse_time, histories.relapse_end
        if self.first_only:
            first = histories.is_first
            return patient[first], time[first], everyone, np.minimum(histories.first_relapse, end)
        if not self.gap_time:
            return patient, time, everyone, end
        # Two relapses on one day are half a day apart: a gap of zero has no Weibull density.
        gaps = np.maximum(time - np.where(histories.is_first, 0, np.roll(time, 1)), 0.5 / 365.25)
        latest = np.zeros(len(histories))
        np.maximum.at(latest, patient, time)
        return patient, gaps, np.concatenate([patient, everyone]), np.concatenate([gaps, end - latest])
