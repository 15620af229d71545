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
            strengths = np.array(settings.kappa) / baseline.span**5 * (events > 0)
            zeros = np.array([-term.mean / term.scale for term in structure.terms])
            level[structure.effects(structure.relapse_part)] = -zeros
            level[structure.effects(structure.death_part)] = -structure.before_relapse(zeros)
        else:
            strengths = FIRST_STRENGTH * events
            for part, rows in zip(
                structure.parts, (design.relapse_exposure, design.death_exposure), strict=True
            ):
                if baseline.knots:
                    exposure = rows.basis.sum(axis=1)
                    level[structure.coefficients(part)] = exposure / (
                        exposure @ baseline.constant(1 / baseline.span)
                    )
        if settings.prior:
            last = structure.death_part.stop
            priors = {LOG_THETA: _LOG_THETA_PRIOR, ALPHA: _ALPHA_PRIOR}
            priors |= dict.fromkeys(range(last - structure.relapse_effects, last), _RELAPSE_EFFECT_PRIOR)
            for index, (centre, deviation) in priors.items():
                mean[index], precision[index] = centre, deviation**-2
        return Penalty(settings.kappa is None, strengths, level, mean, precision)

    def subtract(self, structure: Structure, parameters: Floats, gradient: Floats, hessian: Floats) -> float:
        """Take the penalty's derivatives from the likelihood's, in place, and return its value."""
        roughness = structure.baseline.roughness if structure.baseline.knots else hessian[:0]
        return _subtract(
            parameters, structure.death_part.start, roughness, self.automatic,
            self.strengths, self.level, self.prior_mean, self.prior_precision, gradient, hessian,
        )  # fmt: skip

    def prior_at(self, parameters: Floats) -> float:
        return float(self.prior_precision @ (parameters - self.prior_mean) ** 2 / 2)


@kernel
def _subtract(
    x: Floats, split: int, roughness: Floats, automatic: bool,
    strengths: Floats, level: Floats, mean: Floats, precision: Floats, gradient: Floats, hessian: Floats,
) -> float:  # fmt: skip
    total = 0.0
    for j in range(len(x)):
        total += precision[j] * (x[j] - mean[j]) ** 2 / 2
        gradient[j] -= precision[j] * (x[j] - mean[j])
        hessian[j, j] -= precision[j]
    size = len(roughness)
    for part in range(2 if size else 0):
        low, high = part * split, len(x) - 2 if part else split
        linear = value = 0.0
        for j in range(low, high):
            linear += level[j] * x[j]
        strength = strengths[part] * (1 / linear**2 if automatic else np.exp(-2 * linear))
        pull = 2 / linear if automatic else 2.0  # times `level`, the gradient of the log squared divisor
        for j in range(low, low + size):
            slope = 0.0
            for k in range(low, low + size):
                slope += 2 * strength * roughness[j - low, k - low] * x[k]
                hessian[j, k] -= 2 * strength * roughness[j - low, k - low]
            gradient[j] -= slope
            value += slope * x[j] / 2
            for k in range(low, high):
                hessian[j, k] += pull * level[k] * slope
                hessian[k, j] += pull * level[k] * slope
        for j in range(low, high):
            gradient[j] += pull * level[j] * value
            for k in range(low, high):
                hessian[j, k] -= (1.5 if automatic else 1.0) * pull**2 * level[j] * level[k] * value
        total += value
    return total
