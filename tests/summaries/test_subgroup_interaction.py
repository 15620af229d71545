"""The interaction test has one degree of freedom fewer than the levels that have an estimate.

The expected values are from R's survival 3.5-3:

    i <- 0:59
    d <- data.frame(drug = i %% 2, died = i %% 7 != 0, sex = (i %/% 2) %% 2, stage = (i %/% 2) %% 3)
    d$days <- (10 + (i * 37) %% 61 * 10) * (1 + d$drug * d$stage) + i / 100
    d$level <- factor(d$stage)  # or d$sex; or stage, among d[d$stage != 1, ]
    fit <- coxph(Surv(days, died) ~ drug * level + strata(level), d)
    k <- grep(":", names(coef(fit)))
    pchisq(coef(fit)[k] %*% solve(vcov(fit)[k, k], coef(fit)[k]), length(k), lower.tail = FALSE)
"""

import numpy as np
import pandas as pd
import pytest


def patients():
    i = np.arange(60)
    drug, sex, stage = i % 2, i // 2 % 2, i // 2 % 3
    return pd.DataFrame(
        {
            "id": i,
            "arm": np.where(drug, "Drug", "Placebo"),
            "os_days": (10 + i * 37 % 61 * 10) * (1 + drug * stage) + i / 100,
            "died": i % 7 != 0,
            "sex": np.array(["F", "M"])[sex],
            "stage": np.array(["I", "II", "III"])[stage],
        }
    )


def interaction_p(report, first_level):
    """It ends the row that holds the patients and deaths of the factor's first level."""
    rows = report.rows("Subgroups")
    header = next(row for row in rows if "Interaction p" in row)
    return next(row for row in rows[rows.index(header) :] if first_level in row)[-1]


def test_two_levels_have_one_degree_of_freedom_and_three_have_two(closed_report):
    report = closed_report(patients(), {"control": "Placebo", "report": {"subgroups": ["sex", "stage"]}})
    assert interaction_p(report, "sex: F") == pytest.approx(0.1960477, abs=1e-6)
    assert interaction_p(report, "stage: I") == pytest.approx(0.0597348, abs=1e-6)


def test_a_level_with_no_estimate_adds_no_degree_of_freedom(closed_report):
    table = patients()
    table.loc[table.stage == "II", "died"] = False
    data = {"baseline": ["stage"]}  # or it would be taken for a rival status
    report = closed_report(table, {"control": "Placebo", "data": data, "report": {"subgroups": ["stage"]}})
    assert interaction_p(report, "stage: I") == pytest.approx(0.0241451, abs=1e-6)
