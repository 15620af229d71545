"""What is taken from the log-likelihood: each baseline's roughness, and the weak priors."""

from dataclasses import dataclass

import numpy as np

from trialtool.arrays import Floats
from trialtool.compiled import kernel
from trialtool.frailty.structure import ALPHA, LOG_THETA, Structure

_LOG_THETA_PRIOR = -0.5, 1.5  # mean and standard deviation
_ALPHA_PRIOR = 1.0, 2.0
_RELAPSE_EFFECT_PRIOR = 0.0, 10.0


@dataclass(frozen=True, eq=False)
class Penalty:
    """Part j loses strengths[j] * exp(-2 origin . parameters) * (its roughness on the unit interval).

    `origin` moves the penalty from the average patient's baseline to that of all-zero covariates.
    """

    strengths: Floats
    origin: Floats
    prior_mean: Floats
    prior_precision: Floats

    @staticmethod
    def of(structure: Structure, strengths: Floats, at_zero: bool, prior: bool) -> "Penalty":
        origin, mean, precision = np.zeros((3, structure.size))
        effect = structure.death_part.stop - structure.relapse_effects
        if at_zero:
            zeros = np.array([[-term.mean / term.scale] for term in structure.terms]).reshape(-1, 1)
            origin[structure.effects(structure.relapse_part)] = -zeros[:, 0]
            origin[structure.effects(structure.death_part)] = -structure.death_terms(
                zeros, np.array([False])
            )[:, 0]
        if prior:
            priors = {LOG_THETA: _LOG_THETA_PRIOR, ALPHA: _ALPHA_PRIOR}
            priors |= dict.fromkeys(range(effect, structure.death_part.stop), _RELAPSE_EFFECT_PRIOR)
            for index, (centre, deviation) in priors.items():
                mean[index], precision[index] = centre, deviation**-2
        return Penalty(strengths, origin, mean, precision)

    def subtract(self, structure: Structure, parameters: Floats, gradient: Floats, hessian: Floats) -> float:
        """Take the penalty's derivatives from the likelihood's, in place, and return its value."""
        roughness = structure.baseline.roughness if structure.baseline.knots else hessian[:0]
        return _subtract(
            parameters, structure.death_part.start, roughness,
            self.strengths, self.origin, self.prior_mean, self.prior_precision, gradient, hessian,
        )  # fmt: skip

    def prior_at(self, parameters: Floats) -> float:
        return float(self.prior_precision @ (parameters - self.prior_mean) ** 2 / 2)


@kernel
def _subtract(
    x: Floats, split: int, roughness: Floats,
    strengths: Floats, origin: Floats, mean: Floats, precision: Floats, gradient: Floats, hessian: Floats,
) -> float:  # fmt: skip
    total = 0.0
    for j in range(len(x)):
        total += precision[j] * (x[j] - mean[j]) ** 2 / 2
        gradient[j] -= precision[j] * (x[j] - mean[j])
        hessian[j, j] -= precision[j]
    size = len(roughness)
    for part in range(2 if size else 0):
        low, high = part * split, len(x) - 2 if part else split
        shift = value = 0.0
        for j in range(low + size, high):
            shift += origin[j] * x[j]
        strength = strengths[part] * np.exp(-2 * shift)
        for j in range(low, low + size):
            slope = 0.0
            for k in range(low, low + size):
                slope += 2 * strength * roughness[j - low, k - low] * x[k]
                hessian[j, k] -= 2 * strength * roughness[j - low, k - low]
            gradient[j] -= slope
            value += slope * x[j] / 2
            for k in range(low + size, high):
                hessian[j, k] += 2 * origin[k] * slope
                hessian[k, j] += 2 * origin[k] * slope
        for j in range(low + size, high):
            gradient[j] += 2 * origin[j] * value
            for k in range(low + size, high):
                hessian[j, k] -= 4 * origin[j] * origin[k] * value
        total += value
    return total
