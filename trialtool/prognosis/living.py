"""Each living patient's risk of death from today, which is the cut-off."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import Any

import numpy as np

from trialtool.jobs import Job
from trialtool.plan import Plan
from trialtool.prognosis.dynamic import RiskAfter, batches
from trialtool.prognosis.limits import risk_limits
from trialtool.prognosis.prediction import in_order_of_id, with_window
from trialtool.prognosis.study import PrognosticModel, PrognosticStudy, prepare
from trialtool.support.arrays import Bools, Floats, Ints
from trialtool.support.errors import InputError
from trialtool.trial.durations import last_dates, years_to_cutoff
from trialtool.trial.trial import Trial


@dataclass(frozen=True, eq=False)
class LivingRisks:
    """The risk of death within `width` years, for a patient who is alive today. Relapses since they were last seen
    are unknown."""

    study: PrognosticStudy
    width: float
    rows: Ints  # of the cohort
    today: Floats  # in years since each one's entry
    risks: Floats
    limits: Floats | None  # (2, patients)

    @property
    def extrapolated(self) -> Bools:
        """Whether the window ends past the longest follow-up that the model has seen."""
        return self.today + self.width > self.study.span

    @property
    def last_seen(self) -> list[date] | None:
        cohort = self.study.cohort
        return None if cohort.entry is None else last_dates(cohort)[self.rows].tolist()

    def to_list(self) -> list[dict[str, Any]]:
        """What `trialtool predict --from-today --json` prints."""
        cohort, last_seen = self.study.cohort, self.last_seen
        columns = {
            "id": cohort.ids[self.rows].tolist(),
            "last_seen": [day.isoformat() for day in last_seen] if last_seen else [None] * len(self.rows),
            "from": self.today.tolist(),
            "to": (self.today + self.width).tolist(),
            "relapses": cohort.relapse_counts[self.rows].tolist(),
            "risk": self.risks.tolist(),
            "extrapolated": self.extrapolated.tolist(),
        }
        if self.limits is not None:
            columns["risk_interval"] = self.limits.T.tolist()
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def predict_from_today(
    trial: Trial,
    plan: Plan,
    window: float | None = None,
    *,
    bands: bool = False,
    model: PrognosticModel | None = None,
    job: Job | None = None,
) -> LivingRisks:
    """Each living patient's risk of death in the `window` years after the cut-off."""
    return living_risks(prepare(trial, with_window(plan, None, window), model, job), bands, job)


def living_risks(study: PrognosticStudy, bands: bool = False, job: Job | None = None) -> LivingRisks:
    """With no dates in the data, today is each patient's last contact."""
    job, cohort, model, width = job or Job(), study.cohort, study.model, study.window_at(0).width
    rows = in_order_of_id(cohort, np.flatnonzero(~cohort.ended))
    if not len(rows):
        raise InputError("No patient is alive and still followed at the cut-off. Choose an earlier one.")
    today = (cohort.time if cohort.entry is None else years_to_cutoff(cohort))[rows]

    def risks_of(batch: Ints, quick: bool) -> Callable[[Floats], Floats]:
        known = study.histories.alive_at(rows[batch], cohort.time[rows[batch]])
        risk = RiskAfter(model.structure, known, today[batch])
        return lambda parameters: risk(parameters, today[batch, None] + width, quick)

    parts = job.map("Predicting", lambda batch: risks_of(batch, False)(model.parameters), batches(len(rows)))
    risks = np.concatenate(parts)
    limits = risk_limits(risks, partial(risks_of, quick=True), model, job)[..., 0] if bands else None
    return LivingRisks(study, width, rows, today, risks[:, 0], limits)
