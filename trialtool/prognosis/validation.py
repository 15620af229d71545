"""Everything that judges a prognostic model, on its own trial or on another."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from trialtool.jobs import Job
from trialtool.plan import Plan
from trialtool.prognosis.alternatives import Alternative, fit_alternatives
from trialtool.prognosis.centres import Discrimination, discriminate
from trialtool.prognosis.comparators import Comparators, fit_comparators
from trialtool.prognosis.prediction import with_window
from trialtool.prognosis.prediction_error import (
    PredictionError,
    cross_validated_error,
    fixed_model_error,
    fixed_settings,
)
from trialtool.prognosis.shared import SharedFrailty, fit_recurrent
from trialtool.prognosis.study import PrognosticModel, PrognosticStudy, prepare
from trialtool.prognosis.windows import FEWEST_FOLLOWED, Window, moving_windows, well_followed
from trialtool.support.blas import one_blas_thread
from trialtool.support.errors import InputError, ModelError
from trialtool.trial.trial import Trial

_FEWEST_DEATHS = 10  # in the main window
Part = TypeVar("Part")


@dataclass(frozen=True, eq=False)
class Validation:
    study: PrognosticStudy
    model: PrognosticModel  # to save
    windows: tuple[Window, ...]  # the main one, then the moving ones
    errors: tuple[PredictionError, ...]  # apparent then cross-validated, or external
    discrimination: Discrimination | None
    recurrent: SharedFrailty | None
    alternatives: tuple[Alternative, ...]
    problems: dict[str, str]  # why a part is missing, by its name

    @property
    def counts(self) -> tuple[int, int]:
        """The patients at risk at the main window's start, and their deaths in it."""
        counts = self.windows[0].counts(self.study.cohort)
        return counts.at_risk, counts.deaths

    def to_dict(self) -> dict[str, Any]:
        """What `trialtool validate --json` prints."""
        main, *moving = self.windows
        discrimination = self.discrimination
        by_centre = None
        if discrimination and discrimination.centres and discrimination.shared:
            frailties = dict(
                zip(discrimination.centres.names, discrimination.shared.frailty.tolist(), strict=True)
            )
            by_centre = _shared_frailty_dict(discrimination.shared) | {"frailties": frailties}
        return {
            "at": main.at,
            "window": main.width,
            "at_risk": self.counts[0],
            "deaths": self.counts[1],
            "ends": main.ends.tolist(),
            "starts": [window.at for window in moving],
            "prediction_error": {error.kind: error.to_dict() for error in self.errors},
            "concordance": discrimination.to_dict() if discrimination else None,
            "shared_frailty": {
                "centres": by_centre,
                "relapses": _shared_frailty_dict(self.recurrent) if self.recurrent else None,
            },
            "models": [each.to_dict() for each in self.alternatives],
            "problems": self.problems,
            "notes": [*self.study.warnings, *self.study.notes],
        }


def validate(
    trial: Trial,
    plan: Plan,
    at: float | None = None,
    window: float | None = None,
    *,
    model: PrognosticModel | None = None,
    job: Job | None = None,
) -> Validation:
    """Judge the plan's model on this trial or, given a saved `model`, that model as it stands."""
    return validate_study(prepare(trial, with_window(plan, at, window), model, job), job)


def validate_study(study: PrognosticStudy, job: Job | None = None) -> Validation:
    job, problems, cohort = job or Job(), {}, study.cohort

    def attempt(name: str, work: Callable[[], Part]) -> Part | None:
        try:
            return work()
        except ModelError as error:
            problems[name] = str(error)
            return None

    with one_blas_thread():
        windows, comparators = _windows_and_comparators(study)
        errors = [fixed_model_error(study, windows, comparators, job)]
        discrimination = attempt("concordance", lambda: discriminate(study, job))
        if study.saved:
            return Validation(study, study.saved, windows, tuple(errors), discrimination, None, (), problems)
        if held_out := attempt("cross_validation", lambda: cross_validated_error(study, windows, job)):
            errors.append(held_out)
        recurrent, structure = None, study.model.structure
        if not structure.first_only and study.model.has_relapses:
            recurrent = attempt(
                "relapses",
                lambda: fit_recurrent(study.histories, structure.terms, fixed_settings(study), job),
            )
        alternatives = fit_alternatives(study, job)
    deaths = int(cohort.died.sum())
    model = PrognosticModel(study.trial_name, cohort.cutoff, len(cohort), deaths, study.model, comparators)
    return Validation(study, model, windows, tuple(errors), discrimination, recurrent, alternatives, problems)


def _windows_and_comparators(study: PrognosticStudy) -> tuple[tuple[Window, ...], tuple[Comparators, ...]]:
    main = study.window
    _, deaths, followed = main.counts(study.cohort)
    if followed < FEWEST_FOLLOWED:
        raise InputError(
            f"Too few patients ({followed}) were followed past {study.time_words(main.end)} to judge "
            f"predictions: {FEWEST_FOLLOWED} are needed. Shorten the window, or predict from an earlier time."
        )
    if deaths < _FEWEST_DEATHS:
        raise InputError(
            f"There are too few deaths ({deaths}) between {study.time_words(main.at)} and "
            f"{study.time_words(main.end)} to judge predictions: {_FEWEST_DEATHS} are needed. Lengthen the "
            "window, or try a later cut-off."
        )
    if study.saved and study.saved.comparators[0].window == main:
        kept = [
            each
            for each in study.saved.comparators
            if each.window.counts(study.cohort).followed_past >= FEWEST_FOLLOWED
        ]
        return tuple(each.window for each in kept), tuple(kept)
    windows = (main, *moving_windows(main, min(well_followed(study.cohort.time), study.span)))
    if study.saved:
        return windows, ()
    return windows, fit_comparators(study.histories, windows)


def _shared_frailty_dict(fit: SharedFrailty) -> dict[str, Any]:
    return {
        "theta": fit.theta,
        "log_theta_se": fit.log_theta.se if fit.log_theta else None,
        "penalised_loglik": fit.penalised_loglik,
        "terms": {name: {"estimate": each.value, "se": each.se} for name, each in fit.terms.items()},
    }
