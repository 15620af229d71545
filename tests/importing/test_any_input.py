"""Whatever a file holds, it loads as a sound trial or is refused with a message."""

from typing import get_args

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

import trialtool
from trialtool.importing.files.reading import read
from trialtool.importing.loading import inspect
from trialtool.importing.roles.menus import menus
from trialtool.settings.data import DataMapping, Layout

LAYOUTS = ["wide", "status", "two_tables", "start_stop", "durations", "adam", "redcap"]
CELLS = st.sampled_from(
    [
        *(
            "",
            "NA",
            "0",
            "1",
            "2",
            "-3",
            "1,5",
            "1e999",
            "45000",
            "P001",
            "Placebo",
            "Dead",
            "OS",
            "PFS",
            "Y",
        ),
        *("2017-05-06", "2030-01-01", "1999-01-01", "03/04/2018", "2019-03", "#REF!", '"', "relapse", "é\n"),
    ]
) | st.text(max_size=4)
NAMES = st.sampled_from(
    [
        *(
            "",
            "id",
            "arm",
            "entry_date",
            "last_contact_date",
            "death_date",
            "status",
            "time",
            "start",
            "stop",
        ),
        *(
            "event",
            "date",
            "relapse_1_date",
            "relapse",
            "pfs_days",
            "ITTFL",
            "PARAMCD",
            "CNSR",
            "ADT",
            "AVAL",
        ),
        *("redcap_repeat_instrument", "record_id", "site", "relapse_end_date", "STARTDT", "x"),
    ]
)


def loads_soundly_or_is_refused(files, mapping=None):
    try:
        found = inspect(read(files), mapping)
        menus(found, named=False)
        for sheet in found.tables.values():
            found.mask.visible_columns(sheet)
        assert bool(found.errors) == any(problem.blocks for problem in found.unblinded_problems)
        trial = found.trial()
    except trialtool.InputError as error:
        assert error.__cause__ is None, "a library's error must not stand in for a cause"
        assert len(str(error).split()) > 5
        return
    assert len(set(trial.ids)) == len(trial.ids) > 0
    assert (trial.follow_up > 0).all()
    assert ((trial.relapse_day > 0) & (trial.relapse_day <= trial.follow_up[trial.relapse_patient])).all()
    assert trial.arm is None or not np.isnan(trial.arm.values).any()


@settings(max_examples=100)
@given(st.lists(NAMES, max_size=8), st.lists(st.lists(CELLS, max_size=8), max_size=4))
def test_any_text_loads_or_is_refused(tmp_path_factory, header, rows):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text("\n".join(",".join(row) for row in [header, *rows]), encoding="utf-8")
    loads_soundly_or_is_refused([path])


@settings(max_examples=150)
@given(st.data())
def test_any_damaged_trial_loads_or_is_refused(truth, data):
    layout = data.draw(st.sampled_from(LAYOUTS))
    tables = [table.astype(object) for table in getattr(type(truth)(6), layout)()]
    for _ in range(data.draw(st.integers(1, 3))):
        table = data.draw(st.sampled_from(tables))
        column = data.draw(st.integers(0, table.shape[1] - 1))
        damage = data.draw(st.sampled_from(["cell", "cell", "column", "name"]))
        if damage == "name":
            table.columns = pd.Index(
                [*table.columns[:column], data.draw(NAMES), *table.columns[column + 1 :]]
            )
        else:
            rows = slice(None) if damage == "column" else data.draw(st.integers(0, len(table) - 1))
            table.iloc[rows, column] = data.draw(CELLS)
    loads_soundly_or_is_refused(tables)


@settings(max_examples=100)
@given(st.data())
def test_any_choices_from_the_menus_load_or_are_refused(truth, data):
    layout = data.draw(st.sampled_from(LAYOUTS))
    tables, keys = getattr(type(truth)(6), layout)(), {}
    for _ in range(data.draw(st.integers(1, 4))):
        offered = menus(inspect(read(tables), DataMapping.from_dict(keys)), named=True)
        key = data.draw(st.sampled_from(["layout", *offered]))
        choices = get_args(Layout) if key == "layout" else ["", *offered[key]]
        keys[key] = data.draw(st.sampled_from(choices)) or ([] if key.endswith("ses") else "")
    loads_soundly_or_is_refused(tables, DataMapping.from_dict(keys))
