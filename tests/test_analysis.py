import json
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trialtool import InputError, Plan, analyse, load
from trialtool.blinding.presentation import present
from trialtool.cli import main
from trialtool.jobs import Job
from trialtool.report.catalogue import SECTIONS
from trialtool.report.render.text import section_text
from trialtool.report.sections.data import cohort_section, section_with_notes
from trialtool.report.sections.effect_tables import ratio_rows
from trialtool.simulation.generator import CONTRAST
from trialtool.support.errors import Cancelled
from trialtool.trial.arms import Contrast
from trialtool.trial.cut import cut
from trialtool.trial.trial import Covariate
from trialtool_resources import EXAMPLE_TRIAL


def numbers(result):
    return json.dumps(result.to_dict() | {"seconds": None}, allow_nan=False)


def text(result):
    shown = present(result)
    sections = section_with_notes(shown), *(SECTIONS[key].build(shown) for key in ("model", "effect"))
    return " ".join(" ".join(map(section_text, sections)).split())


def with_covariates(trial, **columns):
    return replace(trial, covariates={**trial.covariates, **columns})


@pytest.fixture(scope="module")
def baseline(trial, plan):
    return numbers(analyse(trial, plan))


@pytest.mark.parametrize(
    ("strata", "expected"),
    [("[]", (-0.34908702, 0.15598101, 5.0597381)), ('["node4"]', (-0.34707916, 0.15634486, 4.9743933))],
)
def test_colon_from_the_command_line_equals_r(shared_data, tmp_path, capsys, strata, expected):
    plan = tmp_path / "plan.toml"
    plan.write_text(
        f'control = "Obs"\narms = ["Lev+5FU"]\ncutoff = 1988-10-01\nrmst_time = 3\nstrata = {strata}'
    )
    assert main(["analyse", str(shared_data / "colon.csv"), "--plan", str(plan), "--json", "-"]) == 0
    result = json.loads(capsys.readouterr().out)
    (comparison,) = result["comparisons"]
    assert (result["patients"], result["deaths"], result["relapses"]) == (619, 169, 242)
    assert [comparison["observed"][key] for key in ("log_hr", "se", "logrank_chi2")] == pytest.approx(
        expected, abs=1e-6
    )
    assert "leaves out 310 patients in other arms" in " ".join(result["notes"])
    rmst = [arm["rmst"][key] for arm in result["arms"] for key in ("estimate", "se")]
    assert rmst == pytest.approx([2.5167744, 0.0464938, 2.6064179, 0.0457415], abs=1e-6)
    assert comparison["imputed"]["parametric"]["deaths"] == pytest.approx(247, rel=0.1)


def test_each_of_three_arms_is_compared_with_control_and_blanks_drop_nobody(shared_data):
    plan = {
        "control": "obs",
        "cutoff": "1988-10-01",
        "model": {"covariates": ["nodes", "sex"]},
        "imputation": {"m": 5},
    }
    result = analyse(load(shared_data / "colon.csv"), Plan.from_dict(plan))
    assert result.cohort.arms == ("Obs", "Lev", "Lev+5FU") and len(result.cohort) == 929
    log_hr = result.observed.log_hr[Contrast("Lev+5FU", "Obs")]
    assert log_hr.value == pytest.approx(-0.34908702, abs=1e-6)  # R, on those two arms
    assert "'nodes' is blank for 18 patients" in text(result)


def test_a_title_and_another_separator_change_nothing_in_the_json(tmp_path):
    patients, relapses = pd.read_excel(EXAMPLE_TRIAL, sheet_name=[0, 1]).values()
    clean, messy = tmp_path / "clean.csv", tmp_path / "messy.csv"
    patients.to_csv(clean, index=False)
    messy.write_text("Title\n\n" + patients.to_csv(sep=";", date_format="%d/%m/%Y", index=False), newline="")
    plan = Plan.from_dict({"control": "Standard care", "imputation": {"m": 2}})
    first, second = (analyse(load(path, relapses), plan) for path in (clean, messy))
    assert second.file_notes and numbers(first) == numbers(second)


def test_the_cut_on_paper(make_trial):
    # The cut-off is day 10 of the first three patients, and comes before the fourth enters.
    trial = make_trial(
        [10, 11, 4, 5], [1, 1, 0, 1], [0, 1, 0, 1], [(0, 10), (0, 3), (0, 3), (1, 10), (1, 11), (3, 1)]
    )
    trial = replace(trial, entry=np.array(["2020-01-01"] * 3 + ["2020-01-11"], "datetime64[D]"))
    cohort = cut(trial, date(2020, 1, 10), "A")
    assert cohort.ids.tolist() == ["p0002", "p0000", "p0001"]
    assert cohort.time * 365.25 == pytest.approx([4, 10, 10]) and cohort.died.tolist() == [False, True, False]
    assert cohort.relapse_patient.tolist() == [1, 1, 2] and cohort.relapse_time * 365.25 == pytest.approx(
        [3, 3, 10]
    )
    assert [note[-3:] for note in cohort_section(cohort, dict.fromkeys(cohort.arms, 0)).notes] == [
        " 1.",
        " 1.",
    ]


@settings(max_examples=5)
@given(st.integers(0, 1000))
def test_nothing_after_the_cutoff_and_no_row_order_changes_a_result(trial, plan, baseline, seed):
    random, count = np.random.default_rng(seed), len(trial.ids)
    limit = (np.datetime64(plan.cutoff) - trial.entry).astype(float) + 1
    later, unentered = trial.follow_up > limit, limit < 1
    assert unentered.any() and (later & ~unentered).any()
    follow_up = np.where(later, np.maximum(limit, 0) + random.integers(1, 900, count), trial.follow_up)
    kept = trial.relapse_day <= limit[trial.relapse_patient]
    # Later patients bring a new arm, and text in a numeric column.
    x = trial.covariates["x"].values
    levels = (*map(repr, x.tolist()), "unknown")
    order = random.permutation(count)
    position = np.argsort(order)
    changed = replace(
        trial,
        ids=trial.ids[order],
        arm=Covariate(np.where(unentered, 2, trial.arm.values)[order], (*trial.arm.levels, "Added")),
        entry=trial.entry[order],
        follow_up=follow_up[order],
        died=np.where(later, random.random(count) < 0.5, trial.died)[order],
        relapse_patient=position[np.r_[np.flatnonzero(later), trial.relapse_patient[kept]]][::-1],
        relapse_day=np.r_[follow_up[later], trial.relapse_day[kept]][::-1],
        covariates={
            "x": Covariate(np.where(unentered, count, np.arange(count)).astype(float)[order], levels)
        },
    )
    assert numbers(analyse(changed, plan)) == baseline


def test_the_seed_decides_the_numbers_and_threads_do_not(trial, plan, baseline):
    assert (
        numbers(analyse(trial, plan, Job(threads=1)))
        == numbers(analyse(trial, plan, Job(threads=5)))
        == baseline
    )
    assert (
        json.loads(numbers(analyse(trial, plan.changed({"seed": 2}))))["comparisons"]
        != json.loads(baseline)["comparisons"]
    )


def test_a_shorter_horizon_leaves_the_observed_hazard_ratio_alone(trial, plan, baseline):
    result = analyse(trial, plan.changed({"imputation.horizon": 2}))
    assert (
        result.observed.log_hr[CONTRAST].value == json.loads(baseline)["comparisons"][0]["observed"]["log_hr"]
    )
    assert [each.horizon for each in result.imputations] == [2, 2, 2] and result.observed.rmst_time == 2


def test_the_mean_method_imputes_to_the_rmst_time_with_bootstrap_variance(trial, plan):
    result = analyse(trial, plan.changed({"rmst_time": 3, "imputation.m": 150}))
    parametric, mean, _ = result.imputations
    assert (mean.horizon, mean.bootstraps, mean.curves) == (3, 20, None)
    assert mean.rmst_difference[CONTRAST].value == pytest.approx(
        parametric.rmst_difference[CONTRAST].value, abs=0.01
    )
    assert "Mean imputation" in text(result)
    assert [row.imputation for row in ratio_rows(result) if row.imputation is mean] == []


@pytest.mark.parametrize(
    "changes", [{"imputation.variance": "bootstrap"}, {"preset": "published", "imputation.m": None}]
)
def test_every_method_runs_under_the_other_variance_and_the_preset(trial, plan, changes):
    result, published = analyse(trial, plan.changed(changes)), "preset" in changes
    assert [(each.m, each.bootstraps) for each in result.imputations] == [
        (10, 0) if published else (6, 20)
    ] * 3
    assert (
        ("after relapse" not in result.model.joint.death_terms)
        == published
        == ("as published, for comparison" in text(result))
        == ("Mean imputation (as published, biased)" in text(result))
    )
    assert all(
        0.3 < each.log_hr[CONTRAST].se / result.observed.log_hr[CONTRAST].se < 2
        for each in result.imputations
    )


@pytest.mark.parametrize("variance", ["rubin", "bootstrap"])
def test_with_nobody_to_impute_every_method_is_the_observed_analysis(trial, plan, variance):
    early = trial.relapse_day < 1000
    whole = replace(
        trial, entry=None, follow_up=np.where(trial.died, np.minimum(trial.follow_up, 1000), 1000),
        died=trial.died & (trial.follow_up < 1000),
        relapse_patient=trial.relapse_patient[early], relapse_day=trial.relapse_day[early],
    )  # fmt: skip
    result = analyse(whole, plan.changed({"cutoff": None, "imputation.variance": variance}))
    observed = result.observed.log_hr[CONTRAST]
    assert (
        len(result.imputations) == 3 and "null" not in numbers(result).split('"imputed"')[1].split('"df"')[0]
    )
    for each in result.imputations:
        assert (
            each.log_hr[CONTRAST].value,
            each.log_hr[CONTRAST].se,
            each.log_hr[CONTRAST].p,
        ) == pytest.approx((observed.value, observed.se, observed.p))


@pytest.mark.parametrize("baseline_form", ["splines", "weibull"])
def test_with_no_relapses_the_model_is_of_death_alone(trial, plan, baseline_form):
    none = replace(trial, relapse_patient=trial.relapse_patient[:0], relapse_day=trial.relapse_day[:0])
    result = analyse(none, plan.changed({"model.baseline": baseline_form, "model.covariates": []}))
    assert result.to_dict()["model"]["theta"] is None and len(result.imputations) == 3
    # In any proportional hazards model of the arm alone, the ratio is that of deaths to summed baseline hazards.
    cohort, structure = result.cohort, result.model.joint.structure
    hazard = structure.baseline.hazard(
        result.model.joint.parameters[structure.coefficients(structure.death_part)]
    )
    control, treated = np.bincount(cohort.arm, cohort.died) / np.bincount(
        cohort.arm, hazard.cumulative(cohort.time)
    )
    assert result.model.joint.death_terms["arm=Treated"].value == pytest.approx(
        np.log(treated / control), abs=1e-5
    )
    assert "reduced to death alone" in text(result)


def test_where_every_death_follows_a_relapse_the_prior_keeps_the_fit_finite(trial, plan):
    relapsed = (
        np.bincount(trial.relapse_patient, trial.relapse_day < trial.follow_up[trial.relapse_patient], 400)
        > 0
    )
    result = analyse(replace(trial, died=trial.died & relapsed), plan)
    assert result.problem is None and result.model.joint.death_terms["after relapse"].value > 4


@pytest.mark.parametrize(
    ("sites", "note"), [(12, "smallest levels of 'site' as one"), (200, "leaves out 'site'")]
)
def test_small_or_nested_strata_never_stop_the_model(trial, plan, sites, note):
    site = np.floor(sites * (np.arange(400) / 400) ** (2 if sites < 100 else 1))
    trial = with_covariates(trial, site=Covariate(site), country=Covariate(np.zeros(400)))
    result = analyse(trial, plan.changed({"strata": ["site", "country"]}))
    assert result.problem is None and note in text(result) and "leaves out 'country'" in text(result)


def test_imputation_allows_for_what_the_cox_model_is_adjusted_for(trial, plan):
    adjusted = plan.changed({"adjust": ["x"], "test.covariates": ["x"]})
    assert numbers(analyse(trial, adjusted.changed({"model.covariates": []}))) == numbers(
        analyse(trial, adjusted)
    )


def test_an_overfitted_cox_model_is_called_unreliable(trial, plan):
    for sites, unreliable in ((3, False), (30, True)):
        changes = {"adjust": ["site"], "categorical": ["site"], "imputation.methods": []}
        result = analyse(
            with_covariates(trial, site=Covariate(np.arange(400.0) % sites)), plan.changed(changes)
        )
        assert ("hazard ratio is unreliable" in text(result)) == unreliable


def test_an_outlier_in_a_covariate_does_not_stop_the_imputation(trial, plan):
    x = trial.covariates["x"].values + 3.0 * trial.died
    x[np.flatnonzero(~trial.died & (trial.entry < np.datetime64("2024-01-01")))[0]] = 2000
    result = analyse(with_covariates(trial, x=Covariate(x)), plan.changed({"imputation.m": 20}))
    assert result.problem is None and all(each.log_hr[CONTRAST] for each in result.imputations)


def test_no_deaths_against_eight(make_trial):
    result = analyse(
        make_trial(range(10, 50), np.arange(40) % 5 == 0, np.arange(40) % 5 > 1), Plan(control="A")
    )
    observed = result.to_dict()["comparisons"][0]["observed"]
    assert observed["log_hr"] is None and observed["logrank_chi2"] > 8
    assert "hazard ratio not estimable" in text(result)


def test_too_few_deaths_gives_the_observed_analysis_and_says_why(trial, plan):
    result = analyse(trial, plan.changed({"cutoff": date(2022, 6, 1)}))
    assert result.imputations == () and result.observed.log_hr[CONTRAST]
    assert f"too little to impute from: {result.cohort.died.sum()} deaths" in text(result)


def test_a_fit_that_fails_is_not_used(trial, plan, monkeypatch):
    monkeypatch.setattr("trialtool.support.optimiser._MOST_EVALUATIONS", 1)
    result = analyse(trial, plan.changed({"model.prior": False}))
    assert result.imputations == () and result.to_dict()["model"]["converged"] is False
    assert "did not converge" in result.problem and "turn on the weak priors" in result.problem


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (lambda trial: Covariate(np.ones(400)), "'bad' is constant"),
        (lambda trial: Covariate(3 - 2 * trial.covariates["x"].values), "'bad' is collinear"),
        (lambda trial: Covariate(trial.arm.values), "'bad' is collinear"),
        (lambda trial: Covariate(7.0 * ~trial.died), "no deaths among patients whose 'bad' is 7"),
        (
            lambda trial: Covariate(trial.died * (1.0 + np.arange(400) % 2), ("a", "b", "c")),
            "whose 'bad' is a",
        ),
        (
            lambda trial: Covariate(trial.died * (1.0 + np.arange(400) % 2), ("z", "b", "c")),
            "whose 'bad' is z",
        ),
    ],
)
def test_a_covariate_that_cannot_be_estimated_is_named(trial, plan, column, message):
    result = analyse(
        with_covariates(trial, bad=column(trial)), plan.changed({"model.covariates": ["x", "bad"]})
    )
    assert message in result.problem and "out." in result.problem
    assert result.observed.log_hr[CONTRAST] and not result.imputations and message in text(result)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"contrl": "A"}, "Unknown setting 'contrl'. Did you mean 'control'"),
        ({"knots": 5}, "Did you mean 'model.knots'"),
        ({"model.knots": 1}, "'model.knots' cannot be 1"),
        ({"strata": "x"}, "should be a list"),
        ({"cutoff": "01/10/1988"}, "write it as year-month-day"),
        ({"model.control": "A"}, "Move it above the first"),
        ({"control": None}, "Name the control arm"),
        ({"control": "Placebo"}, "no arm named 'Placebo'. Choose from: Control, Treated"),
        ({"strata": ["site"]}, "no covariate named 'site'"),
        ({"cutoff": "2001-01-01"}, "Nobody had entered by 2001-01-01"),
        ({"rmst_time": 9}, "rmst_time = 9 is past"),
        ({"imputation.horizon": 9}, "horizon = 9 is past the longest follow-up"),
        ({"categorical": ["x"]}, "limit of 100 terms"),
        ({"adjust": ["age"]}, "'age' holds numbers, and also the text 'old'"),
    ],
)
def test_a_bad_plan_gets_a_plain_message(trial, plan, changes, message):
    age = Covariate(np.arange(400.0) % 21, (*map(str, range(20)), "old"))
    with pytest.raises(InputError, match=message):
        analyse(with_covariates(trial, age=age), plan.changed(changes))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"seed = 1\ncontrol = Obs", "control = Obs.*straight quotes"),
        ("seed = 1".encode("utf-16"), "Save it as UTF-8"),
    ],
)
def test_a_mistyped_plan_file_gets_the_remedy(tmp_path, content, message):
    (tmp_path / "plan.toml").write_bytes(content)
    with pytest.raises(InputError, match=message):
        Plan.read(tmp_path / "plan.toml")


def test_cancelling_stops_the_analysis(trial, plan):
    stages = []

    def cancel_in_refits(stage, done):
        stages.append(stage)
        if stage.startswith("Refitting"):
            job.cancel()

    job = Job(cancel_in_refits)
    with pytest.raises(Cancelled):
        analyse(trial, plan, job)
    assert stages[-1].startswith("Refitting")


def test_bad_input_exits_with_status_two(tmp_path, capsys):
    assert main(["analyse", str(tmp_path / "absent.csv")]) == 2
    output = capsys.readouterr()
    assert "absent.csv" in output.err and not output.out
