"""How well the fitted model matches the data that it came from."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from trialtool.models.frailty.fit import JointFit
from trialtool.models.frailty.likelihood import Likelihood
from trialtool.models.frailty.prediction import Predictor
from trialtool.support.arrays import Bools, Floats, Ints

_PERIODS = 3
_FALSE_ALARMS = 0.05  # at most, over all the cells
_PATIENTS_AN_ARM = 100  # evenly spaced in risk, for the fitted curves
_CURVE_POINTS, _CURVE_NODES = 41, 8


@dataclass(frozen=True, eq=False)
class ModelChecks:
    """Counts are (relapses or deaths, arms, periods). Over all periods they agree by construction."""

    period_ends: Floats
    observed: Floats
    expected: Floats
    variance: Floats  # of the difference
    curve_times: Floats
    fitted_survival: Floats  # (arms, times): from entry, averaged over each arm's covariates

    @property
    def poor(self) -> Bools:
        """The cells that differ by more than chance, with Bonferroni's correction."""
        z = (self.observed - self.expected) / np.sqrt(self.variance)
        poor: Bools = np.abs(z) > -ndtri(_FALSE_ALARMS / 2 / z.size)
        return poor


def check_model(fit: JointFit, arm: Ints) -> ModelChecks:
    histories, arms = fit.histories, int(arm.max()) + 1
    ends = np.quantile(histories.time[histories.died], np.arange(1, _PERIODS + 1) / _PERIODS, method="lower")
    ends[-1] = histories.time.max()
    ends = np.unique(ends)
    by_patient = np.diff([_counts_to(fit, end) for end in ends], axis=0, prepend=0).transpose(1, 0, 2)
    member = (arm == np.arange(arms)[:, None]).astype(float)
    observed, expected, squares = (
        member @ counts.swapaxes(1, 2)
        for counts in (by_patient[:2], by_patient[2:], (by_patient[:2] - by_patient[2:]) ** 2)
    )
    # Poisson's variance, unless the patients' own residuals show more, as they do where relapses go unseen.
    variance = np.maximum(np.maximum(expected, squares), 1)
    times = np.linspace(0, ends[-1], _CURVE_POINTS)
    curves = np.array([_fitted_survival(fit, np.flatnonzero(arm == code), times) for code in range(arms)])
    return ModelChecks(ends, observed, expected, variance, times, curves)


def _counts_to(fit: JointFit, end: float) -> list[Floats]:
    """Each patient's relapses and death up to `end`, then the numbers expected.

    The score for a baseline's overall level is the events less the cumulative hazard at the posterior frailty.
    """
    histories, structure, parameters = fit.histories, fit.model.structure, fit.model.parameters
    so_far = histories.alive_at(np.arange(len(histories)), np.minimum(histories.time, end))
    design = structure.design(replace(so_far, died=histories.died & (histories.time <= end)))
    scores = Likelihood(design).scores(parameters)
    observed, excess = [design.relapse_counts[: design.units], design.death_counts[: design.units]], []
    for rows in map(structure.coefficients, structure.parts):
        excess.append(parameters[rows] @ scores[rows] if structure.baseline.knots else scores[rows.start])
    return [*observed, *np.subtract(observed, excess)]


def _fitted_survival(fit: JointFit, rows: Ints, times: Floats) -> Floats:
    model, count = fit.model, min(len(rows), _PATIENTS_AN_ARM)
    at_entry = Predictor(model.structure, fit.histories.alive_at(rows, np.zeros(len(rows))))(model.parameters)
    by_risk = np.lexsort((at_entry.relapse_risk, at_entry.death_risk))
    chosen = by_risk[((np.arange(count) + 0.5) * len(rows) / count).astype(np.int64)]
    survival: Floats = at_entry.take(chosen).survival(times, _CURVE_NODES).mean(axis=0)
    return survival
