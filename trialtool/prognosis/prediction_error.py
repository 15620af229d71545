"""The Brier score, calibration and concordance of each model's dynamic predictions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from trialtool.jobs import Job
from trialtool.models.frailty.fit import fit_histories
from trialtool.models.frailty.model import JointModel
from trialtool.models.histories import Histories
from trialtool.models.illness_death.outcome import IllnessDeathModel
from trialtool.prognosis.accuracy import Calibration, brier_losses, calibrate
from trialtool.prognosis.comparators import Comparators, fit_comparators
from trialtool.prognosis.concordance import MEASURES, ClusteredPairs
from trialtool.prognosis.dynamic import RiskAfter, alive_at, batches
from trialtool.prognosis.study import PrognosticStudy
from trialtool.prognosis.windows import Window
from trialtool.settings.model import ModelSettings
from trialtool.support.arrays import Floats, Ints
from trialtool.support.errors import ModelError
from trialtool.support.streams import Stream, generator
from trialtool.survival.estimates import Estimate
from trialtool.survival.kaplan_meier import kaplan_meier
from trialtool.trial.terms import Term

# A saved model has the first two or four.
MODELS = "kaplan_meier", "joint", "landmark", "cox", "illness_death"
KAPLAN_MEIER, JOINT, LANDMARK_COX, PLAIN_COX, ILLNESS_DEATH = range(len(MODELS))
Kind = Literal["apparent", "cross_validated", "external"]
_NODES = 12  # over the time of a first relapse: good to 1e-3


@dataclass(frozen=True, eq=False)
class PredictionError:
    """Arrays and tuples run over `models`. The last four fields are for the end of the main window."""

    kind: Kind
    models: tuple[str, ...]
    by_end: Floats  # (models, the main window's ends)
    by_start: Floats  # (models, moving windows)
    brier: tuple[Estimate, ...]
    gain: tuple[Estimate, ...]  # each model's score less the joint model's
    concordance: Floats  # Uno's
    calibration: tuple[Calibration, ...]

    @property
    def r_squared(self) -> Floats:
        """1 - the model's Brier score / Kaplan-Meier's."""
        return 1 - self.by_end[:, -1] / self.brier[KAPLAN_MEIER].value

    def to_dict(self) -> dict[str, Any]:
        return {
            name: {
                "brier": self.brier[index].value,
                "brier_se": self.brier[index].se,
                "r_squared": float(self.r_squared[index]),
                "brier_less_joint": self.gain[index].value,
                "brier_less_joint_se": self.gain[index].se,
                "concordance": finite(self.concordance[index]),
                "brier_by_end": self.by_end[index].tolist(),
                "brier_by_start": self.by_start[index].tolist(),
                "calibration": {
                    key: list(map(finite, each.tolist()))
                    for key, each in vars(self.calibration[index]).items()
                },
            }
            for index, name in enumerate(self.models)
        }


def finite(value: float) -> float | None:
    return value if np.isfinite(value) else None


def fixed_model_error(
    study: PrognosticStudy, windows: Sequence[Window], comparators: Sequence[Comparators], job: Job
) -> PredictionError:
    """The error of the study's model as it stands: apparent on its own cohort, external on another."""
    histories, illness_death = study.histories, None
    if not study.saved:
        illness_death = IllnessDeathModel.fit(histories, study.model.structure.terms, study.plan.model, job)

    def predict(rows: Ints) -> list[Floats]:
        return _risks(histories, rows, windows, study.model, comparators, illness_death, histories)

    parts = batches(len(histories))
    risks = _in_cohort_order(histories, windows, parts, job.map("Predicting", predict, parts))
    kind: Kind = "external" if study.saved else "apparent"
    return _prediction_error(kind, study, windows, risks, np.zeros(len(histories), np.int64))


def assign_folds(study: PrognosticStudy) -> Ints:
    """By id, so that neither a patient's outcome nor the file's order decides their fold."""
    ids, folds = study.cohort.ids.astype(str), study.plan.prognosis.folds
    fold = np.empty(len(ids), np.int64)
    fold[np.argsort(ids)] = generator(study.plan.seed, Stream.FOLDS).permutation(len(ids)) % folds
    return fold


def held_out_risks(study: PrognosticStudy, windows: Sequence[Window], fold: Ints, job: Job) -> list[Floats]:
    """For each window, the (models, patients at risk, ends) risks from models that never saw the patient.

    Each fold is fitted afresh, with knots and smoothing of its own.
    """
    histories, terms, settings = study.histories, study.model.structure.terms, fixed_settings(study)

    def predict(rows: Ints) -> list[Floats]:
        training = _subset(histories, np.flatnonzero(fold != fold[rows[0]]))
        model = _fit_fold(training, terms, settings, job)
        illness_death = IllnessDeathModel.fit(training, terms, settings, job)
        return _risks(
            histories, rows, windows, model, fit_comparators(training, windows), illness_death, training
        )

    folds = [np.flatnonzero(fold == number) for number in np.unique(fold)]
    return _in_cohort_order(histories, windows, folds, job.map("Cross-validating", predict, folds))


def cross_validated_error(study: PrognosticStudy, windows: Sequence[Window], job: Job) -> PredictionError:
    fold = assign_folds(study)
    return _prediction_error(
        "cross_validated", study, windows, held_out_risks(study, windows, fold, job), fold
    )


def fixed_settings(study: PrognosticStudy) -> ModelSettings:
    """The plan's model, with which relapses are recorded as the whole cohort showed it."""
    recorded = "first" if study.model.structure.first_only else "all"
    return study.plan.with_preset().model.changed({"relapses": recorded})


def _fit_fold(training: Histories, terms: tuple[Term, ...], settings: ModelSettings, job: Job) -> JointModel:
    try:
        return fit_histories(training, terms, settings, job=job).model
    except ModelError as error:
        raise ModelError(f"Cross-validation failed with one of the folds left out. {error}") from None


def _subset(histories: Histories, rows: Ints) -> Histories:
    return replace(histories.alive_at(rows, histories.time[rows]), died=histories.died[rows])


def _risks(
    histories: Histories,
    rows: Ints,
    windows: Sequence[Window],
    model: JointModel,
    comparators: Sequence[Comparators],
    illness_death: IllnessDeathModel | None,
    reference: Histories,
) -> list[Floats]:
    """For each window, the (models, patients at risk, ends) risks. Kaplan-Meier's are those of `reference`."""
    curve, by_window = kaplan_meier(reference.time, reference.died), []
    models = 4 if comparators else 2
    if illness_death:
        models = len(MODELS)
    for index, window in enumerate(windows):
        alive = alive_at(histories, rows[histories.time[rows] > window.at], window.at)
        survival = curve.at(np.r_[window.at, window.ends]).survival
        risks = np.zeros((models, len(alive), window.points))
        if len(alive):
            risks[KAPLAN_MEIER] = 1 - survival[1:] / survival[0]
            risks[JOINT] = RiskAfter(model.structure, alive, window.at)(
                model.parameters, window.ends, quick=True
            )
            if comparators:
                risks[LANDMARK_COX] = comparators[index].landmark(alive)
                risks[PLAIN_COX] = comparators[index].plain(alive)
            if illness_death:
                prediction = illness_death.predictor(alive)(illness_death)
                risks[ILLNESS_DEATH] = 1 - prediction.survival(window.ends, _NODES)
        by_window.append(risks)
    return by_window


def _in_cohort_order(
    histories: Histories, windows: Sequence[Window], rows_of: list[Ints], risks: list[list[Floats]]
) -> list[Floats]:
    """The batches' risks, back in the cohort's order."""
    rows = np.concatenate(rows_of)
    return [
        np.concatenate(parts, axis=1)[:, np.argsort(rows[histories.time[rows] > window.at])]
        for window, parts in zip(windows, zip(*risks, strict=True), strict=True)
    ]


def _prediction_error(
    kind: Kind, study: PrognosticStudy, windows: Sequence[Window], risks: list[Floats], fold: Ints
) -> PredictionError:
    time, died, main = study.histories.time, study.histories.died, windows[0]
    losses = [
        brier_losses(time[time > window.at], died[time > window.at], window.ends, each)
        for window, each in zip(windows, risks, strict=True)
    ]
    at_risk = time > main.at
    time, died, fold = time[at_risk], died[at_risk], fold[at_risk]
    final_losses = losses[0][:, :, -1]
    final_risks = risks[0][:, :, -1].round(6)  # the quadrature's last digits must not rank equal patients
    # Only patients of one fold are compared: the folds' different fits would otherwise decide the ties.
    concordance = [ClusteredPairs(time, died, risk, fold, main.end).pooled_within() for risk in final_risks]
    by_start = np.array([each[:, :, 0].mean(axis=1) for each in losses[1:]])
    return PredictionError(
        kind=kind,
        models=MODELS[: len(final_losses)],
        by_end=losses[0].mean(axis=1),
        by_start=by_start.reshape(-1, len(final_losses)).T,
        brier=tuple(map(_mean, final_losses)),
        gain=tuple(map(_mean, final_losses - final_losses[JOINT])),
        concordance=np.array(concordance)[:, MEASURES.index("uno")],
        calibration=tuple(
            calibrate(time, died, risk, main.end, study.plan.prognosis.risk_groups) for risk in final_risks
        ),
    )


def _mean(values: Floats) -> Estimate:
    return Estimate(float(values.mean()), float(values.std(ddof=1) / np.sqrt(len(values))))
