"""A cohort with the model that is to predict for it: its own, or one saved from another trial."""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from trialtool.analysis import FEWEST_DEATHS, cut_for
from trialtool.jobs import Job
from trialtool.models.fitting import model_terms
from trialtool.models.frailty.fit import JointFit, fit_histories
from trialtool.models.frailty.model import JointModel
from trialtool.models.histories import Histories
from trialtool.plan import Plan
from trialtool.prognosis.comparators import Comparators
from trialtool.prognosis.windows import (
    Window,
    chosen_window,
    default_window,
    refuse_extrapolation,
    time_words,
)
from trialtool.support.blas import one_blas_thread
from trialtool.support.errors import InputError
from trialtool.trial.columns import with_confirmed
from trialtool.trial.cut import Cohort, cut
from trialtool.trial.factors import as_factor
from trialtool.trial.terms import Term, blank_notes, merging_notes
from trialtool.trial.trial import Covariate, Source, Trial

_RELAPSED_TO_JUDGE = 30  # patients: with fewer, nobody need have had a second relapse
_FAR_MEAN = 2  # standard deviations


@dataclass(frozen=True, eq=False)
class PrognosticModel:
    """What is saved for use on another cohort. It holds no patient's data."""

    trial_name: str
    cutoff: date | None
    patients: int
    deaths: int
    joint: JointModel
    comparators: tuple[Comparators, ...]  # the first is for the main window


@dataclass(frozen=True, eq=False)
class PrognosticStudy:
    trial_name: str
    sources: tuple[Source, ...]
    plan: Plan
    cohort: Cohort
    centre: str | None  # as the data name it
    histories: Histories
    model: JointModel
    saved: PrognosticModel | None = None  # where the model came from, if not from this cohort
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def span(self) -> float:
        """The longest follow-up that the model has seen."""
        return self.model.structure.baseline.span

    @property
    def window(self) -> Window:
        return self.window_at(self.plan.prognosis.at)

    def window_at(self, at: float | None) -> Window:
        """Of the plan's width. Raises `InputError` if it would end past the longest follow-up."""
        default = self.saved.comparators[0].window if self.saved else default_window(self.cohort.time)
        window = chosen_window(at, self.plan.prognosis.window, default)
        refuse_extrapolation(window, self.span, self.plan.report.time_unit)
        return window

    def time_words(self, years: float) -> str:
        return time_words(years, self.plan.report.time_unit)

    def window_from(self, at: float) -> Window:
        """The window moved to another time, and cut short at the longest follow-up."""
        window = self.window
        return replace(window, at=at, width=min(window.width, self.span - at))


def prepare(
    trial: Trial, plan: Plan, saved: PrognosticModel | None = None, job: Job | None = None
) -> PrognosticStudy:
    """Fit the plan's model to the trial, or check that the `saved` one applies to it."""
    job = job or Job()
    if saved:
        return _apply_saved(with_confirmed(trial, plan.data), plan, saved)
    job.report("Fitting the model")
    cohort = cut_for(trial, plan)
    with one_blas_thread():
        fit = frailty_fit(cohort, plan, job)
    study = PrognosticStudy(trial.name, trial.sources, plan, cohort, trial.centre, fit.histories, fit.model)
    few = f"The model rests on fewer than {FEWEST_DEATHS} deaths, so its predictions are unreliable."
    warnings = (few,) if cohort.died.sum() < FEWEST_DEATHS else ()
    terms = fit.model.structure.terms
    notes = blank_notes(terms) + merging_notes(cohort, terms, plan.strata + plan.adjust)
    return replace(study, notes=notes, warnings=warnings)


def frailty_fit(cohort: Cohort, plan: Plan, job: Job | None = None) -> JointFit:
    """Prognosis is by the frailty model, whichever kind the plan imputes from."""
    settings = plan.with_preset().model
    terms = model_terms(cohort, settings, plan.factors)
    return fit_histories(Histories.of(cohort, terms), terms, settings, job=job)


def known_levels(terms: tuple[Term, ...]) -> dict[str | None, tuple[str, ...]]:
    """Each of the model's columns (None is the arm) and its levels. A numeric column has none."""
    levels: dict[str | None, tuple[str, ...]] = {}
    for term in terms:
        if term.column not in levels:
            levels[term.column] = () if term.reference is None else term.merged or (term.reference,)
        if term.level is not None:
            levels[term.column] += (term.level,)
    return levels


def _apply_saved(trial: Trial, plan: Plan, saved: PrognosticModel) -> PrognosticStudy:
    model, terms = saved.joint, saved.joint.structure.terms
    if None in known_levels(terms):
        cohort = _cut_with_arms(trial, plan)
    else:
        cohort = cut(trial, plan.cutoff, plan.control, plan.arms)
    notes, warnings = [], []
    for column, levels in known_levels(terms).items():
        covariate = (
            Covariate(cohort.arm.astype(float), cohort.arms)
            if column is None
            else _needed_covariate(cohort, column)
        )
        if levels:
            _refuse_unseen_levels(column, as_factor(covariate).levels or (), levels)
        if blanks := int(np.isnan(covariate.values).sum()):
            notes.append(f"'{column}' is blank for {blanks:,} of the patients, who take the model's average.")
    histories = Histories.of(cohort, terms)
    for term, row in zip(terms, histories.terms, strict=True):
        if term.level is None and abs(row.mean()) > _FAR_MEAN:
            warnings.append(
                f"'{term.column}' averages {term.mean + term.scale * row.mean():.4g} here, and {term.mean:.4g} "
                "where the model was fitted. Check that the units and codes are the same."
            )
    if plan.model.relapses:
        first_only = plan.model.relapses == "first"
    else:
        first_only = not histories.relapses_recur and len(histories.is_first) >= _RELAPSED_TO_JUDGE
    if first_only and not model.structure.first_only:
        model = replace(model, structure=replace(model.structure, first_only=True))
        notes.append("These data record the first relapse only, so nothing is assumed about later ones.")
    return PrognosticStudy(
        trial.name,
        trial.sources,
        plan,
        cohort,
        trial.centre,
        histories,
        model,
        saved,
        tuple(notes),
        tuple(warnings),
    )


def _cut_with_arms(trial: Trial, plan: Plan) -> Cohort:
    """With no control named every arm is kept, even where there is only one."""
    if trial.arm is None or trial.arm.levels is None:
        raise InputError(
            "The saved model needs each patient's arm, and these data show none. Name the arms, or use a "
            "model that was fitted without them."
        )
    cohort = cut(trial, plan.cutoff, plan.control, plan.arms)
    if plan.control is not None:
        return cohort
    code_of = dict(zip(trial.ids, trial.arm.values.astype(np.int64), strict=True))
    codes, arm = np.unique([code_of[patient] for patient in cohort.ids], return_inverse=True)
    return replace(cohort, arms=tuple(trial.arm.levels[code] for code in codes), arm=arm)


def _needed_covariate(cohort: Cohort, column: str) -> Covariate:
    try:
        covariate = cohort.covariate(column)
    except InputError as error:
        raise InputError(f"The saved model needs the covariate '{column}'. {error}") from None
    if np.isnan(covariate.values).all():
        raise InputError(f"The saved model needs '{column}', which is blank for every patient. Fill it in.")
    return covariate


def _refuse_unseen_levels(column: str | None, found: tuple[str, ...], known: tuple[str, ...]) -> None:
    for level in found:
        if level.casefold() not in map(str.casefold, known):
            if column is None:
                what, remedy = f"the arm '{level}'", "choose the control and the arms to leave it out"
            else:
                what, remedy = f"the level '{level}' of '{column}'", "remove those patients"
            raise InputError(
                f"The saved model never saw {what}. It knows: {', '.join(known)}. Rename it, or {remedy}."
            )
