"""A verdict never changes in silence: the recorded design, amendments, and what stands from look to look."""

import json
import math
import re
import shutil
from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np
import pytest
from openpyxl import load_workbook
from scipy.special import ndtr, ndtri

from trialtool import InputError, Plan, analyse, load
from trialtool.blinding.advice import coding_advice
from trialtool.blinding.codes import ArmCodes
from trialtool.blinding.pooled import blinded
from trialtool.blinding.presentation import present
from trialtool.cli import main
from trialtool.project import Project, open_project, save_project
from trialtool.project.looks import (
    LookFile,
    amend_design,
    record_look,
    redate_look,
    rename_arm,
    with_looks,
    withdraw_look,
)
from trialtool.report.books import write_closed
from trialtool.report.catalogue import SECTIONS
from trialtool.report.render.text import section_text
from trialtool.simulation.generator import CONTROL, date_after, simulate_trial
from trialtool.simulation.scenarios import scenario
from trialtool.trial.trial import Covariate

STORED = Path(__file__).parents[1] / "stored" / "format-1"
TRIAL = simulate_trial(scenario("thesis 2", patients=400, relapses="first"), 3)
STRONG = simulate_trial(
    scenario("cancer benefit", patients=600, relapse_hr=0.4, death_hr=0.45, relapses="first"), 1
)


def plan_at(year, **monitoring):
    settings = {"target_deaths": 200, "forecast_draws": 100} | monitoring
    values = {"control": CONTROL, "cutoff": date_after(year), "imputation": {"methods": []}}
    return Plan.from_dict(values | {"monitoring": settings})


def run(plan, looks=(), trial=TRIAL):
    return analyse(trial, with_looks(plan, looks))


def found(result):
    return result.to_dict()["comparisons"][0]["monitoring"]


def text(result, section="monitoring", codes=None):
    return " ".join(section_text(SECTIONS[section].build(present(result, codes))).split())


def with_arms(*names, trial=TRIAL):
    return replace(trial, arm=replace(trial.arm, levels=names))


@pytest.fixture(scope="module")
def two_looks():
    first = record_look((), run(plan_at(4)))
    return record_look(first, run(plan_at(5), first))


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("monitoring.spending", "pocock"),
        ("monitoring.alpha", 0.1),
        ("monitoring.target_deaths", 130),
        ("monitoring.no_efficacy_looks", [3]),
        ("monitoring.noninferiority_margin", 1.3),
        ("monitoring.pfs.target_events", 380),
        ("adjust", ["x"]),
    ],
)
def test_a_change_of_design_is_refused_until_amended_and_is_then_listed(two_looks, key, value):
    plan = plan_at(6).changed({key: value})
    with pytest.raises(InputError, match=f"design has changed.*{key} from"):
        run(plan, two_looks)
    result = run(plan, amend_design(two_looks, plan, "Protocol version 3"))
    assert f"{key} from" in text(result) and "Protocol version 3" in text(result)
    assert "amended" in text(result, "summary")
    recorded = [look.comparisons[0].efficacy_boundary for look in two_looks]
    assert [
        look["own_boundary"] or look["efficacy_boundary"] for look in found(result)["looks"][:2]
    ] == recorded
    assert "Protocol version 3" not in text(analyse(*blinded(TRIAL, result.plan)), "audit")


def test_what_decides_no_verdict_needs_no_amendment(two_looks):
    plan = plan_at(6, alpha=0.025, spending="obrien-fleming", design_hazard_ratio=0.7, later_looks=[190])
    assert not run(
        plan.changed({"seed": 5, "monitoring.target_patients": 500}), two_looks
    ).monitoring.amendments
    with pytest.raises(InputError, match="nothing to amend"):
        amend_design(two_looks, plan, "None")
    with pytest.raises(InputError, match="needs a reason"):
        withdraw_look(two_looks, " ")


def test_to_end_well_short_of_the_target_needs_an_amendment(two_looks):
    early = plan_at(6, final=True)
    with pytest.raises(InputError, match="would end the trial at"):
        run(early, two_looks)
    looks = amend_design(two_looks, early, "The funding ended")
    result = run(early, looks)
    assert found(result)["alpha_spent"] == pytest.approx(0.025) and "declared final" in text(result)
    assert found(run(plan_at(7), record_look(looks, result)))["deciding_look"] == 3

    target = found(result)["deaths"] + 5  # an ordinary under-run
    looks = record_look((), run(plan_at(4, target_deaths=target)))
    assert found(run(plan_at(6, target_deaths=target, final=True), looks))["final"]


def test_a_result_made_without_the_record_cannot_be_recorded_under_another_design(two_looks):
    with pytest.raises(InputError, match="not made under the recorded design"):
        record_look(two_looks, run(plan_at(6, spending="pocock")))


def test_a_withdrawn_look_stays_in_the_record_and_can_be_made_again(two_looks, tmp_path):
    looks = withdraw_look(two_looks, "Wrong transfer")
    result = run(plan_at(5), looks)
    assert found(result)["looks"] == found(run(plan_at(5), two_looks[:1]))["looks"]
    again = record_look(looks, result)
    save_project(Project(TRIAL, plan_at(6), looks=again), tmp_path / "a.trialtool")
    later = run(plan_at(6), open_project(tmp_path / "a.trialtool").looks)
    assert found(later)["looks"] == found(run(plan_at(6), two_looks))["looks"]
    assert "withdrawn" in text(later) and "Wrong transfer" in text(later)
    with pytest.raises(InputError, match="design has changed"):
        run(plan_at(6, spending="pocock"), withdraw_look(looks, "Both"))


def test_a_look_under_a_mistyped_later_date_is_not_dropped(two_looks):
    mistyped = (two_looks[0].changed({"cutoff": date_after(9)}),)
    with pytest.raises(InputError, match="One of the dates is wrong"):
        run(plan_at(5), mistyped)
    result = run(plan_at(5), redate_look(mistyped, date_after(4), "A typing error"))
    assert found(result)["efficacy_boundary"] == two_looks[1].comparisons[0].efficacy_boundary
    assert f"corrected from {date_after(9)} to {date_after(4)}" in text(result)
    assert "not a formal look" in text(run(plan_at(4.5), two_looks))


def test_a_respelt_arm_keeps_its_looks_and_a_renamed_one_needs_an_amendment():
    looks = record_look((), run(plan_at(4), trial=with_arms(CONTROL, "Lev+5FU")))
    expected = found(run(plan_at(5), looks, with_arms(CONTROL, "Lev+5FU")))["looks"]
    assert found(run(plan_at(5), looks, with_arms(CONTROL, "Lev + 5FU")))["looks"] == expected
    assert ArmCodes(codes={"Lev+5FU": "A"}).covering(["Lev + 5FU"]).codes == {"Lev+5FU": "A"}
    renamed = with_arms(CONTROL, "Combination")
    with pytest.raises(InputError, match="--rename"):
        run(plan_at(5), looks, renamed)
    result = run(
        plan_at(5), rename_arm(looks, "Lev+5FU", "Combination", "Lev + 5FU is now Combination"), renamed
    )
    assert found(result)["looks"] == expected
    assert "[arm] is now [arm]" in text(result, codes=ArmCodes().covering(renamed.arms))


def test_an_arm_left_out_is_asked_about_and_a_dropped_one_keeps_its_history():
    trial = replace(TRIAL, arm=Covariate(np.arange(400.0) % 3, (CONTROL, "Low", "High")))
    low_only = plan_at(5).changed({"arms": ["Low"]})
    with pytest.raises(InputError, match="take a share of alpha"):
        run(low_only, trial=trial)
    assert found(run(low_only.changed({"monitoring.comparisons": 2}), trial=trial))["alpha"] == 0.0125
    looks = record_look((), run(plan_at(4), trial=trial))
    high = next(each for each in looks[0].comparisons if each.arm == "High")
    result = run(low_only, looks, trial)
    assert "no longer analysed: High" in text(result) and f"{high.z:.3f}" in text(result)
    coded = text(result, codes=ArmCodes(codes={CONTROL: "A", "Low": "B", "High": "C"}))
    assert "no longer analysed: Arm C" in coded and "High" not in coded
    assert ["hide the control" in each for each in coding_advice(result)] == [True]


def test_a_crossing_stands_in_later_runs_and_leaves_no_chance_of_success():
    final = run(plan_at(6, target_deaths=80), trial=STRONG)
    later = run(plan_at(7, target_deaths=80), record_look((), final), STRONG)
    assert found(final)["verdict"] == found(later)["verdict"] == "efficacy"
    assert found(later)["after_stopping"] == found(final)["after_stopping"]
    summary = text(later, "summary")
    assert f"Efficacy boundary crossed at the final analysis, on {date_after(6)}" in summary
    assert "not cross" not in summary
    interim = run(plan_at(6, spending="pocock"), trial=STRONG)
    assert found(interim)["verdict"] == "efficacy" and "worth going on" not in text(interim, "summary")
    assert "worth going on" in text(run(plan_at(4)), "summary")


def test_a_futility_crossing_quotes_the_futility_boundary():
    harmful = simulate_trial(scenario("thesis 2", patients=400, death_hr=3, relapses="first"))
    result = run(plan_at(4, futility_power=0.2), trial=harmful)
    assert f"futility is a z of {found(result)['futility_boundary']:.2f} or less" in text(result, "summary")
    assert SECTIONS["summary"].build(present(result)).alerts == (
        "Futility boundary crossed: Treated against Control.",
    )


def test_non_inferiority_is_wald_s_test_against_the_margin():
    result = run(plan_at(6, noninferiority_margin=1.3, forecast_draws=1000))
    observed, monitoring = result.to_dict()["comparisons"][0]["observed"], found(result)
    assert monitoring["z"] == pytest.approx((math.log(1.3) - observed["log_hr"]) / observed["se"])
    assert (monitoring["repeated_interval"][1] < 1.3) == (monitoring["verdict"] == "efficacy")
    assert monitoring["predictive_probability"] > found(run(plan_at(6)))["predictive_probability"]
    assert monitoring["predictive_probability"] == pytest.approx(
        monitoring["conditional_power"]["averaged"], abs=0.15
    )


def test_pfs_has_its_own_looks_and_forecast_and_passes_its_alpha_on(tmp_path):
    charter = {
        "later_looks": [90],
        "target_patients": 600,
        "pfs": {"target_events": 300, "spending": "pocock", "later_looks": [200]},
    }
    first = run(plan_at(4, **charter), trial=STRONG)
    pfs = first.to_dict()["comparisons"][0]["pfs"]
    monitoring, fraction = pfs["monitoring"], pfs["events"] / 300
    assert monitoring["z"] ** 2 == pytest.approx(pfs["observed"]["logrank_chi2"])
    assert monitoring["nominal_p"] == pytest.approx(0.025 * math.log(1 + (math.e - 1) * fraction))
    assert monitoring["verdict"] == "efficacy" and found(first)["alpha"] == 0.025
    spent = 2 * ndtr(ndtri(0.0125) / math.sqrt(found(first)["information_fraction"]))
    assert found(first)["nominal_p"] == pytest.approx(spent)

    # The dates on which the simulated trial really reached each count.
    for endpoint, each in (("pfs", monitoring), ("os", found(first))):
        whole = run(plan_at(4).changed({"cutoff": None, "monitoring": None}), trial=STRONG)
        events = whole.endpoints[endpoint].endpoint
        days = np.sort((whole.cohort.entry + np.round(events.time * 365.25 - 1).astype(int))[events.event])
        dates = each["next_look"]["date"]
        assert dates["5%"] < str(days[each["next_look"]["events"] - 1]) < dates["95%"]
        assert dates["50%"] < each["target_date"]["50%"]

    (tmp_path / "looks.toml").write_text(LookFile(looks=record_look((), first)).to_toml())
    later = run(plan_at(6, **charter), LookFile.read(tmp_path / "looks.toml").looks, STRONG)
    recorded = later.to_dict()["comparisons"][0]["pfs"]["monitoring"]["looks"][0]
    assert recorded["status"] == "recorded" and found(later)["alpha_passed"]
    for key in ("events", "z", "log_hr", "efficacy_boundary", "verdict"):
        assert recorded[key] == monitoring[key]
    save_project(Project(STRONG, later.plan, later), tmp_path / "a.trialtool")
    assert open_project(tmp_path / "a.trialtool").result.to_dict() == later.to_dict()
    pooled = analyse(*blinded(STRONG, first.plan)).to_dict()["pfs"]["monitoring"]
    assert pooled["events"] == pfs["events"] and pooled["next_look"]["events"] == 200 and "z" not in pooled


@pytest.mark.parametrize(
    "change",
    [
        {"spending": "pocock"},
        {"alpha": 0.05},
        {"target_deaths": 110},
        {"harm_alpha": None},
        {"comparisons": 3},
    ],
)
def test_the_boundaries_of_the_first_release_s_looks_show_a_change_of_design(change):
    plan, looks = Plan.read(STORED / "plan.toml"), LookFile.read(STORED / "looks.toml").looks
    trial = load(STORED / "simulated-three-arms.csv", mapping=plan.data)
    with pytest.raises(InputError, match="design has changed"):
        run(plan.changed({f"monitoring.{key}": value for key, value in change.items()}), looks, trial)


def test_a_typed_boundary_that_the_plan_does_not_give_brings_a_warning():
    def disagrees(boundary):
        entry = {"arm": "Treated", "deaths": 56, "efficacy_boundary": boundary}
        return run(
            plan_at(5, looks=[{"control": CONTROL, "comparisons": [entry]}])
        ).monitoring.boundaries_disagree

    assert not disagrees(4.08) and disagrees(3.0)


def test_the_command_line_amends_the_first_release_s_looks(tmp_path, monkeypatch, capsys):
    for name in ("simulated-three-arms.csv", "looks.toml"):
        shutil.copy(STORED / name, tmp_path)
    monkeypatch.chdir(tmp_path)
    plan = Plan.read(STORED / "plan.toml").changed(
        {"imputation": {"methods": []}, "monitoring.spending": "pocock"}
    )
    Path("plan.toml").write_text(plan.to_toml())
    line = [
        "analyse",
        "simulated-three-arms.csv",
        "--plan",
        "plan.toml",
        "--looks",
        "looks.toml",
        "--json",
        "-",
    ]
    before = Path("looks.toml").read_text()
    assert main(line) == main([*line, "--withdraw"]) == 2
    assert Path("looks.toml").read_text() == before and "--amend" in capsys.readouterr().err
    assert main([*line, "--amend", "New charter", "--record"]) == 0
    capsys.readouterr()
    assert main([*line, "--amend", "A dry run", "--withdraw"]) == 0
    amendments = json.loads(capsys.readouterr().out)["amendments"]
    assert [(each["reason"], each["made"]) for each in amendments] == [
        ("New charter", str(date.today())),
        ("A dry run", str(date.today())),
    ]
    assert [look.withdrawn for look in LookFile.read("looks.toml").looks] == [False, False, True]


def test_the_first_release_s_colon_looks_go_on_with_the_same_boundaries(shared_data):
    stored = shared_data.parent / "stored"
    plan = Plan.read(stored / "plan.toml").changed({"cutoff": "1989-10-01", "imputation.methods": []})
    result = run(plan, LookFile.read(stored / "looks.toml").looks, load(shared_data / "colon.csv"))
    assert found(result)["efficacy_boundary"] == pytest.approx(2.256427, abs=1e-6)
    project = open_project(stored / "three-looks.trialtool")
    again = run(project.plan.changed({"imputation.methods": []}), project.looks, project.trial)
    bounds = [round(look["efficacy_boundary"], 4) for look in found(again)["looks"]]
    assert bounds[:3] == [4.7405, 3.0707, 2.6544]


@pytest.fixture(scope="module")
def first_release():
    plan = Plan.read(STORED / "plan.toml").changed({"imputation": {"methods": []}})
    trial = load(STORED / "simulated-three-arms.csv", mapping=plan.data)
    return plan, LookFile.read(STORED / "looks.toml").looks, trial


@pytest.mark.parametrize("key", ["strata", "adjust"])
def test_the_first_release_s_looks_show_a_change_of_model(first_release, key):
    plan, looks, trial = first_release
    assert not run(plan, looks, trial).monitoring.previous_differs
    changed = plan.changed({key: None})
    result = run(changed, looks, trial)
    assert "the strata or adjustment have changed" in text(result, "summary")
    assert run(changed, record_look(looks, result), trial).monitoring.previous_differs
    assert not run(changed, amend_design(looks, changed, "Sparse"), trial).monitoring.previous_differs


def test_the_first_release_s_looks_refuse_an_early_final(first_release):
    plan, looks, trial = first_release
    early = plan.changed({"monitoring.final": True, "cutoff": "2022-09-30"})
    with pytest.raises(InputError, match="would end the trial at"):
        run(early, looks, trial)
    assert found(run(early, amend_design(looks, early, "The funding ended"), trial))["final"]


def test_a_sweep_is_in_the_record(two_looks):
    with pytest.raises(InputError, match="survival_sweep from its default to none"):
        run(plan_at(6).changed({"survival_sweep": "none"}), two_looks)
    swept = plan_at(6).changed({"survival_sweep": date_after(6)})
    looks = record_look(two_looks, run(swept, two_looks))
    assert looks[-1].survival_sweep == date_after(6)
    assert "sweep, and the look before did not" in text(run(swept, looks), "summary")
    assert "sweep, and this look does not" in text(run(plan_at(7), looks), "summary")
    again = run(plan_at(7).changed({"survival_sweep": date_after(7)}), looks)
    assert again.monitoring.sweep_change is None


def test_a_recorded_look_keeps_its_harm_threshold_as_the_arms_fill():
    late = TRIAL.entry > np.datetime64(date_after(2))
    trial = replace(TRIAL, arm=replace(TRIAL.arm, values=np.where(late, 1.0, TRIAL.arm.values)))
    margin = {"margin": 1.3, "plausible": 0.8}
    first = run(plan_at(2, harm_margin=margin), trial=trial)
    later = run(plan_at(5, harm_margin=margin), record_look((), first), trial)
    assert late.sum() > 100
    assert found(later)["harm_margin"]["looks"][0] == found(first)["harm_margin"]["looks"][0]


def test_fixed_boundaries_that_spend_far_more_than_their_alpha_are_refused():
    fixed = {"spending": "fixed", "fixed_z": [3, 1.96]}  # they spend 0.0255
    assert "spend a one-sided alpha of 0.025" in text(run(plan_at(5, **fixed)))
    for sharing in ({"comparisons": 2}, {"pfs": {"target_events": 380, "share": 0.2}}):
        with pytest.raises(InputError, match=r"but have only 0\.0(125|2),"):
            run(plan_at(5, **fixed, **sharing))
    assert found(run(plan_at(5, **fixed, comparisons=2, alpha=0.05)))["efficacy_boundary"] == 3


def test_a_workbook_puts_a_crossing_above_all_else(tmp_path):
    result = run(plan_at(6, spending="pocock"), trial=STRONG)
    write_closed(tmp_path / "closed.xlsx", STRONG, result, None)
    book = load_workbook(tmp_path / "closed.xlsx")
    for title in ("Summary", "Monitoring"):
        first, second, third = [cell for [cell] in book[title].iter_rows(max_col=1) if cell.value][1:4]
        assert (first.value, second.value) == (title, "Efficacy boundary crossed: Treated against Control.")
        assert second.font.bold and second.fill.fgColor != third.fill.fgColor


def test_the_fixed_sample_p_is_not_called_the_formal_test(two_looks):
    summary = text(run(plan_at(6), two_looks), "summary")
    assert re.search(r"p [=<] [\d.]+, with no allowance for interim looks", summary)
    assert "formal" not in summary


def test_a_coded_report_says_which_limit_shows_non_inferiority_and_what_its_p_tests():
    result = run(plan_at(6, noninferiority_margin=1.3, target_deaths=80), trial=STRONG)
    coded = text(result, codes=ArmCodes(codes={CONTROL: "B", "Treated": "A"}))
    assert "Arm B is non-inferior where the upper limit is below 1.3." in coded
    assert "Arm A is non-inferior where the lower limit is above 0.769." in coded
    assert "It tests the margin" in coded and "against the margin)" in text(result, "summary")
