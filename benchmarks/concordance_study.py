"""The concordance simulation of Mauguen et al. (2013), Table I: 40 groups of 2, 10 and 50 patients.

Frailty is gamma with variance 0.8, and one uniform covariate has a log hazard ratio of 3. The paper gives no
Weibull parameters, so ours are a shape of 1.5 and a scale of 1. Censoring is uniform up to a limit that gives
the share wanted, and Uno's measure stops at 0.9 of that limit.

    python benchmarks/concordance_study.py [DATA SETS]
"""

import sys

import numpy as np
from scipy.optimize import brentq

from trialtool.models.histories import Histories
from trialtool.prognosis.concordance import ClusteredPairs
from trialtool.prognosis.shared import fit_clustered
from trialtool.settings.model import ModelSettings
from trialtool.support.blas import one_blas_thread
from trialtool.support.errors import ModelError
from trialtool.trial.terms import Term

GROUPS, THETA, BETA, SHAPE = 40, 0.8, 3, 1.5
TERMS = (Term("x", None, None, 0.5, 1.0),)
# Gönen-Heller between and within, then Uno between and within.
PUBLISHED = {
    (2, 0.03): "0.736 0.703 0.802 0.712",
    (2, 0.5): "0.734 0.706 0.826 0.716",
    (2, 0.7): "0.735 0.716 0.837 0.727",
    (10, 0.03): "0.769 0.709 0.784 0.710",
    (10, 0.5): "0.761 0.709 0.798 0.722",
    (10, 0.7): "0.751 0.707 0.811 0.726",
    (50, 0.03): "0.773 0.710 0.776 0.710",
    (50, 0.5): "0.771 0.710 0.781 0.716",
    (50, 0.7): "0.768 0.710 0.791 0.721",
}


def lives(groups, size, random):
    cluster = np.repeat(np.arange(groups), size)
    x = random.random(len(cluster))
    hazard = random.gamma(1 / THETA, THETA, groups)[cluster] * np.exp(BETA * x)
    return cluster, x - 0.5, (random.standard_exponential(len(x)) / hazard) ** (1 / SHAPE)


def one_data_set(size, limit, random):
    cluster, x, death = lives(GROUPS, size, random)
    time = np.minimum(death, random.uniform(0, limit, len(x)))
    histories = Histories(x[None], time, time == death, time, cluster[:0], time[:0])
    try:
        fit = fit_clustered(histories, TERMS, cluster, ModelSettings())
    except ModelError:
        return np.full(4, np.nan)
    score = fit.coefficients[0] * x + np.log(fit.frailty)[cluster]
    within, between, _ = ClusteredPairs(time, histories.died, score, cluster, 0.9 * limit).concordance()
    return between[2], within[2], between[1], within[1]


def main(data_sets=1000):
    random = np.random.default_rng(1)
    deaths = lives(200_000, 1, random)[2]
    print("size  censored  Gönen-Heller between, within; Uno between, within  (published)  failed fits")
    for (size, share), published in PUBLISHED.items():
        limit = brentq(lambda limit, share=share: np.minimum(deaths / limit, 1).mean() - share, 1e-3, 1e3)
        found = np.array([one_data_set(size, limit, random) for _ in range(data_sets)])
        means = " ".join(f"{mean:.3f}" for mean in np.nanmean(found, axis=0))
        print(f"{size:4}  {share:8.0%}  {means}  ({published})  {np.isnan(found[:, 0]).sum()}")


if __name__ == "__main__":
    with one_blas_thread():
        main(*map(int, sys.argv[1:]))
