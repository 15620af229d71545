"""Pointwise 95% limits for predicted risks, by the delta method on the log of their cumulative hazard.

Percentiles over normal draws of the parameters will not do. Theta trades off against the baselines along a curved
ridge, which a normal draw leaves: with first relapses only, such limits are lopsided and far too wide.
"""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from trialtool.jobs import Job
from trialtool.models.frailty.model import JointModel
from trialtool.prognosis.dynamic import batches
from trialtool.support.arrays import Floats, Ints
from trialtool.support.errors import ModelError
from trialtool.survival.estimates import NORMAL_975

_STEP = 0.01  # in standard errors
_LEAST_RISK = 1e-12


def risk_limits(
    risks: Floats, risks_of: Callable[[Ints], Callable[[Floats], Floats]], model: JointModel, job: Job
) -> Floats:
    """Of shape (2, ..., patients, ends). `risks_of` gives some patients' risks as a function of the parameters."""
    variances = job.map(
        "Working out the bands", lambda rows: _variance(risks_of(rows), model, job), batches(risks.shape[-2])
    )
    hazard, se = _cumulative_hazard(risks), np.sqrt(np.concatenate(variances, axis=-2))
    margin = NORMAL_975 * se / hazard
    # As for a baseline's band, the upper limit leaves the log scale where a spline nears zero.
    factors = np.array([np.exp(-margin), np.exp(margin.clip(max=1)) * margin.clip(min=1)])
    low, high = -np.expm1(-hazard * factors)
    return np.array([np.minimum(low, risks), np.maximum(high, risks)])


def _variance(risks: Callable[[Floats], Floats], model: JointModel, job: Job) -> Floats:
    """Of the cumulative hazard: the sum of its squared slopes along the principal axes of the covariance."""
    variances, axes = np.linalg.eigh(model.covariance)
    total: Floats = np.zeros(())
    with np.errstate(all="ignore"), suppress(OverflowError):
        for step in _STEP * (axes * np.sqrt(variances.clip(0))).T:
            job.check()
            up, down = (_cumulative_hazard(risks(model.parameters + each)) for each in (step, -step))
            total = total + ((up - down) / (2 * _STEP)) ** 2
        if np.isfinite(total).all():
            return total
    raise ModelError(
        "The model's parameters are too uncertain to give bands. Keep the weak priors on, use fewer covariates, "
        "or try a later cut-off."
    )


def _cumulative_hazard(risks: Floats) -> Floats:
    hazard: Floats = -np.log1p(-risks.clip(_LEAST_RISK, 1 - _LEAST_RISK))
    return hazard
