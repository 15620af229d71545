"""From files or DataFrames to a checked `Trial`."""

import hashlib
import re
from pathlib import Path

import numpy as np
import pandas as pd

from trialtool.data.cut import is_number
from trialtool.data.mapping import DataMapping
from trialtool.data.trial import Covariate, Source, Trial
from trialtool.jobs import Job

Given = str | Path | pd.DataFrame


def load(
    patients: Given, relapses: Given | None = None, mapping: DataMapping | None = None, job: Job | None = None
) -> Trial:
    """Read a trial in the template layout."""
    given = [each for each in (patients, relapses) if each is not None]
    table, *others = [table for each in given for table in _tables(each) if "id" in table]
    entry = pd.to_datetime(table["entry_date"]).to_numpy("datetime64[D]")

    def days(column: pd.Series, rows: np.ndarray) -> np.ndarray:
        return (pd.to_datetime(column).to_numpy("datetime64[D]") - entry[rows]) / np.timedelta64(1, "D") + 1

    everyone = np.arange(len(table))
    death = days(table["death_date"], everyone)
    wide = [name for name in table if re.fullmatch(r"relapse_\d+_date", name)]
    owners = [everyone for _ in wide] + [pd.Index(table["id"]).get_indexer(other["id"]) for other in others]
    columns = [table[name] for name in wide] + [other["date"] for other in others]
    day = np.concatenate([[], *map(days, columns, owners)])
    owner = np.concatenate([[], *owners]).astype(np.int64)
    roles = {"id", "arm", "entry_date", "last_contact_date", "death_date", *wide}
    paths = [Path(each) for each in given if not isinstance(each, pd.DataFrame)]
    return Trial(
        name=paths[0].stem if paths else "Trial",
        ids=table["id"].astype(str).to_numpy(object),
        arm=_factor(table["arm"]) if "arm" in table else None,
        entry=entry,
        follow_up=np.where(np.isnan(death), days(table["last_contact_date"], everyone), death),
        died=~np.isnan(death),
        relapse_patient=owner[~np.isnan(day)],
        relapse_day=day[~np.isnan(day)],
        covariates={name: _covariate(table[name]) for name in table if name not in roles},
        sources=tuple(Source(str(path), hashlib.sha256(path.read_bytes()).hexdigest()) for path in paths),
    )


def _tables(given: Given) -> list[pd.DataFrame]:
    if isinstance(given, pd.DataFrame):
        return [given]
    if Path(given).suffix == ".xlsx":
        return list(pd.read_excel(given, None, dtype=object).values())
    return [pd.read_csv(given, dtype=object)]


def _factor(column: pd.Series) -> Covariate:
    codes, levels = pd.factorize(column)
    return Covariate(np.where(codes < 0, np.nan, codes), tuple(map(str, levels)))


def _covariate(column: pd.Series) -> Covariate:
    if all(is_number(str(cell)) for cell in column.dropna().unique()):
        return Covariate(column.to_numpy(float))
    return _factor(column)
