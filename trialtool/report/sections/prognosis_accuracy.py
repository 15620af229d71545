"""Prediction error and calibration."""

import numpy as np

from trialtool.prognosis.prediction_error import JOINT, KAPLAN_MEIER, PLAIN_COX, PredictionError, finite
from trialtool.prognosis.validation import Validation
from trialtool.report.content import NEUTRAL, Block, Cell, Chart, Column, Guide, Section, Series, Table
from trialtool.report.sections.phrases import percent
from trialtool.report.sections.prognosis_phrases import (
    LANDMARK,
    LANDMARK_COLOUR,
    between,
    in_trial_words,
    moment,
    study_notes,
)
from trialtool.report.times import round_duration
from trialtool.support.arrays import Floats
from trialtool.support.words import counted

_NAMES = "Kaplan-Meier", "Frailty model", LANDMARK, "Cox, no relapses", "Illness-death model"
_COLOURS = NEUTRAL, 0, LANDMARK_COLOUR, 1, 3
_KINDS = {"apparent": "Apparent", "cross_validated": "Cross-validated", "external": "External"}


@in_trial_words
def accuracy_section(validation: Validation) -> Section:
    study, error = validation.study, validation.errors[-1]
    brier, *explained = _error_charts(validation)
    blocks: list[Block] = [brier, _scores(validation), *explained]
    blocks += [_calibration_chart(error, model) for model in range(JOINT, len(error.models))]
    blocks.append(_calibration_table(error))
    warnings = study.warnings
    if problem := validation.problems.get("cross_validation"):
        warnings += (problem,)
    return Section("Prediction error", _lead(validation), tuple(blocks), warnings, _notes(validation))


def _lead(validation: Validation) -> str:
    error, window, histories = validation.errors[-1], validation.windows[0], validation.study.histories
    explained = (
        f"the frailty model's R-squared for death {between(window)} is {percent(error.r_squared[JOINT])}"
    )
    if error.kind == "apparent":
        return "Whether relapses improve prediction cannot be told, since cross-validation failed."
    if len(error.models) <= PLAIN_COX:
        return f"In this cohort {explained}; the saved model has nothing to compare it with in this window."
    if not ((histories.first_relapse <= window.at) & (histories.time > window.at)).any():
        return f"Relapses cannot improve prediction at {moment(window.at)}: nobody at risk had had one."
    low, high = np.array(error.gain[PLAIN_COX].interval) / error.brier[KAPLAN_MEIER].value
    if low > 0:
        verdict = "improve"
    elif high < 0:
        verdict = "do not improve"
    else:
        verdict = "do not clearly improve"
    where = "cohort: on external validation" if error.kind == "external" else "trial: cross-validated"
    return (
        f"Relapses {verdict} prediction in this {where}, {explained}, against {percent(error.r_squared[PLAIN_COX])} "
        f"for a Cox model without them (difference {100 * (low + high) / 2:z.1f} points, "
        f"95% CI {100 * low:z.1f} to {100 * high:z.1f})."
    )


def _explained(brier: Floats) -> Floats:
    """R-squared, 1 - each model's Brier score / Kaplan-Meier's. Unknown until the first death."""
    explained: Floats = 1 - brier / np.where(brier[KAPLAN_MEIER] > 0, brier[KAPLAN_MEIER], np.nan)
    return explained


def _error_charts(validation: Validation) -> list[Chart]:
    (main, *moving), errors = validation.windows, validation.errors
    key = "Solid lines are cross-validated. Dashed ones are apparent: judged on the patients who were fitted."
    key = key if len(errors) > 1 else f"{_KINDS[errors[0].kind]} error."
    axis, start = "Years since entry, at the end of the window", f"Predicted at {moment(main.at)}"
    brier = _lines(main.ends, [each.by_end for each in errors], KAPLAN_MEIER)
    explained = _lines(main.ends, [_explained(each.by_end) for each in errors], JOINT)
    note, zero = f"{start}: the share of Kaplan-Meier's error that a model removes. {key}", (Guide("y", 0),)
    charts = [
        Chart("Prediction error", axis, "Brier score", brier, note=f"{start}; lower is better. {key}"),
        Chart("Error explained", axis, "R-squared", explained, guides=zero, note=note),
    ]
    if moving:
        starts = np.array([window.at for window in moving])
        explained = _lines(starts, [_explained(each.by_start) for each in errors], JOINT)
        title, axis = "Error explained, by time of prediction", "Years since entry, at the time of prediction"
        note = f"For a window of {round_duration(main.width)}. {key}"
        charts.append(Chart(title, axis, "R-squared", explained, guides=zero, note=note))
    return charts


def _lines(x: Floats, curves: list[Floats], first: int) -> tuple[Series, ...]:
    """A line for each model from `first`, under each kind of error. The last kind is solid, and named."""
    series = []
    for values in curves:
        solid = values is curves[-1]
        for model in range(first, len(values)):
            label = _NAMES[model] if solid else ""
            series.append(Series(label, x, values[model], "line", _COLOURS[model], dashed=not solid))
    return tuple(series)


def _scores(validation: Validation) -> Table:
    rows: list[tuple[Cell, ...]] = []
    for error in reversed(validation.errors):
        for model, (brier, gain) in enumerate(zip(error.brier, error.gain, strict=True)):
            ranking: tuple[Cell, ...] = (None, None)
            if model != KAPLAN_MEIER:
                ranking = float(error.r_squared[model]), finite(float(error.concordance[model]))
            against = (None, None, None) if model == JOINT else (gain.value, *gain.interval)
            rows.append((_KINDS[error.kind], _NAMES[model], brier.value, *ranking, *against))
    columns = (
        Column("Validation"), Column("Model"), Column("Brier score", "0.0000"), Column("R-squared", "percent"),
        Column("Uno's C", "0.000"),
        *(Column(title, "0.0000") for title in ("Excess over the frailty model's score", "Lower 95%", "Upper 95%")),
    )  # fmt: skip
    at_risk, deaths = validation.counts
    note = (
        f"For {counted(deaths, 'death')} {between(validation.windows[0])}, among {counted(at_risk, 'patient')} "
        "at risk. A lower Brier score is better, so an excess above zero favours the frailty model. R-squared is the "
        "share of Kaplan-Meier's score that a model removes. Uno's C is the chance of ranking two patients rightly."
    )
    return Table("Scores at the end of the window", columns, tuple(rows), note)


def _calibration_chart(error: PredictionError, model: int) -> Chart:
    top = max(np.fmax(each.high, each.predicted).max() for each in error.calibration)
    groups, ends = error.calibration[model], np.array([0.0, np.ceil(10 * top) / 10])
    series = (
        Series("Perfect calibration", ends, ends, "line", NEUTRAL, dashed=True),
        Series(
            "Risk group",
            groups.predicted,
            groups.observed,
            "points",
            _COLOURS[model],
            low=groups.low,
            high=groups.high,
        ),
    )
    note = (
        f"{_KINDS[error.kind]} predictions against Kaplan-Meier's estimate in each group, with 95% intervals."
    )
    return Chart(
        f"Calibration: {_NAMES[model]}",
        "Predicted risk",
        "Observed risk",
        series,
        y_range=(0, ends[1]),
        note=note,
    )


def _calibration_table(error: PredictionError) -> Table:
    rows: list[tuple[Cell, ...]] = []
    for name, groups in zip(_NAMES[1:], error.calibration[1:], strict=False):
        values = groups.patients, groups.deaths, groups.predicted, groups.observed, groups.low, groups.high
        cells = zip(*(map(finite, each.tolist()) for each in values), strict=True)
        rows += [(name, number, *row) for number, row in enumerate(cells, 1)]
    columns = [Column("Model"), *(Column(title, "count") for title in ("Group", "Patients", "Deaths"))]
    columns += [Column(title, "percent") for title in ("Predicted", "Observed", "Lower 95%", "Upper 95%")]
    note = "Observed risk is blank where nobody in the group was followed to the end of the window."
    return Table("Calibration by risk group", tuple(columns), tuple(rows), note)


def _notes(validation: Validation) -> tuple[str, ...]:
    study = validation.study
    notes = [
        "The frailty model predicts from the recorded relapses. The landmark model adds their number "
        "to the covariates, among those at risk. The plain Cox model has the covariates alone.",
        "Brier scores are weighted by the inverse of Kaplan-Meier's chance of being uncensored. Their "
        "intervals take the fitted models and the weights as fixed.",
    ]
    if "illness_death" in validation.errors[-1].models:
        notes.insert(
            1,
            "The illness-death model uses the same covariates, and whether and when a first relapse came.",
        )
    if validation.errors[-1].kind == "cross_validated":
        notes.append(
            f"Cross-validation has {study.plan.prognosis.folds} folds of patients. Every model is fitted "
            "afresh without each fold, knots and smoothing included. Cross-validated C compares patients of one fold."
        )
    return *notes, *study_notes(study)
