"""The charter's rules on numbers alone. Expected values are rpact 3.3.4's (rpact_charter.R), unless a test says not."""

import csv
import json
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import ndtr, ndtri

from trialtool import InputError, Plan, design_table
from trialtool.cli import main
from trialtool.monitoring.boundaries import UNREACHABLE
from trialtool.monitoring.design import design_of
from trialtool.monitoring.interim import progress_of
from trialtool.monitoring.looks import Look, information_at, looks_to_come
from trialtool.monitoring.passing import crossings
from trialtool.monitoring.stagewise import stagewise
from trialtool.settings.monitoring import MonitoringSettings

ROWS = csv.DictReader(Path(__file__).with_name("rpact_charter.csv").read_text().splitlines())
RPACT = {row["name"]: [float(word) for word in row["values"].split()] for row in ROWS}
CHARTER = {"target_deaths": 400, "later_looks": [120, 260]}


def planned(endpoint="os", **changes):
    return design_table(Plan.from_dict({"monitoring": CHARTER | changes}))[endpoint]


def column(table, key):
    return [look[key] for look in table["looks"]]


def progress(seen, endpoint="os", **changes):
    """`seen` has each look's events, z and any other fields. The last is today's."""
    monitoring = MonitoringSettings.from_dict(CHARTER | changes)
    rules = monitoring.pfs if endpoint == "pfs" else monitoring
    *past, today = (
        Look(
            "recorded" if occasion < len(seen) - 1 else "current",
            events,
            events >= rules.target,
            z=z,
            occasion=occasion,
            **dict(more),
        )
        for occasion, (events, z, *more) in enumerate(seen)
    )
    return progress_of(rules, design_of(monitoring, endpoint, 1, 0.5), past, today)


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("haybittle-peto", {}),
        ("haybittle-peto 2.5", {"spending_parameter": 2.5}),
        ("haybittle-peto two-sided", {"sides": 2}),
    ],
)
def test_haybittle_peto(name, changes):
    table = planned(spending="haybittle-peto", **changes)
    assert column(table, "efficacy_boundary") == pytest.approx(RPACT[name], abs=1e-5)


@pytest.mark.parametrize(
    "given_as",
    [{"fixed_z": RPACT["fixed z"]}, {"fixed_p": RPACT["fixed p"]}],
    ids=["z", "p"],
)
def test_fixed_boundaries_stand_and_say_what_they_spend(given_as):
    table = planned(spending="fixed", **given_as)
    assert column(table, "efficacy_boundary") == pytest.approx(RPACT["fixed z"], abs=1e-5)
    assert column(table, "alpha_spent") == pytest.approx(RPACT["fixed alpha spent"], abs=1e-6)


def test_a_fixed_p_is_over_all_sides_and_an_unlisted_look_has_no_test():
    table = planned(spending="fixed", fixed_p=[0.002, 0.05], sides=2)
    assert column(table, "efficacy_boundary") == pytest.approx([3.090232, UNREACHABLE, 1.959964])


def test_a_look_with_no_efficacy_test_spends_nothing():
    first, *others = column(planned(no_efficacy_looks=[1]), "efficacy_boundary")
    assert first == UNREACHABLE and others == pytest.approx(RPACT["no efficacy test at look 1"], abs=1e-5)
    assert progress([(120, 9.0)], no_efficacy_looks=[1]).now.verdict == "continue"


@pytest.mark.parametrize(
    ("name", "changes"),
    [("2:1", {"allocation": 2, "design_hazard_ratio": 0.72}), ("margin", {"noninferiority_margin": 1.3})],
)
def test_boundaries_as_hazard_ratios_and_the_power(name, changes):
    table = planned(**changes)
    assert column(table, "efficacy_hazard_ratio") == pytest.approx(RPACT[f"{name} hazard ratios"], abs=1e-5)
    assert table["power"] == pytest.approx(RPACT[f"{name} power"], abs=1e-5)


def test_futility_by_hazard_ratio():
    ratios = RPACT["futility hazard ratios at z 0 and 0.5"]
    assert column(planned(futility_hazard_ratios=ratios), "futility_boundary") == pytest.approx(
        [0, 0.5, None], abs=1e-6
    )
    second_only = planned(futility_hazard_ratios=ratios[1:], futility_looks=[2])
    assert column(second_only, "futility_boundary") == pytest.approx([None, 0.5, None], abs=1e-6)


@pytest.mark.parametrize(("ratio", "z", "verdict"), [(1.11, -0.4, "futility"), (1.09, -0.6, "continue")])
def test_the_hazard_ratio_itself_decides_that_futility(ratio, z, verdict):
    """A ratio of 1.1 is about z = -0.52 here, so z alone would say the opposite."""
    seen = [(120, z, ("log_hr", math.log(ratio)))]
    assert progress(seen, futility_hazard_ratios=[1.1]).now.verdict == verdict


def test_futility_by_conditional_power():
    found = [
        column(
            planned(futility_power=0.2, futility_effect=effect, design_hazard_ratio=0.72), "futility_boundary"
        )[0]
        for effect in ("trend", "design")
    ]
    assert found == pytest.approx(RPACT["z with conditional power 0.2"], abs=1e-4)


def test_beta_is_spent_only_at_the_looks_that_judge_futility():
    """With no earlier stop to speak of, the boundary is a normal quantile."""
    changes = {
        "futility_spending": "pocock",
        "beta": 0.1,
        "design_hazard_ratio": 0.72,
        "no_efficacy_looks": [1],
    }
    first, second, _ = column(planned(futility_looks=[2], **changes), "futility_boundary")
    expected = -math.log(0.72) * math.sqrt(260 / 4) + ndtri(0.1 * math.log(1 + (math.e - 1) * 0.65))
    assert first is None and second == pytest.approx(expected, abs=1e-5)


def test_conditional_power_counts_the_looks_still_planned():
    design = {"spending": "pocock", "later_looks": [240, 320], "design_hazard_ratio": 0.75}
    power = progress([(80, 1.0), (160, 2.2)], **design).conditional_power
    assert [power.null, power.design, power.trend] == pytest.approx(RPACT["conditional power"], abs=1e-5)
    assert round(power.null, 3) == 0.223


@pytest.mark.parametrize(
    ("name", "seen"),
    [
        ("stopped at look 2", [(120, 1.5), (260, 2.9)]),
        ("stopped at look 2", [(120, 1.5), (260, 2.9), (400, 0.3)]),
        ("stopped at the final look", [(120, 1.5), (260, 2.1), (400, 1.8)]),
    ],
)
def test_inference_after_stopping(name, seen):
    """rpact's ratios are the other way up."""
    found = progress(seen).after_stopping
    assert [found.p, 1 / found.hazard_ratio, 1 / found.upper, 1 / found.lower] == pytest.approx(
        RPACT[name], rel=1e-4
    )
    assert progress(seen[:1]).after_stopping is None


def test_inference_after_stopping_with_a_binding_futility_boundary():
    """From rpact's own tests. The information is a quarter of the events."""
    drift = stagewise((8, 20), (2.52809,), (0.0,), 2.1, 0.025)
    assert drift.p == pytest.approx(0.021122, abs=1e-6)
    ratios = np.exp(2 * np.array([drift.median, drift.lower, drift.upper]))
    assert ratios == pytest.approx([2.54765, 1.03418, 6.24092], rel=1e-5)


@settings(max_examples=15, deadline=None)
@given(st.floats(-2, 2.4), st.floats(-3, 6), st.sampled_from(["obrien-fleming", "pocock", "haybittle-peto"]))
def test_the_stagewise_p_value_and_interval_agree_with_the_verdict(first, last, spending):
    found = progress([(120, first), (400, last)], spending=spending)
    stopped = found.after_stopping
    assert (stopped.p < 0.025) == (stopped.upper < 1) == found.has_succeeded
    assert stopped.lower < stopped.hazard_ratio < stopped.upper


def test_alpha_is_spent_by_events_and_correlation_comes_from_information():
    seen = [(events, 0.0, ("information", amount)) for events, amount in ((120, 180), (260, 300), (400, 410))]
    bounds = [look.efficacy_boundary for look in progress(seen).looks]
    assert bounds == pytest.approx(RPACT["information 180 300 410"], abs=1e-5)
    assert information_at(progress(seen[:1]).looks) == [180, 320, 460]


@pytest.mark.parametrize(
    ("alpha", "second_level"),
    [(0.00625, 0.0008105), (0.0125, 0.002215), (0.01875, 0.003976), (0.025, 0.006012)],
)
def test_each_share_of_alpha_has_its_own_boundaries(alpha, second_level):
    thirds = {"target_events": 300, "later_looks": [100, 200], "share": alpha / 0.025}
    table = planned("pfs", pfs=thirds)
    assert column(table, "nominal_p") == pytest.approx(RPACT[f"thirds at {alpha}"], abs=1e-7)
    assert column(table, "nominal_p")[1] == pytest.approx(second_level, rel=2e-4)
    assert ndtr(-np.array(column(table, "whole_boundary"))) == pytest.approx(
        RPACT["thirds at 0.025"], abs=1e-7
    )


def both(survival, pfs, share=0.5, pfs_events=(100, 200, 300)):
    """Looks at thirds. At half of alpha the boundaries are 4.17, 2.85 and 2.26; at all of it, 3.71, 2.51 and 1.99."""
    design = {"target_deaths": 300, "later_looks": [100, 200], "pfs": {"target_events": 300, "share": share}}
    own = progress(list(zip((100, 200, 300), survival, strict=False)), **design)
    other = progress(list(zip(pfs_events, pfs, strict=False)), "pfs", **design)
    return own.sharing_alpha_with(other.looks), other.sharing_alpha_with(own.looks)


def verdicts(found):
    return [look.verdict for look in found.tests]


def test_passed_alpha_gives_the_boundary_of_all_the_looks_and_not_a_flat_one():
    survival, pfs = both([1, 2.4], [1, 3])
    assert verdicts(pfs) == ["continue", "efficacy"] and verdicts(survival) == ["continue", "continue"]
    assert [look.nominal_p for look in survival.looks] == pytest.approx(
        [RPACT["thirds at 0.0125"][0], *RPACT["thirds at 0.025"][1:]], abs=1e-7
    )
    assert (survival.alpha, pfs.alpha) == (0.025, 0.0125)
    assert both([1, 2.6], [1, 3])[0].has_succeeded and not both([1, 2.6], [1, 2.8])[0].has_succeeded


@pytest.mark.parametrize("pfs_mean", [0, 3.24], ids=["both null", "PFS effective"])
def test_the_familywise_error_is_held(pfs_mean):
    """On 400,000 simulated pairs of normal paths, with a standard error of 0.00025."""
    steps = np.random.default_rng(1).multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], (400_000, 3))
    z = steps.transpose(0, 2, 1).cumsum(axis=-1) / np.sqrt([1, 2, 3])
    z[:, 1] += pfs_mean * np.sqrt([1 / 3, 2 / 3, 1])
    table = planned("pfs", pfs={"target_events": 300, "later_looks": [100, 200], "share": 0.5})
    own, whole = (np.array([column(table, key)] * 2) for key in ("own_boundary", "whole_boundary"))
    crossed = crossings(z, own, whole)
    errors = crossed[:, 0].any(axis=-1) if pfs_mean else crossed.any(axis=(1, 2))
    assert 0.02 < errors.mean() < 0.025 + 3 * 0.00025


def test_an_endpoint_with_no_share_waits_and_no_earlier_look_is_reopened():
    assert verdicts(both([9, 9], [1, 1], share=1)[0]) == ["continue", "continue"]
    assert verdicts(both([9, 2], [1, 3], share=1)[0]) == ["continue", "continue"]
    assert verdicts(both([9, 2, 2], [1, 3, 0], share=1)[0])[-1] == "efficacy"


def test_a_final_analysis_is_tested_again_when_alpha_comes_later():
    before = both([1, 1], [1, 2.1], pfs_events=(150, 300))[1]
    after = both([1, 1, 2.5], [1, 2.1, 0.0], pfs_events=(150, 300, 340))[1]
    assert before.deciding.verdict == "not significant" and after.looks[1].verdict == "not significant"
    assert (after.deciding.verdict, after.deciding.z, after.deciding.alpha_passed) == ("efficacy", 2.1, True)


@settings(max_examples=40, deadline=None)
@given(
    st.lists(st.floats(1.8, 4.3), min_size=6, max_size=6),
    st.sampled_from([0, 0.2, 0.5, 1]),
    st.sampled_from([1, -1]),
)
def test_passing_agrees_with_the_procedure_taken_step_by_step(values, share, sign):
    z = np.reshape(values, (2, 3))
    found = both(*(sign * z), share)
    if sign < 0:
        found = [each.reversed() for each in found]
    own, whole = (
        np.array([[getattr(look, key) for look in each.looks] for each in found])
        for key in ("own_boundary", "whole_boundary")
    )
    rejected = {}
    for look in range(3):
        for endpoint in (0, 1, 0):
            bounds = whole if 1 - endpoint in rejected else own
            if z[endpoint, look] >= bounds[endpoint, look]:
                rejected.setdefault(endpoint, look)
    crossed = crossings(z, own, whole)
    assert {each: crossed[each].argmax() for each in (0, 1) if crossed[each].any()} == rejected
    assert {
        index: each.number_of(each.deciding) - 1 for index, each in enumerate(found) if each.has_succeeded
    } == rejected


@pytest.mark.parametrize(
    ("made", "left"),
    [([169], [260]), ([181], [260]), ([110], [175, 260]), ([169, 250], []), ([], [175, 260])],
)
def test_a_look_held_near_its_planned_count_leaves_no_phantom(made, left):
    assert looks_to_come([175, 260], made) == left


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"spending": "fixed"}, "fixed_z"),
        ({"fixed_z": [3, 2]}, '"fixed"'),
        ({"futility_power": 0.2, "futility_hazard_ratios": [1]}, "one futility rule"),
        ({"futility_power": 0.2, "futility_effect": "design"}, "design_hazard_ratio"),
        ({"no_efficacy_looks": [120]}, "numbers"),
        ({"design_hazard_ratio": 1}, "below 1"),
        ({"noninferiority_margin": 1.3, "sides": 2}, "one-sided"),
        (
            {"pfs": {"target_events": 100, "later_looks": [120]}},
            "'monitoring.pfs.later_looks' must list the events",
        ),
    ],
)
def test_a_charter_that_cannot_be_right_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        planned(**changes)


def test_the_command_prints_the_design_with_no_data(tmp_path, capsys):
    path = tmp_path / "plan.toml"
    plan = Plan.from_dict({"monitoring": CHARTER | {"spending": "fixed", "fixed_z": [2.5, 2.5, 1.96]}})
    path.write_text(plan.to_toml())
    assert main(["design", "--plan", str(path)]) == 0
    text = " ".join(capsys.readouterr().out.split())
    assert "Final (planned) Efficacy 400 1.960 0.0250 0.822" in text  # exp(-2 * 1.96 / 20)
    assert "but have only 0.025" in text
    assert main(["design", "--plan", str(path), "--json", "-"]) == 0
    assert json.loads(capsys.readouterr().out) == design_table(plan)
