"""The normal prior that smooths the hazards, lets the arms' effects drift, and carries both past the follow-up."""

import numpy as np
from scipy.linalg import block_diag

from trialtool.models.illness_death.structure import DEATH_AFTER, MEDIAN_PIECE, PIECES, RELAPSE, Transitions
from trialtool.support.arrays import Floats

LEVEL_SD = 2.0  # of the log baseline hazard at the median, about the crude rate
STEP_SD, STEP_CORRELATION = 1.0, 0.97  # of the log baseline's steps between pieces: a stationary AR(1)
BEND, STEEPEST_FALL = 0.1, 0.7  # each step past the median is expected to be so much lower, down to a limit
EFFECT_SD = 1.0  # of a log hazard ratio between two arms, at the median
DRIFT_SD = 0.165  # of its steps between pieces: a random walk
COEFFICIENT_SD = 0.5  # for each standard deviation of a covariate, and for the log time to relapse
_LEAST_VARIANCE = 0.1  # a rare level is not given a wider prior than one with this variance


def precision(transitions: Transitions, covariates: Floats) -> Floats:
    """Of one transition's parameters. `covariates` is (covariates, patients).

    The baseline is the mean of the arms' log hazards, weighted by their sizes. Every pair of arms has the same
    prior for its difference, so the fit does not depend on which arm is the control.
    """
    identity = np.eye(PIECES)
    steps, at_median = np.diff(identity, axis=0), np.diag(identity[MEDIAN_PIECE])
    innovations = (steps[1:] - STEP_CORRELATION * steps[:-1]) / np.sqrt(1 - STEP_CORRELATION**2)
    standardised = np.vstack([steps[0], innovations]) / STEP_SD
    baseline = standardised.T @ standardised + at_median / LEVEL_SD**2
    effect = steps.T @ steps / DRIFT_SD**2 + at_median / EFFECT_SD**2
    shares, arms = transitions.shares, transitions.arms
    hazards = np.kron(np.outer(shares, shares), baseline) + np.kron(2 * (np.eye(arms) - 1 / arms), effect)
    variances = np.append(np.maximum(covariates.var(axis=1), _LEAST_VARIANCE), 1.0)
    joined: Floats = block_diag(hazards, np.diag(variances / COEFFICIENT_SD**2))
    return joined


def mean(transitions: Transitions, events: Floats, years: Floats) -> Floats:
    """Each transition's crude rate, with half an event in half a median time added to it.

    Past their medians the disease's own hazards bend downward, as they do in real trials when the frailest patients
    leave first. Where there are data they soon overrule this.
    """
    crude = np.log((events + 0.5) / (years + transitions.medians / 2))
    log_hazards = np.repeat(crude[:, None], PIECES, axis=1)
    steps = np.clip(BEND * (np.arange(PIECES) - MEDIAN_PIECE), 0, STEEPEST_FALL)
    log_hazards[[RELAPSE, DEATH_AFTER]] -= steps.cumsum()
    values = np.zeros((len(events), transitions.size))
    values[:, : transitions.cells] = np.tile(log_hazards, transitions.arms)
    return values
