"""A simulation study, and what is done to each of its trials."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from trialtool.analysis import analyse_observed, fit_for, with_effect_check, with_imputations
from trialtool.jobs import Job
from trialtool.plan import Plan
from trialtool.results import Analysis
from trialtool.simulation.batches import check_trials
from trialtool.simulation.generator import CONTRAST, CONTROL, Population, date_after
from trialtool.support.arrays import Floats
from trialtool.support.blas import one_blas_thread
from trialtool.support.errors import ModelError
from trialtool.support.streams import generator
from trialtool.survival.estimates import Estimate
from trialtool.trial.trial import Trial

_PATIENTS_A_BATCH = 4000
# The numbers kept from each analysis of each trial. An estimate is its value, SE and limits, then its horizon.
LOG_HR, RMST, DEATHS, FAILED, WIDTH = slice(0, 5), slice(5, 10), 10, 11, 12
_STUDY_M, _STUDY_BOOTSTRAPS = 25, 50  # enough for averages over many trials


@dataclass(frozen=True, eq=False)
class Study:
    population: Population
    plan: Plan  # the seed, and how each trial is analysed
    trials: int
    drawn_together: ClassVar[int] = 1
    draws_worth_processes: ClassVar[int] = 20

    @staticmethod
    def of(population: Population, plan: Plan | None = None, trials: int = 500) -> "Study":
        """Takes the plan's methods and model, with those of its covariates that the population has."""
        check_trials(trials)
        plan = (plan or Plan()).with_preset()
        changes: dict[str, object] = dict.fromkeys(
            ["arms", "cutoff", "data", "monitoring", "test", "prognosis", "safety", "conduct"]
        )
        changes |= {
            "control": CONTROL,
            "milestones": None,
            "survival_sweep": None,
            "imputation.tipping_point": None,
            "report": None,  # it may hold the closed report's words
            "imputation.m": plan.imputation.m or _STUDY_M,
        }
        if "bootstraps" not in plan.imputation.model_fields_set:
            changes["imputation.bootstraps"] = _STUDY_BOOTSTRAPS
        if population.source is None:
            changes |= dict.fromkeys(["strata", "adjust", "categorical"]) | {"model.covariates": ["x"]}
        return Study(population, plan.changed(changes), trials)

    @property
    def analyses(self) -> tuple[str, ...]:
        return "late", "early", *dict.fromkeys(self.plan.imputation.methods)

    @property
    def draws_a_batch(self) -> int:
        return max(1, _PATIENTS_A_BATCH // self.population.design.patients)

    @property
    def outcome_shape(self) -> tuple[int, ...]:
        return len(self.analyses), WIDTH

    def fingerprint(self) -> Sequence[bytes]:
        trial, settings = self.trial(0)[0], (self.plan.to_toml(), self.population.design.to_toml())
        return repr(settings).encode(), trial.follow_up.tobytes(), trial.relapse_day.tobytes()

    def trial(self, number: int) -> tuple[Trial, int]:
        """The trial and the seed of its analysis, the same whichever process asks."""
        random = generator(self.plan.seed, number)
        return self.population.trial(random), int(random.integers(2**62))

    def run_trials(self, numbers: Sequence[int], job: Job | None = None) -> Floats:
        """Shape (trials, analyses, WIDTH)."""
        with one_blas_thread():
            return np.array([self._run_trial(number, job or Job(threads=1)) for number in numbers])

    def _run_trial(self, number: int, job: Job) -> Floats:
        (trial, seed), design = self.trial(number), self.population.design
        late = analyse_observed(trial, self.plan.changed({"rmst_time": None, "imputation.horizon": None}))
        early = analyse_observed(
            trial, self.plan.changed({"cutoff": date_after(design.interim), "seed": seed})
        )
        rows = {"late": _observed_row(late), "early": _observed_row(early)}
        with suppress(ModelError):
            fit = fit_for(early.cohort, early.plan, job)
            for each in with_imputations(with_effect_check(early, fit), fit, job).imputations:
                estimates = (
                    each.log_hr[CONTRAST],
                    each.horizon,
                    each.rmst_difference[CONTRAST],
                    each.rmst_time,
                )
                if each.log_hr[CONTRAST]:
                    rows[each.method] = _row(*estimates, each.deaths_in(CONTRAST))
        # A failed or declined fit leaves the board with the observed analysis, and so scores as that.
        fallback = np.append(rows["early"][:FAILED], 1.0)
        return np.array([rows.get(name, fallback) for name in self.analyses])


def _observed_row(result: Analysis) -> Floats:
    observed, deaths = result.observed, result.cohort.died.sum()
    return _row(
        observed.log_hr[CONTRAST],
        result.horizon,
        observed.rmst_difference[CONTRAST],
        observed.rmst_time,
        deaths,
    )


def _row(
    log_hr: Estimate | None, horizon: float, rmst: Estimate | None, rmst_time: float, deaths: float
) -> Floats:
    first, second = (
        (each.value, each.se, *each.interval) if each else [np.nan] * 4 for each in (log_hr, rmst)
    )
    return np.array([*first, horizon, *second, rmst_time, deaths, log_hr is None])
