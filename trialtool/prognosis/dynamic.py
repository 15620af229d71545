"""The risk of death after time t, given exactly the relapses seen, at least those, or ignoring them.

These are P1, P2 and P3 of Mauguen et al. (2013). Each is S(end) / S(t) under the model's one predictive
distribution; they differ only in how far the patient's relapses are known.
"""

from dataclasses import replace

import numpy as np

from trialtool.models.frailty.prediction import Predictor
from trialtool.models.frailty.structure import Structure
from trialtool.models.histories import Histories
from trialtool.models.protocol import EXACT_NODES
from trialtool.support.arrays import Floats, Ints

KINDS = ("exact", "at_least", "population")
_QUICK_NODES = 12
_PATIENTS_AT_ONCE = 5000


def batches(patients: int) -> list[Ints]:
    return np.array_split(np.arange(patients), 1 + (patients - 1) // _PATIENTS_AT_ONCE)


def alive_at(histories: Histories, rows: Ints, at: float) -> Histories:
    return histories.alive_at(rows, np.full(len(rows), at))


class RiskAfter:
    """For patients alive at `at`, whose relapses are known up to `relapse_end`."""

    def __init__(self, structure: Structure, known: Histories, at: float | Floats) -> None:
        alive = replace(known, time=np.full(len(known), at))
        self._predictor = Predictor(structure, alive)
        self._earliest = alive.relapse_end[alive.may_have_relapsed].min(initial=np.min(at))

    def __call__(self, parameters: Floats, ends: Floats, quick: bool = False) -> Floats:
        """Shape (patients, ends). `quick` is for standard errors and validation, and is good to 1e-3."""
        return 1 - self._predictor(parameters).survival(ends, self._nodes(ends.max(), quick))

    def _nodes(self, end: float, quick: bool) -> int:
        """Over the time of a first relapse: more for each knot on the way, or near Weibull's pole at zero."""
        baseline = self._predictor.structure.baseline
        knots = round(baseline.knots * (end - self._earliest) / baseline.span)
        near_a_pole = not baseline.knots and self._earliest < 0.05 * end
        if quick and not near_a_pole:
            return max(_QUICK_NODES, 4 * knots)
        return max(EXACT_NODES, 24 * knots)


class ThreeRisks:
    """All three predictions for the patients in `alive`, who are as they stood at `at`."""

    def __init__(self, structure: Structure, alive: Histories, at: float) -> None:
        count, relapsed = len(alive), np.flatnonzero(alive.relapse_counts)
        last_relapse = np.zeros(count)
        np.maximum.at(last_relapse, alive.relapse_patient, alive.relapse_time)
        _, profiles, profile = np.unique(alive.terms, axis=1, return_index=True, return_inverse=True)

        # One batch: everyone, then the relapsed known to their last relapse, then each profile at entry.
        rows = np.concatenate([np.arange(count), relapsed, profiles])
        known_to = np.concatenate([alive.relapse_end, last_relapse[relapsed], np.zeros(len(profiles))])
        self._risk = RiskAfter(structure, alive.alive_at(rows, known_to), at)
        population = count + len(relapsed) + profile.ravel()
        at_least = population.copy()
        at_least[relapsed] = count + np.arange(len(relapsed))
        self._rows = np.array([np.arange(count), at_least, population])  # in the batch, for each of KINDS

    def __call__(self, parameters: Floats, ends: Floats, quick: bool = False) -> Floats:
        """Shape (kinds, patients, ends)."""
        return self._risk(parameters, ends, quick).take(self._rows, axis=0)
