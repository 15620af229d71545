"""Operating characteristics with their Monte Carlo errors (Morris, White and Crowther 2019)."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from scipy.special import betaincinv

from trialtool.jobs import Job
from trialtool.plan import Plan
from trialtool.simulation.scenarios import Scenario
from trialtool.simulation.study import DEATHS, FAILED, LOG_HR, RMST, Study
from trialtool.simulation.truth import Truth
from trialtool.support.arrays import Bools, Floats


@dataclass(frozen=True)
class MonteCarloEstimate:
    value: float
    error: float  # Monte Carlo


@dataclass(frozen=True)
class Measures:
    """Of one estimator, at two-sided 0.05. The last two are paired comparisons with the early analysis."""

    truth: float
    bias: MonteCarloEstimate
    reported_se: MonteCarloEstimate
    empirical_se: MonteCarloEstimate
    coverage: MonteCarloEstimate
    rejection: MonteCarloEstimate
    variance_ratio: MonteCarloEstimate
    rejection_gain: MonteCarloEstimate


@dataclass(frozen=True, eq=False)
class Performance:
    analysis: str  # "late", "early" or a method
    log_hr: Measures
    rmst_difference: Measures
    horizon: float
    deaths: MonteCarloEstimate
    failed: MonteCarloEstimate
    each_log_hr: Floats


@dataclass(frozen=True, eq=False)
class StudyResult:
    design: Scenario
    source: str | None  # the fitted model that gave the risks, if one did
    plan: Plan
    trials: int
    is_null: bool  # survival is the same in both arms, so a rejection is a type I error
    performance: tuple[Performance, ...]

    def __getitem__(self, analysis: str) -> Performance:
        return next(each for each in self.performance if each.analysis == analysis)

    @property
    def design_values(self) -> dict[str, Any]:
        """Under a fitted model, the defaults of a typed design play no part."""
        return self.design.to_dict() if self.source else self.design.model_dump()

    def to_dict(self) -> dict[str, Any]:
        analyses = {each.analysis: asdict(each, dict_factory=plain_fields) for each in self.performance}
        study = {"trials": self.trials, "null": self.is_null, "source": self.source}
        return study | {"design": self.design_values, "plan": self.plan.to_json_dict(), "analyses": analyses}


def plain_fields(items: list[tuple[str, Any]]) -> dict[str, Any]:
    """For JSON, which has no NaN."""
    return {
        key: None if isinstance(value, float) and not math.isfinite(value) else value
        for key, value in items
        if key not in ("analysis", "each_log_hr")
    }


def summarise(study: Study, outcomes: Floats, job: Job) -> StudyResult:
    truth, early, performance = Truth(study), outcomes[:, study.analyses.index("early")], []
    for name, rows in zip(study.analyses, outcomes.swapaxes(0, 1), strict=True):
        log_hr, rmst = rows[:, LOG_HR].T, rows[:, RMST].T
        performance.append(
            Performance(
                analysis=name,
                log_hr=measures(log_hr, truth.log_hr(log_hr[-1], job), early[:, LOG_HR].T),
                rmst_difference=measures(rmst, truth.rmst_difference(rmst[-1]), early[:, RMST].T),
                horizon=float(log_hr[-1].mean()),
                deaths=mean_of(rows[:, DEATHS]),
                failed=share_of(rows[:, FAILED]),
                each_log_hr=log_hr[0],
            )
        )
    population = study.population
    return StudyResult(
        population.design, population.source, study.plan, len(outcomes), truth.is_null, tuple(performance)
    )


def measures(estimates: Floats, truth: Floats, early: Floats) -> Measures:
    """Rows are the value, SE and limits. A trial with no estimate neither rejects nor covers."""
    (value, se, low, high), known = estimates[:4], ~np.isnan(estimates[0] + early[0])

    def rejects(rows: Floats) -> Floats:
        return np.where((rows[2] > 0) | (rows[3] < 0), 1.0, 0.0)

    squares, early_squares = (
        (values[known] - mean_of(values[known]).value) ** 2 for values in (value, early[0])
    )
    variance, scale = mean_of(squares), mean_of(early_squares).value or math.nan
    spread, ratio = math.sqrt(variance.value * known.sum() / max(known.sum() - 1, 1)), variance.value / scale
    return Measures(
        truth=float(truth.mean()),
        bias=mean_of((value - truth)[known]),
        reported_se=mean_of(se[known]),
        empirical_se=MonteCarloEstimate(spread, variance.error / (2 * spread or math.nan)),
        coverage=share_of((low <= truth) & (truth <= high)),
        rejection=share_of(rejects(estimates)),
        variance_ratio=MonteCarloEstimate(ratio, mean_of(squares - ratio * early_squares).error / scale),
        rejection_gain=share_of(rejects(estimates) - rejects(early)),
    )


def mean_of(values: Floats | Bools) -> MonteCarloEstimate:
    if len(values) < 2:
        return MonteCarloEstimate(math.nan, math.nan)
    return MonteCarloEstimate(float(values.mean()), float(values.std(ddof=1)) / math.sqrt(len(values)))


def share_of(values: Floats | Bools) -> MonteCarloEstimate:
    """Of trials, or a paired difference of two shares. Where all agree, the error is that had one differed, 1 / n."""
    mean = mean_of(values)
    return MonteCarloEstimate(mean.value, 1 / len(values)) if mean.error == 0 else mean


def share_limits(share: float, trials: int) -> tuple[float, float]:
    """Clopper and Pearson's exact 95% limits."""
    count = round(share * trials)
    low = float(betaincinv(count, trials - count + 1, 0.025)) if count else 0.0
    return low, float(betaincinv(count + 1, trials - count, 0.975)) if count < trials else 1.0
