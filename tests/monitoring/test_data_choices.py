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
from trialtool.settings.data_choices import DataChoices
from trialtool.settings.record import RecordedLook, changes_since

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


def changes(before, after, design=None):
    """Each is a transfer and its keys."""
    design = {"monitoring.pfs.target_events": 110} if design is None else design
    then, now = (load(data, mapping=keys).choices for data, keys in (before, after))
    look = {"control": "Placebo", "comparisons": [{"arm": "Zorbex", "deaths": 9}], "design": design}
    return changes_since([RecordedLook.from_dict(look | {"data": then})], design, now)


PFS = {"relapse_parameters": ["PFS"]}


def test_a_standard_flag_that_first_leaves_a_row_out_needs_none():
    idle = [ADSL, ADTTE.assign(ANL01FL="Y")]
    at_work = [ADSL, pd.concat([idle[1], idle[1][:1].assign(ANL01FL="")])]
    assert load(at_work, mapping=PFS).choices.chosen["analysis_flag"] == ("ANL01FL",)
    assert not changes((idle, PFS), (at_work, PFS)) and not changes((at_work, PFS), (idle, PFS))
    assert changes(([ADSL, ADTTE], PFS), (at_work, PFS)) == ["data.analysis_flag from none to ANL01FL"]


def test_nor_does_an_itt_flag_of_adtte_but_another_population_does():
    adsl = ADSL.drop(columns="ITTFL")
    idle = [adsl.assign(PPROTFL="Y"), ADTTE.assign(ITTFL="Y")]
    later = [adsl.assign(PPROTFL="Y"), ADTTE.assign(ITTFL=SHEET.itt)]
    assert len(load(later, mapping=PFS).ids) == SIZE - 3
    assert not changes((idle, PFS), (later, PFS))
    assert changes((idle, PFS), (idle, PFS | {"population": "PPROTFL"})) == [
        "data.population from none to PPROTFL"
    ]


def test_a_second_reader_of_the_scans_cannot_take_the_place_of_the_only_one():
    readers = ADTTE.PARAMCD.map({"OS": "LOCAL", "PFS": "CENTRAL", "PFSINV": "LOCAL"}).to_numpy()
    both = ADTTE.assign(PARQUAL=readers).replace("PFSINV", "PFS")
    first = [ADSL, both[ADTTE.PARAMCD != "PFSINV"]], PFS
    assert not changes(first, ([ADSL, both], PFS | {"qualifier": "CENTRAL"}))
    assert changes(first, ([ADSL, both], PFS | {"qualifier": "LOCAL"})) == [
        "data.qualifier from CENTRAL to LOCAL"
    ]


def test_the_table_that_holds_the_deaths_is_fixed_though_pfs_is_not_tested(tmp_path):
    for name, table in {"adsl": ADSL, "adtte": ADTTE, "adtte2": ADTTE.assign(CNSR=0)}.items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    files = sorted(tmp_path.iterdir())
    before, after = ((files, PFS | {"relapse_sheet": name}) for name in ("adtte.csv", "adtte2.csv"))
    assert changes(before, after, {}) == ["data.relapse_sheet from adtte.csv to adtte2.csv"]


def test_a_code_for_a_blank_cannot_move_between_strata():
    data = SHEET.assign(site=one_in(2, "North", "X"), stage=one_in(5, "Early", "X"))
    before, after = ((data, KEYS | {"missing": [f"{name}=X"]}) for name in ("site", "stage"))
    assert changes(before, after, {"strata": ("site", "stage")}) == ["data.missing from site=X to stage=X"]


def test_a_coded_reader_is_not_told_the_drug_where_the_arm_s_name_is_longer():
    data = SHEET.replace("Zorbex", "Zorbex 20 mg").assign(ZORBEXFL=SHEET.per_protocol)
    keys = KEYS | {"population": "ZORBEXFL"}
    amended = amend_design(first_look(data, KEYS), plan_at("2022-06-30", keys), "Zorbex was mislabelled.")
    shown = present(run(data, keys, amended), ArmCodes(codes={"Placebo": "A", "Zorbex 20 mg": "B"}))
    [amendment] = shown.result.monitoring.amendments
    assert amendment.change == "The design was changed: data.population from itt to [arm]."
    assert amendment.reason == "[arm] was mislabelled."


def test_relapses_are_fixed_where_the_formal_test_uses_them():
    before, after = (SHEET, KEYS), (SHEET, KEYS | {"relapses": ["central_date"]})
    assert changes(before, after, {"test.relapses": True}) == [
        "data.relapses from relapse_1_date to central_date"
    ]
    assert not changes(before, after, {"test.relapses": False})


def test_a_rule_may_be_given_for_the_first_time_but_not_changed():
    data = SHEET.assign(entry_date=["2020-01", *SHEET.entry_date[1:]])
    first, middle = ((data, KEYS | {"partial_dates": rule}) for rule in ("first", "middle"))
    assert not changes((SHEET, KEYS), first)
    assert changes(first, middle) == ["data.partial_dates from first to middle"]


def test_the_next_of_a_series_needs_none():
    def change(role, before, after):
        then = DataChoices.of({role: before}, columns=[*before, *after])
        return then.changes_to(then.with_keys({role: after}), (), uses_relapses=True)

    for role in ("relapses", "relapse_parameters"):
        assert not change(role, ["REL1"], ["REL1", "REL2"])
        assert change(role, ["REL1", "REL2"], ["REL1"]) == change(role, ["REL1"], ["REL1", "DFS"]) == [role]
