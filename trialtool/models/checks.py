"""How well a fitted model matches the data that it came from."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from trialtool.models.fitting import Fit
from trialtool.support.arrays import Bools, Floats, Ints, evenly_spaced
from trialtool.trial.arms import ByArm

_PERIODS = 3
_FALSE_ALARMS = 0.05  # at most, over all the cells
_PATIENTS_AN_ARM = 100  # evenly spaced in risk, for the fitted curves
_CURVE_POINTS, _CURVE_NODES = 41, 8


@dataclass(frozen=True, eq=False)
class ArmCheck:
    """Counts are of shape (relapses or deaths, periods). Over all periods they agree by construction."""

    observed: Floats
    expected: Floats
    variance: Floats  # of the difference
    fitted_survival: Floats  # from entry, averaged over the arm's covariates


@dataclass(frozen=True, eq=False)
class ModelChecks:
    period_ends: Floats
    curve_times: Floats
    arms: ByArm[ArmCheck]

    def poor(self, arm: str) -> Bools:
        """The arm's cells that differ by more than chance, with Bonferroni's correction over all the arms."""
        check = self.arms[arm]
        z = (check.observed - check.expected) / np.sqrt(check.variance)
        poor: Bools = np.abs(z) > -ndtri(_FALSE_ALARMS / 2 / (z.size * len(self.arms)))
        return poor

    def arm_dict(self, arm: str) -> list[dict[str, float | bool]]:
        """For the JSON: each period."""
        check, poor = self.arms[arm], self.poor(arm)
        return [
            {
                "until": end,
                "relapses": int(check.observed[0, period]),
                "relapses_expected": float(check.expected[0, period]),
                "deaths": int(check.observed[1, period]),
                "deaths_expected": float(check.expected[1, period]),
                "poor": bool(poor[:, period].any()),
            }
            for period, end in enumerate(self.period_ends.tolist())
        ]

    @property
    def passed(self) -> bool:
        return not any(self.poor(arm).any() for arm in self.arms)


def check_model(fit: Fit, arms: tuple[str, ...]) -> ModelChecks:
    histories = fit.histories
    ends = np.quantile(histories.time[histories.died], np.arange(1, _PERIODS + 1) / _PERIODS, method="lower")
    ends[-1] = histories.time.max()
    ends = np.unique(ends)
    # Each of shape (relapses or deaths, periods, patients).
    observed, expected = np.diff([_counts_to(fit, end) for end in ends], axis=0, prepend=0).transpose(
        1, 2, 0, 3
    )
    times = np.linspace(0, ends[-1], _CURVE_POINTS)

    def check(rows: Ints) -> ArmCheck:
        seen, due = observed[..., rows], expected[..., rows]
        # Poisson's variance, unless the patients' own residuals show more, as they do where relapses go unseen.
        variance = np.maximum(np.maximum(due.sum(axis=2), ((seen - due) ** 2).sum(axis=2)), 1)
        return ArmCheck(seen.sum(axis=2), due.sum(axis=2), variance, _fitted_survival(fit, rows, times))

    return ModelChecks(
        ends, times, ByArm.of(arms, (check(np.flatnonzero(fit.arm == code)) for code in range(len(arms))))
    )


def _counts_to(fit: Fit, end: float) -> tuple[Floats, Floats]:
    histories = fit.histories
    so_far = histories.alive_at(np.arange(len(histories)), np.minimum(histories.time, end))
    return fit.model.event_counts(replace(so_far, died=histories.died & (histories.time <= end)))


def _fitted_survival(fit: Fit, rows: Ints, times: Floats) -> Floats:
    count = min(len(rows), _PATIENTS_AN_ARM)
    at_entry = fit.model.predictor(fit.histories.alive_at(rows, np.zeros(len(rows))))(fit.model)
    chosen = at_entry.order_of_risk()[evenly_spaced(count, len(rows))]
    survival: Floats = at_entry.take(chosen).survival(times, _CURVE_NODES).mean(axis=0)
    return survival
