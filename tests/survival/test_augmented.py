"""Expected values: the published formulas written out over a patients-by-times matrix, and RobinCar2's on lung."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq

from trialtool import InputError, Plan, analyse, load
from trialtool.blinding.presentation import present
from trialtool.report.catalogue import SECTIONS
from trialtool.simulation.generator import date_after, simulate_trial
from trialtool.simulation.scenarios import scenario
from trialtool.survival.augmented import AugmentedTest
from trialtool.survival.cox import cox
from trialtool.survival.logrank import logrank
from trialtool.trial.trial import Covariate

OBSERVED_ONLY = {"control": "Control", "cutoff": date_after(5), "imputation": {"methods": []}}


def made_up(seed, patients, covariates, strata=2, share=0.5, days=40):
    """With tied times. Relapse and death share a cause that the covariates show in part."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(covariates, patients))
    risk = np.exp(1.2 * x[:1].sum(axis=0))
    relapse = random.exponential(1 / risk)
    death = np.minimum(relapse + random.exponential(0.3, patients), random.exponential(5, patients))
    time = np.minimum(death, random.uniform(0, 2, patients))
    return {
        "time": np.ceil(days * time),
        "event": death <= time,
        "in_arm": random.random(patients) < share,
        "strata": random.integers(strata, size=patients),
        "covariates": x,
        "first_relapse": np.where(relapse < time, np.ceil(days * relapse), np.inf),
    }


def by_matrix(data, log_hr):
    """U, V, V with ties, and each patient's O."""
    time, event, arm, e = data["time"], data["event"], data["in_arm"], np.exp(log_hr)
    u, v, tied, residual = 0, 0, 0, np.zeros(len(time))
    for stratum, t in set(zip(data["strata"][event], time[event], strict=True)):
        risk = (time >= t) & (data["strata"] == stratum)
        dies = risk & event & (time == t)
        y1, y0, d = (risk & arm).sum(), (risk & ~arm).sum(), dies.sum()
        s = e * y1 + y0
        u += (dies & arm).sum() - d * e * y1 / s
        v += d * e * y1 * y0 / s**2
        tied += d * e * y1 * y0 / s**2 * ((s - d) / (s - 1) if d > 1 else 1)
        residual += np.where(arm, y0, e * y1) / s * (dies - risk * e**arm * d / s)
    return u, v, tied, residual


def centred(columns, groups):
    return np.array(
        [row - [row[groups == group].mean() for group in groups] for row in np.atleast_2d(columns)]
    )


def ye_shao_yi(data, log_hr):
    x, arm, strata, residual = data["covariates"], data["in_arm"], data["strata"], by_matrix(data, log_hr)[3]
    b0, b1 = (np.linalg.lstsq(centred(x[:, own], strata[own]).T, residual[own])[0] for own in (~arm, arm))
    about_mean = centred(x, strata)
    a = b1 @ about_mean[:, arm].sum(axis=1) - b0 @ about_mean[:, ~arm].sum(axis=1)
    sigma = sum((strata == s).mean() * np.atleast_2d(np.cov(x[:, strata == s])) for s in set(strata))
    return a, len(arm) * arm.mean() * (1 - arm.mean()) * (b0 + b1) @ sigma @ (b0 + b1)


@given(st.integers(0, 10_000), st.integers(1, 2), st.integers(1, 3), st.sampled_from([0.5, 0.67]))
def test_with_covariates_alone_it_is_ye_shao_and_yi_s(seed, covariates, strata, share):
    data = made_up(seed, 200, covariates, strata, share, days=8) | {"first_relapse": None}
    found = AugmentedTest(**data).with_estimate()
    (u, _, tied, _), (a, c) = by_matrix(data, 0), ye_shao_yi(data, 0)
    assert found.z == pytest.approx(-(u - a) / np.sqrt(tied - c))
    data = made_up(seed, 200, covariates, strata, share, days=400) | {"first_relapse": None}  # with few ties
    found = AugmentedTest(**data).with_estimate()
    a, c = ye_shao_yi(data, brentq(lambda b: by_matrix(data, b)[0], -3, 3))
    u, v, _, _ = by_matrix(data, found.log_hr.value)
    assert (u, found.log_hr.se) == pytest.approx((a, np.sqrt(v - c) / v), abs=1e-6)


@pytest.mark.parametrize("covariates, relapses", [(1, False), (5, False), (1, True)])
def test_with_events_dated_at_scans_the_estimate_tells_what_z_tells(covariates, relapses):
    """Breslow's ties would give a slope of 0.84, and an interval that holds 1 though a boundary is crossed."""
    found = []
    for seed in range(100):
        data = made_up(seed, 400, covariates, days=2)
        data["first_relapse"] = data["first_relapse"] if relapses else None
        test = AugmentedTest(**data).with_estimate()
        found.append((test.z, -test.log_hr.value / test.log_hr.se))
    z, wald = np.array(found).T
    assert wald @ z / (z @ z) == pytest.approx(1, abs=0.06)
    assert np.corrcoef(z, wald)[0, 1] > 0.99


def test_with_many_ties_and_nothing_to_draw_on_the_estimate_is_cox_s():
    data = made_up(1, 300, 0, days=2) | {"first_relapse": None}
    found = AugmentedTest(**data).with_estimate().log_hr
    efron = cox(data["time"], data["event"], data["in_arm"][None] - 0.5, data["strata"]).estimate()
    assert (found.value, found.se) == pytest.approx((efron.value, efron.se))


def history_terms(data, risk_score):
    """Each g, less its mean among those at risk in the arm and stratum, against the censoring martingale."""
    time, event, terms = data["time"], data["event"], np.zeros((3, len(risk_score)))
    for stratum, arm, u in set(
        zip(data["strata"][~event], data["in_arm"][~event], time[~event], strict=True)
    ):
        in_stratum = data["strata"] == stratum
        w = (in_stratum & event & (time > u)).sum() / (in_stratum & (time >= u)).sum()
        risk = in_stratum & (data["in_arm"] == arm) & (time >= u)
        leaves = risk & ~event & (time == u)
        relapsed = data["first_relapse"] < u
        for row, g in zip(terms, (relapsed * np.sqrt(w), risk_score * w), strict=False):
            row += (g - g[risk].mean()) * (leaves - risk * leaves.sum() / risk.sum())
        terms[2] += leaves * np.sqrt(w) * relapsed[risk].mean() * (1 - relapsed[risk].mean())
    return [terms[0] - terms[0].sum() / terms[2].sum() * terms[2], terms[1]]


@given(st.integers(0, 10_000), st.integers(1, 4), st.integers(1, 3), st.sampled_from([0.5, 0.67]))
def test_with_relapses_it_equals_the_regression_written_out(seed, covariates, strata, share):
    data = made_up(seed, 120, covariates, strata, share)
    u, _, tied, residual = by_matrix(data, 0)
    [arm] = centred(data["in_arm"] * 1.0, data["strata"])
    outcome = residual / np.abs(arm)

    def hat(columns):
        columns = centred(columns, data["strata"]).T
        return columns @ np.linalg.pinv(columns)

    whole = hat([*data["covariates"], *history_terms(data, hat(data["covariates"]) @ outcome)])
    left = arm * (outcome - whole @ outcome)
    found = AugmentedTest(**data).test()
    variance = tied * (left @ left) / (residual @ residual)
    assert found.z == pytest.approx(-(u - arm @ whole @ outcome) / np.sqrt(variance))
    assert found.variance_ratio == pytest.approx(
        ((left / (1 - whole.diagonal())) ** 2).sum() / (residual @ residual)
    )


@given(st.integers(0, 10_000), st.booleans())
def test_exchanging_the_arms_reverses_it_and_the_order_of_patients_does_not_matter(seed, relapses):
    data = made_up(seed, 150, 1, days=10_000)
    data["first_relapse"] = data["first_relapse"] if relapses else None
    other = {key: value if value is None else value[..., ::-1] for key, value in data.items()}
    one = AugmentedTest(**data).with_estimate()
    two = AugmentedTest(**other | {"in_arm": ~other["in_arm"]}).with_estimate().reversed()
    assert (two.z, two.log_hr.value, two.log_hr.se) == pytest.approx(
        (one.z, one.log_hr.value, one.log_hr.se), rel=1e-3
    )


def test_with_nothing_to_draw_on_it_is_the_log_rank_test():
    data = made_up(1, 100, 0) | {"first_relapse": None}
    found = AugmentedTest(**data).test()
    assert (found.z, found.variance_ratio) == pytest.approx((logrank(*list(data.values())[:4]).z, 1))


def test_over_many_trials_z_is_standard_normal_and_the_variance_ratio_is_true():
    """Each within three Monte Carlo errors, in 1,500 simulated trials with 10 useless covariates."""
    found = []
    for seed in range(1500):
        data = made_up(seed, 200, 11)
        test, plain = AugmentedTest(**data).with_estimate(), logrank(*list(data.values())[:4])
        found.append(
            (
                test.z,
                test.log_hr.value / test.log_hr.se,
                test.log_hr.value,
                plain.excess / plain.variance,
                test.variance_ratio,
            )
        )
    z, wald, estimate, plain, ratio = np.array(found).T
    assert abs(z.mean()) < 0.08 and abs(z.std() - 1) < 0.055 and abs(wald.std() - 1) < 0.055
    assert ratio.mean() < 0.9 and estimate.var() / plain.var() == pytest.approx(ratio.mean(), abs=0.07)


def test_an_arm_with_no_events_has_a_test_and_no_estimate():
    data = made_up(3, 100, 1)
    found = AugmentedTest(**data | {"event": data["event"] & ~data["in_arm"]}).with_estimate()
    assert found.z > 3 and found.log_hr is None


@pytest.mark.parametrize(
    ("covariates", "strata", "expected"),
    [
        ([], [], (0.61883, -0.11310, 0.18302)),
        (["age"], [], (0.43094, -0.07914, 0.18181)),
        (["sex"], [], (0.75829, -0.13529, 0.17979)),
        (["age"], ["sex"], (0.46128, -0.08566, 0.18401)),
    ],
)
def test_lung_equals_robincar2(shared_data, covariates, strata, expected):
    plan = {
        "control": "other",
        "strata": strata,
        "test": {"covariates": covariates},
        "imputation": {"methods": []},
    }
    found = analyse(load(shared_data / "lung.csv"), Plan.from_dict(plan)).to_dict()["comparisons"][0][
        "augmented"
    ]
    assert (found["z"], found["log_hr"], found["se"]) == pytest.approx(expected, abs=1e-4)


@pytest.fixture(scope="module")
def cancer():
    return simulate_trial(scenario("cancer benefit", patients=900, covariate_hr=3), 3)


def comparisons(trial, **changes):
    return analyse(trial, Plan.from_dict(OBSERVED_ONLY | changes)).to_dict()["comparisons"]


def test_by_default_it_uses_the_model_s_covariates_and_the_relapses_and_pfs_uses_no_relapses(cancer):
    [default] = comparisons(cancer, model={"covariates": ["x"]})
    [stated] = comparisons(cancer, test={"covariates": ["x"], "relapses": True})
    [alone] = comparisons(cancer, test={"covariates": ["x"], "relapses": False})
    assert default["augmented"] == stated["augmented"]
    assert default["augmented"]["variance_ratio"] < alone["augmented"]["variance_ratio"] < 1
    assert default["pfs"]["augmented"] == alone["pfs"]["augmented"]
    assert default["pfs"]["augmented"]["variance_ratio"] < 0.9


def test_a_third_arm_changes_nothing_and_a_blank_counts_as_the_mean(cancer):
    def numbers(trial, **changes):
        found = comparisons(trial, test={"covariates": ["x"]}, cutoff=None, **changes)[0]["augmented"]
        return [found[key] for key in ("z", "log_hr", "se")]

    x, third = cancer.covariates["x"].values, np.arange(900) % 3 == 0
    three = replace(
        cancer, arm=Covariate(np.where(third, 2.0, cancer.arm.values), (*cancer.arm.levels, "Zed"))
    )
    assert numbers(three) == pytest.approx(numbers(three, arms=["Treated"]))
    blank, filled = (
        replace(cancer, covariates={"x": Covariate(np.where(third, value, x))})
        for value in (np.nan, x[~third].mean())
    )
    assert numbers(blank) == pytest.approx(numbers(filled))


def test_its_worth_is_the_deaths_that_it_saves_at_the_recent_rate(cancer):
    result = analyse(cancer, Plan.from_dict(OBSERVED_ONLY | {"model": {"covariates": ["x"]}}))
    values = result.to_dict()
    extra = values["deaths"] * (1 / values["comparisons"][0]["augmented"]["variance_ratio"] - 1)
    days_ago = (np.datetime64(date_after(5)) - cancer.entry).astype(int) + 1 - cancer.follow_up
    months = extra / (cancer.died & (days_ago >= 0) & (days_ago < 182.625)).sum() * 6
    shown = present(result)
    [table] = [
        each for each in SECTIONS["effect"].build(shown).blocks if each.title == "Augmented log-rank test"
    ]
    assert table.rows[0][-2:] == pytest.approx((extra, months))
    sentence = f"worth {extra:.0f} more deaths, or about {months:.1f} months"
    assert sentence in SECTIONS["effect"].build(shown).lead


def test_too_many_terms_are_not_tested_and_a_post_entry_covariate_is_refused(cancer):
    noise = np.random.default_rng(1).normal(size=(40, 900))
    wide = replace(cancer, covariates={f"n{index}": Covariate(row) for index, row in enumerate(noise)})
    result = analyse(wide, Plan.from_dict(OBSERVED_ONLY | {"test": {"covariates": list(wide.covariates)}}))
    assert result.to_dict()["deaths"] < 168 and result.to_dict()["comparisons"][0]["augmented"] is None
    assert "With 42 terms it needs at least 168 deaths" in str(
        SECTIONS["effect"].build(present(result)).blocks
    )
    later = replace(cancer, covariates={"response": Covariate(noise[0], None, "post-entry")})
    with pytest.raises(InputError, match="recorded after entry"):
        comparisons(later, test={"covariates": ["response"]})


def test_its_worth_in_months_counts_the_deaths_of_the_two_arms_compared(cancer):
    three = replace(cancer, arm=Covariate(np.arange(900.0) % 3, ("Control", "Low", "High")))
    plan = Plan.from_dict(OBSERVED_ONLY | {"model": {"covariates": ["x"]}})

    def row_of_low(plan):
        blocks = SECTIONS["effect"].build(present(analyse(three, plan))).blocks
        [table] = [each for each in blocks if each.title == "Augmented log-rank test"]
        return next(row[1:] for row in table.rows if row[0].startswith("Low"))

    alone = row_of_low(plan.changed({"arms": ["Control", "Low"]}))
    assert abs(alone[-1]) > 0.1 and row_of_low(plan) == pytest.approx(alone)
