"""After a recorded look, another choice under [data] needs an amendment. A renamed column does not."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from trialtool import InputError, Plan, analyse, load
from trialtool.blinding.codes import ArmCodes
from trialtool.blinding.presentation import present
from trialtool.cli import main
from trialtool.project import Project, open_project, save_project
from trialtool.project.looks import LookFile, amend_design, record_look, with_looks

SIZE, RANDOM = 120, np.random.default_rng(1)
ENTRY = pd.Timestamp("2020-01-01") + pd.to_timedelta(RANDOM.integers(300, size=SIZE), "D")
DAYS = RANDOM.integers(60, 1200, SIZE)


def dates(share):
    return (ENTRY + pd.to_timedelta(np.ceil(share * DAYS), "D")).strftime("%Y-%m-%d")


def one_in(count, value, otherwise):
    return np.where(np.arange(SIZE) % count == 0, value, otherwise)


SHEET = pd.DataFrame(
    {
        "id": np.arange(SIZE),
        "arm": one_in(2, "Placebo", "Zorbex"),
        "entry_date": dates(0),
        "screened": dates(0),
        "last_contact_date": dates(1),
        "state": one_in(3, "Alive", one_in(7, "Unknown", "Dead")),
        "relapse_1_date": one_in(2, dates(0.5), one_in(3, dates(0.4), "")),
        "central_date": one_in(2, dates(0.3), one_in(3, dates(0.2), "")),
        "itt": one_in(41, "N", "Y"),
        "per_protocol": one_in(11, "N", "Y"),
        "site": RANDOM.choice(["1", "2", "9"], SIZE),
    }
)
KEYS = {
    "entry": "entry_date",
    "status": "state",
    "dead": ["Dead"],
    "alive": ["Alive", "Unknown"],
    "relapses": ["relapse_1_date"],
    "population": "itt",
}
ADSL = pd.DataFrame({"USUBJID": SHEET.id, "TRT01P": SHEET.arm, "RANDDT": dates(0), "ITTFL": SHEET.itt})
ADTTE = pd.concat(
    pd.DataFrame({"USUBJID": SHEET.id, "PARAMCD": code, "ADT": dates(share), "CNSR": one_in(3, 1, 0)})
    for code, share in {"OS": 1, "PFS": 0.5, "PFSINV": 0.4}.items()
)


def plan_at(cutoff, keys, pfs=True):
    monitoring = {"target_deaths": 90, "forecast_draws": 100} | (
        {"pfs": {"target_events": 110}} if pfs else {}
    )
    values = {"control": "Placebo", "cutoff": cutoff, "strata": ["site"] if "status" in keys else []}
    return Plan.from_dict(values | {"data": keys, "imputation": {"methods": []}, "monitoring": monitoring})


def run(data, keys, looks=(), cutoff="2022-06-30", pfs=True):
    plan = plan_at(cutoff, keys, pfs)
    return analyse(load(data, mapping=plan.data), with_looks(plan, looks))


def first_look(data, keys, pfs=True):
    return record_look((), run(data, keys, cutoff="2021-06-30", pfs=pfs))


@pytest.fixture(scope="module")
def looks():
    return first_look(SHEET, KEYS)


@pytest.mark.parametrize(
    "change",
    [
        {"population": "per_protocol"},
        {"population": ""},
        {"included": ["N"], "excluded": ["Y"]},
        {"entry": "screened"},
        {"dead": ["Dead", "Unknown"], "alive": ["Alive"]},
        {"relapses": ["central_date"]},
        {"relapses": ["relapse_1_date", "central_date"]},
        {"missing": ["site=9"]},
    ],
)
def test_another_choice_is_refused_until_it_is_amended(looks, change):
    data, named = SHEET, f"data.{next(iter(change))} from"
    if "included" in change:
        data = SHEET.assign(itt=one_in(11, "Y", "N"))
    with pytest.raises(InputError, match=named):
        run(data, KEYS | change, looks)
    plan = plan_at("2022-06-30", KEYS | change)
    for trial in (load(data, mapping=plan.data), None):
        result = run(data, KEYS | change, amend_design(looks, plan, "Charter 2", trial))
        [amendment] = result.monitoring.amendments
        assert named in amendment.change


def test_renamed_columns_and_new_ones_need_none_and_the_next_look_holds_the_new_names(looks):
    names = {"itt": "FULLSET", "state": "vital", "entry_date": "RANDDT", "relapse_1_date": "prog_1_date"}
    data = SHEET.rename(columns=names).assign(prog_2_date=one_in(4, dates(0.8), ""), age=DAYS % 50)
    keys = KEYS | {"population": "FULLSET", "status": "vital", "entry": "RANDDT", "relapses": ["prog_1_date"]}
    keys |= {"alive": ["Alive", "Unknown", "Moved"], "missing": ["age=7"]}
    both = record_look(looks, run(data, keys, looks))
    assert len(both) == 2
    run(SHEET, KEYS, both, "2021-06-30")
    with pytest.raises(InputError, match=r"data\.population from FULLSET to per_protocol"):
        run(data, keys | {"population": "per_protocol"}, both, "2022-12-31")


def test_a_flag_that_was_passed_over_is_no_new_name_for_one_that_has_gone(looks):
    with pytest.raises(InputError, match=r"data\.population"):
        run(SHEET.drop(columns="itt"), KEYS | {"population": "per_protocol"}, looks)


def test_a_sheet_may_be_named_for_the_first_time_but_not_exchanged(tmp_path):
    SHEET.to_excel(tmp_path / "first.xlsx", sheet_name="All", index=False)
    with pd.ExcelWriter(tmp_path / "second.xlsx") as book:
        for name, rows in (("All", SHEET), ("Evaluable", SHEET[10:])):
            rows.to_excel(book, sheet_name=name, index=False)
    looks = first_look(tmp_path / "first.xlsx", KEYS)
    run(tmp_path / "second.xlsx", KEYS | {"sheet": "All", "relapse_sheet": ""}, looks)
    with pytest.raises(InputError, match=r"data\.sheet from All to Evaluable"):
        run(tmp_path / "second.xlsx", KEYS | {"sheet": "Evaluable", "relapse_sheet": ""}, looks)


def test_the_pfs_parameter_is_fixed_only_where_it_is_tested():
    data, before, after = [ADSL, ADTTE], {"relapse_parameters": ["PFS"]}, {"relapse_parameters": ["PFSINV"]}
    with pytest.raises(InputError, match=r"data\.relapse_parameters from PFS to PFSINV"):
        run(data, after, first_look(data, before))
    assert not run(data, after, first_look(data, before, pfs=False), pfs=False).monitoring.amendments


def test_a_result_made_without_the_looks_cannot_slip_a_change_in(looks):
    with pytest.raises(InputError, match="not made under the recorded design"):
        record_look(looks, run(SHEET, KEYS | {"population": "per_protocol"}))


def test_a_coded_reader_gets_no_arm_s_name_from_a_column_s(looks):
    data, keys = SHEET.assign(zorbex_set=SHEET.per_protocol), KEYS | {"population": "zorbex_set"}
    result = run(data, keys, amend_design(looks, plan_at("2022-06-30", keys), "Charter 2"))
    shown = present(result, ArmCodes(codes={"Placebo": "A", "Zorbex": "B"})).result.monitoring
    assert shown.data is None and "from itt to [arm]_set" in shown.amendments[0].change


def test_the_choices_last_through_a_project_and_a_file_of_looks(looks, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    plan = plan_at("2022-06-30", KEYS | {"population": "per_protocol"})
    save_project(Project(load(SHEET, mapping=plan.data), plan, looks=looks), "trial.trialtool")
    assert main(["analyse", "trial.trialtool"]) == 2
    assert open_project("trial.trialtool").looks == looks
    SHEET.to_csv("data.csv", index=False)
    Path("plan.toml").write_text(plan.to_toml())
    Path("looks.toml").write_text(LookFile(looks=looks).to_toml())
    line = ["analyse", "data.csv", "--plan", "plan.toml", "--looks", "looks.toml"]
    assert main(line) == 2 and capsys.readouterr().err.count("from itt to per_protocol") == 2
    assert main([*line, "--amend", "Charter 2"]) == main(line) == 0
    assert "from itt to per_protocol" in capsys.readouterr().out
