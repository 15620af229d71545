"""Predicted risks against censored outcomes: the Brier score and calibration."""

from dataclasses import dataclass

import numpy as np

from trialtool.support.arrays import Bools, Floats, Ints
from trialtool.survival.kaplan_meier import kaplan_meier

_SMALLEST_GROUP = 20


def uncensored_chance(time: Floats, died: Bools, at: Floats) -> Floats:
    """G(t), Kaplan-Meier's probability of being uncensored after t. On a tied day, deaths come first."""
    return kaplan_meier(np.where(died, np.nextafter(time, 0), time), ~died).at(at).survival


def death_weights(time: Floats, died: Bools) -> Floats:
    """Inverse probability of censoring weights: 1 / G(T-) for a death at T, and zero for the censored."""
    return died / uncensored_chance(time, died, np.nextafter(time, 0))


def brier_losses(time: Floats, died: Bools, ends: Floats, risks: Floats) -> Floats:
    """Each patient's squared error, weighted for censoring (Graf et al. 1999). `risks` is (..., patients, ends).

    At an end t that is risk^2 / G(t) for the living, (1 - risk)^2 / G(T-) for a death at T, and otherwise zero.
    Pass only the patients at risk when the prediction is made: the weights are then conditional on that.
    """
    alive = time[:, None] > ends
    weights = np.where(alive, 1 / uncensored_chance(time, died, ends), death_weights(time, died)[:, None])
    outcome = np.where(alive, 0.0, 1.0)
    losses: Floats = weights * (outcome - risks) ** 2
    return losses


@dataclass(frozen=True, eq=False)
class Calibration:
    """One entry a risk group. `observed` is NaN where nobody in the group was followed to the end."""

    patients: Ints
    deaths: Ints
    predicted: Floats
    observed: Floats
    low: Floats
    high: Floats


def calibrate(time: Floats, died: Bools, risk: Floats, end: float, groups: int) -> Calibration:
    """Groups are quantiles of risk, fewer where they would be small. Equal risks share a group."""
    groups = max(min(groups, len(time) // _SMALLEST_GROUP), 1)
    ordered = np.sort(risk)
    middle_rank = (ordered.searchsorted(risk) + ordered.searchsorted(risk, side="right")) / 2
    _, group = np.unique((middle_rank * groups / len(risk)).astype(np.int64), return_inverse=True)
    patients = np.bincount(group)
    observed = [_observed(time[group == code], died[group == code], end) for code in range(len(patients))]
    deaths = np.bincount(group[died & (time <= end)], minlength=len(patients))
    return Calibration(patients, deaths, np.bincount(group, risk) / patients, *np.array(observed).T)


def _observed(time: Floats, died: Bools, end: float) -> tuple[float, float, float]:
    """Kaplan-Meier's risk and its log-log limits, or exact binomial ones where none or all died."""
    curve, followed = kaplan_meier(time, died).at(np.array([end])), int((time >= end).sum())
    survival = float(curve.survival[0])
    if survival == 0:
        return 1.0, 0.025 ** (1 / died.sum()), 1.0
    if not followed:
        return np.nan, np.nan, np.nan
    if survival == 1:
        return 0.0, 0.0, 1 - 0.025 ** (1 / followed)
    low, high = curve.band
    return 1 - survival, float(1 - high[0]), float(1 - low[0])
