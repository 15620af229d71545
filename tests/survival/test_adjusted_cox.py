"""`adjust` reaches the Cox model, observed and imputed. The expected values are by brute force, below."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import root

import trialtool
from trialtool.cli import main


@pytest.fixture(scope="module")
def table():
    """Simulated, with no tied deaths. The treated are older, and age matters, so adjusting moves the ratio."""
    random = np.random.default_rng(3)
    treated = np.arange(160) % 2
    age, stage = random.normal(58 + 8 * treated, 8).round(), random.choice(["I", "II", "III"], 160)
    death = random.exponential(900 * np.exp(0.6 * treated - 0.08 * (age - 62) - 0.7 * (stage == "III")))
    watched, relapse = random.uniform(300, 1500, 160), random.exponential(900, 160)
    days = np.minimum(death, watched)
    return pd.DataFrame(
        {
            "id": range(160),
            "arm": np.where(treated, "Drug", "Placebo"),
            "os_days": days,
            "died": death < watched,
            "relapse_1_days": np.where(relapse < days, relapse, np.nan),
            "age": age,
            "stage": stage,
        }
    )


def brute_force_cox(table, time, columns, stratified=False):
    """The arm's coefficient and standard error, from the score and information summed over each risk set."""
    terms = table.assign(
        drug=table.arm == "Drug", age=table.age - 62, II=table.stage == "II", III=table.stage == "III"
    )
    x, times = terms[["drug", *columns]].to_numpy(float), table[time].to_numpy()
    strata = table.stage.to_numpy() if stratified else np.zeros(len(table))

    def score_and_hessian(beta):
        score, hessian = 0, 0
        for patient in np.flatnonzero(table.died):
            at_risk = x[(times >= times[patient]) & (strata == strata[patient])]
            weights = np.exp(at_risk @ beta) / np.exp(at_risk @ beta).sum()
            mean = weights @ at_risk
            score += x[patient] - mean
            hessian -= (at_risk - mean).T @ (weights[:, None] * (at_risk - mean))
        return score, hessian

    solution = root(score_and_hessian, np.zeros(x.shape[1]), jac=True)
    assert solution.success
    return solution.x[0], np.sqrt(np.linalg.inv(-score_and_hessian(solution.x)[1])[0, 0])


@pytest.mark.parametrize(
    ("adjust", "strata", "columns"),
    [(["age"], [], ["age"]), (["age", "stage"], [], ["age", "II", "III"]), (["age"], ["stage"], ["age"])],
    ids=["a measurement", "and a factor", "within strata"],
)
def test_the_observed_hazard_ratio_is_adjusted(table, adjust, strata, columns):
    plan = {"control": "Placebo", "adjust": adjust, "strata": strata, "imputation": {"methods": []}}
    result = trialtool.analyse(trialtool.load(table), trialtool.Plan.from_dict(plan)).to_dict()
    observed = result["comparisons"][0]["observed"]
    log_hr, se = brute_force_cox(table, "os_days", columns, bool(strata))
    assert (observed["log_hr"], observed["se"]) == pytest.approx((log_hr, se), abs=1e-6)
    assert abs(log_hr - brute_force_cox(table, "os_days", [], bool(strata))[0]) > 0.3


def test_each_completed_data_set_is_adjusted_too(table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table.to_csv("trial.csv", index=False)
    (tmp_path / "plan.toml").write_text('control = "Placebo"\nadjust = ["age"]\n[imputation]\nm = 3')
    line = "analyse trial.csv --plan plan.toml --json result.json --completed sets.csv"
    assert main(line.split()) == 0
    imputed = json.loads((tmp_path / "result.json").read_text())["comparisons"][0]["imputed"]["parametric"]
    sets = pd.read_csv("sets.csv").merge(table[["id", "age", "stage"]])
    log_hrs, ses = np.array(
        [brute_force_cox(each, "years", ["age"]) for _, each in sets.groupby("imputation")]
    ).T
    rubin_variance = (ses**2).mean() + (1 + 1 / 3) * log_hrs.var(ddof=1)
    assert (imputed["log_hr"], imputed["se"]) == pytest.approx(
        (log_hrs.mean(), rubin_variance**0.5), abs=1e-6
    )
