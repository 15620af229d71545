"""The completed data sets, as one long CSV file for analysis elsewhere."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from trialtool.analysis import request_for
from trialtool.imputation.impute import data_sets
from trialtool.jobs import Job
from trialtool.models.draws import Draws
from trialtool.models.fitting import Fit, model_terms
from trialtool.models.histories import Histories
from trialtool.results import Analysis
from trialtool.support.blas import one_blas_thread
from trialtool.support.errors import InputError
from trialtool.support.output_kinds import COMPLETED_HEADER, OutputKind
from trialtool.support.outputs import writing
from trialtool.support.words import not_a_formula


def write_completed(result: Analysis, path: str | Path, job: Job | None = None, force: bool = False) -> None:
    """The sets are made again from the seed, so the result need not hold them. Ids link to the covariates."""
    if result.model is None or not result.imputations:
        raise InputError(
            f"There are no completed data sets to export. {result.problem or 'Choose a method.'}"
        )
    if Path(path).suffix.lower() != ".csv":
        raise InputError("The completed data sets are written as CSV. Give a name that ends in .csv.")
    job, cohort, plan = job or Job(), result.cohort, result.plan.with_preset()
    terms = model_terms(cohort, plan.model, plan.factors)
    draws = Draws(Fit(result.model, terms, Histories.of(cohort, terms), cohort.arm), plan.seed)
    arms = np.array([_as_text(arm) for arm in cohort.arms], object)
    patients = pd.DataFrame({"id": [_as_text(each) for each in cohort.ids], "arm": arms[cohort.arm]})
    sources = [source.path for source in result.sources]
    with one_blas_thread(), writing(path, OutputKind.COMPLETED, sources, force) as stream:
        stream.write(COMPLETED_HEADER)
        for each in result.imputations:
            sets = data_sets(each.method, draws, request_for(result))
            data_set = sets.numbered(sets.completion, each.m, job)
            imputed = ~cohort.died & (cohort.time < each.horizon)
            for number in range(1, each.m + 1):
                completed = data_set(number - 1)
                job.report(f"Writing the completed data ({each.method})", number / each.m)
                table = patients.assign(
                    years=completed.time, died=completed.event.astype(int), imputed=imputed.astype(int)
                )
                table.insert(0, "imputation", number)
                table.insert(0, "method", each.method)
                table.to_csv(stream, header=False, index=False, lineterminator="\n")


def _as_text(name: str) -> str:
    """A signed number is no formula, and stays as it is so that it still joins."""
    return name if re.fullmatch(r"[+-][0-9]+(\.[0-9]+)?", name) else not_a_formula(name)
