"""One trial in many layouts, among misleading columns: the result is the right one, or a question."""

from datetime import timedelta

import numpy as np
import pandas as pd
from hypothesis import example, given, settings
from hypothesis import strategies as st

from trialtool.importing.files.reading import read
from trialtool.importing.loading import inspect
from trialtool.settings.data import DataMapping

from .conftest import Truth

TRUTH = Truth(70, seed=11)
FACTS = pd.DataFrame(TRUTH.rows).set_index("id")
LAYOUTS = ("wide", "status", "two_tables", "start_stop", "durations", "adam", "redcap")
TEMPTING = [
    "status",
    "event",
    "outcome",
    "group",
    "treatment",
    "time",
    "date",
    "code",
    "type",
    "state",
    "end",
    "days",
    "site",
    "centre",
    "seq",
    "method",
]
NAMES = st.one_of(st.text("abcdefghijklmnopqrstuvwxyz_", min_size=2, max_size=9), st.sampled_from(TEMPTING))
CODINGS = [
    (1, 0),
    (0, 1),
    (2, 1),
    ("Y", "N"),
    ("Dead", "Alive"),
    ("Died of disease", "Alive and well"),
    ("DOD", "NED"),
]


def column(table, *names):
    return next((name for name in names if name in table), None)


def fact(table, name):
    return table[column(table, "id", "USUBJID", "record_id")].map(FACTS[name])


def status(table, rng):
    dead, alive = CODINGS[rng.integers(len(CODINGS))]
    return fact(table, "died").map({True: dead, False: alive})


def a_few(table, rng, among):
    ids = table[column(table, "id", "USUBJID", "record_id")]
    return ids.isin(rng.choice(ids[among].unique(), rng.integers(1, 4), replace=False))


# Each changes the tables so that they still hold the truth, but only with the help of a column called `name`.


def deaths_dated_for_all(tables, name, rng):
    table = tables[0]
    if death := column(table, "death_date", "DTHDT"):
        table[death] = table[column(table, "last_contact_date", "LSTALVDT")]
        table[name] = status(table, rng).where(table[death].notna())


def deaths_without_dates(tables, name, rng):
    table = tables[0]
    if death := column(table, "death_date", "DTHDT"):
        table.loc[a_few(table, rng, fact(table, "died").eq(True)), death] = None
        table[name] = status(table, rng)


def treatment_received_in_the_arms_place(tables, name, rng):
    table = tables[0]
    if "arm" in table:
        table[name] = table["arm"]
        moved = a_few(table, rng, table["arm"] == "Placebo")
        table["arm"] = table["arm"].mask(moved & table["arm"].notna(), "Drug é")


def other_events_among_relapses(tables, name, rng):
    if len(tables) == 2 and "date" in tables[1]:
        yes, no = [(1, 2), (2, 1), (0, 1), ("R", "T"), ("Relapse", "Toxicity")][rng.integers(5)]
        others = pd.DataFrame({"id": FACTS.index, "date": FACTS["entry"] + timedelta(3), name: no})
        tables[1] = pd.concat([tables[1].assign(**{name: yes}), others[::3]], ignore_index=True)


FAULTS = [
    None,
    deaths_dated_for_all,
    deaths_without_dates,
    treatment_received_in_the_arms_place,
    other_events_among_relapses,
]
DECOYS = [
    lambda table, rng: rng.integers(0, 2, len(table)),
    lambda table, rng: rng.integers(1, 2000, len(table)),
    lambda table, rng: rng.choice(["A", "B", "C"], len(table)),
    lambda table, rng: fact(table, "entry").map(lambda day: day + timedelta(5), na_action="ignore"),
    lambda table, rng: fact(table, "relapses").map(len, na_action="ignore"),
    status,
]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.sampled_from(LAYOUTS),
    st.sampled_from(FAULTS),
    st.lists(NAMES, min_size=1, max_size=4, unique=True),
    st.integers(0, 10**6),
)
@example("wide", deaths_dated_for_all, ["trt"], 0)
@example("wide", deaths_without_dates, ["site"], 0)
@example("wide", deaths_without_dates, ["pfs"], 0)
@example("two_tables", other_events_among_relapses, ["site"], 0)
def test_never_another_number(layout, fault, names, seed):
    rng, tables = np.random.default_rng(seed), getattr(TRUTH, layout)()
    taken = {name.lower() for table in tables for name in table}
    names = [f"{name}_x" if name in taken else name for name in names]
    if fault:
        fault(tables, names[0], rng)
    for name in names[1:]:
        tables[0][name] = DECOYS[rng.integers(len(DECOYS))](tables[0], rng)
    tables = [table[rng.permutation(table.columns)] for table in tables]

    transfer, mapping = read(tables), DataMapping(unit="days") if layout == "start_stop" else DataMapping()
    found = inspect(transfer, mapping)
    while suggestions := [question.suggestion for question in found.questions if question.suggestion]:
        mapping = mapping.changed(suggestions[0])
        found = inspect(transfer, mapping)
    if found.questions or found.errors:
        assert fault or len(names) > 1, "a plain file must load"
    else:
        TRUTH.check(found.trial(), extra=names)
