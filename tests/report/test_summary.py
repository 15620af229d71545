"""The Summary's answers on safety and on the chance of success."""

from dataclasses import replace

import numpy as np
import pytest

from trialtool import Plan, analyse, load
from trialtool.blinding.codes import ArmCodes
from trialtool.project.looks import amend_design, record_look, with_looks
from trialtool.report.books import closed_report
from trialtool.report.render.text import section_text
from trialtool.survival.estimates import Estimate
from trialtool.trial.arms import ByContrast
from trialtool.trial.endpoints import SURVIVAL
from trialtool_resources import EXAMPLE_PLAN, EXAMPLE_TRIAL

WORSE, BETTER = "Standard care", "New treatment"  # on survival
PLAN = Plan.read(EXAMPLE_PLAN).changed(
    {"imputation.methods": [], "monitoring.forecast_draws": 100, "report.sections": ["data"]}
)
CROSSED, SAFETY = "Is a boundary crossed?", "Is there a safety concern?"


@pytest.fixture(scope="module")
def trial():
    return load(EXAMPLE_TRIAL)


@pytest.fixture(scope="module")
def result(trial):
    return analyse(trial, PLAN)


def coded(a, b):
    return ArmCodes(codes={a: "A", b: "B"})


def answers(result, codes=None):
    found = {}
    for question, line in closed_report(result, codes).sections[0].blocks[0].rows:
        if question:
            lines = found[question] = []
        lines.append(line)
    return found


def test_the_joint_model_s_chance_comes_with_its_caveat(result):
    [line] = answers(result)["Is it worth going on?"]
    assert "by the joint model" in line and "no ground for stopping by itself" in line


def test_each_coded_reading_has_its_own_chance(result):
    for codes, likely, unlikely in ((coded(WORSE, BETTER), "B", "A"), (coded(BETTER, WORSE), "A", "B")):
        [line] = answers(result, codes)["Is it worth going on?"]
        assert f"under 1% if Arm {unlikely} is" in line and f"under 1% if Arm {likely} is" not in line


def test_the_screen_names_the_arm_with_more_events_whichever_its_letter(result):
    """157 of 444 against 123 of 449 have grade 3 to 5 events, and 73 against 37 stop: by Wald, z is 2.6 and 3.8."""
    for codes, sides in (
        (coded(WORSE, BETTER), "B than on Arm A"),
        (coded(BETTER, WORSE), "A than on Arm B"),
    ):
        verdict, _, line, *_ = answers(result, codes)[SAFETY]
        assert verdict == "Possibly."
        assert line.startswith(
            f"Grade 3 to 5 events and events that stop treatment are commoner on Arm {sides} (a screen"
        )


def test_more_deaths_on_the_control_are_no_concern_unless_the_arms_are_coded(result):
    assert "death rate" not in " ".join(answers(result)[SAFETY])
    for codes, letter in ((coded(WORSE, BETTER), "A"), (coded(BETTER, WORSE), "B")):
        assert answers(result, codes)[SAFETY][1].startswith(f"The death rate is higher on Arm {letter} (")


def test_a_crossed_harm_boundary_is_a_safety_concern(trial, result):
    plan = PLAN.changed({"monitoring.harm_alpha": 0.2})
    harmful, helpful = (analyse(trial, plan.changed({"control": arm})) for arm in (BETTER, WORSE))
    assert answers(harmful)[SAFETY][0] == f"Yes: the harm boundary is crossed for {WORSE} against {BETTER}."
    assert "harm boundary" not in " ".join(answers(helpful)[SAFETY])
    first, second = (answers(each, coded(WORSE, BETTER))[SAFETY] for each in (harmful, helpful))
    assert first == second and first[0].startswith("Yes, if Arm A is the experimental arm: the harm")
    assert answers(harmful)[CROSSED][0] == "Yes." and answers(helpful)[CROSSED][0] == "No."
    first, second = (answers(each, coded(WORSE, BETTER))[CROSSED] for each in (harmful, helpful))
    assert first == second and first[0] == "Yes, if Arm A is the experimental arm."
    assert first[1].endswith(
        "If Arm A is the experimental arm, the harm boundary is crossed. If Arm B is, no boundary is crossed."
    )
    assert answers(harmful)["When will the trial end?"][0].startswith("If the trial goes on, the final")
    assert answers(result)["When will the trial end?"][0].startswith("The final analysis")


def test_an_arm_with_no_treated_patient_hides_no_other_arm_s_excess(trial):
    values = trial.arm.values.copy()
    values[np.flatnonzero(np.isnan(trial.disposition.first_dose))[:3]] = 2
    arm = replace(trial.arm, values=values, levels=(*trial.arm.levels, "Third"))
    result = analyse(replace(trial, arm=arm), PLAN.changed({"monitoring": None}))
    [line] = [each for each in answers(result)[SAFETY] if "a screen" in each]
    assert f"commoner on {BETTER}" in line and line.endswith(f"leaves out Third against {WORSE}.")


def test_the_forest_has_each_analysis_s_own_ratio(trial):
    result = analyse(trial, PLAN.changed({"imputation.methods": ["parametric"], "imputation.m": 3}))
    [contrast], [imputation] = result.contrasts, result.imputations
    logs = result.observed.log_hr[contrast].value, imputation.log_hr[contrast].value
    forest = closed_report(result, None).sections[0].blocks[1]
    assert [row.estimate for row in forest.rows] == pytest.approx(np.exp(logs)) and logs[0] != logs[1]


def test_the_trial_ends_at_the_last_of_its_targets(trial):
    """It has 302 of 320 progressions or deaths, but only 146 of 350 deaths."""
    result = analyse(trial, PLAN.changed({"monitoring.pfs": {"target_events": 320, "share": 0.4}}))
    [line] = answers(result)["When will the trial end?"]
    assert "at 350 deaths for overall survival (the last target to be reached)" in line


def test_two_readings_that_agree_are_said_once(result):
    verdict, line = answers(result, coded(WORSE, BETTER))[CROSSED]
    assert verdict == "No." and line.endswith("Whichever is the experimental arm, no boundary is crossed.")


def test_with_no_adverse_events_safety_is_not_known(trial):
    result = analyse(replace(trial, adverse_events=None), PLAN.changed({"monitoring": None}))
    assert answers(result)[SAFETY][0] == "Not known."


def test_two_endpoints_under_two_readings_leave_their_numbers_to_monitoring(trial):
    rules = {
        "monitoring.pfs": {"target_events": 400, "share": 1},
        "monitoring.harm_margin": {"margin": 1.3, "plausible": 0.8},
    }
    result = analyse(trial, PLAN.changed(rules))
    stopping, harm = "What is the estimate on stopping?", "Is harm to survival ruled out?"
    assert stopping in answers(result)
    for codes, verdicts in (
        (coded(WORSE, BETTER), ("not met", "met")),
        (coded(BETTER, WORSE), ("met", "not met")),
    ):
        found = answers(result, codes)
        assert stopping not in found
        assert found[harm] == [
            f"If Arm {letter} is the experimental arm, the interim threshold against a 30% rise in the hazard of "
            f"death is {verdict}."
            for letter, verdict in zip("AB", verdicts, strict=True)
        ]


@pytest.mark.parametrize("has_all", [True, False])
def test_no_sentence_points_to_a_section_that_is_left_out(trial, has_all):
    looks = record_look((), analyse(trial, PLAN.changed({"cutoff": "2024-06-30"})))
    plan = PLAN.changed({"monitoring.harm_alpha": 0.05, "report.sections": None if has_all else ["safety"]})
    result = analyse(trial, with_looks(plan, amend_design(looks, plan, "A new charter")))
    rising = replace(result.observed, trend=ByContrast(WORSE, {BETTER: Estimate(1.0, 0.1)}))
    result = replace(result, endpoints=result.endpoints | {SURVIVAL: rising})
    texts = {
        each.title: " ".join(section_text(each).split()) for each in closed_report(result, None).sections
    }
    for words in ("The Monitoring section", "compare it with conditional power", "read the curves"):
        assert (words in texts["Summary"]) == has_all
    assert ("All adverse events" in texts["Safety"]) == has_all
    assert [title for title in texts if "A new charter" in texts[title]] == [
        "Monitoring" if has_all else "Summary"
    ]


def test_futility_by_the_hazard_ratio_quotes_that_ratio(trial):
    rule = {"monitoring.futility_spending": None, "monitoring.futility_hazard_ratios": [0.1]}
    result = analyse(trial, PLAN.changed(rule))
    ratio = np.exp(result.observed.log_hr[result.contrasts[0]].value)
    assert f"the hazard ratio is {ratio:.2f}, and futility is 0.10 or more" in answers(result)[CROSSED][1]


def test_the_augmented_test_is_not_said_to_support_the_treatment(result):
    effect = closed_report(
        replace(result, plan=PLAN.changed({"report.sections": ["effect"]})), None
    ).sections[1]
    assert effect.lead.endswith("It is not the formal test.")
