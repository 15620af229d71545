from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trialtool import Plan, analyse
from trialtool.blinding.codes import ArmCodes
from trialtool.blinding.presentation import redacted
from trialtool.report.catalogue import TITLES, View
from trialtool.report.content import Chart, Table
from trialtool.simulation.generator import date_after, simulate_trial
from trialtool.simulation.scenarios import scenario
from trialtool.trial.trial import Covariate

TRIAL = simulate_trial(scenario("cancer benefit", patients=600, relapse_hr=0.4, death_hr=0.6), 1)
CODES = ArmCodes(codes={"Treated": "A", "Control": "B"})


def run(trial=TRIAL, control="Control", **changes):
    model = {"covariates": ["x"], "baseline": "weibull", "relapse_effect_by_arm": True}
    values = {"control": control, "cutoff": date_after(6), "model": model, "imputation": {"methods": []}}
    return analyse(trial, Plan.from_dict(values | changes))


def contents(section):
    """Every word and number of a section, in order."""
    found = [section.lead, *section.warnings, *section.notes]
    for block in section.blocks:
        found += [block.title, block.note]
        if isinstance(block, Table):
            found += [column.title for column in block.columns] + [cell for row in block.rows for cell in row]
        elif isinstance(block, Chart):
            found += [part for s in (*block.series, *block.at_risk) for part in (s.label, s.colour, *s.y)]
        else:
            found += [part for row in block.rows for part in vars(row).values()]
    return found


def assert_same_report(first, second):
    for title in set(TITLES) - {"Audit"}:
        for one, other in zip(contents(first.section(title)), contents(second.section(title)), strict=True):
            assert one == (pytest.approx(other, rel=1e-3, abs=1e-5) if isinstance(other, float) else other)


def test_a_coded_report_is_the_same_whichever_arm_is_the_control():
    assert_same_report(View(run(), CODES), View(run(control="Treated"), CODES))


def test_with_three_arms_the_order_of_the_names_does_not_show():
    arm = np.where(TRIAL.arm.values == 0, 0, 1 + np.arange(600) % 2).astype(float)
    views = [
        View(
            run(replace(TRIAL, arm=Covariate(arm, names)), monitoring={"target_deaths": 50}),
            ArmCodes(codes=dict(zip(names, "BCA", strict=True))),
        )
        for names in [("Control", "x", "y"), ("Control", "y", "x")]
    ]
    assert_same_report(*views)
    assert "Arm B, which shows that it is the control" in " ".join(views[0].section("Summary").warnings)


def test_imputed_results_follow_their_arm():
    result = run(imputation={"m": 20, "tipping_point": "arm"})
    view = View(result, CODES).result
    named, coded = result.to_dict()["comparisons"][0], view.to_dict()["comparisons"][0]
    for pick in (lambda each: each["log_hr"], lambda each: each["rmst"]["difference"]):
        assert pick(coded["imputed"]["parametric"]) == -pick(named["imputed"]["parametric"])
    before, after = result.imputations[0], view.imputations[0]
    assert (after.curves, after.rmst) == (before.curves[::-1], before.rmst[::-1])
    assert after.imputed_deaths.tolist() == before.imputed_deaths[::-1].tolist()
    assert after.each_log_hr.mean() == pytest.approx(after.log_hr[0].value)
    assert view.cohort.arms[view.tipping[0].varied] == "Arm A"
    assert "tipping" not in str(contents(View(result, CODES).section("Audit")))


def test_the_report_says_what_gives_the_code_away():
    def warnings(result):
        return " ".join(View(result, CODES).section("Summary").warnings)

    assert "code" not in warnings(run())
    assert "signed" in warnings(run(monitoring={"target_deaths": 50}))
    assert "allocation" in warnings(run(simulate_trial(scenario("thesis 2", patients=300, allocation=2))))


def test_codes_are_random_and_then_kept():
    draws = [ArmCodes().covering(["Drug", "Placebo"]) for _ in range(60)]
    assert {codes.letter("Drug") for codes in draws} == {"A", "B"}
    assert draws[0].covering(["PLACEBO", "Drug", "New"]).codes == draws[0].codes | {"New": "C"}


@given(st.lists(st.text("ABCab1 ", min_size=1, max_size=3), min_size=1, max_size=30, unique_by=str.casefold))
def test_every_arm_gets_its_own_letter_which_is_no_arm_s_name(arms):
    letters = set(ArmCodes().covering(arms).codes.values())
    assert len(letters) == len(arms)
    assert not letters & {arm.strip().upper() for arm in arms}


def test_names_are_taken_out_of_titles_as_whole_words():
    codes = ArmCodes(codes={"Obs": "A", "New drug": "B"})
    assert redacted("new_drug_v_OBS observed.xlsx", codes) == "[arm]_v_[arm] observed.xlsx"
