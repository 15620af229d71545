"""One trial in many layouts, among misleading columns: the result is the right one, or a question.

The truth is the generator's own. benchmarks/decoys.py tries many more files, from other seeds.
"""

from datetime import date, timedelta
from itertools import product
from string import ascii_lowercase

import numpy as np
import pandas as pd
import pytest

import trialtool
from trialtool.importing.files.reading import read
from trialtool.importing.loading import inspect
from trialtool.settings.data import DataMapping

from .conftest import Truth

LAYOUTS = ("wide", "status", "two_tables", "start_stop", "durations", "adam", "redcap")
TEMPTING = [
    "status", "event", "outcome", "group", "treatment", "trt", "time", "date", "code", "type", "state", "end",
    "days", "site", "centre", "seq", "method", "rel", "pfs", "completed", "death", "cens", "visit", "stop",
    "start", "response", "flag", "age", "stage", "subject",
]  # fmt: skip
CODINGS = [
    (1, 0),
    (0, 1),
    (2, 1),
    ("Y", "N"),
    ("Y", ""),
    ("Dead", "Alive"),
    ("Died of disease", "Alive and well"),
    ("DOD", "NED"),
]
KINDS = [(1, 2), (2, 1), (3, 4), ("R", "T"), ("Relapse", "Toxicity"), ("Liver", "Second primary cancer")]


class Files:
    """A trial's tables in one layout. Each fault leaves the truth in them, but only with a column called `name`."""

    def __init__(self, layout, rng):
        self.layout, self.rng = layout, rng
        self.truth = Truth(int(rng.integers(70, 120)), seed=rng.integers(10**6))
        self.facts = pd.DataFrame(self.truth.rows).set_index("id")
        self.tables = getattr(self.truth, layout)()
        self.table = self.tables[0]
        self.ids = self.table[self.column("id", "USUBJID", "record_id")]
        self.death, self.contact = (
            self.column("death_date", "DTHDT"),
            self.column("last_contact_date", "LSTALVDT"),
        )
        self.died, self.alive = self.fact("died").eq(True), self.fact("died").eq(False)

    def column(self, *names):
        return next((name for name in names if name in self.table), None)

    def fact(self, name):
        return self.ids.map(self.facts[name])

    def pick(self, options):
        return options[self.rng.integers(len(options))]

    def on(self, days):
        return (pd.to_datetime(self.fact("entry")) + pd.to_timedelta(days - 1, "D")).dt.date

    def some(self, among, most=3):
        ids = self.ids[among].unique()
        return among & self.ids.isin(self.rng.choice(ids, self.rng.integers(1, most + 1), replace=False))

    def at_random(self, values):
        return self.ids.map(pd.Series(self.rng.choice(values, len(self.facts)), self.facts.index))

    def status(self, name=""):
        # If the dead had not "completed", the file would be a clean one, of a trial that a few have left.
        dead, alive = self.pick([(1, 0), ("Y", "N"), ("DOD", "NED")] if name == "completed" else CODINGS)
        return self.fact("died").map({True: dead, False: alive})

    def set_died(self, rows, died):
        if self.death:
            self.table.loc[rows, self.death] = self.table[self.contact] if died else None
        elif self.layout == "status":
            self.table.loc[rows, "vital_status"] = "Dead" if died else "Alive"
        elif self.layout == "durations":
            self.table.loc[rows, "os_event"] = int(died)
        else:
            self.table.loc[rows & (self.table["stop"] == self.fact("days")), "death"] = int(died)

    def no_fault(self, name):
        pass

    def deaths_dated_for_all(self, name):
        if self.death:
            self.table[self.death] = self.table[self.contact]
            self.table[name] = self.status(name).where(self.table[self.death].notna())

    def deaths_left_out(self, name):
        self.set_died(self.some(self.died), False)
        self.table[name] = self.status(name)

    def living_given_as_dead(self, name):
        self.set_died(self.some(self.alive), True)
        self.table[name] = self.status(name)

    def deaths_wrong_both_ways(self, name):
        self.set_died(self.some(self.died, 2), False)
        self.living_given_as_dead(name)

    def deaths_of_unknown_date(self, name):
        if self.death:
            rows = self.some(self.died & self.table[self.death].notna())
            self.table.loc[rows, self.death] = self.pick(["NA", "-", "N/A", ".", ".U"])

    def a_fuller_date_of_death(self, name):
        self.set_died(self.some(self.died), False)
        self.table[name] = self.on(self.fact("days")).where(self.died)

    def later_news_of_the_living(self, name):
        last_relapse = self.fact("relapses").map(lambda days: max([1, *days]), na_action="ignore")
        days = self.fact("days")
        stale = self.some(self.alive & (days > last_relapse + 20), 8)
        if self.contact:
            self.table.loc[stale & self.table[self.contact].notna(), self.contact] = self.on(days - 15)
        elif self.layout == "durations":
            self.table.loc[stale, "os_months"] = (days - 15) / 30.4375
        else:
            self.table.loc[stale & (self.table["stop"] == days), "stop"] -= 15
        dates = self.on(days)
        self.table[name] = self.pick([dates, dates.where(self.alive), days])

    def treatment_received_in_the_arms_place(self, name):
        if "arm" in self.table:
            self.table[name] = self.table["arm"]
            self.table.loc[self.some(self.table["arm"] == "Placebo"), "arm"] = "Drug é"

    def other_events_among_relapses(self, name):
        yes, no = self.pick(KINDS)
        table, day = self.table, self.facts["entry"][::3]
        if self.layout == "two_tables":
            others = pd.DataFrame({"id": day.index, "date": day, name: no})
            self.tables[1] = pd.concat([self.tables[1].assign(**{name: yes}), others], ignore_index=True)
        elif self.layout == "start_stop":
            table[name] = np.where(table["event"] == 1, str(yes), self.pick(["", "0", "none", str(yes)]))
            first = (table["start"] == 0) & self.ids.isin(day.index)
            others = table[first].assign(stop=1, event=1, death=0, **{name: str(no)})
            table.loc[first, "start"] = 1
            self.tables[0] = pd.concat([table, others], ignore_index=True)
        elif self.layout == "redcap":
            table.loc[table["relapse_date"].notna(), name] = str(yes)
            others = pd.DataFrame({"record_id": day.index, "relapse_date": day, name: str(no)})
            table = pd.concat([table, others.assign(redcap_repeat_instrument="relapse")], ignore_index=True)
            if len(str(no)) == 1:  # beside a date that is named for relapses, a code may be their site
                table = table.rename(columns={"relapse_date": "happened_date"})
            self.tables[0] = table
        elif self.layout == "wide":
            none = table["Relapse1_Date"].isna()
            table[name], rows = np.where(none, "", "Local"), self.some(none)
            table.loc[rows, "Relapse1_Date"] = table["entry_date"]
            table.loc[rows, name] = self.pick(["Toxicity", "Second primary cancer"])

    def relapses_left_out(self, name):
        if self.layout in ("wide", "status", "two_tables"):
            count = self.fact("relapses").map(len)
            rows, yes = (
                self.some((count == 1) & (self.alive | (name != "pfs")), 2),
                self.pick([(1, 0), ("Y", ""), ("Liver", "")]),
            )
            self.table[name] = np.where(count > 0, *yes)
            if self.layout == "two_tables":
                self.tables[1] = self.tables[1][~self.tables[1]["id"].isin(self.ids[rows])]
            else:
                self.table.loc[rows, self.column("Relapse1_Date", "relapse 1 date")] = None

    def decoy(self):
        days, relapses = self.fact("days"), self.fact("relapses").map(len, na_action="ignore")
        return self.pick(
            [
                self.at_random([0, 1]),
                self.at_random(range(1, 2000)),
                self.at_random(["A", "B", "C"]),
                self.on(days * 0 + 6),
                self.on(days // 2),
                self.on(days + 30),
                relapses,
                self.status(),
            ]
        )


FAULTS = [
    Files.no_fault,
    Files.deaths_dated_for_all,
    Files.deaths_left_out,
    Files.living_given_as_dead,
    Files.deaths_wrong_both_ways,
    Files.deaths_of_unknown_date,
    Files.a_fuller_date_of_death,
    Files.later_news_of_the_living,
    Files.treatment_received_in_the_arms_place,
    Files.other_events_among_relapses,
    Files.relapses_left_out,
]


def arbitrary_names(files):
    rng, taken = files.rng, {name.lower() for table in files.tables for name in table}
    made_up = ["".join(rng.choice(list(ascii_lowercase), rng.integers(2, 9))) for _ in TEMPTING]
    return rng.choice(sorted({*TEMPTING, *made_up} - taken), rng.integers(1, 5), replace=False).tolist()


def loads_right(layout, fault, seed):
    """False where the loader asks or refuses. Any other number fails."""
    files = Files(layout, np.random.default_rng([seed, LAYOUTS.index(layout), FAULTS.index(fault)]))
    names = arbitrary_names(files)
    for name in names[1:]:
        files.table[name] = files.decoy()
    if fault in (Files.a_fuller_date_of_death, Files.later_news_of_the_living) and names[0] == "completed":
        names[0] = "zq_"  # or the file would be a clean one, with the day on which each left the trial
    fault(files, names[0])
    transfer = read([table[files.rng.permutation(table.columns)] for table in files.tables])
    mapping = DataMapping(unit="days") if layout == "start_stop" else DataMapping()
    found = inspect(transfer, mapping)
    while suggestions := [question.suggestion for question in found.questions if question.suggestion]:
        mapping = mapping.changed(suggestions[0])
        found = inspect(transfer, mapping)
    if found.questions or found.errors:
        return False
    try:
        files.truth.check(found.trial(), extra=[*names, "vital_status"])  # a true copy may take its role
    except AssertionError as error:
        raise AssertionError(
            f"Seed {seed} gives another number, with {names}: {found.mapping.to_dict()}"
        ) from error
    return True


@pytest.mark.parametrize(("layout", "fault"), list(product(LAYOUTS, FAULTS)))
def test_never_another_number(layout, fault):
    loaded = [loads_right(layout, fault, seed) for seed in range(4)]
    if fault is Files.no_fault:
        assert any(loaded)


def ordinary_columns(files):
    """What clean files hold beside the outcome. Each is tied to it, and contradicts nothing."""
    died, days = files.died, files.fact("days")
    relapsed = files.fact("relapses").map(len, na_action="ignore") > 0
    left, of_other_causes = files.some(files.alive), files.some(died, 6)
    found_by_registry = files.some(died, 2)
    reason = np.select([left | found_by_registry, died], ["Withdrew consent", "Death"], "")
    return {
        "completed": np.where(died | left, "N", "Y"),
        "off_study": (died | left).astype(int),
        "active": np.where(died | left, "N", "Y"),
        "EOSSTT": np.where(died | left, "DISCONTINUED", "ONGOING"),
        "disposition": reason,
        "off_study_date": files.on(days + 90 * left).where(died | left),
        "cancer_death": (died & ~of_other_causes).astype(int),
        "dss_event": (died & ~of_other_causes).astype(int),
        "cause_of_death": files.at_random(["Cancer", "Stroke"]).where(died & ~of_other_causes),
        "autopsy": files.at_random(["Y", "N"]).where(died),
        "died_3y": (died & (days < 1096)).astype(int),
        "either": (died | relapsed).astype(int),
        "salvage": (relapsed & ~files.some(relapsed)).astype(int),
        "salvage_ended_by": files.at_random(["Toxicity", "Choice"]).where(relapsed),
        "high_risk": (died ^ (files.at_random(range(4)) == 0)).astype(int),
        "snapshot": date(2023, 1, 1),
        "keyed": files.on(days + files.at_random([0, 0, 3] if files.death else [3, 8])),
        "next_visit": files.on(days + 90).where(~died),
        "last_scan": files.on(days - files.at_random(range(25))),
        "notified": files.on(days + 12).where(died & bool(files.death)),
        "week_6": files.fact("entry").map(lambda day: day + timedelta(42), na_action="ignore"),
        "days_on_drug": np.minimum(days, 1000),
    }


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("seed", range(3))
def test_ordinary_columns_raise_no_question(layout, seed):
    files = Files(layout, np.random.default_rng(seed))
    columns = ordinary_columns(files)
    mapping = {"unit": "days"} if layout == "start_stop" else {}
    files.truth.check(
        trialtool.load([files.table.assign(**columns), *files.tables[1:]], mapping=mapping), columns
    )
