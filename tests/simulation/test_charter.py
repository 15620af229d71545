import csv
import json
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trialtool import InputError, Plan
from trialtool.cli import main
from trialtool.jobs import Job
from trialtool.report.render.text import section_text
from trialtool.report.sections.charter import charter_section
from trialtool.simulation.charter.kernels import cut_in_order
from trialtool.simulation.charter.real import fitted_source, resampled_source
from trialtool.simulation.charter.result import simulate_charter
from trialtool.simulation.charter.stopping import stops_of
from trialtool.simulation.charter.study import CharterStudy
from trialtool.simulation.charter.timing import Timetable
from trialtool.simulation.charter.typed import typed_source
from trialtool.simulation.charter.verdicts import VERDICTS
from trialtool.simulation.generator import CONTROL, simulate_trial
from trialtool.simulation.scenarios import scenario
from trialtool.support.errors import Cancelled
from trialtool.survival.cox import cox
from trialtool.trial.trial import Covariate
from trialtool_resources import EXAMPLE_PLAN, EXAMPLE_TRIAL

PLAN = Plan.from_dict({"monitoring": {"target_deaths": 100, "later_looks": [50]}})
EXPONENTIAL = {"death_scale": 5, "death_shape": 1, "alpha": 0, "relapse_effect": 1}


@pytest.fixture(autouse=True)
def checkpoints(tmp_path, monkeypatch):
    monkeypatch.setattr("trialtool.simulation.checkpoint.studies_folder", lambda: tmp_path / "studies")
    return tmp_path / "studies"


def simulated(plan, design, trials, name="thesis 2", null=False):
    return simulate_charter(
        CharterStudy.of(typed_source(plan, name, design, null), plan, trials), Job(threads=1)
    )


@pytest.mark.parametrize(
    ("case", "charter", "design"),
    [
        ("benefit", {}, {"death_hr": 0.75}),
        ("no effect", {"spending": "pocock"}, {"death_hr": 1}),
        (
            "futility, 2:1 and dropout",
            {"futility_hazard_ratios": [1], "allocation": 2, "dropout_rate": 0.05, "target_patients": 999},
            {"death_hr": 0.85},
        ),
        ("delayed", {}, {"death_hr": 0.65, "delay": 0.75}),
    ],
)
def test_it_agrees_with_rpact(case, charter, design):
    """To 3.5 Monte Carlo errors, for some 30 figures. rpact_charters.R wrote the reference."""
    with (Path(__file__).parent / "rpact_charters.csv").open(encoding="utf-8") as stream:
        rows = [row for row in csv.DictReader(stream) if row["case"] == case]
    charter = {"target_deaths": 450, "later_looks": [150, 300], **charter}
    plan, trials = Plan.from_dict({"monitoring": charter, "test": {"relapses": False}}), 4000
    result = simulated(plan, EXPONENTIAL | {"accrual": 3} | design, trials)
    assert result.augmented is None
    both = math.sqrt(1 + trials / int(rows[0]["trials"]))
    for look, row in zip(result.logrank.looks, rows, strict=True):
        for reason in ("efficacy", "futility"):
            chance = float(row[reason])
            assert abs(getattr(look, reason).value - chance) <= 3.5 * both * math.sqrt(
                chance * (1 - chance) / trials
            )
    for name in ("deaths", "patients", "years"):
        figure = getattr(result.logrank.overall, name)
        assert abs(figure.value - float(rows[0][name])) <= 3.5 * both * figure.error


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.tuples(st.integers(0, 9), st.integers(1, 9), st.booleans(), st.integers(0, 2)), min_size=1),
    st.integers(0, 20),
)
def test_the_cut_against_brute_force(patients, cutoff):
    entry, day, event, stratum = map(np.array, zip(*patients, strict=True))
    rows, times, events = cut_in_order(
        entry.astype(float), day.astype(float), event, stratum, 3, float(cutoff)
    )
    expected = sorted(
        (own_stratum, min(days, cutoff - entered + 1), row, died and entered + days - 1 <= cutoff)
        for row, (entered, days, died, own_stratum) in enumerate(patients)
        if entered <= cutoff
    )
    assert list(zip(stratum[rows], times, rows, events, strict=True)) == expected


def test_a_delay_and_a_cured_fraction_have_their_closed_form():
    design = {"patients": 200_000, "death_hr": 0.5, "delay": 2, "cured": 0.2, "cured_treated": 0.3}
    design |= {"relapse_hr": 0.25, "theta": 0.001, "covariate_hr": 1}
    patients = typed_source(PLAN, choices=EXPONENTIAL | design).draw(1, np.random.default_rng(1))
    for years in (1, 4, 25):
        early, late = min(years, 2), max(years - 2, 0)
        alive = patients.follow_up[0] > years * 365.25
        assert alive[~patients.treated].mean() == pytest.approx(0.2 + 0.8 * math.exp(-years / 5), abs=0.005)
        expected = 0.3 + 0.7 * math.exp(-(early + 0.5 * late) / 5)
        assert alive[patients.treated].mean() == pytest.approx(expected, abs=0.005)
        free = patients.endpoint("pfs")[0][0, patients.treated] > years * 365.25
        assert free.mean() == pytest.approx(0.3 + 0.7 * math.exp(-(2 * early + 0.75 * late) / 5), abs=0.005)


def test_resampled_patients_get_the_stated_effect_and_no_other():
    earlier = simulate_trial(scenario("cancer benefit", patients=3000, relapse_hr=0.3))
    plan = PLAN.changed({"control": CONTROL, "monitoring.design_hazard_ratio": 0.7})

    def drawn(**design):
        return resampled_source(earlier, plan, {"patients": 60_000} | design).draw(
            1, np.random.default_rng(1)
        )

    def ratio(patients, start=0, stop=np.inf, endpoint="os"):
        time, event = (each[0] for each in patients.endpoint(endpoint))
        kept = time > 365.25 * start
        event = event & (time <= 365.25 * stop)
        return math.exp(cox(time[kept], event[kept], patients.treated[kept][None] - 0.5).coefficients[0])

    constant, delayed, relapses_alone = (
        drawn(),
        drawn(death_hr=0.6, delay=3),
        drawn(death_hr=1, relapse_hr=0.5),
    )
    assert set(earlier.follow_up[earlier.arm.values == 0]) == set(constant.follow_up[0, ~constant.treated])
    assert [ratio(constant, stop=3), ratio(constant, start=3)] == pytest.approx([0.7, 0.7], rel=0.06)
    assert [ratio(delayed, stop=3), ratio(delayed, start=3)] == pytest.approx([1, 0.6], rel=0.06)
    assert ratio(relapses_alone) == pytest.approx(1, rel=0.04)
    assert ratio(relapses_alone, endpoint="pfs") < 0.8
    with pytest.raises(InputError, match="State the effect"):
        resampled_source(earlier, PLAN.changed({"control": CONTROL}))
    with pytest.raises(InputError, match="Name the control arm"):
        resampled_source(earlier, plan.changed({"control": None}))
    with pytest.raises(InputError, match="no entry dates"):
        resampled_source(replace(earlier, entry=None), plan)


def test_a_fitted_model_gives_trials_like_its_own(trial, plan):
    plan = plan.changed({"monitoring": {"target_deaths": 100}})
    cutoff = (np.datetime64(plan.cutoff) - trial.entry.min()).astype(float)
    seen = trial.died & ((trial.entry - trial.entry.min()).astype(float) + trial.follow_up - 1 <= cutoff)
    patients = fitted_source(trial, plan).draw(50, np.random.default_rng(1))
    deaths = (patients.died & (patients.entry + patients.follow_up - 1 <= cutoff)).sum(axis=1)
    assert abs(deaths.mean() - seen.sum()) < deaths.std()
    with pytest.raises(InputError, match="'delay' plays no part"):
        fitted_source(trial, plan, {"delay": 1})


def test_the_plan_gives_the_patients_accrual_and_dropout_of_one_comparison():
    planned = {
        "target_patients": 1000,
        "allocation": 2,
        "comparisons": 2,
        "accrual_rate": 250,
        "dropout_rate": 0.1,
    }
    plan = PLAN.changed({f"monitoring.{key}": value for key, value in planned.items()})
    design = typed_source(plan).design
    assert (design.patients, design.treated, design.accrual, design.dropout) == (600, 400, 4, 0.1)
    assert typed_source(plan, choices={"patients": 300}).design.patients == 300


def test_the_looks_on_paper():
    charter = {"target_deaths": 50, "earlier_looks": [10], "later_looks": [21, 30]}
    charter["pfs"] = {"target_events": 40, "later_looks": [16]}
    timetable = Timetable.of(Plan.from_dict({"monitoring": charter}).monitoring)
    events = {"pfs": np.arange(1.0, 61), "os": 2 * np.arange(1.0, 61)}  # one a day, and one every other day
    # Survival's 10th death came between PFS's looks, and their last, at 20 deaths, stands for the look at 21.
    assert timetable.days(events, closing=500) == {0: 16, 1: 40, 4: 60, 5: 100}
    assert timetable.days(events, closing=30) == {0: 16, 5: 30}


def test_stopping_on_paper():
    trials = [  # PFS and survival, at each of three looks
        [("efficacy", "continue"), ("efficacy", "futility"), ("efficacy", "efficacy")],
        [("continue", "continue"), ("not significant", "continue"), ("not significant", "not significant")],
        [("continue", "harm"), ("efficacy", "efficacy"), ("efficacy", "efficacy")],
    ]
    verdicts = np.array([[[VERDICTS.index(each) for each in look] for look in trial] for trial in trials])
    charter = PLAN.monitoring.changed({"pfs.target_events": 90})
    stops = stops_of(verdicts, charter, follows_futility=True)
    assert (stops.look.tolist(), stops.pfs_look.tolist()) == ([1, 1, 0], [0, -1, -1])
    assert np.array_equal([stops.futility, stops.not_significant, stops.harm], np.eye(3))
    ignored = stops_of(verdicts, charter.changed({"pfs.share": 0.5}), follows_futility=False)
    assert (ignored.look.tolist(), ignored.efficacy.tolist()) == ([2, 2, 0], [True, False, False])


def test_the_harm_margin_is_met_as_often_as_monitos_says():
    """At the margin, the false positive rates of monitOS's own example."""
    charter = {"target_deaths": 178, "later_looks": [60], "harm_margin": {"margin": 1.3, "plausible": 0.8}}
    plan = Plan.from_dict({"monitoring": charter, "test": {"relapses": False}})
    result = simulated(plan, EXPONENTIAL | {"death_hr": 1.3, "patients": 400}, 1500)
    for look, chance in zip(result.logrank.looks, (0.275, 0.025), strict=True):
        assert abs(look.harm_excluded.value - chance) < 3 * math.sqrt(chance * (1 - chance) / 1500)
    assert "hazard ratio for death of 1.3" in section_text(charter_section(result))


def test_the_overall_figures_add_up_from_the_looks_and_the_gain_is_augmented_less_log_rank():
    plan = PLAN.changed({"test.covariates": ["x"], "monitoring.spending": "pocock"})
    result = simulated(plan, {"patients": 200, "covariate_hr": 3, "death_hr": 0.6}, 60)
    for test in (result.logrank, result.augmented):
        early, final = (look.efficacy.value for look in test.looks)
        assert early > 0 and final > 0
        overall = test.overall.early_efficacy.value, test.overall.power.value
        assert overall == pytest.approx((early, early + final))
    gain = result.augmented.overall.power.value - result.logrank.overall.power.value
    assert gain > 0 and result.gain.power.value == pytest.approx(gain)


def test_the_harm_margin_is_the_same_under_either_test_and_is_shown_once():
    plan = PLAN.changed(
        {"monitoring.harm_margin": {"margin": 1.3, "plausible": 0.8}, "test.covariates": ["x"]}
    )
    result = simulated(plan, {"patients": 200, "covariate_hr": 3}, 40, "cancer benefit")
    chances = [[look.harm_excluded for look in test.looks] for test in (result.logrank, result.augmented)]
    assert chances[0] == chances[1]
    plain = plan.changed({"test.covariates": [], "test.relapses": False})
    alone = simulated(plain, {"patients": 200, "covariate_hr": 3}, 40, "cancer benefit")
    assert chances[1] == [look.harm_excluded for look in alone.logrank.looks]
    [table] = [block for block in charter_section(result).blocks if "threshold" in block.title]
    assert [row[1:] for row in table.rows] == [(each.value, each.error) for each in chances[0]]


def test_the_lead_gives_a_power_its_effect_and_an_error_rate_with_futility_ignored():
    charter = {"design_hazard_ratio": 0.7, "futility_hazard_ratios": [0.5], "alpha": 0.2}
    plan = PLAN.changed({f"monitoring.{key}": value for key, value in charter.items()})
    design = EXPONENTIAL | {"patients": 200, "death_hr": 0.9}
    result = simulated(plan, design, 100)
    seen = result.looks[-1].hazard_ratio
    assert seen == pytest.approx(0.9, abs=0.06)
    assert (
        f"about {seen:.2f} at the last look; the charter's design effect is 0.7"
        in charter_section(result).lead
    )
    null = simulated(plan, design, 100, null=True)
    ignoring = null.logrank.overall.power_ignoring_futility.value
    assert ignoring > null.logrank.overall.power.value
    assert f"({ignoring:.1%} if futility is ignored)" in charter_section(null).lead


def test_a_three_arm_trial_shares_its_alpha_whichever_way_it_gives_the_patients(trial):
    arm = Covariate(np.arange(400.0) % 3, (CONTROL, "Low", "High"))
    trial, plan = replace(trial, arm=arm), PLAN.changed({"control": CONTROL})
    resampled = resampled_source(trial, plan, {"death_hr": 0.7})
    fitted = fitted_source(trial, plan.changed({"arms": [CONTROL, "Low"]}))
    assert (resampled.comparisons, resampled.design.patients) == (2, 267)
    assert (fitted.comparisons, fitted.design.patients) == (2, 267)
    assert resampled_source(trial, plan.changed({"monitoring.comparisons": 1}), null=True).comparisons == 1


def test_resampling_a_running_trial_says_why_it_falls_short(trial):
    plan = PLAN.changed({"control": CONTROL, "monitoring.target_deaths": 390})
    result = simulate_charter(
        CharterStudy.of(resampled_source(trial, plan, null=True), plan, 5), Job(threads=1)
    )
    assert "followed no longer than they were in the data" in charter_section(result).warnings[0]


def test_a_power_is_never_certain_but_two_tests_may_differ_by_nothing():
    section = charter_section(simulated(PLAN, {"death_hr": 0.2}, 20))
    [power] = [block.rows[0] for block in section.blocks if block.title == "Chances"]
    assert power[1::2] == (">99.9%", ">99.9%", 0) and "power is over 99.9%" in section.lead


def test_too_few_deaths_are_warned_of_or_refused():
    result = simulated(PLAN.changed({"monitoring.later_looks": [2]}), {"patients": 200, "cured": 0.7}, 20)
    assert (result.short_of_deaths, result.augmented_not_made, result.looks[-1].years) == (
        1,
        1,
        pytest.approx(30, abs=0.01),
    )
    assert len(charter_section(result).warnings) == 2
    with pytest.raises(InputError, match="only 50 patients"):
        simulated(PLAN, {"patients": 50}, 20)
    with pytest.raises(InputError, match="no charter"):
        simulated(Plan(), {}, 20)


@pytest.fixture(scope="module")
def study():
    return CharterStudy.of(typed_source(PLAN, "cancer benefit", {"patients": 200}), PLAN, 170)


def test_it_resumes_and_gives_the_same_numbers_in_processes(study, checkpoints, monkeypatch):
    whole = simulate_charter(study, Job(threads=1)).to_dict()
    job = Job(lambda stage, done: done >= 0.5 and job.cancel(), threads=1)
    with pytest.raises(Cancelled):
        simulate_charter(study, job)
    (file,) = checkpoints.iterdir()
    file.write_bytes(file.read_bytes()[:-30])  # killed in mid-line, and so in mid-draw
    monkeypatch.setattr(CharterStudy, "draws_worth_processes", 1)
    stages = []
    assert (
        simulate_charter(study, Job(lambda stage, done: stages.append(stage), threads=2)).to_dict() == whole
    )
    assert stages[0] == "Simulating 170 trials, from 99 already done" and not file.exists()
    other = replace(study, plan=study.plan.changed({"seed": 2}))
    assert (
        simulate_charter(other, Job(threads=1)).logrank.overall.years.value
        != whole["analyses"]["logrank"]["overall"]["years"]["value"]
    )


def test_a_local_dask_cluster_gives_the_same_numbers(study):
    distributed = pytest.importorskip("distributed")
    local = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, **local) as cluster:
        on_dask = simulate_charter(study, scheduler=cluster.scheduler_address)
    assert on_dask.to_dict() == simulate_charter(study, Job(threads=1)).to_dict()


@pytest.mark.parametrize(
    ("words", "marking"),
    [
        (["--null"], "Simulated data"),
        ([str(EXAMPLE_TRIAL)], "closed"),
        ([str(EXAMPLE_TRIAL), "--resample"], "closed"),
    ],
    ids=["typed", "fitted", "resampled"],
)
def test_the_command_writes_json_and_excel(words, marking, tmp_path):
    report, output = tmp_path / "charter.xlsx", tmp_path / "charter.json"
    words = ["simulate", *words, "--charter", "--plan", str(EXAMPLE_PLAN), "--trials", "30"]
    for _ in range(2):  # each output may replace itself
        assert main([*words, "--json", str(output), "--report", str(report)]) == 0
    result, book = json.loads(output.read_text()), openpyxl.load_workbook(report)
    cells = [cell for row in book.worksheets[0].values for cell in row]
    for test in result["analyses"].values():
        assert pytest.approx(test["overall"]["years"]["value"]) in [
            cell for cell in cells if isinstance(cell, float)
        ]
        assert sum(
            each["value"] for look in test["looks"] for each in look.values() if each
        ) == pytest.approx(1)
    assert result["null"] == ("--null" in words)
    assert marking.lower() in book.properties.title.lower()


def test_resampling_needs_a_file(capsys):
    assert main(["simulate", "--charter", "--resample"]) == 2
    assert "--resample needs" in capsys.readouterr().err
