import json
import math
from datetime import date

import numpy as np
import openpyxl
import pytest
from scipy.integrate import quad

from trialtool import InputError, Plan, load
from trialtool.analysis import cut_for
from trialtool.cli import main
from trialtool.jobs import Job
from trialtool.prognosis.study import frailty_fit
from trialtool.replay import replay
from trialtool.report.sections.replay import replay_section
from trialtool.report.sections.simulation import simulation_section
from trialtool.simulation.fitted import fitted_population
from trialtool.simulation.generator import CONTRAST, CONTROL, Population, date_after, simulate_trial
from trialtool.simulation.performance import measures, share_limits, share_of
from trialtool.simulation.run import simulate
from trialtool.simulation.scenarios import scenario
from trialtool.simulation.study import Study
from trialtool.simulation.truth import Truth
from trialtool.support.errors import Cancelled
from trialtool.trial.arms import Contrast
from trialtool.trial.cut import cut
from trialtool_resources import EXAMPLE_PLAN, EXAMPLE_TRIAL


@pytest.fixture(autouse=True)
def checkpoints(tmp_path, monkeypatch):
    monkeypatch.setattr("trialtool.simulation.checkpoint.studies_folder", lambda: tmp_path / "studies")
    return tmp_path / "studies"


@pytest.fixture(scope="module")
def study():
    return Study.of(
        Population.of(scenario("thesis 1", patients=200)), Plan.from_dict({"imputation": {"m": 3}}), 24
    )


@pytest.fixture(scope="module")
def in_one_process(study):
    return simulate(study, Job(threads=1)).to_dict()


def thesis_survival(t, hazard_ratio=1.0):
    """The closed form for gamma frailty with alpha = 1."""
    return (1 + 0.8 * hazard_ratio * (t / 5.827) ** 1.2528) ** -1.25


def test_thesis_scenario_has_the_published_deaths_and_closed_form_relapses():
    trial = simulate_trial(scenario("thesis 1", patients=100_000, relapse_hr=1, covariate_hr=1))
    deaths = [cut(trial, date_after(years)).died.mean() for years in (6, 10)]
    assert deaths == pytest.approx([0.342, 0.596], abs=0.005)
    in_first_year = 0.2 * quad(lambda t: thesis_survival(t) ** 1.8, 0, 1)[0]  # rate times E[u; alive]
    assert (trial.relapse_day <= 365).sum() / 100_000 == pytest.approx(in_first_year, abs=0.005)


def test_allocation_dropout_and_recording():
    changes = {"patients": 60_000, "allocation": 2, "dropout": 0.1, "death_scale": 1e6, "relapse_hr": 1}
    trial = simulate_trial(scenario("thesis 1", **changes, unrecorded=0.25))
    assert trial.arm.values.sum() == 40_000
    assert (trial.follow_up > 2 * 365.25).mean() == pytest.approx(math.exp(-0.2), abs=0.006)
    assert trial.arm.values[trial.relapse_patient].mean() == pytest.approx(1.5 / 2.5, abs=0.012)
    assert np.bincount(simulate_trial(scenario("thesis 1", relapses="first")).relapse_patient).max() == 1


def test_truth_equals_the_closed_form():
    truth = Truth(Study.of(Population.of(scenario("thesis 2"))))
    expected = quad(lambda t: thesis_survival(t, 0.8) - thesis_survival(t), 0, 6)[0]
    assert truth.rmst_difference(np.array([6.0]))[0] == pytest.approx(expected, abs=0.002)
    without_frailty = Truth(Study.of(Population.of(scenario("thesis 2", alpha=0))))
    assert without_frailty.log_hr(np.array([6.0]), Job())[0] == pytest.approx(math.log(0.8), abs=0.003)


def test_measures_on_paper():
    value = np.array([1.0, 2, 3, 6])
    estimates = np.array([value, np.ones(4), value - 1.5, value + 1.5])
    found = measures(
        estimates, np.full(4, 2.0), np.array([2 * value, np.ones(4), 2 * value - 7, 2 * value + 7])
    )
    assert (found.bias.value, found.bias.error) == pytest.approx((1, math.sqrt(14 / 3) / 2))
    assert found.empirical_se.value == pytest.approx(math.sqrt(14 / 3))
    assert (found.coverage.value, found.rejection.value, found.rejection_gain.value) == (0.75, 0.75, 0.5)
    assert (found.variance_ratio.value, found.variance_ratio.error) == (0.25, 0)


@pytest.mark.parametrize("preset", [None, "published"])
def test_the_mean_method_s_hazard_ratio_is_scored_only_as_published(preset):
    plan = Plan.from_dict({"imputation": {"methods": ["mean"], "m": 2, "bootstraps": 20}})
    study = Study.of(Population.of(scenario("thesis 2", patients=300)), plan.changed({"preset": preset}), 2)
    tables = {each.title: each for each in simulation_section(simulate(study, Job(threads=1))).blocks}
    assert tables["RMST difference in years: accuracy"].rows[-1][0] == "Mean"
    assert tables["Log hazard ratio: accuracy"].rows[-1][0].startswith("Mean") == (preset is not None)


def test_a_share_of_none_or_all_has_a_monte_carlo_error():
    """The limits are R's binom.test(0, 20) and binom.test(3, 20)."""
    one = share_of(np.arange(20) < 1)
    assert share_of(np.zeros(20, bool)).error == share_of(np.ones(20, bool)).error == pytest.approx(one.error)
    assert one.error == pytest.approx(0.05)
    assert share_limits(0, 20) == pytest.approx((0, 0.1684335), abs=1e-7)
    assert share_limits(0.15, 20) == pytest.approx((0.03207094, 0.37892683), abs=1e-7)
    assert share_limits(1, 20) == pytest.approx((1 - 0.1684335, 1), abs=1e-7)


def test_processes_give_the_same_numbers(study, in_one_process):
    assert simulate(study, Job(threads=2)).to_dict() == in_one_process


def test_a_local_dask_cluster_gives_the_same_numbers(study, in_one_process):
    distributed = pytest.importorskip("distributed")
    options = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, **options) as cluster:
        assert simulate(study, scheduler=cluster.scheduler_address).to_dict() == in_one_process


def test_an_interrupted_study_resumes_where_it_stopped(study, in_one_process, checkpoints):
    job = Job(lambda stage, done: done >= 0.5 and job.cancel(), threads=1)
    with pytest.raises(Cancelled):
        simulate(study, job)
    (file,) = checkpoints.iterdir()
    file.write_bytes(file.read_bytes()[:-30])  # killed in mid-line
    stages = []
    assert (
        simulate(study, Job(lambda stage, done: stages.append(stage), threads=1)).to_dict() == in_one_process
    )
    assert stages.count("Simulating 24 trials, from 11 already done") == 1 + 13 and not file.exists()


def test_a_declined_fit_is_counted_and_scores_as_the_observed_analysis():
    result = simulate(Study.of(Population.of(scenario("thesis 1", patients=40)), trials=5), Job(threads=1))
    assert result["parametric"].failed.value == 1
    assert result["parametric"].log_hr == result["early"].log_hr


def test_trials_from_a_fitted_model_give_that_model_back(trial, plan):
    model = frailty_fit(cut_for(trial, plan), plan).model
    large = fitted_population(trial, plan, {"patients": 30_000}).trial(np.random.default_rng(1))
    again = frailty_fit(cut_for(large, plan), plan).model
    for before, after in ((model.relapse_terms, again.relapse_terms), (model.death_terms, again.death_terms)):
        assert all(abs(before[name].value - each.value) < 3.5 * each.se for name, each in after.items())
    assert Truth(Study.of(fitted_population(trial, plan, null=True), plan)).is_null
    with pytest.raises(InputError, match="'theta' comes from the fitted model"):
        fitted_population(trial, plan, {"theta": 2})


def test_the_simulate_command_writes_json_and_excel(tmp_path, capsys):
    design, report = tmp_path / "design.toml", tmp_path / "study.xlsx"
    design.write_text("patients = 300")
    words = ["--scenario", "Cancer benefit", "--design", str(design), "--null", "--trials", "3"]
    assert main(["simulate", *words, "--json", "-", "--report", str(report)]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["null"] and result["design"]["patients"] == 300
    cells = [
        cell
        for row in openpyxl.load_workbook(report)["Simulation"].values
        for cell in row
        if isinstance(cell, float)
    ]
    assert np.isclose(cells, result["analyses"]["parametric"]["log_hr"]["bias"]["value"]).any()
    assert main(["simulate", "--design", str(design), "--json", str(design), "--trials", "2"]) == 2
    assert design.read_text() == "patients = 300"


def test_a_study_keeps_none_of_the_real_trials_dates_or_conduct(capsys):
    assert main(["simulate", "--plan", str(EXAMPLE_PLAN), "--trials", "2", "--json", "-"]) == 0
    plan = json.loads(capsys.readouterr().out)["plan"]
    assert plan["control"] == "Control" and not {"cutoff", "conduct", "safety"} & set(plan)


def test_replay_of_colon_finds_what_came_later_in_r(shared_data):
    plan = Plan.from_dict({"control": "Obs", "arms": ["Lev+5FU"], "imputation": {"m": 5}})
    result = replay(load(shared_data / "colon.csv"), plan, [date(1988, 10, 1)])
    ((contrast, later),) = result.looks[0].later["parametric"].items()
    assert contrast == Contrast("Lev+5FU", "Obs")
    assert (later.deaths, later.log_hr.value, later.log_hr.se) == pytest.approx(
        (247, -0.32101, 0.12862), abs=1e-5
    )
    assert "of 1 cut-off " in replay_section(result).lead


def test_replay_sees_nothing_past_the_plans_cutoff(trial, plan):
    with pytest.raises(InputError, match="come before"):
        replay(trial, plan, [date_after(5)])
    last = replay(trial, plan, [date_after(4.499 - 1 / 365)]).looks[0]
    assert last.later["observed"][CONTRAST].deaths <= cut(trial, plan.cutoff, CONTROL).died.sum()


def test_the_replays_chart_of_deaths_draws_its_tables_numbers(trial, plan):
    *_, chart, table = replay_section(replay(trial, plan, [date_after(3.5), date_after(4)])).blocks
    later = chart.series[-1]
    column = [each.title for each in table.columns].index(later.label)
    rows = [row for row in table.rows if row[1] == "Parametric"]
    assert later.y.tolist() == [row[column] for row in rows]
    assert all(row[column] > row[column + 1] for row in rows)  # those seen, since not all were followed


def test_the_replay_command(tmp_path, capsys):
    words = [str(EXAMPLE_TRIAL), "--plan", str(EXAMPLE_PLAN), "--cutoffs", "2021-06-01", "2024-06-01"]
    words += ["--key", str(tmp_path / "key.toml")]  # by default it would go beside the packaged plan
    assert main(["replay", *words, "--json", "-", "--report", str(tmp_path / "replay.xlsx")]) == 0
    first, second = json.loads(capsys.readouterr().out)["looks"]
    assert first["problem"] and not first["comparisons"][0]["imputed"]
    assert second["comparisons"][0]["later"]["parametric"]["deaths"] > second["deaths"]
    assert openpyxl.load_workbook(tmp_path / "replay.xlsx").sheetnames[0] == "Replay"
