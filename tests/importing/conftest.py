"""One simulated trial, written in every layout. The truth is the generator's own numbers."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

import trialtool
from trialtool.importing.problems import DataError


class Truth:
    def __init__(self, size=40, seed=3):
        rng = np.random.default_rng(seed)
        self.rows = []
        for number in range(size):
            days = int(rng.integers(30, 1500))
            self.rows.append(
                {
                    "id": f"P{number:03}",
                    "arm": ("Placebo", "Drug é")[number % 2],
                    "entry": date(2016, 1, 1) + timedelta(int(rng.integers(0, 900))),
                    "days": days,
                    "died": bool(rng.random() < 0.5),
                    "relapses": sorted(rng.choice(days - 2, rng.integers(0, 4), replace=False) + 2),
                    "weight": round(float(rng.normal(70, 9)), 1),
                    "sex": "FM"[rng.integers(2)],
                }
            )

    @staticmethod
    def on(row, day):
        return row["entry"] + timedelta(int(day) - 1)

    def _base(self, row):
        return {name: row[name] for name in ("id", "arm", "weight", "sex")}

    def patients(self):
        return pd.DataFrame(
            self._base(row)
            | {
                "entry_date": row["entry"],
                "last_contact_date": self.on(row, row["days"]),
                "death_date": self.on(row, row["days"]) if row["died"] else None,
            }
            for row in self.rows
        )

    def _spread(self, name, value):
        return pd.DataFrame(
            {name.format(n): value(row, day) for n, day in enumerate(row["relapses"], 1)} for row in self.rows
        )

    def wide(self):
        return [self.patients().join(self._spread("Relapse{}_Date", self.on))]

    def status(self):
        table = self.patients().drop(columns="death_date").join(self._spread("relapse {} date", self.on))
        return [table.assign(vital_status=["Dead" if row["died"] else "Alive" for row in self.rows])]

    def two_tables(self):
        relapses = [
            {"id": row["id"], "date": self.on(row, day)} for row in self.rows for day in row["relapses"]
        ]
        return [self.patients(), pd.DataFrame(relapses[::-1])]

    def start_stop(self):
        intervals = [
            self._base(row)
            | {"entry_date": row["entry"], "start": start, "stop": stop}
            | {"event": int(stop < row["days"]), "death": int(row["died"] and stop == row["days"])}
            for row in self.rows
            for start, stop in zip([0, *row["relapses"]], [*row["relapses"], row["days"]], strict=True)
        ]
        return [pd.DataFrame(intervals[::-1])]

    def durations(self, unit="months", length=365.25 / 12):
        table = pd.DataFrame(
            self._base(row)
            | {"entry_date": row["entry"], f"os_{unit}": row["days"] / length, "os_event": int(row["died"])}
            for row in self.rows
        )
        return [table.join(self._spread(f"relapse_{{}}_{unit}", lambda row, day: day / length))]

    def event_columns(self):
        names = {"Relapse1_Date": "ascites_dt", "Relapse2_Date": "varices_dt", "Relapse3_Date": "worse_dt"}
        return [self.wide()[0].rename(columns=names).assign(transplant_dt=date(2019, 1, 1))]

    def adam(self):
        names = {"id": "USUBJID", "arm": "TRT01P", "entry_date": "RANDDT", "death_date": "DTHDT"}
        adsl = self.patients().rename(columns=names | {"last_contact_date": "LSTALVDT"}).assign(ITTFL="Y")
        adsl.loc[len(adsl), ["USUBJID", "TRT01P", "ITTFL"]] = "S1", "Screen failure", "N"
        adtte = []
        for row in self.rows:
            events = [("OS", row["days"], 0 if row["died"] else 2)]
            for n in range(3):
                seen = n < len(row["relapses"])
                events.append((f"REL{n + 1}", row["relapses"][n] if seen else row["days"], 1 - seen))
            adtte += [
                {"USUBJID": row["id"], "PARAMCD": code, "STARTDT": row["entry"]}
                | {"ADT": self.on(row, day), "AVAL": day, "CNSR": censored}
                for code, day, censored in events
            ]
        return [adsl, pd.DataFrame(adtte)]

    def redcap(self):
        patients, relapses = self.two_tables()
        relapses = relapses.rename(columns={"date": "relapse_date"}).assign(
            redcap_repeat_instrument="relapse", redcap_repeat_instance=relapses.groupby("id").cumcount() + 1
        )
        table = pd.concat([patients, relapses]).sort_values("id", kind="stable")
        return [table.rename(columns={"id": "record_id"}).reset_index(drop=True)]

    def check(self, trial, extra=()):
        assert sorted(trial.ids) == sorted(row["id"] for row in self.rows)
        assert sorted(trial.covariates.keys() - set(extra)) == ["sex", "weight"]
        sex = trial.covariates["sex"]
        for row in self.rows:
            at = list(trial.ids).index(row["id"])
            assert row == {
                "id": trial.ids[at],
                "arm": trial.arm.levels[int(trial.arm.values[at])],
                "entry": trial.entry[at].item(),
                "days": trial.follow_up[at],
                "died": trial.died[at],
                "relapses": sorted(trial.relapse_day[trial.relapse_patient == at]),
                "weight": trial.covariates["weight"].values[at],
                "sex": sex.levels[int(sex.values[at])],
            }
        assert trial.relapse_follow_up is None


@pytest.fixture(scope="session")
def truth():
    return Truth()


@pytest.fixture
def load(tmp_path):
    """Loads CSV texts, with keywords as the mapping."""

    def load(*texts, **mapping):
        paths = [tmp_path / name for name in ("patients.csv", "relapses.csv")[: len(texts)]]
        for path, text in zip(paths, texts, strict=True):
            path.write_text("\n".join(line.strip() for line in text.splitlines()) + "\n", encoding="utf-8")
        return trialtool.load(*paths, mapping=mapping)

    return load


@pytest.fixture
def refusal(load):
    def refusal(*texts, **mapping):
        with pytest.raises(DataError) as caught:
            load(*texts, **mapping)
        return caught.value

    return refusal
