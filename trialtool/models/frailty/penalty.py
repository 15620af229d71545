"""What is taken from the log-likelihood: each baseline's roughness, and the weak priors."""

from dataclasses import dataclass

import numpy as np

from trialtool.models.frailty.design import Design
from trialtool.models.frailty.smoothing import FIRST_STRENGTH
from trialtool.models.frailty.structure import ALPHA, LOG_THETA, Structure
from trialtool.settings.model import ModelSettings
from trialtool.support.arrays import Floats
from trialtool.support.kernels import kernel

_LOG_THETA_PRIOR = -0.5, 1.5  # mean and standard deviation
_ALPHA_PRIOR = 1.0, 2.0
_RELAPSE_EFFECT_PRIOR = 0.0, 10.0


@dataclass(frozen=True, eq=False)
class Penalty:
    """Part j loses strengths[j] times the roughness, on the unit interval, of its baseline over a divisor.

    With kappa given the divisor is exp(level . parameters), which gives the baseline of all-zero covariates.
    With automatic smoothing it is level . parameters, the baseline's own average, so only the shape counts:
    otherwise a fit could shed its penalty by shrinking the baseline and inflating alpha.
    """

    automatic: bool
    strengths: Floats
    level: Floats
    prior_mean: Floats
    prior_precision: Floats

    @staticmethod
    def of(structure: Structure, design: Design, settings: ModelSettings) -> "Penalty":
        level, mean, precision = np.zeros((3, structure.size))
        baseline, events = structure.baseline, np.array(design.events)
        if settings.kappa is not None:
            strengths = np.where(events > 0, np.array(settings.kappa) / baseline.span**5, 0.0)
            standardised_zero = np.array([-term.mean / term.scale for term in structure.terms])
            level[structure.effects(structure.relapse_part)] = -standardised_zero
            level[structure.effects(structure.death_part)] = -structure.before_relapse(standardised_zero)
        else:
            strengths = FIRST_STRENGTH * events
            if baseline.knots:  # the average over the time at risk, on a scale where the span is 1
                exposures = design.relapse_exposure, design.death_exposure
                unit_rate = baseline.constant(1 / baseline.span)
                for part, rows in zip(structure.parts, exposures, strict=True):
                    exposure = rows.basis.sum(axis=1)
                    level[structure.coefficients(part)] = exposure / (exposure @ unit_rate)
        if settings.prior:
            last = structure.death_part.stop
            priors = {LOG_THETA: _LOG_THETA_PRIOR, ALPHA: _ALPHA_PRIOR}
            priors |= dict.fromkeys(range(last - structure.relapse_effects, last), _RELAPSE_EFFECT_PRIOR)
            for index, (centre, deviation) in priors.items():
                mean[index], precision[index] = centre, deviation**-2
        return Penalty(settings.kappa is None, strengths, level, mean, precision)

    def subtract(self, structure: Structure, parameters: Floats, gradient: Floats, hessian: Floats) -> float:
        """Take the penalty's derivatives from the likelihood's, in place, and return its value."""
        roughness = structure.baseline.roughness if structure.baseline.knots else np.empty((0, 0))
        return _subtract(
            parameters, structure.death_part.start, roughness, self.automatic,
            self.strengths, self.level, self.prior_mean, self.prior_precision, gradient, hessian,
        )  # fmt: skip

    def prior_at(self, parameters: Floats) -> float:
        return float(self.prior_precision @ (parameters - self.prior_mean) ** 2 / 2)


@kernel
def _subtract(
    parameters: Floats, death_start: int, roughness: Floats, automatic: bool, strengths: Floats, level: Floats,
    prior_mean: Floats, prior_precision: Floats, gradient: Floats, hessian: Floats,
) -> float:  # fmt: skip
    """A prior costs precision (x - mean)^2 / 2. A spline baseline with coefficients c costs

        P = strength c' R c / divisor^2.

    Let q be P's gradient with the divisor held still, and m `level` the gradient of log divisor^2. Then P has the
    gradient q - m P level, and the Hessian 2 strength R / divisor^2 - m (q level' + level q') + h m^2 P level level'.
    Automatic smoothing has m = 2 / divisor and h = 3/2; a given kappa has m = 2 and h = 1.
    """
    total = 0.0
    for j in range(len(parameters)):
        total += prior_precision[j] * (parameters[j] - prior_mean[j]) ** 2 / 2
        gradient[j] -= prior_precision[j] * (parameters[j] - prior_mean[j])
        hessian[j, j] -= prior_precision[j]
    splines = len(roughness)
    if not splines:
        return total
    for part in range(2):
        start = death_start if part else 0
        stop = len(parameters) - 2 if part else death_start
        linear = penalty = 0.0
        for j in range(start, stop):
            linear += level[j] * parameters[j]
        strength = strengths[part] * (1 / linear**2 if automatic else np.exp(-2 * linear))
        m = 2 / linear if automatic else 2.0
        for j in range(start, start + splines):
            q = 0.0
            for k in range(start, start + splines):
                q += 2 * strength * roughness[j - start, k - start] * parameters[k]
                hessian[j, k] -= 2 * strength * roughness[j - start, k - start]
            gradient[j] -= q
            penalty += q * parameters[j] / 2
            for k in range(start, stop):
                hessian[j, k] += m * level[k] * q
                hessian[k, j] += m * level[k] * q
        for j in range(start, stop):
            gradient[j] += m * level[j] * penalty
            for k in range(start, stop):
                hessian[j, k] -= (1.5 if automatic else 1.0) * m**2 * level[j] * level[k] * penalty
        total += penalty
    return total
